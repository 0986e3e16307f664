// DROP, for objects of every kind.
#include "warehouse/define/define.h"

typedef struct {
    const char *words;
    catalog_kind kind;
    int missing; // The error's number.
} droppable;

static const droppable droppables[] = {
    {"TABLE", CATALOG_TABLE, 3701},
    {"EXTERNAL TABLE", CATALOG_EXTERNAL_TABLE, 3701},
    {"VIEW", CATALOG_VIEW, 3701},
    {"PROCEDURE", CATALOG_PROCEDURE, 3701},
    {"FUNCTION", CATALOG_FUNCTION, 3701},
    {"TRIGGER", CATALOG_TRIGGER, 3701},
    {"SYNONYM", CATALOG_SYNONYM, 3701},
    {"SEQUENCE", CATALOG_SEQUENCE, 3701},
    {"TYPE", CATALOG_TYPE, 218},
    {"SCHEMA", CATALOG_SCHEMA, 15151},
    {"USER", CATALOG_PRINCIPAL, 15151},
    {"ROLE", CATALOG_PRINCIPAL, 15151},
    {"MASTER KEY", CATALOG_MASTER_KEY, 15151},
    {"DATABASE SCOPED CREDENTIAL", CATALOG_CREDENTIAL, 15151},
    {"EXTERNAL DATA SOURCE", CATALOG_DATA_SOURCE, 15151},
    {"EXTERNAL FILE FORMAT", CATALOG_FILE_FORMAT, 15151},
};

static bool uses_type(statement_run *run, const catalog_object *module,
                      const catalog_object *type) {
    for (const tsql_variable *next = module->syntax ? module->syntax->variables : NULL; next;
         next = next->next) {
        if (next->type.name.object && define_find_type(run, &next->type.name) == type) {
            return true;
        }
    }
    return false;
}

static const catalog_object *find_user(statement_run *run, const catalog_object *object) {
    const GPtrArray *objects = catalog_objects(run->session->store);
    for (guint i = 0; i < objects->len; i++) {
        const catalog_object *other = objects->pdata[i];
        if (object->kind == CATALOG_SCHEMA ? g_strcmp0(other->schema, object->name) == 0
                                           : uses_type(run, other, object)) {
            return other;
        }
    }
    return NULL;
}

static weft_status drop_object(statement_run *run, const catalog_object *object, weft_error *err) {
    store_connection *store = run->session->store;
    if (object->kind == CATALOG_SCHEMA && object->id <= CATALOG_SYS) {
        return REFUSE(err, 15150, "Cannot drop the schema '%s'.", object->name);
    }
    TRY(security_check_drop(run, object, err));
    const catalog_object *user = object->kind == CATALOG_SCHEMA || object->kind == CATALOG_TYPE
                                     ? find_user(run, object)
                                     : define_bound_to(run, object);
    if (user) {
        return REFUSE(err, object->kind == CATALOG_TYPE ? 3732 : 3729,
                      "Cannot drop '%s' because it is being referenced by object '%s'.",
                      object->name, user->name);
    }
    g_autoptr(GPtrArray) dependents = catalog_dependents(store, object);
    for (guint i = 0; i < dependents->len; i++) {
        const catalog_object *dependent = dependents->pdata[i];
        if (dependent->kind == CATALOG_TRIGGER) {
            TRY(catalog_remove(store, dependent, err));
        } else if (dependent->id != object->id) {
            return REFUSE(err, 3726,
                          "Could not drop object '%s' because it is referenced by a FOREIGN KEY "
                          "constraint of '%s'.",
                          table_label(run, object), dependent->name);
        }
    }
    return catalog_remove(store, object, err);
}

static weft_status drop_named(statement_run *run, const droppable *kind, weft_error *err) {
    const tsql_statement *syntax = run->syntax;
    const catalog_object *object = NULL;
    tsql_name name = syntax->name;
    name.object = kind->kind == CATALOG_MASTER_KEY ? "##MS_DatabaseMasterKey##" : name.object;
    TRY(define_find(run, kind->kind, &name, &object, err));
    if (object && kind->kind == CATALOG_PRINCIPAL &&
        strcmp(json_text(object->details, "type", ""), kind->words) != 0) {
        object = NULL;
    }
    if (!object) {
        g_autofree char *words = g_ascii_strdown(kind->words, -1);
        if (!syntax->if_exists) {
            tsql_error(
                err, WEFT_NOT_FOUND, kind->missing,
                "Cannot drop the %s '%s', because it does not exist or you do not have permission.",
                words, tsql_name_text(&name, run->memory));
            err->server.severity = kind->missing == 3701 ? 11 : err->server.severity;
        }
        return syntax->if_exists ? WEFT_OK : WEFT_NOT_FOUND;
    }
    if (object->kind != kind->kind &&
        !(kind->kind == CATALOG_TABLE && object->kind == CATALOG_EXTERNAL_TABLE)) {
        return REFUSE(err, 3705,
                      "Cannot use DROP %s with '%s' because it is an object of another kind.",
                      kind->words, tsql_name_text(&name, run->memory));
    }
    return drop_object(run, object, err);
}

weft_status define_drop(statement_run *run, weft_error *err) {
    const char *words = run->syntax->text;
    if (strcmp(words, "INDEX") == 0) {
        return define_drop_index(run, err);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(droppables); i++) {
        if (strcmp(words, droppables[i].words) == 0) {
            return drop_named(run, &droppables[i], err);
        }
    }
    return error_set(err, WEFT_UNSUPPORTED, "DROP %s is not supported", words);
}
