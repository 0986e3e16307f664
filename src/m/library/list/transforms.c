// List functions that apply a function to each item, or put lists together.
#include "m/library/list/tables.h"

#include <string.h>

// Past this, the transform of a computed list, such as a range, is computed too: it takes no
// memory, but an item that is read twice is worked out twice.
enum { MOST_TRANSFORMS_KEPT = 1 << 20 };

typedef struct {
    m_list *source;
    size_t index;
    m_item_test keeps;
    void *state;
} list_filter;

static m_value next_kept(m_session *m, void *state) {
    list_filter *filter = state;
    for (;;) {
        M_LET(item, m_list_raw(m, filter->source, filter->index++));
        M_LET(is_kept,
              item.kind == M_ABSENT ? m_logical(true) : filter->keeps(m, filter->state, item));
        if (is_kept.logical) {
            return item;
        }
    }
}

m_value m_list_filter(m_list *list, m_item_test keeps, void *state) {
    return m_list_generated(next_kept, M_COPY(list_filter, list, 0, keeps, state));
}

typedef struct {
    m_list *source;
    size_t index;
    m_delayed compute;
    m_value operand;
} list_mapping;

static m_value mapped_item(m_session *m, void *state, size_t index) {
    const list_mapping *mapping = state;
    M_LET(item, m_list_raw(m, mapping->source, index));
    return item.kind == M_ABSENT ? item : m_delay(mapping->compute, mapping->operand, item);
}

static m_value next_mapped(m_session *m, void *state) {
    return mapped_item(m, state, ((list_mapping *)state)->index++);
}

m_value m_list_map(m_list *list, m_delayed compute, m_value operand) {
    list_mapping *mapping = M_COPY(list_mapping, list, 0, compute, operand);
    return list->item && list->computed_count > MOST_TRANSFORMS_KEPT
               ? m_list_computed(list->computed_count, mapped_item, mapping)
               : m_list_generated(next_mapped, mapping);
}

static m_value apply(m_session *m, m_value function, m_value raw) {
    return m_invoke(m, function, &raw, 1);
}

static m_value list_transform(const m_call *call) {
    return m_list_map(call->arguments[0].list, apply, call->arguments[1]);
}

static m_value keeps_selected(m_session *m, void *condition, m_value raw) {
    return m_satisfies(m, *(m_value *)condition, raw);
}

static m_value list_select(const m_call *call) {
    return m_list_filter(call->arguments[0].list, keeps_selected,
                         m_duplicate(&call->arguments[1], sizeof(m_value)));
}

static m_value keeps_non_null(m_session *m, G_GNUC_UNUSED void *state, m_value raw) {
    M_LET(item, m_force(m, raw));
    return m_logical(item.kind != M_NULL);
}

static m_value list_remove_nulls(const m_call *call) {
    return m_list_filter(call->arguments[0].list, keeps_non_null, NULL);
}

// Looks inside lists, records and tables too.
static m_value holds_text(m_session *m, void *state, m_value raw) {
    const m_text *wanted = state;
    M_CHECK(m_poll(m));
    M_LET(value, m_force(m, raw));
    if (value.kind < M_LIST || value.kind > M_TABLE) {
        return m_logical(value.kind == M_TEXT && memmem(value.text->bytes, value.text->length,
                                                        wanted->bytes, wanted->length));
    }
    M_LET(
        members,
        value.kind == M_LIST
            ? value
            : M_CALL(m, value.kind == M_RECORD ? "Record.FieldValues" : "Table.ToRecords", value));
    M_LET(found, m_list_raw(m, m_list_filter(members.list, holds_text, state).list, 0));
    return m_logical(found.kind != M_ABSENT);
}

static m_value list_find_text(const m_call *call) {
    return m_list_filter(call->arguments[0].list, holds_text, (void *)call->arguments[1].text);
}

// The variant is the answer that ends the search.
static m_value list_matches(const m_call *call) {
    bool has_condition = g_str_has_prefix(call->builtin->name, "List.Matches");
    M_EACH (item, call->m, call->arguments[0].list) {
        M_LET(answer,
              m_expect(call->m, has_condition ? apply(call->m, call->arguments[1], item) : item,
                       M_LOGICAL));
        if (answer.logical == call->variant) {
            return m_logical(call->variant);
        }
    }
    return m_logical(!call->variant);
}

static m_value list_accumulate(const m_call *call) {
    m_value state = call->arguments[1];
    M_EACH (item, call->m, call->arguments[0].list) {
        M_CHECK(state = M_INVOKE(call->m, call->arguments[2], state, item));
    }
    return state;
}

// An error stays in its item.
static m_value list_buffer(const m_call *call) {
    m_vector raw = {0};
    M_CHECK(m_list_items(call->m, call->arguments[0].list, &raw));
    m_value buffer = m_list_of((m_vector){M_NEW(m_value, raw.count), raw.count, raw.count});
    for (size_t i = 0; i < raw.count; i++) {
        m_value item = buffer.list->items.items[i] = m_force(call->m, raw.items[i]);
        M_CHECK(m_is_fatal(item) ? item : M_NULL_VALUE);
    }
    buffer.list->type = call->arguments[0].list->type;
    return buffer;
}

static m_value list_combine(const m_call *call) {
    return m_list_combine(call->arguments[0].list);
}

typedef struct {
    m_vector lists;
    size_t index;
} list_zipper;

static m_value next_zipped(m_session *m, void *state) {
    list_zipper *zipper = state;
    m_vector row = {M_NEW(m_value, zipper->lists.count), zipper->lists.count, zipper->lists.count};
    bool has_item = false;
    for (size_t i = 0; i < row.count; i++) {
        M_LET(item, m_list_raw(m, zipper->lists.items[i].list, zipper->index));
        has_item |= item.kind != M_ABSENT;
        row.items[i] = item.kind == M_ABSENT ? M_NULL_VALUE : item;
    }
    zipper->index++;
    return has_item ? m_list_of(row) : M_ABSENT_VALUE;
}

static m_value list_zip(const m_call *call) {
    list_zipper *zipper = M_NEW(list_zipper, 1);
    M_EACH (list, call->m, call->arguments[0].list) {
        M_CHECK(m_expect(call->m, list, M_LIST));
        m_vector_add(&zipper->lists, list);
    }
    return m_list_generated(next_zipped, zipper);
}

const m_builtin m_list_transform_builtins[] = {
    {"List.Accumulate", "(list as list, seed as any, accumulator as function) as any",
     list_accumulate},
    {"List.AllTrue", "(list as list) as logical", list_matches, .variant = false},
    {"List.AnyTrue", "(list as list) as logical", list_matches, .variant = true},
    {"List.Buffer", "(list as list) as list", list_buffer},
    {"List.Combine", "(lists as list) as list", list_combine},
    {"List.FindText", "(list as list, text as text) as list", list_find_text},
    {"List.MatchesAll", "(list as list, condition as function) as logical", list_matches,
     .variant = false},
    {"List.MatchesAny", "(list as list, condition as function) as logical", list_matches,
     .variant = true},
    {"List.RemoveNulls", "(list as list) as list", list_remove_nulls},
    {"List.ReplaceValue",
     "(list as list, oldValue as any, newValue as any, replacer as function) as list",
     .definition = "List.Transform(list, each replacer(_, oldValue, newValue))"},
    {"List.Select", "(list as list, selection as function) as list", list_select},
    {"List.Transform", "(list as list, transform as function) as list", list_transform},
    {"List.TransformMany",
     "(list as list, collectionTransform as function, resultTransform as function) as list",
     .definition = "List.Combine(List.Transform(list, (item) => "
                   "List.Transform(collectionTransform(item), each resultTransform(item, _))))"},
    {"List.Zip", "(lists as list) as list", list_zip},
    {NULL},
};
