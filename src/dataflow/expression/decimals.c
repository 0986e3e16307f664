// Decimal arithmetic by Spark's rules: a result keeps its whole digits and at least six of its
// fraction, is rounded half up, and is null if it still does not fit.
#include "dataflow/expression/internal.h"

enum {
    MOST_DIGITS = DECIMAL_LARGEST_PRECISION,
    LEAST_SCALE = 6,
    LONG_DIGITS = 18,
};

static datum compute_decimals(row_call *call) {
    exact_number left = datum_exact(ARGUMENT_TYPE(0), ARGUMENT(0));
    exact_number right = datum_exact(ARGUMENT_TYPE(1), ARGUMENT(1));
    const data_field *type = call->operation->type;
    datum result = {.decimal = 0};
    bool fits =
        exact_compute("+-*/%%"[VARIANT], left, right, type, LOSE_BY_ROUNDING, &result.decimal);
    if (fits && VARIANT == OPERATOR_POSITIVE_MOD && result.decimal < 0 && !right.negative) {
        fits = exact_compute('+', datum_exact(type, result), right, type, LOSE_BY_ROUNDING,
                             &result.decimal);
    }
    return fits ? result : DATUM_NULL;
}

static inline wide_unsigned digits_at(const column_vector *column, size_t row) {
    type_kind kind = column->field->kind;
    return (wide_unsigned)(kind == TYPE_DECIMAL ? column->decimals[row]
                           : kind == TYPE_INT64 ? column->int64s[row]
                                                : column->int32s[row]);
}

// For a sum or a product that always fits. DuckDB checks each one of 128 bits, which is slow.
static weft_status compute_exactly(const void *data, const column_vector *arguments, size_t rows,
                                   column_vector *out, G_GNUC_UNUSED arena *memory,
                                   G_GNUC_UNUSED weft_error *err) {
    const operation *applied = data;
    arithmetic_operator how = applied->function.variant;
    wide_unsigned factors[2];
    for (size_t i = 0; i < 2; i++) {
        factors[i] = exact_power_of_ten(applied->type->scale - applied->types[i]->scale);
    }
    factors[1] = how == OPERATOR_MINUS ? -factors[1] : factors[1];
    for (size_t row = 0; row < rows; row++) {
        wide_unsigned left = digits_at(&arguments[0], row);
        wide_unsigned right = digits_at(&arguments[1], row);
        out->valid[row] =
            column_is_valid(&arguments[0], row) && column_is_valid(&arguments[1], row);
        out->decimals[row] =
            (decimal_digits)(how == OPERATOR_MULTIPLY ? left * right
                                                      : left * factors[0] + right * factors[1]);
    }
    return WEFT_OK;
}

// Before it is cut to 38 digits.
static data_field ideal_type(arithmetic_operator how, const data_field *left,
                             const data_field *right) {
    int wholes[] = {left->precision - left->scale, right->precision - right->scale};
    int scale = MAX(left->scale, right->scale);
    int whole = how <= OPERATOR_MINUS ? MAX(wholes[0], wholes[1]) + 1 : MIN(wholes[0], wholes[1]);
    if (how == OPERATOR_MULTIPLY) {
        scale = left->scale + right->scale;
        whole = wholes[0] + wholes[1] + 1;
    } else if (how == OPERATOR_DIVIDE) {
        scale = MAX(LEAST_SCALE, left->scale + right->precision + 1);
        whole = wholes[0] + right->scale;
    }
    return (data_field){.precision = whole + scale, .scale = scale};
}

weft_status decimal_bind(call_binding *binding) {
    data_plan *plan = binding->state->plan;
    expression_function *function = &binding->function;
    const data_field *types[2];
    for (size_t i = 0; i < 2; i++) {
        types[i] = datum_type_beside(plan, binding->arguments[i], binding_type(binding, 1 - i));
        TRY(binding_convert(binding, i, types[i]));
        types[i] = datum_type_as_decimal(plan, types[i]);
    }
    data_field ideal = ideal_type(function->variant, types[0], types[1]);
    int excess = MAX(ideal.precision - MOST_DIGITS, 0);
    binding->type = datum_type_decimal(plan, ideal.precision,
                                       MAX(ideal.scale - excess, MIN(ideal.scale, LEAST_SCALE)));
    bool always_fits = function->variant <= OPERATOR_MULTIPLY && excess == 0;
    function->compute = compute_decimals;
    function->kernel = always_fits ? compute_exactly : NULL;
    function->sql =
        always_fits && ideal.precision <= LONG_DIGITS
            ? binding_format(binding, "CAST(CAST($1 AS DECIMAL(%d,%d)) %s AS $T)", LONG_DIGITS,
                             types[0]->scale, function->sql + strlen("$1 "))
            : NULL;
    return WEFT_OK;
}

weft_status decimal_divide(const compiler *state, compiled dividend, compiled divisor,
                           const data_field *type, compiled *out) {
    expression_function function = {"divide", .compute = compute_decimals, NULL,
                                    "CAST($1 / $2 AS $T)", OPERATOR_DIVIDE};
    return operation_new(&(call_binding){state, function, 2, (compiled[]){dividend, divisor}, type},
                         out);
}
