// What can be known of a Copy without running it: whether weft can, and by which route.
#include "copy/internal.h"
#include "database/database.h"
#include "format/format.h"

#include <string.h>

static const char *const mode_names[] = {
    [PLAN_CREATE] = "create",       [PLAN_APPEND] = "append",
    [PLAN_OVERWRITE] = "overwrite", [PLAN_OVERWRITE_ROWS] = "overwrite the rows",
    [PLAN_UPSERT] = "upsert",       [PLAN_UPDATE] = "update",
    [PLAN_DELETE] = "delete",
};

const json_object *copy_dataset_definition(const workspace *project, const json_object *reference) {
    const workspace_item *item = NULL;
    g_auto(weft_error) ignored = {0};
    const char *name = json_text(reference, "referenceName", NULL);
    if (name && workspace_find(project, "Dataset", name, NULL, &item, &ignored) != WEFT_OK) {
        return NULL;
    }
    return item ? item->definition : reference;
}

// False if the dataset is missing, or if only a run can tell its type.
static bool outline_end(data_plan *plan, const json_object *reference, plan_end *end) {
    const json_object *definition = copy_dataset_definition(plan->project, reference);
    if (!definition && reference) {
        return false;
    }
    const char *type = json_text(definition, "type", "");
    const char *old_format = workspace_old_format(json_member(definition, "typeProperties"));
    copy_classify(plan, old_format ? old_format : type, end);
    return g_ascii_isalpha(*type);
}

static weft_status check_end(const plan_end *end, const json_object *settings, bool writes,
                             weft_error *err) {
    const format_driver *format = end->format ? format_named(end->format) : NULL;
    if (end->format && (!format || (writes && !format->open_writer))) {
        return error_set(err, WEFT_UNSUPPORTED, "weft cannot %s the %s format",
                         writes ? "write" : "read", end->format);
    }
    return end->place == PLAN_DATABASE ? database_check_settings(settings, err) : WEFT_OK;
}

static weft_status outline(data_plan *plan, const json_object *activity, bool *is_known,
                           weft_error *err) {
    const json_object *source = json_path(activity, "typeProperties.source");
    const json_object *sink = json_path(activity, "typeProperties.sink");
    *is_known = outline_end(plan, copy_source_reference(activity), &plan->scan.from);
    TRY(*is_known ? check_end(&plan->scan.from, source, false, err) : WEFT_OK);
    if (!sink) {
        plan->write.to.place = PLAN_VALUES;
        return WEFT_OK;
    }
    if (!outline_end(plan, copy_sink_reference(activity), &plan->write.to)) {
        *is_known = false;
        return WEFT_OK;
    }
    TRY(check_end(&plan->write.to, sink, true, err));
    return copy_plan_sink_options(plan, sink, err);
}

weft_status copy_check_activity(const workspace *project, const json_object *activity,
                                weft_error *err) {
    g_autoptr(data_plan) plan = plan_new(project);
    bool is_known = false;
    return outline(plan, activity, &is_known, err);
}

weft_status copy_explain_activity(const workspace *project, const json_object *activity,
                                  const weft_task *task, json_object **out, weft_error *err) {
    g_autoptr(data_plan) plan = plan_new(project);
    bool is_known = false;
    TRY(outline(plan, activity, &is_known, err));
    if (!is_known) {
        return error_set(err, WEFT_NOT_FOUND,
                         "a dataset is missing, or only a run can tell its type");
    }
    engine_route route = engine_choose_route(plan, task);
    g_autofree char *source = plan_describe(&plan->scan.from);
    g_autofree char *sink = plan_describe(&plan->write.to);
    *out = json_object_new_object();
    json_set_text(*out, "source", source);
    json_set_text(*out, "sink", sink);
    json_set_text(*out, "mode",
                  plan->write.to.place == PLAN_VALUES ? "read" : mode_names[plan->write.mode]);
    json_set_text(*out, "route", route.name);
    json_set_text(*out, "reason", route.reason);
    return plan->write.to.place == PLAN_DATABASE
               ? copy_explain_load(project, activity, task, *out, err)
               : WEFT_OK;
}
