// The compression of Avro's blocks. Nothing expands past AVRO_LARGEST_BLOCK.
#include "format/avro.h"

#include <archive.h>
#include <archive_entry.h>
#include <libdeflate.h>
#include <snappy-c.h>
#include <string.h>
#include <zstd.h>

// Lengthens `out`, and returns the new bytes.
static char *extend(GString *out, size_t length) {
    return g_string_set_size(out, out->len + length)->str + out->len - length;
}

// Takes back the part of an extension that was not used.
static bool keep(GString *out, size_t room, size_t used, bool succeeded) {
    g_string_truncate(out, out->len - room + (succeeded ? used : 0));
    return succeeded;
}

static bool expand_null(byte_span block, GString *out) {
    return g_string_append_len(out, block.data, (gssize)block.length);
}

static bool compress_null(byte_span block, G_GNUC_UNUSED int level, GString *out) {
    return expand_null(block, out);
}

// For a codec that does not say how large a block will be.
static size_t next_room(size_t room) {
    return room >= AVRO_LARGEST_BLOCK ? 0 : MIN(room * 4, AVRO_LARGEST_BLOCK);
}

static bool expand_deflate(byte_span block, GString *out) {
    struct libdeflate_decompressor *decoder = libdeflate_alloc_decompressor();
    enum libdeflate_result result = LIBDEFLATE_INSUFFICIENT_SPACE;
    for (size_t room = next_room(block.length * 2 + 1024), used = 0;
         room && result == LIBDEFLATE_INSUFFICIENT_SPACE; room = next_room(room)) {
        result = libdeflate_deflate_decompress(decoder, block.data, block.length, extend(out, room),
                                               room, &used);
        keep(out, room, used, result == LIBDEFLATE_SUCCESS);
    }
    libdeflate_free_decompressor(decoder);
    return result == LIBDEFLATE_SUCCESS;
}

static bool compress_deflate(byte_span block, int level, GString *out) {
    struct libdeflate_compressor *encoder = libdeflate_alloc_compressor(level ? level : 4);
    size_t room = libdeflate_deflate_compress_bound(encoder, block.length);
    size_t used =
        libdeflate_deflate_compress(encoder, block.data, block.length, extend(out, room), room);
    libdeflate_free_compressor(encoder);
    return keep(out, room, used, used > 0);
}

// A checksum of the expanded bytes follows them.
static bool expand_snappy(byte_span block, GString *out) {
    size_t length = 0;
    if (block.length < 4 ||
        snappy_uncompressed_length(block.data, block.length - 4, &length) != SNAPPY_OK ||
        length > AVRO_LARGEST_BLOCK) {
        return false;
    }
    char *bytes = extend(out, length);
    return snappy_uncompress(block.data, block.length - 4, bytes, &length) == SNAPPY_OK &&
           memcmp(&(uint32_t){GUINT32_TO_BE(libdeflate_crc32(0, bytes, length))},
                  block.data + block.length - 4, 4) == 0;
}

static bool compress_snappy(byte_span block, G_GNUC_UNUSED int level, GString *out) {
    size_t room = snappy_max_compressed_length(block.length);
    size_t used = room;
    bool succeeded =
        snappy_compress(block.data, block.length, extend(out, room), &used) == SNAPPY_OK;
    uint32_t checksum = GUINT32_TO_BE(libdeflate_crc32(0, block.data, block.length));
    return keep(out, room, used, succeeded) && g_string_append_len(out, (char *)&checksum, 4);
}

static bool expand_zstandard(byte_span block, GString *out) {
    for (size_t room = next_room(block.length * 2 + 1024); room; room = next_room(room)) {
        size_t used = ZSTD_decompress(extend(out, room), room, block.data, block.length);
        if (keep(out, room, used, !ZSTD_isError(used))) {
            return true;
        }
    }
    return false;
}

static bool compress_zstandard(byte_span block, int level, GString *out) {
    size_t room = ZSTD_compressBound(block.length);
    size_t used = ZSTD_compress(extend(out, room), room, block.data, block.length, level);
    return keep(out, room, used, !ZSTD_isError(used));
}

static bool expand_stream(byte_span block, GString *out) {
    enum { ROOM = 64 << 10 };
    struct archive *decoder = archive_read_new();
    struct archive_entry *entry = NULL;
    archive_read_support_filter_bzip2(decoder);
    archive_read_support_filter_xz(decoder);
    archive_read_support_format_raw(decoder);
    bool healthy = archive_read_open_memory(decoder, block.data, block.length) == ARCHIVE_OK &&
                   archive_read_next_header(decoder, &entry) == ARCHIVE_OK &&
                   archive_filter_count(decoder) > 1;
    for (la_ssize_t used = 1; healthy && used > 0;) {
        used = archive_read_data(decoder, extend(out, ROOM), ROOM);
        healthy = keep(out, ROOM, (size_t)used, used >= 0) && out->len <= AVRO_LARGEST_BLOCK;
    }
    archive_read_free(decoder);
    return healthy;
}

static bool compress_stream(byte_span block, int filter, int level, GString *out) {
    size_t room = block.length + block.length / 8 + 4096;
    size_t used = 0;
    struct archive *encoder = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_write_add_filter(encoder, filter);
    archive_write_set_filter_option(encoder, NULL, "compression-level",
                                    (char[]){(char)('0' + (level ? level : 6)), 0});
    archive_write_set_format_raw(encoder);
    bool succeeded =
        archive_write_open_memory(encoder, extend(out, room), room, &used) == ARCHIVE_OK &&
        archive_write_header(encoder, entry) == ARCHIVE_OK &&
        archive_write_data(encoder, block.data, block.length) >= 0 &&
        archive_write_close(encoder) == ARCHIVE_OK;
    archive_entry_free(entry);
    archive_write_free(encoder);
    return keep(out, room, used, succeeded);
}

static bool compress_bzip2(byte_span block, int level, GString *out) {
    return compress_stream(block, ARCHIVE_FILTER_BZIP2, level, out);
}

static bool compress_xz(byte_span block, int level, GString *out) {
    return compress_stream(block, ARCHIVE_FILTER_XZ, level, out);
}

static const avro_codec codecs[] = {
    {"null", expand_null, compress_null},       {"deflate", expand_deflate, compress_deflate},
    {"snappy", expand_snappy, compress_snappy}, {"zstandard", expand_zstandard, compress_zstandard},
    {"bzip2", expand_stream, compress_bzip2},   {"xz", expand_stream, compress_xz},
};

weft_status avro_find_codec(const char *name, const avro_codec **out, weft_error *err) {
    bool is_none = g_ascii_strcasecmp(name, "none") == 0;
    for (*out = codecs; *out < codecs + ARRAY_LENGTH(codecs); (*out)++) {
        if (is_none || g_ascii_strcasecmp((*out)->name, name) == 0) {
            return WEFT_OK;
        }
    }
    error_describe(err, WEFT_UNSUPPORTED, "weft does not know the Avro codec '%s'", name);
    return error_hint(err, "it knows none, deflate, snappy, zstandard, bzip2 and xz");
}
