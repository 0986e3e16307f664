// Columns and constraints, in CREATE TABLE, ALTER TABLE and wherever else a table is described.
#include "tsql/parser.h"

void parse_placement(tsql_parser *parser) {
    while (!parser_at(parser, "ON DELETE") && !parser_at(parser, "ON UPDATE") &&
           CHOOSE(parser, "ON", "TEXTIMAGE_ON", "FILESTREAM_ON")) {
        parser_next(parser);
        if (!parser_at_query(parser, 0)) {
            parser_skip_brackets(parser);
        }
    }
}

static void parse_index_layout(tsql_parser *parser) {
    while (CHOOSE(parser, "CLUSTERED", "NONCLUSTERED", "COLUMNSTORE", "HASH")) {
    }
}

void parse_index_body(tsql_parser *parser, tsql_constraint *index) {
    parse_index_layout(parser);
    tsql_word *columns = parse_column_list(parser);
    index->columns = columns ? columns : index->columns;
    if (CHOOSE(parser, "INCLUDE", "ORDER")) {
        parser_skip_brackets(parser);
    }
    index->value = parser_accept(parser, "WHERE") ? parse_condition(parser) : NULL;
    if (parser_accept(parser, "WITH FILLFACTOR =")) {
        parse_integer(parser);
    }
    index->options = parse_with_options(parser);
    parse_placement(parser);
}

static tsql_foreign_action parse_foreign_action(tsql_parser *parser) {
    static const char *const actions[] = {"NO ACTION", "CASCADE", "SET NULL", "SET DEFAULT", NULL};
    const char *chosen = parser_require(parser, actions);
    tsql_foreign_action action = TSQL_NO_ACTION;
    while (actions[action] != chosen) {
        action++;
    }
    return action;
}

static void parse_foreign_key(tsql_parser *parser, tsql_constraint *key) {
    if (parser_accept(parser, "FOREIGN KEY") && parser_at(parser, "(")) {
        key->columns = parse_column_list(parser);
    }
    parser_expect(parser, "REFERENCES");
    key->references = parse_name(parser);
    key->referenced_columns = parse_column_list(parser);
    for (const char *event; (event = CHOOSE(parser, "ON DELETE", "ON UPDATE"));) {
        *(g_str_equal(event, "ON DELETE") ? &key->on_delete : &key->on_update) =
            parse_foreign_action(parser);
    }
}

static void parse_rule(tsql_parser *parser, tsql_constraint *rule) {
    const char *key = CHOOSE(parser, "PRIMARY KEY", "UNIQUE");
    if (key) {
        rule->kind = *key == 'P' ? TSQL_PRIMARY_KEY : TSQL_UNIQUE;
        parse_index_body(parser, rule);
    } else if (parser_accept(parser, "INDEX")) {
        rule->name = parse_identifier(parser);
        rule->kind = parser_accept(parser, "UNIQUE") ? TSQL_UNIQUE : TSQL_INDEX;
        rule->is_index = true;
        parse_index_body(parser, rule);
    } else if (CHOOSE(parser, "CHECK NOT FOR REPLICATION", "CHECK")) {
        rule->kind = TSQL_CHECK;
        parser_expect(parser, "(");
        rule->value = parse_condition(parser);
        parser_expect(parser, ")");
    } else if (parser_accept(parser, "DEFAULT")) {
        rule->kind = TSQL_DEFAULT_VALUE;
        rule->value = parse_value(parser);
        if (parser_accept(parser, "FOR")) {
            rule->columns = parser_word(parser, parse_identifier(parser));
        }
        rule->with_values = parser_accept(parser, "WITH VALUES");
    } else {
        rule->kind = TSQL_FOREIGN_KEY;
        parse_foreign_key(parser, rule);
    }
}

// False if none follows. `column` is NULL for one of the table's own.
static bool parse_constraint(tsql_parser *parser, tsql_table *table, const char *column) {
    static const char *const words[] = {"CONSTRAINT", "PRIMARY", "UNIQUE",     "INDEX", "CHECK",
                                        "DEFAULT",    "FOREIGN", "REFERENCES", NULL};
    if (!g_strv_contains(words, parser_peek(parser, 0)->key)) {
        return false;
    }
    tsql_constraint *rule = NEW_NODE(parser, tsql_constraint);
    rule->place = parser_peek(parser, 0)->place;
    rule->columns = column ? parser_word(parser, column) : NULL;
    rule->name = parser_accept(parser, "CONSTRAINT") ? parse_identifier(parser) : NULL;
    parse_rule(parser, rule);
    parser_accept(parser, "NOT FOR REPLICATION");
    rule->not_enforced = parser_accept(parser, "NOT ENFORCED");
    if (!rule->columns && rule->kind != TSQL_CHECK && rule->kind != TSQL_INDEX) {
        parser_unexpected(parser, "the constraint's columns");
    }
    tsql_constraint **tail = &table->constraints;
    while (*tail) {
        tail = &(*tail)->next;
    }
    *tail = rule;
    return true;
}

static void parse_identity(tsql_parser *parser, tsql_column *column) {
    column->is_identity = true;
    column->seed = column->increment = 1;
    if (parser_accept(parser, "(")) {
        column->seed = parse_integer(parser);
        parser_expect(parser, ",");
        column->increment = parse_integer(parser);
        parser_expect(parser, ")");
    }
}

bool parse_column_origin(tsql_parser *parser, tsql_column *column) {
    tsql_token_kind kind = parser_peek(parser, 0)->kind;
    if (kind == TOKEN_STRING) {
        column->path = parser_next(parser)->text;
    } else if (kind == TOKEN_NUMBER) {
        int64_t ordinal = parse_integer(parser);
        column->ordinal = (int)MIN(ordinal, INT32_MAX);
    }
    return kind == TOKEN_STRING || kind == TOKEN_NUMBER;
}

// False if none follows.
static bool parse_column_property(tsql_parser *parser, tsql_column *column) {
    const char *word = NULL;
    if (parser_accept(parser, "NULL")) {
        column->says_null = true;
    } else if (parser_accept(parser, "NOT NULL")) {
        column->says_not_null = true;
    } else if (parser_accept(parser, "COLLATE")) {
        column->collation = parse_identifier(parser);
    } else if (parser_accept(parser, "IDENTITY")) {
        parse_identity(parser, column);
    } else if (parser_accept(parser, "AS JSON")) {
        column->as_json = true;
    } else if ((word = CHOOSE(parser, "MASKED", "ENCRYPTED"))) {
        column->feature = word;
        parse_with_options(parser);
    } else if (parser_accept(parser, "GENERATED ALWAYS AS")) {
        column->feature = "GENERATED ALWAYS";
        parser_next(parser);
        REQUIRE(parser, "START", "END");
    } else {
        return parse_column_origin(parser, column) ||
               CHOOSE(parser, "PERSISTED", "SPARSE", "ROWGUIDCOL", "HIDDEN", "NOT FOR REPLICATION");
    }
    return true;
}

static tsql_column *parse_column(tsql_parser *parser, tsql_table *table) {
    tsql_column *column = NEW_NODE(parser, tsql_column);
    column->place = parser_peek(parser, 0)->place;
    column->name = parse_identifier(parser);
    if (parser_accept(parser, "AS")) {
        column->computed = parse_value(parser);
    } else {
        column->type = parse_type_name(parser);
    }
    while (parse_column_property(parser, column) || parse_constraint(parser, table, column->name)) {
    }
    return column;
}

// Servers allow a comma at the end.
void parse_table_elements(tsql_parser *parser, tsql_table *table) {
    tsql_column **tail = &table->columns;
    do {
        if (parser_accept(parser, "PERIOD FOR SYSTEM_TIME")) {
            table->feature = "PERIOD FOR SYSTEM_TIME";
            parser_skip_brackets(parser);
        } else if (!parse_constraint(parser, table, NULL)) {
            LINK(tail, parse_column(parser, table));
        }
        while (parse_constraint(parser, table, NULL)) {
        }
    } while (parser_accept(parser, ",") && !parser_at(parser, ")"));
}

tsql_table *parse_table(tsql_parser *parser) {
    tsql_table *table = NEW_NODE(parser, tsql_table);
    parser_descend(parser);
    parser_expect(parser, "(");
    parse_table_elements(parser, table);
    parser_expect(parser, ")");
    parser_ascend(parser);
    return table;
}

void parse_create_table(tsql_parser *parser, tsql_statement *statement) {
    statement->name = parse_name(parser);
    char after_first_name = *parser_peek(parser, 2)->key;
    if (after_first_name == ',' || after_first_name == ')') {
        statement->columns = parse_column_list(parser);
    } else if (parser_at(parser, "(")) {
        statement->table = parse_table(parser);
    }
    parse_placement(parser);
    statement->options = parse_with_options(parser);
    if (statement->table) {
        return;
    }
    if (parser_accept(parser, "AS CLONE OF")) {
        statement->kind = TSQL_OTHER;
        statement->text = "CREATE TABLE AS CLONE OF";
        parser_skip_statement(parser);
    } else {
        parser_expect(parser, "AS");
        statement->query = parse_query(parser);
        parse_hints(parser, statement);
    }
}

// [CONSTRAINT | COLUMN] [IF EXISTS] name, where a name alone is of the kind before it
static tsql_option *parse_dropped(tsql_parser *parser) {
    tsql_option *first = NULL;
    tsql_option **tail = &first;
    const char *kind = "CONSTRAINT";
    bool if_exists = false;
    do {
        const char *word = CHOOSE(parser, "CONSTRAINT", "COLUMN");
        kind = word ? word : kind;
        if_exists = parser_accept(parser, "IF EXISTS") || (if_exists && !word);
        tsql_option *option = parser_option(parser, kind, parser_node(parser, TSQL_STRING, NULL));
        option->value->text = parse_identifier(parser);
        option->nested = if_exists ? parser_option(parser, "IF EXISTS", NULL) : NULL;
        parse_with_options(parser);
        LINK(tail, option);
    } while (parser_accept(parser, ","));
    return first;
}

void parse_alter_table(tsql_parser *parser, tsql_statement *statement) {
    statement->name = parse_name(parser);
    statement->no_check =
        g_strcmp0(CHOOSE(parser, "WITH CHECK", "WITH NOCHECK"), "WITH NOCHECK") == 0;
    const char *action = statement->text =
        REQUIRE(parser, "ADD", "ALTER COLUMN", "DROP", "SET", "REBUILD", "SWITCH", "SPLIT", "MERGE",
                "CHECK CONSTRAINT", "NOCHECK CONSTRAINT", "ENABLE TRIGGER", "DISABLE TRIGGER",
                "ENABLE CHANGE_TRACKING", "DISABLE CHANGE_TRACKING");
    if (*action == 'A') {
        parse_table_elements(parser, statement->table = NEW_NODE(parser, tsql_table));
        parse_with_options(parser);
    } else if (g_str_equal(action, "DROP")) {
        statement->options = parse_dropped(parser);
    } else if (g_str_equal(action, "SET")) {
        parser_expect(parser, "(");
        statement->options = parse_options(parser);
        parser_expect(parser, ")");
    } else if (g_str_has_suffix(action, "CONSTRAINT") || g_str_has_suffix(action, "TRIGGER")) {
        statement->columns = parser_accept(parser, "ALL") ? NULL : parse_words(parser);
    } else {
        statement->kind = *action == 'R' ? TSQL_ALTER_TABLE : TSQL_OTHER;
        parser_skip_statement(parser);
    }
}
