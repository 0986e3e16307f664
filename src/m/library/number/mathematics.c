// Number's arithmetic, trigonometry, counting and bits.
#include "m/library/number/private.h"

#include <math.h>

enum { ACOS, ASIN, ATAN, COS, COSH, EXP, LN, LOG10, SIN, SINH, SQRT, TAN, TANH };

static m_value apply_function(const m_call *call) {
    static double (*const functions[])(double) = {
        [ACOS] = acos, [ASIN] = asin, [ATAN] = atan,   [COS] = cos, [COSH] = cosh,
        [EXP] = exp,   [LN] = log,    [LOG10] = log10, [SIN] = sin, [SINH] = sinh,
        [SQRT] = sqrt, [TAN] = tan,   [TANH] = tanh};
    return m_number(functions[call->variant](m_real(call->arguments[0])));
}

static m_value absolute(const m_call *call) {
    m_value number = call->arguments[0];
    if (number.form == M_DOUBLE) {
        return m_number(fabs(number.real));
    }
    if (number.form == M_DECIMAL) {
        return m_decimal_number(ABS(number.decimal->digits), number.decimal->scale);
    }
    return m_decimal_of((exact_number){exact_from_scaled(number.integer, 0).digits});
}

static m_value sign(const m_call *call) {
    double real = m_real(call->arguments[0]);
    return m_number(isnan(real) ? real : (real > 0) - (real < 0));
}

static m_value logarithm(const m_call *call) {
    double natural = log(m_real(call->arguments[0]));
    if (call->arguments[1].kind == M_NULL) {
        return m_number(natural);
    }
    double base = m_real(call->arguments[1]);
    bool is_undefined = base == 1 || (natural != 0 && (base == 0 || isinf(base))); // As Math.Log.
    return m_number(is_undefined ? NAN : natural / log(base));
}

static m_value power(const m_call *call) {
    if (call->arguments[1].kind == M_NULL) {
        return M_NULL_VALUE;
    }
    double base = m_real(call->arguments[0]), exponent = m_real(call->arguments[1]);
    bool is_undefined =
        isnan(base) || isnan(exponent) || (base == -1 && isinf(exponent)); // As Math.Pow.
    return m_number(is_undefined ? NAN : pow(base, exponent));
}

static m_value angle(const m_call *call) {
    m_value x = call->arguments[1];
    return x.kind == M_NULL ? M_NULL_VALUE : m_number(atan2(m_real(call->arguments[0]), m_real(x)));
}

enum { QUOTIENT, REMAINDER };

static m_value divide_wholly(const m_call *call) {
    m_value left = call->arguments[0], right = call->arguments[1];
    bool is_decimal = false;
    M_CHECK(m_read_precision(call->arguments[2], &is_decimal));
    if (right.kind == M_NULL) {
        return M_NULL_VALUE;
    }
    m_value rest = is_decimal ? m_remainder_decimal(left, right) : M_ABSENT_VALUE;
    if (rest.kind == M_NUMBER) {
        return call->variant == REMAINDER
                   ? rest
                   : m_operate_decimal(call->m, M_DIVIDE,
                                       m_operate_decimal(call->m, M_SUBTRACT, left, rest), right);
    }
    // Adding zero turns -0 into 0.
    return m_number((call->variant == REMAINDER ? fmod(m_real(left), m_real(right))
                                                : trunc(m_real(left) / m_real(right))) +
                    0.0);
}

static m_value is_nan(const m_call *call) {
    return m_logical(isnan(m_real(call->arguments[0])));
}

static m_value read_int64(m_value value, int64_t *out) {
    if (value.kind != M_NUMBER) {
        return m_fail_conversion(value, M_NUMBER);
    }
    return m_whole(value, INT64_MIN, INT64_MAX, out).kind == M_ERROR
               ? m_fail_with("Expression.Error", value,
                             "The number is out of range of a 64 bit integer value.")
               : M_NULL_VALUE;
}

static m_value has_parity(const m_call *call) {
    int64_t whole = 0;
    M_CHECK(read_int64(call->arguments[0], &whole));
    return m_logical((whole & 1) == call->variant);
}

static m_value bitwise(const m_call *call) {
    int64_t left = 0, right = 0;
    M_CHECK(read_int64(call->arguments[0], &left));
    if (call->variant == '~') {
        return m_integer(~left);
    }
    if (call->arguments[1].kind == M_NULL) {
        return M_NULL_VALUE;
    }
    M_CHECK(read_int64(call->arguments[1], &right));
    switch (call->variant) {
    case '&':
        return m_integer(left & right);
    case '|':
        return m_integer(left | right);
    case '^':
        return m_integer(left ^ right);
    case '<':
        return m_integer((int64_t)((uint64_t)left << (right & 63)));
    default:
        return m_integer(left >> (right & 63));
    }
}

static m_value read_count(m_value value, int *out) {
    M_CHECK(m_read_int32(value, out));
    return *out < 0 ? m_fail_with("Expression.Error", value, "The number must not be negative.")
                    : M_NULL_VALUE;
}

enum { FACTORIAL, PERMUTATIONS, COMBINATIONS };

static m_value count_choices(const m_call *call) {
    m_value second = call->arguments[call->variant != FACTORIAL];
    int size = 0, chosen = 0;
    if (second.kind == M_NULL) {
        return M_NULL_VALUE;
    }
    M_CHECK(read_count(call->arguments[0], &size));
    M_CHECK(read_count(second, &chosen));
    if (chosen > size) {
        return m_fail_with("Expression.Error", second,
                           "The number of items chosen must not exceed the size of the set.");
    }
    chosen = call->variant == COMBINATIONS ? MIN(chosen, size - chosen) : chosen;
    double count = 1;
    for (int i = 1; i <= chosen && isfinite(count); i++) {
        count = count * (size - chosen + i) / (call->variant == COMBINATIONS ? i : 1);
    }
    return m_number(count);
}

static m_value random_fraction(G_GNUC_UNUSED const m_call *call) {
    return m_number(g_random_double());
}

static m_value random_between(const m_call *call) {
    double bottom = m_real(call->arguments[0]), top = m_real(call->arguments[1]);
    return m_number(bottom + g_random_double() * (top - bottom));
}

#define ONE "(number as nullable number) as nullable number"
#define TWO(first, second)                                                                         \
    "(" first " as nullable number, " second " as nullable number) as nullable number"
#define DIVISION(first, second)                                                                    \
    "(" first " as nullable number, " second                                                       \
    " as nullable number, optional precision as nullable number) as nullable number"
#define FUNCTION(name, code) {name, ONE, apply_function, .variant = (code), .keeps_null = true}
#define BITWISE(name, symbol)                                                                      \
    {name, TWO("number1", "number2"), bitwise, .variant = (symbol), .keeps_null = true}

const m_builtin m_mathematics_rows[] = {
    {"Number.Abs", ONE, absolute, .keeps_null = true},
    {"Number.Sign", ONE, sign, .keeps_null = true},
    FUNCTION("Number.Acos", ACOS),
    FUNCTION("Number.Asin", ASIN),
    FUNCTION("Number.Atan", ATAN),
    FUNCTION("Number.Cos", COS),
    FUNCTION("Number.Cosh", COSH),
    FUNCTION("Number.Exp", EXP),
    FUNCTION("Number.Ln", LN),
    FUNCTION("Number.Log10", LOG10),
    FUNCTION("Number.Sin", SIN),
    FUNCTION("Number.Sinh", SINH),
    FUNCTION("Number.Sqrt", SQRT),
    FUNCTION("Number.Tan", TAN),
    FUNCTION("Number.Tanh", TANH),
    {"Number.Atan2", TWO("y", "x"), angle, .keeps_null = true},
    {"Number.Log",
     "(number as nullable number, optional base as nullable number) as nullable number", logarithm,
     .keeps_null = true},
    {"Number.Power", TWO("number", "power"), power, .keeps_null = true},
    {"Number.Mod", DIVISION("number", "divisor"), divide_wholly, .variant = REMAINDER,
     .keeps_null = true},
    {"Number.IntegerDivide", DIVISION("number1", "number2"), divide_wholly, .variant = QUOTIENT,
     .keeps_null = true},
    {"Number.IsNaN", "(number as number) as logical", is_nan},
    {"Number.IsEven", "(number as number) as logical", has_parity, .variant = 0},
    {"Number.IsOdd", "(number as number) as logical", has_parity, .variant = 1},
    BITWISE("Number.BitwiseAnd", '&'),
    BITWISE("Number.BitwiseOr", '|'),
    BITWISE("Number.BitwiseXor", '^'),
    BITWISE("Number.BitwiseShiftLeft", '<'),
    BITWISE("Number.BitwiseShiftRight", '>'),
    {"Number.BitwiseNot", "(number as any) as any", bitwise, .variant = '~', .keeps_null = true},
    {"Number.Factorial", ONE, count_choices, .variant = FACTORIAL, .keeps_null = true},
    {"Number.Permutations", TWO("setSize", "permutationSize"), count_choices,
     .variant = PERMUTATIONS, .keeps_null = true},
    {"Number.Combinations", TWO("setSize", "combinationSize"), count_choices,
     .variant = COMBINATIONS, .keeps_null = true},
    {"Number.Random", "() as number", random_fraction},
    {"Number.RandomBetween", "(bottom as number, top as number) as number", random_between},
    {"Number.E", .definition = "2.718281828459045e0"},
    {"Number.PI", .definition = "3.141592653589793e0"},
    {"Number.Epsilon", .definition = "4.94065645841247e-324"},
    {"Number.NaN", .definition = "#nan"},
    {"Number.NegativeInfinity", .definition = "-#infinity"},
    {"Number.PositiveInfinity", .definition = "#infinity"},
    {NULL},
};
