// SELECT, VALUES and the operators that combine them.
#include "tsql/parser.h"

static bool combines_queries(const tsql_token *token) {
    static const char *const words[] = {"UNION", "EXCEPT", "INTERSECT", "ORDER", ")", NULL};
    return g_strv_contains(words, token->key);
}

// ((SELECT 1) + 2) is a value and ((SELECT 1) UNION SELECT 2) a query: what follows the inner
// bracket tells.
bool parser_at_query(const tsql_parser *parser, size_t ahead) {
    for (size_t depth = 0; depth < TSQL_DEEPEST_NESTING; depth++) {
        const tsql_token *token = parser_peek(parser, ahead + depth);
        if (*token->key != '(') {
            return g_str_equal(token->key, "SELECT") || g_str_equal(token->key, "WITH");
        }
        if (ahead + depth > 0 &&
            !combines_queries(parser_peek(parser, token->closing + 1 - parser->position))) {
            return false;
        }
    }
    return false;
}

tsql_query *parse_subquery(tsql_parser *parser) {
    parser_expect(parser, "(");
    tsql_query *query = parse_query(parser);
    parser_expect(parser, ")");
    return query;
}

tsql_order *parse_order(tsql_parser *parser) {
    tsql_order *first = NULL;
    tsql_order **tail = &first;
    for (bool more = parser_accept(parser, "ORDER BY"); more; more = parser_accept(parser, ",")) {
        tsql_order *order = NEW_NODE(parser, tsql_order);
        order->value = parse_value(parser);
        order->descending = g_strcmp0(CHOOSE(parser, "ASC", "DESC"), "DESC") == 0;
        LINK(tail, order);
    }
    return first;
}

tsql_top parse_top(tsql_parser *parser) {
    tsql_top top = {0};
    if (parser_accept(parser, "TOP")) {
        if (!parser_at(parser, "(") && parser_peek(parser, 0)->kind != TOKEN_NUMBER) {
            parser_unexpected(parser, "a number or (");
        }
        top.count = parse_primary(parser);
        top.percent = parser_accept(parser, "PERCENT");
        top.with_ties = parser_accept(parser, "WITH TIES");
    }
    return top;
}

static bool at_window_clause(const tsql_parser *parser, size_t ahead) {
    return g_str_equal(parser_peek(parser, ahead)->key, "WINDOW") &&
           g_str_equal(parser_peek(parser, ahead + 2)->key, "AS");
}

// Some words that are not reserved begin a clause, a statement or a label.
const char *parse_alias(tsql_parser *parser) {
    if (parser_accept(parser, "AS")) {
        return parser_peek(parser, 0)->kind == TOKEN_STRING ? parser_next(parser)->text
                                                            : parse_identifier(parser);
    }
    bool is_other = at_window_clause(parser, 0) || parser_at(parser, "OUTPUT") ||
                    parser_at(parser, "USING") || parser_at(parser, "COPY INTO") ||
                    parser_at(parser, "RENAME OBJECT") || *parser_peek(parser, 1)->key == ':';
    return token_is_name(parser_peek(parser, 0)) && !is_other ? parse_identifier(parser) : NULL;
}

// "*" | @variable "=" value | alias "=" value | value [[AS] alias]
static tsql_item *parse_item(tsql_parser *parser) {
    tsql_item *item = NEW_NODE(parser, tsql_item);
    const tsql_token *first = parser_peek(parser, 0);
    if (parser_at(parser, "*")) {
        item->value = parser_node(parser, TSQL_STAR, NULL);
        parser_next(parser);
    } else if (first->kind == TOKEN_VARIABLE && token_assigns(parser_peek(parser, 1))) {
        item->variable = first->text;
        item->value = parse_assigned_value(parser, parse_primary(parser));
    } else if ((token_is_name(first) || first->kind == TOKEN_STRING) &&
               g_str_equal(parser_peek(parser, 1)->key, "=")) {
        item->alias = parser_next(parser)->text;
        parser_next(parser);
        item->value = parse_value(parser);
    } else {
        item->value = parse_value(parser);
        item->alias = parser_peek(parser, 0)->kind == TOKEN_STRING ? parser_next(parser)->text
                                                                   : parse_alias(parser);
    }
    return item;
}

tsql_item *parse_items(tsql_parser *parser) {
    tsql_item *first = NULL;
    tsql_item **tail = &first;
    do {
        LINK(tail, parse_item(parser));
    } while (parser_accept(parser, ","));
    return first;
}

static void parse_groups(tsql_parser *parser, tsql_expression *list, bool nested);

// value | "(" ")" | (ROLLUP | CUBE | GROUPING SETS) "(" groups ")"; and inside those, "(" groups
// ")"
static tsql_expression *parse_group(tsql_parser *parser, bool nested) {
    const char *name = *parser_peek(parser, 1)->key == '(' || parser_at(parser, "GROUPING SETS")
                           ? CHOOSE(parser, "ROLLUP", "CUBE", "GROUPING SETS")
                           : NULL;
    const tsql_token *after =
        parser_peek(parser, parser_peek(parser, 0)->closing + 1 - parser->position);
    bool is_list = parser_at(parser, "( )") ||
                   (nested && parser_at(parser, "(") && (*after->key == ',' || *after->key == ')'));
    if (!name && !is_list) {
        return parse_value(parser);
    }
    tsql_expression *group = parser_node(parser, name ? TSQL_CALL : TSQL_LIST, name);
    parser_expect(parser, "(");
    if (!parser_at(parser, ")")) {
        parse_groups(parser, group, true);
    }
    parser_expect(parser, ")");
    return group;
}

static void parse_groups(tsql_parser *parser, tsql_expression *list, bool nested) {
    parser_descend(parser);
    do {
        parser_add_argument(parser, list, parse_group(parser, nested));
    } while (parser_accept(parser, ","));
    parser_ascend(parser);
}

static void parse_group_by(tsql_parser *parser, tsql_query *query) {
    tsql_expression *list = parser_node(parser, TSQL_CALL, NULL);
    parse_groups(parser, list, false);
    const char *totals = CHOOSE(parser, "WITH ROLLUP", "WITH CUBE");
    if (totals) {
        list->text = totals + sizeof "WITH";
        list = parser_pair(parser, TSQL_LIST, NULL, list, NULL);
    }
    query->groups = list->arguments;
    query->group_count = list->count;
}

// The select list names windows that are defined after it.
static size_t find_window_clause(const tsql_parser *parser) {
    for (size_t ahead = 0;; ahead++) {
        const tsql_token *token = parser_peek(parser, ahead);
        if (at_window_clause(parser, ahead)) {
            return parser->position + ahead;
        }
        if (token->kind <= TOKEN_GO || *token->key == ')' || *token->key == ';' ||
            g_str_equal(token->key, "SELECT")) {
            return 0;
        }
        ahead = *token->key == '(' ? token->closing - parser->position : ahead;
    }
}

static void parse_specification(tsql_parser *parser, tsql_query *query, tsql_name *into) {
    parser->window_clause = find_window_clause(parser);
    query->distinct = g_strcmp0(CHOOSE(parser, "DISTINCT", "ALL"), "DISTINCT") == 0;
    query->top = parse_top(parser);
    query->items = parse_items(parser);
    if (into && parser_accept(parser, "INTO")) {
        *into = parse_name(parser);
    }
    query->from = parser_accept(parser, "FROM") ? parse_from(parser) : NULL;
    query->where = parser_accept(parser, "WHERE") ? parse_condition(parser) : NULL;
    if (parser_accept(parser, "GROUP BY")) {
        parse_group_by(parser, query);
    }
    query->having = parser_accept(parser, "HAVING") ? parse_condition(parser) : NULL;
    for (bool more = at_window_clause(parser, 0) && parser_accept(parser, "WINDOW"); more;
         more = parser_accept(parser, ",")) {
        parse_identifier(parser);
        parser_expect(parser, "AS");
        parse_window(parser, &(tsql_window){0});
    }
}

static tsql_query *new_query(tsql_parser *parser, tsql_query_kind kind) {
    tsql_query *query = NEW_NODE(parser, tsql_query);
    *query = (tsql_query){kind, parser_peek(parser, 0)->place};
    return query;
}

static tsql_query *parse_term(tsql_parser *parser, tsql_name *into) {
    if (parser_at(parser, "(")) {
        return parse_subquery(parser);
    }
    tsql_query *query = new_query(parser, TSQL_SELECT_QUERY);
    if (*REQUIRE(parser, "SELECT", "VALUES") == 'S') {
        parse_specification(parser, query, into);
        return query;
    }
    tsql_expression *rows = parser_node(parser, TSQL_LIST, NULL);
    do {
        parser_add_argument(parser, rows, parse_list(parser));
    } while (parser_accept(parser, ","));
    query->kind = TSQL_VALUES;
    query->rows = rows->arguments;
    query->row_count = rows->count;
    return query;
}

static tsql_query *combine(tsql_parser *parser, tsql_query_kind kind, tsql_query *left) {
    parser_lengthen(parser);
    tsql_query *query = new_query(parser, kind);
    query->left = left;
    return query;
}

static tsql_query *parse_intersection(tsql_parser *parser, tsql_name *into) {
    tsql_query *query = parse_term(parser, into);
    while (parser_accept(parser, "INTERSECT")) {
        query = combine(parser, TSQL_INTERSECT, query);
        query->right = parse_term(parser, NULL);
    }
    return query;
}

static tsql_query *parse_union(tsql_parser *parser, tsql_name *into) {
    tsql_query *query = parse_intersection(parser, into);
    for (const char *word; (word = CHOOSE(parser, "UNION ALL", "UNION", "EXCEPT"));) {
        tsql_query_kind kind = *word == 'E'                 ? TSQL_EXCEPT
                               : g_str_equal(word, "UNION") ? TSQL_UNION
                                                            : TSQL_UNION_ALL;
        query = combine(parser, kind, query);
        query->right = parse_intersection(parser, NULL);
    }
    return query;
}

// FOR (JSON | XML) option ["(" string ")"] { "," ... }
static tsql_option *parse_format(tsql_parser *parser) {
    tsql_option *first = parser_option(parser, REQUIRE(parser, "JSON", "XML"), NULL);
    tsql_option **tail = &first->next;
    do {
        const char *name =
            REQUIRE(parser, "PATH", "AUTO", "RAW", "EXPLICIT", "ROOT", "TYPE", "ELEMENTS XSINIL",
                    "ELEMENTS ABSENT", "ELEMENTS", "BINARY BASE64", "INCLUDE_NULL_VALUES",
                    "WITHOUT_ARRAY_WRAPPER", "XMLSCHEMA", "XMLDATA");
        bool has_name = parser_at(parser, "(") && parser_peek(parser, 1)->kind == TOKEN_STRING;
        LINK(tail, parser_option(parser, name, has_name ? parse_list(parser)->arguments[0] : NULL));
    } while (parser_accept(parser, ","));
    return first;
}

static void parse_ending(tsql_parser *parser, tsql_query *query) {
    if (parser_at(parser, "ORDER")) {
        query->order = parse_order(parser);
        if (parser_accept(parser, "OFFSET")) {
            query->offset = parse_value(parser);
            REQUIRE(parser, "ROWS", "ROW");
        }
        if (query->offset && !parser_at(parser, "FETCH NEXT FROM") &&
            CHOOSE(parser, "FETCH NEXT", "FETCH FIRST")) {
            query->fetch = parse_value(parser);
            REQUIRE(parser, "ROWS ONLY", "ROW ONLY");
        }
    }
    if (parser_at(parser, "FOR JSON") || parser_at(parser, "FOR XML")) {
        parser_next(parser);
        query->format = parse_format(parser);
    }
}

tsql_common_table *parse_common_tables(tsql_parser *parser) {
    tsql_common_table *first = NULL;
    tsql_common_table **tail = &first;
    for (bool more = parser_accept(parser, "WITH"); more; more = parser_accept(parser, ",")) {
        tsql_common_table *table = NEW_NODE(parser, tsql_common_table);
        table->name = parse_identifier(parser);
        table->columns = parse_column_list(parser);
        parser_expect(parser, "AS");
        table->query = parse_subquery(parser);
        LINK(tail, table);
    }
    return first;
}

tsql_query *parse_query_into(tsql_parser *parser, tsql_name *into) {
    parser_descend(parser);
    int chain = parser->chain;
    size_t window_clause = parser->window_clause;
    tsql_common_table *with = parse_common_tables(parser);
    tsql_query *query = parse_union(parser, into);
    parse_ending(parser, query);
    query->with = with ? with : query->with;
    parser->window_clause = window_clause;
    parser->chain = chain;
    parser_ascend(parser);
    return query;
}

tsql_query *parse_query(tsql_parser *parser) {
    return parse_query_into(parser, NULL);
}
