// Java's regular expressions, run by PCRE2. The two dialects differ in character classes, which
// Java can nest and intersect, and in the names of properties; those are rewritten.
#include "base/java.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

enum { DEEPEST_CLASS = 20, LONGEST_MESSAGE = 128 };

struct java_regex {
    pcre2_code *code;
    uint32_t group_count;
};

// As they stand inside a class.
static const char *const properties[][2] = {
    {"Lower", "a-z"},
    {"Upper", "A-Z"},
    {"ASCII", "[:ascii:]"},
    {"Alpha", "[:alpha:]"},
    {"Digit", "0-9"},
    {"Alnum", "[:alnum:]"},
    {"Punct", "[:punct:]"},
    {"Graph", "[:graph:]"},
    {"Print", "[:print:]"},
    {"Blank", "[:blank:]"},
    {"Cntrl", "[:cntrl:]"},
    {"XDigit", "[:xdigit:]"},
    {"Space", "[:space:]"},
    {"javaLowerCase", "\\p{Ll}"},
    {"javaUpperCase", "\\p{Lu}"},
    {"javaWhitespace", "\\p{Xsp}"},
    {"javaLetter", "\\p{L}"},
    {"javaDigit", "\\p{Nd}"},
    {"javaLetterOrDigit", "\\p{L}\\p{Nd}"},
    {"IsLetter", "\\p{L}"},
    {"IsDigit", "\\p{Nd}"},
    {"IsPunctuation", "\\p{P}"},
    {"IsControl", "\\p{Cc}"},
    {"InBasicLatin", "[:ascii:]"},
    {"InLatin-1Supplement", "\\x{80}-\\x{FF}"},
    {"InCombiningDiacriticalMarks", "\\x{300}-\\x{36F}"},
    {"InCJKUnifiedIdeographs", "\\x{4E00}-\\x{9FFF}"},
};

static const char *write_property(GString *out, const char *next, const char *end) {
    g_autofree char *name = g_strndup(next + 3, (size_t)(end - next - 3));
    for (size_t i = 0; i < ARRAY_LENGTH(properties); i++) {
        if (strcmp(name, properties[i][0]) == 0) {
            g_string_append_printf(out, "[%s%s]", next[1] == 'P' ? "^" : "", properties[i][1]);
            return end + 1;
        }
    }
    bool has_prefix = g_str_has_prefix(name, "Is") || g_str_has_prefix(name, "In");
    g_string_append_printf(out, "\\%c{%s}", next[1], name + (has_prefix ? 2 : 0));
    return end + 1;
}

// Each of these returns where it stopped reading.
static const char *write_escape(GString *out, const char *next) {
    gunichar character = 0;
    size_t length = java_read_code_point(next, &character);
    if (length) {
        g_string_append_printf(out, "\\x{%X}", character);
        return next + length;
    }
    if (g_ascii_tolower(next[1]) == 'p' && next[2] == '{' && strchr(next, '}')) {
        return write_property(out, next, strchr(next, '}'));
    }
    const char *end = next + (next[1] ? 2 : 1);
    if (next[1] == 'Q') {
        end = strstr(next, "\\E") ? strstr(next, "\\E") + 2 : next + strlen(next);
    }
    g_string_append_len(out, next, end - next);
    return end;
}

// One side of &&, as alternatives: plain members in one class, and each nested class beside it.
static const char *write_union(GString *out, const char *next, int depth);

static const char *write_class(GString *out, const char *next, int depth) {
    bool is_negated = *++next == '^';
    g_autoptr(GString) tests = g_string_new(NULL);
    g_autoptr(GString) last = g_string_new(NULL);
    next = write_union(last, next + is_negated, depth);
    while (g_str_has_prefix(next, "&&")) {
        g_string_append_printf(tests, "(?=%s)", last->str);
        next = write_union(g_string_truncate(last, 0), next + 2, depth);
    }
    if (tests->len == 0 && last->str[0] == '[') {
        g_string_append_printf(out, "[%s%s", is_negated ? "^" : "", last->str + 1);
    } else {
        g_string_append_printf(out, is_negated ? "(?:(?!%s%s)(?s:.))" : "(?:%s%s)", tests->str,
                               last->str);
    }
    g_string_append(out, *next ? "" : "["); // Left open, for PCRE2 to report.
    return next + (*next != '\0');
}

static const char *write_union(GString *out, const char *next, int depth) {
    g_autoptr(GString) plain = g_string_new(NULL);
    g_autoptr(GString) nested = g_string_new(NULL);
    g_autoptr(GString) escape = g_string_new(NULL);
    bool after_set = false; // A hyphen beside \w and its kin stands for itself.
    for (const char *start = next;
         *next && (next == start || (*next != ']' && !g_str_has_prefix(next, "&&")));) {
        bool is_hyphen = *next == '-' &&
                         (after_set || (next[1] == '\\' && next[2] && strchr("dDsSwWpP", next[2])));
        after_set = *next == '\\' && next[1] && strchr("dDsSwWpPhH", next[1]);
        if (*next == '[' && depth < DEEPEST_CLASS) {
            next = write_class(g_string_append_c(nested, '|'), next, depth + 1);
        } else if (*next == '\\') {
            next = write_escape(g_string_truncate(escape, 0), next);
            g_string_append_printf(escape->str[0] == '[' ? nested : plain,
                                   escape->str[0] == '[' ? "|%s" : "%s", escape->str);
        } else {
            g_string_append(plain, is_hyphen || strchr("[]^:.=", *next) ? "\\" : "");
            g_string_append_c(plain, *next++);
        }
    }
    if (nested->len == 0) {
        g_string_append_printf(out, "[%s]", plain->str);
    } else if (plain->len == 0) {
        g_string_append_printf(out, "(?:%s)", nested->str + 1);
    } else {
        g_string_append_printf(out, "(?:[%s]%s)", plain->str, nested->str);
    }
    return next;
}

// PCRE2 has no flags for Unicode's cases and classes, and its U means something else.
static const char *write_flags(GString *out, const char *next, uint32_t *options) {
    g_string_append(out, "(?");
    for (next += 2; *next && strchr("idmsuxU-", *next); next++) {
        *options |= *next == 'U' ? PCRE2_UCP : 0;
        g_string_append_len(out, next, !strchr("duU", *next));
    }
    return next;
}

static char *translate(byte_span pattern, uint32_t *options) {
    g_autoptr(GString) source = g_string_new("");
    for (size_t i = 0; i < pattern.length; i++) {
        g_string_append(source, pattern.data[i] ? (char[]){pattern.data[i], '\0'} : "\\x00");
    }
    GString *out = g_string_new("(*ANYCRLF)");
    for (const char *next = source->str; *next;) {
        if (*next == '\\') {
            next = write_escape(out, next);
        } else if (*next == '[') {
            next = write_class(out, next, 0);
        } else if (g_str_has_prefix(next, "(?")) {
            next = write_flags(out, next, options);
        } else {
            g_string_append_c(out, *next++);
        }
    }
    return g_string_free(out, FALSE);
}

weft_status java_regex_new(byte_span pattern, java_regex **out, weft_error *err) {
    uint32_t options = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C;
    g_autofree char *text = translate(pattern, &options);
    g_autoptr(java_regex) regex = g_new0(java_regex, 1);
    int problem = 0;
    size_t offset = 0;
    regex->code =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, options, &problem, &offset, NULL);
    if (!regex->code) {
        PCRE2_UCHAR message[LONGEST_MESSAGE];
        pcre2_get_error_message(problem, message, sizeof message);
        return error_set(err, WEFT_INVALID, "`%.*s` is not a regular expression: %s",
                         (int)pattern.length, pattern.data, (char *)message);
    }
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &regex->group_count);
    if (regex->group_count > JAVA_REGEX_MOST_GROUPS) {
        return error_set(err, WEFT_LIMIT, "a regular expression may have at most %d groups",
                         JAVA_REGEX_MOST_GROUPS);
    }
    pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE);
    *out = g_steal_pointer(&regex);
    return WEFT_OK;
}

void java_regex_free(java_regex *regex) {
    pcre2_code_free(regex->code);
    g_free(regex);
}

size_t java_regex_group_count(const java_regex *regex) {
    return regex->group_count;
}

static void free_match_data(void *data) {
    pcre2_match_data_free(data);
}

static pcre2_match_data *thread_match_data(void) {
    static GPrivate key = G_PRIVATE_INIT(free_match_data);
    pcre2_match_data *data = g_private_get(&key);
    if (!data) {
        data = pcre2_match_data_create(JAVA_REGEX_MOST_GROUPS + 1, NULL);
        g_private_set(&key, data);
    }
    return data;
}

weft_status java_matcher_find(java_matcher *matcher, bool *found, weft_error *err) {
    byte_span text = matcher->text;
    *found = false;
    if (matcher->next > text.length) {
        return WEFT_OK;
    }
    pcre2_match_data *data = thread_match_data();
    PCRE2_SPTR subject = (PCRE2_SPTR)(text.length ? text.data : "");
    int result = PCRE2_ERROR_JIT_STACKLIMIT; // The interpreter has no such limit.
    for (uint32_t options = PCRE2_NO_UTF_CHECK; result == PCRE2_ERROR_JIT_STACKLIMIT;
         options |= PCRE2_NO_JIT) {
        result = pcre2_match(matcher->regex->code, subject, text.length, matcher->next, options,
                             data, NULL);
    }
    if (result < 0) {
        return result == PCRE2_ERROR_NOMATCH
                   ? WEFT_OK
                   : error_set(err, WEFT_LIMIT, "a regular expression backtracks too much");
    }
    *found = true;
    matcher->bounds = pcre2_get_ovector_pointer(data);
    matcher->next = matcher->bounds[1];
    if (matcher->bounds[0] == matcher->next) {
        matcher->next +=
            matcher->next < text.length ? (size_t)g_utf8_skip[subject[matcher->next]] : 1;
    }
    return WEFT_OK;
}

byte_span java_matcher_group(const java_matcher *matcher, size_t group) {
    if (group > matcher->regex->group_count || matcher->bounds[2 * group] == PCRE2_UNSET ||
        matcher->text.length == 0) {
        return (byte_span){matcher->text.data, 0};
    }
    const size_t *bounds = &matcher->bounds[2 * group];
    return (byte_span){matcher->text.data + bounds[0], bounds[1] - bounds[0]};
}

// After a dollar sign: a name in braces, or as many digits as still number a group. -1 for neither.
static int read_group(const java_regex *regex, const char **next, const char *end) {
    const char *close = *next < end && **next == '{' ? memchr(*next, '}', end - *next) : NULL;
    if (close) {
        g_autofree char *name = g_strndup(*next + 1, (size_t)(close - *next - 1));
        *next = close + 1;
        return MAX(pcre2_substring_number_from_name(regex->code, (PCRE2_SPTR)name), -1);
    }
    int group = -1;
    for (; *next < end && g_ascii_isdigit(**next); ++*next) {
        int longer = MAX(group, 0) * 10 + (**next - '0');
        if (longer > (int)regex->group_count) {
            break;
        }
        group = longer;
    }
    return group;
}

weft_status java_matcher_expand(const java_matcher *matcher, byte_span replacement, GString *out,
                                weft_error *err) {
    const char *end = replacement.data + replacement.length;
    for (const char *next = replacement.data; next < end;) {
        char character = *next++;
        int group = character == '$' ? read_group(matcher->regex, &next, end) : 0;
        if (group < 0 || (character == '\\' && next == end)) {
            error_describe(err, WEFT_INVALID, "the replacement '%.*s' %s", (int)replacement.length,
                           replacement.data,
                           group < 0 ? "names a group that the pattern lacks" : "ends in \\");
            return error_hint(err, "a backslash makes the $ or \\ after it stand for itself");
        }
        if (character == '$') {
            byte_span text = java_matcher_group(matcher, (size_t)group);
            g_string_append_len(out, text.data, (gssize)text.length);
        } else {
            g_string_append_c(out, character == '\\' ? *next++ : character);
        }
    }
    return WEFT_OK;
}
