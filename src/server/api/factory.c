// Azure Data Factory's REST API. Git holds no subscription or resource group, so any will do, and
// any factory's name.
#include "base/secret.h"
#include "server/route.h"

#include <string.h>

#define FACTORY                                                                                    \
    FACTORY_PREFIX "{subscriptionId}/resourceGroups/{resourceGroupName}/providers/"                \
                   "Microsoft.DataFactory/factories/{factoryName}"
#define RESOURCE_SHAPE "{'id!': 'text', 'name!': 'text', 'type!': 'text', 'properties': 'object'}"
#define RUN_SHAPE                                                                                  \
    "{'runId!': 'text', 'runGroupId!': 'text', 'isLatest!': 'flag', 'pipelineName!': 'text',"      \
    " 'parameters!': 'object', 'invokedBy!': {'name!': 'text', 'invokedByType!': 'text'},"         \
    " 'lastUpdated!': 'time', 'runStart!': 'time', 'runEnd': 'time', 'durationInMs': 'integer',"   \
    " 'status!': 'Queued|InProgress|Succeeded|Failed|Cancelled', 'message!': 'text'}"

enum { RUNS_A_PAGE = 100, ACTIVITY_RUNS_A_PAGE = 1000 };

// `collection` is NULL for the factory itself. Takes over `properties`.
static json_object *describe_resource(const api_call *call, const char *collection,
                                      const char *name, json_object *properties) {
    g_autofree char *id = g_strjoin("/", "/subscriptions", api_argument(call, "subscriptionId"),
                                    "resourceGroups", api_argument(call, "resourceGroupName"),
                                    "providers/Microsoft.DataFactory/factories",
                                    api_argument(call, "factoryName"), collection, name, NULL);
    g_autofree char *type = g_strjoin("/", "Microsoft.DataFactory/factories", collection, NULL);
    json_object *resource = json_object_new_object();
    json_set_text(resource, "id", id);
    json_set_text(resource, "name", name);
    json_set_text(resource, "type", type);
    json_set(resource, "properties", properties);
    return resource;
}

static weft_status get_factory(api_call *call, G_GNUC_UNUSED weft_error *err) {
    call->answer = describe_resource(call, NULL, api_argument(call, "factoryName"),
                                     json_tokener_parse("{'provisioningState': 'Succeeded'}"));
    return WEFT_OK;
}

static json_object *describe_pipeline(const api_call *call, const workspace_item *item) {
    return describe_resource(call, "pipelines", item->name, api_without_secrets(item->definition));
}

static weft_status list_pipelines(api_call *call, G_GNUC_UNUSED weft_error *err) {
    const GPtrArray *items = workspace_items(call->project);
    api_answer_list(call, json_object_new_array());
    for (guint i = 0; i < items->len; i++) {
        const workspace_item *item = items->pdata[i];
        const workspace_item *meant = NULL; // Not its copy in an ARM export.
        g_auto(weft_error) ignored = {0};
        if (api_find_item(call, "DataPipeline", item->name, &meant, &ignored) == WEFT_OK &&
            meant == item) {
            json_object_array_add(json_member(call->answer, "value"),
                                  describe_pipeline(call, item));
        }
    }
    return WEFT_OK;
}

static weft_status get_pipeline(api_call *call, weft_error *err) {
    const workspace_item *item = NULL;
    TRY(api_find_item(call, "DataPipeline", api_argument(call, "pipelineName"), &item, err));
    call->answer = describe_pipeline(call, item);
    return WEFT_OK;
}

static weft_status list_triggers(api_call *call, G_GNUC_UNUSED weft_error *err) {
    api_answer_list(call, json_object_new_array());
    for (guint i = 0; i < call->snapshot->triggers->len; i++) {
        const trigger *self = call->snapshot->triggers->pdata[i];
        if (self->source && self->source->service != SERVICE_FABRIC &&
            json_object_is_type(self->definition, json_type_object)) {
            json_object *properties = api_without_secrets(self->definition);
            json_set_text(properties, "runtimeState",
                          trigger_is_active(self) ? "Started" : "Stopped");
            json_object_array_add(json_member(call->answer, "value"),
                                  describe_resource(call, "triggers", self->name, properties));
        }
    }
    return WEFT_OK;
}

// As on the service, a reference run's parameters take the place of those in the body. Secret ones
// were not recorded, so only they come from there.
static weft_status reuse_parameters(const api_call *call, json_object *earlier, weft_error *err) {
    json_object *parameters = json_member(earlier, "parameters");
    JSON_EACH_MEMBER (member, parameters) {
        const json_object *given = json_member(call->body, JSON_NAME(member));
        g_autofree char *text = json_to_text(JSON_VALUE(member), JSON_COMPACT);
        if (strstr(text, SECRET_MASK) && !given) {
            return error_set(err, WEFT_CONFLICT,
                             "the secret parameter '%s' was not recorded: give it in the body",
                             JSON_NAME(member));
        }
        if (strstr(text, SECRET_MASK)) {
            json_set(parameters, JSON_NAME(member), json_copy(given));
        }
    }
    return WEFT_OK;
}

static weft_status create_run(api_call *call, weft_error *err) {
    const char *reference = api_argument(call, "referencePipelineRunId");
    g_autoptr(json_object) earlier = NULL;
    g_autoptr(json_object) run = NULL;
    queue_request request = {.parameters = call->body};
    TRY(api_find_item(call, "DataPipeline", api_argument(call, "pipelineName"), &request.item,
                      err));
    if (api_argument(call, "startActivityName")) {
        error_describe(err, WEFT_UNSUPPORTED, "weft cannot start at startActivityName");
        return error_hint(err, "use startFromFailure, or \"again\" of /api/runs/ID/rerun");
    }
    if (reference) {
        json_set_text(call->arguments, "runId", reference);
        TRY(api_find_run(call, &earlier, err));
        if (strcmp(json_text(earlier, "item", ""), request.item->name) != 0) {
            return error_set(err, WEFT_CONFLICT, "run %s is not one of '%s'", reference,
                             request.item->name);
        }
        TRY(reuse_parameters(call, earlier, err));
        request.parameters = json_member(earlier, "parameters");
    }
    if (json_flag(call->arguments, "startFromFailure", false)) {
        request.rerun_of = earlier;
    }
    TRY(api_submit(call, &request, &run, err));
    call->answer = json_object_new_object();
    json_set_text(call->answer, "runId", json_text(run, "runId", ""));
    return WEFT_OK;
}

static json_object *describe_invoker(const json_object *run) {
    bool is_called = json_member(run, "rootRun");
    json_object *invoker = json_object_new_object();
    json_set_text(invoker, "id", json_text(run, "groupId", ""));
    json_set_text(invoker, "name",
                  json_text(run, is_called ? "calledBy" : "trigger.TriggerName", "Manual"));
    json_set_text(invoker, "invokedByType",
                  is_called ? "PipelineActivity" : json_text(run, "trigger.TriggerType", "Manual"));
    return invoker;
}

static weft_status describe_run(const api_call *call, const json_object *run, json_object **out,
                                weft_error *err) {
    g_autoptr(json_object) latest = NULL;
    TRY(history_latest_of_group(call->store, json_text(run, "groupId", ""), &latest, err));
    const char *id = json_text(run, "runId", "");
    const char *status = api_service_status(json_text(run, "status", ""));
    bool has_ended = !history_is_open(status);
    json_object *parameters = json_object_new_object();
    JSON_EACH_MEMBER (member, json_member(run, "parameters")) {
        g_autofree char *text = expr_to_text(JSON_VALUE(member));
        json_set_text(parameters, JSON_NAME(member), text);
    }
    json_object *facts = *out = json_object_new_object();
    json_set_text(facts, "runId", id);
    json_set_text(facts, "runGroupId", json_text(run, "groupId", ""));
    json_set_flag(facts, "isLatest", strcmp(json_text(latest, "runId", id), id) == 0);
    json_set_text(facts, "pipelineName", json_text(run, "item", ""));
    json_set(facts, "parameters", parameters);
    json_set(facts, "invokedBy", describe_invoker(run));
    instant_set(facts, "lastUpdated", history_run_end(run));
    instant_set(facts, "runStart", history_run_start(run));
    json_set(facts, "runEnd", has_ended ? json_copy(json_member(facts, "lastUpdated")) : NULL);
    json_set(facts, "durationInMs", has_ended ? json_copy(json_member(run, "durationMs")) : NULL);
    json_set_text(facts, "status", status);
    json_set_text(facts, "message",
                  json_text(run, "error.message",
                            strcmp(status, STATUS_FAILED) ? "" : "the run's process died"));
    json_set(facts, "runDimensions", json_object_new_object());
    json_set(facts, "pipelineReturnValue", json_copy(json_member(run, "returnValue")));
    return WEFT_OK;
}

static weft_status get_run(api_call *call, weft_error *err) {
    g_autoptr(json_object) run = NULL;
    TRY(api_find_run_or_call(call, &run, err));
    return describe_run(call, run, &call->answer, err);
}

// The pipelines that a run calls are part of it, so a cancel is always recursive.
static weft_status cancel_run(api_call *call, weft_error *err) {
    g_autoptr(json_object) run = NULL;
    TRY(api_find_run(call, &run, err));
    return queue_cancel(call->queue, json_text(run, "runId", ""), err);
}

static weft_status query_runs(api_call *call, weft_error *err) {
    g_auto(history_search) search = {.descending = true, .limit = RUNS_A_PAGE};
    g_autoptr(json_object) runs = NULL;
    TRY(api_read_query(call, &search, err));
    TRY(history_search_runs(call->store, &search, &runs, err));
    api_answer_list(call, json_object_new_array());
    JSON_EACH_ITEM (run, runs) {
        json_object *facts = NULL;
        TRY(describe_run(call, run, &facts, err));
        json_object_array_add(json_member(call->answer, "value"), facts);
    }
    g_autofree char *token = api_continuation(&search);
    if (token) {
        json_set_text(call->answer, "continuationToken", token);
    }
    return WEFT_OK;
}

static weft_status query_activity_runs(api_call *call, weft_error *err) {
    g_auto(history_search) search = {.limit = ACTIVITY_RUNS_A_PAGE};
    g_autoptr(GString) out = g_string_new("{\"value\":");
    TRY(api_write_activity_runs(call, &search, out, err));
    g_autofree char *token = api_continuation(&search);
    if (token) {
        g_string_append_printf(out, ",\"continuationToken\":\"%s\"", token);
    }
    api_answer_text(call, g_string_append_c(g_steal_pointer(&out), '}'));
    return WEFT_OK;
}

const api_route api_factory_routes[] = {
    {"GET", FACTORY, "Get the factory", get_factory, .answer = RESOURCE_SHAPE},
    {"GET", FACTORY "/pipelines", "List pipelines", list_pipelines,
     .answer = "{'value!': [" RESOURCE_SHAPE "]}"},
    {"GET", FACTORY "/pipelines/{pipelineName}", "Get a pipeline", get_pipeline,
     .answer = RESOURCE_SHAPE},
    {"GET", FACTORY "/triggers", "List triggers", list_triggers,
     .answer = "{'value!': [" RESOURCE_SHAPE "]}"},
    {"POST", FACTORY "/pipelines/{pipelineName}/createRun", "Run a pipeline", create_run,
     .query = "{'referencePipelineRunId': 'text', 'isRecovery': 'flag', 'startFromFailure': 'flag',"
              " 'startActivityName': 'text'}",
     .body = "'object'", .answer = "{'runId!': 'text'}"},
    {"GET", FACTORY "/pipelineruns/{runId}", "Get a run", get_run, .answer = RUN_SHAPE},
    {"POST", FACTORY "/pipelineruns/{runId}/cancel", "Cancel a run", cancel_run},
    {"POST", FACTORY "/queryPipelineRuns", "Query runs", query_runs,
     .body = RUN_QUERY_SHAPE("PipelineName|Status|RunStart|RunEnd|TriggerName|TriggeredByName|"
                             "RunGroupId|LatestOnly",
                             "RunStart|RunEnd|PipelineName|Status|TriggerName"),
     .answer = "{'value!': [" RUN_SHAPE "], 'continuationToken': 'text'}"},
    {"POST", FACTORY "/pipelineruns/{runId}/queryActivityruns", "Query a run's activity runs",
     query_activity_runs, .body = ACTIVITY_QUERY_SHAPE,
     .answer = "{'value!': [" ACTIVITY_RUN_SHAPE "], 'continuationToken': 'text'}"},
    {0},
};
