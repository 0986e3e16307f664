// Blocks: SELECTs that are printed as late as possible, and nested where one clause needs another's
// results. Every table has an alias of its own in the statement, so no name can hide another.
#include "warehouse/query/query.h"

#include <string.h>

const char *query_new_alias(statement_run *run) {
    return statement_print(run, "a%d", run->next_alias++);
}

const bound_expression *query_reference(statement_run *run, const bound_expression *value,
                                        const char *sql, bool nullable) {
    if (value->type.kind == TSQL_TYPE_NULL) {
        return value;
    }
    value = bound_alias(run, sql, value);
    return nullable ? bound_nullable(run, value) : value;
}

const bound_expression *query_cast(statement_run *run, tsql_type type, bool nullable,
                                   const char *sql, size_t count,
                                   const bound_expression *const *arguments) {
    g_autoptr(GString) name = g_string_new(NULL);
    duck_write_type(name, tsql_type_field(type));
    return bound_sql(run, type, nullable, statement_print(run, "CAST(%s AS %s)", sql, name->str),
                     count, arguments);
}

tsql_type query_text_type(const statement_run *run, tsql_type_kind kind, int size) {
    return (tsql_type){.kind = kind, .size = size, .collation = run->session->collation};
}

bool query_is_text(tsql_type type) {
    return type.kind >= TSQL_TYPE_CHAR && type.kind <= TSQL_TYPE_NVARCHAR;
}

bool query_same_type(tsql_type left, tsql_type right) {
    g_autofree char *left_text = tsql_type_text(left);
    g_autofree char *right_text = tsql_type_text(right);
    return strcmp(left_text, right_text) == 0;
}

void block_add_column(statement_run *run, query_block *block, bound_column column) {
    if (block->count >= block->capacity) {
        block->capacity = 2 * block->count + 4;
        bound_column *columns = ARENA_NEW(run->memory, bound_column, block->capacity);
        for (size_t i = 0; i < block->count; i++) {
            columns[i] = block->columns[i];
        }
        block->columns = columns;
    }
    block->columns[block->count++] = column;
}

void block_add(statement_run *run, query_block *block, const char *name,
               const bound_expression *value) {
    block_add_column(run, block, (bound_column){.name = name, .value = value});
}

void block_add_clause(statement_run *run, query_block *block, const char *keyword,
                      const char *sql) {
    block->clauses =
        statement_print(run, "%s %s %s", block->clauses ? block->clauses : "", keyword, sql);
}

const char *block_text(statement_run *run, const query_block *block) {
    g_autoptr(GString) sql = g_string_new(block->count ? "SELECT " : "SELECT 1");
    for (size_t i = 0; i < block->count; i++) {
        g_string_append_printf(sql, "%s%s AS c%zu", i ? ", " : "",
                               bound_text(run, block->columns[i].value), i);
    }
    if (block->from) {
        g_string_append(g_string_append(sql, " FROM "), block->from);
    }
    g_string_append(sql, block->clauses ? block->clauses : "");
    return arena_copy(run->memory, sql->str, sql->len);
}

static query_block select_all(statement_run *run, const char *alias, const char *sql,
                              const bound_column *columns, size_t count) {
    query_block outer = {.from = statement_print(run, "(%s) AS %s", sql, alias)};
    for (size_t i = 0; i < count; i++) {
        bound_column column = columns[i];
        column.delta = NULL;
        column.value = query_reference(run, column.value, statement_print(run, "%s.c%zu", alias, i),
                                       column.value->nullable);
        block_add_column(run, &outer, column);
    }
    return outer;
}

query_block block_over(statement_run *run, const char *sql, const bound_column *columns,
                       size_t count) {
    query_block block = select_all(run, query_new_alias(run), sql, columns, count);
    block_forget_tables(&block);
    return block;
}

// Has `inner` select a row id, once, and gives its name outside.
static const char *pass_row_id(statement_run *run, query_block *inner, const char *alias,
                               GHashTable *passed, const char *row_id) {
    if (row_id && !g_hash_table_contains(passed, row_id)) {
        const char *name = statement_print(run, "%s.c%zu", alias, inner->count);
        g_hash_table_insert(passed, (char *)row_id, (char *)name);
        block_add(run, inner, NULL,
                  bound_sql(run, (tsql_type){.kind = TSQL_TYPE_BIGINT}, true, row_id, 0, NULL));
    }
    return row_id ? g_hash_table_lookup(passed, row_id) : NULL;
}

void block_nest(statement_run *run, query_block *block) {
    g_autoptr(GHashTable) passed = g_hash_table_new(g_str_hash, g_str_equal);
    const char *alias = query_new_alias(run);
    query_block inner = *block;
    inner.capacity = 0;
    const char *row_id = pass_row_id(run, &inner, alias, passed, block->row_id);
    for (size_t i = 0; i < block->count; i++) {
        pass_row_id(run, &inner, alias, passed, block->columns[i].row_id);
    }
    *block = select_all(run, alias, block_text(run, &inner), block->columns, block->count);
    block->table = inner.table;
    block->row_id = row_id;
    for (size_t i = 0; i < block->count; i++) {
        block->columns[i].row_id = pass_row_id(run, &inner, alias, passed, inner.columns[i].row_id);
    }
}

void block_forget_tables(query_block *block) {
    block->table = NULL;
    block->row_id = NULL;
    for (size_t i = 0; i < block->count; i++) {
        block->columns[i].stored = NULL;
        block->columns[i].table = NULL;
        block->columns[i].row_id = NULL;
    }
}

void block_group_by_columns(statement_run *run, query_block *block) {
    g_autoptr(GString) keys = g_string_new(NULL);
    for (size_t i = 0; i < block->count; i++) {
        const bound_expression *value = block->columns[i].value;
        const bound_expression *key = bound_equality_key(run, value);
        g_string_append_printf(keys, "%s%s", i ? ", " : "", bound_text(run, key));
        block->columns[i].value = groups_pick(run, value, key);
    }
    if (keys->len > 0) {
        block_add_clause(run, block, "GROUP BY", keys->str);
    }
}

void block_keep_distinct(statement_run *run, query_block *block) {
    block_forget_tables(block);
    block_nest(run, block);
    block_group_by_columns(run, block);
}

const bound_expression *block_join_rows(statement_run *run, query_block *block,
                                        bound_row_function write, const void *data) {
    const bound_expression **values =
        ARENA_NEW(run->memory, const bound_expression *, block->count);
    for (size_t i = 0; i < block->count; i++) {
        values[i] = block->columns[i].value;
    }
    tsql_type text = query_text_type(run, TSQL_TYPE_NVARCHAR, TSQL_MAX_SIZE);
    query_block rows = {.from = block->from, .clauses = block->clauses};
    block_add(run, &rows, NULL, bound_call(run, text, write, data, block->count, values));
    if (block->order) {
        const char *place = statement_print(run, "row_number() OVER (ORDER BY %s)", block->order);
        block_add(run, &rows, NULL,
                  bound_sql(run, (tsql_type){.kind = TSQL_TYPE_BIGINT}, false, place, 0, NULL));
    }
    block_nest(run, &rows);
    const bound_expression *parts[] = {rows.columns[0].value, rows.columns[rows.count - 1].value};
    *block = (query_block){.from = rows.from};
    return bound_sql(run, text, true,
                     rows.count > 1 ? "string_agg($1, '' ORDER BY $2)" : "string_agg($1, '')",
                     rows.count, parts);
}

void query_give_text(const GString *text, arena *memory, tsql_value *out) {
    out->is_null = false;
    out->bytes = (byte_span){arena_copy(memory, text->str, text->len), text->len};
}
