// The Delta log: what a table holds at a version, and transactions that change it. It deals in
// files; lakehouse/ deals in the rows inside them. A table is a store whose root holds _delta_log.
#pragma once
#include "base/json.h"
#include "base/schema.h"
#include "parquet/parquet.h"
#include "storage/storage.h"

// A data file of a table, as its `add` action gives it.
typedef struct {
    const char *path; // As the log has it: a URI, relative or absolute.
    int64_t size;
    int64_t rows; // Before deletions; -1 if unknown.
    // Text, or NULL for null, in the order of the snapshot's partition columns.
    const char **partition_values;
    const char *statistics;       // JSON text, by physical names; or NULL.
    json_object *deletion_vector; // The descriptor, or NULL.
} delta_file;

// One version of a table. Read-only, so threads may share it.
typedef struct {
    storage *store;
    int64_t version;
    data_field *schema;
    json_object *schema_json;   // With each column's metadata.
    json_object *configuration; // The table's properties.
    bool maps_by_id;            // Data files' columns are found by field id, not physical name.
    size_t partition_count;
    size_t *partition_columns; // Indexes into the schema.
    size_t file_count;
    delta_file **files; // In the order of their commits.
} delta_snapshot;

enum { DELTA_LATEST = -1 };

// WEFT_NOT_FOUND if there is no table; WEFT_UNSUPPORTED names a reader feature that weft lacks.
MUST_USE weft_status delta_load(storage *table, int64_t version, weft_task *task,
                                delta_snapshot **out, weft_error *err);
void delta_snapshot_free(delta_snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(delta_snapshot, delta_snapshot_free)

// Whether a property such as delta.enableChangeDataFeed or delta.enableDeletionVectors is true,
// and the table's protocol has the feature that it turns on.
bool delta_is_enabled(const delta_snapshot *snapshot, const char *property);

// The newest version that was committed at or before `time` (microseconds since 1970).
MUST_USE weft_status delta_version_at(storage *table, int64_t time, weft_task *task,
                                      int64_t *version, weft_error *err);
// The actions of one commit, as a JSON array, and when it was made. `actions` may be NULL.
MUST_USE weft_status delta_read_commit(storage *table, int64_t version, weft_task *task,
                                       json_object **actions, int64_t *time, weft_error *err);
// Opens a path as the log spells it. If the file is missing, the error says so by name.
MUST_USE weft_status delta_open_file(const delta_snapshot *snapshot, const char *path,
                                     weft_task *task, storage_input **out, weft_error *err);
// The rows that a deletion vector's descriptor deletes, as an ascending array of uint64_t.
MUST_USE weft_status delta_read_deletions(const delta_snapshot *snapshot,
                                          const json_object *descriptor, weft_task *task,
                                          GArray **rows, weft_error *err);

// A partition value of the log as a column of one row, and back; NULL is null. The caller frees.
MUST_USE weft_status delta_parse_partition_value(const char *text, const data_field *field,
                                                 arena *memory, column_vector *out,
                                                 weft_error *err);
char *delta_format_partition_value(const column_vector *column, size_t row);

typedef enum {
    DELTA_APPEND,
    DELTA_OVERWRITE,        // Replaces the rows and keeps the schema.
    DELTA_OVERWRITE_SCHEMA, // Replaces both.
    DELTA_REWRITE,          // Reads the table and removes files itself: upsert, update, delete.
    DELTA_REARRANGE,        // The same, but no row changes: optimize.
} delta_mode;

typedef struct {
    delta_mode mode;
    const char *operation; // For the history, such as "MERGE". NULL is "WRITE".
    // The columns that the writer brings; NULL if it brings none. A new table takes them, with
    // times as `string`, without void ones, and with zone-less timestamps as `timestamp` unless it
    // has the feature timestampNtz.
    const data_field *columns;
    name_match match;  // How they find the table's columns. A merge always ignores case.
    bool merge_schema; // Add those that the table lacks, instead of failing.
    const char *const *partition_by; // NULL-terminated names, or NULL to keep the table's.
    // Limits an overwrite to the partition with these values, by column name. May be NULL.
    const json_object *partition;
    const json_object *properties; // Table properties to set. May be NULL.
    const char *commit_key;        // See delta_find_key. May be NULL.
    // The caller has acted on the table's properties, or on its absence, so that even an append
    // conflicts with a commit that changes those.
    bool reads_metadata;
} delta_request;

// Readers see all of a transaction or none of it. Files may be added from several threads.
typedef struct delta_txn delta_txn;

// Reads the table, if it exists, and refuses a write that its features or schema do not allow.
MUST_USE weft_status delta_begin(storage *table, const delta_request *request, weft_task *task,
                                 delta_txn **out, weft_error *err);
// The table as it was read, or NULL if it is new.
const delta_snapshot *delta_txn_base(const delta_txn *txn);
// The table's schema, properties and partitioning as they will be. It lists no files.
const delta_snapshot *delta_txn_target(const delta_txn *txn);
// The columns of a data file: the target's, without partition columns and void ones.
const data_field *delta_txn_file_schema(const delta_txn *txn);
// For a column of the target, the index of the request's column that fills it, or -1.
int delta_txn_source_of(const delta_txn *txn, size_t column);
// What every row must satisfy, NOT NULL aside: an array of {name, expression} in Spark SQL for
// invariants and constraints, with `column` too where the expression generates that column.
const json_object *delta_txn_row_rules(const delta_txn *txn);

typedef enum { DELTA_DATA_FILE, DELTA_CHANGE_FILE } delta_file_kind;
typedef struct delta_new_file delta_new_file; // Belongs to its transaction.

// Starts a file with a fresh name. Write Parquet to *output, which the transaction owns.
MUST_USE weft_status delta_create_file(delta_txn *txn, delta_file_kind kind,
                                       const char *const *partition_values, delta_new_file **file,
                                       storage_output **output, weft_error *err);
// Publishes the file and adds it, with statistics from `summary`. A file of no rows is dropped.
MUST_USE weft_status delta_add_file(delta_txn *txn, delta_new_file *file,
                                    const parquet_summary *summary, weft_error *err);
// `file` is one of the base's.
void delta_remove_file(delta_txn *txn, const delta_file *file);
// Gives a file of the base a new deletion vector: all its deleted rows, ascending, as uint64_t.
MUST_USE weft_status delta_delete_rows(delta_txn *txn, const delta_file *file, const GArray *rows,
                                       int64_t file_rows, weft_error *err);
// The data files that the transaction has written.
void delta_txn_written(const delta_txn *txn, int64_t *files, int64_t *bytes);
// A figure for the history's operationMetrics.
void delta_set_metric(delta_txn *txn, const char *name, int64_t value);

// Never replaces a log entry. Retries past commits that do not affect this one; WEFT_CONFLICT means
// that one does, and that the caller should plan again from delta_begin. A transaction that changes
// nothing commits nothing, and gives the version that it read.
MUST_USE weft_status delta_commit(delta_txn *txn, int64_t *version, weft_error *err);
// Deletes the files of a transaction that certainly did not commit.
void delta_close(delta_txn *txn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(delta_txn, delta_close)

// Calls `attempt` again, after a random pause, each time that it fails with WEFT_CONFLICT.
typedef weft_status (*delta_attempt)(void *data, weft_error *err);
MUST_USE weft_status delta_retry(weft_task *task, delta_attempt attempt, void *data,
                                 weft_error *err);

// Checkpoints drop a commit key after this long, so an older run cannot safely be rerun.
enum { DELTA_KEY_DAYS = 30 };

typedef enum {
    DELTA_KEY_ABSENT,
    DELTA_KEY_COMMITTED,
    DELTA_KEY_SUPERSEDED, // Committed, but the table has since been overwritten or restored.
} delta_key_state;

// Settles an attempt whose outcome the history lacks: did a commit carry this key, and with how
// many rows (-1 if the log no longer says)? A table that does not exist holds no key.
MUST_USE weft_status delta_find_key(storage *table, const char *commit_key, weft_task *task,
                                    delta_key_state *state, int64_t *rows, weft_error *err);

// {version, rows, files, bytes, columns: [{name, type}], partitionColumns, protocol, properties}
MUST_USE weft_status delta_describe(const delta_snapshot *snapshot, weft_task *task,
                                    json_object **out, weft_error *err);
// Each commit's commitInfo with its `version` and `timestamp` (milliseconds), newest first.
MUST_USE weft_status delta_history(storage *table, int64_t limit, weft_task *task,
                                   json_object **out, weft_error *err);

typedef struct {
    int64_t retention; // In microseconds; -1 for the table's own, which is a week unless set.
    bool allow_short_retention; // Shorter than the table's own.
    bool dry_run;
    bool is_shortcut; // The table is another's, so it is refused.
} delta_vacuum_options;

// Deletes files that left the table longer ago than the retention, by the real clock. It follows no
// link and spares any running writer's files. The report is {dryRun, files: [path], bytes}.
MUST_USE weft_status delta_vacuum(storage *table, const delta_vacuum_options *options,
                                  weft_task *task, json_object **report, weft_error *err);

// Commits a version with the rows, schema and properties of an older one. The report is
// {version, restoredVersion, filesRestored, filesRemoved}.
MUST_USE weft_status delta_restore(storage *table, int64_t version, weft_task *task,
                                   json_object **report, weft_error *err);
