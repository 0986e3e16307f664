// What follows from a change: its OUTPUT clauses, its triggers, and the session's counts.
#include "warehouse/modify/internal.h"

static const char *const event_names[] = {
    [EVENT_INSERT] = "INSERT", [EVENT_UPDATE] = "UPDATE", [EVENT_DELETE] = "DELETE"};

// RECURSIVE_TRIGGERS is off, so what a trigger does never fires the same one at once.
static bool is_running(const warehouse_session *session, const catalog_object *trigger) {
    const warehouse_frame *frame = session->frame;
    while (frame && !(frame->module && frame->module->kind == CATALOG_TRIGGER)) {
        frame = frame->caller;
    }
    return frame && frame->module->id == trigger->id;
}

bool trigger_is_due(const row_change *change, const catalog_object *object, unsigned events,
                    bool is_instead) {
    if (object->kind != CATALOG_TRIGGER || json_flag(object->details, "disabled", false) ||
        (tsql_find_option(object->syntax->options, "INSTEAD OF") != NULL) != is_instead ||
        is_running(change->run->session, object)) {
        return false;
    }
    for (unsigned event = EVENT_INSERT; event <= EVENT_DELETE; event <<= 1) {
        if ((events & event) && tsql_find_option(object->syntax->options, event_names[event])) {
            return true;
        }
    }
    return false;
}

// `inserted` or `deleted`, for one event.
static const catalog_object *logical_table(const row_change *change, change_event event,
                                           bool is_old) {
    statement_run *run = change->run;
    const catalog_object *table = change->table;
    bool is_empty = event == (is_old ? EVENT_INSERT : EVENT_DELETE);
    catalog_column *columns = ARENA_NEW(run->memory, catalog_column, table->column_count);
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < table->column_count; i++) {
        columns[i] = table->columns[i];
        columns[i].nullable |= change->is_instead;
        columns[i].has_trailing_blanks |= change->is_instead;
        if (!columns[i].computed) {
            g_string_append_printf(list, "c%d AS c%d, ",
                                   columns[i].id + (is_old && !is_empty ? OLD_IDS : 0),
                                   columns[i].id);
        }
    }
    catalog_object *logical = ARENA_NEW(run->memory, catalog_object, 1);
    *logical =
        (catalog_object){table->id,
                         CATALOG_TABLE,
                         NULL,
                         is_old ? "deleted" : "inserted",
                         .storage = statement_print(run, "(SELECT %s0 AS rowid FROM %s)", list->str,
                                                    change_images_of(change, is_empty ? 0 : event)),
                         .column_count = table->column_count,
                         .columns = columns};
    return logical;
}

static weft_status fire_triggers(const row_change *change, weft_error *err) {
    statement_run *run = change->run;
    for (const row_change *follow = change->cascades; follow; follow = follow->next) {
        TRY(fire_triggers(follow, err));
    }
    for (unsigned event = EVENT_INSERT; event <= EVENT_DELETE; event <<= 1) {
        for (guint i = 0; i < change->dependents->len; i++) {
            const catalog_object *trigger = change->dependents->pdata[i];
            if (!trigger_is_due(change, trigger, event & change->events, change->is_instead)) {
                continue;
            }
            bool *is_set = ARENA_NEW(run->memory, bool, change->table->column_count);
            for (size_t j = 0; j < change->table->column_count; j++) {
                is_set[j] = event == EVENT_INSERT || (event == EVENT_UPDATE && change->is_set[j]);
            }
            run->session->row_count = change->count;
            TRY(procedure_fire_trigger(run, trigger, logical_table(change, event, false),
                                       logical_table(change, event, true), is_set, err));
        }
    }
    return WEFT_OK;
}

static bound_source action_source(const row_change *change) {
    statement_run *run = change->run;
    g_autoptr(GString) sql = g_string_new("CASE u.k");
    for (size_t k = 0; k < change->clause_count; k++) {
        g_string_append_printf(sql, " WHEN %zu THEN '%s'", k,
                               event_names[change->clauses[k].event]);
    }
    tsql_type type = {TSQL_TYPE_NVARCHAR, 10, 0, run->session->collation};
    bound_column *column = ARENA_NEW(run->memory, bound_column, 1);
    *column = (bound_column){
        "$action", bound_sql(run, type, false, statement_print(run, "%s END", sql->str), 0, NULL)};
    return (bound_source){.column_count = 1, .columns = column};
}

// Through a view, `inserted` and `deleted` have the view's columns.
static weft_status bind_shown_image(const row_change *change, bool is_old, bound_source *out,
                                    weft_error *err) {
    const bound_source *target = &change->scope.sources[change->target];
    bound_source image;
    TRY(change_bind_image(change, is_old, "u", &image, err));
    *out = (bound_source){{.object = is_old ? "deleted" : "inserted"},
                          0,
                          ARENA_NEW(change->run->memory, bound_column, target->column_count)};
    for (size_t i = 0; i < target->column_count; i++) {
        g_auto(weft_error) not_stored = {0};
        size_t index = 0;
        if (change_column_at(change, i, &index, &not_stored) == WEFT_OK) {
            out->columns[out->column_count++] =
                (bound_column){target->columns[i].name, image.columns[index].value};
        } else if (is_old) {
            out->columns[out->column_count++] = target->columns[i];
        }
    }
    return WEFT_OK;
}

static weft_status bind_output(const row_change *change, const tsql_item *items, bound_query *out,
                               weft_error *err) {
    statement_run *run = change->run;
    bound_source *sources = ARENA_NEW(run->memory, bound_source, change->scope.source_count + 2);
    binder_scope scope = {.run = run, .sources = sources};
    bool is_merge = strcmp(change->verb, "MERGE") == 0;
    if (is_merge || change->events != EVENT_DELETE) {
        TRY(bind_shown_image(change, false, &sources[scope.source_count++], err));
    }
    if (is_merge || change->events != EVENT_INSERT) {
        TRY(bind_shown_image(change, true, &sources[scope.source_count++], err));
    }
    for (size_t i = 0; i < change->scope.source_count; i++) {
        if (i != change->target) {
            sources[scope.source_count++] = change->scope.sources[i];
        }
    }
    if (is_merge) {
        sources[scope.source_count++] = action_source(change);
    }
    *out = (bound_query){0};
    TRY(bind_items(&scope, items, &out->columns, &out->column_count, err));
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < out->column_count; i++) {
        bound_column *column = &out->columns[i];
        g_string_append_printf(list, "%s%s AS c%zu", i ? ", " : "", bound_text(run, column->value),
                               i);
        *column = (bound_column){column->name,
                                 bound_alias(run, statement_print(run, "c%zu", i), column->value)};
    }
    out->sql = statement_print(run, "SELECT %s FROM %s AS u", list->str, change->images);
    return WEFT_OK;
}

static weft_status send_output(const row_change *change, const tsql_output *output,
                               weft_error *err) {
    statement_run *run = change->run;
    bound_query rows;
    TRY(bind_output(change, output->items, &rows, err));
    if (output->into.object) {
        const catalog_object *table = NULL;
        TRY(bind_object(&change->scope, &output->into, &table, err));
        return table ? modify_insert_query(run, table, output->columns, &rows, err)
                     : change_refuse_missing(change, &output->into, err);
    }
    for (guint i = 0; i < change->dependents->len; i++) {
        if (trigger_is_due(change, change->dependents->pdata[i], change->events,
                           change->is_instead)) {
            return REFUSE(
                err, 334,
                "The target table '%s' of the DML statement cannot have any enabled triggers if "
                "the statement contains an OUTPUT clause without INTO clause.",
                table_label(run, change->table));
        }
    }
    return procedure_send_rows(run, &rows, err);
}

weft_status change_finish(row_change *change, weft_error *err) {
    if (!change->is_instead) {
        TRY(change_apply(change, err));
        TRY(check_images(change, err));
    }
    for (const tsql_output *output = change->output; output; output = output->next) {
        TRY(send_output(change, output, err));
    }
    TRY(change_close(change, err));
    TRY(fire_triggers(change, err));
    change->run->session->row_count = change->count;
    return WEFT_OK;
}

weft_status change_close(row_change *change, weft_error *err) {
    warehouse_session *session = change->run->session;
    session->row_count = change->count;
    if ((change->events & EVENT_INSERT) && change->count > 0 &&
        (change->events == EVENT_INSERT || !change->identity.is_null)) {
        session->identity = session->frame->scope_identity = change->identity;
    }
    return change->table->name[0] == '@' && !change->run->owns_transaction
               ? store_keep_rows(session->store, change->table, err)
               : WEFT_OK;
}
