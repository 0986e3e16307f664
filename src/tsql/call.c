// Calls, with the special forms that some built-in functions take, and windows.
#include "tsql/parser.h"

#include <string.h>

typedef void call_rule(tsql_parser *parser, tsql_expression *call);

static void add_value(tsql_parser *parser, tsql_expression *call) {
    tsql_add_argument(parser, call, tsql_read_value(parser));
}

static void add_further_values(tsql_parser *parser, tsql_expression *call) {
    while (tsql_accept(parser, ",")) {
        add_value(parser, call);
    }
}

// value AS type [USING culture]
static void read_cast(tsql_parser *parser, tsql_expression *call) {
    call->kind = TSQL_CAST;
    add_value(parser, call);
    tsql_expect(parser, "AS");
    call->type = tsql_read_type_name(parser);
    if (tsql_accept(parser, "USING")) {
        add_value(parser, call);
    }
}

// type "," value ["," style]
static void read_convert(tsql_parser *parser, tsql_expression *call) {
    call->kind = TSQL_CAST;
    call->type = tsql_read_type_name(parser);
    tsql_expect(parser, ",");
    add_value(parser, call);
    if (tsql_accept(parser, ",")) {
        add_value(parser, call);
    }
}

static void read_identity(tsql_parser *parser, tsql_expression *call) {
    call->type = tsql_read_type_name(parser);
    add_further_values(parser, call);
}

static void read_iif(tsql_parser *parser, tsql_expression *call) {
    tsql_add_argument(parser, call, tsql_read_condition(parser));
    add_further_values(parser, call);
}

// [LEADING | TRAILING | BOTH] [characters FROM] text
static void read_trim(tsql_parser *parser, tsql_expression *call) {
    const char *side = CHOOSE(parser, "LEADING", "TRAILING", "BOTH");
    call->text = !side || *side == 'B' ? "TRIM" : *side == 'L' ? "LTRIM" : "RTRIM";
    tsql_expression *first = tsql_accept(parser, "FROM") ? NULL : tsql_read_value(parser);
    if (!first || tsql_accept(parser, "FROM")) {
        add_value(parser, call);
    }
    if (first) {
        tsql_add_argument(parser, call, first);
    }
}

static bool read_null_handling(tsql_parser *parser, tsql_expression *call) {
    call->ignore_nulls = call->ignore_nulls || tsql_accept(parser, "ABSENT ON NULL");
    call->keep_nulls = call->keep_nulls || tsql_accept(parser, "NULL ON NULL");
    return call->ignore_nulls || call->keep_nulls;
}

// The colon is that of JSON_OBJECT.
static void read_arguments(tsql_parser *parser, tsql_expression *call) {
    call->distinct = g_strcmp0(CHOOSE(parser, "DISTINCT", "ALL"), "DISTINCT") == 0;
    if (tsql_at(parser, "*")) {
        tsql_add_argument(parser, call, tsql_new_node(parser, TSQL_STAR, NULL));
        tsql_next(parser);
    } else if (!tsql_at(parser, ")") && !read_null_handling(parser, call)) {
        do {
            add_value(parser, call);
        } while (tsql_accept(parser, ",") ||
                 (g_str_has_prefix(call->text, "JSON_OBJECT") && tsql_accept(parser, ":")));
    }
    if (g_str_equal(call->text, "JSON_ARRAYAGG")) {
        call->within_group = tsql_read_order(parser);
    }
    read_null_handling(parser, call);
}

static void read_test(tsql_parser *parser, tsql_expression *call) {
    call->kind = TSQL_TEST;
    read_arguments(parser, call);
}

static const struct {
    const char *name;
    call_rule *rule;
} special_forms[] = {
    {"CAST", read_cast},         {"TRY_CAST", read_cast},   {"PARSE", read_cast},
    {"TRY_PARSE", read_cast},    {"CONVERT", read_convert}, {"TRY_CONVERT", read_convert},
    {"IDENTITY", read_identity}, {"IIF", read_iif},         {"TRIM", read_trim},
    {"UPDATE", read_test},       {"CONTAINS", read_test},   {"FREETEXT", read_test},
    {"REGEXP_LIKE", read_test},
};

static int64_t read_frame_bound(tsql_parser *parser) {
    if (tsql_accept(parser, "CURRENT ROW")) {
        return 0;
    }
    bool unbounded = tsql_accept(parser, "UNBOUNDED");
    if (!unbounded && tsql_peek(parser, 0)->kind != TOKEN_NUMBER) {
        tsql_unexpected(parser, "a number of rows");
    }
    int64_t rows = unbounded ? INT64_MAX : tsql_read_integer(parser);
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

static void read_named_window(tsql_parser *parser, tsql_window *window) {
    const tsql_token *name = tsql_next(parser);
    size_t definition = find_named_window(parser, name->text);
    if (!definition) {
        tsql_fail_at(parser, name->place, 5362, "No WINDOW clause defines this window.");
        return;
    }
    size_t position = parser->position;
    parser->position = definition;
    tsql_read_window(parser, window);
    parser->position = position;
}

static void read_window_parts(tsql_parser *parser, tsql_window *window) {
    if (tsql_accept(parser, "PARTITION BY")) {
        tsql_expression *list = tsql_new_node(parser, TSQL_LIST, NULL);
        add_value(parser, list);
        add_further_values(parser, list);
        window->partition = list->arguments;
        window->partition_count = list->count;
    }
    if (tsql_at(parser, "ORDER")) {
        window->order = tsql_read_order(parser);
    }
    const char *unit = CHOOSE(parser, "ROWS", "RANGE");
    if (unit) {
        window->frame.unit = g_str_equal(unit, "ROWS") ? TSQL_ROWS : TSQL_RANGE;
        bool has_end = tsql_accept(parser, "BETWEEN");
        window->frame.start = read_frame_bound(parser);
        window->frame.end = has_end && REQUIRE(parser, "AND") ? read_frame_bound(parser) : 0;
    }
}

// name | "(" [name] [PARTITION BY values] [ORDER BY order] [frame] ")"
void tsql_read_window(tsql_parser *parser, tsql_window *window) {
    tsql_descend(parser);
    bool bracketed = tsql_accept(parser, "(");
    if (!bracketed || (tsql_is_name(tsql_peek(parser, 0)) && !tsql_at(parser, "PARTITION") &&
                       !tsql_at(parser, "ROWS") && !tsql_at(parser, "RANGE"))) {
        read_named_window(parser, window);
    }
    if (bracketed) {
        read_window_parts(parser, window);
        tsql_expect(parser, ")");
    }
    tsql_ascend(parser);
}

tsql_expression *tsql_read_call(tsql_parser *parser, tsql_name name) {
    g_autofree char *capitals = g_ascii_strup(name.object, -1);
    tsql_expression *call =
        tsql_new_node(parser, TSQL_CALL, arena_copy(parser->memory, capitals, strlen(capitals)));
    call->name = name;
    call_rule *rule = read_arguments;
    for (size_t i = 0; !name.schema && i < ARRAY_LENGTH(special_forms); i++) {
        rule = g_str_equal(special_forms[i].name, capitals) ? special_forms[i].rule : rule;
    }
    tsql_expect(parser, "(");
    rule(parser, call);
    tsql_expect(parser, ")");
    if (tsql_accept(parser, "WITHIN GROUP (")) {
        call->within_group = tsql_read_order(parser);
        tsql_expect(parser, ")");
    }
    const char *nulls = CHOOSE(parser, "IGNORE NULLS", "RESPECT NULLS");
    call->ignore_nulls = nulls ? *nulls == 'I' : call->ignore_nulls;
    if (tsql_accept(parser, "OVER")) {
        tsql_read_window(parser, call->over = NEW_NODE(parser, tsql_window));
    }
    return call;
}
