// What a front end asks for: a scan, a projection and a write. It says nothing of how; the engine
// chooses that. All that a plan points to is freed with it.
#pragma once
#include "base/arena.h"
#include "base/schema.h"
#include "workspace/workspace.h"

typedef enum {
    PLAN_FILES,
    PLAN_TABLE, // A Delta table.
    PLAN_QUERY, // Read only: SQL over the workspace's lakehouses.
    PLAN_DATABASE,
    PLAN_REST,
    PLAN_STANDARD_STREAM,
    PLAN_RELATION, // Read only: the rows of a relational plan.
    PLAN_VALUES,   // Written only: the first rows as JSON, for Lookup.
    PLAN_SPOOL,    // Written only: a temporary file. See engine_spool.
} plan_place;

// One end of a plan.
typedef struct {
    plan_place place;
    storage *store;          // For files and tables.
    storage_selection files; // A write uses only `folder` and `file`.
    const char *format;      // A dataset type such as "DelimitedText"; NULL for bytes as they are.
    const char *compression; // Around each file; may be NULL.
    json_object *settings;   // Of the format, the database or the service, by the service's names.
    const json_object *binding; // For databases and REST.
    const json_object *table;   // A database's table, as its dataset names it.
    const char *service_type;   // What a stand-in for a database stands for; may be NULL.
    const char *text;           // A REST address, or a query.
} plan_end;

typedef struct {
    plan_end from;
    int64_t version;          // Of a table; negative for its newest.
    int64_t time;             // If not 0, the table as it was then.
    bool infer;               // Work out a file's settings and types.
    const json_object *types; // Column names to types that the user chose; may be NULL.
    bool keep_json;           // JSON goes to JSON, so its values need no types.
    GPtrArray *entries;       // The files, if they are selected already; else NULL.
    // Folders below this one that are named NAME=VALUE give columns. NULL for none.
    const char *partition_root;
    bool archive_as_folder; // An archive's members lie in a folder named after it.
    bool skip_missing;      // Of several files, leave out one that has vanished.
    bool skip_forbidden;
    bool delete_after;
    bool absent_is_null;         // A file need not have every column that is mapped.
    const struct relation *rows; // For PLAN_RELATION.
} plan_scan;

typedef enum {
    PLAN_CONSTANT,
    PLAN_FILE_PATH,  // From the source's folder.
    PLAN_STORE_PATH, // From the store's root, after a slash.
    PLAN_COLUMN_COPY,
} plan_extra_kind;

// A column added to the source's own.
typedef struct {
    const char *name;
    plan_extra_kind kind;
    const char *value; // The constant, which may be NULL, or the other column's name.
} plan_extra;

typedef struct {
    const char *source; // NULL to go by `ordinal`.
    int ordinal;        // From 1.
    const char *name;
    const data_field *read_as;  // What the source's text holds; may be NULL.
    const data_field *write_as; // Where the sink has no types of its own; may be NULL.
    bool loose_type;            // Any type of the same family as `write_as` will do.
    // Conversion settings in place of the plan's; each may be NULL.
    const json_object *read_settings;
    const json_object *write_settings;
} plan_column;

typedef struct {
    size_t extra_count;
    plan_extra *extras;
    size_t column_count; // 0 keeps all columns.
    plan_column *columns;
    const json_object *conversion; // Copy's typeConversionSettings; NULL allows no loss.
    bool skip_bad_rows;
    storage *log_store; // With `log_path`, where skipped rows are listed; may be NULL.
    const char *log_path;
} plan_projection;

typedef enum {
    PLAN_CREATE, // Fails if the target exists.
    PLAN_APPEND,
    PLAN_OVERWRITE,      // A table's schema too.
    PLAN_OVERWRITE_ROWS, // A table keeps its schema.
    PLAN_UPSERT,
    PLAN_UPDATE,
    PLAN_DELETE,
    PLAN_CHANGE, // Of a Delta table: the last column is not stored, and holds each row's row_mark.
} plan_mode;

typedef enum { PLAN_PRESERVE_FOLDERS, PLAN_FLATTEN_FOLDERS, PLAN_MERGE_FILES } plan_layout;

typedef struct {
    plan_end to;
    plan_mode mode;
    bool any_order; // Of a relation's order, only what a sort has asked for matters.
    // Tables. The lists end in NULL; each of these may be NULL.
    const char *const *keys;
    const char *const *partition_by;
    const json_object *partition;
    const json_object *properties;          // To set in the same commit.
    const json_object *expected_properties; // What the plan took them to be; null for absent.
    bool merge_schema;
    name_match match;
    // Files.
    plan_layout layout;
    const char *extension;   // For names that the engine makes; NULL for the format's own.
    const char *name_prefix; // The same, before the number or extension; may be NULL.
    int64_t rows_per_file;   // 0 for no limit.
    bool plain_defaults; // Absent settings are as other tools expect, not as the service has them.
    bool clears_folder;  // The files that were there before go, once the new ones are published.
    // The last column is not stored, and holds the path of each row's file, from the folder.
    bool names_files;
    bool in_file_order; // With that: the rows of a file come together.
    // Databases. The caller's own connection, or NULL.
    struct database *connection;
    // A warehouse reads the source's files itself, whose store's URL is the source's `text`.
    bool loads_files;
    // Values.
    int64_t most_rows;
    // Names this write in every attempt, so that none repeats it. May be NULL.
    const char *commit_key;
    bool outcome_unknown; // An earlier attempt may have committed.
} plan_write;

typedef struct {
    const workspace *project;
    plan_scan scan;
    plan_projection projection;
    plan_write write;
    arena memory;
    GArray *kept;
} data_plan;

data_plan *plan_new(const workspace *project);
void plan_free(data_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(data_plan, plan_free)

// Each returns something that lasts as long as the plan, and NULL for NULL. plan_text copies, and
// the others take over their argument.
const char *plan_text(data_plan *plan, const char *text);
void *plan_keep(data_plan *plan, void *value, GDestroyNotify release);
json_object *plan_keep_json(data_plan *plan, json_object *value);
// The strings of a JSON array, ending in NULL; NULL if it has none.
const char *const *plan_names(data_plan *plan, const json_object *array);

// Such as "DelimitedText files" or "a Delta table". The caller frees it.
char *plan_describe(const plan_end *end);
