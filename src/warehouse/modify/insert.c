// INSERT. VALUES are computed here, and a query's rows go straight to the table in one pass, unless
// a trigger or an OUTPUT clause must see them.
#include "warehouse/modify/internal.h"

enum { MOST_VALUES_ROWS = 1000 };

static weft_status check_identity_rules(row_change *change, const tsql_word *names, bool is_given,
                                        weft_error *err) {
    const catalog_object *table = change->table;
    bool is_allowed = change->run->session->settings.identity_insert == table->id;
    change->has_fresh_identity = table_identity_column(table) >= 0 && !is_given;
    if (is_given && !is_allowed && !change->is_instead) {
        return REFUSE(err, 544,
                      "Cannot insert explicit value for identity column in table '%s' when "
                      "IDENTITY_INSERT is set to OFF.",
                      table->name);
    }
    if (change->has_fresh_identity && is_allowed) {
        return REFUSE(err, 545,
                      "Explicit value must be specified for identity column in table '%s' when "
                      "IDENTITY_INSERT is set to ON%s.",
                      table->name, names ? "" : ", in a list of columns");
    }
    return WEFT_OK;
}

static weft_status map_all_columns(row_change *change, size_t count, size_t *map, weft_error *err) {
    const catalog_object *table = change->table;
    size_t found = 0;
    for (size_t i = 0; count > 0 && i < change->scope.sources[change->target].column_count; i++) {
        TRY(change_column_at(change, i, &map[found], err));
        found += !table->columns[map[found]].computed && !table->columns[map[found]].is_identity;
    }
    if (count == found + 1 && table_identity_column(table) >= 0) {
        return REFUSE(err, 8101,
                      "An explicit value for the identity column in table '%s' can only be "
                      "specified when a column list is used and IDENTITY_INSERT is ON.",
                      table->name);
    }
    if (count != found) {
        return REFUSE(err, 213,
                      "Column name or number of supplied values does not match table definition: "
                      "'%s' takes %zu, and was given %zu.",
                      table->name, found, count);
    }
    return check_identity_rules(change, NULL, false, err);
}

weft_status insert_map_columns(row_change *change, const tsql_word *names, size_t count,
                               bool is_values, size_t **out, weft_error *err) {
    size_t *map = ARENA_NEW(change->run->memory, size_t,
                            change->scope.sources[change->target].column_count + 1);
    *out = map;
    if (!names) {
        return map_all_columns(change, count, map, err);
    }
    size_t found = 0;
    bool has_identity = false;
    for (const tsql_word *name = names; name; name = name->next, found++) {
        TRY(change_column_named(change, name->text, &map[found], err));
        has_identity |= change->table->columns[map[found]].is_identity;
        for (size_t i = 0; i < found; i++) {
            if (map[i] == map[found]) {
                return REFUSE(err, 264,
                              "The column name '%s' is specified more than once in the column list "
                              "of an INSERT.",
                              name->text);
            }
        }
    }
    if (found != count) {
        return REFUSE(err, (is_values ? 109 : 120) + (found < count),
                      "The INSERT statement names %zu columns, and has %zu values for them.", found,
                      count);
    }
    return check_identity_rules(change, names, has_identity, err);
}

static bool ignores_duplicates(const catalog_object *table) {
    for (size_t i = 0; i < table->constraint_count; i++) {
        if (table->constraints[i].ignores_duplicates) {
            return true;
        }
    }
    return false;
}

static bool must_be_seen(const row_change *change) {
    bool has_trigger = change->is_instead;
    for (guint i = 0; i < change->dependents->len; i++) {
        has_trigger |= trigger_is_due(change, change->dependents->pdata[i], EVENT_INSERT, false);
    }
    return has_trigger || change->output || ignores_duplicates(change->table);
}

static bool is_given_identity(const row_change *change) {
    return !change->has_fresh_identity && !change->is_instead &&
           table_identity_column(change->table) >= 0;
}

// `rows` is a query of the stored columns.
static weft_status insert_images(row_change *change, const char *rows, bool is_constant,
                                 weft_error *err) {
    const char *sql = statement_print(change->run, "SELECT *, 0 AS k FROM (%s) AS n(%s)", rows,
                                      change_stored_columns(change->run, change->table));
    change_add_clause(change, EVENT_INSERT);
    if (is_constant && !ignores_duplicates(change->table)) {
        change->images = statement_print(change->run, "(%s)", sql);
        change->keeps_images = true;
    } else {
        TRY(change_keep_images(change, sql, err));
    }
    if (!is_constant && change->has_fresh_identity && !change->is_instead) {
        TRY(change_take_identities(change, change->count, err));
    }
    if (is_given_identity(change)) {
        TRY(change_pass_identities(change, change->images, err));
    }
    TRY(check_drop_duplicates(change, err));
    return change_finish(change, err);
}

// A transaction's new rows have higher rowids than all before them.
static weft_status insert_directly(row_change *change, const char *rows, weft_error *err) {
    statement_run *run = change->run;
    const char *stored = change->table->storage;
    int64_t first_row = 0;
    if (check_is_needed(change) || is_given_identity(change)) {
        TRY(modify_execute(run, &first_row, err, "SELECT max(rowid) + 1 FROM %s", stored));
    }
    TRY(modify_execute(run, &change->count, err, "INSERT INTO %s (%s) %s", stored,
                       change_stored_columns(run, change->table), rows));
    TRY(change_note_blanks(change, err));
    checked_rows added = {
        first_row ? statement_print(run, "(FROM %s WHERE rowid >= %" G_GINT64_FORMAT ")", stored,
                                    first_row)
                  : stored,
        .is_whole_table = first_row == 0};
    if (change->has_fresh_identity) {
        TRY(change_take_identities(change, change->count, err));
    } else if (is_given_identity(change)) {
        TRY(change_pass_identities(change, added.from, err));
    }
    if (change->count > 0 && check_is_needed(change)) {
        TRY(bind_table_row(&change->scope, change->table, "n", &added.row, err));
        TRY(check_rows(change, &added, err));
    }
    return change_close(change, err);
}

// A query of the stored columns. `values` has one for each column, or NULL for the default.
static weft_status print_rows(row_change *change, const bound_expression *const *values,
                              const char *from, const char **out, weft_error *err) {
    statement_run *run = change->run;
    g_autoptr(GString) inner = g_string_new(NULL);
    g_autoptr(GString) outer = g_string_new(NULL);
    for (size_t i = 0; i < change->table->column_count; i++) {
        const catalog_column *column = &change->table->columns[i];
        const bound_expression *value = NULL;
        if (column->computed) {
            continue;
        }
        TRY(column->is_identity && change->has_fresh_identity
                ? change_bind_identity(change, "row_number() OVER ()", &value, err)
                : change_store(change, i, values[i], &value, err));
        const char *name = statement_print(run, "v%zu", i);
        const bound_expression *watched =
            change_watch(change, i, bound_sql(run, value->type, true, name, 0, NULL), true);
        g_string_append_printf(inner, "%s%s AS %s", inner->len ? ", " : "", bound_text(run, value),
                               name);
        g_string_append_printf(outer, "%s%s AS c%d", outer->len ? ", " : "",
                               bound_text(run, watched), column->id);
    }
    *out = statement_print(run, "SELECT %s FROM (SELECT %s FROM %s)", outer->str, inner->str, from);
    return WEFT_OK;
}

static weft_status insert_query(row_change *change, const tsql_word *names, const bound_query *rows,
                                const tsql_top *top, weft_error *err) {
    statement_run *run = change->run;
    size_t *map = NULL;
    const char *limit = NULL;
    const char *sql = NULL;
    TRY(insert_map_columns(change, names, rows->column_count, false, &map, err));
    TRY(change_limit(change, top, &limit, err));
    const bound_expression **values =
        ARENA_NEW(run->memory, const bound_expression *, change->table->column_count);
    for (size_t i = 0; i < rows->column_count; i++) {
        values[map[i]] = rows->columns[i].value;
    }
    TRY(print_rows(change, values,
                   statement_print(run, limit[0] ? "(FROM (%s)%s)" : "(%s)%s", rows->sql, limit),
                   &sql, err));
    return must_be_seen(change) ? insert_images(change, sql, false, err)
                                : insert_directly(change, sql, err);
}

// The rows of VALUES, each with a place for every column of the table.
typedef struct {
    size_t count;
    const bound_expression **cells;
} value_rows;

// As in a union, a column of several rows has one type before it is converted to the table's.
static weft_status bind_values_column(row_change *change, const tsql_query *query, size_t position,
                                      const bound_expression **cells, weft_error *err) {
    statement_run *run = change->run;
    size_t width = change->table->column_count;
    const bound_expression **given =
        ARENA_NEW(run->memory, const bound_expression *, query->row_count);
    size_t count = 0;
    for (size_t row = 0; row < query->row_count; row++) {
        if (query->rows[row]->count != query->rows[0]->count) {
            return REFUSE(err, 10709,
                          "The number of columns for each row in a table value constructor must be "
                          "the same.");
        }
        const tsql_expression *syntax = query->rows[row]->arguments[position];
        if (syntax->kind != TSQL_DEFAULT) {
            binder_scope scope = {.run = run, .common_tables = change->scope.common_tables};
            TRY(bind_expression(&scope, syntax, &cells[row * width], err));
            given[count++] = cells[row * width];
        }
    }
    tsql_type type;
    if (count < 2) {
        return WEFT_OK;
    }
    TRY(bind_common_type(given, count, &type, err));
    for (size_t row = 0; type.kind > TSQL_TYPE_NVARCHAR && row < query->row_count; row++) {
        if (cells[row * width]) {
            TRY(bind_convert(run, cells[row * width], type, CONVERT_IMPLICITLY, &cells[row * width],
                             err));
        }
    }
    return WEFT_OK;
}

static weft_status compute_row(row_change *change, const bound_expression **cells, GString *sql,
                               weft_error *err) {
    const catalog_object *table = change->table;
    g_string_append(sql, sql->len ? ", (" : "VALUES (");
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].computed) {
            continue;
        }
        if (table->columns[i].is_identity && change->has_fresh_identity) {
            TRY(change->is_instead ? WEFT_OK : change_take_identities(change, 1, err));
            cells[i] = bound_constant(change->run, tsql_integer((int64_t)change->identity.digits));
        }
        TRY(change_store(change, i, cells[i], &cells[i], err));
        TRY(change_compute(change, i, &cells[i], err));
        g_string_append_printf(sql, "%s,", bound_text(change->run, cells[i]));
    }
    sql->str[sql->len - 1] = ')';
    return WEFT_OK;
}

static weft_status check_values(row_change *change, const value_rows *rows, const char *sql,
                                weft_error *err) {
    statement_run *run = change->run;
    const catalog_object *table = change->table;
    checked_rows added = {
        statement_print(run, "(FROM (%s) AS n(%s))", sql, change_stored_columns(run, table))};
    if (is_given_identity(change)) {
        TRY(change_pass_identities(change, added.from, err));
    }
    if (!check_is_needed(change)) {
        return WEFT_OK;
    }
    TRY(bind_table_row(&change->scope, table, "n", &added.row, err));
    bool is_constant = rows->count == 1;
    for (size_t i = 0; i < table->column_count; i++) {
        is_constant &= !table->columns[i].computed;
    }
    for (size_t i = 0; is_constant && i < table->column_count; i++) {
        added.row.columns[i].value = rows->cells[i];
    }
    added.from = is_constant ? NULL : added.from;
    return check_rows(change, &added, err);
}

// `query` is NULL for DEFAULT VALUES.
static weft_status insert_values(row_change *change, const tsql_word *names,
                                 const tsql_query *query, weft_error *err) {
    statement_run *run = change->run;
    size_t width = change->table->column_count;
    size_t given = query ? query->rows[0]->count : 0;
    size_t *map = NULL;
    value_rows rows = {query ? query->row_count : 1};
    if (rows.count > MOST_VALUES_ROWS) {
        return REFUSE(err, 10738,
                      "The number of row value expressions in the INSERT statement exceeds the "
                      "maximum allowed number of %d row values.",
                      MOST_VALUES_ROWS);
    }
    rows.cells = ARENA_NEW(run->memory, const bound_expression *, rows.count *width);
    TRY(insert_map_columns(change, names, given, true, &map, err));
    for (size_t i = 0; i < given; i++) {
        TRY(bind_values_column(change, query, i, &rows.cells[map[i]], err));
    }
    int64_t most = run->session->settings.most_rows;
    rows.count = most > 0 ? MIN(rows.count, (size_t)most) : rows.count;
    g_autoptr(GString) sql = g_string_new(NULL);
    for (size_t row = 0; row < rows.count; row++) {
        TRY(compute_row(change, &rows.cells[row * width], sql, err));
    }
    change->count = (int64_t)rows.count;
    if (must_be_seen(change)) {
        return insert_images(change, sql->str, true, err);
    }
    const char *start = statement_print(run, "INSERT INTO %s (%s) VALUES", change->table->storage,
                                        change_stored_columns(run, change->table));
    TRY(change_execute(change, start, sql->str + strlen("VALUES"),
                       !check_is_needed(change) && !is_given_identity(change), err));
    TRY(check_values(change, &rows, sql->str, err));
    return change_close(change, err);
}

weft_status modify_insert(statement_run *run, weft_error *err) {
    const tsql_statement *syntax = run->syntax;
    row_change change = change_begin(run, "INSERT", EVENT_INSERT);
    const char *unused = NULL;
    TRY(change_open(&change, err));
    binder_scope outside = change.scope;
    TRY(change_bind_target(&change, NULL, NULL, syntax->columns, &unused, err));
    if (!syntax->query || (syntax->query->kind == TSQL_VALUES && !syntax->top.count)) {
        return insert_values(&change, syntax->columns, syntax->query, err);
    }
    bound_query rows;
    TRY(bind_query(&outside, syntax->query, &rows, err));
    return insert_query(&change, syntax->columns, &rows, &syntax->top, err);
}

weft_status modify_insert_query(statement_run *run, const catalog_object *table,
                                const tsql_word *columns, const bound_query *rows,
                                weft_error *err) {
    row_change change = change_begin(run, "INSERT", EVENT_INSERT);
    const warehouse_frame *frame = run->session->frame;
    if (table->kind != CATALOG_TABLE) {
        return error_set(err, WEFT_UNSUPPORTED,
                         "these rows can only go into a table, and '%s' is none", table->name);
    }
    TRY(change_require(&change, table, frame ? frame->module : NULL, err));
    TRY(change_set_table(&change, table, err));
    return insert_query(&change, columns, rows, NULL, err);
}

weft_status modify_fill_table(statement_run *run, const catalog_object *table,
                              const bound_query *rows, bool keeps_identity, weft_error *err) {
    row_change change = change_begin(run, "INSERT", EVENT_INSERT);
    const bound_expression **values =
        ARENA_NEW(run->memory, const bound_expression *, table->column_count);
    const char *limit = NULL;
    const char *sql = NULL;
    TRY(change_set_table(&change, table, err));
    TRY(change_limit(&change, NULL, &limit, err));
    change.has_fresh_identity = !keeps_identity;
    for (size_t i = 0; i < table->column_count; i++) {
        values[i] = rows->columns[i].value;
    }
    TRY(print_rows(&change, values, statement_print(run, "(FROM (%s)%s)", rows->sql, limit), &sql,
                   err));
    return insert_directly(&change, sql, err);
}

weft_status modify_rewrite_table(statement_run *run, const catalog_object *table,
                                 const bound_expression *const *values, bool numbers_rows,
                                 weft_error *err) {
    row_change change = change_begin(run, "ALTER TABLE", 0);
    const bound_expression **all =
        ARENA_NEW(run->memory, const bound_expression *, table->column_count);
    const char *sql = NULL;
    TRY(change_set_table(&change, table, err));
    change.has_fresh_identity = numbers_rows;
    for (size_t i = 0; i < table->column_count; i++) {
        all[i] = values[i] ? values[i] : change.scope.sources->columns[i].value;
    }
    TRY(print_rows(&change, all, statement_print(run, "%s AS t", table->storage), &sql, err));
    TRY(modify_execute(run, &change.count, err, "CREATE OR REPLACE %s TABLE %s AS %s",
                       catalog_is_private(table) ? "TEMP" : "", table->storage, sql));
    TRY(change_note_blanks(&change, err));
    return numbers_rows ? change_take_identities(&change, change.count, err) : WEFT_OK;
}
