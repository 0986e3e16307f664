// Web: one HTTP request.
#include "pipeline/activities/request.h"

weft_status activity_web(activity_call *call, weft_error *err) {
    static const char *const forwarded[] = {"datasets", "linkedServices"};
    for (size_t i = 0; i < ARRAY_LENGTH(forwarded); i++) {
        if (json_count(json_member(call->input, forwarded[i])) > 0) {
            task_warn(call->task, "'%s' is sent without its %s, which may hold credentials",
                      call->name, forwarded[i]);
        }
    }
    if (json_flag(call->input, "disableCertValidation", false)) {
        task_warn(call->task,
                  "'%s' checks the server's certificate all the same: name its "
                  "authority as \"caFile\" in the connection",
                  call->name);
    }
    g_auto(web_request) request = {.wire.timeout = G_TIME_SPAN_MINUTE};
    bool ignores_location = false;
    TRY(value_timespan(call->input, "httpRequestTimeout", &request.wire.timeout, err));
    TRY(value_flag(call->input, "turnOffAsync", &ignores_location, err));
    const char *address = json_text(call->input, "url", json_text(call->input, "relativeUrl", ""));
    TRY(web_prepare(call, address, json_member(call->input, "body"), &request, err));
    return web_exchange(call, &request, !ignores_location, err);
}
