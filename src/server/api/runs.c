// Runs and their attempts, in the shape of weft's own run record.
#include "server/route.h"

#define STATUSES "Queued|InProgress|Succeeded|Failed|Cancelled|Interrupted"
#define RUN_SHAPE                                                                                  \
    "{'runId!': 'text', 'item!': 'text', 'file!': 'text', 'status!': '" STATUSES "',"              \
    " 'startedAt!': 'time', 'durationMs!': 'integer', 'groupId!': 'text', 'rerunOf': 'text',"      \
    " 'error': 'object', 'parameters': 'object', 'trigger': 'object', 'variables': 'object',"      \
    " 'returnValue': 'any', 'warnings': ['text']}"
#define ATTEMPT_SHAPE                                                                              \
    "{'sequence!': 'integer', 'name!': 'text', 'type!': 'text', 'status!': 'text',"                \
    " 'pipeline!': 'text', 'path!': 'text', 'attempt!': 'integer', 'iteration': 'integer',"        \
    " 'startedAt!': 'time', 'durationMs!': 'integer', 'input': 'any', 'output': 'any',"            \
    " 'error': 'object', 'details': 'object'}"

enum { USUAL_PAGE = 100 };

typedef struct {
    const char *argument;
    history_field field;
    history_test test;
} text_filter;

static history_search new_search(const api_call *call, const text_filter *filters) {
    history_search search = {.limit = json_integer(call->arguments, "limit", USUAL_PAGE),
                             .offset = json_integer(call->arguments, "offset", 0),
                             .now = queue_now(call->queue)};
    for (; filters->argument; filters++) {
        history_where_text(&search, filters->field, filters->test,
                           api_argument(call, filters->argument));
    }
    return search;
}

static weft_status list_runs(api_call *call, weft_error *err) {
    static const text_filter filters[] = {{"item", HISTORY_NAME, HISTORY_IS_ONE_OF},
                                          {"status", HISTORY_STATUS, HISTORY_IS_ONE_OF},
                                          {"trigger", HISTORY_TRIGGER, HISTORY_IS_ONE_OF},
                                          {"groupId", HISTORY_GROUP, HISTORY_IS_ONE_OF},
                                          {"search", HISTORY_NAME, HISTORY_CONTAINS},
                                          {0}};
    g_auto(history_search) search = new_search(call, filters);
    search.descending = true;
    api_where_time(&search, HISTORY_START, HISTORY_AT_LEAST, call->arguments, "after");
    api_where_time(&search, HISTORY_START, HISTORY_AT_MOST, call->arguments, "before");
    api_resume(&search, api_argument(call, "continuationToken"));
    json_object *runs = NULL;
    TRY(history_search_runs(call->store, &search, &runs, err));
    JSON_EACH_ITEM (run, runs) { // These can be large, and one run's own answer has them.
        json_object_object_del(run, "variables");
        json_object_object_del(run, "returnValue");
    }
    api_answer_list(call, runs);
    g_autofree char *token = api_continuation(&search);
    json_set_text(call->answer, "continuationToken", token);
    return WEFT_OK;
}

static weft_status get_run(api_call *call, weft_error *err) {
    return api_find_run(call, &call->answer, err);
}

static weft_status start_run(api_call *call, weft_error *err) {
    queue_request request = {.parameters = json_member(call->body, "parameters")};
    TRY(api_find_item(call, NULL, json_text(call->body, "item", ""), &request.item, err));
    return api_submit(call, &request, &call->answer, err);
}

static weft_status cancel_run(api_call *call, weft_error *err) {
    g_autoptr(json_object) run = NULL;
    TRY(api_find_run(call, &run, err));
    TRY(queue_cancel(call->queue, json_text(run, "runId", ""), err));
    return get_run(call, err);
}

static weft_status rerun(api_call *call, weft_error *err) {
    g_autoptr(json_object) earlier = NULL;
    TRY(api_find_run(call, &earlier, err));
    queue_request request = {NULL, json_member(call->body, "parameters"), earlier,
                             json_member(call->body, "again"),
                             json_member(call->body, "assumeDone")};
    return api_submit(call, &request, &call->answer, err);
}

static void add_attempt(void *list, const history_attempt *attempt) {
    json_object_array_add(list, history_attempt_to_json(attempt));
}

static void add_brief_attempt(void *list, const history_attempt *attempt) {
    history_attempt brief = *attempt;
    brief.input = brief.output = brief.details = NULL;
    add_attempt(list, &brief);
}

static weft_status list_attempts(api_call *call, weft_error *err) {
    static const text_filter filters[] = {{"name", HISTORY_NAME, HISTORY_IS_ONE_OF},
                                          {"status", HISTORY_STATUS, HISTORY_IS_ONE_OF},
                                          {"type", HISTORY_TYPE, HISTORY_IS_ONE_OF},
                                          {"pipeline", HISTORY_PIPELINE, HISTORY_IS_ONE_OF},
                                          {"below", HISTORY_PATH, HISTORY_BEGINS_WITH},
                                          {0}};
    g_autoptr(json_object) run = NULL;
    TRY(api_find_run(call, &run, err));
    g_auto(history_search) search = new_search(call, filters);
    api_answer_list(call, json_object_new_array());
    TRY(history_search_attempts(call->store, run, &search,
                                json_flag(call->arguments, "brief", false) ? add_brief_attempt
                                                                           : add_attempt,
                                json_member(call->answer, "value"), err));
    json_set_integer(call->answer, "total", search.total);
    return WEFT_OK;
}

static weft_status get_attempt(api_call *call, weft_error *err) {
    g_autoptr(json_object) run = NULL;
    int64_t sequence = -1;
    TRY(api_find_run(call, &run, err));
    g_ascii_string_to_signed(api_argument(call, "sequence"), 10, 0, INT64_MAX, &sequence, NULL);
    TRY(history_get_attempt(call->store, run, sequence, &call->answer, err));
    return call->answer ? WEFT_OK : error_set(err, WEFT_NOT_FOUND, "the run has no such attempt");
}

static weft_status get_outline(api_call *call, weft_error *err) {
    g_autoptr(json_object) run = NULL;
    TRY(api_find_run(call, &run, err));
    const char *pipeline = json_text(call->arguments, "pipeline", json_text(run, "item", ""));
    TRY(history_find_outline(call->store, run, pipeline, &call->answer, err));
    return call->answer
               ? WEFT_OK
               : error_set(err, WEFT_NOT_FOUND, "the run holds no outline of '%s'", pipeline);
}

const api_route api_run_routes[] = {
    {"GET", "/api/runs", "List runs, newest first", list_runs,
     .query = "{'item': 'text', 'status': '" STATUSES "', 'trigger': 'text', 'groupId': 'text',"
              " 'search': 'text', 'after': 'time', 'before': 'time', 'limit': 'count',"
              " 'continuationToken': 'token'}",
     .answer = "{'value!': [" RUN_SHAPE "], 'continuationToken': 'text'}"},
    {"POST", "/api/runs", "Queue a run", start_run,
     .body = "{'item!': 'text', 'parameters': 'object'}", .answer = RUN_SHAPE, .status = 202},
    {"GET", "/api/runs/{runId}", "Get a run", get_run, .answer = RUN_SHAPE},
    {"POST", "/api/runs/{runId}/cancel", "Cancel a run", cancel_run, .answer = RUN_SHAPE,
     .status = 202},
    {"POST", "/api/runs/{runId}/rerun", "Do again what failed in a run", rerun,
     .body = "{'parameters': 'object', 'again': ['text'], 'assumeDone': ['text']}",
     .answer = RUN_SHAPE, .status = 202},
    {"GET", "/api/runs/{runId}/attempts", "List a run's attempts, in the order of their start",
     list_attempts,
     .query = "{'name': 'text', 'status': 'text', 'type': 'text', 'pipeline': 'text',"
              " 'below': 'text', 'brief': 'flag', 'offset': 'offset', 'limit': 'count'}",
     .answer = "{'value!': [" ATTEMPT_SHAPE "], 'total!': 'integer'}"},
    {"GET", "/api/runs/{runId}/attempts/{sequence}", "Get one attempt", get_attempt,
     .answer = ATTEMPT_SHAPE},
    {"GET", "/api/runs/{runId}/outline", "A pipeline's activities and edges as the run saw them",
     get_outline, .query = "{'pipeline': 'text'}", .answer = "'object'"},
    {0},
};
