// Triggers that could not fire, and the server's settings.
#include "check/checker.h"
#include "queue/queue.h"

#include <string.h>

// weft.json stands in for an item, with the settings of the chosen environment as its definition.
static void open_configuration(checker *check, workspace_item *item) {
    const char *path = workspace_config_file(check->project);
    g_autofree char *inside = g_strconcat(workspace_folder(check->project), "/", NULL);
    *item = (workspace_item){
        .name = (char *)"weft.json",
        .type = (char *)"Trigger",
        .file = (char *)path + (g_str_has_prefix(path, inside) ? strlen(inside) : 0),
        .definition = (json_object *)workspace_setting(check->project, "triggers"),
        .pointer = (char *)"/triggers",
    };
    g_autoptr(json_object) file = NULL;
    g_auto(weft_error) absent = {0};
    JSON_EACH_MEMBER (environment, json_parse_file(path, &file, &absent) == WEFT_OK
                                       ? json_member(file, "environments")
                                       : NULL) {
        if (item->definition &&
            !json_object_equal(json_member(file, "triggers"), item->definition) &&
            json_object_equal(json_member(JSON_VALUE(environment), "triggers"), item->definition)) {
            g_autofree char *pointer =
                g_strconcat("/environments/", JSON_NAME(environment), "/triggers", NULL);
            item->pointer = (char *)g_intern_string(pointer);
        }
    }
}

static void report_fault(checker *check, const trigger *self) {
    const weft_error *fault = &self->fault;
    const workspace_item *source = self->source;
    // Other rules report a file that does not parse, and a pipeline that git lacks.
    if (source && (source->load_error.code != WEFT_OK || fault->code == WEFT_NOT_FOUND ||
                   (fault->code == WEFT_UNBOUND && !self->enabled))) {
        return;
    }
    // Templates and stopped triggers often leave their times to be filled in.
    bool is_dormant = source && (!self->enabled || source->from_template);
    check_rule_id rule = fault->code == WEFT_UNSUPPORTED ? RULE_UNSUPPORTED_TRIGGER
                         : fault->code == WEFT_UNBOUND   ? RULE_UNBOUND_TRIGGER
                         : is_dormant                    ? RULE_UNFINISHED_TRIGGER
                                                         : RULE_INVALID_TRIGGER;
    check_say(check, rule, self->definition, "the trigger '%s': %s%s%s%s", self->name,
              fault->message, fault->hint ? " (" : "", fault->hint ? fault->hint : "",
              fault->hint ? ")" : "");
}

static void check_configured(checker *check, const trigger *self) {
    const json_object *parameters = json_member(self->definition, "parameters");
    const workspace_item *target = g_array_index(self->targets, trigger_target, 0).item;
    if (strcmp(target->type, "DataPipeline") == 0 && target->definition) {
        check_arguments(check, RULE_SCHEDULE_PARAMETER, parameters, target);
    }
    check_scope_open(&check->scope, check->project, check->item);
    check_expressions(check, parameters, NULL);
    check_scope_clear(&check->scope);
}

void check_triggers(checker *check, const workspace *project) {
    workspace_item *configuration = &check->report->configuration;
    check->project = project;
    open_configuration(check, configuration);
    g_autoptr(GPtrArray) triggers = trigger_load(project);
    for (guint i = 0; i < triggers->len; i++) {
        const trigger *self = triggers->pdata[i];
        check->item = self->source ? self->source : configuration;
        if (self->fault.code != WEFT_OK) {
            report_fault(check, self);
        } else if (!self->source) {
            check_configured(check, self);
        }
    }
    queue_settings settings;
    g_auto(weft_error) problem = {0};
    if (queue_read_settings(project, &settings, &problem) != WEFT_OK) {
        check->item = configuration;
        check_say_error(check, RULE_INVALID_TRIGGER, NULL, NULL, &problem);
    }
}
