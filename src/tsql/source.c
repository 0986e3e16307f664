// The FROM clause.
#include "tsql/parser.h"

static tsql_source *new_source(tsql_parser *parser, tsql_source_kind kind) {
    tsql_source *source = NEW_NODE(parser, tsql_source);
    *source = (tsql_source){kind, parser_peek(parser, 0)->place};
    return source;
}

// The old form, without WITH.
static bool at_bare_hint(const tsql_parser *parser) {
    static const char *const hints[] = {"NOLOCK",  "READUNCOMMITTED", "READCOMMITTED", "READPAST",
                                        "UPDLOCK", "HOLDLOCK",        "TABLOCK",       "TABLOCKX",
                                        "ROWLOCK", "XLOCK",           "NOEXPAND",      NULL};
    return parser_at(parser, "(") && g_strv_contains(hints, parser_peek(parser, 1)->key);
}

void parse_table_hints(tsql_parser *parser) {
    if (at_bare_hint(parser) || (parser_at(parser, "WITH (") && parser_accept(parser, "WITH"))) {
        parser_skip_brackets(parser);
    }
}

static void parse_rowset(tsql_parser *parser, tsql_source *source) {
    source->call = parser_node(parser, TSQL_CALL, "OPENROWSET");
    source->name.object = source->call->name.object = source->call->text;
    source->options = parse_options(parser);
    parser_expect(parser, ")");
}

static void parse_system_time(tsql_parser *parser, tsql_source *source) {
    source->feature = "FOR SYSTEM_TIME";
    const char *form = REQUIRE(parser, "AS OF", "FROM", "BETWEEN", "CONTAINED IN", "ALL");
    if (*form == 'C') {
        parser_skip_brackets(parser);
    } else if (!g_str_equal(form, "ALL")) {
        parse_value(parser);
    }
    if ((*form == 'F' || *form == 'B') && REQUIRE(parser, "TO", "AND")) {
        parse_value(parser);
    }
}

static void parse_named_source(tsql_parser *parser, tsql_source *source) {
    if (parser_at(parser, "OPENROWSET ( BULK") && parser_accept(parser, "OPENROWSET (")) {
        source->kind = TSQL_FUNCTION;
        parse_rowset(parser, source);
    } else {
        source->name = parse_table_name(parser);
        if (*source->name.object == '@' && parser_accept(parser, ".")) { // @xml.nodes(...)
            source->name = (tsql_name){.schema = source->name.object};
            source->name.object = parse_identifier(parser);
        }
        // A query in brackets may begin the next statement, but no argument is one.
        if (parser_at(parser, "(") && !at_bare_hint(parser) && !parser_at(parser, "( SELECT")) {
            source->kind = TSQL_FUNCTION;
            source->call = parse_call(parser, source->name);
        }
    }
    if (source->kind == TSQL_FUNCTION && parser_at(parser, "WITH (") &&
        parser_accept(parser, "WITH")) {
        source->with = parse_table(parser)->columns;
    } else if (parser_accept(parser, "FOR SYSTEM_TIME")) {
        parse_system_time(parser, source);
    }
}

static bool at_change(const tsql_parser *parser) {
    static const char *const words[] = {"INSERT", "UPDATE", "DELETE", "MERGE", NULL};
    return parser_at(parser, "(") && g_strv_contains(words, parser_peek(parser, 1)->key);
}

static tsql_source *parse_table_source(tsql_parser *parser) {
    tsql_source *source = new_source(parser, TSQL_NAMED);
    if (parser_at(parser, "( VALUES") || (parser_at(parser, "(") && parser_at_query(parser, 1))) {
        source->kind = TSQL_DERIVED;
        source->query = parse_subquery(parser);
    } else if (at_change(parser) && parser_accept(parser, "(")) {
        source->kind = TSQL_DERIVED;
        source->change = parse_statement(parser);
        parser_expect(parser, ")");
    } else if (parser_accept(parser, "(")) {
        source = parse_joined_source(parser);
        parser_expect(parser, ")");
        return source;
    } else {
        parse_named_source(parser, source);
    }
    source->alias = parse_alias(parser);
    if (source->kind != TSQL_NAMED) {
        source->column_aliases = source->alias ? parse_column_list(parser) : NULL;
        return source;
    }
    if (CHOOSE(parser, "TABLESAMPLE SYSTEM", "TABLESAMPLE")) {
        source->feature = "TABLESAMPLE";
        parser_skip_brackets(parser);
    }
    parse_table_hints(parser);
    return source;
}

// PIVOT "(" call FOR column IN "(" names ")" ")" alias, and UNPIVOT with a name for the call
static void parse_pivot(tsql_parser *parser, tsql_source *source) {
    parser_expect(parser, "(");
    if (source->kind == TSQL_PIVOT) {
        source->call = parse_value(parser);
    } else {
        source->value_name = parse_identifier(parser);
    }
    parser_expect(parser, "FOR");
    source->key = parse_primary(parser);
    parser_expect(parser, "IN (");
    source->values = parse_words(parser);
    parser_expect(parser, ") )");
    source->alias = parse_alias(parser);
}

static bool parse_join_words(tsql_parser *parser, tsql_join_kind *kind) {
    static const char *const words[] = {[TSQL_INNER] = "INNER",
                                        [TSQL_LEFT] = "LEFT",
                                        [TSQL_RIGHT] = "RIGHT",
                                        [TSQL_FULL] = "FULL",
                                        [TSQL_CROSS] = "CROSS JOIN",
                                        [TSQL_CROSS_APPLY] = "CROSS APPLY",
                                        [TSQL_OUTER_APPLY] = "OUTER APPLY"};
    for (*kind = TSQL_INNER; *kind <= TSQL_OUTER_APPLY; (*kind)++) {
        if (parser_accept(parser, words[*kind])) {
            if (*kind < TSQL_CROSS) {
                parser_accept(parser, "OUTER");
                CHOOSE(parser, "HASH", "LOOP", "MERGE", "REMOTE", "REDUCE", "REPLICATE",
                       "REDISTRIBUTE");
                parser_expect(parser, "JOIN");
            }
            return true;
        }
    }
    *kind = TSQL_INNER;
    return parser_accept(parser, "JOIN");
}

// a JOIN b JOIN c ON x ON y joins b and c first.
static void parse_joined(tsql_parser *parser, tsql_source *join) {
    if (join->join >= TSQL_CROSS) {
        join->right = parse_table_source(parser);
        return;
    }
    join->right = parse_joined_source(parser);
    parser_expect(parser, "ON");
    join->on = parse_condition(parser);
}

tsql_source *parse_joined_source(tsql_parser *parser) {
    parser_descend(parser);
    tsql_source *source = parse_table_source(parser);
    for (;; parser_lengthen(parser)) {
        tsql_source *larger = new_source(parser, TSQL_JOIN);
        larger->left = source;
        const char *pivot = CHOOSE(parser, "PIVOT", "UNPIVOT");
        if (pivot) {
            larger->kind = *pivot == 'P' ? TSQL_PIVOT : TSQL_UNPIVOT;
            parse_pivot(parser, larger);
        } else if (parse_join_words(parser, &larger->join)) {
            parse_joined(parser, larger);
        } else {
            parser_ascend(parser);
            return source;
        }
        source = larger;
    }
}

tsql_source *parse_from(tsql_parser *parser) {
    int chain = parser->chain;
    tsql_source *source = parse_joined_source(parser);
    for (; parser_accept(parser, ","); parser_lengthen(parser)) {
        tsql_source *join = new_source(parser, TSQL_JOIN);
        join->join = TSQL_CROSS;
        join->left = source;
        join->right = parse_joined_source(parser);
        source = join;
    }
    parser->chain = chain;
    return source;
}
