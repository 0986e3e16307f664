// If condition: runs one of two lists.
#include "pipeline/run.h"

weft_status activity_if(activity_call *call, weft_error *err) {
    bool holds = false;
    TRY(value_boolean(json_member(call->input, "expression"), "the condition", &holds, err));
    const char *branch = holds ? "ifTrueActivities" : "ifFalseActivities";
    json_set_text(call->details, "branch", branch);
    return step_run_branch(call, json_member(step_written(call->step), branch), err);
}
