// What the commands that run items and show runs share.
#pragma once
#include "cli/cli.h"
#include "pipeline/pipeline.h"

// Runs a request with progress on standard error, then prints the summary or the run record.
// `engine` is the value of --engine, or NULL.
MUST_USE weft_status cli_run_request(cli_call *call, const workspace *project, history *store,
                                     pipeline_request *request, const char *engine,
                                     weft_error *err);
MUST_USE weft_status cli_print_record(history *store, const json_object *run, weft_error *err);
// The run's status, its counts and its first failure.
MUST_USE weft_status cli_print_summary(history *store, const json_object *run, weft_error *err);
// One line on standard error, for a run that a queue has begun or ended.
void cli_log_run(const json_object *run);
// Reads an option's time, in `zone` or with NULL in UTC. Leaves *out as it is if `text` is NULL.
MUST_USE weft_status cli_read_time(const char *option, const char *text, GTimeZone *zone,
                                   int64_t *out, weft_error *err);

// Shows a run as it goes: redrawn in place on a terminal, and as plain lines elsewhere.
typedef struct cli_progress cli_progress;

cli_progress *cli_progress_new(void);
void cli_progress_observe(void *progress, const pipeline_event *event);
void cli_progress_warn(void *progress, const char *message);
// A line that a notebook printed. The second puts it on standard output if there is no `activity`.
void cli_progress_print(void *progress, const char *activity, const char *text);
void cli_progress_print_result(void *progress, const char *activity, const char *text);
void cli_progress_free(cli_progress *progress);

// Such as "14 ms", "3.2 s" or "2 h 05 min".
void cli_write_duration(GString *out, int64_t microseconds);
