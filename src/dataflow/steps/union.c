// Union, by name or by position.
#include "dataflow/internal.h"

#include <string.h>

// Where a stream has the result's column `index`, or -1. Of two of one name, the first counts.
static int find_counterpart(const flow_step *step, const flow_stream *stream, const GArray *columns,
                            guint index) {
    if (!json_flag(step->options, "byName", false)) {
        return index < stream->columns->len ? (int)index : -1;
    }
    const char *name = g_array_index(columns, expression_column, index).name;
    bool is_in_place =
        index < stream->columns->len && strcmp(FLOW_COLUMN(stream, index)->name, name) == 0;
    return is_in_place ? (int)index : flow_find_column(stream->columns, name);
}

// The result's columns, with values that only stand for their types.
static weft_status list_columns(const flow_step *step, GArray *columns, weft_error *err) {
    bool by_name = json_flag(step->options, "byName", false);
    for (size_t input = 0; input < step->syntax->input_count; input++) {
        const flow_stream *stream = step->inputs[input];
        for (guint i = 0; i < stream->columns->len; i++) {
            const expression_column *column = FLOW_COLUMN(stream, i);
            if (input == 0 ||
                (by_name ? flow_find_column(columns, column->name) < 0 : i >= columns->len)) {
                g_array_append_val(columns, *column);
            }
        }
        for (guint i = 0; i < columns->len; i++) {
            expression_column *column = &g_array_index(columns, expression_column, i);
            int index = find_counterpart(step, stream, columns, i);
            if (index < 0) {
                continue;
            }
            const data_field *other = FLOW_COLUMN(stream, index)->value->type;
            const data_field *type = expression_common_type(step->plan, column->value->type, other);
            if (!type && (field_is_nested(other) || field_is_nested(column->value->type))) {
                return error_set(err, WEFT_TYPE, "the column '%s' has another structure in '%s'",
                                 column->name, step->syntax->inputs[input].name);
            }
            column->value = expression_null(step->plan, type ? type : expression_type(TYPE_STRING));
            column->drifted &= FLOW_COLUMN(stream, index)->drifted;
        }
    }
    return WEFT_OK;
}

// Gives an input the result's columns and marks. Its own assertions begin at `first_assertion`.
static weft_status conform(const flow_step *step, flow_stream *stream, const flow_stream *result,
                           guint first_assertion, weft_error *err) {
    data_plan *plan = step->plan;
    flow_stream *own = flow_stream_copy(plan, stream);
    g_array_set_size(stream->columns, 0);
    for (guint i = 0; i < result->columns->len; i++) {
        expression_column column = *FLOW_COLUMN(result, i);
        int index = find_counterpart(step, own, result->columns, i);
        column.stream = column.origin = step->name;
        TRY(index < 0 ? WEFT_OK
                      : expression_convert(plan, FLOW_COLUMN(own, index)->value, column.value->type,
                                           NULL, NULL, &column.value, err));
        g_array_append_val(stream->columns, column);
    }
    g_array_set_size(stream->assertions, 0);
    for (guint i = 0; i < result->assertions->len; i++) {
        expression_assertion assertion = *FLOW_ASSERTION(result, i);
        bool is_own = i >= first_assertion && i - first_assertion < own->assertions->len;
        assertion.failed = is_own ? assertion.failed : expression_boolean(plan, false);
        assertion.message = is_own || !assertion.message
                                ? assertion.message
                                : expression_null(plan, assertion.message->type);
        g_array_append_val(stream->assertions, assertion);
    }
    stream->mark = stream->mark ? stream->mark : result->mark;
    for (int i = 0; i < 2; i++) {
        stream->matched[i] = stream->matched[i] ? stream->matched[i] : result->matched[i];
    }
    flow_pack(plan, stream);
    return WEFT_OK;
}

weft_status step_union(flow_step *step, weft_error *err) {
    data_plan *plan = step->plan;
    size_t count = step->syntax->input_count;
    flow_stream *result = flow_stream_new(plan, NULL);
    TRY(list_columns(step, result->columns, err));
    for (size_t i = 0; i < count; i++) {
        const flow_stream *input = step->inputs[i];
        g_array_append_vals(result->assertions, input->assertions->data, input->assertions->len);
        result->mark =
            input->mark ? expression_integer(plan, TYPE_INT32, ROW_INSERT) : result->mark;
        result->marks_given |= input->marks_given;
        for (int side = 0; side < 2; side++) {
            result->matched[side] =
                input->matched[side] ? expression_boolean(plan, false) : result->matched[side];
        }
    }
    g_autofree const relation **inputs = g_new(const relation *, count);
    for (guint i = 0, first_assertion = 0; i < count; i++) {
        guint own = step->inputs[i]->assertions->len;
        TRY(conform(step, step->inputs[i], result, first_assertion, err));
        first_assertion += own;
        inputs[i] = step->inputs[i]->rows;
        flow_add_sources(step->stream, step->inputs[i]);
    }
    step->stream->rows =
        relation_new(plan, (relation){RELATION_UNION, .input_count = count, .inputs = inputs});
    step->stream->marks_given = result->marks_given;
    step->stream->is_costly = true;
    return WEFT_OK;
}
