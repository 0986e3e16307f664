// The parts of dates, times and durations.
#include "m/library/date/date.h"

typedef enum {
    YEAR,
    MONTH,
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    ZONE_HOURS,
    ZONE_MINUTES,
    QUARTER,
    DAY_OF_YEAR,
    DAYS_IN_MONTH,
    IS_LEAP_YEAR,
    DAY_OF_WEEK,
    WEEK_OF_MONTH,
    WEEK_OF_YEAR
} part;

// Each part of a negative duration is negative.
static m_value clock_part(m_value value, part which) {
    switch (which) {
    case DAY:
        return m_integer(value.ticks / TICKS_PER_DAY);
    case HOUR:
        return m_integer(value.ticks / TICKS_PER_HOUR % 24);
    case MINUTE:
        return m_integer(value.ticks / TICKS_PER_MINUTE % 60);
    case SECOND:
        return m_number((double)(value.ticks % TICKS_PER_MINUTE) / (double)TICKS_PER_SECOND);
    default:
        return m_integer(which == ZONE_HOURS ? value.offset_minutes / 60
                                             : value.offset_minutes % 60);
    }
}

static m_value calendar_part(m_value value, part which) {
    datetime_fields fields = datetime_split(value.ticks);
    switch (which) {
    case YEAR:
        return m_number(fields.year);
    case MONTH:
        return m_number(fields.month);
    case DAY:
        return m_number(fields.day);
    case QUARTER:
        return m_integer((fields.month + 2) / 3);
    case DAY_OF_YEAR:
        return m_number(fields.day_of_year);
    case DAYS_IN_MONTH:
        return m_number(datetime_days_in_month(fields.year, fields.month));
    default:
        return m_logical(g_date_is_leap_year((GDateYear)fields.year));
    }
}

static m_value date_part(const m_call *call) {
    M_CHECK(m_expect_date(call->arguments[0]));
    return calendar_part(call->arguments[0], (part)call->variant);
}

static m_value time_part(const m_call *call) {
    M_CHECK(m_expect_time(call->arguments[0]));
    return clock_part(call->arguments[0], (part)call->variant);
}

// For a row whose signature has checked the kind.
static m_value typed_part(const m_call *call) {
    return clock_part(call->arguments[0], (part)call->variant);
}

m_value m_read_first_day(m_session *m, m_value day, int *out) {
    const m_culture *culture = NULL;
    int64_t given = 0;
    if (day.kind == M_NULL) {
        M_CHECK(m_find_culture(m, M_NULL_VALUE, &culture));
        given = datetime_first_day_of_week(culture->dates);
    } else if (m_whole(day, 0, 6, &given).kind == M_ERROR) {
        return m_fail_with(
            "Expression.Error", day,
            "The first day of the week must be a value from Day.Sunday to Day.Saturday.");
    }
    *out = (int)given;
    return M_NULL_VALUE;
}

// The first week of a month or a year is the one that holds its first day.
static m_value week_part(const m_call *call) {
    int first_day = 0;
    M_CHECK(m_expect_date(call->arguments[0]));
    M_CHECK(m_read_first_day(call->m, call->arguments[1], &first_day));
    datetime_fields fields = datetime_split(call->arguments[0].ticks);
    int weekday = (fields.day_of_week - first_day + 7) % 7;
    int day = call->variant == WEEK_OF_MONTH ? fields.day : fields.day_of_year;
    return m_integer(call->variant == DAY_OF_WEEK ? weekday : (day - weekday + 12) / 7);
}

static m_value date_of(const m_call *call) {
    m_value value = call->arguments[0];
    M_CHECK(m_expect_date(value));
    return m_ticks(M_DATE, value.ticks - value.ticks % TICKS_PER_DAY);
}

static m_value time_of(const m_call *call) {
    M_CHECK(m_expect_time(call->arguments[0]));
    return m_ticks(M_TIME, call->arguments[0].ticks % TICKS_PER_DAY);
}

// As the .NET Framework does, by the reciprocal: dividing can differ in the last digit.
static m_value duration_total(const m_call *call) {
    static const int64_t units[] = {[DAY] = TICKS_PER_DAY,
                                    [HOUR] = TICKS_PER_HOUR,
                                    [MINUTE] = TICKS_PER_MINUTE,
                                    [SECOND] = TICKS_PER_SECOND};
    return m_number((double)call->arguments[0].ticks * (1.0 / (double)units[call->variant]));
}

static m_value moment_to_record(const m_call *call) {
    static const char *const titles[] = {"Year",   "Month",  "Day",       "Hour",
                                         "Minute", "Second", "ZoneHours", "ZoneMinutes"};
    m_value value = call->arguments[0];
    part last = value.kind == M_DATE ? DAY : value.kind == M_DATETIMEZONE ? ZONE_MINUTES : SECOND;
    m_vector names = {0}, values = {0};
    for (part which = value.kind == M_TIME ? HOUR : YEAR; which <= last; which++) {
        m_vector_add(&names, m_string(titles[which]));
        m_vector_add(&values, (which <= DAY ? calendar_part : clock_part)(value, which));
    }
    return m_record_of(m_names_of(names.items, names.count, NULL), values.items);
}

static m_value duration_to_record(const m_call *call) {
    m_value value = call->arguments[0];
    return M_RECORD_OF(M_NAMES("Days", "Hours", "Minutes", "Seconds"), clock_part(value, DAY),
                       clock_part(value, HOUR), clock_part(value, MINUTE),
                       clock_part(value, SECOND));
}

#define PART(name, parameters, function, which)                                                    \
    {name, "(" parameters ") as nullable number", function, .variant = (which), .keeps_null = true}
#define ANY "dateTime as any"
#define WEEK ANY ", optional firstDayOfWeek as nullable number"
#define ZONE "dateTimeZone as nullable datetimezone"
#define DURATION "duration as nullable duration"

const m_builtin m_date_part_rows[] = {
    PART("Date.Year", ANY, date_part, YEAR),
    PART("Date.Month", ANY, date_part, MONTH),
    PART("Date.Day", ANY, date_part, DAY),
    PART("Date.QuarterOfYear", ANY, date_part, QUARTER),
    PART("Date.DayOfYear", ANY, date_part, DAY_OF_YEAR),
    PART("Date.DaysInMonth", ANY, date_part, DAYS_IN_MONTH),
    {"Date.IsLeapYear", "(" ANY ") as nullable logical", date_part, .variant = IS_LEAP_YEAR,
     .keeps_null = true},
    PART("Date.DayOfWeek", WEEK, week_part, DAY_OF_WEEK),
    PART("Date.WeekOfMonth", WEEK, week_part, WEEK_OF_MONTH),
    PART("Date.WeekOfYear", WEEK, week_part, WEEK_OF_YEAR),
    PART("Time.Hour", ANY, time_part, HOUR),
    PART("Time.Minute", ANY, time_part, MINUTE),
    PART("Time.Second", ANY, time_part, SECOND),
    PART("DateTimeZone.ZoneHours", ZONE, typed_part, ZONE_HOURS),
    PART("DateTimeZone.ZoneMinutes", ZONE, typed_part, ZONE_MINUTES),
    PART("Duration.Days", DURATION, typed_part, DAY),
    PART("Duration.Hours", DURATION, typed_part, HOUR),
    PART("Duration.Minutes", DURATION, typed_part, MINUTE),
    PART("Duration.Seconds", DURATION, typed_part, SECOND),
    PART("Duration.TotalDays", DURATION, duration_total, DAY),
    PART("Duration.TotalHours", DURATION, duration_total, HOUR),
    PART("Duration.TotalMinutes", DURATION, duration_total, MINUTE),
    PART("Duration.TotalSeconds", DURATION, duration_total, SECOND),
    {"DateTime.Date", "(" ANY ") as nullable date", date_of, .keeps_null = true},
    {"DateTime.Time", "(" ANY ") as nullable time", time_of, .keeps_null = true},
    {"Date.ToRecord", "(date as date) as record", moment_to_record},
    {"Time.ToRecord", "(time as time) as record", moment_to_record},
    {"DateTime.ToRecord", "(dateTime as datetime) as record", moment_to_record},
    {"DateTimeZone.ToRecord", "(dateTimeZone as datetimezone) as record", moment_to_record},
    {"Duration.ToRecord", "(duration as duration) as record", duration_to_record},
    {"Day.Sunday", .variant = 0},
    {"Day.Monday", .variant = 1},
    {"Day.Tuesday", .variant = 2},
    {"Day.Wednesday", .variant = 3},
    {"Day.Thursday", .variant = 4},
    {"Day.Friday", .variant = 5},
    {"Day.Saturday", .variant = 6},
    {NULL},
};
