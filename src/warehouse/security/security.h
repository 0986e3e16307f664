// Users, roles and permissions, beyond what session.h declares.
//
// A CATALOG_PRINCIPAL's details are {type: "USER" or "ROLE", defaultSchema, roles: [names],
// permissions: [{permission, on, state}]}. `on` is an object's id, or 0 for the database, and
// `state` is GRANT, GRANT_WITH_GRANT_OPTION or DENY. dbo and the fixed roles are not stored, and
// public only once it has been given something.
#pragma once
#include "warehouse/session.h"

// The user whose permissions count.
const char *security_user(const warehouse_session *session);
// Where that user's names without a schema lead first.
const char *security_default_schema(const warehouse_session *session);
// The owner of a schema, or of the schema that an object lies in.
const char *security_owner(const warehouse_session *session, const catalog_object *object);
// Fails unless the current user exists and may connect.
MUST_USE weft_status security_check_login(const warehouse_session *session, weft_error *err);
// Fails unless the current user may drop an object of any kind, and no principal or external
// object depends on it.
MUST_USE weft_status security_check_drop(statement_run *run, const catalog_object *object,
                                         weft_error *err);

// The roles that every database has, ending in a NULL name. Their lists have commas between them.
typedef struct {
    const char *name;
    const char *grants;
    const char *denies;
} security_fixed_role;
extern const security_fixed_role security_fixed_roles[];
