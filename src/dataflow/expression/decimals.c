// Decimal arithmetic by Spark's rules: a result keeps its whole digits and at least six of its
// fraction, is rounded half up, and is null if it still does not fit.
#include "dataflow/expression/internal.h"

enum { MOST_DIGITS = DECIMAL_LARGEST_PRECISION, LEAST_SCALE = 6, LONG_DIGITS = 18, HALF_BITS = 64 };

// Holds the product of any two decimals.
typedef struct {
    wide_unsigned high;
    wide_unsigned low;
} double_wide;

static double_wide add(double_wide left, double_wide right) {
    wide_unsigned low = left.low + right.low;
    return (double_wide){left.high + right.high + (low < left.low), low};
}

static double_wide negated(double_wide value) {
    return add((double_wide){~value.high, ~value.low}, (double_wide){0, 1});
}

static double_wide multiply(wide_unsigned left, wide_unsigned right) {
    wide_unsigned halves[] = {(uint64_t)left, left >> HALF_BITS, (uint64_t)right,
                              right >> HALF_BITS};
    wide_unsigned middle = halves[0] * halves[3] + halves[1] * halves[2]; // Both are below 2^127.
    return add((double_wide){halves[1] * halves[3], halves[0] * halves[2]},
               (double_wide){middle >> HALF_BITS, middle << HALF_BITS});
}

// Leaves the quotient in *value and returns the remainder. `by` is below 2^127.
static wide_unsigned divide(double_wide *value, wide_unsigned by) {
    wide_unsigned rest = value->high ? value->high % by : 0;
    value->high = value->high ? value->high / by : 0;
    if (rest == 0) {
        wide_unsigned whole = value->low;
        value->low /= by;
        return whole - value->low * by;
    }
    for (int bit = 0; bit < 2 * HALF_BITS; bit++) {
        rest = rest << 1 | value->low >> (2 * HALF_BITS - 1);
        value->low = value->low << 1 | (rest >= by);
        rest -= rest >= by ? by : 0;
    }
    return rest;
}

static double_wide divide_rounding(double_wide value, wide_unsigned by) {
    wide_unsigned rest = by == 1 ? 0 : divide(&value, by);
    return add(value, (double_wide){0, rest >= by - rest});
}

static datum finish(double_wide size, bool negative, int scale, const data_field *type) {
    int excess = scale - type->scale;
    if (excess > MOST_DIGITS) {
        divide(&size, exact_power_of_ten(excess - MOST_DIGITS));
    }
    size = divide_rounding(size, exact_power_of_ten(MIN(excess, MOST_DIGITS)));
    return size.high || size.low >= exact_power_of_ten(type->precision)
               ? DATUM_NULL
               : (datum){.decimal = (decimal_digits)(negative ? -size.low : size.low)};
}

static double_wide at_scale(exact_number number, int scale) {
    return multiply(number.digits, exact_power_of_ten(scale + number.exponent));
}

static datum sum_of(exact_number left, exact_number right, const data_field *type) {
    int scale = -MIN(left.exponent, right.exponent);
    double_wide first = at_scale(left, scale);
    double_wide second = at_scale(right, scale);
    double_wide sum =
        add(left.negative ? negated(first) : first, right.negative ? negated(second) : second);
    bool negative = (decimal_digits)sum.high < 0;
    return finish(negative ? negated(sum) : sum, negative, scale, type);
}

static datum quotient_of(exact_number left, exact_number right, const data_field *type) {
    int shift = type->scale + left.exponent - right.exponent;
    double_wide scaled = multiply(left.digits, exact_power_of_ten(MAX(shift - MOST_DIGITS, 0)));
    if (scaled.high || (decimal_digits)scaled.low < 0) {
        return DATUM_NULL;
    }
    scaled = multiply(scaled.low, exact_power_of_ten(MIN(shift, MOST_DIGITS)));
    return finish(divide_rounding(scaled, right.digits), left.negative != right.negative,
                  type->scale, type);
}

static datum remainder_of(exact_number left, exact_number right, bool positive,
                          const data_field *type) {
    double_wide dividend = at_scale(left, type->scale);
    double_wide divisor = at_scale(right, type->scale);
    bool is_whole = divisor.high || (decimal_digits)divisor.low < 0; // It exceeds the dividend.
    double_wide rest = {0, is_whole ? dividend.low : divide(&dividend, divisor.low)};
    if (positive && left.negative && rest.low && !right.negative) {
        return finish(add(divisor, negated(rest)), false, type->scale, type);
    }
    return finish(rest, left.negative, type->scale, type);
}

static datum compute_decimals(row_call *call) {
    exact_number left = datum_exact(ARGUMENT_TYPE(0), ARGUMENT(0));
    exact_number right = datum_exact(ARGUMENT_TYPE(1), ARGUMENT(1));
    const data_field *type = call->operation->type;
    if (VARIANT <= OPERATOR_MINUS) {
        right.negative ^= VARIANT == OPERATOR_MINUS;
        return sum_of(left, right, type);
    }
    if (VARIANT == OPERATOR_MULTIPLY) {
        return finish(multiply(left.digits, right.digits), left.negative != right.negative,
                      -left.exponent - right.exponent, type);
    }
    return right.digits == 0 ? DATUM_NULL
           : VARIANT == OPERATOR_DIVIDE
               ? quotient_of(left, right, type)
               : remainder_of(left, right, VARIANT == OPERATOR_POSITIVE_MOD, type);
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
