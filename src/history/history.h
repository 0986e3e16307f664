// The runs of a data folder, in SQLite. Many processes may read and record at once.
#pragma once
#include "base/json.h"
#include "base/task.h"

typedef struct history history;

// With `create` false, a data folder that has no history gives an empty one and stays untouched.
MUST_USE weft_status history_open(const char *data_folder, bool create, history **out,
                                  weft_error *err);
void history_close(history *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(history, history_close)

#define STATUS_QUEUED "Queued" // A server has taken it on, and has yet to start it.
#define STATUS_IN_PROGRESS "InProgress"
#define STATUS_SUCCEEDED "Succeeded"
#define STATUS_FAILED "Failed"
#define STATUS_SKIPPED "Skipped"
#define STATUS_INACTIVE "Inactive"
#define STATUS_CANCELLED "Cancelled"
#define STATUS_INTERRUPTED "Interrupted" // In progress when its process died.

// Whether a run of this status has yet to end.
bool history_is_open(const char *status);
// The instants of a run record.
int64_t history_run_start(const json_object *run);
int64_t history_run_end(const json_object *run);

// One attempt of one activity.
typedef struct {
    int64_t sequence; // Its place in the run, by its start.
    const char *path; // The calls and loop indexes that lead to it: "Tables[3]/Call/Copy".
    const char *pipeline;
    const char *name;
    const char *type;
    const char *status;
    int64_t attempt;   // From 1.
    int64_t iteration; // The innermost loop's index, from 0; -1 outside loops.
    int64_t started;   // The time that its expressions saw.
    int64_t duration;  // In microseconds.
    // A hash of its resolved definition. 0 if it did nothing that a rerun should know of.
    int64_t fingerprint;
    bool unsettled; // It may have had its effect, although it did not succeed.
    // JSON text with secrets masked; NULL for null.
    const char *input;
    const char *output;
    const char *error;
    const char *details;
} history_attempt;

// Records one run. Safe from any thread.
typedef struct history_recorder history_recorder;

// `run` is the run record without its activities. It has `runId`, `status` and `groupId`, the id of
// the run that it and its reruns began with. Fails if a run of that group is still going, or
// with WEFT_EXISTS if this one has begun before. `task` is cancelled by history_request_cancel.
MUST_USE weft_status history_begin(history *store, const json_object *run, weft_task *task,
                                   history_recorder **out, weft_error *err);
// Copies an attempt, which replaces any of the same sequence. It is written within a moment.
void history_add(history_recorder *recorder, const history_attempt *attempt);
// Keeps a pipeline's activities and edges as they are now, without their settings, once a run.
void history_add_outline(history_recorder *recorder, const char *pipeline,
                         const json_object *definition);

typedef enum { HISTORY_SURVIVES_KILL, HISTORY_SURVIVES_POWER_CUT } history_durability;
// Writes all that was added. Once a write has failed, this and history_finish fail too.
MUST_USE weft_status history_flush(history_recorder *recorder, history_durability durability,
                                   weft_error *err);
// Stores the final `run`.
MUST_USE weft_status history_finish(history_recorder *recorder, const json_object *run,
                                    weft_error *err);
void history_recorder_free(history_recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(history_recorder, history_recorder_free)

// An array of runs without their activities, newest first. `item` may be NULL; `limit` -1.
MUST_USE weft_status history_list_runs(history *store, const char *item, int64_t limit,
                                       json_object **out, weft_error *err);
// One such run, by its id, by the start of its id, or as "last".
MUST_USE weft_status history_find_run(history *store, const char *id, json_object **out,
                                      weft_error *err);
// The same by its whole id; *out is NULL if there is none.
MUST_USE weft_status history_get_run(history *store, const char *id, json_object **out,
                                     weft_error *err);
// The last of a run and its reruns, or NULL.
MUST_USE weft_status history_latest_of_group(history *store, const char *group_id,
                                             json_object **out, weft_error *err);

// The attempt lasts for the call.
typedef void (*history_visitor)(void *data, const history_attempt *attempt);
// Visits a run's attempts in the order in which they began.
MUST_USE weft_status history_visit_run(history *store, const json_object *run,
                                       history_visitor visit, void *data, weft_error *err);
// The same for all runs of a group, oldest first. *lost_tail tells whether the machine stopped
// during one of them, so that its last attempts may be missing.
MUST_USE weft_status history_visit_group(history *store, const char *group_id,
                                         history_visitor visit, void *data, bool *lost_tail,
                                         weft_error *err);
// Appends the whole run record as JSON, an attempt to a line.
MUST_USE weft_status history_write_record(history *store, const json_object *run, GString *out,
                                          weft_error *err);

// A copy of an attempt whose text lies in `text`.
history_attempt history_copy_attempt(const history_attempt *attempt, GStringChunk *text);

// Waits until fewer than `places` runs of `name` are going, in this and other processes. The
// place is held until the descriptor *out is closed.
MUST_USE weft_status history_take_place(history *store, const char *name, int64_t places,
                                        const weft_task *task, int *out, weft_error *err);

// Stores the record of a run whose status is Queued, unless the history has its id already.
MUST_USE weft_status history_enqueue(history *store, const json_object *run, weft_error *err);
// Asks a run to stop, whichever process has it. It notices within a moment.
MUST_USE weft_status history_request_cancel(history *store, const char *id, weft_error *err);
// Gives a queued run its last `status`, so that it never begins; or says why an interrupted one
// died. Leaves any other as it is.
MUST_USE weft_status history_end_run(history *store, const char *id, const char *status,
                                     const char *message, weft_error *err);
// Forgets some of the runs that, with all their reruns, ended before a time: `before` if one of
// them succeeded, and else `unfinished_before`. Sets *more if it should be called again.
MUST_USE weft_status history_prune(history *store, int64_t before, int64_t unfinished_before,
                                   bool *more, weft_error *err);

typedef enum {
    HISTORY_ORDINAL, // The order of recording. An attempt's `sequence`.
    HISTORY_NAME,    // A run's item, or an attempt's activity.
    HISTORY_STATUS,
    HISTORY_START,
    HISTORY_END,     // The search's `now` for what has not ended.
    HISTORY_UPDATED, // Its end, or else its start.
    HISTORY_DURATION,
    // Of runs only.
    HISTORY_TRIGGER, // Its name, or "Manual".
    HISTORY_GROUP,
    HISTORY_IS_LATEST, // 1 unless it has been rerun, then 0.
    // Of attempts only.
    HISTORY_TYPE,
    HISTORY_PIPELINE,
    HISTORY_PATH,
    HISTORY_FIELD_COUNT,
} history_field;

typedef enum {
    HISTORY_IS_ONE_OF,
    HISTORY_IS_NONE_OF,
    HISTORY_AT_LEAST,
    HISTORY_AT_MOST,
    HISTORY_CONTAINS, // In any case.
    HISTORY_BEGINS_WITH,
} history_test;

// One page of runs or of attempts. Starts zeroed, but for its `limit`.
typedef struct {
    GArray *conditions; // All must hold.
    history_field order;
    bool descending;
    int64_t offset;
    int64_t limit;
    int64_t now;
    // Of runs. The first page sets it; give it again, and new runs will not shift later pages.
    int64_t newest;
    bool has_more; // Set by the search.
    int64_t total; // Set by a search of attempts.
} history_search;

// Each adds a condition; for a NULL `text`, none.
void history_where_text(history_search *search, history_field field, history_test test,
                        const char *text);
void history_where_number(history_search *search, history_field field, history_test test,
                          int64_t number);
void history_where_list(history_search *search, history_field field, history_test test,
                        const json_object *values);
void history_search_clear(history_search *search);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(history_search, history_search_clear)

// An array of runs without their activities.
MUST_USE weft_status history_search_runs(history *store, history_search *search, json_object **out,
                                         weft_error *err);
MUST_USE weft_status history_search_attempts(history *store, const json_object *run,
                                             history_search *search, history_visitor visit,
                                             void *data, weft_error *err);
// An attempt as the run record has it, with `sequence` and `startedAt`. The caller owns it.
json_object *history_attempt_to_json(const history_attempt *attempt);
// One such attempt, or NULL.
MUST_USE weft_status history_get_attempt(history *store, const json_object *run, int64_t sequence,
                                         json_object **out, weft_error *err);
// The run and the attempt whose output names `called_id` as its child's; both NULL if none.
MUST_USE weft_status history_find_call(history *store, const char *called_id, json_object **run,
                                       json_object **attempt, weft_error *err);
// What history_add_outline kept; *out is NULL if the run did not reach that pipeline.
MUST_USE weft_status history_find_outline(history *store, const json_object *run,
                                          const char *pipeline, json_object **out, weft_error *err);
// An array of {groupId, runId}, for each rerun that succeeded.
MUST_USE weft_status history_mended_groups(history *store, json_object **out, weft_error *err);
