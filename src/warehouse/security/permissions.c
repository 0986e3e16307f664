// Whether a user holds a permission: by a grant, a role, ownership, or one that implies it.
#include "warehouse/security/internal.h"

#include <string.h>

enum {
    IN_SCHEMAS = ON_DATABASE | ON_SCHEMA | ON_OBJECT,
    ANYWHERE = IN_SCHEMAS | ON_OTHER,
    DENIED_SEVERITY = 14,
};

static const permission_kind permissions[] = {
    {"CONTROL", ANYWHERE, NULL},
    {"ALTER", ANYWHERE, NULL},
    {"TAKE OWNERSHIP", ANYWHERE, NULL},
    {"VIEW DEFINITION", ANYWHERE, NULL},
    {"REFERENCES", ANYWHERE, NULL},
    {"EXECUTE", ANYWHERE, NULL},
    {"SELECT", IN_SCHEMAS, NULL},
    {"INSERT", IN_SCHEMAS, NULL},
    {"UPDATE", IN_SCHEMAS, NULL},
    {"DELETE", IN_SCHEMAS, NULL},
    {"UNMASK", IN_SCHEMAS, NULL},
    {"VIEW CHANGE TRACKING", ON_SCHEMA | ON_OBJECT, NULL},
    {"IMPERSONATE", ON_OTHER, NULL},
    {"CREATE SEQUENCE", ON_SCHEMA, "ALTER"},
    {"CREATE TABLE", ON_DATABASE, "ALTER"},
    {"CREATE VIEW", ON_DATABASE, "ALTER"},
    {"CREATE PROCEDURE", ON_DATABASE, "ALTER"},
    {"CREATE FUNCTION", ON_DATABASE, "ALTER"},
    {"CREATE SYNONYM", ON_DATABASE, "ALTER"},
    {"CREATE TYPE", ON_DATABASE, "ALTER"},
    {"CREATE SCHEMA", ON_DATABASE, "ALTER ANY SCHEMA"},
    {"CREATE ROLE", ON_DATABASE, "ALTER ANY ROLE"},
    {"CREATE USER", ON_DATABASE, "ALTER ANY USER"},
    {"ALTER ANY SCHEMA", ON_DATABASE, "ALTER"},
    {"ALTER ANY ROLE", ON_DATABASE, "ALTER"},
    {"ALTER ANY USER", ON_DATABASE, "ALTER"},
    {"ALTER ANY DATASPACE", ON_DATABASE, "ALTER"},
    {"ALTER ANY EXTERNAL DATA SOURCE", ON_DATABASE, NULL},
    {"ALTER ANY EXTERNAL FILE FORMAT", ON_DATABASE, NULL},
    {"ALTER ANY MASK", ON_DATABASE, NULL},
    {"ALTER ANY SECURITY POLICY", ON_DATABASE, NULL},
    {"ADMINISTER DATABASE BULK OPERATIONS", ON_DATABASE, NULL},
    {"BACKUP DATABASE", ON_DATABASE, NULL},
    {"BACKUP LOG", ON_DATABASE, NULL},
    {"CHECKPOINT", ON_DATABASE, NULL},
    {"CONNECT", ON_DATABASE, NULL},
    {"KILL DATABASE CONNECTION", ON_DATABASE, NULL},
    {"SHOWPLAN", ON_DATABASE, NULL},
    {"VIEW DATABASE STATE", ON_DATABASE, NULL},
    {"VIEW DATABASE PERFORMANCE STATE", ON_DATABASE, "VIEW DATABASE STATE"},
    {"VIEW DATABASE SECURITY STATE", ON_DATABASE, "VIEW DATABASE STATE"},
    {"VIEW ANY COLUMN ENCRYPTION KEY DEFINITION", ON_DATABASE, NULL},
    {"VIEW ANY COLUMN MASTER KEY DEFINITION", ON_DATABASE, NULL},
};

const permission_kind *permission_named(const char *name) {
    for (size_t i = 0; i < ARRAY_LENGTH(permissions); i++) {
        if (g_ascii_strcasecmp(permissions[i].name, name) == 0) {
            return &permissions[i];
        }
    }
    return NULL;
}

permission_place permission_place_of(const catalog_object *object) {
    if (!object || object->kind == CATALOG_SCHEMA) {
        return object ? ON_SCHEMA : ON_DATABASE;
    }
    return object->kind <= CATALOG_SEQUENCE ? ON_OBJECT : ON_OTHER;
}

static const catalog_object *schema_of(const warehouse_session *session,
                                       const catalog_object *object) {
    return object->schema ? catalog_find(session->store, CATALOG_SCHEMA, NULL, object->schema)
                          : NULL;
}

const char *security_owner(const warehouse_session *session, const catalog_object *object) {
    const catalog_object *schema =
        object->kind == CATALOG_SCHEMA ? object : schema_of(session, object);
    return json_text(schema ? schema->details : NULL, "owner", "dbo");
}

static bool implies(const char *held, const char *wanted) {
    while (wanted && g_ascii_strcasecmp(held, wanted) != 0) {
        const permission_kind *kind = permission_named(wanted);
        wanted = kind ? kind->implied_by : NULL;
    }
    return wanted || strcmp(held, "CONTROL") == 0;
}

// One question, and what the principals that have been looked at say to it.
typedef struct {
    const char *permission;
    const char *at_database; // What stands for it there.
    int64_t object, schema;  // Their ids, or 0.
    bool granted, may_pass_on, denied;
} permission_search;

static const char *database_equivalent(const char *permission, const catalog_object *object) {
    bool alters = g_ascii_strcasecmp(permission, "ALTER") == 0 ||
                  g_ascii_strcasecmp(permission, "CREATE SEQUENCE") == 0;
    if (!object || !alters) {
        return permission;
    }
    if (object->kind == CATALOG_PRINCIPAL) {
        bool is_role = strcmp(json_text(object->details, "type", ""), "ROLE") == 0;
        return is_role ? "ALTER ANY ROLE" : "ALTER ANY USER";
    }
    return object->kind <= CATALOG_TYPE ? "ALTER ANY SCHEMA" : "CONTROL";
}

static bool list_implies(const char *list, const char *wanted) {
    g_auto(GStrv) held = g_strsplit(list ? list : "", ",", -1);
    for (char **one = held; *one; one++) {
        if (implies(*one, wanted)) {
            return true;
        }
    }
    return false;
}

static void search_principal(const warehouse_session *session, const char *name,
                             permission_search *search) {
    const security_fixed_role *fixed = principal_fixed_role(name);
    if (fixed) {
        search->granted |= list_implies(fixed->grants, search->at_database);
        search->denied |= list_implies(fixed->denies, search->at_database);
    }
    const catalog_object *principal = principal_find(session, name);
    JSON_EACH_ITEM (entry, json_member(principal ? principal->details : NULL, "permissions")) {
        int64_t on = json_integer(entry, "on", -1);
        if ((on == 0 || on == search->object || on == search->schema) &&
            implies(json_text(entry, "permission", ""),
                    on ? search->permission : search->at_database)) {
            const char *state = json_text(entry, "state", "");
            search->denied |= strcmp(state, "DENY") == 0;
            search->granted |= g_str_has_prefix(state, "GRANT");
            search->may_pass_on |= strcmp(state, "GRANT_WITH_GRANT_OPTION") == 0;
        }
    }
}

static permission_search search_permission(const warehouse_session *session, const char *permission,
                                           const catalog_object *object) {
    const catalog_object *schema = object ? schema_of(session, object) : NULL;
    permission_search search = {
        .permission = permission,
        .at_database = database_equivalent(permission, object),
        .object = object ? object->id : 0,
        .schema = schema ? schema->id : 0,
    };
    g_autoptr(GPtrArray) names = principal_with_roles(session, security_user(session));
    for (guint i = 0; i < names->len; i++) {
        search_principal(session, names->pdata[i], &search);
    }
    return search;
}

// Nothing can be denied to an owner.
static bool is_owner(const warehouse_session *session, const catalog_object *object) {
    if (principal_is_dbo(security_user(session))) {
        return true;
    }
    bool is_temporary = object && object->kind == CATALOG_TABLE &&
                        (object->name[0] == '#' || object->name[0] == '@' || !object->schema);
    return is_temporary ||
           (object && security_is_member(session, security_owner(session, object), NULL));
}

bool permission_is_held(const warehouse_session *session, const char *permission,
                        const catalog_object *object, bool to_pass_on) {
    if (is_owner(session, object)) {
        return true;
    }
    permission_search search = search_permission(session, permission, object);
    if (!to_pass_on) {
        return search.granted && !search.denied;
    }
    return search.may_pass_on || security_is_member(session, "db_securityadmin", NULL) ||
           permission_is_held(session, "CONTROL", object, false);
}

// A module reaches its owner's data unchecked, but not its definitions.
static bool is_chained(const warehouse_session *session, const char *permission,
                       const catalog_object *object, const catalog_object *through) {
    static const char *const chained[] = {"SELECT", "INSERT", "UPDATE", "DELETE", "EXECUTE", NULL};
    return object && through && g_strv_contains(chained, permission) &&
           catalog_names_match(session->store, security_owner(session, object),
                               security_owner(session, through));
}

static void describe_refusal(const warehouse_session *session, const char *permission,
                             const catalog_object *object, weft_error *err) {
    if (object && object->kind == CATALOG_SCHEMA) {
        tsql_error(err, WEFT_DENIED, 2760,
                   "The %s permission was denied on the schema '%s', database '%s'.", permission,
                   object->name, session->name);
    } else if (object && object->schema) {
        bool defines = strcmp(permission, "ALTER") == 0;
        tsql_error(err, WEFT_DENIED, defines ? 1088 : 229,
                   "The %s permission was denied on the object '%s', database '%s', schema '%s'.",
                   permission, object->name, session->name, object->schema);
    } else if (object) {
        tsql_error(err, WEFT_DENIED, 15151, "The %s permission was denied on '%s', database '%s'.",
                   permission, object->name, session->name);
    } else if (g_str_has_prefix(permission, "CREATE ")) {
        tsql_error(err, WEFT_DENIED, 262, "%s permission denied in database '%s'.", permission,
                   session->name);
    } else {
        bool is_bulk = g_str_has_prefix(permission, "ADMINISTER");
        tsql_error(err, WEFT_DENIED, is_bulk ? 4834 : 15247, "%s It needs %s on the database '%s'.",
                   is_bulk ? "You do not have permission to use the bulk load statement."
                           : "User does not have permission to perform this action.",
                   permission, session->name);
    }
    if (err->server.number == 229 || err->server.number == 262) {
        err->server.severity = DENIED_SEVERITY;
    }
}

// Such as " ON SCHEMA::[dbo]". The caller frees it.
static char *on_clause(const catalog_object *object) {
    if (!object) {
        return g_strdup("");
    }
    const char *class = "DATABASE SCOPED CREDENTIAL";
    if (object->kind == CATALOG_PRINCIPAL) {
        class = json_text(object->details, "type", "USER");
    } else if (object->kind <= CATALOG_TYPE) {
        class = object->kind == CATALOG_SCHEMA ? "SCHEMA"
                : object->kind == CATALOG_TYPE ? "TYPE"
                                               : "OBJECT";
    }
    return object->schema
               ? g_strdup_printf(" ON %s::[%s].[%s]", class, object->schema, object->name)
               : g_strdup_printf(" ON %s::[%s]", class, object->name);
}

weft_status security_require(const warehouse_session *session, const char *permission,
                             const catalog_object *object, const catalog_object *through,
                             weft_error *err) {
    if (permission_is_held(session, permission, object, false) ||
        is_chained(session, permission, object, through)) {
        return WEFT_OK;
    }
    describe_refusal(session, permission, object, err);
    const char *user = security_user(session);
    if (search_permission(session, permission, object).denied) {
        return error_hint(err, "a DENY to %s, or to one of its roles, outranks any GRANT", user);
    }
    g_autofree char *on = on_clause(object);
    return error_hint(err, "GRANT %s%s TO [%s];", permission, on, user);
}
