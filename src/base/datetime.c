// The proleptic Gregorian calendar, counted in ticks.
#include "base/datetime.h"

enum {
    DAYS_IN_4_YEARS = 4 * 365 + 1,
    DAYS_IN_100_YEARS = 25 * DAYS_IN_4_YEARS - 1,
    DAYS_IN_400_YEARS = 4 * DAYS_IN_100_YEARS + 1,
    LAST_YEAR = 9999,
};

datetime datetime_from_microseconds(int64_t since_1970) {
    // Clamped just outside the calendar, so that datetime_format refuses it and nothing overflows.
    int64_t bounded = CLAMP(since_1970, -TICKS_AT_1970 / TICKS_PER_MICROSECOND - 1,
                            (TICKS_AT_10000 - TICKS_AT_1970) / TICKS_PER_MICROSECOND);
    return (datetime){TICKS_AT_1970 + bounded * TICKS_PER_MICROSECOND, DATETIME_UTC};
}

int64_t datetime_to_microseconds(datetime value) {
    int64_t offset = value.kind == DATETIME_OFFSET ? value.offset_minutes * TICKS_PER_MINUTE : 0;
    return value.ticks / TICKS_PER_MICROSECOND - (offset + TICKS_AT_1970) / TICKS_PER_MICROSECOND;
}

// `month` may be 13.
static int days_before_month(int year, int month) {
    static const int days[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month - 1] + (leap && month > 2);
}

int datetime_days_in_month(int year, int month) {
    return days_before_month(year, month + 1) - days_before_month(year, month);
}

datetime_fields datetime_split(int64_t ticks) {
    int days = (int)(ticks / TICKS_PER_DAY);
    datetime_fields fields = {
        .month = 1,
        .hour = (int)(ticks / TICKS_PER_HOUR % 24),
        .minute = (int)(ticks / TICKS_PER_MINUTE % 60),
        .second = (int)(ticks / TICKS_PER_SECOND % 60),
        .fraction = (int)(ticks % TICKS_PER_SECOND),
        .day_of_week = (days + 1) % 7,
    };
    int cycles = days / DAYS_IN_400_YEARS;
    days %= DAYS_IN_400_YEARS;
    int centuries = MIN(days / DAYS_IN_100_YEARS, 3); // The fourth is a day longer.
    days -= centuries * DAYS_IN_100_YEARS;
    int leap_years = days / DAYS_IN_4_YEARS;
    days %= DAYS_IN_4_YEARS;
    int years = MIN(days / 365, 3);
    fields.year = cycles * 400 + centuries * 100 + leap_years * 4 + years + 1;
    fields.day_of_year = days - years * 365 + 1;
    while (fields.day_of_year > days_before_month(fields.year, fields.month + 1)) {
        fields.month++;
    }
    fields.day = fields.day_of_year - days_before_month(fields.year, fields.month);
    return fields;
}

static bool is_between(int64_t number, int64_t lowest, int64_t highest) {
    return number >= lowest && number <= highest;
}

bool datetime_join(const datetime_fields *fields, int64_t *ticks) {
    if (!is_between(fields->year, 1, LAST_YEAR) || !is_between(fields->month, 1, 12) ||
        !is_between(fields->day, 1, datetime_days_in_month(fields->year, fields->month)) ||
        !is_between(fields->hour, 0, 23) || !is_between(fields->minute, 0, 59) ||
        !is_between(fields->second, 0, 59)) {
        return false;
    }
    int years = fields->year - 1;
    int days = years * 365 + years / 4 - years / 100 + years / 400 +
               days_before_month(fields->year, fields->month) + fields->day - 1;
    *ticks = days * TICKS_PER_DAY + fields->hour * TICKS_PER_HOUR +
             fields->minute * TICKS_PER_MINUTE + fields->second * TICKS_PER_SECOND +
             fields->fraction;
    return true;
}

bool datetime_add(datetime *value, int64_t count, int64_t ticks_each) {
    int64_t step = 0;
    if (__builtin_mul_overflow(count, ticks_each, &step) ||
        !is_between(step, -value->ticks, TICKS_AT_10000 - 1 - value->ticks)) {
        return false;
    }
    value->ticks += step;
    return true;
}

bool datetime_add_months(datetime *value, int64_t months) {
    datetime_fields fields = datetime_split(value->ticks);
    int month = (fields.year - 1) * 12 + fields.month - 1;
    if (!is_between(months, -month, LAST_YEAR * 12 - 1 - month)) {
        return false;
    }
    month += (int)months;
    fields.year = month / 12 + 1;
    fields.month = month % 12 + 1;
    fields.day = MIN(fields.day, datetime_days_in_month(fields.year, fields.month));
    return datetime_join(&fields, &value->ticks);
}
