// Page compression. Each thread keeps its contexts, which cost more to make than a page to process.
#include "parquet/page.h"

#include <brotli/decode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>
#include <string.h>
#include <zstd.h>

enum { ZSTD_LEVEL = 1, GZIP_LEVEL = 4, HADOOP_PREFIX = 8 };

typedef struct {
    ZSTD_CCtx *zstd_compressor;
    ZSTD_DCtx *zstd_decompressor;
    struct libdeflate_compressor *gzip_compressor;
    struct libdeflate_decompressor *gzip_decompressor;
} codec_contexts;

static void free_contexts(void *data) {
    codec_contexts *contexts = data;
    ZSTD_freeCCtx(contexts->zstd_compressor);
    ZSTD_freeDCtx(contexts->zstd_decompressor);
    libdeflate_free_compressor(contexts->gzip_compressor);
    libdeflate_free_decompressor(contexts->gzip_decompressor);
    g_free(contexts);
}

static codec_contexts *thread_contexts(void) {
    static GPrivate key = G_PRIVATE_INIT(free_contexts);
    if (!g_private_get(&key)) {
        g_private_set(&key, g_new0(codec_contexts, 1));
    }
    return g_private_get(&key);
}

size_t parquet_compress_bound(parquet_codec codec, size_t length) {
    switch (codec) {
    case PARQUET_SNAPPY:
        return snappy_max_compressed_length(length);
    case PARQUET_GZIP:
        return libdeflate_gzip_compress_bound(NULL, length);
    case PARQUET_ZSTD:
        return ZSTD_compressBound(length);
    default:
        return length;
    }
}

size_t parquet_compress(parquet_codec codec, const void *bytes, size_t length, void *out) {
    codec_contexts *contexts = thread_contexts();
    size_t size = parquet_compress_bound(codec, length);
    bytes = length > 0 ? bytes : "";
    switch (codec) {
    case PARQUET_SNAPPY:
        return parquet_compress_snappy(bytes, length, out);
    case PARQUET_GZIP:
        if (!contexts->gzip_compressor) {
            contexts->gzip_compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
        }
        return libdeflate_gzip_compress(contexts->gzip_compressor, bytes, length, out, size);
    case PARQUET_ZSTD:
        if (!contexts->zstd_compressor) {
            contexts->zstd_compressor = ZSTD_createCCtx();
        }
        return ZSTD_compressCCtx(contexts->zstd_compressor, out, size, bytes, length, ZSTD_LEVEL);
    default:
        memcpy(out, bytes, length);
        return length;
    }
}

static bool expand_none(const uint8_t *bytes, size_t length, uint8_t *out, size_t size) {
    memcpy(out, bytes, MIN(length, size));
    return length == size;
}

static bool expand_snappy(const uint8_t *bytes, size_t length, uint8_t *out, size_t size) {
    size_t actual = size;
    return snappy_uncompress((const char *)bytes, length, (char *)out, &actual) == SNAPPY_OK &&
           actual == size;
}

// A page may hold several gzip members.
static bool expand_gzip(const uint8_t *bytes, size_t length, uint8_t *out, size_t size) {
    codec_contexts *contexts = thread_contexts();
    if (!contexts->gzip_decompressor) {
        contexts->gzip_decompressor = libdeflate_alloc_decompressor();
    }
    size_t read = 0;
    size_t written = 0;
    while (read < length) {
        size_t member_length;
        size_t member_size;
        if (libdeflate_gzip_decompress_ex(contexts->gzip_decompressor, bytes + read, length - read,
                                          out + written, size - written, &member_length,
                                          &member_size) != LIBDEFLATE_SUCCESS) {
            return false;
        }
        read += member_length;
        written += member_size;
    }
    return written == size;
}

static bool expand_brotli(const uint8_t *bytes, size_t length, uint8_t *out, size_t size) {
    size_t actual = size;
    return BrotliDecoderDecompress(length, bytes, &actual, out) == BROTLI_DECODER_RESULT_SUCCESS &&
           actual == size;
}

static bool expand_zstd(const uint8_t *bytes, size_t length, uint8_t *out, size_t size) {
    codec_contexts *contexts = thread_contexts();
    if (!contexts->zstd_decompressor) {
        contexts->zstd_decompressor = ZSTD_createDCtx();
    }
    return ZSTD_decompressDCtx(contexts->zstd_decompressor, out, size, bytes, length) == size;
}

static bool expand_lz4(const uint8_t *bytes, size_t length, uint8_t *out, size_t size) {
    return LZ4_decompress_safe((const char *)bytes, (char *)out, (int)length, (int)size) ==
           (int)size;
}

// Hadoop puts the two sizes before each block. Early C++ writers gave the same codec a bare block.
static bool expand_hadoop_lz4(const uint8_t *bytes, size_t length, uint8_t *out, size_t size) {
    size_t read = 0;
    size_t written = 0;
    while (length - read >= HADOOP_PREFIX) {
        uint32_t sizes[2];
        memcpy(sizes, bytes + read, sizeof sizes);
        size_t block_size = GUINT32_FROM_BE(sizes[0]);
        size_t block_length = GUINT32_FROM_BE(sizes[1]);
        if (block_length > length - read - HADOOP_PREFIX || block_size > size - written ||
            !expand_lz4(bytes + read + HADOOP_PREFIX, block_length, out + written, block_size)) {
            break;
        }
        read += HADOOP_PREFIX + block_length;
        written += block_size;
    }
    return (read == length && written == size) || expand_lz4(bytes, length, out, size);
}

static const struct {
    const char *name;
    bool (*expand)(const uint8_t *bytes, size_t length, uint8_t *out, size_t size);
} codecs[] = {
    [PARQUET_UNCOMPRESSED] = {"no codec", expand_none},
    [PARQUET_SNAPPY] = {"snappy", expand_snappy},
    [PARQUET_GZIP] = {"gzip", expand_gzip},
    [PARQUET_LZO] = {"LZO", NULL},
    [PARQUET_BROTLI] = {"Brotli", expand_brotli},
    [PARQUET_HADOOP_LZ4] = {"LZ4", expand_hadoop_lz4},
    [PARQUET_ZSTD] = {"zstd", expand_zstd},
    [PARQUET_LZ4_RAW] = {"LZ4_RAW", expand_lz4},
};

weft_status parquet_decompress(parquet_codec codec, const uint8_t *bytes, size_t length,
                               uint8_t *out, size_t size, weft_error *err) {
    if (codec >= ARRAY_LENGTH(codecs)) {
        return error_set(err, WEFT_UNSUPPORTED, "Parquet codec number %d is not supported", codec);
    }
    if (!codecs[codec].expand) {
        return error_set(err, WEFT_UNSUPPORTED, "the Parquet codec %s is not supported",
                         codecs[codec].name);
    }
    if ((length > 0 || size > 0) && !codecs[codec].expand(bytes, length, out, size)) {
        return error_set(err, WEFT_CORRUPT,
                         "a page is damaged: it does not decompress (%s) to its stated %zu bytes",
                         codecs[codec].name, size);
    }
    return WEFT_OK;
}

bool parquet_frame_has_size(parquet_codec codec, const uint8_t *bytes, size_t length, size_t size) {
    size_t stated = length;
    if (codec == PARQUET_SNAPPY) {
        snappy_uncompressed_length((const char *)bytes, length, &stated);
    } else if (codec == PARQUET_ZSTD) {
        stated = ZSTD_getFrameContentSize(bytes, length);
    } else if (codec == PARQUET_GZIP && length >= sizeof(uint32_t)) {
        stated = parquet_load32(bytes + length - sizeof(uint32_t));
    }
    return stated == size;
}
