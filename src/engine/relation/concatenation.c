// The inputs of a union, one after another. Each is opened when its turn comes.
#include "engine/relation/internal.h"

// Counted, since its last pieces are read while the next input's are claimed.
typedef struct {
    row_reader *rows;
} open_input;

typedef struct {
    row_reader reader;
    const relation *node;
    column_request request;
    size_t next_input;
    open_input *current;
} concatenation;

typedef struct {
    open_input *input;
    void *inner;
} input_piece;

static void close_input(void *input) {
    row_reader_close(((open_input *)input)->rows);
}

static void release_input(open_input *input) {
    g_atomic_rc_box_release_full(input, close_input);
}

static weft_status claim_piece(row_reader *reader, void **out, weft_error *err) {
    concatenation *self = (concatenation *)reader;
    *out = NULL;
    while (self->current || self->next_input < self->node->input_count) {
        if (!self->current) {
            open_input opened = {0};
            TRY(stream_open(self->node->inputs[self->next_input++], &self->request, &opened.rows,
                            err));
            self->current = g_atomic_rc_box_dup(sizeof opened, &opened);
        }
        input_piece piece = {0};
        TRY(self->current->rows->claim(self->current->rows, &piece.inner, err));
        if (piece.inner) {
            piece.input = g_atomic_rc_box_acquire(self->current);
            *out = g_memdup2(&piece, sizeof piece);
            break;
        }
        g_clear_pointer(&self->current, release_input);
    }
    return WEFT_OK;
}

static weft_status read_batch(G_GNUC_UNUSED row_reader *reader, void *data, arena *memory,
                              record_batch *batch, weft_error *err) {
    const input_piece *piece = data;
    return piece->input->rows->read(piece->input->rows, piece->inner, memory, batch, err);
}

static void locate_row(G_GNUC_UNUSED row_reader *reader, void *data, size_t row, weft_error *err) {
    const input_piece *piece = data;
    if (piece->input->rows->locate) {
        piece->input->rows->locate(piece->input->rows, piece->inner, row, err);
    }
}

static void release_piece(G_GNUC_UNUSED row_reader *reader, void *data) {
    input_piece *piece = data;
    piece->input->rows->release(piece->input->rows, piece->inner);
    release_input(piece->input);
    g_free(piece);
}

static void close_concatenation(row_reader *reader) {
    concatenation *self = (concatenation *)reader;
    g_clear_pointer(&self->current, release_input);
    field_free((data_field *)reader->schema);
    g_free((void *)self->request.columns);
    g_free(self);
}

row_reader *concatenation_open(const relation *node, const column_request *request) {
    concatenation *self = g_new(concatenation, 1);
    *self = (concatenation){
        .reader = {request_schema(node, request), claim_piece, read_batch, locate_row,
                   release_piece, close_concatenation},
        .node = node,
        .request = *request,
    };
    self->request.columns = g_memdup2(request->columns, request->count * sizeof(size_t));
    return &self->reader;
}
