// The built-in functions that give tables. A column may be an expression over what DuckDB
// generates, so each must be null where an outer join has made that null.
#include "warehouse/query/query.h"

#include <string.h>

enum { MOST_ARGUMENTS = 3, FINEST_SERIES_SCALE = 18 };

static weft_status refuse_type(const bound_expression *value, size_t index, const char *function,
                               weft_error *err) {
    g_autofree char *type = tsql_type_text(value->type);
    return QUERY_ERROR(err, 8116,
                       "Argument data type %s is invalid for argument %zu of %s function.", type,
                       index + 1, function);
}

static weft_status check_separator(G_GNUC_UNUSED const void *data, const tsql_value *arguments,
                                   G_GNUC_UNUSED arena *memory, tsql_value *out, weft_error *err) {
    *out = arguments[0];
    if (out->is_null || g_utf8_strlen(out->bytes.data, (gssize)out->bytes.length) != 1) {
        return QUERY_ERROR(
            err, 214, "Procedure expects parameter 'separator' of type 'nchar(1)/nvarchar(1)'.");
    }
    return WEFT_OK;
}

static weft_status wants_ordinal(statement_run *run, const bound_expression *flag, bool *out,
                                 weft_error *err) {
    tsql_value value = {0};
    if (!bound_is_constant(flag)) {
        return QUERY_ERROR(err, 8748,
                           "The enable_ordinal argument for string_split only supports constant "
                           "values (not variables or columns).");
    }
    if (flag->type.kind != TSQL_TYPE_NULL &&
        (flag->type.kind < TSQL_TYPE_BIT || flag->type.kind > TSQL_TYPE_BIGINT)) {
        return refuse_type(flag, 2, "string_split", err);
    }
    TRY(bound_evaluate(run, flag, &value, err));
    *out = !value.is_null && value.integer == 1;
    if (!value.is_null && value.integer != 0 && value.integer != 1) {
        return QUERY_ERROR(err, 4199,
                           "Argument value %" G_GINT64_FORMAT
                           " is invalid for argument 3 of string_split "
                           "function.",
                           value.integer);
    }
    return WEFT_OK;
}

static weft_status bind_split(const binder_scope *scope, const tsql_source *syntax,
                              const bound_expression **arguments, query_block *out,
                              weft_error *err) {
    statement_run *run = scope->run;
    tsql_type type = query_is_text(arguments[0]->type) ? arguments[0]->type
                                                       : query_text_type(run, TSQL_TYPE_VARCHAR, 1);
    bool is_national = type.kind >= TSQL_TYPE_NCHAR || arguments[1]->type.kind >= TSQL_TYPE_NCHAR;
    type.kind = is_national ? TSQL_TYPE_NVARCHAR : TSQL_TYPE_VARCHAR;
    tsql_type whole = type;
    whole.size = TSQL_MAX_SIZE;
    for (size_t i = 0; i < 2; i++) {
        if (!query_is_text(arguments[i]->type) && arguments[i]->type.kind != TSQL_TYPE_NULL) {
            return refuse_type(arguments[i], i, "string_split", err);
        }
        TRY(bind_convert(run, arguments[i], whole, CONVERT_IMPLICITLY, &arguments[i], err));
    }
    bool has_ordinal = false;
    if (syntax->call->count > 2) {
        TRY(wants_ordinal(run, arguments[2], &has_ordinal, err));
    }
    const char *alias = query_new_alias(run);
    out->from = statement_print(
        run, "unnest(string_split(%s, %s)) %s %s(c0%s)", bound_text(run, arguments[0]),
        bound_text(run, bound_call(run, whole, check_separator, NULL, 1, &arguments[1])),
        has_ordinal ? "WITH ORDINALITY AS" : "AS", alias, has_ordinal ? ", c1" : "");
    block_add(run, out, "value",
              bound_sql(run, type, true, statement_print(run, "%s.c0", alias), 0, NULL));
    if (has_ordinal) {
        block_add(run, out, "ordinal",
                  bound_sql(run, (tsql_type){.kind = TSQL_TYPE_BIGINT}, false,
                            statement_print(run, "%s.c1", alias), 0, NULL));
    }
    return WEFT_OK;
}

static weft_status check_step(G_GNUC_UNUSED const void *data, const tsql_value *arguments,
                              G_GNUC_UNUSED arena *memory, tsql_value *out, weft_error *err) {
    *out = arguments[0];
    if (!out->is_null && out->integer == 0) {
        return QUERY_ERROR(
            err, 4199, "Argument value 0 is invalid for argument 3 of generate_series function.");
    }
    return WEFT_OK;
}

// Decimals are counted in units of their last digit.
static weft_status bind_series(const binder_scope *scope, const tsql_source *syntax,
                               const bound_expression **arguments, query_block *out,
                               weft_error *err) {
    statement_run *run = scope->run;
    size_t count = syntax->call->count;
    for (size_t i = 0; i < count; i++) {
        tsql_type_kind kind = arguments[i]->type.kind;
        if ((kind < TSQL_TYPE_TINYINT || kind > TSQL_TYPE_BIGINT) && kind != TSQL_TYPE_DECIMAL) {
            return refuse_type(arguments[i], i, "generate_series", err);
        }
    }
    tsql_type type;
    TRY(bind_common_type(arguments, count, &type, err));
    int scale = type.kind == TSQL_TYPE_DECIMAL ? type.scale : 0;
    if (scale > FINEST_SERIES_SCALE) {
        return error_set(err, WEFT_UNSUPPORTED,
                         "GENERATE_SERIES with more than %d decimal places is not supported",
                         FINEST_SERIES_SCALE);
    }
    const char *one = statement_print(run, "%.*s", scale + 1, "1000000000000000000");
    tsql_type units = {.kind = TSQL_TYPE_BIGINT};
    for (size_t i = 0; i < count; i++) {
        arguments[i] =
            query_cast(run, units, true,
                       scale ? statement_print(run, "$1::DECIMAL(38, %d) * %s", scale, one) : "$1",
                       1, &arguments[i]);
    }
    const bound_expression *step =
        count > 2
            ? bound_call(run, units, check_step, NULL, 1, &arguments[2])
            : query_cast(run, units, true,
                         statement_print(run, "CASE WHEN $1 <= $2 THEN %s ELSE -%s END", one, one),
                         2, arguments);
    const char *alias = query_new_alias(run);
    out->from =
        statement_print(run, "generate_series(%s, %s, %s) AS %s(c0)", bound_text(run, arguments[0]),
                        bound_text(run, arguments[1]), bound_text(run, step), alias);
    const char *value = scale ? statement_print(run, "%s.c0 * 0.%0*d", alias, scale, 1)
                              : statement_print(run, "%s.c0", alias);
    block_add(run, out, "value", query_cast(run, type, false, value, 0, NULL));
    return WEFT_OK;
}

static const struct {
    const char *name;
    size_t least, most;
    // May change the array of arguments.
    weft_status (*bind)(const binder_scope *scope, const tsql_source *syntax,
                        const bound_expression **arguments, query_block *out, weft_error *err);
} functions[] = {
    {"GENERATE_SERIES", 2, 3, bind_series},
    {"OPENJSON", 1, 2, query_bind_open_json},
    {"STRING_SPLIT", 2, 3, bind_split},
};

static bool is_unsupported(const tsql_expression *call) {
    static const char *const names[] = {
        "CHANGETABLE", "CONTAINSTABLE", "FREETEXTTABLE",  "OPENDATASOURCE",        "OPENQUERY",
        "OPENXML",     "PREDICT",       "REGEXP_MATCHES", "REGEXP_SPLIT_TO_TABLE", NULL};
    return call->name.schema ? g_ascii_strcasecmp(call->name.schema, "sys") == 0
                             : call->text && g_strv_contains(names, call->text);
}

weft_status query_bind_function(const binder_scope *scope, const tsql_source *syntax,
                                query_block *out, weft_error *err) {
    const tsql_expression *call = syntax->call;
    if (!call || g_strcmp0(call->text, "OPENROWSET") == 0) {
        bound_query rows;
        TRY(external_bind_rowset(scope, syntax, &rows, err));
        *out = block_over(scope->run, rows.sql, rows.columns, rows.column_count);
        return WEFT_OK;
    }
    if (call->kind == TSQL_METHOD || is_unsupported(call)) {
        return error_set(err, WEFT_UNSUPPORTED, "the table function %s is not supported",
                         call->name.schema ? tsql_name_text(&call->name, scope->run->memory)
                                           : call->text);
    }
    for (size_t i = 0; !call->name.schema && i < ARRAY_LENGTH(functions); i++) {
        if (g_strcmp0(call->text, functions[i].name) != 0) {
            continue;
        }
        if (call->count < functions[i].least || call->count > functions[i].most) {
            return QUERY_ERROR(err, call->count < functions[i].least ? 313 : 8144,
                               "The function %s takes %zu to %zu arguments.", call->text,
                               functions[i].least, functions[i].most);
        }
        const bound_expression *arguments[MOST_ARGUMENTS] = {0};
        for (size_t j = 0; j < call->count; j++) {
            TRY(bind_expression(scope, call->arguments[j], &arguments[j], err));
        }
        return functions[i].bind(scope, syntax, arguments, out, err);
    }
    return query_bind_user_function(scope, call, out, err);
}
