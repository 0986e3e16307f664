// One value from a type to another: the general case, behind the loops over columns.
#include "base/convert_internal.h"

#include <math.h>

// .NET writes seven digits of a second, so the seventh may always go.
enum { FREELY_LOST_DIGITS = 1 };

byte_span convert_trim(byte_span text) {
    while (text.length > 0 && g_ascii_isspace(text.data[text.length - 1])) {
        text.length--;
    }
    while (text.length > 0 && g_ascii_isspace(*text.data)) {
        text.data++;
        text.length--;
    }
    return text;
}

static bool is_real(type_kind kind) {
    return kind == TYPE_FLOAT || kind == TYPE_DOUBLE;
}

static double real_at(const column_vector *column, size_t row) {
    return column->field->kind == TYPE_FLOAT ? column->floats[row] : column->doubles[row];
}

static bool read_exact(const column_vector *from, size_t row, const convert_rules *rules,
                       exact_number *out) {
    switch (from->field->kind) {
    case TYPE_BOOLEAN:
        *out = exact_from_scaled(from->booleans[row], 0);
        return true;
    case TYPE_INT8:
    case TYPE_INT16:
    case TYPE_INT32:
        *out = exact_from_scaled(from->int32s[row], 0);
        return true;
    case TYPE_INT64:
        *out = exact_from_scaled(from->int64s[row], 0);
        return true;
    case TYPE_DECIMAL:
        *out = exact_from_scaled(from->decimals[row], from->field->scale);
        return true;
    case TYPE_FLOAT:
    case TYPE_DOUBLE: {
        double value = real_at(from, row);
        if (fabs(value) < 1e38 && value == trunc(value)) {
            *out = exact_from_scaled((decimal_digits)value, 0);
        } else if (isfinite(value)) {
            *out = exact_from_real(value, from->field->kind == TYPE_FLOAT);
        }
        return isfinite(value);
    }
    default:
        return number_read_exact(convert_trim(from->spans[row]), rules, out);
    }
}

static bool to_boolean(const column_vector *from, size_t row, const convert_rules *rules,
                       uint8_t *out) {
    bool is_text = from->field->kind == TYPE_STRING;
    if (is_text) {
        byte_span text = convert_trim(from->spans[row]);
        *out = text.length == 4;
        if (text.length == 5U - *out &&
            g_ascii_strncasecmp(text.data, *out ? "true" : "false", text.length) == 0) {
            return true;
        }
    }
    exact_number number;
    if (!read_exact(from, row, rules, &number)) {
        return false;
    }
    *out = number.digits != 0;
    return !*out || exact_equal(number, exact_from_scaled(1, 0)) ||
           (rules->may_truncate && !is_text);
}

static bool to_integer(const column_vector *from, size_t row, type_kind kind,
                       const convert_rules *rules, void *slot) {
    // The service parses text as the target type, so it refuses "1.5" even when it may truncate.
    bool may_cut = rules->may_truncate && from->field->kind != TYPE_STRING;
    exact_number number;
    decimal_digits value;
    if (!read_exact(from, row, rules, &number) ||
        !exact_to_scaled(&number, 19, 0, may_cut ? LOSE_BY_CUTTING : LOSE_NOTHING, &value)) {
        return false;
    }
    if (kind == TYPE_INT64) {
        *(int64_t *)slot = (int64_t)value;
    } else {
        *(int32_t *)slot = (int32_t)value;
    }
    int bits = 8 << (kind - TYPE_INT8);
    return value >> (bits - 1) == 0 || value >> (bits - 1) == -1;
}

static bool to_real(const column_vector *from, size_t row, bool single, const convert_rules *rules,
                    void *slot) {
    type_kind kind = from->field->kind;
    exact_number number = {0};
    double value;
    if (kind == TYPE_STRING) {
        if (!number_read_real(convert_trim(from->spans[row]), rules, &value)) {
            return false;
        }
    } else if (is_real(kind)) {
        value = real_at(from, row);
    } else {
        read_exact(from, row, rules, &number);
        value = exact_to_double(&number);
    }
    double kept = single ? (*(float *)slot = (float)value) : (*(double *)slot = value);
    if (!isfinite(kept)) {
        return !isfinite(value);
    }
    if (rules->may_truncate || kind == TYPE_STRING || (is_real(kind) && kept == value)) {
        return true;
    }
    // Nothing is lost if the new value is the old one, or prints as the old one did.
    number = is_real(kind) ? exact_from_real(value, false) : number;
    return (kept == trunc(kept) && fabs(kept) < 1e38 &&
            exact_equal(number, exact_from_scaled((decimal_digits)kept, 0))) ||
           exact_equal(number, exact_from_real(kept, single));
}

const char *convert_format_of(const convert_rules *rules, type_kind kind) {
    switch (kind) {
    case TYPE_DATE:
        return rules->date_format;
    case TYPE_TIME:
        return rules->time_format;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ:
        return rules->timestamp_format ? rules->timestamp_format : rules->offset_format;
    default:
        return NULL;
    }
}

static bool parse_moment(byte_span text, const char *format, const convert_rules *rules,
                         int64_t *out) {
    datetime value;
    if (!datetime_parse(text.data, text.length, format, rules->culture, &value)) {
        return false;
    }
    *out = datetime_to_microseconds(value);
    return true;
}

static bool read_moment_text(byte_span text, type_kind kind, const convert_rules *rules,
                             int64_t *out) {
    const char *format = convert_format_of(rules, kind);
    if (format) {
        return parse_moment(text, format, rules, out) ||
               (rules->offset_format && parse_moment(text, rules->offset_format, rules, out));
    }
    // A mapping's DateTime column may end in a table's date column, and its Date in a timestamp.
    const char *related = convert_format_of(rules, kind == TYPE_DATE ? TYPE_TIMESTAMP : TYPE_DATE);
    if (related && parse_moment(text, related, rules, out)) {
        return true;
    }
    iso_moment moment;
    if (kind == TYPE_TIME ? calendar_read_time(text, &moment)
                          : calendar_read_moment(text, &moment)) {
        *out = moment.microseconds;
        return moment.lost_digits <= FREELY_LOST_DIGITS || rules->may_truncate;
    }
    return parse_moment(text, NULL, rules, out);
}

static bool to_moment(const column_vector *from, size_t row, type_kind kind,
                      const convert_rules *rules, void *slot) {
    bool is_text = from->field->kind == TYPE_STRING;
    int64_t moment;
    if (is_text) {
        if (!read_moment_text(convert_trim(from->spans[row]), kind, rules, &moment)) {
            return false;
        }
    } else if (from->field->kind != TYPE_DATE) {
        moment = from->int64s[row];
    } else if (__builtin_mul_overflow(from->int32s[row], MICROSECONDS_PER_DAY, &moment)) {
        return false;
    }
    int64_t time = (moment % MICROSECONDS_PER_DAY + MICROSECONDS_PER_DAY) % MICROSECONDS_PER_DAY;
    if (kind == TYPE_DATE) {
        *(int32_t *)slot = (int32_t)calendar_day_of(moment);
        return time == 0 || rules->may_truncate;
    }
    *(int64_t *)slot = kind == TYPE_TIME ? time : moment;
    return kind != TYPE_TIME || is_text || rules->may_truncate;
}

bool convert_value(const column_vector *from, size_t row, const data_field *to,
                   const convert_rules *rules, void *slot) {
    exact_number number;
    switch (to->kind) {
    case TYPE_BOOLEAN:
        return to_boolean(from, row, rules, slot);
    case TYPE_INT8:
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_INT64:
        return to_integer(from, row, to->kind, rules, slot);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return to_real(from, row, to->kind == TYPE_FLOAT, rules, slot);
    case TYPE_DECIMAL:
        return read_exact(from, row, rules, &number) &&
               exact_to_scaled(&number, to->precision, to->scale,
                               rules->may_truncate ? LOSE_BY_ROUNDING : LOSE_NOTHING, slot);
    default:
        return to_moment(from, row, to->kind, rules, slot);
    }
}
