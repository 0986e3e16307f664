// Comparisons. Each side becomes a key, whose plain order in DuckDB is the value's in T-SQL.
#include "warehouse/scalar/scalar.h"

enum { IF_LESS = 1, IF_EQUAL = 2, IF_GREATER = 4, OFFSET_FACTOR = 10000 };

#define ORDER_OF(left, right) (((left) > (right)) - ((left) < (right)))

int key_order(tsql_value left, tsql_value right) {
    if (tsql_value_has_bytes(left)) {
        size_t shared = MIN(left.bytes.length, right.bytes.length);
        int order = shared ? memcmp(left.bytes.data, right.bytes.data, shared) : 0;
        return order ? ORDER_OF(order, 0) : ORDER_OF(left.bytes.length, right.bytes.length);
    }
    if (type_is_real(left.type)) {
        return ORDER_OF(left.real, right.real);
    }
    if (type_is_scaled(left.type) || left.type.kind == TSQL_TYPE_DATETIMEOFFSET) {
        return ORDER_OF(left.digits, right.digits);
    }
    return ORDER_OF(left.integer, right.integer);
}

static weft_status compute_trim(const row_call *call) {
    return give_bytes(call, text_trim_end(call->in[0].bytes));
}

term *term_trimmed(statement_run *run, term *value) {
    if (type_is_padded(value->type) || value->traits & TEXT_IS_TRIMMED) {
        return value;
    }
    // DuckDB's rtrim is slow even where it finds nothing.
    const char *sql = term_is_simple(value)
                          ? "(CASE WHEN suffix($1, ' ') THEN rtrim($1, ' ') ELSE $1 END)"
                          : "rtrim($1, ' ')";
    return term_make(run, (scalar_term){.type = value->type,
                                        .sql = sql,
                                        .compute = compute_trim,
                                        .traits = value->traits | TEXT_IS_TRIMMED,
                                        OPERANDS(value)});
}

static weft_status compute_fold(const row_call *call) {
    return give_bytes(call,
                      collation_fold(call->in[0].bytes, call->self->type.collation, call->memory));
}

term *term_folded(statement_run *run, term *value) {
    tsql_collation collation = value->type.collation;
    if (!collation.ignores_case && !collation.ignores_accents) {
        return value;
    }
    return term_make(run, (scalar_term){.type = value->type,
                                        .sql = collation.ignores_accents ? NULL : "lower($1)",
                                        .compute = compute_fold,
                                        .traits = value->traits & TEXT_IS_TRIMMED,
                                        OPERANDS(value)});
}

static weft_status compute_without_zeros(const row_call *call) {
    byte_span bytes = call->in[0].bytes;
    while (bytes.length > 0 && bytes.data[bytes.length - 1] == 0) {
        bytes.length--;
    }
    return give_bytes(call, bytes);
}

static weft_status compute_instant(const row_call *call) {
    return give_integer(call, (int64_t)(call->in[0].digits / OFFSET_FACTOR));
}

term *term_equality_key(statement_run *run, term *value) {
    if (type_is_text(value->type)) {
        return term_folded(run, term_trimmed(run, value));
    }
    if (type_is_binary(value->type)) {
        return term_make(run, (scalar_term){.type = type_varying(value->type, value->type.size),
                                            .compute = compute_without_zeros,
                                            OPERANDS(value)});
    }
    if (value->type.kind == TSQL_TYPE_DATETIMEOFFSET) {
        return term_make(run, (scalar_term){.type = SQL_TYPE(BIGINT),
                                            .sql = "CAST(CAST($1 AS HUGEINT) // 10000 AS BIGINT)",
                                            .compute = compute_instant,
                                            OPERANDS(value)});
    }
    return value;
}

static weft_status compute_text_key(const row_call *call) {
    return give_bytes(
        call, collation_sort_key(text_trim_end(call->in[0].bytes), call->in[0].type, call->memory));
}

// A uniqueidentifier sorts by its last six stored bytes first.
static weft_status compute_guid_key(const row_call *call) {
    static const uint8_t order[] = {10, 11, 12, 13, 14, 15, 8, 9, 6, 7, 4, 5, 0, 1, 2, 3};
    byte_span stored = value_bytes(call->in[0], call->memory);
    char *key = arena_allocate(call->memory, sizeof order);
    for (size_t i = 0; i < sizeof order; i++) {
        key[i] = stored.data[order[i]];
    }
    return give_bytes(call, (byte_span){key, sizeof order});
}

term *term_sort_key(statement_run *run, term *value) {
    bool is_guid = value->type.kind == TSQL_TYPE_GUID;
    if (!is_guid && (!type_is_text(value->type) || value->type.collation.is_binary)) {
        return term_equality_key(run, value);
    }
    return term_make(run, (scalar_term){.type = SQL_TYPE(VARBINARY, .size = TSQL_MAX_SIZE),
                                        .compute = is_guid ? compute_guid_key : compute_text_key,
                                        OPERANDS(value)});
}

// A constant in the type of the column that it is compared with, if it is exactly a value of that
// type. The column then needs no conversion, and DuckDB can use what it knows of it.
static term *constant_as(statement_run *run, term *constant, tsql_type common, tsql_type narrow) {
    g_auto(weft_error) ignored = {0};
    tsql_value wide = {common};
    tsql_value narrowed = {narrow};
    tsql_value back = {common};
    bool is_lossless = type_is_exact(common)
                           ? type_is_exact(narrow)
                           : narrow.kind == TSQL_TYPE_DATE ||
                                 (narrow.kind == common.kind && !type_is_real(narrow));
    if (!is_lossless || !term_is_known(constant) ||
        value_cast(run, constant->value, NO_STYLE, run->memory, &wide, &ignored) != WEFT_OK ||
        value_cast(run, wide, NO_STYLE, run->memory, &narrowed, &ignored) != WEFT_OK ||
        value_cast(run, narrowed, NO_STYLE, run->memory, &back, &ignored) != WEFT_OK ||
        key_order(wide, back) != 0) {
        return NULL;
    }
    return term_constant(run, narrowed);
}

static bool needs_wide_order(term *left, term *right) {
    tsql_type one = term_decimal_type(left);
    tsql_type other = term_decimal_type(right);
    return MAX(one.size - one.scale, other.size - other.scale) + MAX(one.scale, other.scale) >
           DECIMAL_LARGEST_PRECISION;
}

// Text is compared without being converted: padding does not count, and all is UTF-8.
static weft_status unify(statement_run *run, const char *operation, term **sides, weft_error *err) {
    tsql_type common;
    TRY(term_common_type(sides, 2, &common, err));
    if (type_is_text(sides[0]->type) && type_is_text(sides[1]->type)) {
        common.collation = sides[0]->type.collation;
        TRY(collation_combine(&common.collation, sides[1]->type.collation, operation, err));
        common = type_varying(common, common.size);
        for (size_t i = 0; i < 2; i++) {
            scalar_term *side = term_copy(run, term_relabel(run, sides[i], common));
            side->traits |= type_is_padded(sides[i]->type) ? TEXT_IS_TRIMMED : 0;
            sides[i] = side;
        }
        return WEFT_OK;
    }
    if (common.kind == TSQL_TYPE_XML) {
        return REFUSE(err, 305,
                      "The XML data type cannot be compared or sorted, except when using "
                      "the IS NULL operator.");
    }
    for (size_t i = 0; i < 2 && common.kind > TSQL_TYPE_GUID; i++) {
        term *narrowed = constant_as(run, sides[i], common, sides[!i]->type);
        if (narrowed) {
            sides[i] = narrowed;
            return WEFT_OK;
        }
    }
    if (common.kind == TSQL_TYPE_DECIMAL && type_is_exact(sides[0]->type) &&
        type_is_exact(sides[1]->type) && needs_wide_order(sides[0], sides[1])) {
        return WEFT_OK;
    }
    TRY(term_convert(run, sides[0], common, CONVERT_IMPLICITLY, &sides[0], err));
    return term_convert(run, sides[1], common, CONVERT_IMPLICITLY, &sides[1], err);
}

weft_status term_comparable(statement_run *run, const char *operation, term **left, term **right,
                            weft_error *err) {
    bool is_equality = strcmp(operation, "<>") == 0 || !strpbrk(operation, "<>");
    term *sides[] = {*left, *right};
    TRY(unify(run, is_equality ? "equal to" : "comparison", sides, err));
    *left = (is_equality ? term_equality_key : term_sort_key)(run, sides[0]);
    *right = (is_equality ? term_equality_key : term_sort_key)(run, sides[1]);
    return WEFT_OK;
}

static weft_status compute_compare(const row_call *call) {
    const tsql_value *in = call->in;
    int order = in[0].is_null || in[1].is_null ? in[1].is_null - in[0].is_null
                : type_is_scaled(in[0].type) || type_is_scaled(in[1].type)
                    ? exact_order(exact_of(in[0]), exact_of(in[1]))
                    : key_order(in[0], in[1]);
    return give_integer(call, call->self->option >> (order + 1) & 1);
}

weft_status term_compare(statement_run *run, const char *operation, term *left, term *right,
                         term **out, weft_error *err) {
    TRY(term_comparable(run, operation, &left, &right, err));
    bool is_distinct = operation[0] == 'I';
    int wanted = (is_distinct || strchr(operation, '<') ? IF_LESS : 0) |
                 (strchr(operation, '=') ? IF_EQUAL : 0) |
                 (is_distinct || strchr(operation, '>') ? IF_GREATER : 0);
    bool is_plain = tsql_type_field(left->type) == tsql_type_field(right->type);
    *out = term_make(
        run, (scalar_term){.type = SQL_TYPE(BIT),
                           .sql = is_plain ? statement_print(run, "($1 %s $2)", operation) : NULL,
                           .compute = compute_compare,
                           .option = wanted,
                           .takes_nulls = is_distinct,
                           OPERANDS(left, right)});
    return WEFT_OK;
}

static weft_status compute_not(const row_call *call) {
    return give_integer(call, !call->in[0].integer);
}

term *term_not(statement_run *run, term *condition) {
    // DuckDB has a faster way for NOT LIKE than for the NOT of a LIKE.
    if (condition->reads_rows && g_strcmp0(condition->sql, "($1 LIKE $2)") == 0) {
        scalar_term *opposite = term_copy(run, condition);
        opposite->sql = "($1 NOT LIKE $2)";
        opposite->compute = NULL;
        return opposite;
    }
    return term_make(run, (scalar_term){.type = SQL_TYPE(BIT),
                                        .sql = "(NOT $1)",
                                        .compute = compute_not,
                                        OPERANDS(condition)});
}

static weft_status compute_in(const row_call *call) {
    bool has_null = call->in[0].is_null;
    for (size_t i = 1; i < call->self->count && !call->in[0].is_null; i++) {
        if (!call->in[i].is_null && key_order(call->in[0], call->in[i]) == 0) {
            return give_integer(call, true);
        }
        has_null |= call->in[i].is_null;
    }
    return has_null ? give_null(call) : give_integer(call, false);
}

weft_status term_in_list(statement_run *run, term **values, size_t count, term **out,
                         weft_error *err) {
    term **keys = ARENA_NEW(run->memory, term *, count);
    bool is_uniform = true;
    for (size_t i = 1; i < count && is_uniform; i++) {
        term *sought = values[0];
        keys[i] = values[i];
        TRY(term_comparable(run, "=", &sought, &keys[i], err));
        keys[0] = i == 1 ? sought : keys[0];
        is_uniform = tsql_type_field(sought->type) == tsql_type_field(keys[i]->type) &&
                     (term_same(keys[0], sought) ||
                      (type_is_text(sought->type) &&
                       sought->type.collation.name == keys[0]->type.collation.name));
    }
    if (is_uniform) {
        *out = term_make(run, (scalar_term){.type = SQL_TYPE(BIT),
                                            .sql = "($1 IN ($+))",
                                            .compute = compute_in,
                                            .takes_nulls = true,
                                            .count = count,
                                            .arguments = keys});
        return WEFT_OK;
    }
    for (size_t i = 1; i < count; i++) {
        TRY(term_compare(run, "=", values[0], values[i], &keys[i - 1], err));
    }
    *out = term_make(
        run, (scalar_term){
                 .type = SQL_TYPE(BIT), .kind = TERM_OR, .count = count - 1, .arguments = keys});
    return WEFT_OK;
}

weft_status bind_compare(statement_run *run, const char *operation, const bound_expression *left,
                         const bound_expression *right, const bound_expression **out,
                         weft_error *err) {
    term *made = NULL;
    TRY(term_compare(run, operation, term_of(left), term_of(right), &made, err));
    *out = &made->bound;
    return WEFT_OK;
}

const bound_expression *bound_equality_key(statement_run *run, const bound_expression *value) {
    return &term_equality_key(run, term_of(value))->bound;
}

const bound_expression *bound_sort_key(statement_run *run, const bound_expression *value) {
    return &term_sort_key(run, term_of(value))->bound;
}
