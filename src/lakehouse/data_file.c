#include "lakehouse/data_file.h"

weft_status data_file_prepare(data_file *file, weft_error *err) {
    if (file->builder && storage_output_size(file->output) >= DATA_FILE_BYTES) {
        TRY(data_file_finish(file, err));
    }
    if (!file->builder) {
        TRY(delta_create_file(file->txn, file->kind, file->partition_values, &file->file,
                              &file->output, err));
        file->builder = parquet_builder_new(file->output, file->schema);
    }
    return WEFT_OK;
}

weft_status data_file_finish(data_file *file, weft_error *err) {
    g_autoptr(parquet_builder) builder = g_steal_pointer(&file->builder);
    if (!builder) {
        return WEFT_OK;
    }
    g_auto(parquet_summary) summary = {0};
    TRY(parquet_builder_finish(builder, &summary, err));
    return delta_add_file(file->txn, file->file, &summary, err);
}

void data_file_clear(data_file *file) {
    g_clear_pointer(&file->builder, parquet_builder_free);
}
