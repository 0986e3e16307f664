// What the Table functions share: a result's columns, and the three ways of making its rows.
#pragma once
#include "m/library/list/list.h"

enum { TABLE_MOST_COLUMNS = 16384 };

// Arguments.

// Columns of one table, by index.
typedef struct {
    size_t count;
    size_t *indexes;
} table_selection;

// Forces a value, and fails unless it is null or of `kind`.
m_value table_optional(m_session *m, m_value raw, m_kind kind);
// Reads a name or a list of names.
m_value table_read_names(m_session *m, m_value given, m_vector *names);
// The same, as columns of `table`. Null selects them all.
m_value table_select(m_session *m, const m_table *table, m_value given, table_selection *out);
// The same, but null is an error.
m_value table_select_key(m_session *m, const m_table *table, m_value given, table_selection *out);
bool table_selects(table_selection selection, size_t column);
table_selection table_select_others(const m_table *table, table_selection selection);
const m_names *table_selected_names(const m_table *table, table_selection selection);
// Reads an enumeration's value, from 0 to `last`. *out is left as it is for null.
m_value table_read_choice(m_value given, int last, const char *parameter, int *out);
// Reads one list such as {"a", f} or a list of them, each of `fewest` to `most` items. Gives each
// as a list whose `items` are raw and padded with nulls to `most`.
m_value table_read_entries(m_session *m, m_value given, size_t fewest, size_t most,
                           m_vector *entries);
// The error for a column that a list of operations names twice.
m_value table_fail_repeated(m_value name);
// Reads a `columns` argument: a count, a list of names or a table type. Null is `usual` columns.
m_value table_read_type(m_session *m, m_value given, size_t usual, const m_type **out);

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
    const m_node *place; // The step's, once it is read.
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
// The input of a table that table_project or table_retyped made; else NULL. Sets *columns, to NULL
// where each column is the input's at the same index.
m_table *table_projected(const m_table *table, const table_column **columns);
// Opens `input` with the columns `names`, matched by name and filled with null.
m_value table_open_as(m_session *m, m_table *input, const m_names *names, m_rows **out);
// The table with one more column at its end.
m_value table_append_column(m_table *table, table_column column);
const m_type *table_type_with_key(const m_type *type, m_key key);
const m_type *table_type_without_keys(const m_type *type);
// The narrowest type that holds the values of both.
m_value table_unite_types(m_value left, m_value right);
// The type that a function declares for its result.
m_value table_result_type(m_value function);
// Text for a splitter or a combiner that the library made, and any for other functions.
m_value table_text_result_type(m_value function);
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

// The step that a table was made from, if its rows come from `next`; else NULL.
const table_step *table_step_behind(const m_table *table, m_value (*next)(m_session *, m_rows *));
m_value table_next_retyped(m_session *m, m_rows *rows);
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

// Calls a handler of a view, which is a value, or null, and then a record of handlers. Gives
// M_ABSENT if that value must answer instead.
m_value table_ask_view(m_session *m, const m_value *view, const char *name);

// Keys: what makes two rows the same.

// Starts zeroed, as plain equality of whole records.
typedef struct {
    table_selection columns;     // With no `indexes`, a row is compared by `whole`.
    const m_equation *equations; // One for each of the columns, or NULL.
    m_equation whole;
} table_equation;

// Numbers distinct rows in the order seen. Starts zeroed.
typedef struct {
    m_key_set rows;
    m_key_set *cells; // Number the cells of columns that have equations of their own.
    m_value spare;    // A list for the next key of several cells, or null.
} table_key_set;

// Reads null, a function, a column, a column with a comparer, or a list of the last two.
m_value table_read_equation(m_session *m, const m_table *table, m_value criteria,
                            table_equation *out);
// Each sets *number, and gives whether the row's key was there already, or an error.
m_value table_key_add(m_session *m, table_key_set *set, const table_equation *equation, m_value row,
                      size_t *number);
m_value table_key_find(m_session *m, table_key_set *set, const table_equation *equation,
                       m_value row, size_t *number);

// Values sorted into numbered buckets. Starts zeroed.
typedef struct {
    m_vector *buckets;
    size_t count;
    size_t capacity;
} table_buckets;

// `number` is at most the count of buckets so far.
void table_buckets_add(table_buckets *buckets, size_t number, m_value value);
// Reads a whole table into a bucket for each key.
m_value table_sort_into_buckets(m_session *m, m_table *table, const table_equation *equation,
                                table_buckets *out);

// Groups.

typedef struct {
    m_table *source;
    const m_type *type;
    table_selection keys;
    m_vector aggregators;
} table_grouping;

// Reads the first three arguments of Table.Group.
m_value table_read_grouping(const m_call *call, table_grouping *out);
// A group's row, with the key cells of `leader`.
m_value table_group_row(const table_grouping *grouping, m_value leader, m_vector rows);

// Joins.

typedef enum {
    JOIN_INNER,
    JOIN_LEFT_OUTER,
    JOIN_RIGHT_OUTER,
    JOIN_FULL_OUTER,
    JOIN_LEFT_ANTI,
    JOIN_RIGHT_ANTI,
    JOIN_LEFT_SEMI,
    JOIN_RIGHT_SEMI,
} table_join_kind;

typedef struct {
    m_table *table;
    table_equation key;
} table_join_side;

// One side of a join, held in memory while the other streams past.
typedef struct {
    m_vector rows;
    size_t *classes; // For each row. Rows of one class match together; there are no more than rows.
    bool *is_matched; // For each class.
    void *index;      // The matcher's own.
} table_join_lookup;

typedef struct table_join table_join;
struct table_join {
    table_join_side sides[2]; // Left and right.
    int kind;
    int streamed; // The side whose order the result has.
    // Sets the lookup's classes and index.
    m_value (*prepare)(m_session *m, const table_join *join, table_join_lookup *lookup);
    // Gives the held rows that match a streamed one, and marks them.
    m_value (*match)(m_session *m, const table_join *join, table_join_lookup *lookup, m_value row,
                     m_vector *matches);
    const void *options; // The matcher's own.
    // Of a column that the matcher adds to the end of each held row; or null.
    m_value score_name;
};

// Reads the first four arguments of a join.
m_value table_read_join(const m_call *call, table_join *out);
m_value table_join_flat(const table_join *join);
m_value table_join_nested(const table_join *join, m_value name);

static inline m_value table_value(m_table *table) {
    return (m_value){.kind = M_TABLE, .table = table};
}
