// Conditions and comparisons.
#include "expr/function.h"

#include <unicode/ucol.h>

// and() stops at the first false, or() at the first true.
static weft_status find_flag(expr_call *call, bool decisive, weft_error *err) {
    for (int i = 0; i < call->count; i++) {
        TRY(expr_force(call, i, err));
        if (json_object_get_boolean(call->arguments[i]) == decisive) {
            return expr_return_flag(call, decisive);
        }
    }
    return expr_return_flag(call, !decisive);
}

static weft_status all_true(expr_call *call, weft_error *err) {
    return find_flag(call, false, err);
}

static weft_status any_true(expr_call *call, weft_error *err) {
    return find_flag(call, true, err);
}

static weft_status negate(expr_call *call, G_GNUC_UNUSED weft_error *err) {
    return expr_return_flag(call, !json_object_get_boolean(call->arguments[0]));
}

static weft_status choose(expr_call *call, weft_error *err) {
    TRY(expr_force(call, 0, err));
    int chosen = json_object_get_boolean(call->arguments[0]) ? 1 : 2;
    TRY(expr_force(call, chosen, err));
    call->result = call->arguments[chosen];
    return WEFT_OK;
}

static weft_status equals(expr_call *call, G_GNUC_UNUSED weft_error *err) {
    return expr_return_flag(call, expr_equal(call->arguments[0], call->arguments[1]));
}

static void *open_collator(G_GNUC_UNUSED void *data) {
    UErrorCode status = U_ZERO_ERROR;
    return ucol_open("", &status);
}

// In dictionary order, as .NET's invariant culture has it: a, A, b, B.
static int compare_strings(expr_text left, expr_text right) {
    static GOnce collator = G_ONCE_INIT;
    UErrorCode status = U_ZERO_ERROR;
    return ucol_strcollUTF8(g_once(&collator, open_collator, NULL), left.bytes,
                            (int32_t)left.length, right.bytes, (int32_t)right.length, &status);
}

// True if the order of the arguments, as -1, 0 or 1, lies between the bounds.
static weft_status compare(expr_call *call, int lowest, int highest, weft_error *err) {
    json_object *left = call->arguments[0];
    json_object *right = call->arguments[1];
    bool strings = expr_has_kind(left, EXPR_STRING);
    if (strings != expr_has_kind(right, EXPR_STRING)) {
        g_autofree char *first = expr_describe(left);
        g_autofree char *wanted =
            g_strdup_printf("a %s to compare with %s", strings ? "string" : "number", first);
        return expr_refuse(call, 1, wanted, err);
    }
    int order = strings ? compare_strings(expr_text_of(left), expr_text_of(right))
                        : expr_compare_numbers(left, right);
    return expr_return_flag(call, order >= lowest && order <= highest);
}

static weft_status greater(expr_call *call, weft_error *err) {
    return compare(call, 1, 1, err);
}

static weft_status greater_or_equals(expr_call *call, weft_error *err) {
    return compare(call, 0, 1, err);
}

static weft_status less(expr_call *call, weft_error *err) {
    return compare(call, -1, -1, err);
}

static weft_status less_or_equals(expr_call *call, weft_error *err) {
    return compare(call, -1, 0, err);
}

enum { ORDERED = EXPR_NUMBER | EXPR_STRING };

const expr_function expr_logic_functions[] = {
    {"and",
     "(condition, ...)",
     1,
     {EXPR_BOOLEAN},
     all_true,
     "Whether all are true. It stops at the first that is not.",
     EXPR_REPEATS | EXPR_LAZY},
    {"equals",
     "(left, right)",
     2,
     {EXPR_ANY, EXPR_ANY},
     equals,
     "Whether the values are equal. Case counts, and 1 is not '1'."},
    {"greater",
     "(left, right)",
     2,
     {ORDERED, ORDERED},
     greater,
     "Whether left > right, for two numbers or two strings."},
    {"greaterOrEquals",
     "(left, right)",
     2,
     {ORDERED, ORDERED},
     greater_or_equals,
     "Whether left >= right."},
    {"if",
     "(condition, then, else)",
     3,
     {EXPR_BOOLEAN, EXPR_ANY, EXPR_ANY},
     choose,
     "One of two values. The other is not evaluated.",
     EXPR_LAZY | EXPR_SHALLOW},
    {"less", "(left, right)", 2, {ORDERED, ORDERED}, less, "Whether left < right."},
    {"lessOrEquals",
     "(left, right)",
     2,
     {ORDERED, ORDERED},
     less_or_equals,
     "Whether left <= right."},
    {"not", "(condition)", 1, {EXPR_BOOLEAN}, negate, "The opposite."},
    {"or",
     "(condition, ...)",
     1,
     {EXPR_BOOLEAN},
     any_true,
     "Whether any is true. It stops at the first that is.",
     EXPR_REPEATS | EXPR_LAZY},
    {0},
};
