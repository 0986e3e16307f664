// Values to dates, times and durations, and those to numbers.
#include "base/convert.h"
#include "m/library/date/date.h"

#include <math.h>

#define TICKS_PER_MILLISECOND INT64_C(10000)
#define MILLISECONDS_PER_DAY INT64_C(86400000)
#define TICKS_AT_DAY_ZERO (693593 * TICKS_PER_DAY) // 30 December 1899.
enum { DAY_BEFORE_YEAR_100 = -657435, FIRST_DAY_OF_10000 = 2958466 };

static m_value fail_conversion(m_value value, m_kind kind) {
    return m_fail_with("DataFormat.Error", value, "We couldn't convert to %s.", m_kind_title(kind));
}

// An OLE Automation date counts in milliseconds. Before day zero, its fraction still counts
// forward.
m_value m_ticks_to_number(m_value value) {
    if (value.kind == M_TIME || value.kind == M_DURATION) {
        return m_number((double)value.ticks / (double)TICKS_PER_DAY);
    }
    int64_t milliseconds = (m_instant(value) - TICKS_AT_DAY_ZERO) / TICKS_PER_MILLISECOND;
    int64_t fraction = milliseconds % MILLISECONDS_PER_DAY;
    milliseconds -= fraction < 0 ? (MILLISECONDS_PER_DAY + fraction) * 2 : 0;
    return m_number((double)milliseconds / (double)MILLISECONDS_PER_DAY);
}

// Negative for a number outside the calendar.
static int64_t ticks_of_day_number(double days) {
    if (!(days > DAY_BEFORE_YEAR_100 && days < FIRST_DAY_OF_10000)) {
        return -1;
    }
    int64_t milliseconds = llround(days * (double)MILLISECONDS_PER_DAY);
    milliseconds -= milliseconds < 0 ? milliseconds % MILLISECONDS_PER_DAY * 2 : 0;
    return TICKS_AT_DAY_ZERO + milliseconds * TICKS_PER_MILLISECOND;
}

// The local time that a value other than text stands for; negative if there is none.
static int64_t local_ticks(m_value value, m_kind wanted) {
    switch (value.kind) {
    case M_NUMBER: {
        double days = m_real(value);
        if (wanted == M_TIME) {
            return days >= 0 && days < 1 ? llround(days * (double)TICKS_PER_DAY) : -1;
        }
        return ticks_of_day_number(days);
    }
    case M_TIME:
        return wanted == M_DATE ? -1 : TICKS_AT_DAY_ZERO + value.ticks;
    case M_DATE:
        return wanted == M_TIME ? -1 : value.ticks;
    case M_DATETIME:
    case M_DATETIMEZONE:
        return m_instant(value);
    default:
        return -1;
    }
}

static m_value to_moment(m_session *m, m_value value, m_kind kind, const m_culture *culture) {
    if (value.kind == kind || value.kind == M_NULL || value.kind == M_ERROR) {
        return value;
    }
    if (value.kind == M_TEXT) {
        return m_parse_moment(m, value, kind, NULL, culture);
    }
    int64_t ticks = local_ticks(value, kind);
    if (ticks < 0 || ticks >= TICKS_AT_10000) {
        return fail_conversion(value, kind);
    }
    return m_ticks(kind, kind == M_TIME   ? ticks % TICKS_PER_DAY
                         : kind == M_DATE ? ticks - ticks % TICKS_PER_DAY
                                          : ticks);
}

m_value m_to_time(m_session *m, m_value value, const m_culture *culture) {
    return to_moment(m, value, M_TIME, culture);
}

m_value m_to_date(m_session *m, m_value value, const m_culture *culture) {
    return to_moment(m, value, M_DATE, culture);
}

m_value m_to_datetime(m_session *m, m_value value, const m_culture *culture) {
    return to_moment(m, value, M_DATETIME, culture);
}

m_value m_to_datetimezone(m_session *m, m_value value, const m_culture *culture) {
    return to_moment(m, value, M_DATETIMEZONE, culture);
}

m_value m_to_duration(G_GNUC_UNUSED m_session *m, m_value value,
                      G_GNUC_UNUSED const m_culture *culture) {
    if (value.kind == M_DURATION || value.kind == M_NULL || value.kind == M_ERROR) {
        return value;
    }
    if (value.kind == M_TEXT) {
        int64_t ticks = 0;
        if (value.text->length == 0) {
            return M_NULL_VALUE;
        }
        return datetime_parse_duration(
                   convert_trim((byte_span){value.text->bytes, value.text->length}), &ticks)
                   ? m_ticks(M_DURATION, ticks)
                   : m_fail_with("Expression.Error", value,
                                 "We couldn't parse the Duration literal.");
    }
    double ticks = value.kind == M_NUMBER ? m_real(value) * (double)TICKS_PER_DAY : NAN;
    return fabs(ticks) < 0x1p63 ? m_ticks(M_DURATION, llround(ticks))
                                : fail_conversion(value, M_DURATION);
}
