// INSERT BULK, and the keys that settle whether a load was committed.
//
// A writer is given rows and DuckDB asks for them, so one INSERT runs on a thread of its own and
// reads the writer's parts from a short queue.
#include "warehouse/modify/internal.h"

enum { PART_ROWS = 120 * 1024, MOST_WAITING_PARTS = 2 };

typedef struct {
    arena memory;
    GArray *batches;
    guint next;
} loaded_part;

typedef struct {
    row_writer writer;
    row_reader reader;
    warehouse_session *session;
    char *table;
    data_field *columns; // Borrowed.
    data_field *schema;  // The same, under names that are safe in SQL.
    GThread *thread;
    weft_error failure;

    GMutex lock; // Guards what follows.
    GCond changed;
    GQueue waiting;
    enum { LOAD_OPEN, LOAD_COMPLETE, LOAD_ABANDONED } state;
    bool has_ended;
} bulk_loader;

static void *begin_part(G_GNUC_UNUSED row_writer *writer) {
    loaded_part **holder = g_new(loaded_part *, 1);
    *holder = g_new0(loaded_part, 1);
    (*holder)->batches = g_array_new(FALSE, FALSE, sizeof(record_batch));
    return holder;
}

static void free_part(void *data) {
    loaded_part *part = data;
    if (part) {
        g_array_unref(part->batches);
        arena_clear(&part->memory);
        g_free(part);
    }
}

static void release_part(G_GNUC_UNUSED row_writer *writer, void *holder) {
    free_part(*(loaded_part **)holder);
    g_free(holder);
}

static weft_status add_rows(row_writer *writer, void *holder, const record_batch *batch,
                            G_GNUC_UNUSED weft_error *err) {
    loaded_part *part = *(loaded_part **)holder;
    record_batch copy;
    batch_init(&copy, ((bulk_loader *)writer)->schema, batch->rows, &part->memory);
    batch_append_rows(&copy, batch, 0, batch->rows, &part->memory);
    if (copy.rows > 0) {
        g_array_append_val(part->batches, copy);
    }
    return WEFT_OK;
}

static weft_status claim_part(row_reader *reader, void **piece, weft_error *err) {
    bulk_loader *loader = (bulk_loader *)((char *)reader - offsetof(bulk_loader, reader));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&loader->lock);
    while (loader->state == LOAD_OPEN && g_queue_is_empty(&loader->waiting)) {
        g_cond_wait(&loader->changed, &loader->lock);
    }
    if (loader->state == LOAD_ABANDONED) {
        return error_set(err, WEFT_CANCELLED, "the load was given up");
    }
    *piece = g_queue_pop_head(&loader->waiting);
    g_cond_broadcast(&loader->changed);
    return WEFT_OK;
}

static weft_status read_part(G_GNUC_UNUSED row_reader *reader, void *piece,
                             G_GNUC_UNUSED arena *memory, record_batch *batch,
                             G_GNUC_UNUSED weft_error *err) {
    loaded_part *part = piece;
    *batch = part->next < part->batches->len
                 ? g_array_index(part->batches, record_batch, part->next++)
                 : (record_batch){0};
    return WEFT_OK;
}

static void release_piece(G_GNUC_UNUSED row_reader *reader, void *piece) {
    free_part(piece);
}

static weft_status find_table(statement_run *run, const char *text, const catalog_object **out,
                              weft_error *err) {
    row_change change = change_begin(run, "INSERT", EVENT_INSERT);
    tsql_name name = {.object = text};
    tsql_parse_name(text, run->memory, &name);
    TRY(bind_object(&change.scope, &name, out, err));
    return *out ? WEFT_OK : change_refuse_missing(&change, &name, err);
}

static weft_status insert_parts(statement_run *run, weft_error *err) {
    bulk_loader *loader = run->data;
    warehouse_session *session = run->session;
    const catalog_object *table = NULL;
    TRY(store_begin(session->store, loader->table[0] == '#', err));
    TRY(find_table(run, loader->table, &table, err));
    size_t count = loader->schema->child_count;
    tsql_word *names = ARENA_NEW(run->memory, tsql_word, count);
    bound_query rows = {.column_count = count,
                        .columns = ARENA_NEW(run->memory, bound_column, count)};
    for (size_t i = 0; i < count; i++) {
        const data_field *field = loader->schema->children[i];
        names[i] = (tsql_word){loader->columns->children[i]->name,
                               .next = i + 1 < count ? &names[i + 1] : NULL};
        rows.columns[i].value = bound_import(run, field->name, field, session->collation);
    }
    int64_t number = duck_lend_reader(store_duck(session->store), &loader->reader);
    rows.sql = statement_print(run, "FROM weft_table(%" G_GINT64_FORMAT ")", number);
    weft_status status = modify_insert_query(run, table, names, &rows, err);
    duck_withdraw(store_duck(session->store), number);
    return status;
}

static void *run_insert(void *data) {
    bulk_loader *loader = data;
    G_GNUC_UNUSED weft_status status =
        session_write(loader->session, insert_parts, loader, &loader->failure);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&loader->lock);
    loader->has_ended = true;
    g_cond_broadcast(&loader->changed);
    return NULL;
}

static void start_insert(bulk_loader *loader) {
    if (!loader->thread && !loader->has_ended) {
        loader->thread = g_thread_new("bulk-insert", run_insert, loader);
    }
}

static weft_status append_part(row_writer *writer, void *holder, weft_error *err) {
    bulk_loader *loader = (bulk_loader *)writer;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&loader->lock);
    while (loader->waiting.length >= MOST_WAITING_PARTS && !loader->has_ended) {
        start_insert(loader);
        g_cond_wait(&loader->changed, &loader->lock);
    }
    if (loader->has_ended) {
        return error_copy(err, &loader->failure);
    }
    g_queue_push_tail(&loader->waiting, g_steal_pointer((loaded_part **)holder));
    g_cond_broadcast(&loader->changed);
    return WEFT_OK;
}

static void end_insert(bulk_loader *loader, int state) {
    g_mutex_lock(&loader->lock);
    loader->state = state;
    g_cond_broadcast(&loader->changed);
    g_mutex_unlock(&loader->lock);
    if (loader->thread) {
        g_thread_join(g_steal_pointer(&loader->thread));
    }
}

// A small load has needed no thread, nor the turn to write until now.
static weft_status finish_load(row_writer *writer, weft_error *err) {
    bulk_loader *loader = (bulk_loader *)writer;
    end_insert(loader, LOAD_COMPLETE);
    if (!loader->has_ended) {
        run_insert(loader);
    }
    return loader->failure.code == WEFT_OK ? WEFT_OK : error_copy(err, &loader->failure);
}

static void close_loader(row_writer *writer) {
    bulk_loader *loader = (bulk_loader *)writer;
    end_insert(loader, LOAD_ABANDONED);
    g_queue_clear_full(&loader->waiting, free_part);
    error_clear(&loader->failure);
    field_free(loader->schema);
    g_free(loader->table);
    g_free(loader);
}

static void choose_type(data_field *field, tsql_type type) {
    const data_field *stored = tsql_type_field(type);
    bool is_text = field->kind == TYPE_STRING;
    field->kind = stored->kind;
    field->precision = stored->precision;
    field->scale = stored->scale;
    if (type.kind == TSQL_TYPE_DATETIMEOFFSET) { // Only text keeps an offset.
        field->kind = is_text ? TYPE_STRING : TYPE_TIMESTAMP;
    } else if (type.kind == TSQL_TYPE_TIME) {
        field->kind = TYPE_TIME;
    } else if (type.kind >= TSQL_TYPE_SMALLDATETIME && type.kind <= TSQL_TYPE_DATETIME2) {
        field->kind = TYPE_TIMESTAMP_NTZ;
    }
    while (field->child_count > 0) {
        field_free(field->children[--field->child_count]);
    }
}

static weft_status choose_types(statement_run *run, weft_error *err) {
    bulk_loader *loader = run->data;
    const catalog_object *table = NULL;
    TRY(find_table(run, loader->table, &table, err));
    for (size_t i = 0; i < loader->columns->child_count; i++) {
        data_field *field = loader->columns->children[i];
        int index = table_column_named(run->session->store, table, field->name);
        if (index < 0) {
            return REFUSE(err, 207, "Invalid column name '%s'.", field->name);
        }
        choose_type(field, table->columns[index].type);
        field_add(loader->schema, field_copy_as(field, statement_print(run, "c%zu", i)))->nullable =
            true;
    }
    return WEFT_OK;
}

weft_status warehouse_open_loader(warehouse_session *session, const char *table,
                                  data_field *columns, row_writer **out, weft_error *err) {
    bulk_loader *loader = g_new(bulk_loader, 1);
    *loader = (bulk_loader){
        .writer = {begin_part, add_rows, NULL, append_part, release_part, finish_load, close_loader,
                   PART_ROWS},
        .reader = {schema_new(), claim_part, read_part, .release = release_piece},
        .session = session,
        .table = g_strdup(table),
        .columns = columns,
    };
    loader->schema = (data_field *)loader->reader.schema;
    g_autoptr(row_writer) writer = &loader->writer;
    TRY(session_write(session, choose_types, loader, err));
    *out = g_steal_pointer(&writer);
    return WEFT_OK;
}

weft_status warehouse_claim_key(warehouse_session *session, const char *key, int64_t *rows,
                                bool *was_committed, weft_error *err) {
    TRY(store_enter(session->store, err));
    weft_status status = store_claim_key(session->store, key, rows, was_committed, err);
    store_leave(session->store);
    return status;
}
