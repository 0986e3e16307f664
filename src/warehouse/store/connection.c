// A connection and its transactions.
#include "warehouse/store/internal.h"

weft_status store_connect(const char *folder, const json_object *settings, weft_task *task,
                          store_connection **out, weft_error *err) {
    store_database *database = NULL;
    TRY(store_find_database(folder, settings, task, &database, err));
    store_connection *store = g_new(store_connection, 1);
    *store = (store_connection){
        .database = database,
        .task = task,
        .old_states = g_ptr_array_new_with_free_func(catalog_release_state),
        .old_entries = g_ptr_array_new_with_free_func(catalog_release_entry),
        .lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        .temporaries = g_ptr_array_new_with_free_func(catalog_release_entry),
        .dropped = g_ptr_array_new_with_free_func(catalog_release_entry),
        .shared_temporaries = g_array_new(FALSE, FALSE, sizeof(int64_t)),
    };
    if (duck_join(database->own, task, &store->duck, err) != WEFT_OK ||
        store_enter(store, err) != WEFT_OK) {
        store_disconnect(store);
        return err->code;
    }
    store_leave(store);
    *out = store;
    return WEFT_OK;
}

const json_object *store_settings(const store_connection *store) {
    return store->database->settings;
}

duck_session *store_duck(store_connection *store) {
    return store->duck;
}

bool store_in_transaction(const store_connection *store) {
    return store->in_transaction;
}

void store_show_newest(store_connection *store) {
    catalog_state *newest = store->database->catalog;
    if (store->catalog == newest) {
        return;
    }
    if (store->catalog) {
        g_ptr_array_add(store->old_states, store->catalog);
    }
    store->catalog = g_atomic_rc_box_acquire(newest);
    store->list = NULL;
}

// Needs the database's lock.
static void step_aside(store_connection *store) {
    if (store->is_user && !store->in_transaction) {
        store_remove_user(store->database);
        store->is_user = false;
    }
}

static void release_if_idle(store_connection *store) {
    if (store->depth > 0) {
        return;
    }
    store->list = NULL;
    g_ptr_array_set_size(store->lists, 0);
    g_ptr_array_set_size(store->old_states, 0);
    g_ptr_array_set_size(store->old_entries, 0);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->database->lock);
    step_aside(store);
}

static void end_transaction(store_connection *store, bool is_committed) {
    store_database *database = store->database;
    g_mutex_lock(&database->lock);
    if (is_committed && store->owns_catalog) {
        catalog_release_state(database->catalog);
        database->catalog = g_atomic_rc_box_acquire(store->catalog);
    }
    if (store->has_turn) {
        database->commits += is_committed;
        turn_pass(store);
    }
    store_show_newest(store);
    g_mutex_unlock(&database->lock);
    store->in_transaction = store->duck_has_begun = false;
    store->owns_catalog = store->is_given_up = false;
    temporary_settle(store, is_committed);
}

static void undo(store_connection *store) {
    g_auto(weft_error) ignored = {0};
    if (store->duck_has_begun) { // It fails only where DuckDB has already rolled back.
        G_GNUC_UNUSED weft_status status = duck_execute_to_end(store->duck, "ROLLBACK", &ignored);
    }
    end_transaction(store, false);
}

// After an error DuckDB refuses every statement but COMMIT, which then keeps nothing. A CATCH block
// must still be able to read, so the work is undone now, and the transaction stays only in name.
static void notice_failure(store_connection *store) {
    g_auto(weft_error) refusal = {0};
    if (duck_has_failed(store->duck) && store->duck_has_begun &&
        duck_execute_to_end(store->duck, "SELECT 1", &refusal) != WEFT_OK) {
        undo(store);
        store->in_transaction = store->is_given_up = true;
    }
}

weft_status store_enter(store_connection *store, weft_error *err) {
    notice_failure(store);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->database->lock);
    if (store->database->drain_until != 0) { // As between the statements of a long procedure.
        step_aside(store);
    }
    if (!store->is_user) {
        TRY(store_add_user(store->database, store->task, err));
        store->is_user = true;
    }
    store->depth++;
    if (!store->duck_has_begun) {
        store_show_newest(store);
    }
    return WEFT_OK;
}

void store_leave(store_connection *store) {
    store->depth--;
    release_if_idle(store);
}

weft_status store_sleep(store_connection *store, int64_t microseconds, weft_error *err) {
    g_mutex_lock(&store->database->lock);
    step_aside(store);
    g_mutex_unlock(&store->database->lock);
    TRY(task_sleep(store->task, microseconds, err));
    TRY(store_enter(store, err));
    store_leave(store);
    return WEFT_OK;
}

weft_status store_take_turn(store_connection *store, weft_error *err) {
    store->in_transaction = true;
    if (store->has_turn) {
        return WEFT_OK;
    }
    TRY(turn_take(store, err));
    if (!store->duck_has_begun) {
        return WEFT_OK;
    }
    TRY(turn_run_group(store, err));
    return store->commits_seen == store->database->commits ? WEFT_OK
                                                           : temporary_carry_over(store, err);
}

weft_status store_begin(store_connection *store, bool only_temporary, weft_error *err) {
    store->in_transaction = true;
    if (only_temporary) {
        return WEFT_OK;
    }
    TRY(store_take_turn(store, err));
    return store_begin_private(store, err);
}

weft_status store_begin_private(store_connection *store, weft_error *err) {
    store->in_transaction = true;
    if (store->duck_has_begun) {
        return WEFT_OK;
    }
    TRY(store->has_turn ? turn_run_group(store, err) : WEFT_OK);
    g_mutex_lock(&store->database->lock);
    store->commits_seen = store->database->commits;
    g_mutex_unlock(&store->database->lock);
    TRY(duck_execute_to_end(store->duck, "BEGIN", err));
    store->duck_has_begun = true;
    return WEFT_OK;
}

weft_status store_commit(store_connection *store, weft_error *err) {
    if (!store->in_transaction) {
        return WEFT_OK;
    }
    notice_failure(store);
    weft_status status = WEFT_OK;
    if (store->is_given_up) {
        status = tsql_error(err, WEFT_FAILED, 3930,
                            "the transaction cannot be committed after an error, and has been "
                            "rolled back");
    } else if (store->duck_has_begun) {
        status = duck_execute_to_end(store->duck, "COMMIT", err);
    }
    if (status == WEFT_OK) {
        end_transaction(store, true);
    } else {
        undo(store);
    }
    release_if_idle(store);
    return status;
}

void store_rollback(store_connection *store) {
    if (store->in_transaction) {
        undo(store);
        release_if_idle(store);
    }
}

weft_status store_claim_key(store_connection *store, const char *key, int64_t *rows,
                            bool *was_there, weft_error *err) {
    TRY(store_begin(store, false, err));
    g_autoptr(GString) text = g_string_new(NULL);
    duck_write_text(text, key);
    g_autofree char *find =
        g_strdup_printf("SELECT rows + 1 FROM d.keys WHERE key = %s", text->str);
    int64_t found = 0;
    TRY(duck_count(store->duck, find, &found, err));
    *was_there = found != 0;
    *rows = *was_there ? found - 1 : *rows;
    g_autofree char *add = g_strdup_printf("INSERT INTO d.keys VALUES (%s, %" G_GINT64_FORMAT
                                           ", %" G_GINT64_FORMAT ")",
                                           text->str, g_get_real_time(), *rows);
    return *was_there ? WEFT_OK : duck_execute(store->duck, add, err);
}

void store_disconnect(store_connection *store) {
    if (!store) {
        return;
    }
    store_rollback(store);
    temporary_drop_shared(store);
    store->depth = 0;
    release_if_idle(store);
    duck_close(store->duck);
    g_clear_pointer(&store->catalog, catalog_release_state);
    g_ptr_array_unref(store->old_states);
    g_ptr_array_unref(store->old_entries);
    g_ptr_array_unref(store->lists);
    g_ptr_array_unref(store->temporaries);
    g_ptr_array_unref(store->dropped);
    g_array_unref(store->shared_temporaries);
    g_cond_clear(&store->turn_comes);
    g_atomic_int_add(&store->database->connections, -1);
    g_free(store);
}
