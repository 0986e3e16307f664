// Finds a request's route, checks it against the route's shapes, and writes the answer.
#include "server/internal.h"

#include <string.h>

enum { SPARE_STORES = 2 };
#define JSON_MEDIA_TYPE "application/json; charset=utf-8"

const api_route *const api_tables[] = {api_own_routes,
                                       api_run_routes,
                                       api_trigger_routes,
                                       api_fabric_routes,
                                       api_factory_routes,
                                       api_monitor_routes,
                                       NULL};

static const char *const usual_headers[][2] = {
    {"Cache-Control", "no-store"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'"},
};

// NULL for what is not text.
static char *unescape(const char *start, size_t length) {
    g_autofree char *text = g_uri_unescape_segment(start, start + length, NULL);
    return text && g_utf8_validate(text, -1, NULL) ? g_steal_pointer(&text) : NULL;
}

// The arguments in a path, or NULL if it does not match. The services ignore case in paths.
static json_object *match_path(const char *pattern, const char *path) {
    g_autoptr(json_object) arguments = json_object_new_object();
    while (*pattern) {
        if (*pattern != '{') {
            if (g_ascii_tolower(*pattern++) != g_ascii_tolower(*path++)) {
                return NULL;
            }
            continue;
        }
        g_autofree char *name = g_strndup(pattern + 1, strcspn(pattern + 1, ".}"));
        bool takes_rest = pattern[1 + strlen(name)] == '.';
        size_t length = strcspn(path, takes_rest ? "" : "/");
        g_autofree char *value = unescape(path, length);
        if (!value || length == 0) {
            return NULL;
        }
        json_set_text(arguments, name, value);
        pattern = strchr(pattern, '}') + 1;
        path += length;
    }
    return !*path || strcmp(path, "/") == 0 ? g_steal_pointer(&arguments) : NULL;
}

void router_match(http_request *request) {
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    for (const api_route *const *table = api_tables; *table; table++) {
        for (const api_route *route = *table; route->method; route++) {
            if (strcmp(route->method, method) == 0 &&
                (request->arguments = match_path(route->path, request->path))) {
                request->route = route;
                return;
            }
        }
    }
}

// Empty if no route has the path.
static GString *allowed_methods(const char *path) {
    GString *methods = g_string_new(NULL);
    for (const api_route *const *table = api_tables; *table; table++) {
        for (const api_route *route = *table; route->method; route++) {
            g_autoptr(json_object) arguments = match_path(route->path, path);
            if (arguments && !strstr(methods->str, route->method)) {
                g_string_append_printf(methods, "%s%s", methods->len ? ", " : "", route->method);
            }
        }
    }
    return methods;
}

static enum MHD_Result send_answer(const http_request *request, unsigned status, api_call *call) {
    if (call->answer) {
        GString *text = g_string_new(NULL);
        json_write(text, call->answer, JSON_COMPACT);
        api_answer_text(call, g_string_append_c(text, '\n'));
    }
    size_t size = 0;
    const void *bytes = call->content ? g_bytes_get_data(call->content, &size) : NULL;
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback_cls(
        size, (void *)(bytes ? bytes : ""), (MHD_ContentReaderFreeCallback)g_bytes_unref,
        call->content);
    if (g_steal_pointer(&call->content)) {
        json_set_text(call->headers, "Content-Type",
                      call->media_type ? call->media_type : JSON_MEDIA_TYPE);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(usual_headers); i++) {
        if (!json_member(call->headers, usual_headers[i][0])) {
            MHD_add_response_header(response, usual_headers[i][0], usual_headers[i][1]);
        }
    }
    JSON_EACH_MEMBER (header, call->headers) {
        MHD_add_response_header(response, JSON_NAME(header),
                                json_object_get_string(JSON_VALUE(header)));
    }
    enum MHD_Result result = MHD_queue_response(request->connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static void call_clear(api_call *call) {
    json_object_put(call->body);
    json_object_put(call->answer);
    json_object_put(call->headers);
    g_bytes_unref(call->content);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(api_call, call_clear)

// Azure's clients read {error: {code, message}}, and Fabric's {errorCode, message, requestId}.
enum MHD_Result router_refuse(const http_request *request, unsigned status, const char *code,
                              const weft_error *err) {
    g_auto(api_call)
        call = {.answer = json_object_new_object(), .headers = json_object_new_object()};
    g_autoptr(GString) usual_code = g_string_new(MHD_get_reason_phrase_for(status));
    g_string_replace(usual_code, " ", "", 0);
    g_autofree char *text = error_text(err);
    g_autofree char *message = g_utf8_make_valid(text, -1);
    json_object *error = call.answer;
    bool is_azure = g_ascii_strncasecmp(request->path, FACTORY_PREFIX, strlen(FACTORY_PREFIX)) == 0;
    if (is_azure) {
        json_set(call.answer, "error", error = json_object_new_object());
    } else {
        g_autofree char *id = g_uuid_string_random();
        json_set_text(error, "requestId", id);
    }
    json_set_text(error, is_azure ? "code" : "errorCode", code ? code : usual_code->str);
    json_set_text(error, "message", message);
    if (status == MHD_HTTP_UNAUTHORIZED) {
        json_set_text(call.headers, "WWW-Authenticate", "Bearer");
    } else if (status == MHD_HTTP_TOO_MANY_REQUESTS) {
        json_set_text(call.headers, "Retry-After", "5");
    } else if (status == MHD_HTTP_METHOD_NOT_ALLOWED) {
        g_autoptr(GString) methods = allowed_methods(request->path);
        json_set_text(call.headers, "Allow", methods->str);
    }
    return send_answer(request, status, &call);
}

static unsigned status_for(weft_status failure) {
    switch (failure) {
    case WEFT_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case WEFT_USAGE:
    case WEFT_INVALID:
    case WEFT_SYNTAX:
    case WEFT_TYPE:
        return MHD_HTTP_BAD_REQUEST;
    case WEFT_CONFLICT:
    case WEFT_UNSUPPORTED:
    case WEFT_UNBOUND:
        return MHD_HTTP_CONFLICT;
    case WEFT_DENIED:
        return MHD_HTTP_FORBIDDEN;
    case WEFT_LIMIT:
        return MHD_HTTP_TOO_MANY_REQUESTS;
    default:
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

// A value that is no text, or a name that is given twice, becomes a list, which fits no shape.
static enum MHD_Result gather_query(void *query, G_GNUC_UNUSED enum MHD_ValueKind kind,
                                    const char *key, const char *value) {
    g_autofree char *name = unescape(key, strlen(key));
    g_autofree char *text = value ? unescape(value, strlen(value)) : g_strdup("");
    if (name) {
        bool is_sound = text && !json_object_object_get_ex(query, name, NULL);
        json_set(query, name, is_sound ? json_object_new_string(text) : json_object_new_array());
    }
    return MHD_YES;
}

static weft_status read_request(const http_request *request, api_call *call, weft_error *err) {
    const api_route *route = request->route;
    g_autoptr(json_object) query = json_object_new_object();
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, gather_query, query);
    TRY(shape_read_query(route->query ? route->query : "{}", query, err));
    json_merge(call->arguments, query);
    if (!route->body) {
        return WEFT_OK;
    }
    bool is_empty = request->body->len == 0;
    if (json_parse(is_empty ? "{}" : request->body->str, is_empty ? 2 : request->body->len,
                   "the body", &call->body, err) != WEFT_OK) {
        return err->code = WEFT_USAGE;
    }
    return shape_check(route->body, call->body, "the body", err);
}

static weft_status handle(http_server *server, const http_request *request, api_call *call,
                          weft_error *err) {
    TRY(read_request(request, call, err));
    g_autoptr(queue_snapshot) snapshot = queue_current(server->queue);
    g_autoptr(weft_task) task = task_new(server->task);
    g_autoptr(history) store = g_async_queue_try_pop(server->stores);
    TRY(store ? WEFT_OK
              : history_open(workspace_data_folder(snapshot->project), true, &store, err));
    bool is_secure = server->key || server->options.behind_proxy;
    g_autofree char *origin =
        g_strconcat(is_secure ? "https://" : "http://", guard_header(request, "Host"), NULL);
    call->snapshot = snapshot;
    call->project = snapshot->project;
    call->store = store;
    call->task = task;
    call->origin = origin;
    weft_status status = request->route->handle(call, err);
    if (g_async_queue_length(server->stores) < SPARE_STORES) {
        g_async_queue_push(server->stores, g_steal_pointer(&store));
    }
    return status;
}

enum MHD_Result router_answer(http_server *server, http_request *request) {
    const api_route *route = request->route;
    g_auto(weft_error) err = {0};
    if (!route) {
        g_autoptr(GString) methods = allowed_methods(request->path);
        if (methods->len == 0) {
            error_describe(&err, WEFT_NOT_FOUND, "no such path; /openapi.json lists them");
            return router_refuse(request, MHD_HTTP_NOT_FOUND, NULL, &err);
        }
        error_describe(&err, WEFT_USAGE, "this path takes %s; definitions are changed only in git",
                       methods->str);
        return router_refuse(request, MHD_HTTP_METHOD_NOT_ALLOWED, NULL, &err);
    }
    g_auto(api_call) call = {.queue = server->queue,
                             .path = request->path,
                             .arguments = request->arguments,
                             .media_type = route->media_type,
                             .headers = json_object_new_object()};
    if (handle(server, request, &call, &err) != WEFT_OK) {
        return router_refuse(request, call.error_status ? call.error_status : status_for(err.code),
                             call.error_code, &err);
    }
    return send_answer(request, route->status ? (unsigned)route->status : MHD_HTTP_OK, &call);
}
