// The steps that look at many rows: aggregate, window and rank.
#include "dataflow/internal.h"

weft_status flow_read_group_keys(const flow_step *step, GArray **out, weft_error *err) {
    *out = flow_columns_new(step->plan);
    return flow_expand(step, flow_scope(step, step->stream), script_clause(step->call, "groupBy"),
                       *out, err);
}

void flow_group(data_plan *plan, flow_stream *stream, GArray *columns, size_t key_count) {
    flow_stream *grouped = flow_stream_new(plan, stream->rows);
    flow_add_sources(grouped, stream);
    grouped->columns = columns;
    grouped->is_costly = true;
    flow_pack_as(plan, grouped, (relation){RELATION_AGGREGATE, .key_count = key_count});
    *stream = *grouped;
}

weft_status step_aggregate(flow_step *step, weft_error *err) {
    GArray *columns = NULL;
    TRY(flow_read_group_keys(step, &columns, err));
    size_t key_count = columns->len;
    expression_scope scope = flow_scope(step, step->stream);
    scope.aggregates = true;
    GArray *made = flow_columns_new(step->plan);
    TRY(flow_expand(step, scope, step->call, made, err));
    for (guint i = 0; i < made->len; i++) {
        const expression_column *column = &g_array_index(made, expression_column, i);
        if (flow_find_column(columns, column->name) < 0) { // A pattern may match a key.
            g_array_append_val(columns, *column);
        }
    }
    flow_group(step->plan, step->stream, columns, key_count);
    step->stream->is_open &= script_clause(step->call, "each") != NULL;
    return WEFT_OK;
}

static expression_bound read_bound(const flow_step *step, const char *rows, const char *range) {
    const char *name = json_member(step->options, range) ? range : rows;
    return (expression_bound){json_member(step->options, name) != NULL,
                              json_integer(step->options, name, 0)};
}

// Computes the stream's window functions. Rows then come as Spark leaves them: sorted by `keys`.
static void apply_window(data_plan *plan, flow_stream *stream, GArray *keys) {
    expression_order *order = (void *)keys->data;
    for (guint i = 0; i < keys->len; i++) {
        flow_push(stream, order[i].value);
    }
    flow_pack_as(plan, stream, (relation){RELATION_WINDOW});
    for (guint i = keys->len; i-- > 0;) {
        order[i].value = flow_pop(stream);
    }
    if (keys->len > 0) {
        flow_sort(plan, stream, order, keys->len, true);
        stream->is_sorted = false;
    }
    stream->is_costly = true;
}

weft_status step_window(flow_step *step, weft_error *err) {
    expression_scope scope = flow_scope(step, step->stream);
    const script_node *over = script_clause(step->call, "over");
    GArray *keys = NULL;
    TRY(flow_read_order(step, &scope, &keys, err));
    g_autoptr(GArray) order = g_array_copy(keys);
    g_autoptr(GPtrArray) partitions = g_ptr_array_new();
    for (size_t i = 0; over && i < over->count; i++) {
        const script_node *node = over->children[i];
        expression_order key = {.nulls_first = true};
        TRY(expression_compile(&scope, node->kind == SCRIPT_ASSIGNMENT ? node->children[1] : node,
                               &key.value, err));
        g_ptr_array_add(partitions, (void *)key.value);
        g_array_insert_val(keys, (guint)i, key);
    }
    expression_window window = {
        partitions->len,
        (const flow_value *)partitions->pdata,
        order->len,
        (const void *)order->data,
        json_member(step->options, "startRange") || json_member(step->options, "endRange"),
        read_bound(step, "startRowOffset", "startRange"),
        read_bound(step, "endRowOffset", "endRange"),
    };
    scope.window = &window;
    TRY(flow_derive(step, scope, err));
    apply_window(step->plan, step->stream, keys);
    return WEFT_OK;
}

weft_status step_rank(flow_step *step, weft_error *err) {
    expression_scope scope = flow_scope(step, step->stream);
    const script_node *output = NULL;
    GArray *keys = NULL;
    TRY(flow_require_clause(step, "output", 1, &output, err));
    TRY(flow_read_order(step, &scope, &keys, err));
    if (keys->len == 0) {
        return error_set(err, WEFT_INVALID, "rank needs asc(...) or desc(...)");
    }
    expression_window window = {.order_count = keys->len, .order = (const void *)keys->data};
    scope.window = &window;
    flow_value rank = NULL;
    TRY(expression_call(&scope, json_flag(step->options, "dense", false) ? "denseRank" : "rank",
                        NULL, 0, &rank, err));
    TRY(flow_convert_to(step, output->children[0], rank, &rank, err));
    flow_set_column(step, step->stream, output->children[0]->text, rank);
    apply_window(step->plan, step->stream, keys);
    return WEFT_OK;
}
