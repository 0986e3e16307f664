// Turns the rows of one part into the target's columns and types, leaving out or naming bad rows.
#include "engine/internal.h"

#include <string.h>

static weft_status compile(const json_object *settings, conversion *out, weft_error *err) {
    if (!json_flag(settings, "allowDataTruncation", false)) {
        return convert_rules_new(settings, &out->exact, err);
    }
    g_autoptr(json_object) exact = json_copy(settings);
    json_set_flag(exact, "allowDataTruncation", false);
    TRY(convert_rules_new(exact, &out->exact, err));
    return convert_rules_new(settings, &out->lossy, err);
}

weft_status conversions_compile(plan_run *run, weft_error *err) {
    const plan_projection *projection = &run->plan->projection;
    run->conversion_count = 1 + 2 * projection->column_count;
    run->conversions = g_new0(conversion, run->conversion_count);
    for (size_t i = 0; i < projection->column_count; i++) {
        const plan_column *column = &projection->columns[i];
        conversion *own = &run->conversions[1 + 2 * i];
        TRY(column->read_settings ? compile(column->read_settings, &own[0], err) : WEFT_OK);
        TRY(column->write_settings ? compile(column->write_settings, &own[1], err) : WEFT_OK);
    }
    return compile(projection->conversion, &run->conversions[0], err);
}

void conversions_free(plan_run *run) {
    for (size_t i = 0; i < run->conversion_count; i++) {
        g_clear_pointer(&run->conversions[i].exact, convert_rules_free);
        g_clear_pointer(&run->conversions[i].lossy, convert_rules_free);
    }
    g_clear_pointer(&run->conversions, g_free);
}

typedef struct {
    row_reader reader;
    plan_run *run;
    source_input *input;
    row_reader *inner;
    arena memory;
    column_source *sources;
    bool has_claimed;
} projector;

typedef struct {
    void *inner;
    int64_t rows_before; // In this piece, before the batch that was read last.
    int64_t last_rows;
    bool is_first;
} projected_piece;

// Marks in `failed` the rows that do not convert, and returns how many those are.
static size_t convert(plan_run *run, const conversion *rules, const column_vector *from,
                      const data_field *to, arena *memory, column_vector *out, uint8_t *failed) {
    if (!rules->lossy) {
        return convert_column(from, to, rules->exact, memory, out, failed);
    }
    uint8_t *inexact = arena_allocate(memory, from->length);
    size_t inexact_count = convert_column(from, to, rules->exact, memory, out, inexact);
    size_t failures =
        inexact_count ? convert_column(from, to, rules->lossy, memory, out, failed) : 0;
    if (failures < inexact_count) {
        g_autofree char *type = field_type_text(to);
        run_warn(run, "values of '%s' were cut to fit %s, as allowDataTruncation permits", to->name,
                 type);
    }
    return failures;
}

static size_t fill_column(const projector *self, const record_batch *from, size_t index,
                          arena *memory, column_vector *out, uint8_t *failed) {
    const column_source *source = &self->sources[index];
    const data_field *field = self->reader.schema->children[index];
    if (source->source < 0 && !source->constant) {
        column_repeat(out, field, NULL, from->rows, memory);
        return 0;
    }
    column_vector values;
    if (source->constant) {
        column_repeat(&values, source->constant->field, source->constant, from->rows, memory);
    } else {
        values = from->columns[source->source];
    }
    size_t failures = 0;
    if (source->read_as) {
        column_vector text = values;
        failures =
            convert(self->run, source->reading, &text, source->read_as, memory, &values, failed);
    }
    return failures + convert(self->run, source->writing, &values, field, memory, out, failed);
}

static const convert_rules *final_rules(const conversion *rules) {
    return rules->lossy ? rules->lossy : rules->exact;
}

// Converts one row again, a column at a time, until one fails and says why.
static weft_status explain_row(const projector *self, const record_batch *row, arena *memory,
                               weft_error *err) {
    for (size_t i = 0; i < self->reader.schema->child_count; i++) {
        const column_source *source = &self->sources[i];
        const column_vector *value =
            source->source >= 0 ? &row->columns[source->source] : source->constant;
        column_vector read;
        column_vector written;
        if (value && source->read_as) {
            TRY(convert_column_or_fail(value, source->read_as, final_rules(source->reading), memory,
                                       &read, err));
            value = &read;
        }
        TRY(value ? convert_column_or_fail(value, self->reader.schema->children[i],
                                           final_rules(source->writing), memory, &written, err)
                  : WEFT_OK);
    }
    return error_set(err, WEFT_TYPE, "a value does not convert");
}

static void locate_row(row_reader *reader, void *data, size_t row, weft_error *err) {
    const projector *self = (projector *)reader;
    const projected_piece *piece = data;
    if (self->inner->locate) {
        self->inner->locate(self->inner, piece->inner, row, err);
    } else if (piece->is_first) {
        error_context(err, "in row %" G_GINT64_FORMAT, piece->rows_before + (int64_t)row + 1);
    }
    if (self->input->bytes) {
        error_at(err, storage_input_address(self->input->bytes), 0, 0);
    }
}

static weft_status reject_row(projector *self, projected_piece *piece, const record_batch *from,
                              uint32_t index, arena *memory, weft_error *err) {
    record_batch row;
    batch_take(&row, from, &index, 1, memory);
    weft_status status = explain_row(self, &row, memory, err);
    locate_row(&self->reader, piece, index, err);
    if (!self->run->read_options.skipper) {
        return status;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < row.schema->child_count; i++) {
        g_string_append(text, i ? "," : "");
        convert_write_text(text, &row.columns[i], 0);
    }
    skip_row(self->run, text->str, err);
    error_clear(err);
    return WEFT_OK;
}

static weft_status project_batch(projector *self, projected_piece *piece, const record_batch *from,
                                 arena *memory, record_batch *out, weft_error *err) {
    const data_field *schema = self->reader.schema;
    *out =
        (record_batch){schema, from->rows, ARENA_NEW(memory, column_vector, schema->child_count)};
    uint8_t *failed = arena_allocate_zeroed(memory, from->rows);
    size_t failures = 0;
    for (size_t i = 0; i < schema->child_count; i++) {
        failures += fill_column(self, from, i, memory, &out->columns[i], failed);
    }
    if (failures == 0) {
        return WEFT_OK;
    }
    uint32_t *kept = ARENA_NEW(memory, uint32_t, from->rows);
    size_t count = 0;
    for (uint32_t row = 0; row < from->rows; row++) {
        TRY(failed[row] ? reject_row(self, piece, from, row, memory, err) : WEFT_OK);
        kept[count] = row;
        count += !failed[row];
    }
    batch_take(out, out, kept, count, memory);
    return WEFT_OK;
}

static weft_status read_batch(row_reader *reader, void *data, arena *memory, record_batch *batch,
                              weft_error *err) {
    projector *self = (projector *)reader;
    projected_piece *piece = data;
    *batch = (record_batch){reader->schema};
    while (batch->rows == 0) { // A batch of none but bad rows must not look like the end.
        record_batch from = {0};
        piece->rows_before += piece->last_rows;
        TRY(self->inner->read(self->inner, piece->inner, memory, &from, err));
        piece->last_rows = (int64_t)from.rows;
        if (from.rows == 0) {
            break;
        }
        TRY(project_batch(self, piece, &from, memory, batch, err));
    }
    return WEFT_OK;
}

static weft_status claim_piece(row_reader *reader, void **out, weft_error *err) {
    projector *self = (projector *)reader;
    projected_piece piece = {.is_first = !self->has_claimed};
    self->has_claimed = true;
    TRY(self->inner->claim(self->inner, &piece.inner, err));
    *out = piece.inner ? g_memdup2(&piece, sizeof piece) : NULL;
    return WEFT_OK;
}

static void release_piece(row_reader *reader, void *data) {
    const projector *self = (projector *)reader;
    self->inner->release(self->inner, ((projected_piece *)data)->inner);
    g_free(data);
}

static void close_projector(row_reader *reader) {
    arena_clear(&((projector *)reader)->memory);
    g_free(reader);
}

weft_status project_open(source_input *input, const row_shape *shape, row_reader **out,
                         weft_error *err) {
    TRY(input_open_rows(input, err));
    projector *self = g_new(projector, 1);
    *self = (projector){
        .reader = {shape->target, claim_piece, read_batch, locate_row, release_piece,
                   close_projector},
        .run = input->run,
        .input = input,
        .inner = input->rows,
    };
    g_autoptr(row_reader) reader = &self->reader;
    TRY(shape_bind(shape, input, &self->memory, &self->sources, err));
    *out = g_steal_pointer(&reader);
    return WEFT_OK;
}
