// A route is one row, from which come the routing, the checks of a request and the OpenAPI
// document.
#pragma once
#include "queue/queue.h"

#define FACTORY_PREFIX "/subscriptions/"

// One request, and its answer.
typedef struct {
    run_queue *queue;
    const queue_snapshot *snapshot; // The definitions, which stay the same for the call.
    const workspace *project;
    history *store; // This call's alone.
    weft_task *task;
    const char *origin;     // Such as "http://127.0.0.1:8420", as the client knows it.
    const char *path;       // As it was sent.
    json_object *arguments; // Those of the path and of the query, which have their shapes.
    json_object *body;      // It has its shape; NULL if there is none.

    // A handler sets `answer`, or `content` and perhaps `media_type`, or neither.
    json_object *answer;
    GBytes *content;
    const char *media_type;
    json_object *headers;   // Names to text; starts empty.
    const char *error_code; // For a failure; by default it follows from the status.
    unsigned error_status;  // For a failure; 0 for the one that follows from its weft_status.
} api_call;

// A shape is JSON, in single quotes, that looks like what it describes: "{'id!': 'text', 'tags':
// ['text']}". A member is required if its name ends in '!', and may else be absent or null. The
// words are text, integer, flag, time, object, any, count (1 to 1000), offset, token (of paging),
// and choices such as 'ASC|DESC'.
typedef struct {
    const char *method;
    const char *path;    // With {name} for one segment, or a last {name...} for all the rest.
    const char *summary; // NULL leaves the route out of the OpenAPI document.
    // WEFT_NOT_FOUND answers 404, WEFT_USAGE and WEFT_INVALID 400, WEFT_LIMIT 429, and
    // WEFT_CONFLICT, WEFT_UNSUPPORTED and WEFT_UNBOUND 409.
    weft_status (*handle)(api_call *call, weft_error *err);
    const char *query; // Three shapes; each may be NULL.
    const char *body;
    const char *answer;
    int status;             // Of success; 0 for 200.
    const char *media_type; // Of an answer that is not JSON.
    bool is_public;         // It needs no token.
} api_route;

// Each ends with a row without a method. api_tables ends with NULL, and the first match wins.
extern const api_route api_own_routes[], api_run_routes[], api_trigger_routes[],
    api_fabric_routes[], api_factory_routes[], api_monitor_routes[];
extern const api_route *const api_tables[];

// Fails with WEFT_USAGE unless a value has a shape. `subject` is for the message.
MUST_USE weft_status shape_check(const char *shape, const json_object *value, const char *subject,
                                 weft_error *err);
// Turns the texts of a query into the numbers and flags that its shape names, and checks them.
MUST_USE weft_status shape_read_query(const char *shape, json_object *query, weft_error *err);
// The caller owns both.
json_object *shape_to_schema(const char *shape, bool is_query);
json_object *openapi_document(void);

// What handlers share. An argument, or NULL.
const char *api_argument(const api_call *call, const char *name);
// Answers {"value": list}, and takes over the list.
void api_answer_list(api_call *call, json_object *list);
// Takes over the text.
void api_answer_text(api_call *call, GString *text);
// The item's logical id, or one that follows from its file. The caller frees it.
char *api_item_id(const workspace_item *item);
// By that id, or as workspace_find does; never a file outside the workspace. One whose definition
// is damaged is found too. `type` may be NULL.
MUST_USE weft_status api_find_item(api_call *call, const char *type, const char *reference,
                                   const workspace_item **out, weft_error *err);
// The run of the argument `runId`.
MUST_USE weft_status api_find_run(api_call *call, json_object **out, weft_error *err);
// Queues a run. With `request->rerun_of`, the item is that run's.
MUST_USE weft_status api_submit(api_call *call, queue_request *request, json_object **run,
                                weft_error *err);
// Adds a condition if `holder` has a time of that name.
void api_where_time(history_search *search, history_field field, history_test test,
                    const json_object *holder, const char *name);
// Goes on from a continuation token, which may be NULL.
void api_resume(history_search *search, const char *token);
// The token of the next page, or NULL. The caller frees it.
char *api_continuation(const history_search *search);
// A copy of a definition without the credentials that are written in it.
json_object *api_without_secrets(const json_object *definition);

// The queries of runs and of activity runs, as both services have them.
#define RUN_QUERY_SHAPE(operands, orders)                                                          \
    "{'continuationToken': 'token', 'lastUpdatedAfter': 'time', 'lastUpdatedBefore': 'time',"      \
    " 'filters': [{'operand!': '" operands "', 'operator!': 'Equals|NotEquals|In|NotIn',"          \
    " 'values!': ['text']}], 'orderBy': [{'orderBy!': '" orders "', 'order!': 'ASC|DESC'}]}"
#define ACTIVITY_QUERY_SHAPE                                                                       \
    RUN_QUERY_SHAPE("ActivityName|ActivityType|Status|ActivityRunStart|ActivityRunEnd",            \
                    "ActivityName|ActivityRunStart|ActivityRunEnd|Status")
#define ACTIVITY_RUN_SHAPE                                                                         \
    "{'activityRunId!': 'text', 'activityName!': 'text', 'activityType!': 'text',"                 \
    " 'pipelineName!': 'text', 'pipelineRunId!': 'text', 'status!': 'text',"                       \
    " 'activityRunStart!': 'time', 'activityRunEnd': 'time', 'durationInMs': 'integer',"           \
    " 'input': 'any', 'output': 'any', 'error!': 'object', 'retryAttempt': 'integer'}"

// Reads such a query from the body.
MUST_USE weft_status api_read_query(const api_call *call, history_search *search, weft_error *err);
// The services have no status for a run whose process died.
const char *api_service_status(const char *status);
// The run of the argument `runId`, which may also be one that a pipeline called. Such a run has
// `callPath`, and `rootRun`, the run whose record holds it.
MUST_USE weft_status api_find_run_or_call(api_call *call, json_object **out, weft_error *err);
// Appends the array of a run's own activity runs that the body asks for, up to search->limit.
MUST_USE weft_status api_write_activity_runs(api_call *call, history_search *search, GString *out,
                                             weft_error *err);
// Fabric's parts of an item's definition, in an array.
MUST_USE weft_status api_definition_parts(const api_call *call, const workspace_item *item,
                                          json_object **out, weft_error *err);
// Answers with the statuses of each activity of the run `runId`, its first failure and symptoms.
MUST_USE weft_status api_get_digest(api_call *call, weft_error *err);
