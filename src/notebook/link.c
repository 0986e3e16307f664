// The socket on which Python and Spark ask weft: a line of JSON each way, {"ask": NAME, ...}.
#include "base/secret.h"
#include "notebook/host.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static const char *const status_names[] = {
    [WEFT_FAILED] = "failed",
    [WEFT_USAGE] = "usage",
    [WEFT_UNBOUND] = "unbound",
    [WEFT_UNSUPPORTED] = "unsupported",
    [WEFT_SYNTAX] = "syntax",
    [WEFT_INVALID] = "invalid",
    [WEFT_TYPE] = "type",
    [WEFT_NOT_FOUND] = "not_found",
    [WEFT_EXISTS] = "exists",
    [WEFT_CONFLICT] = "conflict",
    [WEFT_CORRUPT] = "corrupt",
    [WEFT_IO] = "io",
    [WEFT_DENIED] = "denied",
    [WEFT_LIMIT] = "limit",
    [WEFT_TIMEOUT] = "timeout",
    [WEFT_CANCELLED] = "cancelled",
    [WEFT_UNKNOWN_OUTCOME] = "unknown_outcome",
};

weft_status link_read_error(const json_object *error, weft_error *err) {
    weft_status code = WEFT_FAILED;
    for (size_t i = 0; i < ARRAY_LENGTH(status_names); i++) {
        code = g_strcmp0(status_names[i], json_text(error, "status", "")) == 0 ? i : code;
    }
    error_describe(err, code, "%s", json_text(error, "message", ""));
    if (json_text(error, "file", NULL)) {
        error_at(err, json_text(error, "file", NULL), json_integer(error, "line", 0), 0);
    }
    return json_text(error, "hint", NULL) ? error_hint(err, "%s", json_text(error, "hint", ""))
                                          : code;
}

static json_object *write_error(weft_error *err) {
    json_object *error = json_object_new_object();
    json_set_text(error, "status", status_names[err->code]);
    json_set_text(error, "hint", err->hint);
    g_clear_pointer(&err->hint, g_free);
    g_autofree char *message = error_text(err);
    json_set_text(error, "message", message);
    return error;
}

static weft_status request_input(host_connection *from, G_GNUC_UNUSED const json_object *request,
                                 json_object *answer, G_GNUC_UNUSED weft_error *err) {
    json_set(answer, "input", json_copy(from->host->options.input));
    return WEFT_OK;
}

static weft_status request_finish(host_connection *from, const json_object *request,
                                  G_GNUC_UNUSED json_object *answer,
                                  G_GNUC_UNUSED weft_error *err) {
    notebook_host *host = from->host;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&host->lock);
    host->answer = host->answer ? host->answer : json_copy(request);
    g_cond_broadcast(&host->changed);
    return WEFT_OK;
}

static weft_status request_warn(host_connection *from, const json_object *request,
                                G_GNUC_UNUSED json_object *answer, G_GNUC_UNUSED weft_error *err) {
    g_autofree char *message = secret_mask(json_text(request, "message", ""));
    task_warn(from->task, "%s", message);
    return WEFT_OK;
}

typedef enum { FOR_ANY, FOR_WORKSPACES, FOR_NOTEBOOKS } audience;

static const struct {
    const char *name;
    request_handler *handle;
    audience open_to;
} handlers[] = {
    {"input", request_input},
    {"finish", request_finish},
    {"warn", request_warn},
    {"resolve", request_resolve, FOR_WORKSPACES},
    {"stat", request_stat, FOR_WORKSPACES},
    {"list", request_list, FOR_WORKSPACES},
    {"copy", request_copy, FOR_WORKSPACES},
    {"remove", request_remove, FOR_WORKSPACES},
    {"removable", request_removable, FOR_WORKSPACES},
    {"database", request_database, FOR_WORKSPACES},
    {"tables", request_tables, FOR_WORKSPACES},
    {"secret", request_secret, FOR_WORKSPACES},
    {"token", request_token, FOR_WORKSPACES},
    {"library", request_library, FOR_WORKSPACES},
    {"items", request_items, FOR_WORKSPACES},
    {"route", request_route, FOR_WORKSPACES},
    {"send", request_send, FOR_WORKSPACES},
    {"connect", request_connect, FOR_WORKSPACES},
    {"execute", request_execute, FOR_WORKSPACES},
    {"include", request_include, FOR_NOTEBOOKS},
    {"cell", request_cell, FOR_NOTEBOOKS},
    {"run", request_run, FOR_NOTEBOOKS},
    {"install", request_install, FOR_NOTEBOOKS},
    {"spark", request_spark, FOR_NOTEBOOKS},
};

static weft_status dispatch(host_connection *from, const char *line, size_t length,
                            json_object *answer, weft_error *err) {
    g_autoptr(json_object) request = NULL;
    TRY(json_parse(line, length, NULL, &request, err));
    const char *name = json_text(request, "ask", "");
    audience asker = from->host->options.notebook ? FOR_NOTEBOOKS
                     : from->project              ? FOR_WORKSPACES
                                                  : FOR_ANY;
    for (size_t i = 0; i < ARRAY_LENGTH(handlers); i++) {
        if (strcmp(handlers[i].name, name) == 0 && handlers[i].open_to <= asker) {
            return handlers[i].handle(from, request, answer, err);
        }
    }
    return error_set(err, WEFT_UNSUPPORTED, "the request '%s' is not possible from here", name);
}

static bool send_line(int socket, const json_object *answer) {
    g_autoptr(GString) text = g_string_new(NULL);
    json_write(text, answer, JSON_COMPACT);
    g_string_append_c(text, '\n');
    ssize_t sent = 0;
    for (size_t done = 0; sent >= 0 && done < text->len; done += (size_t)sent) {
        sent = send(socket, text->str + done, text->len - done, MSG_NOSIGNAL);
    }
    return sent >= 0;
}

static void *serve(void *data) {
    host_connection *connection = data;
    FILE *stream = fdopen(fcntl(connection->socket, F_DUPFD_CLOEXEC, 0), "r");
    g_autofree char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length = 0; stream && (length = getline(&line, &capacity, stream)) > 0;) {
        g_autoptr(json_object) answer = json_object_new_object();
        g_auto(weft_error) err = {0};
        if (dispatch(connection, line, (size_t)length, answer, &err) != WEFT_OK) {
            json_set(answer, "failure", write_error(&err));
        }
        if (!send_line(connection->socket, answer)) {
            break;
        }
    }
    if (stream) {
        fclose(stream);
    }
    g_clear_pointer(&connection->database, database_close);
    connection->closed = true;
    return NULL;
}

weft_status link_listen(notebook_host *host, weft_error *err) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_autofree char *path = g_build_filename(host->scratch, "link", NULL);
    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path) {
        error_describe(err, WEFT_USAGE, "'%s' is too long a path for a socket", path);
        return error_hint(err, "set TMPDIR to a shorter one");
    }
    host->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (host->listener < 0 || bind(host->listener, (void *)&address, sizeof address) != 0 ||
        listen(host->listener, SOMAXCONN) != 0) {
        return error_from_errno(err, "cannot listen at '%s'", path);
    }
    return WEFT_OK;
}

static void drop_connections(notebook_host *host, bool all) {
    for (guint i = host->connections->len; i-- > 0;) {
        host_connection *connection = host->connections->pdata[i];
        if (all || connection->closed) {
            shutdown(connection->socket, SHUT_RDWR);
            g_thread_join(connection->thread);
            close(connection->socket);
            g_free(g_ptr_array_remove_index_fast(host->connections, i));
        }
    }
}

void link_accept(notebook_host *host) {
    drop_connections(host, false);
    int accepted = accept4(host->listener, NULL, NULL, SOCK_CLOEXEC);
    if (accepted >= 0) {
        host_connection *connection = g_new(host_connection, 1);
        *connection = (host_connection){host, host->options.project, host->task, accepted};
        connection->thread = g_thread_new("python link", serve, connection);
        g_ptr_array_add(host->connections, connection);
    }
}

void link_close(notebook_host *host) {
    drop_connections(host, true);
}
