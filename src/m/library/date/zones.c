// The clock, and offsets from UTC.
#include "m/library/date/date.h"

#define TICKS_AT_1601 INT64_C(504911232000000000)
enum { WIDEST_OFFSET_MINUTES = 14 * 60 };

static m_value now(const m_call *call) {
    return m_ticks((m_kind)call->variant, call->m->now);
}

static m_value from_file_time(const m_call *call) {
    int64_t ticks = 0;
    M_CHECK(m_whole(call->arguments[0], 0, TICKS_AT_10000 - TICKS_AT_1601 - 1, &ticks));
    return m_ticks((m_kind)call->variant, TICKS_AT_1601 + ticks);
}

// A datetime keeps its wall clock, and a datetimezone its instant.
static m_value with_offset(m_value value, int64_t minutes) {
    if (ABS(minutes) > WIDEST_OFFSET_MINUTES) {
        return m_fail_with("Expression.Error", m_integer(minutes),
                           "The time zone offset must be between -14:00 and +14:00.");
    }
    int64_t shift = value.kind == M_DATETIMEZONE ? minutes - value.offset_minutes : 0;
    m_value zoned = {
        .kind = M_DATETIMEZONE, .offset_minutes = (int16_t)minutes, .ticks = value.ticks};
    return m_add_ticks(zoned, shift * TICKS_PER_MINUTE);
}

// The hours may have a fraction, such as 5.5 for India.
static m_value set_zone(const m_call *call) {
    m_value extra = call->arguments[2];
    int minutes = 0;
    M_CHECK(m_read_int32(
        m_number(m_real(call->arguments[1]) * 60 + (extra.kind == M_NULL ? 0 : m_real(extra))),
        &minutes));
    return with_offset(call->arguments[0], minutes);
}

static m_value to_utc(const m_call *call) {
    return with_offset(call->arguments[0], 0);
}

static m_value remove_zone(const m_call *call) {
    return m_ticks(M_DATETIME, call->arguments[0].ticks);
}

#define ZONED "(dateTimeZone as nullable datetimezone"
#define OFFSET                                                                                     \
    ", timezoneHours as number, optional timezoneMinutes as nullable number) as nullable "         \
    "datetimezone"

const m_builtin m_date_zone_rows[] = {
    {"DateTime.LocalNow", "() as datetime", now, .variant = M_DATETIME},
    {"DateTime.FixedLocalNow", "() as datetime", now, .variant = M_DATETIME},
    {"DateTimeZone.LocalNow", "() as datetimezone", now, .variant = M_DATETIMEZONE},
    {"DateTimeZone.FixedLocalNow", "() as datetimezone", now, .variant = M_DATETIMEZONE},
    {"DateTimeZone.UtcNow", "() as datetimezone", now, .variant = M_DATETIMEZONE},
    {"DateTimeZone.FixedUtcNow", "() as datetimezone", now, .variant = M_DATETIMEZONE},
    {"DateTime.FromFileTime", "(fileTime as nullable number) as nullable datetime", from_file_time,
     .variant = M_DATETIME, .keeps_null = true},
    {"DateTimeZone.FromFileTime", "(fileTime as nullable number) as nullable datetimezone",
     from_file_time, .variant = M_DATETIMEZONE, .keeps_null = true},
    {"DateTime.AddZone", "(dateTime as nullable datetime" OFFSET, set_zone, .keeps_null = true},
    {"DateTimeZone.SwitchZone", ZONED OFFSET, set_zone, .keeps_null = true},
    {"DateTimeZone.ToLocal", ZONED ") as nullable datetimezone", to_utc, .keeps_null = true},
    {"DateTimeZone.ToUtc", ZONED ") as nullable datetimezone", to_utc, .keeps_null = true},
    {"DateTimeZone.RemoveZone", ZONED ") as nullable datetime", remove_zone, .keeps_null = true},
    {"TimeZone.Current", .definition = "\"UTC\""},
    {NULL},
};
