// Dates and times as .NET reads and writes them, for years 1 to 9999. Safe from any thread.
#pragma once
#include "base/batch.h"

#define TICKS_PER_MICROSECOND 10
#define TICKS_PER_SECOND INT64_C(10000000)
#define TICKS_PER_MINUTE (60 * TICKS_PER_SECOND)
#define TICKS_PER_HOUR (60 * TICKS_PER_MINUTE)
#define TICKS_PER_DAY (24 * TICKS_PER_HOUR)
#define TICKS_AT_1970 INT64_C(621355968000000000)
#define TICKS_AT_10000 INT64_C(3155378976000000000)

typedef enum { DATETIME_UNSPECIFIED, DATETIME_UTC, DATETIME_OFFSET } datetime_kind;

typedef struct {
    int64_t ticks; // The wall clock: 100 ns since 0001-01-01.
    datetime_kind kind;
    int offset_minutes; // Ahead of UTC, for DATETIME_OFFSET.
} datetime;

datetime datetime_from_microseconds(int64_t since_1970);
// In UTC if the value has an offset.
int64_t datetime_to_microseconds(datetime value);

typedef struct {
    int year, month, day, hour, minute, second;
    int fraction;    // In ticks.
    int day_of_week; // Sunday is 0. datetime_join ignores this and the next.
    int day_of_year; // From 1.
} datetime_fields;

datetime_fields datetime_split(int64_t ticks);
// False if there is no such day or time.
bool datetime_join(const datetime_fields *fields, int64_t *ticks);
int datetime_days_in_month(int year, int month);
// Both are false, and change nothing, if the result would lie outside years 1 to 9999.
bool datetime_add(datetime *value, int64_t count, int64_t ticks_each);
// A day that the new month lacks becomes its last.
bool datetime_add_months(datetime *value, int64_t months);

// A culture's names and patterns, from ICU. They live as long as the process; NULL is invariant.
typedef struct datetime_culture datetime_culture;
MUST_USE weft_status datetime_find_culture(const char *name, const datetime_culture **out,
                                           weft_error *err);

// Sunday is 0.
int datetime_first_day_of_week(const datetime_culture *culture);

// With a format, as DateTime.ParseExact; with NULL, as DateTime.Parse. Where .NET would take a
// missing year or date from the clock, this takes it from 0001-01-01.
bool datetime_parse(const char *text, size_t length, const char *format,
                    const datetime_culture *culture, datetime *out);
typedef struct {
    datetime value;
    bool has_date;
    bool has_time;
} datetime_reading;
// The same, and says which parts the text has. A date without a year lies in `this_year`; if that
// is 0, only a format may leave the year out.
bool datetime_read(byte_span text, const char *format, const datetime_culture *culture,
                   int this_year, datetime_reading *out);
// Appends a value in a standard or custom .NET format.
MUST_USE weft_status datetime_format(GString *out, datetime value, const char *format,
                                     const datetime_culture *culture, weft_error *err);

// Reads d.hh:mm:ss or hh:mm:ss, with an optional fraction. Fields need not be padded.
bool datetime_parse_timespan(const char *text, int64_t *microseconds);

// As TimeSpan.Parse: [-]d or [-][d.]hh:mm[:ss[.fffffff]], with hours up to 23.
bool datetime_parse_duration(byte_span text, int64_t *ticks);

// A time zone, by its Windows name in any case. It lives as long as the process.
typedef struct datetime_zone datetime_zone;
MUST_USE weft_status datetime_find_zone(const char *name, datetime_zone **out, weft_error *err);
// How many ticks the zone's clocks are ahead of UTC at an instant.
int64_t datetime_zone_offset(datetime_zone *zone, int64_t utc_ticks);
// The same at a reading of its clocks. A time that occurs twice is the later one, as in .NET.
// False for a time that the clocks skip.
bool datetime_zone_local_offset(datetime_zone *zone, int64_t local_ticks, int64_t *offset);
