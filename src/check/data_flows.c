// Mapping data flows, whose findings come from dataflow/.
#include "check/checker.h"
#include "dataflow/dataflow.h"
#include "m/m.h"

#include <string.h>

static check_rule_id choose_rule(const dataflow_finding *finding) {
    static const check_rule_id rules[] = {
        [DATAFLOW_FOUND_POLYBASE] = RULE_POLYBASE_FALLBACK,
        [DATAFLOW_FOUND_UNSTAGED] = RULE_UNSTAGED_SINK,
        [DATAFLOW_FOUND_DROPPED] = RULE_DROPPED_DATA,
    };
    if (finding->kind != DATAFLOW_FOUND_ERROR) {
        return rules[finding->kind];
    }
    switch (finding->error->code) {
    case WEFT_SYNTAX:
        return RULE_DATAFLOW_SYNTAX;
    case WEFT_UNSUPPORTED:
        return RULE_UNSUPPORTED_STEP;
    case WEFT_NOT_FOUND:
        return RULE_UNKNOWN_COLUMN;
    case WEFT_LIMIT:
        return RULE_SERVICE_LIMIT;
    default:
        return RULE_INVALID_DEFINITION;
    }
}

static void report_finding(void *data, const dataflow_finding *finding) {
    checker *check = data;
    json_object *place = check->item->definition;
    json_pointer_get(check->item->definition, finding->pointer, &place);
    check_say_error(check, choose_rule(finding), place, NULL, finding->error);
}

static weft_status check_end(void *data, const dataflow_end *end, G_GNUC_UNUSED weft_error *err) {
    checker *check = data;
    const json_object *reference = json_member(end->entry, "dataset");
    const workspace_item *dataset = NULL;
    g_auto(weft_error) absent = {0};
    if (!reference) {
        check_connection(check, end->entry, json_member(end->entry, "linkedService"),
                         end->is_call ? "RestService"
                         : json_member(end->options, "folderPath") ||
                                 json_member(end->options, "fileSystem") ||
                                 json_member(end->options, "container")
                             ? "Binary"
                             : json_text(end->options, "store", NULL),
                         NULL);
    } else if (workspace_find(check->project, "Dataset", json_text(reference, "referenceName", ""),
                              NULL, &dataset, &absent) == WEFT_OK) {
        check_connection(check, dataset->definition, reference,
                         json_text(dataset->definition, "type", NULL), NULL);
    } else if (!dataset) {
        check_say(check, RULE_UNBOUND_ITEM, reference,
                  "git has no dataset '%s'; to stand in for it, add to \"streams\" in weft.json: "
                  "\"%s/%s\": \"PATH\"",
                  json_text(reference, "referenceName", ""), check->item->name, end->name);
    }
    return WEFT_OK;
}

static void check_power_query(checker *check, weft_task *task) {
    const json_object *properties = json_member(check->item->definition, "typeProperties");
    m_request request = {
        {check->project, task}, check->item, .text = json_text(properties, "script", "")};
    g_autoptr(json_object) parameters = NULL;
    g_auto(weft_error) err = {0};
    if (m_list_parameters(&request, &parameters, &err) != WEFT_OK) {
        check_say_error(check, RULE_M_SYNTAX, json_member(properties, "script"), NULL, &err);
    }
    JSON_EACH_ITEM (source, json_member(properties, "sources")) {
        (void)check_end(check, &(dataflow_end){json_text(source, "name", ""), .entry = source},
                        &err);
    }
}

void check_data_flow(checker *check) {
    g_autoptr(weft_task) task = task_new_root((task_limits){.threads = 1, .offline = true});
    if (dataflow_is_power_query(check->item)) {
        check_power_query(check, task);
        return;
    }
    dataflow_request request = {check->project, check->item, task};
    g_auto(weft_error) reported = {0};
    dataflow_inspect(&request, report_finding, check);
    if (dataflow_list_ends(&request, check_end, check, &reported) != WEFT_OK) {
        error_clear(&reported);
    }
}
