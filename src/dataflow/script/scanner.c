// Moving through the text, and making nodes.
#include "dataflow/script/parser.h"

#include <string.h>

enum { LONGEST_EXCERPT = 24 };

static weft_status fail_here(const script_parser *parser) {
    return error_at(parser->err, NULL, parser->at.line, parser->at.column);
}

weft_status syntax_start(script_parser *parser, const char *text, arena *memory, weft_error *err) {
    *parser = (script_parser){{text, 1, 1}, .memory = memory, .err = err};
    if (strlen(text) > SCRIPT_MOST_BYTES) {
        return error_set(err, WEFT_LIMIT, "the script is longer than %d MB",
                         SCRIPT_MOST_BYTES >> 20);
    }
    const char *end = NULL;
    if (!g_utf8_validate(text, -1, &end)) {
        syntax_advance(parser, (size_t)(end - text));
        error_describe(err, WEFT_SYNTAX, "the script is not UTF-8 text");
        return fail_here(parser);
    }
    syntax_skip_space(parser);
    return WEFT_OK;
}

void syntax_advance(script_parser *parser, size_t bytes) {
    script_position *at = &parser->at;
    for (const char *end = at->next + bytes; at->next < end; at->next++) {
        if (*at->next == '\n') {
            at->line++;
            at->column = 1;
        } else {
            at->column += (*at->next & 0xC0) != 0x80;
        }
    }
}

static bool is_space(const char *text) {
    enum { BYTE_ORDER_MARK = 0xFEFF };
    gunichar character = g_utf8_get_char(text);
    return g_unichar_isspace(character) || character == BYTE_ORDER_MARK;
}

static size_t space_length(const char *text) {
    if (text[0] == '/' && text[1] == '*') {
        const char *end = strstr(text + 2, "*/");
        return end ? (size_t)(end + 2 - text) : 0;
    }
    if (text[0] == '/' && text[1] == '/') {
        return strcspn(text, "\n");
    }
    return is_space(text) ? (size_t)(g_utf8_next_char(text) - text) : 0;
}

void syntax_skip_space(script_parser *parser) {
    for (size_t length; (length = space_length(parser->at.next)) > 0;) {
        syntax_advance(parser, length);
    }
}

static void pass(script_parser *parser, size_t bytes) {
    syntax_advance(parser, bytes);
    syntax_skip_space(parser);
}

bool syntax_sees(const script_parser *parser, const char *symbol) {
    return *parser->at.next == *symbol && strncmp(parser->at.next, symbol, strlen(symbol)) == 0;
}

bool syntax_take(script_parser *parser, const char *symbol) {
    bool found = syntax_sees(parser, symbol);
    if (found) {
        pass(parser, strlen(symbol));
    }
    return found;
}

size_t syntax_word_length(const char *text) {
    const char *end = text;
    while (*end == '_' || g_unichar_isalnum(g_utf8_get_char(end)) ||
           g_unichar_ismark(g_utf8_get_char(end))) {
        end = g_utf8_next_char(end);
    }
    return (size_t)(end - text);
}

bool syntax_take_keyword(script_parser *parser, const char *keyword) {
    size_t length = strlen(keyword);
    bool found = g_ascii_strncasecmp(parser->at.next, keyword, length) == 0 &&
                 syntax_word_length(parser->at.next) == length;
    if (found) {
        pass(parser, length);
    }
    return found;
}

const char *syntax_take_word(script_parser *parser) {
    size_t length = syntax_word_length(parser->at.next);
    const char *word = length ? arena_copy(parser->memory, parser->at.next, length) : NULL;
    pass(parser, length);
    return word;
}

const char *syntax_take_name(script_parser *parser) {
    if (*parser->at.next != '{') {
        return syntax_take_word(parser);
    }
    g_autoptr(GString) name = g_string_new(NULL);
    const char *next = parser->at.next + 1;
    for (; *next && *next != '}'; next++) {
        next += next[0] == '\\' && (next[1] == '{' || next[1] == '}');
        g_string_append_c(name, *next);
    }
    if (!*next) {
        return NULL;
    }
    pass(parser, (size_t)(next + 1 - parser->at.next));
    return arena_copy(parser->memory, name->str, name->len);
}

weft_status syntax_fail(const script_parser *parser, const char *wanted) {
    const char *next = parser->at.next;
    if (!*next) {
        error_describe(parser->err, WEFT_SYNTAX, "expected %s, but the text ends", wanted);
    } else if (syntax_sees(parser, "/*") || (*next == '{' && !strchr(next, '}'))) {
        error_describe(parser->err, WEFT_SYNTAX, "this %s is never closed",
                       *next == '{' ? "brace" : "comment");
    } else {
        const char *end = next + syntax_word_length(next);
        glong characters = syntax_sees(parser, "~>") ? 2 : g_utf8_pointer_to_offset(next, end);
        end = g_utf8_offset_to_pointer(next, CLAMP(characters, 1, LONGEST_EXCERPT));
        error_describe(parser->err, WEFT_SYNTAX, "expected %s, not '%.*s'", wanted,
                       (int)(end - next), next);
    }
    return fail_here(parser);
}

weft_status syntax_expect(script_parser *parser, const char *symbol) {
    if (syntax_take(parser, symbol)) {
        return WEFT_OK;
    }
    g_autofree char *wanted = g_strdup_printf("'%s'", symbol);
    return syntax_fail(parser, wanted);
}

weft_status syntax_expect_name(script_parser *parser, const char *wanted, const char **out) {
    *out = syntax_take_name(parser);
    return *out ? WEFT_OK : syntax_fail(parser, wanted);
}

static weft_status check_depth(const script_parser *parser, int depth) {
    if (depth <= SCRIPT_DEEPEST_NESTING) {
        return WEFT_OK;
    }
    error_describe(parser->err, WEFT_LIMIT, "this is nested more than %d levels deep",
                   SCRIPT_DEEPEST_NESTING);
    return fail_here(parser);
}

weft_status syntax_descend(script_parser *parser) {
    return check_depth(parser, ++parser->nesting);
}

script_node *syntax_node(script_parser *parser, script_kind kind, script_position at,
                         const char *text) {
    script_node *node = ARENA_NEW(parser->memory, script_node, 1);
    *node = (script_node){kind, at.line, at.column, text, text ? strlen(text) : 0, .depth = 1};
    return node;
}

void *syntax_grow(script_parser *parser, const void *items, size_t count, size_t size) {
    if (count & (count - 1)) { // The room is the next power of two.
        return (void *)items;
    }
    void *grown = arena_allocate_zeroed(parser->memory, MAX(2 * count, 1) * size);
    return count ? memcpy(grown, items, count * size) : grown;
}

weft_status syntax_add_child(script_parser *parser, script_node *parent, const script_node *child) {
    parent->children = syntax_grow(parser, parent->children, parent->count, sizeof(void *));
    parent->children[parent->count++] = child;
    parent->depth = MAX(parent->depth, child->depth + 1);
    return check_depth(parser, parent->depth);
}
