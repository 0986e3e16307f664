// Page headers, and chunks made of pages. Members are numbered as in parquet.thrift.
#include "parquet/page.h"
#include "parquet/thrift.h"

#include <libdeflate.h>
#include <string.h>

enum { LONGEST_WRITTEN_HEADER = 64 };

static bool read_level_encoding(thrift_reader *reader, thrift_field field) {
    return thrift_int32(reader, field) == PARQUET_BIT_PACKED;
}

// A dictionary page's header begins as a version 1 data page's does.
static void read_version_1(thrift_reader *reader, bool is_data, parquet_page_header *header) {
    THRIFT_EACH (field, reader) {
        if (field.id == 1) {
            header->value_count = thrift_int32(reader, field);
        } else if (field.id == 2) {
            header->encoding = thrift_int32(reader, field);
        } else if (field.id == 3 && is_data) {
            header->packed_definitions = read_level_encoding(reader, field);
        } else if (field.id == 4 && is_data) {
            header->packed_repetitions = read_level_encoding(reader, field);
        } else {
            thrift_skip(reader, field);
        }
    }
}

static void read_version_2(thrift_reader *reader, parquet_page_header *header) {
    int32_t *const counts[] = {
        [1] = &header->value_count,      [2] = &header->null_count,       [3] = &header->row_count,
        [5] = &header->definition_bytes, [6] = &header->repetition_bytes,
    };
    THRIFT_EACH (field, reader) {
        if (field.id == 4) {
            header->encoding = thrift_int32(reader, field);
        } else if (field.id >= 1 && field.id <= 6) {
            *counts[field.id] = thrift_int32(reader, field);
        } else if (field.id == 7) {
            header->is_raw = !thrift_flag(reader, field);
        } else {
            thrift_skip(reader, field);
        }
    }
}

// The id of the member that describes a page of this kind.
static int details_id(parquet_page_kind kind) {
    return kind <= PARQUET_DATA_PAGE_V2 ? 5 + (int)kind : -1;
}

static bool is_sound(const parquet_page_header *header) {
    int64_t level_bytes = (int64_t)header->repetition_bytes + header->definition_bytes;
    return header->value_count >= 0 && header->repetition_bytes >= 0 &&
           header->definition_bytes >= 0 && level_bytes <= header->compressed_size &&
           level_bytes <= header->uncompressed_size && header->null_count >= 0 &&
           header->null_count <= header->value_count && header->row_count >= 0 &&
           header->row_count <= header->value_count && header->encoding < 32;
}

weft_status parquet_read_page_header(const uint8_t *bytes, size_t length, parquet_page_header *out,
                                     size_t *size, weft_error *err) {
    thrift_reader reader = {bytes, bytes + length};
    *out = (parquet_page_header){
        .kind = -1, .value_count = -1, .uncompressed_size = -1, .compressed_size = -1};
    THRIFT_EACH (field, &reader) {
        bool is_details = field.id == details_id(out->kind) && field.type == THRIFT_STRUCT;
        if (field.id == 1) {
            out->kind = thrift_int32(&reader, field);
            out->value_count = out->kind == PARQUET_INDEX_PAGE ? 0 : -1;
        } else if (field.id == 2) {
            out->uncompressed_size = thrift_int32(&reader, field);
        } else if (field.id == 3) {
            out->compressed_size = thrift_int32(&reader, field);
        } else if (field.id == 4) {
            out->has_checksum = true;
            out->checksum = thrift_int32(&reader, field);
        } else if (is_details && out->kind == PARQUET_DATA_PAGE_V2) {
            read_version_2(&reader, out);
        } else if (is_details && out->kind != PARQUET_INDEX_PAGE) {
            read_version_1(&reader, out->kind == PARQUET_DATA_PAGE, out);
        } else {
            thrift_skip(&reader, field);
        }
    }
    *size = reader.health == THRIFT_SOUND ? (size_t)(reader.next - bytes) : 0;
    if (reader.health == THRIFT_MALFORMED || (*size > 0 && !is_sound(out))) {
        return error_set(err, WEFT_CORRUPT, "a page header is damaged");
    }
    return WEFT_OK;
}

static void write_int32(thrift_writer *writer, int id, int32_t value) {
    thrift_write_integer(writer, id, THRIFT_I32, value);
}

void parquet_write_page_header(GByteArray *out, const parquet_page_header *header) {
    thrift_writer writer = {.out = out};
    thrift_begin_struct(&writer, 0);
    write_int32(&writer, 1, header->kind);
    write_int32(&writer, 2, header->uncompressed_size);
    write_int32(&writer, 3, header->compressed_size);
    if (header->has_checksum) {
        write_int32(&writer, 4, (int32_t)header->checksum);
    }
    thrift_begin_struct(&writer, details_id(header->kind));
    write_int32(&writer, 1, header->value_count);
    if (header->kind == PARQUET_DATA_PAGE_V2) {
        write_int32(&writer, 2, header->null_count);
        write_int32(&writer, 3, header->row_count);
        write_int32(&writer, 4, header->encoding);
        write_int32(&writer, 5, header->definition_bytes);
        write_int32(&writer, 6, header->repetition_bytes);
        thrift_write_flag(&writer, 7, !header->is_raw);
    } else {
        write_int32(&writer, 2, header->encoding);
    }
    if (header->kind == PARQUET_DATA_PAGE) {
        write_int32(&writer, 3, header->packed_definitions ? PARQUET_BIT_PACKED : PARQUET_RLE);
        write_int32(&writer, 4, header->packed_repetitions ? PARQUET_BIT_PACKED : PARQUET_RLE);
    }
    thrift_end_struct(&writer);
    thrift_end_struct(&writer);
}

parquet_chunk *parquet_chunk_new(parquet_codec codec) {
    parquet_chunk *chunk = g_new(parquet_chunk, 1);
    *chunk = (parquet_chunk){.pages = g_byte_array_new(), .codec = codec};
    return chunk;
}

void parquet_chunk_add_page(parquet_chunk *chunk, parquet_page_kind kind, parquet_encoding encoding,
                            size_t value_count, const void *bytes, size_t length) {
    // The header needs the compressed size, so the body goes beyond it and then moves up.
    GByteArray *pages = chunk->pages;
    size_t start = pages->len;
    g_byte_array_set_size(pages, start + LONGEST_WRITTEN_HEADER +
                                     parquet_compress_bound(chunk->codec, length));
    uint8_t *body = pages->data + start + LONGEST_WRITTEN_HEADER;
    size_t size = parquet_compress(chunk->codec, bytes, length, body);
    parquet_page_header header = {
        .kind = kind,
        .encoding = encoding,
        .value_count = (int32_t)value_count,
        .uncompressed_size = (int32_t)length,
        .compressed_size = (int32_t)size,
        .has_checksum = true,
        .checksum = libdeflate_crc32(0, body, size),
    };
    g_autoptr(GByteArray) text = g_byte_array_sized_new(LONGEST_WRITTEN_HEADER);
    parquet_write_page_header(text, &header);
    memcpy(pages->data + start, text->data, text->len);
    memmove(pages->data + start + text->len, body, size);
    g_byte_array_set_size(pages, start + text->len + size);

    chunk->uncompressed_bytes += (int64_t)(text->len + length);
    chunk->encodings |= 1U << encoding;
    if (kind == PARQUET_DICTIONARY_PAGE) {
        chunk->dictionary_bytes = pages->len;
    } else {
        chunk->encodings |= 1U << PARQUET_RLE;
        chunk->value_count += (int64_t)value_count;
    }
}

void parquet_chunk_free(parquet_chunk *chunk) {
    if (chunk) {
        g_byte_array_unref(chunk->pages);
        parquet_statistics_clear(&chunk->statistics);
        g_free(chunk);
    }
}
