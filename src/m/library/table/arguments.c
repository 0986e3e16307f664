// Reads the forms of argument that many Table functions take.
#include "m/library/table/table.h"

m_value table_read_names(m_session *m, m_value given, m_vector *names) {
    *names = (m_vector){0};
    if (given.kind == M_TEXT) {
        m_vector_add(names, given);
        return M_NULL_VALUE;
    }
    M_CHECK(m_expect(m, given, M_LIST));
    M_EACH (name, m, given.list) {
        M_CHECK(m_expect(m, name, M_TEXT));
        m_vector_add(names, name);
    }
    return M_NULL_VALUE;
}

m_value table_select(m_session *m, const m_table *table, m_value given, table_selection *out) {
    m_vector names = {0};
    bool is_all = given.kind == M_NULL;
    M_CHECK(is_all ? given : table_read_names(m, given, &names));
    out->count = is_all ? table->names->count : names.count;
    out->indexes = M_NEW(size_t, out->count + 1);
    for (size_t i = 0; i < out->count; i++) {
        out->indexes[i] = i;
        M_CHECK(is_all ? given : m_table_find_column(table, names.items[i].text, &out->indexes[i]));
    }
    return M_NULL_VALUE;
}

bool table_selects(table_selection selection, size_t column) {
    for (size_t i = 0; i < selection.count; i++) {
        if (selection.indexes[i] == column) {
            return true;
        }
    }
    return false;
}

m_value table_read_choice(m_value given, int last, const char *parameter, int *out) {
    size_t choice = (size_t)*out;
    M_CHECK(given.kind == M_NULL ? given : m_count_read(given, parameter, &choice));
    *out = (int)MIN(choice, (size_t)last);
    return choice <= (size_t)last ? M_NULL_VALUE
                                  : m_fail_with("Expression.Error", given,
                                                "The '%s' argument is out of range.", parameter);
}

m_value table_read_entries(m_session *m, m_value given, size_t fewest, size_t most,
                           m_vector *entries) {
    *entries = (m_vector){0};
    M_LET(first, m_list_item(m, given.list, 0));
    m_value lists = first.kind == M_LIST || first.kind == M_ABSENT ? given : M_LIST_OF(given);
    M_EACH (entry, m, lists.list) {
        M_CHECK(m_expect(m, entry, M_LIST));
        m_vector items = {0};
        M_CHECK(m_list_items(m, entry.list, &items));
        if (items.count < fewest || items.count > most) {
            return m_fail_with("Expression.Error", entry,
                               "We expected a list of %s%zu values, but found %zu.",
                               fewest < most ? "at least " : "", fewest, items.count);
        }
        m_vector padded = {0};
        while (padded.count < most) {
            m_vector_add(&padded,
                         padded.count < items.count ? items.items[padded.count] : M_NULL_VALUE);
        }
        m_vector_add(entries, m_list_of(padded));
    }
    return M_NULL_VALUE;
}

m_value table_read_type(m_session *m, m_value given, size_t usual, const m_type **out) {
    if (given.kind == M_TYPE && given.type->kind == M_TABLE && given.type->names) {
        *out = given.type;
        return M_NULL_VALUE;
    }
    m_vector names = {0};
    if (given.kind == M_LIST) {
        M_CHECK(table_read_names(m, given, &names));
    } else if (given.kind == M_NUMBER || given.kind == M_NULL) {
        M_CHECK(given.kind == M_NULL ? given : m_count_read(given, "columns", &usual));
        while (names.count < MIN(usual, TABLE_MOST_COLUMNS + 1)) {
            m_vector_add(&names, m_printf("Column%zu", names.count + 1));
        }
    } else {
        return m_fail_with("Expression.Error", given,
                           "The columns parameter must be null, specify the number of columns, "
                           "specify a list of column names, or specify a table type.");
    }
    table_shape shape = {0};
    for (size_t i = 0; i < names.count; i++) {
        table_shape_add(&shape, table_new_column(names.items[i], M_NULL_VALUE));
    }
    return table_shape_type(&shape, NULL, out);
}

m_value table_fail_repeated(m_value name) {
    return m_fail_with("Expression.Error", name, "The column '%s' is specified more than once.",
                       name.text->bytes);
}

m_value table_optional(m_session *m, m_value raw, m_kind kind) {
    m_value value = m_force(m, raw);
    return value.kind == M_NULL ? value : m_expect(m, value, kind);
}

const m_names *table_selected_names(const m_table *table, table_selection selection) {
    m_vector names = {0};
    while (names.count < selection.count) {
        m_vector_add(&names, m_name(table->names, selection.indexes[names.count]));
    }
    return m_names_of(names.items, names.count, NULL);
}

m_value table_select_key(m_session *m, const m_table *table, m_value given, table_selection *out) {
    return given.kind == M_NULL ? m_fail_conversion(given, M_LIST)
                                : table_select(m, table, given, out);
}
