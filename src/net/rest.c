// What Copy's REST source and sink share: their settings, their pace and their patience.
#include "base/datetime.h"
#include "net/internal.h"

enum { ATTEMPTS = 5, LARGEST_ANSWER = 1 << 30 };

// A number is milliseconds, as the sink writes it; the source writes a timespan.
static weft_status read_duration(const json_object *settings, const char *name,
                                 int64_t *microseconds, weft_error *err) {
    g_autofree char *text = value_text(json_member(settings, name));
    gint64 milliseconds = 0;
    if (g_ascii_string_to_signed(text, 10, 0, INT32_MAX, &milliseconds, NULL)) {
        *microseconds = milliseconds * 1000;
    } else if (*text && !datetime_parse_timespan(text, microseconds)) {
        return error_set(err, WEFT_INVALID, "%s is '%s', not a timespan such as 00:01:40", name,
                         text);
    }
    return WEFT_OK;
}

weft_status rest_client_init(rest_client *client, const json_object *settings,
                             const char *default_method, weft_error *err) {
    const char *method = json_text(settings, "requestMethod", "");
    client->method = g_ascii_strup(*method ? method : default_method, -1);
    TRY(read_duration(settings, "httpRequestTimeout", &client->timeout, err));
    TRY(read_duration(settings, "requestInterval", &client->interval, err));
    g_autoptr(json_object) given = NULL;
    TRY(net_parse_headers(json_member(settings, "additionalHeaders"), &given, err));
    client->headers = json_object_new_object();
    JSON_EACH_MEMBER (header, given) {
        if (g_ascii_strcasecmp(JSON_NAME(header), "Accept") != 0) { // The service ignores it too.
            json_set(client->headers, JSON_NAME(header), json_copy(JSON_VALUE(header)));
        }
    }
    json_set_text(client->headers, "Accept", "application/json");
    if (!g_str_equal(client->method, "GET") && !json_member(given, "Content-Type")) {
        json_set_text(client->headers, "Content-Type", "application/json");
    }
    return WEFT_OK;
}

weft_status rest_client_send(rest_client *client, const char *first_url, net_request *request,
                             net_response *response, weft_error *err) {
    bool reaches_a_server = g_str_equal(json_text(client->binding, "type", "http"), "http") ||
                            json_flag(client->binding, "record", false);
    if (client->has_sent && reaches_a_server) {
        TRY(task_sleep(client->task, client->interval, err));
    }
    client->has_sent = true;
    request->method = client->method;
    request->timeout = client->timeout;
    request->largest_response = LARGEST_ANSWER;
    for (int failures = 1;; failures++) {
        TRY(net_follow(client->binding, first_url, request, client->task, response, err));
        // Only these say that nothing was done, so that sending again cannot double any rows.
        bool throttled = response->status == 429 ||
                         (response->status == 503 && json_member(response->headers, "Retry-After"));
        if (!throttled || failures == ATTEMPTS) {
            return net_expect_success(request, response, err);
        }
        TRY(task_sleep(client->task, net_retry_delay(response, failures), err));
    }
}

void rest_client_clear(rest_client *client) {
    g_free(client->method);
    json_object_put(client->headers);
}
