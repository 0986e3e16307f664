// Pivot and unpivot.
#include "dataflow/internal.h"

#include <string.h>

enum { MOST_PIVOT_VALUES = 10000 }; // Spark's limit too.

// The key's values as constants, in order: those listed, or else those that the rows hold.
static weft_status list_values(flow_step *step, const script_node *by, GPtrArray *values,
                               weft_error *err) {
    data_plan *plan = step->plan;
    TRY(by->count > 1 ? WEFT_OK : flow_share(step, step->stream, err));
    expression_scope scope = flow_scope(step, step->stream);
    expression_order key = {.nulls_first = true};
    TRY(expression_compile(&scope, by->children[0], &key.value, err));
    column_vector found;
    size_t start = 0;
    if (by->count > 1) {
        flow_value list = NULL;
        TRY(expression_compile(&scope, by->children[1], &list, err));
        if (list->kind != RELATION_CONSTANT || list->type->kind != TYPE_LIST) {
            return script_error(err, WEFT_INVALID, by->children[1],
                                "expected an array of constants");
        }
        bool is_null = !column_is_valid(&list->value, 0);
        found = list->value.children[0];
        start = is_null ? 0 : list->value.ranges[0].start;
        found.length = is_null ? 0 : start + list->value.ranges[0].count;
    } else {
        flow_stream *distinct = flow_stream_new(plan, step->stream->rows);
        flow_push(distinct, key.value);
        flow_group(plan, distinct, distinct->columns, 1);
        key.value = FLOW_COLUMN(distinct, 0)->value;
        flow_sort(plan, distinct, &key, 1, false);
        record_batch rows;
        TRY(flow_collect(step, distinct->rows, MOST_PIVOT_VALUES + 1, &rows, err));
        found = rows.columns[0];
    }
    if (found.length - start > MOST_PIVOT_VALUES) {
        return script_error(err, WEFT_LIMIT, by, "the pivot key has more than %d values",
                            MOST_PIVOT_VALUES);
    }
    for (size_t row = start; row < found.length; row++) {
        relation_expression value = {RELATION_CONSTANT, found.field};
        column_init(&value.value, found.field, 1, &plan->memory);
        column_append_rows(&value.value, &found, row, 1, &plan->memory);
        g_ptr_array_add(values, (void *)relation_expression_new(plan, value));
    }
    return WEFT_OK;
}

static weft_status name_pivoted(const flow_step *step, flow_value value, expression_column *column,
                                weft_error *err) {
    flow_value text = NULL;
    TRY(expression_convert(step->plan, value, expression_type(TYPE_STRING), NULL, NULL, &text,
                           err));
    g_autoptr(json_object) label = expression_json(&text->value, 0);
    g_autoptr(GString) name = g_string_new(NULL);
    for (const char *at = json_text(step->options, "columnNaming", "$N$V"); *at; at++) {
        if (at[0] == '$' && (at[1] == 'N' || at[1] == 'V')) {
            g_string_append(name, *++at == 'N' ? column->name
                                  : label      ? json_object_get_string(label)
                                               : "null");
        } else {
            g_string_append_c(name, *at);
        }
    }
    column->name = plan_text(step->plan, name->str);
    return WEFT_OK;
}

weft_status step_pivot(flow_step *step, weft_error *err) {
    const script_node *by = NULL;
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    GArray *columns = NULL;
    TRY(flow_require_clause(step, "pivotBy", 1, &by, err));
    TRY(list_values(step, by, values, err));
    TRY(flow_read_group_keys(step, &columns, err));
    guint key_count = columns->len;
    expression_scope plain = flow_scope(step, step->stream);
    flow_value key = NULL;
    TRY(expression_compile(&plain, by->children[0], &key, err));
    bool by_value = json_flag(step->options, "lateral", false);
    for (guint i = 0; i < values->len; i++) {
        flow_value value = values->pdata[i];
        expression_scope scope = plain;
        scope.aggregates = true;
        bool is_null = !column_is_valid(&value->value, 0);
        TRY(expression_call(&plain, is_null ? "isNull" : "equals", (flow_value[]){key, value},
                            is_null ? 1 : 2, &scope.only_where, err));
        flow_value rows = NULL;
        TRY(expression_call(&scope, "count", NULL, 0, &rows, err));
        GArray *made = flow_columns_new(step->plan);
        TRY(flow_expand(step, scope, step->call, made, err));
        for (guint j = 0; j < made->len; j++) {
            expression_column column = g_array_index(made, expression_column, j);
            TRY(name_pivoted(step, value, &column, err));
            // Where a group lacks the value, even a count is null.
            column.value =
                flow_sql_call(step->plan, column.value->type, "CASE WHEN $1 > 0 THEN $2 END",
                              FLOW_VALUES(rows, column.value));
            column.drifted = by->count == 1;
            g_array_insert_val(columns, by_value ? columns->len : key_count + j * (i + 1) + i,
                               column);
        }
    }
    flow_group(step->plan, step->stream, columns, key_count);
    return WEFT_OK;
}

// Leaves the stream with the columns of ungroupBy(...), and gives the others.
static weft_status split_columns(flow_step *step, GArray *others, weft_error *err) {
    flow_stream *stream = step->stream;
    GArray *kept = flow_columns_new(step->plan);
    TRY(flow_expand(step, flow_scope(step, stream), script_clause(step->call, "ungroupBy"), kept,
                    err));
    for (guint i = 0; i < stream->columns->len; i++) {
        if (flow_find_column(kept, FLOW_COLUMN(stream, i)->name) < 0) {
            g_array_append_val(others, *FLOW_COLUMN(stream, i));
        }
    }
    stream->columns = kept;
    return WEFT_OK;
}

// Values that are columns' names choose those columns. Any others label the columns in turn.
static void apply_pivot_values(const flow_step *step, GArray **others, size_t width) {
    GArray *chosen = flow_columns_new(step->plan);
    const json_object *listed = json_member(step->options, "pivotValues");
    const char *const *labels = plan_names(step->plan, listed);
    for (size_t i = 0; i < json_count(listed); i++) {
        int index = flow_find_column(*others, labels[i]);
        if (index >= 0) {
            g_array_append_val(chosen, g_array_index(*others, expression_column, index));
        }
    }
    if (width == 1 && labels && chosen->len == json_count(listed)) {
        *others = chosen;
        return;
    }
    size_t stride = json_flag(step->options, "lateral", false) ? width : 1;
    for (size_t i = 0; i < json_count(listed) && i * stride < (*others)->len; i++) {
        g_array_index(*others, expression_column, i * stride).name = labels[i];
    }
}

// Pushes a structure of the values of each row that will be made, and gives the rows' labels.
static weft_status push_groups(flow_step *step, const script_node *output, const GArray *others,
                               GPtrArray *labels, weft_error *err) {
    size_t width = output->count - 1;
    size_t count = MAX((others->len + width - 1) / width, 1);
    bool lateral = json_flag(step->options, "lateral", false);
    g_autofree flow_value *values = g_new(flow_value, width);
    g_autofree const char **names = g_new(const char *, width);
    for (size_t group = 0; group < count; group++) {
        for (size_t i = 0; i < width; i++) {
            size_t index = lateral ? group * width + i : i * count + group;
            const expression_column *column =
                index < others->len ? &g_array_index(others, expression_column, index) : NULL;
            flow_value value =
                column ? column->value : expression_null(step->plan, expression_type(TYPE_STRING));
            TRY(flow_convert_to(step, output->children[i + 1], value, &values[i], err));
            names[i] = output->children[i + 1]->text;
            if (i == 0) {
                g_ptr_array_add(labels, (void *)(column ? column->name : ""));
            }
        }
        bool is_plain = width == 1 && json_flag(step->options, "ignoreNullPivots", false);
        flow_push(step->stream,
                  is_plain ? values[0] : expression_structure(step->plan, names, values, width));
    }
    return WEFT_OK;
}

weft_status step_unpivot(flow_step *step, weft_error *err) {
    data_plan *plan = step->plan;
    flow_stream *stream = step->stream;
    const script_node *output = NULL;
    GArray *others = flow_columns_new(plan);
    GPtrArray *labels = plan_keep(plan, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    TRY(flow_require_clause(step, "output", 2, &output, err));
    TRY(split_columns(step, others, err));
    apply_pivot_values(step, &others, output->count - 1);
    TRY(push_groups(step, output, others, labels, err));
    flow_pack(plan, stream);
    size_t key_count = stream->rows->count - labels->len;
    g_array_set_size(stream->columns, stream->columns->len - labels->len);
    flow_wrap(plan, stream,
              (relation){RELATION_UNPIVOT, .key_count = key_count,
                         .labels = (const char *const *)labels->pdata});
    flow_value label = NULL;
    flow_value group = flow_column_of(plan, stream->rows, key_count + 1);
    flow_value has_value = NULL;
    bool drops_nulls = json_flag(step->options, "ignoreNullPivots", false);
    TRY(flow_convert_to(step, output->children[0], flow_column_of(plan, stream->rows, key_count),
                        &label, err));
    flow_set_column(step, stream, output->children[0]->text, label);
    for (size_t i = 1; i < output->count; i++) {
        flow_value value = group;
        if (output->count > 2 || !drops_nulls) {
            TRY(expression_member(plan, group, output->children[i]->text, &value, err));
        }
        flow_set_column(step, stream, output->children[i]->text, value);
        has_value = has_value ? FLOW_TEST(plan, "$1 OR $2 IS NOT NULL", has_value, value)
                              : FLOW_TEST(plan, "$1 IS NOT NULL", value);
    }
    if (others->len == 0 || (drops_nulls && output->count > 2)) {
        flow_filter(plan, stream, has_value);
    }
    stream->is_open = false;
    return WEFT_OK;
}
