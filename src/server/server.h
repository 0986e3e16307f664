// The HTTP server in front of a queue.
#pragma once
#include "queue/queue.h"

typedef struct {
    const char *address;          // An IP address; NULL for 127.0.0.1.
    int port;                     // 0 for any that is free.
    const char *certificate_file; // Both are PEM; NULL without TLS.
    const char *key_file;
    bool behind_proxy;        // The user says that a proxy provides TLS.
    const char *const *hosts; // More names to answer to, NULL-terminated; may be NULL.
} server_options;

typedef struct http_server http_server;

// Fails if the options would send the token over a network in the clear.
MUST_USE weft_status server_check_options(const server_options *options, weft_error *err);
// Answers requests on threads of its own until it is stopped. Borrows its arguments.
MUST_USE weft_status server_start(const server_options *options, run_queue *queue, weft_task *task,
                                  http_server **out, weft_error *err);
const char *server_url(const http_server *server);
const char *server_token(const http_server *server);
const char *server_token_file(const http_server *server);
void server_stop(http_server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(http_server, server_stop)
