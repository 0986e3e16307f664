// Inside the module: a write, from its plan to its commit. See README.md.
#pragma once
#include "delta/log.h"

// What a request makes of a table.
typedef struct {
    delta_snapshot *base; // NULL for a new table.
    delta_snapshot *target;
    data_field *file_schema;
    int *sources; // For each column of the target.
    json_object *row_rules;
    bool changes_metadata;
    bool changes_protocol;
} write_plan;

// Takes over `base`, which may be NULL. Clear the plan after a failure too.
MUST_USE weft_status plan_write(storage *table, delta_snapshot *base, const delta_request *request,
                                weft_task *task, write_plan *out, weft_error *err);
void write_plan_clear(write_plan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(write_plan, write_plan_clear)

// The target's schema as JSON. Turns on column mapping in `configuration` where names need it.
MUST_USE weft_status plan_schema(const delta_snapshot *base, const delta_request *request,
                                 json_object *configuration, weft_task *task, json_object **out,
                                 bool *is_mapped, weft_error *err);

static inline bool request_replaces_schema(const delta_request *request) {
    return request->mode == DELTA_OVERWRITE_SCHEMA && request->columns && !request->partition;
}

static inline bool request_overwrites(const delta_request *request) {
    return request->mode == DELTA_OVERWRITE || request->mode == DELTA_OVERWRITE_SCHEMA;
}

struct delta_new_file {
    log_file entry;
    const char *path; // In the store.
    storage_output *output;
    bool is_whole;
    bool is_adopted; // It lies in the table before the others are published.
};

struct delta_txn {
    storage *table;
    weft_task *task;
    storage_group *group;  // New files have no name until the commit, so a kill leaves none.
    delta_request request; // A deep copy, with the key as the log spells it.
    write_plan plan;
    // The plan that the caller has seen, once a lost race has replaced it.
    write_plan first_plan;
    char *id; // The commit's txnId, by which a writer knows its own.
    // For each partition column: whether the request limits an overwrite by it, and to what.
    bool *is_limited;
    const char **limits;

    GMutex lock;          // Over the members below.
    log_actions *actions; // The files added and removed.
    GPtrArray *new_files; // Of delta_new_file, deletion vectors' too.
    json_object *metrics;
    json_object *parameters; // The history's operationParameters.
    bool has_published;
    bool keeps_files;   // The commit happened, or may have.
    bool is_mark;       // Commits even if it changes nothing.
    bool yields_to_all; // Conflicts with any commit that it has not read.
};

// A transaction on a plan, which it takes over.
delta_txn *transaction_new(storage *table, const delta_request *request, write_plan *plan,
                           weft_task *task);
// Adds or removes a file that some snapshot lists, which must outlive the transaction.
void transaction_repeat_file(delta_txn *txn, const delta_file *file, file_action action);
// Whether partition values lie in what the transaction overwrites.
bool transaction_covers(const delta_txn *txn, const char *const *values);
MUST_USE weft_status transaction_check_append_only(const delta_txn *txn, weft_error *err);
// Plans again on a newer version of the table, which it takes over. WEFT_CONFLICT unless the files
// that were written suit the new plan.
MUST_USE weft_status transaction_rebase(delta_txn *txn, delta_snapshot *newer, weft_error *err);

// The body of an action. `removed` is the time of a removal.
json_object *commit_file_to_json(const log_file *entry, int64_t removed);
json_object *commit_key_to_json(const log_key *key);
// The text of the commit at `version`.
MUST_USE weft_status commit_text(const delta_txn *txn, int64_t version, GString *out,
                                 weft_error *err);

// Writes the checkpoint of a version that has been committed.
MUST_USE weft_status checkpoint_write(storage *table, int64_t version, weft_task *task,
                                      weft_error *err);

// A partition value as weft would spell it, since writers differ. The caller frees it.
MUST_USE weft_status values_normalize(const char *text, const data_field *field, char **out,
                                      weft_error *err);
// A file's statistics; an empty object if it has none that can be read.
json_object *values_parse_statistics(const delta_file *file);
// The `stats` of a new file. The caller frees it.
char *values_statistics(const data_field *file_schema, const json_object *configuration,
                        const parquet_summary *summary);
