// UPDATE, DELETE and TRUNCATE. One that names a table alone, and whose rows nothing must see, is a
// single statement of DuckDB's.
#include "warehouse/modify/internal.h"

const tsql_word *update_column_names(statement_run *run, const tsql_item *assignments,
                                     const tsql_word *rest) {
    for (const tsql_item *item = assignments; item; item = item->next) {
        if (item->column) {
            tsql_word *name = ARENA_NEW(run->memory, tsql_word, 1);
            *name = (tsql_word){item->column->text, .next = (tsql_word *)rest};
            rest = name;
        }
    }
    return rest;
}

static weft_status find_assigned(const row_change *change, const tsql_expression *column,
                                 size_t *out, weft_error *err) {
    statement_run *run = change->run;
    const char *qualifier = column->name.object;
    if (qualifier &&
        !catalog_names_match(run->session->store, qualifier, run->syntax->name.object) &&
        !catalog_names_match(run->session->store, qualifier,
                             change->scope.sources[change->target].name.object)) {
        return REFUSE(err, 4104, "The multi-part identifier \"%s.%s\" could not be bound.",
                      qualifier, column->text);
    }
    TRY(change_column_named(change, column->text, out, err));
    return change->table->columns[*out].is_identity
               ? REFUSE(err, 8102, "Cannot update identity column '%s'.", column->text)
               : WEFT_OK;
}

weft_status update_mark_columns(row_change *change, const tsql_item *assignments, weft_error *err) {
    for (const tsql_item *item = assignments; item; item = item->next) {
        size_t index = 0;
        if (item->column) {
            TRY(find_assigned(change, item->column, &index, err));
            change->is_set[index] = true;
        }
    }
    return WEFT_OK;
}

// In `a += b`, `a` is the target's column even where another table has one of that name.
static const tsql_expression *assigned_value(const row_change *change, const tsql_item *item) {
    const tsql_expression *value = item->value;
    if (value->kind != TSQL_ARITHMETIC || value->arguments[0] != item->column) {
        return value;
    }
    tsql_expression *copies = ARENA_NEW(change->run->memory, tsql_expression, 2);
    copies[0] = *value;
    copies[1] = *item->column;
    copies[1].name = change->scope.sources[change->target].name;
    copies[0].arguments = ARENA_NEW(change->run->memory, tsql_expression *, 2);
    copies[0].arguments[0] = &copies[1];
    copies[0].arguments[1] = value->arguments[1];
    return copies;
}

weft_status update_bind_values(row_change *change, const binder_scope *scope,
                               const tsql_item *assignments, change_clause *clause,
                               weft_error *err) {
    for (const tsql_item *item = assignments; item; item = item->next) {
        size_t index = 0;
        if (!item->column) {
            continue;
        }
        TRY(find_assigned(change, item->column, &index, err));
        if (clause->values[index]) {
            return REFUSE(err, 264,
                          "The column name '%s' is specified more than once in the SET clause.",
                          item->column->text);
        }
        TRY(change_bind_value(change, scope, index, assigned_value(change, item),
                              &clause->values[index], err));
    }
    return WEFT_OK;
}

typedef struct {
    const tsql_item *assignments;
    const tsql_item *reader;
    bool reads_own, reads_another;
} variable_search;

static void find_variable(void *data, const tsql_expression *expression) {
    variable_search *search = data;
    for (const tsql_item *item = search->assignments; item && expression->kind == TSQL_VARIABLE;
         item = item->next) {
        if (item->variable && names_match(item->variable, expression->text, MATCH_ANY_CASE)) {
            *(item == search->reader ? &search->reads_own : &search->reads_another) = true;
        }
    }
}

// Adds the value of each variable that is set to the images, and gives a query of the last row's.
static weft_status bind_variables(row_change *change, bound_query *out, weft_error *err) {
    statement_run *run = change->run;
    g_autoptr(GString) list = g_string_new(NULL);
    size_t count = 0;
    for (const tsql_item *item = run->syntax->assignments; item; item = item->next) {
        count++;
    }
    *out = (bound_query){.columns = ARENA_NEW(run->memory, bound_column, count)};
    for (const tsql_item *item = run->syntax->assignments; item; item = item->next) {
        const bound_expression *value = NULL;
        size_t index = 0;
        if (!item->variable) {
            continue;
        }
        const char *name = statement_print(run, "v%zu", out->column_count);
        if (item->column) {
            TRY(find_assigned(change, item->column, &index, err));
            value = change->clauses->values[index];
            name = statement_print(run, "c%d", change->table->columns[index].id);
            change->extras = change->extras ? change->extras : "";
        } else {
            TRY(bind_expression(&change->scope, item->value, &value, err));
            change->extras =
                statement_print(run, "%s, %s AS %s", change->extras ? change->extras : "",
                                bound_text(run, value), name);
        }
        g_string_append_printf(list, "%s%s", list->len ? ", " : "", name);
        out->columns[out->column_count++] = (bound_column){item->variable, value};
    }
    out->sql = statement_print(run, "SELECT %s", list->str);
    return WEFT_OK;
}

static weft_status assign_variables(const row_change *change, bound_query *variables,
                                    weft_error *err) {
    statement_run *run = change->run;
    variable_search search = {run->syntax->assignments};
    for (search.reader = search.assignments; search.reader; search.reader = search.reader->next) {
        tsql_visit_expression(search.reader->value,
                              &(tsql_visitor){.expression = find_variable, .data = &search});
    }
    if (search.reads_another || (search.reads_own && change->count > 1)) {
        return error_set(err, WEFT_UNSUPPORTED,
                         "an UPDATE that reads a variable while it sets it is not supported");
    }
    tsql_value *values = NULL;
    variables->sql =
        statement_print(run, "%s FROM %s ORDER BY r DESC LIMIT 1", variables->sql, change->images);
    TRY(modify_read_row(run, variables, &values, err));
    for (size_t i = 0; values && i < variables->column_count; i++) {
        TRY(session_assign(run, variables->columns[i].name, values[i], err));
    }
    return WEFT_OK;
}

static weft_status change_in_place(row_change *change, const char *from, const char *where,
                                   weft_error *err) {
    statement_run *run = change->run;
    if (change->events == EVENT_DELETE) {
        TRY(change_execute(change, statement_print(run, "DELETE FROM %s%s", from, where), NULL,
                           true, err));
        return change_close(change, err);
    }
    change_clause *clause = change_add_clause(change, EVENT_UPDATE);
    TRY(update_bind_values(change, &change->scope, run->syntax->assignments, clause, err));
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < change->table->column_count; i++) {
        if (clause->values[i]) {
            g_string_append_printf(list, "%sc%d = %s", list->len ? ", " : "",
                                   change->table->columns[i].id,
                                   bound_text(run, clause->values[i]));
        }
    }
    TRY(change_execute(change, statement_print(run, "UPDATE %s SET %s%s", from, list->str, where),
                       NULL, true, err));
    return change_close(change, err);
}

static void find_column(void *found, const tsql_expression *expression) {
    *(bool *)found |= expression->kind == TSQL_COLUMN;
}

// Reading the target's values needs a permission of its own.
static weft_status require_select(const row_change *change, weft_error *err) {
    const warehouse_session *session = change->run->session;
    bool reads = false;
    tsql_visit_statement(&(tsql_statement){TSQL_DELETE, .value = change->run->syntax->value,
                                           .output = change->run->syntax->output},
                         &(tsql_visitor){.expression = find_column, .data = &reads});
    for (const tsql_item *item = change->run->syntax->assignments; item; item = item->next) {
        tsql_visit_expression(item->value,
                              &(tsql_visitor){.expression = find_column, .data = &reads});
    }
    return reads ? security_require(session, "SELECT", change->table, session->frame->module, err)
                 : WEFT_OK;
}

static weft_status change_rows(statement_run *run, const char *verb, change_event event,
                               weft_error *err) {
    const tsql_statement *syntax = run->syntax;
    row_change change = change_begin(run, verb, event);
    const char *from = NULL;
    const char *limit = NULL;
    const bound_expression *condition = NULL;
    if (syntax->text) {
        return error_set(err, WEFT_UNSUPPORTED, "WHERE CURRENT OF is not supported");
    }
    TRY(change_open(&change, err));
    TRY(change_bind_target(&change, NULL, syntax->from,
                           update_column_names(run, syntax->assignments, NULL), &from, err));
    TRY(update_mark_columns(&change, syntax->assignments, err));
    TRY(change_limit(&change, &syntax->top, &limit, err));
    TRY(syntax->value ? bind_expression(&change.scope, syntax->value, &condition, err) : WEFT_OK);
    const char *where =
        condition ? statement_print(run, " WHERE %s", bound_text(run, condition)) : "";
    bool is_alone = g_strcmp0(change.row_id, "t.rowid") == 0;
    bool sets_variables = false;
    for (const tsql_item *item = syntax->assignments; item; item = item->next) {
        sets_variables |= item->variable != NULL;
    }
    TRY(is_alone ? require_select(&change, err) : WEFT_OK);
    if (is_alone && !limit[0] && !sets_variables && !change_needs_images(&change)) {
        return change_in_place(&change, from, where, err);
    }
    bool may_repeat = change.scope.source_count > 1 || !change.scope.sources[change.target].row_id;
    change_choose(&change, statement_print(run, "%s%s", from, where), NULL, may_repeat, limit);
    TRY(update_bind_values(&change, &change.scope, syntax->assignments,
                           change_add_clause(&change, event), err));
    bound_query variables;
    TRY(bind_variables(&change, &variables, err));
    TRY(change_make_images(&change, err));
    TRY(sets_variables ? assign_variables(&change, &variables, err) : WEFT_OK);
    return change_finish(&change, err);
}

weft_status modify_update(statement_run *run, weft_error *err) {
    return change_rows(run, "UPDATE", EVENT_UPDATE, err);
}

weft_status modify_delete(statement_run *run, weft_error *err) {
    return change_rows(run, "DELETE", EVENT_DELETE, err);
}

weft_status modify_truncate(statement_run *run, weft_error *err) {
    row_change change = change_begin(run, "TRUNCATE", 0);
    const catalog_object *table = NULL;
    const char *name = tsql_name_text(&run->syntax->name, run->memory);
    if (run->syntax->options) {
        return error_set(err, WEFT_UNSUPPORTED, "TRUNCATE TABLE of partitions is not supported");
    }
    TRY(change_open(&change, err));
    TRY(bind_object(&change.scope, &run->syntax->name, &table, err));
    if (!table || table->kind != CATALOG_TABLE || table->name[0] == '@') {
        return table ? REFUSE(err, 4708,
                              "Could not truncate object '%s' because it is not a table.", name)
                     : REFUSE(err, 4701,
                              "Cannot find the object \"%s\" because it does not exist or you do "
                              "not have permissions.",
                              name);
    }
    TRY(security_require(run->session, "ALTER", table, NULL, err));
    TRY(change_set_table(&change, table, err));
    for (guint i = 0; i < change.dependents->len; i++) {
        const catalog_object *child = change.dependents->pdata[i];
        for (size_t j = 0; child->id != table->id && j < child->constraint_count; j++) {
            if (child->constraints[j].referenced_table == table->id &&
                !child->constraints[j].is_not_enforced) {
                return REFUSE(err, 4712,
                              "Cannot truncate table '%s' because it is being referenced by a "
                              "FOREIGN KEY constraint of '%s'.",
                              name, child->name);
            }
        }
    }
    TRY(modify_execute(run, NULL, err, "TRUNCATE %s", table->storage));
    run->session->row_count = 0;
    if (table_identity_column(table) < 0) {
        return WEFT_OK;
    }
    g_autoptr(json_object) details = json_copy(table->details);
    catalog_object emptied = *table;
    emptied.details = details;
    store_restart_counter(details, NULL, false);
    return catalog_put(run->session->store, &emptied, NULL, err);
}
