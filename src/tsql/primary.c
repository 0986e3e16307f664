// Operands: literals, names, CASE and brackets, and what may follow one.
#include "tsql/parser.h"

// CASE [value] { WHEN (condition | value) THEN value } [ELSE value] END
static tsql_expression *read_case(tsql_parser *parser, tsql_expression *node) {
    node->kind = TSQL_CASE;
    node->operand = tsql_at(parser, "WHEN") ? NULL : tsql_read_value(parser);
    tsql_expect(parser, "WHEN");
    do {
        tsql_add_argument(parser, node,
                          node->operand ? tsql_read_value(parser) : tsql_read_condition(parser));
        tsql_expect(parser, "THEN");
        tsql_add_argument(parser, node, tsql_read_value(parser));
    } while (tsql_accept(parser, "WHEN"));
    if (tsql_accept(parser, "ELSE")) {
        tsql_add_argument(parser, node, tsql_read_value(parser));
    }
    tsql_expect(parser, "END");
    return node;
}

// The methods of xml, which are told from a schema's functions by their names alone.
static bool is_method(const char *name) {
    static const char *const methods[] = {"value", "query", "exist", "nodes", "modify", NULL};
    return g_strv_contains(methods, name);
}

static tsql_expression *read_method(tsql_parser *parser, tsql_expression *object,
                                    const char *name) {
    tsql_expression *node = tsql_new_pair(parser, TSQL_METHOD, name, object, NULL);
    if (!tsql_accept(parser, "( )")) {
        tsql_expression *list = tsql_read_list(parser);
        for (size_t i = 0; i < list->count; i++) {
            tsql_add_argument(parser, node, list->arguments[i]);
        }
    }
    return node;
}

static void name_column(tsql_expression *node, tsql_name name) {
    node->kind = TSQL_COLUMN;
    node->text = name.object;
    node->name = (tsql_name){NULL, name.server, name.database, name.schema};
}

static tsql_expression *read_named(tsql_parser *parser, tsql_expression *node) {
    tsql_name name = tsql_read_name(parser);
    if (tsql_accept(parser, ". *")) {
        node->kind = TSQL_STAR;
        node->name = name;
    } else if (!tsql_at(parser, "(")) {
        name_column(node, name);
    } else if (name.schema && is_method(name.object)) {
        name_column(node, (tsql_name){NULL, name.server, name.database, name.schema});
        return read_method(parser, node, name.object);
    } else {
        return tsql_read_call(parser, name);
    }
    return node;
}

static tsql_expression *read_bracket(tsql_parser *parser, tsql_expression *node) {
    if (tsql_at_query(parser, 1)) {
        node->kind = TSQL_SUBQUERY;
        node->query = tsql_read_subquery(parser);
        return node;
    }
    tsql_next(parser);
    node = tsql_read_expression(parser);
    tsql_expect(parser, ")");
    return node;
}

// ODBC's { d '2024-01-31' }, { t ... }, { ts ... } and { fn call }.
static tsql_expression *read_escape(tsql_parser *parser) {
    bool is_call = g_str_equal(REQUIRE(parser, "FN", "TS", "D", "T"), "FN");
    tsql_expression *node = tsql_read_value(parser);
    tsql_expect(parser, "}");
    if (!is_call) {
        node = tsql_new_pair(parser, TSQL_CAST, "CAST", node, NULL);
        node->type = (tsql_type_name){{.object = "datetime"}, TSQL_NO_SIZE, TSQL_NO_SIZE};
    }
    return node;
}

static tsql_expression *read_keyword_operand(tsql_parser *parser, tsql_expression *node) {
    const char *word = NULL;
    if (tsql_accept(parser, "NULL")) {
        node->kind = TSQL_NULL;
    } else if (tsql_accept(parser, "DEFAULT")) {
        node->kind = TSQL_DEFAULT;
    } else if (tsql_accept(parser, "CASE")) {
        return read_case(parser, node);
    } else if (tsql_accept(parser, "EXISTS")) {
        node->kind = TSQL_EXISTS;
        node->query = tsql_read_subquery(parser);
    } else if ((word = CHOOSE(parser, "CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_USER",
                              "SESSION_USER", "SYSTEM_USER", "USER"))) {
        node->kind = TSQL_CALL;
        node->text = word;
    } else if ((word = CHOOSE(parser, "COALESCE", "NULLIF", "CONVERT", "TRY_CONVERT", "LEFT",
                              "RIGHT", "IDENTITY", "UPDATE", "CONTAINS", "FREETEXT"))) {
        return tsql_read_call(parser, (tsql_name){.object = word});
    } else {
        tsql_unexpected(parser, "a value");
    }
    return node;
}

static tsql_expression *read_operand(tsql_parser *parser) {
    static const tsql_expression_kind literals[] = {[TOKEN_STRING] = TSQL_STRING,
                                                    [TOKEN_NUMBER] = TSQL_NUMBER,
                                                    [TOKEN_BINARY] = TSQL_BINARY,
                                                    [TOKEN_VARIABLE] = TSQL_VARIABLE};
    const tsql_token *token = tsql_peek(parser, 0);
    tsql_expression *node = tsql_new_node(parser, TSQL_NULL, NULL);
    if (token->kind >= TOKEN_STRING && token->kind <= TOKEN_VARIABLE) {
        node->kind = literals[token->kind];
        node->text = tsql_next(parser)->text;
        node->national = token->national;
    } else if (tsql_accept(parser, "NEXT VALUE FOR")) {
        node->kind = TSQL_NEXT_VALUE;
        node->name = tsql_read_name(parser);
        if (tsql_accept(parser, "OVER")) {
            tsql_read_window(parser, node->over = NEW_NODE(parser, tsql_window));
        }
    } else if (tsql_at(parser, "(")) {
        return read_bracket(parser, node);
    } else if (tsql_accept(parser, "{")) {
        return read_escape(parser);
    } else {
        return tsql_is_name(token) ? read_named(parser, node) : read_keyword_operand(parser, node);
    }
    return node;
}

// primary := operand { COLLATE name | AT TIME ZONE operand | "." method }
tsql_expression *tsql_read_primary(tsql_parser *parser) {
    int chain = parser->chain;
    const tsql_token *first = tsql_peek(parser, 0);
    tsql_expression *node = read_operand(parser);
    node->place = first->place;
    for (;; tsql_lengthen(parser)) {
        node->source = tsql_source_since(parser, first);
        if (tsql_accept(parser, "COLLATE")) {
            node = tsql_new_pair(parser, TSQL_COLLATE, tsql_read_identifier(parser), node, NULL);
        } else if (tsql_accept(parser, "AT TIME ZONE")) {
            node = tsql_new_pair(parser, TSQL_AT_TIME_ZONE, NULL, node, read_operand(parser));
        } else if (tsql_accept(parser, ".")) {
            node = read_method(parser, node, tsql_read_identifier(parser));
        } else {
            parser->chain = chain;
            return node;
        }
    }
}
