// LIKE and PATINDEX. A pattern that DuckDB reads the same way is left to it.
#include "warehouse/scalar/scalar.h"

typedef struct {
    byte_span text, pattern;
    gunichar escape; // 0 if there is none.
    tsql_type type;
    bool ignores_final_blanks; // Of the text.
    arena *memory;
} like_test;

static gunichar take(const char **next) {
    gunichar character = g_utf8_get_char(*next);
    *next = g_utf8_next_char(*next);
    return character;
}

static int character_order(const like_test *test, gunichar left, gunichar right) {
    gunichar characters[] = {left, right};
    bool are_digits =
        left < 0x80 && right < 0x80 && g_ascii_isdigit(left) && g_ascii_isdigit(right);
    if (test->type.collation.is_binary || are_digits) {
        return (int)left - (int)right;
    }
    tsql_value keys[2];
    for (size_t i = 0; i < 2; i++) {
        char bytes[6];
        byte_span text = {bytes, (size_t)g_unichar_to_utf8(characters[i], bytes)};
        keys[i] = (tsql_value){SQL_TYPE(VARBINARY),
                               .bytes = collation_sort_key(text, test->type, test->memory)};
    }
    return key_order(keys[0], keys[1]);
}

static bool same_character(const like_test *test, gunichar left, gunichar right) {
    return left == right || collation_fold_character(left, test->type.collation) ==
                                collation_fold_character(right, test->type.collation);
}

// *next is just past the [, and is left past the ]. A class that is not closed matches nothing.
static bool in_class(const like_test *test, const char **next, gunichar character) {
    const char *end = test->pattern.data + test->pattern.length;
    bool is_negated = *next < end && **next == '^';
    bool found = false;
    *next += is_negated;
    while (*next < end && **next != ']') {
        gunichar low = take(next);
        low = low == test->escape && *next < end ? take(next) : low;
        if (end - *next >= 2 && **next == '-' && (*next)[1] != ']') {
            ++*next;
            gunichar high = take(next);
            found = found || (character_order(test, low, character) <= 0 &&
                              character_order(test, character, high) <= 0);
        } else {
            found = found || same_character(test, low, character);
        }
    }
    if (*next == end) {
        return false;
    }
    ++*next;
    return found != is_negated;
}

// Whether the pattern's next element, which is not %, matches a character.
static bool element_matches(const like_test *test, const char **next, gunichar character) {
    gunichar element = take(next);
    if (test->escape && element == test->escape) {
        return *next < test->pattern.data + test->pattern.length &&
               same_character(test, take(next), character);
    }
    return element == '_' || (element == '[' ? in_class(test, next, character)
                                             : same_character(test, element, character));
}

// Only the latest % is ever tried again, so the time is at most the product of the lengths.
// *start is where the part after the leading % matched.
static bool matches(const like_test *test, const char **start) {
    const char *text = test->text.data;
    const char *text_end = text + test->text.length;
    const char *blanks =
        test->ignores_final_blanks ? text + text_trim_end(test->text).length : text_end;
    const char *pattern = test->pattern.data;
    const char *pattern_end = pattern + test->pattern.length;
    const char *resume_pattern = NULL;
    const char *resume_text = NULL;
    bool is_leading = true;
    *start = text;
    while (pattern < pattern_end || text < blanks) {
        if (pattern < pattern_end && *pattern == '%' && test->escape != '%') {
            is_leading &= pattern == (resume_pattern ? resume_pattern : test->pattern.data);
            resume_pattern = ++pattern;
            resume_text = text;
            if (pattern == pattern_end) {
                return true;
            }
        } else if (pattern == pattern_end || text == text_end ||
                   !element_matches(test, &pattern, take(&text))) {
            if (!resume_pattern || resume_text == text_end) {
                return false;
            }
            text = resume_text = g_utf8_next_char(resume_text);
            pattern = resume_pattern;
            *start = is_leading ? text : *start;
        }
    }
    return true;
}

static like_test test_of(const row_call *call, size_t text, size_t pattern) {
    tsql_type type = call->in[text].type;
    return (like_test){
        call->in[text].bytes, call->in[pattern].bytes, 0, type, !type_is_national(type),
        call->memory};
}

static weft_status compute_like(const row_call *call) {
    like_test test = test_of(call, 0, 1);
    if (call->self->count > 2) {
        if (text_length(call->in[2].bytes, call->in[2].type) != 1) {
            return BAD_VALUE(call->err, 506,
                             "The invalid escape character \"%.*s\" was specified in a LIKE "
                             "predicate.",
                             PRINT_SPAN(call->in[2].bytes));
        }
        test.escape = g_utf8_get_char(call->in[2].bytes.data);
    }
    const char *start = NULL;
    return give_integer(call, matches(&test, &start));
}

weft_status compute_pattern_index(const row_call *call) {
    like_test test = test_of(call, 1, 0);
    const char *start = NULL;
    if (!matches(&test, &start)) {
        return give_integer(call, 0);
    }
    byte_span before = {test.text.data, (size_t)(start - test.text.data)};
    return give_integer(call, (int64_t)text_length(before, test.type) + 1);
}

// The text for DuckDB's LIKE; NULL if only compute_like will do.
static term *plain_subject(statement_run *run, term *original, term *text, byte_span pattern) {
    if (memchr(pattern.data, '[', pattern.length) || text->type.collation.ignores_accents) {
        return NULL;
    }
    size_t length = pattern.length;
    while (length > 0 && pattern.data[length - 1] == '%') {
        length--;
    }
    bool is_open = length < pattern.length;
    bool may_need_blank = length > 0 && strchr(" _", pattern.data[length - 1]);
    bool blanks_count = type_is_national(text->type);
    if (type_is_padded(original->type) && !may_need_blank && (is_open || !blanks_count)) {
        return term_relabel(run, original, text->type);
    }
    if (is_open || blanks_count || text->traits & TEXT_IS_TRIMMED) {
        return text;
    }
    return may_need_blank ? NULL : term_trimmed(run, text);
}

weft_status term_like(statement_run *run, term **arguments, size_t count, term **out,
                      weft_error *err) {
    term *original = arguments[0];
    bool national = false;
    tsql_collation collation = {0};
    for (size_t i = 0; i < count; i++) {
        national |= type_is_national(arguments[i]->type);
    }
    for (size_t i = 0; i < count; i++) {
        TRY(term_as_text(run, arguments[i], national, &arguments[i], err));
        TRY(collation_combine(&collation, arguments[i]->type.collation, "like", err));
    }
    for (size_t i = 0; i < count; i++) {
        tsql_type type = arguments[i]->type;
        type.collation = collation;
        arguments[i] = term_relabel(run, arguments[i], type);
    }
    scalar_term shape = {
        .type = SQL_TYPE(BIT), .compute = compute_like, .count = count, .arguments = arguments};
    term *subject = count == 2 && term_is_known(arguments[1]) && original->reads_rows
                        ? plain_subject(run, original, arguments[0], arguments[1]->value.bytes)
                        : NULL;
    if (subject) {
        arguments[0] = term_folded(run, subject);
        arguments[1] = term_folded(run, arguments[1]);
        shape.sql = "($1 LIKE $2)";
    }
    *out = term_make(run, shape);
    return WEFT_OK;
}
