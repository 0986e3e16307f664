// Switch: runs the first case whose value is the text of `on`, else the default.
#include "pipeline/run.h"

#include <string.h>

weft_status activity_switch(activity_call *call, weft_error *err) {
    const json_object *on = json_member(call->input, "on");
    if (json_object_is_type(on, json_type_object) || json_object_is_type(on, json_type_array)) {
        return value_refuse(on, "the expression 'on'", "a string", err);
    }
    g_autofree char *text = expr_to_text(on);
    const json_object *written = step_written(call->step);
    JSON_EACH_ITEM (branch, json_member(written, "cases")) {
        g_autofree char *value = expr_to_text(json_member(branch, "value"));
        if (strcmp(value, text) == 0) {
            json_set(call->details, "case", json_copy(on));
            return step_run_branch(call, json_member(branch, "activities"), err);
        }
    }
    json_set_text(call->details, "branch", "defaultActivities");
    return step_run_branch(call, json_member(written, "defaultActivities"), err);
}
