// Works out a result's columns and keys, and applies them to each row.
#include "m/library/table/table.h"

table_column table_kept(const m_table *table, size_t index) {
    return (table_column){m_name(table->names, index), table->type->members[index], (int)index};
}

table_column table_new_column(m_value name, m_value type) {
    return (table_column){name, type.kind == M_NULL ? m_primitive_type(M_ANY, true) : type,
                          TABLE_NO_SOURCE};
}

void table_shape_add(table_shape *shape, table_column column) {
    if (shape->count == shape->capacity) {
        shape->capacity = MAX(8, shape->capacity * 2);
        table_column *columns = M_NEW(table_column, shape->capacity);
        for (size_t i = 0; i < shape->count; i++) {
            columns[i] = shape->columns[i];
        }
        shape->columns = columns;
    }
    shape->columns[shape->count++] = column;
}

void table_shape_keep(table_shape *shape, const m_table *table, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        table_shape_add(shape, table_kept(table, i));
    }
}

table_shape table_shape_of(const m_table *table) {
    table_shape shape = {0};
    table_shape_keep(&shape, table, 0, table->names->count);
    return shape;
}

// A key's columns under their new names, or NULL if one is dropped or changed.
static const m_names *carry_key(const table_shape *shape, const m_table *input,
                                const m_names *key) {
    m_vector names = {0};
    for (size_t i = 0; i < key->count; i++) {
        int source = m_names_find(input->names, key->texts[i]);
        for (size_t j = 0; j < shape->count && names.count == i; j++) {
            if (shape->columns[j].source == source && !shape->columns[j].compute) {
                m_vector_add(&names, shape->columns[j].name);
            }
        }
    }
    return names.count == key->count ? m_names_of(names.items, names.count, NULL) : NULL;
}

m_value table_shape_type(const table_shape *shape, const m_table *input, const m_type **out) {
    if (shape->count > TABLE_MOST_COLUMNS) {
        return m_fail_fatally(WEFT_LIMIT, "A table may have at most %d columns.",
                              TABLE_MOST_COLUMNS);
    }
    m_value *texts = M_NEW(m_value, shape->count + 1);
    m_value *members = M_NEW(m_value, shape->count + 1);
    for (size_t i = 0; i < shape->count; i++) {
        texts[i] = shape->columns[i].name;
        members[i] = shape->columns[i].type;
    }
    const m_text *duplicate = NULL;
    const m_names *partition_key = input ? input->type->partition_key : NULL;
    *out = M_COPY(m_type, M_TABLE, .names = m_names_of(texts, shape->count, &duplicate),
                  .members = members,
                  .partition_key = partition_key ? carry_key(shape, input, partition_key) : NULL);
    if (duplicate) {
        return m_fail("The field '%s' already exists in the record.", duplicate->bytes);
    }
    for (size_t i = 0; input && i < input->type->key_count; i++) {
        m_key key = input->type->keys[i];
        key.columns = carry_key(shape, input, key.columns);
        *out = key.columns ? table_type_with_key(*out, key) : *out;
    }
    return M_NULL_VALUE;
}

typedef struct {
    table_step step;
    const table_column *columns;
} projecting;

// A cell is computed when a later step reads it, but its error belongs to this one.
static m_value compute_cell(m_session *m, m_value pointer, m_value argument) {
    const table_column *column = (const table_column *)pointer.thunk;
    return m_placed(column->compute(m, column->operand, argument), column->place);
}

static m_value next_projected(m_session *m, m_rows *rows) {
    const projecting *self = (projecting *)rows;
    TABLE_PULL(row, m, rows);
    m_value result = table_new_row(self->step.names);
    m_value *cells = result.record->values;
    for (size_t i = 0, count = self->step.names->count; i < count; i++) {
        table_column *column = (table_column *)&self->columns[i];
        if (column->compute) {
            column->place = rows->place;
            cells[i] = m_delay(compute_cell, m_pointer(column),
                               column->source < 0 ? row : row.record->values[column->source]);
        } else if (column->source >= 0) {
            cells[i] = row.record->values[column->source];
        }
    }
    return result;
}

m_value table_project(m_table *input, const table_shape *shape) {
    const m_type *type = NULL;
    M_CHECK(table_shape_type(shape, input, &type));
    bool moves_nothing = shape->count <= input->names->count;
    for (size_t i = 0; i < shape->count; i++) {
        moves_nothing &= shape->columns[i].source == (int)i && !shape->columns[i].compute;
    }
    return moves_nothing
               ? table_retyped(input, type)
               : TABLE_STEP(type, input, next_projected, projecting, .columns = shape->columns);
}

m_table *table_projected(const m_table *table, const table_column **columns) {
    const table_step *step = table_step_behind(table, next_projected);
    *columns = step ? ((const projecting *)step)->columns : NULL;
    step = step ? step : table_step_behind(table, table_next_retyped);
    return step ? step->source : NULL;
}

m_value table_open_as(m_session *m, m_table *input, const m_names *names, m_rows **out) {
    if (m_names_equal(input->names, names)) {
        return m_table_open(
            m, table_retyped(input, m_table_type(names, input->type->members)).table, out);
    }
    table_column *columns = M_NEW(table_column, names->count + 1);
    for (size_t i = 0; i < names->count; i++) {
        columns[i].source = m_names_find(input->names, names->texts[i]);
    }
    *out = &M_COPY(projecting, {{next_projected}, .names = names}, columns)->step.rows;
    return m_table_open(m, input, &(*out)->input);
}

m_value table_append_column(m_table *table, table_column column) {
    if (m_names_find(table->names, column.name.text) >= 0) {
        return m_fail("The column '%s' already exists in the table.", column.name.text->bytes);
    }
    table_shape shape = table_shape_of(table);
    table_shape_add(&shape, column);
    return table_project(table, &shape);
}

const m_type *table_type_with_key(const m_type *type, m_key key) {
    m_type *result = m_duplicate(type, sizeof *type);
    m_key *keys = M_NEW(m_key, type->key_count + 1);
    for (size_t i = 0; i < type->key_count; i++) {
        keys[i] = type->keys[i];
    }
    keys[result->key_count++] = key;
    result->keys = keys;
    return result;
}

const m_type *table_type_without_keys(const m_type *type) {
    return type->key_count ? m_table_type(type->names, type->members) : type;
}

m_value table_result_type(m_value function) {
    return function.function->type->item;
}

m_value table_text_result_type(m_value function) {
    bool is_made = !function.function->lambda && !function.function->builtin;
    return is_made ? m_primitive_type(M_TEXT, true) : m_primitive_type(M_ANY, true);
}

m_value table_call_on(m_session *m, m_value function, m_value argument) {
    return m_invoke(m, function, &argument, 1);
}

m_value table_unite_types(m_value left, m_value right) {
    const m_type *a = left.type;
    const m_type *b = right.type;
    if (a->kind != b->kind && a->kind != M_NULL && b->kind != M_NULL) {
        return m_primitive_type(M_ANY, true);
    }
    bool is_same =
        g_strcmp0(a->claim, b->claim) == 0 &&
        (a->names == b->names || (a->names && b->names && m_names_equal(a->names, b->names)));
    m_value type = a->kind == M_NULL              ? right
                   : b->kind == M_NULL || is_same ? left
                                                  : m_primitive_type(a->kind, false);
    return a->nullable || b->nullable ? m_nullable_type(type) : type;
}
