// What the files of security/ share.
#pragma once
#include "warehouse/security/security.h"

typedef enum {
    ON_DATABASE = 1 << 0,
    ON_SCHEMA = 1 << 1,
    ON_OBJECT = 1 << 2,
    ON_OTHER = 1 << 3, // A principal, a type or a credential.
} permission_place;

typedef struct {
    const char *name;
    unsigned places;        // Where it can be granted.
    const char *implied_by; // Another permission at the same place, besides CONTROL; may be NULL.
} permission_kind;

// NULL if T-SQL has no such permission.
const permission_kind *permission_named(const char *name);
permission_place permission_place_of(const catalog_object *object);
// Whether the current user holds a permission, or with `to_pass_on` may grant it to others.
bool permission_is_held(const warehouse_session *session, const char *permission,
                        const catalog_object *object, bool to_pass_on);

const security_fixed_role *principal_fixed_role(const char *name);
// NULL for dbo and the fixed roles too.
const catalog_object *principal_find(const warehouse_session *session, const char *name);
bool principal_is_dbo(const char *name);
// The names of a principal and of all the roles that it is in, however deeply. It borrows them.
GPtrArray *principal_with_roles(const warehouse_session *session, const char *name);
// Stores a principal with one member of its details replaced. Takes over `value`.
MUST_USE weft_status principal_change(statement_run *run, const catalog_object *principal,
                                      const char *member, json_object *value, weft_error *err);
MUST_USE weft_status principal_create(statement_run *run, const char *name, const char *type,
                                      const char *default_schema, const catalog_object **out,
                                      weft_error *err);
weft_status principal_not_found(const char *kind, const char *name, weft_error *err);
