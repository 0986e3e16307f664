// A sink that is a Delta table: one commit, whatever its rows are marked for.
#include "dataflow/ends/ends.h"
#include "lakehouse/lakehouse.h"

enum { INSERTS = 1U << ROW_INSERT, UPSERTS = 1U << ROW_UPSERT };

static weft_status validate_target(const flow_sink *sink, weft_error *err) {
    g_autoptr(delta_snapshot) table = NULL;
    if (!json_flag(sink->step->options, "validateSchema", false)) {
        return WEFT_OK;
    }
    weft_status status =
        delta_load(sink->end.end->store, DELTA_LATEST, sink->step->run->task, &table, err);
    TRY(status == WEFT_NOT_FOUND ? WEFT_OK : status);
    error_clear(err);
    return flow_validate_schema(sink->step, "input", table ? table->schema : NULL,
                                !sink->end.is_stood_in, err);
}

weft_status delta_sink_prepare(flow_sink *sink, weft_error *err) {
    const json_object *options = sink->step->options;
    data_plan *plan = sink->step->plan;
    plan_write *write = &sink->end.plan->write;
    bool replaces = json_flag(options, "overwrite", false) ||
                    json_flag(options, "recreate", false) ||
                    (sink->end.is_stood_in && json_member(options, "partitionFileNames"));
    write->mode = replaces                                ? PLAN_OVERWRITE
                  : json_flag(options, "truncate", false) ? PLAN_OVERWRITE_ROWS
                  : !(sink->marks & ~INSERTS)             ? PLAN_APPEND
                                                          : PLAN_CHANGE;
    write->merge_schema |= json_flag(options, "mergeSchema", sink->end.is_stood_in);
    write->match = MATCH_ANY_CASE;
    if (write->mode == PLAN_CHANGE && !write->keys && sink->end.is_stood_in) {
        task_warn(sink->step->run->task, "'%s' names no keys, so its stand-in takes only new rows",
                  sink->step->name);
        write->mode = PLAN_APPEND;
    }
    GArray *keys = NULL;
    TRY(flow_partition_keys(sink, &keys, err));
    const char **names = ARENA_NEW(&plan->memory, const char *, keys->len + 1);
    for (guint i = 0; i < keys->len; i++) {
        names[i] = g_array_index(keys, expression_column, i).name;
    }
    write->partition_by = keys->len ? names : NULL;
    return replaces ? WEFT_OK : validate_target(sink, err);
}

static weft_status maintain(const flow_sink *sink, weft_error *err) {
    const flow_step *step = sink->step;
    storage *table = sink->end.end->store;
    g_autoptr(json_object) compacted = NULL;
    g_autoptr(json_object) vacuumed = NULL;
    if (json_flag(step->options, "autoCompact", false)) {
        TRY(lakehouse_run_optimize(table, &(lakehouse_optimize_options){0}, step->run->task,
                                   &compacted, err));
    }
    int64_t hours = MIN(json_integer(step->options, "vacuum", 0), INT32_MAX / 2);
    delta_vacuum_options options = {hours * G_TIME_SPAN_HOUR, .allow_short_retention = true};
    return hours > 0 ? delta_vacuum(table, &options, step->run->task, &vacuumed, err) : WEFT_OK;
}

weft_status delta_sink_write(flow_sink *sink, weft_error *err) {
    data_plan *plan = sink->step->plan;
    flow_stream *stream = sink->stream;
    if (sink->end.plan->write.mode == PLAN_CHANGE) {
        flow_set_column(sink->step, stream, "(mark)", stream->mark);
    } else if (sink->marks & ~(INSERTS | UPSERTS)) { // There is nothing for them to match.
        flow_filter(plan, stream, flow_has_mark(plan, stream, INSERTS | UPSERTS));
    }
    // An attempt that failed at a later sink has committed this one.
    sink->end.plan->write.outcome_unknown |= sink->step->run->sinks->len > 1;
    TRY(flow_write_rows(sink, &sink->end, stream, err));
    if (maintain(sink, err) != WEFT_OK) { // Failing now would invite a retry of the write.
        task_warn(sink->step->run->task, "the table of '%s' is written, but not tidied: %s",
                  sink->step->name, err->message);
        error_clear(err);
    }
    return WEFT_OK;
}
