// M's tokens.
#include "m/parser.h"

#include <unicode/utf8.h>

static const char *const keywords[] = {
    "and", "as",   "each", "else", "error",     "false",   "if",     "in",   "is",  "let",  "meta",
    "not", "null", "or",   "then", "otherwise", "section", "shared", "true", "try", "type", NULL,
};

// Longest first.
static const char *const symbols[] = {"...", "..", "=>", "<=", ">=", "<>", "??", NULL};

bool lexer_is_keyword(const char *word) {
    return g_strv_contains(keywords, word);
}

static m_token fault(const char *at, const char *message) {
    return (m_token){TOKEN_FAULT, at, at, m_string(message)};
}

static bool starts_name(const char *at) {
    gunichar character = g_utf8_get_char(at);
    return character == '_' || g_unichar_isalpha(character) ||
           g_unichar_type(character) == G_UNICODE_LETTER_NUMBER;
}

static bool continues_name(const char *at) {
    GUnicodeType type = g_unichar_type(g_utf8_get_char(at));
    return starts_name(at) || type == G_UNICODE_DECIMAL_NUMBER ||
           type == G_UNICODE_CONNECT_PUNCTUATION || type == G_UNICODE_NON_SPACING_MARK ||
           type == G_UNICODE_SPACING_MARK || type == G_UNICODE_FORMAT;
}

static bool is_line_end(gunichar character) {
    return character == '\n' || character == '\r' || character == 0x85 || character == 0x2028 ||
           character == 0x2029;
}

// Stops at a comment that is not closed.
static const char *skip_blanks(const char *at) {
    for (;;) {
        gunichar character = g_utf8_get_char(at);
        if (g_unichar_isspace(character) || is_line_end(character) || character == '\v' ||
            character == 0xFEFF || character == 0x1A) {
            at = g_utf8_next_char(at);
        } else if (at[0] == '/' && at[1] == '/') {
            while (*at && !is_line_end(g_utf8_get_char(at))) {
                at = g_utf8_next_char(at);
            }
        } else if (at[0] == '/' && at[1] == '*' && strstr(at + 2, "*/")) {
            at = strstr(at + 2, "*/") + 2;
        } else {
            return at;
        }
    }
}

// One item of #(cr,lf,00A0). Returns its end, or NULL.
static const char *read_escape(const char *at, GString *text) {
    static const char *const names[] = {"cr", "lf", "tab", "#"};
    size_t length = strcspn(at, ",)\"");
    g_autofree char *item = g_strndup(at, length);
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if (strcmp(item, names[i]) == 0) {
            g_string_append_c(text, "\r\n\t#"[i]);
            return at + length;
        }
    }
    guint64 code = 0;
    if ((length != 4 && length != 8) ||
        !g_ascii_string_to_unsigned(item, 16, 0, 0x10FFFF, &code, NULL)) {
        return NULL;
    }
    char bytes[U8_MAX_LENGTH];
    size_t size = 0;
    U8_APPEND_UNSAFE(bytes, size, code);
    g_string_append_len(text, bytes, (gssize)size);
    return at + length;
}

// `at` is past the opening quote.
static m_token read_text(token_kind kind, const char *start, const char *at) {
    g_autoptr(GString) text = g_string_new(NULL);
    bool has_escapes = false;
    while (*at != '"' || at[1] == '"') {
        if (!*at) {
            return fault(start, "This text has no closing quote.");
        }
        if (at[0] != '#' || at[1] != '(') {
            g_string_append_c(text, *at);
            at += *at == '"' ? 2 : 1;
            continue;
        }
        const char *escape = at++;
        do {
            at = read_escape(at + 1, text);
        } while (at && *at == ',');
        if (!at || *at != ')') {
            return fault(escape, "Invalid escape in a text: write #(#)( for the characters #(.");
        }
        at++;
        has_escapes = true;
    }
    m_value value = m_text_of(text->str, text->len);
    size_t count = 0;
    const uint16_t *units =
        has_escapes ? m_text_units(value.text, &count) : NULL; // Joins surrogates.
    return (m_token){kind, start, at + 1, units ? m_text_from_units(units, count) : value};
}

static m_token read_number(const char *start) {
    static const char digits[] = "0123456789";
    const char *end = start + strspn(start, digits);
    if (start[0] == '0' && g_ascii_tolower(start[1]) == 'x' && g_ascii_isxdigit(start[2])) {
        end = start + 2 + strspn(start + 2, "0123456789abcdefABCDEF");
    } else {
        end += *end == '.' && g_ascii_isdigit(end[1]) ? 1 + strspn(end + 1, digits) : 0;
        const char *exponent =
            g_ascii_tolower(*end) == 'e' ? end + 1 + (end[1] == '+' || end[1] == '-') : "";
        end = g_ascii_isdigit(*exponent) ? exponent + strspn(exponent, digits) : end;
    }
    g_autofree char *text = g_strndup(start, (size_t)(end - start));
    return (m_token){TOKEN_LITERAL, start, end, m_number_literal(text)};
}

static m_token word(const char *start, const char *end) {
    return (m_token){TOKEN_WORD, start, end, m_text_of(start, (size_t)(end - start))};
}

m_token lexer_next(const char *from) {
    const char *start = skip_blanks(from);
    if (!*start) {
        return (m_token){TOKEN_END, start, start};
    }
    if (*start == '"' || strncmp(start, "#\"", 2) == 0 || strncmp(start, "#!\"", 3) == 0) {
        token_kind kind = *start == '"'     ? TOKEN_LITERAL
                          : start[1] == '!' ? TOKEN_VERBATIM
                                            : TOKEN_QUOTED_NAME;
        return read_text(kind, start, strchr(start, '"') + 1);
    }
    if (g_ascii_isdigit(*start) || (*start == '.' && g_ascii_isdigit(start[1]))) {
        return read_number(start);
    }
    const char *end = start + (*start == '#');
    if (starts_name(end)) {
        while (continues_name(end) || (*end == '.' && continues_name(end + 1))) {
            end = g_utf8_next_char(end);
        }
        return word(start, end);
    }
    for (const char *const *symbol = symbols; *symbol; symbol++) {
        if (strncmp(start, *symbol, strlen(*symbol)) == 0) {
            return (m_token){TOKEN_SYMBOL, start, start + strlen(*symbol)};
        }
    }
    return start[0] == '/' && start[1] == '*'
               ? fault(start, "This comment is not closed.")
               : (m_token){TOKEN_SYMBOL, start, g_utf8_next_char(start)};
}

m_token lexer_field_name(const char *from) {
    const char *end = from;
    for (const char *at = from; continues_name(at) || *at == ' ' || (*at == '.' && at > from);
         at = g_utf8_next_char(at)) {
        end = *at == ' ' ? end : g_utf8_next_char(at);
    }
    return end > from ? word(from, end) : fault(from, "");
}
