// Decimal arithmetic: T-SQL's rules for precision and scale, and 256 bits for what lies between.
#include "warehouse/scalar/scalar.h"

enum { LIMBS = 4, LIMB_BITS = 64, LEAST_QUOTIENT_SCALE = 6, SHORT_PRECISION = 18 };

typedef struct {
    uint64_t limbs[LIMBS]; // The lowest first.
} big_number;

static big_number big_of(wide_unsigned number) {
    return (big_number){{(uint64_t)number, (uint64_t)(number >> LIMB_BITS)}};
}

static bool big_is_small(big_number number) { return !number.limbs[2] && !number.limbs[3]; }

static wide_unsigned big_low(big_number number) {
    return (wide_unsigned)number.limbs[1] << LIMB_BITS | number.limbs[0];
}

static big_number big_times(wide_unsigned left, wide_unsigned right) {
    big_number one = big_of(left);
    big_number other = big_of(right);
    big_number product = {0};
    for (size_t i = 0; i < 2; i++) {
        wide_unsigned carry = 0;
        for (size_t j = 0; j < 2; j++) {
            carry += (wide_unsigned)one.limbs[i] * other.limbs[j] + product.limbs[i + j];
            product.limbs[i + j] = (uint64_t)carry;
            carry >>= LIMB_BITS;
        }
        product.limbs[i + 2] = (uint64_t)carry;
    }
    return product;
}

static int big_order(big_number left, big_number right) {
    for (size_t i = LIMBS; i-- > 0;) {
        if (left.limbs[i] != right.limbs[i]) {
            return left.limbs[i] < right.limbs[i] ? -1 : 1;
        }
    }
    return 0;
}

static big_number big_add(big_number left, big_number right, bool subtracts) {
    wide_unsigned carry = subtracts;
    for (size_t i = 0; i < LIMBS; i++) {
        carry += (wide_unsigned)left.limbs[i] + (subtracts ? ~right.limbs[i] : right.limbs[i]);
        left.limbs[i] = (uint64_t)carry;
        carry >>= LIMB_BITS;
    }
    return left;
}

static big_number big_divide(big_number dividend, big_number divisor, big_number *rest) {
    if (big_is_small(dividend) && big_is_small(divisor)) {
        *rest = big_of(big_low(dividend) % big_low(divisor));
        return big_of(big_low(dividend) / big_low(divisor));
    }
    big_number quotient = {0};
    *rest = (big_number){0};
    for (size_t bit = (size_t)LIMBS * LIMB_BITS; bit-- > 0;) {
        *rest = big_add(*rest, *rest, false);
        rest->limbs[0] |= dividend.limbs[bit / LIMB_BITS] >> bit % LIMB_BITS & 1;
        if (big_order(*rest, divisor) >= 0) {
            *rest = big_add(*rest, divisor, true);
            quotient.limbs[bit / LIMB_BITS] |= UINT64_C(1) << bit % LIMB_BITS;
        }
    }
    return quotient;
}

static big_number big_round_off(big_number number, int digits) {
    if (digits == 0) {
        return number;
    }
    int first = MIN(digits, DECIMAL_LARGEST_PRECISION);
    big_number divisor = big_times(exact_power_of_ten(first), exact_power_of_ten(digits - first));
    big_number rest;
    number = big_divide(number, divisor, &rest);
    return big_add(number, big_of(big_order(big_add(rest, rest, false), divisor) >= 0), false);
}

typedef struct {
    wide_unsigned size;
    bool negative;
    int scale;
} operand;

static operand operand_of(tsql_value value) {
    decimal_digits digits = value_exact(value);
    return (operand){digits < 0 ? -(wide_unsigned)digits : (wide_unsigned)digits, digits < 0,
                     type_as_decimal(value.type).scale};
}

static big_number at_scale(operand number, int scale) {
    return big_times(number.size, exact_power_of_ten(scale - number.scale));
}

int decimal_order(tsql_value left, tsql_value right) {
    operand one = operand_of(left);
    operand other = operand_of(right);
    if (one.negative != other.negative) {
        return one.negative ? -1 : 1;
    }
    int scale = MAX(one.scale, other.scale);
    return big_order(at_scale(one, scale), at_scale(other, scale)) * (one.negative ? -1 : 1);
}

// Cut, not rounded. A quotient too large for any decimal gives some number that is too.
static big_number quotient_of(operand left, operand right, int scale) {
    int shift = scale + right.scale - left.scale;
    int first = CLAMP(shift, 0, DECIMAL_LARGEST_PRECISION);
    big_number divisor = big_times(right.size, exact_power_of_ten(MAX(-shift, 0)));
    big_number rest;
    big_number quotient =
        big_divide(big_times(left.size, exact_power_of_ten(first)), divisor, &rest);
    if (shift <= first || !big_is_small(quotient)) {
        return quotient;
    }
    wide_unsigned factor = exact_power_of_ten(shift - first);
    return big_add(big_times(big_low(quotient), factor),
                   big_divide(big_times(big_low(rest), factor), divisor, &rest), false);
}

weft_status compute_decimal(const row_call *call) {
    operand left = operand_of(call->in[0]);
    operand right = operand_of(call->in[1]);
    char operation = (char)call->self->option;
    int scale = type_as_decimal(call->self->type).scale;
    int common = MAX(left.scale, right.scale);
    bool negative = left.negative != right.negative;
    big_number result;
    if ((operation == '/' || operation == '%') && right.size == 0) {
        return BAD_VALUE(call->err, 8134, "Divide by zero error encountered.");
    }
    if (operation == '*') {
        result = big_round_off(big_times(left.size, right.size), left.scale + right.scale - scale);
    } else if (operation == '/') {
        result = quotient_of(left, right, scale);
    } else if (operation == '%') {
        big_divide(at_scale(left, common), at_scale(right, common), &result);
        negative = left.negative;
    } else {
        big_number sizes[] = {at_scale(left, common), at_scale(right, common)};
        bool subtracts = negative != (operation == '-');
        bool swaps = subtracts && big_order(sizes[0], sizes[1]) < 0;
        result = big_round_off(big_add(sizes[swaps], sizes[!swaps], subtracts), common - scale);
        negative = left.negative != swaps;
    }
    if (!big_is_small(result) || big_low(result) >= exact_power_of_ten(DECIMAL_LARGEST_PRECISION)) {
        return fail_overflow(call->self->type, call->err);
    }
    decimal_digits digits = (decimal_digits)big_low(result);
    return give_exact(call, negative ? -digits : digits);
}

// With as many digits as the result can need, which may be more than a decimal has.
static tsql_type unlimited_type(char operation, tsql_type left, tsql_type right) {
    int whole_left = left.size - left.scale;
    int whole_right = right.size - right.scale;
    int scale = MAX(left.scale, right.scale);
    int whole = MAX(whole_left, whole_right) + 1;
    if (operation == '*') {
        scale = left.scale + right.scale;
        whole = whole_left + whole_right + 1;
    } else if (operation == '/') {
        scale = MAX(LEAST_QUOTIENT_SCALE, left.scale + right.size + 1);
        whole = whole_left + right.scale;
    } else if (operation == '%') {
        whole = MIN(whole_left, whole_right);
    }
    return SQL_TYPE(DECIMAL, .size = MAX(whole + scale, 1), .scale = scale);
}

static tsql_type result_type(char operation, tsql_type left, tsql_type right) {
    tsql_type type = unlimited_type(operation, left, right);
    if (type.size > DECIMAL_LARGEST_PRECISION) {
        int room = DECIMAL_LARGEST_PRECISION - (type.size - type.scale);
        bool is_sum = operation == '+' || operation == '-';
        type.scale = MIN(type.scale, is_sum ? room + 1 : MAX(room, LEAST_QUOTIENT_SCALE));
        type.size = DECIMAL_LARGEST_PRECISION;
    }
    return type;
}

static weft_status compute_resize(const row_call *call) {
    return value_cast(call->self->run, call->in[0], NO_STYLE, call->memory, call->out, call->err);
}

static term *resized(statement_run *run, term *value, tsql_type type) {
    if (type_same(value->type, type)) {
        return value;
    }
    bool keeps_scale = value->type.kind == TSQL_TYPE_DECIMAL && value->type.scale == type.scale;
    return term_make(
        run, (scalar_term){.type = type,
                           .sql = statement_print(run, "CAST($1 AS %s)", type_sql(run, type)),
                           .compute = compute_resize,
                           .narrow = keeps_scale && value->type.size < type.size ? value : NULL,
                           OPERANDS(value)});
}

// An exact number as a decimal of as few digits as its type or its value allows.
static term *narrowest(statement_run *run, term *value) {
    tsql_type type = type_as_decimal(value->type);
    if (term_is_known(value)) {
        type.size = MAX(count_digits(value_exact(value->value)), type.scale);
    }
    return value->narrow ? value->narrow : resized(run, value, type);
}

// A column whose statistics the statement has read.
typedef struct scalar_known_column known_column;
struct scalar_known_column {
    const catalog_column *column;
    int whole_digits;
    known_column *next;
};

// From the least and the greatest value that DuckDB keeps for the column.
static int stored_whole_digits(statement_run *run, term *value) {
    for (const known_column *known = run->columns; known; known = known->next) {
        if (known->column == value->column) {
            return known->whole_digits;
        }
    }
    const char *sql = statement_print(
        run,
        "SELECT CAST(ceil(greatest(-CAST(s.min AS DOUBLE), CAST(s.max AS DOUBLE))) + 1 AS BIGINT) "
        "FROM (SELECT stats(c%d) AS s FROM %s AS t LIMIT 1)",
        value->column->id, value->table->storage);
    g_auto(weft_error) ignored = {0};
    int64_t limit = 0;
    bool is_known =
        duck_count(store_duck(run->session->store), sql, &limit, &ignored) == WEFT_OK && limit > 0;
    known_column *known = ARENA_NEW(run->memory, known_column, 1);
    *known = (known_column){value->column, is_known ? count_digits(limit) : SHORT_PRECISION, run->columns};
    run->columns = known;
    return known->whole_digits;
}

// How many digits before the point an exact number's values need.
static int whole_digits(statement_run *run, term *value) {
    tsql_type type = type_as_decimal(value->type);
    int declared = type.size - type.scale;
    int needed = declared;
    if (value->table && type.size < SHORT_PRECISION && !catalog_is_private(value->table) &&
        value->table->storage[0] != '(') {
        needed = stored_whole_digits(run, value);
    } else if (value->compute == compute_resize) {
        term *original = value->arguments[0];
        needed = whole_digits(run, original) + (type_as_decimal(original->type).scale > type.scale);
    } else if (value->compute == compute_decimal && value->sql) {
        int left = whole_digits(run, value->arguments[0]);
        int right = whole_digits(run, value->arguments[1]);
        needed = value->option == '*' ? left + right : MAX(left, right) + 1;
    }
    return MIN(needed, declared);
}

// DuckDB is exact while no digit is dropped and the operands are as wide as the result. It is
// several times faster in 18 digits than in more, so the operands are made as narrow as is known to
// be safe, and the result is widened only for those who need its true type.
term *term_decimal_arithmetic(statement_run *run, char operation, term *left, term *right) {
    tsql_type type = result_type(operation, term_decimal_type(left), term_decimal_type(right));
    scalar_term shape = {.type = type, .compute = compute_decimal, .option = operation,
                         OPERANDS(left, right)};
    if (operation == '/' || operation == '%' || !(left->reads_rows || right->reads_rows)) {
        return term_make(run, shape);
    }
    term *sides[] = {narrowest(run, left), narrowest(run, right)};
    tsql_type exact = unlimited_type(operation, sides[0]->type, sides[1]->type);
    exact.size -= operation == '*';
    if (operation == '*' && exact.size > SHORT_PRECISION && exact.scale < SHORT_PRECISION &&
        MAX(sides[0]->type.size, sides[1]->type.size) <= SHORT_PRECISION &&
        whole_digits(run, sides[0]) + whole_digits(run, sides[1]) + exact.scale <= SHORT_PRECISION) {
        exact.size = SHORT_PRECISION; // DuckDB still checks, should another session store more.
    }
    if (exact.size > DECIMAL_LARGEST_PRECISION &&
        (exact.scale != type.scale || sides[0]->type.scale > exact.scale)) {
        return term_make(run, shape);
    }
    exact.size = MIN(exact.size, DECIMAL_LARGEST_PRECISION);
    if (exact.size > SHORT_PRECISION && sides[0]->type.size <= SHORT_PRECISION) {
        sides[0] = resized(run, sides[0],
                           SQL_TYPE(DECIMAL, .size = SHORT_PRECISION + 1,
                                    .scale = sides[0]->type.scale));
    }
    shape.type = exact;
    shape.arguments = sides;
    shape.sql = statement_print(run, "CAST($1 %c $2 AS %s)", operation, type_sql(run, exact));
    return resized(run, term_make(run, shape), type);
}
