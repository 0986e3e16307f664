// The grammar of types and of a function's parameters.
#include "m/parser.h"

// M_ABSENT if the token names none.
static m_kind primitive_kind(const m_parser *parser) {
    for (m_kind kind = M_NULL; kind <= M_ACTION; kind++) {
        if (parser_is(parser, m_kind_name(kind))) {
            return kind;
        }
    }
    return M_ABSENT;
}

// nullable-primitive-type: "nullable"? primitive-type
m_value parse_nullable_primitive_type(m_parser *parser) {
    bool nullable = parser_accept(parser, "nullable");
    m_kind kind = primitive_kind(parser);
    if (kind == M_ABSENT) {
        parser_fail_expecting(parser, "a primitive type such as number or text");
    }
    parser_advance(parser);
    return m_primitive_type(kind == M_ABSENT ? M_ANY : kind, nullable);
}

// "optional" is a keyword only where a name follows it.
static bool accept_optional(m_parser *parser) {
    m_parser ahead = *parser;
    bool is_keyword = parser_accept(&ahead, "optional") && ahead.token.kind != TOKEN_SYMBOL &&
                      !parser_is(&ahead, "as");
    return is_keyword && parser_accept(parser, "optional");
}

static const bool *flags_of(m_vector logicals) {
    bool *flags = m_allocate_bytes(logicals.count + 1);
    for (size_t i = 0; i < logicals.count; i++) {
        flags[i] = logicals.items[i].logical;
    }
    return flags;
}

// type: primary-type | primary-expression
static m_node *parse_type(m_parser *parser) {
    bool is_type = primitive_kind(parser) != M_ABSENT || parser_is(parser, "nullable") ||
                   parser_is(parser, "[") || parser_is(parser, "{");
    return is_type ? parse_primary_type(parser) : parse_primary(parser);
}

static m_node *parse_assertion(m_parser *parser, bool is_primitive) {
    if (!parser_accept(parser, "as")) {
        return parser_constant(parser, m_primitive_type(M_ANY, true));
    }
    return is_primitive ? parser_constant(parser, parse_nullable_primitive_type(parser))
                        : parse_type(parser);
}

// "(" ("optional"? name ("as" type)? ("," ...)*)? ")" ("as" type)?
static m_node *parse_parameters(m_parser *parser, bool is_primitive) {
    m_node *node = parser_node(parser, NODE_FUNCTION_TYPE);
    m_vector names = {0};
    m_vector optional = {0};
    parser_expect(parser, "(");
    for (bool more = !parser_is(parser, ")"); more; more = parser_accept(parser, ",")) {
        bool is_optional = accept_optional(parser);
        if (!is_optional && optional.count && optional.items[optional.count - 1].logical) {
            parser_fail(parser, "A required parameter cannot follow an optional one.");
        }
        m_vector_add(&optional, m_logical(is_optional));
        m_vector_add(&names, parser_name(parser));
        m_node *type = parse_assertion(parser, is_primitive);
        node_add(node,
                 is_optional ? node_add(parser_node(parser, NODE_NULLABLE_TYPE), type) : type);
    }
    node->names = parser_names(parser, names);
    node->optional = flags_of(optional);
    parser_expect(parser, ")");
    return node_add(node, parse_assertion(parser, is_primitive));
}

m_value parse_function_head(m_parser *parser) {
    return m_evaluate_type(parser->m, parse_parameters(parser, true), NULL);
}

// record-type: "[" ("optional"? field-name ("=" type)? ("," ...)*)? "..."? "]"
static m_node *parse_record_type(m_parser *parser) {
    m_node *node = parser_node(parser, NODE_RECORD_TYPE);
    m_vector names = {0};
    m_vector optional = {0};
    parser_expect(parser, "[");
    for (bool more = !parser_is(parser, "]"); more; more = parser_accept(parser, ",")) {
        node->flag = parser_accept(parser, "...");
        if (node->flag) {
            break;
        }
        m_vector_add(&optional, m_logical(accept_optional(parser)));
        m_vector_add(&names, parser_field_name(parser));
        node_add(node, parser_accept(parser, "=")
                           ? parse_type(parser)
                           : parser_constant(parser, m_primitive_type(M_ANY, true)));
    }
    node->names = parser_names(parser, names);
    node->optional = flags_of(optional);
    parser_expect(parser, "]");
    return node;
}

static bool starts_row_type(const m_parser *parser) {
    bool is_name = parser->token.kind == TOKEN_WORD &&
                   !lexer_is_keyword(parser->token.value.text->bytes) &&
                   !parser_is(parser, "catch");
    return is_name || parser->token.kind == TOKEN_QUOTED_NAME || parser_is(parser, "[") ||
           parser_is(parser, "(");
}

static m_node *parse_type_form(m_parser *parser) {
    m_node *node = parser_node(parser, NODE_NULLABLE_TYPE);
    if (parser_is(parser, "[")) {
        return parse_record_type(parser);
    }
    if (parser_accept(parser, "nullable")) {
        return node_add(node, parse_type(parser));
    }
    if (parser_accept(parser, "{")) {
        node->kind = NODE_LIST_TYPE;
        node_add(node, parse_type(parser));
        parser_expect(parser, "}");
        return node;
    }
    m_kind kind = primitive_kind(parser);
    if (kind == M_ABSENT) {
        return parse_primary(parser);
    }
    parser_advance(parser);
    if (kind == M_TABLE && starts_row_type(parser)) {
        node->kind = NODE_TABLE_TYPE;
        return node_add(node, parse_type(parser));
    }
    return kind == M_FUNCTION && parser_is(parser, "(")
               ? parse_parameters(parser, false)
               : parser_constant(parser, m_primitive_type(kind, false));
}

// primary-type: primitive-type | record-type | "{" type "}" | "function" parameters
//             | "table" row-type | "nullable" type
m_node *parse_primary_type(m_parser *parser) {
    if (!parser_descend(parser)) {
        return parser_constant(parser, m_primitive_type(M_ANY, true));
    }
    m_node *node = parse_type_form(parser);
    parser->depth--;
    return node;
}
