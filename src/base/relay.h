// Readers that pass on another's rows.
#pragma once
#include "base/rows.h"

// The first member of its owner's struct, or a reader by itself.
typedef struct {
    row_reader base; // Its schema may give the columns other names.
    row_reader *rows;
    weft_status (*explain)(weft_error *err); // Rewords a failure; may be NULL.
    _Atomic int64_t count;                   // Of the rows so far.
} rows_relay;

// It borrows `rows` and `schema`, and has no `close`.
rows_relay rows_relay_of(row_reader *rows, const data_field *schema,
                         weft_status (*explain)(weft_error *err));
// Takes over `rows`, and what they need, which it releases after them.
row_reader *rows_holding(row_reader *rows, void *held, GDestroyNotify release);
// Takes over `rows` and `schema`.
row_reader *rows_explained(row_reader *rows, data_field *schema,
                           weft_status (*explain)(weft_error *err));
