// The Text functions that look for one text in another, or split where they find it.
#include "m/library/text/private.h"

enum { ANYWHERE, AT_START, AT_END };

static bool has_bytes(const m_text *text, const m_text *wanted, int where) {
    if (wanted->length > text->length) {
        return false;
    }
    if (where == ANYWHERE) {
        return memmem(text->bytes, text->length, wanted->bytes, wanted->length) != NULL;
    }
    size_t start = where == AT_END ? text->length - wanted->length : 0;
    return memcmp(text->bytes + start, wanted->bytes, wanted->length) == 0;
}

static m_value text_has(const m_call *call) {
    const m_text *text = call->arguments[0].text;
    const m_text *wanted = call->arguments[1].text;
    m_value comparer = call->arguments[2];
    // Bytes match where units do, unless half of a surrogate pair is wanted.
    if (comparer.kind == M_NULL &&
        (wanted->is_ascii || !memchr(wanted->bytes, 0xED, wanted->length))) {
        return m_logical(has_bytes(text, wanted, call->variant));
    }
    m_vector positions = {0};
    size_t end = 0;
    M_CHECK(text_find_compared(comparer, text, wanted, call->variant == AT_END ? SIZE_MAX : 1,
                               &positions, &end));
    if (positions.count == 0 || call->variant == ANYWHERE) {
        return m_logical(positions.count > 0);
    }
    return m_logical(call->variant == AT_START ? positions.items[0].real == 0
                                               : end == units_of(text).count);
}

static m_value choose_position(m_vector positions, int occurrence) {
    if (occurrence == M_OCCURRENCE_ALL) {
        return m_list_of(positions);
    }
    return positions.count
               ? positions.items[occurrence == M_OCCURRENCE_FIRST ? 0 : positions.count - 1]
               : m_number(-1);
}

static m_value text_position_of(const m_call *call) {
    const m_value *given = call->arguments;
    int occurrence = M_OCCURRENCE_FIRST;
    M_CHECK(text_read_choice(given[2], "Occurrence", M_OCCURRENCE_ALL, &occurrence));
    m_vector positions = {0};
    size_t end = 0;
    M_CHECK(text_find_compared(given[3], given[0].text, given[1].text,
                               occurrence == M_OCCURRENCE_FIRST ? 1 : SIZE_MAX, &positions, &end));
    return choose_position(positions, occurrence);
}

static m_value text_position_of_any(const m_call *call) {
    int occurrence = M_OCCURRENCE_FIRST;
    unit_set set = {0};
    M_CHECK(unit_set_read(call->m, call->arguments[1], &set));
    M_CHECK(text_read_choice(call->arguments[2], "Occurrence", M_OCCURRENCE_ALL, &occurrence));
    unit_span units = units_of(call->arguments[0].text);
    m_vector positions = {0};
    for (size_t i = 0; i < units.count && !(occurrence == M_OCCURRENCE_FIRST && positions.count);
         i++) {
        if (unit_set_has(&set, unit_at(units, i))) {
            m_vector_add(&positions, m_number((double)i));
        }
    }
    return choose_position(positions, occurrence);
}

static m_value text_split(const m_call *call) {
    unit_span units = units_of(call->arguments[0].text);
    unit_span separator = units_of(call->arguments[1].text);
    m_vector parts = {0};
    for (size_t start = 0, end = 0; end != NOT_FOUND; start = end + separator.count) {
        M_CHECK(m_poll(call->m));
        end = separator.count ? units_find(units, start, separator) : NOT_FOUND;
        m_vector_add(&parts, units_slice(units, start, end));
    }
    return m_list_of(parts);
}

// No separators stand for white space, as in .NET.
static m_value text_split_any(const m_call *call) {
    unit_span units = units_of(call->arguments[0].text);
    unit_span separators = units_of(call->arguments[1].text);
    unit_set set = {0};
    for (size_t i = 0; i < separators.count; i++) {
        unit_set_add(&set, unit_at(separators, i));
    }
    m_vector parts = {0};
    for (size_t start = 0, i = 0; i <= units.count; i++) {
        if (i == units.count || (separators.count ? unit_set_has(&set, unit_at(units, i))
                                                  : unit_is_space(unit_at(units, i)))) {
            M_CHECK(m_poll(call->m));
            m_vector_add(&parts, units_slice(units, start, i));
            start = i + 1;
        }
    }
    return m_list_of(parts);
}

#define COMPARER ", optional comparer as nullable function"
#define OCCURRENCE ", optional occurrence as nullable number"
#define HAS OF_TEXT ", substring as text" COMPARER ") as nullable logical"

const m_builtin m_text_searches[] = {
    {"Text.Contains", HAS, text_has, .variant = ANYWHERE, .keeps_null = true},
    {"Text.StartsWith", HAS, text_has, .variant = AT_START, .keeps_null = true},
    {"Text.EndsWith", HAS, text_has, .variant = AT_END, .keeps_null = true},
    {"Text.PositionOf", "(text as text, substring as text" OCCURRENCE COMPARER ") as any",
     text_position_of},
    {"Text.PositionOfAny", "(text as text, characters as list" OCCURRENCE ") as any",
     text_position_of_any},
    {"Text.Split", "(text as text, separator as text) as list", text_split},
    {"Text.SplitAny", "(text as text, separators as text) as list", text_split_any},
    {NULL},
};
