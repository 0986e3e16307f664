// A sink whose rows go over the connection: to the table, to a stage, or to a stored procedure.
#include "database/sink.h"

enum { MOST_PART_ROWS = 1 << 16 };

typedef struct {
    counting_writer counted;
    table_sink sink;
    json_object *settings;
    char *table_parameter; // Of the procedure that takes the rows; else NULL.
} bulk_writer;

static row_writer *inner_of(row_writer *base) {
    return ((counting_writer *)base)->inner;
}

static void *begin_part(row_writer *base) {
    return inner_of(base)->begin(inner_of(base));
}

static weft_status add_rows(row_writer *base, void *part, const record_batch *batch,
                            weft_error *err) {
    ((counting_writer *)base)->rows += (int64_t)batch->rows;
    return inner_of(base)->add(inner_of(base), part, batch, err);
}

static weft_status seal_part(row_writer *base, void *part, weft_error *err) {
    return inner_of(base)->seal ? inner_of(base)->seal(inner_of(base), part, err) : WEFT_OK;
}

static weft_status append_part(row_writer *base, void *part, weft_error *err) {
    return inner_of(base)->append(inner_of(base), part, err);
}

static void release_part(row_writer *base, void *part) {
    inner_of(base)->release(inner_of(base), part);
}

void counting_writer_start(counting_writer *writer, row_writer *inner) {
    row_writer *base = &writer->base;
    writer->inner = inner;
    *base = (row_writer){begin_part,   add_rows,     seal_part,   append_part,
                         release_part, base->finish, base->close, inner->most_part_rows};
}

// A name of the definition's, quoted. The caller frees it.
static char *quoted_setting(const json_object *settings, const char *member) {
    g_auto(GStrv) parts = sql_split_name(json_text(settings, member, ""));
    GString *sql = g_string_new(NULL);
    sql_write_path(&sql_server, sql, parts);
    return g_string_free(sql, FALSE);
}

static weft_status check_parameter_name(const char *name, weft_error *err) {
    const char *cursor = name;
    return sql_next_token(&sql_server, &cursor).kind == SQL_WORD && !*cursor
               ? WEFT_OK
               : error_set(err, WEFT_INVALID, "'%s' is not a name for a parameter", name);
}

// The rows gather in a temporary table with the columns of the procedure's table type.
static weft_status prepare_procedure(bulk_writer *writer, const json_object *table,
                                     weft_error *err) {
    table_sink *sink = &writer->sink;
    if (sink->connection->dialect->family != SQL_SERVER) {
        error_describe(err, WEFT_UNSUPPORTED,
                       "weft writes through a stored procedure (sqlWriterStoredProcedureName) only "
                       "in T-SQL");
        return error_hint(err, "copy to a table, then call the procedure in its own activity");
    }
    g_auto(GStrv) path = sql_table_path(table);
    const char *name = json_text(writer->settings, "storedProcedureTableTypeParameterName",
                                 path[0] ? path[g_strv_length(path) - 1] : "");
    g_autofree char *type = quoted_setting(writer->settings, "sqlWriterTableType");
    if (!*type) {
        return error_set(err, WEFT_INVALID,
                         "a sink with a sqlWriterStoredProcedureName needs a sqlWriterTableType");
    }
    TRY(check_parameter_name(name, err));
    writer->table_parameter = g_strdup(name + (*name == '@'));
    sink->table = g_strdup("#weft_rows");
    return sink_run(sink, "DECLARE @rows {detail}; SELECT * INTO {table} FROM @rows", type, err);
}

static weft_status call_procedure(bulk_writer *writer, weft_error *err) {
    table_sink *sink = &writer->sink;
    g_autofree char *type = quoted_setting(writer->settings, "sqlWriterTableType");
    g_autofree char *procedure = quoted_setting(writer->settings, "sqlWriterStoredProcedureName");
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql,
                    "DECLARE @weft_rows %s; INSERT INTO @weft_rows (%s) SELECT %s FROM %s; "
                    "EXEC %s @%s = @weft_rows",
                    type, sink->column_list, sink->column_list, sink->table, procedure,
                    writer->table_parameter);
    g_autoptr(json_object) parameters = json_object_new_array();
    JSON_EACH_MEMBER (member, json_member(writer->settings, "storedProcedureParameters")) {
        const char *name = JSON_NAME(member) + (*JSON_NAME(member) == '@');
        TRY(check_parameter_name(name, err));
        json_object *parameter = json_object_new_object();
        json_merge(parameter, JSON_VALUE(member));
        json_set_text(parameter, "name", name);
        json_object_array_add(parameters, parameter);
        g_string_append_printf(sql, ", @%s = @%s", name, name);
    }
    g_auto(database_outcome) outcome = {0};
    TRY(database_run_script(sink->connection, sql->str, parameters, &outcome, err));
    return sink_run(sink, "DROP TABLE {table}", NULL, err);
}

static weft_status prepare(bulk_writer *writer, const json_object *table, const data_field *columns,
                           weft_error *err) {
    table_sink *sink = &writer->sink;
    const json_object *settings = writer->settings;
    bool calls = *json_text(settings, "sqlWriterStoredProcedureName", "");
    TRY(calls ? WEFT_OK : database_table_name(sink->connection, table, &sink->table, err));
    if (columns->child_count == 0) {
        return error_set(err, WEFT_INVALID, "the source has no columns to write to %s",
                         calls ? "the procedure" : sink->table);
    }
    TRY(sink_begin(sink, settings, err));
    if (calls) {
        sink->kind = WRITE_INSERT;
        TRY(prepare_procedure(writer, table, err));
    }
    TRY(sink_use_table(sink, table, calls ? NULL : settings, columns, err));
    TRY(sink->keys->child_count
            ? sink_create_stage(sink, table, json_member(settings, "upsertSettings"), err)
            : sink_allow_identity(sink, err));
    if (sink->records) {
        g_autofree char *sql = g_strdup_printf(
            "INSERT BULK %s (%s)", sink->stage ? sink->stage : sink->table, sink->column_list);
        database_record(sink->connection, sql);
    }
    return WEFT_OK;
}

static weft_status apply_rows(bulk_writer *writer, weft_error *err) {
    table_sink *sink = &writer->sink;
    const sql_dialect *dialect = sink->connection->dialect;
    if (sink->stage) {
        TRY(sink_run(sink, dialect->lock, NULL, err));
        TRY(sink_run(sink, dialect->analyze_stage, NULL, err));
        TRY(sink_apply_stage(sink, err));
        TRY(sink_run(sink, "DROP TABLE {stage}", NULL, err));
    }
    TRY(writer->table_parameter ? call_procedure(writer, err) : WEFT_OK);
    return sink_commit(sink, writer->counted.rows, err);
}

static weft_status finish_writer(row_writer *base, weft_error *err) {
    TRY(inner_of(base)->finish(inner_of(base), err));
    return apply_rows((bulk_writer *)base, err);
}

static void close_writer(row_writer *base) {
    bulk_writer *writer = (bulk_writer *)base;
    row_writer_close(writer->counted.inner);
    sink_clear(&writer->sink);
    json_object_put(writer->settings);
    g_free(writer->table_parameter);
    g_free(writer);
}

static row_writer *writer_new(database *connection, const json_object *settings) {
    bulk_writer *writer = g_new(bulk_writer, 1);
    *writer = (bulk_writer){
        .counted.base = {.finish = finish_writer, .close = close_writer},
        .sink = sink_new(connection),
        .settings = json_copy(settings),
    };
    return &writer->counted.base;
}

weft_status bulk_open_writer(database *connection, const json_object *table,
                             const json_object *settings, const data_field *columns,
                             const data_field **accepted, row_writer **out, weft_error *err) {
    g_autoptr(row_writer) base = writer_new(connection, settings);
    bulk_writer *writer = (bulk_writer *)base;
    table_sink *sink = &writer->sink;
    TRY(prepare(writer, table, columns, err));
    row_writer *loader = NULL;
    TRY(connection->driver->open_loader(connection, sink->stage ? sink->stage : sink->table,
                                        sink->columns, &loader, err));
    counting_writer_start(&writer->counted, loader);
    base->most_part_rows = MOST_PART_ROWS;
    *accepted = sink->columns;
    *out = g_steal_pointer(&base);
    return WEFT_OK;
}

weft_status bulk_rehearse(database *connection, const json_object *table,
                          const json_object *settings, const data_field *columns, weft_error *err) {
    g_autoptr(row_writer) base = writer_new(connection, settings);
    TRY(prepare((bulk_writer *)base, table, columns, err));
    return apply_rows((bulk_writer *)base, err);
}
