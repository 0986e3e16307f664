// Fits sources and sinks that work strictly in order to the parallel interfaces of rows.h.
#include "base/rows.h"

enum { PIECE_ROWS = 256 << 10, PIECE_BYTES = 24 << 20 };

// Serves as both piece and part.
typedef struct {
    arena memory;
    GArray *batches;
    guint next;
} batch_list;

static batch_list *batch_list_new(void) {
    batch_list *list = g_new0(batch_list, 1);
    list->batches = g_array_new(FALSE, FALSE, sizeof(record_batch));
    return list;
}

static void batch_list_free(batch_list *list) {
    arena_clear(&list->memory);
    g_array_unref(list->batches);
    g_free(list);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(batch_list, batch_list_free)

typedef struct {
    row_reader base;
    rows_producer next;
    void *data;
    GDestroyNotify free_data;
    bool ended;
} serial_reader;

static weft_status claim_batches(row_reader *base, void **piece, weft_error *err) {
    serial_reader *reader = (serial_reader *)base;
    g_autoptr(batch_list) list = batch_list_new();
    for (size_t rows = 0;
         !reader->ended && rows < PIECE_ROWS && list->memory.bytes < PIECE_BYTES;) {
        record_batch batch = {0};
        TRY(reader->next(reader->data, &list->memory, &batch, err));
        reader->ended = batch.rows == 0;
        if (!reader->ended) {
            g_array_append_val(list->batches, batch);
        }
        rows += batch.rows;
    }
    *piece = list->batches->len > 0 ? g_steal_pointer(&list) : NULL;
    return WEFT_OK;
}

static weft_status read_batch(G_GNUC_UNUSED row_reader *reader, void *piece,
                              G_GNUC_UNUSED arena *memory, record_batch *batch,
                              G_GNUC_UNUSED weft_error *err) {
    batch_list *list = piece;
    *batch = list->next < list->batches->len
                 ? g_array_index(list->batches, record_batch, list->next++)
                 : (record_batch){0};
    return WEFT_OK;
}

static void release_piece(G_GNUC_UNUSED row_reader *reader, void *piece) {
    batch_list_free(piece);
}

static void close_reader(row_reader *base) {
    serial_reader *reader = (serial_reader *)base;
    reader->free_data(reader->data);
    g_free(reader);
}

row_reader *rows_serial_reader(const data_field *schema, rows_producer next, void *data,
                               GDestroyNotify free_data) {
    serial_reader *reader = g_new(serial_reader, 1);
    *reader = (serial_reader){
        .base = {schema, claim_batches, read_batch, NULL, release_piece, close_reader},
        .next = next,
        .data = data,
        .free_data = free_data,
    };
    return &reader->base;
}

typedef struct {
    row_writer base;
    rows_consumer consumer;
    void *data;
} serial_writer;

static void *begin_part(G_GNUC_UNUSED row_writer *writer) {
    return batch_list_new();
}

static weft_status keep_batch(G_GNUC_UNUSED row_writer *writer, void *part,
                              const record_batch *batch, G_GNUC_UNUSED weft_error *err) {
    batch_list *list = part;
    record_batch copy;
    batch_init(&copy, batch->schema, batch->rows, &list->memory);
    batch_append_rows(&copy, batch, 0, batch->rows, &list->memory);
    g_array_append_val(list->batches, copy);
    return WEFT_OK;
}

static weft_status write_batches(row_writer *base, void *part, weft_error *err) {
    serial_writer *writer = (serial_writer *)base;
    GArray *batches = ((batch_list *)part)->batches;
    for (guint i = 0; i < batches->len; i++) {
        TRY(writer->consumer.write(writer->data, &g_array_index(batches, record_batch, i), err));
    }
    return WEFT_OK;
}

static void release_part(G_GNUC_UNUSED row_writer *writer, void *part) {
    batch_list_free(part);
}

static weft_status finish_writer(row_writer *base, weft_error *err) {
    serial_writer *writer = (serial_writer *)base;
    return writer->consumer.finish(writer->data, err);
}

static void close_writer(row_writer *base) {
    serial_writer *writer = (serial_writer *)base;
    if (writer->consumer.free) {
        writer->consumer.free(writer->data);
    }
    g_free(writer);
}

row_writer *rows_serial_writer(const rows_consumer *consumer, void *data) {
    serial_writer *writer = g_new(serial_writer, 1);
    *writer = (serial_writer){
        .base = {begin_part, keep_batch, NULL, write_batches, release_part, finish_writer,
                 close_writer},
        .consumer = *consumer,
        .data = data,
    };
    return &writer->base;
}
