// Snappy compression. The library spends most of its time on mispredicted branches, and would be
// the larger part of a load. Here are two ways that hardly branch: one for 8-byte numbers, and one
// for text. A page takes the first that does about as well as the library on a sample, else the
// library.
#include "parquet/encode_leaf.h"

#include <snappy-c.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    BLOCK = 64 << 10, // Decoders expect no copy to reach back further.
    STRETCH = 2048,
    HASH_BITS = 14,
    LONGEST_COPY = 64,
    QUICK_LITERAL = 32,
    // So that reads need no check, no match starts in a block's first or last bytes.
    HEAD = 8,
    TAIL = 64,
    MOST_SKIPPED_STRETCHES = 31,
    WORD_HASH_BITS = 12,
    SAMPLE = 4 << 10,
    SMALLEST_SAMPLED_PAGE = 8 * SAMPLE,
};

typedef struct {
    uint16_t table[1 << HASH_BITS];
    uint16_t sources[STRETCH / 2];
    uint8_t matches[STRETCH / 8 + 8]; // A bit for each position whose source has its four bytes.
} match_finder;

static inline uint16_t *slot_of(match_finder *finder, const uint8_t *five_bytes) {
    return &finder->table[parquet_load64(five_bytes) * UINT64_C(0xCF1BBCDCBB000000) >>
                          (64 - HASH_BITS)];
}

// Enters every position, and looks up every other: a match is later extended backwards.
static void find_matches(match_finder *finder, const uint8_t *block, size_t start, size_t count) {
    for (size_t i = 0; i < count; i += 8) {
        unsigned bits = 0;
#pragma GCC unroll 4
        for (size_t j = 0; j < 8; j += 2) {
            size_t position = start + i + j;
            uint16_t *slot = slot_of(finder, block + position);
            uint16_t source = finder->sources[(i + j) / 2] = *slot;
            *slot = (uint16_t)position;
            *slot_of(finder, block + position + 1) = (uint16_t)(position + 1);
            bits |= (parquet_load32(block + source) == parquet_load32(block + position)) << j;
        }
        finder->matches[i / 8] = (uint8_t)bits;
    }
    memset(finder->matches + count / 8, 0xFF, 8);
}

static uint8_t *put_literal(uint8_t *out, const uint8_t *bytes, size_t length) {
    if (length > 60) {
        *out++ = 61 << 2;
        out = mempcpy(out, &(uint16_t){(uint16_t)(length - 1)}, 2);
    } else if (length > 0) {
        *out++ = (uint8_t)((length - 1) << 2);
    }
    return mempcpy(out, bytes, length);
}

static inline uint8_t *put_copy(uint8_t *out, size_t distance, size_t length) {
    uint32_t is_near = (length - 4 < 8) & (distance < 2048);
    uint32_t far = (uint32_t)(2 | (length - 1) << 2 | distance << 8);
    uint32_t near = (uint32_t)(1 | (length - 4) << 2 | (distance >> 3 & 0xE0) | distance << 8);
    memcpy(out, &(uint32_t){far ^ ((far ^ near) & -is_near)}, 4);
    return out + 3 - is_near;
}

// A literal, which may be empty, and then a copy.
static inline uint8_t *put_match(uint8_t *out, const uint8_t *literal, size_t literal_length,
                                 size_t distance, size_t length) {
    if (G_LIKELY(literal_length <= QUICK_LITERAL)) {
        *out = (uint8_t)((literal_length - 1) << 2);
        memcpy(out + 1, literal, QUICK_LITERAL);
        out += literal_length + (literal_length > 0);
    } else {
        out = put_literal(out, literal, literal_length);
    }
    for (; G_UNLIKELY(length > LONGEST_COPY); length -= LONGEST_COPY) {
        out = put_copy(out, distance, LONGEST_COPY);
    }
    return put_copy(out, distance, length);
}

// Of the next 16.
static inline size_t equal_bytes(const uint8_t *left, const uint8_t *right) {
#ifdef __SSE2__
    __m128i equal = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i_u *)left),
                                   _mm_loadu_si128((const __m128i_u *)right));
    return (size_t)__builtin_ctz(~(unsigned)_mm_movemask_epi8(equal));
#else
    uint64_t low = parquet_load64(left) ^ parquet_load64(right);
    uint64_t high = parquet_load64(left + 8) ^ parquet_load64(right + 8);
    return low    ? (size_t)__builtin_ctzll(low) / 8
           : high ? 8 + (size_t)__builtin_ctzll(high) / 8
                  : 16;
#endif
}

typedef struct {
    const uint8_t *bytes;
    size_t limit;   // No match starts here or later.
    size_t written; // The bytes that the output stands for so far.
} snappy_block;

static uint8_t *put_matches(const match_finder *finder, snappy_block *progress, size_t start,
                            size_t count, uint8_t *out) {
    snappy_block block = *progress;
    for (size_t next = MAX(block.written, start) - start; next < count;) {
        uint64_t bits = parquet_load64(finder->matches + next / 8) >> next % 8;
        next += G_LIKELY(bits) ? (size_t)__builtin_ctzll(bits) : 56;
        if (G_UNLIKELY(!bits || next >= count)) {
            continue;
        }
        size_t position = start + next;
        const uint8_t *here = block.bytes + position;
        const uint8_t *source = block.bytes + finder->sources[next / 2];
        size_t length = equal_bytes(here, source);
        for (size_t more = length; G_UNLIKELY(more == 16) && position + length < block.limit;) {
            length += more = equal_bytes(here + length, source + length);
        }
        next += length;
        uint64_t before = parquet_load64(here - HEAD) ^ parquet_load64(source - HEAD);
        size_t literal = position - block.written;
        size_t back = MIN((size_t)__builtin_clzll(before | 1) / 8, literal);
        out = put_match(out, block.bytes + block.written, literal - back, (size_t)(here - source),
                        length + back);
        block.written = position + length;
    }
    *progress = block;
    return out;
}

// Goes over each stretch twice: to look positions up in the hash table, then to write the matches.
static uint8_t *compress_text(const uint8_t *bytes, size_t length, uint8_t *out) {
    snappy_block block = {bytes, length > TAIL ? (length - TAIL) / 8 * 8 : 0};
    match_finder finder;
    for (size_t i = 0; i < ARRAY_LENGTH(finder.table); i++) {
        finder.table[i] = HEAD;
    }
    for (size_t start = 2 * HEAD, skipped = 0; start < block.limit;) {
        size_t count = MIN(block.limit - start, (size_t)STRETCH), written = block.written;
        find_matches(&finder, bytes, start, count);
        out = put_matches(&finder, &block, start, count, out);
        // What does not compress is passed over in ever longer steps.
        skipped =
            block.written > written ? 0 : MIN(2 * skipped + 1, (size_t)MOST_SKIPPED_STRETCHES);
        start = MAX(start + count + skipped * STRETCH, block.written / 8 * 8);
    }
    return put_literal(out, bytes + block.written, length - block.written);
}

// Gives the last position at which `key` was entered, or perhaps another's, and enters this one.
static inline size_t exchange(uint16_t *table, uint64_t key, size_t position) {
    uint16_t *slot = &table[key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - WORD_HASH_BITS)];
    size_t last = *slot;
    *slot = (uint16_t)position;
    return last;
}

// How many low bytes must be written out, above the distance to a source: the least is the best.
static inline uint32_t rate_source(const uint8_t *bytes, size_t position, size_t source) {
    uint64_t difference = parquet_load64(bytes + position) ^ parquet_load64(bytes + source);
    uint32_t differing = (63U ^ (uint32_t)__builtin_clzll(difference | 1)) / 8 + (difference != 0);
    return differing << 16 | (uint32_t)(position - source);
}

// Each number becomes its low bytes and a copy of its high ones: from the number before it, the
// last that is equal, or the last that is equal but for `ignored_bits`. Numbers end where the block
// does.
static uint8_t *compress_words(const uint8_t *bytes, size_t length, int ignored_bits,
                               uint8_t *out) {
    size_t start = MIN(length % 8 + 8, length);
    uint16_t equal[1 << WORD_HASH_BITS], alike[1 << WORD_HASH_BITS];
    for (size_t i = 0; i < ARRAY_LENGTH(equal); i++) {
        equal[i] = alike[i] = length % 8;
    }
    out = put_literal(out, bytes, start);
    for (size_t position = start; position < length; position += 8) {
        uint64_t word = parquet_load64(bytes + position);
        uint32_t previous = rate_source(bytes, position, position - 8);
        uint32_t same = rate_source(bytes, position, exchange(equal, word, position));
        uint32_t best =
            rate_source(bytes, position, exchange(alike, word >> ignored_bits, position));
        best = MIN(best, previous);
        best = MIN(best, same);
        size_t literal = best >> 16 > 4 ? 8 : best >> 16;
        *out = (uint8_t)((literal - 1) << 2);
        memcpy(out + 1, &word, sizeof word);
        out += literal + (literal > 0);
        uint8_t *end = put_copy(out, (uint16_t)best, 8 - literal);
        out = literal < 8 ? end : out;
    }
    return out;
}

// A way is the bits that compress_words ignores, or one of these.
enum { AS_TEXT = -1, BY_LIBRARY = -2 };

static uint8_t *compress_block(int way, const uint8_t *bytes, size_t length, uint8_t *out) {
    return way == AS_TEXT ? compress_text(bytes, length, out)
                          : compress_words(bytes, length, way, out);
}

static int choose_way(const uint8_t *bytes, size_t length, uint8_t *scratch) {
    static const int ways[] = {24, 16, AS_TEXT};
    const uint8_t *sample = bytes + length - length / 16 * 8;
    size_t usual = snappy_max_compressed_length(SAMPLE);
    snappy_compress((const char *)sample, SAMPLE, (char *)scratch, &usual);
    // The library is quickest of all at passing over what does not compress.
    for (size_t i = 0; usual < SAMPLE - SAMPLE / 32 && i < ARRAY_LENGTH(ways); i++) {
        size_t size = (size_t)(compress_block(ways[i], sample, SAMPLE, scratch) - scratch);
        if (size <= usual + usual / 14 && (ways[i] == AS_TEXT || size < SAMPLE - SAMPLE / 8)) {
            return ways[i];
        }
    }
    return BY_LIBRARY;
}

size_t parquet_compress_snappy(const uint8_t *bytes, size_t length, uint8_t *out) {
    int way = length < SMALLEST_SAMPLED_PAGE ? BY_LIBRARY : choose_way(bytes, length, out);
    if (way == BY_LIBRARY) {
        size_t size = snappy_max_compressed_length(length);
        snappy_compress((const char *)bytes, length, (char *)out, &size);
        return size;
    }
    uint8_t *next = put_varint(out, length);
    // The first block is the short one, so that every block ends with a whole number.
    for (size_t start = 0, size = (length - 1) % BLOCK + 1; start < length;
         start += size, size = BLOCK) {
        next = compress_block(way, bytes + start, size, next);
    }
    return (size_t)(next - out);
}
