// Statements that read and change rows.
#include "tsql/parser.h"

void tsql_read_hints(tsql_parser *parser, tsql_statement *statement) {
    if (!tsql_accept(parser, "OPTION (")) {
        return;
    }
    tsql_option **tail = &statement->options;
    while (*tail) {
        tail = &(*tail)->next;
    }
    do {
        if (tsql_accept(parser, "OPTIMIZE FOR")) {
            tsql_accept(parser, "UNKNOWN");
            tsql_skip_brackets(parser);
        } else {
            *tail = tsql_read_options(parser);
        }
    } while (tsql_accept(parser, ","));
    tsql_expect(parser, ")");
}

void tsql_read_select(tsql_parser *parser, tsql_statement *statement) {
    statement->query = tsql_read_query_into(parser, &statement->name);
    tsql_read_hints(parser, statement);
}

static tsql_output *read_outputs(tsql_parser *parser) {
    tsql_output *first = NULL;
    tsql_output **tail = &first;
    while (tsql_accept(parser, "OUTPUT")) {
        tsql_output *output = NEW_NODE(parser, tsql_output);
        output->items = tsql_read_items(parser);
        if (tsql_accept(parser, "INTO")) {
            output->into = tsql_read_table_name(parser);
            output->columns = tsql_read_column_list(parser);
        }
        LINK(tail, output);
    }
    return first;
}

static void read_target(tsql_parser *parser, tsql_statement *statement, const char *filler) {
    statement->text = NULL;
    statement->top = tsql_read_top(parser);
    tsql_accept(parser, filler);
    statement->name = tsql_read_table_name(parser);
    tsql_read_table_hints(parser);
}

void tsql_read_insert(tsql_parser *parser, tsql_statement *statement) {
    read_target(parser, statement, "INTO");
    statement->columns = tsql_read_column_list(parser);
    statement->output = read_outputs(parser);
    if (tsql_at(parser, "EXEC") || tsql_at(parser, "EXECUTE")) {
        statement->body = tsql_read_statement(parser);
    } else if (!tsql_accept(parser, "DEFAULT VALUES")) {
        statement->query = tsql_read_query(parser);
        tsql_read_hints(parser, statement);
    }
}

// column "=" value | @variable "=" [column "="] value
static tsql_item *read_assignment(tsql_parser *parser) {
    tsql_item *item = NEW_NODE(parser, tsql_item);
    tsql_expression *target = tsql_read_primary(parser);
    if (target->kind != TSQL_COLUMN && target->kind != TSQL_VARIABLE) {
        tsql_fail_at(parser, target->place, 102, "Incorrect syntax: SET needs a column here.");
    }
    item->value = tsql_read_assigned_value(parser, target);
    item->variable = target->kind == TSQL_VARIABLE ? target->text : NULL;
    item->column = target->kind == TSQL_COLUMN ? target : NULL;
    if (item->variable && item->value->kind == TSQL_COLUMN && tsql_assigns(tsql_peek(parser, 0))) {
        item->column = item->value;
        item->value = tsql_read_assigned_value(parser, item->column);
    }
    return item;
}

static tsql_item *read_assignments(tsql_parser *parser) {
    tsql_item *first = NULL;
    tsql_item **tail = &first;
    tsql_expect(parser, "SET");
    do {
        LINK(tail, read_assignment(parser));
    } while (tsql_accept(parser, ","));
    return first;
}

static void read_chosen_rows(tsql_parser *parser, tsql_statement *statement) {
    statement->output = read_outputs(parser);
    statement->from = tsql_accept(parser, "FROM") ? tsql_read_from(parser) : NULL;
    if (tsql_accept(parser, "WHERE CURRENT OF")) {
        statement->text = tsql_read_identifier_or_variable(parser);
    } else if (tsql_accept(parser, "WHERE")) {
        statement->value = tsql_read_condition(parser);
    }
    tsql_read_hints(parser, statement);
}

void tsql_read_update(tsql_parser *parser, tsql_statement *statement) {
    read_target(parser, statement, "INTO");
    statement->assignments = read_assignments(parser);
    read_chosen_rows(parser, statement);
}

void tsql_read_delete(tsql_parser *parser, tsql_statement *statement) {
    read_target(parser, statement, "FROM");
    read_chosen_rows(parser, statement);
}

static tsql_merge_action *read_merge_action(tsql_parser *parser) {
    tsql_merge_action *action = NEW_NODE(parser, tsql_merge_action);
    if (tsql_accept(parser, "NOT MATCHED BY SOURCE")) {
        action->when = TSQL_NOT_MATCHED_BY_SOURCE;
    } else if (*REQUIRE(parser, "MATCHED", "NOT MATCHED BY TARGET", "NOT MATCHED") == 'N') {
        action->when = TSQL_NOT_MATCHED_BY_TARGET;
    }
    action->condition = tsql_accept(parser, "AND") ? tsql_read_condition(parser) : NULL;
    tsql_expect(parser, "THEN");
    if (action->when == TSQL_NOT_MATCHED_BY_TARGET) {
        tsql_expect(parser, "INSERT");
        action->columns = tsql_read_column_list(parser);
        if (*REQUIRE(parser, "VALUES", "DEFAULT VALUES") == 'V') {
            action->values = tsql_read_list(parser);
        }
    } else if (*REQUIRE(parser, "UPDATE", "DELETE") == 'U') {
        action->then = TSQL_THEN_UPDATE;
        action->assignments = read_assignments(parser);
    } else {
        action->then = TSQL_THEN_DELETE;
    }
    return action;
}

void tsql_read_merge(tsql_parser *parser, tsql_statement *statement) {
    read_target(parser, statement, "INTO");
    statement->text = tsql_read_alias(parser);
    tsql_expect(parser, "USING");
    statement->from = tsql_read_from(parser);
    tsql_expect(parser, "ON");
    statement->value = tsql_read_condition(parser);
    tsql_expect(parser, "WHEN");
    tsql_merge_action **tail = &statement->actions;
    do {
        LINK(tail, read_merge_action(parser));
    } while (tsql_accept(parser, "WHEN"));
    statement->output = read_outputs(parser);
    tsql_read_hints(parser, statement);
    if (!tsql_at(parser, ";") && !tsql_at(parser, ")")) {
        tsql_fail_at(parser, tsql_peek(parser, 0)->place, 10713,
                     "A MERGE statement must be terminated by a semi-colon (;).");
    }
}

// name [DEFAULT value] [field number | JSON path]
static tsql_column *read_loaded_column(tsql_parser *parser) {
    tsql_column *column = NEW_NODE(parser, tsql_column);
    column->place = tsql_peek(parser, 0)->place;
    column->name = tsql_read_identifier(parser);
    column->fallback = tsql_accept(parser, "DEFAULT") ? tsql_read_value(parser) : NULL;
    tsql_read_column_origin(parser, column);
    return column;
}

void tsql_read_copy_into(tsql_parser *parser, tsql_statement *statement) {
    statement->name = tsql_read_name(parser);
    if (tsql_accept(parser, "(")) {
        statement->table = NEW_NODE(parser, tsql_table);
        tsql_column **tail = &statement->table->columns;
        do {
            LINK(tail, read_loaded_column(parser));
        } while (tsql_accept(parser, ","));
        tsql_expect(parser, ")");
    }
    tsql_expect(parser, "FROM");
    statement->value = tsql_new_node(parser, TSQL_LIST, NULL);
    do {
        if (tsql_peek(parser, 0)->kind != TOKEN_STRING) {
            tsql_unexpected(parser, "a URL in quotes");
        }
        tsql_add_argument(parser, statement->value, tsql_read_primary(parser));
    } while (tsql_accept(parser, ","));
    statement->options = tsql_read_with_options(parser);
    tsql_read_hints(parser, statement);
}

void tsql_read_bulk_insert(tsql_parser *parser, tsql_statement *statement) {
    statement->name = tsql_read_name(parser);
    tsql_expect(parser, "FROM");
    statement->value = tsql_read_primary(parser);
    statement->options = tsql_read_with_options(parser);
}
