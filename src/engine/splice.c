// The splice route for one part: a plan for each column, which parquet/ carries out.
#include "engine/internal.h"

static const char needs_rows[] = "a column's values have to be converted row by row";

static weft_status plan_columns(source_input *input, const row_shape *shape,
                                const data_field *file_schema, arena *memory,
                                parquet_column_plan *plans, weft_error *err) {
    column_source *sources = NULL;
    TRY(shape_bind(shape, input, memory, &sources, err));
    for (size_t i = 0; i < file_schema->child_count; i++) {
        const data_field *field = file_schema->children[i];
        bool is_whole = file_schema->child_count == shape->target->child_count;
        const column_source *source =
            &sources[is_whole ? (int)i : field_find(shape->target, field->name, MATCH_EXACT)];
        if (source->read_as) {
            return run_leave_splice(input->run, needs_rows, err);
        }
        plans[i] = (parquet_column_plan){field, source->source, NULL, source->writing->exact};
        if (source->constant) {
            column_vector *value = ARENA_NEW(memory, column_vector, 1);
            TRY(convert_column_or_fail(source->constant, field, plans[i].rules, memory, value,
                                       err));
            plans[i].constant = value;
        }
    }
    return WEFT_OK;
}

static void add_detail(json_object *details, const char *name, int64_t amount) {
    json_set_integer(details, name, json_integer(details, name, 0) + amount);
}

weft_status splice_part(source_input *input, const row_shape *shape, const data_field *file_schema,
                        storage_output *output, parquet_summary *summary, weft_error *err) {
    plan_run *run = input->run;
    g_auto(arena) memory = {0};
    parquet_column_plan *plans = ARENA_NEW(&memory, parquet_column_plan, file_schema->child_count);
    weft_status status = plan_columns(input, shape, file_schema, &memory, plans, err);
    if (status == WEFT_OK) {
        status =
            parquet_splice(input->parquet, file_schema, plans, output, run->task, summary, err);
    }
    // The stream route can name the row, skip it, or cut the value and warn.
    TRY(status == WEFT_TYPE ? run_leave_splice(run, needs_rows, err) : status);
    run_count(run, &run->result->rows_copied, summary->rows);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
    add_detail(run->result->details, "chunksCopied", summary->chunks_copied);
    add_detail(run->result->details, "chunksPatched", summary->chunks_patched);
    add_detail(run->result->details, "chunksEncoded", summary->chunks_encoded);
    return WEFT_OK;
}
