// All the parts of a source as one stream. Threads share the pieces of a large file. Small files
// are gathered into one piece, so that they are opened in parallel and share a row group.
#include "engine/internal.h"

enum {
    SMALL_FILE_BYTES = 2 << 20,
    GATHERED_BYTES = 16 << 20,
    COST_OF_A_FILE = 4 << 10, // In bytes, to spread empty and tiny files over the threads too.
    USUAL_COMPRESSION = 6,
};

// A file, open at a part, with that part's rows in the target's columns.
typedef struct {
    source_input *input;
    row_reader *rows; // NULL once the file has no more parts.
    int users;
} open_file;

typedef struct {
    row_reader reader;
    plan_run *run;
    const row_shape *shape;
    open_file *current; // The file that pieces are taken from.
    size_t next_file;
    int64_t gathered_bytes;
    GMutex lock; // Guards every file's `users`.
    GCond released;
} union_reader;

typedef struct {
    open_file *file;
    void *inner;
    bool
        gathers; // The piece is whole files: its `file`, then those from `next_file` to `end_file`.
    size_t next_file;
    size_t end_file;
} union_piece;

static open_file *file_new(source_input *input) {
    open_file *file = g_new(open_file, 1);
    *file = (open_file){.input = input, .users = 1};
    return file;
}

static void file_release(union_reader *self, open_file *file) {
    g_mutex_lock(&self->lock);
    bool unused = file && --file->users == 0;
    g_cond_broadcast(&self->released);
    g_mutex_unlock(&self->lock);
    if (unused) {
        row_reader_close(file->rows);
        input_free(file->input);
        g_free(file);
    }
}

static weft_status file_advance(const union_reader *self, open_file *file, weft_error *err) {
    g_clear_pointer(&file->rows, row_reader_close);
    TRY(input_next_with_columns(file->input, err));
    return file->input->ended ? WEFT_OK : project_open(file->input, self->shape, &file->rows, err);
}

// What a file weighs in a gathered piece, or -1 if it is large or of unknown size.
static int64_t small_weight(const plan_run *run, size_t index) {
    const storage_entry *entry = source_count(run) > 1 ? run->files->pdata[index] : NULL;
    if (!entry || entry->size < 0) {
        return -1;
    }
    bool packed = run->plan->scan.from.compression || storage_compression_of(entry->path) ||
                  run->format == &format_parquet;
    int64_t weight = entry->size * (packed ? USUAL_COMPRESSION : 1);
    return weight < SMALL_FILE_BYTES ? weight + COST_OF_A_FILE : -1;
}

static union_piece *gather(union_reader *self) {
    union_piece *piece = g_new(union_piece, 1);
    *piece = (union_piece){
        .file = g_steal_pointer(&self->current), .gathers = true, .next_file = self->next_file};
    for (int64_t total = 0; total < self->gathered_bytes &&
                            self->next_file < source_count(self->run) &&
                            small_weight(self->run, self->next_file) >= 0;) {
        total += small_weight(self->run, self->next_file++);
    }
    piece->end_file = self->next_file;
    return piece;
}

// An archive is read in order, so its next member must wait for the pieces of the last.
static weft_status leave_part(union_reader *self, weft_error *err) {
    if (!self->current->input->archive || !self->current->rows) {
        file_release(self, g_steal_pointer(&self->current));
        return WEFT_OK;
    }
    g_mutex_lock(&self->lock);
    while (self->current->users > 1) {
        g_cond_wait(&self->released, &self->lock);
    }
    g_mutex_unlock(&self->lock);
    return file_advance(self, self->current, err);
}

static weft_status claim_piece(row_reader *reader, void **out, weft_error *err) {
    union_reader *self = (union_reader *)reader;
    *out = NULL;
    while (self->current || self->next_file < source_count(self->run)) {
        if (small_weight(self->run,
                         self->current ? self->current->input->index : self->next_file) >= 0) {
            *out = gather(self);
            return WEFT_OK;
        }
        if (!self->current) {
            self->current = file_new(input_new(self->run, self->next_file++));
            TRY(file_advance(self, self->current, err));
        }
        union_piece piece = {.file = self->current};
        row_reader *rows = self->current->rows;
        TRY(rows ? rows->claim(rows, &piece.inner, err) : WEFT_OK);
        if (piece.inner) {
            g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
            self->current->users++;
            *out = g_memdup2(&piece, sizeof piece);
            return WEFT_OK;
        }
        TRY(leave_part(self, err));
    }
    return WEFT_OK;
}

// Gives a gathered piece its next inner piece, or leaves it with none at its end.
static weft_status continue_gathered(union_reader *self, union_piece *piece, weft_error *err) {
    while (!piece->inner && (piece->file || piece->next_file < piece->end_file)) {
        if (!piece->file) {
            piece->file = file_new(input_new(self->run, piece->next_file++));
        } else if (!piece->file->rows) {
            file_release(self, g_steal_pointer(&piece->file));
            continue;
        } else {
            TRY(piece->file->rows->claim(piece->file->rows, &piece->inner, err));
        }
        TRY(piece->inner ? WEFT_OK : file_advance(self, piece->file, err));
    }
    return WEFT_OK;
}

static weft_status read_batch(row_reader *reader, void *data, arena *memory, record_batch *batch,
                              weft_error *err) {
    union_piece *piece = data;
    for (;;) {
        TRY(piece->gathers ? continue_gathered((union_reader *)reader, piece, err) : WEFT_OK);
        if (!piece->inner) {
            *batch = (record_batch){reader->schema};
            return WEFT_OK;
        }
        row_reader *rows = piece->file->rows;
        TRY(rows->read(rows, piece->inner, memory, batch, err));
        if (batch->rows > 0 || !piece->gathers) {
            return WEFT_OK;
        }
        rows->release(rows, g_steal_pointer(&piece->inner));
    }
}

static void locate_row(G_GNUC_UNUSED row_reader *reader, void *data, size_t row, weft_error *err) {
    const union_piece *piece = data;
    piece->file->rows->locate(piece->file->rows, piece->inner, row, err);
}

static void release_piece(row_reader *reader, void *data) {
    union_piece *piece = data;
    if (piece->inner) {
        piece->file->rows->release(piece->file->rows, piece->inner);
    }
    file_release((union_reader *)reader, piece->file);
    g_free(piece);
}

static void close_union(row_reader *reader) {
    union_reader *self = (union_reader *)reader;
    file_release(self, self->current);
    g_free(self);
}

// Enough pieces for every thread, but none so small that it makes a poor row group.
static int64_t choose_gathered_bytes(const plan_run *run) {
    int64_t total = 0;
    for (size_t i = 0; i < source_count(run); i++) {
        total += MAX(small_weight(run, i), 0);
    }
    return CLAMP(total / task_get_limits(run->task)->threads + 1, SMALL_FILE_BYTES, GATHERED_BYTES);
}

weft_status union_open(plan_run *run, source_input *first, const row_shape *shape, row_reader **out,
                       weft_error *err) {
    union_reader *self = g_new(union_reader, 1);
    *self = (union_reader){
        .reader = {shape->target, claim_piece, read_batch, locate_row, release_piece, close_union},
        .run = run,
        .shape = shape,
        .current = first ? file_new(first) : NULL,
        .next_file = first ? first->index + 1 : source_count(run),
        .gathered_bytes = choose_gathered_bytes(run),
    };
    g_autoptr(row_reader) reader = &self->reader;
    TRY(first ? project_open(first, shape, &self->current->rows, err) : WEFT_OK);
    *out = g_steal_pointer(&reader);
    return WEFT_OK;
}
