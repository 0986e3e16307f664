// Opening and closing sessions.
#include "warehouse/deploy/deploy.h"
#include "warehouse/procedure/procedure.h"
#include "warehouse/security/security.h"

enum { FIRST_SESSION_ID = 51 };

static weft_status read_flavour(const json_object *binding, warehouse_flavour *out,
                                weft_error *err) {
    static const char *const names[] = {"sqlserver", "fabric", "synapse"};
    const char *name = json_text(binding, "flavour", names[WAREHOUSE_SQL_SERVER]);
    for (*out = WAREHOUSE_SQL_SERVER; *out <= WAREHOUSE_SYNAPSE; (*out)++) {
        if (g_ascii_strcasecmp(names[*out], name) == 0) {
            return WEFT_OK;
        }
    }
    return error_set(err, WEFT_USAGE,
                     "a database's \"flavour\" is sqlserver, fabric or synapse, not '%s'", name);
}

static weft_status connect_store(warehouse_session *session, weft_error *err) {
    TRY(read_flavour(session->binding, &session->flavour, err));
    const char *collation =
        json_text(session->binding, "collation",
                  session->flavour == WAREHOUSE_FABRIC ? "Latin1_General_100_BIN2_UTF8"
                                                       : "SQL_Latin1_General_CP1_CI_AS");
    TRY(tsql_collation_find(collation, &session->collation, err));
    g_autoptr(json_object) settings = json_object_new_object();
    json_set_text(settings, "collation", collation);
    TRY(workspace_prepare_data(session->project, err));
    TRY(store_connect(json_text(session->binding, "path", ""), settings, session->task,
                      &session->store, err));
    return tsql_collation_find(json_text(store_settings(session->store), "collation", collation),
                               &session->collation, err);
}

static weft_status session_new(const workspace *project, const json_object *binding,
                               weft_task *task, warehouse_session **out, weft_error *err) {
    static _Atomic int next_id = FIRST_SESSION_ID;
    g_autoptr(warehouse_session) session = g_new(warehouse_session, 1);
    *session = (warehouse_session){
        .project = project,
        .binding = json_copy(binding),
        .task = task,
        .id = next_id++,
        .users = g_ptr_array_new_with_free_func(g_free),
        .settings = {.first_day = 7, .date_order = "mdy"},
        .fetch_status = -1,
        .identity.is_null = true,
        .context = json_object_new_object(),
        .procedures = g_new(struct procedure_state, 1),
    };
    *session->procedures = (struct procedure_state){
        .savepoints = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .cursors = cursor_table_new(),
        .temporary = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .others =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)warehouse_close),
    };
    session->name = json_text(session->binding, "name", "");
    g_ptr_array_add(session->users, g_strdup("dbo"));
    TRY(connect_store(session, err));
    *out = g_steal_pointer(&session);
    return WEFT_OK;
}

static void become(warehouse_session *session, const char *user) {
    g_ptr_array_set_size(session->users, 0);
    g_ptr_array_add(session->users, g_strdup(user));
}

weft_status session_duplicate(const warehouse_session *like, warehouse_session **out,
                              weft_error *err) {
    TRY(session_new(like->project, like->binding, like->task, out, err));
    become(*out, security_user(like));
    (*out)->settings = like->settings;
    (*out)->procedures->outer_depth =
        like->procedures->outer_depth + 1 + (like->frame ? like->frame->depth : 0);
    json_merge((*out)->context, like->context);
    return WEFT_OK;
}

weft_status warehouse_open(const workspace *project, const json_object *binding, weft_task *task,
                           warehouse_session **out, weft_error *err) {
    g_autoptr(warehouse_session) session = NULL;
    if (session_new(project, binding, task, &session, err) != WEFT_OK ||
        deploy_database(session, err) != WEFT_OK) {
        return error_context(err, "while opening the database '%s'",
                             json_text(binding, "name", ""));
    }
    become(session, json_text(binding, "user", "dbo"));
    TRY(store_enter(session->store, err));
    weft_status status = security_check_login(session, err);
    store_leave(session->store);
    *out = status == WEFT_OK ? g_steal_pointer(&session) : NULL;
    return status;
}

void warehouse_close(warehouse_session *session) {
    if (!session) {
        return;
    }
    struct procedure_state *state = session->procedures;
    g_hash_table_unref(state->others);
    if (session->store) {
        warehouse_roll_back(session);
        store_disconnect(session->store);
    }
    g_hash_table_unref(state->cursors);
    g_hash_table_unref(state->temporary);
    g_hash_table_unref(state->savepoints);
    g_free(state);
    json_object_put(session->context);
    json_object_put(session->binding);
    g_ptr_array_unref(session->users);
    g_free(session);
}

bool warehouse_in_transaction(const warehouse_session *session) {
    return session->transaction_count > 0;
}

weft_status session_other_database(warehouse_session *session, const char *name,
                                   warehouse_session **out, weft_error *err) {
    if ((*out = g_hash_table_lookup(session->procedures->others, name))) {
        return WEFT_OK;
    }
    g_autoptr(json_object) binding = NULL;
    TRY(workspace_database(session->project, name, &binding, err));
    if (g_strcmp0(json_text(binding, "type", NULL), "embedded") == 0) {
        TRY(warehouse_open(session->project, binding, session->task, out, err));
        g_hash_table_insert(session->procedures->others, g_strdup(name), *out);
    }
    return WEFT_OK;
}
