// A Parquet file on its way into a transaction. It is created when its first row group comes.
#pragma once
#include "delta/delta.h"
#include "lakehouse/values.h"

// Files grow to this size, then the next begins. Fabric's guidance is 128 MB to 1 GB.
enum { DATA_FILE_BYTES = 256 << 20 };

typedef struct {
    delta_txn *txn;
    delta_file_kind kind;
    const data_field *schema;
    const char *const *partition_values;
    // The rest starts zeroed.
    delta_new_file *file;
    storage_output *output;
    parquet_builder *builder;
} data_file;

// Makes sure that there is a builder, with room for a row group.
MUST_USE weft_status data_file_prepare(data_file *file, weft_error *err);
// Adds what was written to the transaction. The next row group starts another file.
MUST_USE weft_status data_file_finish(data_file *file, weft_error *err);
void data_file_clear(data_file *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(data_file, data_file_clear)

// The columns of `schema`, which begins with the table's, that data files hold.
void data_file_choose_columns(const delta_txn *txn, const data_field *schema, column_choice *out);

// Like lakehouse_open_writer with no rules checked. Batches have the columns of `schema`, which it
// borrows: the table's, and for change files one more.
row_writer *data_file_open_writer(delta_txn *txn, delta_file_kind kind, const data_field *schema,
                                  weft_task *task);
