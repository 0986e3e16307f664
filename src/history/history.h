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

#define STATUS_IN_PROGRESS "InProgress"
#define STATUS_SUCCEEDED "Succeeded"
#define STATUS_FAILED "Failed"
#define STATUS_SKIPPED "Skipped"
#define STATUS_INACTIVE "Inactive"
#define STATUS_CANCELLED "Cancelled"
#define STATUS_INTERRUPTED "Interrupted" // In progress when its process died.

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
// the run that it and its reruns began with. Fails if a run of that group is still going.
MUST_USE weft_status history_begin(history *store, const json_object *run, history_recorder **out,
                                   weft_error *err);
// Copies an attempt, which replaces any of the same sequence. It is written within a moment.
void history_add(history_recorder *recorder, const history_attempt *attempt);

typedef enum { HISTORY_SURVIVES_KILL, HISTORY_SURVIVES_POWER_CUT } history_durability;
// Writes all that was added. Once a write has failed, this and history_finish fail too.
MUST_USE weft_status history_flush(history_recorder *recorder, history_durability durability,
                                   weft_error *err);
// Stores the final `run`, and masks in earlier attempts the secrets that came to light after them.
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
