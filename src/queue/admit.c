// Gives firings and requests their queued runs. A run's record is all that its process needs, but
// for secret parameters, which stay in memory.
#include "base/secret.h"
#include "pipeline/pipeline.h"
#include "queue/internal.h"

#include <string.h>

enum { FIRINGS_A_PASS = 400 };
#define LONGEST_DEPENDENCY (7 * G_TIME_SPAN_DAY)

static bool holds_mask(const json_object *parameters) {
    g_autofree char *text = json_to_text(parameters, JSON_MASKED);
    return strstr(text, SECRET_MASK);
}

static json_object *queued_record(const run_queue *queue, const pipeline_request *request,
                                  const workspace_item *item) {
    json_object *run = pipeline_new_record(request, item, queue_now(queue));
    json_object *parameters = json_member(run, "parameters");
    json_set_text(run, "status", STATUS_QUEUED);
    json_merge(parameters, request->parameters);
    JSON_EACH_MEMBER (earlier, json_member(request->rerun_of, "parameters")) {
        json_object *given = NULL;
        if (!json_find(parameters, JSON_NAME(earlier), &given)) {
            json_set(parameters, JSON_NAME(earlier), json_copy(JSON_VALUE(earlier)));
        }
    }
    pipeline_mark_secrets(item, parameters);
    return run;
}

weft_status queue_refuse_if_full(run_queue *queue, weft_error *err) {
    int64_t queued = 0;
    TRY(sqlite_number(&queue->state,
                      SQLITE_PLAIN("SELECT count(*) FROM firings WHERE status = 'Queued'"), &queued,
                      err));
    if (queued - queue->children->len < queue->snapshot->settings.most_queued) {
        return WEFT_OK;
    }
    error_describe(err, WEFT_LIMIT, "%" PRId64 " runs are queued already",
                   queue->snapshot->settings.most_queued);
    return error_hint(err, "try later, or raise \"serve\": {\"maxQueued\"} in weft.json");
}

static weft_status refuse_if_going(run_queue *queue, const json_object *earlier, weft_error *err) {
    g_autoptr(json_object) latest = NULL;
    TRY(history_latest_of_group(queue->store, json_text(earlier, "groupId", ""), &latest, err));
    if (history_is_open(json_text(latest, "status", ""))) {
        return error_set(err, WEFT_CONFLICT, "run %s is still going",
                         json_text(latest, "runId", ""));
    }
    return WEFT_OK;
}

weft_status queue_submit(run_queue *queue, const queue_request *request, json_object **run,
                         weft_error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->lock);
    TRY(queue_refuse_if_full(queue, err));
    TRY(request->rerun_of ? refuse_if_going(queue, request->rerun_of, err) : WEFT_OK);
    pipeline_request wanted = {.parameters = request->parameters, .rerun_of = request->rerun_of};
    g_autoptr(json_object) record = queued_record(queue, &wanted, request->item);
    if (request->again || request->assume_done) {
        json_set(record, "again", json_copy(request->again));
        json_set(record, "assumeDone", json_copy(request->assume_done));
    }
    const char *id = json_text(record, "runId", "");
    TRY(sqlite_run(&queue->state,
                   SQLITE("INSERT INTO firings (status, due, run_id, file)"
                          " VALUES ('Queued', ?, ?, ?)",
                          AS_NUMBER(queue_now(queue)), AS_TEXT(id),
                          AS_TEXT(json_text(record, "file", ""))),
                   err));
    TRY(history_enqueue(queue->store, record, err));
    if (holds_mask(json_member(record, "parameters"))) {
        g_hash_table_insert(queue->secrets, g_strdup(id), json_copy(request->parameters));
    }
    queue_wake(queue);
    return history_get_run(queue->store, id, run, err);
}

static const trigger_target *target_of(const trigger *self, const json_object *firing) {
    int64_t index = json_integer(firing, "target", 0);
    return self && index < self->targets->len ? &g_array_index(self->targets, trigger_target, index)
                                              : NULL;
}

static json_object *occasion_of(const json_object *firing) {
    const char *text = json_text(firing, "occasion", "null");
    json_object *occasion = NULL;
    g_auto(weft_error) ignored = {0};
    return json_parse(text, strlen(text), NULL, &occasion, &ignored) == WEFT_OK ? occasion : NULL;
}

json_object *admit_secrets(run_queue *queue, const json_object *firing, const json_object *run) {
    const trigger *self =
        trigger_find(queue->snapshot->triggers, json_text(firing, "trigger", NULL));
    const trigger_target *target = target_of(self, firing);
    if (!target || !holds_mask(json_member(run, "parameters"))) {
        return json_copy(g_hash_table_lookup(queue->secrets, json_text(run, "runId", "")));
    }
    g_autoptr(json_object) occasion = occasion_of(firing);
    json_object *parameters = NULL;
    g_auto(weft_error) ignored = {0}; // The run then fails for want of its parameter.
    return trigger_parameters(self, target, occasion, queue->task, &parameters, &ignored) == WEFT_OK
               ? parameters
               : NULL;
}

// With a `failure`, and when its parameters cannot be evaluated, the run ends as it is queued. So
// the history shows it, and somebody is told.
static weft_status admit(run_queue *queue, const trigger *self, const json_object *firing,
                         const char *failure, weft_error *err) {
    const trigger_target *target = target_of(self, firing);
    const char *id = json_text(firing, "run_id", "");
    g_autoptr(json_object) occasion = occasion_of(firing);
    g_autoptr(json_object) system = trigger_system_variables(self, occasion);
    // A Fabric schedule has no other way to tell its pipeline which time is being made up for.
    bool is_made_up = self->kind == TRIGGER_SCHEDULE && json_integer(firing, "is_backfill", 0);
    instant_set(system, "TriggerTime", is_made_up ? json_integer(firing, "slot", 0) : queue->now);
    g_autoptr(json_object) parameters = NULL;
    g_autoptr(json_object) earlier = NULL;
    g_auto(weft_error) problem = {0};
    TRY(history_get_run(queue->store, json_text(firing, "resumes", ""), &earlier, err));
    bool is_evaluated = earlier || trigger_parameters(self, target, occasion, queue->task,
                                                      &parameters, &problem) == WEFT_OK;
    g_autofree char *message = is_evaluated ? g_strdup(failure) : error_text(&problem);
    pipeline_request request = {
        .parameters = parameters, .trigger = system, .rerun_of = earlier, .run_id = id};
    g_autoptr(json_object) run = queued_record(queue, &request, target->item);
    TRY(history_enqueue(queue->store, run, err));
    TRY(message ? history_end_run(queue->store, id, STATUS_FAILED, message, err) : WEFT_OK);
    queue->moved = true;
    return sqlite_run(&queue->state,
                      SQLITE("UPDATE firings SET status = 'Queued', file = ? WHERE run_id = ?",
                             AS_TEXT(json_text(run, "file", "")), AS_TEXT(id)),
                      err);
}

static weft_status admit_window(run_queue *queue, const trigger *self, const json_object *firing,
                                int64_t *room, weft_error *err) {
    const trigger *awaited = NULL;
    TRY(windows_find_awaited(queue, self, json_integer(firing, "slot", 0), &awaited, err));
    int64_t deadline = json_integer(firing, "due", 0) + LONGEST_DEPENDENCY;
    if (!awaited) {
        --*room;
        return admit(queue, self, firing, NULL, err);
    }
    if (queue->now < deadline) {
        queue_expect(queue, queue->mode.backfills_only ? CALENDAR_NEVER : deadline);
        return WEFT_OK;
    }
    g_autofree char *failure = g_strdup_printf(
        "the window waited for seven days, and those of '%s' that it depends on have not succeeded",
        awaited->name);
    return admit(queue, self, firing, failure, err);
}

// A window keeps its place between its tries. A schedule's backfill goes one run at a time.
static weft_status admit_trigger(run_queue *queue, const trigger *self, weft_error *err) {
    bool is_window = self->kind == TRIGGER_WINDOW;
    int64_t taken = 0;
    g_autoptr(json_object) firings = NULL;
    TRY(sqlite_number(&queue->state,
                      SQLITE("SELECT (SELECT count(*) FROM firings INDEXED BY firings_queued WHERE"
                             " status = 'Queued' AND trigger = ?1 AND (?2 OR is_backfill)) +"
                             " (SELECT count(*) FROM firings WHERE status = 'Waiting' AND"
                             " trigger = ?1 AND (attempt > 1 OR resumes IS NOT NULL))",
                             AS_TEXT(self->name), AS_NUMBER(is_window)),
                      &taken, err));
    int64_t room = (is_window ? self->windows.concurrency : 1) - taken;
    TRY(sqlite_rows(
        &queue->state,
        SQLITE("SELECT *, attempt > 1 OR resumes IS NOT NULL AS has_place,"
               " is_window OR is_backfill AS needs_place FROM firings WHERE status ="
               " 'Waiting' AND trigger = ?1 AND (?2 OR is_backfill) AND target < ?3 AND"
               " (?4 OR has_place OR NOT needs_place)"
               " ORDER BY has_place DESC, needs_place, slot, number LIMIT ?5",
               AS_TEXT(self->name), AS_NUMBER(self->enabled && !queue->mode.backfills_only),
               AS_NUMBER(self->targets->len), AS_NUMBER(room > 0), AS_NUMBER(FIRINGS_A_PASS)),
        &firings, err));
    JSON_EACH_ITEM (firing, firings) {
        bool has_place = json_integer(firing, "has_place", 0);
        if (has_place && json_integer(firing, "due", 0) > queue->now) {
            queue_expect(queue, json_integer(firing, "due", 0));
        } else if (has_place || !json_integer(firing, "needs_place", 0)) {
            TRY(admit(queue, self, firing, NULL, err));
        } else if (room > 0 && is_window) {
            TRY(admit_window(queue, self, firing, &room, err));
        } else if (room-- > 0) {
            TRY(admit(queue, self, firing, NULL, err));
        }
    }
    return WEFT_OK;
}

weft_status admit_firings(run_queue *queue, weft_error *err) {
    g_autoptr(json_object) names = NULL;
    TRY(sqlite_rows(&queue->state,
                    SQLITE_PLAIN("SELECT DISTINCT trigger FROM firings INDEXED BY firings_waiting"
                                 " WHERE status = 'Waiting'"),
                    &names, err));
    bool knows_reruns = false;
    JSON_EACH_ITEM (name, names) {
        // The firings of a trigger that is gone or faulty wait for it to be mended.
        const trigger *self =
            trigger_find(queue->snapshot->triggers, json_text(name, "trigger", ""));
        if (!self || self->fault.code != WEFT_OK) {
            continue;
        }
        if (self->windows.dependencies->len > 0 && !knows_reruns) {
            TRY(windows_note_reruns(queue, err));
            knows_reruns = true;
        }
        TRY(admit_trigger(queue, self, err));
    }
    return WEFT_OK;
}
