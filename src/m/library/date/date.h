// Conversions of dates, times and durations, for number/. Local time is UTC, as in the service.
#pragma once
#include "m/library/number/private.h"

m_value m_to_time(m_session *m, m_value value, const m_culture *culture);
m_value m_to_date(m_session *m, m_value value, const m_culture *culture);
m_value m_to_datetime(m_session *m, m_value value, const m_culture *culture);
m_value m_to_datetimezone(m_session *m, m_value value, const m_culture *culture);
m_value m_to_duration(m_session *m, m_value value, const m_culture *culture);

// Days: since 30 December 1899, or of a time or a duration.
m_value m_ticks_to_number(m_value value);
// With NULL for the format, as Text.From.
m_value m_format_ticks(m_value value, const char *format, const m_culture *culture);
// A time, a date, a datetime or a datetimezone from text. With NULL for the format, by best effort.
m_value m_parse_moment(m_session *m, m_value text, m_kind kind, const char *format,
                       const m_culture *culture);
// The datetime or duration that a text spells, or M_ABSENT.
m_value m_guess_ticks(m_session *m, const m_text *text, const m_culture *culture);

// Fail unless the value is of a kind that has a date, or a time of day.
static inline m_value m_expect_date(m_value value) {
    return value.kind >= M_DATE && value.kind <= M_DATETIMEZONE ? M_NULL_VALUE
                                                                : m_fail_conversion(value, M_DATE);
}
static inline m_value m_expect_time(m_value value) {
    return value.kind == M_TIME || value.kind == M_DATETIME || value.kind == M_DATETIMEZONE
               ? M_NULL_VALUE
               : m_fail_conversion(value, M_TIME);
}
// Reads an optional Day argument, whose default is the document's culture's. Gives null or an
// error.
m_value m_read_first_day(m_session *m, m_value day, int *out);

extern const m_builtin m_date_part_rows[], m_date_period_rows[], m_date_text_rows[],
    m_date_zone_rows[];
