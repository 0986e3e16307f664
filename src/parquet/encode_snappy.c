// A Snappy compressor. On text the library's spends most of its time on mispredicted branches, and
// would be the larger part of a load. This one goes over a stretch twice with hardly a branch:
// first to look positions up in the hash table, then to write the matches.
#include "parquet/page.h"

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

static uint8_t *compress_block(const uint8_t *bytes, size_t length, uint8_t *out) {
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

size_t parquet_compress_snappy(const uint8_t *bytes, size_t length, uint8_t *out) {
    uint8_t *next = out;
    size_t rest = length;
    for (; rest >= 0x80; rest >>= 7) {
        *next++ = (uint8_t)(rest | 0x80);
    }
    *next++ = (uint8_t)rest;
    for (size_t start = 0; start < length; start += BLOCK) {
        next = compress_block(bytes + start, MIN(length - start, (size_t)BLOCK), next);
    }
    return (size_t)(next - out);
}
