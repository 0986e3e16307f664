// A database's file: its lease, its transactions, and the catalogue, which weft keeps itself.
//
// DuckDB knows a table only as t<id> and a column as c<id>, so names, their case and renaming
// never reach it. The catalogue lies in the same file and changes in the same transactions.
#pragma once
#include "base/json.h"
#include "duck/duck.h"
#include "tsql/tsql.h"
#include "warehouse/types.h"

typedef enum {
    CATALOG_SCHEMA,
    // These share the names of a schema.
    CATALOG_TABLE,
    CATALOG_EXTERNAL_TABLE,
    CATALOG_VIEW,
    CATALOG_PROCEDURE,
    CATALOG_FUNCTION,
    CATALOG_TRIGGER,
    CATALOG_SYNONYM,
    CATALOG_SEQUENCE,
    // Each of these has names of its own.
    CATALOG_TYPE,
    CATALOG_PRINCIPAL, // A user or a role.
    CATALOG_MASTER_KEY,
    CATALOG_CREDENTIAL,
    CATALOG_DATA_SOURCE,
    CATALOG_FILE_FORMAT,
    CATALOG_NOTE, // weft's own: what was deployed, what a load must clear away.
} catalog_kind;

typedef struct {
    int id; // From 1, and never used again in its table.
    const char *name;
    tsql_type type;
    bool nullable;
    bool is_identity;
    int64_t seed, increment;
    const char *computed; // T-SQL; NULL for a stored column.
    // Whether a value that ends in a blank was ever stored. If not, comparing needs no trimming.
    bool has_trailing_blanks;
} catalog_column;

typedef struct {
    int64_t id;
    tsql_constraint_kind kind;
    const char *name;
    size_t count;
    const int *columns; // Their ids.
    const char *text;   // The T-SQL of a check, a default or a filter; may be NULL.
    int64_t referenced_table;
    const int *referenced_columns;
    tsql_foreign_action on_delete, on_update;
    bool is_index, is_disabled;
} catalog_constraint;

// Never changes: an ALTER puts a new one in its place. It stays readable until the outermost
// statement of the connection has ended.
typedef struct {
    int64_t id; // OBJECT_ID.
    catalog_kind kind;
    const char *schema; // NULL for what lies in none.
    const char *name;
    int64_t parent;            // A trigger's table.
    int64_t created, modified; // In ticks.
    const char *storage;       // A table's name in DuckDB's SQL.
    size_t column_count;       // Of a table, an external table, a view or a type.
    const catalog_column *columns;
    size_t constraint_count;
    const catalog_constraint *constraints;
    const char *definition;       // The CREATE statement of a module, synonym or type; else NULL.
    const tsql_statement *syntax; // The same, parsed.
    const json_object *details;   // All else, in the shape that its kind's owner gives it.
} catalog_object;

// One session's connection. All of a process's connections to a file share one DuckDB.
typedef struct store_connection store_connection;

// `folder` holds the database. It is created with `settings`, such as its collation, if it is new.
MUST_USE weft_status store_connect(const char *folder, const json_object *settings, weft_task *task,
                                   store_connection **out, weft_error *err);
void store_disconnect(store_connection *store);
// Those that it was created with.
const json_object *store_settings(const store_connection *store);

// They bracket all use of the calls below, and may nest. Between uses, and outside a transaction,
// the file may go to another process. Each store_enter shows the newest catalogue.
MUST_USE weft_status store_enter(store_connection *store, weft_error *err);
void store_leave(store_connection *store);
duck_session *store_duck(store_connection *store);

// Waits for the database's turn to write, unless only temporary tables will be written.
// Calling it again does nothing, but for taking that turn.
MUST_USE weft_status store_begin(store_connection *store, bool only_temporary, weft_error *err);
bool store_in_transaction(const store_connection *store);
// Durable when it returns. Fails, having rolled back, if DuckDB had given the transaction up.
MUST_USE weft_status store_commit(store_connection *store, weft_error *err);
// Table variables keep their rows.
void store_rollback(store_connection *store);

// `schema` is NULL for a kind that lies in none. Any kind from CATALOG_TABLE to CATALOG_SEQUENCE
// finds all of those. Case counts if it does in the database's collation. NULL if there is none.
const catalog_object *catalog_find(store_connection *store, catalog_kind kind, const char *schema,
                                   const char *name);
const catalog_object *catalog_by_id(store_connection *store, int64_t id);
// All but temporary tables, by id. The array lasts as the objects do.
const GPtrArray *catalog_objects(store_connection *store);
// Stores a copy, in a transaction: a new object if its id is 0. It runs no DDL. `out` may be NULL.
MUST_USE weft_status catalog_put(store_connection *store, const catalog_object *object,
                                 const catalog_object **out, weft_error *err);
// Drops a table's rows too.
MUST_USE weft_status catalog_remove(store_connection *store, const catalog_object *object,
                                    weft_error *err);
bool catalog_names_match(const store_connection *store, const char *left, const char *right);

// The newest temporary table of this name, # included, that the connection has; or NULL.
const catalog_object *catalog_find_temporary(store_connection *store, const char *name);
// Drops the temporary tables and table variables that were made by frames this deep or deeper.
void catalog_drop_temporaries(store_connection *store, int depth);

// The last value of a table's identity column. False if it has given none.
MUST_USE weft_status store_current_identity(store_connection *store, const catalog_object *table,
                                            bool *has_value, int64_t *out, weft_error *err);
// Safe from any thread.
MUST_USE weft_status store_next_value(store_connection *store, const catalog_object *sequence,
                                      int64_t *out, weft_error *err);
