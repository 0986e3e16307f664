// Statements that read and change rows.
#include "tsql/parser.h"

void parse_hints(tsql_parser *parser, tsql_statement *statement) {
    if (!parser_accept(parser, "OPTION (")) {
        return;
    }
    tsql_option **tail = &statement->options;
    while (*tail) {
        tail = &(*tail)->next;
    }
    do {
        if (parser_accept(parser, "OPTIMIZE FOR")) {
            parser_accept(parser, "UNKNOWN");
            parser_skip_brackets(parser);
        } else {
            *tail = parse_options(parser);
        }
    } while (parser_accept(parser, ","));
    parser_expect(parser, ")");
}

void parse_select(tsql_parser *parser, tsql_statement *statement) {
    statement->query = parse_query_into(parser, &statement->name);
    parse_hints(parser, statement);
}

static tsql_output *parse_outputs(tsql_parser *parser) {
    tsql_output *first = NULL;
    tsql_output **tail = &first;
    while (parser_accept(parser, "OUTPUT")) {
        tsql_output *output = NEW_NODE(parser, tsql_output);
        output->items = parse_items(parser);
        if (parser_accept(parser, "INTO")) {
            output->into = parse_table_name(parser);
            output->columns = parse_column_list(parser);
        }
        LINK(tail, output);
    }
    return first;
}

static void parse_target(tsql_parser *parser, tsql_statement *statement, const char *filler) {
    statement->text = NULL;
    statement->top = parse_top(parser);
    parser_accept(parser, filler);
    statement->name = parse_table_name(parser);
    parse_table_hints(parser);
}

void parse_insert(tsql_parser *parser, tsql_statement *statement) {
    parse_target(parser, statement, "INTO");
    statement->columns = parse_column_list(parser);
    statement->output = parse_outputs(parser);
    if (parser_at(parser, "EXEC") || parser_at(parser, "EXECUTE")) {
        statement->body = parse_statement(parser);
    } else if (!parser_accept(parser, "DEFAULT VALUES")) {
        statement->query = parse_query(parser);
        parse_hints(parser, statement);
    }
}

// column "=" value | @variable "=" [column "="] value
static tsql_item *parse_assignment(tsql_parser *parser) {
    tsql_item *item = NEW_NODE(parser, tsql_item);
    tsql_expression *target = parse_primary(parser);
    if (target->kind != TSQL_COLUMN && target->kind != TSQL_VARIABLE) {
        parser_fail_at(parser, target->place, 102, "Incorrect syntax: SET needs a column here.");
    }
    item->value = parse_assigned_value(parser, target);
    item->variable = target->kind == TSQL_VARIABLE ? target->text : NULL;
    item->column = target->kind == TSQL_COLUMN ? target : NULL;
    if (item->variable && item->value->kind == TSQL_COLUMN &&
        token_assigns(parser_peek(parser, 0))) {
        item->column = item->value;
        item->value = parse_assigned_value(parser, item->column);
    }
    return item;
}

static tsql_item *parse_assignments(tsql_parser *parser) {
    tsql_item *first = NULL;
    tsql_item **tail = &first;
    parser_expect(parser, "SET");
    do {
        LINK(tail, parse_assignment(parser));
    } while (parser_accept(parser, ","));
    return first;
}

static void parse_chosen_rows(tsql_parser *parser, tsql_statement *statement) {
    statement->output = parse_outputs(parser);
    statement->from = parser_accept(parser, "FROM") ? parse_from(parser) : NULL;
    if (parser_accept(parser, "WHERE CURRENT OF")) {
        statement->text = parse_identifier_or_variable(parser);
    } else if (parser_accept(parser, "WHERE")) {
        statement->value = parse_condition(parser);
    }
    parse_hints(parser, statement);
}

void parse_update(tsql_parser *parser, tsql_statement *statement) {
    parse_target(parser, statement, "INTO");
    statement->assignments = parse_assignments(parser);
    parse_chosen_rows(parser, statement);
}

void parse_delete(tsql_parser *parser, tsql_statement *statement) {
    parse_target(parser, statement, "FROM");
    parse_chosen_rows(parser, statement);
}

static tsql_merge_action *parse_merge_action(tsql_parser *parser) {
    tsql_merge_action *action = NEW_NODE(parser, tsql_merge_action);
    if (parser_accept(parser, "NOT MATCHED BY SOURCE")) {
        action->when = TSQL_NOT_MATCHED_BY_SOURCE;
    } else if (*REQUIRE(parser, "MATCHED", "NOT MATCHED BY TARGET", "NOT MATCHED") == 'N') {
        action->when = TSQL_NOT_MATCHED_BY_TARGET;
    }
    action->condition = parser_accept(parser, "AND") ? parse_condition(parser) : NULL;
    parser_expect(parser, "THEN");
    if (action->when == TSQL_NOT_MATCHED_BY_TARGET) {
        parser_expect(parser, "INSERT");
        action->columns = parse_column_list(parser);
        if (*REQUIRE(parser, "VALUES", "DEFAULT VALUES") == 'V') {
            action->values = parse_list(parser);
        }
    } else if (*REQUIRE(parser, "UPDATE", "DELETE") == 'U') {
        action->then = TSQL_THEN_UPDATE;
        action->assignments = parse_assignments(parser);
    } else {
        action->then = TSQL_THEN_DELETE;
    }
    return action;
}

void parse_merge(tsql_parser *parser, tsql_statement *statement) {
    parse_target(parser, statement, "INTO");
    statement->text = parse_alias(parser);
    parser_expect(parser, "USING");
    statement->from = parse_from(parser);
    parser_expect(parser, "ON");
    statement->value = parse_condition(parser);
    parser_expect(parser, "WHEN");
    tsql_merge_action **tail = &statement->actions;
    do {
        LINK(tail, parse_merge_action(parser));
    } while (parser_accept(parser, "WHEN"));
    statement->output = parse_outputs(parser);
    parse_hints(parser, statement);
    if (!parser_at(parser, ";") && !parser_at(parser, ")")) {
        parser_fail_at(parser, parser_peek(parser, 0)->place, 10713,
                       "A MERGE statement must be terminated by a semi-colon (;).");
    }
}

// name [DEFAULT value] [field number | JSON path]
static tsql_column *parse_loaded_column(tsql_parser *parser) {
    tsql_column *column = NEW_NODE(parser, tsql_column);
    column->place = parser_peek(parser, 0)->place;
    column->name = parse_identifier(parser);
    column->fallback = parser_accept(parser, "DEFAULT") ? parse_value(parser) : NULL;
    parse_column_origin(parser, column);
    return column;
}

void parse_copy_into(tsql_parser *parser, tsql_statement *statement) {
    statement->name = parse_name(parser);
    if (parser_accept(parser, "(")) {
        statement->table = NEW_NODE(parser, tsql_table);
        tsql_column **tail = &statement->table->columns;
        do {
            LINK(tail, parse_loaded_column(parser));
        } while (parser_accept(parser, ","));
        parser_expect(parser, ")");
    }
    parser_expect(parser, "FROM");
    statement->value = parser_node(parser, TSQL_LIST, NULL);
    do {
        if (parser_peek(parser, 0)->kind != TOKEN_STRING) {
            parser_unexpected(parser, "a URL in quotes");
        }
        parser_add_argument(parser, statement->value, parse_primary(parser));
    } while (parser_accept(parser, ","));
    statement->options = parse_with_options(parser);
    parse_hints(parser, statement);
}

void parse_bulk_insert(tsql_parser *parser, tsql_statement *statement) {
    statement->name = parse_name(parser);
    parser_expect(parser, "FROM");
    statement->value = parse_primary(parser);
    statement->options = parse_with_options(parser);
}
