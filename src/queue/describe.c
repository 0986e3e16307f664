// What people are shown of the queue and its triggers.
#include "queue/internal.h"

json_object *queue_describe(run_queue *queue) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    json_object *facts = NULL;
    g_auto(weft_error) ignored = {0}; // The next pass meets it too, and makes it the `problem`.
    if (sqlite_row(&queue->state,
                   SQLITE_PLAIN("SELECT (SELECT count(*) FROM firings WHERE status = 'Queued') AS"
                                " queued, (SELECT count(*) FROM firings WHERE status = 'Waiting')"
                                " AS waiting"),
                   &facts, &ignored) != WEFT_OK) {
        facts = json_object_new_object();
    }
    int64_t running = 0;
    for (guint i = 0; i < queue->children->len; i++) {
        running += ((const queue_child *)queue->children->pdata[i])->run_id != NULL;
    }
    json_set_integer(facts, "running", running);
    json_set_integer(facts, "queued", MAX(0, json_integer(facts, "queued", 0) - running));
    json_set_text(facts, "problem", queue->problem);
    json_set(facts, "ended", json_copy(queue->ended));
    return facts;
}

static weft_status describe_state(run_queue *queue, const trigger *self, json_object *facts,
                                  weft_error *err) {
    int64_t backlog = 0;
    bool held = false;
    g_autoptr(json_object) row = NULL;
    bool is_sound = self->fault.code == WEFT_OK;
    TRY(state_read_trigger(queue, self, &row, err));
    if (is_sound && self->kind == TRIGGER_WINDOW) {
        TRY(windows_backlog(queue, self, queue_now(queue), &backlog, &held, err));
    }
    g_autofree char *problem =
        is_sound ? g_strdup(json_text(row, "problem", NULL)) : error_text(&self->fault);
    const char *state = !is_sound ? "Faulty" : trigger_is_active(self) ? "Started" : "Stopped";
    g_autoptr(json_object) next = trigger_preview(self, queue_now(queue), 1);
    bool is_timed = self->kind == TRIGGER_SCHEDULE || self->kind == TRIGGER_WINDOW;
    if (trigger_is_active(self) && is_timed && json_count(next) == 0 && backlog == 0) {
        state = "Ended";
    }
    if (held && trigger_is_active(self)) {
        g_autofree char *start = instant_text(self->windows.start);
        state = "Held";
        g_free(problem);
        problem =
            g_strdup_printf("it has a backlog of %" PRId64 " windows since %.19sZ. weft triggers"
                            " catch-up '%s' runs them; weft triggers skip '%s' leaves them out",
                            backlog, start, self->name, self->name);
    }
    json_set_text(facts, "state", state);
    json_set_text(facts, "problem", problem);
    json_set_integer(facts, "backlog", backlog);
    return WEFT_OK;
}

weft_status describe_trigger(run_queue *queue, const trigger *self, int64_t after, int64_t count,
                             json_object **out, weft_error *err) {
    g_autoptr(json_object) facts = json_object_new_object();
    json_set_text(facts, "name", self->name);
    json_set_text(facts, "type", trigger_kind_names[self->kind]);
    TRY(describe_state(queue, self, facts, err));
    json_set_text(facts, "file", self->source ? self->file : "weft.json");
    json_object *items = json_object_new_array();
    for (guint i = 0; i < self->targets->len; i++) {
        const workspace_item *item = g_array_index(self->targets, trigger_target, i).item;
        json_object_array_add(items, json_object_new_string(item->name));
    }
    json_set(facts, "items", items);
    json_set_text(facts, "timeZone",
                  self->calendar.zone ? g_time_zone_get_identifier(self->calendar.zone) : NULL);
    const json_object *settings = json_member(self->definition, "typeProperties");
    g_autofree char *blobs = g_strconcat(json_text(settings, "blobPathBeginsWith", ""), "*",
                                         json_text(settings, "blobPathEndsWith", ""), NULL);
    json_set_text(facts, "watches",
                  self->files.is_blob ? blobs : json_text(self->definition, "onFile", NULL));
    json_set(facts, "next", trigger_preview(self, after, count));
    *out = g_steal_pointer(&facts);
    return WEFT_OK;
}

weft_status queue_describe_trigger(run_queue *queue, const trigger *self, int64_t after,
                                   int64_t count, json_object **out, weft_error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    return describe_trigger(queue, self, after, count, out, err);
}

weft_status queue_describe_triggers(run_queue *queue, const queue_snapshot *snapshot, int64_t after,
                                    int64_t count, json_object **out, weft_error *err) {
    g_autoptr(json_object) list = json_object_new_array();
    for (guint i = 0; i < snapshot->triggers->len; i++) {
        json_object *facts = NULL;
        TRY(queue_describe_trigger(queue, snapshot->triggers->pdata[i], after, count, &facts, err));
        json_object_array_add(list, facts);
    }
    *out = g_steal_pointer(&list);
    return WEFT_OK;
}

weft_status queue_list_firings(run_queue *queue, const trigger *self, int64_t limit,
                               json_object **out, weft_error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    TRY(windows_note_reruns(queue, err));
    TRY(sqlite_rows(&queue->state,
                    SQLITE("SELECT slot AS time, status, attempt, iif(status = 'Waiting', NULL,"
                           " run_id) AS runId FROM firings WHERE trigger = ?"
                           " ORDER BY slot DESC, number DESC LIMIT ?",
                           AS_TEXT(self->name), AS_NUMBER(limit)),
                    out, err));
    JSON_EACH_ITEM (firing, *out) {
        instant_set(firing, "time", json_integer(firing, "time", 0));
        for (guint i = 0; i < queue->children->len; i++) {
            const queue_child *child = queue->children->pdata[i];
            if (g_strcmp0(child->run_id, json_text(firing, "runId", "")) == 0) {
                json_set_text(firing, "status", STATUS_IN_PROGRESS);
            }
        }
    }
    return WEFT_OK;
}

weft_status queue_count_firings(run_queue *queue, const trigger *self, queue_range range,
                                json_object **out, weft_error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    g_autoptr(json_object) rows = NULL;
    TRY(sqlite_rows(&queue->state,
                    SQLITE("SELECT status, count(*) AS count FROM firings WHERE trigger = ? AND"
                           " slot >= ? AND slot < ? GROUP BY status",
                           AS_TEXT(self->name), AS_NUMBER(range.from), AS_NUMBER(range.to)),
                    &rows, err));
    *out = json_object_new_object();
    JSON_EACH_ITEM (row, rows) {
        json_set_integer(*out, json_text(row, "status", ""), json_integer(row, "count", 0));
    }
    return WEFT_OK;
}
