// Loads the definitions and the settings, and again whenever their files change.
#include "queue/internal.h"

#include <string.h>

// A large workspace is looked over for at most one part in so many of the time.
enum { STAMP_SHARE = 20 };
#define STAMP_EVERY (500 * G_TIME_SPAN_MILLISECOND)

static const struct {
    const char *name;
    size_t offset;
    int64_t usual;
    int64_t lowest;
    int64_t highest;
} numbers[] = {
    {"maxRuns", offsetof(queue_settings, most_runs), 16, 1, 1000},
    {"maxQueued", offsetof(queue_settings, most_queued), 10000, 1, 1000000},
    {"keepDays", offsetof(queue_settings, keep_days), 0, 1, 36500},
    {"longestBacklog", offsetof(queue_settings, longest_backlog), 24, 0, INT32_MAX},
};

static weft_status read_setting(const char *name, json_object *value, queue_settings *out,
                                weft_error *err) {
    if (strcmp(name, "workspaceId") == 0) {
        bool is_text = json_object_is_type(value, json_type_string);
        out->workspace_id = is_text ? json_object_get_string(value) : "";
        return g_uuid_string_is_valid(out->workspace_id)
                   ? WEFT_OK
                   : error_set(err, WEFT_USAGE, "\"workspaceId\" must be a GUID");
    }
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        if (strcmp(name, numbers[i].name) != 0) {
            continue;
        }
        int64_t number =
            json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : -1;
        if (number < numbers[i].lowest || number > numbers[i].highest) {
            return error_set(err, WEFT_USAGE,
                             "\"%s\" must be a number from %" PRId64 " to %" PRId64, name,
                             numbers[i].lowest, numbers[i].highest);
        }
        G_STRUCT_MEMBER(int64_t, out, numbers[i].offset) = number;
        return WEFT_OK;
    }
    error_describe(err, WEFT_USAGE, "unknown key \"%s\" in \"serve\"", name);
    return error_hint(err,
                      "the keys are maxRuns, maxQueued, keepDays, longestBacklog, workspaceId");
}

weft_status queue_read_settings(const workspace *project, queue_settings *out, weft_error *err) {
    *out = (queue_settings){0};
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        G_STRUCT_MEMBER(int64_t, out, numbers[i].offset) = numbers[i].usual;
    }
    JSON_EACH_MEMBER (member, workspace_setting(project, "serve")) {
        if (read_setting(JSON_NAME(member), JSON_VALUE(member), out, err) != WEFT_OK) {
            return error_at(err, workspace_config_file(project), 0, 0);
        }
    }
    return notices_check(project, err) == WEFT_OK
               ? WEFT_OK
               : error_at(err, workspace_config_file(project), 0, 0);
}

static void snapshot_clear(void *data) {
    queue_snapshot *snapshot = data;
    g_clear_pointer(&snapshot->triggers, g_ptr_array_unref);
    workspace_close(snapshot->project);
}

void queue_snapshot_unref(queue_snapshot *snapshot) {
    g_atomic_rc_box_release_full(snapshot, snapshot_clear);
}

queue_snapshot *queue_current(run_queue *queue) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->snapshot_lock);
    return g_atomic_rc_box_acquire(queue->snapshot);
}

weft_status snapshot_load(const workspace_options *options, queue_snapshot **out, weft_error *err) {
    g_autoptr(queue_snapshot) snapshot = g_atomic_rc_box_new0(queue_snapshot);
    TRY(workspace_open(options, &snapshot->project, err));
    TRY(queue_read_settings(snapshot->project, &snapshot->settings, err));
    snapshot->triggers = trigger_load(snapshot->project);
    *out = g_steal_pointer(&snapshot);
    return WEFT_OK;
}

// Says each thing once, for as long as it stays true.
static weft_status warn_of_triggers(run_queue *queue, weft_error *err) {
    g_autoptr(json_object) said = json_object_new_object();
    const GPtrArray *triggers = queue->snapshot->triggers;
    for (guint i = 0; i < triggers->len; i++) {
        const trigger *self = triggers->pdata[i];
        g_autoptr(json_object) facts = NULL;
        TRY(self->enabled || self->fault.code == WEFT_SYNTAX
                ? describe_trigger(queue, self, queue_now(queue), 0, &facts, err)
                : WEFT_OK);
        const char *problem = json_text(facts, "problem", NULL);
        if (problem &&
            g_strcmp0(json_object_get_string(json_object_object_get(queue->said, self->name)),
                      problem) != 0) {
            task_warn(queue->task, "the trigger '%s' does not fire: %s", self->name, problem);
        }
        json_set_text(said, self->name, problem);
    }
    json_object_put(queue->said);
    queue->said = g_steal_pointer(&said);
    return WEFT_OK;
}

static weft_status adopt(run_queue *queue, queue_snapshot *fresh, weft_error *err) {
    g_ptr_array_set_size(queue->watchers, 0); // They borrow the old triggers.
    g_mutex_lock(&queue->snapshot_lock);
    g_autoptr(queue_snapshot) old = queue->snapshot;
    queue->snapshot = fresh;
    g_mutex_unlock(&queue->snapshot_lock);
    TRY(warn_of_triggers(queue, err));
    return fire_start_watching(queue, err);
}

weft_status snapshot_refresh(run_queue *queue, weft_error *err) {
    int64_t began = g_get_monotonic_time();
    if (began < queue->next_stamp || queue->mode.backfills_only) {
        return WEFT_OK;
    }
    uint64_t stamp = workspace_stamp(queue->snapshot->project);
    int64_t ended = g_get_monotonic_time();
    queue->next_stamp = ended + MAX(STAMP_EVERY, (ended - began) * STAMP_SHARE);
    if (stamp == queue->stamp) {
        return WEFT_OK;
    }
    queue_snapshot *fresh = NULL;
    error_clear(&queue->broken_config);
    weft_status status = snapshot_load(&queue->options, &fresh, &queue->broken_config);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    queue->stamp = 0;
    TRY(status == WEFT_OK ? adopt(queue, fresh, err) : WEFT_OK);
    queue->stamp = stamp;
    return WEFT_OK;
}
