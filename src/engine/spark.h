// The spark route, which a command chooses for all its plans. A plan that cannot take it is
// refused.
#pragma once
#include "engine/engine.h"
#include "plan/relation.h"

// Calls `main` of python/weft_host/spark_route.py. `project` may be NULL.
typedef weft_status (*engine_spark_runner)(const workspace *project, const json_object *request,
                                           weft_task *task, json_object **out, weft_error *err);

// Call it before any plan runs. Without an `address`, weft.json or the environment gives it.
void engine_use_spark(engine_spark_runner run, const char *address);
bool engine_uses_spark(void);

// Always WEFT_UNSUPPORTED.
weft_status engine_refuse_spark(const char *obstacle, weft_error *err);
// On the spark route, refuses rows that Spark cannot compute. It does no I/O. `write` may be NULL.
MUST_USE weft_status engine_check_spark(const relation *rows, const plan_write *write,
                                        weft_error *err);
