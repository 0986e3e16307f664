// Copy in all its forms: the activity, Lookup's read, copy jobs and `weft copy`. It only builds
// plans; the engine runs them.
#pragma once
#include "workspace/workspace.h"

// For `check`: fails with WEFT_UNSUPPORTED, by name, if a Copy or Lookup activity needs something
// that weft lacks. It evaluates no expression and does no I/O.
MUST_USE weft_status copy_check_activity(const workspace *project, const json_object *activity,
                                         weft_error *err);

// Copies between two paths or URLs as `weft copy` does with no options, replacing the target.
MUST_USE weft_status copy_seed(const workspace *project, const char *from, const char *to,
                               weft_task *task, weft_error *err);

// The columns of a dataset's first file or of its table, for Get metadata. The caller frees them.
struct data_field;
MUST_USE weft_status copy_describe(const workspace *project, const workspace_dataset *dataset,
                                   const json_object *settings, weft_task *task,
                                   struct data_field **out, weft_error *err);

// Runs a CopyJob item and fills `output`.
MUST_USE weft_status copy_run_job(const workspace *project, const workspace_item *job,
                                  weft_task *task, json_object *output, weft_error *err);
