// The grammar of expressions, a function to a rule.
#include "m/parser.h"

#include <math.h>

// Higher levels bind tighter.
static const struct {
    const char *text;
    int level;
    m_node_kind kind;
    m_operator operation;
} binary_operators[] = {
    {"??", 1, NODE_COALESCE},
    {"or", 2, NODE_OR},
    {"and", 3, NODE_AND},
    {"is", 4, NODE_IS},
    {"as", 5, NODE_AS},
    {"=", 6, NODE_OPERATOR, M_EQUAL},
    {"<>", 6, NODE_OPERATOR, M_NOT_EQUAL},
    {"<", 7, NODE_OPERATOR, M_LESS},
    {"<=", 7, NODE_OPERATOR, M_LESS_OR_EQUAL},
    {">", 7, NODE_OPERATOR, M_GREATER},
    {">=", 7, NODE_OPERATOR, M_GREATER_OR_EQUAL},
    {"+", 8, NODE_OPERATOR, M_ADD},
    {"-", 8, NODE_OPERATOR, M_SUBTRACT},
    {"&", 8, NODE_OPERATOR, M_COMBINE},
    {"*", 9, NODE_OPERATOR, M_MULTIPLY},
    {"/", 9, NODE_OPERATOR, M_DIVIDE},
    {"meta", 10, NODE_OPERATOR, M_META},
};

static m_node *name_node(const m_parser *parser, m_value name) {
    m_node *node = parser_node(parser, NODE_NAME);
    node->value = name;
    return node;
}

static m_node *error_node(const m_parser *parser, const char *message) {
    return node_add(parser_node(parser, NODE_ERROR), parser_constant(parser, m_string(message)));
}

// Makes a node of the token, and moves past that.
static m_node *take(m_parser *parser, m_node_kind kind) {
    m_node *node = parser_node(parser, kind);
    parser_advance(parser);
    return node;
}

// record: "[" (field-name "=" expression ("," ...)*)? "]"
m_node *parse_record(m_parser *parser) {
    m_node *record = take(parser, NODE_RECORD);
    m_vector names = {0};
    for (bool more = !parser_is(parser, "]"); more; more = parser_accept(parser, ",")) {
        m_vector_add(&names, parser_field_name(parser));
        parser_expect(parser, "=");
        node_add(record, parse_expression(parser));
    }
    record->names = parser_names(parser, names);
    parser_expect(parser, "]");
    return record;
}

// list: "{" (expression (".." expression)? ("," ...)*)? "}"
static m_node *parse_list(m_parser *parser) {
    m_node *list = take(parser, NODE_LIST);
    for (bool more = !parser_is(parser, "}"); more; more = parser_accept(parser, ",")) {
        m_node *item = parse_expression(parser);
        if (parser_is(parser, "..")) {
            item = node_add(take(parser, NODE_RANGE), item);
            node_add(item, parse_expression(parser));
        }
        node_add(list, item);
    }
    parser_expect(parser, "}");
    return list;
}

// selector: "[" field-name "]" "?"?  |  "[" "[" field-name "]" ("," ...)* "]" "?"?
static m_node *parse_selector(m_parser *parser, m_node *target) {
    m_node *node = node_add(take(parser, NODE_FIELD), target);
    if (parser_is(parser, "[")) {
        m_vector names = {0};
        do {
            parser_expect(parser, "[");
            m_vector_add(&names, parser_field_name(parser));
            parser_expect(parser, "]");
        } while (parser_accept(parser, ","));
        node->kind = NODE_PROJECTION;
        node->names = parser_names(parser, names);
    } else {
        node->value = parser_field_name(parser);
    }
    parser_expect(parser, "]");
    node->flag = parser_accept(parser, "?");
    return node;
}

// After "[", a record has "]" or a name and "=".
static bool starts_record(const m_parser *parser) {
    m_parser ahead = *parser;
    parser_advance(&ahead);
    if (parser_is(&ahead, "]") || parser_is(&ahead, "[")) {
        return parser_is(&ahead, "]");
    }
    parser_field_name(&ahead);
    return !parser_is(&ahead, "]");
}

// After "(", a function has only names, types and commas before ")", and "=>" follows.
static bool starts_function(const m_parser *parser) {
    m_parser ahead = *parser;
    do {
        parser_advance(&ahead);
    } while (ahead.token.kind == TOKEN_WORD || ahead.token.kind == TOKEN_QUOTED_NAME ||
             parser_is(&ahead, ","));
    if (!parser_accept(&ahead, ")")) {
        return false;
    }
    if (parser_accept(&ahead, "as")) {
        parser_accept(&ahead, "nullable");
        parser_advance(&ahead);
    }
    return parser_is(&ahead, "=>");
}

static m_node *finish_function(m_parser *parser, m_node *function, m_value type) {
    function->value = type;
    function->names = type.type->names;
    return node_add(function, parse_expression(parser));
}

// function: "(" parameters ")" ("as" type)? "=>" expression
static m_node *parse_function(m_parser *parser) {
    m_node *function = parser_node(parser, NODE_FUNCTION);
    m_value type = parse_function_head(parser);
    parser_expect(parser, "=>");
    return finish_function(parser, function, type);
}

// each: "each" expression
static m_node *parse_each(m_parser *parser) {
    return finish_function(parser, take(parser, NODE_FUNCTION),
                           m_parse_signature(parser->m, "(_)"));
}

// let: "let" name "=" expression ("," ...)* "in" expression
static m_node *parse_let(m_parser *parser) {
    m_node *let = take(parser, NODE_LET);
    bool names_steps = !parser->step;
    m_vector names = {0};
    do {
        m_vector_add(&names, parser_name(parser));
        parser->step = names_steps ? names.items[names.count - 1].text : parser->step;
        parser_expect(parser, "=");
        node_add(let, parse_expression(parser));
    } while (parser_accept(parser, ","));
    let->names = parser_names(parser, names);
    if (!parser_accept(parser, "in")) {
        parser_fail_expecting(parser, "',' or 'in'");
    }
    parser->step = names_steps ? NULL : parser->step;
    return node_add(let, parse_expression(parser));
}

// if: "if" expression "then" expression "else" expression
static m_node *parse_if(m_parser *parser) {
    m_node *node = take(parser, NODE_IF);
    node_add(node, parse_expression(parser));
    parser_expect(parser, "then");
    node_add(node, parse_expression(parser));
    parser_expect(parser, "else");
    return node_add(node, parse_expression(parser));
}

// try: "try" expression ("otherwise" expression | "catch" function)?
static m_node *parse_try(m_parser *parser) {
    m_node *node = take(parser, NODE_TRY);
    node_add(node, parse_expression(parser));
    if (parser_accept(parser, "otherwise")) {
        node_add(node, parse_expression(parser));
    } else if (parser_accept(parser, "catch")) {
        node->flag = true;
        if (node_add(node, parse_function(parser))->children[1]->names->count > 1) {
            parser_fail(parser, "A catch function has at most one parameter.");
        }
    }
    return node;
}

// error: "error" expression
static m_node *parse_error(m_parser *parser) {
    m_node *node = take(parser, NODE_ERROR);
    return node_add(node, parse_expression(parser));
}

// name: "@"? identifier | identifier "!" identifier | a keyword such as #date
static m_node *parse_reference(m_parser *parser) {
    m_node *node = name_node(parser, parser->token.value);
    if (parser->token.kind == TOKEN_WORD && *parser->token.start == '#') {
        parser_advance(parser);
        return node;
    }
    node->flag = parser_accept(parser, "@");
    node->value = parser_name(parser);
    if (parser_accept(parser, "!")) {
        node->kind = NODE_SECTION_ACCESS;
        node_add(node, parser_constant(parser, node->value));
        node_add(node, parser_constant(parser, parser_name(parser)));
    }
    return node;
}

// NULL if the token is no literal.
static m_node *parse_literal(m_parser *parser) {
    const struct {
        const char *word;
        m_value value;
    } words[] = {{"null", M_NULL_VALUE},
                 {"true", m_logical(true)},
                 {"false", m_logical(false)},
                 {"#infinity", m_number(INFINITY)},
                 {"#nan", m_number(NAN)}};
    m_node *node = parser->token.kind == TOKEN_LITERAL
                       ? parser_constant(parser, parser->token.value)
                   : parser->token.kind == TOKEN_VERBATIM
                       ? error_node(parser, "A verbatim literal has no value.")
                   : parser_is(parser, "...") ? error_node(parser, "Value was not specified.")
                                              : NULL;
    for (size_t i = 0; !node && i < ARRAY_LENGTH(words); i++) {
        node = parser_is(parser, words[i].word) ? parser_constant(parser, words[i].value) : NULL;
    }
    if (node) {
        parser_advance(parser);
    }
    return node;
}

static m_node *parse_atom(m_parser *parser) {
    m_node *literal = parse_literal(parser);
    if (literal) {
        return literal;
    }
    if (parser_accept(parser, "(")) {
        m_node *inner = parse_expression(parser);
        parser_expect(parser, ")");
        return inner;
    }
    if (parser_is(parser, "{")) {
        return parse_list(parser);
    }
    if (parser_is(parser, "[")) {
        return starts_record(parser) ? parse_record(parser)
                                     : parse_selector(parser, name_node(parser, m_string("_")));
    }
    bool is_word =
        parser->token.kind == TOKEN_WORD && !lexer_is_keyword(parser->token.value.text->bytes);
    if (is_word || parser->token.kind == TOKEN_QUOTED_NAME || parser_is(parser, "@")) {
        return parse_reference(parser);
    }
    parser_fail_expecting(parser, "an expression");
    return parser_constant(parser, M_NULL_VALUE);
}

// invoke: primary "(" (expression ("," ...)*)? ")"
static m_node *parse_invoke(m_parser *parser, m_node *function) {
    m_node *node = node_add(take(parser, NODE_INVOKE), function);
    node->offset = function->offset;
    for (bool more = !parser_is(parser, ")"); more; more = parser_accept(parser, ",")) {
        node_add(node, parse_expression(parser));
    }
    if (!parser_accept(parser, ")")) {
        parser_fail_expecting(parser, "',' or ')'");
    }
    return node;
}

// primary: atom (invoke | selector | "{" expression "}" "?"?)*
m_node *parse_primary(m_parser *parser) {
    m_node *node = parse_atom(parser);
    for (;;) {
        if (parser_is(parser, "(")) {
            node = parse_invoke(parser, node);
        } else if (parser_is(parser, "[")) {
            node = parse_selector(parser, node);
        } else if (parser_is(parser, "{")) {
            node = node_add(take(parser, NODE_ITEM), node);
            node_add(node, parse_expression(parser));
            parser_expect(parser, "}");
            node->flag = parser_accept(parser, "?");
        } else {
            return node;
        }
    }
}

static m_node *parse_unary(m_parser *parser);

// What starts with a keyword reaches as far to the right as it can.
static m_node *parse_operand(m_parser *parser) {
    static const struct {
        const char *word;
        m_node *(*parse)(m_parser *parser);
    } rules[] = {{"each", parse_each},
                 {"let", parse_let},
                 {"if", parse_if},
                 {"try", parse_try},
                 {"error", parse_error}};
    for (size_t i = 0; i < ARRAY_LENGTH(rules); i++) {
        if (parser_is(parser, rules[i].word)) {
            return rules[i].parse(parser);
        }
    }
    if (parser_is(parser, "-") || parser_is(parser, "+") || parser_is(parser, "not")) {
        m_node *node = take(parser, parser_is(parser, "-")   ? NODE_NEGATE
                                    : parser_is(parser, "+") ? NODE_PLUS
                                                             : NODE_NOT);
        return node_add(node, parse_unary(parser));
    }
    if (parser_accept(parser, "type")) {
        return parse_primary_type(parser);
    }
    return parser_is(parser, "(") && starts_function(parser) ? parse_function(parser)
                                                             : parse_primary(parser);
}

static m_node *parse_unary(m_parser *parser) {
    if (!parser_descend(parser)) {
        return parser_constant(parser, M_NULL_VALUE);
    }
    m_node *node = parse_operand(parser);
    parser->depth--;
    return node;
}

static m_node *parse_binary(m_parser *parser, int least_level) {
    m_node *left = parse_unary(parser);
    for (size_t i = 0; i < ARRAY_LENGTH(binary_operators);) {
        if (binary_operators[i].level < least_level ||
            !parser_is(parser, binary_operators[i].text)) {
            i++;
            continue;
        }
        left = node_add(take(parser, binary_operators[i].kind), left);
        left->operation = binary_operators[i].operation;
        if (left->kind == NODE_IS || left->kind == NODE_AS) {
            left->value = parse_nullable_primitive_type(parser);
        } else {
            node_add(left, parse_binary(parser, binary_operators[i].level + 1));
        }
        i = 0;
    }
    return left;
}

m_node *parse_expression(m_parser *parser) {
    return parse_binary(parser, 1);
}
