// Expressions, and the arguments of calls.
#include "dataflow/script/parser.h"

#include <string.h>

typedef struct {
    const char *symbol;
    const char *function; // NULL for a symbol that only begins like an operator.
    int precedence;
} binary_operator;

// A symbol comes before those that it begins with.
static const binary_operator operators[] = {
    {"||", "or", 1},
    {"&&", "and", 2},
    {"|", "bitwiseOr", 3},
    {"^", "bitwiseXor", 4},
    {"&", "bitwiseAnd", 5},
    {"===", "equals", 6},
    {"==", "equals", 6},
    {"!==", "notEquals", 6},
    {"!=", "notEquals", 6},
    {"<>", "notEquals", 6},
    {"<=>", "equalsIgnoreCase", 6},
    {"<=", "lesserOrEqual", 7},
    {">=", "greaterOrEqual", 7},
    {"<", "lesser", 7},
    {">", "greater", 7},
    {"->", NULL, 0},
    {"+", "add", 8},
    {"-", "minus", 8},
    {"*", "multiply", 9},
    {"/*", NULL, 0},
    {"/", "divide", 9},
    {"%", "mod", 9},
};

static weft_status add_expression(script_parser *parser, script_node *parent) {
    script_node *child = NULL;
    TRY(parser_expression(parser, &child));
    return parser_add_child(parser, parent, child);
}

// Puts a new node above *node, which becomes its first child.
static weft_status wrap(script_parser *parser, script_kind kind, script_position at,
                        const char *text, script_node **node) {
    script_node *child = *node;
    *node = parser_node(parser, kind, at, text);
    return parser_add_child(parser, *node, child);
}

// argument := name ":" expression | name ":=" expression | declaration
//           | expression [ "=" expression ]
static weft_status read_argument(script_parser *parser, script_node **out) {
    script_position at = parser->at;
    const char *name = parser_take_name(parser);
    if (name && parser_take_keyword(parser, "as")) {
        return parser_type(parser, name, at, out);
    }
    bool is_local = name && parser_take(parser, ":=");
    if (is_local || (name && parser_take(parser, ":"))) {
        *out = parser_node(parser, is_local ? SCRIPT_LOCAL : SCRIPT_OPTION, at, name);
        return add_expression(parser, *out);
    }
    if (name && parser_sees(parser, "=") && !parser_sees(parser, "==")) {
        *out = parser_node(parser, SCRIPT_NAME, at, name); // It may be `true`, or digits.
    } else {
        parser->at = at;
        TRY(parser_expression(parser, out));
    }
    if (!parser_take(parser, "=")) {
        return WEFT_OK;
    }
    TRY(wrap(parser, SCRIPT_ASSIGNMENT, at, NULL, out));
    return add_expression(parser, *out);
}

weft_status parser_arguments(script_parser *parser, script_node *call) {
    while (!parser_take(parser, ")")) {
        script_node *argument = NULL;
        TRY(read_argument(parser, &argument));
        TRY(parser_add_child(parser, call, argument));
        if (!parser_take(parser, ",") && !parser_sees(parser, ")")) {
            return parser_fail(parser, "',' or ')'");
        }
    }
    return WEFT_OK;
}

// collection := "[" expression , ... "]" | "[" expression "->" expression , ... "]" | "[" "->" "]"
static weft_status read_collection(script_parser *parser, script_node *node) {
    if (parser_take(parser, "->")) {
        node->kind = SCRIPT_MAP;
        return parser_expect(parser, "]");
    }
    while (!parser_take(parser, "]")) {
        TRY(add_expression(parser, node));
        if (node->count == 1 && parser_sees(parser, "->")) {
            node->kind = SCRIPT_MAP;
        }
        if (node->kind == SCRIPT_MAP) {
            TRY(parser_expect(parser, "->"));
            TRY(add_expression(parser, node));
        }
        if (!parser_take(parser, ",") && !parser_sees(parser, "]")) {
            return parser_fail(parser, "',' or ']'");
        }
    }
    return WEFT_OK;
}

static bool take_constant(script_parser *parser, script_node *node) {
    static const char *const words[] = {"null", "true", "false"};
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (parser_take_keyword(parser, words[i])) {
            script_position at = parser->at;
            parser->at = parser_take(parser, "(") && parser_take(parser, ")") ? parser->at : at;
            node->kind = i ? SCRIPT_BOOLEAN : SCRIPT_NULL;
            node->text = words[i];
            return true;
        }
    }
    return false;
}

// reference := [ name "@" ] name | [ name "#" ] name "(" argument , ... ")"
static weft_status read_reference(script_parser *parser, script_node *node) {
    TRY(parser_expect_name(parser, "an expression", &node->text));
    bool is_cached = parser_take(parser, "#");
    while (is_cached ? !node->stream : parser_take(parser, "@")) {
        // In split@output@column, the stream is split@output.
        g_autofree char *stream = g_strjoin("@", node->stream ? node->stream : node->text,
                                            node->stream ? node->text : NULL, NULL);
        node->stream = arena_copy(parser->memory, stream, strlen(stream));
        TRY(parser_expect_name(parser, is_cached ? "a function" : "a column", &node->text));
    }
    if (!is_cached && (node->stream || !parser_sees(parser, "("))) {
        return WEFT_OK;
    }
    node->kind = SCRIPT_CALL;
    TRY(parser_expect(parser, "("));
    return parser_arguments(parser, node);
}

// sigil := "$$" | "$" name | "#" name | ":" name
static weft_status read_sigil(script_parser *parser, script_node *node) {
    char sigil = *parser->at.next;
    parser_advance(parser, 1);
    if (sigil == '$' && parser_take(parser, "$")) {
        node->kind = SCRIPT_MATCHED;
        node->text = "$";
        return WEFT_OK;
    }
    TRY(parser_expect_name(parser, "a name", &node->text));
    node->kind = sigil == '#'                                   ? SCRIPT_VARIABLE
                 : sigil == ':'                                 ? SCRIPT_LOCAL_USE
                 : node->text[strspn(node->text, "0123456789")] ? SCRIPT_PARAMETER
                                                                : SCRIPT_MATCHED;
    return WEFT_OK;
}

// primary := number | string | "(" expression ")" | collection | "@(" argument , ... ")"
//          | sigil | constant | reference
static weft_status read_primary(script_parser *parser, script_node **out) {
    char first = *parser->at.next;
    TRY(parser_number(parser, out));
    if (*out) {
        return WEFT_OK;
    }
    if (first == '\'' || first == '"' || first == '`') {
        return parser_string(parser, out);
    }
    if (parser_take(parser, "(")) {
        TRY(parser_expression(parser, out));
        return parser_expect(parser, ")");
    }
    script_node *node = *out = parser_node(parser, SCRIPT_NAME, parser->at, NULL);
    if (parser_take(parser, "[")) {
        node->kind = SCRIPT_ARRAY;
        return read_collection(parser, node);
    }
    if (parser_take(parser, "@")) {
        node->kind = SCRIPT_STRUCT;
        TRY(parser_expect(parser, "("));
        return parser_arguments(parser, node);
    }
    if (first == '$' || first == '#' || first == ':') {
        return read_sigil(parser, node);
    }
    return take_constant(parser, node) ? WEFT_OK : read_reference(parser, node);
}

// postfix := primary { "." name | "[" expression "]" }
static weft_status read_postfix(script_parser *parser, script_node **out) {
    script_position at = parser->at;
    TRY(read_primary(parser, out));
    for (;;) {
        const char *member = NULL;
        if (parser_take(parser, ".")) {
            TRY(parser_expect_name(parser, "the name of a member", &member));
            TRY(wrap(parser, SCRIPT_MEMBER, at, member, out));
        } else if (parser_take(parser, "[")) {
            TRY(wrap(parser, SCRIPT_CALL, at, "at", out));
            TRY(add_expression(parser, *out));
            TRY(parser_expect(parser, "]"));
        } else {
            return WEFT_OK;
        }
    }
}

// unary := ( "!" | "-" | "+" ) unary | postfix
static weft_status read_unary(script_parser *parser, script_node **out) {
    script_position at = parser->at;
    TRY(parser_descend(parser));
    bool is_negative = *at.next == '-' && !g_ascii_isdigit(at.next[1]);
    if (parser_take(parser, "!") || (is_negative && parser_take(parser, "-"))) {
        TRY(read_unary(parser, out));
        TRY(wrap(parser, SCRIPT_CALL, at, is_negative ? "negate" : "not", out));
    } else {
        TRY(parser_take(parser, "+") ? read_unary(parser, out) : read_postfix(parser, out));
    }
    parser->nesting--;
    return WEFT_OK;
}

static const binary_operator *find_operator(const script_parser *parser) {
    for (size_t i = 0; i < ARRAY_LENGTH(operators); i++) {
        if (parser_sees(parser, operators[i].symbol)) {
            return operators[i].function ? &operators[i] : NULL;
        }
    }
    return NULL;
}

// binary := unary { operator unary | "?" type }
static weft_status read_binary(script_parser *parser, int weaker, script_node **out) {
    TRY(read_unary(parser, out));
    for (;;) {
        script_position at = parser->at;
        const binary_operator *found = find_operator(parser);
        script_node *right = NULL;
        if (weaker == 0 && parser_take(parser, "?")) {
            TRY(parser_type(parser, "", parser->at, &right));
            TRY(wrap(parser, SCRIPT_TYPED, at, NULL, out));
        } else if (found && found->precedence > weaker) {
            TRY(parser_expect(parser, found->symbol));
            TRY(read_binary(parser, found->precedence, &right));
            TRY(wrap(parser, SCRIPT_CALL, at, found->function, out));
        } else {
            return WEFT_OK;
        }
        TRY(parser_add_child(parser, *out, right));
    }
}

weft_status parser_expression(script_parser *parser, script_node **out) {
    return read_binary(parser, 0, out);
}

weft_status script_parse_expression(const char *text, arena *memory, const script_node **out,
                                    weft_error *err) {
    script_parser parser;
    script_node *node = NULL;
    TRY(parser_start(&parser, text, memory, err));
    TRY(parser_expression(&parser, &node));
    *out = node;
    return *parser.at.next ? parser_fail(&parser, "an operator or the end") : WEFT_OK;
}
