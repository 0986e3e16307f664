// Rows, and the kinds of table that the Table functions are built from.
#include "m/library/table/table.h"

m_value table_new_row(const m_names *names) {
    m_record *record = m_allocate(sizeof(m_record) + names->count * sizeof(m_value));
    record->names = names;
    record->values = (m_value *)(record + 1);
    return (m_value){.kind = M_RECORD, .record = record};
}

m_value table_copy_row(const m_names *names, const m_record *from) {
    m_value row = table_new_row(names);
    for (size_t i = 0, count = MIN(names->count, from->names->count); i < count; i++) {
        row.record->values[i] = from->values[i];
    }
    return row;
}

m_value table_failed_row(const m_names *names, m_value error) {
    m_value row = table_new_row(names);
    for (size_t i = 0; i < names->count; i++) {
        row.record->values[i] = m_hold(error);
    }
    return row;
}

m_value table_row_from_record(m_session *m, const m_names *names, m_value raw, bool uses_null) {
    m_value record = m_expect(m, raw, M_RECORD);
    if (record.kind == M_ERROR) {
        return table_failed_row(names, record);
    }
    if (m_names_equal(record.record->names, names)) {
        return m_record_of(names, record.record->values);
    }
    m_value row = table_new_row(names);
    for (size_t i = 0; i < names->count; i++) {
        int found = m_names_find(record.record->names, names->texts[i]);
        if (found >= 0) {
            row.record->values[i] = record.record->values[found];
        } else if (!uses_null) {
            row.record->values[i] = m_hold(m_field(m, record, names->texts[i]));
        }
    }
    return row;
}

m_value table_cells(const m_record *row, table_selection selection) {
    m_vector cells = {M_NEW(m_value, selection.count), selection.count};
    for (size_t i = 0; i < selection.count; i++) {
        cells.items[i] = m_hold(row->values[selection.indexes[i]]);
    }
    return m_list_of(cells);
}

static m_value open_step(m_session *m, const m_table *table, m_rows **out) {
    const table_step *model = table->state;
    *out = m_duplicate(model, model->size);
    return model->source ? m_table_open(m, model->source, &(*out)->input) : M_NULL_VALUE;
}

m_value table_step_of(const m_type *type, m_table *source, m_value (*next)(m_session *, m_rows *),
                      const void *step, size_t size) {
    table_step *model = m_duplicate(step, size);
    *model = (table_step){{next, .close = model->rows.close}, source, type->names, size};
    return m_table_of(type, open_step, model);
}

const table_step *table_step_behind(const m_table *table, m_value (*next)(m_session *, m_rows *)) {
    const table_step *step = table->open == open_step ? table->state : NULL;
    return step && step->rows.next == next ? step : NULL;
}

m_value table_next_retyped(m_session *m, m_rows *rows) {
    const m_names *names = ((table_step *)rows)->names;
    TABLE_PULL(row, m, rows);
    return row.record->names == names ? row : m_record_of(names, row.record->values);
}

m_value table_retyped(m_table *source, const m_type *type) {
    return TABLE_STEP(type, source, table_next_retyped, table_step, 0);
}

typedef struct {
    table_step step;
    m_list *list;
    size_t next;
    bool uses_null;
} listing;

static m_value next_record(m_session *m, m_rows *rows) {
    listing *self = (listing *)rows;
    M_LET(raw, m_list_raw(m, self->list, self->next++));
    return raw.kind == M_ABSENT ? raw
                                : table_row_from_record(m, self->step.names, raw, self->uses_null);
}

m_value table_of_records(const m_type *type, m_list *records, bool uses_null) {
    return TABLE_STEP(type, NULL, next_record, listing, .list = records, .uses_null = uses_null);
}

static m_value next_appended(m_session *m, m_rows *rows) {
    listing *self = (listing *)rows;
    for (;;) {
        M_LET(row, rows->input ? m_rows_next(m, rows->input) : M_ABSENT_VALUE);
        if (row.kind == M_RECORD) {
            return row;
        }
        M_LET(table, m_list_item(m, self->list, self->next++));
        if (table.kind == M_ABSENT) {
            return table;
        }
        M_CHECK(m_expect(m, table, M_TABLE));
        M_CHECK(table_open_as(m, table.table, self->step.names, &rows->input));
    }
}

m_value table_appended(const m_type *type, m_list *tables) {
    return TABLE_STEP(type, NULL, next_appended, listing, .list = tables);
}

typedef struct {
    table_gatherer gather;
    const void *plan;
} gathering;

static m_value open_gathered(m_session *m, const m_table *table, m_rows **out) {
    const gathering *self = table->state;
    m_vector rows = {0};
    M_CHECK(self->gather(m, table, self->plan, &rows));
    return m_table_open(m, m_table_held(table->type, rows).table, out);
}

m_value table_gathered(const m_type *type, table_gatherer gather, const void *plan) {
    return m_table_of(type, open_gathered, M_COPY(gathering, gather, plan));
}

typedef struct {
    m_table *table;
    m_delayed convert;
    m_value operand;
    m_rows *rows;
} row_list;

static m_value next_listed_row(m_session *m, void *state) {
    row_list *self = state;
    M_CHECK(self->rows ? M_NULL_VALUE : m_table_open(m, self->table, &self->rows));
    m_value row = m_rows_next(m, self->rows);
    return row.kind == M_RECORD && self->convert ? m_delay(self->convert, self->operand, row) : row;
}

m_value table_list_rows(m_table *table, m_delayed convert, m_value operand) {
    return m_list_generated(next_listed_row, M_COPY(row_list, table, convert, operand));
}
