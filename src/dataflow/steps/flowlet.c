// Flowlets: the step that uses one, and the inputs and outputs inside it.
#include "dataflow/internal.h"

static weft_status map_inputs(flow_step *step, weft_error *err) {
    size_t input = 0;
    for (size_t i = 0; i < step->call->count && input < step->syntax->input_count; i++) {
        if (script_is_call(step->call->children[i], "mapColumn")) {
            flow_stream *stream = step->inputs[input++];
            TRY(flow_map_columns(step, flow_scope(step, stream), step->call->children[i], stream,
                                 err));
        }
    }
    return WEFT_OK;
}

// The flowlet's output of that name, or else the one in that place.
static flow_step *find_output(flow_graph *graph, const char *name, size_t place) {
    flow_step *found = NULL;
    for (size_t i = 0, seen = 0; i < graph->document.script.step_count; i++) {
        flow_step *step = &graph->steps[i];
        if (flow_step_is(step, "output") && name && names_match(step->name, name, MATCH_ANY_CASE)) {
            return step;
        }
        found = flow_step_is(step, "output") && seen++ == place ? step : found;
    }
    return found;
}

weft_status step_compose(flow_step *step, weft_error *err) {
    const char *name = json_text(step->entry, "flowlet.referenceName",
                                 json_text(step->options, "composition", ""));
    const workspace_item *item = NULL;
    flow_graph *graph = NULL;
    TRY(map_inputs(step, err));
    if (workspace_find(step->run->project, "MappingDataFlow", name, NULL, &item, err) != WEFT_OK) {
        return err->code = err->code == WEFT_NOT_FOUND ? WEFT_INVALID : err->code;
    }
    TRY(flow_open_graph(step->run, item, step, &graph, err));
    size_t count = step->syntax->output_count;
    step->outputs = count ? ARENA_NEW(&step->plan->memory, flow_stream *, count) : NULL;
    step->stream = NULL;
    for (size_t i = 0; i < MAX(count, step->readers > 0); i++) {
        flow_step *output = find_output(graph, count ? step->syntax->outputs[i] : NULL, i);
        if (!output) {
            return error_set(err, WEFT_INVALID, "the flowlet '%s' has no output '%s'", item->name,
                             count ? step->syntax->outputs[i] : step->name);
        }
        TRY(flow_compile_step(output, err));
        *(count ? &step->outputs[i] : &step->stream) = flow_stream_copy(step->plan, output->stream);
    }
    return flow_compile_sinks(graph, err);
}

static size_t input_place(const flow_step *step) {
    size_t place = 0;
    for (const flow_step *other = step->graph->steps; other < step; other++) {
        place += flow_step_is(other, "input");
    }
    return (size_t)json_integer(step->options, "order", (int64_t)place);
}

weft_status step_input(flow_step *step, weft_error *err) {
    const flow_step *caller = step->graph->caller;
    if (!caller) { // By itself, a flowlet takes its inputs as a flow takes its sources.
        return step_source(step, err);
    }
    size_t place = input_place(step);
    if (place >= caller->syntax->input_count) {
        return error_set(err, WEFT_INVALID, "'%s' gives the flowlet no stream for this input",
                         caller->name);
    }
    step->stream = flow_stream_copy(step->plan, caller->inputs[place]);
    return flow_apply_projection(step, step->stream, false, err);
}
