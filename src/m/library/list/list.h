// What List and Table functions share: the ways in which their arguments say what is equal, what
// comes first and how many to take.
#pragma once
#include "m/library.h"

// Equation criteria. Zeroed, they are plain equality.
typedef struct {
    m_value selector; // A function that gives an item's key, or null.
    m_value comparer; // A function of two keys, or null.
} m_equation;

// Reads null, a key selector, a comparer, or a list of a selector and a comparer.
m_value m_equation_read(m_session *m, m_value criteria, m_equation *out);
// The forced key of a raw item.
m_value m_equation_key(m_session *m, const m_equation *equation, m_value raw);
// Whether two keys are equal. A comparer is applied to the members of lists and records.
m_value m_equation_holds(m_session *m, const m_equation *equation, m_value left, m_value right);

// An m_index that goes by equation criteria. Set `equation`, and zero the rest.
typedef struct {
    m_equation equation;
    m_index index;    // Its `keys` are the distinct keys, in the order seen.
    m_vector ordered; // With a comparer of the library's: their numbers, in its order.
} m_key_set;

// Each takes a raw item, sets *number, and gives whether its key was there already, or an error.
m_value m_key_set_add(m_session *m, m_key_set *set, m_value raw, size_t *number);
m_value m_key_set_find(m_session *m, const m_key_set *set, m_value raw, size_t *number);

// Comparison criteria.
typedef struct {
    m_value selector; // A function that gives an item's key, a column's name, or null.
    m_value comparer; // A function of two keys, or null for Value.Compare.
    bool is_descending;
} m_criterion;

typedef struct {
    size_t count; // At least one.
    const m_criterion *criteria;
} m_ordering;

// Reads null, an Order, a key selector, a comparer, one of those with an Order, or a list of any of
// them. With `table`, which may be NULL, items are its rows and a selector may be a column's name.
m_value m_ordering_read(m_session *m, m_value criteria, const m_table *table, m_ordering *out);
// Sets *order to -1, 0 or 1 for two raw items.
m_value m_ordering_compare(m_session *m, const m_ordering *ordering, m_value left, m_value right,
                           int *order);
// The same criteria, each the other way round.
m_ordering m_ordering_reverse(const m_ordering *ordering);
// Sorts raw items into a new vector. Equal items keep their order, and each key is computed once.
m_value m_sort(m_session *m, const m_ordering *ordering, m_vector items, m_vector *sorted);

// A countOrCondition argument.
typedef struct {
    size_t count;      // SIZE_MAX with a condition.
    m_value condition; // A function, or null.
} m_extent;

// Reads a count or a function. Null is the count 1.
m_value m_extent_read(m_value given, m_extent *out);
// Whether the extent takes the raw item at `index`, given that it took those before.
m_value m_extent_takes(m_session *m, const m_extent *extent, size_t index, m_value raw);

// Calls a condition with a raw item, and gives a logical or an error. Null counts as false.
m_value m_satisfies(m_session *m, m_value condition, m_value raw);
// Reads a count or an offset: a whole number that is not negative. `name` is the parameter's.
m_value m_count_read(m_value given, const char *name, size_t *out);
