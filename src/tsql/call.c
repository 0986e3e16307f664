// Calls, with the special forms that some built-in functions take, and windows.
#include "tsql/parser.h"

#include <string.h>

typedef void call_rule(tsql_parser *parser, tsql_expression *call);

static void add_value(tsql_parser *parser, tsql_expression *call) {
    parser_add_argument(parser, call, parse_value(parser));
}

static void add_further_values(tsql_parser *parser, tsql_expression *call) {
    while (parser_accept(parser, ",")) {
        add_value(parser, call);
    }
}

// value AS type [USING culture]
static void parse_cast(tsql_parser *parser, tsql_expression *call) {
    call->kind = TSQL_CAST;
    add_value(parser, call);
    parser_expect(parser, "AS");
    call->type = parse_type_name(parser);
    if (parser_accept(parser, "USING")) {
        add_value(parser, call);
    }
}

// type "," value ["," style]
static void parse_convert(tsql_parser *parser, tsql_expression *call) {
    call->kind = TSQL_CAST;
    call->type = parse_type_name(parser);
    parser_expect(parser, ",");
    add_value(parser, call);
    if (parser_accept(parser, ",")) {
        add_value(parser, call);
    }
}

static void parse_identity(tsql_parser *parser, tsql_expression *call) {
    call->type = parse_type_name(parser);
    add_further_values(parser, call);
}

static void parse_iif(tsql_parser *parser, tsql_expression *call) {
    parser_add_argument(parser, call, parse_condition(parser));
    add_further_values(parser, call);
}

// [LEADING | TRAILING | BOTH] [characters FROM] text
static void parse_trim(tsql_parser *parser, tsql_expression *call) {
    const char *side = CHOOSE(parser, "LEADING", "TRAILING", "BOTH");
    call->text = !side || *side == 'B' ? "TRIM" : *side == 'L' ? "LTRIM" : "RTRIM";
    tsql_expression *first = parser_accept(parser, "FROM") ? NULL : parse_value(parser);
    if (!first || parser_accept(parser, "FROM")) {
        add_value(parser, call);
    }
    if (first) {
        parser_add_argument(parser, call, first);
    }
}

static bool parse_null_handling(tsql_parser *parser, tsql_expression *call) {
    call->ignore_nulls = call->ignore_nulls || parser_accept(parser, "ABSENT ON NULL");
    call->keep_nulls = call->keep_nulls || parser_accept(parser, "NULL ON NULL");
    return call->ignore_nulls || call->keep_nulls;
}

// The colon is that of JSON_OBJECT.
static void parse_arguments(tsql_parser *parser, tsql_expression *call) {
    call->distinct = g_strcmp0(CHOOSE(parser, "DISTINCT", "ALL"), "DISTINCT") == 0;
    if (parser_at(parser, "*")) {
        parser_add_argument(parser, call, parser_node(parser, TSQL_STAR, NULL));
        parser_next(parser);
    } else if (!parser_at(parser, ")") && !parse_null_handling(parser, call)) {
        do {
            add_value(parser, call);
        } while (parser_accept(parser, ",") ||
                 (g_str_has_prefix(call->text, "JSON_OBJECT") && parser_accept(parser, ":")));
    }
    if (g_str_equal(call->text, "JSON_ARRAYAGG")) {
        call->within_group = parse_order(parser);
    }
    parse_null_handling(parser, call);
}

static void parse_test(tsql_parser *parser, tsql_expression *call) {
    call->kind = TSQL_TEST;
    parse_arguments(parser, call);
}

static const struct {
    const char *name;
    call_rule *rule;
} special_forms[] = {
    {"CAST", parse_cast},         {"TRY_CAST", parse_cast},   {"PARSE", parse_cast},
    {"TRY_PARSE", parse_cast},    {"CONVERT", parse_convert}, {"TRY_CONVERT", parse_convert},
    {"IDENTITY", parse_identity}, {"IIF", parse_iif},         {"TRIM", parse_trim},
    {"UPDATE", parse_test},       {"CONTAINS", parse_test},   {"FREETEXT", parse_test},
    {"REGEXP_LIKE", parse_test},
};

static int64_t parse_frame_bound(tsql_parser *parser) {
    if (parser_accept(parser, "CURRENT ROW")) {
        return 0;
    }
    bool unbounded = parser_accept(parser, "UNBOUNDED");
    if (!unbounded && parser_peek(parser, 0)->kind != TOKEN_NUMBER) {
        parser_unexpected(parser, "a number of rows");
    }
    int64_t rows = unbounded ? INT64_MAX : parse_integer(parser);
    bool before = *REQUIRE(parser, "PRECEDING", "FOLLOWING") == 'P';
    return !before ? rows : unbounded ? INT64_MIN : -rows;
}

// The index of the "(" of a window that the WINDOW clause of this query defines, or 0.
static size_t find_named_window(const tsql_parser *parser, const char *name) {
    const tsql_token *tokens = (const void *)parser->tokens->data;
    size_t start = parser->window_clause;
    for (size_t i = start; start && i + 3 < parser->tokens->len; i = tokens[i + 3].closing + 1) {
        if (!g_str_equal(tokens[i].key, i == start ? "WINDOW" : ",")) {
            break;
        }
        if (g_ascii_strcasecmp(tokens[i + 1].text, name) == 0) {
            return i + 3;
        }
    }
    return 0;
}

static void parse_named_window(tsql_parser *parser, tsql_window *window) {
    const tsql_token *name = parser_next(parser);
    size_t definition = find_named_window(parser, name->text);
    if (!definition) {
        parser_fail_at(parser, name->place, 5362, "No WINDOW clause defines this window.");
        return;
    }
    size_t position = parser->position;
    parser->position = definition;
    parse_window(parser, window);
    parser->position = position;
}

static void parse_window_parts(tsql_parser *parser, tsql_window *window) {
    if (parser_accept(parser, "PARTITION BY")) {
        tsql_expression *list = parser_node(parser, TSQL_LIST, NULL);
        add_value(parser, list);
        add_further_values(parser, list);
        window->partition = list->arguments;
        window->partition_count = list->count;
    }
    if (parser_at(parser, "ORDER")) {
        window->order = parse_order(parser);
    }
    const char *unit = CHOOSE(parser, "ROWS", "RANGE");
    if (unit) {
        window->frame.unit = g_str_equal(unit, "ROWS") ? TSQL_ROWS : TSQL_RANGE;
        bool has_end = parser_accept(parser, "BETWEEN");
        window->frame.start = parse_frame_bound(parser);
        window->frame.end = has_end && REQUIRE(parser, "AND") ? parse_frame_bound(parser) : 0;
    }
}

// name | "(" [name] [PARTITION BY values] [ORDER BY order] [frame] ")"
void parse_window(tsql_parser *parser, tsql_window *window) {
    parser_descend(parser);
    bool bracketed = parser_accept(parser, "(");
    if (!bracketed || (token_is_name(parser_peek(parser, 0)) && !parser_at(parser, "PARTITION") &&
                       !parser_at(parser, "ROWS") && !parser_at(parser, "RANGE"))) {
        parse_named_window(parser, window);
    }
    if (bracketed) {
        parse_window_parts(parser, window);
        parser_expect(parser, ")");
    }
    parser_ascend(parser);
}

tsql_expression *parse_call(tsql_parser *parser, tsql_name name) {
    g_autofree char *capitals = g_ascii_strup(name.object, -1);
    tsql_expression *call =
        parser_node(parser, TSQL_CALL, arena_copy(parser->memory, capitals, strlen(capitals)));
    call->name = name;
    call_rule *rule = parse_arguments;
    for (size_t i = 0; !name.schema && i < ARRAY_LENGTH(special_forms); i++) {
        rule = g_str_equal(special_forms[i].name, capitals) ? special_forms[i].rule : rule;
    }
    parser_expect(parser, "(");
    rule(parser, call);
    parser_expect(parser, ")");
    if (parser_accept(parser, "WITHIN GROUP (")) {
        call->within_group = parse_order(parser);
        parser_expect(parser, ")");
    }
    const char *nulls = CHOOSE(parser, "IGNORE NULLS", "RESPECT NULLS");
    call->ignore_nulls = nulls ? *nulls == 'I' : call->ignore_nulls;
    if (parser_accept(parser, "OVER")) {
        parse_window(parser, call->over = NEW_NODE(parser, tsql_window));
    }
    return call;
}
