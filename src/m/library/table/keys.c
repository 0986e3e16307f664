// Equation criteria for rows, and numbering rows by their keys.
#include "m/library/table/table.h"

// Whether a list is a column, or a selector, with its comparer.
static m_value is_pair(m_session *m, m_value criteria) {
    M_LET(second, criteria.kind == M_LIST ? m_list_item(m, criteria.list, 1) : M_NULL_VALUE);
    return m_logical(second.kind == M_FUNCTION);
}

m_value table_read_equation(m_session *m, const m_table *table, m_value criteria,
                            table_equation *out) {
    *out = (table_equation){0};
    M_LET(first, criteria.kind == M_LIST ? m_list_item(m, criteria.list, 0) : criteria);
    if (criteria.kind == M_NULL || first.kind == M_FUNCTION) {
        return m_equation_read(m, criteria, &out->whole);
    }
    M_LET(is_single, is_pair(m, criteria));
    m_vector entries = {0};
    M_CHECK(m_list_values(
        m, (criteria.kind == M_LIST && !is_single.logical ? criteria : M_LIST_OF(criteria)).list,
        &entries));
    m_vector names = {0};
    m_equation *equations = M_NEW(m_equation, entries.count + 1);
    for (size_t i = 0; i < entries.count; i++) {
        m_value entry = entries.items[i];
        M_LET(has_comparer, is_pair(m, entry));
        if (has_comparer.logical) {
            M_CHECK(m_equation_read(m, m_list_item(m, entry.list, 1), &equations[i]));
            out->equations = equations;
        }
        m_vector_add(&names, has_comparer.logical ? m_list_raw(m, entry.list, 0) : entry);
    }
    return table_select(m, table, m_list_of(names), &out->columns);
}

// Most keys are repeats, so one list is filled again until the set keeps it.
static m_value list_key_cells(table_key_set *set, const m_record *row, table_selection columns) {
    if (set->spare.kind == M_NULL) {
        return set->spare = table_cells(row, columns);
    }
    for (size_t i = 0; i < columns.count; i++) {
        set->spare.list->items.items[i] = row->values[columns.indexes[i]];
    }
    return set->spare;
}

// A cell that has an equation of its own stands in the key as its number among its column's.
static m_value make_key(m_session *m, table_key_set *set, const table_equation *equation,
                        m_value row) {
    table_selection columns = equation->columns;
    set->rows.equation = equation->whole;
    if (!columns.indexes) {
        return row;
    }
    if (!equation->equations) {
        return columns.count == 1 ? row.record->values[columns.indexes[0]]
                                  : list_key_cells(set, row.record, columns);
    }
    set->cells = set->cells ? set->cells : M_NEW(m_key_set, columns.count);
    m_vector numbers = {0};
    for (size_t i = 0, number = 0; i < columns.count; i++) {
        set->cells[i].equation = equation->equations[i];
        M_CHECK(m_key_set_add(m, &set->cells[i], row.record->values[columns.indexes[i]], &number));
        m_vector_add(&numbers, m_number((double)number));
    }
    return m_list_of(numbers);
}

m_value table_key_add(m_session *m, table_key_set *set, const table_equation *equation, m_value row,
                      size_t *number) {
    M_LET(key, make_key(m, set, equation, row));
    M_LET(is_repeat, m_key_set_add(m, &set->rows, key, number));
    set->spare = is_repeat.logical ? set->spare : M_NULL_VALUE;
    return is_repeat;
}

m_value table_key_find(m_session *m, table_key_set *set, const table_equation *equation,
                       m_value row, size_t *number) {
    M_LET(key, make_key(m, set, equation, row));
    return m_key_set_find(m, &set->rows, key, number);
}

void table_buckets_add(table_buckets *buckets, size_t number, m_value value) {
    if (number == buckets->capacity) {
        buckets->capacity = MAX(8, buckets->capacity * 2);
        m_vector *larger = M_NEW(m_vector, buckets->capacity);
        for (size_t i = 0; i < buckets->count; i++) {
            larger[i] = buckets->buckets[i];
        }
        buckets->buckets = larger;
    }
    if (number == buckets->count) { // Most buckets never get a second value.
        buckets->buckets[buckets->count++] = (m_vector){m_duplicate(&value, sizeof value), 1, 1};
    } else {
        m_vector_add(&buckets->buckets[number], value);
    }
}

m_value table_sort_into_buckets(m_session *m, m_table *table, const table_equation *equation,
                                table_buckets *out) {
    table_key_set set = {0};
    m_vector rows = {0};
    M_CHECK(m_table_rows(m, table, &rows));
    for (size_t i = 0, number = 0; i < rows.count; i++) {
        M_CHECK(table_key_add(m, &set, equation, rows.items[i], &number));
        table_buckets_add(out, number, rows.items[i]);
    }
    return M_NULL_VALUE;
}
