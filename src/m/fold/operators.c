// M's operators in SQL.
#include "m/fold/internal.h"

#include <math.h>
#include <string.h>

static const char *const symbols[] = {
    [M_ADD] = "$1 + $2",    [M_SUBTRACT] = "$1 - $2", [M_MULTIPLY] = "$1 * $2",
    [M_DIVIDE] = "$1 / $2", [M_LESS] = "$1 < $2",     [M_LESS_OR_EQUAL] = "$1 <= $2",
};

static bool is_constant(const fold_term *term) {
    return term->expression.kind == RELATION_CONSTANT;
}

// M compares numbers as doubles. A whole column and a small whole constant compare the same as they
// are, and then a source can use its statistics or its index.
static fold_term *comparable_number(folding *f, fold_term *number, const fold_term *other) {
    const fold_term *column = is_constant(number) ? other : number;
    const fold_term *constant = is_constant(number) ? number : other;
    if (fold_is_integer(fold_kind_of(column)) && is_constant(constant) && constant->is_never_null) {
        m_value value = fold_read(&constant->expression.value, 0, M_NUMBER);
        fold_term *whole =
            fabs(m_real(value)) < 0x1p53 ? fold_constant(f, column->expression.type, value) : NULL;
        if (whole) {
            return number == column ? number : whole;
        }
    }
    return fold_real(f, number);
}

// Whether any text compares with this one in UTF-8 as it does in UTF-16.
static bool is_low_text(const fold_term *text) {
    byte_span bytes = is_constant(text) && text->is_never_null ? text->expression.value.spans[0]
                                                               : (byte_span){"\xFF", 1};
    for (size_t i = 0; i < bytes.length; i++) {
        if ((uint8_t)bytes.data[i] >= 0xEE) {
            return false;
        }
    }
    return true;
}

static bool make_comparable(folding *f, m_kind kind, fold_term **left, fold_term **right) {
    fold_term *first = *left;
    if (kind == M_NUMBER) {
        *left = comparable_number(f, first, *right);
        *right = comparable_number(f, *right, first);
    } else if (!field_is_nested(first->expression.type)) {
        *right = fold_cast(f, *right, first->expression.type);
    }
    return !field_is_nested(first->expression.type);
}

static fold_cell *logical_of(folding *f, fold_term *condition) {
    return condition ? fold_of_term(M_LOGICAL, condition, NULL)
                     : fold_of_value(f, m_logical(false));
}

static fold_cell *equal(folding *f, const fold_cell *left, const fold_cell *right,
                        bool is_negated) {
    fold_term *first = left->value;
    fold_term *second = right->value;
    fold_term *same = NULL;
    if (left->kind != right->kind || !first) {
        same = fold_both(f, fold_is_null(f, first), fold_is_null(f, second));
    } else if (make_comparable(f, left->kind, &first, &second)) {
        same = first->is_never_null && second->is_never_null
                   ? FOLD_TEST(f, "$1 = $2", first, second)
                   : FOLD_TEST(f, "$1 IS NOT DISTINCT FROM $2", first, second);
        same->is_never_null = true;
        same = first->is_never_nan || second->is_never_nan
                   ? same
                   : fold_both(f, same, fold_not(f, fold_is_nan(f, first)));
    } else {
        return fold_unknown(f, "it compares two %ss", m_kind_name(left->kind));
    }
    return logical_of(f, is_negated ? fold_not(f, same) : same);
}

static fold_cell *relate(folding *f, m_operator operation, const fold_cell *left,
                         const fold_cell *right) {
    fold_term *first = left->value;
    fold_term *second = right->value;
    if (!first || !second || left->kind != right->kind) {
        return fold_of_term(
            M_NULL, NULL,
            fold_not(f, fold_either(f, fold_is_null(f, first), fold_is_null(f, second))));
    }
    if (!make_comparable(f, left->kind, &first, &second)) {
        return fold_unknown(f, "it compares two %ss", m_kind_name(left->kind));
    }
    if (left->kind == M_TEXT && !is_low_text(first) && !is_low_text(second)) {
        first = fold_text_order(f, first);
        second = fold_text_order(f, second);
    }
    // A database orders text by its collation.
    fold_term *holds =
        fold_call(f, fold_type(TYPE_BOOLEAN), symbols[operation],
                  left->kind == M_TEXT ? NULL : symbols[operation], FOLD_TERMS(first, second));
    if (!second->is_never_nan) { // SQL takes NaN to be above all numbers.
        holds = fold_call(f, fold_type(TYPE_BOOLEAN), "$1 AND ($3 <> 'NaN'::DOUBLE OR $2 IS NULL)",
                          NULL, FOLD_TERMS(holds, first, second));
    }
    return fold_of_term(M_LOGICAL, holds, NULL);
}

static fold_cell *calculate(folding *f, m_operator operation, const fold_cell *left,
                            const fold_cell *right) {
    m_kind kind = left->kind == right->kind ? left->kind : M_NONE;
    if (kind == M_NUMBER && operation != M_COMBINE) {
        // Other databases fail on a zero divisor.
        return fold_of_term(
            M_NUMBER,
            fold_call(f, fold_type(TYPE_DOUBLE), symbols[operation],
                      operation == M_DIVIDE ? NULL : symbols[operation],
                      FOLD_TERMS(fold_real(f, left->value), fold_real(f, right->value))),
            NULL);
    }
    if (kind == M_TEXT && operation == M_COMBINE) {
        return fold_of_term(M_TEXT, FOLD_SQL(f, TYPE_STRING, "$1 || $2", left->value, right->value),
                            NULL);
    }
    if ((kind == M_DATE || kind == M_DATETIME) && operation == M_SUBTRACT) {
        return fold_of_term(M_DURATION,
                            FOLD_SQL(f, TYPE_INT64, "(epoch_us($1) - epoch_us($2)) * 10",
                                     left->value, right->value),
                            NULL);
    }
    m_kind other = !left->value ? right->kind : !right->value ? left->kind : M_NONE;
    if (other == M_NULL || other == (operation == M_COMBINE ? M_TEXT : M_NUMBER)) {
        return fold_of_value(f, M_NULL_VALUE);
    }
    return fold_unknown(f, "it applies an operator to a %s and a %s", m_kind_name(left->kind),
                        m_kind_name(right->kind));
}

fold_cell *fold_operate(folding *f, m_operator operation, fold_cell *left, fold_cell *right) {
    FOLD_LET(first, f, left);
    FOLD_LET(second, f, right);
    fold_cell *result =
        operation == M_META      ? fold_unknown(f, "it adds metadata")
        : operation <= M_COMBINE ? calculate(f, operation, first, second)
        : operation == M_EQUAL || operation == M_NOT_EQUAL
            ? equal(f, first, second, operation == M_NOT_EQUAL)
        : operation <= M_LESS_OR_EQUAL
            ? relate(f, operation, first, second)
            : relate(f, operation == M_GREATER ? M_LESS : M_LESS_OR_EQUAL, second, first);
    return fold_failing(f, result, fold_either(f, first->fails, second->fails));
}

fold_cell *fold_operate_unary(folding *f, m_node_kind kind, fold_cell *operand) {
    if (operand->kind == M_NULL || (kind == NODE_PLUS && operand->kind == M_NUMBER)) {
        return operand;
    }
    if (kind == NODE_NOT && operand->kind == M_LOGICAL) {
        return fold_of_term(M_LOGICAL, FOLD_TEST(f, "NOT $1", operand->value), operand->fails);
    }
    if (kind != NODE_NEGATE || operand->kind != M_NUMBER) {
        return fold_unknown(f, "it applies an operator to a %s", m_kind_name(operand->kind));
    }
    // M keeps the digits of an exact number that it negates.
    fold_term *number = fold_kind_of(operand->value) == TYPE_DECIMAL
                            ? operand->value
                            : fold_cast(f, operand->value, fold_type(TYPE_DOUBLE));
    return fold_of_term(M_NUMBER,
                        fold_call(f, number->expression.type, "-$1", "-$1", FOLD_TERMS(number)),
                        operand->fails);
}

fold_cell *fold_connect(folding *f, bool is_or, fold_cell *left, fold_cell *right) {
    FOLD_LET(first, f, left);
    FOLD_LET(second, f, right);
    if (first->kind > M_LOGICAL || second->kind > M_LOGICAL) {
        return fold_unknown(f, "it takes what is not logical as a condition");
    }
    const data_field *type = fold_type(TYPE_BOOLEAN);
    fold_term *one = fold_cast(f, first->value, type);
    fold_term *fails = first->fails;
    if (second->fails) { // The right side is not read where the left decides.
        fold_term *decides = fold_is_true(f, is_or ? one : FOLD_TEST(f, "NOT $1", one));
        fails = fold_either(f, fails, fold_both(f, fold_not(f, decides), second->fails));
    }
    const char *sql = is_or ? "$1 OR $2" : "$1 AND $2";
    return fold_of_term(M_LOGICAL, FOLD_TEST(f, sql, one, fold_cast(f, second->value, type)),
                        fails);
}
