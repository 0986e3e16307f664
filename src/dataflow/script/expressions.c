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
    TRY(syntax_expression(parser, &child));
    return syntax_add_child(parser, parent, child);
}

// Puts a new node above *node, which becomes its first child.
static weft_status wrap(script_parser *parser, script_kind kind, script_position at,
                        const char *text, script_node **node) {
    script_node *child = *node;
    *node = syntax_node(parser, kind, at, text);
    return syntax_add_child(parser, *node, child);
}

// argument := name ":" expression | name ":=" expression | declaration
//           | expression [ "=" expression ]
static weft_status read_argument(script_parser *parser, script_node **out) {
    script_position at = parser->at;
    const char *name = syntax_take_name(parser);
    if (name && syntax_take_keyword(parser, "as")) {
        return syntax_type(parser, name, at, out);
    }
    bool is_local = name && syntax_take(parser, ":=");
    if (is_local || (name && syntax_take(parser, ":"))) {
        *out = syntax_node(parser, is_local ? SCRIPT_LOCAL : SCRIPT_OPTION, at, name);
        return add_expression(parser, *out);
    }
    if (name && syntax_sees(parser, "=") && !syntax_sees(parser, "==")) {
        *out = syntax_node(parser, SCRIPT_NAME, at, name); // It may be `true`, or digits.
    } else {
        parser->at = at;
        TRY(syntax_expression(parser, out));
    }
    if (!syntax_take(parser, "=")) {
        return WEFT_OK;
    }
    TRY(wrap(parser, SCRIPT_ASSIGNMENT, at, NULL, out));
    return add_expression(parser, *out);
}

weft_status syntax_arguments(script_parser *parser, script_node *call) {
    while (!syntax_take(parser, ")")) {
        script_node *argument = NULL;
        TRY(read_argument(parser, &argument));
        TRY(syntax_add_child(parser, call, argument));
        if (!syntax_take(parser, ",") && !syntax_sees(parser, ")")) {
            return syntax_fail(parser, "',' or ')'");
        }
    }
    return WEFT_OK;
}

// collection := "[" expression , ... "]" | "[" expression "->" expression , ... "]" | "[" "->" "]"
static weft_status read_collection(script_parser *parser, script_node *node) {
    if (syntax_take(parser, "->")) {
        node->kind = SCRIPT_MAP;
        return syntax_expect(parser, "]");
    }
    while (!syntax_take(parser, "]")) {
        TRY(add_expression(parser, node));
        if (node->count == 1 && syntax_sees(parser, "->")) {
            node->kind = SCRIPT_MAP;
        }
        if (node->kind == SCRIPT_MAP) {
            TRY(syntax_expect(parser, "->"));
            TRY(add_expression(parser, node));
        }
        if (!syntax_take(parser, ",") && !syntax_sees(parser, "]")) {
            return syntax_fail(parser, "',' or ']'");
        }
    }
    return WEFT_OK;
}

static bool take_constant(script_parser *parser, script_node *node) {
    static const char *const words[] = {"null", "true", "false"};
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (syntax_take_keyword(parser, words[i])) {
            script_position at = parser->at;
            parser->at = syntax_take(parser, "(") && syntax_take(parser, ")") ? parser->at : at;
            node->kind = i ? SCRIPT_BOOLEAN : SCRIPT_NULL;
            node->text = words[i];
            return true;
        }
    }
    return false;
}

// reference := [ name "@" ] name | [ name "#" ] name "(" argument , ... ")"
static weft_status read_reference(script_parser *parser, script_node *node) {
    TRY(syntax_expect_name(parser, "an expression", &node->text));
    bool is_cached = syntax_take(parser, "#");
    while (is_cached ? !node->stream : syntax_take(parser, "@")) {
        // In split@output@column, the stream is split@output.
        g_autofree char *stream = g_strjoin("@", node->stream ? node->stream : node->text,
                                            node->stream ? node->text : NULL, NULL);
        node->stream = arena_copy(parser->memory, stream, strlen(stream));
        TRY(syntax_expect_name(parser, is_cached ? "a function" : "a column", &node->text));
    }
    if (!is_cached && (node->stream || !syntax_sees(parser, "("))) {
        return WEFT_OK;
    }
    node->kind = SCRIPT_CALL;
    TRY(syntax_expect(parser, "("));
    return syntax_arguments(parser, node);
}

// sigil := "$$" | "$" name | "#" name | ":" name
static weft_status read_sigil(script_parser *parser, script_node *node) {
    char sigil = *parser->at.next;
    syntax_advance(parser, 1);
    if (sigil == '$' && syntax_take(parser, "$")) {
        node->kind = SCRIPT_MATCHED;
        node->text = "$";
        return WEFT_OK;
    }
    TRY(syntax_expect_name(parser, "a name", &node->text));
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
    TRY(syntax_number(parser, out));
    if (*out) {
        return WEFT_OK;
    }
    if (first == '\'' || first == '"' || first == '`') {
        return syntax_string(parser, out);
    }
    if (syntax_take(parser, "(")) {
        TRY(syntax_expression(parser, out));
        return syntax_expect(parser, ")");
    }
    script_node *node = *out = syntax_node(parser, SCRIPT_NAME, parser->at, NULL);
    if (syntax_take(parser, "[")) {
        node->kind = SCRIPT_ARRAY;
        return read_collection(parser, node);
    }
    if (syntax_take(parser, "@")) {
        node->kind = SCRIPT_STRUCT;
        TRY(syntax_expect(parser, "("));
        return syntax_arguments(parser, node);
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
        if (syntax_take(parser, ".")) {
            TRY(syntax_expect_name(parser, "the name of a member", &member));
            TRY(wrap(parser, SCRIPT_MEMBER, at, member, out));
        } else if (syntax_take(parser, "[")) {
            TRY(wrap(parser, SCRIPT_CALL, at, "at", out));
            TRY(add_expression(parser, *out));
            TRY(syntax_expect(parser, "]"));
        } else {
            return WEFT_OK;
        }
    }
}

// unary := ( "!" | "-" | "+" ) unary | postfix
static weft_status read_unary(script_parser *parser, script_node **out) {
    script_position at = parser->at;
    TRY(syntax_descend(parser));
    bool is_negative = *at.next == '-' && !g_ascii_isdigit(at.next[1]);
    if (syntax_take(parser, "!") || (is_negative && syntax_take(parser, "-"))) {
        TRY(read_unary(parser, out));
        TRY(wrap(parser, SCRIPT_CALL, at, is_negative ? "negate" : "not", out));
    } else {
        TRY(syntax_take(parser, "+") ? read_unary(parser, out) : read_postfix(parser, out));
    }
    parser->nesting--;
    return WEFT_OK;
}

static const binary_operator *find_operator(const script_parser *parser) {
    for (size_t i = 0; i < ARRAY_LENGTH(operators); i++) {
        if (syntax_sees(parser, operators[i].symbol)) {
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
        if (weaker == 0 && syntax_take(parser, "?")) {
            TRY(syntax_type(parser, "", parser->at, &right));
            TRY(wrap(parser, SCRIPT_TYPED, at, NULL, out));
        } else if (found && found->precedence > weaker) {
            TRY(syntax_expect(parser, found->symbol));
            TRY(read_binary(parser, found->precedence, &right));
            TRY(wrap(parser, SCRIPT_CALL, at, found->function, out));
        } else {
            return WEFT_OK;
        }
        TRY(syntax_add_child(parser, *out, right));
    }
}

weft_status syntax_expression(script_parser *parser, script_node **out) {
    return read_binary(parser, 0, out);
}

weft_status script_parse_expression(const char *text, arena *memory, const script_node **out,
                                    weft_error *err) {
    script_parser parser;
    script_node *node = NULL;
    TRY(syntax_start(&parser, text, memory, err));
    TRY(syntax_expression(&parser, &node));
    *out = node;
    return *parser.at.next ? syntax_fail(&parser, "an operator or the end") : WEFT_OK;
}
