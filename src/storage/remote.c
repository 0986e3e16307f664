// Calls to a store that speaks HTTP: signed afresh for each attempt, and retried with back-off.
#include "storage/remote.h"

#include <curl/curl.h>
#include <string.h>

// Of an answer that is held whole, such as a page of a listing.
enum { LARGEST_ANSWER = 64 << 20 };

static weft_status attempt(const storage_place *place, const remote_call *call, net_transfer **out,
                           net_response *response, weft_error *err) {
    const remote_store *store = place->backend;
    remote_call keyed = *call;
    keyed.key = call->key ? call->key : place->key;
    g_autoptr(json_object) headers = json_object_new_object();
    json_merge(headers, call->headers);
    g_autofree char *url = NULL;
    TRY(store->sign(store, &keyed, place->task, headers, &url, err));
    net_request request = {call->method,     url,
                           headers,          call->body,
                           call->length,     .largest_response = response ? LARGEST_ANSWER : 0,
                           .as_stored = true};
    TRY(net_open(store->binding, &request, place->task, out, err));
    if (net_head(*out)->status == 401) {
        net_forget_token(json_text(headers, "Authorization", ""));
    }
    return response ? net_collect(*out, response, err) : WEFT_OK;
}

static weft_status persist(const storage_place *place, remote_call *call, net_transfer **out,
                           net_response *response, weft_error *err) {
    const remote_store *store = place->backend;
    bool may_renew = net_signs_in(store->binding);
    for (int failures = 1;; failures++) {
        g_autoptr(net_transfer) transfer = NULL;
        weft_status status = attempt(place, call, &transfer, response, err);
        const net_response *head = status == WEFT_OK ? net_head(transfer) : &(net_response){0};
        bool expired = may_renew && head->status == 401;
        bool transient = status == WEFT_IO || net_is_transient(head->status);
        call->may_have_happened |= (transient && head->status != 429) || status == WEFT_CANCELLED ||
                                   status == WEFT_TIMEOUT;
        if (failures >= store->attempts || (!expired && !transient)) {
            *out = status == WEFT_OK ? g_steal_pointer(&transfer) : NULL;
            return status;
        }
        error_clear(err);
        may_renew = may_renew && !expired;
        TRY(task_sleep(place->task, expired ? 0 : net_retry_delay(head, failures), err));
    }
}

weft_status remote_open(const storage_place *place, remote_call *call, net_transfer **out,
                        weft_error *err) {
    *out = NULL;
    return persist(place, call, out, NULL, err);
}

weft_status remote_send(const storage_place *place, remote_call *call, net_response *response,
                        weft_error *err) {
    g_autoptr(net_transfer) transfer = NULL;
    return persist(place, call, &transfer, response, err);
}

// The first line of the text between two marks, or NULL.
static char *text_between(const char *text, const char *opening, const char *endings) {
    const char *start = strstr(text, opening);
    return start ? g_strndup(start + strlen(opening), strcspn(start + strlen(opening), endings))
                 : NULL;
}

weft_status remote_check(const storage_place *place, const remote_call *call,
                         const net_response *response, weft_error *err) {
    if (response->status / 100 == 2) {
        return WEFT_OK;
    }
    // Only the code and the message: the rest of S3's and Azure's errors repeats the signed text.
    const char *body = response->body ? response->body->str : "";
    g_autofree char *code = text_between(body, "<Code>", "<");
    g_autofree char *message = text_between(body, "<Message>", "<\n");
    g_autoptr(GString) reason = g_string_new(code ? code : body);
    if (code && message) {
        g_string_append_printf(reason, ": %s", message);
    } else if (reason->len == 0) {
        g_string_append(reason, json_text(response->headers, "x-ms-error-code", ""));
    }
    net_request request = {.method = call->method, .url = place->address};
    net_response shown = {response->status, response->headers, reason};
    return net_expect_success(&request, &shown, err);
}

weft_status remote_do(const storage_place *place, remote_call *call, net_response *response,
                      weft_error *err) {
    g_auto(net_response) unwanted = {0};
    response = response ? response : &unwanted;
    TRY(remote_send(place, call, response, err));
    return remote_check(place, call, response, err);
}

int64_t remote_parse_time(const char *text) {
    g_autoptr(GDateTime) time = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    if (time) {
        return g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time);
    }
    time_t seconds = text ? curl_getdate(text, NULL) : 0;
    return MAX(seconds, 0) * G_USEC_PER_SEC;
}

void remote_describe(const net_response *response, storage_entry *entry) {
    entry->size = json_integer(response->headers, "Content-Length", 0);
    entry->modified = remote_parse_time(json_text(response->headers, "Last-Modified", NULL));
}
