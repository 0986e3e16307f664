// ORDER BY, TOP, OFFSET and FETCH.
#include "warehouse/query/query.h"

#include <string.h>

// Sets *index to the select list's column of a name, or leaves it.
static weft_status find_alias(const binder_scope *scope, const query_block *block, size_t visible,
                              const char *name, size_t *index, weft_error *err) {
    for (size_t i = 0; i < visible; i++) {
        if (!block->columns[i].name || !query_names_match(scope, block->columns[i].name, name)) {
            continue;
        }
        if (*index != SIZE_MAX) {
            return QUERY_ERROR(err, 209, "Ambiguous column name '%s'.", name);
        }
        *index = i;
    }
    return WEFT_OK;
}

static weft_status find_position(const char *digits, size_t visible, size_t *index,
                                 weft_error *err) {
    guint64 position = 0;
    if (!g_ascii_string_to_unsigned(digits, 10, 1, visible, &position, NULL)) {
        return QUERY_ERROR(err, 108,
                           "The ORDER BY position number %s is out of range of the number of items "
                           "in the select list.",
                           digits);
    }
    *index = position - 1;
    return WEFT_OK;
}

static weft_status refuse_constant(const tsql_expression *key, size_t position, weft_error *err) {
    if (key->kind == TSQL_VARIABLE) {
        return QUERY_ERROR(err, 1008,
                           "The SELECT item identified by the ORDER BY number %zu contains a "
                           "variable as part of the expression identifying a column position.",
                           position);
    }
    if (key->kind < TSQL_VARIABLE) {
        return QUERY_ERROR(
            err, 408, "A constant expression was encountered in the ORDER BY list, position %zu.",
            position);
    }
    return WEFT_OK;
}

static weft_status add_expression(const binder_scope *scope, const tsql_expression *key,
                                  bool is_distinct, query_block *block, size_t *index,
                                  weft_error *err) {
    const bound_expression *value = NULL;
    TRY(bind_expression(scope, key, &value, err));
    for (*index = 0; *index < block->count; ++*index) {
        if (bound_same(block->columns[*index].value, value)) {
            return WEFT_OK;
        }
    }
    if (is_distinct) {
        return QUERY_ERROR(
            err, 145,
            "ORDER BY items must appear in the select list if SELECT DISTINCT is specified.");
    }
    block_add(scope->run, block, NULL, value);
    return WEFT_OK;
}

// After a UNION, a key may repeat an item of the first query as it is written there.
static weft_status find_item(const binder_scope *scope, const tsql_query *syntax,
                             const tsql_expression *key, size_t *index, weft_error *err) {
    while (syntax->left) {
        syntax = syntax->left;
    }
    *index = 0;
    for (const tsql_item *item = syntax->items; item && item->value->kind != TSQL_STAR;
         item = item->next, ++*index) {
        const tsql_expression *value = item->value;
        if (value->kind == TSQL_COLUMN && key->kind == TSQL_COLUMN
                ? query_names_match(scope, value->text, key->text)
                : value->source.length == key->source.length &&
                      !g_ascii_strncasecmp(value->source.data, key->source.data,
                                           key->source.length)) {
            return WEFT_OK;
        }
    }
    return QUERY_ERROR(err, 104,
                       "ORDER BY items must appear in the select list if the statement contains a "
                       "UNION, INTERSECT or EXCEPT operator.");
}

weft_status query_bind_order(const binder_scope *outer, const binder_scope *scope,
                             const tsql_query *syntax, query_block *block, query_sorting *out,
                             weft_error *err) {
    size_t count = 0;
    for (const tsql_order *order = syntax->order; order; order = order->next) {
        count++;
    }
    *out = (query_sorting){.visible = block->count,
                           .keys = ARENA_NEW(outer->run->memory, struct query_sort_key, count + 1)};
    for (const tsql_order *order = syntax->order; order; order = order->next) {
        const tsql_expression *key = order->value;
        size_t index = SIZE_MAX;
        if (key->kind == TSQL_NUMBER && !key->text[strspn(key->text, "0123456789")]) {
            TRY(find_position(key->text, out->visible, &index, err));
        } else if (key->kind == TSQL_COLUMN && (!key->name.object || !scope)) {
            TRY(find_alias(outer, block, out->visible, key->text, &index, err));
        }
        if (index == SIZE_MAX) {
            TRY(refuse_constant(key, out->count + 1, err));
            TRY(scope ? add_expression(scope, key, syntax->distinct, block, &index, err)
                      : find_item(outer, syntax, key, &index, err));
        }
        out->keys[out->count++] = (struct query_sort_key){index, order->descending};
    }
    return WEFT_OK;
}

static void sort(statement_run *run, const query_sorting *sorting, query_block *block) {
    g_autoptr(GString) keys = g_string_new(NULL);
    query_block unsorted = *block;
    if (sorting->count > 0) {
        block_nest(run, block);
    }
    for (size_t i = 0; i < sorting->count; i++) {
        size_t column = sorting->keys[i].column;
        if (!bound_is_constant(unsorted.columns[column].value)) {
            g_string_append_printf(
                keys, "%s%s %s", keys->len ? ", " : "",
                bound_text(run, bound_sort_key(run, block->columns[column].value)),
                sorting->keys[i].descending ? "DESC NULLS LAST" : "NULLS FIRST");
        }
    }
    block->count = sorting->visible;
    block->order = keys->len ? arena_copy(run->memory, keys->str, keys->len) : NULL;
}

// A number of rows, or a percentage.
typedef struct {
    const char *sql; // NULL if the query has none.
    bool is_known;   // Else it depends on the row of a query around this one.
} row_limit;

typedef struct {
    tsql_type_kind kind;
    double least, most;
    int number;
    const char *message;
} limit_rule;

static const limit_rule top_rule = {TSQL_TYPE_BIGINT, 0, G_MAXDOUBLE, 1014,
                                    "A TOP or FETCH clause contains an invalid value."};
static const limit_rule percent_rule = {TSQL_TYPE_FLOAT, 0, 100, 1031,
                                        "Percent values must be between 0 and 100."};
static const limit_rule offset_rule = {
    TSQL_TYPE_BIGINT, 0, G_MAXDOUBLE, 10742,
    "The offset specified in a OFFSET clause may not be negative."};
static const limit_rule fetch_rule = {
    TSQL_TYPE_BIGINT, 1, G_MAXDOUBLE, 10744,
    "The number of rows provided for a FETCH clause must be greater then zero."};

static bool may_be_correlated(const binder_scope *scope) {
    while (scope && !scope->source_count && !scope->variables) {
        scope = scope->outer;
    }
    return scope != NULL;
}

static weft_status check_limit(const void *data, const tsql_value *arguments,
                               G_GNUC_UNUSED arena *memory, tsql_value *out, weft_error *err) {
    const limit_rule *rule = data;
    *out = arguments[0];
    double number = out->is_null ? -1 : rule == &percent_rule ? out->real : (double)out->integer;
    if (number < rule->least || number > rule->most) {
        return QUERY_ERROR(err, rule->number, "%s", rule->message);
    }
    return WEFT_OK;
}

static weft_status bind_limit(const binder_scope *scope, const tsql_expression *syntax,
                              const limit_rule *rule, row_limit *out, weft_error *err) {
    statement_run *run = scope->run;
    const bound_expression *value = NULL;
    *out = (row_limit){.is_known = true};
    if (!syntax) {
        return WEFT_OK;
    }
    TRY(bind_expression(scope, syntax, &value, err));
    tsql_type given = value->type;
    if (rule != &percent_rule && (given.kind < TSQL_TYPE_BIT || given.kind > TSQL_TYPE_BIGINT) &&
        (given.kind != TSQL_TYPE_DECIMAL || given.scale != 0)) {
        return QUERY_ERROR(err, 1060,
                           "The number of rows provided for a TOP or FETCH clauses row count "
                           "parameter must be an integer.");
    }
    tsql_type type = {.kind = rule->kind};
    TRY(bind_convert(run, value, type, CONVERT_IMPLICITLY, &value, err));
    out->is_known = bound_is_constant(value) || !may_be_correlated(scope);
    if (out->is_known) {
        tsql_value known;
        TRY(bound_evaluate(run, value, &known, err));
        TRY(check_limit(rule, &known, NULL, &known, err));
        out->sql = bound_text(run, bound_constant(run, known));
    } else {
        out->sql = bound_text(run, bound_call(run, type, check_limit, rule, 1, &value));
    }
    return WEFT_OK;
}

// For what LIMIT cannot say.
static void limit_by_rank(statement_run *run, const tsql_top *top, row_limit count,
                          row_limit offset, query_block *block) {
    const char *rank =
        statement_print(run, "%s() OVER (%s%s)", top->with_ties ? "rank" : "row_number",
                        block->order ? "ORDER BY " : "", block->order ? block->order : "");
    if (top->percent) {
        count.sql = statement_print(run, "ceil(count(*) OVER () * %s / 100)", count.sql);
    }
    const char *condition = NULL;
    if (!offset.sql) {
        condition = statement_print(run, "%s <= %s", rank, count.sql);
    } else if (!count.sql) {
        condition = statement_print(run, "%s > %s", rank, offset.sql);
    } else {
        condition = statement_print(run, "%s - %s BETWEEN 1 AND %s", rank, offset.sql, count.sql);
    }
    block_add_clause(run, block, "QUALIFY", condition);
}

weft_status query_sort_and_limit(const binder_scope *outer, const tsql_query *syntax,
                                 const query_sorting *sorting, query_block *block,
                                 weft_error *err) {
    statement_run *run = outer->run;
    const tsql_top *top = &syntax->top;
    if (top->with_ties && !syntax->order) {
        return QUERY_ERROR(err, 1062,
                           "The TOP N WITH TIES clause is not allowed without a corresponding "
                           "ORDER BY clause.");
    }
    if (top->count && syntax->offset) {
        return QUERY_ERROR(err, 10741,
                           "A TOP can not be used in the same query or sub-query as a OFFSET.");
    }
    row_limit count;
    row_limit offset;
    TRY(top->count
            ? bind_limit(outer, top->count, top->percent ? &percent_rule : &top_rule, &count, err)
            : bind_limit(outer, syntax->fetch, &fetch_rule, &count, err));
    TRY(bind_limit(outer, syntax->offset, &offset_rule, &offset, err));
    sort(run, sorting, block);
    bool needs_rank = top->percent || top->with_ties || !count.is_known || !offset.is_known;
    if (needs_rank) {
        limit_by_rank(run, top, count, offset, block);
    }
    if (block->order) {
        block_add_clause(run, block, "ORDER BY", block->order);
    }
    if (!needs_rank && count.sql) {
        block_add_clause(run, block, "LIMIT", count.sql);
    }
    if (!needs_rank && offset.sql) {
        block_add_clause(run, block, "OFFSET", offset.sql);
    }
    return WEFT_OK;
}
