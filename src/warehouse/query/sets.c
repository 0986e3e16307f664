// UNION, EXCEPT, INTERSECT and VALUES. DuckDB's own would compare text byte by byte, so all that
// it is asked for is UNION ALL, joins and grouping.
#include "warehouse/query/query.h"

static weft_status unify_column(statement_run *run, query_block *blocks, size_t count, size_t index,
                                bound_column *out, weft_error *err) {
    g_autofree const bound_expression **values = g_new(const bound_expression *, count);
    bool nullable = false;
    bool all_null = true;
    for (size_t i = 0; i < count; i++) {
        values[i] = blocks[i].columns[index].value;
        nullable |= values[i]->nullable;
        all_null &= values[i]->type.kind == TSQL_TYPE_NULL;
    }
    *out = (bound_column){.name = blocks[0].columns[index].name, .value = values[0]};
    if (all_null) {
        return WEFT_OK;
    }
    tsql_type type;
    TRY(bind_common_type(values, count, &type, err));
    for (size_t i = 0; i < count; i++) {
        TRY(bind_convert(run, values[i], type, CONVERT_IMPLICITLY, &blocks[i].columns[index].value,
                         err));
    }
    out->value = bound_sql(run, type, nullable, statement_print(run, "c%zu", index), 0, NULL);
    return WEFT_OK;
}

// Converts each column of the blocks to the type that it has in their union.
static weft_status unify(statement_run *run, query_block *blocks, size_t count,
                         bound_column **columns, weft_error *err) {
    for (size_t i = 1; i < count; i++) {
        if (blocks[i].count != blocks[0].count) {
            return QUERY_ERROR(err, 205,
                               "All queries combined using a UNION, INTERSECT or EXCEPT operator "
                               "must have an equal number of expressions in their target lists.");
        }
    }
    *columns = ARENA_NEW(run->memory, bound_column, blocks[0].count);
    for (size_t i = 0; i < blocks[0].count; i++) {
        TRY(unify_column(run, blocks, count, i, &(*columns)[i], err));
    }
    return WEFT_OK;
}

static bool is_constant_row(const query_block *block) {
    bool is_constant = !block->from && !block->clauses;
    for (size_t i = 0; is_constant && i < block->count; i++) {
        is_constant = bound_is_constant(block->columns[i].value);
    }
    return is_constant;
}

static void write_values(statement_run *run, const query_block *rows, size_t count, GString *sql) {
    for (size_t row = 0; row < count; row++) {
        g_string_append(sql, row ? "), (" : "FROM (VALUES (");
        for (size_t i = 0; i < rows[row].count; i++) {
            g_string_append(g_string_append(sql, i ? ", " : ""),
                            bound_text(run, rows[row].columns[i].value));
        }
    }
    g_string_append_printf(sql, ")) AS %s(", query_new_alias(run));
    for (size_t i = 0; i < rows[0].count; i++) {
        g_string_append_printf(sql, "%sc%zu", i ? ", " : "", i);
    }
    g_string_append_c(sql, ')');
}

// By halves, since DuckDB limits how deep a query may be.
static void write_union(statement_run *run, const query_block *blocks, size_t count, GString *sql) {
    if (count == 1) {
        g_string_append(sql, block_text(run, blocks));
        return;
    }
    write_union(run, blocks, count / 2, g_string_append_c(sql, '('));
    write_union(run, blocks + count / 2, count - count / 2, g_string_append(sql, ") UNION ALL ("));
    g_string_append_c(sql, ')');
}

weft_status query_unite(statement_run *run, query_block *blocks, size_t count, query_block *out,
                        weft_error *err) {
    if (count == 1) {
        *out = blocks[0];
        return WEFT_OK;
    }
    bound_column *columns = NULL;
    TRY(unify(run, blocks, count, &columns, err));
    bool are_constant = true;
    for (size_t i = 0; are_constant && i < count; i++) {
        are_constant = is_constant_row(&blocks[i]);
    }
    g_autoptr(GString) sql = g_string_new(NULL);
    (are_constant ? write_values : write_union)(run, blocks, count, sql);
    *out = block_over(run, sql->str, columns, blocks[0].count);
    return WEFT_OK;
}

weft_status query_bind_values(const binder_scope *scope, const tsql_query *syntax, query_block *out,
                              weft_error *err) {
    query_block *rows = ARENA_NEW(scope->run->memory, query_block, syntax->row_count);
    for (size_t row = 0; row < syntax->row_count; row++) {
        const tsql_expression *list = syntax->rows[row];
        if (list->count != syntax->rows[0]->count) {
            return QUERY_ERROR(err, 10709,
                               "The number of columns for each row in a table value constructor "
                               "must be the same.");
        }
        for (size_t i = 0; i < list->count; i++) {
            const bound_expression *value = NULL;
            TRY(bind_expression(scope, list->arguments[i], &value, err));
            block_add(scope->run, &rows[row], NULL, value);
        }
    }
    return query_unite(scope->run, rows, syntax->row_count, out, err);
}

// A UNION takes in a UNION ALL on its left too, as it removes the same rows either way.
static void list_chain(const tsql_query *syntax, bool is_distinct, GPtrArray *operands) {
    guint start = operands->len;
    do {
        g_ptr_array_insert(operands, (int)start, syntax->right);
        syntax = syntax->left;
    } while ((syntax->kind == TSQL_UNION_ALL || (is_distinct && syntax->kind == TSQL_UNION)) &&
             !syntax->order && !syntax->with);
    g_ptr_array_insert(operands, (int)start, (tsql_query *)syntax);
}

void query_list_operands(const tsql_query *syntax, GPtrArray *operands) {
    if (syntax->kind == TSQL_UNION_ALL) {
        list_chain(syntax, false, operands);
    } else {
        g_ptr_array_add(operands, (tsql_query *)syntax);
    }
}

static weft_status bind_union(const binder_scope *scope, const tsql_query *syntax, query_block *out,
                              weft_error *err) {
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    list_chain(syntax, syntax->kind == TSQL_UNION, operands);
    query_block *blocks = ARENA_NEW(scope->run->memory, query_block, operands->len);
    for (guint i = 0; i < operands->len; i++) {
        TRY(query_bind_block(scope, operands->pdata[i], &blocks[i], err));
    }
    return query_unite(scope->run, blocks, operands->len, out, err);
}

static weft_status bind_difference(const binder_scope *scope, const tsql_query *syntax,
                                   query_block *out, weft_error *err) {
    statement_run *run = scope->run;
    query_block sides[2];
    bound_column *columns = NULL;
    TRY(query_bind_block(scope, syntax->left, &sides[0], err));
    TRY(query_bind_block(scope, syntax->right, &sides[1], err));
    TRY(unify(run, sides, 2, &columns, err));
    *out = block_over(run, block_text(run, &sides[0]), columns, sides[0].count);
    query_block right = block_over(run, block_text(run, &sides[1]), columns, sides[1].count);
    g_autoptr(GString) condition = g_string_new(NULL);
    for (size_t i = 0; i < right.count; i++) {
        g_string_append_printf(condition, "%s%s IS NOT DISTINCT FROM %s", i ? " AND " : "",
                               bound_text(run, bound_equality_key(run, out->columns[i].value)),
                               bound_text(run, bound_equality_key(run, right.columns[i].value)));
    }
    out->from =
        statement_print(run, "%s %s JOIN %s ON %s", out->from,
                        syntax->kind == TSQL_EXCEPT ? "ANTI" : "SEMI", right.from, condition->str);
    return WEFT_OK;
}

weft_status query_bind_set(const binder_scope *scope, const tsql_query *syntax, query_block *out,
                           weft_error *err) {
    binder_scope plain = *scope;
    plain.wants_row_ids = false;
    bool is_union = syntax->kind == TSQL_UNION || syntax->kind == TSQL_UNION_ALL;
    TRY((is_union ? bind_union : bind_difference)(&plain, syntax, out, err));
    if (syntax->kind != TSQL_UNION_ALL) {
        block_keep_distinct(scope->run, out);
    }
    return WEFT_OK;
}
