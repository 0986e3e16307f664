// Turns times, files and events into firings. Each is stored with the state that led to it, in one
// transaction, so a kill neither loses nor repeats it.
#include "queue/internal.h"

#include <string.h>

// A server that was only busy or briefly suspended still fires.
#define LATEST_FIRING (5 * G_TIME_SPAN_MINUTE)

// As on the service, times that passed while no server ran are dropped.
static weft_status fire_schedule(run_queue *queue, const trigger *self, weft_error *err) {
    g_autoptr(json_object) row = NULL;
    TRY(state_read_trigger(queue, self, &row, err));
    int64_t cursor = json_integer(row, "cursor", queue->now - 1);
    int64_t earliest = MAX(queue->started, queue->now - LATEST_FIRING);
    int64_t time = calendar_next(&self->calendar, cursor);
    bool changed = !row || time <= queue->now;
    if (time < earliest) {
        g_autofree char *first = instant_text(time);
        task_warn(queue->task,
                  "'%s' missed its times from %.19sZ until now; to run them: "
                  "weft triggers backfill '%s' --from %.19sZ",
                  self->name, first, self->name, first);
        time = calendar_next(&self->calendar, earliest - 1);
    }
    for (int64_t added = 0; time <= queue->now; time = calendar_next(&self->calendar, time)) {
        g_autoptr(json_object) occasion = trigger_time_occasion(time);
        TRY(state_add_firing(queue, self, &(queue_firing){NULL, time, occasion}, &added, err));
    }
    queue_expect(queue, time);
    return changed ? state_write_trigger(queue, self, 0, queue->now, false, err) : WEFT_OK;
}

weft_status fire_triggers(run_queue *queue, weft_error *err) {
    const GPtrArray *triggers = queue->snapshot->triggers;
    for (guint i = 0; i < triggers->len; i++) {
        const trigger *self = triggers->pdata[i];
        if (trigger_is_active(self) && self->kind == TRIGGER_SCHEDULE) {
            TRY(fire_schedule(queue, self, err));
        } else if (trigger_is_active(self) && self->kind == TRIGGER_WINDOW) {
            TRY(windows_fire(queue, self, err));
        }
    }
    return WEFT_OK;
}

static void receive_news(void *data, json_object *news) {
    run_queue *queue = data;
    g_async_queue_push(queue->news, news);
    queue_wake(queue);
}

static weft_status watch(run_queue *queue, const trigger *self, weft_error *err) {
    g_autoptr(json_object) row = NULL;
    g_autoptr(json_object) known = NULL;
    TRY(state_read_trigger(queue, self, &row, err));
    if (json_integer(row, "cursor", 0)) {
        TRY(sqlite_rows(
            &queue->state,
            SQLITE("SELECT path, version FROM files WHERE trigger = ?", AS_TEXT(self->name)),
            &known, err));
    } else {
        TRY(sqlite_run(&queue->state,
                       SQLITE("DELETE FROM files WHERE trigger = ?", AS_TEXT(self->name)), err));
    }
    TRY(state_write_trigger(queue, self, 0, known != NULL, false, err));
    g_ptr_array_add(queue->watchers, trigger_watch(self, known, queue->task, receive_news, queue));
    return WEFT_OK;
}

weft_status fire_start_watching(run_queue *queue, weft_error *err) {
    g_ptr_array_set_size(queue->watchers, 0);
    TRY(fire_files(queue, err));
    const GPtrArray *triggers = queue->snapshot->triggers;
    for (guint i = 0; i < triggers->len; i++) {
        const trigger *self = triggers->pdata[i];
        if (self->kind == TRIGGER_FILE && trigger_is_active(self)) {
            TRY(watch(queue, self, err));
        } else if (self->kind != TRIGGER_WINDOW && !self->enabled && self->fault.code == WEFT_OK) {
            // What happens while a trigger is stopped is none of its business.
            TRY(sqlite_run(&queue->state,
                           SQLITE("DELETE FROM triggers WHERE name = ?", AS_TEXT(self->name)),
                           err));
        }
    }
    return fire_files(queue, err);
}

typedef struct {
    run_queue *queue;
    const json_object *news; // Or events.
    const char *topic;
    int64_t added;
} arrival;

static weft_status store_news(void *data, weft_error *err) {
    arrival *work = data;
    run_queue *queue = work->queue;
    const trigger *self =
        trigger_find(queue->snapshot->triggers, json_text(work->news, "trigger", ""));
    if (!self || !trigger_is_active(self) ||
        g_strcmp0(self->signature, json_text(work->news, "signature", "")) != 0) {
        return WEFT_OK;
    }
    JSON_EACH_ITEM (file, json_member(work->news, "files")) {
        const char *version = json_text(file, "version", NULL);
        TRY(sqlite_run(&queue->state,
                       SQLITE(version ? "REPLACE INTO files VALUES (?, ?, ?)"
                                      : "DELETE FROM files WHERE trigger = ? AND path = ?",
                              AS_TEXT(self->name), AS_TEXT(json_text(file, "path", "")),
                              AS_TEXT(version)),
                       err));
        g_autofree char *key = g_uuid_string_random();
        queue_firing firing = {key, queue_now(queue), json_member(file, "occasion")};
        TRY(firing.occasion ? state_add_firing(queue, self, &firing, &work->added, err) : WEFT_OK);
    }
    const char *problem = json_text(work->news, "problem", NULL);
    if (problem) {
        task_warn(queue->task, "'%s' cannot see its files: %s", self->name, problem);
    }
    return sqlite_run(&queue->state,
                      SQLITE("UPDATE triggers SET cursor = ?, problem = ? WHERE name = ?",
                             AS_NUMBER(json_flag(work->news, "listed", false)), AS_TEXT(problem),
                             AS_TEXT(self->name)),
                      err);
}

weft_status fire_files(run_queue *queue, weft_error *err) {
    for (json_object *news = NULL; (news = g_async_queue_try_pop(queue->news));) {
        if (sqlite_transact(&queue->state, store_news, &(arrival){queue, news}, err) != WEFT_OK) {
            g_async_queue_push_front(queue->news, news);
            return err->code;
        }
        json_object_put(news);
    }
    return WEFT_OK;
}

// A sender that got no answer sends the same event again, which must not load twice.
static weft_status store_events(void *data, weft_error *err) {
    arrival *work = data;
    const GPtrArray *triggers = work->queue->snapshot->triggers;
    JSON_EACH_ITEM (event, work->news) {
        g_autofree char *text = json_to_text(event, JSON_COMPACT);
        g_autofree char *key = *json_text(event, "id", "")
                                   ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1)
                                   : g_uuid_string_random();
        for (guint i = 0; i < triggers->len; i++) {
            const trigger *self = triggers->pdata[i];
            g_autoptr(json_object) occasion =
                trigger_is_active(self) ? trigger_event_occasion(self, event, work->topic) : NULL;
            queue_firing firing = {key, queue_now(work->queue), occasion};
            TRY(occasion ? state_add_firing(work->queue, self, &firing, &work->added, err)
                         : WEFT_OK);
        }
    }
    return WEFT_OK;
}

weft_status queue_publish(run_queue *queue, const json_object *events, const char *topic,
                          int64_t *fired, weft_error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    arrival work = {queue, events, topic};
    TRY(queue_refuse_if_full(queue, err));
    TRY(sqlite_transact(&queue->state, store_events, &work, err));
    *fired = work.added;
    queue_wake(queue);
    return WEFT_OK;
}
