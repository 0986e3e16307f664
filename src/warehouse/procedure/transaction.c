// BEGIN, COMMIT, ROLLBACK and SAVE, and the transaction that a lone statement is given.
#include "warehouse/procedure/procedure.h"

static void forget_transaction(warehouse_session *session) {
    struct procedure_state *state = session->procedures;
    session->transaction_count = 0;
    session->doomed = false;
    state->writes = 0;
    g_clear_pointer(&state->transaction_name, g_free);
    g_hash_table_remove_all(state->savepoints);
}

void warehouse_roll_back(warehouse_session *session) {
    store_rollback(session->store);
    forget_transaction(session);
}

static weft_status require_healthy(const warehouse_session *session, weft_error *err) {
    if (session->doomed) {
        tsql_error(err, WEFT_FAILED, 3930,
                   "The current transaction cannot be committed and cannot support operations "
                   "that write to the log file. Roll back the transaction.");
        return error_hint(err, "inside a transaction, weft behaves as SET XACT_ABORT ON");
    }
    return WEFT_OK;
}

static weft_status read_name(statement_run *run, const char **out, weft_error *err) {
    const char *name = *out = run->syntax->text;
    tsql_expression variable = {TSQL_VARIABLE, .text = name};
    return name && *name == '@' ? statement_text(run, &variable, out, err) : WEFT_OK;
}

weft_status transaction_begin(statement_run *run, weft_error *err) {
    warehouse_session *session = run->session;
    const char *name = NULL;
    TRY(read_name(run, &name, err));
    // The turn to write stands for the locks that hints such as UPDLOCK would take.
    TRY(store_begin(session->store, false, err));
    if (session->transaction_count++ == 0) {
        session->procedures->transaction_name = g_strdup(name);
    }
    return WEFT_OK;
}

static weft_status commit_one_level(warehouse_session *session, weft_error *err) {
    TRY(require_healthy(session, err));
    if (--session->transaction_count > 0) {
        return WEFT_OK;
    }
    forget_transaction(session);
    return store_commit(session->store, err);
}

weft_status transaction_commit(statement_run *run, weft_error *err) {
    return run->session->transaction_count > 0
               ? commit_one_level(run->session, err)
               : tsql_error(err, WEFT_INVALID, 3902,
                            "The COMMIT TRANSACTION request has no corresponding BEGIN "
                            "TRANSACTION.");
}

// DuckDB has no savepoints. One can be honoured only where all or none of the writes follow it.
static weft_status return_to_savepoint(warehouse_session *session, const char *name, int64_t writes,
                                       weft_error *err) {
    struct procedure_state *state = session->procedures;
    if (writes > 0 && (writes != state->writes || session->doomed)) {
        return error_set(err, WEFT_UNSUPPORTED,
                         "weft cannot roll back to the savepoint '%s', which has changes both "
                         "before and after it",
                         name);
    }
    if (writes > 0) {
        return WEFT_OK;
    }
    store_rollback(session->store);
    state->writes = 0;
    session->doomed = false;
    return store_begin(session->store, true, err);
}

weft_status transaction_rollback(statement_run *run, weft_error *err) {
    warehouse_session *session = run->session;
    const char *name = NULL;
    void *writes = NULL;
    TRY(read_name(run, &name, err));
    if (session->transaction_count == 0) {
        return tsql_error(err, WEFT_INVALID, 3903,
                          "The ROLLBACK TRANSACTION request has no corresponding BEGIN "
                          "TRANSACTION.");
    }
    if (name &&
        g_hash_table_lookup_extended(session->procedures->savepoints, name, NULL, &writes)) {
        return return_to_savepoint(session, name, (int64_t)GPOINTER_TO_SIZE(writes), err);
    }
    if (name && g_strcmp0(name, session->procedures->transaction_name) != 0) {
        return tsql_error(err, WEFT_INVALID, 6401,
                          "Cannot roll back %s. No transaction or savepoint of that name was "
                          "found.",
                          name);
    }
    warehouse_roll_back(session);
    return WEFT_OK;
}

weft_status transaction_save(statement_run *run, weft_error *err) {
    const struct procedure_state *state = run->session->procedures;
    const char *name = NULL;
    TRY(read_name(run, &name, err));
    if (run->session->transaction_count == 0 || !name) {
        return tsql_error(err, WEFT_INVALID, 628,
                          "Cannot issue SAVE TRANSACTION without a name or an active transaction.");
    }
    g_hash_table_replace(state->savepoints, g_strdup(name), GSIZE_TO_POINTER(state->writes));
    return WEFT_OK;
}

weft_status transaction_write(statement_run *run, statement_function *write, weft_error *err) {
    warehouse_session *session = run->session;
    const char *target = run->syntax->name.object;
    bool is_variable = target && *target == '@';
    if (session->transaction_count > 0) {
        TRY(is_variable ? WEFT_OK : require_healthy(session, err));
        weft_status status = write(run, err);
        session->procedures->writes += !is_variable && session->transaction_count > 0;
        return status;
    }
    TRY(store_begin(session->store, true, err));
    session->transaction_count = 1;
    run->owns_transaction = true;
    weft_status status = write(run, err);
    if (status != WEFT_OK || (status = require_healthy(session, err)) != WEFT_OK) {
        warehouse_roll_back(session);
        return status;
    }
    return commit_one_level(session, err);
}
