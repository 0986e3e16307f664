// A sink that is a database's table. Its scripts, its table action, and a write for each kind of
// mark share one transaction.
#include "base/convert.h"
#include "database/database.h"
#include "dataflow/ends/ends.h"

#include <string.h>

const char *flow_load_method(const flow_step *step) {
    return !json_flag(step->options, "staged", false)            ? "bulk"
           : json_flag(step->options, "allowCopyCommand", false) ? "copy"
                                                                 : "polybase";
}

void flow_staging_settings(const flow_step *step, json_object *settings) {
    const json_object *staging = json_member(step->run->request->activity, "staging");
    json_set_text(settings, "interimSchemaName",
                  json_text(step->options, "stagingSchemaName", NULL));
    if (json_member(staging, "linkedService")) {
        json_object *place = json_object_new_object();
        json_set(place, "linkedServiceName", json_copy(json_member(staging, "linkedService")));
        json_set_text(place, "path", json_text(staging, "folderPath", ""));
        json_set(settings, "stagingSettings", place);
    }
}

static weft_status connect_to(const flow_sink *sink, database **out, weft_error *err) {
    return engine_connect(sink->step->run->project, sink->end.end, sink->step->run->task, out, err);
}

void flow_database_settings(const flow_sink *sink) {
    const flow_step *step = sink->step;
    json_object *settings = sink->end.end->settings;

    json_object *by_key = json_object_new_object();
    json_set(by_key, "keys", json_copy(json_member(step->options, "keys")));
    json_set_text(by_key, "interimSchemaName", json_text(step->options, "stagingSchemaName", NULL));
    json_set_flag(
        by_key, "useTempDB",
        json_flag(step->options, "useTempDB", !json_member(step->options, "stagingSchemaName")));
    json_set_flag(by_key, "skipKeyWrites", json_flag(step->options, "skipKeyWrites", false));
    json_set(settings, "upsertSettings", by_key);
    json_set_text(settings, "tableOption", "autoCreate");
    if (sink->end.is_warehouse) {
        json_set_text(settings, "loadMethod", flow_load_method(step));
        json_set_flag(settings, "useInterimTable", json_flag(step->options, "staged", false));
        flow_staging_settings(step, settings);
    }
}

weft_status database_sink_prepare(flow_sink *sink, weft_error *err) {
    const flow_step *step = sink->step;
    flow_database_settings(sink);
    if (!json_flag(step->options, "validateSchema", false) ||
        json_flag(step->options, "recreate", false)) {
        return WEFT_OK;
    }
    g_autoptr(database) connection = NULL;
    g_autoptr(data_field) columns = NULL;
    TRY(connect_to(sink, &connection, err));
    TRY(database_describe_table(connection, sink->end.end->table, &columns, err));
    return flow_validate_schema(step, "input", columns, true, err);
}

static weft_status run_scripts(const flow_sink *sink, database *connection, const char *option,
                               weft_error *err) {
    const char *const *scripts =
        plan_names(sink->step->plan, json_member(sink->step->options, option));
    for (; scripts && *scripts; scripts++) {
        g_auto(database_outcome) outcome = {0};
        if (**scripts &&
            database_run_script(connection, *scripts, NULL, &outcome, err) != WEFT_OK) {
            return error_context(err, "while running the sink's %s", option);
        }
        TRY(database_begin(connection, err)); // The script may have committed.
    }
    return WEFT_OK;
}

// *columns becomes those of the table, or NULL if the write is to create it.
static weft_status apply_table_action(const flow_sink *sink, database *connection,
                                      data_field **columns, weft_error *err) {
    bool recreates = json_flag(sink->step->options, "recreate", false);
    TRY(database_describe_table(connection, sink->end.end->table, columns, err));
    if (!*columns || !(recreates || json_flag(sink->step->options, "truncate", false))) {
        return WEFT_OK;
    }
    g_autoptr(GString) sql = g_string_new(recreates ? "DROP TABLE " : "TRUNCATE TABLE ");
    g_auto(database_outcome) outcome = {0};
    database_write_table(connection, sql, sink->end.end->table);
    if (recreates) {
        g_clear_pointer(columns, field_free);
    }
    return database_run_script(connection, sql->str, NULL, &outcome, err);
}

static weft_status write_marked(flow_sink *sink, row_mark mark, weft_error *err) {
    static const char *const behaviors[] = {[ROW_INSERT] = "insert",
                                            [ROW_UPDATE] = "update",
                                            [ROW_DELETE] = "delete",
                                            [ROW_UPSERT] = "upsert"};
    data_plan *plan = sink->step->plan;
    plan_write *write = &sink->end.plan->write;
    flow_stream *rows = flow_stream_copy(plan, sink->stream);
    if (sink->marks != 1U << mark) {
        flow_filter(plan, rows, flow_has_mark(plan, rows, 1U << mark));
    }
    bool skips_keys = mark == ROW_INSERT && json_flag(sink->step->options, "skipKeyWrites", false);
    for (const char *const *key = write->keys; skips_keys && key && *key; key++) {
        int index = flow_find_column(rows->columns, *key);
        g_array_remove_range(rows->columns, (guint)MAX(index, 0), index >= 0);
    }
    write->mode = mark == ROW_INSERT ? PLAN_APPEND : PLAN_UPSERT;
    json_set_text(write->to.settings, "writeBehavior", behaviors[mark]);
    return flow_write_rows(sink, &sink->end, rows, err);
}

static weft_status write_in_transaction(flow_sink *sink, database *connection, int64_t *rejected,
                                        weft_error *err) {
    static const row_mark order[] = {ROW_DELETE, ROW_UPDATE, ROW_UPSERT, ROW_INSERT};
    g_autoptr(data_field) columns = NULL;
    TRY(database_begin(connection, err));
    TRY(run_scripts(sink, connection, "preSQLs", err));
    TRY(apply_table_action(sink, connection, &columns, err));
    if (columns && g_ascii_strcasecmp(json_text(sink->step->options, "errorHandlingOption", ""),
                                      "allErrors") == 0) {
        TRY(flow_reject_rows(sink, connection, columns, rejected, err));
    }
    for (size_t i = 0; i < ARRAY_LENGTH(order); i++) {
        TRY(sink->marks & 1U << order[i] ? write_marked(sink, order[i], err) : WEFT_OK);
    }
    TRY(run_scripts(sink, connection, "postSQLs", err));
    return database_commit(connection, err);
}

// Finds out whether an earlier attempt has committed this sink, and else gives the commit its key.
static weft_status settle(flow_sink *sink, database *connection, bool *is_settled,
                          weft_error *err) {
    plan_write *write = &sink->end.plan->write;
    const char *key = g_steal_pointer(&write->commit_key);
    int64_t rows = 0;
    if (!key || !database_keeps_keys(write->to.binding)) {
        return WEFT_OK;
    }
    if (write->outcome_unknown || sink->step->run->sinks->len > 1) {
        TRY(database_find_key(connection, key, is_settled, &rows, err));
    }
    sink->rows_written = *is_settled ? rows : 0;
    write->outcome_unknown = false;
    database_use_key(connection, key);
    return WEFT_OK;
}

weft_status database_sink_write(flow_sink *sink, weft_error *err) {
    const flow_step *step = sink->step;
    bool is_read_again = (sink->marks & (sink->marks - 1)) != 0;
    TRY(is_read_again ? flow_share(step, sink->stream, err) : WEFT_OK);
    g_autoptr(database) connection = NULL;
    TRY(connect_to(sink, &connection, err));
    bool is_settled = false;
    TRY(settle(sink, connection, &is_settled, err));
    sink->end.plan->write.connection = connection;
    int64_t rejected = 0;
    weft_status status =
        is_settled ? WEFT_OK : write_in_transaction(sink, connection, &rejected, err);
    database_report(connection, sink->details);
    sink->rows_written = status == WEFT_OK ? sink->rows_written : 0;
    TRY(status);
    if (rejected == 0) {
        return WEFT_OK;
    }
    json_set_integer(sink->details, "rowsRejected", rejected);
    if (json_flag(step->options, "reportSuccessOnError", false)) {
        task_warn(step->run->task,
                  "'%s' left out %" G_GINT64_FORMAT " rows that its table cannot take: %s",
                  step->name, rejected, json_text(sink->details, "firstRejected", ""));
        return WEFT_OK;
    }
    error_describe(err, WEFT_FAILED,
                   "%" G_GINT64_FORMAT " rows were left out, and the other %" G_GINT64_FORMAT
                   " written: %s",
                   rejected, sink->rows_written, json_text(sink->details, "firstRejected", ""));
    return error_hint(err, "with reportSuccessOnError: true, such a run succeeds");
}
