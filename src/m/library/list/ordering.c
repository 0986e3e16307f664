// Comparison criteria, and a stable sort by them.
#include "m/library/list/list.h"

#include <string.h>

static m_value fail_criteria(m_value given) {
    return m_fail_with("Expression.Error", given, "The specified sort criteria is invalid.");
}

static m_value read_part(m_value part, const m_table *table, m_criterion *out) {
    size_t column = 0;
    if (part.kind == M_NUMBER && (m_real(part) == M_ASCENDING || m_real(part) == M_DESCENDING)) {
        out->is_descending = m_real(part) == M_DESCENDING;
    } else if (part.kind == M_FUNCTION) {
        *(part.function->fewest == 2 ? &out->comparer : &out->selector) = part;
    } else if (part.kind == M_TEXT && table) {
        out->selector = part;
        return m_table_find_column(table, part.text, &column);
    } else {
        return fail_criteria(part);
    }
    return M_NULL_VALUE;
}

// A selector followed by how its keys compare is one criterion, not two.
static bool is_pair(m_vector parts) {
    return parts.count == 2 &&
           (parts.items[0].kind == M_TEXT || parts.items[0].kind == M_FUNCTION) &&
           (parts.items[1].kind == M_NUMBER ||
            (parts.items[1].kind == M_FUNCTION && parts.items[1].function->fewest == 2));
}

static m_value read_criterion(m_session *m, m_value given, const m_table *table, m_criterion *out) {
    if (given.kind != M_LIST) {
        return read_part(given, table, out);
    }
    m_vector parts = {0};
    M_CHECK(m_list_values(m, given.list, &parts));
    M_CHECK(is_pair(parts) || parts.count == 1 ? read_part(parts.items[0], table, out)
                                               : fail_criteria(given));
    return read_part(parts.items[parts.count - 1], table, out);
}

m_value m_ordering_read(m_session *m, m_value criteria, const m_table *table, m_ordering *out) {
    m_vector parts = {&criteria, criteria.kind != M_NULL};
    M_CHECK(criteria.kind == M_LIST ? m_list_values(m, criteria.list, &parts) : M_NULL_VALUE);
    parts = is_pair(parts) ? (m_vector){&criteria, 1} : parts;
    m_criterion *read = M_NEW(m_criterion, MAX(parts.count, 1));
    *out = (m_ordering){MAX(parts.count, 1), read};
    for (size_t i = 0; i < parts.count; i++) {
        M_CHECK(read_criterion(m, parts.items[i], table, &read[i]));
    }
    return M_NULL_VALUE;
}

m_ordering m_ordering_reverse(const m_ordering *ordering) {
    m_criterion *reversed = m_duplicate(ordering->criteria, ordering->count * sizeof *reversed);
    for (size_t i = 0; i < ordering->count; i++) {
        reversed[i].is_descending = !reversed[i].is_descending;
    }
    return (m_ordering){ordering->count, reversed};
}

static m_value key_of(m_session *m, const m_criterion *criterion, m_value raw) {
    M_LET(item, m_force(m, raw));
    m_value selector = criterion->selector;
    return selector.kind == M_NULL   ? item
           : selector.kind == M_TEXT ? m_field(m, item, selector.text)
                                     : m_invoke(m, selector, &item, 1);
}

static m_value compare_by(m_session *m, const m_criterion *criterion, m_value left, m_value right,
                          int *order) {
    if (criterion->comparer.kind == M_NULL) {
        M_CHECK(m_compare(m, left, right, order));
    } else {
        M_LET(answer, m_expect(m, M_INVOKE(m, criterion->comparer, left, right), M_NUMBER));
        *order = (m_real(answer) > 0) - (m_real(answer) < 0);
    }
    *order = criterion->is_descending ? -*order : *order;
    return M_NULL_VALUE;
}

m_value m_ordering_compare(m_session *m, const m_ordering *ordering, m_value left, m_value right,
                           int *order) {
    *order = 0;
    for (size_t i = 0; i < ordering->count && !*order; i++) {
        M_LET(first, key_of(m, &ordering->criteria[i], left));
        M_LET(second, key_of(m, &ordering->criteria[i], right));
        M_CHECK(compare_by(m, &ordering->criteria[i], first, second, order));
    }
    return M_NULL_VALUE;
}

// The first key moves with its item's index, so that most comparisons read memory in order.
typedef struct {
    m_value key;
    size_t index;
} sort_entry;

typedef struct {
    m_session *m;
    const m_ordering *ordering;
    m_value *later_keys; // For each item, those after the first.
    sort_entry *spare;
} sorter;

static m_value compare_entries(const sorter *sort, const sort_entry *left, const sort_entry *right,
                               int *order) {
    const m_criterion *criteria = sort->ordering->criteria;
    size_t width = sort->ordering->count - 1;
    M_CHECK(compare_by(sort->m, criteria, left->key, right->key, order));
    for (size_t i = 0; i < width && !*order; i++) {
        M_CHECK(compare_by(sort->m, &criteria[i + 1], sort->later_keys[left->index * width + i],
                           sort->later_keys[right->index * width + i], order));
    }
    return M_NULL_VALUE;
}

static m_value merge_sort(const sorter *sort, sort_entry *entries, size_t count) {
    if (count < 2) {
        return m_poll(sort->m);
    }
    size_t half = count / 2;
    int order = 0;
    M_CHECK(merge_sort(sort, entries, half));
    M_CHECK(merge_sort(sort, entries + half, count - half));
    M_CHECK(compare_entries(sort, &entries[half - 1], &entries[half], &order));
    if (order <= 0) {
        return M_NULL_VALUE;
    }
    const sort_entry *left = memcpy(sort->spare, entries, half * sizeof *entries);
    const sort_entry *right = entries + half;
    for (sort_entry *out = entries; left < sort->spare + half;) {
        order = 0;
        M_CHECK(right < entries + count ? compare_entries(sort, left, right, &order)
                                        : M_NULL_VALUE);
        *out++ = order > 0 ? *right++ : *left++;
    }
    return M_NULL_VALUE;
}

m_value m_sort(m_session *m, const m_ordering *ordering, m_vector items, m_vector *sorted) {
    size_t width = ordering->count - 1;
    sorter sort = {m, ordering, M_NEW(m_value, items.count * width),
                   M_NEW(sort_entry, items.count / 2)};
    sort_entry *entries = M_NEW(sort_entry, items.count);
    for (size_t i = 0; i < items.count; i++) {
        entries[i].index = i;
        M_CHECK(entries[i].key = key_of(m, ordering->criteria, items.items[i]));
        for (size_t k = 0; k < width; k++) {
            M_CHECK(sort.later_keys[i * width + k] =
                        key_of(m, &ordering->criteria[k + 1], items.items[i]));
        }
    }
    M_CHECK(merge_sort(&sort, entries, items.count));
    *sorted = (m_vector){M_NEW(m_value, items.count), items.count, items.count};
    for (size_t i = 0; i < items.count; i++) {
        sorted->items[i] = items.items[entries[i].index];
    }
    return M_NULL_VALUE;
}
