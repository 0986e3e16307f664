// A session, as the parts of the warehouse see it, and the statements that each part runs.
#pragma once
#include "tsql/tsql.h"
#include "warehouse/store/store.h"
#include "warehouse/warehouse.h"

// Whose rules apply where the services differ.
typedef enum { WAREHOUSE_SQL_SERVER, WAREHOUSE_FABRIC, WAREHOUSE_SYNAPSE } warehouse_flavour;

typedef struct {
    tsql_value value;            // Owns its bytes.
    const catalog_object *table; // For a table variable; else NULL.
} warehouse_variable;

// What SET changes. A procedure's changes end with it.
typedef struct {
    bool no_count, transaction_abort, no_ansi_warnings;
    int first_day;           // DATEFIRST.
    char date_order[4];      // DATEFORMAT, such as "mdy".
    int64_t most_rows;       // ROWCOUNT; 0 for all.
    int64_t identity_insert; // The table's id, or 0.
} warehouse_settings;

// One batch, procedure, function, trigger or piece of dynamic SQL that is running.
typedef struct warehouse_frame warehouse_frame;
struct warehouse_frame {
    warehouse_frame *caller;
    int depth;
    const catalog_object *module; // Its schema is searched first. NULL for a batch.
    GHashTable *variables;        // See session_variable.
    GHashTable *cursors;
    tsql_value scope_identity;
    // In a trigger; else NULL. The tables have the columns of the trigger's own.
    const catalog_object *inserted, *deleted;
    const bool *updated_columns;
};

// An error that a CATCH block is handling.
typedef struct warehouse_caught warehouse_caught;
struct warehouse_caught {
    weft_error error; // Its `server` member has the number, and so on.
    warehouse_caught *outer;
};

struct warehouse_session {
    const workspace *project;
    json_object *binding;
    weft_task *task;
    const char *name; // The database's.
    warehouse_flavour flavour;
    tsql_collation collation;
    store_connection *store;
    int id;           // @@SPID.
    GPtrArray *users; // Names. The last is the one whose permissions count; "dbo" has all.
    const warehouse_client *client;
    warehouse_frame *frame;
    warehouse_settings settings;
    const warehouse_caught *caught; // May be NULL.
    int transaction_count;
    bool doomed;       // The transaction can only be rolled back.
    int64_t row_count; // @@ROWCOUNT. A statement sets it.
    int last_error;
    int fetch_status;
    tsql_value identity;  // @@IDENTITY.
    int64_t random[2];    // RAND's state.
    json_object *context; // SESSION_CONTEXT: keys to text.
    // While a loader runs its statements, the store that URLs below this one mean. Borrowed.
    const char *lent_url;
    storage *lent_store;
    struct procedure_state *procedures;
};

// One execution of one statement.
typedef struct {
    warehouse_session *session;
    const tsql_statement *syntax;
    arena *memory; // Lasts until the statement, and any reader of its rows, has ended.
    GPtrArray *kept;
    int64_t now; // In ticks. The same all through the statement.
    int next_alias;
    void *data;                      // See session_write.
    bool owns_transaction;           // It began the one that it runs in, and will end it.
    struct scalar_known_call *calls; // scalar/'s, like the next.
    struct scalar_known_column *columns;
    GPtrArray *lakehouse_objects; // query/'s.
} statement_run;

// Releases `value` when the statement ends, latest first, and returns it.
void *statement_keep(statement_run *run, void *value, GDestroyNotify release);
const char *statement_print(statement_run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);

// A variable of the running frame, in any case; NULL if there is none.
warehouse_variable *session_variable(const warehouse_session *session, const char *name);
// Converts a value to the variable's type, as SET does.
MUST_USE weft_status session_assign(statement_run *run, const char *name, tsql_value value,
                                    weft_error *err);
// Sends a message, such as PRINT's, to the client.
void session_say(const warehouse_session *session, const char *text);
// A session on another embedded database of the workspace, which lasts as long as this one. *out
// is NULL if there is no such database.
MUST_USE weft_status session_other_database(warehouse_session *session, const char *name,
                                            warehouse_session **out, weft_error *err);

// The interpreter calls these, and they set `row_count`. One that writes is called inside a
// transaction, which is rolled back if it fails.
typedef weft_status statement_function(statement_run *run, weft_error *err);

// Runs `write` as a statement of its own, outside any script, in the open transaction or else in a
// new one. It finds `data` in its run. Its errors are ready for a client.
MUST_USE weft_status session_write(warehouse_session *session, statement_function *write,
                                   void *data, weft_error *err);

// modify/. modify_insert is not called for INSERT ... EXEC.
statement_function modify_insert, modify_update, modify_delete, modify_merge, modify_truncate;
// define/. define_module creates views, procedures, functions and triggers; define_drop drops
// objects of every kind.
statement_function define_table, define_select_into, define_alter_table, define_index,
    define_module, define_schema, define_transfer, define_synonym, define_sequence, define_type,
    define_drop, define_rename;
// external/
statement_function external_copy_into, external_bulk_insert, external_create_object,
    external_create_table;
// security/
statement_function security_create_principal, security_alter_role, security_grant,
    security_execute_as, security_revert;

// define/: a table variable's table, from a definition or a table type. The caller drops it.
MUST_USE weft_status define_variable_table(statement_run *run, const tsql_variable *variable,
                                           const catalog_object **out, weft_error *err);
// sp_rename; `kind` may be NULL.
MUST_USE weft_status define_rename_by_text(statement_run *run, const char *name,
                                           const char *new_name, const char *kind, weft_error *err);
// DBCC CHECKIDENT; `value` is NULL to only correct the counter.
MUST_USE weft_status define_reseed(statement_run *run, const char *table, const int64_t *value,
                                   weft_error *err);

// security/: fails with WEFT_DENIED, naming the permission, unless the current user has it on
// `object`, which may be a schema, or is NULL for the database. `through` is the view or procedure
// whose own text names the object, for ownership chaining; it may be NULL.
MUST_USE weft_status security_require(const warehouse_session *session, const char *permission,
                                      const catalog_object *object, const catalog_object *through,
                                      weft_error *err);
// Whether the user, or the current one for NULL, is in a role.
bool security_is_member(const warehouse_session *session, const char *role, const char *user);
MUST_USE weft_status security_set_member(statement_run *run, const char *role, const char *member,
                                         bool is_member, weft_error *err);

// procedure/: runs the body of a trigger.
MUST_USE weft_status procedure_fire_trigger(statement_run *run, const catalog_object *trigger,
                                            const catalog_object *inserted,
                                            const catalog_object *deleted,
                                            const bool *updated_columns, weft_error *err);
