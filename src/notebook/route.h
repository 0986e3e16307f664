// Lends the Python environment to the engine's spark route, which lies below this module.
#pragma once
#include "workspace/workspace.h"

// An engine_spark_runner.
MUST_USE weft_status notebook_run_spark_query(const workspace *project, const json_object *request,
                                              weft_task *task, json_object **out, weft_error *err);
