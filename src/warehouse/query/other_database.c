// A table or a view of another embedded database. That has a DuckDB of its own, in which each scan
// is a query for the columns and rows that this one needs.
#include "warehouse/query/query.h"

typedef struct {
    duck_table base;
    duck_session *connection; // Its own, as a query may scan several tables at once.
    const char *sql;
} other_table;

static void write_filter(GString *sql, const duck_filter *filter) {
    static const char *const operators[] = {
        [DUCK_IS_NULL] = "IS NULL", [DUCK_IS_NOT_NULL] = "IS NOT NULL",
        [DUCK_EQUAL] = "=",         [DUCK_NOT_EQUAL] = "<>",
        [DUCK_LESS] = "<",          [DUCK_LESS_OR_EQUAL] = "<=",
        [DUCK_GREATER] = ">",       [DUCK_GREATER_OR_EQUAL] = ">="};
    if (filter->test != DUCK_ALL && filter->test != DUCK_ANY) {
        g_string_append_printf(sql, "c%zu %s ", filter->column, operators[filter->test]);
        if (filter->test >= DUCK_EQUAL) {
            duck_write_value(sql, &filter->value, 0);
        }
        return;
    }
    g_string_append(sql, filter->child_count ? "(" : "(true");
    for (size_t i = 0; i < filter->child_count; i++) {
        g_string_append(sql, i == 0 ? "" : filter->test == DUCK_ALL ? " AND " : " OR ");
        write_filter(sql, &filter->children[i]);
    }
    g_string_append_c(sql, ')');
}

static weft_status scan_other(duck_table *base, const duck_request *request, row_reader **out,
                              weft_error *err) {
    const other_table *table = (other_table *)base;
    g_autoptr(GString) sql = g_string_new(request->column_count ? "SELECT " : "SELECT 1");
    for (size_t i = 0; i < request->column_count; i++) {
        g_string_append_printf(sql, "%sc%zu", i ? ", " : "", request->columns[i]);
    }
    g_string_append_printf(sql, " FROM (%s)", table->sql);
    if (request->filter) {
        write_filter(g_string_append(sql, " WHERE "), request->filter);
    }
    return duck_query(table->connection, sql->str, out, err);
}

weft_status query_enter_database(statement_run *run, warehouse_session *other, statement_run **out,
                                 weft_error *err) {
    TRY(store_enter(other->store, err));
    statement_keep(run, other->store, (GDestroyNotify)store_leave);
    *out = ARENA_NEW(run->memory, statement_run, 1);
    **out = (statement_run){other, run->syntax, run->memory, run->kept, run->now};
    return WEFT_OK;
}

weft_status query_bind_other_database(const binder_scope *scope, warehouse_session *other,
                                      const tsql_name *name, query_block *out, weft_error *err) {
    statement_run *run = scope->run;
    statement_run *there = NULL;
    TRY(query_check_depth(scope, err));
    TRY(query_enter_database(run, other, &there, err));
    tsql_name local = {.schema = name->schema, .object = name->object};
    const char *schema = NULL;
    query_block block;
    if (query_bind_named(&(binder_scope){.run = there, .expansions = scope->expansions + 1}, &local,
                         &block, &schema, err) != WEFT_OK) {
        return error_context(err, "while reading the database '%s'", other->name);
    }
    data_field *fields = statement_keep(run, schema_new(), (GDestroyNotify)field_free);
    other_table *table = ARENA_NEW(run->memory, other_table, 1);
    *table = (other_table){{fields, -1, scan_other}, .sql = block_text(there, &block)};
    TRY(duck_join(store_duck(other->store), run->session->task, &table->connection, err));
    statement_keep(run, table->connection, (GDestroyNotify)duck_close);
    for (size_t i = 0; i < block.count; i++) {
        field_add(fields, field_copy_as(tsql_type_field(block.columns[i].value->type),
                                        statement_print(run, "c%zu", i)));
    }
    *out = block_over(run, statement_print(run, "FROM %s", bind_foreign_table(run, &table->base)),
                      block.columns, block.count);
    return WEFT_OK;
}
