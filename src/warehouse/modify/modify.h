// What define/ needs of the part that changes rows. Its statements are declared in session.h.
#pragma once
#include "warehouse/binder.h"

// Fills a new table from a query that has all its columns, with no permission needed. The query's
// values for an identity column are used only if `keeps_identity`.
MUST_USE weft_status modify_fill_table(statement_run *run, const catalog_object *table,
                                       const bound_query *rows, bool keeps_identity,
                                       weft_error *err);
// Writes every row again for `table`, a new form of a stored one. `values` has one for each of its
// columns, over the old rows as `t`; NULL keeps a column's values. With `numbers_rows` the identity
// column is new.
MUST_USE weft_status modify_rewrite_table(statement_run *run, const catalog_object *table,
                                          const bound_expression *const *values, bool numbers_rows,
                                          weft_error *err);
// Moves the table's identity past every value that its column holds.
MUST_USE weft_status modify_catch_up_identity(statement_run *run, const catalog_object *table,
                                              weft_error *err);
// Fails unless all the table's rows keep a constraint.
MUST_USE weft_status modify_verify(statement_run *run, const catalog_object *table,
                                   const catalog_constraint *constraint, weft_error *err);
// A column's default, or else null; not yet of the column's type.
MUST_USE weft_status modify_bind_default(statement_run *run, const catalog_object *table,
                                         const catalog_column *column, const bound_expression **out,
                                         weft_error *err);

// Each gives an index into the table's columns, or -1.
int table_column_named(store_connection *store, const catalog_object *table, const char *name);
int table_column_by_id(const catalog_object *table, int id);
int table_identity_column(const catalog_object *table);
// Such as dbo.Sales or #work.
const char *table_label(statement_run *run, const catalog_object *table);

bool table_type_is_text(tsql_type type);
// Whether an identity column or a sequence can have the type.
bool table_type_counts(tsql_type type);
// The least and the greatest value of an integer type, or of a decimal, within a bigint's.
void table_integer_range(tsql_type type, int64_t *least, int64_t *greatest);

// Sets an error for what T-SQL refuses. A macro, so that compilers see the status.
#define REFUSE(err, number, ...)                                                                   \
    (tsql_error((err), WEFT_INVALID, (number), __VA_ARGS__), WEFT_INVALID)
