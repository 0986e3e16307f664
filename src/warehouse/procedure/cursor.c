// Cursors. Each is static: OPEN takes all of its rows.
#include "warehouse/procedure/procedure.h"

typedef struct {
    arena memory; // The query outlives the batch or the dynamic SQL that declared it.
    const tsql_query *query;
    GHashTable *variables; // Lower-case names to the tsql_value that each had then.
    row_buffer *rows;      // NULL while it is closed.
    int64_t position;      // From 1; 0 before the first row.
} cursor;

static void cursor_free(void *data) {
    cursor *self = data;
    row_buffer_free(self->rows);
    g_hash_table_unref(self->variables);
    arena_clear(&self->memory);
    g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cursor, cursor_free)

GHashTable *cursor_table_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, cursor_free);
}

static const char *cursor_key(statement_run *run) {
    return statement_keep(run, g_utf8_strdown(run->syntax->text, -1), g_free);
}

static GHashTable *holder_of(statement_run *run) {
    GHashTable *local = run->session->frame->cursors;
    return g_hash_table_contains(local, cursor_key(run)) ? local
                                                         : run->session->procedures->cursors;
}

static weft_status find_cursor(statement_run *run, bool must_be_open, cursor **out,
                               weft_error *err) {
    *out = g_hash_table_lookup(holder_of(run), cursor_key(run));
    if (!*out) {
        return tsql_error(err, WEFT_NOT_FOUND, 16916, "A cursor with the name '%s' does not exist.",
                          run->syntax->text);
    }
    return must_be_open && !(*out)->rows
               ? tsql_error(err, WEFT_INVALID, 16917, "Cursor is not open.")
               : WEFT_OK;
}

static void remember_variables(const warehouse_frame *frame, cursor *self) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, frame->variables);
    for (void *name, *data; g_hash_table_iter_next(&iterator, &name, &data);) {
        const warehouse_variable *variable = data;
        tsql_value *value = (void *)arena_copy(&self->memory, &variable->value, sizeof *value);
        if (!value->is_null && tsql_value_has_bytes(*value)) {
            value->bytes.data = arena_copy(&self->memory, value->bytes.data, value->bytes.length);
        }
        if (!variable->table) {
            g_hash_table_insert(self->variables, g_strdup(name), value);
        }
    }
}

weft_status cursor_declare(statement_run *run, weft_error *err) {
    const tsql_statement *syntax = run->syntax;
    bool is_variable = *syntax->text == '@';
    GHashTable *holder = is_variable || tsql_find_option(syntax->options, "LOCAL")
                             ? run->session->frame->cursors
                             : run->session->procedures->cursors;
    if (!is_variable && g_hash_table_contains(holder, cursor_key(run))) {
        return tsql_error(err, WEFT_EXISTS, 16915, "A cursor with the name '%s' already exists.",
                          syntax->text);
    }
    g_autoptr(cursor) self = g_new0(cursor, 1);
    self->variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    tsql_batch *copy = NULL;
    TRY(tsql_parse(arena_copy(run->memory, syntax->source.data, syntax->source.length),
                   &self->memory, &copy, err));
    self->query = copy->statements->query;
    remember_variables(run->session->frame, self);
    g_hash_table_replace(holder, g_strdup(cursor_key(run)), g_steal_pointer(&self));
    return WEFT_OK;
}

weft_status cursor_open(statement_run *run, weft_error *err) {
    cursor *self = NULL;
    TRY(find_cursor(run, false, &self, err));
    if (self->rows) {
        return tsql_error(err, WEFT_INVALID, 16905, "The cursor is already open.");
    }
    g_autoptr(GHashTable) variables = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, self->variables);
    for (void *name, *value; g_hash_table_iter_next(&iterator, &name, &value);) {
        g_hash_table_insert(variables, name, (void *)bound_constant(run, *(tsql_value *)value));
    }
    bound_query query;
    TRY(bind_query(&(binder_scope){run, .variables = variables}, self->query, &query, err));
    self->position = 0;
    return row_buffer_fill(run, &query, &self->rows, err);
}

static weft_status move_cursor(statement_run *run, cursor *self, weft_error *err) {
    int64_t count = (int64_t)self->rows->rows.rows;
    int64_t distance = 0;
    TRY(run->syntax->value ? statement_integer(run, run->syntax->value, &distance, err) : WEFT_OK);
    distance = CLAMP(distance, -count - 1, count + 1);
    switch (*run->syntax->on) {
    case 'N':
        self->position++;
        break;
    case 'P':
        self->position--;
        break;
    case 'F':
        self->position = 1;
        break;
    case 'L':
        self->position = count;
        break;
    case 'A':
        self->position = distance < 0 ? count + 1 + distance : distance;
        break;
    default:
        self->position += distance;
    }
    self->position = CLAMP(self->position, 0, count + 1);
    return WEFT_OK;
}

static weft_status send_row(statement_run *run, const cursor *self, bool has_row, weft_error *err) {
    bound_query query = row_buffer_as_query(run, self->rows);
    query.sql = statement_print(run, "%s LIMIT %d OFFSET %" G_GINT64_FORMAT, query.sql, has_row,
                                MAX(self->position - 1, 0));
    return procedure_send_rows(run, &query, err);
}

weft_status cursor_fetch(statement_run *run, weft_error *err) {
    cursor *self = NULL;
    run->session->fetch_status = -1; // So that a failure ends the usual loop.
    TRY(find_cursor(run, true, &self, err));
    TRY(move_cursor(run, self, err));
    bool has_row = self->position >= 1 && self->position <= (int64_t)self->rows->rows.rows;
    size_t count = 0;
    for (const tsql_word *name = run->syntax->columns; name; name = name->next) {
        count++;
    }
    if (count > 0 && count != self->rows->column_count) {
        return tsql_error(err, WEFT_INVALID, 16924,
                          "Cursorfetch: The number of variables declared in the INTO list must "
                          "match that of selected columns.");
    }
    TRY(count == 0 ? send_row(run, self, has_row, err) : WEFT_OK);
    size_t column = 0;
    for (const tsql_word *name = run->syntax->columns; name && has_row; name = name->next) {
        TRY(session_assign(run, name->text,
                           row_buffer_value(self->rows, (size_t)self->position - 1, column++),
                           err));
    }
    run->session->fetch_status = has_row ? 0 : -1;
    run->session->row_count = has_row;
    return WEFT_OK;
}

weft_status cursor_close(statement_run *run, weft_error *err) {
    cursor *self = NULL;
    TRY(find_cursor(run, true, &self, err));
    g_clear_pointer(&self->rows, row_buffer_free);
    return WEFT_OK;
}

weft_status cursor_deallocate(statement_run *run, weft_error *err) {
    cursor *self = NULL;
    TRY(find_cursor(run, false, &self, err));
    g_hash_table_remove(holder_of(run), cursor_key(run));
    return WEFT_OK;
}
