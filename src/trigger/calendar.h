// Recurrences. Pure arithmetic on instants, which are microseconds since 1970.
#pragma once
#include "base/instant.h"

#define CALENDAR_NEVER INT64_MAX

enum { MINUTES_A_DAY = 24 * 60, DAYS_A_WEEK = 7 };

typedef enum {
    // These two count elapsed time, so a change of the clocks does not move them.
    CALENDAR_MINUTES,
    CALENDAR_HOURS,
    // These follow the zone's clocks.
    CALENDAR_DAYS,
    CALENDAR_WEEKS,
    CALENDAR_MONTHS,
} calendar_unit;

// Each mask has bit N for the number N, and allows anything if it is 0. Sunday is 0.
typedef struct {
    GTimeZone *zone;
    int64_t start; // Both are included. The units are counted from `start`.
    int64_t end;
    calendar_unit unit;
    int64_t interval;

    uint64_t minutes[24]; // For each hour of the day. Elapsed units use only `hours` and [0].
    uint64_t hours;
    int64_t past_minute; // Added to each of those times.
    uint64_t weekdays;
    uint64_t months;
    uint64_t month_days;
    uint64_t month_days_from_end; // Bit 1 is the last.
    uint64_t weeks[DAYS_A_WEEK];  // Bit 2 of [1] is the month's second Monday.
    uint64_t weeks_from_end[DAYS_A_WEEK];
    bool either_day; // As in cron: a day needs only one of `weekdays` and `month_days`.
} trigger_calendar;

// The first firing after a time, or CALENDAR_NEVER.
int64_t calendar_next(const trigger_calendar *calendar, int64_t after);
// Sets each hour of `hours` to fire at `minutes`.
void calendar_set_times(trigger_calendar *calendar, uint64_t hours, uint64_t minutes);
// Reads five fields, or a word such as @daily, into a calendar that has its zone and bounds.
MUST_USE weft_status calendar_parse_cron(const char *text, trigger_calendar *calendar,
                                         weft_error *err);
