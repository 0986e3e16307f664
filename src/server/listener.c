// The socket and its connections, a thread for each, on libmicrohttpd.
#include "server/internal.h"

#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 256, HEAD_BYTES = 64 * 1024, LONGEST_DISCARD = 16 * SERVER_LARGEST_BODY };
// For a whole request to arrive, for its answer to be read, and for the next request. The library
// only times silence, which a client that trickles never lets pass.
#define TIME_TO_ASK (10 * G_TIME_SPAN_SECOND)
#define TIME_TO_READ (60 * G_TIME_SPAN_SECOND)
#define TIME_TO_ASK_AGAIN (30 * G_TIME_SPAN_SECOND)
#define NO_DEADLINE INT64_MAX

typedef struct addrinfo addrinfo_list;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(addrinfo_list, freeaddrinfo)

typedef struct {
    int socket;
    _Atomic int64_t deadline;
} peer;

static void allow(struct MHD_Connection *connection, int64_t time) {
    peer *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    client->deadline = time == NO_DEADLINE ? time : g_get_monotonic_time() + time;
}

static void on_connection(void *data, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode event) {
    http_server *server = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->lock);
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        g_hash_table_remove(server->peers, *context);
        return;
    }
    peer *client = *context = g_new(peer, 1);
    client->socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    client->deadline = g_get_monotonic_time() + TIME_TO_ASK;
    g_hash_table_add(server->peers, client);
}

static void *keep_door(void *data) {
    http_server *server = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->lock);
    while (!server->is_stopping) {
        int64_t now = g_get_monotonic_time();
        GHashTableIter peers;
        g_hash_table_iter_init(&peers, server->peers);
        for (peer *client = NULL; g_hash_table_iter_next(&peers, (void **)&client, NULL);) {
            if (client->deadline < now) {
                shutdown(client->socket, SHUT_RDWR);
            }
        }
        g_cond_wait_until(&server->stop, &server->lock, now + G_TIME_SPAN_SECOND);
    }
    return NULL;
}

typedef struct {
    http_request request;
    size_t received;
    unsigned refusal;
    weft_error reason;
} exchange;

static void on_completion(G_GNUC_UNUSED void *data, struct MHD_Connection *connection,
                          void **context, G_GNUC_UNUSED enum MHD_RequestTerminationCode code) {
    exchange *current = g_steal_pointer(context);
    allow(connection, TIME_TO_ASK_AGAIN);
    if (current) {
        json_object_put(current->request.arguments);
        g_string_free(current->request.body, TRUE);
        error_clear(&current->reason);
        g_free(current);
    }
}

// A client that is cut off while it sends never sees the answer, so the body of a refused request
// is read and dropped, unless that is huge or the client asks first.
static bool is_refused_at_once(const exchange *current) {
    const char *length = guard_header(&current->request, "Content-Length");
    return current->refusal && (guard_header(&current->request, "Expect") ||
                                (length && g_ascii_strtoull(length, NULL, 10) > LONGEST_DISCARD));
}

static enum MHD_Result receive(exchange *current, const char *bytes, size_t length) {
    current->received += length;
    if (!current->refusal && current->received > SERVER_LARGEST_BODY) {
        current->refusal = guard_refuse_size(&current->reason);
    }
    if (!current->refusal) {
        g_string_append_len(current->request.body, bytes, (gssize)length);
    }
    return current->received > LONGEST_DISCARD ? MHD_NO : MHD_YES;
}

// Called for the head, for each piece of the body, and at the end.
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, G_GNUC_UNUSED const char *version,
                                  const char *bytes, size_t *length, void **context) {
    exchange *current = *context;
    if (!current) {
        current = *context = g_new0(exchange, 1);
        current->request = (http_request){connection, method, path, .body = g_string_new(NULL)};
        router_match(&current->request);
        current->refusal = guard_admit(data, &current->request, &current->reason);
        allow(connection, TIME_TO_ASK);
        if (!is_refused_at_once(current)) {
            return MHD_YES;
        }
    } else if (*length > 0) {
        size_t received = *length;
        *length = 0;
        return receive(current, bytes, received);
    }
    allow(connection, NO_DEADLINE);
    enum MHD_Result result = current->refusal ? router_refuse(&current->request, current->refusal,
                                                              NULL, &current->reason)
                                              : router_answer(data, &current->request);
    allow(connection, TIME_TO_READ);
    return result;
}

// The router undoes escapes after it has split the path, so that %2F stays inside a name.
static size_t keep_escapes(G_GNUC_UNUSED void *data,
                           G_GNUC_UNUSED struct MHD_Connection *connection, char *text) {
    return strlen(text);
}

static weft_status read_address(const server_options *options, addrinfo_list **out,
                                bool *is_loopback, weft_error *err) {
    const char *address = options->address && strcmp(options->address, "localhost") != 0
                              ? options->address
                              : "127.0.0.1";
    g_autofree char *port = g_strdup_printf("%d", options->port);
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    if (options->port < 0 || options->port > UINT16_MAX) {
        return error_set(err, WEFT_USAGE, "--port takes a number from 0 to %d", UINT16_MAX);
    }
    if (getaddrinfo(address, port, &hints, out) != 0) {
        return error_set(err, WEFT_USAGE, "--listen takes an IP address, not '%s'", address);
    }
    const void *found = (*out)->ai_addr;
    *is_loopback =
        (*out)->ai_family == AF_INET
            ? ntohl(((const struct sockaddr_in *)found)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
            : IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)found)->sin6_addr);
    return WEFT_OK;
}

weft_status server_check_options(const server_options *options, weft_error *err) {
    g_autoptr(addrinfo_list) address = NULL;
    bool is_loopback = false;
    TRY(read_address(options, &address, &is_loopback, err));
    if (!options->certificate_file != !options->key_file) {
        return error_set(err, WEFT_USAGE, "--tls-certificate and --tls-key go together");
    }
    if (!is_loopback && !options->certificate_file && !options->behind_proxy) {
        error_describe(err, WEFT_USAGE, "listening on %s needs TLS, or the token could be read",
                       options->address);
        return error_hint(err, "give --tls-certificate and --tls-key, or --behind-proxy if a proxy "
                               "provides TLS");
    }
    return WEFT_OK;
}

static weft_status open_socket(http_server *server, int *out, weft_error *err) {
    g_autoptr(addrinfo_list) address = NULL;
    TRY(read_address(&server->options, &address, &server->is_loopback, err));
    *out = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    setsockopt(*out, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(*out, address->ai_addr, address->ai_addrlen) != 0 || listen(*out, SOMAXCONN) != 0) {
        error_from_errno(err, "cannot listen on port %d", server->options.port);
        close(*out);
        err->code = WEFT_USAGE;
        return error_hint(err, "choose another with --port");
    }
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getsockname(*out, address->ai_addr, &address->ai_addrlen);
    getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    server->url = g_strdup_printf(strchr(host, ':') ? "%s://[%s]:%s" : "%s://%s:%s",
                                  server->key ? "https" : "http", host, port);
    return WEFT_OK;
}

static weft_status read_pem(const char *path, char **out, weft_error *err) {
    g_autoptr(GError) problem = NULL;
    return !path || g_file_get_contents(path, out, NULL, &problem)
               ? WEFT_OK
               : error_set(err, WEFT_USAGE, "%s", problem->message);
}

static weft_status start_daemon(http_server *server, weft_error *err) {
    int listener = -1;
    TRY(open_socket(server, &listener, err));
    struct MHD_OptionItem secure[] = {
        {server->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, server->key},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)"NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END},
    };
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                     (server->key ? MHD_USE_TLS : 0);
    server->daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        (size_t)HEAD_BYTES, MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_completion, NULL, MHD_OPTION_UNESCAPE_CALLBACK,
        keep_escapes, NULL, MHD_OPTION_ARRAY, secure, MHD_OPTION_END);
    if (server->daemon) {
        return WEFT_OK;
    }
    return server->key
               ? error_set(err, WEFT_USAGE, "%s and %s are not a certificate and its key, in PEM",
                           server->options.certificate_file, server->options.key_file)
               : error_from_errno(err, "cannot start the HTTP server");
}

weft_status server_start(const server_options *options, run_queue *queue, weft_task *task,
                         http_server **out, weft_error *err) {
    g_autoptr(queue_snapshot) snapshot = queue_current(queue);
    g_autoptr(http_server) server = g_new(http_server, 1);
    *server = (http_server){*options, queue, task,
                            .stores = g_async_queue_new_full((GDestroyNotify)history_close),
                            .peers = g_hash_table_new_full(NULL, NULL, g_free, NULL)};
    TRY(server_check_options(options, err));
    TRY(read_pem(options->certificate_file, &server->certificate, err));
    TRY(read_pem(options->key_file, &server->key, err));
    TRY(guard_load_token(server, workspace_data_folder(snapshot->project), err));
    TRY(start_daemon(server, err));
    server->doorkeeper = g_thread_new("doorkeeper", keep_door, server);
    *out = g_steal_pointer(&server);
    return WEFT_OK;
}

const char *server_url(const http_server *server) {
    return server->url;
}

const char *server_token(const http_server *server) {
    return server->token;
}

const char *server_token_file(const http_server *server) {
    return server->token_file;
}

void server_stop(http_server *server) {
    if (server->daemon) {
        MHD_stop_daemon(server->daemon);
    }
    g_mutex_lock(&server->lock);
    server->is_stopping = true;
    g_cond_signal(&server->stop);
    g_mutex_unlock(&server->lock);
    g_clear_pointer(&server->doorkeeper, g_thread_join);
    g_async_queue_unref(server->stores);
    g_hash_table_unref(server->peers);
    g_free(server->url);
    g_free(server->token);
    g_free(server->token_file);
    g_free(server->certificate);
    g_free(server->key);
    g_free(server);
}
