// Data Factory's Power Query activity, as a flow: its sources, a step for each query of M that is
// written, and the sinks that the activity names.
#include "dataflow/internal.h"
#include "m/m.h"

#include <string.h>

typedef struct {
    GString *script;
    GString *inputs; // The names of all sources.
    json_object *sinks;
    int queries;
} flow_writer;

bool dataflow_is_power_query(const workspace_item *item) {
    return strcmp(item->type, "MappingDataFlow") == 0 &&
           g_ascii_strcasecmp(json_text(item->definition, "type", ""), "WranglingDataFlow") == 0;
}

// An entry's own script, which it need not have, under the entry's name.
static void add_end(flow_writer *writer, const json_object *entry, const char *plain) {
    const char *script = json_text(entry, "script", "");
    const char *arrow = g_strrstr(script, "~>");
    g_string_append_printf(writer->script, "%.*s ~> %s\n",
                           (int)(arrow ? arrow - script : (ptrdiff_t)strlen(plain)),
                           arrow ? script : plain, json_text(entry, "name", ""));
}

static void add_query(flow_writer *writer, const char *name) {
    g_autoptr(GString) quoted = g_string_new(name);
    g_string_replace(quoted, "\\", "\\\\", 0);
    g_string_replace(quoted, "'", "\\'", 0);
    g_string_append_printf(writer->script, "%s powerQuery(query: '%s') ~> PowerQuery%d\n",
                           writer->inputs->str, quoted->str, ++writer->queries);
}

static void add_sink(flow_writer *writer, const json_object *entry) {
    g_string_append_printf(writer->script, "PowerQuery%d ", writer->queries);
    add_end(writer, entry, "sink()");
    json_object_array_add(writer->sinks, json_copy(entry));
}

static json_object *define_flow(const dataflow_request *request) {
    const json_object *original = json_member(request->item->definition, "typeProperties");
    g_autoptr(GString) script = g_string_new(NULL);
    g_autoptr(GString) inputs = g_string_new(NULL);
    flow_writer writer = {script, inputs, json_object_new_array()};
    JSON_EACH_ITEM (source, json_member(original, "sources")) {
        add_end(&writer, source, "source()");
        g_string_append_printf(inputs, "%s%s", inputs->len ? ", " : "",
                               json_text(source, "name", ""));
    }
    JSON_EACH_MEMBER (sink, json_member(request->activity, "sinks")) {
        add_query(&writer, JSON_NAME(sink));
        add_sink(&writer, JSON_VALUE(sink));
    }
    JSON_EACH_ITEM (query, json_member(request->activity, "queries")) {
        add_query(&writer, json_text(query, "queryName", ""));
        JSON_EACH_ITEM (sink, json_member(query, "dataflowSinks")) {
            add_sink(&writer, sink);
        }
    }
    json_object *properties = json_copy(original);
    json_set_text(properties, "document", json_text(original, "script", ""));
    json_set_text(properties, "script", script->str);
    json_set(properties, "sinks", writer.sinks);
    json_object *definition = json_object_new_object();
    json_set(definition, "typeProperties", properties);
    return definition;
}

weft_status dataflow_run_power_query(const dataflow_request *request, json_object *output,
                                     json_object *details, weft_error *err) {
    workspace_item item = *request->item;
    g_autoptr(json_object) definition = item.definition = define_flow(request);
    dataflow_request flow = *request;
    flow.item = &item;
    return dataflow_run(&flow, output, details, err);
}

// A parameter's value is written as in a flow, so its text is in quotes.
static json_object *read_parameters(const flow_step *step) {
    json_object *parameters = plan_keep_json(step->plan, json_object_new_object());
    JSON_EACH_MEMBER (given, json_path(step->run->request->activity, "dataflow.parameters")) {
        g_autofree char *text = expr_to_text(JSON_VALUE(given));
        const script_node *syntax = NULL;
        g_auto(weft_error) plain = {0};
        bool is_quoted =
            script_parse_expression(text, &step->plan->memory, &syntax, &plain) == WEFT_OK &&
            syntax->kind == SCRIPT_STRING;
        json_set_text(parameters, JSON_NAME(given), is_quoted ? syntax->text : text);
    }
    return json_first_member(parameters) ? parameters : NULL;
}

weft_status step_power_query(flow_step *step, weft_error *err) {
    data_plan *plan = step->plan;
    const flow_document *document = &step->graph->document;
    size_t count = step->syntax->input_count;
    const char **names = ARENA_NEW(&plan->memory, const char *, count);
    const relation **sources = ARENA_NEW(&plan->memory, const relation *, count);
    flow_stream *stream = step->stream = flow_stream_new(plan, NULL);
    if (!json_member(document->properties, "document")) {
        return error_set(err, WEFT_UNSUPPORTED, "weft knows no transformation named '%s'",
                         step->call->text);
    }
    for (size_t i = 0; i < count; i++) {
        data_plan whole = {
            .project = plan->project,
            .scan = {.from.place = PLAN_RELATION, .rows = flow_named_rows(plan, step->inputs[i])}};
        names[i] = step->syntax->inputs[i].name;
        flow_add_sources(stream, step->inputs[i]);
        TRY(engine_spool(plan, &whole, step->run->task, NULL, &sources[i], err));
    }
    m_request request = {{step->run->project, step->run->task,
                          json_text(document->properties, "documentLocale", NULL)},
                         document->item,
                         read_parameters(step),
                         json_text(document->properties, "document", "")};
    g_auto(engine_result) result = {0};
    TRY(m_wrangle(&request,
                  &(m_wrangling){json_text(step->options, "query", ""), count, names, sources},
                  &result, err));
    flow_take_columns(plan, stream, engine_scan_spool(plan, &result));
    stream->is_sorted = true;
    return flow_apply_projection(step, stream, false, err);
}
