// Dates and times in ISO 8601. Every other way to write them belongs to datetime.h.
#include "base/convert_internal.h"

#include <stdlib.h>

static const char *take_fraction(const char *next, const char *end, iso_moment *out) {
    static const int weights[] = {100000, 10000, 1000, 100, 10, 1};
    for (int place = 0; next < end && g_ascii_isdigit(*next); next++, place++) {
        if (place < 6) {
            out->microseconds += (*next - '0') * weights[place];
        } else if (*next != '0') {
            out->lost_digits = place - 5;
        }
    }
    return next;
}

// Adds a time of day to `out`. Returns what follows it, or NULL.
static const char *take_time(const char *next, const char *end, iso_moment *out) {
    bool has_seconds = end - next >= 8 && next[5] == ':';
    char short_clock[8] = {[5] = ':', '0', '0'};
    int64_t seconds;
    if (end - next < 5 ||
        !calendar_read_clock(load_word(has_seconds ? next : memcpy(short_clock, next, 5)),
                             &seconds)) {
        return NULL;
    }
    out->microseconds += seconds * G_USEC_PER_SEC;
    out->has_time = true;
    next += has_seconds ? 8 : 5;
    bool has_fraction = has_seconds && end - next >= 2 && *next == '.' && g_ascii_isdigit(next[1]);
    return has_fraction ? take_fraction(next + 1, end, out) : next;
}

// Z, +hh, +hhmm or +hh:mm, after an optional space.
static bool take_zone(const char *next, const char *end, iso_moment *out) {
    next += *next == ' ';
    size_t length = (size_t)(end - next);
    out->has_zone = true;
    if (length == 1 && *next == 'Z') {
        return true;
    }
    if (!(length == 3 || length == 5 || (length == 6 && next[3] == ':')) ||
        (*next != '+' && *next != '-')) {
        return false;
    }
    char clock[8] = {next[1], next[2], ':', '0', '0', ':', '0', '0'};
    if (length > 3) {
        memcpy(clock + 3, end - 2, 2);
    }
    int64_t seconds;
    bool valid = calendar_read_clock(load_word(clock), &seconds);
    out->microseconds -= (*next == '+' ? seconds : -seconds) * G_USEC_PER_SEC;
    return valid;
}

bool calendar_read_moment(byte_span text, iso_moment *out) {
    int32_t days;
    if (text.length < 10 || !calendar_read_date(text.data, &days)) {
        return false;
    }
    *out = (iso_moment){.microseconds = days * MICROSECONDS_PER_DAY};
    if (text.length == 10) {
        return true;
    }
    const char *end = text.data + text.length;
    bool separated = text.data[10] == ' ' || text.data[10] == 'T';
    const char *next = separated ? take_time(text.data + 11, end, out) : NULL;
    return next && (next == end || take_zone(next, end, out));
}

bool calendar_read_time(byte_span text, iso_moment *out) {
    *out = (iso_moment){0};
    return text.length > 0 &&
           take_time(text.data, text.data + text.length, out) == text.data + text.length;
}

static char *print_pair(char *out, char before, unsigned value) {
    out[0] = before;
    out[1] = (char)('0' + value / 10);
    out[2] = (char)('0' + value % 10);
    return out + 3;
}

char *calendar_print_date(char *out, int64_t days) {
    // In eras of 400 years that start in March, so that leap days come last.
    enum { ERA_DAYS = 146097 };
    days += 719468;
    int64_t era = (days >= 0 ? days : days - (ERA_DAYS - 1)) / ERA_DAYS;
    unsigned in_era = (unsigned)(days - era * ERA_DAYS);
    unsigned years = (in_era - in_era / 1460 + in_era / 36524 - in_era / (ERA_DAYS - 1)) / 365;
    unsigned in_year = in_era - (365 * years + years / 4 - years / 100);
    unsigned months = (5 * in_year + 2) / 153;
    int64_t year = era * 400 + years + (months >= 10);
    if (year < 0) {
        *out++ = '-';
    }
    for (int64_t limit = 1000; limit > 1 && llabs(year) < limit; limit /= 10) {
        *out++ = '0';
    }
    out = number_print_integer(out, llabs(year));
    out = print_pair(out, '-', months < 10 ? months + 3 : months - 9);
    return print_pair(out, '-', in_year - (153 * months + 2) / 5 + 1);
}

char *calendar_print_time(char *out, int64_t microseconds) {
    if (microseconds < 0) {
        *out++ = '-';
    }
    uint64_t size = microseconds < 0 ? -(uint64_t)microseconds : (uint64_t)microseconds;
    uint64_t seconds = size / G_USEC_PER_SEC;
    *out = '0';
    out = number_print_integer(out + (seconds < 36000), (int64_t)(seconds / 3600));
    out = print_pair(print_pair(out, ':', seconds / 60 % 60), ':', seconds % 60);
    unsigned fraction = size % G_USEC_PER_SEC;
    if (fraction > 0) {
        *out++ = '.';
    }
    for (; fraction > 0; fraction = fraction % 100000 * 10) {
        *out++ = (char)('0' + fraction / 100000);
    }
    return out;
}

char *calendar_print_timestamp(char *out, int64_t microseconds) {
    int64_t time = microseconds % MICROSECONDS_PER_DAY;
    out = calendar_print_date(out, calendar_day_of(microseconds));
    *out++ = 'T';
    return calendar_print_time(out, time < 0 ? time + MICROSECONDS_PER_DAY : time);
}
