// Passes on another reader's pieces under a schema of its own, computing each batch's columns.
#include "engine/relation/internal.h"

enum { POSITION_BITS = 32 }; // For the rows of one piece.

typedef struct {
    void *inner;
    int64_t position;
} relay_piece;

// A relation's types are settled, so starting again would learn nothing.
static weft_status without_conflict(weft_status status, weft_error *err) {
    return status == WEFT_CONFLICT ? (err->code = WEFT_TYPE) : status;
}

static weft_status claim_piece(row_reader *reader, void **out, weft_error *err) {
    relay_reader *relay = (relay_reader *)reader;
    relay_piece piece = {.position = relay->pieces++ << POSITION_BITS};
    TRY(without_conflict(relay->inner->claim(relay->inner, &piece.inner, err), err));
    *out = piece.inner ? g_memdup2(&piece, sizeof piece) : NULL;
    return WEFT_OK;
}

static weft_status read_batch(row_reader *reader, void *data, arena *memory, record_batch *batch,
                              weft_error *err) {
    relay_reader *relay = (relay_reader *)reader;
    relay_piece *piece = data;
    size_t width = reader->schema->child_count;
    record_batch from = {0};
    TRY(without_conflict(relay->inner->read(relay->inner, piece->inner, memory, &from, err), err));
    *batch = (record_batch){reader->schema, from.rows, ARENA_NEW(memory, column_vector, width)};
    if (from.rows == 0) {
        return WEFT_OK;
    }
    TRY(relay->compute ? relay->compute(relay, &from, piece->position, memory, batch->columns, err)
                       : WEFT_OK);
    for (size_t i = 0; i < width; i++) {
        batch->columns[i] = relay->compute ? batch->columns[i] : from.columns[i];
        batch->columns[i].field = reader->schema->children[i];
    }
    piece->position += (int64_t)from.rows;
    return WEFT_OK;
}

static void locate_row(row_reader *reader, void *data, size_t row, weft_error *err) {
    row_reader *inner = ((relay_reader *)reader)->inner;
    if (inner->locate) {
        inner->locate(inner, ((relay_piece *)data)->inner, row, err);
    }
}

static void release_piece(row_reader *reader, void *data) {
    row_reader *inner = ((relay_reader *)reader)->inner;
    inner->release(inner, ((relay_piece *)data)->inner);
    g_free(data);
}

static void close_relay(row_reader *reader) {
    relay_reader *relay = (relay_reader *)reader;
    row_reader_close(relay->inner);
    if (relay->clear) {
        relay->clear(relay);
    }
    field_free((data_field *)reader->schema);
    g_free(relay);
}

void *relay_new(size_t size, data_field *schema) {
    relay_reader *relay = g_malloc0(size);
    relay->reader =
        (row_reader){schema, claim_piece, read_batch, locate_row, release_piece, close_relay};
    return relay;
}
