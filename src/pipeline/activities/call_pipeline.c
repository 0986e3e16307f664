// Execute pipeline and Invoke pipeline. The child's attempts are part of the caller's run record.
#include "pipeline/run.h"

enum { MOST_DETACHED_AT_ONCE = 256, MOST_DETACHED = 100000 };

typedef struct {
    pipeline_instance *child;
    weft_task *task;
    bool fresh;
} detached_call;

static void run_detached(void *data, void *shared) {
    g_autofree detached_call *detached = data;
    run_state *run = shared;
    g_auto(run_outcome) outcome = {.fresh = detached->fresh};
    g_auto(weft_error) err = {0};
    weft_status status = instance_run(detached->child, detached->task, &outcome, &err);
    const char *name = detached->child->graph->item->name;
    if (status == WEFT_CANCELLED) {
        run_condemn(run, name, &err);
    } else if (status != WEFT_OK) {
        task_warn(run->task, "'%s', for which nothing waited, failed: %s", name, err.message);
    }
    instance_free(detached->child);
    task_free(detached->task);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
    run->detached_count--;
    g_cond_signal(&run->detached_ended);
}

// The child outlives its caller, but not the run.
static weft_status detach(const activity_call *call, pipeline_instance **child, weft_error *err) {
    run_state *run = call->step->run;
    g_mutex_lock(&run->lock);
    bool fits = run->detached_count < MOST_DETACHED;
    run->detached_count += fits;
    if (!run->detached) {
        run->detached = g_thread_pool_new(run_detached, run, MOST_DETACHED_AT_ONCE, FALSE, NULL);
    }
    g_mutex_unlock(&run->lock);
    if (!fits) {
        error_describe(err, WEFT_LIMIT, "more than %d pipelines are queued", MOST_DETACHED);
        return run_halt(run, call->name, err);
    }
    detached_call detached = {g_steal_pointer(child), task_new(run->task),
                              call->step->outcome.fresh};
    detached.child->caller = NULL;
    task_advance_clock(detached.task, task_now(call->task));
    g_thread_pool_push(run->detached, g_memdup2(&detached, sizeof detached), NULL);
    return WEFT_OK;
}

// The service may well have a pipeline that git lacks, so its absence is a matter of configuration.
static weft_status find_child(const activity_call *call, const char *reference,
                              const char *name_beside, const workspace_item **out,
                              weft_error *err) {
    weft_status status =
        workspace_find(call->project, "DataPipeline", reference, name_beside, out, err);
    if (status != WEFT_NOT_FOUND) {
        return status;
    }
    error_describe(err, WEFT_UNBOUND, "the workspace has no pipeline '%s'", reference);
    return error_hint(err,
                      "if git knows it by another name, add to \"connections\" in weft.json: "
                      "\"%s\": {\"type\": \"item\", \"name\": \"NAME\"}; else mock '%s/%s'",
                      reference, call->pipeline->name, call->name);
}

static weft_status call_child(activity_call *call, const char *reference, const char *name_beside,
                              json_object **returned, weft_error *err) {
    run_step *step = call->step;
    const workspace_item *item = NULL;
    TRY(find_child(call, reference, name_beside, &item, err));
    const json_object *parameters = json_member(call->input, "parameters");
    JSON_EACH_MEMBER (given, parameters) {
        if (!json_member(json_member(item->definition, "parameters"), JSON_NAME(given))) {
            task_warn(call->task, "'%s' passes '%s', which is not a parameter of '%s'", call->name,
                      JSON_NAME(given), item->name);
        }
    }
    bool waits = true;
    TRY(value_flag(call->input, "waitOnCompletion", &waits, err));
    g_autofree char *child_path = g_strconcat(step->path, "/", NULL);
    g_autofree char *id = run_derive_id(step->run->group_id, child_path);
    g_autoptr(pipeline_instance) child = NULL;
    TRY(instance_new(step->run, item, parameters, id, step, &child, err));
    json_set_text(call->output, "pipelineName", item->name);
    json_set_text(call->output, "pipelineRunId", id);
    if (!waits) {
        return detach(call, &child, err);
    }
    g_auto(run_outcome) outcome = {.fresh = step->outcome.fresh};
    weft_status status = instance_run(child, call->task, &outcome, err);
    step->outcome.fresh |= outcome.fresh;
    step->error_code = g_strdup(json_text(outcome.error, "errorCode", NULL));
    if (status == WEFT_FAILED) {
        json_set_text(call->details, "failedInside", json_text(outcome.error, "target", ""));
    }
    *returned = g_steal_pointer(&child->return_value);
    return status;
}

weft_status activity_execute_pipeline(activity_call *call, weft_error *err) {
    json_object *returned = NULL;
    weft_status status = call_child(call, json_text(call->input, "pipeline.referenceName", ""),
                                    json_text(call->input, "pipeline.name", NULL), &returned, err);
    if (returned) {
        json_set(call->output, "pipelineReturnValue", returned);
    }
    return status;
}

weft_status activity_invoke_pipeline(activity_call *call, weft_error *err) {
    const char *name = json_text(call->input, "pipelineName", NULL);
    const char *reference = json_text(call->input, "pipelineId", name ? name : "");
    json_object *returned = NULL;
    weft_status status = call_child(call, reference, name, &returned, err);
    json_object *properties = json_object_new_object();
    json_set(call->output, "properties", properties);
    if (returned) {
        json_set(properties, "returnValue", json_copy(returned));
        json_set(call->output, "pipelineReturnValue", returned);
    }
    return status;
}
