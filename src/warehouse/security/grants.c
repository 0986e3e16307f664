// GRANT, DENY and REVOKE, and who may drop what.
#include "warehouse/security/internal.h"

#include <string.h>

static weft_status find_securable(statement_run *run, const catalog_object **out, weft_error *err) {
    static const struct {
        const char *class;
        catalog_kind kind;
    } classes[] = {
        {"OBJECT", CATALOG_TABLE},   {"SCHEMA", CATALOG_SCHEMA},
        {"TYPE", CATALOG_TYPE},      {"USER", CATALOG_PRINCIPAL},
        {"ROLE", CATALOG_PRINCIPAL}, {"DATABASE SCOPED CREDENTIAL", CATALOG_CREDENTIAL},
    };
    const tsql_statement *syntax = run->syntax;
    const char *class = syntax->on ? syntax->on : syntax->name.object ? "OBJECT" : "DATABASE";
    if (strcmp(class, "DATABASE") == 0) {
        return WEFT_OK;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(classes); i++) {
        if (strcmp(classes[i].class, class) != 0) {
            continue;
        }
        catalog_kind kind = classes[i].kind;
        const char *schema = syntax->name.schema;
        if (!schema && (kind == CATALOG_TABLE || kind == CATALOG_TYPE)) {
            schema = security_default_schema(run->session);
        }
        *out = catalog_find(run->session->store, kind, schema, syntax->name.object);
        g_autofree char *word = g_ascii_strdown(class, -1);
        return *out ? WEFT_OK
                    : principal_not_found(word, tsql_name_text(&syntax->name, run->memory), err);
    }
    return error_set(err, WEFT_UNSUPPORTED, "weft keeps no permissions on a %s", class);
}

static weft_status find_grantee(statement_run *run, const char *name, const catalog_object **out,
                                weft_error *err) {
    *out = principal_find(run->session, name);
    if (*out) {
        return WEFT_OK;
    }
    if (g_ascii_strcasecmp(name, "public") == 0) {
        return principal_create(run, "public", "ROLE", NULL, out, err);
    }
    return principal_fixed_role(name)
               ? tsql_error(err, WEFT_INVALID, 4617,
                            "Cannot grant, deny or revoke permissions to or from special roles.")
               : principal_not_found("user", name, err);
}

// What an entry's state becomes; NULL removes it.
static const char *next_state(const tsql_statement *syntax, const char *before) {
    bool with_option = syntax->with_grant_option;
    bool could_pass_on = g_strcmp0(before, "GRANT_WITH_GRANT_OPTION") == 0;
    if (strcmp(syntax->text, "GRANT") == 0) {
        return with_option || could_pass_on ? "GRANT_WITH_GRANT_OPTION" : "GRANT";
    }
    if (strcmp(syntax->text, "DENY") == 0) {
        return "DENY";
    }
    return !with_option ? NULL : could_pass_on ? "GRANT" : before;
}

static weft_status set_permission(statement_run *run, const char *grantee, const char *permission,
                                  int64_t on, weft_error *err) {
    if (principal_is_dbo(grantee)) {
        session_say(run->session, "Cannot grant, deny, or revoke permissions to dbo.");
        return WEFT_OK;
    }
    const catalog_object *principal = NULL;
    TRY(find_grantee(run, grantee, &principal, err));
    json_object *entries = json_object_new_array();
    const char *before = NULL;
    JSON_EACH_ITEM (entry, json_member(principal->details, "permissions")) {
        int64_t place = json_integer(entry, "on", 0);
        if (place == on && strcmp(json_text(entry, "permission", ""), permission) == 0) {
            before = json_text(entry, "state", NULL);
        } else if (place == 0 || catalog_by_id(run->session->store, place)) {
            json_object_array_add(entries, json_copy(entry));
        }
    }
    const char *state = next_state(run->syntax, before);
    if (state) {
        json_object *entry = json_object_new_object();
        json_set_text(entry, "permission", permission);
        json_set_integer(entry, "on", on);
        json_set_text(entry, "state", state);
        json_object_array_add(entries, entry);
    }
    return principal_change(run, principal, "permissions", entries, err);
}

static weft_status grant_one(statement_run *run, const char *name, const catalog_object *object,
                             weft_error *err) {
    const permission_kind *kind = permission_named(strcmp(name, "EXEC") == 0 ? "EXECUTE" : name);
    if (!kind) {
        return error_set(err, WEFT_UNSUPPORTED, "weft does not know the permission %s", name);
    }
    if (!(kind->places & permission_place_of(object))) {
        return tsql_error(err, WEFT_INVALID, 4606,
                          "Granted or revoked privilege %s is not compatible with object.", name);
    }
    if (!permission_is_held(run->session, kind->name, object, true)) {
        tsql_error(err, WEFT_DENIED, 4613, "Grantor does not have GRANT permission.");
        return error_hint(err, "%s needs CONTROL, or %s WITH GRANT OPTION",
                          security_user(run->session), kind->name);
    }
    for (const tsql_word *grantee = run->syntax->columns; grantee; grantee = grantee->next) {
        TRY(set_permission(run, grantee->text, kind->name, object ? object->id : 0, err));
    }
    return WEFT_OK;
}

static const char *const *permissions_of_all(const catalog_object *object) {
    static const char *const of_database[] = {
        "BACKUP DATABASE", "BACKUP LOG", "CREATE FUNCTION", "CREATE PROCEDURE", "CREATE TABLE",
        "CREATE VIEW",     NULL};
    static const char *const of_table[] = {"DELETE", "INSERT", "REFERENCES",
                                           "SELECT", "UPDATE", NULL};
    static const char *const of_procedure[] = {"EXECUTE", NULL};
    static const char *const of_function[] = {"EXECUTE", "REFERENCES", "SELECT", NULL};
    return !object                             ? of_database
           : object->kind == CATALOG_PROCEDURE ? of_procedure
           : object->kind == CATALOG_FUNCTION  ? of_function
                                               : of_table;
}

weft_status security_grant(statement_run *run, weft_error *err) {
    const catalog_object *object = NULL;
    TRY(find_securable(run, &object, err));
    for (const tsql_option *option = run->syntax->options; option; option = option->next) {
        if (option->nested) {
            error_describe(err, WEFT_UNSUPPORTED, "weft keeps no permissions on single columns");
            return error_hint(err, "grant %s on a view of those columns", option->name);
        }
        bool is_all = strcmp(option->name, "ALL") == 0 || g_str_has_prefix(option->name, "ALL ");
        const char *const one[] = {option->name, NULL};
        for (const char *const *name = is_all ? permissions_of_all(object) : one; *name; name++) {
            TRY(grant_one(run, *name, object, err));
        }
    }
    return WEFT_OK;
}

static weft_status require_drop(const warehouse_session *session, const catalog_object *object,
                                weft_error *err) {
    switch (object->kind) {
    case CATALOG_MASTER_KEY:
    case CATALOG_CREDENTIAL:
        return security_require(session, "CONTROL", NULL, NULL, err);
    case CATALOG_DATA_SOURCE:
        return security_require(session, "ALTER ANY EXTERNAL DATA SOURCE", NULL, NULL, err);
    case CATALOG_FILE_FORMAT:
        return security_require(session, "ALTER ANY EXTERNAL FILE FORMAT", NULL, NULL, err);
    case CATALOG_PRINCIPAL:
        return security_require(session, "ALTER", object, NULL, err);
    case CATALOG_TRIGGER:
        return security_require(session, "ALTER", catalog_by_id(session->store, object->parent),
                                NULL, err);
    default:
        break;
    }
    if (permission_is_held(session, "CONTROL", object, false)) {
        return WEFT_OK;
    }
    const catalog_object *schema =
        object->schema ? catalog_find(session->store, CATALOG_SCHEMA, NULL, object->schema) : NULL;
    if (security_require(session, schema ? "ALTER" : "ALTER ANY SCHEMA", schema, NULL, err)) {
        err->server.number = 3701;
        return err->code;
    }
    return WEFT_OK;
}

// T-SQL's number for the refusal to drop `object` while `other` exists, or 0.
static int dependency_error(const warehouse_session *session, const catalog_object *object,
                            const catalog_object *other) {
    if (object->kind == CATALOG_PRINCIPAL && other->kind == CATALOG_SCHEMA) {
        return catalog_names_match(session->store, security_owner(session, other), object->name)
                   ? 15138
                   : 0;
    }
    if (object->kind == CATALOG_PRINCIPAL) {
        return other->kind == CATALOG_PRINCIPAL && other->id != object->id &&
                       security_is_member(session, object->name, other->name)
                   ? 15144
                   : 0;
    }
    JSON_EACH_ITEM (id, json_member(other->details, "externalUses")) {
        if (json_object_get_int64(id) == object->id) {
            return object->kind == CATALOG_MASTER_KEY   ? 15580
                   : object->kind == CATALOG_CREDENTIAL ? 33164
                                                        : 33165;
        }
    }
    return 0;
}

weft_status security_check_drop(statement_run *run, const catalog_object *object, weft_error *err) {
    const warehouse_session *session = run->session;
    TRY(require_drop(session, object, err));
    const GPtrArray *objects =
        object->kind >= CATALOG_PRINCIPAL ? catalog_objects(session->store) : NULL;
    for (guint i = 0; objects && i < objects->len; i++) {
        const catalog_object *other = objects->pdata[i];
        int number = dependency_error(session, object, other);
        if (number) {
            return tsql_error(err, WEFT_INVALID, number, "Cannot drop '%s', because %s '%s'.",
                              object->name,
                              number == 15138   ? "it owns the schema"
                              : number == 15144 ? "it has the member"
                                                : "it is used by",
                              other->name);
        }
    }
    return WEFT_OK;
}
