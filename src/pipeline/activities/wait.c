// Wait: lets time pass.
#include "pipeline/run.h"

enum { LONGEST_WAIT_SECONDS = 7 * 24 * 3600 };

weft_status activity_wait(activity_call *call, weft_error *err) {
    int64_t seconds = -1;
    TRY(value_integer(call->input, "waitTimeInSeconds", 0, LONGEST_WAIT_SECONDS, &seconds, err));
    if (seconds < 0) {
        return error_set(err, WEFT_INVALID, "it has no waitTimeInSeconds");
    }
    return task_sleep(call->task, seconds * G_USEC_PER_SEC, err);
}
