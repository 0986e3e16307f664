// Views, procedures, functions and triggers. Each is kept as its text.
#include "warehouse/define/define.h"

static const struct {
    tsql_statement_kind statement;
    catalog_kind kind;
    const char *permission;
} module_kinds[] = {
    {TSQL_CREATE_VIEW, CATALOG_VIEW, "CREATE VIEW"},
    {TSQL_CREATE_PROCEDURE, CATALOG_PROCEDURE, "CREATE PROCEDURE"},
    {TSQL_CREATE_FUNCTION, CATALOG_FUNCTION, "CREATE FUNCTION"},
    {TSQL_CREATE_TRIGGER, CATALOG_TRIGGER, NULL},
};

static weft_status add_view_columns(table_draft *draft, weft_error *err) {
    const tsql_statement *syntax = draft->run->syntax;
    if (tsql_find_option(syntax->options, "CHECK OPTION")) {
        return error_set(err, WEFT_UNSUPPORTED, "WITH CHECK OPTION is not supported");
    }
    binder_scope scope = {.run = draft->run, .module = &draft->table};
    tsql_source view = {TSQL_DERIVED, .alias = draft->table.name, .column_aliases = syntax->columns,
                        .query = syntax->query};
    const char *sql = NULL;
    if (bind_from(&scope, &view, &sql, err) != WEFT_OK) {
        int *number = &err->server.number; // A view has its own numbers for faults in its names.
        *number = *number == 8155 ? 4511 : *number == 8156 ? 4506 : *number;
        return err->code;
    }
    for (size_t i = 0; i < scope.sources[0].column_count; i++) {
        TRY(draft_add_column(draft, draft_column_for(&scope.sources[0].columns[i]), err));
    }
    return WEFT_OK;
}

static weft_status check_parameters(statement_run *run, weft_error *err) {
    for (const tsql_variable *next = run->syntax->variables; next; next = next->next) {
        tsql_type type;
        const char *name = next->type.name.object;
        if (name && g_ascii_strcasecmp(name, "cursor") != 0 &&
            !define_find_type(run, &next->type.name)) {
            TRY(bind_type(&(binder_scope){.run = run}, &next->type, 1, &type, err));
        }
    }
    return WEFT_OK;
}

static weft_status check_instead_of(statement_run *run, const catalog_object *table,
                                    const catalog_object *trigger, weft_error *err) {
    static const char *const events[] = {"INSERT", "UPDATE", "DELETE"};
    const tsql_option *options = run->syntax->options;
    g_autoptr(GPtrArray) dependents = catalog_dependents(run->session->store, table);
    for (guint i = 0; i < dependents->len; i++) {
        const catalog_object *other = dependents->pdata[i];
        bool is_rival = other->kind == CATALOG_TRIGGER && other->id != trigger->id &&
                        tsql_find_option(other->syntax->options, "INSTEAD OF");
        for (size_t j = 0; is_rival && j < ARRAY_LENGTH(events); j++) {
            if (tsql_find_option(options, events[j]) &&
                tsql_find_option(other->syntax->options, events[j])) {
                return REFUSE(err, 2111, "'%s' already has an INSTEAD OF %s trigger.", table->name,
                              events[j]);
            }
        }
    }
    return WEFT_OK;
}

// A trigger lies in its table's schema.
static weft_status find_trigger_table(statement_run *run, tsql_name *name,
                                      const catalog_object **out, weft_error *err) {
    const tsql_statement *syntax = run->syntax;
    TRY(define_find(run, CATALOG_TABLE, &syntax->other_name, out, err));
    bool is_instead = tsql_find_option(syntax->options, "INSTEAD OF") != NULL;
    const catalog_object *table = *out;
    if (!table || !table->schema ||
        (table->kind != CATALOG_TABLE && !(table->kind == CATALOG_VIEW && is_instead))) {
        return REFUSE(err, 8197, "The object '%s' does not exist or is invalid for this operation.",
                      tsql_name_text(&syntax->other_name, run->memory));
    }
    if (name->schema && !catalog_names_match(run->session->store, name->schema, table->schema)) {
        return REFUSE(err, 2103,
                      "Cannot create trigger '%s' because its schema is different from the schema "
                      "of the target table or view.",
                      name->object);
    }
    name->schema = table->schema;
    return security_require(run->session, "ALTER", table, NULL, err);
}

typedef struct {
    binder_scope scope;
    json_object *ids;
} binding_search;

static void note_source(void *data, const tsql_source *source) {
    binding_search *search = data;
    g_auto(weft_error) ignored = {0};
    const catalog_object *object = NULL;
    if (source->kind == TSQL_NAMED && source->name.schema &&
        bind_object(&search->scope, &source->name, &object, &ignored) == WEFT_OK && object) {
        json_object_array_add(search->ids, json_object_new_int64(object->id));
    }
}

const catalog_object *define_bound_to(statement_run *run, const catalog_object *object) {
    const GPtrArray *objects = object->schema ? catalog_objects(run->session->store) : NULL;
    for (guint i = 0; objects && i < objects->len; i++) {
        const catalog_object *module = objects->pdata[i];
        JSON_EACH_ITEM (id, module->definition ? json_member(module->details, "boundTo") : NULL) {
            if (json_object_get_int64(id) == object->id) {
                return module;
            }
        }
    }
    return NULL;
}

static weft_status place_module(table_draft *draft, const tsql_name *name, const char *permission,
                                weft_error *err) {
    statement_run *run = draft->run;
    const catalog_object *old = NULL;
    if (run->syntax->must_exist || run->syntax->or_alter) {
        TRY(define_find(run, draft->table.kind, name, &old, err));
    }
    if (!old) {
        return run->syntax->must_exist ? REFUSE(err, 208, "Invalid object name '%s'.",
                                                tsql_name_text(name, run->memory))
                                       : define_place(run, name, permission, &draft->table, err);
    }
    if (old->kind != draft->table.kind) {
        return REFUSE(err, 2010,
                      "Cannot perform alter on '%s' because it is an incompatible object type.",
                      old->name);
    }
    draft->table.id = old->id;
    draft->table.schema = old->schema;
    draft->table.name = old->name;
    draft->table.created = old->created;
    return security_require(run->session, "ALTER", old, NULL, err);
}

weft_status define_module(statement_run *run, weft_error *err) {
    const tsql_statement *syntax = run->syntax;
    size_t which = 0;
    while (module_kinds[which].statement != syntax->kind) {
        which++;
    }
    table_draft draft = draft_begin(run, &(catalog_object){.kind = module_kinds[which].kind});
    tsql_name name = syntax->name;
    const catalog_object *table = NULL;
    if (syntax->kind == TSQL_CREATE_TRIGGER) {
        TRY(find_trigger_table(run, &name, &table, err));
        draft.table.parent = table->id;
    }
    TRY(place_module(&draft, &name, module_kinds[which].permission, err));
    if (table && tsql_find_option(syntax->options, "INSTEAD OF")) {
        TRY(check_instead_of(run, table, &draft.table, err));
    }
    TRY(syntax->kind == TSQL_CREATE_VIEW ? add_view_columns(&draft, err)
                                         : check_parameters(run, err));
    if (tsql_find_option(syntax->options, "SCHEMABINDING")) {
        binding_search search = {{.run = run}, json_object_new_array()};
        json_set(draft.details, "boundTo", search.ids);
        tsql_visit_statement(syntax, &(tsql_visitor){.source = note_source, .data = &search});
    }
    draft.table.definition = define_source(run, syntax->source);
    return catalog_put(draft.store, &draft.table, NULL, err);
}
