// The parser's means, and whole documents.
#include "m/parser.h"

enum { DEEPEST_NESTING = 2000, LONGEST_QUOTED_TOKEN = 30 };

void parser_advance(m_parser *parser) {
    if (parser->failure.kind != M_ERROR) {
        parser->token = lexer_next(parser->token.end);
    }
}

bool parser_is(const m_parser *parser, const char *text) {
    const m_token *token = &parser->token;
    return (token->kind == TOKEN_SYMBOL || token->kind == TOKEN_WORD) && *token->start == *text &&
           strlen(text) == (size_t)(token->end - token->start) &&
           strncmp(token->start, text, strlen(text)) == 0;
}

bool parser_accept(m_parser *parser, const char *text) {
    bool found = parser_is(parser, text);
    if (found) {
        parser_advance(parser);
    }
    return found;
}

void parser_fail(m_parser *parser, const char *format, ...) {
    if (parser->failure.kind == M_ERROR) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    parser->failure = m_placed(m_fail_with("Expression.SyntaxError", M_NULL_VALUE, "%s", message),
                               parser_node(parser, NODE_CONSTANT));
    parser->token.kind = TOKEN_END;
}

void parser_fail_expecting(m_parser *parser, const char *what) {
    const m_token *token = &parser->token;
    if (token->kind == TOKEN_FAULT) {
        parser_fail(parser, "%s", token->value.text->bytes);
    } else if (token->kind == TOKEN_END) {
        parser_fail(parser, "Expected %s, but the text ends.", what);
    } else {
        g_autofree char *found =
            g_utf8_make_valid(token->start, MIN(token->end - token->start, LONGEST_QUOTED_TOKEN));
        parser_fail(parser, "Expected %s, but found '%s'.", what, found);
    }
}

void parser_expect(m_parser *parser, const char *text) {
    if (!parser_accept(parser, text)) {
        parser_fail_expecting(parser, m_printf("'%s'", text).text->bytes);
    }
}

bool parser_descend(m_parser *parser) {
    if (parser->depth >= DEEPEST_NESTING) {
        parser_fail(parser, "The text nests more than %d levels deep, which is weft's limit.",
                    DEEPEST_NESTING);
    }
    parser->depth += parser->failure.kind != M_ERROR;
    return parser->failure.kind != M_ERROR;
}

m_node *parser_node(const m_parser *parser, m_node_kind kind) {
    return M_COPY(m_node, kind, .source = parser->source,
                  .offset = (size_t)(parser->token.start - parser->source->text),
                  .query = parser->query, .step = parser->step);
}

m_node *parser_constant(const m_parser *parser, m_value value) {
    m_node *node = parser_node(parser, NODE_CONSTANT);
    node->value = value;
    return node;
}

m_node *node_add(m_node *parent, m_node *child) {
    if ((parent->count & (parent->count - 1)) == 0) { // Full at each power of two.
        m_node **children = M_NEW(m_node *, MAX(parent->count * 2, 1));
        parent->children = parent->count
                               ? memcpy(children, parent->children, parent->count * sizeof child)
                               : children;
    }
    parent->children[parent->count++] = child;
    return parent;
}

static m_value take_name(m_parser *parser, bool is_name, const char *what) {
    m_value name = is_name ? parser->token.value : m_string("");
    if (!is_name) {
        parser_fail_expecting(parser, what);
    }
    parser_advance(parser);
    return name;
}

m_value parser_name(m_parser *parser) {
    const m_token *token = &parser->token;
    bool is_plain = token->kind == TOKEN_WORD && *token->start != '#' &&
                    !lexer_is_keyword(token->value.text->bytes);
    return take_name(parser, is_plain || token->kind == TOKEN_QUOTED_NAME, "a name");
}

m_value parser_field_name(m_parser *parser) {
    bool is_quoted = parser->token.kind == TOKEN_QUOTED_NAME;
    m_token name = is_quoted || parser->token.kind == TOKEN_END
                       ? parser->token
                       : lexer_field_name(parser->token.start);
    parser->token = name.kind == TOKEN_WORD ? name : parser->token;
    return take_name(parser, is_quoted || name.kind == TOKEN_WORD, "a field's name");
}

const m_names *parser_names(m_parser *parser, m_vector texts) {
    const m_text *duplicate = NULL;
    const m_names *names = m_names_of(texts.items, texts.count, &duplicate);
    if (duplicate) {
        parser_fail(parser, "The name '%s' is defined more than once.", duplicate->bytes);
    }
    return names;
}

// section-document: literal-attributes? "section" name? ";" member*
// member: literal-attributes? "shared"? name "=" expression ";"
static m_node *parse_section(m_parser *parser, m_node *own_attributes) {
    m_node *section = parser_node(parser, NODE_SECTION);
    m_node *attributes = parser_node(parser, NODE_LIST);
    m_vector names = {0};
    parser_expect(parser, "section");
    section->value = parser_is(parser, ";") ? m_string("") : parser_name(parser);
    parser_expect(parser, ";");
    while (parser->token.kind != TOKEN_END) {
        node_add(attributes, parser_is(parser, "[") ? parse_record(parser) : NULL);
        parser_accept(parser, "shared");
        m_vector_add(&names, parser_name(parser));
        parser->query = names.items[names.count - 1].text;
        parser_expect(parser, "=");
        node_add(section, parse_expression(parser));
        parser_expect(parser, ";");
        parser->query = NULL;
    }
    section->names = parser_names(parser, names);
    section->attributes = node_add(attributes, own_attributes)->children;
    return section;
}

static m_parser parser_start(m_session *m, const char *file, const char *text) {
    const m_document_text *source = M_COPY(
        m_document_text, file ? m_string(file).text->bytes : NULL, m_string(text).text->bytes);
    return (m_parser){m, source, lexer_next(source->text)};
}

m_value m_parse(m_session *m, const char *file, const char *text, m_node **out) {
    m_parser parser = parser_start(m, file, text);
    *out = parser_is(&parser, "section") ? NULL : parse_expression(&parser);
    if (parser_is(&parser, "section") && (!*out || (*out)->kind == NODE_RECORD)) {
        *out = parse_section(&parser, *out);
    }
    if (parser.token.kind != TOKEN_END) {
        parser_fail_expecting(&parser, "the end of the text");
    }
    return parser.failure;
}

m_value m_parse_signature(m_session *m, const char *signature) {
    m_parser parser = parser_start(m, "signature", signature);
    m_value type = parse_function_head(&parser);
    return parser.failure.kind == M_ERROR ? parser.failure : type;
}
