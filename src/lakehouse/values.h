// Comparing values, and finding rows by key.
#pragma once
#include "base/batch.h"

// Orders two values of one type that are neither null nor nested. NaN is above all, as in Spark.
int values_compare(const column_vector *left, size_t left_row, const column_vector *right,
                   size_t right_row);
// Whether storing one value in place of the other would change nothing, not even a zero's sign.
bool values_identical(const column_vector *left, size_t left_row, const column_vector *right,
                      size_t right_row);

// Some of a table's columns. Starts zeroed.
typedef struct {
    data_field *schema;
    size_t *indexes; // Into the table's schema, one for each of `schema`'s columns.
} column_choice;

// With no `indexes`, the first `count` columns.
void column_choice_init(column_choice *choice, const data_field *table, const size_t *indexes,
                        size_t count);
// Columns that a user names, in any case, to compare rows by. `role` ends "cannot be ...".
MUST_USE weft_status column_choice_find(column_choice *choice, const data_field *table,
                                        const char *const *names, const char *role,
                                        weft_error *err);
// The chosen columns of a batch that has all the table's. Borrows their values.
record_batch column_choice_view(const column_choice *choice, const record_batch *batch,
                                arena *memory);
void column_choice_clear(column_choice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(column_choice, column_choice_clear)

// Numbers distinct keys from 0, in the order that they first come. A key is a row of columns that
// are not nested, and null equals null. Threads may share an index that is no longer added to.
typedef struct key_index key_index;

typedef struct {
    uint32_t row;
    uint32_t key;
} key_match;

// Borrows `schema`.
key_index *key_index_new(const data_field *schema);
// Gives each row's number, in `memory`.
uint32_t *key_index_add(key_index *index, const record_batch *keys, arena *memory);
// Gives the rows whose keys are in the index, in order and in `memory`, and returns how many.
size_t key_index_find(const key_index *index, const record_batch *keys, arena *memory,
                      key_match **matches);
// The distinct keys, each in the row of its number.
const record_batch *key_index_keys(const key_index *index);
void key_index_free(key_index *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(key_index, key_index_free)
