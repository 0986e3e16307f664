// Copy, Lookup and Invoke copy job, which copy/ turns into plans.
#include "copy/copy.h"
#include "pipeline/activity.h"

static copy_call copy_call_of(const activity_call *call) {
    return (copy_call){call->project, call->definition, call->scope,
                       call->task,    call->commit_key, call->outcome_unknown};
}

weft_status activity_copy(activity_call *call, weft_error *err) {
    copy_call copy = copy_call_of(call);
    return copy_run_activity(&copy, call->output, call->details, err);
}

weft_status activity_lookup(activity_call *call, weft_error *err) {
    copy_call copy = copy_call_of(call);
    return copy_look_up(&copy, call->output, call->details, err);
}

weft_status activity_copy_job(activity_call *call, weft_error *err) {
    const workspace_item *job = NULL;
    TRY(workspace_find(call->project, "CopyJob", json_text(call->input, "copyJobId", ""), NULL,
                       &job, err));
    copy_call copy = copy_call_of(call);
    return copy_run_job(&copy, job, call->output, err);
}
