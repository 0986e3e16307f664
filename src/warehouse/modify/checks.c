// Constraints, checked after the rows are written, as T-SQL does at the end of a statement. Keys
// are compared under their columns' collations, and two nulls are the same key.
#include "warehouse/modify/internal.h"

enum { KEY_SEVERITY = 14, LONGEST_SHOWN_KEY = 200 };

static const bound_expression *value_of(const bound_source *row, int id) {
    return row->columns[table_column_by_id(row->table, id)].value;
}

static bool sets_any(const row_change *change, const int *ids, size_t count) {
    for (size_t i = 0; i < count; i++) {
        int index = table_column_by_id(change->table, ids[i]);
        if (change->is_set[index] || change->table->columns[index].computed) {
            return true;
        }
    }
    return false;
}

// Only a reseed can bring the identity back to values that it has given.
static bool has_fresh_key(const row_change *change, const catalog_constraint *key) {
    const catalog_object *table = change->table;
    bool is_fresh = change->has_fresh_identity && !json_member(table->details, "restart");
    for (size_t i = 0; is_fresh && i < key->count; i++) {
        if (table->columns[table_column_by_id(table, key->columns[i])].is_identity) {
            return true;
        }
    }
    return false;
}

static bool may_break(const row_change *change, const catalog_constraint *constraint) {
    if (constraint->is_disabled || constraint->kind > TSQL_CHECK) {
        return false;
    }
    bool is_key = constraint->kind <= TSQL_UNIQUE;
    return ((change->events & EVENT_INSERT) && !(is_key && has_fresh_key(change, constraint))) ||
           ((change->events & EVENT_UPDATE) &&
            ((is_key && constraint->text) ||
             sets_any(change, constraint->columns, constraint->count)));
}

bool check_is_needed(const row_change *change) {
    for (size_t i = 0; i < change->table->constraint_count; i++) {
        if (may_break(change, &change->table->constraints[i])) {
            return true;
        }
    }
    return false;
}

unsigned check_events_for(const row_change *change, const catalog_constraint *foreign) {
    if (foreign->referenced_table != change->table->id || foreign->is_disabled) {
        return 0;
    }
    bool changes_key = sets_any(change, foreign->referenced_columns, foreign->count);
    return change->events & (EVENT_DELETE | (changes_key ? EVENT_UPDATE : 0));
}

static weft_status bind_text(statement_run *run, const char *text, const bound_source *row,
                             const bound_expression **out, weft_error *err) {
    tsql_expression *syntax = NULL;
    TRY(tsql_parse_expression(text, true, run->memory, &syntax, err));
    return bind_expression(&(binder_scope){run, NULL, 1, row, row->table}, syntax, out, err);
}

static const char *key_text(statement_run *run, const bound_source *row, int id) {
    return bound_text(run, bound_equality_key(run, value_of(row, id)));
}

// A unique key, with the table's rows as `o`.
typedef struct {
    const catalog_constraint *key;
    bound_source row;
    const char *filter; // SQL for the rows that it covers.
    const char *list;   // Of what is compared.
} bound_key;

static weft_status bind_key(statement_run *run, const catalog_constraint *key,
                            const bound_source *row, bound_key *out, weft_error *err) {
    const bound_expression *filter = NULL;
    if (key->text) {
        TRY(bind_text(run, key->text, row, &filter, err));
    }
    *out = (bound_key){key, *row, filter ? bound_text(run, filter) : "true", ""};
    for (size_t i = 0; i < key->count; i++) {
        out->list = statement_print(run, "%s%s%s", out->list, i ? ", " : "",
                                    key_text(run, row, key->columns[i]));
    }
    return WEFT_OK;
}

static weft_status bind_stored_key(statement_run *run, const catalog_object *table,
                                   const catalog_constraint *key, bound_key *out, weft_error *err) {
    bound_source stored;
    TRY(bind_table_row(&(binder_scope){.run = run}, table, "o", &stored, err));
    return bind_key(run, key, &stored, out, err);
}

static const char *same_key(statement_run *run, const bound_key *key, const bound_source *other) {
    const char *sql = "true";
    for (size_t i = 0; i < key->key->count; i++) {
        int id = key->key->columns[i];
        sql = statement_print(run, "%s AND (%s %s %s)", sql, key_text(run, &key->row, id),
                              value_of(other, id)->nullable ? "IS NOT DISTINCT FROM" : "=",
                              key_text(run, other, id));
    }
    return sql;
}

static weft_status show_key(statement_run *run, const bound_key *key, const char *rows,
                            const char **out, weft_error *err) {
    tsql_type text = {TSQL_TYPE_NVARCHAR, TSQL_MAX_SIZE, 0, run->session->collation};
    g_autoptr(GString) parts = g_string_new(NULL);
    for (size_t i = 0; i < key->key->count; i++) {
        const bound_expression *value = value_of(&key->row, key->key->columns[i]);
        TRY(bind_convert(run, value, text, CONVERT_EXPLICITLY, &value, err));
        g_string_append_printf(parts, ", coalesce(arg_max(%s, o.rowid), '<NULL>')",
                               bound_text(run, value));
    }
    bound_column column = {.value = bound_sql(run, text, false, "c0", 0, NULL)};
    bound_query query = {
        statement_print(
            run,
            "SELECT left(concat_ws(', '%s), %d) AS c0 %s GROUP BY %s HAVING count(*) > 1 LIMIT 1",
            parts->str, LONGEST_SHOWN_KEY, rows, key->list),
        1, &column};
    tsql_value *shown = NULL;
    TRY(modify_read_row(run, &query, &shown, err));
    *out = shown ? shown->bytes.data : "";
    return WEFT_OK;
}

static weft_status refuse_key(statement_run *run, const char *verb, const bound_key *key,
                              const char *rows, weft_error *err) {
    const catalog_constraint *constraint = key->key;
    const char *table = table_label(run, key->row.table);
    const char *value = NULL;
    TRY(show_key(run, key, rows, &value, err));
    if (strcmp(verb, "ALTER TABLE") == 0) {
        return REFUSE(
            err, 1505,
            "The CREATE UNIQUE INDEX statement terminated because a duplicate key was found for "
            "the object name '%s' and the index name '%s'. The duplicate key value is (%s).",
            table, constraint->name, value);
    }
    if (constraint->is_index) {
        tsql_error(err, WEFT_INVALID, 2601,
                   "Cannot insert duplicate key row in object '%s' with unique index '%s'. The "
                   "duplicate key value is (%s).",
                   table, constraint->name, value);
    } else {
        tsql_error(err, WEFT_INVALID, 2627,
                   "Violation of %s KEY constraint '%s'. Cannot insert duplicate key in object "
                   "'%s'. The duplicate key value is (%s).",
                   constraint->kind == TSQL_PRIMARY_KEY ? "PRIMARY" : "UNIQUE", constraint->name,
                   table, value);
    }
    err->server.severity = KEY_SEVERITY;
    return WEFT_INVALID;
}

static weft_status check_key(const row_change *change, const catalog_constraint *constraint,
                             const checked_rows *rows, weft_error *err) {
    statement_run *run = change->run;
    bound_key key;
    TRY(bind_stored_key(run, change->table, constraint, &key, err));
    const char *match = rows->is_whole_table ? "true" : same_key(run, &key, &rows->row);
    if (rows->from && !rows->is_whole_table) {
        match = statement_print(run, "EXISTS (FROM %s AS n WHERE %s)", rows->from, match);
    }
    const char *rivals = statement_print(run, "FROM %s AS o WHERE %s AND %s",
                                         change->table->storage, key.filter, match);
    int64_t most = 0;
    TRY(rows->from ? modify_execute(run, &most, err,
                                    "SELECT count(*) %s GROUP BY %s HAVING count(*) > 1 LIMIT 1",
                                    rivals, key.list)
                   : modify_execute(run, &most, err, "SELECT count(*) %s", rivals));
    return most > 1 ? refuse_key(run, change->verb, &key, rivals, err) : WEFT_OK;
}

static weft_status refuse_conflict(const row_change *change, const char *kind,
                                   const catalog_constraint *constraint,
                                   const catalog_object *table, const int *columns,
                                   weft_error *err) {
    statement_run *run = change->run;
    const char *column =
        constraint->count == 1
            ? statement_print(run, ", column '%s'",
                              table->columns[table_column_by_id(table, columns[0])].name)
            : "";
    return REFUSE(err, 547,
                  "The %s statement conflicted with the %s constraint \"%s\". The conflict "
                  "occurred in database \"%s\", table \"%s\"%s.",
                  change->verb, kind, constraint->name, run->session->name, table_label(run, table),
                  column);
}

static weft_status check_condition(const row_change *change, const catalog_constraint *constraint,
                                   const checked_rows *rows, weft_error *err) {
    statement_run *run = change->run;
    const bound_expression *condition = NULL;
    int64_t broken = 0;
    TRY(bind_text(run, constraint->text, &rows->row, &condition, err));
    if (rows->from) {
        TRY(modify_execute(run, &broken, err, "SELECT count(*) FROM %s AS n WHERE NOT %s",
                           rows->from, bound_text(run, condition)));
    } else {
        tsql_value holds;
        TRY(bound_evaluate(run, condition, &holds, err));
        broken = !holds.is_null && !holds.integer;
    }
    return broken ? refuse_conflict(change, "CHECK", constraint, change->table, constraint->columns,
                                    err)
                  : WEFT_OK;
}

weft_status check_bind_link(statement_run *run, const catalog_constraint *foreign,
                            const bound_source *child, const bound_source *parent, const char **out,
                            weft_error *err) {
    *out = "true";
    for (size_t i = 0; i < foreign->count; i++) {
        const bound_expression *equal = NULL;
        TRY(bind_compare(run, "=", value_of(parent, foreign->referenced_columns[i]),
                         value_of(child, foreign->columns[i]), &equal, err));
        *out = statement_print(run, "%s AND %s", *out, bound_text(run, equal));
    }
    return WEFT_OK;
}

// SQL for the rows of the parent, as `o`, to which a child's row refers.
static weft_status bind_parents(statement_run *run, const catalog_constraint *foreign,
                                const bound_source *child, const char **out, weft_error *err) {
    const catalog_object *parent = catalog_by_id(run->session->store, foreign->referenced_table);
    bound_source row;
    TRY(bind_table_row(&(binder_scope){.run = run}, parent, "o", &row, err));
    TRY(check_bind_link(run, foreign, child, &row, out, err));
    *out = statement_print(run, "FROM %s AS o WHERE %s", parent->storage, *out);
    return WEFT_OK;
}

static weft_status check_foreign_key(const row_change *change, const catalog_constraint *foreign,
                                     const checked_rows *rows, weft_error *err) {
    statement_run *run = change->run;
    const char *is_whole = "true";
    for (size_t i = 0; i < foreign->count; i++) {
        const bound_expression *value = value_of(&rows->row, foreign->columns[i]);
        if (!rows->from && value->nullable) {
            tsql_value constant;
            TRY(bound_evaluate(run, value, &constant, err));
            if (constant.is_null) {
                return WEFT_OK;
            }
        }
        is_whole = statement_print(run, "%s AND %s IS NOT NULL", is_whole, bound_text(run, value));
    }
    const char *parents = NULL;
    int64_t count = 0;
    TRY(bind_parents(run, foreign, &rows->row, &parents, err));
    TRY(rows->from ? modify_execute(run, &count, err,
                                    "SELECT count(*) FROM %s AS n WHERE %s AND NOT EXISTS (%s)",
                                    rows->from, is_whole, parents)
                   : modify_execute(run, &count, err, "SELECT count(*) %s", parents));
    const catalog_object *parent = catalog_by_id(run->session->store, foreign->referenced_table);
    return (rows->from ? count == 0 : count > 0)
               ? WEFT_OK
               : refuse_conflict(change,
                                 parent->id == change->table->id ? "FOREIGN KEY SAME TABLE"
                                                                 : "FOREIGN KEY",
                                 foreign, parent, foreign->referenced_columns, err);
}

static weft_status check_constraint(const row_change *change, const catalog_constraint *constraint,
                                    const checked_rows *rows, weft_error *err) {
    switch (constraint->kind) {
    case TSQL_PRIMARY_KEY:
    case TSQL_UNIQUE:
        return check_key(change, constraint, rows, err);
    case TSQL_FOREIGN_KEY:
        return check_foreign_key(change, constraint, rows, err);
    case TSQL_CHECK:
        return check_condition(change, constraint, rows, err);
    default:
        return WEFT_OK;
    }
}

weft_status check_rows(const row_change *change, const checked_rows *rows, weft_error *err) {
    for (size_t i = 0; i < change->table->constraint_count; i++) {
        if (may_break(change, &change->table->constraints[i])) {
            TRY(check_constraint(change, &change->table->constraints[i], rows, err));
        }
    }
    return WEFT_OK;
}

weft_status modify_verify(statement_run *run, const catalog_object *table,
                          const catalog_constraint *constraint, weft_error *err) {
    checked_rows rows = {table->storage, .is_whole_table = true};
    TRY(bind_table_row(&(binder_scope){.run = run}, table, "n", &rows.row, err));
    return check_constraint(&(row_change){run, "ALTER TABLE", .table = table}, constraint, &rows,
                            err);
}

static weft_status check_orphans(const row_change *change, const catalog_object *child,
                                 const catalog_constraint *foreign, unsigned events,
                                 weft_error *err) {
    statement_run *run = change->run;
    bound_source row;
    bound_source old;
    const char *referred = NULL;
    const char *parents = NULL;
    int64_t orphans = 0;
    TRY(bind_table_row(&(binder_scope){.run = run}, catalog_by_id(run->session->store, child->id),
                       "n", &row, err));
    TRY(change_bind_image(change, true, "p", &old, err));
    TRY(check_bind_link(run, foreign, &row, &old, &referred, err));
    TRY(bind_parents(run, foreign, &row, &parents, err));
    TRY(modify_execute(
        run, &orphans, err,
        "SELECT count(*) FROM %s AS n WHERE EXISTS (FROM %s AS p WHERE %s) AND NOT EXISTS (%s)",
        child->storage, change_images_of(change, events), referred, parents));
    return orphans == 0
               ? WEFT_OK
               : refuse_conflict(
                     change, child->id == change->table->id ? "SAME TABLE REFERENCE" : "REFERENCE",
                     foreign, child, foreign->columns, err);
}

weft_status check_images(const row_change *change, weft_error *err) {
    if (change->count > 0 && check_is_needed(change)) {
        checked_rows rows = {change_images_of(change, EVENT_INSERT | EVENT_UPDATE)};
        TRY(change_bind_image(change, false, "n", &rows.row, err));
        TRY(check_rows(change, &rows, err));
    }
    for (guint i = 0; change->count > 0 && i < change->dependents->len; i++) {
        const catalog_object *child = change->dependents->pdata[i];
        for (size_t j = 0; j < child->constraint_count; j++) {
            unsigned events = check_events_for(change, &child->constraints[j]);
            TRY(events ? check_orphans(change, child, &child->constraints[j], events, err)
                       : WEFT_OK);
        }
    }
    for (const row_change *follow = change->cascades; follow; follow = follow->next) {
        TRY(check_images(follow, err));
    }
    return WEFT_OK;
}

weft_status check_drop_duplicates(row_change *change, weft_error *err) {
    statement_run *run = change->run;
    int64_t before = change->count;
    for (size_t i = 0; !change->is_instead && i < change->table->constraint_count; i++) {
        const catalog_constraint *constraint = &change->table->constraints[i];
        if (!constraint->ignores_duplicates) {
            continue;
        }
        bound_source row;
        bound_key added;
        bound_key stored;
        int64_t dropped = 0;
        TRY(change_bind_image(change, false, "n", &row, err));
        TRY(bind_key(run, constraint, &row, &added, err));
        TRY(bind_stored_key(run, change->table, constraint, &stored, err));
        TRY(modify_execute(
            run, &dropped, err,
            "DELETE FROM %s WHERE rowid NOT IN (SELECT min(n.rowid) FROM %s AS n WHERE NOT EXISTS "
            "(FROM %s AS o WHERE %s) GROUP BY %s)",
            change->images, change->images, change->table->storage, same_key(run, &stored, &row),
            added.list));
        change->count -= dropped;
    }
    if (change->count < before) {
        session_say(run->session, "Duplicate key was ignored.");
    }
    return WEFT_OK;
}
