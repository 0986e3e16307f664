// Keeping, dropping, moving and adding columns.
#include "m/library/table/table.h"

// Reads the names and the missingField of a call such as Table.SelectColumns. A column that is
// missing and not ignored has no source.
static m_value read_listed(const m_call *call, table_shape *listed) {
    const m_table *table = call->arguments[0].table;
    int missing = M_MISSING_ERROR;
    m_vector names = {0};
    M_CHECK(table_read_choice(call->arguments[2], M_MISSING_USE_NULL, "missingField", &missing));
    M_CHECK(table_read_names(call->m, call->arguments[1], &names));
    for (size_t i = 0, index = 0; i < names.count; i++) {
        m_value failure = m_table_find_column(table, names.items[i].text, &index);
        if (failure.kind != M_ERROR) {
            table_shape_add(listed, table_kept(table, index));
        } else if (missing == M_MISSING_USE_NULL) {
            table_shape_add(listed, table_new_column(names.items[i], M_NULL_VALUE));
        } else if (missing == M_MISSING_ERROR) {
            return failure;
        }
    }
    return M_NULL_VALUE;
}

static m_value select_columns(const m_call *call) {
    table_shape shape = {0};
    M_CHECK(read_listed(call, &shape));
    return table_project(call->arguments[0].table, &shape);
}

// Whether each of the table's columns is a source of the shape.
static const bool *mark_sources(const m_table *table, const table_shape *shape) {
    bool *marks = M_NEW(bool, table->names->count + 1);
    for (size_t i = 0; i < shape->count; i++) {
        if (shape->columns[i].source != TABLE_NO_SOURCE) {
            marks[shape->columns[i].source] = true;
        }
    }
    return marks;
}

static m_value remove_columns(const m_call *call) {
    m_table *table = call->arguments[0].table;
    table_shape listed = {0};
    table_shape shape = {0};
    M_CHECK(read_listed(call, &listed));
    const bool *is_listed = mark_sources(table, &listed);
    for (size_t i = 0; i < table->names->count; i++) {
        if (!is_listed[i]) {
            table_shape_add(&shape, table_kept(table, i));
        }
    }
    return table_project(table, &shape);
}

// The listed columns take each other's places, and the others stay where they are.
static m_value reorder_columns(const m_call *call) {
    m_table *table = call->arguments[0].table;
    table_shape listed = {0};
    table_shape shape = {0};
    M_CHECK(read_listed(call, &listed));
    const bool *is_listed = mark_sources(table, &listed);
    size_t next = 0;
    for (size_t i = 0; i < table->names->count; i++) {
        table_shape_add(&shape, is_listed[i] ? listed.columns[next++] : table_kept(table, i));
    }
    while (next < listed.count) {
        table_shape_add(&shape, listed.columns[next++]);
    }
    return table_project(table, &shape);
}

static m_value add_column(const m_call *call) {
    const m_value *arguments = call->arguments;
    table_column column = table_new_column(
        arguments[1], arguments[3].kind == M_NULL ? table_result_type(arguments[2]) : arguments[3]);
    column.compute = table_call_on;
    column.operand = arguments[2];
    return table_append_column(arguments[0].table, column);
}

static m_value duplicate_column(const m_call *call) {
    const m_value *arguments = call->arguments;
    size_t index = 0;
    M_CHECK(m_table_find_column(arguments[0].table, arguments[1].text, &index));
    table_column column = table_kept(arguments[0].table, index);
    column.name = arguments[2];
    column.type = arguments[3].kind == M_NULL ? column.type : arguments[3];
    return table_append_column(arguments[0].table, column);
}

typedef struct {
    table_step step;
    double first;
    double increment;
    size_t count;
} numbering;

static m_value next_numbered(m_session *m, m_rows *rows) {
    numbering *self = (numbering *)rows;
    TABLE_PULL(row, m, rows);
    m_value result = table_copy_row(self->step.names, row.record);
    result.record->values[self->step.names->count - 1] =
        m_number(self->first + (double)self->count++ * self->increment);
    return result;
}

static m_value add_index_column(const m_call *call) {
    const m_value *arguments = call->arguments;
    m_value member = arguments[4].kind == M_NULL ? m_primitive_type(M_NUMBER, false) : arguments[4];
    M_LET(wider, table_append_column(arguments[0].table, table_new_column(arguments[1], member)));
    const m_type *type = wider.table->type;
    type = table_type_with_key(type,
                               (m_key){m_names_of(&arguments[1], 1, NULL), type->key_count == 0});
    return TABLE_STEP(type, arguments[0].table, next_numbered, numbering,
                      .first = arguments[2].kind == M_NULL ? 0 : m_real(arguments[2]),
                      .increment = arguments[3].kind == M_NULL ? 1 : m_real(arguments[3]));
}

const m_builtin table_column_builtins[] = {
    {"Table.SelectColumns",
     "(table as table, columns as any, optional missingField as nullable number) as table",
     select_columns},
    {"Table.RemoveColumns",
     "(table as table, columns as any, optional missingField as nullable number) as table",
     remove_columns},
    {"Table.ReorderColumns",
     "(table as table, columnOrder as list, optional missingField as nullable number) as table",
     reorder_columns},
    {"Table.AddColumn",
     "(table as table, newColumnName as text, columnGenerator as function, optional columnType as "
     "nullable type) as table",
     add_column},
    {"Table.DuplicateColumn",
     "(table as table, columnName as text, newColumnName as text, optional columnType as nullable "
     "type) as table",
     duplicate_column},
    {"Table.AddIndexColumn",
     "(table as table, newColumnName as text, optional initialValue as nullable number, optional "
     "increment as nullable number, optional columnType as nullable type) as table",
     add_index_column},
    {NULL},
};
