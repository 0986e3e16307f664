// Walks a syntax tree.
#include "tsql/tsql.h"

static void visit_all(tsql_expression *const *values, size_t count, const tsql_visitor *visitor) {
    for (size_t i = 0; i < count; i++) {
        tsql_visit_expression(values[i], visitor);
    }
}

static void visit_order(const tsql_order *order, const tsql_visitor *visitor) {
    for (; order; order = order->next) {
        tsql_visit_expression(order->value, visitor);
    }
}

static void visit_items(const tsql_item *item, const tsql_visitor *visitor) {
    for (; item; item = item->next) {
        tsql_visit_expression(item->value, visitor);
    }
}

void tsql_visit_expression(const tsql_expression *expression, const tsql_visitor *visitor) {
    if (!expression) {
        return;
    }
    if (visitor->expression) {
        visitor->expression(visitor->data, expression);
    }
    tsql_visit_expression(expression->operand, visitor);
    visit_all(expression->arguments, expression->count, visitor);
    tsql_visit_query(expression->query, visitor);
    visit_order(expression->within_group, visitor);
    if (expression->over) {
        visit_all(expression->over->partition, expression->over->partition_count, visitor);
        visit_order(expression->over->order, visitor);
    }
}

static void visit_source(const tsql_source *source, const tsql_visitor *visitor) {
    if (!source) {
        return;
    }
    if (visitor->source) {
        visitor->source(visitor->data, source);
    }
    visit_source(source->left, visitor);
    visit_source(source->right, visitor);
    tsql_visit_query(source->query, visitor);
    tsql_visit_expression(source->on, visitor);
    if (source->change) {
        tsql_visit_statement(source->change, visitor);
    }
    if (source->call) {
        visit_all(source->call->arguments, source->call->count, visitor);
    }
}

static void visit_common_tables(const tsql_common_table *table, const tsql_visitor *visitor) {
    for (; table; table = table->next) {
        tsql_visit_query(table->query, visitor);
    }
}

void tsql_visit_query(const tsql_query *query, const tsql_visitor *visitor) {
    if (!query) {
        return;
    }
    visit_common_tables(query->with, visitor);
    tsql_visit_query(query->left, visitor);
    tsql_visit_query(query->right, visitor);
    visit_all(query->rows, query->row_count, visitor);
    visit_items(query->items, visitor);
    visit_source(query->from, visitor);
    visit_all(query->groups, query->group_count, visitor);
    tsql_expression *const others[] = {query->top.count, query->where, query->having, query->offset,
                                       query->fetch};
    visit_all(others, ARRAY_LENGTH(others), visitor);
    visit_order(query->order, visitor);
}

static void visit_table(const tsql_table *table, const tsql_visitor *visitor) {
    for (const tsql_column *column = table ? table->columns : NULL; column; column = column->next) {
        tsql_visit_expression(column->computed, visitor);
    }
    for (const tsql_constraint *rule = table ? table->constraints : NULL; rule; rule = rule->next) {
        tsql_visit_expression(rule->value, visitor);
    }
}

static void visit_statements(const tsql_statement *statement, const tsql_visitor *visitor) {
    for (; statement; statement = statement->next) {
        tsql_visit_statement(statement, visitor);
    }
}

void tsql_visit_statement(const tsql_statement *statement, const tsql_visitor *visitor) {
    if (visitor->statement) {
        visitor->statement(visitor->data, statement);
    }
    visit_common_tables(statement->with, visitor);
    tsql_visit_expression(statement->top.count, visitor);
    tsql_visit_query(statement->query, visitor);
    visit_source(statement->from, visitor);
    tsql_visit_expression(statement->value, visitor);
    visit_items(statement->assignments, visitor);
    visit_table(statement->table, visitor);
    for (const tsql_output *output = statement->output; output; output = output->next) {
        visit_items(output->items, visitor);
    }
    for (const tsql_merge_action *action = statement->actions; action; action = action->next) {
        tsql_visit_expression(action->condition, visitor);
        visit_items(action->assignments, visitor);
        tsql_visit_expression(action->values, visitor);
    }
    for (const tsql_variable *variable = statement->variables; variable;
         variable = variable->next) {
        tsql_visit_expression(variable->value, visitor);
        visit_table(variable->table, visitor);
    }
    for (const tsql_argument *argument = statement->arguments; argument;
         argument = argument->next) {
        tsql_visit_expression(argument->value, visitor);
    }
    visit_statements(statement->body, visitor);
    visit_statements(statement->otherwise, visitor);
}
