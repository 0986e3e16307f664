// Strings and numbers.
#include "base/java.h"
#include "dataflow/script/parser.h"

#include <errno.h>
#include <string.h>

#define DIGITS "0123456789"

// Returns the escape's length. One that means nothing keeps its backslash, for regular expressions.
static size_t append_escape(GString *out, const char *text) {
    size_t length = java_append_escape(out, text);
    if (length) {
        return length;
    }
    bool is_brace = text[1] == '{' || text[1] == '}';
    g_string_append_c(out, text[is_brace]);
    return 1 + is_brace;
}

// Reads up to the closing quote, an interpolation or the end of the text.
static script_node *read_piece(script_parser *parser, char quote, script_position at) {
    g_autoptr(GString) text = g_string_new(NULL);
    const char *next = parser->at.next;
    while (*next && *next != quote) {
        if (quote == '"' && *next == '{' && !strchr("\"\\}", next[1])) {
            break;
        }
        if (quote != '`' && *next == '\\') {
            next += append_escape(text, next);
        } else {
            g_string_append_c(text, *next++);
        }
    }
    syntax_advance(parser, (size_t)(next - parser->at.next));
    script_node *piece =
        syntax_node(parser, SCRIPT_STRING, at, arena_copy(parser->memory, text->str, text->len));
    piece->length = text->len;
    return piece;
}

// interpolation := "{" expression "}"
static weft_status add_interpolation(script_parser *parser, script_node *whole) {
    script_node *text = syntax_node(parser, SCRIPT_CALL, parser->at, "toString");
    script_node *value = NULL;
    TRY(syntax_expect(parser, "{"));
    if (syntax_expression(parser, &value) != WEFT_OK ||
        (!syntax_sees(parser, "}") && syntax_fail(parser, "'}'") != WEFT_OK)) {
        return error_hint(parser->err, "between double quotes, a plain brace is written \\{");
    }
    syntax_advance(parser, 1);
    TRY(syntax_add_child(parser, text, value));
    return syntax_add_child(parser, whole, text);
}

weft_status syntax_string(script_parser *parser, script_node **out) {
    script_position start = parser->at;
    char quote = *start.next;
    syntax_advance(parser, 1);
    *out = read_piece(parser, quote, start);
    if (*parser->at.next == '{') {
        script_node *whole = syntax_node(parser, SCRIPT_CALL, start, "concat");
        TRY(syntax_add_child(parser, whole, *out));
        while (*parser->at.next == '{') {
            TRY(add_interpolation(parser, whole));
            TRY(syntax_add_child(parser, whole, read_piece(parser, quote, parser->at)));
        }
        *out = whole;
    }
    if (!*parser->at.next) {
        return script_error(parser->err, WEFT_SYNTAX, *out, "this string is never closed");
    }
    syntax_advance(parser, 1);
    syntax_skip_space(parser);
    return WEFT_OK;
}

static const char *skip_fraction(const char *next) {
    if (next[0] == '.' && (g_ascii_isdigit(next[1]) || syntax_word_length(next + 1) == 0)) {
        next += 1 + strspn(next + 1, DIGITS);
    }
    if (g_ascii_tolower(*next) == 'e') {
        const char *digits = next + 1 + (next[1] == '-' || next[1] == '+');
        next = g_ascii_isdigit(*digits) ? digits + strspn(digits, DIGITS) : next;
    }
    return next;
}

// A whole number has the first of integer, long and decimal that holds it.
static weft_status type_integer(script_parser *parser, script_node *node, bool is_hexadecimal,
                                data_field *type) {
    errno = 0;
    int64_t value = is_hexadecimal ? (int64_t)g_ascii_strtoull(node->text, NULL, 16)
                                   : g_ascii_strtoll(node->text, NULL, 10);
    if (errno == 0) {
        char digits[sizeof "-9223372036854775808"];
        node->length = (size_t)g_snprintf(digits, sizeof digits, "%" G_GINT64_FORMAT, value);
        node->text = arena_copy(parser->memory, digits, node->length);
        type->kind = value == (int32_t)value ? type->kind : TYPE_INT64;
        return WEFT_OK;
    }
    size_t digits = node->length - (node->text[0] == '-');
    if (is_hexadecimal || type->kind == TYPE_INT64 || digits > DECIMAL_LARGEST_PRECISION) {
        return script_error(parser->err, WEFT_SYNTAX, node, "this number is too large");
    }
    type->kind = TYPE_DECIMAL;
    type->precision = (int)digits;
    return WEFT_OK;
}

// number := [ "-" ] ( "0x" hexadecimal | digits [ "." digits ] [ exponent ] ) [ "L" | "F" | "D" ]
weft_status syntax_number(script_parser *parser, script_node **out) {
    const char *start = parser->at.next;
    const char *digits = start + (*start == '-');
    *out = NULL;
    if (!g_ascii_isdigit(digits[*digits == '.'])) {
        return WEFT_OK;
    }
    bool is_hexadecimal = g_ascii_strncasecmp(digits, "0x", 2) == 0 && g_ascii_isxdigit(digits[2]);
    const char *whole_end = is_hexadecimal ? digits + 2 + strspn(digits + 2, DIGITS "abcdefABCDEF")
                                           : digits + strspn(digits, DIGITS);
    const char *end = is_hexadecimal ? whole_end : skip_fraction(whole_end);
    size_t suffix_length = syntax_word_length(end);
    char suffix = suffix_length ? g_ascii_tolower(*end) : '\0';
    if (suffix_length > 1 || !strchr(end == whole_end ? "lfd" : "fd", suffix)) {
        return WEFT_OK; // A name may start with a digit.
    }
    data_field *type = ARENA_NEW(parser->memory, data_field, 1);
    *type = (data_field){.name = "", .nullable = true};
    type->kind = suffix == 'f'                       ? TYPE_FLOAT
                 : suffix == 'd' || end != whole_end ? TYPE_DOUBLE
                 : suffix == 'l'                     ? TYPE_INT64
                                                     : TYPE_INT32;
    *out = syntax_node(parser, SCRIPT_NUMBER, parser->at,
                       arena_copy(parser->memory, start, (size_t)(end - start)));
    (*out)->type = type;
    syntax_advance(parser, (size_t)(end - start) + suffix_length);
    syntax_skip_space(parser);
    bool is_real = type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
    return is_real ? WEFT_OK : type_integer(parser, *out, is_hexadecimal, type);
}
