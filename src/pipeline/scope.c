// What pipeline(), variables(), activity() and item() mean to an activity.
//
// An evaluation holds the instance's lock and borrows values, so reading a large array or a
// Lookup's rows copies nothing but the part that is asked for.
#include "pipeline/run.h"

#include <string.h>

weft_status scope_find_variable(const pipeline_instance *instance, const char *name,
                                struct lh_entry **out, weft_error *err) {
    *out = lh_table_lookup_entry(json_object_get_object(instance->variables), name);
    JSON_EACH_MEMBER (variable, *out ? NULL : instance->variables) {
        if (g_ascii_strcasecmp(JSON_NAME(variable), name) == 0) {
            *out = variable;
        }
    }
    if (*out) {
        return WEFT_OK;
    }
    g_autofree char *names = value_member_names(instance->variables);
    error_describe(err, WEFT_INVALID, "the pipeline '%s' has no variable named '%s'",
                   instance->graph->item->name, name);
    return error_hint(err, "its variables: %s", names);
}

static weft_status read_variable(const run_step *step, const char *name, json_object **out,
                                 weft_error *err) {
    struct lh_entry *variable = NULL;
    TRY(scope_find_variable(step->frame->instance, name, &variable, err));
    if (step->node->kind->run == activity_set_variable && !step->resolved &&
        g_ascii_strcasecmp(json_text(step->node->template, "variableName", ""), name) == 0) {
        error_describe(err, WEFT_INVALID, "the variable '%s' cannot be set from itself", name);
        return error_hint(err, "the service refuses that too: go through a second variable");
    }
    *out = JSON_VALUE(variable);
    return WEFT_OK;
}

static weft_status read_result(const run_step *step, const char *name, json_object **out,
                               weft_error *err) {
    const pipeline_graph *graph = step->frame->instance->graph;
    const graph_node *node = graph_find(graph, name);
    if (!node) {
        return error_set(err, WEFT_INVALID, "the pipeline '%s' has no activity named '%s'",
                         graph->item->name, name);
    }
    const run_frame *frame = step->frame;
    while (frame && frame->owner != node->owner) {
        frame = frame->parent;
    }
    if (!frame) {
        return error_set(err, WEFT_INVALID, "'%s' can be read only inside the ForEach '%s'", name,
                         node->owner->name);
    }
    *out = frame->results[node->number];
    return *out ? WEFT_OK : error_set(err, WEFT_INVALID, "the activity '%s' has not run", name);
}

static weft_status read_changing(run_step *step, const char *accessor, const char *name,
                                 json_object **out, bool *owned, weft_error *err) {
    GRWLock *lock = &step->frame->instance->lock;
    g_autoptr(GRWLockReaderLocker) locker =
        step->holds_lock ? NULL : g_rw_lock_reader_locker_new(lock);
    TRY(strcmp(accessor, "variables") == 0 ? read_variable(step, name ? name : "", out, err)
                                           : read_result(step, name ? name : "", out, err));
    if (locker) {
        *out = json_copy(*out);
        *owned = true;
    }
    return WEFT_OK;
}

// A run by hand has only the times and a name.
static json_object *read_trigger(const run_state *run, const char *accessor) {
    g_autoptr(json_object) whole = json_object_new_object();
    json_set_text(whole, "name", json_text(run->trigger, "TriggerName", "Manual"));
    json_set_text(whole, "startTime", json_text(run->trigger, "TriggerTime", run->trigger_time));
    json_set_text(whole, "scheduledTime", run->trigger_time);
    json_merge(whole, json_member(run->trigger, "TriggerOccasion"));
    if (strcmp(accessor, "trigger") == 0) {
        return g_steal_pointer(&whole);
    }
    return json_copy(
        json_path(whole, strcmp(accessor, "triggerBody") == 0 ? "outputs.body" : "outputs"));
}

static weft_status look_up(const expr_scope *scope, const char *accessor, const char *argument,
                           bool *known, json_object **out, bool *owned, weft_error *err) {
    run_step *step = scope->data;
    *known = true;
    if (strcmp(accessor, "pipeline") == 0) {
        *out = step->frame->instance->system;
    } else if (strcmp(accessor, "item") == 0 && step->frame->owner) {
        *out = (json_object *)step->frame->item;
    } else if (strcmp(accessor, "variables") == 0 || strcmp(accessor, "activity") == 0) {
        return read_changing(step, accessor, argument, out, owned, err);
    } else if (g_str_has_prefix(accessor, "trigger")) {
        *out = read_trigger(step->run, accessor);
        *owned = true;
    } else {
        *known = false;
    }
    return WEFT_OK;
}

void scope_prepare(run_step *step) {
    step->scope = (expr_scope){.lookup = look_up, .data = step, .task = step->task};
}

weft_status scope_resolve(run_step *step, const expr_scope *scope, const json_object *definition,
                          json_object **out, weft_error *err) {
    g_rw_lock_reader_lock(&step->frame->instance->lock);
    step->holds_lock = true;
    weft_status status = expr_resolve(definition, scope, out, err);
    step->holds_lock = false;
    g_rw_lock_reader_unlock(&step->frame->instance->lock);
    return status;
}

weft_status scope_test(run_step *step, const expr_scope *scope, const json_object *definition,
                       bool *out, weft_error *err) {
    g_autoptr(json_object) value = NULL;
    TRY(scope_resolve(step, scope, definition, &value, err));
    return value_boolean(value, "the condition", out, err);
}

void scope_publish(const run_step *step, json_object *result) {
    json_object **place = &step->frame->results[step->node->number];
    g_rw_lock_writer_lock(&step->frame->instance->lock);
    json_object_put(*place);
    *place = result;
    g_rw_lock_writer_unlock(&step->frame->instance->lock);
}

void scope_free_results(const pipeline_graph *graph, json_object **results) {
    for (size_t i = 0; i < graph->node_count; i++) {
        json_object_put(results[i]);
    }
    g_free((void *)results);
}
