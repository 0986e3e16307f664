// List expressions, and taking a field, some fields or an item from a value.
#include "m/library.h"
#include "m/syntax.h"

typedef struct {
    int64_t first;
    bool is_text;
} range_start;

static m_value range_item(G_GNUC_UNUSED m_session *m, void *state, size_t index) {
    const range_start *start = state;
    int64_t number = start->first + (int64_t)index;
    return start->is_text ? m_text_from_units(&(uint16_t){(uint16_t)number}, 1) : m_integer(number);
}

static m_value read_bound(m_value bound, bool is_text, int64_t *out) {
    if (!is_text) {
        return m_whole(bound, INT32_MIN, INT32_MAX, out);
    }
    size_t count = 0;
    const uint16_t *units = bound.kind == M_TEXT ? m_text_units(bound.text, &count) : NULL;
    *out = count == 1 ? units[0] : 0;
    return count == 1 ? M_NULL_VALUE
                      : m_fail_with("Expression.Error", bound,
                                    "The value isn't a single-character string.");
}

static m_value evaluate_range(m_session *m, m_value range, m_value frame) {
    const m_node *node = (const m_node *)range.thunk;
    M_LET(from, m_evaluate(m, node->children[0], (m_frame *)frame.thunk));
    M_LET(to, m_evaluate(m, node->children[1], (m_frame *)frame.thunk));
    range_start *start = M_COPY(range_start, .is_text = from.kind == M_TEXT);
    int64_t last = 0;
    M_CHECK(read_bound(from, start->is_text, &start->first));
    M_CHECK(read_bound(to, start->is_text, &last));
    return m_list_computed((size_t)MAX(last - start->first + 1, 0), range_item, start);
}

m_value m_evaluate_list(m_session *m, const m_node *node, m_frame *frame) {
    if (node->count == 1 && node->children[0]->kind == NODE_RANGE) {
        return evaluate_range(m, m_pointer(node->children[0]), m_pointer(frame));
    }
    m_vector sections = {0};
    m_vector items = {M_NEW(m_value, node->count), 0, node->count};
    for (size_t i = 0; i < node->count; i++) {
        if (node->children[i]->kind != NODE_RANGE) {
            m_vector_add(&items, m_delay_node(node->children[i], frame));
            continue;
        }
        m_vector_add(&sections, m_list_of(items));
        m_vector_add(&sections,
                     m_delay(evaluate_range, m_pointer(node->children[i]), m_pointer(frame)));
        items = (m_vector){0};
    }
    if (sections.count == 0) {
        return m_list_of(items);
    }
    m_vector_add(&sections, m_list_of(items));
    return m_list_combine(m_list_of(sections).list);
}

static m_value fail_field_access(m_value target, const m_text *name) {
    m_value detail =
        M_RECORD_OF(M_NAMES("Value", "Key"), target, (m_value){.kind = M_TEXT, .text = name});
    return m_fail_with("Expression.Error", detail, "We cannot apply field access to the type %s.",
                       m_kind_title(target.kind));
}

m_value m_access_field(m_session *m, const m_node *node, m_value target) {
    const m_text *name = node->value.text;
    if (target.kind == M_RECORD) {
        int index = m_names_find(target.record->names, name);
        if (index >= 0) {
            ((m_node *)node)->names = target.record->names;
            ((m_node *)node)->slot = (uint32_t)index;
        }
        return index < 0 && node->flag ? M_NULL_VALUE : m_field(m, target, name);
    }
    if (target.kind == M_TABLE) {
        size_t column = 0;
        m_value missing = m_table_find_column(target.table, name, &column);
        return missing.kind != M_ERROR ? m_table_column(target.table, column)
               : node->flag            ? M_NULL_VALUE
                                       : missing;
    }
    return target.kind == M_NULL && node->flag ? M_NULL_VALUE : fail_field_access(target, name);
}

m_value m_access_projection(m_session *m, const m_node *node, m_value target) {
    const m_names *names = node->names;
    m_vector values = {0};
    if (target.kind == M_TABLE) {
        for (size_t i = 0; i < names->count; i++) {
            m_vector_add(&values, m_name(names, i));
        }
        return M_CALL(m, "Table.SelectColumns", target, m_list_of(values),
                      m_library(m, node->flag ? "MissingField.UseNull" : "MissingField.Error"));
    }
    if (target.kind != M_RECORD) {
        return target.kind == M_NULL && node->flag ? M_NULL_VALUE
                                                   : fail_field_access(target, names->texts[0]);
    }
    for (size_t i = 0; i < names->count; i++) {
        int index = m_names_find(target.record->names, names->texts[i]);
        if (index < 0 && !node->flag) {
            return m_field(m, target, names->texts[i]);
        }
        m_vector_add(&values, index < 0 ? M_NULL_VALUE : target.record->values[index]);
    }
    return m_record_of(names, values.items);
}

m_value m_access_item(m_session *m, const m_node *node, m_value target, m_value selector) {
    if (target.kind != M_LIST && target.kind != M_TABLE) {
        return target.kind == M_NULL && node->flag ? M_NULL_VALUE
                                                   : m_fail_conversion(target, M_LIST);
    }
    if (selector.kind == M_NUMBER && m_real(selector) < 0) {
        return m_fail_with("Expression.Error", selector, "The index cannot be negative.");
    }
    int64_t index = 0;
    M_CHECK(target.kind == M_LIST ? m_whole(selector, 0, INT64_MAX, &index) : M_NULL_VALUE);
    m_value item = target.kind == M_LIST ? m_list_item(m, target.list, (size_t)index)
                                         : m_table_row(m, target.table, selector);
    if (item.kind != M_ABSENT || node->flag) {
        return item.kind == M_ABSENT ? M_NULL_VALUE : item;
    }
    return m_fail_with(
        "Expression.Error", selector, "%s",
        selector.kind == M_RECORD
            ? "The key didn't match any rows in the table."
            : "There weren't enough elements in the enumeration to complete the operation.");
}
