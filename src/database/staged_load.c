// The loader: from files to a warehouse's table by COPY or PolyBase, in one transaction. The same
// statements go to the embedded database and to a real one.
#include "database/staged.h"

#include <string.h>

enum { EDITION_DEDICATED_POOL = 6, EDITION_FABRIC = 11 };

typedef struct {
    table_sink sink;
    load_area *area;
    const json_object *settings;
    const database_files *files;
    const data_field *brought;
    GArray *columns; // Of loaded_column.
    char *schema;    // Of the load's own tables.
    int64_t rows;
} file_load;

load_method load_method_of(const json_object *settings) {
    const char *name = json_text(settings, "loadMethod", "");
    return strcmp(name, "copy") == 0       ? LOAD_COPY
           : strcmp(name, "polybase") == 0 ? LOAD_POLYBASE
           : *name                         ? LOAD_BULK
                                           : LOAD_PLAIN;
}

static const char *obstacle_to_files(database *connection, const storage *store) {
    if (connection->driver->lend_store) {
        return NULL;
    }
    if (storage_is_local(store)) {
        return "the server cannot read a folder of this machine";
    }
    g_autoptr(json_object) rows = NULL;
    g_auto(weft_error) unknown = {0};
    if (database_fetch(connection, "SELECT CAST(SERVERPROPERTY('EngineEdition') AS int) AS edition",
                       &rows, &unknown) != WEFT_OK ||
        json_count(rows) == 0) {
        return NULL;
    }
    int64_t edition = json_integer(json_object_array_get_idx(rows, 0), "edition", 0);
    return edition == EDITION_DEDICATED_POOL || edition == EDITION_FABRIC
               ? NULL
               : "the server is neither a dedicated SQL pool nor a Fabric warehouse";
}

load_method load_method_for(database *connection, const json_object *settings,
                            const storage *store) {
    load_method method = load_method_of(settings);
    if (method < LOAD_COPY || connection->dialect->family != SQL_SERVER) {
        return MIN(method, LOAD_BULK);
    }
    const char *obstacle = store ? obstacle_to_files(connection, store) : NULL;
    if (obstacle) {
        task_warn(connection->task, "rows go over the connection, not through files: %s", obstacle);
    }
    return obstacle ? LOAD_BULK : method;
}

weft_status load_describe(database *connection, const char *table, json_object **out,
                          weft_error *err) {
    g_autofree char *text = sql_quote_text(connection->dialect, table);
    g_autofree char *sql = g_strdup_printf(
        "SELECT c.name, t.name AS type, c.max_length, c.precision, c.scale, c.collation_name,"
        " c.is_identity, c.is_computed FROM sys.columns AS c JOIN sys.types AS t"
        " ON t.user_type_id = c.system_type_id WHERE c.object_id = OBJECT_ID(%s)"
        " ORDER BY c.column_id",
        text);
    return database_fetch(connection, sql, out, err);
}

const json_object *load_find_column(const json_object *described, const char *name) {
    const json_object *found = NULL;
    JSON_EACH_ITEM (column, described) {
        if (names_match(json_text(column, "name", ""), name,
                        found ? MATCH_EXACT : MATCH_ANY_CASE)) {
            found = column;
        }
    }
    return found;
}

static weft_status describe_by_catalog(table_sink *sink, G_GNUC_UNUSED bool may_create,
                                       data_field **out, weft_error *err) {
    g_autoptr(json_object) described = NULL;
    TRY(load_describe(sink->connection, sink->table, &described, err));
    JSON_EACH_ITEM (column, described) {
        *out = *out ? *out : schema_new();
        field_add(*out, field_new(json_text(column, "name", ""), TYPE_STRING));
    }
    return WEFT_OK;
}

static char *declared_type(const json_object *column, const data_field *brought) {
    GString *text = g_string_new(json_text(column, "type", NULL));
    const char *type = json_text(column, "type", "");
    int length = (int)json_integer(column, "max_length", -1);
    int scale = (int)json_integer(column, "scale", 0);
    if (!column) {
        sql_write_type(&sql_server, text, brought);
    } else if (g_str_has_suffix(type, "char") || g_str_has_suffix(type, "binary")) {
        g_autofree char *size = g_strdup_printf("%d", length / (*type == 'n' ? 2 : 1));
        g_string_append_printf(text, "(%s)", length < 0 ? "max" : size);
    } else if (strcmp(type, "decimal") == 0 || strcmp(type, "numeric") == 0) {
        g_string_append_printf(text, "(%d, %d)", (int)json_integer(column, "precision", 18), scale);
    } else if (g_strv_contains((const char *[]){"time", "datetime2", "datetimeoffset", NULL},
                               type)) {
        g_string_append_printf(text, "(%d)", scale);
    }
    const char *collation = json_text(column, "collation_name", "");
    if (*collation && !collation[strspn(collation, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_")]) {
        g_string_append_printf(text, " COLLATE %s", collation);
    }
    return g_string_free(text, FALSE);
}

static void clear_column(void *column) {
    g_free(((loaded_column *)column)->type);
}

static bool is_generated(const json_object *column) {
    return json_flag(column, "is_identity", false) || json_flag(column, "is_computed", false);
}

static weft_status require_all_columns(const file_load *load, const json_object *described,
                                       weft_error *err) {
    JSON_EACH_ITEM (column, described) {
        const char *name = json_text(column, "name", "");
        if (!is_generated(column) && field_find(load->sink.columns, name, MATCH_EXACT) < 0) {
            error_describe(err, WEFT_INVALID,
                           "PolyBase needs a source column for each of %s, and '%s' has none",
                           load->sink.table, name);
            return error_hint(err, "map one to it, or load by COPY, with allowCopyCommand");
        }
    }
    return WEFT_OK;
}

static weft_status find_columns(file_load *load, weft_error *err) {
    const table_sink *sink = &load->sink;
    g_autoptr(json_object) described = NULL;
    TRY(load_describe(sink->connection, sink->table, &described, err));
    for (size_t i = 0; i < sink->columns->child_count; i++) {
        const data_field *field = sink->columns->children[i];
        const json_object *found = load_find_column(described, field->name);
        loaded_column column = {field->name, declared_type(found, field),
                                load->files->fields ? load->files->ordinals[i] : (int)i + 1,
                                json_flag(found, "is_identity", false)};
        g_array_append_val(load->columns, column);
    }
    return load_method_of(load->settings) == LOAD_POLYBASE &&
                   !load_uses_interim(load->settings, sink->kind)
               ? require_all_columns(load, described, err)
               : WEFT_OK;
}

static bool has_identity(const file_load *load) {
    g_autoptr(data_field) inserted = sink_inserted_columns(&load->sink);
    for (guint i = 0; i < load->columns->len; i++) {
        const loaded_column *column = &g_array_index(load->columns, loaded_column, i);
        if (column->is_identity && field_find(inserted, column->name, MATCH_EXACT) >= 0) {
            return true;
        }
    }
    return false;
}

static weft_status create_interim(file_load *load, weft_error *err) {
    table_sink *sink = &load->sink;
    sink->stage = load_table_name(load->area, load->schema, "interim");
    g_autoptr(GString) sql = g_string_new("CREATE TABLE ");
    g_string_append(sql, sink->stage);
    for (guint i = 0; i < load->columns->len; i++) {
        const loaded_column *column = &g_array_index(load->columns, loaded_column, i);
        sql_write_name(&sql_server, g_string_append(sql, i ? ", " : " ("), column->name);
        g_string_append_printf(sql, " %s NULL", column->type);
    }
    g_string_append(sql, sink->connection->is_fabric ? ")" : ")" SQL_POOL_HEAP);
    g_autofree char *drop = load_drop_table(sink->stage, false);
    return load_area_run(load->area, sql->str, drop, NULL, err);
}

// The interim table is the load's own, and the target is written in the transaction.
static weft_status fill(file_load *load, const char *sql, weft_error *err) {
    if (load->sink.stage) {
        return load_area_run(load->area, sql, NULL, &load->rows, err);
    }
    database_record(load->sink.connection, sql);
    return database_count(load->sink.connection, sql, &load->rows, err);
}

static weft_status load_by_copy(file_load *load, weft_error *err) {
    const table_sink *sink = &load->sink;
    g_autofree char *sql = NULL;
    TRY(load_copy_statement(sink->connection, sink->stage ? sink->stage : sink->table,
                            load->columns, load->files, load->settings,
                            !sink->stage && has_identity(load), &sql, err));
    return fill(load, sql, err);
}

// An external table has a column for each field of the files, loaded or not.
static char *external_columns(const file_load *load) {
    const data_field *fields = load->files->fields;
    GString *sql = g_string_new(NULL);
    for (size_t i = 0; i < (fields ? fields->child_count : load->columns->len); i++) {
        const char *type = NULL;
        for (guint j = 0; j < load->columns->len; j++) {
            const loaded_column *column = &g_array_index(load->columns, loaded_column, j);
            type = column->field == (int)i + 1 ? column->type : type;
        }
        g_autofree char *own = type ? NULL : declared_type(NULL, fields->children[i]);
        g_string_append_printf(sql, "%s[c%zu] %s NULL", i ? ", " : "", i + 1, type ? type : own);
    }
    return g_string_free(sql, FALSE);
}

static weft_status create_external_table(file_load *load, const char *name, weft_error *err) {
    g_autofree char *options = NULL;
    TRY(load_external_objects(load->area, load->files, load->settings, &options, err));
    g_autofree char *columns = external_columns(load);
    g_autofree char *sql =
        g_strdup_printf("CREATE EXTERNAL TABLE %s (%s) WITH %s", name, columns, options);
    g_autofree char *drop = load_drop_table(name, true);
    return load_area_run(load->area, sql, drop, NULL, err);
}

static weft_status insert_external_rows(file_load *load, const char *name, weft_error *err) {
    table_sink *sink = &load->sink;
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "INSERT INTO %s (%s) SELECT", sink->stage ? sink->stage : sink->table,
                    sink->column_list);
    for (guint i = 0; i < load->columns->len; i++) {
        g_string_append_printf(sql, "%s [c%d]", i ? "," : "",
                               g_array_index(load->columns, loaded_column, i).field);
    }
    g_string_append_printf(sql, " FROM %s", name);
    return fill(load, sql->str, err);
}

static weft_status run_steps(file_load *load, const json_object *table, weft_error *err) {
    table_sink *sink = &load->sink;
    bool by_copy = load_method_of(load->settings) == LOAD_COPY;
    bool has_interim = load_uses_interim(load->settings, sink->kind);
    TRY(sink_use_table(sink, table, load->settings, load->brought, err));
    TRY(find_columns(load, err));
    g_autofree char *external = load_table_name(load->area, load->schema, "external");
    TRY(by_copy ? WEFT_OK : create_external_table(load, external, err));
    TRY(has_interim ? create_interim(load, err) : WEFT_OK);
    bool allows_identity = has_identity(load) && (has_interim || !by_copy) &&
                           sink->kind != WRITE_UPDATE && sink->kind != WRITE_DELETE;
    TRY(sink_run(sink, allows_identity ? "SET IDENTITY_INSERT {table} ON" : NULL, NULL, err));
    TRY(by_copy ? load_by_copy(load, err) : insert_external_rows(load, external, err));
    TRY(has_interim ? sink_apply_stage(sink, err) : WEFT_OK);
    TRY(sink_run(sink, allows_identity ? "SET IDENTITY_INSERT {table} OFF" : NULL, NULL, err));
    // A real server's objects go once the rows are committed, and then cannot fail the load.
    TRY(load->area->side ? WEFT_OK : load_area_drop(load->area, err));
    return sink_commit(sink, load->rows, err);
}

weft_status load_run(load_area *area, const json_object *table, const json_object *settings,
                     const data_field *columns, const database_files *files, int64_t *rows,
                     weft_error *err) {
    g_autoptr(GArray) loaded = g_array_new(FALSE, FALSE, sizeof(loaded_column));
    g_array_set_clear_func(loaded, clear_column);
    g_autofree char *schema = load_interim_schema(table, settings);
    database *connection = area->connection;
    connection->load_method = load_method_of(settings) == LOAD_COPY ? "copy" : "polybase";
    file_load load = {sink_new(connection), area, settings, files, columns, loaded, schema};
    load.sink.describe = describe_by_catalog;
    load.sink.is_staged = true;
    load.sink.makes_heap = !connection->is_fabric;
    weft_status status = database_table_name(connection, table, &load.sink.table, err);
    status = status == WEFT_OK ? sink_begin(&load.sink, settings, err) : status;
    status = status == WEFT_OK ? run_steps(&load, table, err) : status;
    sink_clear(&load.sink);
    if (area->connection->driver->lend_store) {
        area->connection->driver->lend_store(area->connection, NULL, NULL);
    }
    *rows = load.rows;
    return status;
}

// Text without a header or a mapping fills the table's columns in their order.
static weft_status name_by_position(database *connection, const json_object *table,
                                    data_field *columns, weft_error *err) {
    g_autofree char *name = NULL;
    g_autoptr(json_object) described = NULL;
    TRY(database_table_name(connection, table, &name, err));
    TRY(load_describe(connection, name, &described, err));
    size_t next = 0;
    JSON_EACH_ITEM (column, described) {
        if (!is_generated(column) && next < columns->child_count) {
            g_free(columns->children[next]->name);
            columns->children[next++]->name = g_strdup(json_text(column, "name", ""));
        }
    }
    return WEFT_OK;
}

bool database_can_load_files(database *connection, const json_object *settings,
                             const storage *store) {
    return load_method_for(connection, settings, store) >= LOAD_COPY;
}

weft_status database_load_files(database *connection, const json_object *table,
                                const json_object *settings, const data_field *columns,
                                const database_files *files, int64_t *rows, weft_error *err) {
    database_stand_in_for(connection, json_text(settings, "type", NULL));
    g_autoptr(data_field) named = field_copy(columns);
    TRY(files->by_position ? name_by_position(connection, table, named, err) : WEFT_OK);
    g_autoptr(load_area) area = load_area_new(connection);
    return load_run(area, table, settings, named, files, rows, err);
}
