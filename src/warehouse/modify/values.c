// Columns, and the values that go into them: defaults, conversion, identity and trailing blanks.
#include "warehouse/modify/internal.h"

static const tsql_type bigint = {TSQL_TYPE_BIGINT};

int table_column_named(store_connection *store, const catalog_object *table, const char *name) {
    for (size_t i = 0; i < table->column_count; i++) {
        if (catalog_names_match(store, table->columns[i].name, name)) {
            return (int)i;
        }
    }
    return -1;
}

int table_column_by_id(const catalog_object *table, int id) {
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].id == id) {
            return (int)i;
        }
    }
    return -1;
}

int table_identity_column(const catalog_object *table) {
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].is_identity) {
            return (int)i;
        }
    }
    return -1;
}

const char *table_label(statement_run *run, const catalog_object *table) {
    return table->schema ? statement_print(run, "%s.%s", table->schema, table->name) : table->name;
}

bool table_type_is_text(tsql_type type) {
    return type.kind >= TSQL_TYPE_CHAR && type.kind <= TSQL_TYPE_NVARCHAR;
}

bool table_type_counts(tsql_type type) {
    return (type.kind >= TSQL_TYPE_TINYINT && type.kind <= TSQL_TYPE_BIGINT) ||
           (type.kind == TSQL_TYPE_DECIMAL && type.scale == 0);
}

void table_integer_range(tsql_type type, int64_t *least, int64_t *greatest) {
    enum { BIGINT_DIGITS = 19 };
    *greatest = type.kind == TSQL_TYPE_TINYINT    ? UINT8_MAX
                : type.kind == TSQL_TYPE_SMALLINT ? INT16_MAX
                : type.kind == TSQL_TYPE_INT      ? INT32_MAX
                                                  : INT64_MAX;
    *least = type.kind == TSQL_TYPE_TINYINT ? 0 : -*greatest - 1;
    if (type.kind == TSQL_TYPE_DECIMAL && type.size < BIGINT_DIGITS) {
        *greatest = 0;
        for (int i = 0; i < type.size; i++) {
            *greatest = *greatest * 10 + 9;
        }
        *least = -*greatest;
    }
}

weft_status modify_execute(statement_run *run, int64_t *count, weft_error *err, const char *format,
                           ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    TRY(store_begin_private(run->session->store, err));
    duck_session *duck = store_duck(run->session->store);
    weft_status status = count ? duck_count(duck, sql, count, err) : duck_execute(duck, sql, err);
    return status == WEFT_OK ? WEFT_OK : bound_explain_error(err);
}

typedef struct {
    const bound_query *query;
    arena *memory;
    tsql_value *values;
} first_row;

static weft_status take_first(void *data, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                              G_GNUC_UNUSED weft_error *err) {
    first_row *row = data;
    if (row->values) {
        return WEFT_OK;
    }
    row->values = ARENA_NEW(row->memory, tsql_value, row->query->column_count);
    for (size_t i = 0; i < row->query->column_count; i++) {
        tsql_value *value = &row->values[i];
        *value = tsql_value_at(&batch->columns[i], 0, row->query->columns[i].value->type);
        if (!value->is_null && tsql_value_has_bytes(*value)) {
            value->bytes.data = arena_copy(row->memory, value->bytes.data, value->bytes.length);
        }
    }
    return WEFT_OK;
}

weft_status modify_read_row(statement_run *run, const bound_query *query, tsql_value **out,
                            weft_error *err) {
    g_autoptr(row_reader) rows = NULL;
    first_row row = {query, run->memory};
    TRY(store_begin_private(run->session->store, err));
    TRY(query_open(run, query, &rows, err));
    TRY(rows_each(rows, run->session->task, take_first, &row, err));
    *out = row.values;
    return WEFT_OK;
}

void modify_find_reading(void *found, const tsql_expression *expression) {
    *(bool *)found |=
        expression->query || (expression->kind == TSQL_CALL && expression->name.schema);
}

weft_status modify_bind_default(statement_run *run, const catalog_object *table,
                                const catalog_column *column, const bound_expression **out,
                                weft_error *err) {
    for (size_t i = 0; i < table->constraint_count; i++) {
        const catalog_constraint *constraint = &table->constraints[i];
        if (constraint->kind == TSQL_DEFAULT_VALUE && constraint->columns[0] == column->id) {
            tsql_expression *syntax = NULL;
            bool reads = false;
            TRY(tsql_parse_expression(constraint->text, false, run->memory, &syntax, err));
            tsql_visit_expression(
                syntax, &(tsql_visitor){.expression = modify_find_reading, .data = &reads});
            TRY(reads ? store_begin_private(run->session->store, err) : WEFT_OK);
            return bind_expression(&(binder_scope){.run = run, .module = table}, syntax, out, err);
        }
    }
    *out = bound_constant(run, (tsql_value){column->type, .is_null = true});
    return WEFT_OK;
}

weft_status change_store(const row_change *change, size_t index, const bound_expression *value,
                         const bound_expression **out, weft_error *err) {
    statement_run *run = change->run;
    const catalog_column *column = &change->table->columns[index];
    if (!value) {
        TRY(modify_bind_default(run, change->table, column, &value, err));
    }
    if (change->is_instead) { // The trigger may yet supply what is missing.
        catalog_column *lenient = ARENA_NEW(run->memory, catalog_column, 1);
        *lenient = *column;
        lenient->nullable = true;
        column = lenient;
    }
    return bind_store(run, value, change->table, column, out, err);
}

static bool ends_in_blank(tsql_value value) {
    return !value.is_null && value.bytes.length > 0 &&
           value.bytes.data[value.bytes.length - 1] == ' ';
}

static bool is_watched(const catalog_column *column) {
    return !column->has_trailing_blanks &&
           (column->type.kind == TSQL_TYPE_VARCHAR || column->type.kind == TSQL_TYPE_NVARCHAR);
}

static weft_status note_blank(const void *flag, const tsql_value *arguments,
                              G_GNUC_UNUSED arena *memory, tsql_value *out,
                              G_GNUC_UNUSED weft_error *err) {
    if (ends_in_blank(arguments[0])) {
        g_atomic_int_set((int *)flag, true);
    }
    *out = arguments[0];
    return WEFT_OK;
}

const bound_expression *change_watch(const row_change *change, size_t index,
                                     const bound_expression *value, bool is_cheap) {
    if (!is_watched(&change->table->columns[index])) {
        return value;
    }
    const bound_expression *forms[] = {value, bound_call(change->run, value->type, note_blank,
                                                         &change->has_blanks[index], 1, &value)};
    return is_cheap ? bound_sql(change->run, value->type, value->nullable,
                                "CASE WHEN ends_with($1, ' ') THEN $2 ELSE $1 END", 2, forms)
                    : forms[1];
}

weft_status change_compute(const row_change *change, size_t index, const bound_expression **value,
                           weft_error *err) {
    tsql_value computed;
    TRY(bound_evaluate(change->run, *value, &computed, err));
    change->has_blanks[index] |=
        is_watched(&change->table->columns[index]) && ends_in_blank(computed);
    *value = bound_constant(change->run, computed);
    return WEFT_OK;
}

weft_status change_bind_value(const row_change *change, const binder_scope *scope, size_t index,
                              const tsql_expression *syntax, const bound_expression **out,
                              weft_error *err) {
    const bound_expression *value = NULL;
    if (syntax && syntax->kind != TSQL_DEFAULT) {
        TRY(bind_expression(scope, syntax, &value, err));
    }
    TRY(change_store(change, index, value, out, err));
    // A constant that does not fit is an error only if some row is given it.
    g_auto(weft_error) not_yet = {0};
    if (!bound_is_constant(*out) || change_compute(change, index, out, &not_yet) != WEFT_OK) {
        *out = change_watch(change, index, *out, false);
    }
    return WEFT_OK;
}

weft_status change_note_blanks(row_change *change, weft_error *err) {
    store_connection *store = change->run->session->store;
    for (size_t i = 0; i < change->table->column_count; i++) {
        if (change->has_blanks[i] && !change->table->columns[i].has_trailing_blanks) {
            TRY(catalog_note_blanks(store, change->table, change->table->columns[i].id, err));
            change->table = catalog_by_id(store, change->table->id);
        }
    }
    return WEFT_OK;
}

weft_status change_execute(row_change *change, const char *sql, const char *rows, bool is_last,
                           weft_error *err) {
    for (size_t i = 0; i < change->table->column_count; i++) {
        const bound_expression *value = change->clauses ? change->clauses->values[i] : NULL;
        is_last &= !change->has_blanks[i] &&
                   !(value && is_watched(&change->table->columns[i]) && !bound_is_constant(value));
    }
    if (is_last && change->is_whole) {
        weft_status status =
            store_run_whole(change->run->session->store, sql, rows, &change->count, err);
        return status == WEFT_OK ? WEFT_OK : bound_explain_error(err);
    }
    TRY(modify_execute(change->run, &change->count, err, "%s%s", sql, rows ? rows : ""));
    return change_note_blanks(change, err);
}

static weft_status refuse_overflow(const catalog_column *column, weft_error *err) {
    g_autofree char *type = tsql_type_text(column->type);
    return tsql_error(err, WEFT_TYPE, 8115,
                      "Arithmetic overflow error converting IDENTITY to data type %s.", type);
}

weft_status change_bind_identity(const row_change *change, const char *ordinal,
                                 const bound_expression **out, weft_error *err) {
    statement_run *run = change->run;
    int index = table_identity_column(change->table);
    const catalog_column *column = &change->table->columns[index];
    decimal_digits next = store_next_identity(run->session->store, change->table);
    if (change->is_instead) {
        return change_store(change, (size_t)index, bound_constant(run, tsql_integer(0)), out, err);
    }
    if (next != (int64_t)next) {
        return refuse_overflow(column, err);
    }
    const char *sql = statement_print(run, "(%s - 1) * %" G_GINT64_FORMAT " + %" G_GINT64_FORMAT,
                                      ordinal, column->increment, (int64_t)next);
    return change_store(change, (size_t)index, bound_sql(run, bigint, false, sql, 0, NULL), out,
                        err);
}

static void set_identity(row_change *change, int64_t value) {
    change->identity =
        (tsql_value){{TSQL_TYPE_DECIMAL, DECIMAL_LARGEST_PRECISION}, .digits = value};
}

weft_status change_take_identities(row_change *change, int64_t count, weft_error *err) {
    store_connection *store = change->run->session->store;
    const catalog_column *column = &change->table->columns[table_identity_column(change->table)];
    if (count == 0) {
        return WEFT_OK;
    }
    decimal_digits last =
        store_next_identity(store, change->table) + (decimal_digits)(count - 1) * column->increment;
    int64_t least = 0;
    int64_t greatest = 0;
    table_integer_range(column->type, &least, &greatest);
    if (last < least || last > greatest) {
        return refuse_overflow(column, err);
    }
    set_identity(change, (int64_t)last);
    return store_pass_identity(store, change->table, (int64_t)last, err);
}

weft_status change_pass_identities(row_change *change, const char *from, weft_error *err) {
    statement_run *run = change->run;
    const catalog_column *column = &change->table->columns[table_identity_column(change->table)];
    bound_column result = {.value = bound_sql(run, bigint, true, "c0", 0, NULL)};
    bound_query furthest = {statement_print(run, "SELECT %s(n.c%d)::BIGINT AS c0 FROM %s AS n",
                                            column->increment < 0 ? "min" : "max", column->id,
                                            from),
                            1, &result};
    tsql_value *value = NULL;
    TRY(modify_read_row(run, &furthest, &value, err));
    if (value->is_null) {
        return WEFT_OK;
    }
    set_identity(change, value->integer);
    return store_pass_identity(run->session->store, change->table, value->integer, err);
}

weft_status modify_catch_up_identity(statement_run *run, const catalog_object *table,
                                     weft_error *err) {
    return change_pass_identities(&(row_change){.run = run, .table = table}, table->storage, err);
}
