// Arithmetic on decimals, with 256 bits for what lies between the operands and the result.
#include "base/number.h"

enum { MOST_DIGITS = DECIMAL_LARGEST_PRECISION, HALF_BITS = 64 };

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

static bool is_small(double_wide value) {
    return !value.high && (decimal_digits)value.low >= 0;
}

static double_wide divide_losing(double_wide value, wide_unsigned by, digit_loss loss) {
    wide_unsigned rest = by == 1 ? 0 : divide(&value, by);
    return add(value, (double_wide){0, loss == LOSE_BY_ROUNDING && rest >= by - rest});
}

static double_wide at_scale(exact_number number, int scale) {
    return multiply(number.digits, exact_power_of_ten(scale + number.exponent));
}

typedef struct {
    double_wide size;
    int scale;
    bool negative;
} wide_number;

static wide_number sum_of(exact_number left, exact_number right) {
    int scale = -MIN(left.exponent, right.exponent);
    double_wide first = at_scale(left, scale);
    double_wide second = at_scale(right, scale);
    double_wide sum =
        add(left.negative ? negated(first) : first, right.negative ? negated(second) : second);
    bool negative = (decimal_digits)sum.high < 0;
    return (wide_number){negative ? negated(sum) : sum, scale, negative};
}

// A quotient that is too large for any decimal gives some number that is too.
static wide_number quotient_of(exact_number left, exact_number right, int scale, digit_loss loss) {
    int shift = scale + left.exponent - right.exponent;
    double_wide size = multiply(left.digits, exact_power_of_ten(MAX(shift - MOST_DIGITS, 0)));
    if (is_small(size)) {
        size = multiply(size.low, exact_power_of_ten(CLAMP(shift, 0, MOST_DIGITS)));
        size = divide_losing(size, right.digits, shift < 0 ? LOSE_BY_CUTTING : loss);
    }
    return (wide_number){size, scale - MIN(shift, 0), left.negative != right.negative};
}

static wide_number remainder_of(exact_number left, exact_number right) {
    int scale = -MIN(left.exponent, right.exponent);
    double_wide dividend = at_scale(left, scale);
    double_wide divisor = at_scale(right, scale); // Only one is scaled, so only one can be large.
    wide_unsigned rest = is_small(divisor) ? divide(&dividend, divisor.low) : dividend.low;
    return (wide_number){{0, rest}, scale, left.negative};
}

int exact_order(exact_number left, exact_number right) {
    right.negative = !right.negative;
    wide_number difference = sum_of(left, right);
    return difference.negative ? -1 : difference.size.high || difference.size.low;
}

bool exact_compute(char symbol, exact_number left, exact_number right, const data_field *type,
                   digit_loss loss, decimal_digits *out) {
    if ((symbol == '/' || symbol == '%') && right.digits == 0) {
        return false;
    }
    right.negative ^= symbol == '-';
    wide_number result = symbol == '/'   ? quotient_of(left, right, type->scale, loss)
                         : symbol == '%' ? remainder_of(left, right)
                         : symbol != '*' ? sum_of(left, right)
                                         : (wide_number){multiply(left.digits, right.digits),
                                                         -left.exponent - right.exponent,
                                                         left.negative != right.negative};
    int excess = result.scale - type->scale;
    double_wide size = divide_losing(result.size, exact_power_of_ten(MAX(excess - MOST_DIGITS, 0)),
                                     LOSE_BY_CUTTING);
    size = divide_losing(size, exact_power_of_ten(MIN(excess, MOST_DIGITS)), loss);
    *out = (decimal_digits)(result.negative ? -size.low : size.low);
    return !size.high && size.low < exact_power_of_ten(type->precision);
}
