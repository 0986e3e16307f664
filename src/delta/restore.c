// Makes an old version the newest again, with one commit and no copy of any data.
#include "delta/maintenance.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const delta_snapshot *old;
    weft_task *task;
    int64_t version; // The new one.
    int64_t files_restored;
    int64_t files_removed;
} restoration;

// Files removed up to this time belong to a vacuum, which may still be deleting them.
static weft_status find_vacuum_cutoff(const delta_txn *txn, int64_t first, int64_t *cutoff,
                                      weft_error *err) {
    *cutoff = 0;
    for (int64_t version = first; version <= txn->plan.base->version; version++) {
        g_autoptr(log_actions) commit = NULL;
        TRY(log_read_commit(txn->table, version, txn->task, &commit, err));
        *cutoff = MAX(*cutoff,
                      json_integer(commit->commit_info, "operationParameters." VACUUM_CUTOFF, 0));
    }
    return WEFT_OK;
}

static weft_status check_present(const delta_txn *txn, const delta_file *file, weft_error *err) {
    g_autofree char *vector = deletions_path(file->deletion_vector);
    for (const char *const *path = (const char *[]){file->path, vector, NULL}; *path; path++) {
        g_autoptr(storage_input) input = NULL;
        TRY(delta_open_file(txn->plan.base, *path, txn->task, &input, err));
    }
    return WEFT_OK;
}

static weft_status check_returning_files(const delta_txn *txn, const delta_snapshot *old,
                                         weft_error *err) {
    const delta_snapshot *base = txn->plan.base;
    int64_t first = MAX(old->version + 1, log_state_of(base)->oldest_commit);
    int64_t cutoff = 0;
    g_autoptr(GHashTable) removals = NULL;
    TRY(find_vacuum_cutoff(txn, first, &cutoff, err));
    TRY(maintenance_removals(base, first, txn->task, &removals, err));
    g_autoptr(GHashTable) in_use = maintenance_paths_in_use(base);
    for (guint i = 0; i < txn->actions->files->len; i++) {
        const log_file *entry = txn->actions->files->pdata[i];
        if (entry->action != ACTION_ADD) {
            continue;
        }
        TRY(check_present(txn, &entry->file, err));
        g_auto(GStrv) paths = maintenance_paths_of(&entry->file);
        for (char **path = paths; *path; path++) {
            const int64_t *removed = g_hash_table_lookup(removals, *path);
            if (removed && *removed <= cutoff && !g_hash_table_contains(in_use, *path)) {
                return error_set(err, WEFT_INVALID, "a vacuum has claimed the data file %s", *path);
            }
        }
    }
    return WEFT_OK;
}

// Gives the transaction each file of `from` that `other` lacks, and counts them.
static int64_t repeat_difference(delta_txn *txn, const delta_snapshot *from,
                                 const delta_snapshot *other, file_action action) {
    g_autoptr(GHashTable) held = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < other->file_count; i++) {
        g_hash_table_add(held, (char *)((log_file *)other->files[i])->identity);
    }
    int64_t count = 0;
    for (size_t i = 0; i < from->file_count; i++) {
        if (!g_hash_table_contains(held, ((log_file *)from->files[i])->identity)) {
            transaction_repeat_file(txn, from->files[i], action);
            count++;
        }
    }
    return count;
}

// The old schema and properties, but for those that must never go back. Nor does the protocol.
static weft_status aim_at(delta_txn *txn, const delta_snapshot *old, weft_error *err) {
    static const char *const lasting[] = {
        MAPPING_LAST_ID,
        COMMIT_TIMES,
        COMMIT_TIMES_VERSION,
        COMMIT_TIMES_START,
    };
    write_plan *plan = &txn->plan;
    const log_state *base = log_state_of(plan->base);
    g_autoptr(json_object) metadata = json_copy(log_state_of(old)->metadata);
    json_object *configuration = json_copy(old->configuration);
    json_set(metadata, "configuration", configuration);
    for (size_t i = 0; i < ARRAY_LENGTH(lasting); i++) {
        const char *value = property_text(plan->base->configuration, lasting[i], NULL);
        json_object_object_del(configuration, lasting[i]);
        if (value) {
            json_set_text(configuration, lasting[i], value);
        }
    }
    g_autoptr(json_object) protocol = NULL;
    TRY(protocol_choose(base->protocol, old->schema, configuration, &protocol, err));
    plan->changes_protocol = !json_object_equal(protocol, base->protocol);
    plan->changes_metadata = !json_object_equal(metadata, base->metadata);
    g_clear_pointer(&plan->target, delta_snapshot_free);
    return log_describe_table(txn->table, plan->base->version + 1, protocol, metadata,
                              &plan->target, err);
}

static weft_status try_restore(void *data, weft_error *err) {
    restoration *run = data;
    g_autoptr(delta_txn) txn = NULL;
    TRY(delta_begin(run->old->store, &(delta_request){DELTA_REWRITE, "RESTORE"}, run->task, &txn,
                    err));
    txn->is_mark = true;
    txn->yields_to_all = true;
    TRY(aim_at(txn, run->old, err));
    run->files_removed = repeat_difference(txn, txn->plan.base, run->old, ACTION_REMOVE);
    run->files_restored = repeat_difference(txn, run->old, txn->plan.base, ACTION_ADD);
    TRY(check_returning_files(txn, run->old, err));
    property_set_integer(txn->parameters, "version", run->old->version);
    delta_set_metric(txn, "numRemovedFiles", run->files_removed);
    delta_set_metric(txn, "numRestoredFiles", run->files_restored);
    return delta_commit(txn, &run->version, err);
}

weft_status delta_restore(storage *table, int64_t version, weft_task *task, json_object **report,
                          weft_error *err) {
    g_autoptr(delta_snapshot) old = NULL;
    TRY(delta_load(table, version, task, &old, err));
    restoration run = {old, task};
    if (delta_retry(task, try_restore, &run, err) != WEFT_OK) {
        return error_context(err, "while restoring version %" PRId64, old->version);
    }
    *report = json_object_new_object();
    json_set_integer(*report, "version", run.version);
    json_set_integer(*report, "restoredVersion", old->version);
    json_set_integer(*report, "filesRestored", run.files_restored);
    json_set_integer(*report, "filesRemoved", run.files_removed);
    return WEFT_OK;
}
