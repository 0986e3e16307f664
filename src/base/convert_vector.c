// number_read_short for four numbers at once, a lane to each.
#include "base/convert_internal.h"
#include "base/vector.h"

enum { LANES = 4 };

typedef uint64_t words __attribute__((vector_size(32)));
typedef int64_t signed_words __attribute__((vector_size(32)));
typedef uint32_t halves __attribute__((vector_size(32)));
typedef uint16_t quarters __attribute__((vector_size(32)));
typedef uint8_t bytes __attribute__((vector_size(32)));
typedef double reals __attribute__((vector_size(32)));

// Vectors go by address: how they are passed by value depends on the instruction set.
WIDE_VECTORS static inline __attribute__((always_inline)) void join_lanes(words *digits) {
    quarters pairs = (quarters)*digits * (10 << 8 | 1) >> 8;
    halves fours = (halves)pairs * (100 << 16 | 1) >> 16;
    *digits =
        (words)(fours * (halves){10000, 0, 10000, 0, 10000, 0, 10000, 0}) + ((words)fours >> 32);
}

// A small whole number is the low bits of the double that is 2^52 more.
#define AS_REALS(integers) ((reals)((integers) | UINT64_C(0x433) << 52) - 0x1p52)

// Sets the lanes of `faults` whose text is no such number to something other than zero.
WIDE_VECTORS static inline __attribute__((always_inline)) void
read_lanes(const byte_span *spans, bool is_real, void *out, words *faults) {
    words text = {load_word(spans[0].data), load_word(spans[1].data), load_word(spans[2].data),
                  load_word(spans[3].data)};
    words pairs[2];
    memcpy(&pairs[0], spans, sizeof(words));
    memcpy(&pairs[1], spans + 2, sizeof(words));
    words length = __builtin_shufflevector(pairs[0], pairs[1], 1, 3, 5, 7);
    words negative = (words)((text & 0xFF) == '-');
    *faults = (length - 1) >> 3;
    text >>= negative & 8;
    length += negative;
    *faults |=
        (words)(length == 0) | (words)(((text & 0xF0FF) == 0x3030) & ((signed_words)length > 1));
    words digits = (text ^ EACH_BYTE('0')) << (-(length << 3) & 63);
    words point = {0};
    if (is_real) {
        words is_point = (words)((bytes)digits == ('.' ^ '0'));
        point = is_point & EACH_BYTE(1);
        words none = (words)(point == 0);
        words before = (point - 1) & ~none;
        *faults |= (point & before) | point >> 56;
        digits = (digits & before) << 8 | (digits & ~(before | is_point));
        point |= none & UINT64_C(1) << 56;
    }
    *faults |= (words)((bytes)digits > 9);
    join_lanes(&digits);
    if (is_real) {
        join_lanes(&point); // A 1 where the point was, read as a number, is the divisor.
        digits = (words)(AS_REALS(digits) / AS_REALS(point)) | negative << 63;
    } else {
        digits = (digits ^ negative) - negative;
    }
    memcpy(out, &digits, sizeof digits);
}

WIDE_VECTORS static inline __attribute__((always_inline)) uint64_t
read_group(const byte_span *spans, bool is_real, int64_t *out) {
    words unread = {0}, bits = {1, 2, 4, 8};
    for (size_t i = 0; i < NUMBER_GROUP; i += LANES, bits <<= LANES) {
        words faults;
        read_lanes(spans + i, is_real, out + i, &faults);
        unread |= bits & ~(words)(faults == 0);
    }
    return unread[0] | unread[1] | unread[2] | unread[3];
}

WIDE_VECTORS uint64_t number_read_group(const byte_span *spans, bool is_real, void *out) {
    return is_real ? read_group(spans, true, out) : read_group(spans, false, out);
}
