// The draft of a table, and its columns.
#include "warehouse/define/define.h"

enum { MOST_COLUMNS = 1024 };

table_draft draft_begin(statement_run *run, const catalog_object *table) {
    table_draft draft = {
        .run = run,
        .store = run->session->store,
        .table = *table,
        .columns = ARENA_NEW(run->memory, catalog_column, table->column_count),
        .constraints = ARENA_NEW(run->memory, catalog_constraint, table->constraint_count),
        .details = define_copy_details(run, table->details),
    };
    for (size_t i = 0; i < table->column_count; i++) {
        draft.columns[i] = table->columns[i];
    }
    for (size_t i = 0; i < table->constraint_count; i++) {
        draft.constraints[i] = table->constraints[i];
    }
    draft.table.columns = draft.columns;
    draft.table.constraints = draft.constraints;
    draft.table.details = draft.details;
    return draft;
}

static weft_status check_identity(const table_draft *draft, const catalog_column *column,
                                  weft_error *err) {
    if (table_identity_column(&draft->table) >= 0) {
        return REFUSE(err, 2744,
                      "Multiple identity columns specified for table '%s'. Only one identity "
                      "column per table is allowed.",
                      draft->table.name);
    }
    if (!table_type_counts(column->type)) {
        return REFUSE(err, 2749,
                      "Identity column '%s' must be of data type int, bigint, smallint, tinyint, "
                      "or decimal or numeric with a scale of 0.",
                      column->name);
    }
    if (column->nullable) {
        return REFUSE(err, 8147,
                      "Could not create IDENTITY attribute on nullable column '%s', table '%s'.",
                      column->name, draft->table.name);
    }
    return column->increment == 0
               ? REFUSE(err, 2753, "Identity column '%s' contains invalid INCREMENT.", column->name)
               : WEFT_OK;
}

weft_status draft_add_column(table_draft *draft, catalog_column column, weft_error *err) {
    catalog_object *table = &draft->table;
    if (table_column_named(draft->store, table, column.name) >= 0) {
        return REFUSE(err, 2705,
                      "Column names in each table must be unique. Column name '%s' in table '%s' "
                      "is specified more than once.",
                      column.name, table->name);
    }
    if (table->column_count == MOST_COLUMNS) {
        return REFUSE(err, 1702, "Column '%s' in table '%s' exceeds the maximum of %d columns.",
                      column.name, table->name, MOST_COLUMNS);
    }
    if (column.is_identity) {
        TRY(check_identity(draft, &column, err));
    }
    column.id = (int)json_integer(draft->details, "lastColumn", 0) + 1;
    json_set_integer(draft->details, "lastColumn", column.id);
    draft->columns = draft_grow(draft, draft->columns, table->column_count, sizeof column);
    draft->columns[table->column_count++] = column;
    table->columns = draft->columns;
    return WEFT_OK;
}

void *draft_grow(const table_draft *draft, const void *items, size_t count, size_t size) {
    return memcpy(arena_allocate(draft->run->memory, (count + 1) * size), items, count * size);
}

weft_status draft_type_column(table_draft *draft, const tsql_column *syntax, catalog_column *column,
                              weft_error *err) {
    if (syntax->feature) {
        return error_set(err, WEFT_UNSUPPORTED, "%s, on the column '%s', is not supported",
                         syntax->feature, syntax->name);
    }
    if (!syntax->type.name.object) {
        return REFUSE(err, 173, "The definition for column '%s' must include a data type.",
                      syntax->name);
    }
    TRY(bind_type(&(binder_scope){.run = draft->run}, &syntax->type, 1, &column->type, err));
    if (syntax->collation) {
        if (!table_type_is_text(column->type)) {
            return REFUSE(err, 447, "The type of column '%s' is invalid for COLLATE clause.",
                          syntax->name);
        }
        column->type.collation = draft->run->session->collation;
        if (g_ascii_strcasecmp(syntax->collation, "DATABASE_DEFAULT") != 0) {
            TRY(tsql_collation_find(syntax->collation, &column->type.collation, err));
        }
    }
    column->type.collation.strength = 1;
    const catalog_object *alias = define_find_type(draft->run, &syntax->type.name);
    bool is_usually_nullable = alias ? alias->columns[0].nullable
                                     : g_ascii_strcasecmp(syntax->type.name.object, "sysname") != 0;
    column->nullable = syntax->says_null ||
                       (!syntax->says_not_null && !syntax->is_identity && is_usually_nullable);
    return WEFT_OK;
}

catalog_column draft_column_for(const bound_column *source) {
    catalog_column column = {0, source->name, source->value->type, source->value->nullable};
    if (column.type.kind == TSQL_TYPE_NULL) {
        column.type = (tsql_type){TSQL_TYPE_INT};
    }
    if (column.type.kind <= TSQL_TYPE_NVARCHAR && column.type.size == 0) {
        column.type.size = 1;
    }
    return column;
}

static void find_query(void *found, const tsql_expression *expression) {
    *(bool *)found |= expression->query || expression->kind == TSQL_VARIABLE;
}

weft_status draft_bind(table_draft *draft, const tsql_expression *syntax, bool sees_computed,
                       const bound_expression **out, weft_error *err) {
    bool has_query = false;
    tsql_visit_expression(syntax, &(tsql_visitor){.expression = find_query, .data = &has_query});
    if (has_query) {
        return REFUSE(err, 1046,
                      "Subqueries and variables are not allowed in this context. Only scalar "
                      "expressions are allowed.");
    }
    statement_run *run = draft->run;
    bound_source row = {.name = {.schema = draft->table.schema, .object = draft->table.name},
                        .columns = ARENA_NEW(run->memory, bound_column, draft->table.column_count)};
    for (size_t i = 0; i < draft->table.column_count; i++) {
        const catalog_column *column = &draft->columns[i];
        if (sees_computed || !column->computed) {
            row.columns[row.column_count++] =
                (bound_column){column->name, bound_stored(run, "c", NULL, column)};
        }
    }
    return bind_expression(&(binder_scope){.run = run, .source_count = 1, .sources = &row}, syntax,
                           out, err);
}

typedef struct {
    store_connection *store;
    const char *name;
    bool found;
} column_search;

static void find_column(void *data, const tsql_expression *expression) {
    column_search *search = data;
    search->found |= expression->kind == TSQL_COLUMN &&
                     catalog_names_match(search->store, expression->text, search->name);
}

bool draft_mentions(const table_draft *draft, const char *text, bool is_condition,
                    const catalog_column *column) {
    g_auto(weft_error) ignored = {0};
    tsql_expression *syntax = NULL;
    column_search search = {draft->store, column->name};
    if (text && tsql_parse_expression(text, is_condition, draft->run->memory, &syntax, &ignored) ==
                    WEFT_OK) {
        tsql_visit_expression(syntax, &(tsql_visitor){.expression = find_column, .data = &search});
    }
    return search.found;
}

static bool is_in_primary_key(const table_draft *draft, const tsql_table *syntax,
                              const char *name) {
    for (const tsql_constraint *key = syntax->constraints; key; key = key->next) {
        for (const tsql_word *word = key->columns; word; word = word->next) {
            if (key->kind == TSQL_PRIMARY_KEY &&
                catalog_names_match(draft->store, word->text, name)) {
                return true;
            }
        }
    }
    return false;
}

static weft_status add_columns(table_draft *draft, const tsql_table *syntax, weft_error *err) {
    for (const tsql_column *next = syntax->columns; next; next = next->next) {
        catalog_column column = {.name = next->name, .is_identity = next->is_identity};
        if (next->is_identity) {
            column.seed = next->seed;
            column.increment = next->increment;
        }
        if (next->computed) {
            column.computed = define_source(draft->run, next->computed->source);
        } else {
            TRY(draft_type_column(draft, next, &column, err));
            column.nullable &= next->says_null || !is_in_primary_key(draft, syntax, next->name);
        }
        TRY(draft_add_column(draft, column, err));
    }
    return WEFT_OK;
}

weft_status draft_add(table_draft *draft, const tsql_table *syntax, weft_error *err) {
    if (syntax->feature) {
        return error_set(err, WEFT_UNSUPPORTED, "%s is not supported", syntax->feature);
    }
    size_t index = draft->table.column_count;
    TRY(add_columns(draft, syntax, err));
    for (const tsql_column *next = syntax->columns; next; next = next->next, index++) {
        catalog_column *column = &draft->columns[index];
        bound_column computed = {0};
        if (next->computed) {
            TRY(draft_bind(draft, next->computed, false, &computed.value, err));
            column->type = draft_column_for(&computed).type;
            column->nullable = computed.value->nullable && !next->says_not_null;
        }
    }
    // A foreign key may refer to a key of the same table that is written after it.
    for (int pass = 0; pass < 2; pass++) {
        for (const tsql_constraint *next = syntax->constraints; next; next = next->next) {
            if ((next->kind == TSQL_FOREIGN_KEY) == pass) {
                TRY(draft_add_constraint(draft, next, err));
            }
        }
    }
    return WEFT_OK;
}
