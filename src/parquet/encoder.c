// Columns and row groups. A nested column is taken apart into its leaves and their levels.
#include "parquet/encoder.h"
#include "parquet/encode_leaf.h"

weft_status parquet_codec_named(const char *name, parquet_codec *out, weft_error *err) {
    static const struct {
        const char *name;
        parquet_codec codec;
    } codecs[] = {
        {"none", PARQUET_UNCOMPRESSED}, {"uncompressed", PARQUET_UNCOMPRESSED},
        {"snappy", PARQUET_SNAPPY},     {"gzip", PARQUET_GZIP},
        {"zstd", PARQUET_ZSTD},
    };
    *out = PARQUET_DEFAULT_CODEC;
    for (size_t i = 0; name && i < ARRAY_LENGTH(codecs); i++) {
        if (g_ascii_strcasecmp(name, codecs[i].name) == 0) {
            *out = codecs[i].codec;
            return WEFT_OK;
        }
    }
    if (name && *name) {
        error_describe(err, WEFT_UNSUPPORTED, "weft does not write Parquet with the codec '%s'",
                       name);
        return error_hint(err, "the codecs are snappy, zstd, gzip and none");
    }
    return WEFT_OK;
}

struct parquet_encoder {
    const data_field *field;
    GPtrArray *leaves; // Of leaf_encoder.
};

static parquet_encoder *new_encoder(const data_field *field, parquet_codec codec, size_t columns) {
    g_autoptr(GArray) leaves = g_array_new(FALSE, FALSE, sizeof(parquet_leaf));
    parquet_append_leaves(leaves, field);
    parquet_encoder *encoder = g_new(parquet_encoder, 1);
    *encoder =
        (parquet_encoder){field, g_ptr_array_new_with_free_func((GDestroyNotify)leaf_encoder_free)};
    for (guint i = 0; i < leaves->len; i++) {
        g_ptr_array_add(encoder->leaves,
                        leaf_encoder_new(&g_array_index(leaves, parquet_leaf, i), codec, columns));
    }
    return encoder;
}

parquet_encoder *parquet_encoder_new(const data_field *field, parquet_codec codec) {
    return new_encoder(field, codec, 1);
}

#define NO_ROW UINT32_MAX

// The levels so far of what a field's leaves will hold. Where a place has a row, it goes on in that
// row of the field; where it has NO_ROW, a null or an empty list above the field has ended it.
typedef struct {
    size_t count;
    uint32_t *rows;
    uint16_t *definitions;
    uint16_t *repetitions;
} place_list;

typedef struct {
    parquet_encoder *encoder;
    guint next_leaf;
    arena memory;
} shredder;

static place_list new_places(size_t count, arena *memory) {
    return (place_list){count, ARENA_NEW(memory, uint32_t, count),
                        ARENA_NEW(memory, uint16_t, count), ARENA_NEW(memory, uint16_t, count)};
}

static weft_status refuse_null(const data_field *column, const data_field *field, weft_error *err) {
    if (field == column) {
        return error_set(err, WEFT_TYPE, "column '%s' does not allow nulls", column->name);
    }
    return error_set(err, WEFT_TYPE, "'%s' in column '%s' does not allow nulls", field->name,
                     column->name);
}

// Gives each place as many as its list has entries, or leaves one for an empty list.
static place_list enter_lists(place_list places, const column_vector *column, uint16_t repetition,
                              arena *memory) {
    size_t count = 0;
    for (size_t i = 0; i < places.count; i++) {
        count += places.rows[i] == NO_ROW ? 1 : MAX(column->ranges[places.rows[i]].count, 1);
    }
    place_list inner = new_places(count, memory);
    for (size_t i = 0, next = 0; i < places.count; i++) {
        entry_range entries =
            places.rows[i] == NO_ROW ? (entry_range){0} : column->ranges[places.rows[i]];
        for (uint32_t entry = 0; entry < MAX(entries.count, 1); entry++, next++) {
            inner.rows[next] = entries.count > 0 ? entries.start + entry : NO_ROW;
            inner.definitions[next] = places.definitions[i] + (entries.count > 0);
            inner.repetitions[next] = entry == 0 ? places.repetitions[i] : repetition;
        }
    }
    return inner;
}

static void add_leaf(shredder *job, const column_vector *column, place_list places) {
    size_t count = 0;
    for (size_t i = 0; i < places.count; i++) {
        places.rows[count] = places.rows[i];
        count += places.rows[i] != NO_ROW;
    }
    column_vector values;
    column_take(&values, column, places.rows, count, &job->memory);
    leaf_encoder_add_nested(job->encoder->leaves->pdata[job->next_leaf++], places.definitions,
                            places.repetitions, places.count, &values);
}

static weft_status shred(shredder *job, const data_field *field, bool optional,
                         const column_vector *column, place_list outer, uint16_t repetition,
                         weft_error *err) {
    place_list places = new_places(outer.count, &job->memory);
    places.repetitions = outer.repetitions;
    for (size_t i = 0; i < outer.count; i++) {
        uint32_t row = outer.rows[i];
        bool present = row != NO_ROW && field->kind != TYPE_NULL && column_is_valid(column, row);
        if (row != NO_ROW && !present && !optional) {
            return refuse_null(job->encoder->field, field, err);
        }
        places.rows[i] = present ? row : NO_ROW;
        places.definitions[i] = outer.definitions[i] + (present && optional);
    }
    if (!field_is_nested(field)) {
        add_leaf(job, column, places);
    } else if (field->kind != TYPE_STRUCT) {
        places = enter_lists(places, column, ++repetition, &job->memory);
    }
    for (size_t i = 0; i < field->child_count; i++) {
        TRY(shred(job, field->children[i], parquet_child_is_optional(field, i),
                  &column->children[i], places, repetition, err));
    }
    return WEFT_OK;
}

static weft_status add_nested(parquet_encoder *encoder, const column_vector *column, size_t start,
                              size_t rows, weft_error *err) {
    shredder job = {encoder};
    place_list places = new_places(rows, &job.memory);
    for (size_t i = 0; i < rows; i++) {
        places.rows[i] = (uint32_t)(start + i);
    }
    weft_status status =
        shred(&job, encoder->field, encoder->field->nullable, column, places, 0, err);
    arena_clear(&job.memory);
    return status;
}

weft_status parquet_encoder_add(parquet_encoder *encoder, const column_vector *column,
                                weft_error *err) {
    const data_field *field = encoder->field;
    if (!field->nullable && field->kind != TYPE_NULL && column->valid &&
        memchr(column->valid, 0, column->length)) {
        return refuse_null(field, field, err);
    }
    for (size_t start = 0; start < column->length; start += SLICE_VALUES) {
        size_t rows = MIN(column->length - start, (size_t)SLICE_VALUES);
        if (field_is_nested(field)) {
            TRY(add_nested(encoder, column, start, rows, err));
        } else {
            leaf_encoder_add_flat(encoder->leaves->pdata[0], column, start, rows);
        }
    }
    return WEFT_OK;
}

void parquet_encoder_finish(parquet_encoder *encoder, GPtrArray *chunks) {
    for (guint i = 0; i < encoder->leaves->len; i++) {
        g_ptr_array_add(chunks, leaf_encoder_finish(encoder->leaves->pdata[i]));
    }
    g_ptr_array_set_size(encoder->leaves, 0);
}

void parquet_encoder_free(parquet_encoder *encoder) {
    if (encoder) {
        g_ptr_array_unref(encoder->leaves);
        g_free(encoder);
    }
}

struct parquet_row_group {
    GPtrArray *encoders;
    GPtrArray *chunks;
    int64_t rows;
};

parquet_row_group *parquet_row_group_new(const data_field *schema, parquet_codec codec) {
    parquet_row_group *group = g_new0(parquet_row_group, 1);
    group->encoders = g_ptr_array_new_with_free_func((GDestroyNotify)parquet_encoder_free);
    group->chunks = g_ptr_array_new_with_free_func((GDestroyNotify)parquet_chunk_free);
    for (size_t i = 0; i < schema->child_count; i++) {
        g_ptr_array_add(group->encoders,
                        new_encoder(schema->children[i], codec, schema->child_count));
    }
    return group;
}

weft_status parquet_row_group_add(parquet_row_group *group, const record_batch *batch,
                                  weft_error *err) {
    for (guint i = 0; i < group->encoders->len; i++) {
        column_vector column = batch->columns[i];
        column.length = batch->rows;
        TRY(parquet_encoder_add(group->encoders->pdata[i], &column, err));
    }
    group->rows += (int64_t)batch->rows;
    return WEFT_OK;
}

int64_t parquet_row_group_size(const parquet_row_group *group) {
    return group->rows;
}

const GPtrArray *parquet_row_group_finish(parquet_row_group *group) {
    for (guint i = 0; i < group->encoders->len; i++) {
        parquet_encoder_finish(group->encoders->pdata[i], group->chunks);
    }
    return group->chunks;
}

void parquet_row_group_free(parquet_row_group *group) {
    if (group) {
        g_ptr_array_unref(group->encoders);
        g_ptr_array_unref(group->chunks);
        g_free(group);
    }
}
