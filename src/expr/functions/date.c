// Date functions. A timestamp is a string, read and written in the en-US culture.
#include "base/datetime.h"
#include "expr/function.h"

#include <string.h>

typedef struct {
    const char *name;
    int64_t ticks;
    int months;
} time_unit;

enum { SECOND, MINUTE, HOUR, DAY };

static const time_unit time_units[] = {
    [SECOND] = {"Second", TICKS_PER_SECOND},
    [MINUTE] = {"Minute", TICKS_PER_MINUTE},
    [HOUR] = {"Hour", TICKS_PER_HOUR},
    [DAY] = {"Day", TICKS_PER_DAY},
    {"Week", 7 * TICKS_PER_DAY},
    {"Month", .months = 1},
    {"Year", .months = 12},
};

static datetime now(const expr_call *call) {
    const expr_scope *scope = call->evaluation->scope;
    while (scope && !scope->task) {
        scope = scope->parent;
    }
    return datetime_from_microseconds(scope ? task_now(scope->task) : g_get_real_time());
}

// The first argument. One with an offset moves to UTC, the local time of the service's machines.
static weft_status read_timestamp(expr_call *call, datetime *out, weft_error *err) {
    expr_text text = expr_text_of(call->arguments[0]);
    if (!datetime_parse(text.bytes, text.length, NULL, NULL, out)) {
        return expr_refuse(call, 0, "a timestamp such as 2018-03-15T13:00:00Z or 03/15/2018", err);
    }
    if (out->ticks < TICKS_PER_DAY && !strstr(text.bytes, "0001")) { // A time alone is today's.
        out->ticks += now(call).ticks / TICKS_PER_DAY * TICKS_PER_DAY;
    }
    if (!datetime_add(out, -out->offset_minutes, TICKS_PER_MINUTE)) {
        return expr_refuse(call, 0, "a timestamp in the years 1 to 9999", err);
    }
    out->offset_minutes = 0;
    return WEFT_OK;
}

// The arguments from `index` on, if given, are a format and a culture.
static weft_status return_timestamp(expr_call *call, datetime value, int index, weft_error *err) {
    const datetime_culture *culture = NULL;
    TRY(datetime_find_culture(expr_string_argument(call, index + 1, "en-US"), &culture, err));
    g_autoptr(GString) text = g_string_new(NULL);
    TRY(datetime_format(text, value, expr_string_argument(call, index, "o"), culture, err));
    return expr_return_text(call, text->str, text->len, err);
}

// Moves a value by as many units as the argument at `index` says, forwards or backwards.
static weft_status move(expr_call *call, datetime *value, int index, const time_unit *unit,
                        int direction, weft_error *err) {
    int64_t count = json_object_get_int64(call->arguments[index]);
    count = CLAMP(count, -TICKS_AT_10000 / 12, TICKS_AT_10000 / 12) * direction;
    bool moved = unit->months ? datetime_add_months(value, count * unit->months)
                              : datetime_add(value, count, unit->ticks);
    return moved ? WEFT_OK
                 : expr_refuse(call, index, "an interval that ends in the years 1 to 9999", err);
}

static weft_status add_units(expr_call *call, int unit, weft_error *err) {
    datetime value;
    TRY(read_timestamp(call, &value, err));
    TRY(move(call, &value, 1, &time_units[unit], 1, err));
    return return_timestamp(call, value, 2, err);
}

static weft_status add_days(expr_call *call, weft_error *err) {
    return add_units(call, DAY, err);
}

static weft_status add_hours(expr_call *call, weft_error *err) {
    return add_units(call, HOUR, err);
}

static weft_status add_minutes(expr_call *call, weft_error *err) {
    return add_units(call, MINUTE, err);
}

static weft_status add_seconds(expr_call *call, weft_error *err) {
    return add_units(call, SECOND, err);
}

// The arguments from `index` on are an interval, a unit and a format. Before them is a timestamp,
// or else the clock stands in for it.
static weft_status add_interval(expr_call *call, int index, int direction, weft_error *err) {
    datetime value = now(call);
    if (index > 0) {
        TRY(read_timestamp(call, &value, err));
    }
    const char *name = expr_string_argument(call, index + 1, "");
    for (size_t i = 0; i < ARRAY_LENGTH(time_units); i++) {
        if (g_ascii_strcasecmp(time_units[i].name, name) == 0) {
            TRY(move(call, &value, index, &time_units[i], direction, err));
            return return_timestamp(call, value, index + 2, err);
        }
    }
    return expr_refuse(call, index + 1, "Second, Minute, Hour, Day, Week, Month or Year", err);
}

static weft_status add_to_time(expr_call *call, weft_error *err) {
    return add_interval(call, 1, 1, err);
}

static weft_status subtract_from_time(expr_call *call, weft_error *err) {
    return add_interval(call, 1, -1, err);
}

static weft_status future_time(expr_call *call, weft_error *err) {
    return add_interval(call, 0, 1, err);
}

static weft_status past_time(expr_call *call, weft_error *err) {
    return add_interval(call, 0, -1, err);
}

static weft_status leave_zone(expr_call *call, datetime *value, weft_error *err) {
    datetime_zone *zone = NULL;
    TRY(datetime_find_zone(expr_string_argument(call, 1, ""), &zone, err));
    if (value->kind != DATETIME_UNSPECIFIED) {
        if (datetime_zone_offset(zone, value->ticks) != 0) {
            return expr_refuse(call, 0, "a local time of the source zone, without Z or an offset",
                               err);
        }
    } else {
        int64_t offset = 0;
        if (!datetime_zone_local_offset(zone, value->ticks, &offset)) {
            return expr_refuse(call, 0, "a time that daylight saving does not skip", err);
        }
        value->ticks -= offset;
    }
    value->kind = DATETIME_UTC;
    return WEFT_OK;
}

// The argument at `index` is the zone, and the next is the format.
static weft_status return_in_zone(expr_call *call, datetime value, int index, weft_error *err) {
    const char *name = expr_string_argument(call, index, "");
    datetime_zone *zone = NULL;
    TRY(datetime_find_zone(name, &zone, err));
    value.ticks += datetime_zone_offset(zone, value.ticks);
    value.kind = g_ascii_strcasecmp(name, "UTC") == 0 ? DATETIME_UTC : DATETIME_UNSPECIFIED;
    return return_timestamp(call, value, index + 1, err);
}

static weft_status convert_from_utc(expr_call *call, weft_error *err) {
    datetime value;
    TRY(read_timestamp(call, &value, err));
    return return_in_zone(call, value, 1, err);
}

static weft_status convert_to_utc(expr_call *call, weft_error *err) {
    datetime value;
    TRY(read_timestamp(call, &value, err));
    TRY(leave_zone(call, &value, err));
    return return_timestamp(call, value, 2, err);
}

static weft_status convert_time_zone(expr_call *call, weft_error *err) {
    datetime value;
    TRY(read_timestamp(call, &value, err));
    TRY(leave_zone(call, &value, err));
    return return_in_zone(call, value, 2, err);
}

static weft_status day_of_month(expr_call *call, weft_error *err) {
    datetime value;
    TRY(read_timestamp(call, &value, err));
    return expr_return_integer(call, datetime_split(value.ticks).day);
}

static weft_status day_of_week(expr_call *call, weft_error *err) {
    datetime value;
    TRY(read_timestamp(call, &value, err));
    return expr_return_integer(call, datetime_split(value.ticks).day_of_week);
}

static weft_status day_of_year(expr_call *call, weft_error *err) {
    datetime value;
    TRY(read_timestamp(call, &value, err));
    return expr_return_integer(call, datetime_split(value.ticks).day_of_year);
}

static weft_status round_down(expr_call *call, int64_t step, weft_error *err) {
    datetime value;
    TRY(read_timestamp(call, &value, err));
    value.ticks -= value.ticks % step;
    return return_timestamp(call, value, 1, err);
}

static weft_status format_date_time(expr_call *call, weft_error *err) {
    return round_down(call, 1, err);
}

static weft_status start_of_day(expr_call *call, weft_error *err) {
    return round_down(call, TICKS_PER_DAY, err);
}

static weft_status start_of_hour(expr_call *call, weft_error *err) {
    return round_down(call, TICKS_PER_HOUR, err);
}

static weft_status start_of_month(expr_call *call, weft_error *err) {
    datetime value;
    TRY(read_timestamp(call, &value, err));
    int64_t days = value.ticks / TICKS_PER_DAY - (datetime_split(value.ticks).day - 1);
    value.ticks = days * TICKS_PER_DAY;
    return return_timestamp(call, value, 1, err);
}

static weft_status ticks(expr_call *call, weft_error *err) {
    datetime value;
    TRY(read_timestamp(call, &value, err));
    return expr_return_integer(call, value.ticks);
}

static weft_status utc_now(expr_call *call, weft_error *err) {
    return return_timestamp(call, now(call), 0, err);
}

enum { TEXT = EXPR_STRING, COUNT = EXPR_INTEGER };

const expr_function expr_date_functions[] = {
    {"addDays",
     "(timestamp, days, format?)",
     2,
     {TEXT, COUNT, TEXT},
     add_days,
     "The time some days later."},
    {"addHours",
     "(timestamp, hours, format?)",
     2,
     {TEXT, COUNT, TEXT},
     add_hours,
     "The time some hours later."},
    {"addMinutes",
     "(timestamp, minutes, format?)",
     2,
     {TEXT, COUNT, TEXT},
     add_minutes,
     "The time some minutes later."},
    {"addSeconds",
     "(timestamp, seconds, format?)",
     2,
     {TEXT, COUNT, TEXT},
     add_seconds,
     "The time some seconds later."},
    {"addToTime",
     "(timestamp, interval, unit, format?)",
     3,
     {TEXT, COUNT, TEXT, TEXT},
     add_to_time,
     "A later time. A unit is Second, Minute, Hour, Day, Week, Month or Year."},
    {"convertFromUtc",
     "(timestamp, zone, format?)",
     2,
     {TEXT, TEXT, TEXT},
     convert_from_utc,
     "The local time in a Windows time zone."},
    {"convertTimeZone",
     "(timestamp, from, to, format?)",
     3,
     {TEXT, TEXT, TEXT, TEXT},
     convert_time_zone,
     "One zone's local time in another."},
    {"convertToUtc",
     "(timestamp, zone, format?)",
     2,
     {TEXT, TEXT, TEXT},
     convert_to_utc,
     "A zone's local time in UTC."},
    {"dayOfMonth", "(timestamp)", 1, {TEXT}, day_of_month, "From 1 to 31."},
    {"dayOfWeek", "(timestamp)", 1, {TEXT}, day_of_week, "From 0, for Sunday, to 6."},
    {"dayOfYear", "(timestamp)", 1, {TEXT}, day_of_year, "From 1 to 366."},
    {"formatDateTime",
     "(timestamp, format?, culture?)",
     1,
     {TEXT, TEXT, TEXT},
     format_date_time,
     "The time in a .NET format."},
    {"getFutureTime",
     "(interval, unit, format?)",
     2,
     {COUNT, TEXT, TEXT},
     future_time,
     "A time after now."},
    {"getPastTime",
     "(interval, unit, format?)",
     2,
     {COUNT, TEXT, TEXT},
     past_time,
     "A time before now."},
    {"startOfDay", "(timestamp, format?)", 1, {TEXT, TEXT}, start_of_day, "The midnight before."},
    {"startOfHour",
     "(timestamp, format?)",
     1,
     {TEXT, TEXT},
     start_of_hour,
     "The full hour before."},
    {"startOfMonth",
     "(timestamp, format?)",
     1,
     {TEXT, TEXT},
     start_of_month,
     "Midnight on the first of the month."},
    {"subtractFromTime",
     "(timestamp, interval, unit, format?)",
     3,
     {TEXT, COUNT, TEXT, TEXT},
     subtract_from_time,
     "An earlier time."},
    {"ticks", "(timestamp)", 1, {TEXT}, ticks, "Steps of 100 nanoseconds since the year 1."},
    {"utcNow", "(format?)", 0, {TEXT}, utc_now, "The time now; in a test, the test's clock."},
    {0},
};
