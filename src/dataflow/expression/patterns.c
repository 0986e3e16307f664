// Regular expressions, and `like`.
#include "dataflow/expression/internal.h"

static weft_status make_regex(const row_call *call, void **out, weft_error *err) {
    return java_regex_new(ARGUMENT(1).text, (java_regex **)out, err);
}

static weft_status check_like(const row_call *call, G_GNUC_UNUSED void **out, weft_error *err) {
    byte_span pattern = ARGUMENT(1).text;
    for (size_t i = 0; i < pattern.length; i += 1 + (pattern.data[i] == '\\')) {
        if (pattern.data[i] == '\\' &&
            (i + 1 == pattern.length || !strchr("_%\\", pattern.data[i + 1]))) {
            return error_set(err, WEFT_INVALID,
                             "in the pattern '%.*s', a backslash may stand only before _, %% or \\",
                             (int)pattern.length, pattern.data);
        }
    }
    return WEFT_OK;
}

static const preparation regex = {1 << 1, make_regex, (GDestroyNotify)java_regex_free};
static const preparation like_pattern = {1 << 1, check_like};

// After a mismatch, the last % takes one more character.
static datum like(row_call *call) {
    byte_span text = ARGUMENT(0).text;
    byte_span pattern = ARGUMENT(1).text;
    size_t next = 0;
    size_t after_wildcard = 0;
    size_t retry = 0;
    for (size_t at = 0; at < text.length;) {
        int symbol = next < pattern.length ? pattern.data[next] : G_MAXINT;
        if (symbol == '%') {
            after_wildcard = ++next;
            retry = at;
        } else if (symbol == '_') {
            at += (size_t)g_utf8_skip[(uint8_t)text.data[at]];
            next++;
        } else if ((symbol == '\\' ? pattern.data[++next] : symbol) == text.data[at]) {
            at++;
            next++;
        } else if (after_wildcard) {
            at = retry += (size_t)g_utf8_skip[(uint8_t)text.data[retry]];
            next = after_wildcard;
        } else {
            return DATUM_INTEGER(false);
        }
    }
    while (next < pattern.length && pattern.data[next] == '%') {
        next++;
    }
    return DATUM_INTEGER(next == pattern.length);
}

// False at the end, and after failing the call.
static bool find_next(const row_call *call, java_matcher *matcher) {
    bool found = false;
    if (java_matcher_find(matcher, &found, call->context->err) != WEFT_OK) {
        row_failed(call);
    }
    return found;
}

static datum match(row_call *call) {
    return DATUM_INTEGER(find_next(call, &(java_matcher){call->prepared, ARGUMENT(0).text}));
}

static datum extract(row_call *call) {
    java_matcher matcher = {call->prepared, ARGUMENT(0).text};
    return find_next(call, &matcher)
               ? (datum){.text = java_matcher_group(&matcher, (size_t)ARGUMENT(2).integer)}
               : DATUM_TEXT("", 0);
}

static datum replace(row_call *call) {
    const char *text = ARGUMENT(0).text.length ? ARGUMENT(0).text.data : "";
    java_matcher matcher = {call->prepared, ARGUMENT(0).text};
    GString *out = row_text(call);
    size_t done = 0;
    while (row_has_room(call, out->len, 1) && find_next(call, &matcher)) {
        g_string_append_len(out, text + done, (gssize)(matcher.bounds[0] - done));
        done = matcher.bounds[1];
        if (java_matcher_expand(&matcher, ARGUMENT(2).text, out, call->context->err) != WEFT_OK) {
            return row_failed(call);
        }
    }
    g_string_append_len(out, text + done, (gssize)(ARGUMENT(0).text.length - done));
    return row_text_result(call);
}

// As in Java, an empty match at the start makes no piece.
static datum split(row_call *call) {
    const char *text = ARGUMENT(0).text.length ? ARGUMENT(0).text.data : "";
    java_matcher matcher = {call->prepared, ARGUMENT(0).text};
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(datum));
    size_t done = 0;
    while (find_next(call, &matcher)) {
        datum piece = DATUM_TEXT(text + done, matcher.bounds[0] - done);
        done = matcher.bounds[1];
        g_array_append_vals(pieces, &piece, done > 0);
    }
    datum last = DATUM_TEXT(text + done, ARGUMENT(0).text.length - done);
    g_array_append_val(pieces, last);
    size_t size = pieces->len * sizeof(datum);
    return DATUM_ITEMS(memcpy(row_items(call, pieces->len), pieces->data, size), pieces->len);
}

weft_status expression_match_name(data_plan *plan, const char *pattern, const char *name,
                                  bool *matches, const char *const **groups, weft_error *err) {
    g_autoptr(java_regex) compiled_pattern = NULL;
    TRY(java_regex_new((byte_span){pattern, strlen(pattern)}, &compiled_pattern, err));
    java_matcher matcher = {compiled_pattern, {name, strlen(name)}};
    TRY(java_matcher_find(&matcher, matches, err));
    size_t count = *matches ? java_regex_group_count(compiled_pattern) : 0;
    const char **texts = ARENA_NEW(&plan->memory, const char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        byte_span group = java_matcher_group(&matcher, i + 1);
        texts[i] = arena_copy(&plan->memory, group.data, group.length);
    }
    *groups = texts;
    return WEFT_OK;
}

const expression_function pattern_functions[] = {
    {"like", "(string, string) boolean",
     "Whether it all matches, where `_` is any character and `%` any number of them.", like, NULL,
     "$1 LIKE $2", .prepare = &like_pattern},
    {"regexMatch", "(string, string) boolean", "Whether a regular expression is found in it.",
     match, NULL, "$1 RLIKE $2", .prepare = &regex},
    {"rlike", "(string, string) boolean", "The same as `regexMatch`.", match, NULL, "$1 RLIKE $2",
     .prepare = &regex},
    {"regexExtract", "(string, string, integer = 1) string",
     "A group of the first match, or all of it for 0; else the empty string.", extract, NULL,
     "regexp_extract($1, $2, $3)", .prepare = &regex},
    {"regexReplace", "(string, string, string) string",
     "With each match replaced; `$1` stands for a group.", replace, NULL,
     "regexp_replace($1, $2, $3)", .prepare = &regex},
    {"regexSplit", "(string, string) string[]", "The pieces between the matches.", split, NULL,
     "split($1, $2)", .prepare = &regex},
    {0},
};
