// GROUP BY and aggregates. The keys and the aggregates are the columns of a SELECT of their own,
// and HAVING, the select list, windows and subqueries read them from it like those of any table.
#include "warehouse/query/query.h"

#include <string.h>

typedef struct {
    const tsql_expression *syntax;
    const bound_column *column; // If a key is just that.
    const char *key;            // What DuckDB groups by; NULL for an aggregate.
    const bound_expression *result;
} group_term;

struct query_groups {
    binder_scope rows; // Of the rows before they are grouped.
    const char *alias;
    query_block block;
    GArray *terms;
    bool has_sets; // ROLLUP, CUBE, GROUPING SETS or ().
    const char *keys;
};

static bool is_call_of(const tsql_expression *syntax, const char *name) {
    return syntax->kind == TSQL_CALL && !syntax->name.schema && g_strcmp0(syntax->text, name) == 0;
}

static bool is_grouping_call(const tsql_expression *syntax) {
    return is_call_of(syntax, "GROUPING") || is_call_of(syntax, "GROUPING_ID");
}

static bool is_aggregate(const tsql_expression *syntax) {
    return syntax->kind == TSQL_CALL && !syntax->over &&
           (is_grouping_call(syntax) || bind_is_aggregate(syntax));
}

typedef bool expression_test(const tsql_expression *syntax, void *data);

// Whether a node passes, looking into no subquery.
static bool any_node(const tsql_expression *syntax, expression_test *test, void *data) {
    if (!syntax) {
        return false;
    }
    bool found = test(syntax, data) || any_node(syntax->operand, test, data);
    for (size_t i = 0; !found && i < syntax->count; i++) {
        found = any_node(syntax->arguments[i], test, data);
    }
    const tsql_window *over = syntax->over;
    for (size_t i = 0; over && !found && i < over->partition_count; i++) {
        found = any_node(over->partition[i], test, data);
    }
    for (const tsql_order *order = over ? over->order : NULL; order; order = order->next) {
        found = found || any_node(order->value, test, data);
    }
    for (const tsql_order *order = syntax->within_group; order; order = order->next) {
        found = found || any_node(order->value, test, data);
    }
    return found;
}

// NULL for a word that is no column, such as a date part.
static const bound_column *column_of(const binder_scope *scope, const tsql_expression *syntax,
                                     const binder_scope **owner) {
    g_auto(weft_error) reported_when_bound = {0};
    const bound_column *column = NULL;
    syntax = query_as_column(scope, syntax);
    bool found = syntax->kind == TSQL_COLUMN &&
                 query_find_column(scope, syntax, owner, &column, &reported_when_bound) == WEFT_OK;
    return found ? column : NULL;
}

typedef struct {
    const binder_scope *scope, *candidate;
} owner_search;

static bool is_column_of_candidate(const tsql_expression *syntax, void *data) {
    const owner_search *search = data;
    const binder_scope *owner = NULL;
    return column_of(search->scope, syntax, &owner) && owner == search->candidate;
}

// An aggregate belongs to the innermost query whose columns it reads.
static const binder_scope *owner_of(const binder_scope *scope, const tsql_expression *call) {
    for (owner_search search = {scope, scope}; search.candidate;
         search.candidate = search.candidate->outer) {
        if (search.candidate->source_count && any_node(call, is_column_of_candidate, &search)) {
            bool groups_rows = search.candidate->grouping && search.candidate->grouping->groups;
            return groups_rows ? search.candidate : scope;
        }
    }
    return scope;
}

static bool is_own_aggregate(const tsql_expression *syntax, void *scope) {
    return is_aggregate(syntax) && owner_of(scope, syntax) == scope;
}

static bool has_aggregates(const binder_scope *scope, const tsql_query *syntax) {
    bool found = false;
    for (const tsql_item *item = syntax->items; item; item = item->next) {
        found = found || any_node(item->value, is_own_aggregate, (void *)scope);
    }
    for (const tsql_order *order = syntax->order; order; order = order->next) {
        found = found || any_node(order->value, is_own_aggregate, (void *)scope);
    }
    return found;
}

static bool same_word(const char *left, const char *right) {
    return left && right ? g_ascii_strcasecmp(left, right) == 0 : left == right;
}

static bool same_syntax(const binder_scope *scope, const tsql_expression *left,
                        const tsql_expression *right) {
    if (!left || !right || left->kind != right->kind) {
        return left == right;
    }
    if (left->kind == TSQL_COLUMN) {
        const binder_scope *owner = NULL;
        const bound_column *column = column_of(scope, left, &owner);
        return column == column_of(scope, right, &owner) &&
               (column || same_word(left->text, right->text));
    }
    bool same = (left->kind == TSQL_STRING ? strcmp(left->text, right->text) == 0
                                           : same_word(left->text, right->text)) &&
                left->count == right->count && left->query == right->query &&
                left->over == right->over && left->within_group == right->within_group &&
                left->national == right->national && left->negated == right->negated &&
                left->distinct == right->distinct && left->ignore_nulls == right->ignore_nulls &&
                left->keep_nulls == right->keep_nulls &&
                same_word(left->name.schema, right->name.schema) &&
                same_word(left->name.object, right->name.object) &&
                same_word(left->type.name.object, right->type.name.object) &&
                left->type.size == right->type.size && left->type.scale == right->type.scale &&
                same_syntax(scope, left->operand, right->operand);
    for (size_t i = 0; same && i < left->count; i++) {
        same = same_syntax(scope, left->arguments[i], right->arguments[i]);
    }
    return same;
}

static const group_term *find_term(const query_groups *groups, const tsql_expression *syntax) {
    for (guint i = 0; i < groups->terms->len; i++) {
        const group_term *term = &g_array_index(groups->terms, group_term, i);
        if (same_syntax(&groups->rows, term->syntax, syntax)) {
            return term;
        }
    }
    return NULL;
}

static const group_term *add_term(query_groups *groups, group_term term,
                                  const bound_expression *value, bool nullable) {
    statement_run *run = groups->rows.run;
    const char *name = statement_print(run, "%s.c%zu", groups->alias, groups->block.count);
    term.result = query_reference(run, value, name, nullable);
    block_add(run, &groups->block, NULL, value);
    g_array_append_val(groups->terms, term);
    return &g_array_index(groups->terms, group_term, groups->terms->len - 1);
}

static weft_status bind_on_rows(const query_groups *groups, query_clause clause,
                                const tsql_expression *syntax, const bound_expression **out,
                                weft_error *err) {
    binder_scope rows = groups->rows;
    rows.grouping = &(struct query_grouping){clause};
    return (clause == QUERY_IN_AGGREGATE ? bind_aggregate : bind_expression)(&rows, syntax, out,
                                                                             err);
}

const bound_expression *groups_pick(statement_run *run, const bound_expression *value,
                                    const bound_expression *key) {
    if (key == value) {
        return value;
    }
    return query_reference(run, value, statement_print(run, "first(%s)", bound_text(run, value)),
                           value->nullable);
}

static weft_status bind_key(query_groups *groups, const tsql_expression *syntax,
                            const group_term **out, weft_error *err) {
    statement_run *run = groups->rows.run;
    const bound_expression *value = NULL;
    TRY(bind_on_rows(groups, QUERY_IN_GROUP_BY, syntax, &value, err));
    owner_search search = {&groups->rows, &groups->rows};
    if (!any_node(syntax, is_column_of_candidate, &search)) {
        return QUERY_ERROR(err, 164,
                           "Each GROUP BY expression must contain at least one column that is not "
                           "an outer reference.");
    }
    const binder_scope *owner = NULL;
    const bound_expression *key = bound_equality_key(run, value);
    group_term term = {syntax, column_of(&groups->rows, syntax, &owner), bound_text(run, key)};
    const bound_expression *picked = groups_pick(run, value, key);
    if (groups->has_sets && picked != value) {
        picked = query_reference(run, value,
                                 statement_print(run, "CASE WHEN GROUPING(%s) = 0 THEN %s END",
                                                 term.key, bound_text(run, picked)),
                                 true);
    }
    *out = add_term(groups, term, picked, value->nullable || groups->has_sets);
    return WEFT_OK;
}

static bool is_set_of_keys(const tsql_expression *syntax) {
    return syntax->kind == TSQL_LIST || is_call_of(syntax, "ROLLUP") ||
           is_call_of(syntax, "CUBE") || is_call_of(syntax, "GROUPING SETS");
}

static weft_status write_keys(query_groups *groups, tsql_expression *const *keys, size_t count,
                              GString *sql, weft_error *err) {
    for (size_t i = 0; i < count; i++) {
        g_string_append(sql, i ? ", " : "");
        if (is_set_of_keys(keys[i])) {
            g_string_append_printf(sql, "%s(", keys[i]->kind == TSQL_LIST ? "" : keys[i]->text);
            TRY(write_keys(groups, keys[i]->arguments, keys[i]->count, sql, err));
            g_string_append_c(sql, ')');
            continue;
        }
        const group_term *term = find_term(groups, keys[i]);
        if (!term) {
            TRY(bind_key(groups, keys[i], &term, err));
        }
        g_string_append(sql, term->key);
    }
    return WEFT_OK;
}

weft_status groups_open(const binder_scope *scope, const tsql_query *syntax, query_groups **out,
                        weft_error *err) {
    statement_run *run = scope->run;
    if (!syntax->group_count && !syntax->having && !has_aggregates(scope, syntax)) {
        return WEFT_OK;
    }
    query_groups *groups = ARENA_NEW(run->memory, query_groups, 1);
    groups->rows = *scope;
    groups->alias = query_new_alias(run);
    groups->terms = statement_keep(run, g_array_new(FALSE, FALSE, sizeof(group_term)),
                                   (GDestroyNotify)g_array_unref);
    for (size_t i = 0; i < syntax->group_count; i++) {
        groups->has_sets |= is_set_of_keys(syntax->groups[i]);
    }
    g_autoptr(GString) keys = g_string_new(NULL);
    TRY(write_keys(groups, syntax->groups, syntax->group_count, keys, err));
    groups->keys = keys->len ? arena_copy(run->memory, keys->str, keys->len) : NULL;
    *out = groups;
    return WEFT_OK;
}

void groups_apply(query_groups *groups, query_block *block) {
    statement_run *run = groups->rows.run;
    query_block *inner = &groups->block;
    inner->from = block->from;
    inner->clauses = block->clauses;
    if (groups->keys) {
        block_add_clause(run, inner, "GROUP BY", groups->keys);
    } else if (inner->count == 0) {
        block_add_clause(run, inner, "GROUP BY", "()");
    }
    if (groups->has_sets) { // With any GROUP BY, no rows make no group, not even the total's.
        block_add_clause(run, inner, "HAVING", "count(*) > 0");
    }
    block->from = statement_print(run, "(%s) AS %s", block_text(run, inner), groups->alias);
    block->clauses = NULL;
    block_forget_tables(block);
}

weft_status groups_bind_column(const binder_scope *owner, const bound_column *column,
                               bound_column *out, weft_error *err) {
    const query_groups *groups = owner->grouping ? owner->grouping->groups : NULL;
    *out = *column;
    if (!groups) {
        return WEFT_OK;
    }
    for (guint i = 0; i < groups->terms->len; i++) {
        const group_term *term = &g_array_index(groups->terms, group_term, i);
        if (term->column == column) {
            *out = (bound_column){
                .name = column->name, .value = term->result, .origin = column->origin};
            return WEFT_OK;
        }
    }
    query_clause clause = owner->grouping->clause;
    int number = clause == QUERY_IN_HAVING ? 8121 : clause == QUERY_IN_ORDER_BY ? 8127 : 8120;
    return QUERY_ERROR(err, number,
                       "Column '%s.%s' is invalid in the %s because it is not contained in either "
                       "an aggregate function or the GROUP BY clause.",
                       column->origin ? column->origin : "", column->name,
                       number == 8121   ? "HAVING clause"
                       : number == 8127 ? "ORDER BY clause"
                                        : "select list");
}

static weft_status bind_grouping_call(const query_groups *groups, const tsql_expression *call,
                                      const bound_expression **out, weft_error *err) {
    bool is_id = is_call_of(call, "GROUPING_ID");
    if (call->count == 0 || (!is_id && call->count != 1)) {
        return QUERY_ERROR(err, 174, "The %s function requires 1 argument(s).", call->text);
    }
    g_autoptr(GString) sql = g_string_new("GROUPING(");
    for (size_t i = 0; i < call->count; i++) {
        const group_term *term = find_term(groups, call->arguments[i]);
        if (!term || !term->key) {
            return QUERY_ERROR(err, 8161,
                               "Argument %zu of the %s function does not match any of the "
                               "expressions in the GROUP BY clause.",
                               i + 1, call->text);
        }
        g_string_append_printf(sql, "%s%s", term->key, i + 1 < call->count ? ", " : ")");
    }
    tsql_type type = {.kind = is_id ? TSQL_TYPE_INT : TSQL_TYPE_TINYINT};
    *out = query_cast(groups->rows.run, type, false, sql->str, 0, NULL);
    return WEFT_OK;
}

static weft_status refuse_aggregate(const binder_scope *scope, weft_error *err) {
    query_clause clause = scope->grouping ? scope->grouping->clause : QUERY_IN_FILTER;
    if (clause == QUERY_IN_AGGREGATE) {
        return QUERY_ERROR(err, 130,
                           "Cannot perform an aggregate function on an expression containing an "
                           "aggregate or a subquery.");
    }
    if (clause == QUERY_IN_GROUP_BY) {
        return QUERY_ERROR(err, 144,
                           "Cannot use an aggregate or a subquery in an expression used for the "
                           "group by list of a GROUP BY clause.");
    }
    return QUERY_ERROR(err, 147,
                       "An aggregate may not appear in the WHERE clause unless it is in a subquery "
                       "contained in a HAVING clause or a select list, and the column being "
                       "aggregated is an outer reference.");
}

static weft_status bind_group_aggregate(const binder_scope *scope, const tsql_expression *call,
                                        const bound_expression **out, weft_error *err) {
    const binder_scope *owner = owner_of(scope, call);
    query_groups *groups = owner->grouping ? owner->grouping->groups : NULL;
    if (!groups) {
        return refuse_aggregate(scope, err);
    }
    const group_term *term = find_term(groups, call);
    if (!term) {
        const bound_expression *value = NULL;
        TRY(is_grouping_call(call) ? bind_grouping_call(groups, call, &value, err)
                                   : bind_on_rows(groups, QUERY_IN_AGGREGATE, call, &value, err));
        term = add_term(groups, (group_term){.syntax = call}, value, value->nullable);
    }
    *out = term->result;
    return WEFT_OK;
}

static weft_status bind_window(const binder_scope *scope, const tsql_expression *call,
                               const bound_expression **out, weft_error *err) {
    query_clause clause = scope->grouping ? scope->grouping->clause : QUERY_IN_FILTER;
    if (clause == QUERY_IN_WINDOW || clause == QUERY_IN_AGGREGATE) {
        return QUERY_ERROR(err, 4109,
                           "Windowed functions cannot be used in the context of another windowed "
                           "function or aggregate.");
    }
    if (clause != QUERY_IN_SELECT_LIST && clause != QUERY_IN_ORDER_BY) {
        return QUERY_ERROR(err, 4108,
                           "Windowed functions can only appear in the SELECT or ORDER BY clauses.");
    }
    binder_scope inside = *scope;
    inside.grouping = &(struct query_grouping){QUERY_IN_WINDOW, scope->grouping->groups};
    return bind_aggregate(&inside, call, out, err);
}

weft_status groups_bind(const binder_scope *scope, const tsql_expression *syntax,
                        const bound_expression **out, weft_error *err) {
    if (syntax->kind == TSQL_CALL && syntax->over) {
        return bind_window(scope, syntax, out, err);
    }
    if (is_aggregate(syntax)) {
        return bind_group_aggregate(scope, syntax, out, err);
    }
    if (scope->grouping && scope->grouping->groups) {
        const group_term *term = find_term(scope->grouping->groups, syntax);
        *out = term ? term->result : NULL;
    }
    return WEFT_OK;
}
