// Filling nulls from neighbouring rows, and the reverse.
#include "m/library/table/table.h"

typedef struct {
    table_step step;
    table_selection columns;
    const m_record *previous; // NULL at the first row.
} filling;

// An error is not null, so it is carried down like any other value.
static m_value next_filled(m_session *m, m_rows *rows) {
    filling *self = (filling *)rows;
    TABLE_PULL(given, m, rows);
    m_value row = table_copy_row(self->step.names, given.record);
    for (size_t i = 0; self->previous && i < self->columns.count; i++) {
        size_t column = self->columns.indexes[i];
        if (m_force(m, row.record->values[column]).kind == M_NULL) {
            row.record->values[column] = self->previous->values[column];
        }
    }
    self->previous = row.record;
    return row;
}

static m_value fill_down(const m_call *call) {
    m_table *table = call->arguments[0].table;
    table_selection columns = {0};
    M_CHECK(table_select(call->m, table, call->arguments[1], &columns));
    return TABLE_STEP(table->type, table, next_filled, filling, .columns = columns);
}

static m_value next_cleared(m_session *m, m_rows *rows) {
    filling *self = (filling *)rows;
    TABLE_PULL(given, m, rows);
    const m_record *previous = self->previous;
    self->previous = given.record;
    M_LET(repeats, previous ? m_same(m, table_cells(previous, self->columns),
                                     table_cells(given.record, self->columns))
                            : m_logical(false));
    m_value row = table_copy_row(self->step.names, given.record);
    for (size_t i = 0; repeats.logical && i < self->columns.count; i++) {
        row.record->values[self->columns.indexes[i]] = M_NULL_VALUE;
    }
    return row;
}

static m_value clear_down(const m_call *call) {
    m_table *table = call->arguments[0].table;
    table_selection columns = {0};
    M_CHECK(table_select(call->m, table, call->arguments[1], &columns));
    table_shape shape = table_shape_of(table);
    for (size_t i = 0; i < columns.count; i++) {
        table_column *column = &shape.columns[columns.indexes[i]];
        *column = table_new_column(column->name, m_nullable_type(column->type));
    }
    const m_type *type = NULL;
    M_CHECK(table_shape_type(&shape, table, &type));
    return TABLE_STEP(type, table, next_cleared, filling, .columns = columns);
}

const m_builtin table_fill_builtins[] = {
    {"Table.FillDown", "(table as table, columns as list) as table", fill_down},
    {"Table.FillUp", "(table as table, columns as list) as table",
     .definition = "Table.ReverseRows(Table.FillDown(Table.ReverseRows(table), columns))"},
    {"Table.ClearDown", "(table as table, columns as list) as table", clear_down},
    {NULL},
};
