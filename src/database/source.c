// A Copy or Lookup source: from the service's settings to the queries that read it.
#include "database/staged.h"

#include <string.h>

weft_status database_check_settings(const json_object *settings, weft_error *err) {
    if (json_flag(settings, "allowCopyCommand", false) &&
        json_flag(settings, "allowPolyBase", false)) {
        return error_set(err, WEFT_INVALID,
                         "allowCopyCommand and allowPolyBase cannot both be true");
    }
    return WEFT_OK;
}

static const char *find_query(const json_object *settings) {
    static const char *const members[] = {"sqlReaderQuery", "oracleReaderQuery", "query"};
    for (size_t i = 0; i < ARRAY_LENGTH(members); i++) {
        const char *query = json_text(settings, members[i], "");
        if (query[strspn(query, " \t\r\n")]) {
            return query;
        }
    }
    return NULL;
}

bool database_reads_table(const json_object *table, const json_object *settings) {
    return table && !find_query(settings) && !json_member(settings, "partitionOption") &&
           !*json_text(settings, "sqlReaderStoredProcedureName", "");
}

// The statement that sets the source's isolation level, or NULL.
static weft_status isolation_statement(const database *connection, const json_object *settings,
                                       char **out, weft_error *err) {
    static const char *const levels[][2] = {
        {"ReadCommitted", "READ COMMITTED"},
        {"ReadUncommitted", "READ UNCOMMITTED"},
        {"RepeatableRead", "REPEATABLE READ"},
        {"Serializable", "SERIALIZABLE"},
        {"Snapshot", "SNAPSHOT"},
    };
    const sql_dialect *dialect = connection->dialect;
    const char *level = json_text(settings, "isolationLevel", "");
    // A stand-in reads whole files, which satisfies every level.
    if (!*level || dialect->family == SQL_DUCKDB) {
        return WEFT_OK;
    }
    if (dialect->family == SQL_POSTGRES && g_ascii_strcasecmp(level, "Snapshot") == 0) {
        level = "RepeatableRead";
    }
    for (size_t i = 0; dialect->set_isolation && i < ARRAY_LENGTH(levels); i++) {
        if (g_ascii_strcasecmp(levels[i][0], level) == 0) {
            *out = g_strconcat(dialect->set_isolation, levels[i][1], NULL);
            return WEFT_OK;
        }
    }
    return error_set(err, WEFT_UNSUPPORTED,
                     "weft cannot set the isolationLevel '%s' on this database", level);
}

weft_status source_whole_query(const database *connection, const json_object *table,
                               const json_object *settings, char **out, weft_error *err) {
    const char *query = find_query(settings);
    g_autofree char *name = NULL;
    TRY(query ? WEFT_OK : database_table_name(connection, table, &name, err));
    *out = query ? g_strdup(query) : g_strconcat("SELECT * FROM ", name, NULL);
    return WEFT_OK;
}

static weft_status open_queries(database *connection, const json_object *table,
                                const json_object *settings, const char *preamble, row_reader **out,
                                weft_error *err) {
    if (load_method_of(settings) == LOAD_POLYBASE) {
        g_autofree char *whole = NULL;
        TRY(source_whole_query(connection, table, settings, &whole, err));
        TRY(staged_open_reader(connection, whole, settings, out, err));
    }
    if (*out) {
        return WEFT_OK;
    }
    const char *query = find_query(settings);
    g_autofree char *name = NULL;
    if (!query) {
        TRY(database_table_name(connection, table, &name, err));
    }
    g_auto(GStrv) queries = NULL;
    TRY(partitions_plan(connection, name, query, settings, &queries, err));
    if (queries[1]) {
        return partitions_open(connection, queries, preamble, out, err);
    }
    sql_statement statement = {.sql = queries[0],
                               .for_display = json_flag(settings, "forDisplay", false)};
    return connection->driver->query(connection, &statement, out, err);
}

weft_status database_open_reader(database *connection, const json_object *table,
                                 const json_object *settings, row_reader **out, weft_error *err) {
    *out = NULL;
    database_stand_in_for(connection, json_text(settings, "type", NULL));
    TRY(database_set_timeout(connection, json_text(settings, "queryTimeout", NULL), err));
    g_autofree char *isolation = NULL;
    TRY(isolation_statement(connection, settings, &isolation, err));
    if (isolation) {
        TRY(database_execute(connection, isolation, err));
    }
    const char *procedure = json_text(settings, "sqlReaderStoredProcedureName", "");
    if (*procedure && !find_query(settings)) {
        TRY(procedure_query(connection, procedure,
                            json_member(settings, "storedProcedureParameters"),
                            json_flag(settings, "forDisplay", false), out, err));
    } else {
        TRY(open_queries(connection, table, settings, isolation, out, err));
    }
    return *out ? WEFT_OK
                : error_set(err, WEFT_INVALID, "the source's SQL ran, but gave no result set");
}
