// Runs a plan by the cheapest route that gives exactly the right rows. The sink shows all of a run
// or none of it.
#pragma once
#include "plan/plan.h"

typedef struct {
    const char *name; // "bytes", "splice", "stream", "source" or "duckdb".
    const char *reason;
} engine_route;

// The route that a plan starts on. It does no I/O; what a run then finds may move it from the
// splice to the stream route.
engine_route engine_choose_route(const data_plan *plan, const weft_task *task);

// Starts zeroed. Figures that do not apply are -1.
typedef struct {
    engine_route route;
    int64_t bytes_read;
    int64_t bytes_written;
    int64_t files_read;
    int64_t files_written;
    int64_t files_skipped;
    int64_t rows_copied;
    int64_t rows_skipped;
    json_object *details;   // What else is worth showing: a table's version, a merge's counts.
    json_object *values;    // For PLAN_VALUES: an array of rows,
    data_field *columns;    // and their columns, if `most_rows` is 0.
    storage_scratch *spool; // For PLAN_SPOOL, with `columns`.
} engine_result;

void engine_result_clear(engine_result *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(engine_result, engine_result_clear)

// Opens the database of an end, for a write's `connection`.
MUST_USE weft_status engine_connect(const workspace *project, const plan_end *end, weft_task *task,
                                    struct database **out, weft_error *err);
// What an end's compression adds to a file's name, such as ".gz"; or "".
const char *engine_packed_extension(const plan_end *to);

MUST_USE weft_status engine_run(const data_plan *plan, weft_task *task, engine_result *result,
                                weft_error *err);
