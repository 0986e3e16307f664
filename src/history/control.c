// What is done to a run from outside its process: queueing, cancelling, ending and forgetting it.
#include "history/store.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

enum { GROUPS_A_PRUNING = 200 };

char *store_cancel_path(const history *store, const char *id) {
    g_autofree char *name = g_strconcat("cancel-", id, NULL);
    return g_build_filename(store->folder, name, NULL);
}

weft_status history_enqueue(history *store, const json_object *run, weft_error *err) {
    g_autoptr(json_object) known = NULL;
    TRY(history_get_run(store, json_text(run, "runId", ""), &known, err));
    return known ? WEFT_OK : store_save_run(store, run, err);
}

weft_status history_request_cancel(history *store, const char *id, weft_error *err) {
    g_autofree char *path = store_cancel_path(store, id);
    int descriptor = g_creat(path, 0600);
    if (descriptor < 0) {
        return error_from_errno(err, "cannot write %s", path);
    }
    close(descriptor);
    return WEFT_OK;
}

typedef struct {
    history *store;
    const char *id;
    const char *status;
    const char *message;
} run_ending;

static weft_status end_unless_begun(void *data, weft_error *err) {
    const run_ending *ending = data;
    g_autoptr(json_object) run = NULL;
    TRY(history_get_run(ending->store, ending->id, &run, err));
    bool died = g_str_equal(json_text(run, "status", ""), STATUS_INTERRUPTED);
    if (!died && !g_str_equal(json_text(run, "status", ""), STATUS_QUEUED)) {
        return WEFT_OK;
    }
    json_object *error = json_object_new_object();
    json_set_text(error, "errorCode", died ? STATUS_INTERRUPTED : ending->status);
    json_set_text(error, "message", ending->message);
    json_set_text(error, "failureType", died ? "SystemError" : "UserError");
    json_set_text(error, "target", json_text(run, "item", ""));
    json_set(run, "error", error);
    json_set_text(run, "status", died ? STATUS_INTERRUPTED : ending->status);
    g_autofree char *request = store_cancel_path(ending->store, ending->id);
    g_unlink(request);
    return store_save_run(ending->store, run, err);
}

weft_status history_end_run(history *store, const char *id, const char *status, const char *message,
                            weft_error *err) {
    return sqlite_transact(&store->file, end_unless_begun,
                           &(run_ending){store, id, status, message}, err);
}

typedef struct {
    history *store;
    int64_t before;
    int64_t unfinished_before;
    int64_t removed;
} pruning;

// A group goes whole or not at all: a rerun that knew only part of it would repeat the rest.
static weft_status prune_some(void *data, weft_error *err) {
    pruning *work = data;
    sqlite_file *file = &work->store->file;
    g_autoptr(json_object) groups = NULL;
    TRY(sqlite_rows(
        file,
        SQLITE("SELECT group_id FROM runs AS first INDEXED BY runs_listed WHERE ended < ?1 AND"
               " id = group_id AND (SELECT max(ended) < ?1 AND NOT max(status = 'Queued') AND"
               " (max(status = 'Succeeded') OR max(ended) < ?2) FROM runs"
               " WHERE group_id = first.group_id) LIMIT ?3",
               AS_NUMBER(work->before), AS_NUMBER(work->unfinished_before),
               AS_NUMBER(GROUPS_A_PRUNING)),
        &groups, err));
    static const char *const deletions[] = {
        "DELETE FROM attempts WHERE run IN (SELECT number FROM runs WHERE group_id = ?)",
        "DELETE FROM run_outlines WHERE run IN (SELECT number FROM runs WHERE group_id = ?)",
        "DELETE FROM runs WHERE group_id = ?",
    };
    JSON_EACH_ITEM (group, groups) {
        const char *id = json_text(group, "group_id", "");
        g_autofree char *lock = g_strconcat("group ", id, NULL);
        if (store_is_locked(work->store, lock)) {
            continue;
        }
        for (size_t i = 0; i < ARRAY_LENGTH(deletions); i++) {
            TRY(sqlite_run(file, SQLITE(deletions[i], AS_TEXT(id)), err));
        }
        work->removed++;
    }
    return work->removed == 0 || work->removed == GROUPS_A_PRUNING
               ? WEFT_OK
               : sqlite_execute(
                     file, "DELETE FROM outlines WHERE hash NOT IN (SELECT hash FROM run_outlines)",
                     err);
}

weft_status history_prune(history *store, int64_t before, int64_t unfinished_before, bool *more,
                          weft_error *err) {
    pruning work = {store, before, unfinished_before};
    TRY(sqlite_transact(&store->file, prune_some, &work, err));
    *more = work.removed > 0;
    return WEFT_OK;
}
