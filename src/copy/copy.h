// Copy in all its forms: the activity, Lookup's read, copy jobs and `weft copy`. It only builds
// plans; the engine runs them.
#pragma once
#include "plan/plan.h"

// One attempt of a Copy or Lookup activity.
typedef struct {
    const workspace *project;
    const json_object *activity; // With typeProperties, inputs and outputs evaluated.
    const expr_scope *scope;
    weft_task *task;
    const char *commit_key; // May be NULL.
    bool outcome_unknown;
} copy_call;

// Both fill `output`, in the service's shape, and `details`, with what weft adds.
MUST_USE weft_status copy_run_activity(const copy_call *call, json_object *output,
                                       json_object *details, weft_error *err);
MUST_USE weft_status copy_look_up(const copy_call *call, json_object *output, json_object *details,
                                  weft_error *err);
// Runs a CopyJob item and fills `output`.
MUST_USE weft_status copy_run_job(const copy_call *call, const workspace_item *job,
                                  json_object *output, weft_error *err);

// Sets the place and format that a type of dataset means.
void copy_classify(data_plan *plan, const char *dataset_type, plan_end *end);
// `settings` is the activity's `source` or `sink`.
MUST_USE weft_status copy_plan_source(data_plan *plan, const workspace_dataset *dataset,
                                      const json_object *settings, weft_error *err);
MUST_USE weft_status copy_plan_sink(data_plan *plan, const workspace_dataset *dataset,
                                    const json_object *settings, weft_error *err);

// The columns of a dataset's first file or of its table, for Get metadata. The caller frees them.
MUST_USE weft_status copy_describe(const workspace *project, const workspace_dataset *dataset,
                                   const json_object *settings, weft_task *task, data_field **out,
                                   weft_error *err);

// For `check`: each fails with WEFT_UNSUPPORTED, by name, if a Copy or Lookup activity or a copy
// job needs something that weft lacks. They evaluate no expression and do no I/O.
MUST_USE weft_status copy_check_activity(const workspace *project, const json_object *activity,
                                         weft_error *err);
MUST_USE weft_status copy_check_job(const workspace_item *job, weft_error *err);
// For `explain`, in the same way: {source, sink, mode, route, reason}. The caller owns *out.
MUST_USE weft_status copy_explain_activity(const workspace *project, const json_object *activity,
                                           const weft_task *task, json_object **out,
                                           weft_error *err);
// A copy job's tables as an array of Copy activities. The caller owns it.
json_object *copy_job_activities(const workspace_item *job);

// What `weft copy` is given. Each member but the first two may be left zero.
typedef struct {
    const char *const *from; // One address, or several local files. Ends in NULL.
    const char *to;
    plan_mode mode;
    const char *const *keys;
    const char *const *partition_by;
    const json_object *partition;
    const json_object *properties;
    bool merge_schema;
    const char *version;
    const json_object *from_options; // By the service's names, with `format` and `compression`.
    const json_object *to_options;
    const json_object *types;
    const json_object *added_columns; // Names to values, as in additionalColumns.
    const char *const *columns;       // NAME or NAME=NEW_NAME.
    const char *table;
    const char *query;
    bool skip_bad_rows;
    const char *skip_log;
} copy_command;

// Whether the command reads or writes the workspace's data folder.
bool copy_command_uses_data(const workspace *project, const copy_command *command);
MUST_USE weft_status copy_run_command(const workspace *project, const copy_command *command,
                                      weft_task *task, json_object *output, json_object *details,
                                      weft_error *err);
// What `weft copy` was given as FROM and as TO.
MUST_USE weft_status copy_plan_from(data_plan *plan, const copy_command *command, weft_task *task,
                                    weft_error *err);
MUST_USE weft_status copy_plan_to(data_plan *plan, const copy_command *command, weft_task *task,
                                  weft_error *err);
// A `setup` step. It loads a table, or else copies files as they are; the target is replaced.
MUST_USE weft_status copy_seed(const workspace *project, const char *from, const char *to,
                               weft_task *task, weft_error *err);
