// Users and roles: making them, membership, and acting as another.
#include "warehouse/security/internal.h"

#include <string.h>

enum { DEEPEST_IMPERSONATION = 32 };

const security_fixed_role security_fixed_roles[] = {
    {"public", "CONNECT", NULL},
    {"db_owner", "CONTROL", NULL},
    {"db_accessadmin", "ALTER ANY USER,CREATE SCHEMA", NULL},
    {"db_securityadmin", "ALTER ANY ROLE,CREATE SCHEMA,VIEW DEFINITION", NULL},
    {"db_ddladmin",
     "ALTER ANY SCHEMA,CREATE TABLE,CREATE VIEW,CREATE PROCEDURE,CREATE FUNCTION,CREATE SYNONYM,"
     "CREATE TYPE,REFERENCES,ALTER ANY EXTERNAL DATA SOURCE,ALTER ANY EXTERNAL FILE FORMAT",
     NULL},
    {"db_backupoperator", "BACKUP DATABASE,BACKUP LOG,CHECKPOINT", NULL},
    {"db_datareader", "SELECT", NULL},
    {"db_datawriter", "INSERT,UPDATE,DELETE", NULL},
    {"db_denydatareader", NULL, "SELECT"},
    {"db_denydatawriter", NULL, "INSERT,UPDATE,DELETE"},
    {"db_exporter",
     "CREATE TABLE,ALTER ANY SCHEMA,ALTER ANY EXTERNAL DATA SOURCE,ALTER ANY EXTERNAL FILE FORMAT",
     NULL},
    // A dedicated pool's resource classes only share out memory.
    {"mediumrc", NULL, NULL},
    {"largerc", NULL, NULL},
    {"xlargerc", NULL, NULL},
    {"staticrc10", NULL, NULL},
    {"staticrc20", NULL, NULL},
    {"staticrc30", NULL, NULL},
    {"staticrc40", NULL, NULL},
    {"staticrc50", NULL, NULL},
    {"staticrc60", NULL, NULL},
    {"staticrc70", NULL, NULL},
    {"staticrc80", NULL, NULL},
    {NULL, NULL, NULL},
};

const security_fixed_role *principal_fixed_role(const char *name) {
    for (const security_fixed_role *role = security_fixed_roles; role->name; role++) {
        if (g_ascii_strcasecmp(role->name, name) == 0) {
            return role;
        }
    }
    return NULL;
}

const catalog_object *principal_find(const warehouse_session *session, const char *name) {
    const security_fixed_role *fixed = principal_fixed_role(name);
    return catalog_find(session->store, CATALOG_PRINCIPAL, NULL, fixed ? fixed->name : name);
}

bool principal_is_dbo(const char *name) {
    return g_ascii_strcasecmp(name, "dbo") == 0;
}

static bool has_type(const catalog_object *principal, const char *type) {
    return principal && strcmp(json_text(principal->details, "type", ""), type) == 0;
}

const char *security_user(const warehouse_session *session) {
    const GPtrArray *users = session->users;
    return users && users->len ? users->pdata[users->len - 1] : "dbo";
}

const char *security_default_schema(const warehouse_session *session) {
    const char *name = security_user(session);
    const catalog_object *user = principal_is_dbo(name) ? NULL : principal_find(session, name);
    return json_text(user ? user->details : NULL, "defaultSchema", "dbo");
}

static bool has_name(const warehouse_session *session, const GPtrArray *names, const char *name) {
    const security_fixed_role *fixed = principal_fixed_role(name);
    for (guint i = 0; i < names->len; i++) {
        if (catalog_names_match(session->store, names->pdata[i], fixed ? fixed->name : name)) {
            return true;
        }
    }
    return false;
}

GPtrArray *principal_with_roles(const warehouse_session *session, const char *name) {
    GPtrArray *names = g_ptr_array_new();
    g_ptr_array_add(names, (char *)name);
    g_ptr_array_add(names, principal_is_dbo(name) ? "db_owner" : "public");
    for (guint i = 0; i < names->len; i++) {
        const catalog_object *principal = principal_find(session, names->pdata[i]);
        JSON_EACH_ITEM (role, json_member(principal ? principal->details : NULL, "roles")) {
            if (!has_name(session, names, json_object_get_string(role))) {
                g_ptr_array_add(names, (char *)json_object_get_string(role));
            }
        }
    }
    return names;
}

bool security_is_member(const warehouse_session *session, const char *role, const char *user) {
    g_autoptr(GPtrArray) names =
        principal_with_roles(session, user ? user : security_user(session));
    return g_ascii_strcasecmp(role, "public") == 0 || has_name(session, names, role);
}

weft_status principal_not_found(const char *kind, const char *name, weft_error *err) {
    return tsql_error(err, WEFT_NOT_FOUND, 15151,
                      "Cannot find the %s '%s', because it does not exist or you do not have "
                      "permission.",
                      kind, name);
}

weft_status security_check_login(const warehouse_session *session, weft_error *err) {
    const char *name = security_user(session);
    if (!principal_is_dbo(name) && !has_type(principal_find(session, name), "USER")) {
        tsql_error(err, WEFT_DENIED, 18456, "Login failed for user '%s'.", name);
        return error_hint(err,
                          "the database '%s' has no such user: CREATE USER [%s] WITHOUT LOGIN;",
                          session->name, name);
    }
    return security_require(session, "CONNECT", NULL, NULL, err);
}

weft_status principal_create(statement_run *run, const char *name, const char *type,
                             const char *default_schema, const catalog_object **out,
                             weft_error *err) {
    g_autoptr(json_object) details = json_object_new_object();
    json_set_text(details, "type", type);
    json_set_text(details, "defaultSchema", default_schema);
    catalog_object principal = {
        .kind = CATALOG_PRINCIPAL,
        .name = name,
        .created = run->now,
        .modified = run->now,
        .details = details,
    };
    return catalog_put(run->session->store, &principal, out, err);
}

weft_status principal_change(statement_run *run, const catalog_object *principal,
                             const char *member, json_object *value, weft_error *err) {
    g_autoptr(json_object) details = json_copy(principal->details);
    json_set(details, member, value);
    catalog_object changed = *principal;
    changed.details = details;
    return catalog_put(run->session->store, &changed, NULL, err);
}

weft_status security_create_principal(statement_run *run, weft_error *err) {
    const tsql_statement *syntax = run->syntax;
    const char *name = syntax->name.object;
    if (strcmp(syntax->text, "LOGIN") == 0) {
        // Logins belong to a server. Here the binding names the user, so none is ever consulted.
        return security_require(run->session, "CONTROL", NULL, NULL, err);
    }
    bool is_user = strcmp(syntax->text, "USER") == 0;
    TRY(security_require(run->session, is_user ? "CREATE USER" : "CREATE ROLE", NULL, NULL, err));
    if (principal_is_dbo(name) || principal_fixed_role(name) ||
        principal_find(run->session, name)) {
        return tsql_error(err, WEFT_EXISTS, 15023,
                          "User, group, or role '%s' already exists in the current database.",
                          name);
    }
    return principal_create(run, name, syntax->text,
                            tsql_option_text(syntax->options, "DEFAULT_SCHEMA", NULL), NULL, err);
}

// Gives the role's name as the database spells it.
static weft_status check_role_change(const warehouse_session *session, const char **role,
                                     weft_error *err) {
    const security_fixed_role *fixed = principal_fixed_role(*role);
    const catalog_object *own = fixed ? NULL : principal_find(session, *role);
    if (!fixed && !has_type(own, "ROLE")) {
        return principal_not_found("role", *role, err);
    }
    *role = fixed ? fixed->name : own->name;
    if (strcmp(*role, "public") == 0) {
        return tsql_error(err, WEFT_INVALID, 15081,
                          "Membership of the public role cannot be changed.");
    }
    return security_require(session, fixed ? "CONTROL" : "ALTER", own, NULL, err);
}

weft_status security_set_member(statement_run *run, const char *role, const char *member,
                                bool is_member, weft_error *err) {
    const warehouse_session *session = run->session;
    TRY(check_role_change(session, &role, err));
    if (principal_is_dbo(member) || principal_fixed_role(member)) {
        return tsql_error(err, WEFT_INVALID, 15405, "Cannot use the special principal '%s'.",
                          member);
    }
    const catalog_object *principal = principal_find(session, member);
    if (!principal) {
        return principal_not_found("principal", member, err);
    }
    if (is_member && security_is_member(session, principal->name, role)) {
        return tsql_error(err, WEFT_INVALID, 15413, "Cannot make a role a member of itself.");
    }
    json_object *roles = json_object_new_array();
    JSON_EACH_ITEM (other, json_member(principal->details, "roles")) {
        if (strcmp(json_object_get_string(other), role) != 0) {
            json_object_array_add(roles, json_copy(other));
        }
    }
    if (is_member) {
        json_object_array_add(roles, json_object_new_string(role));
    }
    return principal_change(run, principal, "roles", roles, err);
}

weft_status security_alter_role(statement_run *run, weft_error *err) {
    const tsql_statement *syntax = run->syntax;
    return security_set_member(run, syntax->name.object, syntax->other_name.object,
                               strcmp(syntax->text, "ADD") == 0, err);
}

static const char *impersonated_name(statement_run *run) {
    const tsql_expression *syntax = run->syntax->value;
    if (syntax->kind != TSQL_VARIABLE) {
        return syntax->text;
    }
    const warehouse_variable *variable = session_variable(run->session, syntax->text);
    if (!variable || variable->value.is_null || !tsql_value_has_bytes(variable->value)) {
        return "";
    }
    return arena_copy(run->memory, variable->value.bytes.data, variable->value.bytes.length);
}

weft_status security_execute_as(statement_run *run, weft_error *err) {
    warehouse_session *session = run->session;
    GPtrArray *users = session->users;
    if (users->len > DEEPEST_IMPERSONATION) {
        return tsql_error(err, WEFT_LIMIT, 15159, "Maximum impersonation nesting level exceeded.");
    }
    if (strcmp(run->syntax->text, "CALLER") == 0) {
        const catalog_object *module = session->frame->module;
        const tsql_option *options = module && module->syntax ? module->syntax->options : NULL;
        bool switched =
            users->len > 1 &&
            g_ascii_strcasecmp(tsql_option_text(options, "EXECUTE AS", "CALLER"), "CALLER") != 0;
        g_ptr_array_add(users, g_strdup(users->pdata[users->len - (switched ? 2 : 1)]));
        return WEFT_OK;
    }
    const char *name = impersonated_name(run);
    const catalog_object *user = principal_find(session, name);
    if (!principal_is_dbo(name) && !has_type(user, "USER")) {
        return tsql_error(err, WEFT_NOT_FOUND, 15517,
                          "Cannot execute as the database principal because the principal \"%s\" "
                          "does not exist, or is no user.",
                          name);
    }
    bool is_self = catalog_names_match(session->store, name, security_user(session));
    if (!is_self && security_require(session, user ? "IMPERSONATE" : "CONTROL", user, NULL, err)) {
        err->server.number = 15517;
        return err->code;
    }
    g_ptr_array_add(users, g_strdup(user ? user->name : "dbo"));
    return WEFT_OK;
}

weft_status security_revert(statement_run *run, G_GNUC_UNUSED weft_error *err) {
    GPtrArray *users = run->session->users;
    if (users->len > 1) {
        g_ptr_array_remove_index(users, users->len - 1);
    }
    return WEFT_OK;
}
