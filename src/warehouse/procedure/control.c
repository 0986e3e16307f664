// The flow of control: blocks, branches, loops, jumps and TRY.
#include "warehouse/procedure/procedure.h"

static procedure_frame *running(const warehouse_session *session) {
    return (procedure_frame *)session->frame;
}

static weft_status run_list(warehouse_session *session, const tsql_statement *first,
                            const tsql_statement *end, weft_error *err);
static bool holds_label(const tsql_statement *statement, const char *label);

static const tsql_statement *find_label(const tsql_statement *first, const char *label) {
    while (first && !holds_label(first, label)) {
        first = first->next;
    }
    return first;
}

static bool holds_label(const tsql_statement *statement, const char *label) {
    return statement->kind == TSQL_LABEL
               ? g_ascii_strcasecmp(statement->text, label) == 0
               : statement->kind >= TSQL_BLOCK && (find_label(statement->body, label) ||
                                                   find_label(statement->otherwise, label));
}

// A jump into a branch or a loop skips its test.
static weft_status test(warehouse_session *session, const tsql_statement *statement, bool *holds,
                        weft_error *err) {
    const procedure_frame *frame = running(session);
    if (frame->flow == FLOW_GOTO) {
        *holds = find_label(statement->body, frame->label);
        return WEFT_OK;
    }
    g_autoptr(statement_run) run = NULL;
    tsql_value value;
    TRY(statement_begin(session, statement, &run, err));
    TRY(statement_evaluate(run, statement->value, &value, err));
    *holds = !value.is_null && value.integer;
    session->row_count = session->last_error = 0;
    return WEFT_OK;
}

static weft_status run_if(warehouse_session *session, const tsql_statement *statement,
                          weft_error *err) {
    bool holds = false;
    TRY(test(session, statement, &holds, err));
    return run_list(session, holds ? statement->body : statement->otherwise, NULL, err);
}

static weft_status run_while(warehouse_session *session, const tsql_statement *statement,
                             weft_error *err) {
    procedure_frame *frame = running(session);
    for (bool holds = true; holds;) {
        TRY(test(session, statement, &holds, err));
        TRY(holds ? run_list(session, statement->body, NULL, err) : WEFT_OK);
        holds = holds && (frame->flow == FLOW_ON || frame->flow == FLOW_CONTINUE);
        if (frame->flow == FLOW_BREAK || frame->flow == FLOW_CONTINUE) {
            frame->flow = FLOW_ON;
        }
    }
    return WEFT_OK;
}

static weft_status run_try(warehouse_session *session, const tsql_statement *statement,
                           weft_error *err) {
    session->procedures->trying++;
    weft_status status = run_list(session, statement->body, NULL, err);
    session->procedures->trying--;
    if (status == WEFT_OK || !error_is_caught(session, err)) {
        return status;
    }
    warehouse_caught caught = {.outer = (warehouse_caught *)session->caught};
    error_move(&caught.error, err);
    session->caught = &caught;
    status = run_list(session, statement->otherwise, NULL, err);
    session->caught = caught.outer;
    error_clear(&caught.error);
    return status;
}

static weft_status run_simple(warehouse_session *session, const tsql_statement *statement,
                              weft_error *err) {
    g_autoptr(statement_run) run = NULL;
    TRY(statement_begin(session, statement, &run, err));
    return procedure_dispatch(run, err);
}

static weft_status run_statement(warehouse_session *session, const tsql_statement *statement,
                                 weft_error *err) {
    procedure_frame *frame = running(session);
    switch (statement->kind) {
    case TSQL_BLOCK:
        return run_list(session, statement->body, NULL, err);
    case TSQL_IF:
        return run_if(session, statement, err);
    case TSQL_WHILE:
        return run_while(session, statement, err);
    case TSQL_TRY:
        return run_try(session, statement, err);
    case TSQL_BREAK:
    case TSQL_CONTINUE:
        frame->flow = statement->kind == TSQL_BREAK ? FLOW_BREAK : FLOW_CONTINUE;
        return WEFT_OK;
    case TSQL_GOTO:
        frame->flow = FLOW_GOTO;
        frame->label = statement->text;
        return task_check(session->task, err);
    case TSQL_LABEL:
        frame->flow = FLOW_ON;
        return WEFT_OK;
    default:
        return run_simple(session, statement, err);
    }
}

static weft_status run_list(warehouse_session *session, const tsql_statement *first,
                            const tsql_statement *end, weft_error *err) {
    const procedure_frame *frame = running(session);
    for (const tsql_statement *statement = first;; statement = statement->next) {
        if (frame->flow == FLOW_GOTO) {
            statement = find_label(first, frame->label);
        } else if (frame->flow != FLOW_ON) {
            return WEFT_OK;
        }
        if (!statement || statement == end) {
            return WEFT_OK;
        }
        if (run_statement(session, statement, err) != WEFT_OK) {
            TRY(error_pass(session, statement, err));
        }
    }
}

weft_status procedure_run_body(warehouse_session *session, const tsql_statement *body,
                               const tsql_statement *end, weft_error *err) {
    const procedure_frame *frame = running(session);
    TRY(frame_declare_all(session, body, err));
    TRY(run_list(session, body, end, err));
    if (frame->flow == FLOW_GOTO) {
        return tsql_error(err, WEFT_INVALID, 133,
                          "A GOTO statement references the label '%s' but the label has not been "
                          "declared.",
                          frame->label);
    }
    if (frame->flow == FLOW_BREAK || frame->flow == FLOW_CONTINUE) {
        return tsql_error(err, WEFT_INVALID, 135,
                          "Cannot use BREAK or CONTINUE outside the scope of a WHILE statement.");
    }
    return WEFT_OK;
}
