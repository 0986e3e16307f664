// Fail: fails with the pipeline's own message and code.
#include "base/secret.h"
#include "pipeline/run.h"

#include <string.h>

// NULL unless the member is a string that is not blank.
static const char *usable_text(const activity_call *call, const char *name) {
    const char *text = json_text(call->input, name, "");
    if (!text[strspn(text, " \t\r\n")]) {
        return NULL;
    }
    return json_is_secret(json_member(call->input, name)) ? SECRET_MASK : text;
}

weft_status activity_fail(activity_call *call, weft_error *err) {
    const char *message = usable_text(call, "message");
    const char *code = usable_text(call, "errorCode");
    call->error_code = code ? code : "ErrorCodeNotString";
    message = message ? message : "its message is not a string, or is blank";
    json_set_text(call->output, "message", message);
    json_set_text(call->output, "errorCode", call->error_code);
    return error_set(err, WEFT_FAILED, "%s", message);
}
