// Values that enter a table, and those that pass between T-SQL's types and weft's own.
#include "base/convert.h"
#include "warehouse/scalar/scalar.h"

typedef struct {
    const catalog_object *table;
    const catalog_column *column;
} stored_place;

static char *table_name(const row_call *call) {
    const catalog_object *table = ((const stored_place *)call->self->data)->table;
    return table->schema
               ? g_strjoin(".", call->self->run->session->name, table->schema, table->name, NULL)
               : g_strdup(table->name);
}

static weft_status compute_refuse_null(const row_call *call) {
    const stored_place *place = call->self->data;
    const tsql_statement *statement = call->self->run->syntax;
    bool updates = statement && (statement->kind == TSQL_UPDATE || statement->kind == TSQL_MERGE);
    g_autofree char *table = table_name(call);
    return BAD_VALUE(call->err, 515,
                     "Cannot insert the value NULL into column '%s', table '%s'; column does not "
                     "allow nulls. %s fails.",
                     place->column->name, table, updates ? "UPDATE" : "INSERT");
}

// Only blanks, or a binary's zeros, may be cut off.
static weft_status compute_fit(const row_call *call) {
    const stored_place *place = call->self->data;
    tsql_type type = call->self->type;
    byte_span all = text_narrow(call->in[0].bytes, type, call->memory);
    size_t kept = text_cut(all, type).length;
    for (size_t i = kept; i < all.length; i++) {
        if (all.data[i] != (type_is_binary(type) ? 0 : ' ')) {
            g_autofree char *table = table_name(call);
            byte_span shown = {all.data, type_is_binary(type) ? 0 : kept};
            return BAD_VALUE(call->err, 2628,
                             "String or binary data would be truncated in table '%s', column '%s'. "
                             "Truncated value: '%.*s'.",
                             table, place->column->name,
                             PRINT_SPAN(text_cut(shown, SQL_TYPE(NVARCHAR, .size = 100))));
        }
    }
    return value_cast(call->self->run, call->in[0], NO_STYLE, call->memory, call->out, call->err);
}

// Most text fits as it stands, which DuckDB can see without a call.
static const char *fit_sql(statement_run *run, term *value, tsql_type type) {
    tsql_type from = value->type;
    if (!term_is_simple(value) || !type_is_text(type) ||
        (type_is_padded(from) && !type_is_padded(type))) {
        return NULL;
    }
    bool narrows = !type_is_national(type) && !type.collation.is_utf8 &&
                   (type_is_national(from) || from.collation.is_utf8);
    bool trims = type_is_padded(type) && !(value->traits & TEXT_IS_TRIMMED);
    return statement_print(run, "(CASE WHEN strlen($1) > %d%s%s THEN $0 ELSE $1 END)",
                           type.size == TSQL_MAX_SIZE ? INT32_MAX : type.size,
                           narrows ? " OR strlen($1) <> length($1)" : "",
                           trims ? " OR suffix($1, ' ')" : "");
}

weft_status bind_store(statement_run *run, const bound_expression *value,
                       const catalog_object *table, const catalog_column *column,
                       const bound_expression **out, weft_error *err) {
    term *given = term_of(value);
    term *stored = NULL;
    tsql_type type = column->type;
    stored_place *place = ARENA_NEW(run->memory, stored_place, 1);
    *place = (stored_place){table, column};
    bool may_be_cut = (type_is_text(type) && type_is_text(given->type)) ||
                      (type_is_binary(type) && type_is_binary(given->type));
    if (may_be_cut && !term_is_held_alike(given, type) &&
        !run->session->settings.no_ansi_warnings) {
        stored = term_make(run, (scalar_term){.type = type,
                                              .sql = fit_sql(run, given, type),
                                              .compute = compute_fit,
                                              .data = place,
                                              OPERANDS(given)});
    } else {
        TRY(term_convert(run, given, type, CONVERT_IMPLICITLY, &stored, err));
    }
    if (!column->nullable && !term_is_known(stored)) {
        term *refusal = term_make(run, (scalar_term){.type = type,
                                                     .compute = compute_refuse_null,
                                                     .data = place,
                                                     .is_deferred = true});
        stored = term_make(run, (scalar_term){.type = type,
                                              .kind = TERM_COALESCE,
                                              .traits = stored->traits,
                                              OPERANDS(stored, refusal)});
    }
    *out = &stored->bound;
    return WEFT_OK;
}

const bound_expression *bound_import(statement_run *run, const char *sql, const data_field *field,
                                     tsql_collation collation) {
    collation.strength = 1;
    tsql_type type = tsql_type_for_field(field, collation);
    if (field->kind == TYPE_TIME) {
        sql = statement_print(run, "epoch_us(%s) * 10", sql);
    } else if (type.kind == TSQL_TYPE_DATETIME2) {
        sql = statement_print(run, "epoch_us(%s) * 10 + %" PRId64, sql, TICKS_AT_1970);
    } else if (field_is_nested(field)) {
        sql = statement_print(run, "CAST(to_json(%s) AS VARCHAR)", sql);
    } else if (field->kind != tsql_type_field(type)->kind) {
        sql = statement_print(run, "CAST(%s AS %s)", sql, type_sql(run, type));
    }
    return bound_sql(run, type, field->nullable, sql, 0, NULL);
}

// As weft writes its own times, which have a digit fewer and no offset.
static weft_status compute_display(const row_call *call) {
    tsql_type_kind kind = call->in[0].type.kind;
    const char *format = kind == TSQL_TYPE_TIME        ? "HH:mm:ss.FFFFFFF"
                         : kind == TSQL_TYPE_DATETIME2 ? "yyyy-MM-ddTHH:mm:ss.FFFFFFF"
                                                       : "yyyy-MM-ddTHH:mm:ss.FFFFFFFzzz";
    g_autoptr(GString) text = g_string_new(NULL);
    TRY(datetime_format(text, moment_of(call->in[0]), format, NULL, call->err));
    return give_string(call, text);
}

static const char *export_moment(statement_run *run, term *value, bool for_display) {
    tsql_type type = value->type;
    if (for_display && (type.scale == FINEST_TIME_SCALE || type.kind == TSQL_TYPE_DATETIMEOFFSET)) {
        return term_text(run, term_make(run, (scalar_term){.type = type_of_text(run, true, 40),
                                                           .compute = compute_display,
                                                           OPERANDS(value)}));
    }
    const char *ticks = term_text(run, term_equality_key(run, value));
    if (type.kind == TSQL_TYPE_TIME) {
        return statement_print(run, "CAST(make_timestamp(%s // 10) AS TIME)", ticks);
    }
    return statement_print(run, "CAST(make_timestamp(%s%s%s - %" PRId64 ") AS %s)",
                           type.kind == TSQL_TYPE_DATETIME ? "(" : "", ticks,
                           type.kind == TSQL_TYPE_DATETIME ? " + 5000) // 10000 * 1000" : " // 10",
                           TICKS_AT_1970 / TICKS_PER_MICROSECOND,
                           type.kind == TSQL_TYPE_DATETIMEOFFSET ? "TIMESTAMPTZ" : "TIMESTAMP");
}

const char *bound_export(statement_run *run, const bound_expression *value, bool for_display) {
    term *exported = term_of(value);
    if (type_is_moment(value->type) && value->type.kind != TSQL_TYPE_DATE) {
        return export_moment(run, exported, for_display);
    }
    if (type_is_padded(value->type)) {
        return term_text(run, term_padded(run, exported));
    }
    // .NET, through which the services read, writes a GUID in lower case.
    bool lowers = value->type.kind == TSQL_TYPE_GUID && !for_display;
    return statement_print(run, lowers ? "lower(%s)" : "%s", term_text(run, exported));
}
