// Values from text that has no format, by Spark's rules. Text that does not fit gives null.
#include "base/datetime.h"
#include "dataflow/expression/internal.h"

#include <math.h>

enum { MICROSECOND_DIGITS = 6, YEAR_DIGITS = 4 };

static byte_span trim_blanks(byte_span text) {
    while (text.length > 0 && (uint8_t)text.data[0] <= ' ') {
        text = (byte_span){text.data + 1, text.length - 1};
    }
    while (text.length > 0 && (uint8_t)text.data[text.length - 1] <= ' ') {
        text.length--;
    }
    return text;
}

static bool is_one_of(byte_span text, const char *const *words) {
    while (*words && (strlen(*words) != text.length ||
                      g_ascii_strncasecmp(text.data, *words, text.length) != 0)) {
        words++;
    }
    return *words;
}

#define IS_ONE_OF(text, ...) is_one_of((text), (const char *const[]){__VA_ARGS__, NULL})

static datum read_boolean(byte_span text) {
    return IS_ONE_OF(text, "t", "true", "y", "yes", "1")   ? DATUM_INTEGER(true)
           : IS_ONE_OF(text, "f", "false", "n", "no", "0") ? DATUM_INTEGER(false)
                                                           : DATUM_NULL;
}

// A fraction is cut off, but there may be no exponent.
static datum read_integer(byte_span text, type_kind kind) {
    bool negative = text.data[0] == '-';
    size_t i = negative || text.data[0] == '+';
    bool fits = i < text.length;
    int64_t value = 0;
    for (; fits && i < text.length && g_ascii_isdigit(text.data[i]); i++) {
        int digit = text.data[i] - '0';
        fits = !__builtin_mul_overflow(value, 10, &value) &&
               !__builtin_add_overflow(value, negative ? -digit : digit, &value);
    }
    if (i < text.length && text.data[i] == '.') {
        for (i++; i < text.length && g_ascii_isdigit(text.data[i]);) {
            i++;
        }
    }
    return fits && i == text.length && value == wrap_integer((uint64_t)value, kind)
               ? DATUM_INTEGER(value)
               : DATUM_NULL;
}

static datum read_real(byte_span text, const data_field *to) {
    exact_number number;
    bool has_suffix = strchr("dDfF", text.data[text.length - 1]);
    if (exact_parse((byte_span){text.data, text.length - has_suffix}, &number)) {
        return cast_exact(number, to);
    }
    return IS_ONE_OF(text, "inf", "+inf", "infinity", "+infinity") ? DATUM_REAL(INFINITY)
           : IS_ONE_OF(text, "-inf", "-infinity")                  ? DATUM_REAL(-INFINITY)
           : IS_ONE_OF(text, "nan")                                ? DATUM_REAL(NAN)
                                                                   : DATUM_NULL;
}

static bool take_mark(byte_span *text, char mark) {
    bool found = text->length > 0 && text->data[0] == mark;
    *text = (byte_span){text->data + found, text->length - found};
    return found;
}

// Returns how many digits it took.
static int take_digits(byte_span *text, int most, int *out) {
    int count = 0;
    for (*out = 0; count < most && text->length > 0 && g_ascii_isdigit(text->data[0]); count++) {
        *out = *out * 10 + (text->data[0] - '0');
        *text = (byte_span){text->data + 1, text->length - 1};
    }
    return count;
}

// yyyy[-M[-d]]. Only a whole date may have more after it, behind a T or a space.
static bool take_date(byte_span *text, datetime_fields *date) {
    if (take_digits(text, YEAR_DIGITS, &date->year) < YEAR_DIGITS) {
        return false;
    }
    int *parts[] = {&date->month, &date->day};
    for (size_t i = 0; i < ARRAY_LENGTH(parts) && text->length > 0; i++) {
        if (!take_mark(text, '-') || !take_digits(text, 2, parts[i])) {
            return false;
        }
    }
    return text->length == 0 || text->data[0] == 'T' || text->data[0] == ' ';
}

// H[:m[:s[.fraction]]]. Only a whole time may have a zone after it.
static bool take_time(byte_span *text, datetime_fields *time) {
    int *parts[] = {&time->hour, &time->minute, &time->second};
    for (size_t i = 0; i < ARRAY_LENGTH(parts) && (i == 0 || text->length > 0); i++) {
        if ((i > 0 && !take_mark(text, ':')) || !take_digits(text, 2, parts[i])) {
            return false;
        }
    }
    if (take_mark(text, '.')) {
        int digits = take_digits(text, MICROSECOND_DIGITS, &time->fraction);
        time->fraction *= (int)exact_power_of_ten(MICROSECOND_DIGITS + 1 - digits);
        for (int ignored = 0; take_digits(text, 1, &ignored);) {
        }
    }
    return true;
}

// An offset is read here, since naming a zone takes a lock.
static bool move_to_utc(byte_span zone_text, int64_t *time) {
    byte_span rest = zone_text;
    int sign = take_mark(&rest, '-') ? -1 : take_mark(&rest, '+');
    int hours = 0;
    int minutes = 0;
    if (sign) {
        bool found = take_digits(&rest, 2, &hours);
        if (rest.length > 0) {
            take_mark(&rest, ':');
            found &= take_digits(&rest, 2, &minutes) > 0;
        }
        *time -= sign * (hours * G_TIME_SPAN_HOUR + minutes * G_TIME_SPAN_MINUTE);
        return found && rest.length == 0 && hours <= 18 && minutes < 60;
    }
    if (rest.length == 0 || (take_mark(&rest, 'Z') && rest.length == 0)) {
        return true;
    }
    g_autofree char *name = g_strndup(zone_text.data, zone_text.length);
    g_auto(weft_error) ignored = {0};
    const java_zone *zone = NULL;
    bool found = java_find_zone(name, &zone, &ignored) == WEFT_OK;
    *time = java_zone_to_utc(zone, *time);
    return found;
}

static datum read_moment(byte_span text, type_kind kind) {
    datetime_fields fields = {.month = 1, .day = 1};
    datetime moment = {0};
    if (!take_date(&text, &fields)) {
        return DATUM_NULL;
    }
    bool has_time = kind != TYPE_DATE && (take_mark(&text, 'T') || take_mark(&text, ' '));
    if ((has_time && !take_time(&text, &fields)) || !datetime_join(&fields, &moment.ticks)) {
        return DATUM_NULL;
    }
    int64_t time = datetime_to_microseconds(moment);
    return has_time && !move_to_utc(trim_blanks(text), &time) ? DATUM_NULL
                                                              : calendar_result(time, kind);
}

datum cast_text(byte_span text, const data_field *to) {
    if (to->kind == TYPE_BINARY) {
        return (datum){.text = text};
    }
    text = trim_blanks(text);
    exact_number number;
    datetime_fields time = {1, 1, 1};
    int64_t ticks = 0;
    if (text.length == 0) {
        return DATUM_NULL;
    }
    switch (to->kind) {
    case TYPE_BOOLEAN:
        return read_boolean(text);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return read_real(text, to);
    case TYPE_DECIMAL:
        return exact_parse(text, &number) ? cast_exact(number, to) : DATUM_NULL;
    case TYPE_TIME:
        return take_time(&text, &time) && text.length == 0 && datetime_join(&time, &ticks)
                   ? DATUM_INTEGER(ticks / TICKS_PER_MICROSECOND)
                   : DATUM_NULL;
    default:
        return kind_is_integral(to->kind) ? read_integer(text, to->kind)
                                          : read_moment(text, to->kind);
    }
}
