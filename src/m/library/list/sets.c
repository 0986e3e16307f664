// List functions that match items by equation criteria.
#include "m/library/list/tables.h"

// Keys, and how often each occurs.
typedef struct {
    m_key_set set;
    m_vector counts; // In the member `integer`.
} key_bag;

static m_value new_bag(m_session *m, m_value criteria, key_bag **out) {
    *out = M_NEW(key_bag, 1);
    return m_equation_read(m, criteria, &(*out)->set.equation);
}

// Gives whether the item is the first with its key.
static m_value bag_add(m_session *m, void *state, m_value raw) {
    key_bag *bag = state;
    size_t number = 0;
    M_LET(found, m_key_set_add(m, &bag->set, raw, &number));
    if (!found.logical) {
        m_vector_add(&bag->counts, M_NULL_VALUE);
    }
    bag->counts.items[number].integer++;
    return m_logical(!found.logical);
}

static m_value bag_of(m_session *m, m_value list, m_value criteria, key_bag **out) {
    M_CHECK(new_bag(m, criteria, out));
    M_CHECK(m_expect(m, list, M_LIST));
    M_EACH (item, m, list.list) {
        M_CHECK(bag_add(m, *out, item));
    }
    return M_NULL_VALUE;
}

// Takes one occurrence of the item's key out of the bag, and gives whether there was one.
static m_value bag_take(m_session *m, void *state, m_value raw) {
    key_bag *bag = state;
    size_t number = 0;
    M_LET(found, m_key_set_find(m, &bag->set, raw, &number));
    return m_logical(found.logical && bag->counts.items[number].integer-- > 0);
}

static m_value bag_cannot_take(m_session *m, void *state, m_value raw) {
    M_LET(taken, bag_take(m, state, raw));
    return m_logical(!taken.logical);
}

static m_value bag_lacks(m_session *m, void *state, m_value raw) {
    size_t number = 0;
    M_LET(found, m_key_set_find(m, &((key_bag *)state)->set, raw, &number));
    return m_logical(!found.logical);
}

static m_value filter_by(m_session *m, m_value list, m_item_test keeps, m_value others,
                         m_value criteria) {
    key_bag *bag = NULL;
    M_CHECK(bag_of(m, others, criteria, &bag));
    return m_list_filter(list.list, keeps, bag);
}

static m_value list_distinct(const m_call *call) {
    return filter_by(call->m, call->arguments[0], bag_add, m_list_of((m_vector){0}),
                     call->arguments[1]);
}

static m_value list_is_distinct(const m_call *call) {
    key_bag *bag = NULL;
    M_CHECK(new_bag(call->m, call->arguments[1], &bag));
    M_EACH (item, call->m, call->arguments[0].list) {
        M_LET(is_new, bag_add(call->m, bag, item));
        if (!is_new.logical) {
            return is_new;
        }
    }
    return m_logical(true);
}

static m_value list_difference(const m_call *call) {
    return filter_by(call->m, call->arguments[0], bag_cannot_take, call->arguments[1],
                     call->arguments[2]);
}

static m_value list_remove_matching_items(const m_call *call) {
    return filter_by(call->m, call->arguments[0], bag_lacks, call->arguments[1],
                     call->arguments[2]);
}

static m_value list_intersect(const m_call *call) {
    m_value common = m_list_of((m_vector){0});
    M_EACH (list, call->m, call->arguments[0].list) {
        M_CHECK(common = list_index ? filter_by(call->m, common, bag_take, list, call->arguments[1])
                                    : m_expect(call->m, list, M_LIST));
    }
    return common;
}

// A key occurs as often as in the list that has it most.
static m_value list_union(const m_call *call) {
    m_session *m = call->m;
    key_bag *bag = NULL;
    m_vector items = {0};
    M_CHECK(new_bag(m, call->arguments[1], &bag));
    M_EACH (list, m, call->arguments[0].list) {
        m_index numbers = {0}; // Of the keys that this list has.
        m_vector seen = {0};
        M_CHECK(m_expect(m, list, M_LIST));
        M_EACH (item, m, list.list) {
            size_t number = 0;
            size_t local = 0;
            M_LET(is_known, m_key_set_add(m, &bag->set, item, &number));
            if (!is_known.logical) {
                m_vector_add(&bag->counts, M_NULL_VALUE);
            }
            if (!m_index_add(m, &numbers, m_number((double)number), &local).logical) {
                m_vector_add(&seen, M_NULL_VALUE);
            }
            if (++seen.items[local].integer > bag->counts.items[number].integer) {
                bag->counts.items[number].integer++;
                m_vector_add(&items, item);
            }
        }
    }
    return m_list_of(items);
}

static m_value list_modes(const m_call *call) {
    key_bag *bag = NULL;
    m_vector firsts = {0};
    M_CHECK(new_bag(call->m, call->arguments[1], &bag));
    M_CHECK(
        m_list_items(call->m, m_list_filter(call->arguments[0].list, bag_add, bag).list, &firsts));
    m_vector modes = {0};
    int64_t most = 0;
    for (size_t i = 0; i < firsts.count; i++) {
        int64_t count = bag->counts.items[i].integer;
        modes.count = count > most ? 0 : modes.count;
        most = MAX(most, count);
        if (count == most) {
            m_vector_add(&modes, firsts.items[i]);
        }
    }
    return modes.count ? m_list_of(modes) : m_fail_too_few(call->arguments[0]);
}

typedef struct {
    m_key_set set;
    m_vector replacements; // For each key.
} replacing;

static m_value replace_match(m_session *m, m_value state, m_value raw) {
    const replacing *table = (const replacing *)state.thunk;
    size_t number = 0;
    M_LET(found, m_key_set_find(m, &table->set, raw, &number));
    return found.logical ? table->replacements.items[number] : raw;
}

static m_value list_replace_matching_items(const m_call *call) {
    m_session *m = call->m;
    replacing *table = M_NEW(replacing, 1);
    M_CHECK(m_equation_read(m, call->arguments[2], &table->set.equation));
    M_EACH (pair, m, call->arguments[1].list) {
        m_vector parts = {0};
        size_t number = 0;
        M_CHECK(m_expect(m, pair, M_LIST));
        M_CHECK(m_list_items(m, pair.list, &parts));
        if (parts.count != 2) {
            return m_fail_with("Expression.Error", pair,
                               "A replacement must be a list of an old value and a new value.");
        }
        M_LET(found, m_key_set_add(m, &table->set, parts.items[0], &number));
        if (!found.logical) {
            m_vector_add(&table->replacements, parts.items[1]);
        }
    }
    return m_list_map(call->arguments[0].list, replace_match, m_pointer(table));
}

// What a list is searched for.
typedef struct {
    m_equation equation;
    m_vector keys;
    m_key_set *set; // The same keys, if hashing or halving can stand in for trying each; or NULL.
} list_search;

static m_value start_search(m_session *m, m_vector values, m_value criteria, list_search *search) {
    *search = (list_search){.keys = {M_NEW(m_value, values.count), values.count}};
    M_CHECK(m_equation_read(m, criteria, &search->equation));
    m_value comparer = search->equation.comparer;
    if (values.count > 1 && (comparer.kind == M_NULL || !comparer.function->lambda)) {
        search->set = M_COPY(m_key_set, .equation = {.comparer = comparer});
    }
    for (size_t i = 0, number = 0; i < values.count; i++) {
        M_LET(key, m_equation_key(m, &search->equation, values.items[i]));
        search->keys.items[i] = key;
        M_CHECK(search->set ? m_key_set_add(m, search->set, key, &number) : M_NULL_VALUE);
    }
    return M_NULL_VALUE;
}

static m_value is_sought(m_session *m, const list_search *search, m_value item) {
    M_LET(key, m_equation_key(m, &search->equation, item));
    size_t number = 0;
    m_value found = search->set ? m_key_set_find(m, search->set, key, &number) : m_logical(false);
    for (size_t i = 0; !search->set && i < search->keys.count && !found.logical; i++) {
        M_CHECK(found = m_equation_holds(m, &search->equation, key, search->keys.items[i]));
    }
    return found;
}

// A list is often searched once for each row of a table. From the second search on, the scalars
// that are passed are hashed, so no item is read that a plain search would not have read.
struct m_list_lookup {
    m_index scalars;
    m_vector positions; // Where each first occurs.
    size_t passed;
};

static m_value look_up(m_session *m, m_list *list, m_value sought) {
    struct m_list_lookup *lookup = list->lookup;
    size_t number = 0;
    M_LET(found, m_index_find(m, &lookup->scalars, sought, &number));
    while (!found.logical) {
        M_LET(item, m_list_item(m, list, lookup->passed));
        if (item.kind == M_ABSENT) {
            return m_number(-1);
        }
        if (item.kind <= M_TEXT && !m_index_add(m, &lookup->scalars, item, &number).logical) {
            m_vector_add(&lookup->positions, m_number((double)lookup->passed));
            found = m_same(m, item, sought);
        }
        lookup->passed++;
    }
    return lookup->positions.items[number];
}

// A position or -1; or, for all occurrences, a list of positions.
static m_value find(m_session *m, m_list *list, m_vector values, m_value criteria,
                    int64_t occurrence) {
    if (values.count == 1 && values.items[0].kind <= M_TEXT && criteria.kind == M_NULL &&
        occurrence == M_OCCURRENCE_FIRST && !list->item) {
        if (list->lookup) {
            return look_up(m, list, values.items[0]);
        }
        list->lookup = M_NEW(struct m_list_lookup, 1);
    }
    list_search search;
    m_vector positions = {0};
    M_CHECK(start_search(m, values, criteria, &search));
    M_EACH (item, m, list) {
        M_LET(found, is_sought(m, &search, item));
        if (found.logical && occurrence == M_OCCURRENCE_FIRST) {
            return m_number((double)item_index);
        }
        if (found.logical) {
            m_vector_add(&positions, m_number((double)item_index));
        }
    }
    return occurrence == M_OCCURRENCE_ALL ? m_list_of(positions)
           : positions.count              ? positions.items[positions.count - 1]
                                          : m_number(-1);
}

// The variant says whether the second argument is a list of values.
static m_value read_sought(const m_call *call, m_vector *values) {
    *values = (m_vector){(m_value *)&call->arguments[1], 1};
    return call->variant ? m_list_items(call->m, call->arguments[1].list, values) : M_NULL_VALUE;
}

static m_value list_position_of(const m_call *call) {
    m_vector values;
    int64_t occurrence = M_OCCURRENCE_FIRST;
    M_CHECK(read_sought(call, &values));
    M_CHECK(call->arguments[2].kind == M_NULL
                ? M_NULL_VALUE
                : m_whole(call->arguments[2], 0, M_OCCURRENCE_ALL, &occurrence));
    return find(call->m, call->arguments[0].list, values, call->arguments[3], occurrence);
}

static m_value list_contains(const m_call *call) {
    m_vector values;
    M_CHECK(read_sought(call, &values));
    M_LET(position,
          find(call->m, call->arguments[0].list, values, call->arguments[2], M_OCCURRENCE_FIRST));
    return m_logical(position.real >= 0);
}

#define CRITERIA "optional equationCriteria as any"
#define OCCURRENCE "optional occurrence as nullable number, " CRITERIA

const m_builtin m_list_set_builtins[] = {
    {"List.Contains", "(list as list, value as any, " CRITERIA ") as logical", list_contains},
    {"List.ContainsAll", "(list as list, values as list, " CRITERIA ") as logical",
     .definition = "List.MatchesAll(values, each List.Contains(list, _, equationCriteria))"},
    {"List.ContainsAny", "(list as list, values as list, " CRITERIA ") as logical", list_contains,
     .variant = true},
    {"List.Difference", "(list1 as list, list2 as list, " CRITERIA ") as list", list_difference},
    {"List.Distinct", "(list as list, " CRITERIA ") as list", list_distinct},
    {"List.Intersect", "(lists as list, " CRITERIA ") as list", list_intersect},
    {"List.IsDistinct", "(list as list, " CRITERIA ") as logical", list_is_distinct},
    {"List.Mode", "(list as list, " CRITERIA ") as any",
     .definition = "List.Last(List.Modes(list, equationCriteria))"},
    {"List.Modes", "(list as list, " CRITERIA ") as list", list_modes},
    {"List.PositionOf", "(list as list, value as any, " OCCURRENCE ") as any", list_position_of},
    {"List.PositionOfAny", "(list as list, values as list, " OCCURRENCE ") as any",
     list_position_of, .variant = true},
    {"List.RemoveItems", "(list1 as list, list2 as list) as list",
     .definition = "List.RemoveMatchingItems(list1, list2)"},
    {"List.RemoveMatchingItems", "(list1 as list, list2 as list, " CRITERIA ") as list",
     list_remove_matching_items},
    {"List.ReplaceMatchingItems", "(list as list, replacements as list, " CRITERIA ") as list",
     list_replace_matching_items},
    {"List.Union", "(lists as list, " CRITERIA ") as list", list_union},
    {NULL},
};
