// Rows that are computed while a flow is still being compiled.
#include "dataflow/internal.h"

weft_status flow_share(const flow_step *step, flow_stream *stream, weft_error *err) {
    if (!stream->is_costly) {
        return WEFT_OK;
    }
    data_plan *plan = step->plan;
    flow_push(stream, expression_boolean(plan, true)); // A file needs a column to hold its rows.
    flow_pack(plan, stream);
    flow_pop(stream);
    relation numbered = *stream->rows;
    data_field *schema = plan_keep(plan, schema_new(), (GDestroyNotify)field_free);
    for (size_t i = 0; i < numbered.count; i++) {
        g_autofree char *name = g_strdup_printf("c%zu", i);
        field_add(schema, field_copy_as(numbered.schema->children[i], name));
    }
    numbered.schema = schema;
    stream->is_costly = false;
    if (step->run->purpose == FLOW_INSPECT) {
        if (step->run->shared) {
            g_autofree char *sql = engine_explain_relation(plan, stream->rows, step->run->task);
            json_set_text(step->run->shared, step->name, sql);
        }
        stream->rows = engine_no_rows(plan, schema);
        return WEFT_OK;
    }
    data_plan whole = {
        .project = plan->project,
        .scan = {.from.place = PLAN_RELATION, .rows = relation_new(plan, numbered)},
        .write.any_order = !flow_keeps_order(stream),
    };
    return engine_spool(plan, &whole, step->run->task, NULL, &stream->rows, err);
}

typedef struct {
    const flow_step *step;
    record_batch *rows;
    size_t bytes_before;
} collector;

static weft_status keep_rows(void *data, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                             weft_error *err) {
    const collector *self = data;
    arena *memory = &self->step->plan->memory;
    int64_t limit = task_get_limits(self->step->run->task)->memory_bytes;
    batch_append_rows(self->rows, batch, 0, batch->rows, memory);
    if ((int64_t)(memory->bytes - self->bytes_before) <= limit) {
        return WEFT_OK;
    }
    error_describe(err, WEFT_LIMIT,
                   "these rows are held in memory, and %zu already fill the %" G_GINT64_FORMAT
                   " MB allowed",
                   self->rows->rows, limit >> 20);
    return error_hint(err, "raise --memory, or use a lookup, which spills to disk");
}

weft_status flow_collect(const flow_step *step, const relation *rows, int64_t most_rows,
                         record_batch *out, weft_error *err) {
    data_plan *plan = step->plan;
    batch_init(out, rows->schema, 1, &plan->memory);
    if (step->run->purpose == FLOW_INSPECT) {
        return WEFT_OK;
    }
    if (most_rows >= 0) {
        rows = relation_new(plan, (relation){RELATION_LIMIT, .input_count = 1, .inputs = &rows,
                                             .limit = most_rows});
    }
    g_autoptr(row_reader) reader = NULL;
    TRY(engine_open_relation(plan, rows, step->run->task, &reader, err));
    return rows_each(reader, step->run->task, keep_rows,
                     &(collector){step, out, plan->memory.bytes}, err);
}

json_object *dataflow_row_json(const record_batch *rows, size_t row) {
    json_object *object = json_object_new_object();
    for (size_t i = 0; i < rows->schema->child_count; i++) {
        json_set(object, rows->schema->children[i]->name, expression_json(&rows->columns[i], row));
    }
    return object;
}
