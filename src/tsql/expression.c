// Operators, from the loosest to the tightest. One grammar reads values and conditions, since a
// bracket may hold either; each operator then checks that it has the kind that it takes.
#include "tsql/parser.h"

#include <string.h>

tsql_expression *parser_node(tsql_parser *parser, tsql_expression_kind kind, const char *text) {
    tsql_expression *node = NEW_NODE(parser, tsql_expression);
    const tsql_token *token = parser_peek(parser, 0);
    *node = (tsql_expression){kind, token->place, token->source, text};
    return node;
}

// The array doubles each time that its length reaches a power of two.
void parser_add_argument(tsql_parser *parser, tsql_expression *node, tsql_expression *argument) {
    if ((node->count & (node->count - 1)) == 0) {
        tsql_expression **grown =
            ARENA_NEW(parser->memory, tsql_expression *, MAX(2 * node->count, 1));
        for (size_t i = 0; i < node->count; i++) {
            grown[i] = node->arguments[i];
        }
        node->arguments = grown;
    }
    node->arguments[node->count++] = argument;
}

tsql_expression *parser_pair(tsql_parser *parser, tsql_expression_kind kind, const char *text,
                             tsql_expression *left, tsql_expression *right) {
    tsql_expression *node = parser_node(parser, kind, text);
    node->place = left->place;
    parser_add_argument(parser, node, left);
    if (right) {
        parser_add_argument(parser, node, right);
    }
    return node;
}

static tsql_expression *as_value(tsql_parser *parser, tsql_expression *node) {
    if (node->kind >= TSQL_COMPARE) {
        parser_fail_at(parser, node->place, 102,
                       "Incorrect syntax: a condition cannot stand as a value. Use CASE or IIF.");
    }
    return node;
}

static tsql_expression *as_condition(tsql_parser *parser, tsql_expression *node) {
    if (node->kind < TSQL_COMPARE) {
        parser_fail_at(parser, node->place, 4145,
                       "An expression of non-boolean type specified in a context where a "
                       "condition is expected.");
    }
    return node;
}

static tsql_expression *parse_product(tsql_parser *parser);

// A sign binds more loosely than * and /, so 100 / -10 * 5 is 100 / -(10 * 5).
static tsql_expression *parse_unary(tsql_parser *parser) {
    parser_descend(parser);
    const tsql_token *first = parser_peek(parser, 0);
    const char *sign = CHOOSE(parser, "-", "+", "~");
    tsql_expression *node = !sign          ? parse_primary(parser)
                            : *sign == '~' ? parse_unary(parser)
                                           : parse_product(parser);
    if (sign) {
        node = parser_pair(parser, TSQL_UNARY, sign, as_value(parser, node), NULL);
        node->place = first->place;
    }
    node->source = parser_source_since(parser, first);
    parser_ascend(parser);
    return node;
}

static tsql_expression *parse_chain(tsql_parser *parser, const char *const *operators,
                                    tsql_expression *(*parse_operand)(tsql_parser *parser)) {
    int chain = parser->chain;
    const tsql_token *first = parser_peek(parser, 0);
    tsql_expression *node = parse_operand(parser);
    for (const char *operation; (operation = parser_choose(parser, operators));) {
        parser_lengthen(parser);
        tsql_expression *right = as_value(parser, parse_operand(parser));
        node = parser_pair(parser, TSQL_ARITHMETIC, operation, as_value(parser, node), right);
        node->source = parser_source_since(parser, first);
    }
    parser->chain = chain;
    return node;
}

static tsql_expression *parse_product(tsql_parser *parser) {
    static const char *const operators[] = {"*", "/", "%", NULL};
    return parse_chain(parser, operators, parse_unary);
}

static tsql_expression *parse_sum(tsql_parser *parser) {
    static const char *const operators[] = {"+", "-", "&", "|", "^", "<<", ">>", "||", NULL};
    return parse_chain(parser, operators, parse_product);
}

tsql_expression *parse_value(tsql_parser *parser) {
    return as_value(parser, parse_sum(parser));
}

static void parse_values(tsql_parser *parser, tsql_expression *node) {
    do {
        parser_add_argument(parser, node, parse_value(parser));
    } while (parser_accept(parser, ","));
}

tsql_expression *parse_list(tsql_parser *parser) {
    tsql_expression *list = parser_node(parser, TSQL_LIST, NULL);
    parser_expect(parser, "(");
    parse_values(parser, list);
    parser_expect(parser, ")");
    return list;
}

// Servers allow a space inside an operator.
static const char *parse_comparator(tsql_parser *parser) {
    static const char *const spellings[][2] = {
        {"< >", "<>"}, {"< =", "<="}, {"> =", ">="}, {"! =", "<>"}, {"=", "="},
        {"<>", "<>"},  {"!=", "<>"},  {"<=", "<="},  {">=", ">="},  {"!<", ">="},
        {"!>", "<="},  {"<", "<"},    {">", ">"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(spellings); i++) {
        if (parser_accept(parser, spellings[i][0])) {
            return spellings[i][1];
        }
    }
    return NULL;
}

static void parse_compared(tsql_parser *parser, tsql_expression *node) {
    const char *quantifier = CHOOSE(parser, "ALL", "ANY", "SOME");
    if (quantifier) {
        node->kind = g_str_equal(quantifier, "ALL") ? TSQL_COMPARE_ALL : TSQL_COMPARE_ANY;
        node->query = parse_subquery(parser);
    } else {
        parser_add_argument(parser, node, parse_value(parser));
    }
}

// IS [NOT] NULL | IS [NOT] DISTINCT FROM value
static void parse_is(tsql_parser *parser, tsql_expression *node) {
    node->negated = parser_accept(parser, "NOT");
    if (g_str_equal(REQUIRE(parser, "NULL", "DISTINCT FROM"), "NULL")) {
        node->kind = TSQL_IS_NULL;
    } else {
        node->text = "IS DISTINCT FROM";
        parser_add_argument(parser, node, parse_value(parser));
    }
}

// [NOT] (BETWEEN value AND value | LIKE value [ESCAPE value] | IN (values | query))
static void parse_membership(tsql_parser *parser, tsql_expression *node) {
    node->negated = parser_accept(parser, "NOT");
    char test = *REQUIRE(parser, "BETWEEN", "LIKE", "IN");
    node->kind = test == 'B' ? TSQL_BETWEEN : test == 'L' ? TSQL_LIKE : TSQL_IN;
    if (node->kind != TSQL_IN) {
        parser_add_argument(parser, node, parse_value(parser));
        if (node->kind == TSQL_BETWEEN ? REQUIRE(parser, "AND") : CHOOSE(parser, "ESCAPE")) {
            parser_add_argument(parser, node, parse_value(parser));
        }
    } else if (parser_at_query(parser, 1)) {
        node->query = parse_subquery(parser);
    } else {
        parser_expect(parser, "(");
        parse_values(parser, node);
        parser_expect(parser, ")");
    }
}

static bool at_membership(const tsql_parser *parser) {
    static const char *const words[] = {"BETWEEN", "LIKE", "IN", NULL};
    return g_strv_contains(words, parser_peek(parser, parser_at(parser, "NOT"))->key);
}

static tsql_expression *parse_predicate(tsql_parser *parser) {
    tsql_expression *left = parse_sum(parser);
    const char *comparator = parse_comparator(parser);
    if (!comparator && !parser_at(parser, "IS") && !at_membership(parser)) {
        return left;
    }
    tsql_expression *node =
        parser_pair(parser, TSQL_COMPARE, comparator, as_value(parser, left), NULL);
    if (comparator) {
        parse_compared(parser, node);
    } else if (parser_accept(parser, "IS")) {
        parse_is(parser, node);
    } else {
        parse_membership(parser, node);
    }
    return node;
}

static tsql_expression *parse_negation(tsql_parser *parser) {
    const tsql_token *first = parser_peek(parser, 0);
    tsql_expression *node = NULL;
    if (parser_accept(parser, "NOT")) {
        parser_descend(parser);
        node = as_condition(parser, parse_negation(parser));
        node = parser_pair(parser, TSQL_NOT, NULL, node, NULL);
        parser_ascend(parser);
    } else {
        node = parse_predicate(parser);
    }
    node->source = parser_source_since(parser, first);
    return node;
}

static tsql_expression *parse_junction(tsql_parser *parser, tsql_expression_kind kind) {
    const char *word = kind == TSQL_OR ? "OR" : "AND";
    const tsql_token *first = parser_peek(parser, 0);
    tsql_expression *junction = NULL;
    do {
        tsql_expression *operand =
            kind == TSQL_OR ? parse_junction(parser, TSQL_AND) : parse_negation(parser);
        if (junction) {
            parser_add_argument(parser, junction, as_condition(parser, operand));
        } else if (parser_at(parser, word)) {
            junction = parser_pair(parser, kind, NULL, as_condition(parser, operand), NULL);
        } else {
            return operand;
        }
    } while (parser_accept(parser, word));
    junction->source = parser_source_since(parser, first);
    return junction;
}

tsql_expression *parse_expression(tsql_parser *parser) {
    return parse_junction(parser, TSQL_OR);
}

tsql_expression *parse_condition(tsql_parser *parser) {
    return as_condition(parser, parse_expression(parser));
}

bool token_assigns(const tsql_token *token) {
    return g_str_has_suffix(token->key, "=") && !strchr("<>!", *token->key);
}

tsql_expression *parse_assigned_value(tsql_parser *parser, tsql_expression *target) {
    if (!token_assigns(parser_peek(parser, 0))) {
        parser_unexpected(parser, "=");
    }
    const char *key = parser_next(parser)->key;
    tsql_expression *value = parse_value(parser);
    if (strlen(key) <= 1) {
        return value;
    }
    const char *operation = arena_copy(parser->memory, key, strlen(key) - 1);
    return parser_pair(parser, TSQL_ARITHMETIC, operation, target, value);
}
