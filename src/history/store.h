// What the files of this module share.
#pragma once
#include "base/sqlite_file.h"
#include "history/history.h"

struct history {
    char *folder;
    char *boot; // Names this start of the machine.
    sqlite_file file;
};

// The columns of `attempts` after `run`, in the order of history_attempt.
#define ATTEMPT_COLUMNS                                                                            \
    "sequence, path, pipeline, name, type, status, attempt, iteration, started, duration, "        \
    "fingerprint, unsettled, input, output, error, details"
// The attempts that ran another pipeline, and that run's id. Both are as an index has them.
#define ATTEMPT_IS_CALL "type IN ('ExecutePipeline', 'InvokePipeline') AND json_valid(output)"
#define ATTEMPT_CALLED_ID "json_extract(output, '$.pipelineRunId')"

// Stores a run's record, in place of any of the same id.
MUST_USE weft_status store_save_run(history *store, const json_object *run, weft_error *err);
// An array of the runs that a query's first column holds, each with the status that it now has.
MUST_USE weft_status store_read_runs(history *store, sqlite_call call, json_object **out,
                                     weft_error *err);
// Visits the rows of a query of ATTEMPT_COLUMNS. In a `finished` run, none is in progress.
MUST_USE weft_status store_visit_attempts(history *store, sqlite_call call, bool finished,
                                          history_visitor visit, void *data, weft_error *err);

// Takes a lock that the kernel drops with the descriptor *out, or with the process. *out is -1 if
// the lock is held elsewhere.
MUST_USE weft_status store_try_lock(const history *store, const char *name, int64_t place, int *out,
                                    weft_error *err);
bool store_is_locked(const history *store, const char *name);
// The file whose presence asks a run to stop. The caller frees it.
char *store_cancel_path(const history *store, const char *id);
