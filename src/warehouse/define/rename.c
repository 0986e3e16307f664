// sp_rename and RENAME OBJECT. As on a server, the text of modules stays as it was.
#include "warehouse/define/define.h"

static weft_status rename_object(statement_run *run, const catalog_object *object, const char *name,
                                 weft_error *err) {
    store_connection *store = run->session->store;
    TRY(security_require(run->session, "ALTER", object, NULL, err));
    if (!object->schema || name[0] == '#') {
        return REFUSE(err, 15225, "A temporary table cannot be renamed, nor another become one.");
    }
    if (define_bound_to(run, object)) {
        return REFUSE(err, 15336,
                      "Object '%s' cannot be renamed because the object participates in enforced "
                      "dependencies.",
                      object->name);
    }
    if (catalog_find(store, object->kind, object->schema, name) != object &&
        define_check_free(run, object->kind, object->schema, name, err) != WEFT_OK) {
        err->server.number = err->server.number == 2714 ? 15335 : err->server.number;
        return err->code;
    }
    catalog_object renamed = *object;
    renamed.name = name;
    return catalog_put(store, &renamed, NULL, err);
}

weft_status define_rename(statement_run *run, weft_error *err) {
    const catalog_object *object = NULL;
    TRY(define_find(run, CATALOG_TABLE, &run->syntax->name, &object, err));
    if (!object) {
        return REFUSE(err, 208, "Invalid object name '%s'.",
                      tsql_name_text(&run->syntax->name, run->memory));
    }
    return rename_object(run, object, run->syntax->text, err);
}

static weft_status refuse_duplicate(const char *name, weft_error *err) {
    return REFUSE(
        err, 15335,
        "The new name '%s' is already in use and would cause a duplicate that is not permitted.",
        name);
}

static weft_status rename_column(table_draft *draft, int index, const char *name, weft_error *err) {
    catalog_column *column = &draft->columns[index];
    int other = table_column_named(draft->store, &draft->table, name);
    if (other >= 0 && other != index) {
        return refuse_duplicate(name, err);
    }
    bool is_named = false;
    for (size_t i = 0; i < draft->table.constraint_count; i++) {
        is_named |= draft_mentions(draft, draft->constraints[i].text, true, column);
    }
    for (size_t i = 0; i < draft->table.column_count; i++) {
        is_named |= draft_mentions(draft, draft->columns[i].computed, false, column);
    }
    if (is_named) {
        return REFUSE(
            err, 15336,
            "Column '%s' cannot be renamed because it participates in enforced dependencies.",
            column->name);
    }
    column->name = name;
    return WEFT_OK;
}

static weft_status rename_constraint(table_draft *draft, int index, const char *name,
                                     weft_error *err) {
    catalog_constraint *constraint = &draft->constraints[index];
    int other = draft_find_constraint(draft, name, constraint->is_index);
    if (other >= 0 && other != index) {
        return refuse_duplicate(name, err);
    }
    if (other < 0 && !constraint->is_index && draft->table.schema) {
        TRY(define_check_free(draft->run, CATALOG_TABLE, draft->table.schema, name, err));
    }
    constraint->name = name;
    return WEFT_OK;
}

static bool may_be(const char *kind, const char *wanted) {
    return !kind || g_ascii_strcasecmp(kind, wanted) == 0;
}

// Finds the table of a constraint that is named as an object of a schema.
static const catalog_object *constraint_owner(statement_run *run, const tsql_name *name) {
    store_connection *store = run->session->store;
    const GPtrArray *objects = catalog_objects(store);
    for (guint i = 0; i < objects->len; i++) {
        const catalog_object *table = objects->pdata[i];
        table_draft view = {run, store, *table,
                            .constraints = (catalog_constraint *)table->constraints};
        if (table->kind == CATALOG_TABLE &&
            draft_find_constraint(&view, name->object, false) >= 0 &&
            catalog_names_match(store, table->schema, name->schema ? name->schema : "dbo")) {
            return table;
        }
    }
    return NULL;
}

static weft_status rename_part(statement_run *run, const tsql_name *name, const char *new_name,
                               const char *kind, weft_error *err) {
    const catalog_object *owner = may_be(kind, "OBJECT") ? constraint_owner(run, name) : NULL;
    const catalog_object *table = owner;
    if (!table && name->schema) {
        tsql_name table_name = {NULL, name->server, name->database, name->schema};
        TRY(define_find(run, CATALOG_TABLE, &table_name, &table, err));
    }
    table_draft draft =
        draft_begin(run, table && table->kind == CATALOG_TABLE ? table : &(catalog_object){0});
    int column = !owner && may_be(kind, "COLUMN")
                     ? table_column_named(draft.store, &draft.table, name->object)
                     : -1;
    int constraint =
        owner || may_be(kind, "INDEX") ? draft_find_constraint(&draft, name->object, !owner) : -1;
    if (column < 0 && constraint < 0) {
        return REFUSE(err, kind ? 15248 : 15225,
                      "No item by the name of '%s' could be found in the current database.",
                      tsql_name_text(name, run->memory));
    }
    TRY(security_require(run->session, "ALTER", table, NULL, err));
    TRY(column >= 0 ? rename_column(&draft, column, new_name, err)
                    : rename_constraint(&draft, constraint, new_name, err));
    return catalog_put(draft.store, &draft.table, NULL, err);
}

weft_status define_rename_by_text(statement_run *run, const char *name, const char *new_name,
                                  const char *kind, weft_error *err) {
    tsql_name parsed;
    if (!name || !tsql_parse_name(name, run->memory, &parsed) || !new_name || !new_name[0]) {
        return REFUSE(err, 15253, "sp_rename needs the name of an item, and a new name for it.");
    }
    TRY(store_begin(run->session->store, false, err));
    bool is_type = kind && may_be(kind, "USERDATATYPE");
    const catalog_object *object = NULL;
    if ((is_type || may_be(kind, "OBJECT")) && !parsed.server &&
        (!parsed.database || names_match(parsed.database, run->session->name, MATCH_ANY_CASE))) {
        TRY(define_find(run, is_type ? CATALOG_TYPE : CATALOG_TABLE, &parsed, &object, err));
    }
    return object ? rename_object(run, object, new_name, err)
                  : rename_part(run, &parsed, new_name, kind, err);
}
