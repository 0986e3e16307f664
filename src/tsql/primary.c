// Operands: literals, names, CASE and brackets, and what may follow one.
#include "tsql/parser.h"

// CASE [value] { WHEN (condition | value) THEN value } [ELSE value] END
static tsql_expression *parse_case(tsql_parser *parser, tsql_expression *node) {
    node->kind = TSQL_CASE;
    node->operand = parser_at(parser, "WHEN") ? NULL : parse_value(parser);
    parser_expect(parser, "WHEN");
    do {
        parser_add_argument(parser, node,
                            node->operand ? parse_value(parser) : parse_condition(parser));
        parser_expect(parser, "THEN");
        parser_add_argument(parser, node, parse_value(parser));
    } while (parser_accept(parser, "WHEN"));
    if (parser_accept(parser, "ELSE")) {
        parser_add_argument(parser, node, parse_value(parser));
    }
    parser_expect(parser, "END");
    return node;
}

// The methods of xml, which are told from a schema's functions by their names alone.
static bool is_method(const char *name) {
    static const char *const methods[] = {"value", "query", "exist", "nodes", "modify", NULL};
    return g_strv_contains(methods, name);
}

static tsql_expression *parse_method(tsql_parser *parser, tsql_expression *object,
                                     const char *name) {
    tsql_expression *node = parser_pair(parser, TSQL_METHOD, name, object, NULL);
    if (!parser_accept(parser, "( )")) {
        tsql_expression *list = parse_list(parser);
        for (size_t i = 0; i < list->count; i++) {
            parser_add_argument(parser, node, list->arguments[i]);
        }
    }
    return node;
}

static void name_column(tsql_expression *node, tsql_name name) {
    node->kind = TSQL_COLUMN;
    node->text = name.object;
    node->name = (tsql_name){NULL, name.server, name.database, name.schema};
}

static tsql_expression *parse_named(tsql_parser *parser, tsql_expression *node) {
    tsql_name name = parse_name(parser);
    if (parser_accept(parser, ". *")) {
        node->kind = TSQL_STAR;
        node->name = name;
    } else if (!parser_at(parser, "(")) {
        name_column(node, name);
    } else if (name.schema && is_method(name.object)) {
        name_column(node, (tsql_name){NULL, name.server, name.database, name.schema});
        return parse_method(parser, node, name.object);
    } else {
        return parse_call(parser, name);
    }
    return node;
}

static tsql_expression *parse_bracket(tsql_parser *parser, tsql_expression *node) {
    if (parser_at_query(parser, 1)) {
        node->kind = TSQL_SUBQUERY;
        node->query = parse_subquery(parser);
        return node;
    }
    parser_next(parser);
    node = parse_expression(parser);
    parser_expect(parser, ")");
    return node;
}

// ODBC's { d '2024-01-31' }, { t ... }, { ts ... } and { fn call }.
static tsql_expression *parse_escape(tsql_parser *parser) {
    bool is_call = g_str_equal(REQUIRE(parser, "FN", "TS", "D", "T"), "FN");
    tsql_expression *node = parse_value(parser);
    parser_expect(parser, "}");
    if (!is_call) {
        node = parser_pair(parser, TSQL_CAST, "CAST", node, NULL);
        node->type = (tsql_type_name){{.object = "datetime"}, TSQL_NO_SIZE, TSQL_NO_SIZE};
    }
    return node;
}

static tsql_expression *parse_keyword_operand(tsql_parser *parser, tsql_expression *node) {
    const char *word = NULL;
    if (parser_accept(parser, "NULL")) {
        node->kind = TSQL_NULL;
    } else if (parser_accept(parser, "DEFAULT")) {
        node->kind = TSQL_DEFAULT;
    } else if (parser_accept(parser, "CASE")) {
        return parse_case(parser, node);
    } else if (parser_accept(parser, "EXISTS")) {
        node->kind = TSQL_EXISTS;
        node->query = parse_subquery(parser);
    } else if ((word = CHOOSE(parser, "CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_USER",
                              "SESSION_USER", "SYSTEM_USER", "USER"))) {
        node->kind = TSQL_CALL;
        node->text = word;
    } else if ((word = CHOOSE(parser, "COALESCE", "NULLIF", "CONVERT", "TRY_CONVERT", "LEFT",
                              "RIGHT", "IDENTITY", "UPDATE", "CONTAINS", "FREETEXT"))) {
        return parse_call(parser, (tsql_name){.object = word});
    } else {
        parser_unexpected(parser, "a value");
    }
    return node;
}

static tsql_expression *parse_operand(tsql_parser *parser) {
    static const tsql_expression_kind literals[] = {[TOKEN_STRING] = TSQL_STRING,
                                                    [TOKEN_NUMBER] = TSQL_NUMBER,
                                                    [TOKEN_BINARY] = TSQL_BINARY,
                                                    [TOKEN_VARIABLE] = TSQL_VARIABLE};
    const tsql_token *token = parser_peek(parser, 0);
    tsql_expression *node = parser_node(parser, TSQL_NULL, NULL);
    if (token->kind >= TOKEN_STRING && token->kind <= TOKEN_VARIABLE) {
        node->kind = literals[token->kind];
        node->text = parser_next(parser)->text;
        node->national = token->national;
    } else if (parser_accept(parser, "NEXT VALUE FOR")) {
        node->kind = TSQL_NEXT_VALUE;
        node->name = parse_name(parser);
        if (parser_accept(parser, "OVER")) {
            parse_window(parser, node->over = NEW_NODE(parser, tsql_window));
        }
    } else if (parser_at(parser, "(")) {
        return parse_bracket(parser, node);
    } else if (parser_accept(parser, "{")) {
        return parse_escape(parser);
    } else {
        return token_is_name(token) ? parse_named(parser, node)
                                    : parse_keyword_operand(parser, node);
    }
    return node;
}

// primary := operand { COLLATE name | AT TIME ZONE operand | "." method }
tsql_expression *parse_primary(tsql_parser *parser) {
    int chain = parser->chain;
    const tsql_token *first = parser_peek(parser, 0);
    tsql_expression *node = parse_operand(parser);
    node->place = first->place;
    for (;; parser_lengthen(parser)) {
        node->source = parser_source_since(parser, first);
        if (parser_accept(parser, "COLLATE")) {
            node = parser_pair(parser, TSQL_COLLATE, parse_identifier(parser), node, NULL);
        } else if (parser_accept(parser, "AT TIME ZONE")) {
            node = parser_pair(parser, TSQL_AT_TIME_ZONE, NULL, node, parse_operand(parser));
        } else if (parser_accept(parser, ".")) {
            node = parse_method(parser, node, parse_identifier(parser));
        } else {
            parser->chain = chain;
            return node;
        }
    }
}
