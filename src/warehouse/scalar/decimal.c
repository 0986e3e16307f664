// Decimal arithmetic: T-SQL's rules for precision and scale, and how narrow DuckDB's work can be.
#include "warehouse/scalar/scalar.h"

enum { LEAST_QUOTIENT_SCALE = 6, SHORT_PRECISION = 18 };

weft_status compute_decimal(const row_call *call) {
    char operation = (char)call->self->option;
    tsql_type type = type_as_decimal(call->self->type);
    decimal_digits digits = 0;
    if (exact_compute(operation, exact_of(call->in[0]), exact_of(call->in[1]),
                      &(data_field){.precision = type.size, .scale = type.scale},
                      operation == '/' ? LOSE_BY_CUTTING : LOSE_BY_ROUNDING, &digits)) {
        return give_exact(call, digits);
    }
    return strchr("/%", operation) && value_exact(call->in[1]) == 0
               ? BAD_VALUE(call->err, 8134, "Divide by zero error encountered.")
               : fail_overflow(call->self->type, call->err);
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
    *known = (known_column){value->column, is_known ? count_digits(limit) : SHORT_PRECISION,
                            run->columns};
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
    scalar_term shape = {
        .type = type, .compute = compute_decimal, .option = operation, OPERANDS(left, right)};
    if (operation == '/' || operation == '%' || !(left->reads_rows || right->reads_rows)) {
        return term_make(run, shape);
    }
    term *sides[] = {narrowest(run, left), narrowest(run, right)};
    tsql_type exact = unlimited_type(operation, sides[0]->type, sides[1]->type);
    exact.size -= operation == '*';
    if (operation == '*' && exact.size > SHORT_PRECISION && exact.scale < SHORT_PRECISION &&
        MAX(sides[0]->type.size, sides[1]->type.size) <= SHORT_PRECISION &&
        whole_digits(run, sides[0]) + whole_digits(run, sides[1]) + exact.scale <=
            SHORT_PRECISION) {
        exact.size = SHORT_PRECISION; // DuckDB still checks, should another session store more.
    }
    if (exact.size > DECIMAL_LARGEST_PRECISION &&
        (exact.scale != type.scale || sides[0]->type.scale > exact.scale)) {
        return term_make(run, shape);
    }
    exact.size = MIN(exact.size, DECIMAL_LARGEST_PRECISION);
    if (exact.size > SHORT_PRECISION && sides[0]->type.size <= SHORT_PRECISION) {
        sides[0] =
            resized(run, sides[0],
                    SQL_TYPE(DECIMAL, .size = SHORT_PRECISION + 1, .scale = sides[0]->type.scale));
    }
    shape.type = exact;
    shape.arguments = sides;
    shape.sql = statement_print(run, "CAST($1 %c $2 AS %s)", operation, type_sql(run, exact));
    return resized(run, term_make(run, shape), type);
}
