// Lists, and the vectors that hold their items.
#include "m/session.h"

#include <string.h>

void m_vector_add(m_vector *vector, m_value value) {
    if (vector->count >= vector->capacity) {
        vector->capacity = MAX(4, vector->count * 2);
        m_value *items = M_NEW(m_value, vector->capacity);
        vector->items =
            vector->count ? memcpy(items, vector->items, vector->count * sizeof *items) : items;
    }
    vector->items[vector->count++] = value;
}

static m_value list_value(m_list *list) {
    return (m_value){.kind = M_LIST, .list = list};
}

m_value m_list_of(m_vector items) {
    return list_value(M_COPY(m_list, .items = items));
}

m_value m_list_computed(size_t count, m_item_function item, void *state) {
    return list_value(M_COPY(m_list, .item = item, .computed_count = count, .state = state));
}

m_value m_list_generated(m_generator next, void *state) {
    return list_value(M_COPY(m_list, .next = next, .state = state));
}

static m_value fail_too_long(void) {
    return m_fail_fatally(
        WEFT_LIMIT, "A list has more than %d items, which is weft's limit. It may have no end.",
        M_LONGEST_LIST);
}

// While a generator runs, `failure` is what its list gives if the generator reads ahead in it.
static m_value generate(m_session *m, m_list *list) {
    M_CHECK(list->failure);
    if (list->failure.kind == M_ABSENT) {
        return m_fail("A cyclic reference was encountered during evaluation.");
    }
    M_CHECK(list->items.count < M_LONGEST_LIST ? m_poll(m) : fail_too_long());
    list->failure = M_ABSENT_VALUE;
    m_value item = list->next(m, list->state);
    list->failure = item.kind == M_ERROR ? item : M_NULL_VALUE;
    if (item.kind == M_ABSENT) {
        list->next = NULL;
        list->state = NULL;
    } else if (item.kind != M_ERROR) {
        m_vector_add(&list->items, item);
    }
    return list->failure;
}

m_value m_list_raw(m_session *m, m_list *list, size_t index) {
    if (list->item) {
        M_CHECK(m_poll(m));
        return index < list->computed_count ? list->item(m, list->state, index) : M_ABSENT_VALUE;
    }
    while (list->next && index >= list->items.count) {
        M_CHECK(generate(m, list));
    }
    if (index >= list->items.count) {
        return M_ABSENT_VALUE;
    }
    m_value item = list->items.items[index];
    return item.kind == M_ERROR ? m_hold(item) : item;
}

m_value m_list_count(m_session *m, m_list *list, size_t *count) {
    M_CHECK(list->item ? M_NULL_VALUE : m_list_raw(m, list, SIZE_MAX));
    *count = list->item ? list->computed_count : list->items.count;
    return M_NULL_VALUE;
}

m_value m_list_items(m_session *m, m_list *list, m_vector *raw) {
    size_t count = 0;
    M_CHECK(m_list_count(m, list, &count));
    *raw = (m_vector){list->items.items, count, count};
    if (!list->item) {
        return M_NULL_VALUE;
    }
    M_CHECK(count > M_LONGEST_LIST ? fail_too_long() : M_NULL_VALUE);
    raw->items = M_NEW(m_value, count);
    for (size_t i = 0; i < count; i++) {
        M_CHECK(raw->items[i] = m_list_raw(m, list, i));
    }
    return M_NULL_VALUE;
}

m_value m_list_values(m_session *m, m_list *list, m_vector *forced) {
    m_vector raw = {0};
    M_CHECK(m_list_items(m, list, &raw));
    *forced = (m_vector){list->item ? raw.items : M_NEW(m_value, raw.count), raw.count, raw.count};
    for (size_t i = 0; i < raw.count; i++) {
        M_CHECK(forced->items[i] = m_force(m, raw.items[i]));
    }
    return M_NULL_VALUE;
}

typedef struct list_chain list_chain;
struct list_chain {
    m_list *lists;
    size_t next_list;
    m_list *current;
    size_t next_item;
    list_chain *outer; // Where to go on after the last of `lists`.
};

// A chain inside this one that nothing has read is walked in place. Otherwise a list that was built
// by appending in a loop would be copied once for each of its items.
static m_value next_in_chain(m_session *m, void *state) {
    list_chain *chain = state;
    for (;;) {
        M_CHECK(m_poll(m));
        m_value item =
            chain->current ? m_list_raw(m, chain->current, chain->next_item++) : M_ABSENT_VALUE;
        if (item.kind != M_ABSENT) {
            return item;
        }
        chain->current = NULL;
        M_LET(list, m_list_item(m, chain->lists, chain->next_list++));
        if (list.kind == M_ABSENT && chain->outer) {
            *chain = *chain->outer;
            continue;
        }
        if (list.kind != M_LIST) {
            return list.kind == M_ABSENT ? list : m_fail_conversion(list, M_LIST);
        }
        const list_chain *inner = list.list->next == next_in_chain ? list.list->state : NULL;
        if (inner && inner->next_list == 0) {
            *chain = (list_chain){inner->lists, .outer = m_duplicate(chain, sizeof *chain)};
        } else {
            chain->current = list.list;
            chain->next_item = 0;
        }
    }
}

m_value m_list_combine(m_list *lists) {
    return m_list_generated(next_in_chain, M_COPY(list_chain, .lists = lists));
}
