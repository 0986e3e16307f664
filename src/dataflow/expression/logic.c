// Booleans, comparisons and choices.
#include "dataflow/expression/internal.h"

#include <math.h>

enum { LESS = 1 << 0, EQUAL = 1 << 1, GREATER = 1 << 2 };

// The variant is the value that decides: false for `and`, true for `or`.
static datum connective(row_call *call) {
    bool has_null = false;
    for (size_t i = 0; i < call->count; i++) {
        if (!ARGUMENT(i).is_null && ARGUMENT(i).integer == VARIANT) {
            return ARGUMENT(i);
        }
        has_null |= ARGUMENT(i).is_null;
    }
    return has_null ? DATUM_NULL : DATUM_INTEGER(!VARIANT);
}

static weft_status bind_connective(call_binding *binding) {
    g_autoptr(GString) sql = g_string_new("$1");
    for (size_t i = 1; i < binding->count; i++) {
        g_string_append_printf(sql, " %s $%zu", binding->function.variant ? "OR" : "AND", i + 1);
    }
    binding->function.sql = binding->function.spark_sql = binding_format(binding, "%s", sql->str);
    return WEFT_OK;
}

static datum negate(row_call *call) {
    return DATUM_INTEGER(!ARGUMENT(0).integer);
}

static datum order(row_call *call) {
    return DATUM_INTEGER(datum_compare(ARGUMENT_TYPE(0), ARGUMENT(0), ARGUMENT(1)));
}

// The variant is the orders that make it true.
static datum test_order(row_call *call) {
    return DATUM_INTEGER(VARIANT >> (order(call).integer + 1) & 1);
}

// Text is read as the other side's type.
weft_status binding_comparable(call_binding *binding, size_t left, size_t right) {
    data_plan *plan = binding->state->plan;
    const data_field *first =
        datum_type_beside(plan, binding->arguments[left], binding_type(binding, right));
    const data_field *second = datum_type_beside(plan, binding->arguments[right], first);
    const data_field *type = expression_common_type(plan, first, second);
    if (!type || type->kind == TYPE_MAP) {
        return error_set(binding->state->err, WEFT_TYPE, "%s cannot be compared with %s",
                         datum_type_name(plan, binding_type(binding, left)),
                         datum_type_name(plan, binding_type(binding, right)));
    }
    const data_field *other = first->kind == TYPE_STRING ? second : first;
    if (type->kind == TYPE_STRING && other->kind != TYPE_NULL && other->kind != TYPE_TIME) {
        type = other->kind == TYPE_DECIMAL ? expression_type(TYPE_DOUBLE) : other;
    }
    TRY(binding_convert(binding, left, type));
    return binding_convert(binding, right, type);
}

static weft_status bind_comparison(call_binding *binding) {
    return binding_comparable(binding, 0, 1);
}

static weft_status bind_between(call_binding *binding) {
    const compiled *arguments = binding->arguments;
    compiled above = NULL;
    compiled below = NULL;
    TRY(CALL(binding->state, "greaterOrEqual", &above, arguments[0], arguments[1]));
    TRY(CALL(binding->state, "lesserOrEqual", &below, arguments[0], arguments[2]));
    return CALL(binding->state, "and", &binding->result, above, below);
}

static weft_status bind_equal_in_any_case(call_binding *binding) {
    compiled *arguments = binding->arguments;
    for (size_t i = 0; i < binding->count; i++) {
        if (binding_type(binding, i)->kind == TYPE_STRING) {
            TRY(CALL(binding->state, "lower", &arguments[i], arguments[i]));
        }
    }
    return CALL(binding->state, "equals", &binding->result, arguments[0], arguments[1]);
}

static datum is_null(row_call *call) {
    return DATUM_INTEGER(ARGUMENT(0).is_null);
}

static datum is_not_a_number(row_call *call) {
    return DATUM_INTEGER(!ARGUMENT(0).is_null && isnan(ARGUMENT(0).real));
}

datum logic_choose(row_call *call) {
    size_t i = 0;
    while (i + 1 < call->count && !datum_is_true(ARGUMENT(i))) {
        i += 2;
    }
    return ARGUMENT(MIN(i + 1, call->count - 1));
}

// Drops the branches that a constant condition rules out, and spells the rest.
static void settle_choice(call_binding *binding, compiled otherwise) {
    g_autoptr(GString) sql = g_string_new("CASE");
    size_t kept = 0;
    for (size_t i = 0; i + 1 < binding->count; i += 2) {
        const datum *constant = constant_value(binding->state->plan, binding->arguments[i]);
        if (constant && datum_is_true(*constant)) {
            otherwise = binding->arguments[i + 1];
            break;
        }
        if (!constant) {
            binding->arguments[kept++] = binding->arguments[i];
            binding->arguments[kept++] = binding->arguments[i + 1];
            g_string_append_printf(sql, " WHEN $%zu THEN $%zu", kept - 1, kept);
        }
    }
    binding->arguments[kept++] = otherwise;
    binding->count = kept;
    binding->result = kept == 1 ? otherwise : NULL;
    binding->function.sql = binding->function.spark_sql =
        binding_format(binding, "%s ELSE $%zu END", sql->str, kept);
}

static weft_status bind_choice(call_binding *binding) {
    data_plan *plan = binding->state->plan;
    compiled otherwise = binding->count % 2 ? binding->arguments[--binding->count]
                                            : expression_null(plan, expression_type(TYPE_NULL));
    binding_append(binding, expression_boolean(plan, true));
    binding_append(binding, otherwise);
    for (size_t i = 0; i < binding->count; i += 2) {
        TRY(binding_argument(binding, i, "boolean"));
    }
    TRY(binding_unify(binding, 1, 2, &binding->type));
    settle_choice(binding, otherwise);
    return WEFT_OK;
}

static datum first_value(row_call *call) {
    size_t i = 0;
    while (i + 1 < call->count && ARGUMENT(i).is_null) {
        i++;
    }
    return ARGUMENT(i);
}

static datum extreme(row_call *call) {
    datum best = DATUM_NULL;
    for (size_t i = 0; i < call->count; i++) {
        if (!ARGUMENT(i).is_null &&
            (best.is_null || datum_compare(ARGUMENT_TYPE(i), ARGUMENT(i), best) == VARIANT)) {
            best = ARGUMENT(i);
        }
    }
    return best;
}

static weft_status bind_extreme(call_binding *binding) {
    binding->result = binding->count == 1 ? binding->arguments[0] : NULL;
    return WEFT_OK;
}

#define COMPARISON(name, symbol, sql, orders)                                                      \
    {name,       "(any, any) boolean",   "The same as `" symbol "`.",                              \
     test_order, "$1 " sql " $2",        "$1 " sql " $2",                                          \
     orders,     .bind = bind_comparison}

const expression_function logic_functions[] = {
    {"and", "(boolean, boolean...) boolean", "The same as `&&`.", connective, .variant = false,
     TAKES_NULLS, bind_connective},
    {"or", "(boolean, boolean...) boolean", "The same as `\\|\\|`.", connective, .variant = true,
     TAKES_NULLS, bind_connective},
    {"not", "(boolean) boolean", "The same as `!`.", negate, "NOT $1", "NOT $1"},
    {"xor", "(boolean, boolean) boolean", "Whether exactly one is true.", test_order, "$1 <> $2",
     "$1 <> $2", LESS | GREATER},
    COMPARISON("equals", "==", "=", EQUAL),
    COMPARISON("notEquals", "!=", "<>", LESS | GREATER),
    COMPARISON("lesser", "<", "<", LESS),
    COMPARISON("lesserOrEqual", "<=", "<=", LESS | EQUAL),
    COMPARISON("greater", ">", ">", GREATER),
    COMPARISON("greaterOrEqual", ">=", ">=", GREATER | EQUAL),
    {"equalsIgnoreCase", "(any, any) boolean", "The same as `<=>`.",
     .bind = bind_equal_in_any_case},
    {"compare", "(any, any) integer", "-1, 0 or 1, as the first is less, equal or greater.", order,
     NULL, "CAST($1 > $2 AS int) - CAST($1 < $2 AS int)", .bind = bind_comparison},
    {"between", "(any, any, any) boolean", "Whether the first lies from the second to the third.",
     .bind = bind_between},
    {"isNull", "(any) boolean", "Whether it is null.", is_null, "$1 IS NULL", "$1 IS NULL",
     .flags = TAKES_NULLS},
    {"isNan", "(double) boolean", "Whether it is NaN.", is_not_a_number,
     "coalesce(isnan($1), false)", "isnan($1)", .flags = TAKES_NULLS},
    {"iif", "(boolean, any, any?) any", "The second if the first is true, else the third or null.",
     logic_choose, .flags = TAKES_NULLS, bind_choice},
    {"case", "(boolean, any...) any",
     "The value after the first true condition, else the odd last argument or null.", logic_choose,
     .flags = TAKES_NULLS, bind_choice},
    {"coalesce", "(T...) T", "The first that is not null.", first_value, "coalesce($1*)",
     "coalesce($1*)", .flags = TAKES_NULLS},
    {"iifNull", "(T...) T", "The same as `coalesce`.", first_value, "coalesce($1*)",
     "coalesce($1*)", .flags = TAKES_NULLS},
    {"least", "(T...) T", "The least that is not null.", extreme, "least($1*)", "least($1*)", -1,
     TAKES_NULLS, bind_extreme},
    {"greatest", "(T...) T", "The greatest that is not null.", extreme, "greatest($1*)",
     "greatest($1*)", 1, TAKES_NULLS, bind_extreme},
    {0},
};
