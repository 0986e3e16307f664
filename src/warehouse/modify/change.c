// The general way to change rows: choose them, work out their images, and write those to the table.
// A foreign key's action is one more change of this kind, chosen by the images of the first.
#include "warehouse/modify/internal.h"

change_clause *change_add_clause(row_change *change, change_event event) {
    arena *memory = change->run->memory;
    change_clause *clauses = ARENA_NEW(memory, change_clause, change->clause_count + 1);
    for (size_t i = 0; i < change->clause_count; i++) {
        clauses[i] = change->clauses[i];
    }
    change->clauses = clauses;
    clauses[change->clause_count] = (change_clause){
        event, ARENA_NEW(memory, const bound_expression *, change->table->column_count)};
    return &clauses[change->clause_count++];
}

// Whether anything reads the values that the rows had.
static bool needs_old_values(const row_change *change) {
    bool needs = change->output || change->is_instead;
    for (guint i = 0; i < change->dependents->len; i++) {
        const catalog_object *dependent = change->dependents->pdata[i];
        needs |= trigger_is_due(change, dependent, change->events, false);
        for (size_t j = 0; j < dependent->constraint_count; j++) {
            needs |= check_events_for(change, &dependent->constraints[j]) != 0;
        }
    }
    return needs;
}

bool change_needs_images(const row_change *change) {
    return needs_old_values(change) || check_is_needed(change);
}

void change_choose(row_change *change, const char *from, const char *clause, bool may_repeat,
                   const char *limit) {
    statement_run *run = change->run;
    g_autoptr(GString) items = g_string_new(NULL);
    bound_source *sources = ARENA_NEW(run->memory, bound_source, change->scope.source_count);
    for (size_t i = 0; i < change->scope.source_count; i++) {
        const bound_column *columns = change->scope.sources[i].columns;
        sources[i] = change->scope.sources[i];
        sources[i].columns = ARENA_NEW(run->memory, bound_column, sources[i].column_count);
        for (size_t j = 0; j < sources[i].column_count; j++, change->carried++) {
            g_string_append_printf(items, ", %s AS x%zu", bound_text(run, columns[j].value),
                                   change->carried);
            sources[i].columns[j] = columns[j];
            sources[i].columns[j].value =
                bound_alias(run, statement_print(run, "u.x%zu", change->carried), columns[j].value);
        }
    }
    change->scope.sources = sources;
    const char *row_id = change->row_id ? change->row_id : "0";
    // Where the target is on the outer side of a join, a row without one changes nothing.
    const char *condition = clause ? "k" : "r";
    change->chosen = statement_print(
        run, "SELECT %s* FROM (SELECT %s AS r, %s AS k%s FROM %s) WHERE %s IS NOT NULL",
        may_repeat && change->row_id ? "DISTINCT ON (r) " : "", row_id, clause ? clause : "0",
        items->str, from, condition);
    change->chosen =
        limit[0] ? statement_print(run, "FROM (%s)%s", change->chosen, limit) : change->chosen;
}

// SQL for the value that a column had. Unless the target shows it, that is in the table, as `b`.
static const char *old_value(const row_change *change, size_t index, bool *reads_table) {
    const bound_source *target = &change->scope.sources[change->target];
    const catalog_column *column = &change->table->columns[index];
    for (size_t i = 0; i < target->column_count; i++) {
        const bound_column *shown = &target->columns[i];
        if (change->row_id
                ? shown->stored && shown->stored->id == column->id &&
                      g_strcmp0(shown->row_id, change->row_id) == 0
                : catalog_names_match(change->run->session->store, shown->name, column->name)) {
            return bound_text(change->run, shown->value);
        }
    }
    *reads_table = true;
    return statement_print(change->run, "b.c%d", column->id);
}

static void print_new_value(const row_change *change, size_t index, GString *sql,
                            bool *reads_table) {
    bool has_cases = change->clause_count > 1;
    g_string_append(sql, has_cases ? ", CASE u.k" : ", ");
    for (size_t k = 0; k < change->clause_count; k++) {
        const change_clause *clause = &change->clauses[k];
        if (has_cases) {
            g_string_append_printf(sql, " WHEN %zu THEN ", k);
        }
        if (clause->values[index]) {
            g_string_append(sql, bound_text(change->run, clause->values[index]));
        } else if (clause->event == EVENT_UPDATE) {
            g_string_append(sql, old_value(change, index, reads_table));
        } else {
            g_string_append(sql, "NULL::");
            duck_write_type(sql, tsql_type_field(change->table->columns[index].type));
        }
    }
    g_string_append_printf(sql, "%s AS c%d", has_cases ? " END" : "",
                           change->table->columns[index].id);
}

static void drop_images(void *data) {
    const row_change *change = data;
    g_auto(weft_error) ignored = {0};
    g_autofree char *sql = g_strconcat("DROP TABLE IF EXISTS ", change->images, NULL);
    G_GNUC_UNUSED weft_status status =
        duck_execute_to_end(store_duck(change->run->session->store), sql, &ignored);
}

weft_status change_keep_images(row_change *change, const char *sql, weft_error *err) {
    static int last_number;
    statement_run *run = change->run;
    change->images = statement_print(run, "temp.w%u", (guint)g_atomic_int_add(&last_number, 1));
    change->keeps_images = true;
    TRY(modify_execute(run, &change->count, err, "CREATE TEMP TABLE %s AS %s", change->images,
                       sql));
    statement_keep(run, memcpy(ARENA_NEW(run->memory, row_change, 1), change, sizeof *change),
                   drop_images);
    return WEFT_OK;
}

weft_status change_make_images(row_change *change, weft_error *err) {
    const catalog_object *table = change->table;
    bool wants_old = needs_old_values(change);
    bool wants_all = change_needs_images(change) || (change->events & EVENT_INSERT);
    bool reads_table = false;
    g_autoptr(GString) sql = g_string_new("SELECT u.r, u.k");
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].computed && (wants_all || change->is_set[i])) {
            print_new_value(change, i, sql, &reads_table);
        }
        if (!table->columns[i].computed && wants_old) {
            g_string_append_printf(sql, ", %s AS c%d", old_value(change, i, &reads_table),
                                   OLD_IDS + table->columns[i].id);
        }
    }
    for (size_t i = 0; change->output && i < change->carried; i++) {
        g_string_append_printf(sql, ", u.x%zu", i);
    }
    g_string_append_printf(sql, "%s FROM (%s) AS u", change->extras ? change->extras : "",
                           change->chosen);
    if (reads_table) {
        g_string_append_printf(sql, " LEFT JOIN %s AS b ON b.rowid = u.r", table->storage);
    }
    if (wants_all || change->extras || strcmp(change->verb, "MERGE") == 0) {
        return change_keep_images(change, sql->str, err);
    }
    change->images = statement_print(change->run, "(%s)", sql->str);
    return WEFT_OK;
}

const char *change_images_of(const row_change *change, unsigned events) {
    g_autoptr(GString) clauses = g_string_new(NULL);
    for (size_t k = 0; k < change->clause_count; k++) {
        if (change->clauses[k].event & events) {
            g_string_append_printf(clauses, ", %zu", k);
        }
    }
    return statement_print(change->run,
                           (change->events & ~events) ? "(FROM %s WHERE k IN (-1%s))" : "(FROM %s)",
                           change->images, clauses->str);
}

weft_status change_bind_image(const row_change *change, bool is_old, const char *alias,
                              bound_source *out, weft_error *err) {
    arena *memory = change->run->memory;
    catalog_object *table = ARENA_NEW(memory, catalog_object, 1);
    catalog_column *columns = ARENA_NEW(memory, catalog_column, change->table->column_count);
    *table = *change->table;
    table->columns = columns;
    for (size_t i = 0; i < table->column_count; i++) {
        columns[i] = change->table->columns[i];
        columns[i].id += is_old ? OLD_IDS : 0;
        columns[i].nullable |= change->is_instead || strcmp(change->verb, "MERGE") == 0;
        columns[i].has_trailing_blanks |= change->is_instead || change->has_blanks[i];
    }
    TRY(bind_table_row(&(binder_scope){.run = change->run}, table, alias, out, err));
    out->table = change->table;
    return WEFT_OK;
}

const char *change_stored_columns(statement_run *run, const catalog_object *table) {
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].computed) {
            g_string_append_printf(list, "%sc%d", list->len ? ", " : "", table->columns[i].id);
        }
    }
    return statement_print(run, "%s", list->str);
}

static weft_status write_event(const row_change *change, change_event event, int64_t *count,
                               weft_error *err) {
    statement_run *run = change->run;
    const catalog_object *table = change->table;
    const char *images = change_images_of(change, event);
    if (event == EVENT_DELETE) {
        return modify_execute(run, count, err, "DELETE FROM %s WHERE rowid IN (SELECT r FROM %s)",
                              table->storage, images);
    }
    if (event == EVENT_INSERT) {
        const char *columns = change_stored_columns(run, table);
        return modify_execute(run, count, err, "INSERT INTO %s (%s) SELECT %s FROM %s",
                              table->storage, columns, columns, images);
    }
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < table->column_count; i++) {
        if (change->is_set[i]) {
            g_string_append_printf(list, "%sc%d = w.c%d", list->len ? ", " : "",
                                   table->columns[i].id, table->columns[i].id);
        }
    }
    *count = change->count; // Where only variables are set.
    return list->len == 0 ? WEFT_OK
                          : modify_execute(run, count, err,
                                           "UPDATE %s AS z SET %s FROM %s AS w WHERE z.rowid = w.r",
                                           table->storage, list->str, images);
}

static weft_status bind_followers(row_change *follow, const catalog_constraint *foreign,
                                  tsql_foreign_action action, weft_error *err) {
    change_clause *clause = change_add_clause(follow, follow->events);
    const bound_source *renewed = &follow->scope.sources[1];
    for (size_t i = 0; follow->events == EVENT_UPDATE && i < foreign->count; i++) {
        size_t index = (size_t)table_column_by_id(follow->table, foreign->columns[i]);
        const bound_expression *value = NULL;
        if (action == TSQL_CASCADE) {
            value =
                renewed->columns[table_column_by_id(renewed->table, foreign->referenced_columns[i])]
                    .value;
        } else if (action == TSQL_SET_NULL) {
            value = bound_constant(follow->run, (tsql_value){.is_null = true});
        }
        TRY(change_store(follow, index, value, &value, err));
        clause->values[index] = change_watch(follow, index, value, false);
        follow->is_set[index] = true;
    }
    return WEFT_OK;
}

static weft_status cascade(row_change *change, const catalog_object *child,
                           const catalog_constraint *foreign, change_event event, weft_error *err) {
    statement_run *run = change->run;
    tsql_foreign_action action = event == EVENT_DELETE ? foreign->on_delete : foreign->on_update;
    if (action == TSQL_NO_ACTION) {
        return WEFT_OK;
    }
    row_change *follow = ARENA_NEW(run->memory, row_change, 1);
    *follow = change_begin(run, change->verb, action == TSQL_CASCADE ? event : EVENT_UPDATE);
    TRY(change_set_table(follow, catalog_by_id(run->session->store, child->id), err));
    follow->is_instead = false;
    bound_source sources[] = {follow->scope.sources[0], {.column_count = 0}};
    bound_source old;
    const char *referred = NULL;
    const char *refers = NULL;
    TRY(change_bind_image(change, false, "p", &sources[1], err));
    TRY(change_bind_image(change, true, "p", &old, err));
    TRY(check_bind_link(run, foreign, &sources[0], &old, &referred, err));
    TRY(check_bind_link(run, foreign, &sources[0], &sources[1], &refers, err));
    follow->scope.sources = sources;
    follow->scope.source_count = ARRAY_LENGTH(sources);
    change_choose(follow,
                  statement_print(run, "%s AS t JOIN %s AS p ON %s WHERE %s OR (%s) IS NOT TRUE",
                                  child->storage, change_images_of(change, event), referred,
                                  action == TSQL_CASCADE ? "true" : "false", refers),
                  NULL, false, "");
    TRY(bind_followers(follow, foreign, action, err));
    TRY(change_make_images(follow, err));
    TRY(change_apply(follow, err));
    if (follow->count > 0) {
        follow->next = change->cascades;
        change->cascades = follow;
    }
    return WEFT_OK;
}

weft_status change_apply(row_change *change, weft_error *err) {
    int64_t total = 0;
    for (unsigned event = EVENT_DELETE; event >= EVENT_INSERT; event >>= 1) {
        int64_t count = 0;
        if ((change->events & event) && (!change->keeps_images || change->count > 0)) {
            TRY(write_event(change, event, &count, err));
        }
        total += count;
    }
    change->count = total;
    TRY(change_note_blanks(change, err));
    for (guint i = 0; total > 0 && i < change->dependents->len; i++) {
        const catalog_object *child = change->dependents->pdata[i];
        for (size_t j = 0; j < child->constraint_count; j++) {
            unsigned events = check_events_for(change, &child->constraints[j]);
            for (unsigned event = EVENT_DELETE; event >= EVENT_UPDATE; event >>= 1) {
                TRY(events & event ? cascade(change, child, &child->constraints[j], event, err)
                                   : WEFT_OK);
            }
        }
    }
    return WEFT_OK;
}
