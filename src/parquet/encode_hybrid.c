// Parquet's hybrid of runs and bit packing, which holds levels and dictionary indices.
#include "parquet/encode_leaf.h"

enum { GROUP = 8, LONGEST_RUN_HEADER = 12, PACKING_SLACK = 16 };

static uint8_t *put_run(uint8_t *out, uint16_t value, size_t count, int width) {
    out = put_varint(out, count << 1);
    memcpy(out, &value, sizeof value);
    return out + (width + 7) / 8;
}

static inline uint64_t load_four(const uint16_t *values) {
    return parquet_load64((const uint8_t *)values);
}

static inline uint64_t pack_four(uint64_t word, int width) {
    const uint64_t even = 0x0000FFFF0000FFFF;
    word = (word & even) | (word >> 16 & even) << width;
    return (uint32_t)word | word >> 32 << 2 * width;
}

static inline uint8_t *put_group(uint8_t *out, const uint16_t *values, int width) {
    uint64_t first = pack_four(load_four(values), width);
    uint64_t second = pack_four(load_four(values + 4), width);
    uint64_t words[2] = {first | second << (4 * width - 1) << 1, second >> (64 - 4 * width)};
    memcpy(out, &words[0], 8);
    memcpy(out + 8, &words[1], 8);
    return out + width;
}

static uint8_t *put_packed(uint8_t *out, const uint16_t *values, size_t count, int width) {
    if (count == 0) {
        return out;
    }
    out = put_varint(out, (count + GROUP - 1) / GROUP << 1 | 1);
    for (; count >= GROUP; count -= GROUP, values += GROUP) {
        out = put_group(out, values, width);
    }
    if (count > 0) {
        uint16_t last[GROUP] = {0};
        out = put_group(out, memcpy(last, values, count * sizeof *values), width);
    }
    return out;
}

static inline bool all_equal(const uint16_t *values, size_t count, uint16_t value) {
    uint64_t differences = 0;
    for (size_t i = 0; i < count; i += 4) {
        differences |= load_four(values + i) ^ value * UINT64_C(0x0001000100010001);
    }
    return differences == 0;
}

static inline __attribute__((always_inline)) uint8_t *
put_hybrid(uint8_t *out, const uint16_t *values, size_t count, int width, size_t shortest_run) {
    size_t written = 0;
    for (size_t next = 0; next + shortest_run <= count;) {
        uint16_t value = values[next];
        if (!all_equal(values + next, shortest_run, value)) {
            next += shortest_run;
            continue;
        }
        out = put_packed(out, values + written, next - written, width);
        written = next + shortest_run;
        while (written + 16 <= count && all_equal(values + written, 16, value)) {
            written += 16;
        }
        while (written < count && values[written] == value) {
            written++;
        }
        out = put_run(out, value, written - next, width);
        next = written;
    }
    return put_packed(out, values + written, count - written, width);
}

void encode_hybrid(GByteArray *out, const uint16_t *values, size_t count, int width) {
    uint8_t *next =
        bytes_extend(out, (count / GROUP + 1) * (width + 1) + LONGEST_RUN_HEADER + PACKING_SLACK);
    // A short run of narrow values saves nothing, and each costs a mispredicted branch.
    next = width <= 4 ? put_hybrid(next, values, count, width, 4 * GROUP)
                      : put_hybrid(next, values, count, width, GROUP);
    g_byte_array_set_size(out, (guint)(next - out->data));
}

void encode_run(GByteArray *out, uint16_t value, size_t count, int width) {
    uint8_t run[LONGEST_RUN_HEADER];
    g_byte_array_append(out, run, (guint)(put_run(run, value, count, width) - run));
}
