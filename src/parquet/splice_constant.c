// A column whose rows all hold one value costs a dictionary of one entry and a few bytes a page.
#include "parquet/encode_leaf.h"
#include "parquet/encoder.h"
#include "parquet/splice.h"

enum { PAGE_ROWS = 1 << 20, LENGTH_PREFIX = 4 };

static void append_levels(GByteArray *page, size_t count, uint8_t level) {
    size_t start = page->len;
    g_byte_array_set_size(page, start + LENGTH_PREFIX);
    encode_run(page, level, count, 8);
    uint32_t length = page->len - start - LENGTH_PREFIX;
    memcpy(page->data + start, &length, sizeof length);
}

// Every row is null at the top, or else holds the first entry of the chunk's dictionary.
static void add_pages(parquet_chunk *chunk, const parquet_leaf *leaf, int64_t rows) {
    bool is_null = chunk->dictionary_bytes == 0;
    g_autoptr(GByteArray) page = g_byte_array_new();
    for (int64_t done = 0; done < rows; done += PAGE_ROWS) {
        size_t count = MIN(rows - done, PAGE_ROWS);
        g_byte_array_set_size(page, 0);
        if (leaf->max_repetition > 0) {
            append_levels(page, count, 0);
        }
        if (leaf->max_definition > 0) {
            append_levels(page, count, is_null ? 0 : leaf->max_definition);
        }
        if (!is_null) {
            const uint8_t index_width = 1;
            g_byte_array_append(page, &index_width, 1);
            encode_run(page, 0, count, index_width);
        }
        parquet_chunk_add_page(chunk, PARQUET_DATA_PAGE,
                               is_null ? PARQUET_PLAIN : PARQUET_RLE_DICTIONARY, count, page->data,
                               page->len);
    }
    chunk->statistics.null_count = is_null ? rows : 0;
}

static void add_dictionary(parquet_chunk *chunk, const parquet_leaf *leaf,
                           const column_vector *value) {
    column_vector one = {.field = leaf->field, .length = 1, .values = value->values};
    g_autoptr(GByteArray) plain = g_byte_array_new();
    parquet_encode_plain(plain, &one);
    parquet_chunk_add_page(chunk, PARQUET_DICTIONARY_PAGE, PARQUET_PLAIN, 1, plain->data,
                           plain->len);
    chunk->statistics.may_hold_nan = parquet_holds_nan(leaf, plain->data, 1);
    if (!chunk->statistics.may_hold_nan) {
        size_t prefix = leaf->physical == PARQUET_BYTE_ARRAY ? LENGTH_PREFIX : 0;
        chunk->statistics.minimum = g_bytes_new(plain->data + prefix, plain->len - prefix);
        chunk->statistics.maximum = g_bytes_ref(chunk->statistics.minimum);
    }
}

static weft_status encode_rows(const data_field *field, const column_vector *value, int64_t rows,
                               parquet_codec codec, GPtrArray *chunks, weft_error *err) {
    g_autoptr(parquet_encoder) encoder = parquet_encoder_new(field, codec);
    g_auto(arena) memory = {0};
    for (int64_t done = 0; done < rows; done += BATCH_ROWS) {
        column_vector column;
        arena_reset(&memory);
        column_repeat(&column, field, value, MIN(rows - done, BATCH_ROWS), &memory);
        TRY(parquet_encoder_add(encoder, &column, err));
    }
    parquet_encoder_finish(encoder, chunks);
    return WEFT_OK;
}

weft_status parquet_encode_constant(const data_field *field, const column_vector *value,
                                    int64_t rows, parquet_codec codec, GPtrArray *chunks,
                                    weft_error *err) {
    bool is_null = !value || !column_is_valid(value, 0) || field->kind == TYPE_NULL;
    // The encoder takes what can have no dictionary, and refuses a null that is not allowed.
    if (is_null ? !field->nullable : field_is_nested(field) || field->kind == TYPE_BOOLEAN) {
        return encode_rows(field, value, rows, codec, chunks, err);
    }
    g_autoptr(GArray) leaves = g_array_new(FALSE, FALSE, sizeof(parquet_leaf));
    parquet_append_leaves(leaves, field);
    for (size_t i = 0; i < leaves->len; i++) {
        const parquet_leaf *leaf = &g_array_index(leaves, parquet_leaf, i);
        parquet_chunk *chunk = parquet_chunk_new(codec);
        if (!is_null) {
            add_dictionary(chunk, leaf, value);
        }
        add_pages(chunk, leaf, rows);
        g_ptr_array_add(chunks, chunk);
    }
    return WEFT_OK;
}
