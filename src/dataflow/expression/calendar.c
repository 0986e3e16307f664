// Dates and timestamps. The local zone is UTC, and results lie in the years 1 to 9999 or are null.
#include "base/datetime.h"
#include "dataflow/expression/internal.h"

#include <math.h>

#define FIRST_MICROSECOND (-TICKS_AT_1970 / TICKS_PER_MICROSECOND)
#define END_MICROSECOND (TICKS_AT_10000 / TICKS_PER_MICROSECOND + FIRST_MICROSECOND)

enum { WEEK = 7, LONGEST_MONTH = 31, MILLISECONDS_PER_DAY = 86400000 };

typedef enum {
    PART_YEAR,
    PART_MONTH,
    PART_DAY,
    PART_DAY_OF_WEEK,
    PART_DAY_OF_YEAR,
    PART_HOUR,
    PART_MINUTE,
    PART_SECOND,
    PART_MILLISECOND,
} calendar_part;

datum calendar_result(decimal_digits microseconds, type_kind kind) {
    if (microseconds < FIRST_MICROSECOND || microseconds >= END_MICROSECOND) {
        return DATUM_NULL;
    }
    int64_t time = (int64_t)microseconds;
    return DATUM_INTEGER(kind == TYPE_DATE ? floor_divide(time, G_TIME_SPAN_DAY) : time);
}

static decimal_digits microseconds_of(const row_call *call, size_t index) {
    return (decimal_digits)ARGUMENT(index).integer *
           (ARGUMENT_TYPE(index)->kind == TYPE_DATE ? G_TIME_SPAN_DAY : 1);
}

// Where a function takes a zone, it is the one string among its arguments.
static weft_status find_zone(const row_call *call, void **out, weft_error *err) {
    size_t last = call->count - 1;
    return ARGUMENT_TYPE(last)->kind == TYPE_STRING
               ? java_find_zone(row_string(call, last), (const java_zone **)out, err)
               : WEFT_OK;
}

static const preparation zone_second = {1 << 1, find_zone};
static const preparation zone_third = {1 << 2, find_zone};
static const preparation zone_fourth = {1 << 3, find_zone};

// An argument on the clocks of the call's zone. False if it lies outside the calendar.
static bool read_clock(const row_call *call, size_t index, datetime *out) {
    const java_zone *zone = ARGUMENT_TYPE(index)->kind == TYPE_DATE ? NULL : call->prepared;
    datum utc = calendar_result(microseconds_of(call, index), TYPE_TIMESTAMP);
    datum local = calendar_result(java_zone_to_local(zone, utc.integer), TYPE_TIMESTAMP);
    *out = datetime_from_microseconds(local.integer);
    return !utc.is_null && !local.is_null;
}

static datum part_of(row_call *call) {
    datetime clock;
    if (!read_clock(call, 0, &clock)) {
        return DATUM_NULL;
    }
    datetime_fields time = datetime_split(clock.ticks);
    const int parts[] = {
        time.year,
        time.month,
        time.day,
        time.day_of_week + 1,
        time.day_of_year,
        time.hour,
        time.minute,
        time.second,
        time.fraction / (int)(TICKS_PER_SECOND / 1000),
    };
    return DATUM_INTEGER(parts[VARIANT]);
}

// The week is that of its Thursday, as in ISO 8601. 1970 began on a Thursday.
static datum week_of_year(row_call *call) {
    int64_t thursday = floor_divide(ARGUMENT(0).integer + 3, WEEK) * WEEK;
    datum time = calendar_result((decimal_digits)thursday * G_TIME_SPAN_DAY, TYPE_TIMESTAMP);
    int day = datetime_split(datetime_from_microseconds(time.integer).ticks).day_of_year;
    return time.is_null ? DATUM_NULL : DATUM_INTEGER((day - 1) / WEEK + 1);
}

static int days_to_month_end(datetime clock) {
    datetime_fields date = datetime_split(clock.ticks);
    return datetime_days_in_month(date.year, date.month) - date.day;
}

static datum last_day_of_month(row_call *call) {
    datetime clock;
    return read_clock(call, 0, &clock)
               ? DATUM_INTEGER(ARGUMENT(0).integer + days_to_month_end(clock))
               : DATUM_NULL;
}

// In these three, the variant is the direction.
static datum add_days(row_call *call) {
    decimal_digits step = (decimal_digits)ARGUMENT(1).integer * VARIANT * G_TIME_SPAN_DAY;
    return calendar_result(microseconds_of(call, 0) + step, call->operation->type->kind);
}

static datum add_milliseconds(row_call *call) {
    decimal_digits step = (decimal_digits)ARGUMENT(1).integer * VARIANT * G_TIME_SPAN_MILLISECOND;
    return calendar_result(microseconds_of(call, 0) + step, TYPE_TIMESTAMP);
}

static datum add_months(row_call *call) {
    datetime clock;
    if (!read_clock(call, 0, &clock)) {
        return DATUM_NULL;
    }
    bool ends_month = days_to_month_end(clock) == 0;
    if (!datetime_add_months(&clock, ARGUMENT(1).integer * VARIANT)) {
        return DATUM_NULL;
    }
    clock.ticks += ends_month ? days_to_month_end(clock) * TICKS_PER_DAY : 0;
    type_kind kind = call->operation->type->kind;
    const java_zone *zone = kind == TYPE_DATE ? NULL : call->prepared;
    return calendar_result(java_zone_to_utc(zone, datetime_to_microseconds(clock)), kind);
}

static weft_status bind_days(call_binding *binding) {
    const char *sign = binding->function.variant < 0 ? "-" : "";
    binding->function.spark_sql = binding_format(binding,
                                                 binding->type->kind == TYPE_DATE
                                                     ? "date_add($1, %s CAST($2 AS int))"
                                                     : "timestampadd(DAY, %s CAST($2 AS int), $1)",
                                                 sign);
    return WEFT_OK;
}

// Since version 3, Spark's add_months no longer keeps to the month's end.
static weft_status bind_months(call_binding *binding) {
    const char *moved =
        binding_format(binding, "add_months($1, %s $2)", binding->function.variant < 0 ? "-" : "");
    const char *day = binding_format(
        binding, "IF(CAST($1 AS date) = last_day($1), last_day(%s), %s)", moved, moved);
    binding->function.spark_sql =
        binding->type->kind == TYPE_DATE ? day
        : binding->count > 2
            ? NULL
            : binding_format(binding, "timestampadd(DAY, datediff(%s, $1), $1)", day);
    return WEFT_OK;
}

static datum difference(row_call *call) {
    if (ARGUMENT_TYPE(0)->kind == TYPE_DATE) {
        return DATUM_INTEGER(
            wrap_integer((uint64_t)(ARGUMENT(0).integer - ARGUMENT(1).integer), TYPE_INT32));
    }
    return DATUM_INTEGER(floor_divide(ARGUMENT(0).integer, G_TIME_SPAN_MILLISECOND) -
                         floor_divide(ARGUMENT(1).integer, G_TIME_SPAN_MILLISECOND));
}

weft_status calendar_bind_arithmetic(call_binding *binding) {
    static const expression_function between_dates = {
        "minus", "(date, date) integer", .compute = difference, NULL, "datediff($1, $2)"};
    static const expression_function between_timestamps = {"minus", "(timestamp, timestamp) long",
                                                           .compute = difference, NULL,
                                                           "unix_millis($1) - unix_millis($2)"};
    static const expression_function shifts[] = {
        {"add", "(timestamp, long) timestamp", .compute = add_milliseconds, NULL,
         "timestamp_micros(unix_micros($1) + $2 * 1000)", 1},
        {"minus", "(timestamp, long) timestamp", .compute = add_milliseconds, NULL,
         "timestamp_micros(unix_micros($1) - $2 * 1000)", -1},
    };
    bool subtracts = binding->function.variant == OPERATOR_MINUS;
    bool from_date = binding_type(binding, 0)->kind == TYPE_DATE;
    type_kind other = binding_type(binding, 1)->kind;
    const expression_function *function = &shifts[subtracts];
    if (subtracts && kind_is_datetime(other)) {
        function = from_date && other == TYPE_DATE ? &between_dates : &between_timestamps;
    } else if (from_date) {
        TRY(binding_argument(binding, 1, "long"));
        function = function_find(subtracts ? "subDays" : "addDays");
    }
    return call_function(binding->state, function, binding->arguments, 2, &binding->result);
}

// Whole months if the days are the same or both end their months; else in months of 31 days.
static datum months_between(row_call *call) {
    static const double places = 1e8;
    datetime later;
    datetime earlier;
    if (!read_clock(call, 0, &later) || !read_clock(call, 1, &earlier)) {
        return DATUM_NULL;
    }
    datetime_fields to = datetime_split(later.ticks);
    datetime_fields from = datetime_split(earlier.ticks);
    double months = (to.year - from.year) * 12 + to.month - from.month;
    if (to.day == from.day || (!days_to_month_end(later) && !days_to_month_end(earlier))) {
        return DATUM_REAL(months);
    }
    int seconds =
        (((to.day - from.day) * 24 + to.hour - from.hour) * 60 + to.minute - from.minute) * 60 +
        to.second - from.second;
    months += seconds / (LONGEST_MONTH * (MILLISECONDS_PER_DAY / 1000.0));
    return DATUM_REAL(ARGUMENT(2).integer ? floor(months * places + 0.5) / places : months);
}

// The variant is true on the way to UTC.
static datum change_zone(row_call *call) {
    int64_t time = ARGUMENT(0).integer;
    return calendar_result((VARIANT ? java_zone_to_utc : java_zone_to_local)(call->prepared, time),
                           TYPE_TIMESTAMP);
}

// The variant is true if a zone says whose clock it is, and false if it says whose is wanted.
static weft_status bind_now(call_binding *binding) {
    const compiler *state = binding->state;
    int64_t milliseconds = floor_divide(state->scope->environment->now, G_TIME_SPAN_MILLISECOND);
    compiled now =
        expression_integer(state->plan, TYPE_TIMESTAMP, milliseconds * G_TIME_SPAN_MILLISECOND);
    if (binding->count > 0) {
        TRY(CALL(state, binding->function.variant ? "toUTC" : "fromUTC", &now, now,
                 binding->arguments[0]));
    }
    return cast_compile(state, now, binding->type, &binding->result);
}

static weft_status bind_duration(call_binding *binding) {
    compiled unit = expression_integer(binding->state->plan, TYPE_INT64, binding->function.variant);
    return CALL(binding->state, "multiply", &binding->result, binding->arguments[0], unit);
}

#define DATE_PART(name, summary, part, sql, spark_sql)                                             \
    {name, "(date) integer", summary, part_of, "CAST(" sql " AS INTEGER)", spark_sql "($1)", part}
#define TIME_PART(name, part, spark_sql)                                                           \
    {name,                                                                                         \
     "(timestamp, string = 'UTC') integer",                                                        \
     "The " name ", on a zone's clocks.",                                                          \
     part_of,                                                                                      \
     NULL,                                                                                         \
     spark_sql,                                                                                    \
     part,                                                                                         \
     .prepare = &zone_second}
#define IN_ZONE "(from_utc_timestamp($1, $2))"
#define DURATION(name, milliseconds)                                                               \
    {name, "(long) long", "So many " name " in milliseconds.", .variant = (milliseconds),          \
     .bind = bind_duration}

const expression_function calendar_functions[] = {
    {"currentTimestamp", "() timestamp", "When the run began.", .bind = bind_now},
    {"currentUTC", "(string?) timestamp", "The same, taken as a zone's time and moved to UTC.",
     .variant = true, .bind = bind_now},
    {"currentDate", "(string?) date", "The day on which the run began, in a zone.",
     .bind = bind_now},
    {"fromUTC", "(timestamp, string = 'UTC') timestamp", "What a zone's clocks show at that time.",
     change_zone, NULL, "from_utc_timestamp($1, $2)", false, .prepare = &zone_second},
    {"toUTC", "(timestamp, string = 'UTC') timestamp",
     "The time at which a zone's clocks show that.", change_zone, NULL, "to_utc_timestamp($1, $2)",
     true, .prepare = &zone_second},
    DATE_PART("year", "The year.", PART_YEAR, "year($1)", "year"),
    DATE_PART("month", "The month, from 1.", PART_MONTH, "month($1)", "month"),
    DATE_PART("dayOfMonth", "The day of the month.", PART_DAY, "day($1)", "day"),
    DATE_PART("dayOfWeek", "The day of the week; Sunday is 1.", PART_DAY_OF_WEEK,
              "dayofweek($1) + 1", "dayofweek"),
    DATE_PART("dayOfYear", "The day of the year.", PART_DAY_OF_YEAR, "dayofyear($1)", "dayofyear"),
    {"weekOfYear", "(date) integer", "The week, as ISO 8601 counts.", week_of_year, NULL,
     "weekofyear($1)"},
    TIME_PART("hour", PART_HOUR, "hour" IN_ZONE),
    TIME_PART("minute", PART_MINUTE, "minute" IN_ZONE),
    TIME_PART("second", PART_SECOND, "second" IN_ZONE),
    TIME_PART("millisecond", PART_MILLISECOND, "CAST(pmod(unix_millis" IN_ZONE ", 1000) AS int)"),
    {"lastDayOfMonth", "(date) date", "The last day of its month.", last_day_of_month, NULL,
     "last_day($1)"},
    {"addDays", "(datetime, long) datetime", "So many days later.", add_days, .variant = 1,
     .bind = bind_days},
    {"subDays", "(datetime, long) datetime", "So many days earlier.", add_days, .variant = -1,
     .bind = bind_days},
    {"addMonths", "(datetime, integer, string?) datetime",
     "So many months later, in a zone. A month's last day stays the last.", add_months,
     .variant = 1, .bind = bind_months, .prepare = &zone_third},
    {"subMonths", "(datetime, integer, string?) datetime", "The same, earlier.", add_months,
     .variant = -1, .bind = bind_months, .prepare = &zone_third},
    {"monthsBetween", "(timestamp, timestamp, boolean = true, string = 'UTC') double",
     "The first less the second in months, rounded to 8 places or not, in a zone.", months_between,
     NULL, "months_between(from_utc_timestamp($1, $4), from_utc_timestamp($2, $4), $3)",
     .prepare = &zone_fourth},
    DURATION("weeks", WEEK *MILLISECONDS_PER_DAY),
    DURATION("days", MILLISECONDS_PER_DAY),
    DURATION("hours", 3600000),
    DURATION("minutes", 60000),
    DURATION("seconds", 1000),
    DURATION("milliseconds", 1),
    {0},
};
