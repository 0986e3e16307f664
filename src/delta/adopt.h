// Data files that another program has written for a transaction.
#pragma once
#include "delta/delta.h"

// Moves the file at `path` in a local table's folder to a fresh name, and adds it. It must have the
// columns of delta_txn_file_schema. A file of no rows stays where it is.
MUST_USE weft_status delta_adopt_file(delta_txn *txn, const char *path,
                                      const char *const *partition_values,
                                      const parquet_summary *summary, weft_error *err);
