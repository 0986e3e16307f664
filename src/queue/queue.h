// Fires triggers durably, and runs what they and the API ask for, each run in a process of its own.
// Every function but queue_own, queue_run and queue_close is safe from any thread.
#pragma once
#include "history/history.h"
#include "trigger/trigger.h"

// A firing that has no run yet. From then on it has a run's statuses, and is Queued until its end.
#define STATUS_WAITING "Waiting"

// weft.json's `serve`.
typedef struct {
    int64_t most_runs;
    int64_t most_queued;
    int64_t keep_days; // 0 for ever.
    int64_t longest_backlog;
    const char *workspace_id; // May be NULL.
} queue_settings;

// The definitions as they were at one moment.
typedef struct {
    workspace *project;
    GPtrArray *triggers;
    queue_settings settings;
} queue_snapshot;

void queue_snapshot_unref(queue_snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(queue_snapshot, queue_snapshot_unref)

typedef struct run_queue run_queue;

// With `create` false, the data folder stays untouched if no server has used it.
MUST_USE weft_status queue_open(const workspace_options *options, bool create, weft_task *task,
                                run_queue **out, weft_error *err);
void queue_close(run_queue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(run_queue, queue_close)

typedef struct {
    bool backfills_only; // Fire nothing, and return when no backfill can go on.
    // A test clock starts at `clock`, or where it last stopped if that is later. Whenever nothing
    // runs it jumps to the next firing, up to `until`, where queue_run returns. 0 for none.
    int64_t clock;
    int64_t until;
    // Hears of each run's start and end; may be NULL.
    void (*tell)(const json_object *run);
} queue_mode;

// Becomes the data folder's one server, seeds it if it is new, and begins to watch for files. Fails
// with WEFT_CONFLICT if it has one.
MUST_USE weft_status queue_own(run_queue *queue, const queue_mode *mode, weft_error *err);
// Works until the task is cancelled, then stops the runs.
MUST_USE weft_status queue_run(run_queue *queue, weft_error *err);

queue_snapshot *queue_current(run_queue *queue);
int64_t queue_now(const run_queue *queue);
// {running, queued, waiting, problem, ended: {ITEM: {STATUS: count}}}. While there is a `problem`,
// such as a full disk or a broken weft.json, no run starts.
json_object *queue_describe(run_queue *queue);

typedef struct {
    const workspace_item *item;
    const json_object *parameters; // May be NULL, as may the rest.
    const json_object *rerun_of;
    const json_object *again; // Arrays of activities' names or paths.
    const json_object *assume_done;
} queue_request;

// *run is the queued run's record. Fails with WEFT_LIMIT if the queue is full.
MUST_USE weft_status queue_submit(run_queue *queue, const queue_request *request, json_object **run,
                                  weft_error *err);
// Cancels a run of this server or of the command line. Does nothing to one that has ended.
MUST_USE weft_status queue_cancel(run_queue *queue, const char *run_id, weft_error *err);
// Fires the custom event triggers that listen for any of an array of events.
MUST_USE weft_status queue_publish(run_queue *queue, const json_object *events, const char *topic,
                                   int64_t *fired, weft_error *err);

// {name, type, state, file, items, problem, backlog, next}, with `count` firings after a time.
MUST_USE weft_status queue_describe_trigger(run_queue *queue, const trigger *self, int64_t after,
                                            int64_t count, json_object **out, weft_error *err);
MUST_USE weft_status queue_describe_triggers(run_queue *queue, const queue_snapshot *snapshot,
                                             int64_t after, int64_t count, json_object **out,
                                             weft_error *err);
// An array of a trigger's latest firings, newest first: {time, status, attempt, runId}.
MUST_USE weft_status queue_list_firings(run_queue *queue, const trigger *self, int64_t limit,
                                        json_object **out, weft_error *err);
// Answers a tumbling window trigger that waits with its backlog: run it, or `skip` it.
MUST_USE weft_status queue_release(run_queue *queue, const trigger *self, bool skip,
                                   weft_error *err);

// The scheduled times, or the windows that begin, from `from` up to but not including `to`.
typedef struct {
    int64_t from;
    int64_t to;
    bool again; // Also those that have succeeded.
} queue_range;

// *out is {queued, skipped}.
MUST_USE weft_status queue_backfill(run_queue *queue, const trigger *self, queue_range range,
                                    json_object **out, weft_error *err);
// *out maps each status to how many of a range's firings have it.
MUST_USE weft_status queue_count_firings(run_queue *queue, const trigger *self, queue_range range,
                                         json_object **out, weft_error *err);

// What one of weft's commands prints with --json, in the server's workspace. `words` begins with
// the command and ends with NULL. Fails with WEFT_CONFLICT and its message if it prints nothing.
MUST_USE weft_status queue_ask(const run_queue *queue, const char *const *words, json_object **out,
                               weft_error *err);

// Fails if weft.json's `serve` or `notices` is wrong.
MUST_USE weft_status queue_read_settings(const workspace *project, queue_settings *out,
                                         weft_error *err);
// Is the process of one run or one notice, whose order comes on standard input.
MUST_USE weft_status queue_work(const workspace_options *options, weft_task *task, weft_error *err);
