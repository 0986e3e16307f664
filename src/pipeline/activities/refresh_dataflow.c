// The Dataflow activity. It also runs a dataflow or a file of M that is started by itself.
#include "m/m.h"
#include "pipeline/activity.h"

weft_status activity_refresh_dataflow(activity_call *call, weft_error *err) {
    const workspace_item *item = call->pipeline;
    if (!m_is_document(item)) {
        TRY(workspace_find(call->project, "Dataflow", json_text(call->input, "dataflowId", ""),
                           NULL, &item, err));
    }
    g_autoptr(json_object) parameters = json_object_new_object();
    JSON_EACH_MEMBER (member, json_member(call->input, "parameters")) {
        json_object *value = NULL;
        bool is_wrapped = json_find(JSON_VALUE(member), "value", &value);
        json_set(parameters, JSON_NAME(member), json_copy(is_wrapped ? value : JSON_VALUE(member)));
    }
    const char *notice = json_text(call->input, "notifyOption", "NoNotification");
    if (g_ascii_strcasecmp(notice, "NoNotification") != 0) {
        task_warn(call->task, "'%s' asks for %s, but weft sends no mail about a refresh",
                  call->name, notice);
    }
    m_request request = {{call->project, call->task}, item, parameters};
    return m_refresh(
        &request,
        &(m_attempt){call->commit_key, call->outcome_unknown, call->output, call->details}, err);
}
