// The sinks that are one writer each: a REST service, and an activity's own output.
#include "engine/internal.h"
#include "net/net.h"

weft_status sink_refuse_unknown_outcome(const plan_run *run, weft_error *err) {
    const plan_write *write = &run->plan->write;
    if (!write->outcome_unknown || write->mode == PLAN_UPSERT) {
        return WEFT_OK;
    }
    error_describe(err, WEFT_UNKNOWN_OUTCOME,
                   "an earlier attempt may have written these rows, and the sink keeps no key that "
                   "would tell");
    return error_hint(err, "look at the sink, then start a new run if the rows are missing");
}

// Leaves `shape` with no columns if there is nothing to write.
static weft_status open_source(plan_run *run, source_input **first, row_shape *shape,
                               weft_error *err) {
    run->result->rows_copied = 0;
    TRY(sink_refuse_unknown_outcome(run, err));
    TRY(source_open_first(run, first, err));
    return shape_init(shape, run, *first, err);
}

static weft_status ignore_rows(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const record_batch *batch,
                               G_GNUC_UNUSED bool *stop, G_GNUC_UNUSED weft_error *err) {
    return WEFT_OK;
}

// A bad row or a late column then stops the attempt before anything is sent.
weft_status rehearse_files(plan_run *run, weft_error *err) {
    bool stays_text = run->format == &format_delimited &&
                      g_strcmp0(run->plan->write.to.format, format_delimited.name) == 0;
    if (!run->files || (source_count(run) == 1 && (run->format == &format_parquet || stays_text))) {
        return WEFT_OK;
    }
    engine_result before = *run->result;
    g_auto(row_shape) shape = {0};
    g_autoptr(source_input) first = NULL;
    g_autoptr(row_reader) reader = NULL;
    TRY(source_open_first(run, &first, err));
    TRY(shape_init(&shape, run, first, err));
    TRY(union_open(run, g_steal_pointer(&first), &shape, &reader, err));
    TRY(rows_each(reader, run->task, ignore_rows, NULL, err));
    *run->result = before;
    g_clear_pointer(&run->log, storage_output_close);
    return WEFT_OK;
}

weft_status sink_rest(plan_run *run, weft_error *err) {
    const plan_end *to = &run->plan->write.to;
    g_auto(row_shape) shape = {0};
    g_autoptr(source_input) first = NULL;
    g_autoptr(row_writer) writer = NULL;
    TRY(rehearse_files(run, err));
    TRY(open_source(run, &first, &shape, err));
    TRY(net_rest_open_writer(to->binding, to->text, to->settings, shape.brought, run->task, &writer,
                             err));
    return sink_fill(run, g_steal_pointer(&first), &shape, writer, err);
}

static bool has_enough(const plan_run *run) {
    return json_count(run->result->values) >= (size_t)run->plan->write.most_rows;
}

static weft_status collect_rows(void *data, const record_batch *batch, bool *stop,
                                G_GNUC_UNUSED weft_error *err) {
    plan_run *run = data;
    for (size_t row = 0; row < batch->rows && !has_enough(run); row++) {
        json_object_array_add(run->result->values, convert_row_to_json(batch, row));
    }
    *stop = has_enough(run);
    return WEFT_OK;
}

static weft_status collect_json(void *data, source_input *input, weft_error *err) {
    plan_run *run = data;
    return has_enough(run)
               ? WEFT_OK
               : format_json_values(input->bytes, &run->read_options,
                                    (size_t)run->plan->write.most_rows, run->result->values, err);
}

weft_status sink_values(plan_run *run, weft_error *err) {
    run->result->values = json_object_new_array();
    if (run->format == &format_json && !has_enough(run) && !run->plan->projection.extra_count) {
        return source_each_part(run, NULL, 1, collect_json, run, err);
    }
    g_auto(row_shape) shape = {0};
    g_autoptr(source_input) first = NULL;
    TRY(open_source(run, &first, &shape, err));
    run->result->columns = field_copy(shape.brought);
    if (has_enough(run)) {
        return WEFT_OK;
    }
    g_autoptr(row_reader) reader = NULL;
    TRY(union_open(run, g_steal_pointer(&first), &shape, &reader, err));
    return rows_each(reader, run->task, collect_rows, run, err);
}
