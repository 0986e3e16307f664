// What the files of this module share.
#pragma once
#include "net/net.h"

#include <curl/curl.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

// Escapes what a URL may not hold, as the service does, and parses it. NULL if it is no URL.
CURLU *url_parse(const char *url);
// NULL if the part is absent. The caller frees it.
char *url_part(CURLU *url, CURLUPart part);
// Whether credentials meant for `from` may go to `to`: the same server, or its upgrade to HTTPS.
bool url_shares_credentials(const char *from, const char *to);
// A copy with only those headers that are known to carry no credential.
json_object *headers_without_credentials(const json_object *headers);
// A header's or a parameter's value as text. The caller frees it.
char *value_text(const json_object *value);

// A transfer to any address that libcurl knows, for the caller to set more options on.
MUST_USE weft_status transfer_new(const char *url, const json_object *binding, int64_t timeout,
                                  weft_task *task, net_transfer **out, weft_error *err);
CURL *transfer_handle(net_transfer *transfer);
// One HTTP request, with no redirect followed. Takes only TLS and time settings from `binding`.
MUST_USE weft_status transfer_open(const json_object *binding, const net_request *request,
                                   weft_task *task, net_transfer **out, weft_error *err);
// A transfer that plays back `response`, which it takes over.
net_transfer *transfer_from_response(net_response *response, const net_request *request);

// Sends to the network, with the binding's credentials and through redirects.
MUST_USE weft_status http_open(const json_object *binding, const net_request *request,
                               weft_task *task, net_transfer **out, weft_error *err);
MUST_USE weft_status replay_send(const json_object *binding, const net_request *request,
                                 weft_task *task, net_response *response, weft_error *err);
MUST_USE weft_status outbox_send(const json_object *binding, const net_request *request,
                                 net_response *response, weft_error *err);
// Sets "body" to JSON or text with its credentials masked, or else sets "bodyBase64".
void describe_body(json_object *holder, const void *bytes, size_t length, bool all_secret);
// A copy with the values of sensitive names masked, at any depth.
json_object *json_without_credentials(const json_object *value, bool all_secret);

static inline const char *request_method(const net_request *request) {
    return request->method ? request->method : "GET";
}

// What the REST source and sink have in common. Starts zeroed.
typedef struct {
    const json_object *binding;
    weft_task *task;
    char *method;
    json_object *headers;
    int64_t timeout;
    int64_t interval;
    bool has_sent;
} rest_client;

MUST_USE weft_status rest_client_init(rest_client *client, const json_object *settings,
                                      const char *default_method, weft_error *err);
// Waits out the interval, sends, and sends again while the server throttles. Fails unless 2xx.
MUST_USE weft_status rest_client_send(rest_client *client, const char *first_url,
                                      net_request *request, net_response *response,
                                      weft_error *err);
void rest_client_clear(rest_client *client);
