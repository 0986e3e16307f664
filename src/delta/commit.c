// Commits: create the next log entry if nobody has, and otherwise learn from whoever did.
#include "delta/transaction.h"

#include <inttypes.h>
#include <string.h>

enum {
    TRIES_WITHOUT_ANSWER = 3,
    DEFAULT_CHECKPOINT_INTERVAL = 10,
    MOST_CONFLICTS = 100,
    LONGEST_PAUSE = 10 * G_USEC_PER_SEC,
};

static weft_status lost_to(const log_actions *winner, int64_t version, const char *what,
                           weft_error *err) {
    return error_set(err, WEFT_CONFLICT, "another writer (%s, version %" PRId64 ") %s",
                     json_text(winner->commit_info, "operation", "a commit"), version, what);
}

// Whether a transaction that has read the table would have seen this file.
static bool was_read(const delta_txn *txn, const log_file *entry) {
    g_auto(arena) memory = {0};
    return entry->data_change && txn->request.mode != DELTA_REARRANGE &&
           transaction_covers(txn,
                              log_partition_values(txn->plan.base, &entry->partition, &memory));
}

static weft_status check_winner(const delta_txn *txn, const log_actions *winner, int64_t version,
                                weft_error *err) {
    if (winner->metadata || winner->protocol) {
        return lost_to(winner, version, "changed the table's schema or properties", err);
    }
    if (txn->yields_to_all) {
        return lost_to(winner, version, "changed the table", err);
    }
    g_autoptr(GHashTable) removed = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < txn->actions->files->len; i++) {
        const log_file *entry = txn->actions->files->pdata[i];
        if (entry->action == ACTION_REMOVE) {
            g_hash_table_add(removed, (char *)entry->identity);
        }
    }
    for (guint i = 0; i < winner->files->len; i++) {
        const log_file *entry = winner->files->pdata[i];
        if (entry->action != ACTION_CHANGE_FILE &&
            (g_hash_table_contains(removed, entry->identity) || was_read(txn, entry))) {
            return lost_to(winner, version, "changed rows that this write had read", err);
        }
    }
    return WEFT_OK;
}

static bool holds_key(const log_actions *commit, const char *key) {
    for (guint i = 0; key && i < commit->keys->len; i++) {
        if (strcmp(((log_key *)commit->keys->pdata[i])->application, key) == 0) {
            return true;
        }
    }
    return false;
}

// Learns from the commit that took `version`. Sets *done if it is this work, by another attempt.
static weft_status yield_to(delta_txn *txn, const log_actions *winner, int64_t version, bool *done,
                            weft_error *err) {
    *done = holds_key(winner, txn->request.commit_key);
    if (*done) {
        return WEFT_OK;
    }
    // An append has read no rows, and nor has any write that found no table.
    bool creating = !txn->plan.base && txn->request.mode != DELTA_REWRITE;
    bool redefined = winner->metadata || winner->protocol;
    if (redefined && !txn->request.reads_metadata &&
        (creating || txn->request.mode == DELTA_APPEND)) {
        delta_snapshot *newer = NULL;
        TRY(delta_load(txn->table, version, txn->task, &newer, err));
        return transaction_rebase(txn, newer, err);
    }
    if (!txn->plan.base) {
        return lost_to(winner, version, "created the table", err);
    }
    return txn->request.mode == DELTA_APPEND && !redefined
               ? WEFT_OK
               : check_winner(txn, winner, version, err);
}

// Tries for one version. On success *winner is NULL if the transaction took it, and otherwise
// holds the commit that did.
static weft_status claim(delta_txn *txn, int64_t version, log_actions **winner, weft_error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    TRY(commit_text(txn, version, text, err));
    g_autofree char *path = log_commit_path(version);
    // Once the request is out, its outcome must be learnt even if the task is cancelled.
    g_autoptr(weft_task) uncancelled = task_new_root(*task_get_limits(txn->task));
    txn->keeps_files = true; // Until the log shows that the commit is not there.
    bool may_be_on_its_way = false;
    for (int attempt = 0; attempt < TRIES_WITHOUT_ANSWER; attempt++) {
        weft_status status =
            storage_put(txn->table, path, text->str, text->len, STORAGE_CREATE, uncancelled, err);
        if (status == WEFT_OK) {
            return WEFT_OK;
        }
        // No failure is taken at its word: a store that repeats a request, as NFS does, may even
        // find the path taken by its own first try.
        may_be_on_its_way |= status == WEFT_EXISTS || status == WEFT_UNKNOWN_OUTCOME;
        g_autoptr(log_actions) found = NULL;
        g_auto(weft_error) unread = {0};
        if (log_read_commit(txn->table, version, uncancelled, &found, &unread) == WEFT_OK) {
            txn->keeps_files = strcmp(json_text(found->commit_info, "txnId", ""), txn->id) == 0;
            if (txn->keeps_files && status != WEFT_EXISTS) {
                task_warn(txn->task, "version %" PRId64 " is committed, in spite of this: %s",
                          version, err->message);
            }
            *winner = txn->keeps_files ? NULL : g_steal_pointer(&found);
            return WEFT_OK;
        }
        if (unread.code == WEFT_NOT_FOUND && !may_be_on_its_way) {
            txn->keeps_files = false;
            return status;
        }
        if (status == WEFT_EXISTS) {
            error_move(err, &unread);
        }
    }
    err->code = WEFT_UNKNOWN_OUTCOME;
    return error_hint(err,
                      "version %" PRId64 " may or may not hold this write: see `weft table "
                      "history` before repeating it",
                      version);
}

static weft_status race(delta_txn *txn, int64_t *version, weft_error *err) {
    g_autoptr(log_actions) winner = NULL;
    for (*version = txn->plan.target->version;; ++*version) {
        TRY(task_check(txn->task, err));
        // Having lost once, read on to the end of the log: that is cheaper than losing again.
        weft_status status = WEFT_NOT_FOUND;
        if (winner) {
            g_clear_pointer(&winner, log_actions_free);
            status = log_read_commit(txn->table, *version, txn->task, &winner, err);
        }
        TRY(status == WEFT_NOT_FOUND ? claim(txn, *version, &winner, err) : status);
        bool done = !winner;
        TRY(winner ? yield_to(txn, winner, *version, &done, err) : WEFT_OK);
        if (done) {
            error_clear(err);
            return WEFT_OK;
        }
    }
}

static weft_status publish_files(delta_txn *txn, weft_error *err) {
    txn->has_published = true;
    weft_status status = storage_group_publish(txn->group, err);
    // No commit names the files yet, so the write as a whole has certainly not happened.
    return status == WEFT_UNKNOWN_OUTCOME ? (err->code = WEFT_IO) : status;
}

static bool changes_something(const delta_txn *txn) {
    if (txn->actions->files->len > 0 || !txn->plan.base || txn->is_mark) {
        return true;
    }
    // A merge of no rows adds no column either.
    return (txn->plan.changes_metadata || txn->plan.changes_protocol) &&
           (txn->request.mode != DELTA_REWRITE || json_first_member(txn->request.properties));
}

static bool is_checkpoint_due(const delta_txn *txn, int64_t version) {
    const delta_snapshot *target = txn->plan.target;
    int64_t interval = property_integer(target->configuration, "delta.checkpointInterval", 0);
    // Vacuum marks tables that weft cannot write, and whose checkpoints it could not make whole.
    g_auto(weft_error) refusal = {0};
    return txn->keeps_files && version > 0 &&
           version % (interval > 0 ? interval : DEFAULT_CHECKPOINT_INTERVAL) == 0 &&
           protocol_check_write(log_state_of(target)->protocol, &refusal) == WEFT_OK;
}

weft_status delta_commit(delta_txn *txn, int64_t *version, weft_error *err) {
    if (!changes_something(txn)) {
        *version = txn->plan.base->version;
        return WEFT_OK;
    }
    if (transaction_check_append_only(txn, err) != WEFT_OK || publish_files(txn, err) != WEFT_OK ||
        race(txn, version, err) != WEFT_OK) {
        g_autofree char *address = storage_address(txn->table, "");
        return error_context(err, "while committing to the table %s", address);
    }
    g_auto(weft_error) problem = {0};
    if (is_checkpoint_due(txn, *version) &&
        checkpoint_write(txn->table, *version, txn->task, &problem) != WEFT_OK) {
        task_warn(txn->task, "version %" PRId64 " is committed, but its checkpoint failed: %s",
                  *version, problem.message);
    }
    return WEFT_OK;
}

weft_status delta_retry(weft_task *task, delta_attempt attempt, void *data, weft_error *err) {
    for (int tries = 1;; tries++) {
        int64_t start = g_get_monotonic_time();
        weft_status status = attempt(data, err);
        if (status != WEFT_CONFLICT || tries == MOST_CONFLICTS) {
            return status == WEFT_CONFLICT
                       ? error_hint(
                             err,
                             "gave up after %d tries; the table is as the other writers left it",
                             tries)
                       : status;
        }
        error_clear(err);
        // Rivals take about as long as this attempt did, so a pause on that scale parts them. It is
        // by the real clock, which a run's own may not be.
        double longest = (double)(g_get_monotonic_time() - start) * MIN(tries, 4);
        int64_t end =
            g_get_monotonic_time() + (int64_t)g_random_double_range(0, MIN(longest, LONGEST_PAUSE));
        for (int64_t left = 0; (left = end - g_get_monotonic_time()) > 0;) {
            TRY(task_check(task, err));
            g_usleep((gulong)MIN(left, G_USEC_PER_SEC / 20));
        }
    }
}
