// Periods, from a second to a year: moving by them, their ends, and how far one lies from now.
#include "m/library/date/date.h"

typedef enum { SECOND, MINUTE, HOUR, DAY, WEEK, MONTH, QUARTER, YEAR } period;

// In ticks up to a week, and in months beyond.
static const int64_t lengths[] = {[SECOND] = TICKS_PER_SECOND,
                                  [MINUTE] = TICKS_PER_MINUTE,
                                  [HOUR] = TICKS_PER_HOUR,
                                  [DAY] = TICKS_PER_DAY,
                                  [WEEK] = 7 * TICKS_PER_DAY,
                                  [MONTH] = 1,
                                  [QUARTER] = 3,
                                  [YEAR] = 12};

// How long before year 1 began, on a Monday, its first period did.
static int64_t head_start(period unit, int first_day) {
    return unit == WEEK ? (8 - first_day) % 7 * TICKS_PER_DAY : 0;
}

// Periods are numbered from 0, in year 1.
static int64_t number_of_period(int64_t ticks, period unit, int first_day) {
    if (unit <= WEEK) {
        return (ticks + head_start(unit, first_day)) / lengths[unit];
    }
    datetime_fields fields = datetime_split(ticks);
    return ((fields.year - 1) * 12 + fields.month - 1) / lengths[unit];
}

static int64_t start_of_period(int64_t number, period unit, int first_day) {
    if (unit <= WEEK) {
        return number * lengths[unit] - head_start(unit, first_day);
    }
    datetime start = {0};
    return datetime_add_months(&start, number * lengths[unit]) ? start.ticks : TICKS_AT_10000;
}

static m_value add_periods(const m_call *call) {
    m_value value = call->arguments[0];
    period unit = (period)call->variant;
    int count = 0;
    M_CHECK(m_expect_date(value));
    M_CHECK(m_read_int32(call->arguments[1], &count));
    datetime moved = {value.ticks};
    bool fits = unit <= WEEK ? datetime_add(&moved, count, lengths[unit])
                             : datetime_add_months(&moved, count * lengths[unit]);
    return m_add_ticks(value, fits ? moved.ticks - value.ticks : TICKS_AT_10000);
}

static m_value find_edge(const m_call *call, bool is_end) {
    m_value value = call->arguments[0];
    period unit = (period)call->variant;
    int first_day = 0;
    M_CHECK(unit == HOUR ? m_expect_time(value) : m_expect_date(value));
    if (unit == WEEK) {
        M_CHECK(m_read_first_day(call->m, call->arguments[1], &first_day));
    }
    int64_t number = number_of_period(value.ticks, unit, first_day);
    return m_add_ticks(value,
                       start_of_period(number + is_end, unit, first_day) - is_end - value.ticks);
}

static m_value start_of(const m_call *call) {
    return find_edge(call, false);
}

static m_value end_of(const m_call *call) {
    return find_edge(call, true);
}

// Whether the first argument lies from `least` to `most` periods after the present one.
static m_value is_within(const m_call *call, period unit, int64_t least, int64_t most) {
    m_value value = call->arguments[0];
    int first_day = 0;
    M_CHECK(m_expect_date(value));
    M_CHECK(unit < DAY ? m_expect_time(value)
                       : m_read_first_day(call->m, M_NULL_VALUE, &first_day));
    int64_t local = CLAMP(m_instant(value), 0, TICKS_AT_10000 - 1);
    int64_t distance =
        number_of_period(local, unit, first_day) - number_of_period(call->m->now, unit, first_day);
    return m_logical(distance >= least && distance <= most);
}

static m_value is_in_current(const m_call *call) {
    return is_within(call, (period)call->variant, 0, 0);
}

static m_value is_in_next(const m_call *call) {
    return is_within(call, (period)call->variant, 1, 1);
}

static m_value is_in_previous(const m_call *call) {
    return is_within(call, (period)call->variant, -1, -1);
}

static m_value is_in_next_several(const m_call *call) {
    int count = 0;
    M_CHECK(m_read_int32(call->arguments[1], &count));
    return is_within(call, (period)call->variant, 1, count);
}

static m_value is_in_previous_several(const m_call *call) {
    int count = 0;
    M_CHECK(m_read_int32(call->arguments[1], &count));
    return is_within(call, (period)call->variant, -(int64_t)count, -1);
}

static m_value is_in_year_to_date(const m_call *call) {
    return is_within(call, DAY, 1 - datetime_split(call->m->now).day_of_year, 0);
}

#define ROW(name, rest, function, unit)                                                            \
    {name, "(dateTime as any" rest, function, .variant = (unit), .keeps_null = true}
#define ADD(units, unit)                                                                           \
    ROW("Date.Add" units, ", numberOf" units " as number) as any", add_periods, unit)
#define EDGES(area, title, rest, unit)                                                             \
    ROW(area ".StartOf" title, rest ") as any", start_of, unit),                                   \
        ROW(area ".EndOf" title, rest ") as any", end_of, unit)
#define TEST ") as nullable logical"
#define TESTS(area, title, count, unit)                                                            \
    ROW(area ".IsInCurrent" title, TEST, is_in_current, unit),                                     \
        ROW(area ".IsInNext" title, TEST, is_in_next, unit),                                       \
        ROW(area ".IsInPrevious" title, TEST, is_in_previous, unit),                               \
        ROW(area ".IsInNextN" title "s", ", " count " as number" TEST, is_in_next_several, unit),  \
        ROW(area ".IsInPreviousN" title "s", ", " count " as number" TEST, is_in_previous_several, \
            unit)

const m_builtin m_date_period_rows[] = {
    ADD("Days", DAY),
    ADD("Weeks", WEEK),
    ADD("Months", MONTH),
    ADD("Quarters", QUARTER),
    ADD("Years", YEAR),
    EDGES("Time", "Hour", "", HOUR),
    EDGES("Date", "Day", "", DAY),
    EDGES("Date", "Week", ", optional firstDayOfWeek as nullable number", WEEK),
    EDGES("Date", "Month", "", MONTH),
    EDGES("Date", "Quarter", "", QUARTER),
    EDGES("Date", "Year", "", YEAR),
    TESTS("DateTime", "Second", "seconds", SECOND),
    TESTS("DateTime", "Minute", "minutes", MINUTE),
    TESTS("DateTime", "Hour", "hours", HOUR),
    TESTS("Date", "Day", "days", DAY),
    TESTS("Date", "Week", "weeks", WEEK),
    TESTS("Date", "Month", "months", MONTH),
    TESTS("Date", "Quarter", "quarters", QUARTER),
    TESTS("Date", "Year", "years", YEAR),
    ROW("Date.IsInYearToDate", TEST, is_in_year_to_date, DAY),
    {NULL},
};
