// .NET's standard and custom date formats: how they are read, and how a value is written in one.
#include "base/datetime_private.h"

#include <stdlib.h>
#include <string.h>

const char *datetime_expand_format(const char *format, const datetime_culture **culture) {
    static const struct {
        const char *letters;
        const char *pattern;
    } fixed[] = {
        {"oO", "yyyy-MM-ddTHH:mm:ss.fffffffK"},
        {"rR", "ddd, dd MMM yyyy HH:mm:ss 'GMT'"},
        {"s", "yyyy-MM-ddTHH:mm:ss"},
        {"u", "yyyy-MM-dd HH:mm:ssZ"},
    };
    *culture = datetime_culture_or_invariant(*culture);
    if (format[0] && format[1]) {
        return format;
    }
    char letter = format[0] ? format[0] : 'G';
    for (size_t i = 0; i < ARRAY_LENGTH(fixed); i++) {
        if (strchr(fixed[i].letters, letter)) {
            *culture = datetime_culture_or_invariant(NULL);
            return fixed[i].pattern;
        }
    }
    static const char synonyms[] = "mMyYUF"; // Pairs: the first of each means the second.
    const char *synonym = strchr(synonyms, letter);
    static const char formats[] = CULTURE_FORMATS;
    const char *found = strchr(formats, synonym ? synonyms[(synonym - synonyms) | 1] : letter);
    return found ? (*culture)->patterns[found - formats] : NULL;
}

static datetime_token literal(const char *text, size_t length) {
    return (datetime_token){.text = text, .count = (int)length};
}

bool datetime_next_token(const char **pattern, const datetime_culture *culture,
                         datetime_token *out) {
    bool alone = **pattern == '%'; // "%d" is the day, where "d" would be a standard format.
    const char *start = *pattern + alone;
    char letter = *start;
    *pattern = start + (letter != '\0');
    if (letter == '\'' || letter == '"') {
        const char *end = strchrnul(start + 1, letter);
        *out = literal(start + 1, (size_t)(end - start - 1));
        *pattern = end + (*end != '\0');
        return *end != '\0';
    }
    if (letter == '\\') {
        *out = literal(start + 1, 1);
        *pattern += start[1] != '\0';
        return start[1] != '\0';
    }
    if (letter == '/' || letter == ':') {
        const char *separator = letter == '/' ? culture->date_separator : culture->time_separator;
        *out = literal(separator, strlen(separator));
        return true;
    }
    if (letter == '\0' || !strchr("dfFghHKmMstyz", letter)) {
        *out = literal(start, 1);
        return letter != '\0' && letter != '%';
    }
    while (!alone && letter != 'K' && **pattern == letter) {
        ++*pattern;
    }
    *out = (datetime_token){letter, (int)(*pattern - start)};
    return g_ascii_tolower(letter) != 'f' || out->count <= FRACTION_DIGITS;
}

static void write_number(GString *out, int number, int width) {
    if (number >= 10) {
        write_number(out, number / 10, width - 1);
    }
    for (; number < 10 && width > 1; width--) {
        g_string_append_c(out, '0');
    }
    g_string_append_c(out, (char)('0' + number % 10));
}

static void write_fraction(GString *out, int ticks, datetime_token token) {
    size_t start = out->len;
    write_number(out, ticks, FRACTION_DIGITS);
    size_t end = start + (size_t)token.count;
    while (token.letter == 'F' && end > start && out->str[end - 1] == '0') {
        end--;
    }
    bool bare_point = end == start && end > 0 && out->str[end - 1] == '.';
    g_string_truncate(out, end - bare_point);
}

// The service's machines keep UTC, so a value without a zone shows an offset of zero.
static void write_offset(GString *out, datetime value, int width) {
    int minutes = value.kind == DATETIME_OFFSET ? value.offset_minutes : 0;
    g_string_append_c(out, minutes < 0 ? '-' : '+');
    write_number(out, abs(minutes) / 60, MIN(width, 2));
    if (width > 2) {
        g_string_append_c(out, ':');
        write_number(out, abs(minutes) % 60, 2);
    }
}

static bool shows_day_number(const char *pattern, const datetime_culture *culture) {
    datetime_token token;
    while (*pattern && datetime_next_token(&pattern, culture, &token)) {
        if (token.letter == 'd' && token.count <= 2) {
            return true;
        }
    }
    return false;
}

// The word that a token stands for, if it is not a number.
static const char *name_of(datetime_token token, const datetime_fields *fields, const char *pattern,
                           const datetime_culture *culture) {
    if (token.letter == 'd' && token.count > 2) {
        return (token.count == 3 ? culture->short_days : culture->days)[fields->day_of_week];
    }
    if (token.letter == 'M' && token.count == 3) {
        return culture->short_months[fields->month - 1];
    }
    if (token.letter == 'M' && token.count > 3) {
        bool declined = shows_day_number(pattern, culture);
        return (declined ? culture->months_after_day : culture->months)[fields->month - 1];
    }
    if (token.letter == 't') {
        return culture->day_halves[fields->hour >= 12];
    }
    return token.letter == 'g' ? culture->era : NULL;
}

static void write_token(GString *out, datetime_token token, datetime value,
                        const datetime_fields *fields) {
    int width = MIN(token.count, 2);
    switch (token.letter) {
    case 'y':
        write_number(out, token.count <= 2 ? fields->year % 100 : fields->year, token.count);
        break;
    case 'M':
        write_number(out, fields->month, width);
        break;
    case 'd':
        write_number(out, fields->day, width);
        break;
    case 'H':
        write_number(out, fields->hour, width);
        break;
    case 'h':
        write_number(out, (fields->hour + 11) % 12 + 1, width);
        break;
    case 'm':
        write_number(out, fields->minute, width);
        break;
    case 's':
        write_number(out, fields->second, width);
        break;
    case 'f':
    case 'F':
        write_fraction(out, fields->fraction, token);
        break;
    case 'z':
        write_offset(out, value, token.count);
        break;
    case 'K':
        if (value.kind == DATETIME_OFFSET) {
            write_offset(out, value, 3);
        } else if (value.kind == DATETIME_UTC) {
            g_string_append_c(out, 'Z');
        }
        break;
    default:
        g_string_append_len(out, token.text, token.count);
    }
}

weft_status datetime_format(GString *out, datetime value, const char *format,
                            const datetime_culture *culture, weft_error *err) {
    format = format ? format : "";
    if (value.kind == DATETIME_OFFSET && strlen(format) == 1 && strchr("rRuU", *format)) {
        value.ticks -= value.offset_minutes * TICKS_PER_MINUTE;
    }
    if (value.ticks < 0 || value.ticks >= TICKS_AT_10000) {
        return error_set(err, WEFT_LIMIT, "the date lies outside the years 1 to 9999");
    }
    const char *pattern = datetime_expand_format(format, &culture);
    if (!pattern) {
        return error_set(err, WEFT_INVALID,
                         "'%s' is not a standard date format (a lone field is written '%%%s')",
                         format, format);
    }
    datetime_fields fields = datetime_split_in(culture, value.ticks);
    for (const char *next = pattern; *next;) {
        datetime_token token;
        if (!datetime_next_token(&next, culture, &token)) {
            return error_set(err, WEFT_INVALID, "'%s' is not a valid date format", format);
        }
        const char *name = name_of(token, &fields, pattern, culture);
        if (name) {
            bool initial = token.letter == 't' && token.count == 1 && *name;
            g_string_append_len(out, name, initial ? g_utf8_next_char(name) - name : -1);
        } else {
            write_token(out, token, value, &fields);
        }
    }
    return WEFT_OK;
}
