#include "base/relay.h"

typedef struct {
    row_reader base;
    row_reader *rows;
    bool is_owner;
    void *held;
    GDestroyNotify release;
} relabelled_reader;

static weft_status claim_relabelled(row_reader *reader, void **piece, weft_error *err) {
    row_reader *rows = ((relabelled_reader *)reader)->rows;
    return rows->claim(rows, piece, err);
}

static weft_status read_relabelled(row_reader *reader, void *piece, arena *memory,
                                   record_batch *batch, weft_error *err) {
    row_reader *rows = ((relabelled_reader *)reader)->rows;
    TRY(rows->read(rows, piece, memory, batch, err));
    batch->schema = reader->schema;
    for (size_t i = 0; batch->rows > 0 && i < reader->schema->child_count; i++) {
        batch->columns[i].field = reader->schema->children[i];
    }
    return WEFT_OK;
}

static void release_relabelled(row_reader *reader, void *piece) {
    row_reader *rows = ((relabelled_reader *)reader)->rows;
    rows->release(rows, piece);
}

static void close_relabelled(row_reader *reader) {
    relabelled_reader *self = (relabelled_reader *)reader;
    row_reader_close(self->is_owner ? self->rows : NULL);
    if (self->held) {
        self->release(self->held);
    }
    field_free((data_field *)reader->schema);
    g_free(self);
}

row_reader *rows_relabel(row_reader *rows, bool is_owner, data_field *schema) {
    relabelled_reader *self = g_new(relabelled_reader, 1);
    *self = (relabelled_reader){{schema, claim_relabelled, read_relabelled,
                                 .release = release_relabelled, .close = close_relabelled},
                                rows,
                                is_owner};
    return &self->base;
}

row_reader *rows_holding(row_reader *rows, void *held, GDestroyNotify release) {
    relabelled_reader *self = (void *)rows_relabel(rows, true, field_copy(rows->schema));
    self->held = held;
    self->release = release;
    return &self->base;
}
