// A lakehouse's Delta tables as its SQL endpoint shows them: without nested columns, and with text
// in the endpoint's collation. DuckDB tells the scan which columns and rows it needs.
#include "lakehouse/lakehouse.h"
#include "lakehouse/catalog.h"
#include "warehouse/query/query.h"

#include <string.h>

#define ENDPOINT_COLLATION "Latin1_General_100_BIN2_UTF8"

// Ids come from names, and lie above all that the catalogue gives.
enum { FIRST_ID = 1 << 30 };

static const char marker[] = "";

typedef struct {
    catalog_object object; // Its `storage` is the marker.
    duck_table *table;
    tsql_collation collation;
} lakehouse_object;

bool query_is_lakehouse_table(const catalog_object *object) {
    return object->storage == marker;
}

static int64_t id_of(const char *name) {
    return FIRST_ID + g_str_hash(name) % FIRST_ID;
}

static weft_status open_object(statement_run *run, const table_name *name,
                               const catalog_object **out, weft_error *err) {
    const warehouse_session *session = run->session;
    lakehouse_object *found = ARENA_NEW(run->memory, lakehouse_object, 1);
    g_autoptr(storage) store = NULL;
    TRY(tsql_collation_find(ENDPOINT_COLLATION, &found->collation, err));
    found->collation.strength = 1;
    TRY(workspace_table_store(session->project, name->lakehouse, name->schema, name->table, &store,
                              NULL, err));
    TRY(lakehouse_open_table(store, session->task, &found->table, err));
    statement_keep(run, found->table, (GDestroyNotify)lakehouse_close_table);
    const data_field *schema = found->table->schema;
    catalog_column *columns = ARENA_NEW(run->memory, catalog_column, schema->child_count);
    catalog_object *object = &found->object;
    *object = (catalog_object){
        .kind = CATALOG_EXTERNAL_TABLE,
        .schema = statement_print(run, "%s", name->schema ? name->schema : "dbo"),
        .name = statement_print(run, "%s", name->table),
        .created = run->now,
        .modified = run->now,
        .storage = marker,
        .columns = columns,
    };
    object->id = id_of(statement_print(run, "%s.%s", object->schema, object->name));
    for (size_t i = 0; i < schema->child_count; i++) {
        const data_field *field = schema->children[i];
        if (!field_is_nested(field)) {
            columns[object->column_count++] = (catalog_column){
                (int)i + 1, field->name, tsql_type_for_field(field, found->collation), true};
        }
    }
    *out = object;
    return WEFT_OK;
}

weft_status query_find_lakehouse_table(const binder_scope *scope, const char *lakehouse,
                                       const tsql_name *name, const catalog_object **out,
                                       weft_error *err) {
    const warehouse_session *session = scope->run->session;
    g_autoptr(GPtrArray) tables = NULL;
    TRY(catalog_list(session->project, lakehouse, session->task, &tables, err));
    *out = NULL;
    for (guint i = 0; i < tables->len; i++) {
        const table_name *table = tables->pdata[i];
        if (query_names_match(scope, table->table, name->object) &&
            query_names_match(scope, table->schema ? table->schema : "dbo",
                              name->schema ? name->schema : "dbo")) {
            return open_object(scope->run, table, out, err);
        }
    }
    return WEFT_OK;
}

static void add_schema(statement_run *run, const char *name, GPtrArray *objects) {
    bool is_known = catalog_find(run->session->store, CATALOG_SCHEMA, NULL, name) != NULL;
    for (guint i = 0; i < objects->len; i++) {
        is_known |= g_strcmp0(((const catalog_object *)objects->pdata[i])->schema, name) == 0;
    }
    if (!is_known) {
        catalog_object *schema = ARENA_NEW(run->memory, catalog_object, 1);
        *schema = (catalog_object){id_of(name), CATALOG_SCHEMA, .name = name};
        g_ptr_array_add(objects, schema);
    }
}

weft_status query_list_lakehouse(statement_run *run, const GPtrArray **out, weft_error *err) {
    const warehouse_session *session = run->session;
    const char *lakehouse = json_text(session->binding, "lakehouse", NULL);
    if (!run->lakehouse_objects) {
        GPtrArray *objects =
            statement_keep(run, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
        g_autoptr(GPtrArray) tables = NULL;
        TRY(lakehouse ? catalog_list(session->project, lakehouse, session->task, &tables, err)
                      : WEFT_OK);
        for (guint i = 0; tables && i < tables->len; i++) {
            const catalog_object *table = NULL;
            TRY(open_object(run, tables->pdata[i], &table, err));
            add_schema(run, table->schema, objects);
            g_ptr_array_add(objects, (catalog_object *)table);
        }
        run->lakehouse_objects = objects;
    }
    *out = run->lakehouse_objects;
    return WEFT_OK;
}

void query_bind_lakehouse_table(statement_run *run, const catalog_object *table, query_block *out) {
    const lakehouse_object *found = (const lakehouse_object *)table;
    const data_field *schema = found->table->schema;
    const char *alias = query_new_alias(run);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < schema->child_count; i++) {
        g_string_append_printf(names, "%sc%zu", i ? ", " : "", i + 1);
    }
    out->from = statement_print(run, "%s AS %s(%s)", bind_foreign_table(run, found->table), alias,
                                names->str);
    for (size_t i = 0; i < table->column_count; i++) {
        const catalog_column *column = &table->columns[i];
        struct query_delta_column *delta = ARENA_NEW(run->memory, struct query_delta_column, 1);
        delta->sql = statement_print(run, "%s.c%d", alias, column->id);
        delta->field = schema->children[column->id - 1];
        const bound_expression *value =
            bound_import(run, delta->sql, delta->field, found->collation);
        block_add_column(run, out, (bound_column){column->name, value, .delta = delta});
    }
}
