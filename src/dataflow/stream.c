// Streams, and the small changes to their rows from which steps are built.
#include "dataflow/internal.h"

#include <string.h>

enum { FEW_ROWS = 100000 };

static GArray *keep_array(data_plan *plan, GArray *array) {
    return plan_keep(plan, array, (GDestroyNotify)g_array_unref);
}

GArray *flow_columns_new(data_plan *plan) {
    return keep_array(plan, g_array_new(FALSE, FALSE, sizeof(expression_column)));
}

flow_stream *flow_stream_new(data_plan *plan, const relation *rows) {
    flow_stream *stream = ARENA_NEW(&plan->memory, flow_stream, 1);
    *stream = (flow_stream){
        rows,
        flow_columns_new(plan),
        .assertions = keep_array(plan, g_array_new(FALSE, FALSE, sizeof(expression_assertion))),
        .sources = plan_keep(plan, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref),
    };
    return stream;
}

flow_stream *flow_stream_copy(data_plan *plan, const flow_stream *stream) {
    flow_stream *copy = flow_stream_new(plan, stream->rows);
    flow_stream empty = *copy;
    *copy = *stream;
    copy->columns = g_array_append_vals(empty.columns, stream->columns->data, stream->columns->len);
    copy->assertions =
        g_array_append_vals(empty.assertions, stream->assertions->data, stream->assertions->len);
    copy->sources = empty.sources;
    flow_add_sources(copy, stream);
    return copy;
}

int flow_find_column(const GArray *columns, const char *name) {
    for (guint i = 0; i < columns->len; i++) {
        if (names_match(g_array_index(columns, expression_column, i).name, name, MATCH_ANY_CASE)) {
            return (int)i;
        }
    }
    return -1;
}

void flow_add_sources(flow_stream *stream, const flow_stream *other) {
    for (guint i = 0; i < other->sources->len; i++) {
        if (!g_ptr_array_find(stream->sources, other->sources->pdata[i], NULL)) {
            g_ptr_array_add(stream->sources, other->sources->pdata[i]);
        }
    }
    stream->is_open |= other->is_open;
}

bool flow_keeps_order(const flow_stream *stream) {
    int64_t rows = 0;
    for (guint i = 0; i < stream->sources->len; i++) {
        rows += ((const flow_source *)stream->sources->pdata[i])->estimated_rows;
    }
    return stream->is_sorted || rows <= FEW_ROWS;
}

flow_value flow_column_of(data_plan *plan, const relation *rows, size_t index) {
    return relation_expression_new(
        plan, (relation_expression){RELATION_COLUMN, rows->schema->children[index], index});
}

flow_value flow_sql_call(data_plan *plan, const data_field *type, const char *sql,
                         const flow_value *arguments, size_t count) {
    return relation_expression_new(
        plan, (relation_expression){RELATION_CALL, type, .sql = sql, .spark_sql = sql,
                                    .count = count, .arguments = (flow_value *)arguments});
}

flow_value flow_both(data_plan *plan, flow_value left, flow_value right) {
    return left && right ? FLOW_TEST(plan, "$1 AND $2", left, right) : left ? left : right;
}

flow_value flow_shift(data_plan *plan, flow_value value, ptrdiff_t offset) {
    if (!value) {
        return NULL;
    }
    relation_expression copy = *value;
    g_autofree flow_value *arguments = copy.arguments = g_new(flow_value, value->count);
    copy.column += value->kind == RELATION_COLUMN ? (size_t)offset : 0;
    for (size_t i = 0; i < value->count; i++) {
        arguments[i] = flow_shift(plan, value->arguments[i], offset);
    }
    return relation_expression_new(plan, copy);
}

// Where the stream holds its values.
static GPtrArray *list_slots(flow_stream *stream) {
    GPtrArray *slots = g_ptr_array_new();
    g_ptr_array_add(slots, (void *)&stream->mark);
    g_ptr_array_add(slots, (void *)&stream->matched[0]);
    g_ptr_array_add(slots, (void *)&stream->matched[1]);
    for (guint i = 0; i < stream->assertions->len; i++) {
        g_ptr_array_add(slots, (void *)&FLOW_ASSERTION(stream, i)->failed);
        g_ptr_array_add(slots, (void *)&FLOW_ASSERTION(stream, i)->message);
    }
    for (guint i = slots->len; i-- > 0;) {
        if (!*(flow_value *)slots->pdata[i]) {
            g_ptr_array_remove_index(slots, i);
        }
    }
    for (guint i = 0; i < stream->columns->len; i++) {
        g_ptr_array_add(slots, (void *)&FLOW_COLUMN(stream, i)->value);
    }
    return slots;
}

void flow_pack_as(data_plan *plan, flow_stream *stream, relation node) {
    g_autoptr(GPtrArray) slots = list_slots(stream);
    g_autofree flow_value *values = node.expressions = g_new(flow_value, slots->len);
    for (; node.count < slots->len; node.count++) {
        values[node.count] = *(flow_value *)slots->pdata[node.count];
    }
    flow_wrap(plan, stream, node);
    for (guint i = 0; i < slots->len; i++) {
        *(flow_value *)slots->pdata[i] = flow_column_of(plan, stream->rows, i);
    }
}

void flow_pack(data_plan *plan, flow_stream *stream) {
    flow_pack_as(plan, stream, (relation){RELATION_PROJECT});
}

void flow_compute(data_plan *plan, flow_stream *stream) {
    g_autoptr(GPtrArray) slots = list_slots(stream);
    for (guint i = 0; i < slots->len; i++) {
        if ((*(flow_value *)slots->pdata[i])->kind != RELATION_COLUMN) {
            flow_pack(plan, stream);
            return;
        }
    }
}

void flow_wrap(data_plan *plan, flow_stream *stream, relation node) {
    node.input_count = 1;
    node.inputs = &stream->rows;
    stream->rows = relation_new(plan, node);
}

void flow_filter(data_plan *plan, flow_stream *stream, flow_value condition) {
    flow_wrap(plan, stream, (relation){RELATION_FILTER, .count = 1, .expressions = &condition});
}

void flow_sort(data_plan *plan, flow_stream *stream, const expression_order *keys, size_t count,
               bool is_incidental) {
    g_autofree flow_value *values = g_new(flow_value, 2 * count);
    bool *descending = ARENA_NEW(&plan->memory, bool, 2 * count);
    relation node = {RELATION_SORT, .expressions = values, .descending = descending,
                     .is_incidental = is_incidental};
    for (size_t i = 0; i < count; i++) {
        if (keys[i].nulls_first == keys[i].descending) { // To a relation, null is the least value.
            descending[node.count] = keys[i].nulls_first;
            values[node.count++] = FLOW_TEST(plan, "$1 IS NULL", keys[i].value);
        }
        descending[node.count] = keys[i].descending;
        values[node.count++] = keys[i].value;
    }
    flow_wrap(plan, stream, node);
}

void flow_push(flow_stream *stream, flow_value value) {
    expression_column column = {"", "", "", .drifted = true, .value = value};
    g_array_append_val(stream->columns, column);
}

flow_value flow_pop(flow_stream *stream) {
    flow_value value = FLOW_COLUMN(stream, stream->columns->len - 1)->value;
    g_array_set_size(stream->columns, stream->columns->len - 1);
    return value;
}

flow_value flow_number_rows(data_plan *plan, flow_stream *stream) {
    relation_expression number = {RELATION_CALL, expression_type(TYPE_INT64),
                                  .sql = "row_number() OVER (ORDER BY $#)"};
    number.spark_sql = number.sql;
    if (!flow_keeps_order(stream)) {
        number.sql = "row_number() OVER ()";
        number.spark_sql = "row_number() OVER (ORDER BY monotonically_increasing_id())";
    }
    flow_push(stream, relation_expression_new(plan, number));
    flow_pack_as(plan, stream, (relation){RELATION_WINDOW});
    stream->is_costly = true;
    return flow_pop(stream);
}

const relation *flow_named_rows(data_plan *plan, const flow_stream *stream) {
    data_field *schema = plan_keep(plan, schema_new(), (GDestroyNotify)field_free);
    flow_stream bare = *flow_stream_new(plan, stream->rows);
    for (guint i = 0; i < stream->columns->len; i++) {
        const expression_column *column = FLOW_COLUMN(stream, i);
        field_add(schema, field_copy_as(column->value->type, column->name))->nullable = true;
        flow_push(&bare, column->value);
    }
    flow_pack_as(plan, &bare, (relation){RELATION_PROJECT, schema});
    return bare.rows;
}

flow_value flow_has_mark(data_plan *plan, const flow_stream *stream, unsigned marks) {
    return FLOW_TEST(plan, "($1 & (1 << $2)) <> 0", expression_integer(plan, TYPE_INT32, marks),
                     stream->mark);
}

flow_value flow_whole_row(data_plan *plan, const flow_stream *stream) {
    guint count = stream->columns->len;
    g_autofree const char **names = g_new(const char *, count);
    g_autofree flow_value *values = g_new(flow_value, count);
    for (guint i = 0; i < count; i++) {
        names[i] = FLOW_COLUMN(stream, i)->name;
        values[i] = FLOW_COLUMN(stream, i)->value;
    }
    return count ? expression_structure(plan, names, values, count)
                 : expression_null(plan, expression_type(TYPE_NULL));
}

flow_value flow_unnest(data_plan *plan, flow_stream *stream, flow_value list) {
    flow_push(stream, list);
    flow_pack(plan, stream);
    flow_pop(stream);
    flow_wrap(plan, stream, (relation){RELATION_UNNEST});
    return flow_column_of(plan, stream->rows, stream->rows->schema->child_count - 1);
}
