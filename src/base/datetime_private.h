// What the datetime*.c files share.
#pragma once
#include "base/datetime.h"

enum { FRACTION_DIGITS = 7 };

// The standard formats whose meaning a culture decides.
#define CULTURE_FORMATS "dDtTMYfFgG"

struct datetime_culture {
    const char *months[12];
    const char *months_after_day[12]; // Many languages decline a month's name beside a day.
    const char *short_months[12];
    const char *other_short_months[12]; // ICU's, where Windows has its own. Only read.
    const char *days[7];
    const char *short_days[7];
    const char *day_halves[2];
    const char *era;
    const char *date_separator;
    const char *time_separator;
    int first_day_of_week;
    const char *calendar; // An ICU locale that names it; NULL for the Gregorian.
    const char *patterns[sizeof CULTURE_FORMATS - 1];
};

const datetime_culture *datetime_culture_or_invariant(const datetime_culture *culture);
// datetime_split and datetime_join in the culture's own calendar.
datetime_fields datetime_split_in(const datetime_culture *culture, int64_t ticks);
bool datetime_join_in(const datetime_culture *culture, const datetime_fields *fields,
                      int64_t *ticks);
// The custom pattern that a format stands for, or NULL for an unknown standard format.
// Replaces *culture with the one that applies to it.
const char *datetime_expand_format(const char *format, const datetime_culture **culture);

// One step of a custom pattern: a run of one specifier, or literal text if `letter` is 0.
typedef struct {
    char letter;
    int count; // Of letters, or of the bytes of `text`.
    const char *text;
} datetime_token;

// Reads the token at *pattern, which is not at its end. False if the pattern is malformed there.
bool datetime_next_token(const char **pattern, const datetime_culture *culture,
                         datetime_token *out);

// The IANA name of the place that stands for a Windows time zone, or NULL. The caller frees it.
char *datetime_zone_place(const char *windows_name);
