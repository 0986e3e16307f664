// Requests over the network, on libcurl. Every one obeys its task's --offline and cancellation,
// after redirects too, and no credential follows a redirect to another host.
#pragma once
#include "base/json.h"
#include "base/task.h"

typedef struct {
    const char *method; // NULL for GET.
    const char *url;
    const json_object *headers; // Names to values; may be NULL.
    const void *body;
    size_t body_length;
    size_t largest_response; // In bytes; 0 for no limit.
} net_request;

// Starts zeroed: `g_auto(net_response) response = {0};`.
typedef struct {
    int status;
    json_object *headers; // Find them with json_member, which ignores case.
    GString *body;
} net_response;

void net_response_clear(net_response *response);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(net_response, net_response_clear)

// Sends a request as `binding` says, which is an entry of weft.json or NULL. An `http` binding adds
// its headers and credentials; `replay` answers from, or records to, its folder; `outbox` appends
// to the file at its "path". Any HTTP status is a success.
MUST_USE weft_status net_send(const json_object *binding, const net_request *request,
                              weft_task *task, net_response *response, weft_error *err);
// Fails unless the status is 2xx, naming the address and the status.
MUST_USE weft_status net_expect_success(const net_request *request, const net_response *response,
                                        weft_error *err);

// Sends {from, to, cc, bcc, subject, body} through an `smtp` binding.
MUST_USE weft_status net_send_mail(const json_object *binding, const json_object *message,
                                   weft_task *task, weft_error *err);
// Appends one line, with secrets masked, to the file at an `outbox` binding's "path".
MUST_USE weft_status net_append_to_outbox(const json_object *binding, const json_object *entry,
                                          weft_error *err);

// Fails with WEFT_DENIED if the task is offline and the host is not this machine's loopback.
MUST_USE weft_status net_allow_host(const char *host, const weft_task *task, weft_error *err);
