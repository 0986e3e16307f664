// Dates and times as .NET reads and writes them, for years 1 to 9999. Safe from any thread.
#pragma once
#include "base/error.h"

#define TICKS_PER_MICROSECOND 10
#define TICKS_AT_1970 INT64_C(621355968000000000)

typedef enum { DATETIME_UNSPECIFIED, DATETIME_UTC, DATETIME_OFFSET } datetime_kind;

typedef struct {
    int64_t ticks; // The wall clock: 100 ns since 0001-01-01.
    datetime_kind kind;
    int offset_minutes; // Ahead of UTC, for DATETIME_OFFSET.
} datetime;

datetime datetime_from_microseconds(int64_t since_1970);
// In UTC if the value has an offset.
int64_t datetime_to_microseconds(datetime value);

// A culture's names and patterns, from ICU. They live as long as the process; NULL is invariant.
typedef struct datetime_culture datetime_culture;
MUST_USE weft_status datetime_find_culture(const char *name, const datetime_culture **out,
                                           weft_error *err);

// With a format, as DateTime.ParseExact; with NULL, as DateTime.Parse.
bool datetime_parse(const char *text, size_t length, const char *format,
                    const datetime_culture *culture, datetime *out);
// Appends a value in a standard or custom .NET format.
MUST_USE weft_status datetime_format(GString *out, datetime value, const char *format,
                                     const datetime_culture *culture, weft_error *err);

// Reads d.hh:mm:ss or hh:mm:ss, with an optional fraction. Fields need not be padded.
bool datetime_parse_timespan(const char *text, int64_t *microseconds);
