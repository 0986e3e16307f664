// Rows held by column. All of a batch's memory lies in an arena; fields are borrowed.
#pragma once
#include "base/arena.h"
#include "base/schema.h"

__extension__ typedef __int128 decimal_digits; // A decimal without its point.

// Not NUL-terminated.
typedef struct {
    const char *data;
    size_t length;
} byte_span;

// The entries of one list or map: a range of rows in its children.
typedef struct {
    uint32_t start;
    uint32_t count;
} entry_range;

typedef struct column_vector column_vector;
struct column_vector {
    const data_field *field;
    size_t length;
    size_t capacity; // Rows that there is room for. 0 where the memory is not the column's to grow.
    uint8_t *valid;  // A byte a row: 1, or 0 for null. NULL when no row is null.
    // A slot for every row. That of a null row holds anything.
    union {
        void *values;
        uint8_t *booleans;
        int32_t *int32s; // Also TYPE_INT8, TYPE_INT16 and TYPE_DATE.
        int64_t *int64s; // Also TYPE_TIME and both timestamps.
        float *floats;
        double *doubles;
        decimal_digits *decimals;
        byte_span *spans;    // Strings and binary.
        entry_range *ranges; // Lists and maps.
    };
    column_vector *children; // One for each child field. A struct's have the struct's length.
    bool padded;             // Eight bytes may be read past each span, even that of a null row.
};

typedef struct {
    const data_field *schema;
    size_t rows;
    column_vector *columns;
} record_batch;

// The rows that a reader should put in a batch: few enough for the columns to stay in cache.
enum { BATCH_ROWS = 2048 };

// The size of one slot in `values`.
size_t type_width(type_kind kind);

static inline bool column_is_valid(const column_vector *column, size_t row) {
    return !column->valid || column->valid[row];
}

// An empty column with room for `capacity` rows, `valid` included. Fill it directly and set its
// length, or append to it, which grows it.
void column_init(column_vector *column, const data_field *field, size_t capacity, arena *memory);
// Adds a row that is not null and returns its slot. The caller appends to a nested row's children.
void *column_append(column_vector *column, arena *memory);
void column_append_null(column_vector *column, arena *memory);
// Copies the bytes.
void column_append_bytes(column_vector *column, const void *bytes, size_t length, arena *memory);
// Copies `count` rows of a column of the same type, with all that they point to.
void column_append_rows(column_vector *column, const column_vector *from, size_t start,
                        size_t count, arena *memory);
// `length` rows that are all null, or all the first row of `value`, whose bytes they then borrow.
void column_repeat(column_vector *out, const data_field *field, const column_vector *value,
                   size_t length, arena *memory);
// The rows of `from` at `rows`, in that order. Borrows strings and list entries from `from`.
void column_take(column_vector *out, const column_vector *from, const uint32_t *rows, size_t count,
                 arena *memory);

void batch_init(record_batch *batch, const data_field *schema, size_t capacity, arena *memory);
// These do to each column what column_append_rows and column_take do. `out` may be `from`.
void batch_append_rows(record_batch *batch, const record_batch *from, size_t start, size_t count,
                       arena *memory);
void batch_take(record_batch *out, const record_batch *from, const uint32_t *rows, size_t count,
                arena *memory);
