// Text to dates: by a format, or by the shapes that DateTime.Parse knows. Nothing is allocated.
#include "base/datetime_private.h"

#include <string.h>

enum { LAST_TWO_DIGIT_YEAR = 2049, WIDEST_OFFSET_MINUTES = 14 * 60, MOST_DIGITS = 9, ABSENT = -1 };

typedef struct {
    const char *next;
    const char *end;
    const datetime_culture *culture;
    datetime_fields fields;
    int day_half; // 0 before noon, 1 after, or ABSENT.
    datetime value;
    int this_year; // Or 0.
    bool has_date;
    bool has_time;
} date_reader;

static char peek(const date_reader *reader) {
    return reader->next < reader->end ? *reader->next : '\0';
}

static inline bool accept(date_reader *reader, const char *characters) {
    bool found = false;
    for (char next = peek(reader); *characters; characters++) {
        found |= next == *characters;
    }
    reader->next += found;
    return found;
}

// Returns how many digits it read.
static int read_digits(date_reader *reader, int most, int *number) {
    int count = 0;
    for (*number = 0; count < MIN(most, MOST_DIGITS) && g_ascii_isdigit(peek(reader)); count++) {
        *number = *number * 10 + (*reader->next++ - '0');
    }
    return count;
}

static int read_fraction(date_reader *reader, int most) {
    int count = read_digits(reader, most, &reader->fields.fraction);
    for (int i = count; i < FRACTION_DIGITS; i++) {
        reader->fields.fraction *= 10;
    }
    return count;
}

// Where `word` ends if the text starts with it in any case, or else where the text starts.
static const char *end_of_word(const date_reader *reader, const char *word) {
    const char *text = reader->next;
    for (; *word; word = g_utf8_next_char(word), text = g_utf8_next_char(text)) {
        gunichar letter = g_utf8_get_char_validated(text, reader->end - text);
        if (g_unichar_tolower(letter) != g_unichar_tolower(g_utf8_get_char(word))) {
            return strcmp(word, ".") == 0 ? text
                                          : reader->next; // An abbreviation may lack its dot.
        }
    }
    return text;
}

// Reads the longest of `count` names, and gives its index or ABSENT.
static int read_name(date_reader *reader, const char *const *names, int count) {
    int found = ABSENT;
    const char *longest = reader->next;
    char first = peek(reader);
    for (int i = 0; i < count; i++) {
        if (((first ^ *names[i]) & 0xDF) && !(first & *names[i] & 0x80)) {
            continue; // Most names differ at once, which spares the Unicode tables.
        }
        const char *end = end_of_word(reader, names[i]);
        if (end > longest) {
            longest = end;
            found = i;
        }
    }
    reader->next = longest;
    return found;
}

static bool read_month_name(date_reader *reader, const datetime_culture *culture) {
    const char *names[48];
    memcpy(names, culture->months, sizeof culture->months);
    memcpy(names + 12, culture->months_after_day, sizeof culture->months);
    memcpy(names + 24, culture->short_months, sizeof culture->months);
    memcpy(names + 36, culture->other_short_months, sizeof culture->months);
    int index = read_name(reader, names, names[36] ? 48 : 36);
    if (index != ABSENT) {
        reader->fields.month = index % 12 + 1;
    }
    return index != ABSENT;
}

static bool read_day_name(date_reader *reader, const datetime_culture *culture) {
    int index = read_name(reader, culture->days, 7);
    index = index == ABSENT ? read_name(reader, culture->short_days, 7) : index;
    if (index != ABSENT) {
        reader->fields.day_of_week = index;
    }
    return index != ABSENT;
}

static bool read_day_half(date_reader *reader, const datetime_culture *culture) {
    int index = read_name(reader, culture->day_halves, 2);
    reader->day_half = index == ABSENT ? reader->day_half : index;
    return index != ABSENT;
}

// Z, GMT, +2, +02, +0200 or +02:00.
static bool read_zone(date_reader *reader) {
    if (read_name(reader, (const char *[]){"Z", "GMT", "UTC"}, 3) != ABSENT) {
        reader->value.kind = DATETIME_UTC;
        return true;
    }
    int sign = peek(reader) == '-' ? -1 : 1;
    int hours = 0;
    int minutes = 0;
    if (!accept(reader, "+-") || read_digits(reader, 2, &hours) == 0) {
        return false;
    }
    bool colon = accept(reader, ":");
    int digits = read_digits(reader, 2, &minutes);
    reader->value.kind = DATETIME_OFFSET;
    reader->value.offset_minutes = sign * (hours * 60 + minutes);
    return (digits == 2 || (digits == 0 && !colon)) && minutes < 60 &&
           hours * 60 + minutes <= WIDEST_OFFSET_MINUTES;
}

static int full_year(int year, int digits) {
    return digits > 2 ? year : LAST_TWO_DIGIT_YEAR - (LAST_TWO_DIGIT_YEAR - year) % 100;
}

static bool read_field(date_reader *reader, datetime_token token, int *field) {
    return read_digits(reader, 2, field) >= MIN(token.count, 2);
}

static bool read_initial_of_day_half(date_reader *reader) {
    char initials[2][8];
    for (int i = 0; i < 2; i++) {
        g_utf8_strncpy(initials[i], reader->culture->day_halves[i], 1);
    }
    reader->day_half = read_name(reader, (const char *[]){initials[0], initials[1]}, 2);
    return reader->day_half != ABSENT;
}

static bool read_token(date_reader *reader, datetime_token token) {
    datetime_fields *fields = &reader->fields;
    switch (token.letter) {
    case 'y': {
        int digits = read_digits(reader, token.count == 3 ? 4 : MAX(token.count, 2), &fields->year);
        fields->year = full_year(fields->year, token.count);
        return digits >= token.count;
    }
    case 'M':
        return token.count > 2 ? read_month_name(reader, reader->culture)
                               : read_field(reader, token, &fields->month);
    case 'd':
        return token.count > 2 ? read_day_name(reader, reader->culture)
                               : read_field(reader, token, &fields->day);
    case 'H':
        return read_field(reader, token, &fields->hour);
    case 'h':
        reader->day_half = MAX(reader->day_half, 0);
        return read_field(reader, token, &fields->hour) && fields->hour <= 12;
    case 'm':
        return read_field(reader, token, &fields->minute);
    case 's':
        return read_field(reader, token, &fields->second);
    case 'f':
    case 'F':
        return read_fraction(reader, token.count) == token.count || token.letter == 'F';
    case 't':
        return token.count == 1 ? read_initial_of_day_half(reader)
                                : read_day_half(reader, reader->culture);
    case 'g':
        return read_name(reader, &reader->culture->era, 1) != ABSENT;
    case 'z':
        return read_zone(reader);
    case 'K':
        return !peek(reader) || !strchr("Z+-", peek(reader)) || read_zone(reader);
    default:
        if (reader->end - reader->next < token.count ||
            memcmp(reader->next, token.text, (size_t)token.count) != 0) {
            return false;
        }
        reader->next += token.count;
        return true;
    }
}

static bool read_by_format(date_reader *reader, const char *format) {
    const char *pattern = datetime_expand_format(format, &reader->culture);
    while (pattern && *pattern) {
        if (g_str_has_prefix(pattern, ".F") && peek(reader) != '.') {
            pattern += 1 + strspn(pattern + 1, "F"); // The point goes with its absent digits.
            continue;
        }
        datetime_token token;
        if (!datetime_next_token(&pattern, reader->culture, &token) || !read_token(reader, token)) {
            return false;
        }
        reader->has_date |= token.letter && strchr("yMd", token.letter);
        reader->has_time |= token.letter && strchr("Hhms", token.letter);
    }
    return pattern && reader->next == reader->end;
}

// The numbers of a date in the order written, before it is known which is which.
typedef struct {
    int numbers[3];
    int digits[3];
    int count;
    bool named_month;
} loose_date;

// After "hh:". Digits past the seventh of a fraction are dropped.
static bool read_rest_of_time(date_reader *reader) {
    if (read_digits(reader, 2, &reader->fields.minute) == 0) {
        return false;
    }
    if (accept(reader, ":") && read_digits(reader, 2, &reader->fields.second) == 0) {
        return false;
    }
    if (accept(reader, ".,") && read_fraction(reader, FRACTION_DIGITS) == FRACTION_DIGITS) {
        while (accept(reader, "0123456789")) {
        }
    }
    return !g_ascii_isdigit(peek(reader));
}

static bool read_loose_number(date_reader *reader, loose_date *date) {
    int number = 0;
    int digits = read_digits(reader, 5, &number);
    date_reader ahead = *reader;
    accept(&ahead, " ");
    bool colon = accept(reader, ":");
    if (colon ||
        (!reader->has_time && read_day_half(&ahead, datetime_culture_or_invariant(NULL)))) {
        bool first = !reader->has_time;
        reader->has_time = true;
        reader->fields.hour = number;
        return first && digits <= 2 && (!colon || read_rest_of_time(reader));
    }
    if (date->count == 3 || digits > 4) {
        return false;
    }
    date->numbers[date->count] = number;
    date->digits[date->count++] = digits;
    read_name(reader, (const char *[]){"年", "月", "日", "년", "월", "일"}, 6);
    return true;
}

// The words that a culture's long dates have between their fields, such as "de".
static bool read_filler(date_reader *reader) {
    const char *pattern = reader->culture->patterns[1];
    datetime_token token;
    while (*pattern && datetime_next_token(&pattern, reader->culture, &token)) {
        char word[32] = "";
        if (token.letter || token.count < 2 || token.count >= (int)sizeof word) {
            continue;
        }
        memcpy(word, token.text, (size_t)token.count);
        if (read_name(reader, (const char *[]){g_strstrip(word)}, 1) != ABSENT) {
            return true;
        }
    }
    return false;
}

static bool read_loose_word(date_reader *reader, loose_date *date) {
    const datetime_culture *cultures[] = {reader->culture, datetime_culture_or_invariant(NULL)};
    for (size_t i = 0; i < ARRAY_LENGTH(cultures); i++) {
        date_reader as_day = *reader;
        bool is_day = read_day_name(&as_day, cultures[i]); // "mardi" starts as "mars" does.
        date_reader as_month = *reader;
        if (!date->named_month && read_month_name(&as_month, cultures[i]) &&
            as_month.next >= as_day.next) {
            *reader = as_month;
            return date->named_month = true;
        }
        *reader = as_day;
        if (is_day || read_day_half(reader, cultures[i])) {
            return true;
        }
    }
    return read_filler(reader) || read_zone(reader) ||
           (accept(reader, "Tt") && g_ascii_isdigit(peek(reader)));
}

// The order of 'd', 'M' and 'y' that the numbers stand in, or NULL if they make no date.
static const char *field_order(const date_reader *reader, const loose_date *date) {
    const char *pattern = reader->culture->patterns[0];
    char first = pattern[strcspn(pattern, "dMy")];
    bool year_first = date->digits[0] > 2;
    bool year_last = date->count > 1 && date->digits[date->count - 1] > 2;
    if (date->named_month) {
        const char *day_alone = reader->this_year ? "d" : NULL;
        const char *orders[] = {NULL, year_first ? "y" : day_alone, year_first ? "yd" : "dy", NULL};
        return orders[date->count];
    }
    if (date->count < 2) {
        return date->count == 0 && reader->has_time ? "" : NULL;
    }
    if (date->count == 2) {
        const char *yearless = !reader->this_year ? NULL : first == 'd' ? "dM" : "Md";
        return year_first ? "yM" : year_last ? "My" : yearless;
    }
    if (year_first || (first == 'y' && !year_last)) {
        return "yMd";
    }
    return first == 'd' ? "dMy" : "Mdy";
}

static bool read_loosely(date_reader *reader) {
    loose_date date = {0};
    while (reader->next < reader->end) {
        bool read = true;
        if (g_ascii_isdigit(peek(reader))) {
            read = read_loose_number(reader, &date);
        } else if (reader->has_time && strchr("+-", peek(reader))) {
            read = read_zone(reader);
        } else if (!accept(reader, " \t\r\n,") &&
                   !((date.count > 0 || date.named_month) && accept(reader, "-/."))) {
            read = read_loose_word(reader, &date);
        }
        if (!read) {
            return false;
        }
    }
    const char *order = field_order(reader, &date);
    reader->has_date = order && *order;
    for (int i = 0; order && order[i]; i++) {
        if (order[i] == 'y') {
            reader->fields.year = full_year(date.numbers[i], date.digits[i]);
        } else {
            *(order[i] == 'M' ? &reader->fields.month : &reader->fields.day) = date.numbers[i];
        }
    }
    return order != NULL;
}

bool datetime_read(byte_span text, const char *format, const datetime_culture *culture,
                   int this_year, datetime_reading *out) {
    date_reader reader = {
        .next = text.data,
        .end = text.data + text.length,
        .culture = datetime_culture_or_invariant(culture),
        .fields = {.year = ABSENT, .month = 1, .day = 1, .day_of_week = ABSENT},
        .day_half = ABSENT,
        .this_year = this_year,
    };
    if (!(format ? read_by_format(&reader, format) : read_loosely(&reader))) {
        return false;
    }
    datetime_fields *fields = &reader.fields;
    // A year that the text lacks is Gregorian.
    const datetime_culture *calendar =
        fields->year == ABSENT ? datetime_culture_or_invariant(NULL) : reader.culture;
    if (fields->year == ABSENT) {
        fields->year = reader.has_date && this_year ? this_year : 1;
    }
    if (reader.day_half == 0 && fields->hour > 12) {
        return false;
    }
    if (reader.day_half != ABSENT && fields->hour <= 12) {
        fields->hour = fields->hour % 12 + 12 * reader.day_half;
    }
    if (!datetime_join_in(calendar, fields, &reader.value.ticks)) {
        return false;
    }
    *out = (datetime_reading){reader.value, reader.has_date, reader.has_time};
    return fields->day_of_week == ABSENT ||
           fields->day_of_week == datetime_split(reader.value.ticks).day_of_week;
}

bool datetime_parse(const char *text, size_t length, const char *format,
                    const datetime_culture *culture, datetime *out) {
    datetime_reading reading = {0};
    bool is_read = datetime_read((byte_span){text, length}, format, culture, 0, &reading);
    *out = reading.value;
    return is_read;
}

// [-][d.]hh:mm[:ss[.f]]. The hours, which are left in the reader, have no limit without days.
static bool read_span(date_reader *reader, int64_t *ticks) {
    datetime_fields *time = &reader->fields;
    int sign = accept(reader, "-") ? -1 : 1;
    int days = 0;
    if (read_digits(reader, 8, &time->hour) == 0) {
        return false;
    }
    if (accept(reader, ".")) {
        days = time->hour;
        if (read_digits(reader, 2, &time->hour) == 0) {
            return false;
        }
    }
    if (!accept(reader, ":") || !read_rest_of_time(reader) || reader->next != reader->end ||
        time->minute > 59 || time->second > 59) {
        return false;
    }
    int64_t seconds = (((int64_t)days * 24 + time->hour) * 60 + time->minute) * 60 + time->second;
    return !__builtin_mul_overflow(seconds, sign * TICKS_PER_SECOND, ticks) &&
           !__builtin_add_overflow(*ticks, sign * time->fraction, ticks);
}

bool datetime_parse_timespan(const char *text, int64_t *microseconds) {
    int64_t ticks = 0;
    bool is_read = read_span(&(date_reader){.next = text, .end = text + strlen(text)}, &ticks);
    *microseconds = ticks / TICKS_PER_MICROSECOND;
    return is_read;
}

bool datetime_parse_duration(byte_span text, int64_t *ticks) {
    date_reader reader = {.next = text.data, .end = text.data + text.length};
    if (memchr(text.data, ':', text.length)) {
        return read_span(&reader, ticks) && reader.fields.hour < 24;
    }
    int sign = accept(&reader, "-") ? -1 : 1;
    int days = 0;
    return read_digits(&reader, 8, &days) > 0 && reader.next == reader.end &&
           !__builtin_mul_overflow(sign * days, TICKS_PER_DAY, ticks);
}
