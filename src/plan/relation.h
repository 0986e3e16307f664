// Relational plans: what Power Query and data flows build, and the engine runs.
//
// A relation is a sequence of rows, and each kind below says what its order is. Columns go by
// position. Nodes never change, may be shared, and last as long as the data_plan that made them.
#pragma once
#include "base/rows.h"
#include "plan/plan.h"

// Computes a column in C, where SQL has no function that is exactly right. Called from any thread.
// `out` has room for `rows` rows, and its `valid` is there to be filled. The arguments have the
// types of the expression's own, and their nulls are the kernel's to deal with.
typedef weft_status (*relation_kernel)(const void *data, const column_vector *arguments,
                                       size_t rows, column_vector *out, arena *memory,
                                       weft_error *err);

typedef enum {
    RELATION_COLUMN,   // Of the node's input. In a join, the right's follow the left's.
    RELATION_CONSTANT, // `value`, which has one row, and may be null.
    RELATION_CAST, // Loses nothing: a wider number, or a timestamp's digits under the other label.
    RELATION_CALL, // `sql`.
    RELATION_KERNEL, // `kernel`, with `data`.
} relation_expression_kind;

typedef struct relation_expression relation_expression;
struct relation_expression {
    relation_expression_kind kind;
    const data_field *type; // Its name means nothing. The SQL gives exactly this type.
    size_t column;
    column_vector value;
    // DuckDB's SQL. $1, $2... are the arguments, which are put in brackets. In an aggregate or a
    // window, $# is a number that grows with the order of the input's rows.
    const char *sql;
    // The same for PostgreSQL and other databases, in standard SQL; NULL if there is none.
    const char *standard_sql;
    // The same for Spark, whether or not it is a kernel here; NULL if there is none.
    const char *spark_sql;
    relation_kernel kernel; // A call may have one too, for a route that runs no SQL.
    const void *data;
    // It stops the run for some rows. A filter, key or aggregate that holds such an expression must
    // see every row of its input: no later filter may be moved ahead of it.
    bool can_fail;
    size_t count;
    const relation_expression **arguments;
};

typedef enum {
    // `scan`, in the order of its files and rows. A database's table has no order of its own. The
    // engine may give its scan `expressions`, which must all hold, and a `limit` above 0.
    RELATION_SCAN,
    RELATION_READER,  // `open`.
    RELATION_PROJECT, // A column for each of `expressions`.
    RELATION_WINDOW,  // The same, but they may hold window functions. The order stays.
    RELATION_FILTER,  // Rows for which the one expression is true.
    // `expressions` are pairs of keys: left, right, left, right... Null matches null. A match must
    // also meet `condition`, if there is one. The columns
    // are the left's and then the right's, in an anti or semi join only the left's. Rows come in
    // the left's order, each with its matches in the right's; then the right's that match nothing.
    RELATION_JOIN,
    // A column for each of `expressions`: `key_count` keys and then aggregates. Groups come in the
    // order of their first rows. With no keys there is always one row.
    RELATION_AGGREGATE,
    RELATION_UNION, // The inputs, whose columns have the same types, one after another.
    RELATION_SORT,  // By `expressions` and `descending`. It is stable, and null is the least value.
    RELATION_LIMIT, // Skips `offset` rows, and keeps `limit`, or all if that is negative.
    // Keeps the first `key_count` columns. For each of the others, which have one type, in turn and
    // unless it is null, gives a row that ends in its label, from `labels`, and its value.
    RELATION_UNPIVOT,
    // The last column is a list: gives a row for each item, or one of null if there is none.
    RELATION_UNNEST,
} relation_kind;

typedef enum {
    RELATION_INNER,
    RELATION_LEFT_OUTER,
    RELATION_RIGHT_OUTER,
    RELATION_FULL_OUTER,
    RELATION_ANTI,
    RELATION_SEMI,
} relation_join_kind;

// Opens a reader of these of the node's columns. Called from any thread, once for each use.
typedef weft_status (*relation_opener)(void *data, const size_t *columns, size_t count,
                                       row_reader **out, weft_error *err);

typedef struct relation relation;
struct relation {
    relation_kind kind;
    // A scan's has the source's own names, and may leave columns out. Elsewhere names matter only
    // at the top of a plan, and may repeat.
    const data_field *schema;
    size_t input_count;
    const relation **inputs;
    size_t count;
    const relation_expression **expressions;

    const plan_scan *scan;
    relation_opener open;
    void *data;
    int64_t rows; // Of a scan or a reader: an estimate, or 0 if there is none.
    // Of a scan: raised to the number of rows that a reading of it has given. May be NULL.
    _Atomic int64_t *rows_read;
    relation_join_kind join;
    const relation_expression *condition;
    bool
        is_incidental; // A sort that nobody asked for: it is done only if something needs an order.
    size_t key_count;
    const bool *descending;
    int64_t offset;
    int64_t limit;
    const char *const *labels;
};

// Each copies the struct that it is given, and its arrays of arguments, inputs and expressions.
const relation_expression *relation_expression_new(data_plan *plan, relation_expression expression);
// Works out `schema`, except for a scan or a reader, or where one is given.
const relation *relation_new(data_plan *plan, relation node);

// Whether the node has a column for each of its expressions.
bool relation_computes_columns(const relation *node);
