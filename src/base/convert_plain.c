// Text as programs print it: converting it a column at a time, and guessing its type. One set of
// readers does both, so a guess is exactly the type that its text converts to undamaged.
#include "base/convert_internal.h"
#include "base/vector.h"

static inline bool read_boolean(byte_span text, uint8_t *out) {
    *out = text.length == 4;
    if (text.length == 4) {
        return !memcmp(text.data, "true", 4) || !memcmp(text.data, "True", 4) ||
               !memcmp(text.data, "TRUE", 4);
    }
    return text.length == 5 && (!memcmp(text.data, "false", 5) || !memcmp(text.data, "False", 5) ||
                                !memcmp(text.data, "FALSE", 5));
}

static inline bool read_narrow_integer(byte_span text, bool padded, int bits, int32_t *out) {
    int64_t value = 0;
    bool read = number_read_integer(text, padded, &value);
    *out = (int32_t)value;
    return read && (value >> (bits - 1) == 0 || value >> (bits - 1) == -1);
}

static inline bool read_decimal(byte_span text, bool padded, const data_field *field,
                                decimal_digits *out) {
    static const int64_t powers[] = {1,      10,      100,      1000,      10000,
                                     100000, 1000000, 10000000, 100000000, 1000000000};
    int64_t digits;
    int scale;
    bool negative;
    if (number_read_short(text, padded, &digits, &scale, &negative) &&
        (size_t)(field->scale - scale) < ARRAY_LENGTH(powers) &&
        digits < powers[MIN(field->precision - field->scale + scale, 9)]) {
        *out = (negative ? -digits : digits) * powers[field->scale - scale];
        return true;
    }
    exact_number number;
    return exact_parse(text, &number) &&
           exact_to_scaled(&number, field->precision, field->scale, LOSE_NOTHING, out);
}

// What a loop over a column reads. Each is compiled apart, with its reader inlined.
typedef struct {
    type_kind kind;
    bool padded;
    bool guessed; // Only a timestamp with a zone is an instant, and only one without is not.
} plain_reading;

static inline __attribute__((always_inline)) bool
read_plain(plain_reading how, byte_span text, const data_field *field, void *values, size_t row) {
    iso_moment moment;
    switch (how.kind) {
    case TYPE_BOOLEAN:
        return read_boolean(text, (uint8_t *)values + row);
    case TYPE_INT32:
        return read_narrow_integer(text, how.padded,
                                   field->kind == TYPE_INT32   ? 32
                                   : field->kind == TYPE_INT16 ? 16
                                                               : 8,
                                   (int32_t *)values + row);
    case TYPE_INT64:
        return number_read_integer(text, how.padded, (int64_t *)values + row);
    case TYPE_DOUBLE:
        return number_read_plain_real(text, how.padded, (double *)values + row);
    case TYPE_DECIMAL:
        return read_decimal(text, how.padded, field, (decimal_digits *)values + row);
    case TYPE_DATE:
        return text.length == 10 && calendar_read_date(text.data, (int32_t *)values + row);
    default:
        if (!calendar_read_timestamp(text, &moment)) {
            return false;
        }
        ((int64_t *)values)[row] = moment.microseconds;
        return moment.lost_digits == 0 &&
               (!how.guessed || moment.has_zone == (field->kind == TYPE_TIMESTAMP));
    }
}

static inline __attribute__((always_inline)) size_t read_rows(plain_reading how,
                                                              const column_vector *from, size_t row,
                                                              column_vector *out) {
    const byte_span *spans = from->spans;
    const uint8_t *valid = from->valid;
    const data_field field = *out->field;
    void *values = out->values;
    for (size_t length = from->length; row < length; row++) {
        if ((!valid || valid[row]) &&
            G_UNLIKELY(!read_plain(how, spans[row], &field, values, row))) {
            break;
        }
    }
    return row;
}

static inline __attribute__((always_inline)) size_t read_column(const column_vector *from,
                                                                size_t row, bool padded,
                                                                bool guessed, column_vector *out) {
    switch (out->field->kind) {
    case TYPE_BOOLEAN:
        return read_rows((plain_reading){TYPE_BOOLEAN}, from, row, out);
    case TYPE_INT8:
    case TYPE_INT16:
    case TYPE_INT32:
        return read_rows((plain_reading){TYPE_INT32, padded}, from, row, out);
    case TYPE_INT64:
        return read_rows((plain_reading){TYPE_INT64, padded}, from, row, out);
    case TYPE_DOUBLE:
        return read_rows((plain_reading){TYPE_DOUBLE, padded}, from, row, out);
    case TYPE_DECIMAL:
        return read_rows((plain_reading){TYPE_DECIMAL, padded}, from, row, out);
    case TYPE_DATE:
        return read_rows((plain_reading){TYPE_DATE}, from, row, out);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ:
        return read_rows((plain_reading){TYPE_TIMESTAMP, .guessed = guessed}, from, row, out);
    default:
        return row;
    }
}

// Longs, integers and doubles, a group at a time. Returns the first row that is left to do.
static size_t read_groups(const column_vector *from, column_vector *out) {
    size_t row = 0;
    type_kind kind = out->field->kind;
    int64_t wide[NUMBER_GROUP];
    for (uint64_t unread = 0; row + NUMBER_GROUP <= from->length && unread != UINT64_MAX;
         row += NUMBER_GROUP) {
        unread = number_read_group(from->spans + row, kind == TYPE_DOUBLE,
                                   kind == TYPE_INT32 ? wide : out->int64s + row);
        for (size_t i = 0; kind == TYPE_INT32 && i < NUMBER_GROUP; i++) {
            out->int32s[row + i] = (int32_t)wide[i];
        }
        for (uint64_t left = unread; left; left &= left - 1) {
            size_t odd = row + (size_t)__builtin_ctzll(left);
            if (column_is_valid(from, odd) &&
                !read_plain((plain_reading){kind, true}, from->spans[odd], out->field, out->values,
                            odd)) {
                return odd;
            }
        }
    }
    return row;
}

static size_t read_text(const column_vector *from, size_t row, bool guessed, column_vector *out) {
    type_kind kind = out->field->kind;
    if (!from->padded) {
        return read_column(from, row, false, guessed, out);
    }
    // A later start follows a value that was not plain, and so may many more.
    if (row == 0 && has_wide_vectors() &&
        (kind == TYPE_INT32 || kind == TYPE_INT64 || kind == TYPE_DOUBLE)) {
        row = read_groups(from, out);
    }
    return read_column(from, row, true, guessed, out);
}

size_t convert_plain_text(const column_vector *from, size_t row, column_vector *out) {
    return read_text(from, row, false, out);
}

size_t convert_to_guessed(const column_vector *from, const data_field *to, arena *memory,
                          column_vector *out) {
    column_vector converted = *from;
    converted.field = to;
    converted.capacity = 0;
    size_t rows = from->length;
    if (to->kind != TYPE_STRING) {
        converted.values = arena_allocate(memory, from->length * type_width(to->kind));
        rows = read_text(from, 0, true, &converted);
    }
    *out = converted;
    return rows;
}

type_kind convert_guess_kind(byte_span text) {
    uint8_t flag;
    int64_t integer;
    double real;
    iso_moment moment;
    if (number_read_integer(text, false, &integer)) {
        return TYPE_INT64;
    }
    if (number_read_plain_real(text, false, &real)) {
        return TYPE_DOUBLE;
    }
    if (calendar_read_timestamp(text, &moment) && moment.lost_digits == 0) {
        return moment.has_zone ? TYPE_TIMESTAMP : moment.has_time ? TYPE_TIMESTAMP_NTZ : TYPE_DATE;
    }
    return read_boolean(text, &flag) ? TYPE_BOOLEAN : TYPE_STRING;
}

type_kind convert_common_kind(type_kind left, type_kind right) {
    type_kind narrow = MIN(left, right), wide = MAX(left, right);
    bool widens = narrow == wide || narrow == TYPE_NULL ||
                  (narrow == TYPE_INT64 && wide == TYPE_DOUBLE) ||
                  (narrow == TYPE_DATE && wide == TYPE_TIMESTAMP_NTZ);
    return widens ? wide : TYPE_STRING;
}
