#include "parquet/runs.h"

#include "parquet/page.h"

enum {
    GROUP = 8,        // Bit-packed values come in eights, which end on a byte.
    USABLE_BITS = 56, // Of a word that is loaded at any bit.
    BLOCK = 512,
};

run_reader runs_open(const uint8_t *bytes, size_t length, int width) {
    return (run_reader){.next = bytes, .end = bytes + length, .width = width};
}

static inline uint64_t low_bits(size_t count) {
    return (UINT64_C(1) << count) - 1;
}

static inline uint64_t word_at(const uint8_t *bytes, size_t bit) {
    return parquet_load64(bytes + bit / 8) >> bit % 8;
}

static inline bool start_run(run_reader *reader) {
    if (reader->next >= reader->end) {
        return false;
    }
    uint64_t header = *reader->next;
    if (header < 0x80) {
        reader->next++;
    } else {
        thrift_reader varint = {reader->next, reader->end};
        header = (uint32_t)thrift_varint(&varint);
        reader->next = varint.next;
    }
    size_t available = reader->end - reader->next;
    if (header & 1) {
        size_t size = (header >> 1) * reader->width;
        // Some writers cut the last run after its last real value.
        reader->left = size <= available ? (header >> 1) * GROUP : available * 8 / reader->width;
        reader->packed = reader->next;
        reader->position = 0;
        reader->next += MIN(size, available);
        return true;
    }
    size_t size = (reader->width + 7) / 8;
    reader->left = header >> 1;
    reader->packed = NULL;
    reader->value = parquet_load32(reader->next) & low_bits(size * 8);
    reader->next += MIN(size, available);
    return size <= available;
}

// How many of `wanted` values the current run gives, after starting one if need be; 0 at the end.
static inline size_t span_of(run_reader *reader, size_t wanted) {
    while (reader->left == 0) {
        if (!start_run(reader)) {
            return 0;
        }
    }
    return MIN(wanted, reader->left);
}

static inline void advance(run_reader *reader, size_t count) {
    reader->left -= count;
    reader->position += count;
}

// Inlined for each width, so that every shift and offset is a constant.
static inline __attribute__((always_inline)) void unpack_groups(const uint8_t *bytes, uint32_t *out,
                                                                size_t groups, int width) {
    for (; groups > 0; groups--, bytes += width, out += GROUP) {
#pragma GCC unroll 8
        for (int i = 0; i < GROUP; i++) {
            out[i] = word_at(bytes, i * width) & low_bits(width);
        }
    }
}

#define UNPACK(width)                                                                              \
    case (width):                                                                                  \
        unpack_groups(bytes, out, groups, (width));                                                \
        break;
#define UNPACK_FOUR(first) UNPACK(first) UNPACK(first + 1) UNPACK(first + 2) UNPACK(first + 3)

static void unpack_any_groups(const uint8_t *bytes, uint32_t *out, size_t groups, int width) {
    switch (width) {
        UNPACK_FOUR(1)
        UNPACK_FOUR(5)
        UNPACK_FOUR(9)
        UNPACK_FOUR(13)
        UNPACK_FOUR(17)
    default:
        unpack_groups(bytes, out, groups, width);
    }
}

static void unpack(const run_reader *reader, uint32_t *out, size_t count) {
    size_t width = reader->width;
    for (size_t i = 0, at = reader->position; i < count;) {
        size_t groups = (at + i) % GROUP == 0 ? (count - i) / GROUP : 0;
        if (groups > 0) {
            unpack_any_groups(reader->packed + (at + i) / GROUP * width, out + i, groups, width);
            i += groups * GROUP;
        } else {
            out[i] = word_at(reader->packed, (at + i) * width) & low_bits(width);
            i++;
        }
    }
}

bool runs_read(run_reader *reader, uint32_t *out, size_t count) {
    for (size_t span; count > 0 && (span = span_of(reader, count)); count -= span, out += span) {
        if (reader->packed) {
            unpack(reader, out, span);
        } else {
            uint32_t value = reader->value;
            for (size_t i = 0; i < span; i++) {
                out[i] = value;
            }
        }
        advance(reader, span);
    }
    return count == 0;
}

static void unpack_bytes(const run_reader *reader, uint8_t *out, size_t count) {
    size_t width = reader->width;
    const uint8_t *packed = reader->packed;
    size_t at = reader->position;
    size_t i = 0;
    for (; width == 1 && i + GROUP <= count; i += GROUP) {
        // A copy of the eight bits in each byte, of which byte N keeps bit N and moves it to 0.
        uint64_t kept = (word_at(packed, at + i) & 0xff) * 0x0101010101010101 & 0x8040201008040201;
        uint64_t bytes = (kept + 0x7f7f7f7f7f7f7f7f) >> 7 & 0x0101010101010101;
        memcpy(out + i, &bytes, sizeof bytes);
    }
    for (; i < count; i++) {
        out[i] = word_at(packed, (at + i) * width) & low_bits(width);
    }
}

bool runs_read_bytes(run_reader *reader, uint8_t *out, size_t count) {
    for (size_t span; count > 0 && (span = span_of(reader, count)); count -= span, out += span) {
        if (reader->packed) {
            unpack_bytes(reader, out, span);
        } else if (reader->value >> reader->width == 0) {
            memset(out, (int)reader->value, span);
        } else {
            return false;
        }
        advance(reader, span);
    }
    return count == 0;
}

static size_t count_ones(const run_reader *reader, size_t count) {
    size_t ones = 0;
    for (size_t i = 0; i < count; i += USABLE_BITS) {
        ones += __builtin_popcountll(word_at(reader->packed, reader->position + i) &
                                     low_bits(MIN(count - i, USABLE_BITS)));
    }
    return ones;
}

bool runs_count(run_reader *reader, size_t count, uint32_t largest, size_t *matches) {
    bool too_large = false;
    size_t found = 0;
    for (size_t span; count > 0 && (span = span_of(reader, count)); count -= span) {
        if (!reader->packed) {
            found += reader->value == largest ? span : 0;
            too_large |= reader->value > largest;
        } else if (reader->width == 1) {
            found += count_ones(reader, span);
        } else {
            uint32_t values[BLOCK];
            span = MIN(span, BLOCK);
            unpack(reader, values, span);
            for (size_t i = 0; i < span; i++) {
                found += values[i] == largest;
                too_large |= values[i] > largest;
            }
        }
        advance(reader, span);
    }
    *matches = found;
    return count == 0 && !too_large;
}

// Adding 2^width - limit to a value carries out of it exactly when it is too large, so one
// addition tests all the values in a word.
bool runs_are_below(run_reader *reader, size_t count, uint32_t limit) {
    run_reader runs = *reader; // A copy that the compiler can keep in registers.
    size_t width = runs.width;
    size_t stride = width > 0 ? USABLE_BITS / width * width : 0;
    bool all_fit = limit >= UINT64_C(1) << width;
    uint64_t lowest_bits = all_fit || width == 0 ? 0 : low_bits(stride) / low_bits(width);
    uint64_t addend = lowest_bits * ((UINT64_C(1) << width) - limit);
    uint64_t carries = 0;
    bool too_large = count > 0 && limit == 0;
    for (size_t span; count > 0 && (span = span_of(&runs, count)); count -= span) {
        if (!runs.packed) {
            too_large |= runs.value >= limit;
        } else if (lowest_bits) {
            size_t bit = runs.position * width;
            size_t end = bit + span * width;
            for (; bit + stride < end; bit += stride) {
                uint64_t word = word_at(runs.packed, bit) & low_bits(stride);
                carries |= (word + addend) ^ word ^ addend;
            }
            uint64_t word = word_at(runs.packed, bit) & low_bits(end - bit);
            carries |= (word + addend) ^ word ^ addend;
        }
        advance(&runs, span);
    }
    *reader = runs;
    return count == 0 && !too_large && (carries & lowest_bits << width) == 0;
}
