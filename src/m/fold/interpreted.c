// A table that the interpreter makes, as an input of the engine. Its first rows say what kind each
// column holds, and the run gives up if a later row holds another.
#include "m/fold/internal.h"

enum { SAMPLE_ROWS = 1024, MOST_TABLES_CHECKED = 5000 };

// Whether the engine may force cells that M would leave alone.
static bool cells_are_pure(m_session *m, const m_table *table, size_t *budget) {
    if (table->held || !table->origin) {
        return true;
    }
    for (size_t i = 1; i < m_library(m, table->origin->name).function->most; i++) {
        if (!fold_argument_is_pure(m, table->arguments[i])) {
            return false;
        }
    }
    m_vector inputs = fold_inputs_of(m, table);
    for (size_t i = 0; i < inputs.count; i++) {
        if (++*budget > MOST_TABLES_CHECKED || !cells_are_pure(m, inputs.items[i].table, budget)) {
            return false;
        }
    }
    return true;
}

typedef struct {
    m_rows rows;
    m_vector first;
    m_value end; // What followed those, if not a row; else null.
    size_t next;
} primed_rows;

static m_value next_primed(m_session *m, m_rows *rows) {
    primed_rows *self = (primed_rows *)rows;
    return self->next < self->first.count ? self->first.items[self->next++]
           : self->end.kind == M_NULL     ? m_rows_next(m, rows->input)
                                          : self->end;
}

// The reading is left open for whoever reads the table next, so no work is done twice.
const fold_notes *fold_sample(m_session *m, m_table *table) {
    fold_notes *notes = fold_notes_of(m, table);
    if (notes->is_sampled) {
        return notes;
    }
    primed_rows *primed = M_COPY(primed_rows, {next_primed});
    primed->end = m_table_open(m, table, &primed->rows.input);
    while (primed->end.kind == M_NULL && primed->first.count < SAMPLE_ROWS) {
        m_value row = m_rows_next(m, primed->rows.input);
        if (row.kind == M_RECORD) {
            m_vector_add(&primed->first, row);
        } else {
            primed->end = row;
        }
    }
    notes->sample = primed->first;
    notes->is_sampled = true;
    notes->is_all_sampled = primed->end.kind == M_ABSENT;
    notes->primed = &primed->rows;
    return notes;
}

// What a column of the reader holds.
typedef struct {
    size_t column;
    m_kind kind;
    bool may_fail;
    bool is_failure; // It says where the cell is an error.
    bool is_blank;   // It is there for a plan that only counts rows.
} cell_slot;

// For the session's thread alone.
typedef struct {
    m_table *table;
    fold_stage *stage;
    data_field *schema; // It grows as columns are needed.
    cell_slot *slots;
    m_vector readings;
} interpreted_table;

typedef struct {
    fold_bridge *bridge;
    interpreted_table *table;
    const data_field *schema;
} interpreted_input;

typedef struct {
    const interpreted_input *input;
    data_field *schema;
    size_t *slots;
    m_rows *rows; // Also in `readings`, where the collector sees it.
    record_batch *batch;
    arena *memory;
} interpreted_reader;

static bool store_cell(m_session *m, const cell_slot *slot, const m_record *row,
                       column_vector *column, arena *memory) {
    m_value cell = slot->is_blank ? M_NULL_VALUE : m_force(m, row->values[slot->column]);
    if (cell.kind == M_ERROR && (!slot->may_fail || m_is_fatal(cell))) {
        return false;
    }
    cell = slot->is_failure       ? m_logical(cell.kind == M_ERROR)
           : cell.kind == M_ERROR ? M_NULL_VALUE
                                  : cell;
    return fold_store(column, column->length++, slot->kind, cell, memory);
}

static bool fill_batch(m_session *m, void *data) {
    interpreted_reader *self = data;
    interpreted_table *table = self->input->table;
    if (!self->rows) {
        if (m_table_open(m, table->table, &self->rows).kind == M_ERROR) {
            return false;
        }
        m_vector_add(&table->readings, m_pointer(self->rows));
    }
    for (record_batch *batch = self->batch; batch->rows < BATCH_ROWS; batch->rows++) {
        m_value row = m_rows_next(m, self->rows);
        if (row.kind != M_RECORD) {
            return row.kind == M_ABSENT;
        }
        for (size_t i = 0; i < self->schema->child_count; i++) {
            if (!store_cell(m, &table->slots[self->slots[i]], row.record, &batch->columns[i],
                            self->memory)) {
                return false;
            }
        }
    }
    return true;
}

static weft_status next_batch(void *data, arena *memory, record_batch *batch, weft_error *err) {
    interpreted_reader *self = data;
    batch_init(batch, self->schema, BATCH_ROWS, memory);
    self->batch = batch;
    self->memory = memory;
    return fold_bridge_ask(self->input->bridge, fill_batch, self, err);
}

static void free_reader(void *data) {
    interpreted_reader *self = data;
    field_free(self->schema);
    g_free(self->slots);
    g_free(self);
}

static weft_status open_reader(void *data, const size_t *columns, size_t count, row_reader **out,
                               G_GNUC_UNUSED weft_error *err) {
    interpreted_reader *self = g_new0(interpreted_reader, 1);
    *self = (interpreted_reader){data, schema_new(), g_memdup2(columns, count * sizeof *columns)};
    for (size_t i = 0; i < count; i++) {
        field_add(self->schema, field_copy(self->input->schema->children[columns[i]]));
    }
    *out = rows_serial_reader(self->schema, next_batch, self, free_reader);
    return WEFT_OK;
}

static fold_term *add_slot(folding *f, interpreted_table *table, cell_slot slot,
                           const data_field *type) {
    size_t index = table->schema->child_count;
    table->slots[index] = slot;
    field_add(table->schema, field_copy_as(type, m_printf("c%zu", index).text->bytes));
    fold_term *term = fold_own(f, table->stage, index, type);
    term->is_never_null = slot.is_failure;
    return term;
}

typedef struct {
    interpreted_table *table;
    size_t column;
} pending_column;

static fold_cell *read_column(folding *f, const void *data) {
    const pending_column *self = data;
    const fold_notes *notes = fold_sample(f->m, self->table->table);
    cell_slot slot = {self->column};
    bool is_long = false;
    for (size_t i = 0; i < notes->sample.count; i++) {
        m_value cell = m_force(f->m, notes->sample.items[i].record->values[self->column]);
        if (cell.kind != M_NULL && cell.kind != M_ERROR &&
            (!fold_type_for(cell.kind) || (slot.kind != M_NULL && slot.kind != cell.kind))) {
            return fold_unknown(f,
                                slot.kind == M_NULL ? "a cell holds a %s"
                                                    : "a column mixes %s values with others",
                                m_kind_name(cell.kind));
        }
        slot.may_fail |= cell.kind == M_ERROR;
        slot.kind = cell.kind == M_NULL || cell.kind == M_ERROR ? slot.kind : cell.kind;
        is_long |= cell.form == M_INT64;
    }
    const m_type *declared = self->table->table->type->members[self->column].type;
    if (slot.kind == M_NULL && !notes->is_all_sampled) {
        slot.kind = fold_type_for(declared->kind) ? declared->kind : M_TEXT;
    }
    fold_term *value = slot.kind == M_NULL
                           ? NULL
                           : add_slot(f, self->table, slot,
                                      is_long ? fold_type(TYPE_INT64) : fold_type_for(slot.kind));
    fold_term *fails =
        slot.may_fail ? add_slot(f, self->table, (cell_slot){self->column, M_LOGICAL, true, true},
                                 fold_type(TYPE_BOOLEAN))
                      : NULL;
    return fold_of_term(slot.kind, value, fails);
}

const char *fold_interpreted(folding *f, m_table *table, fold_rows *out) {
    size_t count = table->names->count;
    if (count == 0 || !cells_are_pure(f->m, table, &(size_t){0})) {
        return count == 0 ? "it has no columns"
                          : "an earlier step reads a source or is random in each row";
    }
    data_field *schema = plan_keep(f->plan, schema_new(), (GDestroyNotify)field_free);
    interpreted_table *self =
        M_COPY(interpreted_table, table, NULL, schema, M_NEW(cell_slot, 2 * count + 1));
    interpreted_input *input = FOLD_NEW(f, interpreted_input, 1);
    *input = (interpreted_input){f->bridge, self, schema};
    int64_t rows = fold_notes_of(f->m, table)->rows;
    self->stage = fold_stage_new(
        f, (relation){RELATION_READER, schema, .open = open_reader, .data = input, .rows = rows},
        NULL, (fold_terms){0});
    *out =
        (fold_rows){self->stage, table->names, M_NEW(fold_cell *, count), .interpreted_rows = rows};
    add_slot(f, self, (cell_slot){.is_blank = true}, fold_type(TYPE_BOOLEAN));
    for (size_t i = 0; i < count; i++) {
        out->cells[i] = fold_later(f, read_column, M_COPY(pending_column, self, i));
    }
    m_vector_add(&f->kept, m_pointer(self));
    fold_bridge_expect(f->bridge);
    return NULL;
}
