// Lets a WHERE clause rule out a lakehouse's files. A scan is told only of plain comparisons, which
// those of text (trimmed first) and of times (counted in ticks) are not. So each of those is
// followed by a plain range that holds every row that it accepts.
#include "base/datetime.h"
#include "warehouse/query/query.h"

#include <string.h>

static void write_bound(statement_run *run, const struct query_delta_column *column,
                        tsql_value value, bool is_upper, GString *sql) {
    column_vector bound;
    column_init(&bound, column->field, 1, run->memory);
    if (column->field->kind == TYPE_STRING) {
        // The character after the blank.
        const char *text = statement_print(run, "%.*s%s", (int)value.bytes.length, value.bytes.data,
                                           is_upper ? "!" : "");
        column_append_bytes(&bound, text, strlen(text), run->memory);
    } else {
        *(int64_t *)column_append(&bound, run->memory) =
            datetime_to_microseconds((datetime){value.integer}) + (is_upper ? 1 : -1);
    }
    g_string_append_printf(sql, " AND %s %s ", column->sql, is_upper ? "<=" : ">=");
    duck_write_value(sql, &bound, 0);
}

// *out is null unless the value is a constant that is compared in the column's own way.
static weft_status read_constant(const binder_scope *scope, const bound_column *column,
                                 const tsql_expression *syntax, tsql_value *out, weft_error *err) {
    const bound_expression *value = NULL;
    TRY(bind_expression(scope, syntax, &value, err));
    tsql_type type = column->value->type;
    bool is_alike = query_is_text(type)
                        ? query_is_text(value->type) && value->type.collation.strength == 0
                        : value->type.kind < TSQL_TYPE_DATETIMEOFFSET;
    g_auto(weft_error) reported_when_run = {0};
    if (!is_alike || !bound_is_constant(value) ||
        (!query_is_text(type) &&
         bind_convert(scope->run, value, type, CONVERT_IMPLICITLY, &value, &reported_when_run)) ||
        bound_evaluate(scope->run, value, out, &reported_when_run) != WEFT_OK) {
        out->is_null = true;
    }
    while (query_is_text(type) && !out->is_null && out->bytes.length > 0 &&
           out->bytes.data[out->bytes.length - 1] == ' ') {
        out->bytes.length--;
    }
    return WEFT_OK;
}

static bool is_before(tsql_value left, tsql_value right) {
    if (!query_is_text(left.type)) {
        return left.integer < right.integer;
    }
    int order =
        memcmp(left.bytes.data, right.bytes.data, MIN(left.bytes.length, right.bytes.length));
    return order ? order < 0 : left.bytes.length < right.bytes.length;
}

// Between the least and the greatest of the values that the column is compared with.
static weft_status add_range(const binder_scope *scope, const bound_column *column,
                             const tsql_expression *condition, const char *operation, GString *sql,
                             weft_error *err) {
    tsql_value least = {0};
    tsql_value most = {0};
    for (size_t i = 1; i < condition->count; i++) {
        tsql_value value = {0};
        TRY(read_constant(scope, column, condition->arguments[i], &value, err));
        if (value.is_null || (query_is_text(value.type) && value.bytes.length == 0)) {
            return WEFT_OK;
        }
        least = i == 1 || is_before(value, least) ? value : least;
        most = i == 1 || is_before(most, value) ? value : most;
    }
    if (operation[0] != '<') {
        write_bound(scope->run, column->delta, least, false, sql);
    }
    if (operation[0] != '>') {
        write_bound(scope->run, column->delta, most, true, sql);
    }
    return WEFT_OK;
}

weft_status query_add_skipping(const binder_scope *scope, const tsql_expression *condition,
                               GString *sql, weft_error *err) {
    for (size_t i = 0; condition->kind == TSQL_AND && i < condition->count; i++) {
        TRY(query_add_skipping(scope, condition->arguments[i], sql, err));
    }
    const char *operation = condition->kind == TSQL_COMPARE ? condition->text
                            : condition->kind == TSQL_IN || condition->kind == TSQL_BETWEEN ? "="
                                                                                            : "<>";
    if (strcmp(operation, "<>") == 0 || !strchr("<=>", operation[0]) || condition->negated ||
        condition->query || condition->arguments[0]->kind != TSQL_COLUMN) {
        return WEFT_OK;
    }
    const binder_scope *owner = NULL;
    const bound_column *column = NULL;
    TRY(query_find_column(scope, condition->arguments[0], &owner, &column, err));
    bool is_converted = column->delta && (column->delta->field->kind == TYPE_STRING ||
                                          column->value->type.kind == TSQL_TYPE_DATETIME2);
    return is_converted && owner == scope ? add_range(scope, column, condition, operation, sql, err)
                                          : WEFT_OK;
}
