// External call: a request to a REST service for each row.
#include "dataflow/ends/ends.h"
#include "net/net.h"

#include <string.h>

#define OPTIONS                                                                                    \
    "allowSchemaDrift skipDuplicateMapInputs skipDuplicateMapOutputs format store timeout "        \
    "requestInterval httpMethod entity queryParameters additionalHeaders headers rowRelativeUrl "  \
    "headerColumnName bodyColumnName statusColumnName addResponseCode requestFormat "              \
    "responseFormat skipRowRelativeUrl"

enum { LARGEST_ANSWER = 64 << 20, MOST_TRIES = 4 };
enum { BODY, HEADERS, STATUS, PART_COUNT };

typedef struct {
    const flow_step *step;
    const workspace_connection *connection;
    json_object *headers;
    GMutex lock; // Requests go one at a time, which requestInterval presumes.
} caller;

static weft_status send_row(const caller *self, const char *url, byte_span body,
                            net_response *response, weft_error *err) {
    const json_object *options = self->step->options;
    weft_task *task = self->step->run->task;
    g_autofree char *routed = NULL;
    TRY(workspace_route(self->step->run->project, url, &routed, err));
    const char *method = json_text(options, "httpMethod", "GET");
    bool has_body = g_ascii_strcasecmp(method, "GET") != 0;
    net_request request = {method,
                           routed,
                           self->headers,
                           has_body ? body.data : NULL,
                           has_body ? body.length : 0,
                           LARGEST_ANSWER,
                           json_integer(options, "timeout", 0) * G_USEC_PER_SEC};
    for (int tries = 1;; tries++) {
        TRY(net_send(self->connection->binding, &request, task, response, err));
        if (tries == MOST_TRIES || !net_is_transient(response->status) ||
            (has_body && response->status != 429)) {
            break;
        }
        TRY(task_sleep(task, net_retry_delay(response, tries), err));
        net_response_clear(response);
    }
    TRY(json_flag(options, "addResponseCode", false) ? WEFT_OK
                                                     : net_expect_success(&request, response, err));
    return task_sleep(task, json_integer(options, "requestInterval", 0) * 1000, err);
}

// The arguments are each row's body and its own part of the address.
static weft_status call_rows(const void *data, const column_vector *arguments, size_t rows,
                             column_vector *out, arena *memory, weft_error *err) {
    caller *self = (caller *)data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    for (size_t row = 0; row < rows; row++) {
        byte_span own =
            column_is_valid(&arguments[1], row) ? arguments[1].spans[row] : (byte_span){"", 0};
        g_autofree char *own_part = g_strndup(own.data, own.length);
        g_autofree char *relative = flow_relative_url(self->step->options, own_part);
        g_autofree char *url = workspace_connection_url(self->connection, relative);
        g_auto(net_response) response = {0};
        TRY(send_row(self, url, arguments[0].spans[row], &response, err));
        g_autofree char *body = g_utf8_make_valid(response.body->str, (gssize)response.body->len);
        g_autofree char *headers = json_to_text(response.headers, JSON_COMPACT);
        g_autofree char *status = g_strdup_printf("%d", response.status);
        const char *parts[] = {[BODY] = body, [HEADERS] = headers, [STATUS] = status};
        for (size_t i = 0; i < PART_COUNT; i++) {
            column_append_bytes(&out->children[i], parts[i], strlen(parts[i]), memory);
        }
    }
    return WEFT_OK;
}

static weft_status open_caller(const flow_step *step, caller *self, weft_error *err) {
    workspace_connection *connection = NULL;
    weft_status status = flow_connect(step, "linkedService", &connection, err);
    self->connection = plan_keep(step->plan, connection, (GDestroyNotify)workspace_connection_free);
    TRY(status);
    self->headers = plan_keep_json(step->plan, json_object_new_object());
    json_set_text(self->headers, "Content-Type", "application/json");
    json_merge(self->headers, json_member(step->options, "headers"));
    json_merge(self->headers, json_member(step->options, "additionalHeaders"));
    return workspace_allow_request(connection, json_text(step->options, "httpMethod", "GET"),
                                   self->headers, err);
}

// A file of JSON stands in for the service, and is the answer to every row.
static weft_status read_stand_in(const flow_step *step, flow_value *out, weft_error *err) {
    data_plan *plan = step->plan;
    g_autofree char *path = NULL;
    g_autoptr(json_object) answer = NULL;
    TRY(workspace_resolve_path(step->run->project, flow_find_stand_in(step), true, &path, err));
    TRY(json_parse_file(path, &answer, err));
    g_autofree char *body = json_to_text(answer, JSON_COMPACT);
    *out = expression_structure(plan, (const char *[]){"body", "headers", "status"},
                                FLOW_VALUES(expression_string(plan, body),
                                            expression_string(plan, "{}"),
                                            expression_string(plan, "200")));
    return WEFT_OK;
}

// A structure of the three parts of each row's answer, as text.
static weft_status compile_answer(flow_step *step, flow_value *out, weft_error *err) {
    data_plan *plan = step->plan;
    flow_stream *sent = flow_stream_copy(plan, step->stream);
    TRY(flow_map_columns(step, flow_scope(step, step->stream),
                         script_clause(step->call, "mapColumn"), sent, err));
    const char *name = json_text(step->options, "rowRelativeUrl", "");
    int index = flow_find_column(step->stream->columns, name);
    if (*name && index < 0) {
        return script_error(err, WEFT_NOT_FOUND, flow_option_place(step, "rowRelativeUrl"),
                            "there is no column '%s'", name);
    }
    flow_value arguments[] = {flow_print_documents(plan, flow_whole_row(plan, sent), NULL),
                              expression_string(plan, "")};
    TRY(*name ? expression_convert(plan, FLOW_COLUMN(step->stream, index)->value,
                                   arguments[1]->type, NULL, NULL, &arguments[1], err)
              : WEFT_OK);
    caller *self = ARENA_NEW(&plan->memory, caller, 1);
    self->step = step;
    data_field *type = plan_keep(plan, schema_new(), (GDestroyNotify)field_free);
    field_add(type, field_new("body", TYPE_STRING));
    field_add(type, field_new("headers", TYPE_STRING));
    field_add(type, field_new("status", TYPE_STRING));
    *out = relation_expression_new(
        plan, (relation_expression){RELATION_KERNEL, type, .kernel = call_rows, .data = self,
                                    .can_fail = true, .count = 2, .arguments = arguments});
    if (step->run->purpose == FLOW_INSPECT) {
        return WEFT_OK;
    }
    return flow_find_stand_in(step) ? read_stand_in(step, out, err) : open_caller(step, self, err);
}

static const data_field *declared_type(const flow_step *step, const char *name) {
    const script_node *output = script_clause(step->call, "output");
    for (size_t i = 0; output && i < output->count; i++) {
        if (output->children[i]->type &&
            names_match(output->children[i]->text, name, MATCH_ANY_CASE)) {
            return output->children[i]->type;
        }
    }
    return NULL;
}

weft_status step_call(flow_step *step, weft_error *err) {
    static const char *const parts[][2] = {[BODY] = {"body", "bodyColumnName"},
                                           [HEADERS] = {"headers", "headerColumnName"},
                                           [STATUS] = {"status", "statusColumnName"}};
    flow_stream *stream = step->stream;
    flow_value answer = NULL;
    TRY(flow_refuse_options(step, OPTIONS, err));
    TRY(compile_answer(step, &answer, err));
    flow_push(stream, answer);
    stream->is_costly = true; // However the flow goes on, each row is sent exactly once.
    TRY(flow_share(step, stream, err));
    answer = flow_pop(stream);
    for (size_t i = 0; i < PART_COUNT; i++) {
        const char *name = json_text(step->options, parts[i][1], parts[i][0]);
        const data_field *type = declared_type(step, name);
        flow_value value = NULL;
        TRY(expression_member(step->plan, answer, parts[i][0], &value, err));
        if (type && type->kind != TYPE_STRING) {
            value = flow_parse_documents(step, value, "Json", NULL, type);
        }
        if (type || i == BODY || json_member(step->options, parts[i][1]) ||
            !script_clause(step->call, "output")) {
            flow_set_column(step, stream, name, value);
        }
    }
    stream->is_open |=
        !declared_type(step, json_text(step->options, parts[BODY][1], parts[BODY][0]));
    return WEFT_OK;
}
