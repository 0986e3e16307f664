// Equation criteria, sets of keys, and counts or conditions.
#include "m/library/list/list.h"

#include <string.h>

m_value m_count_read(m_value given, const char *name, size_t *out) {
    int64_t count = 0;
    M_CHECK(m_whole(given, INT64_MIN, INT64_MAX, &count));
    *out = (size_t)count;
    return count < 0
               ? m_fail_with("Expression.Error", given, "The '%s' argument is out of range.", name)
               : M_NULL_VALUE;
}

m_value m_satisfies(m_session *m, m_value condition, m_value raw) {
    M_LET(answer, m_invoke(m, condition, &raw, 1));
    return answer.kind == M_LOGICAL ? answer
           : answer.kind == M_NULL  ? m_logical(false)
                                    : m_fail_conversion(answer, M_LOGICAL);
}

m_value m_extent_read(m_value given, m_extent *out) {
    *out = given.kind == M_FUNCTION ? (m_extent){SIZE_MAX, given} : (m_extent){1};
    return given.kind == M_FUNCTION || given.kind == M_NULL
               ? M_NULL_VALUE
               : m_count_read(given, "count", &out->count);
}

m_value m_extent_takes(m_session *m, const m_extent *extent, size_t index, m_value raw) {
    return extent->condition.kind == M_FUNCTION
               ? m_expect(m, m_invoke(m, extent->condition, &raw, 1), M_LOGICAL)
               : m_logical(index < extent->count);
}

m_value m_equation_read(m_session *m, m_value criteria, m_equation *out) {
    *out = (m_equation){0};
    if (criteria.kind == M_FUNCTION) {
        *(criteria.function->fewest == 2 ? &out->comparer : &out->selector) = criteria;
        return M_NULL_VALUE;
    }
    m_vector parts = {0};
    M_CHECK(criteria.kind == M_LIST ? m_list_values(m, criteria.list, &parts) : M_NULL_VALUE);
    if (parts.count == 2 && parts.items[0].kind == M_FUNCTION &&
        parts.items[1].kind == M_FUNCTION) {
        *out = (m_equation){parts.items[0], parts.items[1]};
    } else if (criteria.kind != M_NULL) {
        return m_fail_with("Expression.Error", criteria,
                           "The specified equation criteria is invalid.");
    }
    return M_NULL_VALUE;
}

m_value m_equation_key(m_session *m, const m_equation *equation, m_value raw) {
    return equation->selector.kind == M_FUNCTION ? m_invoke(m, equation->selector, &raw, 1)
                                                 : m_force(m, raw);
}

// A comparer written in M may answer with a logical, which says only whether the keys are equal.
static m_value ask_comparer(m_session *m, m_value comparer, m_value left, m_value right,
                            int *order) {
    M_LET(answer, M_INVOKE(m, comparer, left, right));
    if (answer.kind != M_LOGICAL && answer.kind != M_NUMBER) {
        return m_fail_conversion(answer, M_NUMBER);
    }
    *order =
        answer.kind == M_LOGICAL ? !answer.logical : (m_real(answer) > 0) - (m_real(answer) < 0);
    return M_NULL_VALUE;
}

// A list's items, or a record's names and values by turns, in the order of the names.
static m_value members_of(m_session *m, m_value container, m_vector *members) {
    if (container.kind == M_LIST) {
        return m_list_items(m, container.list, members);
    }
    m_vector names = {0};
    while (names.count < container.record->names->count) {
        m_vector_add(&names, m_name(container.record->names, names.count));
    }
    M_CHECK(m_sort(m, &(m_ordering){1, &(m_criterion){.is_descending = false}}, names, &names));
    for (size_t i = 0; i < names.count; i++) {
        m_vector_add(members, names.items[i]);
        m_vector_add(
            members,
            container.record->values[m_names_find(container.record->names, names.items[i].text)]);
    }
    return M_NULL_VALUE;
}

static m_value compare_keys(m_session *m, m_value comparer, m_value raw_left, m_value raw_right,
                            int *order) {
    M_CHECK(m_poll(m));
    M_LET(left, m_force(m, raw_left));
    M_LET(right, m_force(m, raw_right));
    if (comparer.function->lambda || (left.kind <= M_BINARY && right.kind <= M_BINARY)) {
        return ask_comparer(m, comparer, left, right, order);
    }
    *order = (left.kind > right.kind) - (left.kind < right.kind);
    if (*order) {
        return M_NULL_VALUE;
    }
    if (left.kind > M_RECORD) {
        M_LET(same, m_same(m, left, right));
        *order = !same.logical;
        return M_NULL_VALUE;
    }
    m_vector firsts = {0};
    m_vector seconds = {0};
    M_CHECK(members_of(m, left, &firsts));
    M_CHECK(members_of(m, right, &seconds));
    *order = (firsts.count > seconds.count) - (firsts.count < seconds.count);
    for (size_t i = 0; i < firsts.count && !*order; i++) {
        bool is_name = left.kind == M_RECORD && i % 2 == 0;
        M_CHECK(is_name ? m_compare(m, firsts.items[i], seconds.items[i], order)
                        : compare_keys(m, comparer, firsts.items[i], seconds.items[i], order));
    }
    return M_NULL_VALUE;
}

m_value m_equation_holds(m_session *m, const m_equation *equation, m_value left, m_value right) {
    if (equation->comparer.kind == M_NULL) {
        return m_same(m, left, right);
    }
    int order = 0;
    M_CHECK(compare_keys(m, equation->comparer, left, right, &order));
    return m_logical(order == 0);
}

// Sets *place to where the key is in `ordered`, or would go. The library's comparers are orders, so
// the search can halve; one written in M may be any test, and is tried with every key.
static m_value search(m_session *m, const m_key_set *set, m_value key, size_t *place) {
    bool is_order = !set->equation.comparer.function->lambda && key.kind <= M_RECORD;
    size_t end = set->ordered.count;
    for (*place = 0; *place < end;) {
        size_t tried = is_order ? (*place + end) / 2 : *place;
        int order = 0;
        M_CHECK(compare_keys(m, set->equation.comparer,
                             set->index.keys.items[set->ordered.items[tried].integer], key,
                             &order));
        if (order == 0) {
            *place = tried;
            return m_logical(true);
        }
        if (order > 0 && is_order) {
            end = tried;
        } else {
            *place = tried + 1;
        }
    }
    return m_logical(false);
}

m_value m_key_set_add(m_session *m, m_key_set *set, m_value raw, size_t *number) {
    M_LET(key, m_equation_key(m, &set->equation, raw));
    if (set->equation.comparer.kind == M_NULL) {
        return m_index_add(m, &set->index, key, number);
    }
    size_t place = 0;
    M_LET(found, search(m, set, key, &place));
    if (!found.logical) {
        m_vector_add(&set->ordered, M_NULL_VALUE);
        m_value *slot = set->ordered.items + place;
        memmove(slot + 1, slot, (set->ordered.count - 1 - place) * sizeof *slot);
        slot->integer = (int64_t)set->index.keys.count;
        m_vector_add(&set->index.keys, key);
    }
    *number = (size_t)set->ordered.items[place].integer;
    return found;
}

m_value m_key_set_find(m_session *m, const m_key_set *set, m_value raw, size_t *number) {
    M_LET(key, m_equation_key(m, &set->equation, raw));
    if (set->equation.comparer.kind == M_NULL) {
        return m_index_find(m, &set->index, key, number);
    }
    size_t place = 0;
    M_LET(found, search(m, set, key, &place));
    *number = found.logical ? (size_t)set->ordered.items[place].integer : 0;
    return found;
}
