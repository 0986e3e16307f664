// T-SQL cells, and Python's connections to a warehouse or a database.
#include "base/convert.h"
#include "notebook/host.h"

#include <string.h>

// {names}: the first that is a connection's or an item's is opened.
weft_status request_connect(host_connection *from, const json_object *request,
                            G_GNUC_UNUSED json_object *answer, weft_error *err) {
    g_autofree char *first = NULL;
    JSON_EACH_ITEM (name, json_member(request, "names")) {
        g_autofree char *text = expr_to_text(name);
        g_autoptr(json_object) binding = NULL;
        TRY(workspace_database(from->project, text, &binding, err));
        if (binding) {
            g_clear_pointer(&from->database, database_close);
            return database_open(from->project, binding, from->task, &from->database, err);
        }
        first = first ? first : g_steal_pointer(&text);
    }
    error_describe(err, WEFT_UNBOUND, "the database '%s' is not bound", first ? first : "");
    return error_hint(err, "add to \"connections\" in weft.json: \"%s\": {\"type\": \"embedded\"}",
                      first ? first : "NAME");
}

// A parameter is null, or {type, text} with the type as Spark names it.
static weft_status write_parameter(const database *connection, const json_object *parameter,
                                   GString *out, weft_error *err) {
    g_auto(arena) memory = {0};
    g_autoptr(data_field) as_text = field_new("parameter", TYPE_STRING);
    g_autoptr(data_field) typed = field_new("parameter", TYPE_STRING);
    const char *text = json_text(parameter, "text", "");
    if (!parameter) {
        g_string_append(out, "NULL");
    } else if (!field_parse_type(typed, json_text(parameter, "type", ""))) {
        return error_set(err, WEFT_TYPE, "a parameter cannot be of type %s",
                         json_text(parameter, "type", ""));
    } else if (typed->kind == TYPE_BINARY) {
        g_string_append_printf(out, "0x%.*s", (int)strspn(text, "0123456789abcdef"), text);
    } else {
        column_vector written;
        column_vector value;
        column_init(&written, as_text, 1, &memory);
        column_append_bytes(&written, text, strlen(text), &memory);
        TRY(convert_column_or_fail(&written, typed, NULL, &memory, &value, err));
        database_write_value(connection, out, &value);
    }
    return WEFT_OK;
}

static weft_status fill_query(const database *connection, const json_object *request, GString *sql,
                              weft_error *err) {
    g_autoptr(json_object) literals = json_object_new_array();
    JSON_EACH_ITEM (parameter, json_member(request, "parameters")) {
        g_autoptr(GString) literal = g_string_new(NULL);
        TRY(write_parameter(connection, parameter, literal, err));
        json_object_array_add(literals, json_object_new_string(literal->str));
    }
    if (json_count(literals) == 0) {
        g_string_append(sql, json_text(request, "sql", ""));
        return WEFT_OK;
    }
    return database_fill_query(connection, json_text(request, "sql", ""), literals, sql, err);
}

static weft_status add_rows(void *rows, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                            G_GNUC_UNUSED weft_error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t row = 0; row < batch->rows; row++) {
        json_object *values = json_object_new_array();
        for (size_t i = 0; i < batch->schema->child_count; i++) {
            convert_write_text(g_string_truncate(text, 0), &batch->columns[i], row);
            json_object_array_add(values,
                                  column_is_valid(&batch->columns[i], row)
                                      ? json_object_new_string_len(text->str, (int)text->len)
                                      : NULL);
        }
        json_object_array_add(rows, values);
    }
    return WEFT_OK;
}

static weft_status read_query(host_connection *from, const char *sql, json_object *results,
                              weft_error *err) {
    g_autoptr(row_reader) reader = NULL;
    TRY(database_query(from->database, sql, &reader, err));
    if (!reader) {
        return WEFT_OK;
    }
    json_object *result = json_object_new_object();
    json_object_array_add(results, result);
    json_set(result, "columns", json_object_new_array());
    json_set(result, "rows", json_object_new_array());
    for (size_t i = 0; i < reader->schema->child_count; i++) {
        json_object *column = json_object_new_object();
        g_autofree char *type = field_type_text(reader->schema->children[i]);
        json_set_text(column, "name", reader->schema->children[i]->name);
        json_set_text(column, "type", type);
        json_object_array_add(json_member(result, "columns"), column);
    }
    return rows_each(reader, from->task, add_rows, json_member(result, "rows"), err);
}

// {sql, parameters}. Gives {results, affected, log}. A single SELECT gives {columns, rows} with
// every value as text; any other batch gives its rows as the Script activity does.
weft_status request_execute(host_connection *from, const json_object *request, json_object *answer,
                            weft_error *err) {
    if (!from->database) {
        return error_set(err, WEFT_INVALID, "the connection is closed");
    }
    g_autoptr(GString) sql = g_string_new(NULL);
    TRY(fill_query(from->database, request, sql, err));
    g_autofree char *described = database_describe_query(from->database, sql->str);
    if (described) {
        json_set(answer, "results", json_object_new_array());
        return read_query(from, sql->str, json_member(answer, "results"), err);
    }
    g_auto(database_outcome) outcome = {0};
    TRY(database_run_script(from->database, sql->str, NULL, &outcome, err));
    json_set(answer, "results", json_copy(outcome.result_sets));
    json_set_integer(answer, "affected", outcome.records_affected);
    json_set_text(answer, "log", outcome.log ? outcome.log->str : NULL);
    json_set_flag(answer, "truncated", outcome.truncated);
    return WEFT_OK;
}
