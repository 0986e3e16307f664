// Tables as values: reading them, and taking a row or a column.
#include "m/library.h"

m_value m_table_of(const m_type *type, m_opener open, void *state) {
    return (m_value){.kind = M_TABLE, .table = M_COPY(m_table, type, type->names, open, state)};
}

typedef struct {
    m_rows rows;
    const m_vector *held;
    size_t next;
} held_rows;

static m_value next_held(G_GNUC_UNUSED m_session *m, m_rows *rows) {
    held_rows *self = (held_rows *)rows;
    return self->next < self->held->count ? self->held->items[self->next++] : M_ABSENT_VALUE;
}

static m_value open_held(G_GNUC_UNUSED m_session *m, const m_table *table, m_rows **out) {
    *out = &M_COPY(held_rows, {next_held}, table->held)->rows;
    return M_NULL_VALUE;
}

m_value m_table_held(const m_type *type, m_vector rows) {
    m_value value = m_table_of(type, open_held, NULL);
    value.table->held = m_duplicate(&rows, sizeof rows);
    return value;
}

m_value m_table_open(m_session *m, m_table *table, m_rows **out) {
    M_CHECK(m_poll(m));
    M_LET(folded,
          table->held || m->settings.no_folding ? m_logical(false) : m_fold_open(m, table, out));
    M_CHECK(folded.logical ? M_NULL_VALUE : m_placed(table->open(m, table, out), table->place));
    (*out)->place = (*out)->place ? (*out)->place : table->place;
    return M_NULL_VALUE;
}

m_value m_rows_next(m_session *m, m_rows *rows) {
    M_CHECK(m_poll(m));
    m_value row = rows->next ? rows->next(m, rows) : M_ABSENT_VALUE;
    if (row.kind == M_ABSENT) {
        m_rows_close(m, rows);
    }
    return m_placed(row, rows->place);
}

void m_rows_close(m_session *m, m_rows *rows) {
    for (; rows && rows->next; rows = rows->input) {
        rows->next = NULL;
        if (rows->close) {
            rows->close(m, rows);
        }
    }
}

m_value m_table_rows(m_session *m, m_table *table, m_vector *records) {
    *records = table->held ? (m_vector){table->held->items, table->held->count} : (m_vector){0};
    if (table->held) {
        return M_NULL_VALUE;
    }
    m_rows *rows = NULL;
    M_CHECK(m_table_open(m, table, &rows));
    M_EACH_ROW (row, m, rows) {
        if (records->count >= M_LONGEST_LIST) {
            return m_fail_fatally(
                WEFT_LIMIT, "A step must hold more than %d rows at once, which is weft's limit.",
                M_LONGEST_LIST);
        }
        m_vector_add(records, row);
    }
    return M_NULL_VALUE;
}

m_value m_table_find_column(const m_table *table, const m_text *name, size_t *index) {
    int found = m_names_find(table->names, name);
    *index = (size_t)found;
    return found >= 0 ? M_NULL_VALUE
                      : m_fail_with("Expression.Error", (m_value){.kind = M_TEXT, .text = name},
                                    "The column '%s' of the table wasn't found.", name->bytes);
}

typedef struct {
    m_table *table;
    size_t column;
    m_rows *rows;
} column_reading;

static m_value next_cell(m_session *m, void *state) {
    column_reading *reading = state;
    M_CHECK(reading->rows ? M_NULL_VALUE : m_table_open(m, reading->table, &reading->rows));
    m_value row = m_rows_next(m, reading->rows);
    return row.kind == M_RECORD ? m_hold(row.record->values[reading->column]) : row;
}

static m_value held_cell(G_GNUC_UNUSED m_session *m, void *state, size_t index) {
    const column_reading *reading = state;
    return m_hold(reading->table->held->items[index].record->values[reading->column]);
}

m_value m_table_column(m_table *table, size_t column) {
    column_reading *reading = M_COPY(column_reading, table, column);
    m_value list = table->held ? m_list_computed(table->held->count, held_cell, reading)
                               : m_list_generated(next_cell, reading);
    list.list->table = table;
    list.list->column = column;
    list.list->type = M_COPY(m_type, M_LIST, .item = table->type->members[column]);
    return list;
}

static m_value row_at(m_session *m, m_table *table, size_t index) {
    if (table->held) {
        return index < table->held->count ? table->held->items[index] : M_ABSENT_VALUE;
    }
    m_rows *rows = NULL;
    M_CHECK(m_table_open(m, table, &rows));
    M_EACH_ROW (row, m, rows) {
        if (index-- == 0) {
            m_rows_close(m, rows);
            return row;
        }
    }
    return M_ABSENT_VALUE;
}

static m_value row_matches(m_session *m, const m_record *row, const m_record *key) {
    for (size_t i = 0; i < key->names->count; i++) {
        int column = m_names_find(row->names, key->names->texts[i]);
        if (column < 0) {
            return m_logical(false);
        }
        M_LET(wanted, m_force(m, key->values[i]));
        M_LET(cell, m_force(m, row->values[column]));
        M_LET(equal, m_equals(m, cell, wanted));
        if (!equal.logical) {
            return equal;
        }
    }
    return m_logical(true);
}

static m_value row_by_key(m_session *m, m_table *table, m_value key) {
    m_value found = M_ABSENT_VALUE;
    m_rows *rows = NULL;
    M_CHECK(m_table_open(m, table, &rows));
    M_EACH_ROW (row, m, rows) {
        M_LET(matches, row_matches(m, row.record, key.record));
        if (matches.logical && found.kind != M_ABSENT) {
            return m_fail_with("Expression.Error", key,
                               "The key matched more than one row in the table.");
        }
        found = matches.logical ? row : found;
    }
    return found;
}

m_value m_table_row(m_session *m, m_table *table, m_value selector) {
    if (selector.kind == M_RECORD) {
        return table->find ? table->find(m, table, selector.record)
                           : row_by_key(m, table, selector);
    }
    int64_t index = 0;
    M_CHECK(m_whole(selector, 0, INT64_MAX, &index));
    return row_at(m, table, (size_t)index);
}
