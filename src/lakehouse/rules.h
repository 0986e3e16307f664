// A table's constraints, invariants and generated columns, which DuckDB evaluates.
#pragma once
#include "base/rows.h"
#include "delta/delta.h"

// Safe from several threads at once.
typedef struct table_rules table_rules;

// *out is NULL if the table has none. An expression that weft cannot evaluate is refused by name.
MUST_USE weft_status rules_open(const delta_txn *txn, weft_task *task, table_rules **out,
                                weft_error *err);
// Fills the generated columns that the writer does not bring, then checks every row.
MUST_USE weft_status rules_apply(table_rules *rules, record_batch *batch, arena *memory,
                                 weft_error *err);
void rules_close(table_rules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table_rules, rules_close)

// Replaces *writer by one that owns it and applies the rules, if the table has any.
MUST_USE weft_status rules_guard_writer(const delta_txn *txn, weft_task *task, row_writer **writer,
                                        weft_error *err);

// Appends a Spark SQL expression as DuckDB SQL.
MUST_USE weft_status spark_sql_translate(GString *out, const char *expression, weft_error *err);
