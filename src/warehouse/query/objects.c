// The objects that a query names. Views and inline functions are expanded in place.
#include "warehouse/query/query.h"
#include "warehouse/security/security.h"

#include <string.h>

enum { DEEPEST_VIEWS = 32 };

static const catalog_object *module_of(const binder_scope *scope) {
    const warehouse_frame *frame = scope->run->session->frame;
    return scope->module ? scope->module : frame ? frame->module : NULL;
}

bool query_is_local(const binder_scope *scope, const tsql_name *name) {
    return !name->server &&
           (!name->database ||
            names_match(name->database, scope->run->session->name, MATCH_ANY_CASE));
}

static const catalog_object *find_in_schemas(const binder_scope *scope, const tsql_name *name) {
    store_connection *store = scope->run->session->store;
    const catalog_object *module = module_of(scope);
    const catalog_object *found = NULL;
    if (!name->schema) {
        const char *first = module && module->schema ? module->schema
                                                     : security_default_schema(scope->run->session);
        found = catalog_find(store, CATALOG_TABLE, first, name->object);
    }
    return found ? found
                 : catalog_find(store, CATALOG_TABLE, name->schema ? name->schema : "dbo",
                                name->object);
}

static const catalog_object *find_object(const binder_scope *scope, const tsql_name *name) {
    const warehouse_session *session = scope->run->session;
    const warehouse_frame *frame = session->frame;
    if (name->object[0] == '@' && !name->schema) {
        const warehouse_variable *variable = session_variable(session, name->object);
        return variable ? variable->table : NULL;
    }
    if (name->object[0] == '#') {
        return catalog_find_temporary(session->store, name->object);
    }
    if (frame && frame->inserted && !name->schema && !scope->module) {
        if (g_ascii_strcasecmp(name->object, "inserted") == 0) {
            return frame->inserted;
        }
        if (g_ascii_strcasecmp(name->object, "deleted") == 0) {
            return frame->deleted;
        }
    }
    return query_is_local(scope, name) ? find_in_schemas(scope, name) : NULL;
}

// The lakehouse whose tables a name may mean: that of this SQL endpoint, or the one that it gives.
static const char *lakehouse_of(const binder_scope *scope, const tsql_name *name) {
    const warehouse_session *session = scope->run->session;
    if (query_is_local(scope, name)) {
        return json_text(session->binding, "lakehouse", NULL);
    }
    return !name->server && workspace_has_lakehouse(session->project, name->database)
               ? name->database
               : NULL;
}

// Changes *name to that which a synonym stands for. Finds nothing in another embedded database.
static weft_status resolve(const binder_scope *scope, const tsql_name **name,
                           const catalog_object **out, weft_error *err) {
    *out = find_object(scope, *name);
    if (*out && (*out)->kind == CATALOG_SYNONYM) {
        const catalog_object *synonym = *out;
        *name = &synonym->syntax->other_name;
        *out = find_object(scope, *name);
        if (*out && (*out)->kind == CATALOG_SYNONYM) {
            return QUERY_ERROR(err, 470,
                               "The synonym \"%s\" referenced synonym \"%s\". Synonym chaining is "
                               "not allowed.",
                               synonym->name, (*out)->name);
        }
    }
    const char *lakehouse = *out ? NULL : lakehouse_of(scope, *name);
    return lakehouse ? query_find_lakehouse_table(scope, lakehouse, *name, out, err) : WEFT_OK;
}

// *out is NULL unless the name lies in another embedded database.
static weft_status find_database(const binder_scope *scope, const tsql_name *name,
                                 warehouse_session **out, weft_error *err) {
    *out = NULL;
    if (name->server) {
        return error_set(err, WEFT_UNSUPPORTED, "linked servers are not supported: '%s'",
                         tsql_name_text(name, scope->run->memory));
    }
    return query_is_local(scope, name) || name->object[0] == '#'
               ? WEFT_OK
               : session_other_database(scope->run->session, name->database, out, err);
}

weft_status bind_object(const binder_scope *scope, const tsql_name *name,
                        const catalog_object **out, weft_error *err) {
    warehouse_session *other = NULL;
    TRY(resolve(scope, &name, out, err));
    TRY(*out || lakehouse_of(scope, name) ? WEFT_OK : find_database(scope, name, &other, err));
    if (*out && query_is_lakehouse_table(*out)) {
        return error_set(err, WEFT_INVALID,
                         "'%s' is a table of a lakehouse, which T-SQL only reads",
                         tsql_name_text(name, scope->run->memory));
    }
    if (other) {
        return error_set(
            err, WEFT_UNSUPPORTED,
            "'%s' lies in another database, of which only reading a table or a view is "
            "supported",
            tsql_name_text(name, scope->run->memory));
    }
    return WEFT_OK;
}

weft_status bind_outside_object(statement_run *run, const tsql_name *name, int64_t id,
                                const catalog_object **out, weft_error *err) {
    binder_scope scope = {.run = run};
    *out = NULL;
    if (!name) {
        const GPtrArray *objects = NULL;
        TRY(query_list_lakehouse(run, &objects, err));
        for (guint i = 0; i < objects->len; i++) {
            *out = ((catalog_object *)objects->pdata[i])->id == id ? objects->pdata[i] : *out;
        }
        return WEFT_OK;
    }
    const char *lakehouse = lakehouse_of(&scope, name);
    warehouse_session *other = NULL;
    TRY(lakehouse ? query_find_lakehouse_table(&scope, lakehouse, name, out, err) : WEFT_OK);
    TRY(*out ? WEFT_OK : find_database(&scope, name, &other, err));
    if (other) {
        TRY(query_enter_database(run, other, &scope.run, err));
        *out = find_in_schemas(&scope, name);
    }
    return WEFT_OK;
}

static weft_status bind_computed(const binder_scope *scope, const catalog_object *table,
                                 const bound_source *source, weft_error *err) {
    statement_run *run = scope->run;
    binder_scope row = {.run = run, .source_count = 1, .sources = source, .module = table};
    for (size_t i = 0; i < table->column_count; i++) {
        const catalog_column *column = &table->columns[i];
        tsql_expression *syntax = NULL;
        if (column->computed) {
            TRY(tsql_parse_expression(column->computed, false, run->memory, &syntax, err));
            TRY(bind_expression(&row, syntax, &source->columns[i].value, err));
        }
    }
    for (size_t i = 0; i < table->column_count; i++) {
        source->columns[i].name = table->columns[i].name;
    }
    return WEFT_OK;
}

weft_status bind_table_row(const binder_scope *scope, const catalog_object *table,
                           const char *alias, bound_source *out, weft_error *err) {
    statement_run *run = scope->run;
    *out = (bound_source){
        .name = {.schema = table->schema, .object = table->name},
        .column_count = table->column_count,
        .columns = ARENA_NEW(run->memory, bound_column, table->column_count),
        .table = table,
        .row_id = statement_print(run, "%s.rowid", alias),
    };
    for (size_t i = 0; i < table->column_count; i++) {
        const catalog_column *column = &table->columns[i];
        out->columns[i] = (bound_column){.stored = column, .table = table, .row_id = out->row_id};
        if (!column->computed) { // A computed one has no name until all are bound.
            out->columns[i].name = column->name;
            out->columns[i].value =
                bound_stored(run, statement_print(run, "%s.c%d", alias, column->id), table, column);
        }
    }
    return bind_computed(scope, table, out, err);
}

static weft_status bind_stored_table(const binder_scope *scope, const catalog_object *table,
                                     query_block *out, weft_error *err) {
    const char *alias = query_new_alias(scope->run);
    bound_source source;
    TRY(bind_table_row(scope, table, alias, &source, err));
    *out = (query_block){
        .count = source.column_count,
        .columns = source.columns,
        .table = table,
        .row_id = scope->wants_row_ids ? source.row_id : NULL,
        .from = statement_print(scope->run, "%s AS %s", table->storage, alias),
    };
    bool computes = false;
    for (size_t i = 0; i < table->column_count; i++) {
        out->columns[i].row_id = out->row_id;
        computes |= table->columns[i].computed != NULL;
    }
    if (computes) { // Before an outer join can add its nulls.
        block_nest(scope->run, out);
    }
    return WEFT_OK;
}

weft_status query_check_depth(const binder_scope *scope, weft_error *err) {
    if (scope->expansions >= DEEPEST_VIEWS) {
        return QUERY_ERROR(err, 217,
                           "Maximum stored procedure, function, trigger, or view nesting level "
                           "exceeded (limit %d).",
                           DEEPEST_VIEWS);
    }
    return WEFT_OK;
}

static weft_status expand(const binder_scope *scope, const catalog_object *module,
                          GHashTable *variables, query_block *out, weft_error *err) {
    TRY(query_check_depth(scope, err));
    binder_scope inside = {
        .run = scope->run,
        .module = module,
        .variables = variables,
        .wants_row_ids = scope->wants_row_ids,
        .expansions = scope->expansions + 1,
    };
    const tsql_statement *syntax = module->syntax;
    weft_status status =
        query_bind_derived(&inside, syntax->query, syntax->columns, module->name, out, err);
    if (status != WEFT_OK && err->server.number != 217) {
        error_context(err, "while binding '%s.%s'", module->schema, module->name);
    }
    return status;
}

static weft_status require_select(const binder_scope *scope, const catalog_object *object,
                                  weft_error *err) {
    bool is_temporary = !object->schema || object->name[0] == '#' || object->name[0] == '@';
    return is_temporary
               ? WEFT_OK
               : security_require(scope->run->session, "SELECT", object, module_of(scope), err);
}

static weft_status no_such_object(const binder_scope *scope, const tsql_name *name,
                                  weft_error *err) {
    if (name->object[0] == '@') {
        return QUERY_ERROR(err, 1087, "Must declare the table variable \"%s\".", name->object);
    }
    tsql_error(err, WEFT_NOT_FOUND, 208, "Invalid object name '%s'.",
               tsql_name_text(name, scope->run->memory));
    return WEFT_NOT_FOUND;
}

static weft_status bind_found(const binder_scope *scope, const catalog_object *object,
                              const tsql_name *name, query_block *out, weft_error *err) {
    if (query_is_lakehouse_table(object)) {
        query_bind_lakehouse_table(scope->run, object, out);
        return WEFT_OK;
    }
    bound_query rows;
    switch (object->kind) {
    case CATALOG_TABLE:
        TRY(require_select(scope, object, err));
        return bind_stored_table(scope, object, out, err);
    case CATALOG_VIEW:
        TRY(require_select(scope, object, err));
        return expand(scope, object, NULL, out, err);
    case CATALOG_EXTERNAL_TABLE:
        TRY(require_select(scope, object, err));
        TRY(external_bind_table(scope, object, &rows, err));
        *out = block_over(scope->run, rows.sql, rows.columns, rows.column_count);
        return WEFT_OK;
    case CATALOG_FUNCTION:
        return QUERY_ERROR(err, 216, "Parameters were not supplied for the function '%s'.",
                           tsql_name_text(name, scope->run->memory));
    default:
        return no_such_object(scope, name, err);
    }
}

weft_status query_bind_named(const binder_scope *scope, const tsql_name *name, query_block *out,
                             const char **schema, weft_error *err) {
    *out = (query_block){0};
    if (!name->schema && !name->database) {
        TRY(query_bind_common_table(scope, name->object, out, err));
    }
    if (out->from) {
        return WEFT_OK;
    }
    const catalog_object *object = NULL;
    const tsql_name *meant = name;
    TRY(scope->system ? WEFT_OK : resolve(scope, &meant, &object, err));
    if (object) {
        *schema = name->schema ? name->schema : object->schema;
        return bind_found(scope, object, name, out, err);
    }
    warehouse_session *other = NULL;
    TRY(find_database(scope, meant, &other, err));
    if (other) {
        return query_bind_other_database(scope, other, meant, out, err);
    }
    if (scope->system || query_is_system_name(scope, meant)) {
        return query_bind_system(scope, meant, out, err);
    }
    return no_such_object(scope, name, err);
}

weft_status query_bind_user_function(const binder_scope *scope, const tsql_expression *call,
                                     query_block *out, weft_error *err) {
    tsql_name name = call->name.object ? call->name : (tsql_name){.object = call->text};
    const catalog_object *function = NULL;
    TRY(bind_object(scope, &name, &function, err));
    if (function && function->kind != CATALOG_FUNCTION) {
        return QUERY_ERROR(err, 215, "Parameters supplied for object '%s' which is not a function.",
                           function->name);
    }
    const tsql_statement *syntax = function ? function->syntax : NULL;
    if (!syntax || (!syntax->query && !syntax->result->table)) {
        return no_such_object(scope, &name, err);
    }
    TRY(require_select(scope, function, err));
    if (syntax->query) {
        GHashTable *variables = NULL;
        TRY(procedure_bind_arguments(scope, function, call, &variables, err));
        return expand(scope, function, variables, out, err);
    }
    bound_query rows;
    TRY(procedure_bind_table_function(scope, function, call, &rows, err));
    *out = block_over(scope->run, rows.sql, rows.columns, rows.column_count);
    return WEFT_OK;
}
