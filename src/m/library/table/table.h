// What the Table functions share: a result's columns, and the three ways of making its rows.
#pragma once
#include "m/library.h"

enum { TABLE_MOST_COLUMNS = 16384 };

// Arguments.

// Columns of one table, by index.
typedef struct {
    size_t count;
    size_t *indexes;
} table_selection;

// Reads a name or a list of names.
m_value table_read_names(m_session *m, m_value given, m_vector *names);
// The same, as columns of `table`. Null selects them all.
m_value table_select(m_session *m, const m_table *table, m_value given, table_selection *out);
bool table_selects(table_selection selection, size_t column);
// Reads an enumeration's value, from 0 to `last`. *out is left as it is for null.
m_value table_read_choice(m_value given, int last, const char *parameter, int *out);
m_value table_read_count(m_value given, const char *parameter, size_t *out);
// Reads one list such as {"a", f} or a list of them, each of `fewest` to `most` items. Gives each
// as a list whose `items` are raw and padded with nulls to `most`.
m_value table_read_entries(m_session *m, m_value given, size_t fewest, size_t most,
                           m_vector *entries);
// Reads a `columns` argument: a count, a list of names or a table type. Null is `usual` columns.
m_value table_read_type(m_session *m, m_value given, size_t usual, const m_type **out);
// Calls a condition on a row. Null counts as false.
m_value table_test(m_session *m, m_value condition, m_value row);

// Shapes: the columns of a result, and where each takes its cells from.

enum { TABLE_NO_SOURCE = -1 };

typedef struct {
    m_value name;
    m_value type;
    int source; // A column of the input, or TABLE_NO_SOURCE.
    // If set, a cell is compute(operand, the source's raw cell, or the row where there is no
    // source), when it is needed. Otherwise it is the source's cell, or null.
    m_delayed compute;
    m_value operand;
} table_column;

// Starts zeroed.
typedef struct {
    table_column *columns;
    size_t count;
    size_t capacity;
} table_shape;

// A column that stays as it is.
table_column table_kept(const m_table *table, size_t index);
// A new column. A null `type` is any.
table_column table_new_column(m_value name, m_value type);
void table_shape_add(table_shape *shape, table_column column);
// Keeps the columns from `first` up to `end`.
void table_shape_keep(table_shape *shape, const m_table *table, size_t first, size_t end);
table_shape table_shape_of(const m_table *table);
// Fails if a name occurs twice. The type keeps each key of `input`, which may be NULL, whose
// columns all stay as they are.
m_value table_shape_type(const table_shape *shape, const m_table *input, const m_type **out);
// Applies a shape to each row of `input`.
m_value table_project(m_table *input, const table_shape *shape);
// Opens `input` with the columns `names`, matched by name and filled with null.
m_value table_open_as(m_session *m, m_table *input, const m_names *names, m_rows **out);
// Fails if the table has a column of this name.
m_value table_check_new_name(const m_table *table, m_value name);
const m_type *table_type_with_key(const m_type *type, m_key key);
const m_type *table_type_without_keys(const m_type *type);
// The type that a function declares for its result.
m_value table_result_type(m_value function);
// The `compute` that calls its operand.
m_value table_call_on(m_session *m, m_value function, m_value argument);

// Rows.

// A row of nulls, to be filled through `values`.
m_value table_new_row(const m_names *names);
m_value table_copy_row(const m_names *names, const m_record *from);
// A row with an error in every cell.
m_value table_failed_row(const m_names *names, m_value error);
// A raw record's fields as a row, by name. What is wrong goes into the cells.
m_value table_row_from_record(m_session *m, const m_names *names, m_value raw, bool uses_null);
// A row's selected cells, raw, as a list.
m_value table_cells(const m_record *row, table_selection selection);

// Steps: tables that stream. A step's struct starts with a table_step, and each reading has a copy.

typedef struct {
    m_rows rows;
    m_table *source; // Opened as `rows.input`; may be NULL.
    const m_names *names;
    size_t size;
} table_step;

m_value table_step_of(const m_type *type, m_table *source, m_value (*next)(m_session *, m_rows *),
                      const void *step, size_t size);
// TABLE_STEP(type, source, next_taken, taking, .left = 3)
#define TABLE_STEP(type, source, next, step_type, ...)                                             \
    table_step_of((type), (source), (next), &(step_type){__VA_ARGS__}, sizeof(step_type))

// Declares `row` as the input's next, and returns from the function at its end or its failure.
#define TABLE_PULL(row, m, rows)                                                                   \
    m_value row = m_rows_next((m), (rows)->input);                                                 \
    if ((row).kind != M_RECORD) {                                                                  \
        return row;                                                                                \
    }

// The same rows under another type of as many columns.
m_value table_retyped(m_table *source, const m_type *type);
// Rows that are the raw records of a list.
m_value table_of_records(const m_type *type, m_list *records, bool uses_null);
// The rows of raw tables, one table after another, matched by name and filled with null.
m_value table_appended(const m_type *type, m_list *tables);

// Tables that need all their input before their first row. `gather` runs for each reading.
typedef m_value (*table_gatherer)(m_session *m, const m_table *self, const void *plan,
                                  m_vector *rows);
m_value table_gathered(const m_type *type, table_gatherer gather, const void *plan);

// A list of `convert(operand, row)` for each row, each computed when it is needed; with NULL, of
// the rows themselves.
m_value table_list_rows(m_table *table, m_delayed convert, m_value operand);

// How a split is spread over columns.
typedef struct {
    m_value splitter;
    const m_names *names;
    m_value filler;
    int extra_values;
} table_splitting;
// Splits a raw value into a row. What is wrong goes into the cells.
m_value table_split(m_session *m, const table_splitting *splitting, m_value raw);

static inline m_value table_value(m_table *table) {
    return (m_value){.kind = M_TABLE, .table = table};
}
