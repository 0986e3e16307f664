// For callers that browse a database, as Power Query does: its tables, and queries with parameters.
#include "base/convert.h"
#include "database/driver.h"

#include <string.h>

void database_add_table(json_object *tables, const char *schema, const char *name, bool is_view) {
    json_object *table = json_object_new_object();
    json_set_text(table, "schema", schema);
    json_set_text(table, "name", name);
    json_set_flag(table, "isView", is_view);
    json_object_array_add(tables, table);
}

static weft_status add_rows(void *tables, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                            G_GNUC_UNUSED weft_error *err) {
    for (size_t row = 0; row < batch->rows; row++) {
        json_object_array_add(tables, convert_row_to_json(batch, row));
    }
    return WEFT_OK;
}

weft_status database_list_tables(database *connection, json_object **out, weft_error *err) {
    *out = json_object_new_array();
    if (connection->driver->list) {
        return connection->driver->list(connection, *out, err);
    }
    g_autoptr(row_reader) reader = NULL;
    TRY(database_query(
        connection,
        "SELECT table_schema::text AS schema, table_name::text AS name, table_type = 'VIEW' AS "
        "\"isView\" "
        "FROM information_schema.tables "
        "WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1, 2",
        &reader, err));
    return rows_each(reader, connection->task, add_rows, *out, err);
}

// A stand-in is given the SQL of the store that it stands for.
static const sql_dialect *written_dialect(const database *connection) {
    return connection->dialect->family == SQL_DUCKDB ? &sql_server : connection->dialect;
}

char *database_describe_query(const database *connection, const char *sql) {
    const sql_dialect *dialect = written_dialect(connection);
    g_auto(GStrv) statements = sql_split_statements(dialect, sql);
    const char *cursor = statements[0] && !statements[1] ? statements[0] : "";
    sql_token first = sql_next_solid_token(dialect, &cursor);
    return sql_token_is(first, "SELECT") || sql_token_is(first, "WITH")
               ? g_strdup_printf("SELECT * FROM (%s\n) described WHERE 1 = 0", statements[0])
               : NULL;
}

weft_status database_fill_query(const database *connection, const char *sql,
                                const json_object *parameters, GString *out, weft_error *err) {
    bool by_position = json_object_is_type(parameters, json_type_array);
    size_t marks = 0;
    for (sql_token token; (token = sql_next_token(written_dialect(connection), &sql)).length;) {
        g_autofree char *word = g_strndup(token.start, token.kind == SQL_WORD ? token.length : 0);
        json_object *parameter =
            !by_position && *word == '@' ? json_member(parameters, word + 1) : NULL;
        if (by_position &&
            (sql_token_is(token, "?") || (*word == '$' && g_ascii_isdigit(word[1])))) {
            size_t number = *token.start == '?' ? ++marks : g_ascii_strtoull(word + 1, NULL, 10);
            if (number == 0 || number > json_count(parameters)) {
                return error_set(err, WEFT_INVALID,
                                 "the query uses parameter %zu, but is given %zu", number,
                                 json_count(parameters));
            }
            parameter = json_object_array_get_idx(parameters, number - 1);
        }
        if (parameter) {
            g_string_append(out, json_object_get_string(parameter));
        } else {
            g_string_append_len(out, token.start, (gssize)token.length);
        }
    }
    return WEFT_OK;
}
