// The rows of Delta tables: scanning, writing, merging by key, compacting, and SQL over them.
#pragma once
#include "base/rows.h"
#include "delta/delta.h"
#include "duck/duck.h"
#include "parquet/parquet.h"

// All rows of a snapshot in its schema's types, without DuckDB. Borrows the snapshot.
MUST_USE weft_status lakehouse_open_reader(const delta_snapshot *snapshot, weft_task *task,
                                           row_reader **out, weft_error *err);

// Adds rows to a transaction, which the caller commits. Batches have the columns and types of
// delta_txn_target. It splits them by partition, checks the table's rules and sizes the files.
MUST_USE weft_status lakehouse_open_writer(delta_txn *txn, weft_task *task, row_writer **out,
                                           weft_error *err);

typedef enum {
    LAKEHOUSE_UPSERT,
    LAKEHOUSE_UPDATE, // Leaves out source rows that match nothing.
    LAKEHOUSE_DELETE,
} lakehouse_merge_kind;

typedef struct {
    int64_t source_rows;
    int64_t inserted;
    int64_t updated;
    int64_t deleted;
} lakehouse_merge_counts;

// Merges by `keys` (NULL-terminated) in a DELTA_REWRITE transaction, which the caller commits.
// `source` has the columns and types of delta_txn_target; a column that the request did not bring
// keeps its value in an updated row.
MUST_USE weft_status lakehouse_merge(delta_txn *txn, row_reader *source, const char *const *keys,
                                     lakehouse_merge_kind kind, weft_task *task,
                                     lakehouse_merge_counts *counts, weft_error *err);
