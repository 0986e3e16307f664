// Reads a scan's columns with the machinery of a copy: a plan of its own, mapped by name.
#include "engine/relation/internal.h"

typedef struct {
    relay_reader relay;
    data_plan plan; // Borrows all but its columns.
    plan_run run;
    engine_result result;
    row_shape shape;
    _Atomic int64_t rows;
    _Atomic int64_t *rows_read;
} scan_reader;

static weft_status count_rows(relay_reader *relay, const record_batch *from,
                              G_GNUC_UNUSED int64_t position, G_GNUC_UNUSED arena *memory,
                              column_vector *out, G_GNUC_UNUSED weft_error *err) {
    ((scan_reader *)relay)->rows += (int64_t)from->rows;
    for (size_t i = 0; i < relay->reader.schema->child_count; i++) {
        out[i] = from->columns[i];
    }
    return WEFT_OK;
}

static void clear_scan(relay_reader *relay) {
    scan_reader *self = (scan_reader *)relay;
    if (self->rows_read && self->rows > *self->rows_read) {
        *self->rows_read = self->rows;
    }
    shape_clear(&self->shape);
    run_clear(&self->run);
    g_free(self->plan.projection.columns);
}

weft_status scan_open_columns(const relation *node, const column_request *request, row_reader **out,
                              weft_error *err) {
    scan_reader *self = relay_new(sizeof *self, request_schema(node, request));
    g_autoptr(row_reader) reader = &self->relay.reader;
    const data_field *schema = reader->schema;
    plan_column *columns = g_new(plan_column, schema->child_count);
    for (size_t i = 0; i < schema->child_count; i++) {
        const data_field *field = schema->children[i];
        columns[i] = (plan_column){.source = field->name, .name = field->name, .write_as = field};
    }
    self->relay.clear = clear_scan;
    self->relay.compute = count_rows;
    self->rows_read = node->rows_read;
    self->plan = (data_plan){
        .project = request->project,
        .scan = *node->scan,
        .projection = {.column_count = schema->child_count, .columns = columns},
    };
    self->result.route = (engine_route){"stream"};
    TRY(run_prepare(&self->run, &self->plan, request->task, &self->result, err));
    self->run.read_options.needed = schema;
    self->run.sent = sending_suits(node) ? node : NULL;
    g_autoptr(source_input) first = NULL;
    TRY(source_open_first(&self->run, &first, err));
    TRY(shape_init(&self->shape, &self->run, first, err));
    TRY(union_open(&self->run, g_steal_pointer(&first), &self->shape, &self->relay.inner, err));
    *out = g_steal_pointer(&reader);
    return WEFT_OK;
}
