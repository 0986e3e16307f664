// List functions that choose items by position. None reads an item but to test a condition.
#include "m/library/list/tables.h"

enum { KEEPS, DROPS };

typedef struct {
    m_list *source;
    size_t offset;
    size_t taken;
    m_extent extent;
} list_window;

static bool knows_count(const m_list *list, size_t *count) {
    *count = list->item ? list->computed_count : list->items.count;
    return !list->next;
}

static m_value window_item(m_session *m, void *state, size_t index) {
    const list_window *window = state;
    return m_list_raw(m, window->source, window->offset + index);
}

static m_value next_in_window(m_session *m, void *state) {
    list_window *window = state;
    M_LET(item, window->taken < window->extent.count ? window_item(m, window, window->taken)
                                                     : M_ABSENT_VALUE);
    if (item.kind == M_ABSENT) {
        return item;
    }
    M_LET(is_taken, m_extent_takes(m, &window->extent, window->taken++, item));
    return is_taken.logical ? item : M_ABSENT_VALUE;
}

m_value m_list_slice(m_list *list, size_t offset, size_t count) {
    size_t length = 0;
    if (!knows_count(list, &length)) {
        return m_list_generated(next_in_window,
                                M_COPY(list_window, list, offset, .extent = {count}));
    }
    count = offset < length ? MIN(count, length - offset) : 0;
    if (count == 0 || !list->item) {
        return m_list_of((m_vector){count ? list->items.items + offset : NULL, count, count});
    }
    // A window on a window looks straight through it, so that skipping in a loop stays shallow.
    list_window whole =
        list->item == window_item ? *(list_window *)list->state : (list_window){list};
    return m_list_computed(count, window_item,
                           M_COPY(list_window, whole.source, whole.offset + offset));
}

m_value m_list_take(m_list *list, m_extent extent) {
    return extent.condition.kind == M_NULL
               ? m_list_slice(list, 0, extent.count)
               : m_list_generated(next_in_window, M_COPY(list_window, list, .extent = extent));
}

m_value m_fail_too_few(m_value list) {
    return m_fail_with(
        "Expression.Error", list,
        "There weren't enough elements in the enumeration to complete the operation.");
}

static m_value list_count(const m_call *call) {
    size_t count = 0;
    M_CHECK(m_list_count(call->m, call->arguments[0].list, &count));
    return m_integer((int64_t)count);
}

static m_value list_is_empty(const m_call *call) {
    M_LET(first, m_list_raw(call->m, call->arguments[0].list, 0));
    return m_logical(first.kind == M_ABSENT);
}

static m_value list_first(const m_call *call) {
    m_value first = m_list_raw(call->m, call->arguments[0].list, 0);
    return first.kind == M_ABSENT ? call->arguments[1] : first;
}

static m_value list_last(const m_call *call) {
    size_t count = 0;
    M_CHECK(m_list_count(call->m, call->arguments[0].list, &count));
    return count ? m_list_raw(call->m, call->arguments[0].list, count - 1) : call->arguments[1];
}

// The variant says whether there is a default.
static m_value list_single(const m_call *call) {
    m_value list = call->arguments[0];
    M_LET(second, m_list_raw(call->m, list.list, 1));
    if (second.kind != M_ABSENT) {
        return m_fail_with(
            "Expression.Error", list,
            "There were too many elements in the enumeration to complete the operation.");
    }
    m_value first = m_list_raw(call->m, list.list, 0);
    return first.kind != M_ABSENT ? first
           : call->variant        ? call->arguments[1]
                                  : m_fail_too_few(list);
}

// Only the functions that drop items have a default count.
static m_value read_extent(const m_call *call, m_extent *extent) {
    m_value given = call->arguments[1];
    M_CHECK(m_extent_read(given, extent));
    return given.kind == M_NULL && call->variant == KEEPS ? m_fail_conversion(given, M_NUMBER)
                                                          : M_NULL_VALUE;
}

static m_value list_first_n(const m_call *call) {
    m_extent extent;
    M_CHECK(read_extent(call, &extent));
    return m_list_take(call->arguments[0].list, extent);
}

static m_value list_skip(const m_call *call) {
    m_list *list = call->arguments[0].list;
    m_extent extent;
    M_CHECK(read_extent(call, &extent));
    size_t skipped = extent.count;
    M_CHECK(extent.condition.kind == M_NULL
                ? M_NULL_VALUE
                : m_list_count(call->m, m_list_take(list, extent).list, &skipped));
    return m_list_slice(list, skipped, SIZE_MAX);
}

static m_value reversed_item(m_session *m, void *state, size_t index) {
    const list_window *window = state;
    return m_list_raw(m, window->source, window->offset - index);
}

static m_value list_reverse(const m_call *call) {
    size_t count = 0;
    M_CHECK(m_list_count(call->m, call->arguments[0].list, &count));
    return m_list_computed(count, reversed_item,
                           M_COPY(list_window, call->arguments[0].list, count - 1));
}

static m_value list_end(const m_call *call) {
    m_list *list = call->arguments[0].list;
    m_extent extent;
    M_CHECK(read_extent(call, &extent));
    M_LET(reversed, list_reverse(call));
    size_t count = 0;
    M_CHECK(m_list_count(call->m, m_list_take(reversed.list, extent).list, &count));
    size_t rest = reversed.list->computed_count - count;
    return call->variant == KEEPS ? m_list_slice(list, rest, count) : m_list_slice(list, 0, rest);
}

static m_value read_optional_count(m_value given, const char *name, size_t *count) {
    return given.kind == M_NULL ? given : m_count_read(given, name, count);
}

static m_value list_range(const m_call *call) {
    size_t offset = 0;
    size_t count = SIZE_MAX;
    M_CHECK(m_count_read(call->arguments[1], "offset", &offset));
    M_CHECK(read_optional_count(call->arguments[2], "count", &count));
    return m_list_slice(call->arguments[0].list, offset, count);
}

static m_value splice(const m_call *call, m_value removed, m_value inserted) {
    m_value list = call->arguments[0];
    size_t index = 0;
    size_t count = 1;
    M_CHECK(m_count_read(call->arguments[1], "index", &index));
    M_CHECK(read_optional_count(removed, "count", &count));
    M_LET(last, index + count ? m_list_raw(call->m, list.list, index + count - 1) : M_NULL_VALUE);
    if (last.kind == M_ABSENT) {
        return m_fail_too_few(list);
    }
    M_LET(start, m_operate(call->m, M_COMBINE, m_list_slice(list.list, 0, index), inserted));
    return m_operate(call->m, M_COMBINE, start, m_list_slice(list.list, index + count, SIZE_MAX));
}

static m_value list_insert_range(const m_call *call) {
    return splice(call, m_number(0), call->arguments[2]);
}

static m_value list_remove_range(const m_call *call) {
    return splice(call, call->arguments[2], m_list_of((m_vector){0}));
}

static m_value list_replace_range(const m_call *call) {
    return splice(call, call->arguments[2], call->arguments[3]);
}

typedef struct {
    size_t skipped;
    size_t kept; // SIZE_MAX for all the rest.
    size_t offset;
    size_t seen;
} alternation;

static m_value keeps_turn(G_GNUC_UNUSED m_session *m, void *state, G_GNUC_UNUSED m_value raw) {
    alternation *turns = state;
    size_t index = turns->seen++;
    if (index < turns->offset || turns->skipped == 0) {
        return m_logical(true);
    }
    size_t period = turns->kept == SIZE_MAX ? SIZE_MAX : turns->skipped + turns->kept;
    return m_logical((index - turns->offset) % period >= turns->skipped);
}

static m_value list_alternate(const m_call *call) {
    alternation *turns = M_COPY(alternation, .kept = SIZE_MAX);
    M_CHECK(m_count_read(call->arguments[1], "count", &turns->skipped));
    M_CHECK(read_optional_count(call->arguments[2], "repeatInterval", &turns->kept));
    M_CHECK(read_optional_count(call->arguments[3], "offset", &turns->offset));
    return m_list_filter(call->arguments[0].list, keeps_turn, turns);
}

static m_value next_page(m_session *m, void *state) {
    list_window *pages = state;
    M_LET(first, m_list_raw(m, pages->source, pages->offset));
    m_value page = first.kind == M_ABSENT
                       ? first
                       : m_list_slice(pages->source, pages->offset, pages->extent.count);
    pages->offset += pages->extent.count;
    return page;
}

static m_value list_split(const m_call *call) {
    list_window *pages = M_COPY(list_window, call->arguments[0].list);
    M_CHECK(m_count_read(call->arguments[1], "pageSize", &pages->extent.count));
    return pages->extent.count ? m_list_generated(next_page, pages)
                               : m_fail_with("Expression.Error", call->arguments[1],
                                             "The 'pageSize' argument is out of range.");
}

static m_value repeated_item(m_session *m, void *state, size_t index) {
    const list_window *window = state;
    return m_list_raw(m, window->source, index % window->extent.count);
}

static m_value list_repeat(const m_call *call) {
    list_window *window = M_COPY(list_window, call->arguments[0].list);
    size_t times = 0;
    int64_t count = 0;
    M_CHECK(m_count_read(call->arguments[1], "count", &times));
    M_CHECK(m_list_count(call->m, window->source, &window->extent.count));
    if (__builtin_mul_overflow(times, window->extent.count, &count)) {
        return m_fail_with("Expression.Error", call->arguments[1],
                           "The 'count' argument is out of range.");
    }
    return m_list_computed((size_t)count, repeated_item, window);
}

#define OPTIONAL_EXTENT "(list as list, optional countOrCondition as any)"

const m_builtin m_list_slice_builtins[] = {
    {"List.Alternate",
     "(list as list, count as number, optional repeatInterval as nullable number, optional offset "
     "as nullable number) as list",
     list_alternate},
    {"List.Count", "(list as list) as number", list_count},
    {"List.First", "(list as list, optional defaultValue as any) as any", list_first},
    {"List.FirstN", "(list as list, countOrCondition as any) as any", list_first_n,
     .variant = KEEPS},
    {"List.InsertRange", "(list as list, index as number, values as list) as list",
     list_insert_range},
    {"List.IsEmpty", "(list as list) as logical", list_is_empty},
    {"List.Last", "(list as list, optional defaultValue as any) as any", list_last},
    {"List.LastN", OPTIONAL_EXTENT " as any", list_end, .variant = KEEPS},
    {"List.Range", "(list as list, offset as number, optional count as nullable number) as list",
     list_range},
    {"List.RemoveFirstN", OPTIONAL_EXTENT " as list", list_skip, .variant = DROPS},
    {"List.RemoveLastN", OPTIONAL_EXTENT " as list", list_end, .variant = DROPS},
    {"List.RemoveRange",
     "(list as list, index as number, optional count as nullable number) as list",
     list_remove_range},
    {"List.Repeat", "(list as list, count as number) as list", list_repeat},
    {"List.ReplaceRange",
     "(list as list, index as number, count as number, replaceWith as list) as list",
     list_replace_range},
    {"List.Reverse", "(list as list) as list", list_reverse},
    {"List.Single", "(list as list) as any", list_single},
    {"List.SingleOrDefault", "(list as list, optional default as any) as any", list_single,
     .variant = true},
    {"List.Skip", OPTIONAL_EXTENT " as list", list_skip, .variant = DROPS},
    {"List.Split", "(list as list, pageSize as number) as list", list_split},
    {NULL},
};
