// The steps of a sink, in one transaction: the pre-copy script, the table, and any merge by key.
// Rows that must be compared with the table's go to a stage first.
#include "database/sink.h"
#include "base/convert.h"
#include "duck/duck.h"

#include <string.h>

static char *fill(const table_sink *sink, const char *pattern, const char *detail) {
    g_autofree char *text =
        sql_quote_text(sink->connection->dialect, sink->table ? sink->table : "");
    return sql_fill(pattern, "table", sink->table, "text", text, "stage", sink->stage, "columns",
                    sink->column_list, "detail", detail, NULL);
}

weft_status sink_run(table_sink *sink, const char *pattern, const char *detail, weft_error *err) {
    g_autofree char *sql = pattern ? fill(sink, pattern, detail) : NULL;
    if (sql && sink->records && pattern != sink->connection->dialect->allow_identity) {
        database_record(sink->connection, sql);
    }
    return sql ? database_execute(sink->connection, sql, err) : WEFT_OK;
}

// A dedicated pool refuses to define or truncate a table inside a transaction.
static weft_status run_anywhere(table_sink *sink, const char *pattern, const char *detail,
                                weft_error *err) {
    database *connection = sink->connection;
    weft_status status = sink_run(sink, pattern, detail, err);
    if (status == WEFT_OK || connection->driver != &odbc_driver || connection->is_held ||
        !strstr(err->message, "cannot be performed within a transaction")) {
        return status;
    }
    g_autofree char *sql = fill(sink, pattern, detail);
    task_warn(connection->task,
              "the server runs this only outside a transaction, so a failed load "
              "will not undo it: %s",
              sql);
    TRY(connection->driver->transact(connection, TRANSACTION_ROLLBACK, err));
    error_clear(err);
    TRY(database_execute(connection, sql, err));
    return connection->driver->transact(connection, TRANSACTION_BEGIN, err);
}

static weft_status fetch(table_sink *sink, const char *pattern, const char *detail,
                         json_object **rows, weft_error *err) {
    g_autofree char *sql = fill(sink, pattern, detail);
    return database_fetch(sink->connection, sql, rows, err);
}

// `pattern` for each of the columns, as {name}, with `separator` between them.
static char *for_each_column(const table_sink *sink, const data_field *columns, const char *pattern,
                             const char *separator) {
    GString *sql = g_string_new(NULL);
    for (size_t i = 0; i < columns->child_count; i++) {
        const sql_dialect *dialect = sink->connection->dialect;
        g_autofree char *name = sql_quote_name(dialect, columns->children[i]->name);
        g_autofree char *text = sql_quote_text(dialect, columns->children[i]->name);
        g_autofree char *one = sql_fill(pattern, "name", name, "text", text, "table", sink->table,
                                        "stage", sink->stage, NULL);
        g_string_append_printf(sql, "%s%s", i ? separator : "", one);
    }
    return g_string_free(sql, FALSE);
}

// Some ODBC drivers have no code for a missing table: with `may_create`, any plain failure counts,
// and CREATE TABLE settles it.
weft_status sink_describe(table_sink *sink, bool may_create, data_field **out, weft_error *err) {
    const char *table_exists = *sink->table == '#' ? NULL : sink->connection->dialect->table_exists;
    g_autoptr(json_object) found = NULL;
    if (sink->connection->is_dry) {
        return WEFT_OK;
    }
    if (table_exists) {
        TRY(fetch(sink, table_exists, NULL, &found, err));
        if (json_count(found) == 0) {
            return WEFT_OK;
        }
    }
    g_autofree char *sql = fill(sink, "SELECT * FROM {table} WHERE 1 = 0", NULL);
    g_autoptr(row_reader) reader = NULL;
    weft_status status = database_query(sink->connection, sql, &reader, err);
    if (!table_exists && (status == WEFT_NOT_FOUND || (status == WEFT_FAILED && may_create))) {
        error_clear(err);
        return WEFT_OK;
    }
    TRY(status);
    *out = reader ? field_copy(reader->schema) : schema_new();
    // Reading to the end spares the transaction a cancel.
    g_auto(database_outcome) nothing = {0};
    return reader ? database_keep_rows(sink->connection, reader, &nothing, err) : WEFT_OK;
}

static void write_definition(const table_sink *sink, GString *sql, const data_field *column) {
    const sql_dialect *dialect = sink->connection->dialect;
    sql_write_name(dialect, sql, column->name);
    g_string_append_c(sql, ' ');
    if (dialect->family == SQL_DUCKDB) {
        duck_write_type(sql,
                        column->kind == TYPE_NULL ? &(data_field){.kind = TYPE_STRING} : column);
    } else if (sink->connection->is_fabric && dialect->family == SQL_SERVER) {
        // A Fabric warehouse has no nvarchar and no datetimeoffset.
        data_field plain = *column;
        plain.kind = plain.kind == TYPE_TIMESTAMP ? TYPE_TIMESTAMP_NTZ : plain.kind;
        size_t start = sql->len;
        sql_write_type(dialect, sql, &plain);
        g_string_erase(sql, (gssize)start, g_str_has_prefix(sql->str + start, "nvarchar"));
    } else {
        sql_write_type(dialect, sql, column);
    }
}

static weft_status create_schema(table_sink *sink, const json_object *table, weft_error *err) {
    const sql_dialect *dialect = sink->connection->dialect;
    g_auto(GStrv) path = sql_table_path(table);
    if (g_strv_length(path) != 2 || !dialect->schema_exists) {
        return WEFT_OK;
    }
    g_autofree char *text = sql_quote_text(dialect, path[0]);
    g_autofree char *sql = sql_fill(dialect->schema_exists, "text", text, NULL);
    g_autoptr(json_object) found = NULL;
    TRY(database_fetch(sink->connection, sql, &found, err));
    g_autofree char *name = sql_quote_name(dialect, path[0]);
    return json_count(found) || sink->connection->is_dry
               ? WEFT_OK
               : run_anywhere(sink, "CREATE SCHEMA {detail}", name, err);
}

static weft_status prepare_table(table_sink *sink, const json_object *table, const char *option,
                                 const data_field *columns, data_field **existing,
                                 weft_error *err) {
    bool must_create = g_ascii_strcasecmp(option, "create") == 0;
    bool may_create = must_create || g_ascii_strcasecmp(option, "autoCreate") == 0;
    if (!may_create && *option && g_ascii_strcasecmp(option, "none") != 0) {
        return error_set(err, WEFT_UNSUPPORTED, "weft does not know the tableOption '%s'", option);
    }
    TRY(sink->describe(sink, may_create, existing, err));
    *existing = sink->connection->is_dry && !may_create ? field_copy(columns) : *existing;
    if (!*existing && may_create) {
        TRY(sink_run(sink, sink->connection->dialect->lock, NULL, err));
        TRY(sink->describe(sink, may_create, existing, err));
    }
    if (*existing && must_create) {
        error_describe(err, WEFT_EXISTS, "the table %s already exists", sink->table);
        return error_hint(err, "choose --mode append, overwrite or upsert");
    }
    if (*existing) {
        return WEFT_OK;
    }
    if (!may_create) {
        error_describe(err, WEFT_NOT_FOUND, "the database has no table %s", sink->table);
        return error_hint(err, "create it, or set the sink's tableOption to autoCreate");
    }
    TRY(create_schema(sink, table, err));
    g_autoptr(GString) definitions = g_string_new(NULL);
    for (size_t i = 0; i < columns->child_count; i++) {
        g_string_append(definitions, i ? ", " : "");
        write_definition(sink, definitions, columns->children[i]);
    }
    *existing = field_copy(columns);
    return run_anywhere(sink,
                        sink->makes_heap ? "CREATE TABLE {table} ({detail})" SQL_POOL_HEAP
                                         : "CREATE TABLE {table} ({detail})",
                        definitions->str, err);
}

static weft_status match_columns(table_sink *sink, const data_field *columns,
                                 const data_field *existing, bool may_add, weft_error *err) {
    for (size_t i = 0; i < columns->child_count; i++) {
        const data_field *column = columns->children[i];
        int index = field_find(existing, column->name, MATCH_ANY_CASE);
        if (index < 0 && !may_add) {
            g_autofree char *names = field_child_names(existing);
            error_describe(err, WEFT_INVALID, "the table %s has no column '%s'", sink->table,
                           column->name);
            return error_hint(err, "its columns are %s; map the column, or use --merge-schema",
                              names);
        }
        if (index < 0) {
            g_autoptr(GString) definition = g_string_new(NULL);
            write_definition(sink, definition, column);
            TRY(sink_run(sink, "ALTER TABLE {table} ADD {detail}", definition->str, err));
        }
        field_add(
            sink->columns,
            field_copy_as(column, index < 0 ? column->name : existing->children[index]->name));
    }
    sink->column_list = sql_column_list(sink->connection->dialect, sink->columns);
    return WEFT_OK;
}

static weft_status choose_keys(table_sink *sink, const json_object *given, weft_error *err) {
    g_auto(GStrv) primary = NULL;
    size_t count = sink->kind >= WRITE_UPSERT ? json_count(given) : 0;
    if (count == 0) {
        TRY(database_primary_key(sink->connection, sink->table, &primary, err));
        count = g_strv_length(primary);
    }
    for (size_t i = 0; i < count; i++) {
        const char *name =
            primary ? primary[i] : json_object_get_string(json_object_array_get_idx(given, i));
        int index = field_find(sink->columns, name ? name : "", MATCH_ANY_CASE);
        if (index >= 0) {
            field_add(sink->keys, field_copy(sink->columns->children[index]));
        } else if (sink->kind >= WRITE_UPSERT) {
            return error_set(err, WEFT_INVALID, "the key '%s' is not among the columns copied",
                             name);
        }
    }
    if (sink->keys->child_count < count) { // The table makes the key, so none can be taken.
        field_free(sink->keys);
        sink->keys = schema_new();
    }
    if (count == 0 && sink->kind >= WRITE_UPSERT) {
        error_describe(err, WEFT_INVALID, "the table %s has no primary key to match on",
                       sink->table);
        return error_hint(err, "name the columns in upsertSettings.keys, or with --key");
    }
    return WEFT_OK;
}

weft_status sink_create_stage(table_sink *sink, const json_object *table,
                              const json_object *settings, weft_error *err) {
    const sql_dialect *dialect = sink->connection->dialect;
    if (!dialect->stage_name) {
        return error_set(err, WEFT_UNSUPPORTED,
                         "weft matches rows by key on PostgreSQL and SQL Server only");
    }
    if (json_flag(settings, "useTempDB", true) || !dialect->create_stage) {
        sink->stage = sql_quote_name(dialect, dialect->stage_name);
        TRY(sink_run(sink, dialect->create_temporary_stage, NULL, err));
    } else {
        g_auto(GStrv) path = sql_table_path(table);
        const char *schema = json_text(settings, "interimSchemaName", path[1] ? path[0] : NULL);
        g_autofree char *name =
            g_strdup_printf("weft_stage_%08x%08x", g_random_int(), g_random_int());
        char *parts[] = {(char *)schema, name, NULL};
        GString *stage = g_string_new(NULL);
        sql_write_path(dialect, stage, schema && *schema ? parts : parts + 1);
        sink->stage = g_string_free(stage, FALSE);
        TRY(sink_run(sink, dialect->create_stage, NULL, err));
    }
    return sink->kind >= WRITE_UPSERT ? WEFT_OK : sink_run(sink, dialect->number_stage, NULL, err);
}

static data_field *columns_without_keys(const table_sink *sink) {
    data_field *others = schema_new();
    for (size_t i = 0; i < sink->columns->child_count; i++) {
        if (field_find(sink->keys, sink->columns->children[i]->name, MATCH_EXACT) < 0) {
            field_add(others, field_copy(sink->columns->children[i]));
        }
    }
    return others;
}

data_field *sink_inserted_columns(const table_sink *sink) {
    return sink->skips_keys ? columns_without_keys(sink) : field_copy(sink->columns);
}

weft_status sink_allow_identity(table_sink *sink, weft_error *err) {
    g_autoptr(data_field) inserted = sink_inserted_columns(sink);
    g_autofree char *names = for_each_column(sink, inserted, "{text}", ", ");
    return sink_run(sink, sink->connection->dialect->allow_identity, names, err);
}

static weft_status insert_staged(table_sink *sink, const char *condition, weft_error *err) {
    const sql_dialect *dialect = sink->connection->dialect;
    g_autoptr(data_field) inserted = sink_inserted_columns(sink);
    g_autofree char *names = sql_column_list(dialect, inserted);
    g_autofree char *rest =
        g_strdup_printf("(%s)%s SELECT %s FROM %s AS weft_new WHERE NOT (%s)", names,
                        dialect->insert_clause, names, sink->stage, condition);
    TRY(sink->is_staged ? WEFT_OK : sink_allow_identity(sink, err));
    return sink_run(sink, "INSERT INTO {table} {detail}", rest, err);
}

static weft_status report_duplicates(void *data, const record_batch *batch,
                                     G_GNUC_UNUSED bool *stop, G_GNUC_UNUSED weft_error *err) {
    table_sink *sink = data;
    g_autofree char *keys = field_child_names(sink->keys);
    g_auto(weft_error) reason = {0};
    error_describe(&reason, WEFT_EXISTS, "%s already has a row with this primary key (%s)",
                   sink->table, keys);
    for (size_t row = 0; row < batch->rows; row++) {
        g_autoptr(json_object) values = convert_row_to_json(batch, row);
        g_autofree char *text = json_to_text(values, JSON_COMPACT);
        sink->connection->skipper->skip(sink->connection->skipper->data, text, &reason);
    }
    return WEFT_OK;
}

// Of rows with one key, the table's own or else the first is kept.
static weft_status insert_without_duplicates(table_sink *sink, weft_error *err) {
    g_autofree char *match =
        for_each_column(sink, sink->keys, "weft_old.{name} = weft_new.{name}", " AND ");
    const char *const checks[] = {
        "FROM {stage} AS weft_new WHERE EXISTS (SELECT 1 FROM {table} AS weft_old WHERE {detail})",
        "FROM {stage} AS weft_new WHERE EXISTS (SELECT 1 FROM {stage} AS weft_old"
        " WHERE {detail} AND weft_old.weft_row < weft_new.weft_row)",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(checks); i++) {
        g_autofree char *duplicates = fill(sink, checks[i], match);
        g_autofree char *sql =
            fill(sink, "SELECT {columns} {detail} ORDER BY weft_row", duplicates);
        g_autoptr(row_reader) reader = NULL;
        TRY(database_query(sink->connection, sql, &reader, err));
        TRY(rows_each(reader, sink->connection->task, report_duplicates, sink, err));
        g_clear_pointer(&reader, row_reader_close);
        TRY(sink_run(sink, "DELETE FROM {stage} WHERE weft_row IN (SELECT weft_row {detail})",
                     duplicates, err));
    }
    return insert_staged(sink, "1 = 0", err);
}

static weft_status require_unique_keys(table_sink *sink, weft_error *err) {
    g_autofree char *keys = sql_column_list(sink->connection->dialect, sink->keys);
    g_autoptr(json_object) repeated = NULL;
    TRY(fetch(sink, "SELECT {detail} FROM {stage} GROUP BY {detail} HAVING COUNT(*) > 1", keys,
              &repeated, err));
    if (json_count(repeated) > 0) {
        g_autofree char *key = json_to_text(json_object_array_get_idx(repeated, 0), JSON_COMPACT);
        return error_set(err, WEFT_INVALID, "the source has more than one row with the key %s",
                         key);
    }
    return WEFT_OK;
}

// Null keys match each other, or every run would insert them again. That join is slow, so it is
// used only when there are some.
static weft_status match_condition(table_sink *sink, char **out, weft_error *err) {
    g_autofree char *is_null = for_each_column(sink, sink->keys, "{name} IS NULL", " OR ");
    g_autoptr(json_object) nulls = NULL;
    TRY(fetch(sink, "SELECT DISTINCT 1 AS found FROM {stage} WHERE {detail}", is_null, &nulls,
              err));
    const char *pattern = json_count(nulls) == 0
                              ? "{table}.{name} = weft_new.{name}"
                              : "({table}.{name} = weft_new.{name}"
                                " OR {table}.{name} IS NULL AND weft_new.{name} IS NULL)";
    *out = for_each_column(sink, sink->keys, pattern, " AND ");
    return WEFT_OK;
}

static weft_status merge_staged(table_sink *sink, weft_error *err) {
    g_autofree char *match = NULL;
    TRY(match_condition(sink, &match, err));
    if (sink->kind == WRITE_DELETE) {
        return sink_run(
            sink,
            "DELETE FROM {table} WHERE EXISTS (SELECT 1 FROM {stage} AS weft_new WHERE {detail})",
            match, err);
    }
    TRY(require_unique_keys(sink, err));
    g_autoptr(data_field) others = columns_without_keys(sink);
    if (others->child_count > 0) {
        g_autofree char *changes = for_each_column(sink, others, "{name} = weft_new.{name}", ", ");
        g_autofree char *rest =
            g_strconcat(changes, " FROM ", sink->stage, " AS weft_new WHERE ", match, NULL);
        TRY(sink_run(sink, "UPDATE {table} SET {detail}", rest, err));
    }
    g_autofree char *exists = fill(sink, "EXISTS (SELECT 1 FROM {table} WHERE {detail})", match);
    return sink->kind == WRITE_UPSERT ? insert_staged(sink, exists, err) : WEFT_OK;
}

weft_status sink_apply_stage(table_sink *sink, weft_error *err) {
    if (sink->kind >= WRITE_UPSERT) {
        return merge_staged(sink, err);
    }
    return sink->is_staged
               ? sink_run(sink, "INSERT INTO {table} ({columns}) SELECT {columns} FROM {stage}",
                          NULL, err)
               : insert_without_duplicates(sink, err);
}

static weft_status commit(database *connection, const char *table, weft_error *err) {
    TRY(task_check(connection->task, err));
    bool was_there = false;
    TRY(connection->key ? connection->driver->claim_key(connection, connection->key,
                                                        &connection->rows_written, &was_there, err)
                        : WEFT_OK);
    weft_status status = connection->driver->transact(connection, TRANSACTION_COMMIT, err);
    if (status == WEFT_IO || status == WEFT_TIMEOUT || status == WEFT_CANCELLED) {
        err->code = WEFT_UNKNOWN_OUTCOME;
        return error_context(err, "while committing, so the rows may or may not be in %s", table);
    }
    return status;
}

weft_status sink_commit(table_sink *sink, int64_t rows, weft_error *err) {
    database *connection = sink->connection;
    connection->rows_written += rows;
    TRY(connection->is_held ? WEFT_OK : commit(connection, sink->table, err));
    sink->committed = true;
    return WEFT_OK;
}

weft_status database_begin(database *connection, weft_error *err) {
    connection->is_held = true;
    return connection->driver->transact(connection, TRANSACTION_BEGIN, err);
}

weft_status database_commit(database *connection, weft_error *err) {
    connection->is_held = false;
    return commit(connection, "the table", err);
}

bool database_keeps_keys(const json_object *binding) {
    return strcmp(json_text(binding, "type", ""), "embedded") == 0;
}

void database_use_key(database *connection, const char *key) {
    g_free(connection->key);
    connection->key = connection->driver->claim_key ? g_strdup(key) : NULL;
}

weft_status database_find_key(database *connection, const char *key, bool *found, int64_t *rows,
                              weft_error *err) {
    database_clear_dead_loads(connection);
    *rows = 0;
    TRY(connection->driver->transact(connection, TRANSACTION_BEGIN, err));
    TRY(connection->driver->claim_key(connection, key, rows, found, err));
    return connection->driver->transact(connection, TRANSACTION_ROLLBACK, err);
}

weft_status database_describe_table(database *connection, const json_object *table,
                                    data_field **out, weft_error *err) {
    g_autofree char *name = NULL;
    TRY(database_table_name(connection, table, &name, err));
    return sink_describe(&(table_sink){.connection = connection, .table = name}, true, out, err);
}

weft_status sink_read_kind(const json_object *settings, write_kind *kind, weft_error *err) {
    static const char *const names[] = {"insert", "overwrite", "upsert", "update", "delete"};
    // PostgreSQL's sink asks for an upsert by its writeMethod; the other methods all insert.
    bool upserts = g_ascii_strcasecmp(json_text(settings, "writeMethod", ""), "upsert") == 0;
    const char *name = upserts ? "upsert" : json_text(settings, "writeBehavior", "insert");
    for (*kind = WRITE_INSERT; *kind <= WRITE_DELETE; (*kind)++) {
        if (g_ascii_strcasecmp(names[*kind], name) == 0) {
            return WEFT_OK;
        }
    }
    return error_set(err, WEFT_UNSUPPORTED, "weft does not know the writeBehavior '%s'", name);
}

table_sink sink_new(database *connection) {
    return (table_sink){
        .connection = connection,
        .columns = schema_new(),
        .keys = schema_new(),
        .describe = sink_describe,
        .records = connection->load_method != NULL,
    };
}

void sink_clear(table_sink *sink) {
    if (!sink->committed) {
        g_auto(weft_error) ignored = {0};
        (void)sink->connection->driver->transact(sink->connection, TRANSACTION_ROLLBACK, &ignored);
    }
    field_free(sink->columns);
    field_free(sink->keys);
    g_free(sink->table);
    g_free(sink->stage);
    g_free(sink->column_list);
}

weft_status sink_begin(table_sink *sink, const json_object *settings, weft_error *err) {
    database *connection = sink->connection;
    TRY(database_check_settings(settings, err));
    TRY(database_set_timeout(connection, json_text(settings, "writeBatchTimeout", NULL), err));
    TRY(sink_read_kind(settings, &sink->kind, err));
    TRY(connection->driver->transact(connection, TRANSACTION_BEGIN, err));
    const char *script = json_text(settings, "preCopyScript", "");
    if (*script && run_anywhere(sink, "{detail}", script, err) != WEFT_OK) {
        return error_context(err, "while running the preCopyScript");
    }
    // The script may have committed.
    return connection->driver->transact(connection, TRANSACTION_BEGIN, err);
}

weft_status sink_use_table(table_sink *sink, const json_object *table, const json_object *settings,
                           const data_field *columns, weft_error *err) {
    g_autoptr(data_field) existing = NULL;
    TRY(prepare_table(sink, table, json_text(settings, "tableOption", ""), columns, &existing,
                      err));
    TRY(match_columns(sink, columns, existing, json_flag(settings, "mergeSchema", false), err));
    if (sink->kind == WRITE_OVERWRITE) {
        // TRUNCATE would wait for ever on a source that reads the same table.
        TRY(sink_run(sink, "DELETE FROM {table}", NULL, err));
    }
    sink->skips_keys =
        sink->kind == WRITE_UPSERT && json_flag(settings, "upsertSettings.skipKeyWrites", false);
    bool skips_duplicates = sink->connection->skipper && !sink->is_staged;
    return sink->kind >= WRITE_UPSERT || skips_duplicates
               ? choose_keys(sink, json_path(settings, "upsertSettings.keys"), err)
               : WEFT_OK;
}
