// Inside a merge: what its steps share. merge.c describes them.
#pragma once
#include "lakehouse/data_file.h"
#include "lakehouse/lakehouse.h"
#include "lakehouse/rules.h"

#include <stdatomic.h>

// The source's rows, numbered as their keys are.
typedef struct {
    key_index *index;
    GArray *blocks; // Of record_batch, with BATCH_ROWS rows in all but the last. None for a delete.
    GByteArray *marks; // By key, in a merge by mark; else NULL.
    int64_t rows;
    atomic_bool *matched; // By key.
    duck_filter filter;   // What every row of the table that matches will pass.
    arena memory;
} merge_source;

typedef struct {
    delta_txn *txn;
    const delta_snapshot *table;
    lakehouse_merge_kind kind;
    weft_task *task;
    column_choice keys;
    column_choice all;
    column_choice stored;
    bool *is_brought; // By column: an update takes it from the source.
    bool uses_deletion_vectors;
    data_field *change_schema; // NULL unless the table records changes.
    table_rules *rules;        // May be NULL.
    merge_source source;
    int column_threads; // For one group. More than one when there are few groups to work on.
} merge_plan;

// What becomes of one row of a row group.
typedef struct {
    uint32_t row;
    uint32_t values_row;
    const record_batch *values; // Where its new values are; NULL if it leaves the file.
} row_edit;

// One row group of a file that may hold keys of the source.
typedef struct {
    const table_file *file;
    size_t group;
    data_file *output; // NULL unless the file is being rewritten.
    bool may_match;    // By its statistics.
    size_t matched;
    size_t deleted;     // Of those.
    GArray *edits;      // Of row_edit, in order; none if nothing changes.
    bool *is_changed;   // By column.
    record_batch added; // Updated rows that go to another file.
    record_batch
        changes[3]; // For the change feed: updated rows before and after, and deleted ones.
    arena memory;
} merge_group;

// merge_source.c
// `insert` is given the rows that are marked as inserts, which are not kept.
MUST_USE weft_status merge_load_source(merge_plan *plan, row_reader *reader, rows_visitor insert,
                                       void *data, weft_error *err);
row_mark merge_mark_of(const merge_plan *plan, size_t key);
void merge_source_clear(merge_source *source);

// merge_match.c. Finds a group's matches, and works out what they change.
MUST_USE weft_status merge_match_group(const merge_plan *plan, merge_group *group, weft_error *err);
// `rows` with the column _change_type added.
record_batch merge_label_rows(const merge_plan *plan, const record_batch *rows, const char *label,
                              arena *memory);

// merge_rewrite.c. Writes a group to its output, after those before it.
MUST_USE weft_status merge_rewrite_group(const merge_plan *plan, merge_group *group,
                                         weft_error *err);
// Appends the positions of a group's rows that are deleted already, or leave the file now.
void merge_list_dropped(const merge_group *group, GArray *positions);
