// The lists of options that many statements end in. Their meaning is left to whoever runs them.
#include "tsql/parser.h"

#include <string.h>

tsql_option *parser_option(tsql_parser *parser, const char *name, tsql_expression *value) {
    tsql_option *option = NEW_NODE(parser, tsql_option);
    *option = (tsql_option){name, value};
    return option;
}

// A keyword such as ON is a value here, and words after a number, such as its unit, are dropped.
static tsql_expression *parse_option_value(tsql_parser *parser) {
    const tsql_token *token = parser_peek(parser, 0);
    if (token->reserved && !parser_at(parser, "NULL")) {
        tsql_expression *word = parser_node(parser, TSQL_COLUMN, token->text);
        parser_next(parser);
        return word;
    }
    tsql_expression *value = parse_value(parser);
    if (value->kind == TSQL_NUMBER) {
        CHOOSE(parser, "MINUTES", "DAYS", "MONTHS", "YEARS", "MB", "GB");
    }
    return value;
}

static bool begins_nested_options(const tsql_parser *parser) {
    const tsql_token *second = parser_peek(parser, 2);
    return parser_at(parser, "(") && parser_peek(parser, 1)->kind == TOKEN_WORD &&
           *second->key == '=';
}

static const char *parse_option_name(tsql_parser *parser) {
    g_autoptr(GString) name = g_string_new(NULL);
    while (parser_peek(parser, 0)->kind == TOKEN_WORD) {
        g_string_append_printf(name, "%s%s", name->len ? " " : "", parser_next(parser)->key);
    }
    if (name->len == 0) {
        parser_unexpected(parser, "an option");
    }
    return arena_copy(parser->memory, name->str, name->len);
}

static tsql_option *parse_option(tsql_parser *parser) {
    parser_descend(parser);
    tsql_option *option = parser_option(parser, parse_option_name(parser), NULL);
    bool has_value = parser_accept(parser, "=");
    tsql_token_kind following = parser_peek(parser, 0)->kind;
    if (parser_at(parser, "(") && g_str_equal(option->name, "BULK")) {
        option->value = parse_list(parser);
    } else if ((has_value && !parser_at(parser, "(")) || following == TOKEN_STRING ||
               following == TOKEN_NUMBER) {
        option->value = parse_option_value(parser);
    }
    if (begins_nested_options(parser)) {
        parser_next(parser);
        option->nested = parse_options(parser);
        parser_expect(parser, ")");
    } else if (parser_at(parser, "(") && !parser_at_query(parser, 0)) {
        parser_skip_brackets(parser); // The columns of an index or of partitions.
    }
    if (parser_accept(parser, "ORDER") || parser_accept(parser, "ON PARTITIONS")) {
        parser_skip_brackets(parser);
    }
    parser_ascend(parser);
    return option;
}

tsql_option *parse_options(tsql_parser *parser) {
    tsql_option *first = NULL;
    tsql_option **tail = &first;
    do {
        LINK(tail, parse_option(parser));
    } while (parser_accept(parser, ","));
    return first;
}

tsql_option *parse_with_options(tsql_parser *parser) {
    if (!parser_accept(parser, "WITH (")) {
        return NULL;
    }
    tsql_option *options = parser_at(parser, ")") ? NULL : parse_options(parser);
    parser_expect(parser, ")");
    return options;
}

const tsql_option *tsql_find_option(const tsql_option *options, const char *name) {
    while (options && strcmp(options->name, name) != 0) {
        options = options->next;
    }
    return options;
}

const char *tsql_option_text(const tsql_option *options, const char *name, const char *fallback) {
    const tsql_option *option = tsql_find_option(options, name);
    const tsql_expression *value = option ? option->value : NULL;
    bool is_plain = value && (value->kind == TSQL_STRING || value->kind == TSQL_NUMBER ||
                              value->kind == TSQL_COLUMN);
    return is_plain ? value->text : fallback;
}
