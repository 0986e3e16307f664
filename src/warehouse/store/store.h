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
    bool is_not_enforced; // It is disabled too.
    bool ignores_duplicates;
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

// They bracket all use of the calls below, and may nest. Outside a transaction, the file may go to
// another process between uses or during store_enter. Each store_enter shows the newest catalogue.
MUST_USE weft_status store_enter(store_connection *store, weft_error *err);
void store_leave(store_connection *store);
// Sleeps between them, and meanwhile does not keep the file from another process.
MUST_USE weft_status store_sleep(store_connection *store, int64_t microseconds, weft_error *err);
duck_session *store_duck(store_connection *store);

// Waits for the database's turn to write, unless only temporary tables will be written.
// Calling it again does nothing, but for taking that turn.
MUST_USE weft_status store_begin(store_connection *store, bool only_temporary, weft_error *err);
// That only marks a transaction as open. This comes before a write to a private table.
MUST_USE weft_status store_begin_private(store_connection *store, weft_error *err);
// Takes the turn and shows the catalogue, but the rows are up to date only after store_begin.
MUST_USE weft_status store_take_turn(store_connection *store, weft_error *err);
// Runs the last statement of a transaction. If it is the only one, it may be committed at once,
// with other connections'. An INSERT's `sql` may end in VALUES and have `rows`, and then *count is
// not set.
MUST_USE weft_status store_run_whole(store_connection *store, const char *sql, const char *rows,
                                     int64_t *count, weft_error *err);
bool store_in_transaction(const store_connection *store);
// Durable when it returns. Fails, having rolled back, if DuckDB had given the transaction up.
MUST_USE weft_status store_commit(store_connection *store, weft_error *err);
// Table variables keep their rows.
void store_rollback(store_connection *store);

// Makes a table variable's present rows those that a rollback leaves it with.
MUST_USE weft_status store_keep_rows(store_connection *store, const catalog_object *table,
                                     weft_error *err);
// As warehouse_claim_key.
MUST_USE weft_status store_claim_key(store_connection *store, const char *key, int64_t *rows,
                                     bool *was_there, weft_error *err);

// The built-in schemas have SQL Server's ids.
enum { CATALOG_DBO = 1, CATALOG_GUEST, CATALOG_INFORMATION_SCHEMA, CATALOG_SYS };

// `schema` is NULL for a kind that lies in none. Any kind from CATALOG_TABLE to CATALOG_SEQUENCE
// finds all of those. Case counts if it does in the database's collation. NULL if there is none.
const catalog_object *catalog_find(store_connection *store, catalog_kind kind, const char *schema,
                                   const char *name);
const catalog_object *catalog_by_id(store_connection *store, int64_t id);
// All but temporary tables, by id. The array lasts as the objects do.
const GPtrArray *catalog_objects(store_connection *store);
// The triggers of a table or a view, and the tables whose foreign keys refer to it. The caller
// frees the array.
GPtrArray *catalog_dependents(store_connection *store, const catalog_object *table);
// Stores a copy, in a transaction: a new object if its id is 0. It gives ids to constraints that
// have none, sets the times and `storage`, and runs no DDL. A foreign key to table 0 refers to the
// table itself. `out` may be NULL.
MUST_USE weft_status catalog_put(store_connection *store, const catalog_object *object,
                                 const catalog_object **out, weft_error *err);
// Drops a table's rows too.
MUST_USE weft_status catalog_remove(store_connection *store, const catalog_object *object,
                                    weft_error *err);
bool catalog_names_match(const store_connection *store, const char *left, const char *right);

// Sets a column's `has_trailing_blanks`, in a transaction.
MUST_USE weft_status catalog_note_blanks(store_connection *store, const catalog_object *table,
                                         int column, weft_error *err);

// Whether only one connection sees it: a #table or a table variable, but not a ##table.
static inline bool catalog_is_private(const catalog_object *object) {
    return object->id < 0;
}
// Makes an empty table. Its name says whether it is temporary, and `depth` is that of its frame.
MUST_USE weft_status catalog_create_table(store_connection *store, const catalog_object *table,
                                          int depth, const catalog_object **out, weft_error *err);
// The newest temporary table of this name, # included, that the connection sees; or NULL.
const catalog_object *catalog_find_temporary(store_connection *store, const char *name);
// The connection's #tables. The caller frees the array.
GPtrArray *catalog_temporaries(store_connection *store);
int catalog_depth_of(const store_connection *store, const catalog_object *private_table);
// Drops the temporary tables and table variables that were made by frames this deep or deeper.
void catalog_drop_temporaries(store_connection *store, int depth);

// The last value of a table's identity column. False if it has given none.
MUST_USE weft_status store_current_identity(store_connection *store, const catalog_object *table,
                                            bool *has_value, int64_t *out, weft_error *err);
// The value that the identity column gives next, in the turn to write.
decimal_digits store_next_identity(store_connection *store, const catalog_object *table);
// Notes that it has given `value`, unless it is already past that. No rollback undoes this.
MUST_USE weft_status store_pass_identity(store_connection *store, const catalog_object *table,
                                         int64_t value, weft_error *err);
// Changes the `details` of a table or a sequence so that, once it is put, it counts afresh: from
// `start` if that is not NULL, which counts as given if `is_given`.
void store_restart_counter(json_object *details, const int64_t *start, bool is_given);
// A sequence's type is that of its one column. Its `details` have start, increment, minimum,
// maximum and cycle. False if it has given no value.
bool store_current_value(store_connection *store, const catalog_object *sequence, int64_t *out);
// Safe from any thread.
MUST_USE weft_status store_next_value(store_connection *store, const catalog_object *sequence,
                                      int64_t *out, weft_error *err);
