// The splitters. Each is a function that makes a function from a text to a list, and null splits
// into {null}. To start at the end, a splitter works on the reversed text with reversed delimiters.
#include "m/library/text/private.h"

typedef enum { BY_ANY, BY_EACH, BY_WHITESPACE } delimiting;

typedef struct splitter splitter;
struct splitter {
    m_value (*split)(m_session *m, const splitter *self, unit_span units, m_vector *parts);
    bool starts_at_end;
    // By delimiters.
    delimiting rule;
    unit_span *delimiters;
    size_t delimiter_count;
    int quote_style;
    int csv_style;
    // By position.
    const text_ranges *ranges;
    size_t repeated_length;
    // By transition: the character before, then the one after. A function, or else a set.
    m_value tests[2];
    unit_set sets[2];
};

static m_value reverse_text(m_value text) {
    return units_slice(units_reverse(units_of(text.text)), 0, SIZE_MAX);
}

static m_value invoke_splitter(m_session *m, const m_function *function, const m_value *arguments) {
    const splitter *self = (const splitter *)function->captured[0].thunk;
    if (arguments[0].kind == M_NULL) {
        return M_LIST_OF(M_NULL_VALUE);
    }
    M_LET(text, m_expect(m, arguments[0], M_TEXT));
    unit_span units = units_of(text.text);
    m_vector parts = {0};
    M_CHECK(self->split(m, self, self->starts_at_end ? units_reverse(units) : units, &parts));
    if (!self->starts_at_end) {
        return m_list_of(parts);
    }
    m_vector reversed = {0};
    while (parts.count) {
        m_vector_add(&reversed, reverse_text(parts.items[--parts.count]));
    }
    return m_list_of(reversed);
}

static m_value make_splitter(splitter settings) {
    return m_function_of(invoke_splitter, 1,
                         CAPTURE(m_pointer(m_duplicate(&settings, sizeof settings))));
}

// The length of the delimiter at `position`, which would end part number `part`; or 0.
static size_t measure_delimiter(const splitter *self, unit_span units, size_t position,
                                size_t part) {
    if (self->rule == BY_WHITESPACE) {
        size_t end = position;
        while (end < units.count && unit_is_space(unit_at(units, end))) {
            end++;
        }
        return end - position;
    }
    size_t first = self->rule == BY_EACH ? part : 0;
    size_t end =
        self->rule == BY_EACH ? MIN(part + 1, self->delimiter_count) : self->delimiter_count;
    for (size_t i = first; i < end; i++) {
        if (self->delimiters[i].count && units_match(units, position, self->delimiters[i])) {
            return self->delimiters[i].count;
        }
    }
    return 0;
}

// Appends what stands between the quote at `position` and its partner, and gives the place after.
static size_t read_quoted(unit_span units, size_t position, GString *out) {
    while (++position < units.count) {
        if (unit_at(units, position) == '"') {
            position++;
            if (position == units.count || unit_at(units, position) != '"') {
                break;
            }
        }
        text_append_unit(out, unit_at(units, position));
    }
    return position;
}

static m_value split_delimited(m_session *m, const splitter *self, unit_span units,
                               m_vector *parts) {
    g_autoptr(GString) part = g_string_sized_new(units.count);
    for (size_t start = 0, next = 0; next < units.count;) {
        size_t length = measure_delimiter(self, units, next, parts->count);
        if (length) {
            M_CHECK(m_poll(m));
            m_vector_add(parts, text_finish(part));
            g_string_truncate(part, 0);
            start = next += length;
        } else if (unit_at(units, next) == '"' && self->quote_style == M_QUOTE_CSV &&
                   (self->csv_style == M_QUOTE_ALWAYS || next == start)) {
            next = read_quoted(units, next, part);
        } else {
            text_append_unit(part, unit_at(units, next++));
        }
    }
    m_vector_add(parts, text_finish(part));
    return M_NULL_VALUE;
}

static m_value make_delimited(delimiting rule, m_vector delimiters, m_value quote_style,
                              m_value csv_style, bool starts_at_end) {
    splitter self = {
        split_delimited,  starts_at_end, rule,          M_NEW(unit_span, delimiters.count + 1),
        delimiters.count, M_QUOTE_CSV,   M_QUOTE_ALWAYS};
    M_CHECK(text_read_choice(quote_style, "QuoteStyle", M_QUOTE_CSV, &self.quote_style));
    M_CHECK(text_read_choice(csv_style, "CsvStyle", M_QUOTE_ALWAYS, &self.csv_style));
    for (size_t i = 0; i < delimiters.count; i++) {
        if (delimiters.items[i].kind != M_TEXT) {
            return m_fail_conversion(delimiters.items[i], M_TEXT);
        }
        unit_span units = units_of(delimiters.items[i].text);
        self.delimiters[i] = starts_at_end ? units_reverse(units) : units;
    }
    return make_splitter(self);
}

static m_value by_delimiter(const m_call *call) {
    m_value delimiter = call->arguments[0];
    return make_delimited(BY_ANY, (m_vector){&delimiter, 1}, call->arguments[1], call->arguments[2],
                          false);
}

static m_value by_delimiters(const m_call *call) {
    m_vector delimiters = {0};
    M_CHECK(m_list_values(call->m, call->arguments[0].list, &delimiters));
    return make_delimited((delimiting)call->variant, delimiters, call->arguments[1], M_NULL_VALUE,
                          call->arguments[2].logical);
}

static m_value by_whitespace(const m_call *call) {
    return make_delimited(BY_WHITESPACE, (m_vector){0}, call->arguments[0], M_NULL_VALUE, false);
}

static m_value split_ranges(G_GNUC_UNUSED m_session *m, const splitter *self, unit_span units,
                            m_vector *parts) {
    for (size_t i = 0; i < self->ranges->count; i++) {
        text_range range = self->ranges->items[i];
        m_vector_add(
            parts, units_slice(units, range.offset, range.offset + MIN(range.length, units.count)));
    }
    return M_NULL_VALUE;
}

static m_value by_ranges(const m_call *call) {
    M_LET(ranges, text_ranges_read(call->m, call->arguments[0].list, (text_layout)call->variant));
    return make_splitter((splitter){split_ranges, call->arguments[1].logical,
                                    .ranges = (const text_ranges *)ranges.thunk});
}

static m_value split_repeatedly(m_session *m, const splitter *self, unit_span units,
                                m_vector *parts) {
    for (size_t start = 0; start < units.count; start += self->repeated_length) {
        M_CHECK(m_poll(m));
        m_vector_add(parts, units_slice(units, start, start + self->repeated_length));
    }
    return M_NULL_VALUE;
}

static m_value by_repeated_lengths(const m_call *call) {
    splitter self = {split_repeatedly, call->arguments[1].logical};
    M_CHECK(m_count_read(call->arguments[0], "length", &self.repeated_length));
    return self.repeated_length ? make_splitter(self)
                                : text_fail_range(call->arguments[0], "length");
}

static m_value passes_test(m_session *m, const splitter *self, size_t side, unit_span units,
                           size_t position) {
    return self->tests[side].kind == M_FUNCTION
               ? m_satisfies(m, self->tests[side], units_slice(units, position, position + 1))
               : m_logical(unit_set_has(&self->sets[side], unit_at(units, position)));
}

static m_value split_at_transitions(m_session *m, const splitter *self, unit_span units,
                                    m_vector *parts) {
    size_t start = 0;
    for (size_t i = 1; i < units.count; i++) {
        M_LET(may_end, passes_test(m, self, 0, units, i - 1));
        M_LET(ends, may_end.logical ? passes_test(m, self, 1, units, i) : may_end);
        if (ends.logical) {
            m_vector_add(parts, units_slice(units, start, i));
            start = i;
        }
    }
    m_vector_add(parts, units_slice(units, start, SIZE_MAX));
    return M_NULL_VALUE;
}

static m_value by_transition(const m_call *call) {
    splitter self = {split_at_transitions};
    for (size_t side = 0; side < ARRAY_LENGTH(self.tests); side++) {
        m_value test = self.tests[side] = call->arguments[side];
        M_CHECK(test.kind == M_FUNCTION ? test : unit_set_read(call->m, test, &self.sets[side]));
    }
    return make_splitter(self);
}

static m_value keep_whole(G_GNUC_UNUSED m_session *m, G_GNUC_UNUSED const m_function *self,
                          const m_value *arguments) {
    return M_LIST_OF(arguments[0]);
}

static m_value by_nothing(G_GNUC_UNUSED const m_call *call) {
    return m_function_of(keep_whole, 1, NULL);
}

#define QUOTES "optional quoteStyle as nullable number"
#define FROM_END ", optional startAtEnd as nullable logical) as function"

const m_builtin m_splitters[] = {
    {"Splitter.SplitByNothing", "() as function", by_nothing},
    {"Splitter.SplitTextByDelimiter",
     "(delimiter as text, " QUOTES ", optional csvStyle as nullable number) as function",
     by_delimiter},
    {"Splitter.SplitTextByAnyDelimiter", "(delimiters as list, " QUOTES FROM_END, by_delimiters,
     .variant = BY_ANY},
    {"Splitter.SplitTextByEachDelimiter", "(delimiters as list, " QUOTES FROM_END, by_delimiters,
     .variant = BY_EACH},
    {"Splitter.SplitTextByWhitespace", "(" QUOTES ") as function", by_whitespace},
    {"Splitter.SplitTextByLengths", "(lengths as list" FROM_END, by_ranges, .variant = BY_LENGTHS},
    {"Splitter.SplitTextByPositions", "(positions as list" FROM_END, by_ranges,
     .variant = BY_POSITIONS},
    {"Splitter.SplitTextByRanges", "(ranges as list" FROM_END, by_ranges, .variant = BY_RANGES},
    {"Splitter.SplitTextByRepeatedLengths", "(length as number" FROM_END, by_repeated_lengths},
    {"Splitter.SplitTextByCharacterTransition",
     "(before as anynonnull, after as anynonnull) as function", by_transition},
    {"CsvStyle.QuoteAfterDelimiter", .variant = M_QUOTE_AFTER_DELIMITER},
    {"CsvStyle.QuoteAlways", .variant = M_QUOTE_ALWAYS},
    {NULL},
};
