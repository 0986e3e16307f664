// Slices of values: taking them from a column, their plain encoding and their bounds.
#include "base/vector.h"
#include "parquet/encode_leaf.h"
#include "parquet/encoder.h"

// A loop with no branch: every row is stored, and one that is null is then stored over.
#define GATHER(target, source)                                                                     \
    if (valid) {                                                                                   \
        for (size_t i = 0; i < rows; i++) {                                                        \
            (target)[slice.count] = (source)[start + i];                                           \
            slice.count += valid[i];                                                               \
        }                                                                                          \
    } else {                                                                                       \
        for (size_t i = 0; i < rows; i++) {                                                        \
            (target)[i] = (source)[start + i];                                                     \
        }                                                                                          \
        slice.count = rows;                                                                        \
    }

static value_slice slice_wide_decimals(const parquet_leaf *leaf, const column_vector *column,
                                       size_t start, size_t rows, slice_room *room) {
    value_slice slice = {.spans = room->spans};
    for (size_t row = start; row < start + rows; row++) {
        decimal_digits digits = column->decimals[row];
        uint64_t halves[] = {GUINT64_TO_BE((uint64_t)(digits >> 64)),
                             GUINT64_TO_BE((uint64_t)digits)};
        char *bytes = memcpy(room->bytes[slice.count], halves, sizeof halves);
        room->spans[slice.count] = (byte_span){bytes + sizeof halves - leaf->width, leaf->width};
        slice.count += column_is_valid(column, row);
    }
    return slice;
}

value_slice slice_column(const parquet_leaf *leaf, const column_vector *column, size_t start,
                         size_t rows, slice_room *room) {
    const uint8_t *valid = column->valid ? column->valid + start : NULL;
    valid = valid && memchr(valid, 0, rows) ? valid : NULL;
    value_slice slice = {.words = room->words};
    if (leaf->field->kind == TYPE_NULL) {
        return slice;
    }
    if (leaf->physical == PARQUET_FIXED_BYTES) {
        return slice_wide_decimals(leaf, column, start, rows, room);
    }
    if (leaf->physical == PARQUET_BYTE_ARRAY) {
        if (!valid) {
            return (value_slice){rows, NULL, column->spans + start, column->padded};
        }
        slice = (value_slice){.spans = room->spans, .padded = column->padded};
        GATHER(room->spans, column->spans)
    } else if (leaf->field->kind == TYPE_DECIMAL) {
        GATHER(room->words, column->decimals)
    } else if (leaf->physical == PARQUET_BOOLEAN) {
        GATHER(room->words, column->booleans)
    } else if (leaf->width == 4) {
        GATHER(room->words, column->int32s)
    } else if (valid) {
        GATHER(room->words, column->int64s)
    } else {
        slice = (value_slice){rows, column->int64s + start};
    }
    return slice;
}

static void append_spans(value_slice values, size_t prefix, GByteArray *out) {
    enum { SLACK = 8 };
    size_t size = values.count * prefix;
    for (size_t i = 0; i < values.count; i++) {
        size += values.spans[i].length;
    }
    uint8_t *next = bytes_extend(out, size + SLACK);
    for (size_t i = 0; i < values.count; i++) {
        byte_span span = values.spans[i];
        memcpy(next, &(uint32_t){(uint32_t)span.length}, sizeof(uint32_t));
        next += prefix;
        if (values.padded && span.length <= SLACK) {
            memcpy(next, span.data, SLACK);
        } else if (span.length > 0) {
            memcpy(next, span.data, span.length);
        }
        next += span.length;
    }
    g_byte_array_set_size(out, out->len - SLACK);
}

void slice_append_plain(const parquet_leaf *leaf, value_slice values, GByteArray *out) {
    if (values.count == 0) {
        return;
    }
    if (values.spans) {
        append_spans(values, leaf->physical == PARQUET_BYTE_ARRAY ? sizeof(uint32_t) : 0, out);
    } else if (leaf->width == 8) {
        memcpy(bytes_extend(out, values.count * 8), values.words, values.count * 8);
    } else if (leaf->width == 4) {
        uint8_t *bytes = bytes_extend(out, values.count * 4);
        for (size_t i = 0; i < values.count; i++) {
            memcpy(bytes + 4 * i, &(int32_t){(int32_t)values.words[i]}, 4);
        }
    } else {
        uint8_t *bytes = bytes_extend(out, values.count);
        for (size_t i = 0; i < values.count; i++) {
            bytes[i] = values.words[i] != 0;
        }
    }
}

void parquet_encode_plain(GByteArray *out, const column_vector *values) {
    parquet_leaf leaf = parquet_leaf_of(values->field);
    slice_room room;
    for (size_t start = 0; start < values->length; start += SLICE_VALUES) {
        size_t rows = MIN(values->length - start, (size_t)SLICE_VALUES);
        slice_append_plain(&leaf, slice_column(&leaf, values, start, rows, &room), out);
    }
}

// The bits below the sign of a floating-point number; 0 for an integer.
static int64_t magnitude_mask(const parquet_leaf *leaf) {
    return !parquet_is_floating(leaf) ? 0 : leaf->width == 4 ? INT32_MAX : INT64_MAX;
}

// Turns the bits of a number into an integer of the same order, and back. NaN lies at either end.
static inline int64_t flip_negative(int64_t word, int64_t mask) {
    return word ^ (word >> 63 & mask);
}

WITH_VECTORS static void include_words(value_bounds *bounds, int64_t mask, value_slice values) {
    int64_t least = bounds->any ? bounds->words[0] : INT64_MAX;
    int64_t greatest = bounds->any ? bounds->words[1] : INT64_MIN;
    for (size_t i = 0; i < values.count; i++) {
        int64_t word = flip_negative(values.words[i], mask);
        least = MIN(least, word);
        greatest = MAX(greatest, word);
    }
    bounds->words[0] = least;
    bounds->words[1] = greatest;
}

static int compare_spans(byte_span left, byte_span right) {
    size_t shared = MIN(left.length, right.length);
    int order = shared > 0 ? memcmp(left.data, right.data, shared) : 0;
    return order != 0 ? order : (left.length > right.length) - (left.length < right.length);
}

static void include_spans(value_bounds *bounds, const parquet_leaf *leaf, value_slice values) {
    uint64_t sign = leaf->physical == PARQUET_FIXED_BYTES ? UINT64_C(1) << 63 : 0;
    byte_span ends[2] = {values.spans[0], values.spans[0]};
    uint64_t heads[2];
    for (int end = 0; end < 2; end++) {
        if (bounds->any) {
            ends[end].data = g_bytes_get_data(bounds->strings[end], &ends[end].length);
        }
        heads[end] = __builtin_bswap64(span_head(ends[end], false)) ^ sign;
    }
    for (size_t i = 0; i < values.count; i++) {
        byte_span span = values.spans[i];
        uint64_t head = __builtin_bswap64(span_head(span, values.padded)) ^ sign;
        if (head <= heads[0] && (head < heads[0] || compare_spans(span, ends[0]) < 0)) {
            ends[0] = span;
            heads[0] = head;
        }
        if (head >= heads[1] && (head > heads[1] || compare_spans(span, ends[1]) > 0)) {
            ends[1] = span;
            heads[1] = head;
        }
    }
    for (int end = 0; end < 2; end++) {
        GBytes *old = bounds->strings[end];
        if (!old || g_bytes_get_data(old, NULL) != ends[end].data) {
            bounds->strings[end] = g_bytes_new(ends[end].data, ends[end].length);
            g_bytes_unref(old);
        }
    }
}

void bounds_include(value_bounds *bounds, const parquet_leaf *leaf, value_slice values) {
    if (values.count > 0 && values.spans) {
        include_spans(bounds, leaf, values);
    } else if (values.count > 0) {
        include_words(bounds, magnitude_mask(leaf), values);
    }
    bounds->any |= values.count > 0;
}

void bounds_finish(value_bounds *bounds, const parquet_leaf *leaf, parquet_statistics *statistics) {
    if (bounds->strings[0] || !bounds->any) {
        statistics->minimum = g_steal_pointer(&bounds->strings[0]);
        statistics->maximum = g_steal_pointer(&bounds->strings[1]);
        return;
    }
    int64_t least = bounds->words[0], greatest = bounds->words[1];
    if (parquet_is_floating(leaf)) {
        int64_t infinity = leaf->width == 4 ? 0x7F800000 : INT64_C(0x7FF0000000000000);
        statistics->may_hold_nan = greatest > infinity || least < ~infinity;
        // Parquet asks that bounds of zero take in both zeros, and -0.0 has become -1.
        least -= least == 0;
        greatest += greatest == -1;
    }
    if (!statistics->may_hold_nan) {
        least = flip_negative(least, magnitude_mask(leaf));
        greatest = flip_negative(greatest, magnitude_mask(leaf));
        statistics->minimum = g_bytes_new(&least, (size_t)MAX(leaf->width, 1));
        statistics->maximum = g_bytes_new(&greatest, (size_t)MAX(leaf->width, 1));
    }
}
