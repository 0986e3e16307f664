// The rarer encodings. Each page is rewritten whole as plain values, which one decoder then reads.
#include "parquet/values.h"

enum { MOST_VALUES = 1 << 28, LENGTH_PREFIX = 4 };

typedef struct {
    uint8_t *bytes; // Plain integers.
    size_t count;
} integers;

static uint64_t bits_at(const uint8_t *bytes, size_t bit, unsigned width) {
    uint64_t value = parquet_load64(bytes + bit / 8) >> bit % 8;
    if (bit % 8 + width > 64) {
        value |= (uint64_t)bytes[bit / 8 + 8] << (64 - bit % 8);
    }
    return width < 64 ? value & ((UINT64_C(1) << width) - 1) : value;
}

// DELTA_BINARY_PACKED: a header, then blocks of a smallest delta, bit widths and miniblocks.
static bool read_deltas(byte_range *from, size_t width, size_t most, arena *memory, integers *out) {
    thrift_reader reader = {from->next, from->end};
    uint64_t block_size = thrift_varint(&reader);
    uint64_t miniblocks = thrift_varint(&reader);
    uint64_t count = thrift_varint(&reader);
    uint64_t value = thrift_zigzag(&reader);
    if (count > MIN(most, MOST_VALUES) || miniblocks == 0 || block_size > MOST_VALUES ||
        block_size < miniblocks || block_size / miniblocks % 8 != 0) {
        return false;
    }
    // Each value is stored as 8 bytes, of which the next may overwrite the upper half.
    uint8_t *bytes = arena_allocate(memory, count * width + PARQUET_SLACK);
    memcpy(bytes, &value, sizeof value);
    for (size_t done = 1, each = block_size / miniblocks; done < count;) {
        uint64_t smallest = thrift_zigzag(&reader);
        const uint8_t *widths = reader.next;
        if (miniblocks > (size_t)(reader.end - reader.next)) {
            return false;
        }
        reader.next += miniblocks;
        for (size_t i = 0; i < miniblocks && done < count; i++) {
            size_t used = MIN(each, count - done);
            size_t available = reader.end - reader.next;
            if (widths[i] > 64 || used * widths[i] > available * 8) {
                return false;
            }
            for (size_t j = 0; j < used; j++) {
                value += smallest + bits_at(reader.next, j * widths[i], widths[i]);
                memcpy(bytes + done++ * width, &value, sizeof value);
            }
            reader.next += MIN(available, each / 8 * widths[i]);
        }
    }
    from->next = reader.next;
    *out = (integers){bytes, count};
    return reader.health == THRIFT_SOUND;
}

static size_t length_at(integers lengths, size_t index) {
    return lengths.bytes ? parquet_load32(lengths.bytes + index * 4) : 0;
}

// Each value is a prefix of the one before it, if there are prefixes, and then its own suffix.
static bool unfold_byte_arrays(const parquet_leaf *leaf, bool has_prefixes, size_t most,
                               byte_range *values, arena *memory) {
    integers prefixes = {0};
    integers suffixes;
    if ((has_prefixes && !read_deltas(values, 4, most, memory, &prefixes)) ||
        !read_deltas(values, 4, most, memory, &suffixes) ||
        (has_prefixes && prefixes.count != suffixes.count)) {
        return false;
    }
    size_t header = leaf->width > 0 ? 0 : LENGTH_PREFIX;
    size_t size = 0;
    size_t suffix_bytes = 0;
    for (size_t i = 0, length = 0; i < suffixes.count; i++) {
        bool has_prefix = length_at(prefixes, i) <= length;
        length = length_at(prefixes, i) + length_at(suffixes, i);
        suffix_bytes += length_at(suffixes, i);
        size += header + length;
        if (!has_prefix || suffix_bytes > range_length(*values) || size > INT32_MAX ||
            (leaf->width > 0 && length != (size_t)leaf->width)) {
            return false;
        }
    }
    uint8_t *out = arena_allocate(memory, size + PARQUET_SLACK);
    const uint8_t *suffix = values->next;
    const uint8_t *previous = suffix;
    *values = (byte_range){out, out + size};
    for (size_t i = 0; i < suffixes.count; i++) {
        size_t prefix = length_at(prefixes, i);
        uint32_t length = prefix + length_at(suffixes, i);
        memcpy(out, &length, sizeof length);
        out += header;
        previous = memcpy(out, previous, prefix);
        memcpy(out + prefix, suffix, length - prefix);
        suffix += length - prefix;
        out += length;
    }
    return true;
}

static bool unfold_integers(size_t width, size_t most, byte_range *values, arena *memory) {
    integers plain;
    if (!read_deltas(values, width, most, memory, &plain)) {
        return false;
    }
    *values = (byte_range){plain.bytes, plain.bytes + plain.count * width};
    return true;
}

// Inlined for the common widths, which the compiler can then shuffle in vectors.
static inline void interleave(uint8_t *restrict out, const uint8_t *restrict streams, size_t count,
                              size_t width) {
    for (size_t i = 0; i < count; i++) {
#pragma GCC unroll 8
        for (size_t stream = 0; stream < width; stream++) {
            out[i * width + stream] = streams[stream * count + i];
        }
    }
}

static bool unfold_streams(size_t width, byte_range *values, arena *memory) {
    size_t size = range_length(*values);
    uint8_t *out = arena_allocate(memory, size + PARQUET_SLACK);
    if (width == 4) {
        interleave(out, values->next, size / 4, 4);
    } else if (width == 8) {
        interleave(out, values->next, size / 8, 8);
    } else {
        interleave(out, values->next, size / width, width);
    }
    *values = (byte_range){out, out + size};
    return size % width == 0;
}

weft_status parquet_unfold(const parquet_leaf *leaf, parquet_encoding encoding, size_t most,
                           byte_range *values, arena *memory, weft_error *err) {
    bool is_integer = leaf->physical == PARQUET_INT32 || leaf->physical == PARQUET_INT64;
    bool has_prefixes = encoding == PARQUET_DELTA_BYTE_ARRAY;
    bool is_sound;
    if (range_length(*values) == 0) {
        return WEFT_OK;
    }
    if (encoding == PARQUET_DELTA_BINARY_PACKED && is_integer) {
        is_sound = unfold_integers(leaf->width, most, values, memory);
    } else if ((has_prefixes || encoding == PARQUET_DELTA_LENGTH_BYTE_ARRAY) &&
               leaf->physical >= PARQUET_BYTE_ARRAY) {
        is_sound = unfold_byte_arrays(leaf, has_prefixes, most, values, memory);
    } else if (encoding == PARQUET_BYTE_STREAM_SPLIT && leaf->width > 0) {
        is_sound = unfold_streams(leaf->width, values, memory);
    } else {
        return error_set(err, WEFT_UNSUPPORTED,
                         "a page header names encoding %d, which weft cannot read for this type",
                         encoding);
    }
    return is_sound ? WEFT_OK : parquet_damaged_page(err, PAGE_HAS_TOO_FEW_VALUES);
}
