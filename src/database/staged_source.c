// A staged source: the warehouse exports a query through PolyBase, and weft reads the files.
#include "database/staged.h"
#include "parquet/parquet.h"

#include <string.h>

typedef struct {
    storage_input *input;
    row_reader *rows;
} exported_file;

typedef struct {
    row_reader base;
    load_area *area;
    GArray *files; // Of exported_file.
    guint next;
} export_reader;

typedef struct {
    row_reader *rows;
    void *inner;
} export_piece;

static weft_status claim(row_reader *base, void **out, weft_error *err) {
    export_reader *reader = (export_reader *)base;
    for (*out = NULL; reader->next < reader->files->len; reader->next++) {
        export_piece piece = {g_array_index(reader->files, exported_file, reader->next).rows};
        TRY(piece.rows->claim(piece.rows, &piece.inner, err));
        if (piece.inner) {
            *out = g_memdup2(&piece, sizeof piece);
            break;
        }
    }
    return WEFT_OK;
}

static weft_status read_batch(G_GNUC_UNUSED row_reader *base, void *data, arena *memory,
                              record_batch *batch, weft_error *err) {
    const export_piece *piece = data;
    return piece->rows->read(piece->rows, piece->inner, memory, batch, err);
}

static void release(G_GNUC_UNUSED row_reader *base, void *data) {
    export_piece *piece = data;
    piece->rows->release(piece->rows, piece->inner);
    g_free(piece);
}

static void clear_file(void *data) {
    exported_file *file = data;
    row_reader_close(file->rows);
    g_clear_pointer(&file->input, storage_input_close);
}

static void close_reader(row_reader *base) {
    export_reader *reader = (export_reader *)base;
    g_array_unref(reader->files);
    load_area_close(reader->area);
    g_free(reader);
}

weft_status staged_export(load_area *area, const char *query, const json_object *settings,
                          weft_error *err) {
    g_autofree char *options = NULL;
    TRY(load_external_objects(area, &area->files, NULL, &options, err));
    g_autofree char *schema = load_interim_schema(NULL, settings);
    g_autofree char *name = load_table_name(area, schema, "export");
    g_autofree char *sql =
        g_strdup_printf("CREATE EXTERNAL TABLE %s WITH %s AS %s", name, options, query);
    g_autofree char *drop = load_drop_table(name, true);
    TRY(load_area_run(area, sql, drop, NULL, err));
    return load_area_drop(area, err);
}

// In the embedded database, a transaction takes the objects away if the export fails or dies.
static weft_status export_wholly(load_area *area, const char *query, const json_object *settings,
                                 weft_error *err) {
    database *connection = area->connection;
    const database_driver *driver = connection->driver;
    if (!driver->lend_store) {
        return staged_export(area, query, settings, err);
    }
    TRY(driver->transact(connection, TRANSACTION_BEGIN, err));
    weft_status status = staged_export(area, query, settings, err);
    driver->lend_store(connection, NULL, NULL);
    g_auto(weft_error) ignored = {0};
    if (status != WEFT_OK) {
        (void)driver->transact(connection, TRANSACTION_ROLLBACK, &ignored);
        return status;
    }
    return connection->is_held ? WEFT_OK : driver->transact(connection, TRANSACTION_COMMIT, err);
}

static weft_status open_files(export_reader *reader, weft_error *err) {
    const load_area *area = reader->area;
    weft_task *task = area->connection->task;
    g_autoptr(GPtrArray) entries = NULL;
    weft_status status =
        storage_list(area->files.store, area->folder, STORAGE_RECURSIVE, task, &entries, err);
    if (status == WEFT_NOT_FOUND) {
        error_clear(err);
        return WEFT_OK;
    }
    TRY(status);
    for (guint i = 0; i < entries->len; i++) {
        const storage_entry *entry = entries->pdata[i];
        if (entry->is_folder || entry->size == 0 || strrchr(entry->path, '/')[1] == '_') {
            continue;
        }
        g_array_set_size(reader->files, reader->files->len + 1);
        exported_file *file = &g_array_index(reader->files, exported_file, reader->files->len - 1);
        TRY(storage_input_open(area->files.store, entry->path, task, &file->input, err));
        TRY(parquet_open_reader(file->input, NULL, &file->rows, err));
        reader->base.schema = reader->base.schema ? reader->base.schema : file->rows->schema;
    }
    return WEFT_OK;
}

weft_status staged_open_reader(database *connection, const char *query, const json_object *settings,
                               row_reader **out, weft_error *err) {
    if (load_method_for(connection, settings, NULL) != LOAD_POLYBASE) {
        return WEFT_OK;
    }
    export_reader *reader = g_new(export_reader, 1);
    *reader = (export_reader){
        .base = {NULL, claim, read_batch, NULL, release, close_reader},
        .area = load_area_new(connection),
        .files = g_array_new(FALSE, TRUE, sizeof(exported_file)),
    };
    g_array_set_clear_func(reader->files, clear_file);
    g_autoptr(row_reader) base = &reader->base;
    const json_object *staging = json_member(settings, "stagingSettings");
    TRY(load_area_find_folder(reader->area, staging, err));
    if (load_method_for(connection, settings, reader->area->files.store) != LOAD_POLYBASE) {
        return WEFT_OK;
    }
    TRY(load_area_note_folder(reader->area, staging, err));
    TRY(export_wholly(reader->area, query, settings, err));
    TRY(open_files(reader, err));
    // A server writes no file for no rows, and then only the query can tell the columns.
    *out = base->schema ? g_steal_pointer(&base) : NULL;
    return WEFT_OK;
}
