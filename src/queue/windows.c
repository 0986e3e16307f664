// Tumbling windows, which all run, once each: their backlog, their dependencies and backfills.
#include "queue/internal.h"

#include <string.h>

enum { MOST_WAITING_WINDOWS = 200, LONGEST_BACKFILL = 100 * 1000 };

static weft_status count_firings(run_queue *queue, const trigger *self, const char *condition,
                                 int64_t from, int64_t to, int64_t *count, weft_error *err) {
    g_autofree char *sql = g_strconcat(
        "SELECT count(*) FROM firings WHERE trigger = ? AND slot >= ? AND slot < ? AND ", condition,
        NULL);
    return sqlite_number(&queue->state,
                         SQLITE(sql, AS_TEXT(self->name), AS_NUMBER(from), AS_NUMBER(to)), count,
                         err);
}

static weft_status add_window(run_queue *queue, const trigger *self, int64_t number,
                              queue_firing firing, int64_t *added, weft_error *err) {
    g_autoptr(json_object) occasion = trigger_window_occasion(&self->windows, number);
    firing.slot = trigger_window_start(&self->windows, number);
    firing.occasion = occasion;
    return state_add_firing(queue, self, &firing, added, err);
}

// After a change of start or size, only a window with the very same bounds counts as done.
static weft_status forget_other_windows(run_queue *queue, const trigger *self, weft_error *err) {
    g_autoptr(sqlite3_stmt) query = NULL;
    TRY(sqlite_prepare(&queue->state,
                       SQLITE("SELECT number, slot, occasion FROM firings WHERE trigger = ?"
                              " AND status <> 'Queued'",
                              AS_TEXT(self->name)),
                       &query, err));
    while (sqlite3_step(query) == SQLITE_ROW) {
        int64_t number = trigger_window_at(&self->windows, sqlite3_column_int64(query, 1));
        g_autoptr(json_object) occasion = trigger_window_occasion(&self->windows, MAX(number, 0));
        g_autofree char *text = json_to_text(occasion, JSON_COMPACT);
        if (g_strcmp0(text, (const char *)sqlite3_column_text(query, 2)) != 0) {
            TRY(sqlite_run(&queue->state,
                           SQLITE("DELETE FROM firings WHERE number = ?",
                                  AS_NUMBER(sqlite3_column_int64(query, 0))),
                           err));
        }
    }
    return sqlite3_reset(query) == SQLITE_OK ? WEFT_OK : sqlite_error(&queue->state, err);
}

weft_status windows_backlog(run_queue *queue, const trigger *self, int64_t now, int64_t *backlog,
                            bool *held, weft_error *err) {
    const trigger_windows *windows = &self->windows;
    g_autoptr(json_object) row = NULL;
    TRY(state_read_trigger(queue, self, &row, err));
    int64_t cursor = json_integer(row, "cursor", 0);
    int64_t due = trigger_windows_due(windows, now);
    int64_t fired = 0;
    int64_t was_other = 0;
    TRY(sqlite_number(
        &queue->state,
        SQLITE("SELECT 1 FROM triggers WHERE name = ? AND signature <> ? AND cursor > 0",
               AS_TEXT(self->name), AS_TEXT(self->signature)),
        &was_other, err));
    TRY(count_firings(queue, self, was_other ? "false" : "true",
                      trigger_window_start(windows, cursor), trigger_window_start(windows, due),
                      &fired, err));
    *backlog = MAX(0, due - cursor - fired);
    // Windows of other bounds would load again what the earlier ones have loaded.
    int64_t allowed = was_other ? 0 : queue->snapshot->settings.longest_backlog;
    *held = row ? json_integer(row, "held", 0) : *backlog > allowed;
    return WEFT_OK;
}

weft_status windows_fire(run_queue *queue, const trigger *self, weft_error *err) {
    g_autoptr(json_object) row = NULL;
    TRY(state_read_trigger(queue, self, &row, err));
    bool held = json_integer(row, "held", 0);
    if (!row) {
        int64_t backlog = 0;
        TRY(windows_backlog(queue, self, queue->now, &backlog, &held, err));
        TRY(forget_other_windows(queue, self, err));
        TRY(state_write_trigger(queue, self, 0, 0, held, err));
    }
    if (held) {
        return WEFT_OK;
    }
    int64_t first = json_integer(row, "cursor", 0);
    int64_t next = first;
    int64_t waiting = 0;
    TRY(count_firings(queue, self, "status = 'Waiting'", INT64_MIN, INT64_MAX, &waiting, err));
    for (; trigger_window_due(&self->windows, next) <= queue->now; next++) {
        if (waiting >= MOST_WAITING_WINDOWS) {
            break;
        }
        TRY(add_window(queue, self, next, (queue_firing){0}, &waiting, err));
    }
    queue_expect(queue, trigger_window_due(&self->windows, next));
    return next == first
               ? WEFT_OK
               : state_write_trigger(queue, self, json_integer(row, "origin", 0), next, false, err);
}

// Windows before the first, and those that were skipped, are not waited for.
static weft_status is_met(run_queue *queue, const trigger *upstream, int64_t from, int64_t to,
                          bool *met, weft_error *err) {
    const trigger_windows *windows = &upstream->windows;
    g_autoptr(json_object) row = NULL;
    *met = false;
    if (upstream->fault.code != WEFT_OK) {
        return WEFT_OK;
    }
    TRY(state_read_trigger(queue, upstream, &row, err));
    int64_t first = MAX(trigger_window_at(windows, from), 0);
    int64_t owed = MAX(first, json_integer(row, "origin", 0));
    int64_t past = trigger_window_at(windows, to - 1) + 1;
    int64_t succeeded = 0;
    int64_t backfilling = 0;
    TRY(count_firings(queue, upstream, "status = 'Succeeded'", trigger_window_start(windows, owed),
                      trigger_window_start(windows, past), &succeeded, err));
    TRY(count_firings(queue, upstream, "status <> 'Succeeded'",
                      trigger_window_start(windows, first),
                      trigger_window_start(windows, MIN(owed, past)), &backfilling, err));
    *met = succeeded >= past - owed && backfilling == 0;
    return WEFT_OK;
}

weft_status windows_find_awaited(run_queue *queue, const trigger *self, int64_t start,
                                 const trigger **awaited, weft_error *err) {
    const trigger_windows *windows = &self->windows;
    int64_t end = trigger_window_start(windows, trigger_window_at(windows, start) + 1);
    *awaited = NULL;
    for (guint i = 0; i < windows->dependencies->len && !*awaited; i++) {
        const trigger_dependency *dependency =
            &g_array_index(windows->dependencies, trigger_dependency, i);
        int64_t from = start + dependency->offset;
        int64_t to = from + (dependency->size ? dependency->size : end - start);
        bool met = false;
        // Months differ in length, so a span of fixed length may reach into the window itself.
        TRY(is_met(queue, dependency->upstream, from,
                   dependency->upstream == self ? MIN(to, start) : to, &met, err));
        *awaited = met ? NULL : dependency->upstream;
    }
    return WEFT_OK;
}

weft_status windows_note_reruns(run_queue *queue, weft_error *err) {
    g_autoptr(json_object) mended = NULL;
    TRY(history_mended_groups(queue->store, &mended, err));
    g_autofree char *list = json_to_text(mended, JSON_COMPACT);
    return sqlite_run(&queue->state,
                      SQLITE("UPDATE OR IGNORE firings SET status = 'Succeeded' WHERE status IN"
                             " ('Failed', 'Cancelled') AND group_id IN (SELECT json_extract(value,"
                             " '$.groupId') FROM json_each(?))",
                             AS_TEXT(list)),
                      err);
}

typedef struct {
    run_queue *queue;
    const trigger *trigger;
    queue_range range;
    bool skip;
    int64_t found;
    int64_t added;
} trigger_order;

static weft_status release(void *data, weft_error *err) {
    const trigger_order *order = data;
    run_queue *queue = order->queue;
    const trigger *self = order->trigger;
    int64_t backlog = 0;
    bool held = false;
    if (self->kind == TRIGGER_WINDOW) {
        TRY(windows_backlog(queue, self, queue_now(queue), &backlog, &held, err));
    }
    if (!held) {
        return error_set(err, WEFT_CONFLICT, "'%s' is not waiting with a backlog of windows",
                         self->name);
    }
    int64_t first = order->skip ? trigger_windows_due(&self->windows, queue_now(queue)) : 0;
    TRY(forget_other_windows(queue, self, err));
    return state_write_trigger(queue, self, first, first, false, err);
}

static weft_status obey(trigger_order *order, sqlite_work work, weft_error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&order->queue->lock);
    if (order->trigger->fault.code != WEFT_OK) {
        error_copy(err, &order->trigger->fault);
        return err->code = WEFT_CONFLICT;
    }
    TRY(sqlite_transact(&order->queue->state, work, order, err));
    queue_wake(order->queue);
    return WEFT_OK;
}

weft_status queue_release(run_queue *queue, const trigger *self, bool skip, weft_error *err) {
    return obey(&(trigger_order){queue, self, .skip = skip}, release, err);
}

static weft_status count_one(trigger_order *order, weft_error *err) {
    if (++order->found > LONGEST_BACKFILL) {
        return error_set(err, WEFT_CONFLICT, "a backfill may have at most %d firings",
                         LONGEST_BACKFILL);
    }
    return WEFT_OK;
}

static weft_status backfill_windows(trigger_order *order, queue_firing firing, weft_error *err) {
    const trigger_windows *windows = &order->trigger->windows;
    g_autoptr(json_object) row = NULL;
    TRY(state_read_trigger(order->queue, order->trigger, &row, err));
    TRY(row ? WEFT_OK : forget_other_windows(order->queue, order->trigger, err));
    int64_t past = MIN(trigger_window_at(windows, order->range.to - 1) + 1,
                       trigger_windows_due(windows, queue_now(order->queue)));
    for (int64_t i = trigger_window_at(windows, order->range.from - 1) + 1; i < past; i++) {
        TRY(count_one(order, err));
        TRY(add_window(order->queue, order->trigger, i, firing, &order->added, err));
    }
    return WEFT_OK;
}

static weft_status backfill(void *data, weft_error *err) {
    trigger_order *order = data;
    const trigger *self = order->trigger;
    queue_firing firing = {.is_backfill = true, .again = order->range.again};
    TRY(windows_note_reruns(order->queue, err));
    if (self->kind == TRIGGER_WINDOW) {
        return backfill_windows(order, firing, err);
    }
    if (self->kind != TRIGGER_SCHEDULE) {
        return error_set(err, WEFT_CONFLICT, "'%s' fires on events, so it has no past to backfill",
                         self->name);
    }
    int64_t past = MIN(order->range.to, queue_now(order->queue));
    firing.slot = order->range.from - 1;
    while ((firing.slot = calendar_next(&self->calendar, firing.slot)) < past) {
        g_autoptr(json_object) occasion = trigger_time_occasion(firing.slot);
        firing.occasion = occasion;
        TRY(count_one(order, err));
        TRY(state_add_firing(order->queue, self, &firing, &order->added, err));
    }
    return WEFT_OK;
}

weft_status queue_backfill(run_queue *queue, const trigger *self, queue_range range,
                           json_object **out, weft_error *err) {
    trigger_order order = {queue, self, range};
    TRY(obey(&order, backfill, err));
    *out = json_object_new_object();
    json_set_integer(*out, "queued", order.added);
    json_set_integer(*out, "skipped", order.found * self->targets->len - order.added);
    return WEFT_OK;
}
