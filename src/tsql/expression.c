// Operators, from the loosest to the tightest. One grammar reads values and conditions, since a
// bracket may hold either; each operator then checks that it has the kind that it takes.
#include "tsql/parser.h"

#include <string.h>

tsql_expression *tsql_new_node(tsql_parser *parser, tsql_expression_kind kind, const char *text) {
    tsql_expression *node = NEW_NODE(parser, tsql_expression);
    const tsql_token *token = tsql_peek(parser, 0);
    *node = (tsql_expression){kind, token->place, token->source, text};
    return node;
}

// The array doubles each time that its length reaches a power of two.
void tsql_add_argument(tsql_parser *parser, tsql_expression *node, tsql_expression *argument) {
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

tsql_expression *tsql_new_pair(tsql_parser *parser, tsql_expression_kind kind, const char *text,
                               tsql_expression *left, tsql_expression *right) {
    tsql_expression *node = tsql_new_node(parser, kind, text);
    node->place = left->place;
    tsql_add_argument(parser, node, left);
    if (right) {
        tsql_add_argument(parser, node, right);
    }
    return node;
}

static tsql_expression *as_value(tsql_parser *parser, tsql_expression *node) {
    if (node->kind >= TSQL_COMPARE) {
        tsql_fail_at(parser, node->place, 102,
                     "Incorrect syntax: a condition cannot stand as a value. Use CASE or IIF.");
    }
    return node;
}

static tsql_expression *as_condition(tsql_parser *parser, tsql_expression *node) {
    if (node->kind < TSQL_COMPARE) {
        tsql_fail_at(parser, node->place, 4145,
                     "An expression of non-boolean type specified in a context where a "
                     "condition is expected.");
    }
    return node;
}

static tsql_expression *read_product(tsql_parser *parser);

// A sign binds more loosely than * and /, so 100 / -10 * 5 is 100 / -(10 * 5).
static tsql_expression *read_unary(tsql_parser *parser) {
    tsql_descend(parser);
    const tsql_token *first = tsql_peek(parser, 0);
    const char *sign = CHOOSE(parser, "-", "+", "~");
    tsql_expression *node = !sign          ? tsql_read_primary(parser)
                            : *sign == '~' ? read_unary(parser)
                                           : read_product(parser);
    if (sign) {
        node = tsql_new_pair(parser, TSQL_UNARY, sign, as_value(parser, node), NULL);
        node->place = first->place;
    }
    node->source = tsql_source_since(parser, first);
    tsql_ascend(parser);
    return node;
}

static tsql_expression *read_chain(tsql_parser *parser, const char *const *operators,
                                   tsql_expression *(*read_operand)(tsql_parser *parser)) {
    int chain = parser->chain;
    const tsql_token *first = tsql_peek(parser, 0);
    tsql_expression *node = read_operand(parser);
    for (const char *operation; (operation = tsql_choose(parser, operators));) {
        tsql_lengthen(parser);
        tsql_expression *right = as_value(parser, read_operand(parser));
        node = tsql_new_pair(parser, TSQL_ARITHMETIC, operation, as_value(parser, node), right);
        node->source = tsql_source_since(parser, first);
    }
    parser->chain = chain;
    return node;
}

static tsql_expression *read_product(tsql_parser *parser) {
    static const char *const operators[] = {"*", "/", "%", NULL};
    return read_chain(parser, operators, read_unary);
}

static tsql_expression *read_sum(tsql_parser *parser) {
    static const char *const operators[] = {"+", "-", "&", "|", "^", "<<", ">>", "||", NULL};
    return read_chain(parser, operators, read_product);
}

tsql_expression *tsql_read_value(tsql_parser *parser) {
    return as_value(parser, read_sum(parser));
}

static void read_values(tsql_parser *parser, tsql_expression *node) {
    do {
        tsql_add_argument(parser, node, tsql_read_value(parser));
    } while (tsql_accept(parser, ","));
}

tsql_expression *tsql_read_list(tsql_parser *parser) {
    tsql_expression *list = tsql_new_node(parser, TSQL_LIST, NULL);
    tsql_expect(parser, "(");
    read_values(parser, list);
    tsql_expect(parser, ")");
    return list;
}

// Servers allow a space inside an operator.
static const char *read_comparator(tsql_parser *parser) {
    static const char *const spellings[][2] = {
        {"< >", "<>"}, {"< =", "<="}, {"> =", ">="}, {"! =", "<>"}, {"=", "="},
        {"<>", "<>"},  {"!=", "<>"},  {"<=", "<="},  {">=", ">="},  {"!<", ">="},
        {"!>", "<="},  {"<", "<"},    {">", ">"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(spellings); i++) {
        if (tsql_accept(parser, spellings[i][0])) {
            return spellings[i][1];
        }
    }
    return NULL;
}

static void read_compared(tsql_parser *parser, tsql_expression *node) {
    const char *quantifier = CHOOSE(parser, "ALL", "ANY", "SOME");
    if (quantifier) {
        node->kind = g_str_equal(quantifier, "ALL") ? TSQL_COMPARE_ALL : TSQL_COMPARE_ANY;
        node->query = tsql_read_subquery(parser);
    } else {
        tsql_add_argument(parser, node, tsql_read_value(parser));
    }
}

// IS [NOT] NULL | IS [NOT] DISTINCT FROM value
static void read_is(tsql_parser *parser, tsql_expression *node) {
    node->negated = tsql_accept(parser, "NOT");
    if (g_str_equal(REQUIRE(parser, "NULL", "DISTINCT FROM"), "NULL")) {
        node->kind = TSQL_IS_NULL;
    } else {
        node->text = "IS DISTINCT FROM";
        tsql_add_argument(parser, node, tsql_read_value(parser));
    }
}

// [NOT] (BETWEEN value AND value | LIKE value [ESCAPE value] | IN (values | query))
static void read_membership(tsql_parser *parser, tsql_expression *node) {
    node->negated = tsql_accept(parser, "NOT");
    char test = *REQUIRE(parser, "BETWEEN", "LIKE", "IN");
    node->kind = test == 'B' ? TSQL_BETWEEN : test == 'L' ? TSQL_LIKE : TSQL_IN;
    if (node->kind != TSQL_IN) {
        tsql_add_argument(parser, node, tsql_read_value(parser));
        if (node->kind == TSQL_BETWEEN ? REQUIRE(parser, "AND") : CHOOSE(parser, "ESCAPE")) {
            tsql_add_argument(parser, node, tsql_read_value(parser));
        }
    } else if (tsql_at_query(parser, 1)) {
        node->query = tsql_read_subquery(parser);
    } else {
        tsql_expect(parser, "(");
        read_values(parser, node);
        tsql_expect(parser, ")");
    }
}

static bool at_membership(const tsql_parser *parser) {
    static const char *const words[] = {"BETWEEN", "LIKE", "IN", NULL};
    return g_strv_contains(words, tsql_peek(parser, tsql_at(parser, "NOT"))->key);
}

static tsql_expression *read_predicate(tsql_parser *parser) {
    tsql_expression *left = read_sum(parser);
    const char *comparator = read_comparator(parser);
    if (!comparator && !tsql_at(parser, "IS") && !at_membership(parser)) {
        return left;
    }
    tsql_expression *node =
        tsql_new_pair(parser, TSQL_COMPARE, comparator, as_value(parser, left), NULL);
    if (comparator) {
        read_compared(parser, node);
    } else if (tsql_accept(parser, "IS")) {
        read_is(parser, node);
    } else {
        read_membership(parser, node);
    }
    return node;
}

static tsql_expression *read_negation(tsql_parser *parser) {
    const tsql_token *first = tsql_peek(parser, 0);
    tsql_expression *node = NULL;
    if (tsql_accept(parser, "NOT")) {
        tsql_descend(parser);
        node = as_condition(parser, read_negation(parser));
        node = tsql_new_pair(parser, TSQL_NOT, NULL, node, NULL);
        tsql_ascend(parser);
    } else {
        node = read_predicate(parser);
    }
    node->source = tsql_source_since(parser, first);
    return node;
}

static tsql_expression *read_junction(tsql_parser *parser, tsql_expression_kind kind) {
    const char *word = kind == TSQL_OR ? "OR" : "AND";
    const tsql_token *first = tsql_peek(parser, 0);
    tsql_expression *junction = NULL;
    do {
        tsql_expression *operand =
            kind == TSQL_OR ? read_junction(parser, TSQL_AND) : read_negation(parser);
        if (junction) {
            tsql_add_argument(parser, junction, as_condition(parser, operand));
        } else if (tsql_at(parser, word)) {
            junction = tsql_new_pair(parser, kind, NULL, as_condition(parser, operand), NULL);
        } else {
            return operand;
        }
    } while (tsql_accept(parser, word));
    junction->source = tsql_source_since(parser, first);
    return junction;
}

tsql_expression *tsql_read_expression(tsql_parser *parser) {
    return read_junction(parser, TSQL_OR);
}

tsql_expression *tsql_read_condition(tsql_parser *parser) {
    return as_condition(parser, tsql_read_expression(parser));
}

bool tsql_assigns(const tsql_token *token) {
    return g_str_has_suffix(token->key, "=") && !strchr("<>!", *token->key);
}

tsql_expression *tsql_read_assigned_value(tsql_parser *parser, tsql_expression *target) {
    if (!tsql_assigns(tsql_peek(parser, 0))) {
        tsql_unexpected(parser, "=");
    }
    const char *key = tsql_next(parser)->key;
    tsql_expression *value = tsql_read_value(parser);
    if (strlen(key) <= 1) {
        return value;
    }
    const char *operation = arena_copy(parser->memory, key, strlen(key) - 1);
    return tsql_new_pair(parser, TSQL_ARITHMETIC, operation, target, value);
}
