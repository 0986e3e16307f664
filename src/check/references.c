// The items that a definition names, and the parameters that it passes them.
#include "check/checker.h"

#include <string.h>

static const struct {
    const char *reference; // A reference's `type`, or Fabric's member that holds an id.
    const char *item_type;
    const char *noun;
} targets[] = {
    {"PipelineReference", "DataPipeline", "pipeline"},
    {"DatasetReference", "Dataset", "dataset"},
    {"LinkedServiceReference", "LinkedService", "linked service"},
    {"DataFlowReference", "MappingDataFlow", "data flow"},
    {"pipelineId", "DataPipeline", "pipeline"},
    {"copyJobId", "CopyJob", "copy job"},
    {"notebookId", "Notebook", "notebook"},
    {"sparkJobDefinitionId", "SparkJobDefinition", "Spark job"},
    {"dataflowId", "Dataflow", "dataflow"},
};

static void check_argument(checker *check, check_rule_id rule, const char *name,
                           const json_object *place, const workspace_item *target) {
    const json_object *declared = json_member(target->definition, "parameters");
    // A schedule's names must match exactly; elsewhere real pipelines mix case.
    bool known = rule == RULE_SCHEDULE_PARAMETER ? json_object_object_get_ex(declared, name, NULL)
                                                 : json_member(declared, name) != NULL;
    if (!known) {
        check_say(check, rule, place,
                  "'%s' declares no parameter '%s', so the value given for it is ignored%s",
                  target->name, name, check_suggest(check, declared, name));
    }
}

void check_arguments(checker *check, check_rule_id rule, const json_object *given,
                     const workspace_item *target) {
    JSON_EACH_MEMBER (member, expr_is_dynamic(given) ? NULL : given) {
        check_argument(check, rule, JSON_NAME(member),
                       JSON_VALUE(member) ? JSON_VALUE(member) : given, target);
    }
    JSON_EACH_ITEM (entry, given) {
        if (json_text(entry, "name", NULL)) {
            check_argument(check, rule, json_text(entry, "name", ""), json_member(entry, "name"),
                           target);
        }
    }
}

// The service gives an item another id in each workspace. Activities are often named after it.
static void report_unknown_id(checker *check, const check_activity *activity, size_t kind,
                              const json_object *place, const char *id) {
    const workspace_item *guess = NULL;
    g_auto(weft_error) ignored = {0};
    if (activity &&
        workspace_find(check->project, targets[kind].item_type, activity->name, NULL, &guess,
                       &ignored) == WEFT_OK &&
        guess != check->item) {
        json_object *entry = json_object_new_object();
        json_set_text(entry, "type", "item");
        json_set_text(entry, "name", guess->name);
        json_set(check->report->stand_ins, id, entry);
    }
    if (check_is_news(check, RULE_UNBOUND_ITEM, id)) {
        check_say(check, RULE_UNBOUND_ITEM, place,
                  "no %s in git has the id that '%s' names; add to \"connections\" in weft.json: "
                  "\"%s\": {\"type\": \"item\", \"name\": \"%s\"}",
                  targets[kind].noun, activity ? activity->name : check->item->name, id,
                  guess ? guess->name : "ITS NAME");
    }
}

// Teams keep linked services out of git, since they differ by environment, and a template is
// deployed into a factory that may hold the rest. Only elsewhere is a missing item a fault.
static void report_unknown_name(checker *check, size_t kind, const json_object *place,
                                const char *name) {
    g_autoptr(json_object) names = json_object_new_object();
    const GPtrArray *items = workspace_items(check->project);
    for (guint i = 0; i < items->len; i++) {
        const workspace_item *item = items->pdata[i];
        if (strcmp(item->type, targets[kind].item_type) == 0) {
            json_set(names, item->name, NULL);
        }
    }
    if (strcmp(targets[kind].item_type, "LinkedService") == 0) {
        bool bound = json_member(workspace_setting(check->project, "connections"), name);
        if (bound || check->item->from_template || json_object_object_length(names) == 0 ||
            strstr(name, "-WorkspaceDefault")) { // Synapse makes these with the workspace.
            return;
        }
    }
    check_say(check, check->item->from_template ? RULE_UNBOUND_ITEM : RULE_UNKNOWN_REFERENCE, place,
              "the workspace has no %s '%s'%s", targets[kind].noun, name,
              check_suggest(check, names, name));
}

static void check_target(checker *check, const check_activity *activity, size_t kind,
                         const json_object *place, const json_object *given) {
    const char *name = check_literal(place);
    const workspace_item *target = NULL;
    g_auto(weft_error) problem = {0};
    if (!name) {
        return;
    }
    weft_status status =
        workspace_find(check->project, targets[kind].item_type, name, NULL, &target, &problem);
    if (status == WEFT_OK) {
        // A data flow declares its parameters in its script.
        bool declares = strcmp(target->type, "MappingDataFlow") != 0;
        check_arguments(check, RULE_IGNORED_PARAMETER, declares ? given : NULL, target);
    } else if (status == WEFT_USAGE) {
        check_say_error(check, RULE_UNBOUND_ITEM, place, NULL, &problem);
    } else if (target) {
        return; // It did not load, which is reported at the item itself.
    } else if (!g_uuid_string_is_valid(name)) {
        report_unknown_name(check, kind, place, name);
    } else if (!activity ||
               !pipeline_find_mock(check->project, check->item, activity->definition)) {
        report_unknown_id(check, activity, kind, place, name);
    }
}

void check_references(checker *check, const json_object *value, const check_activity *activity) {
    const json_object *passed = activity ? json_member(activity->properties, "parameters") : NULL;
    const json_object *name = json_member(value, "referenceName");
    bool in_properties = activity && value == activity->properties;
    for (size_t kind = 0; (name || in_properties) && kind < ARRAY_LENGTH(targets); kind++) {
        bool is_pipeline = strcmp(targets[kind].item_type, "DataPipeline") == 0;
        if (name && strcmp(json_text(value, "type", ""), targets[kind].reference) == 0) {
            check_target(check, activity, kind, name,
                         is_pipeline ? passed : json_member(value, "parameters"));
        } else if (in_properties) {
            check_target(check, activity, kind, json_member(value, targets[kind].reference),
                         is_pipeline ? passed : NULL);
        }
    }
    JSON_EACH_ITEM (item, value) {
        check_references(check, item, activity);
    }
    JSON_EACH_MEMBER (member, value) {
        if (!check_is_aside(activity, value, JSON_NAME(member))) {
            check_references(check, JSON_VALUE(member), activity);
        }
    }
}
