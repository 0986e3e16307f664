// The lists of options that many statements end in. Their meaning is left to whoever runs them.
#include "tsql/parser.h"

#include <string.h>

tsql_option *tsql_new_option(tsql_parser *parser, const char *name, tsql_expression *value) {
    tsql_option *option = NEW_NODE(parser, tsql_option);
    *option = (tsql_option){name, value};
    return option;
}

// A keyword such as ON is a value here, and words after a number, such as its unit, are dropped.
static tsql_expression *read_option_value(tsql_parser *parser) {
    const tsql_token *token = tsql_peek(parser, 0);
    if (token->reserved && !tsql_at(parser, "NULL")) {
        tsql_expression *word = tsql_new_node(parser, TSQL_COLUMN, token->text);
        tsql_next(parser);
        return word;
    }
    tsql_expression *value = tsql_read_value(parser);
    if (value->kind == TSQL_NUMBER) {
        CHOOSE(parser, "MINUTES", "DAYS", "MONTHS", "YEARS", "MB", "GB");
    }
    return value;
}

static bool begins_nested_options(const tsql_parser *parser) {
    const tsql_token *second = tsql_peek(parser, 2);
    return tsql_at(parser, "(") && tsql_peek(parser, 1)->kind == TOKEN_WORD && *second->key == '=';
}

static const char *read_option_name(tsql_parser *parser) {
    g_autoptr(GString) name = g_string_new(NULL);
    while (tsql_peek(parser, 0)->kind == TOKEN_WORD) {
        g_string_append_printf(name, "%s%s", name->len ? " " : "", tsql_next(parser)->key);
    }
    if (name->len == 0) {
        tsql_unexpected(parser, "an option");
    }
    return arena_copy(parser->memory, name->str, name->len);
}

static tsql_option *read_option(tsql_parser *parser) {
    tsql_descend(parser);
    tsql_option *option = tsql_new_option(parser, read_option_name(parser), NULL);
    bool has_value = tsql_accept(parser, "=");
    tsql_token_kind following = tsql_peek(parser, 0)->kind;
    if (tsql_at(parser, "(") && g_str_equal(option->name, "BULK")) {
        option->value = tsql_read_list(parser);
    } else if ((has_value && !tsql_at(parser, "(")) || following == TOKEN_STRING ||
               following == TOKEN_NUMBER) {
        option->value = read_option_value(parser);
    }
    if (begins_nested_options(parser)) {
        tsql_next(parser);
        option->nested = tsql_read_options(parser);
        tsql_expect(parser, ")");
    } else if (tsql_at(parser, "(") && !tsql_at_query(parser, 0)) {
        tsql_skip_brackets(parser); // The columns of an index or of partitions.
    }
    if (tsql_accept(parser, "ORDER") || tsql_accept(parser, "ON PARTITIONS")) {
        tsql_skip_brackets(parser);
    }
    tsql_ascend(parser);
    return option;
}

tsql_option *tsql_read_options(tsql_parser *parser) {
    tsql_option *first = NULL;
    tsql_option **tail = &first;
    do {
        LINK(tail, read_option(parser));
    } while (tsql_accept(parser, ","));
    return first;
}

tsql_option *tsql_read_with_options(tsql_parser *parser) {
    if (!tsql_accept(parser, "WITH (")) {
        return NULL;
    }
    tsql_option *options = tsql_at(parser, ")") ? NULL : tsql_read_options(parser);
    tsql_expect(parser, ")");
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
