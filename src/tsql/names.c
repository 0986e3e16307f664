// Names of objects, columns and types.
#include "tsql/parser.h"

#include <string.h>

bool token_is_name(const tsql_token *token) {
    return token->kind == TOKEN_QUOTED_NAME || (token->kind == TOKEN_WORD && !token->reserved);
}

const char *parse_identifier(tsql_parser *parser) {
    if (!token_is_name(parser_peek(parser, 0))) {
        parser_unexpected(parser, "a name");
    }
    return parser_next(parser)->text;
}

const char *parse_variable_name(tsql_parser *parser) {
    if (parser_peek(parser, 0)->kind != TOKEN_VARIABLE) {
        parser_unexpected(parser, "a variable");
    }
    return parser_next(parser)->text;
}

const char *parse_identifier_or_variable(tsql_parser *parser) {
    return parser_peek(parser, 0)->kind == TOKEN_VARIABLE ? parse_variable_name(parser)
                                                          : parse_identifier(parser);
}

// name := identifier { "." [identifier] }, of at most four parts. It stops before ".*".
tsql_name parse_name(tsql_parser *parser) {
    tsql_name name = {.object = parse_identifier(parser)};
    while (parser_at(parser, ".") && !parser_at(parser, ". *")) {
        if (name.server) {
            parser_fail_at(parser, parser_peek(parser, 0)->place, 117,
                           "The name contains more than the maximum number of prefixes.");
        }
        parser_next(parser);
        name = (tsql_name){
            name.database, name.schema, name.object,
            parser_at(parser, ".") && !parser_at(parser, ". *") ? NULL : parse_identifier(parser)};
    }
    return name;
}

tsql_name parse_table_name(tsql_parser *parser) {
    return parser_peek(parser, 0)->kind == TOKEN_VARIABLE
               ? (tsql_name){.object = parse_variable_name(parser)}
               : parse_name(parser);
}

const char *tsql_name_text(const tsql_name *name, arena *memory) {
    const char *parts[] = {name->server, name->database, name->schema, name->object};
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        g_string_append(text, text->len > 0 ? "." : "");
        g_string_append(text, parts[i] ? parts[i] : "");
    }
    return arena_copy(memory, text->str, text->len);
}

tsql_word *parser_word(tsql_parser *parser, const char *text) {
    tsql_word *word = NEW_NODE(parser, tsql_word);
    word->text = text;
    return word;
}

// A column may be written with its table, which then means nothing.
tsql_word *parse_words(tsql_parser *parser) {
    tsql_word *first = NULL;
    tsql_word **tail = &first;
    do {
        bool is_public = parser_accept(parser, "PUBLIC");
        tsql_word *word =
            parser_word(parser, is_public ? "public" : parse_table_name(parser).object);
        word->descending = g_strcmp0(CHOOSE(parser, "ASC", "DESC"), "DESC") == 0;
        LINK(tail, word);
    } while (parser_accept(parser, ","));
    return first;
}

tsql_word *parse_column_list(tsql_parser *parser) {
    if (!parser_at(parser, "(") || parser_at_query(parser, 1)) {
        return NULL;
    }
    parser_next(parser);
    tsql_word *words = parse_words(parser);
    parser_expect(parser, ")");
    return words;
}

int64_t parse_integer(tsql_parser *parser) {
    bool negative = g_strcmp0(CHOOSE(parser, "-", "+"), "-") == 0;
    const tsql_token *token = parser_peek(parser, 0);
    guint64 number = 0;
    if (token->kind != TOKEN_NUMBER ||
        !g_ascii_string_to_unsigned(token->text, 10, 0, (guint64)INT64_MAX + negative, &number,
                                    NULL)) {
        parser_unexpected(parser, "an integer");
    }
    parser_next(parser);
    return (int64_t)(negative ? -number : number);
}

static int parse_size(tsql_parser *parser) {
    if (parser_accept(parser, "MAX")) {
        return TSQL_MAX_SIZE;
    }
    if (parser_at(parser, "-")) {
        parser_unexpected(parser, "a size");
    }
    int64_t size = parse_integer(parser);
    return (int)MIN(size, INT32_MAX);
}

tsql_type_name parse_type_name(tsql_parser *parser) {
    static const char *const spellings[][2] = {
        {"DOUBLE PRECISION", "float"},
        {"NATIONAL CHARACTER VARYING", "nvarchar"},
        {"NATIONAL CHAR VARYING", "nvarchar"},
        {"NATIONAL CHARACTER", "nchar"},
        {"NATIONAL CHAR", "nchar"},
        {"NATIONAL TEXT", "ntext"},
        {"CHARACTER VARYING", "varchar"},
        {"CHAR VARYING", "varchar"},
        {"BINARY VARYING", "varbinary"},
        {"CHARACTER", "char"},
        {"CURSOR", "CURSOR"},
    };
    tsql_type_name type = {.size = TSQL_NO_SIZE, .scale = TSQL_NO_SIZE};
    for (size_t i = 0; i < ARRAY_LENGTH(spellings) && !type.name.object; i++) {
        type.name.object = parser_accept(parser, spellings[i][0]) ? spellings[i][1] : NULL;
    }
    if (!type.name.object) {
        type.name = parse_name(parser);
    }
    if (!parser_at_query(parser, 0) && parser_accept(parser, "(")) {
        type.size = parse_size(parser);
        type.scale = parser_accept(parser, ",") ? parse_size(parser) : TSQL_NO_SIZE;
        parser_expect(parser, ")");
    }
    return type;
}
