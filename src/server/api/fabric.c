// Microsoft Fabric's REST API: workspaces, items, definitions and jobs.
#include "pipeline/pipeline.h"
#include "server/route.h"

#include <string.h>

#define WORKSPACE "/v1/workspaces/{workspaceId}"
#define JOBS WORKSPACE "/items/{itemId}/jobs"
#define WORKSPACE_SHAPE "{'id!': 'text', 'displayName!': 'text', 'type!': 'text'}"
#define ITEM_SHAPE                                                                                 \
    "{'id!': 'text', 'displayName!': 'text', 'description!': 'text', 'type!': 'text',"             \
    " 'workspaceId!': 'text'}"
#define PARTS_SHAPE                                                                                \
    "{'definition!': {'parts!': [{'path!': 'text', 'payload!': 'text', 'payloadType!': 'text'}]}}"
#define START_SHAPE                                                                                \
    "{'executionData': {'parameters': 'any'}, 'parameters': [{'name!': 'text', 'value': 'any'}]}"
#define JOB_SHAPE                                                                                  \
    "{'id!': 'text', 'itemId!': 'text', 'jobType!': 'text', 'invokeType!': 'Manual|Scheduled',"    \
    " 'status!': 'NotStarted|InProgress|Completed|Failed|Cancelled', 'rootActivityId!': 'text',"   \
    " 'startTimeUtc': 'text', 'endTimeUtc': 'text', 'failureReason': {'errorCode!': 'text',"       \
    " 'message!': 'text'}}"

enum { JOBS_A_PAGE = 100, MOST_ACTIVITY_RUNS = 100 * 1000 };

static const struct {
    const char *type;
    const char *collection;
    const char *job_type;
} item_types[] = {
    {"DataPipeline", "dataPipelines", "Pipeline"},
    {"Notebook", "notebooks", "RunNotebook"},
    {"Dataflow", "dataflows", "Refresh"},
    {"CopyJob", "copyJobs", "CopyJob"},
    {"SparkJobDefinition", "sparkJobDefinitions", "sparkjob"},
    {"Lakehouse", "lakehouses"},
    {"Warehouse", "warehouses"},
    {"VariableLibrary", "variableLibraries"},
    {"Environment", "environments"},
    {"SemanticModel", "semanticModels"},
    {"Report", "reports"},
};

static const char *job_type_of(const workspace_item *item) {
    for (size_t i = 0; i < ARRAY_LENGTH(item_types); i++) {
        if (item_types[i].job_type && strcmp(item_types[i].type, item->type) == 0) {
            return item_types[i].job_type;
        }
    }
    return "Execute";
}

static char *workspace_id(const api_call *call) {
    const char *chosen = call->snapshot->settings.workspace_id;
    return chosen ? g_strdup(chosen) : run_derive_id("workspace", workspace_name(call->project));
}

// Fabric's git files call their own workspace by the GUID of all zeros.
static weft_status check_workspace_id(api_call *call, weft_error *err) {
    const char *given = api_argument(call, "workspaceId");
    g_autofree char *id = workspace_id(call);
    if (g_ascii_strcasecmp(given, id) == 0 || strcmp(given, workspace_name(call->project)) == 0 ||
        strcmp(given, "00000000-0000-0000-0000-000000000000") == 0) {
        return WEFT_OK;
    }
    call->error_code = "WorkspaceNotFound";
    error_describe(err, WEFT_NOT_FOUND, "this server's workspace has the id %s", id);
    return error_hint(err,
                      "to keep the service's, add to weft.json: \"serve\": {\"workspaceId\": ID}");
}

// *type is NULL where the path says "items".
static weft_status read_collection(api_call *call, const char **type, weft_error *err) {
    const char *collection = api_argument(call, "collection");
    TRY(check_workspace_id(call, err));
    for (size_t i = 0; collection && i < ARRAY_LENGTH(item_types); i++) {
        if (g_ascii_strcasecmp(item_types[i].collection, collection) == 0) {
            *type = item_types[i].type;
            return WEFT_OK;
        }
    }
    return collection ? error_set(err, WEFT_NOT_FOUND, "a workspace has no '%s'", collection)
                      : WEFT_OK;
}

static weft_status find_item(api_call *call, const workspace_item **out, weft_error *err) {
    const char *type = NULL;
    TRY(read_collection(call, &type, err));
    return api_find_item(call, type, api_argument(call, "itemId"), out, err);
}

static json_object *describe_workspace(const api_call *call) {
    g_autofree char *id = workspace_id(call);
    json_object *facts = json_object_new_object();
    json_set_text(facts, "id", id);
    json_set_text(facts, "displayName", workspace_name(call->project));
    json_set_text(facts, "description", "");
    json_set_text(facts, "type", "Workspace");
    return facts;
}

static weft_status list_workspaces(api_call *call, G_GNUC_UNUSED weft_error *err) {
    api_answer_list(call, json_object_new_array());
    json_object_array_add(json_member(call->answer, "value"), describe_workspace(call));
    return WEFT_OK;
}

static weft_status get_workspace(api_call *call, weft_error *err) {
    TRY(check_workspace_id(call, err));
    call->answer = describe_workspace(call);
    return WEFT_OK;
}

static json_object *describe_item(const api_call *call, const workspace_item *item) {
    g_autofree char *id = api_item_id(item);
    g_autofree char *owner = workspace_id(call);
    json_object *facts = json_object_new_object();
    json_set_text(facts, "id", id);
    json_set_text(facts, "displayName", item->name);
    json_set_text(facts, "description", json_text(item->definition, "description", ""));
    json_set_text(facts, "type", item->type);
    json_set_text(facts, "workspaceId", owner);
    return facts;
}

static weft_status list_items(api_call *call, weft_error *err) {
    const char *type = api_argument(call, "type");
    TRY(read_collection(call, &type, err));
    api_answer_list(call, json_object_new_array());
    const GPtrArray *items = workspace_items(call->project);
    for (guint i = 0; i < items->len; i++) {
        const workspace_item *item = items->pdata[i];
        if ((item->folder || workspace_is_runnable(item)) &&
            (!type || g_ascii_strcasecmp(type, item->type) == 0)) {
            json_object_array_add(json_member(call->answer, "value"), describe_item(call, item));
        }
    }
    return WEFT_OK;
}

static weft_status get_item(api_call *call, weft_error *err) {
    const workspace_item *item = NULL;
    TRY(find_item(call, &item, err));
    call->answer = describe_item(call, item);
    return WEFT_OK;
}

static weft_status get_definition(api_call *call, weft_error *err) {
    const workspace_item *item = NULL;
    json_object *parts = NULL;
    TRY(find_item(call, &item, err));
    TRY(api_definition_parts(call, item, &parts, err));
    call->answer = json_tokener_parse("{'definition': {}}");
    json_set(json_member(call->answer, "definition"), "parts", parts);
    return WEFT_OK;
}

static weft_status refuse_update(G_GNUC_UNUSED api_call *call, weft_error *err) {
    return error_set(err, WEFT_DENIED, "definitions are changed only in git");
}

// Each kind of job has its own way: {name: value}, {name: {value, type}}, or a list.
static void gather_parameters(const json_object *given, const workspace_item *item,
                              json_object *parameters) {
    JSON_EACH_MEMBER (member, given) {
        const json_object *value = JSON_VALUE(member);
        const json_object *declared =
            json_member(json_member(item->definition, "parameters"), JSON_NAME(member));
        bool is_wrapped = json_member(value, "value") && json_member(value, "type") &&
                          g_ascii_strcasecmp(json_text(declared, "type", ""), "object") != 0;
        json_set(parameters, JSON_NAME(member),
                 json_copy(is_wrapped ? json_member(value, "value") : value));
    }
    JSON_EACH_ITEM (entry, given) {
        json_set(parameters, json_text(entry, "name", json_text(entry, "parameterName", "")),
                 json_copy(json_member(entry, "value")));
    }
}

static void point_to_job(api_call *call, const workspace_item *item, const json_object *run) {
    g_autofree char *owner = workspace_id(call);
    g_autofree char *id = api_item_id(item);
    g_autofree char *escaped = g_uri_escape_string(id, NULL, FALSE);
    g_autofree char *location =
        g_strdup_printf("%s/v1/workspaces/%s/items/%s/jobs/instances/%s", call->origin, owner,
                        escaped, json_text(run, "runId", ""));
    json_set_text(call->headers, "Location", location);
    json_set_text(call->headers, "Retry-After", "1");
    json_set_text(call->headers, "x-ms-job-id", json_text(run, "runId", ""));
}

static weft_status start_job(api_call *call, weft_error *err) {
    g_autoptr(json_object) parameters = json_object_new_object();
    g_autoptr(json_object) run = NULL;
    queue_request request = {.parameters = parameters};
    TRY(find_item(call, &request.item, err));
    const char *names[] = {job_type_of(request.item), "Execute", "DefaultJob"};
    const char *wanted = json_text(call->arguments, "jobType", names[0]);
    bool is_known = false;
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        is_known |= g_ascii_strcasecmp(wanted, names[i]) == 0;
    }
    if (!is_known) {
        call->error_code = "InvalidJobType";
        return error_set(err, WEFT_NOT_FOUND, "a %s has no job of the type '%s'",
                         request.item->type, wanted);
    }
    gather_parameters(json_path(call->body, "executionData.parameters"), request.item, parameters);
    gather_parameters(json_member(call->body, "parameters"), request.item, parameters);
    TRY(api_submit(call, &request, &run, err));
    point_to_job(call, request.item, run);
    return WEFT_OK;
}

// In UTC, but without the Z.
static void set_job_time(json_object *job, const char *name, int64_t time, bool is_known) {
    g_autofree char *text = is_known ? instant_text(time) : NULL;
    json_set_text(job, name, text ? g_strchomp(g_strdelimit(text, "Z", ' ')) : NULL);
}

static json_object *describe_job(const workspace_item *item, const json_object *run) {
    const char *status = api_service_status(json_text(run, "status", ""));
    bool is_queued = strcmp(status, STATUS_QUEUED) == 0;
    g_autofree char *item_id = api_item_id(item);
    json_object *job = json_object_new_object();
    json_set_text(job, "id", json_text(run, "runId", ""));
    json_set_text(job, "itemId", item_id);
    json_set_text(job, "jobType", job_type_of(item));
    json_set_text(job, "invokeType",
                  json_path(run, "trigger.TriggerName") ? "Scheduled" : "Manual");
    json_set_text(job, "status",
                  is_queued                          ? "NotStarted"
                  : strcmp(status, STATUS_SUCCEEDED) ? status
                                                     : "Completed");
    json_set_text(job, "rootActivityId", json_text(run, "groupId", ""));
    set_job_time(job, "startTimeUtc", history_run_start(run), !is_queued);
    set_job_time(job, "endTimeUtc", history_run_end(run), !history_is_open(status));
    json_object *reason = strcmp(status, STATUS_FAILED) == 0 ? json_object_new_object() : NULL;
    if (reason) {
        json_set_text(reason, "requestId", json_text(run, "runId", ""));
        json_set_text(reason, "errorCode", json_text(run, "error.errorCode", STATUS_INTERRUPTED));
        json_set_text(reason, "message", json_text(run, "error.message", "the run's process died"));
    }
    json_set(job, "failureReason", reason);
    return job;
}

static weft_status find_job(api_call *call, const workspace_item **item, json_object **run,
                            weft_error *err) {
    TRY(find_item(call, item, err));
    call->error_code = "JobInstanceNotFound";
    TRY(api_find_run(call, run, err));
    if (strcmp(json_text(*run, "item", ""), (*item)->name) != 0) {
        return error_set(err, WEFT_NOT_FOUND, "that job is not one of '%s'", (*item)->name);
    }
    call->error_code = NULL;
    return WEFT_OK;
}

static weft_status get_job(api_call *call, weft_error *err) {
    const workspace_item *item = NULL;
    g_autoptr(json_object) run = NULL;
    TRY(find_job(call, &item, &run, err));
    call->answer = describe_job(item, run);
    return WEFT_OK;
}

static weft_status cancel_job(api_call *call, weft_error *err) {
    const workspace_item *item = NULL;
    g_autoptr(json_object) run = NULL;
    TRY(find_job(call, &item, &run, err));
    point_to_job(call, item, run);
    return queue_cancel(call->queue, json_text(run, "runId", ""), err);
}

static weft_status list_jobs(api_call *call, weft_error *err) {
    const workspace_item *item = NULL;
    g_auto(history_search) search = {.descending = true, .limit = JOBS_A_PAGE};
    g_autoptr(json_object) runs = NULL;
    TRY(find_item(call, &item, err));
    history_where_text(&search, HISTORY_NAME, HISTORY_IS_ONE_OF, item->name);
    api_resume(&search, api_argument(call, "continuationToken"));
    TRY(history_search_runs(call->store, &search, &runs, err));
    api_answer_list(call, json_object_new_array());
    JSON_EACH_ITEM (run, runs) {
        json_object_array_add(json_member(call->answer, "value"), describe_job(item, run));
    }
    g_autofree char *token = api_continuation(&search);
    if (token) {
        g_autofree char *next =
            g_strconcat(call->origin, call->path, "?continuationToken=", token, NULL);
        json_set_text(call->answer, "continuationToken", token);
        json_set_text(call->answer, "continuationUri", next);
    }
    return WEFT_OK;
}

static weft_status list_schedules(api_call *call, weft_error *err) {
    const workspace_item *item = NULL;
    TRY(find_item(call, &item, err));
    api_answer_list(call, json_object_new_array());
    for (guint i = 0; i < call->snapshot->triggers->len; i++) {
        const trigger *self = call->snapshot->triggers->pdata[i];
        if (self->source == item && self->fault.code == WEFT_OK) {
            g_autofree char *id = run_derive_id(item->file, self->name);
            json_object *schedule = json_object_new_object();
            json_set_text(schedule, "id", id);
            json_set_flag(schedule, "enabled", self->enabled);
            json_set(schedule, "configuration",
                     api_without_secrets(json_member(self->definition, "configuration")));
            json_object_array_add(json_member(call->answer, "value"), schedule);
        }
    }
    return WEFT_OK;
}

// A bare array has no place for a continuation token, so one that is cut has it in a header.
static weft_status query_activity_runs(api_call *call, weft_error *err) {
    g_auto(history_search) search = {.limit = MOST_ACTIVITY_RUNS};
    g_autoptr(GString) out = g_string_new(NULL);
    TRY(check_workspace_id(call, err));
    TRY(api_write_activity_runs(call, &search, out, err));
    g_autofree char *token = api_continuation(&search);
    if (token) {
        json_set_text(call->headers, "x-ms-continuation", token);
    }
    api_answer_text(call, g_steal_pointer(&out));
    return WEFT_OK;
}

const api_route api_fabric_routes[] = {
    {"GET", "/v1/workspaces", "List the one workspace", list_workspaces,
     .answer = "{'value!': [" WORKSPACE_SHAPE "]}"},
    {"GET", WORKSPACE, "Get the workspace", get_workspace, .answer = WORKSPACE_SHAPE},
    {"GET", WORKSPACE "/items", "List items", list_items, .query = "{'type': 'text'}",
     .answer = "{'value!': [" ITEM_SHAPE "]}"},
    {"GET", WORKSPACE "/items/{itemId}", "Get an item", get_item, .answer = ITEM_SHAPE},
    {"POST", WORKSPACE "/items/{itemId}/getDefinition", "Get an item's files", get_definition,
     .answer = PARTS_SHAPE},
    {"POST", JOBS "/instances", "Run an item", start_job, .query = "{'jobType': 'text'}",
     .body = START_SHAPE, .status = 202},
    {"GET", JOBS "/instances", "List an item's jobs", list_jobs,
     .query = "{'continuationToken': 'token'}",
     .answer =
         "{'value!': [" JOB_SHAPE "], 'continuationToken': 'text', 'continuationUri': 'text'}"},
    {"GET", JOBS "/instances/{runId}", "Get a job", get_job, .answer = JOB_SHAPE},
    {"POST", JOBS "/instances/{runId}/cancel", "Cancel a job", cancel_job, .status = 202},
    {"POST", JOBS "/{jobType}/instances", "Run an item", start_job, .body = START_SHAPE,
     .status = 202},
    {"GET", JOBS "/{jobType}/schedules", "List an item's schedules", list_schedules,
     .answer = "{'value!': [{'id!': 'text', 'enabled!': 'flag', 'configuration!': 'object'}]}"},
    {"POST", WORKSPACE "/datapipelines/pipelineruns/{runId}/queryactivityruns",
     "Query a job's activity runs", query_activity_runs, .body = ACTIVITY_QUERY_SHAPE,
     .answer = "[" ACTIVITY_RUN_SHAPE "]"},
    {"GET", WORKSPACE "/{collection}", "List the items of one type, such as dataPipelines",
     list_items, .answer = "{'value!': [" ITEM_SHAPE "]}"},
    {"GET", WORKSPACE "/{collection}/{itemId}", "Get an item of that type", get_item,
     .answer = ITEM_SHAPE},
    {"POST", WORKSPACE "/{collection}/{itemId}/getDefinition", "Get the files of such an item",
     get_definition, .answer = PARTS_SHAPE},
    {"POST", WORKSPACE "/{collection}/{itemId}/jobs/{jobType}/instances", "Run such an item",
     start_job, .body = START_SHAPE, .status = 202},
    {"POST", WORKSPACE "/{collection}/{itemId}/updateDefinition", NULL, refuse_update},
    {0},
};
