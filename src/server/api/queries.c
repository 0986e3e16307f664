// The queries of runs and of activity runs that Fabric and Data Factory share.
#include "pipeline/pipeline.h"
#include "server/route.h"

#include <string.h>

static const struct {
    const char *name;
    history_field field;
} operands[] = {
    {"PipelineName", HISTORY_NAME},      {"ActivityName", HISTORY_NAME},
    {"ActivityType", HISTORY_TYPE},      {"Status", HISTORY_STATUS},
    {"RunStart", HISTORY_START},         {"RunEnd", HISTORY_END},
    {"ActivityRunStart", HISTORY_START}, {"ActivityRunEnd", HISTORY_END},
    {"TriggerName", HISTORY_TRIGGER},    {"TriggeredByName", HISTORY_TRIGGER},
    {"RunGroupId", HISTORY_GROUP},       {"LatestOnly", HISTORY_IS_LATEST},
};

// The shapes allow no other name.
static history_field field_named(const char *name) {
    size_t row = 0;
    while (row < ARRAY_LENGTH(operands) - 1 && strcmp(operands[row].name, name) != 0) {
        row++;
    }
    return operands[row].field;
}

const char *api_service_status(const char *status) {
    return strcmp(status, STATUS_INTERRUPTED) == 0 ? STATUS_FAILED : status;
}

static void add_value(json_object *values, history_field field, const char *text) {
    int64_t time = 0;
    if (field == HISTORY_IS_LATEST) { // "false" asks for all runs, not for the others.
        json_object_array_add(values, json_object_new_int(1));
        json_object_array_add(values, json_object_new_int(g_ascii_strcasecmp(text, "true") == 0));
    } else if ((field == HISTORY_START || field == HISTORY_END) &&
               instant_parse(text, NULL, &time)) {
        json_object_array_add(values, json_object_new_int64(time));
    } else {
        json_object_array_add(values, json_object_new_string(text));
    }
    if (field == HISTORY_STATUS && strcmp(text, STATUS_FAILED) == 0) {
        json_object_array_add(values, json_object_new_string(STATUS_INTERRUPTED));
    }
}

weft_status api_read_query(const api_call *call, history_search *search, weft_error *err) {
    enum { MOST_FILTERS = 100 };
    const json_object *filters = json_member(call->body, "filters");
    if (json_count(filters) > MOST_FILTERS) {
        return error_set(err, WEFT_USAGE, "a query may have at most %d filters", MOST_FILTERS);
    }
    search->now = queue_now(call->queue);
    api_resume(search, json_text(call->body, "continuationToken", NULL));
    api_where_time(search, HISTORY_END, HISTORY_AT_LEAST, call->body, "lastUpdatedAfter");
    api_where_time(search, HISTORY_UPDATED, HISTORY_AT_MOST, call->body, "lastUpdatedBefore");
    JSON_EACH_ITEM (filter, filters) {
        history_field field = field_named(json_text(filter, "operand", ""));
        g_autoptr(json_object) values = json_object_new_array();
        JSON_EACH_ITEM (value, json_member(filter, "values")) {
            add_value(values, field, json_object_get_string(value));
        }
        bool is_negated = g_str_has_prefix(json_text(filter, "operator", ""), "Not");
        history_where_list(search, field, is_negated ? HISTORY_IS_NONE_OF : HISTORY_IS_ONE_OF,
                           values);
    }
    const json_object *orders = json_member(call->body, "orderBy");
    if (json_count(orders) > 0) {
        const json_object *order = json_object_array_get_idx(orders, 0);
        search->order = field_named(json_text(order, "orderBy", ""));
        search->descending = strcmp(json_text(order, "order", ""), "DESC") == 0;
    }
    return WEFT_OK;
}

weft_status api_find_run_or_call(api_call *call, json_object **out, weft_error *err) {
    const char *id = api_argument(call, "runId");
    g_autoptr(json_object) root = NULL;
    g_autoptr(json_object) caller = NULL;
    TRY(history_get_run(call->store, id, out, err));
    TRY(*out ? WEFT_OK : history_find_call(call->store, id, &root, &caller, err));
    if (!caller) {
        return *out ? WEFT_OK : api_find_run(call, out, err);
    }
    *out = json_object_new_object();
    static const char *const members[][2] = {{"runId", "output.pipelineRunId"},
                                             {"groupId", "output.pipelineRunId"},
                                             {"item", "output.pipelineName"},
                                             {"parameters", "input.parameters"},
                                             {"status", "status"},
                                             {"startedAt", "startedAt"},
                                             {"durationMs", "durationMs"},
                                             {"error", "error"},
                                             {"callPath", "path"},
                                             {"calledBy", "name"}};
    for (size_t i = 0; i < ARRAY_LENGTH(members); i++) {
        json_set(*out, members[i][0], json_copy(json_path(caller, members[i][1])));
    }
    json_set(*out, "rootRun", g_steal_pointer(&root));
    return WEFT_OK;
}

typedef struct {
    const json_object *run;
    GString *out;
} activity_list;

// The service gives an attempt that did not fail an error too, with empty members.
static json_object *service_error(const history_attempt *attempt, const json_object *error) {
    json_object *whole = json_tokener_parse(
        "{'errorCode': '', 'message': '', 'failureType': '', 'target': '', 'details': ''}");
    json_set_text(whole, "target", attempt->name);
    if (strcmp(attempt->status, STATUS_INTERRUPTED) == 0) {
        json_set_text(whole, "errorCode", STATUS_INTERRUPTED);
        json_set_text(whole, "message", "the run's process died");
    }
    json_merge(whole, error);
    return whole;
}

static void write_activity_run(void *data, const history_attempt *attempt) {
    activity_list *list = data;
    const char *run_id = json_text(list->run, "runId", "");
    g_autofree char *sequence = g_strdup_printf("%" PRId64, attempt->sequence);
    g_autofree char *id = run_derive_id(run_id, sequence);
    g_autofree char *loop = g_path_get_dirname(attempt->path);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_MD5, loop, -1);
    g_autoptr(json_object) own = history_attempt_to_json(attempt);
    g_autoptr(json_object) row = json_object_new_object();
    bool has_ended = !history_is_open(attempt->status);
    json_set_text(row, "pipelineName", attempt->pipeline);
    json_set_text(row, "pipelineRunId", run_id);
    json_set_text(row, "activityName", attempt->name);
    json_set_text(row, "activityType", attempt->type);
    json_set_text(row, "activityRunId", id);
    json_set_text(row, "linkedServiceName", "");
    json_set_text(row, "status", api_service_status(attempt->status));
    instant_set(row, "activityRunStart", attempt->started);
    json_set(row, "activityRunEnd", NULL);
    if (has_ended) {
        instant_set(row, "activityRunEnd", attempt->started + attempt->duration);
    }
    json_set(row, "durationInMs", has_ended ? json_copy(json_member(own, "durationMs")) : NULL);
    json_set(row, "input", json_object_get(json_member(own, "input")));
    json_set(row, "output", json_object_get(json_member(own, "output")));
    json_set(row, "error", service_error(attempt, json_member(own, "error")));
    json_set(row, "retryAttempt",
             attempt->attempt > 1 ? json_object_new_int64(attempt->attempt - 1) : NULL);
    json_set_text(row, "iterationHash", attempt->iteration < 0 ? "" : hash);
    json_set(row, "userProperties", json_object_new_object());
    json_set_text(row, "recoveryStatus",
                  json_flag(own, "details.reused", false) ? "Skipped" : "None");
    g_string_append(list->out, list->out->str[list->out->len - 1] == '[' ? "" : ",");
    json_write(list->out, row, JSON_COMPACT);
}

weft_status api_write_activity_runs(api_call *call, history_search *search, GString *out,
                                    weft_error *err) {
    g_autoptr(json_object) run = NULL;
    TRY(api_find_run_or_call(call, &run, err));
    TRY(api_read_query(call, search, err));
    const json_object *root = json_member(run, "rootRun");
    g_autofree char *below = root ? g_strconcat(json_text(run, "callPath", ""), "/", NULL) : NULL;
    history_where_text(search, HISTORY_PATH, HISTORY_BEGINS_WITH, below);
    history_where_text(search, HISTORY_PIPELINE, HISTORY_IS_ONE_OF, json_text(run, "item", ""));
    g_string_append_c(out, '[');
    TRY(history_search_attempts(call->store, root ? root : run, search, write_activity_run,
                                &(activity_list){run, out}, err));
    g_string_append_c(out, ']');
    return WEFT_OK;
}
