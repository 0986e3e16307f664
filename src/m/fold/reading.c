// The engine's rows as M's. The engine knows where a cell is an error but not which, and it may
// give up part of the way; in both cases the interpreter reads the table too, and catches up.
#include "m/fold/internal.h"

// What a reading holds outside collected memory.
typedef struct {
    data_plan *plan;
    fold_bridge *bridge;
    const relation *rows;
    weft_task *task;
    row_reader *reader;
    void *piece;
    arena memory;
    record_batch batch;
} engine_reading;

static void release_piece(engine_reading *self) {
    if (self->piece) {
        self->reader->release(self->reader, g_steal_pointer(&self->piece));
    }
}

static weft_status read_batch(void *data, weft_error *err) {
    engine_reading *self = data;
    TRY(self->reader
            ? WEFT_OK
            : engine_open_relation(self->plan, self->rows, self->task, &self->reader, err));
    arena_reset(&self->memory);
    for (self->batch.rows = 0;; release_piece(self)) {
        TRY(self->piece ? WEFT_OK : self->reader->claim(self->reader, &self->piece, err));
        TRY(self->piece
                ? self->reader->read(self->reader, self->piece, &self->memory, &self->batch, err)
                : WEFT_OK);
        if (!self->piece || self->batch.rows > 0) {
            return WEFT_OK;
        }
    }
}

static weft_status close_reader(void *data, G_GNUC_UNUSED weft_error *err) {
    engine_reading *self = data;
    release_piece(self);
    g_clear_pointer(&self->reader, row_reader_close);
    return WEFT_OK;
}

static void free_reading(void *data) {
    engine_reading *self = data;
    G_GNUC_UNUSED weft_status closed =
        fold_bridge_run(self->bridge, NULL, close_reader, self, NULL);
    arena_clear(&self->memory);
    plan_free(self->plan);
    g_free(self);
}

// Takes over the plan.
static engine_reading *start_reading(folding *f, const relation *rows) {
    engine_reading *self = g_new0(engine_reading, 1);
    *self = (engine_reading){f->plan, f->bridge, rows, f->m->settings.task};
    return m_keep(f->m, self, free_reading);
}

m_value fold_read_one(folding *f, const fold_stage *stage, const fold_cell *cell) {
    engine_reading *engine = start_reading(f, fold_lower(f, stage, FOLD_TERMS(cell->value), NULL));
    weft_error err = {0};
    m_value value = M_ABSENT_VALUE;
    if (fold_bridge_run(f->bridge, f->m, read_batch, engine, &err) == WEFT_OK) {
        value = fold_read(engine->batch.columns, 0, cell->kind);
    } else {
        m_value error = fold_settle(f, &err);
        value = error.kind == M_ERROR ? error : value;
    }
    m_release(f->m, engine);
    return value;
}

enum { NO_COLUMN = -1 };

typedef struct {
    m_kind kind;
    m_value constant;
    int value;
    int fails;
} output_column;

// A row that has errors, until the interpreter has come to it.
typedef struct {
    size_t number;
    m_value row;
} awaited_row;

typedef struct {
    m_rows rows;
    folding *f;
    m_table *table;
    const output_column *columns;
    engine_reading *engine;
    size_t next; // In the batch.
    size_t given;
    m_vector awaited;
    size_t next_awaited;
    m_rows *shadow;
    size_t shadow_count;
} folded_rows;

static m_value advance_shadow(m_session *m, folded_rows *self, const awaited_row *wanted) {
    M_CHECK(self->shadow ? M_NULL_VALUE : m_table_open(m, self->table, &self->shadow));
    while (wanted->row.kind == M_NULL) {
        M_LET(row, m_rows_next(m, self->shadow));
        if (row.kind == M_ABSENT) {
            return m_fail_with("DataSource.Error", M_NULL_VALUE,
                               "The source changed while it was being read.");
        }
        awaited_row *first = (awaited_row *)self->awaited.items[self->next_awaited].thunk;
        if (first->number == self->shadow_count++) {
            first->row = row;
            self->awaited.items[self->next_awaited++] = M_NULL_VALUE;
        }
    }
    return M_NULL_VALUE;
}

typedef struct {
    const awaited_row *row;
    size_t column;
} awaited_cell;

static m_value find_error(m_session *m, m_value reading, m_value place) {
    const awaited_cell *cell = (awaited_cell *)place.thunk;
    bool had_no_folding = m->settings.no_folding;
    m->settings.no_folding = true;
    m_value outcome = advance_shadow(m, (folded_rows *)reading.thunk, cell->row);
    m->settings.no_folding = had_no_folding;
    return outcome.kind == M_ERROR ? outcome : cell->row->row.record->values[cell->column];
}

static m_value make_row(folded_rows *self) {
    const column_vector *vectors = self->engine->batch.columns;
    m_value row = table_new_row(self->table->names);
    awaited_row *awaited = NULL;
    for (size_t i = 0; i < self->table->names->count; i++) {
        const output_column *column = &self->columns[i];
        if (column->fails == NO_COLUMN || !vectors[column->fails].booleans[self->next]) {
            row.record->values[i] =
                column->value == NO_COLUMN
                    ? column->constant
                    : fold_read(&vectors[column->value], self->next, column->kind);
            continue;
        }
        if (!awaited) {
            awaited = M_COPY(awaited_row, self->given);
            m_vector_add(&self->awaited, m_pointer(awaited));
        }
        row.record->values[i] =
            m_delay(find_error, m_pointer(self), m_pointer(M_COPY(awaited_cell, awaited, i)));
    }
    self->next++;
    self->given++;
    return row;
}

static m_value next_taken_over(m_session *m, m_rows *rows) {
    return m_rows_next(m, rows->input);
}

static void close_engine(m_session *m, m_rows *rows) {
    m_release(m, g_steal_pointer(&((folded_rows *)rows)->engine));
}

// Starts again, with the interpreter unless the engine now knows more, and skips what was given.
static m_value take_over(m_session *m, folded_rows *self, weft_error *err) {
    m_value outcome = fold_settle(self->f, err);
    close_engine(m, &self->rows);
    self->rows.next = next_taken_over;
    self->rows.input = M_NEW(m_rows, 1);
    M_CHECK(outcome);
    for (size_t i = 0; !self->f->has_learned && i < self->f->steps.count; i++) {
        fold_notes_of(m, ((fold_step *)self->f->steps.items[i].thunk)->table)->is_interpreted =
            true;
    }
    M_CHECK(m_table_open(m, self->table, &self->rows.input));
    for (size_t i = 0; i < self->given; i++) {
        M_CHECK(m_rows_next(m, self->rows.input));
    }
    return m_rows_next(m, self->rows.input);
}

static m_value next_folded(m_session *m, m_rows *rows) {
    folded_rows *self = (folded_rows *)rows;
    if (self->next >= self->engine->batch.rows) {
        weft_error err = {0};
        self->next = 0;
        if (fold_bridge_run(self->f->bridge, m, read_batch, self->engine, &err) != WEFT_OK) {
            return take_over(m, self, &err);
        }
    }
    return self->engine->batch.rows > 0 ? make_row(self) : M_ABSENT_VALUE;
}

static const char *plan_reading(folding *f, m_table *table, output_column *columns,
                                const relation **out) {
    fold_rows rows = {0};
    fold_terms terms = {0};
    FOLD_TRY(fold_table(f, table, &rows));
    FOLD_TRY(!fold_pays(&rows, false) ? fold_too_small
             : f->steps.count == 1    ? fold_only_source
                                      : NULL);
    for (size_t i = 0; i < table->names->count; i++) {
        fold_cell *cell = fold_force(f, rows.cells[i]);
        cell = cell->form == FOLD_CONSTANT && cell->kind != M_ERROR ? cell : fold_scalar(f, cell);
        if (cell->form == FOLD_UNKNOWN) {
            return cell->reason;
        }
        columns[i] = (output_column){cell->kind, cell->constant, NO_COLUMN, NO_COLUMN};
        columns[i].value = cell->value ? (int)fold_terms_add(f, &terms, cell->value) : NO_COLUMN;
        columns[i].fails = cell->fails ? (int)fold_terms_add(f, &terms, cell->fails) : NO_COLUMN;
    }
    *out = fold_lower(f, rows.stage, terms, NULL);
    return NULL;
}

const char *fold_for_reading(folding *f, m_table *table, const relation **out) {
    return plan_reading(f, table, M_NEW(output_column, table->names->count + 1), out);
}

m_value m_fold_open(m_session *m, m_table *table, m_rows **out) {
    if (table->fold_notes && table->fold_notes->primed) {
        *out = g_steal_pointer(&table->fold_notes->primed);
        return m_logical(true);
    }
    if (!fold_is_allowed(m, table, false) || table->fold_notes->is_interpreted) {
        return m_logical(false);
    }
    folding *f = fold_begin(m);
    output_column *columns = M_NEW(output_column, table->names->count + 1);
    const relation *rows = NULL;
    if (plan_reading(f, table, columns, &rows)) {
        plan_free(f->plan);
        return m_logical(false);
    }
    *out = &M_COPY(folded_rows, {next_folded, .close = close_engine}, f, table, columns,
                   start_reading(f, rows))
                ->rows;
    return m_logical(true);
}
