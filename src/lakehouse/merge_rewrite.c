// Writes one row group of a file that a merge changes. A column is encoded again only if a value in
// it changes, or if rows leave the group; the chunks of the others are spliced.
#include "lakehouse/merge.h"

#include <string.h>

typedef struct {
    const merge_plan *plan;
    merge_group *group;
    GArray *dropped;     // Positions in the file, ascending.
    int64_t rows;        // That are left.
    GPtrArray **encoded; // For each stored column, its new chunks or NULL.
} group_rewrite;

static void patch_nested(column_vector *values, size_t column, const row_edit *edit,
                         const row_edit *end, size_t start, arena *memory) {
    column_vector stored = *values;
    column_init(values, stored.field, stored.length, memory);
    for (; edit < end; edit++) {
        if (edit->values) {
            column_append_rows(values, &stored, values->length, edit->row - start - values->length,
                               memory);
            column_append_rows(values, &edit->values->columns[column], edit->values_row, 1, memory);
        }
    }
    column_append_rows(values, &stored, values->length, stored.length - values->length, memory);
}

// Works on a copy, as the values may lie in the decoder's own pages.
static void patch_flat(column_vector *values, size_t column, const row_edit *edit,
                       const row_edit *end, size_t start, arena *memory) {
    size_t rows = values->length;
    size_t width = type_width(values->field->kind);
    char *slots = memcpy(arena_allocate(memory, rows * width), values->values, rows * width);
    uint8_t *valid = arena_allocate(memory, rows);
    valid = values->valid ? memcpy(valid, values->valid, rows) : memset(valid, 1, rows);
    for (; edit < end; edit++) {
        if (edit->values) {
            const column_vector *from = &edit->values->columns[column];
            memcpy(slots + (edit->row - start) * width,
                   (const char *)from->values + edit->values_row * width, width);
            valid[edit->row - start] = column_is_valid(from, edit->values_row);
        }
    }
    *values = (column_vector){values->field, rows, .valid = memchr(valid, 0, rows) ? valid : NULL,
                              .values = slots};
}

static weft_status encode_column(const group_rewrite *rewrite, size_t column, GPtrArray *chunks,
                                 weft_error *err) {
    const merge_group *group = rewrite->group;
    g_auto(column_choice) choice = {0};
    column_choice_init(&choice, rewrite->plan->table->schema, &column, 1);
    g_autoptr(group_cursor) cursor = NULL;
    g_auto(arena) scratch = {0};
    TRY(group_cursor_open(group->file, group->group, &choice, &cursor, err));
    g_autoptr(parquet_encoder) encoder =
        parquet_encoder_new(choice.schema->children[0], PARQUET_DEFAULT_CODEC);
    const row_edit *edits = (row_edit *)(void *)group->edits->data;
    size_t edit_count = group->is_changed[column] ? group->edits->len : 0;
    for (size_t start = 0, next = 0;; arena_reset(&scratch)) {
        record_batch batch;
        int64_t position = 0;
        TRY(group_cursor_read(cursor, &scratch, &batch, &position, err));
        if (batch.rows == 0) {
            parquet_encoder_finish(encoder, chunks);
            return task_check(rewrite->plan->task, err);
        }
        size_t first = next;
        while (next < edit_count && edits[next].row < start + batch.rows) {
            next++;
        }
        if (next > first) {
            (field_is_nested(batch.columns->field) ? patch_nested : patch_flat)(
                batch.columns, column, edits + first, edits + next, start, &scratch);
        }
        start += batch.rows;
        batch_filter(&batch, position, rewrite->dropped, POSITIONS_DROP, &scratch);
        TRY(parquet_encoder_add(encoder, batch.columns, err));
    }
}

static weft_status encode_if_needed(void *data, size_t index, weft_error *err) {
    const group_rewrite *rewrite = data;
    const merge_group *group = rewrite->group;
    size_t column = rewrite->plan->stored.indexes[index];
    if (rewrite->dropped->len == 0 && !group->is_changed[column] &&
        table_file_can_splice(group->file, column)) {
        return WEFT_OK;
    }
    rewrite->encoded[index] = g_ptr_array_new_with_free_func((GDestroyNotify)parquet_chunk_free);
    return encode_column(rewrite, column, rewrite->encoded[index], err);
}

static weft_status write_group(const group_rewrite *rewrite, weft_error *err) {
    const merge_plan *plan = rewrite->plan;
    const merge_group *group = rewrite->group;
    if (rewrite->rows == 0) {
        return WEFT_OK;
    }
    g_autoptr(GPtrArray) chunks = g_ptr_array_new();
    for (size_t i = 0; i < plan->stored.schema->child_count; i++) {
        if (!rewrite->encoded[i]) {
            return data_file_splice(group->output, group->file, group->group, rewrite->encoded,
                                    err);
        }
        g_ptr_array_extend(chunks, rewrite->encoded[i], NULL, NULL);
    }
    return data_file_add_chunks(group->output, chunks, rewrite->rows, err);
}

void merge_list_dropped(const merge_group *group, GArray *positions) {
    const GArray *deleted = group->file->deleted;
    const int64_t *first_row = &group->file->first_rows[group->group];
    size_t next = positions_find(deleted, first_row[0]);
    for (guint i = 0; i <= group->edits->len; i++) {
        const row_edit *edit =
            i < group->edits->len ? &g_array_index(group->edits, row_edit, i) : NULL;
        if (edit && edit->values) {
            continue;
        }
        uint64_t position = (uint64_t)(edit ? first_row[0] + edit->row : first_row[1]);
        for (; next < deleted->len && g_array_index(deleted, uint64_t, next) < position; next++) {
            g_array_append_val(positions, g_array_index(deleted, uint64_t, next));
        }
        g_array_append_vals(positions, &position, edit != NULL);
    }
}

weft_status merge_rewrite_group(const merge_plan *plan, merge_group *group, weft_error *err) {
    const parquet_file *file = group->file->parquet;
    size_t count = plan->stored.schema->child_count;
    g_autoptr(GArray) dropped = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autofree GPtrArray **encoded = g_new0(GPtrArray *, count);
    merge_list_dropped(group, dropped);
    group_rewrite rewrite = {plan, group, dropped,
                             parquet_row_group_rows(file, group->group) - dropped->len, encoded};
    weft_status status = task_parallel(plan->task, rewrite.rows > 0 ? count : 0,
                                       plan->column_threads, encode_if_needed, &rewrite, err);
    if (data_file_await_turn(group->output, group->group) && status == WEFT_OK) {
        status = write_group(&rewrite, err);
        if (status == WEFT_OK && group->group + 1 == parquet_row_group_count(file)) {
            status = data_file_finish(group->output, err);
        }
    }
    data_file_end_turn(group->output, status);
    for (size_t i = 0; i < count; i++) {
        g_clear_pointer(&encoded[i], g_ptr_array_unref);
    }
    return status;
}
