// Making tables, and the life of temporary ones. A #table or a table variable is a temporary table
// of the connection's DuckDB; a ##table lies in the file. DuckDB rolls all of them back, so the
// rows of a table variable that a transaction changes are also kept in memory, to be put back.
#include "warehouse/store/internal.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

struct kept_rows {
    arena memory;
    data_field *schema;
    record_batch rows;
    size_t next_row;
};

void temporary_free_rows(kept_rows *kept) {
    if (kept) {
        arena_clear(&kept->memory);
        field_free(kept->schema);
        g_free(kept);
    }
}

static bool is_variable(const catalog_entry *entry) {
    return entry->object.name[0] != '#';
}

static catalog_entry *temporary_at(const store_connection *store, guint index) {
    return store->temporaries->pdata[index];
}

static weft_status create_storage(store_connection *store, const catalog_object *table,
                                  weft_error *err) {
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "CREATE OR REPLACE %s TABLE %s (", catalog_is_private(table) ? "TEMP" : "",
                    table->storage);
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].computed) {
            g_string_append_printf(sql, "c%d ", table->columns[i].id);
            duck_write_type(sql, tsql_type_field(table->columns[i].type));
            g_string_append_c(sql, ',');
        }
    }
    sql->str[sql->len - 1] = ')';
    return duck_execute(store->duck, sql->str, err);
}

weft_status catalog_create_table(store_connection *store, const catalog_object *table, int depth,
                                 const catalog_object **out, weft_error *err) {
    catalog_object copy = *table;
    g_autoptr(json_object) details =
        table->details ? json_copy(table->details) : json_object_new_object();
    store_restart_counter(details, NULL, false);
    bool is_shared = !table->schema && g_str_has_prefix(table->name, "##");
    if (is_shared) {
        json_set_integer(details, "process", getpid());
    }
    copy.details = details;
    TRY(catalog_put(store, &copy, out, err));
    if (is_shared) {
        g_array_append_val(store->shared_temporaries, (*out)->id);
    } else if (catalog_is_private(*out)) {
        temporary_by_id(store, (*out)->id)->depth = depth;
    }
    return create_storage(store, *out, err);
}

catalog_entry *temporary_by_id(const store_connection *store, int64_t id) {
    for (guint i = store->temporaries->len; i-- > 0;) {
        if (temporary_at(store, i)->object.id == id) {
            return temporary_at(store, i);
        }
    }
    return NULL;
}

int catalog_depth_of(const store_connection *store, const catalog_object *private_table) {
    return temporary_by_id(store, private_table->id)->depth;
}

const catalog_object *catalog_find_temporary(store_connection *store, const char *name) {
    if (g_str_has_prefix(name, "##")) {
        return catalog_find(store, CATALOG_TABLE, NULL, name);
    }
    for (guint i = store->temporaries->len; i-- > 0;) {
        if (catalog_names_match(store, temporary_at(store, i)->object.name, name)) {
            return &temporary_at(store, i)->object;
        }
    }
    return NULL;
}

GPtrArray *catalog_temporaries(store_connection *store) {
    GPtrArray *tables = g_ptr_array_new();
    for (guint i = 0; i < store->temporaries->len; i++) {
        if (!is_variable(temporary_at(store, i))) {
            g_ptr_array_add(tables, &temporary_at(store, i)->object);
        }
    }
    return tables;
}

static void remember_list(store_connection *store) {
    if (store->in_transaction && !store->temporaries_before) {
        store->temporaries_before = g_ptr_array_new_with_free_func(catalog_release_entry);
        for (guint i = 0; i < store->temporaries->len; i++) {
            if (!is_variable(temporary_at(store, i))) {
                g_ptr_array_add(store->temporaries_before,
                                g_atomic_rc_box_acquire(temporary_at(store, i)));
            }
        }
    }
}

void temporary_put(store_connection *store, catalog_entry *entry) {
    remember_list(store);
    catalog_entry *old = temporary_by_id(store, entry->object.id);
    guint index = store->temporaries->len;
    if (old) {
        entry->depth = old->depth;
        g_ptr_array_find(store->temporaries, old, &index);
        g_ptr_array_add(store->old_entries, g_ptr_array_steal_index(store->temporaries, index));
    }
    entry->is_new = true;
    g_ptr_array_insert(store->temporaries, (int)index, entry);
}

static void run_drops(store_connection *store) {
    g_autoptr(GString) sql = g_string_new(NULL);
    for (guint i = 0; i < store->dropped->len; i++) {
        const catalog_entry *entry = store->dropped->pdata[i];
        if (!temporary_by_id(store, entry->object.id)) {
            g_string_append_printf(sql, "DROP TABLE IF EXISTS %s;", entry->object.storage);
            counters_forget(store->database, &entry->object);
        }
    }
    g_ptr_array_set_size(store->dropped, 0);
    g_auto(weft_error) ignored = {0}; // What is left goes with the connection.
    if (sql->len > 0) {
        G_GNUC_UNUSED weft_status status = duck_execute_to_end(store->duck, sql->str, &ignored);
    }
}

// DuckDB's table outlasts the transaction, in case a rollback brings the name back.
void temporary_remove(store_connection *store, const catalog_object *table) {
    guint index = 0;
    catalog_entry *entry = temporary_by_id(store, table->id);
    if (!entry) {
        return;
    }
    remember_list(store);
    g_ptr_array_find(store->temporaries, entry, &index);
    g_ptr_array_add(store->old_entries, g_ptr_array_steal_index(store->temporaries, index));
    g_ptr_array_add(store->dropped, g_atomic_rc_box_acquire(entry));
    g_clear_pointer(&entry->kept, temporary_free_rows);
    if (!store->in_transaction) {
        run_drops(store);
    }
}

void catalog_drop_temporaries(store_connection *store, int depth) {
    for (guint i = store->temporaries->len; i-- > 0;) {
        if (temporary_at(store, i)->depth >= depth) {
            temporary_remove(store, &temporary_at(store, i)->object);
        }
    }
    GPtrArray *before = store->temporaries_before;
    for (guint i = before ? before->len : 0; i-- > 0;) {
        if (((catalog_entry *)before->pdata[i])->depth >= depth) {
            g_ptr_array_remove_index(before, i);
        }
    }
}

static weft_status keep_batch(void *data, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                              G_GNUC_UNUSED weft_error *err) {
    kept_rows *kept = data;
    batch_append_rows(&kept->rows, batch, 0, batch->rows, &kept->memory);
    return WEFT_OK;
}

static weft_status read_rows(store_connection *store, const catalog_object *table, kept_rows **out,
                             weft_error *err) {
    g_autofree char *sql = g_strconcat("FROM ", table->storage, NULL);
    g_autoptr(row_reader) reader = NULL;
    TRY(duck_query(store->duck, sql, &reader, err));
    kept_rows *kept = g_new0(kept_rows, 1);
    kept->schema = field_copy(reader->schema);
    batch_init(&kept->rows, kept->schema, 1, &kept->memory);
    if (rows_each(reader, store->task, keep_batch, kept, err) != WEFT_OK) {
        temporary_free_rows(kept);
        return err->code;
    }
    temporary_free_rows(*out);
    *out = kept;
    return WEFT_OK;
}

weft_status store_keep_rows(store_connection *store, const catalog_object *table, weft_error *err) {
    return read_rows(store, table, &temporary_by_id(store, table->id)->kept, err);
}

static weft_status give_rows(void *data, arena *memory, record_batch *batch,
                             G_GNUC_UNUSED weft_error *err) {
    kept_rows *kept = data;
    size_t count = MIN(BATCH_ROWS, kept->rows.rows - kept->next_row);
    batch_init(batch, kept->schema, count, memory);
    batch_append_rows(batch, &kept->rows, kept->next_row, count, memory);
    kept->next_row += count;
    return WEFT_OK;
}

// `kept` is NULL for no rows.
static weft_status rebuild(store_connection *store, const catalog_object *table, kept_rows *kept,
                           weft_error *err) {
    TRY(create_storage(store, table, err));
    if (!kept || kept->rows.rows == 0) {
        return WEFT_OK;
    }
    g_autoptr(row_reader) reader =
        rows_serial_reader(kept->schema, give_rows, g_memdup2(kept, sizeof *kept), g_free);
    int64_t number = duck_lend_reader(store->duck, reader);
    g_autofree char *sql = g_strdup_printf(
        "INSERT INTO %s BY NAME FROM weft_table(%" G_GINT64_FORMAT ")", table->storage, number);
    weft_status status = duck_execute(store->duck, sql, err);
    duck_withdraw(store->duck, number);
    return status;
}

static void restore_list(store_connection *store) {
    GPtrArray *restored = g_steal_pointer(&store->temporaries_before);
    for (guint i = 0; i < store->temporaries->len; i++) {
        catalog_entry *entry = g_atomic_rc_box_acquire(temporary_at(store, i));
        g_ptr_array_add(is_variable(entry) ? restored : store->old_entries, entry);
    }
    g_ptr_array_unref(store->temporaries);
    store->temporaries = restored;
}

void temporary_settle(store_connection *store, bool is_committed) {
    if (!is_committed && store->temporaries_before) {
        restore_list(store);
    }
    g_clear_pointer(&store->temporaries_before, g_ptr_array_unref);
    for (guint i = 0; i < store->temporaries->len; i++) {
        catalog_entry *entry = temporary_at(store, i);
        g_auto(weft_error) ignored = {0};
        if (!is_committed && is_variable(entry) && (entry->is_new || entry->kept) &&
            rebuild(store, &entry->object, entry->kept, &ignored) != WEFT_OK) {
            // Then its next use fails, rather than seeing too few rows.
            g_autofree char *sql = g_strconcat("DROP TABLE ", entry->object.storage, NULL);
            G_GNUC_UNUSED weft_status status = duck_execute_to_end(store->duck, sql, &ignored);
        }
        g_clear_pointer(&entry->kept, temporary_free_rows);
        entry->is_new = false;
    }
    if (store->dropped->len > 0) {
        run_drops(store);
    }
}

weft_status temporary_carry_over(store_connection *store, weft_error *err) {
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)temporary_free_rows);
    g_ptr_array_set_size(all, (int)store->temporaries->len);
    for (guint i = 0; i < all->len; i++) {
        TRY(read_rows(store, &temporary_at(store, i)->object, (kept_rows **)&all->pdata[i], err));
    }
    TRY(duck_execute_to_end(store->duck, "ROLLBACK; BEGIN", err));
    for (guint i = 0; i < all->len; i++) {
        TRY(rebuild(store, &temporary_at(store, i)->object, all->pdata[i], err));
    }
    return WEFT_OK;
}

static weft_status remove_shared(store_connection *store, weft_error *err) {
    for (guint i = 0; i < store->shared_temporaries->len; i++) {
        int64_t id = g_array_index(store->shared_temporaries, int64_t, i);
        const catalog_object *table = catalog_by_id(store, id);
        if (table) {
            TRY(catalog_remove(store, table, err));
        }
    }
    return store_commit(store, err);
}

// If this fails, the first process to open the file after this one has ended drops them.
void temporary_drop_shared(store_connection *store) {
    g_auto(weft_error) ignored = {0};
    if (store->shared_temporaries->len > 0 && store_enter(store, &ignored) == WEFT_OK) {
        if (remove_shared(store, &ignored) != WEFT_OK) {
            store_rollback(store);
        }
        store_leave(store);
    }
}

bool temporary_is_orphan(const catalog_object *object) {
    return object->kind == CATALOG_TABLE && !object->schema &&
           kill((pid_t)json_integer(object->details, "process", 0), 0) != 0 && errno == ESRCH;
}
