// What the names of columns mean, and select lists.
#include "warehouse/external/external.h"
#include "warehouse/query/query.h"

bool query_names_match(const binder_scope *scope, const char *left, const char *right) {
    return catalog_names_match(scope->run->session->store, left, right);
}

static bool source_is_named(const binder_scope *scope, const bound_source *source,
                            const tsql_name *name) {
    const tsql_name *own = &source->name;
    return !name->object || (own->object && query_names_match(scope, own->object, name->object) &&
                             (!name->schema || (own->schema && query_names_match(scope, own->schema,
                                                                                 name->schema))));
}

static bool column_is_named(const binder_scope *scope, const bound_column *column,
                            const char *name) {
    if (g_ascii_strcasecmp(name, "$identity") == 0) {
        return column->stored && column->stored->is_identity;
    }
    return column->name && query_names_match(scope, column->name, name);
}

static weft_status find_in_scope(const binder_scope *scope, const tsql_expression *syntax,
                                 bool *has_table, const bound_column **out, weft_error *err) {
    for (size_t i = 0; i < scope->source_count; i++) {
        const bound_source *source = &scope->sources[i];
        if (!source_is_named(scope, source, &syntax->name)) {
            continue;
        }
        *has_table = syntax->name.object != NULL;
        for (size_t j = 0; j < source->column_count; j++) {
            if (!column_is_named(scope, &source->columns[j], syntax->text)) {
                continue;
            }
            if (*out) {
                return QUERY_ERROR(err, 209, "Ambiguous column name '%s'.", syntax->text);
            }
            *out = &source->columns[j];
        }
    }
    return WEFT_OK;
}

weft_status query_find_column(const binder_scope *scope, const tsql_expression *syntax,
                              const binder_scope **owner, const bound_column **out,
                              weft_error *err) {
    bool has_table = false;
    *out = NULL;
    for (*owner = scope; *owner && !has_table; *owner = (*owner)->outer) {
        TRY(find_in_scope(*owner, syntax, &has_table, out, err));
        if (*out) {
            return WEFT_OK;
        }
    }
    if (syntax->name.object && !has_table) {
        return QUERY_ERROR(err, 4104, "The multi-part identifier \"%s.%s\" could not be bound.",
                           tsql_name_text(&syntax->name, scope->run->memory), syntax->text);
    }
    return QUERY_ERROR(err, 207, "Invalid column name '%s'.", syntax->text);
}

const tsql_expression *query_as_column(const binder_scope *scope, const tsql_expression *syntax) {
    const char *name = external_hidden_column(syntax, scope->run->memory);
    if (!name) {
        return syntax;
    }
    tsql_expression *column = ARENA_NEW(scope->run->memory, tsql_expression, 1);
    *column =
        (tsql_expression){.kind = TSQL_COLUMN, .text = name, .name.object = syntax->name.schema};
    const binder_scope *owner = NULL;
    const bound_column *found = NULL;
    g_auto(weft_error) absent = {0};
    return query_find_column(scope, column, &owner, &found, &absent) == WEFT_OK ? column : syntax;
}

static weft_status bind_column(const binder_scope *scope, const tsql_expression *syntax,
                               bound_column *out, weft_error *err) {
    const binder_scope *owner = NULL;
    const bound_column *column = NULL;
    TRY(query_find_column(scope, syntax, &owner, &column, err));
    return groups_bind_column(owner, column, out, err);
}

static bool is_bare_select(const tsql_query *query) {
    return query->kind == TSQL_SELECT_QUERY && !query->from && !query->where && !query->having &&
           !query->group_count && !query->top.count && !query->order && !query->format &&
           !query->with && !query->items->next;
}

// EXISTS reads no column, so its `*` is valid whatever the query is grouped by.
static weft_status bind_exists_of_star(const binder_scope *scope, const tsql_expression *syntax,
                                       const bound_expression **out, weft_error *err) {
    tsql_expression one = {.kind = TSQL_NUMBER, .text = "1"};
    tsql_item item = {.value = &one};
    tsql_query query = *syntax->query;
    tsql_expression exists = *syntax;
    query.items = &item;
    exists.query = &query;
    return bind_expression(scope, &exists, out, err);
}

static weft_status bind_around_query(const binder_scope *scope, const tsql_expression *syntax,
                                     const bound_expression **out, weft_error *err) {
    const tsql_query *query = syntax->query;
    TRY(query_check_inner_order(query, err));
    if (query->kind != TSQL_SELECT_QUERY || !query->items) {
        return WEFT_OK;
    }
    const tsql_expression *first = query->items->value;
    // (SELECT NULL) is how one says that order does not matter, and as a constant it costs no sort.
    if (syntax->kind == TSQL_SUBQUERY && is_bare_select(query) && first->kind <= TSQL_VARIABLE) {
        return bind_expression(scope, first, out, err);
    }
    if (syntax->kind == TSQL_EXISTS && first->kind == TSQL_STAR && !first->name.object &&
        !query->items->next && !query->distinct && !query->order) {
        return bind_exists_of_star(scope, syntax, out, err);
    }
    return WEFT_OK;
}

weft_status bind_in_query(const binder_scope *scope, const tsql_expression *syntax,
                          const bound_expression **out, weft_error *err) {
    *out = NULL;
    syntax = query_as_column(scope, syntax);
    if (syntax->kind == TSQL_COLUMN) {
        bound_column column;
        TRY(bind_column(scope, syntax, &column, err));
        *out = column.value;
        return WEFT_OK;
    }
    return syntax->query ? bind_around_query(scope, syntax, out, err)
                         : groups_bind(scope, syntax, out, err);
}

static weft_status add_star(const binder_scope *scope, const tsql_name *name, query_block *block,
                            weft_error *err) {
    bool found = false;
    for (const binder_scope *owner = scope; owner && !found;
         owner = name->object ? owner->outer : NULL) {
        for (size_t i = 0; i < owner->source_count; i++) {
            const bound_source *source = &owner->sources[i];
            bool is_named = source_is_named(owner, source, name);
            found |= is_named;
            for (size_t j = 0; is_named && j < source->column_count; j++) {
                bound_column column;
                if (!external_is_hidden(source->columns[j].name)) {
                    TRY(groups_bind_column(owner, &source->columns[j], &column, err));
                    block_add_column(scope->run, block, column);
                }
            }
        }
    }
    if (!found && name->object) {
        return QUERY_ERROR(err, 107,
                           "The column prefix '%s' does not match with a table name or alias name "
                           "used in the query.",
                           tsql_name_text(name, scope->run->memory));
    }
    return found ? WEFT_OK : QUERY_ERROR(err, 263, "Must specify table to select from.");
}

weft_status query_add_items(const binder_scope *scope, const tsql_item *items, query_block *block,
                            weft_error *err) {
    for (const tsql_item *item = items; item; item = item->next) {
        const tsql_expression *value = item->value;
        bound_column column = {0};
        if (value->kind == TSQL_STAR) {
            TRY(add_star(scope, &value->name, block, err));
            continue;
        }
        if (value->kind == TSQL_COLUMN) {
            TRY(bind_column(scope, value, &column, err));
            column.name = value->text[0] == '$' ? column.name : value->text;
        } else {
            TRY(bind_expression(scope, value, &column.value, err));
        }
        if (item->alias || item->variable) {
            column.name = item->alias;
        }
        block_add_column(scope->run, block, column);
    }
    return WEFT_OK;
}

weft_status bind_items(const binder_scope *scope, const tsql_item *items, bound_column **out,
                       size_t *count, weft_error *err) {
    query_block block = {0};
    TRY(query_add_items(scope, items, &block, err));
    *out = block.columns;
    *count = block.count;
    return WEFT_OK;
}
