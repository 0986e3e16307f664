// SELECT @a = ..., which assigns for each row in turn.
//
// An item may read a variable that the statement assigns, as in SELECT @list += name. The query
// then selects only the parts of the items that read none, and the rest is computed row by row.
#include "warehouse/procedure/procedure.h"

#include <string.h>

typedef struct {
    statement_run *run;
    const tsql_item *assignments;
    tsql_item *parts; // What the query selects. Each goes to the variable that part_name gives.
    tsql_item **tail;
    size_t part_count;
    bool found;
} assignment_split;

static const char *part_name(statement_run *run, size_t index) {
    return statement_print(run, "@ %zu", index);
}

static void note_assigned(void *data, const tsql_expression *node) {
    assignment_split *split = data;
    for (const tsql_item *item = split->assignments; item; item = item->next) {
        split->found |=
            node->kind == TSQL_VARIABLE && names_match(node->text, item->variable, MATCH_ANY_CASE);
    }
}

static bool reads_assigned(assignment_split *split, const tsql_expression *node) {
    split->found = false;
    tsql_visit_expression(node, &(tsql_visitor){.expression = note_assigned, .data = split});
    return split->found;
}

static tsql_expression *select_part(assignment_split *split, tsql_expression *value) {
    statement_run *run = split->run;
    *split->tail = ARENA_NEW(run->memory, tsql_item, 1);
    (*split->tail)->value = value;
    split->tail = &(*split->tail)->next;
    tsql_expression *variable = ARENA_NEW(run->memory, tsql_expression, 1);
    *variable =
        (tsql_expression){TSQL_VARIABLE, value->place, .text = part_name(run, split->part_count++)};
    return variable;
}

static tsql_expression *split_expression(assignment_split *split, tsql_expression *node) {
    bool is_whole =
        node->query || node->over || (node->kind == TSQL_CALL && bind_is_aggregate(node));
    if (node->kind <= TSQL_VARIABLE) {
        return node;
    }
    if (node->kind < TSQL_COMPARE && (is_whole || !reads_assigned(split, node))) {
        return select_part(split, node);
    }
    arena *memory = split->run->memory;
    tsql_expression *copy = (void *)arena_copy(memory, node, sizeof *node);
    copy->arguments = ARENA_NEW(memory, tsql_expression *, node->count);
    copy->operand = node->operand ? split_expression(split, node->operand) : NULL;
    bool has_date_part = node->kind == TSQL_CALL && g_str_has_prefix(node->text, "DATE") &&
                         node->count > 1 && !strstr(node->text, "FROMPARTS");
    for (size_t i = 0; i < node->count; i++) {
        copy->arguments[i] = i == 0 && has_date_part ? node->arguments[i]
                                                     : split_expression(split, node->arguments[i]);
    }
    return copy;
}

static weft_status assign_items(warehouse_session *session, const tsql_statement *statement,
                                const tsql_item *items, weft_error *err) {
    g_autoptr(statement_run) run = NULL;
    TRY(statement_begin(session, statement, &run, err));
    for (const tsql_item *item = items; item; item = item->next) {
        tsql_value value;
        TRY(statement_evaluate(run, item->value, &value, err));
        TRY(session_assign(run, item->variable, value, err));
    }
    return WEFT_OK;
}

static weft_status assign_each_row(statement_run *run, tsql_query query, weft_error *err) {
    assignment_split split = {run, query.items, .tail = &split.parts};
    tsql_item *items = NULL;
    tsql_item **tail = &items;
    for (const tsql_item *item = query.items; item; item = item->next, tail = &(*tail)->next) {
        *tail = ARENA_NEW(run->memory, tsql_item, 1);
        **tail = (tsql_item){split_expression(&split, item->value), .variable = item->variable};
    }
    tsql_expression filler = {TSQL_NUMBER, .text = "1"}; // A query needs a column.
    select_part(&split, &filler);
    query.items = split.parts;
    bound_query bound;
    g_autoptr(row_buffer) rows = NULL;
    TRY(bind_query(&(binder_scope){run}, &query, &bound, err));
    TRY(row_buffer_fill(run, &bound, &rows, err));
    const char **names = ARENA_NEW(run->memory, const char *, split.part_count);
    for (size_t i = 0; i < split.part_count; i++) {
        frame_add_variable(frame_of(run), names[i] = part_name(run, i), rows->types[i]);
    }
    for (size_t row = 0; row < rows->rows.rows; row++) {
        for (size_t i = 0; i < split.part_count; i++) {
            TRY(session_assign(run, names[i], row_buffer_value(rows, row, i), err));
        }
        TRY(assign_items(run->session, run->syntax, items, err));
    }
    run->session->row_count = (int64_t)rows->rows.rows;
    return WEFT_OK;
}

static weft_status assign_last_row(statement_run *run, const tsql_query *query, weft_error *err) {
    bound_query bound;
    g_autoptr(row_buffer) rows = NULL;
    TRY(bind_query(&(binder_scope){run}, query, &bound, err));
    TRY(row_buffer_fill(run, &bound, &rows, err));
    size_t column = 0;
    for (const tsql_item *item = query->items; item && rows->rows.rows > 0; item = item->next) {
        TRY(session_assign(run, item->variable,
                           row_buffer_value(rows, rows->rows.rows - 1, column++), err));
    }
    return WEFT_OK;
}

static void note_aggregate(void *found, const tsql_expression *node) {
    *(bool *)found |= node->kind == TSQL_CALL && bind_is_aggregate(node);
}

weft_status procedure_assign_selected(statement_run *run, weft_error *err) {
    const tsql_query *query = run->syntax->query;
    for (const tsql_item *item = query->items; item; item = item->next) {
        if (!item->variable) {
            return tsql_error(err, WEFT_SYNTAX, 141,
                              "A SELECT statement that assigns a value to a variable must not be "
                              "combined with data-retrieval operations.");
        }
    }
    bool needs_query = query->from || query->where || query->having || query->with ||
                       query->top.count || query->format;
    bool accumulates = false;
    for (const tsql_item *item = query->items; item; item = item->next) {
        tsql_visit_expression(item->value,
                              &(tsql_visitor){.expression = note_aggregate, .data = &needs_query});
        accumulates |= reads_assigned(&(assignment_split){run, query->items}, item->value);
    }
    if (needs_query) {
        return accumulates ? assign_each_row(run, *query, err) : assign_last_row(run, query, err);
    }
    TRY(assign_items(run->session, run->syntax, query->items, err));
    run->session->row_count = 1;
    return WEFT_OK;
}
