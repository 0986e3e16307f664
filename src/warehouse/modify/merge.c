// MERGE: one join of the target and the source, in which each row takes the first WHEN that fits.
#include "warehouse/modify/internal.h"

static change_event event_of(const tsql_merge_action *action) {
    return action->then == TSQL_THEN_INSERT   ? EVENT_INSERT
           : action->then == TSQL_THEN_UPDATE ? EVENT_UPDATE
                                              : EVENT_DELETE;
}

// A WHEN sees only the side that has a row. The target is the first source.
static binder_scope scope_for(const row_change *change, const tsql_merge_action *action) {
    binder_scope scope = change->scope;
    if (action->when == TSQL_NOT_MATCHED_BY_TARGET) {
        scope.sources++;
        scope.source_count--;
    } else if (action->when == TSQL_NOT_MATCHED_BY_SOURCE) {
        scope.source_count = 1;
    }
    return scope;
}

static weft_status check_actions(const tsql_merge_action *actions, weft_error *err) {
    for (const tsql_merge_action *action = actions; action; action = action->next) {
        for (const tsql_merge_action *later = action->next; later; later = later->next) {
            if (later->when == action->when && later->then == action->then) {
                return REFUSE(err, 10714,
                              "An action cannot appear more than once in the same kind of WHEN "
                              "clause of a MERGE statement.");
            }
            if (later->when == action->when && !action->condition) {
                return REFUSE(err, 5324,
                              "In a MERGE statement, a WHEN clause cannot appear after one of its "
                              "kind with no search condition.");
            }
        }
        for (const tsql_item *item = action->assignments; item; item = item->next) {
            if (item->variable) {
                return error_set(err, WEFT_UNSUPPORTED,
                                 "setting a variable in a MERGE is not supported");
            }
        }
    }
    return WEFT_OK;
}

static void allow_nulls(statement_run *run, const bound_source *sources, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < sources[i].column_count; j++) {
            sources[i].columns[j].value = bound_nullable(run, sources[i].columns[j].value);
        }
    }
}

static weft_status choose_rows(row_change *change, const char *target, weft_error *err) {
    statement_run *run = change->run;
    const char *source = NULL;
    const char *limit = NULL;
    const bound_expression *on = NULL;
    TRY(bind_from(&change->scope, run->syntax->from, &source, err));
    TRY(bind_expression(&change->scope, run->syntax->value, &on, err));
    TRY(change_limit(change, &run->syntax->top, &limit, err));
    const char *has_target = change->row_id ? change->row_id : "has_target";
    bool keeps[] = {[TSQL_NOT_MATCHED_BY_TARGET] = false, [TSQL_NOT_MATCHED_BY_SOURCE] = false};
    g_autoptr(GString) clause = g_string_new("CASE");
    size_t k = 0;
    for (const tsql_merge_action *action = run->syntax->actions; action;
         action = action->next, k++) {
        binder_scope scope = scope_for(change, action);
        const bound_expression *condition = NULL;
        TRY(action->condition ? bind_expression(&scope, action->condition, &condition, err)
                              : WEFT_OK);
        g_string_append_printf(clause,
                               " WHEN %s IS %sNULL AND has_source IS %sNULL AND %s THEN %zu",
                               has_target, action->when == TSQL_NOT_MATCHED_BY_TARGET ? "" : "NOT ",
                               action->when == TSQL_NOT_MATCHED_BY_SOURCE ? "" : "NOT ",
                               condition ? bound_text(run, condition) : "true", k);
        keeps[action->when] = true;
    }
    g_string_append(clause, " END");
    const char *join = keeps[TSQL_NOT_MATCHED_BY_TARGET]
                           ? (keeps[TSQL_NOT_MATCHED_BY_SOURCE] ? "FULL" : "RIGHT")
                           : (keeps[TSQL_NOT_MATCHED_BY_SOURCE] ? "LEFT" : "INNER");
    target = change->row_id
                 ? target
                 : statement_print(run, "(%s CROSS JOIN (SELECT true AS has_target))", target);
    change_choose(change,
                  statement_print(run,
                                  "%s %s JOIN (%s CROSS JOIN (SELECT true AS has_source)) ON %s",
                                  target, join, source, bound_text(run, on)),
                  clause->str, false, limit);
    return WEFT_OK;
}

static weft_status bind_insert(row_change *change, const tsql_merge_action *action,
                               weft_error *err) {
    const catalog_object *table = change->table;
    binder_scope scope = scope_for(change, action);
    size_t count = action->values ? action->values->count : 0;
    size_t *map = NULL;
    TRY(insert_map_columns(change, action->columns, count, true, &map, err));
    const bound_expression **values = change_add_clause(change, EVENT_INSERT)->values;
    for (size_t i = 0; i < count; i++) {
        TRY(change_bind_value(change, &scope, map[i], action->values->arguments[i], &values[map[i]],
                              err));
    }
    const char *ordinal = statement_print(
        change->run, "count(CASE WHEN u.k = %zu THEN 1 END) OVER (ROWS UNBOUNDED PRECEDING)",
        change->clause_count - 1);
    for (size_t i = 0; i < table->column_count; i++) {
        if (!values[i] && !table->columns[i].computed) {
            TRY(table->columns[i].is_identity
                    ? change_bind_identity(change, ordinal, &values[i], err)
                    : change_bind_value(change, &scope, i, NULL, &values[i], err));
        }
    }
    return WEFT_OK;
}

static weft_status bind_clauses(row_change *change, weft_error *err) {
    for (const tsql_merge_action *action = change->run->syntax->actions; action;
         action = action->next) {
        binder_scope scope = scope_for(change, action);
        TRY(update_mark_columns(change, action->assignments, err));
        TRY(action->then == TSQL_THEN_INSERT
                ? bind_insert(change, action, err)
                : update_bind_values(change, &scope, action->assignments,
                                     change_add_clause(change, event_of(action)), err));
    }
    return WEFT_OK;
}

static weft_status check_repeats(const row_change *change, weft_error *err) {
    int64_t repeats = 0;
    if (change->row_id && (change->events & EVENT_UPDATE) && change->count > 1) {
        TRY(modify_execute(change->run, &repeats, err,
                           "SELECT count(*) FROM (SELECT r FROM %s WHERE r IS NOT NULL GROUP BY r "
                           "HAVING count(*) > 1) "
                           "WHERE r IN (SELECT r FROM %s)",
                           change->images, change_images_of(change, EVENT_UPDATE)));
    }
    return repeats == 0
               ? WEFT_OK
               : REFUSE(err, 8672,
                        "The MERGE statement attempted to UPDATE or DELETE the same row more than "
                        "once. This happens when a target row matches more than one source row.");
}

static weft_status settle_identity(row_change *change, weft_error *err) {
    if (!(change->events & EVENT_INSERT) || change->is_instead ||
        table_identity_column(change->table) < 0) {
        return WEFT_OK;
    }
    const char *inserted = change_images_of(change, EVENT_INSERT);
    int64_t count = 0;
    if (!change->has_fresh_identity) {
        return change_pass_identities(change, inserted, err);
    }
    TRY(modify_execute(change->run, &count, err, "SELECT count(*) FROM %s", inserted));
    return change_take_identities(change, count, err);
}

weft_status modify_merge(statement_run *run, weft_error *err) {
    const tsql_statement *syntax = run->syntax;
    row_change change = change_begin(run, "MERGE", 0);
    const tsql_word *columns = NULL;
    const char *target = NULL;
    for (const tsql_merge_action *action = syntax->actions; action; action = action->next) {
        change.events |= event_of(action);
        columns =
            update_column_names(run, action->assignments, columns ? columns : action->columns);
    }
    TRY(check_actions(syntax->actions, err));
    TRY(change_open(&change, err));
    TRY(change_bind_target(&change, syntax->text, NULL, columns, &target, err));
    if (g_strcmp0(change.row_id, "t.rowid") == 0) {
        TRY(security_require(run->session, "SELECT", change.table, run->session->frame->module,
                             err));
    }
    TRY(choose_rows(&change, target, err));
    TRY(bind_clauses(&change, err));
    TRY(change_make_images(&change, err));
    TRY(check_repeats(&change, err));
    TRY(settle_identity(&change, err));
    allow_nulls(run, change.scope.sources, change.scope.source_count); // For OUTPUT.
    return change_finish(&change, err);
}
