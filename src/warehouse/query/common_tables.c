// Common table expressions. As in T-SQL, each is expanded wherever it is named: a filter or a TOP
// then reaches into it, and its rows can be updated.
#include "warehouse/query/query.h"

enum { USUAL_MOST_RECURSION = 100, HIGHEST_MOST_RECURSION = 32767 };

typedef struct bound_common_table common_table;
struct bound_common_table {
    const tsql_common_table *syntax;
    binder_scope scope; // In which it was defined.
    // While a recursive member is bound: the rows of the step before, and how often it names them.
    const query_block *working;
    int mentions;
    common_table *earlier;
};

weft_status bind_common_tables(binder_scope *scope, const tsql_common_table *with,
                               weft_error *err) {
    for (const tsql_common_table *syntax = with; syntax; syntax = syntax->next) {
        for (const tsql_common_table *other = with; other != syntax; other = other->next) {
            if (query_names_match(scope, other->name, syntax->name)) {
                return QUERY_ERROR(err, 239,
                                   "Duplicate common table expression name '%s' was specified.",
                                   syntax->name);
            }
        }
        common_table *table = ARENA_NEW(scope->run->memory, common_table, 1);
        *table = (common_table){syntax, *scope, .earlier = scope->common_tables};
        scope->common_tables = table;
    }
    return WEFT_OK;
}

typedef struct {
    const common_table *table;
    bool found;
} mention_search;

static void find_mention(void *data, const tsql_source *source) {
    mention_search *search = data;
    search->found |=
        source->kind == TSQL_NAMED && !source->name.schema && !source->name.database &&
        query_names_match(&search->table->scope, source->name.object, search->table->syntax->name);
}

static bool mentions(const tsql_query *query, const common_table *table) {
    mention_search search = {table};
    tsql_visit_query(query, &(tsql_visitor){.source = find_mention, .data = &search});
    return search.found;
}

static bool has_outer_join(const tsql_source *from) {
    return from && from->kind == TSQL_JOIN &&
           (from->join == TSQL_LEFT || from->join == TSQL_RIGHT || from->join == TSQL_FULL ||
            has_outer_join(from->left) || has_outer_join(from->right));
}

static weft_status check_member(const tsql_query *member, const char *name, weft_error *err) {
    const struct {
        bool is_there;
        int number;
        const char *what;
    } forbidden[] = {
        {member->distinct, 460, "DISTINCT operator is"},
        {member->top.count != NULL, 461, "The TOP or OFFSET operator is"},
        {has_outer_join(member->from), 462, "Outer join is"},
        {member->group_count || member->having, 467,
         "GROUP BY, HAVING, or aggregate functions are"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(forbidden); i++) {
        if (forbidden[i].is_there) {
            return QUERY_ERROR(
                err, forbidden[i].number,
                "%s not allowed in the recursive part of a recursive common table expression '%s'.",
                forbidden[i].what, name);
        }
    }
    return WEFT_OK;
}

static weft_status bind_member(const common_table *table, const query_block *working,
                               const tsql_query *member, query_block *out, weft_error *err) {
    const char *name = table->syntax->name;
    common_table step = *table;
    step.working = working;
    binder_scope scope = table->scope;
    scope.common_tables = &step;
    scope.wants_row_ids = false;
    TRY(check_member(member, name, err));
    TRY(query_bind_block(&scope, member, out, err));
    if (step.mentions > 1) {
        return QUERY_ERROR(
            err, 253,
            "Recursive member of a common table expression '%s' has multiple recursive references.",
            name);
    }
    for (size_t i = 0; i < MIN(out->count, working->count); i++) {
        const bound_expression **value = &out->columns[i].value;
        tsql_type type = working->columns[i].value->type;
        if ((*value)->type.kind != TSQL_TYPE_NULL && !query_same_type((*value)->type, type)) {
            return QUERY_ERROR(err, 240,
                               "Types don't match between the anchor and the recursive part in "
                               "column \"%s\" of recursive query \"%s\".",
                               working->columns[i].name, name);
        }
        TRY(bind_convert(scope.run, *value, type, CONVERT_IMPLICITLY, value, err));
    }
    return out->count == working->count
               ? WEFT_OK
               : QUERY_ERROR(err, 205,
                             "All queries combined using a UNION, INTERSECT or EXCEPT operator "
                             "must have an equal number of expressions in their target lists.");
}

static weft_status bind_anchor(const common_table *table, const GPtrArray *operands,
                               query_block *out, weft_error *err) {
    binder_scope scope = table->scope;
    scope.wants_row_ids = false;
    query_block *anchors = ARENA_NEW(scope.run->memory, query_block, operands->len);
    size_t count = 0;
    for (guint i = 0; i < operands->len; i++) {
        if (!mentions(operands->pdata[i], table)) {
            TRY(query_bind_block(&scope, operands->pdata[i], &anchors[count++], err));
        }
    }
    if (count == 0) {
        return QUERY_ERROR(err, 246, "No anchor member was specified for recursive query \"%s\".",
                           table->syntax->name);
    }
    TRY(query_unite(scope.run, anchors, count, out, err));
    for (size_t i = 0; i < out->count; i++) {
        const bound_expression **value = &out->columns[i].value;
        if ((*value)->type.kind == TSQL_TYPE_NULL) {
            TRY(bind_convert(scope.run, *value, (tsql_type){.kind = TSQL_TYPE_INT},
                             CONVERT_IMPLICITLY, value, err));
        }
    }
    return query_name_columns(&scope, out, table->syntax->columns, table->syntax->name, err);
}

static weft_status refuse_depth(const void *data, G_GNUC_UNUSED const tsql_value *arguments,
                                G_GNUC_UNUSED arena *memory, G_GNUC_UNUSED tsql_value *out,
                                weft_error *err) {
    tsql_error(err, WEFT_LIMIT, 530,
               "The statement terminated. The maximum recursion %d has been exhausted before "
               "statement completion.",
               GPOINTER_TO_INT(data));
    return WEFT_LIMIT;
}

// A step's rows with their depth, which is the last column of the table `name`. The condition is
// there so that DuckDB does not drop that column as unused.
static weft_status bind_step(statement_run *run, const char *name, size_t column,
                             const char *members, const char **sql, weft_error *err) {
    const char *text =
        tsql_option_text(run->syntax ? run->syntax->options : NULL, "MAXRECURSION", NULL);
    guint64 most = USUAL_MOST_RECURSION;
    if (text && !g_ascii_string_to_unsigned(text, 10, 0, HIGHEST_MOST_RECURSION, &most, NULL)) {
        return QUERY_ERROR(err, 310,
                           "The value %s specified for the MAXRECURSION option exceeds the allowed "
                           "maximum of %d.",
                           text, HIGHEST_MOST_RECURSION);
    }
    tsql_type type = {.kind = TSQL_TYPE_INT};
    const bound_expression *depth =
        bound_sql(run, type, false,
                  statement_print(run, "(SELECT max(c%zu) FROM %s)", column, name), 0, NULL);
    const char *known = bound_text(run, depth);
    const bound_expression *refusal =
        bound_call(run, type, refuse_depth, GINT_TO_POINTER(most), 1, &depth);
    *sql = most == 0
               ? statement_print(run, "SELECT *, 0 FROM (%s)", members)
               : statement_print(
                     run,
                     "SELECT *, CASE WHEN %s < %d THEN %s + 1 ELSE %s END FROM (%s) WHERE %s >= 0",
                     known, (int)most, known, bound_text(run, refusal), members, known);
    return WEFT_OK;
}

static weft_status bind_recursive(const common_table *table, query_block *out, weft_error *err) {
    statement_run *run = table->scope.run;
    if (table->syntax->query->kind != TSQL_UNION_ALL) {
        return QUERY_ERROR(err, 252,
                           "Recursive common table expression '%s' does not contain a top-level "
                           "UNION ALL operator.",
                           table->syntax->name);
    }
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    query_list_operands(table->syntax->query, operands);
    query_block anchor;
    TRY(bind_anchor(table, operands, &anchor, err));
    query_block working = {.from = query_new_alias(run)};
    for (size_t i = 0; i < anchor.count; i++) {
        block_add(run, &working, anchor.columns[i].name,
                  bound_sql(run, anchor.columns[i].value->type, true, "NULL", 0, NULL));
    }
    g_autoptr(GString) members = g_string_new(NULL);
    for (guint i = 0; i < operands->len; i++) {
        query_block member;
        if (mentions(operands->pdata[i], table)) {
            TRY(bind_member(table, &working, operands->pdata[i], &member, err));
            g_string_append_printf(members, "%s(%s)", members->len ? " UNION ALL " : "",
                                   block_text(run, &member));
        }
    }
    const char *step = NULL;
    TRY(bind_step(run, working.from, working.count, members->str, &step, err));
    const char *sql = statement_print(
        run, "WITH RECURSIVE %s AS (SELECT *, 0 AS c%zu FROM (%s) UNION ALL %s) FROM %s",
        working.from, working.count, block_text(run, &anchor), step, working.from);
    *out = block_over(run, sql, working.columns, working.count);
    return WEFT_OK;
}

weft_status query_bind_common_table(const binder_scope *scope, const char *name, query_block *out,
                                    weft_error *err) {
    common_table *table = scope->common_tables;
    while (table && !query_names_match(scope, table->syntax->name, name)) {
        table = table->earlier;
    }
    if (!table) {
        return WEFT_OK;
    }
    const query_block *working = table->working;
    if (working) {
        table->mentions++;
        *out = block_over(scope->run, statement_print(scope->run, "FROM %s", working->from),
                          working->columns, working->count);
        return WEFT_OK;
    }
    const tsql_common_table *syntax = table->syntax;
    if (mentions(syntax->query, table)) {
        return bind_recursive(table, out, err);
    }
    binder_scope inside = table->scope;
    inside.wants_row_ids = scope->wants_row_ids;
    return query_bind_derived(&inside, syntax->query, syntax->columns, syntax->name, out, err);
}
