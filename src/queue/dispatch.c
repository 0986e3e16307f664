// Starts queued runs, and draws the consequences of their ends.
//
// Nothing records that a run has been started: the history knows, and lets only one process begin
// it. So after a kill each queued firing is simply looked at again, and its run is then still
// queued, going on without a server, or over.
#include "queue/internal.h"

#include <string.h>

#define CANCEL_GRACE (30 * G_TIME_SPAN_SECOND)

static void count_ending(run_queue *queue, const json_object *run) {
    const char *item = json_text(run, "item", "");
    const char *status = json_text(run, "status", "");
    json_object *counts = json_object_object_get(queue->ended, item);
    if (!counts) {
        counts = json_object_new_object();
        json_set(queue->ended, item, counts);
    }
    json_set_integer(counts, status, json_integer(counts, status, 0) + 1);
    if (queue->mode.tell) {
        queue->mode.tell(run);
    }
}

// `resumes` is the run to go on with, or NULL for a new one.
static weft_status wait_again(run_queue *queue, const json_object *firing, int64_t due,
                              const char *resumes, weft_error *err) {
    g_autofree char *id = g_uuid_string_random();
    return sqlite_run(&queue->state,
                      SQLITE("UPDATE firings SET status = 'Waiting', due = ?1, run_id = ?2, resumes"
                             " = ?3, attempt = attempt + (?3 IS NULL) WHERE number = ?4",
                             AS_NUMBER(due), AS_TEXT(id), AS_TEXT(resumes),
                             AS_NUMBER(json_integer(firing, "number", 0))),
                      err);
}

// A triggered run that ended only because its server did is resumed, as `weft rerun` would.
static weft_status conclude(run_queue *queue, const json_object *firing, const json_object *run,
                            bool was_attended, weft_error *err) {
    const char *status = json_text(run, "status", "");
    const char *name = json_text(firing, "trigger", NULL);
    int64_t number = json_integer(firing, "number", 0);
    g_hash_table_remove(queue->secrets, json_text(firing, "run_id", ""));
    queue->moved = true;
    if (!name) {
        return sqlite_run(&queue->state,
                          SQLITE("DELETE FROM firings WHERE number = ?", AS_NUMBER(number)), err);
    }
    if (!run) { // A power cut took its record before it began.
        return sqlite_run(
            &queue->state,
            SQLITE("UPDATE firings SET status = 'Waiting' WHERE number = ?", AS_NUMBER(number)),
            err);
    }
    bool succeeded = g_str_equal(status, STATUS_SUCCEEDED);
    bool cancelled = g_str_equal(status, STATUS_CANCELLED);
    bool was_asked = json_integer(firing, "is_cancelled", 0);
    if (!was_attended && !was_asked && (cancelled || g_str_equal(status, STATUS_INTERRUPTED))) {
        return wait_again(queue, firing, queue->now, json_text(run, "runId", ""), err);
    }
    const char *outcome = succeeded                ? STATUS_SUCCEEDED
                          : cancelled || was_asked ? STATUS_CANCELLED
                                                   : STATUS_FAILED;
    const trigger *self = trigger_find(queue->snapshot->triggers, name);
    if (g_str_equal(outcome, STATUS_FAILED)) {
        if (self && json_integer(firing, "attempt", 1) <= self->windows.retries) {
            return wait_again(queue, firing, queue->now + self->windows.retry_interval, NULL, err);
        }
        TRY(notices_add(queue, run, err));
    }
    return sqlite_run(&queue->state,
                      SQLITE("UPDATE firings SET status = ?, group_id = ?, resumes = NULL, file ="
                             " NULL, occasion = iif(is_window, occasion, NULL) WHERE number = ?",
                             AS_TEXT(outcome), AS_TEXT(json_text(run, "groupId", "")),
                             AS_NUMBER(number)),
                      err);
}

typedef struct {
    run_queue *queue;
    int64_t number;
    const json_object *run;
    bool was_attended;
} run_end;

static weft_status conclude_by_number(void *data, weft_error *err) {
    const run_end *end = data;
    g_autoptr(json_object) firing = NULL;
    TRY(sqlite_row(&end->queue->state,
                   SQLITE("SELECT * FROM firings WHERE number = ?", AS_NUMBER(end->number)),
                   &firing, err));
    return firing ? conclude(end->queue, firing, end->run, end->was_attended, err) : WEFT_OK;
}

static weft_status note_end(run_end end, weft_error *err) {
    TRY(sqlite_transact(&end.queue->state, conclude_by_number, &end, err));
    if (end.run) {
        count_ending(end.queue, end.run);
    }
    return WEFT_OK;
}

static weft_status collect_run(run_queue *queue, const queue_child *child, bool *is_over,
                               weft_error *err) {
    g_autoptr(json_object) run = NULL;
    g_auto(weft_error) stop = {0};
    bool is_stopping = task_check(queue->task, &stop) != WEFT_OK;
    if (child->process && !child->succeeded && !is_stopping) {
        g_autofree char *message = g_strconcat("the run's process ", child->ending, NULL);
        TRY(history_end_run(queue->store, child->run_id, STATUS_FAILED, message, err));
    }
    TRY(history_get_run(queue->store, child->run_id, &run, err));
    const char *status = json_text(run, "status", "");
    *is_over = child->process || !g_str_equal(status, STATUS_IN_PROGRESS);
    if (history_is_open(status)) { // An earlier server's process has it.
        return WEFT_OK;
    }
    return note_end((run_end){queue, child->number, run, child->process && !is_stopping}, err);
}

weft_status dispatch_collect(run_queue *queue, weft_error *err) {
    for (guint i = queue->children->len; i-- > 0;) {
        queue_child *child = queue->children->pdata[i];
        worker_poll(child);
        bool is_over = child->ending != NULL;
        if (!child->run_id && is_over) {
            TRY(notices_conclude(queue, child, err));
        } else if (is_over || !child->process) {
            TRY(collect_run(queue, child, &is_over, err));
        }
        if (is_over) {
            g_ptr_array_remove_index(queue->children, i);
        }
    }
    return WEFT_OK;
}

static weft_status start(run_queue *queue, const json_object *firing, weft_error *err) {
    const char *id = json_text(firing, "run_id", "");
    int64_t number = json_integer(firing, "number", 0);
    g_autoptr(json_object) run = NULL;
    TRY(history_get_run(queue->store, id, &run, err));
    const char *status = json_text(run, "status", "");
    if (!history_is_open(status)) {
        return note_end((run_end){queue, number, run}, err);
    }
    pid_t process = 0;
    if (g_str_equal(status, STATUS_QUEUED)) {
        g_autoptr(json_object) order = json_object_new_object();
        json_set_text(order, "runId", id);
        json_set(order, "secrets", admit_secrets(queue, firing, run));
        TRY(worker_start(queue, order, &process, err));
    }
    queue_child *child = worker_add(queue, process, number);
    child->run_id = g_strdup(id);
    child->file = g_strdup(json_text(firing, "file", ""));
    json_set_text(run, "status", STATUS_IN_PROGRESS);
    if (queue->mode.tell) {
        queue->mode.tell(run);
    }
    return WEFT_OK;
}

// The ids of the runs under way, and the files of the pipelines that are at their `concurrency`:
// more of their runs would only wait, in places that others could use.
static json_object *list_busy(const run_queue *queue, int64_t *running) {
    json_object *busy = json_object_new_array();
    g_autoptr(json_object) counts = json_object_new_object();
    *running = 0;
    for (guint i = 0; i < queue->children->len; i++) {
        const queue_child *child = queue->children->pdata[i];
        if (!child->run_id) {
            continue;
        }
        ++*running;
        json_object_array_add(busy, json_object_new_string(child->run_id));
        int64_t count = json_object_get_int64(json_object_object_get(counts, child->file)) + 1;
        json_set_integer(counts, child->file, count);
        const workspace_item *item = NULL;
        g_auto(weft_error) ignored = {0};
        if (workspace_find(queue->snapshot->project, NULL, child->file, NULL, &item, &ignored) ==
                WEFT_OK &&
            json_integer(item->definition, "concurrency", 0) == count) {
            json_object_array_add(busy, json_object_new_string(child->file));
        }
    }
    return busy;
}

weft_status dispatch_start(run_queue *queue, weft_error *err) {
    for (int64_t running = 0;;) {
        g_autoptr(json_object) busy = list_busy(queue, &running);
        if (running >= queue->snapshot->settings.most_runs) {
            return WEFT_OK;
        }
        g_autofree char *list = json_to_text(busy, JSON_COMPACT);
        g_autoptr(json_object) firing = NULL;
        TRY(sqlite_row(&queue->state,
                       SQLITE("WITH busy AS (SELECT value FROM json_each(?)) SELECT * FROM firings"
                              " INDEXED BY firings_queued WHERE status = 'Queued' AND run_id NOT IN"
                              " busy AND file NOT IN busy ORDER BY number LIMIT 1",
                              AS_TEXT(list)),
                       &firing, err));
        if (!firing) {
            return WEFT_OK;
        }
        TRY(start(queue, firing, err));
    }
}

static weft_status cancel(run_queue *queue, const char *id, weft_error *err) {
    g_autoptr(json_object) run = NULL;
    TRY(history_get_run(queue->store, id, &run, err));
    if (!history_is_open(json_text(run, "status", ""))) {
        return WEFT_OK;
    }
    g_autoptr(json_object) firing = NULL;
    TRY(sqlite_row(&queue->state,
                   SQLITE("UPDATE firings SET is_cancelled = 1 WHERE run_id = ? AND status = "
                          "'Queued' RETURNING *",
                          AS_TEXT(id)),
                   &firing, err));
    TRY(history_request_cancel(queue->store, id, err));
    TRY(history_end_run(queue->store, id, STATUS_CANCELLED, "cancelled before it began", err));
    for (guint i = 0; i < queue->children->len; i++) {
        queue_child *child = queue->children->pdata[i];
        if (g_strcmp0(child->run_id, id) == 0 && !child->kill_at) {
            child->kill_at = g_get_monotonic_time() + CANCEL_GRACE;
        }
        if (g_strcmp0(child->run_id, id) == 0) {
            return WEFT_OK;
        }
    }
    return firing ? start(queue, firing, err) : WEFT_OK; // It need not wait for a place to end.
}

weft_status queue_cancel(run_queue *queue, const char *run_id, weft_error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    TRY(cancel(queue, run_id, err));
    queue_wake(queue);
    return WEFT_OK;
}
