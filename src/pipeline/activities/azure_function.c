// Azure Function: a request to /api/NAME of a function app. Its key is a header of the binding.
#include "pipeline/activities/request.h"

enum { LONGEST_ANSWER_SECONDS = 230 }; // What Azure's load balancer allows.

weft_status activity_azure_function(activity_call *call, weft_error *err) {
    g_autofree char *path = g_strconcat("api/", json_text(call->input, "functionName", ""), NULL);
    g_auto(web_request) request = {.wire.timeout = LONGEST_ANSWER_SECONDS * G_TIME_SPAN_SECOND};
    TRY(web_prepare(call, path, json_member(call->input, "body"), &request, err));
    if (json_text(request.binding, "key", NULL)) {
        json_set(request.headers, "x-functions-key",
                 json_copy(json_member(request.binding, "key")));
    }
    return web_exchange(call, &request, false, err);
}
