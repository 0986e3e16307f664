// What an error ends: its statement, its procedure or its batch. THROW and RAISERROR.
#include "warehouse/deploy/deploy.h"
#include "warehouse/procedure/procedure.h"

#include <string.h>

enum { USER_ERROR = 50000, MOST_RAISE_ARGUMENTS = 20, HIGHEST_INFORMATION = 10 };

static bool is_among(int number, const int *numbers, size_t count) {
    while (count > 0 && numbers[count - 1] != number) {
        count--;
    }
    return count > 0;
}

// A server finds these when it compiles. They end their frame, and no TRY of that frame sees them.
static bool is_of_compilation(const weft_error *err) {
    static const int numbers[] = {102, 107, 134, 137,  195,  205,  206,  207,  208,  209, 213,
                                  257, 402, 529, 1087, 2715, 4104, 4121, 8117, 8120, 8155};
    return err->code == WEFT_SYNTAX || is_among(err->server.number, numbers, ARRAY_LENGTH(numbers));
}

static bool ends_batch(const weft_error *err) {
    static const int numbers[] = {217, 235, 241, 244, 245, 248, 293, 295, 3609, 3930, 8114, 8169};
    return is_among(err->server.number, numbers, ARRAY_LENGTH(numbers));
}

// A script must not swallow what weft cannot do, nor a cancel or a failing disk.
static bool belongs_to_tsql(const weft_error *err) {
    return err->server.number != 0 && err->code != WEFT_UNSUPPORTED && err->code != WEFT_UNBOUND;
}

// DuckDB has no savepoints, so it cannot take back one statement of a transaction.
static void spoil_transaction(warehouse_session *session, weft_error *err) {
    if (session->procedures->trying > 0 && belongs_to_tsql(err)) {
        session->doomed = true;
        return;
    }
    warehouse_roll_back(session);
    if (!session->settings.transaction_abort) {
        error_context(err, "so the transaction was rolled back: inside one, weft behaves as "
                           "SET XACT_ABORT ON");
    }
}

static bool is_raised(const tsql_statement *statement, const weft_error *err) {
    return statement->kind == TSQL_RAISE && err->server.number == USER_ERROR;
}

// These fail before they have written anything.
static bool leaves_transaction(const warehouse_session *session, const tsql_statement *statement,
                               const weft_error *err) {
    return !session->settings.transaction_abort &&
           (is_raised(statement, err) || statement->kind == TSQL_THROW);
}

void error_settle(warehouse_session *session, const tsql_statement *statement, weft_error *err) {
    const procedure_frame *frame = (procedure_frame *)session->frame;
    const catalog_object *module = frame->base.module;
    struct procedure_state *state = session->procedures;
    if (err->server.line == 0) {
        err->server.line = statement->place.line;
        err->server.procedure = module ? g_intern_string(module->name) : NULL;
    }
    if (frame->file) {
        error_at(err, frame->file, statement->place.line, 0);
    }
    if (err->server.number == 208 || err->server.number == 2812 || err->server.number == 4121) {
        deploy_explain_absence(session, err);
    }
    state->failed_depth = frame->base.depth;
    state->is_failing = true;
    state->failed_kind = statement->kind;
    session->last_error = err->server.number;
    session->row_count = 0;
    bool was_in_transaction = session->transaction_count > 0;
    if (was_in_transaction && !leaves_transaction(session, statement, err)) {
        spoil_transaction(session, err);
    }
    bool is_strict = was_in_transaction || session->settings.transaction_abort ||
                     session->flavour == WAREHOUSE_SYNAPSE || statement->kind == TSQL_THROW ||
                     ends_batch(err) || (module && module->kind == CATALOG_FUNCTION);
    state->reach = is_raised(statement, err)            ? ENDS_STATEMENT
                   : is_strict || !belongs_to_tsql(err) ? ENDS_BATCH
                   : is_of_compilation(err)             ? ENDS_FRAME
                                                        : ENDS_STATEMENT;
}

bool error_is_caught(const warehouse_session *session, const weft_error *err) {
    struct procedure_state *state = session->procedures;
    bool is_own = state->failed_depth == session->frame->depth &&
                  state->failed_kind != TSQL_EXECUTE && state->failed_kind != TSQL_THROW &&
                  err->server.number < USER_ERROR;
    bool is_caught = belongs_to_tsql(err) && !(is_own && is_of_compilation(err));
    state->is_failing = !is_caught;
    return is_caught;
}

weft_status error_pass(warehouse_session *session, const tsql_statement *statement,
                       weft_error *err) {
    struct procedure_state *state = session->procedures;
    if (!state->is_failing) {
        error_settle(session, statement, err);
    }
    bool has_left_frame =
        state->failed_depth > session->frame->depth || state->failed_kind == TSQL_EXECUTE;
    if (state->trying > 0 || state->reach == ENDS_BATCH ||
        (state->reach == ENDS_FRAME && !has_left_frame)) {
        return err->code;
    }
    state->is_failing = false;
    if (state->reported.code == WEFT_OK) {
        error_move(&state->reported, err);
    }
    error_clear(err);
    return WEFT_OK;
}

weft_status error_present(weft_error *err) {
    const server_error *server = &err->server;
    g_autoptr(GString) heading = g_string_new(NULL);
    if (server->number) {
        g_string_printf(heading, "Msg %d, Level %d, State %d, ", server->number, server->severity,
                        server->state);
    }
    if (server->procedure) {
        g_string_append_printf(heading, "Procedure %s, ", server->procedure);
    }
    if (server->line) {
        g_string_append_printf(heading, "Line %d, ", server->line);
    }
    if (heading->len > 0) {
        g_autofree char *bare = err->message;
        err->message = g_strdup_printf("%.*s: %s", (int)heading->len - 2, heading->str, bare);
    }
    return err->code;
}

weft_status procedure_throw(statement_run *run, weft_error *err) {
    const tsql_argument *first = run->syntax->arguments;
    if (!first) {
        return run->session->caught
                   ? error_copy(err, &run->session->caught->error)
                   : tsql_error(err, WEFT_INVALID, 10704,
                                "To rethrow an error, a THROW statement must be used inside a "
                                "CATCH block.");
    }
    if (!first->next || !first->next->next || first->next->next->next) {
        return tsql_error(err, WEFT_SYNTAX, 102, "THROW takes a number, a message and a state.");
    }
    int64_t number = 0;
    int64_t state = 1;
    const char *message = NULL;
    TRY(statement_integer(run, first->value, &number, err));
    TRY(statement_text(run, first->next->value, &message, err));
    TRY(statement_integer(run, first->next->next->value, &state, err));
    if (number < USER_ERROR || number > INT32_MAX) {
        return tsql_error(err, WEFT_INVALID, 35100,
                          "Error number %" G_GINT64_FORMAT " in the THROW statement is outside the "
                          "valid range. Specify an error number in the valid range of 50000 to "
                          "2147483647.",
                          number);
    }
    tsql_error(err, WEFT_FAILED, (int)number, "%s", message ? message : "");
    err->server.state = (uint8_t)state;
    return err->code;
}

weft_status procedure_raise(statement_run *run, weft_error *err) {
    tsql_value values[3 + MOST_RAISE_ARGUMENTS];
    size_t count = 0;
    const tsql_argument *argument = run->syntax->arguments;
    for (; argument && count < ARRAY_LENGTH(values); argument = argument->next) {
        TRY(statement_evaluate(run, argument->value, &values[count++], err));
    }
    if (count < 3 || argument) {
        return tsql_error(err, WEFT_SYNTAX, 2747,
                          "RAISERROR takes a message, a severity, a state and at most 20 values.");
    }
    const char *format = NULL;
    int64_t severity = 0;
    int64_t state = 1;
    TRY(value_as_text(run, values[0], &format, err));
    TRY(value_as_integer(run, values[1], &severity, err));
    TRY(value_as_integer(run, values[2], &state, err));
    if (format && !tsql_value_has_bytes(values[0])) {
        return tsql_error(err, WEFT_FAILED, 18054,
                          "Error %s was raised, but no message with that error number was found "
                          "in sys.messages.",
                          format);
    }
    g_autoptr(GString) message = g_string_new(NULL);
    scalar_format_message(message, format ? format : "", values + 3, count - 3);
    if (severity <= HIGHEST_INFORMATION) {
        session_say(run->session, message->str);
        return WEFT_OK;
    }
    tsql_error(err, WEFT_FAILED, USER_ERROR, "%s", message->str);
    err->server.severity = (int32_t)MIN(severity, 25);
    err->server.state = state < 0 ? 1 : (uint8_t)state;
    return err->code;
}
