// The SQL of `setup` and of tests.
#include "base/convert.h"
#include "base/utf8.h"
#include "database/database.h"
#include "lakehouse/lakehouse.h"
#include "pipeline/run.h"

#include <string.h>

enum { MOST_ROWS = 100000 };

typedef struct {
    const data_field *schema;
    json_object *rows;
} row_collector;

static weft_status collect_batch(void *data, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                                 weft_error *err) {
    const row_collector *collector = data;
    if (json_count(collector->rows) + batch->rows > MOST_ROWS) {
        return error_set(err, WEFT_LIMIT, "the query gives more than %d rows", MOST_ROWS);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t index = 0; index < batch->rows; index++) {
        json_object *row = json_object_new_object();
        json_object_array_add(collector->rows, row);
        for (size_t i = 0; i < collector->schema->child_count; i++) {
            json_object *value = NULL;
            convert_write_json(g_string_truncate(text, 0), &batch->columns[i], index);
            TRY(json_parse(text->str, text->len, NULL, &value, err));
            json_set(row, collector->schema->children[i]->name, value);
        }
    }
    return WEFT_OK;
}

static weft_status connect_to(const workspace *project, const char *name, weft_task *task,
                              database **out, weft_error *err) {
    g_autoptr(json_object) binding = NULL;
    TRY(workspace_database(project, name, &binding, err));
    const char *type = json_text(binding, "type", "");
    if (!database_handles(type)) {
        return error_set(err, WEFT_UNSUPPORTED, "weft cannot run SQL on '%s', which is %s%s", name,
                         binding ? "bound as " : "not bound to a database", binding ? type : "");
    }
    return database_open(project, binding, task, out, err);
}

weft_status query_run_file(const workspace *project, const char *connection_name, const char *path,
                           weft_task *task, weft_error *err) {
    g_autofree char *sql = NULL;
    g_autoptr(database) connection = NULL;
    g_auto(database_outcome) outcome = {0};
    TRY(text_read_file(path, &sql, err));
    TRY(connect_to(project, connection_name, task, &connection, err));
    return database_run_script(connection, sql, NULL, &outcome, err);
}

weft_status pipeline_query(const workspace *project, const char *connection_name, const char *sql,
                           weft_task *task, json_object **out, weft_error *err) {
    g_autoptr(database) connection = NULL;
    g_autoptr(lakehouse_sql) session = NULL;
    g_autoptr(row_reader) reader = NULL;
    if (connection_name) {
        TRY(connect_to(project, connection_name, task, &connection, err));
        TRY(database_query(connection, sql, &reader, err));
    } else {
        TRY(lakehouse_sql_open(project, task, &session, err));
        TRY(lakehouse_sql_query(session, sql, &reader, err));
    }
    *out = json_object_new_array();
    row_collector collector = {reader ? reader->schema : NULL, *out};
    return reader ? rows_each(reader, task, collect_batch, &collector, err) : WEFT_OK;
}
