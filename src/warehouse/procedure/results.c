// Where results go: to the client, or into the table of an INSERT.
#include "base/relay.h"
#include "warehouse/procedure/procedure.h"

static weft_status discard(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const record_batch *batch,
                           G_GNUC_UNUSED bool *stop, G_GNUC_UNUSED weft_error *err) {
    return WEFT_OK;
}

weft_status procedure_send_rows(statement_run *run, const bound_query *query, weft_error *err) {
    warehouse_session *session = run->session;
    const warehouse_client *client = session->client;
    if (session->procedures->capture) {
        row_buffer *buffer = NULL;
        TRY(row_buffer_fill(run, query, &buffer, err));
        g_ptr_array_add(session->procedures->capture, buffer);
        return WEFT_OK;
    }
    g_autoptr(row_reader) rows = NULL;
    TRY(query_export(run, query, client && client->for_display, &rows, err));
    rows_relay counter = rows_relay_of(rows, rows->schema, NULL);
    TRY(client && client->rows ? client->rows(client->data, &counter.base, err) : WEFT_OK);
    TRY(rows_each(&counter.base, session->task, discard, NULL, err));
    session->row_count = counter.count;
    return WEFT_OK;
}

bool procedure_assigns(const tsql_query *query) {
    for (const tsql_item *item = query->items; item; item = item->next) {
        if (item->variable) {
            return true;
        }
    }
    return false;
}

weft_status procedure_select(statement_run *run, weft_error *err) {
    if (procedure_assigns(run->syntax->query)) {
        return procedure_assign_selected(run, err);
    }
    bound_query query;
    TRY(bind_query(&(binder_scope){run}, run->syntax->query, &query, err));
    return procedure_send_rows(run, &query, err);
}

// Runs a statement inside another, and gives the results that it would have sent.
static weft_status capture_results(statement_run *run, const tsql_statement *inner,
                                   const GPtrArray **out, weft_error *err) {
    struct procedure_state *state = run->session->procedures;
    g_autoptr(statement_run) inner_run = NULL;
    TRY(statement_begin(run->session, inner, &inner_run, err));
    GPtrArray *outer = state->capture;
    *out = state->capture =
        statement_keep(run, g_ptr_array_new_with_free_func((GDestroyNotify)row_buffer_free),
                       (GDestroyNotify)g_ptr_array_unref);
    weft_status status = procedure_dispatch(inner_run, err);
    state->capture = outer;
    return status;
}

weft_status procedure_insert_results(statement_run *run, weft_error *err) {
    warehouse_session *session = run->session;
    if (session->procedures->capture) {
        return tsql_error(err, WEFT_INVALID, 8164, "An INSERT EXEC statement cannot be nested.");
    }
    const GPtrArray *results = NULL;
    TRY(capture_results(run, run->syntax->body, &results, err));
    if (session->transaction_count == 0) {
        return tsql_error(err, WEFT_INVALID, 3915,
                          "Cannot use the ROLLBACK statement within an INSERT-EXEC statement.");
    }
    int64_t count = 0;
    for (guint i = 0; i < results->len; i++) {
        const catalog_object *table = NULL;
        TRY(bind_object(&(binder_scope){run}, &run->syntax->name, &table, err));
        if (!table) {
            return tsql_error(err, WEFT_NOT_FOUND, 208, "Invalid object name '%s'.",
                              tsql_name_text(&run->syntax->name, run->memory));
        }
        bound_query rows = row_buffer_as_query(run, results->pdata[i]);
        TRY(modify_insert_query(run, table, run->syntax->columns, &rows, err));
        count += session->row_count;
    }
    session->row_count = count;
    return WEFT_OK;
}

weft_status procedure_bind_change(const binder_scope *scope, const tsql_statement *change,
                                  bound_query *out, weft_error *err) {
    statement_run *run = scope->run;
    const GPtrArray *results = NULL;
    if (run->syntax->kind != TSQL_INSERT || scope->module || !change->output) {
        return tsql_error(err, WEFT_INVALID, 10716,
                          "A nested INSERT, UPDATE, DELETE, or MERGE statement must have an OUTPUT "
                          "clause, and be the source of an INSERT statement.");
    }
    tsql_statement inner = *change;
    inner.with = run->syntax->with;
    TRY(capture_results(run, &inner, &results, err));
    if (results->len != 1) {
        return tsql_error(err, WEFT_INVALID, 10720,
                          "An OUTPUT INTO clause is not allowed in a nested statement.");
    }
    *out = row_buffer_as_query(run, results->pdata[0]);
    return WEFT_OK;
}
