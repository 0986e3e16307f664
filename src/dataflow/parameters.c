// What is settled before any row is read: parameters, function libraries and the options of steps.
#include "dataflow/internal.h"

#include <string.h>

// A value that is not text is its own JSON, which for numbers, booleans and arrays is an
// expression.
static weft_status parse_value(data_plan *plan, const json_object *value, const script_node **out,
                               weft_error *err) {
    bool is_wrapped = json_member(value, "value") != NULL;
    g_autofree char *text = expr_to_text(is_wrapped ? json_member(value, "value") : value);
    if (json_object_is_type(value, json_type_boolean)) { // Pipelines print True and False.
        *text = g_ascii_tolower(*text);
    }
    return script_parse_expression(text, &plan->memory, out, err);
}

// Text stays text, unless it is in the quotes that an activity would need.
static weft_status bind_plain(flow_graph *graph, const json_object *value,
                              expression_parameter *parameter, weft_error *err) {
    data_plan *plan = graph->run->plan;
    g_autofree char *text = expr_to_text(value);
    g_auto(weft_error) ignored = {0};
    const script_node *syntax = NULL;
    bool parses = parse_value(plan, value, &syntax, &ignored) == WEFT_OK;
    type_kind kind = parameter->type->kind;
    bool is_written_as_text = kind == TYPE_STRING || kind == TYPE_DATE || kind == TYPE_TIMESTAMP;
    flow_value found = expression_string(plan, text);
    if (parses &&
        (!is_written_as_text || (syntax->kind == SCRIPT_STRING && *text == '\'') ||
         (kind != TYPE_STRING && g_ascii_isalpha(*text))) &&
        expression_compile(&(expression_scope){&graph->environment}, syntax, &found, &ignored)) {
        found = expression_string(plan, text);
    }
    if (expression_convert(plan, found, parameter->type, NULL, NULL, &parameter->value, err) ||
        parameter->value->kind != RELATION_CONSTANT ||
        !column_is_valid(&parameter->value->value, 0)) {
        g_autofree char *type = script_type_text(parameter->type);
        return error_set(err, WEFT_USAGE, "the parameter '%s' is of type %s, which '%s' is not",
                         parameter->name, type, text);
    }
    return WEFT_OK;
}

// The service takes an expression that is not valid as null.
static void bind_expression(flow_graph *graph, const json_object *value,
                            expression_parameter *parameter) {
    const flow_step *caller = graph->caller;
    expression_scope outer = {caller ? &caller->graph->environment : &graph->environment};
    g_auto(weft_error) err = {0};
    parameter->may_lack_columns = true;
    if (!value || parse_value(graph->run->plan, value, &parameter->syntax, &err) != WEFT_OK) {
        parameter->syntax = NULL;
        task_warn(graph->run->task,
                  "the parameter '%s' is null, because its value is no expression (%s); text needs "
                  "single quotes around it",
                  parameter->name, value ? err.message : "it is null");
        return;
    }
    flow_value constant = NULL;
    if (expression_compile(&outer, parameter->syntax, &constant, &err) == WEFT_OK) {
        parameter->value = constant;
    } else if (err.code == WEFT_NOT_FOUND) {
        task_warn(
            graph->run->task,
            "the value of the parameter '%s' has no quotes around it, so it refers to columns, "
            "and is null in a stream that lacks them",
            parameter->name);
    }
}

static weft_status add_library(flow_graph *graph, const workspace_item *item, GArray *functions,
                               weft_error *err) {
    flow_document library;
    if (flow_load(graph->run->plan, item, &library, err) != WEFT_OK) {
        return flow_place_error(&library, NULL, err);
    }
    g_array_append_vals(functions, library.script.functions, (guint)library.script.function_count);
    return WEFT_OK;
}

// A flow that names no library sees every one that parses.
static weft_status bind_functions(flow_graph *graph, weft_error *err) {
    const flow_run *run = graph->run;
    const flow_script *script = &graph->document.script;
    GArray *functions = plan_keep(run->plan, g_array_new(FALSE, FALSE, sizeof(script_function)),
                                  (GDestroyNotify)g_array_unref);
    g_array_append_vals(functions, script->functions, (guint)script->function_count);
    const json_object *named = json_member(graph->document.properties, "udfLibraries");
    JSON_EACH_ITEM (reference, named) {
        const workspace_item *item = NULL;
        TRY(workspace_find(run->project, "MappingDataFlow",
                           json_text(reference, "referenceName", ""), NULL, &item, err));
        TRY(add_library(graph, item, functions, err));
    }
    const GPtrArray *items = workspace_items(run->project);
    for (guint i = 0; json_count(named) == 0 && i < items->len; i++) {
        const workspace_item *item = items->pdata[i];
        g_auto(weft_error) ignored = {0};
        if (strcmp(item->type, "MappingDataFlow") == 0 && item != graph->document.item &&
            g_ascii_strcasecmp(json_text(item->definition, "type", ""), "UDFLibrary") == 0) {
            (void)add_library(graph, item, functions, &ignored);
        }
    }
    graph->environment.function_count = functions->len;
    graph->environment.functions = (const void *)functions->data;
    return WEFT_OK;
}

static weft_status refuse_unknown(const flow_graph *graph, const json_object *given,
                                  weft_error *err) {
    const flow_script *script = &graph->document.script;
    JSON_EACH_MEMBER (member, given) {
        bool is_declared = false;
        for (size_t i = 0; i < script->parameter_count; i++) {
            is_declared |= names_match(script->parameters[i].declaration->text, JSON_NAME(member),
                                       MATCH_ANY_CASE);
        }
        if (!is_declared) {
            return error_set(err, WEFT_USAGE, "the flow has no parameter named '%s'",
                             JSON_NAME(member));
        }
    }
    return WEFT_OK;
}

weft_status flow_bind_parameters(flow_graph *graph, weft_error *err) {
    const dataflow_request *request = graph->run->request;
    const flow_script *script = &graph->document.script;
    const json_object *plain = graph->caller ? NULL : request->parameters;
    const json_object *expressions = graph->caller
                                         ? json_path(graph->caller->entry, "flowlet.parameters")
                                         : json_path(request->activity, "dataflow.parameters");
    TRY(refuse_unknown(graph, plain, err));
    TRY(bind_functions(graph, err));
    expression_parameter *parameters =
        ARENA_NEW(&graph->run->plan->memory, expression_parameter, script->parameter_count);
    graph->environment.parameters = parameters;
    for (size_t i = 0; i < script->parameter_count; i++) {
        const script_node *declaration = script->parameters[i].declaration;
        json_object *value = NULL;
        parameters[i] = (expression_parameter){declaration->text, declaration->type,
                                               .syntax = script->parameters[i].value};
        if (json_member(plain, declaration->text)) {
            TRY(bind_plain(graph, json_member(plain, declaration->text), &parameters[i], err));
        } else if (json_find(expressions, declaration->text, &value)) {
            bind_expression(graph, value, &parameters[i]);
        }
        graph->environment.parameter_count++;
    }
    return WEFT_OK;
}

weft_status dataflow_list_parameters(const dataflow_request *request, json_object **out,
                                     weft_error *err) {
    g_autoptr(data_plan) plan = plan_new(request->project);
    flow_document document;
    if (flow_load(plan, request->item, &document, err) != WEFT_OK) {
        return flow_place_error(&document, NULL, err);
    }
    *out = json_object_new_object();
    for (size_t i = 0; i < document.script.parameter_count; i++) {
        json_set(*out, document.script.parameters[i].declaration->text, json_object_new_object());
    }
    return WEFT_OK;
}

// The items of an option's array or map need not have one type.
weft_status flow_evaluate(const flow_step *step, const script_node *node, json_object **out,
                          weft_error *err) {
    if (node->kind != SCRIPT_ARRAY && node->kind != SCRIPT_MAP) {
        expression_scope scope = flow_scope(step, NULL);
        TRY(expression_evaluate(&scope, node, out, err));
        plan_keep_json(step->plan, *out);
        return WEFT_OK;
    }
    bool is_map = node->kind == SCRIPT_MAP;
    *out = plan_keep_json(step->plan, is_map ? json_object_new_object() : json_object_new_array());
    json_object *previous = NULL;
    for (size_t i = 0; i < node->count; i++) {
        json_object *item = NULL;
        TRY(flow_evaluate(step, node->children[i], &item, err));
        if (!is_map) {
            json_object_array_add(*out, json_copy(item));
        } else if (i % 2) {
            g_autofree char *key = expr_to_text(previous);
            json_set(*out, key, json_copy(item));
        }
        previous = item;
    }
    return WEFT_OK;
}

const script_node *flow_option_place(const flow_step *step, const char *name) {
    const script_node *value = script_option(step->call, name);
    return value ? value : step->call;
}

weft_status flow_refuse_options(const flow_step *step, const char *known, weft_error *err) {
    g_autofree char *spaced = g_strconcat(" ", known, " ", NULL);
    JSON_EACH_MEMBER (option, step->options) {
        g_autofree char *word = g_strconcat(" ", JSON_NAME(option), " ", NULL);
        if (!strcasestr(spaced, word)) {
            return script_error(err, WEFT_UNSUPPORTED, flow_option_place(step, JSON_NAME(option)),
                                "weft does not know the option '%s' of this %s", JSON_NAME(option),
                                step->call->text);
        }
    }
    return WEFT_OK;
}

weft_status flow_read_options(flow_step *step, const char *known, weft_error *err) {
    step->options = plan_keep_json(step->plan, json_object_new_object());
    for (size_t i = 0; i < step->call->count; i++) {
        const script_node *option = step->call->children[i];
        json_object *value = NULL;
        if (option->kind == SCRIPT_OPTION) {
            TRY(flow_evaluate(step, option->children[0], &value, err));
            json_set(step->options, option->text, json_copy(value));
        }
    }
    return known ? flow_refuse_options(step, known, err) : WEFT_OK;
}
