// What the listener, the guard and the router share.
#pragma once
#include "server/route.h"
#include "server/server.h"

#include <microhttpd.h>

enum { SERVER_LARGEST_BODY = 1024 * 1024 };

struct http_server {
    server_options options;
    run_queue *queue;
    weft_task *task;
    char *url;
    char *token;
    char *token_file;
    bool is_loopback;
    char *certificate;
    char *key;
    struct MHD_Daemon *daemon;
    GAsyncQueue *stores; // Histories that no request is using.

    GMutex lock; // Guards the rest.
    GHashTable *peers;
    GCond stop;
    bool is_stopping;
    GThread *doorkeeper;
};

typedef struct {
    struct MHD_Connection *connection;
    const char *method;
    const char *path;
    const api_route *route; // NULL if none matches.
    json_object *arguments;
    GString *body;
} http_request;

// guard.c
MUST_USE weft_status guard_load_token(http_server *server, const char *data_folder,
                                      weft_error *err);
// 0 if the request may go on; else the status that refuses it, with the reason in `err`.
unsigned guard_admit(const http_server *server, const http_request *request, weft_error *err);
unsigned guard_refuse_size(weft_error *err);
const char *guard_header(const http_request *request, const char *name);

// router.c
// Sets the request's route, and the arguments of its path.
void router_match(http_request *request);
enum MHD_Result router_answer(http_server *server, http_request *request);
// `code` may be NULL.
enum MHD_Result router_refuse(const http_request *request, unsigned status, const char *code,
                              const weft_error *err);
