// What the files of query/ share. The other parts of the warehouse call only binder.h.
#pragma once
#include "warehouse/binder.h"

#define QUERY_ERROR(err, number, ...)                                                              \
    (tsql_error((err), WEFT_INVALID, (number), __VA_ARGS__), WEFT_INVALID)

// A SELECT that is not printed yet, so that its columns can still be converted or added to.
typedef struct {
    size_t count;
    bound_column *columns; // Expressions over `from`, as `row_id` and `order` are.
    const catalog_object *table;
    const char *row_id;
    const char *from;    // NULL if it has none.
    const char *clauses; // All that follows `from`; may be NULL.
    const char *order;   // What follows its ORDER BY; may be NULL.
    size_t capacity;     // 0 if `columns` must be copied to grow.
} query_block;

// block.c

const char *query_new_alias(statement_run *run);
// `value` under another name in SQL.
const bound_expression *query_reference(statement_run *run, const bound_expression *value,
                                        const char *sql, bool nullable);
// SQL that is cast to the field of a type.
const bound_expression *query_cast(statement_run *run, tsql_type type, bool nullable,
                                   const char *sql, size_t count,
                                   const bound_expression *const *arguments);
tsql_type query_text_type(const statement_run *run, tsql_type_kind kind, int size);
bool query_is_text(tsql_type type);
bool query_same_type(tsql_type left, tsql_type right);

void block_add(statement_run *run, query_block *block, const char *name,
               const bound_expression *value);
void block_add_column(statement_run *run, query_block *block, bound_column column);
void block_add_clause(statement_run *run, query_block *block, const char *keyword, const char *sql);
const char *block_text(statement_run *run, const query_block *block);
// Replaces a block by one that selects all from it, and so has plain columns and no clauses.
void block_nest(statement_run *run, query_block *block);
// A block over a query whose columns are named c0, c1...
query_block block_over(statement_run *run, const char *sql, const bound_column *columns,
                       size_t count);
// The block's rows are no longer those of a table.
void block_forget_tables(query_block *block);
// The columns must be plain.
void block_group_by_columns(statement_run *run, query_block *block);
void block_keep_distinct(statement_run *run, query_block *block);
// Gives the text that `write` makes of each row, joined in order, and leaves the block with no
// columns but ready for that aggregate.
const bound_expression *block_join_rows(statement_run *run, query_block *block,
                                        bound_row_function write, const void *data);
// Makes a copy of `text` the result of a bound_row_function.
void query_give_text(const GString *text, arena *memory, tsql_value *out);

// select.c

// A scope for a query that lies in `outer`.
binder_scope query_inner_scope(const binder_scope *outer);
MUST_USE weft_status query_bind_block(const binder_scope *outer, const tsql_query *syntax,
                                      query_block *out, weft_error *err);
MUST_USE weft_status query_check_inner_order(const tsql_query *syntax, weft_error *err);

// sets.c

MUST_USE weft_status query_bind_set(const binder_scope *scope, const tsql_query *syntax,
                                    query_block *out, weft_error *err);
MUST_USE weft_status query_bind_values(const binder_scope *scope, const tsql_query *syntax,
                                       query_block *out, weft_error *err);
// Adds the operands of a chain of UNION ALL to `operands`, from left to right.
void query_list_operands(const tsql_query *syntax, GPtrArray *operands);
MUST_USE weft_status query_unite(statement_run *run, query_block *blocks, size_t count,
                                 query_block *out, weft_error *err);

// order.c

typedef struct {
    size_t visible; // The block's columns from here on are only there to sort by.
    size_t count;
    struct query_sort_key {
        size_t column;
        bool descending;
    } *keys;
} query_sorting;

// Finds the columns of ORDER BY in the block, or adds them to it. `scope` is NULL after a UNION.
MUST_USE weft_status query_bind_order(const binder_scope *outer, const binder_scope *scope,
                                      const tsql_query *syntax, query_block *block,
                                      query_sorting *out, weft_error *err);
// Applies ORDER BY, TOP, OFFSET and FETCH.
MUST_USE weft_status query_sort_and_limit(const binder_scope *outer, const tsql_query *syntax,
                                          const query_sorting *sorting, query_block *block,
                                          weft_error *err);

// names.c

bool query_names_match(const binder_scope *scope, const char *left, const char *right);
// *owner is the scope, this one or one around it, whose table has the column.
MUST_USE weft_status query_find_column(const binder_scope *scope, const tsql_expression *syntax,
                                       const binder_scope **owner, const bound_column **out,
                                       weft_error *err);
MUST_USE weft_status query_add_items(const binder_scope *scope, const tsql_item *items,
                                     query_block *block, weft_error *err);

// group.c

typedef enum {
    QUERY_IN_FILTER, // WHERE or ON.
    QUERY_IN_GROUP_BY,
    QUERY_IN_AGGREGATE,
    QUERY_IN_HAVING,
    QUERY_IN_SELECT_LIST,
    QUERY_IN_ORDER_BY,
    QUERY_IN_WINDOW,
} query_clause;

typedef struct query_groups query_groups;

// The clause that is being bound.
struct query_grouping {
    query_clause clause;
    query_groups *groups; // NULL where the rows are not grouped.
};

// Leaves *out NULL for a query that does not group its rows.
MUST_USE weft_status groups_open(const binder_scope *scope, const tsql_query *syntax,
                                 query_groups **out, weft_error *err);
// Puts the grouping between a block's `from` and its columns, once those are all bound.
void groups_apply(query_groups *groups, query_block *block);
// What a column of `owner`, or of a table of that name, is in the clause that `owner` is in.
MUST_USE weft_status groups_bind_column(const binder_scope *owner, const bound_column *column,
                                        bound_column *out, weft_error *err);
// Leaves *out NULL unless the expression is an aggregate, a window or a key of the groups.
MUST_USE weft_status groups_bind(const binder_scope *scope, const tsql_expression *syntax,
                                 const bound_expression **out, weft_error *err);
// A group's value of what it is grouped by, whose `key` may differ from it in case or in blanks.
const bound_expression *groups_pick(statement_run *run, const bound_expression *value,
                                    const bound_expression *key);

// from.c

// Gives a query's columns the names in `aliases`, which may be NULL, and checks them.
MUST_USE weft_status query_name_columns(const binder_scope *scope, query_block *block,
                                        const tsql_word *aliases, const char *table,
                                        weft_error *err);
// A query that stands as a table, nested and named.
MUST_USE weft_status query_bind_derived(const binder_scope *scope, const tsql_query *syntax,
                                        const tsql_word *aliases, const char *table,
                                        query_block *out, weft_error *err);

// Each function that binds one table of a FROM clause gives a block with plain columns and no
// clauses, whose `from` can stand in a join.

// objects.c. *schema is that in which the name was found, or NULL.

MUST_USE weft_status query_bind_named(const binder_scope *scope, const tsql_name *name,
                                      query_block *out, const char **schema, weft_error *err);
MUST_USE weft_status query_bind_user_function(const binder_scope *scope,
                                              const tsql_expression *call, query_block *out,
                                              weft_error *err);

// Fails if one more view would lie too deep.
MUST_USE weft_status query_check_depth(const binder_scope *scope, weft_error *err);
// Whether a name is one of the session's own database.
bool query_is_local(const binder_scope *scope, const tsql_name *name);

// functions.c, open_json.c

MUST_USE weft_status query_bind_function(const binder_scope *scope, const tsql_source *syntax,
                                         query_block *out, weft_error *err);
MUST_USE weft_status query_bind_open_json(const binder_scope *scope, const tsql_source *syntax,
                                          const bound_expression **arguments, query_block *out,
                                          weft_error *err);

// pivot.c. `input` has the tables that are turned, and out->from is their SQL.

MUST_USE weft_status query_bind_pivot(const binder_scope *input, const tsql_source *syntax,
                                      query_block *out, weft_error *err);
MUST_USE weft_status query_bind_unpivot(const binder_scope *input, const tsql_source *syntax,
                                        query_block *out, weft_error *err);

// for_json.c, for_xml.c: each turns a block into one of a single text.

MUST_USE weft_status query_format_json(statement_run *run, const tsql_query *syntax,
                                       query_block *block, weft_error *err);
MUST_USE weft_status query_format_xml(statement_run *run, const tsql_query *syntax,
                                      query_block *block, weft_error *err);

// system.c

bool query_is_system_name(const binder_scope *scope, const tsql_name *name);
MUST_USE weft_status query_bind_system(const binder_scope *scope, const tsql_name *name,
                                       query_block *out, weft_error *err);

// lakehouse.c. Its tables are catalog objects that last as long as the statement.

// *out is NULL if there is none.
MUST_USE weft_status query_find_lakehouse_table(const binder_scope *scope, const char *lakehouse,
                                                const tsql_name *name, const catalog_object **out,
                                                weft_error *err);
// The tables of the session's SQL endpoint, and the schemas that its catalogue lacks.
MUST_USE weft_status query_list_lakehouse(statement_run *run, const GPtrArray **out,
                                          weft_error *err);
bool query_is_lakehouse_table(const catalog_object *object);
void query_bind_lakehouse_table(statement_run *run, const catalog_object *table, query_block *out);

// skipping.c

struct query_delta_column {
    const char *sql; // Before it is converted.
    const data_field *field;
};

// Appends " AND " and conditions on the columns of lakehouses that follow from a WHERE clause.
MUST_USE weft_status query_add_skipping(const binder_scope *scope, const tsql_expression *condition,
                                        GString *sql, weft_error *err);

// other_database.c

// The same statement in another database, which it holds open until it ends.
MUST_USE weft_status query_enter_database(statement_run *run, warehouse_session *other,
                                          statement_run **out, weft_error *err);
MUST_USE weft_status query_bind_other_database(const binder_scope *scope, warehouse_session *other,
                                               const tsql_name *name, query_block *out,
                                               weft_error *err);

// common_tables.c. Leaves out->from NULL if there is none of that name.

MUST_USE weft_status query_bind_common_table(const binder_scope *scope, const char *name,
                                             query_block *out, weft_error *err);

// The hidden column of an OPENROWSET that a call such as r.filepath(1) means, or else `syntax`.
const tsql_expression *query_as_column(const binder_scope *scope, const tsql_expression *syntax);
