#include "lakehouse/data_file.h"

#include <string.h>

// Fabric's guidance is 128 MB to 1 GB.
enum { USUAL_FILE_BYTES = 256 << 20 };

int64_t data_file_target_bytes(const delta_snapshot *table) {
    static const char units[] = "kmg";
    const char *text =
        json_object_get_string(json_member(table->configuration, "delta.targetFileSize"));
    char *unit = NULL;
    int64_t size = g_ascii_strtoll(text ? text : "", &unit, 10);
    const char *found = *unit ? strchr(units, g_ascii_tolower(*unit)) : NULL;
    if (size <= 0 || size > UINT32_MAX) {
        return USUAL_FILE_BYTES;
    }
    return found ? size << (10 * (found - units + 1)) : size;
}

void data_file_choose_columns(const delta_txn *txn, const data_field *schema, column_choice *out) {
    const data_field *stored = delta_txn_file_schema(txn);
    g_autofree size_t *indexes = g_new(size_t, schema->child_count);
    size_t count = 0;
    for (size_t i = 0; i < schema->child_count; i++) {
        if (i >= delta_txn_target(txn)->schema->child_count ||
            field_find(stored, schema->children[i]->name, MATCH_EXACT) >= 0) {
            indexes[count++] = i;
        }
    }
    column_choice_init(out, schema, indexes, count);
}

char *data_file_partition_key(const char *const *values, size_t count) {
    GString *key = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        const char *value = values[i] ? values[i] : "";
        g_string_append_printf(key, "%zu:%s", strlen(value), value);
    }
    return g_string_free(key, FALSE);
}

// Makes sure that there is a builder, with room for a row group.
static weft_status prepare(data_file *file, weft_error *err) {
    if (file->builder &&
        storage_output_size(file->output) >= data_file_target_bytes(delta_txn_target(file->txn))) {
        TRY(data_file_finish(file, err));
    }
    if (!file->builder) {
        TRY(delta_create_file(file->txn, file->kind, file->partition_values, &file->file,
                              &file->output, err));
        file->builder = parquet_builder_new(file->output, file->columns->schema);
    }
    return WEFT_OK;
}

weft_status data_file_add_chunks(data_file *file, const GPtrArray *chunks, int64_t rows,
                                 weft_error *err) {
    TRY(prepare(file, err));
    return parquet_builder_add_row_group(file->builder, chunks, rows, err);
}

weft_status data_file_add_group(data_file *file, parquet_row_group *group, weft_error *err) {
    return data_file_add_chunks(file, parquet_row_group_finish(group),
                                parquet_row_group_size(group), err);
}

weft_status data_file_splice(data_file *file, const table_file *source, size_t row_group,
                             GPtrArray *const *replacements, weft_error *err) {
    const data_field *schema = file->columns->schema;
    g_autofree parquet_column_plan *plans = g_new(parquet_column_plan, schema->child_count);
    for (size_t i = 0; i < schema->child_count; i++) {
        plans[i] =
            (parquet_column_plan){schema->children[i], source->sources[file->columns->indexes[i]]};
    }
    TRY(prepare(file, err));
    return parquet_builder_splice_row_group(file->builder, source->parquet, row_group, plans,
                                            replacements, file->task, err);
}

weft_status data_file_finish(data_file *file, weft_error *err) {
    g_autoptr(parquet_builder) builder = g_steal_pointer(&file->builder);
    if (!builder) {
        return WEFT_OK;
    }
    g_auto(parquet_summary) summary = {0};
    TRY(parquet_builder_finish(builder, &summary, err));
    file->files_added++;
    return delta_add_file(file->txn, file->file, &summary, err);
}

void data_file_clear(data_file *file) {
    g_clear_pointer(&file->builder, parquet_builder_free);
}

bool data_file_await_turn(data_file *file, size_t turn) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&file->lock);
    while (file->turn != turn) {
        g_cond_wait(&file->turn_changed, &file->lock);
    }
    return !file->is_broken;
}

void data_file_end_turn(data_file *file, weft_status status) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&file->lock);
    file->is_broken |= status != WEFT_OK;
    file->turn++;
    g_cond_broadcast(&file->turn_changed);
}
