// Functions that work by a date part: DATEADD, DATEDIFF, DATEPART, DATETRUNC and their kin.
#include "warehouse/scalar/functions/functions.h"

typedef enum {
    PART_YEAR,
    PART_QUARTER,
    PART_MONTH,
    PART_DAY_OF_YEAR,
    PART_DAY,
    PART_WEEK,
    PART_WEEKDAY,
    PART_ISO_WEEK,
    PART_HOUR,
    PART_MINUTE,
    PART_SECOND,
    PART_MILLISECOND,
    PART_MICROSECOND,
    PART_NANOSECOND,
    PART_OFFSET,
} date_part;

#define TICKS_PER_WEEK (7 * TICKS_PER_DAY)
enum { NANOSECONDS_PER_TICK = 100, MONDAY = 1 };

static const struct {
    const char *names[4];
    int months; // Its length is one of these two.
    int64_t ticks;
    const char *sql; // DuckDB's function of a date.
} parts[] = {
    [PART_YEAR] = {{"year", "yy", "yyyy"}, 12, 0, "year"},
    [PART_QUARTER] = {{"quarter", "qq", "q"}, 3, 0, "quarter"},
    [PART_MONTH] = {{"month", "mm", "m"}, 1, 0, "month"},
    [PART_DAY_OF_YEAR] = {{"dayofyear", "dy", "y"}, 0, TICKS_PER_DAY, "dayofyear"},
    [PART_DAY] = {{"day", "dd", "d"}, 0, TICKS_PER_DAY, "day"},
    [PART_WEEK] = {{"week", "wk", "ww"}, 0, TICKS_PER_WEEK},
    [PART_WEEKDAY] = {{"weekday", "dw", "w"}, 0, TICKS_PER_DAY},
    [PART_ISO_WEEK] = {{"iso_week", "isowk", "isoww"}, 0, TICKS_PER_WEEK, "week"},
    [PART_HOUR] = {{"hour", "hh"}, 0, TICKS_PER_HOUR},
    [PART_MINUTE] = {{"minute", "mi", "n"}, 0, TICKS_PER_MINUTE},
    [PART_SECOND] = {{"second", "ss", "s"}, 0, TICKS_PER_SECOND},
    [PART_MILLISECOND] = {{"millisecond", "ms"}, 0, TICKS_PER_SECOND / 1000},
    [PART_MICROSECOND] = {{"microsecond", "mcs"}, 0, TICKS_PER_MICROSECOND},
    [PART_NANOSECOND] = {{"nanosecond", "ns"}, 0, 1},
    [PART_OFFSET] = {{"tzoffset", "tz"}},
};

weft_status bind_date_part(const function_call *call, const tsql_expression *word, term **out) {
    bool is_word = word->kind == TSQL_COLUMN || word->kind == TSQL_STRING;
    for (size_t i = 0; is_word && i < ARRAY_LENGTH(parts); i++) {
        for (const char *const *name = parts[i].names; *name; name++) {
            if (g_ascii_strcasecmp(word->text, *name) == 0) {
                *out = term_integer(call->run, (int64_t)i);
                return WEFT_OK;
            }
        }
    }
    g_autofree char *function = g_ascii_strdown(call->syntax->text, -1);
    return REFUSE(call->err, 155, "'%.*s' is not a recognized %s option.", PRINT_SPAN(word->source),
                  function);
}

#define ONLY(part) (1U << PART_##part)

// Moves the part from the arguments to the option. It must not be among `refused`, and must be a
// part of `type`.
static weft_status take_part(function_call *call, tsql_type type, unsigned refused) {
    date_part part = (date_part)call->arguments[0]->value.integer;
    call->shape.option = part;
    call->shape.arguments++;
    call->shape.count--;
    if (refused >> part & 1 || (type.kind == TSQL_TYPE_DATE && part >= PART_HOUR) ||
        (type.kind == TSQL_TYPE_TIME && (part < PART_HOUR || part == PART_OFFSET)) ||
        (type_is_old_moment(type) && part == PART_OFFSET)) {
        g_autofree char *function = g_ascii_strdown(call->syntax->text, -1);
        return REFUSE(call->err, 9810,
                      "The datepart %s is not supported by date function %s for data type %s.",
                      parts[part].names[0], function, type_name(type));
    }
    return WEFT_OK;
}

// Day 0 was a Monday.
static int days_into_week(int64_t ticks, int first_day) {
    return (int)((ticks / TICKS_PER_DAY + 8 - first_day) % 7);
}

static int first_day_of(const row_call *call) {
    return call->self->run->session->settings.first_day;
}

static weft_status compute_part(const row_call *call) {
    date_part part = (date_part)call->self->option;
    datetime moment = (part == PART_MILLISECOND ? moment_as_shown : moment_of)(call->in[0]);
    int64_t ticks = moment.ticks;
    if (part == PART_ISO_WEEK) { // It is the week of its Thursday.
        ticks += (3 - days_into_week(ticks, MONDAY)) * TICKS_PER_DAY;
    }
    datetime_fields at = datetime_split(ticks);
    int weekday = days_into_week(ticks, first_day_of(call));
    const int numbers[] = {
        [PART_YEAR] = at.year,
        [PART_QUARTER] = (at.month + 2) / 3,
        [PART_MONTH] = at.month,
        [PART_DAY_OF_YEAR] = at.day_of_year,
        [PART_DAY] = at.day,
        [PART_WEEK] = (at.day_of_year - weekday + 12) / 7,
        [PART_WEEKDAY] = weekday + 1,
        [PART_ISO_WEEK] = (at.day_of_year + 6) / 7,
        [PART_HOUR] = at.hour,
        [PART_MINUTE] = at.minute,
        [PART_SECOND] = at.second,
        [PART_MILLISECOND] = at.fraction / 10000,
        [PART_MICROSECOND] = at.fraction / TICKS_PER_MICROSECOND,
        [PART_NANOSECOND] = at.fraction * NANOSECONDS_PER_TICK,
        [PART_OFFSET] = moment.offset_minutes,
    };
    return give_integer(call, numbers[part]);
}

static weft_status use_date_sql(function_call *call, size_t index) {
    const char *function = parts[call->shape.option].sql;
    if (call->arguments[index]->type.kind == TSQL_TYPE_TIME && function) {
        TRY(convert_argument(call, index, SQL_TYPE(DATETIME2)));
    }
    if (function && call->arguments[index]->reads_rows) {
        TRY(convert_argument(call, index, SQL_TYPE(DATE)));
        call->shape.sql = statement_print(call->run, "CAST(%s($1) AS INTEGER)", function);
    }
    return WEFT_OK;
}

static weft_status bind_fixed_part(function_call *call) {
    return use_date_sql(call, 0);
}

static weft_status bind_part(function_call *call) {
    TRY(take_part(call, call->arguments[1]->type, 0));
    return call->shape.compute == compute_part ? use_date_sql(call, 1) : WEFT_OK;
}

static weft_status compute_name(const row_call *call) {
    static const char *const days[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                       "Friday", "Saturday", "Sunday"};
    TRY(compute_part(call));
    int number = (int)call->out->integer;
    char text[16];
    switch (call->self->option) {
    case PART_MONTH:
        return give_copy(call, month_names[number - 1]);
    case PART_WEEKDAY:
        return give_copy(call, days[days_into_week(moment_of(call->in[0]).ticks, MONDAY)]);
    case PART_OFFSET:
        g_snprintf(text, sizeof text, "%c%02d:%02d", number < 0 ? '-' : '+', abs(number) / 60,
                   abs(number) % 60);
        return give_copy(call, text);
    default:
        g_snprintf(text, sizeof text, "%d", number);
        return give_copy(call, text);
    }
}

static bool add_parts(datetime *moment, date_part part, int64_t count) {
    enum { MOST_MONTHS = 120000 };
    if (parts[part].months) {
        return llabs(count / MOST_MONTHS) == 0 &&
               datetime_add_months(moment, count * parts[part].months);
    }
    if (part == PART_NANOSECOND) {
        count = count / NANOSECONDS_PER_TICK + count % NANOSECONDS_PER_TICK / 50;
    }
    return datetime_add(moment, count, parts[part].ticks);
}

static weft_status give_added(const row_call *call, bool is_valid, datetime moment) {
    return is_valid && moment_fit(moment, call->out)
               ? WEFT_OK
               : BAD_VALUE(call->err, 517, "Adding a value to a '%s' column caused an overflow.",
                           type_name(call->out->type));
}

static weft_status compute_add(const row_call *call) {
    date_part part = (date_part)call->self->option;
    datetime moment = moment_of(call->in[1]);
    int64_t count = call->in[0].integer;
    if (call->self->type.kind == TSQL_TYPE_TIME && part != PART_NANOSECOND) {
        count %= TICKS_PER_DAY / parts[part].ticks;
    }
    bool is_valid = add_parts(&moment, part, count);
    return give_added(call, is_valid, moment);
}

// Text and numbers become `fallback`, which is also the result's type.
static weft_status keep_moment_type(function_call *call, size_t index, tsql_type fallback) {
    tsql_type type = call->arguments[index]->type;
    call->shape.type = type_is_moment(type) ? type : fallback;
    return convert_argument(call, index, call->shape.type);
}

static weft_status bind_add(function_call *call) {
    TRY(keep_moment_type(call, 2, SQL_TYPE(DATETIME)));
    unsigned fine = type_is_old_moment(call->shape.type) ? ONLY(MICROSECOND) | ONLY(NANOSECOND) : 0;
    return take_part(call, call->shape.type, fine | ONLY(ISO_WEEK) | ONLY(OFFSET));
}

// How many of the part's boundaries lie before a time. Weeks begin on Sunday here.
static decimal_digits boundaries_before(int64_t ticks, date_part part) {
    if (parts[part].months) {
        datetime_fields at = datetime_split(ticks);
        return (at.year * 12 + at.month - 1) / parts[part].months;
    }
    if (part == PART_NANOSECOND) {
        return (decimal_digits)ticks * NANOSECONDS_PER_TICK;
    }
    return (ticks + (part == PART_WEEK ? TICKS_PER_DAY : 0)) / parts[part].ticks;
}

static weft_status compute_difference(const row_call *call) {
    date_part part = (date_part)call->self->option;
    if (value_set_exact(call->out,
                        boundaries_before(moment_utc(moment_of(call->in[1])), part) -
                            boundaries_before(moment_utc(moment_of(call->in[0])), part))) {
        return WEFT_OK;
    }
    return BAD_VALUE(call->err, 535,
                     "The datediff function resulted in an overflow. The number of "
                     "dateparts separating two date/time instances is too large. "
                     "Try to use datediff with a less precise datepart.");
}

static weft_status bind_difference(function_call *call) {
    TRY(take_part(call, SQL_TYPE(DATETIME2), ONLY(ISO_WEEK) | ONLY(OFFSET)));
    tsql_type from = call->arguments[1]->type;
    tsql_type to = call->arguments[2]->type;
    int64_t unit = parts[call->shape.option].ticks;
    const char *type = type_sql(call->run, call->shape.type);
    if (from.kind == TSQL_TYPE_DATE && to.kind == TSQL_TYPE_DATE && unit == TICKS_PER_DAY) {
        call->shape.sql = statement_print(call->run, "CAST($2 - $1 AS %s)", type);
    } else if (TYPE_IN(from, SMALLDATETIME, DATETIME2) && TYPE_IN(to, SMALLDATETIME, DATETIME2) &&
               (unit == TICKS_PER_DAY || unit == TICKS_PER_HOUR)) {
        call->shape.sql = statement_print(
            call->run, "CAST($2 // %" PRId64 " - $1 // %" PRId64 " AS %s)", unit, unit, type);
    }
    return WEFT_OK;
}

static weft_status compute_truncate(const row_call *call) {
    date_part part = (date_part)call->self->option;
    datetime moment = moment_as_shown(call->in[0]);
    if (parts[part].months) {
        datetime_fields at = datetime_split(moment.ticks);
        datetime_join(
            &(datetime_fields){at.year, at.month - (at.month - 1) % parts[part].months, 1},
            &moment.ticks);
    } else if (parts[part].ticks == TICKS_PER_WEEK) {
        int days = days_into_week(moment.ticks, part == PART_WEEK ? first_day_of(call) : MONDAY);
        moment.ticks -= moment.ticks % TICKS_PER_DAY + days * TICKS_PER_DAY;
    } else {
        moment.ticks -= moment.ticks % parts[part].ticks;
    }
    return moment_fit(moment, call->out)
               ? WEFT_OK
               : BAD_VALUE(call->err, 9837,
                           "An invalid date value was encountered: The date value "
                           "is less than the minimum date value allowed for the "
                           "data type.");
}

static weft_status bind_truncate(function_call *call) {
    TRY(keep_moment_type(call, 1, SQL_TYPE(DATETIME2, .scale = FINEST_TIME_SCALE)));
    tsql_type type = call->shape.type;
    int scale = type.kind == TSQL_TYPE_DATETIME ? 3 : type.scale;
    return take_part(call, type,
                     ONLY(WEEKDAY) | ONLY(NANOSECOND) | ONLY(OFFSET) |
                         (scale < 3 ? ONLY(MILLISECOND) : 0) | (scale < 6 ? ONLY(MICROSECOND) : 0));
}

static weft_status compute_bucket(const row_call *call) {
    date_part part = (date_part)call->self->option;
    int64_t width = call->in[0].integer;
    if (width <= 0) {
        return BAD_VALUE(call->err, 9834,
                         "Invalid bucket width value passed to date_bucket "
                         "function. Only positive values are allowed.");
    }
    datetime moment = moment_as_shown(call->in[1]);
    datetime origin =
        call->self->count > 2 ? moment_as_shown(call->in[2]) : (datetime){TICKS_AT_1900};
    origin.ticks = moment_utc(origin) + moment.offset_minutes * TICKS_PER_MINUTE;
    int64_t count = parts[part].months ? (int64_t)(boundaries_before(moment.ticks, PART_MONTH) -
                                                   boundaries_before(origin.ticks, PART_MONTH)) /
                                             parts[part].months
                                       : (moment.ticks - origin.ticks) / parts[part].ticks;
    count -= count % width;
    datetime start = origin;
    bool is_valid = add_parts(&start, part, count);
    if (is_valid && start.ticks > moment.ticks) {
        start = origin;
        is_valid = add_parts(&start, part, count - width);
    }
    moment.ticks = start.ticks;
    return give_added(call, is_valid, moment);
}

static weft_status bind_bucket(function_call *call) {
    TRY(keep_moment_type(call, 2, SQL_TYPE(DATETIME2, .scale = FINEST_TIME_SCALE)));
    if (call->shape.count > 3) {
        TRY(convert_argument(call, 3, call->shape.type));
    }
    return take_part(call, call->shape.type,
                     ONLY(DAY_OF_YEAR) | ONLY(WEEKDAY) | ONLY(ISO_WEEK) | ONLY(MICROSECOND) |
                         ONLY(NANOSECOND) | ONLY(OFFSET));
}

static weft_status compute_month_end(const row_call *call) {
    datetime moment = moment_of(call->in[0]);
    bool is_valid = add_parts(&moment, PART_MONTH, call_integer(call, 1, 0));
    datetime_fields at = datetime_split(moment.ticks);
    moment.ticks += (datetime_days_in_month(at.year, at.month) - at.day) * TICKS_PER_DAY;
    return give_added(call, is_valid, moment);
}

const builtin date_part_builtins[] = {
    {"DATE_BUCKET", "datepart, int, any, any?", "varies", compute_bucket,
     "The start of the span of so many parts that holds a time, from an origin.",
     .bind = bind_bucket},
    {"DATEADD", "datepart, bigint, any", "varies", compute_add,
     "So many parts later. Text becomes a datetime.", .bind = bind_add},
    {"DATEDIFF", "datepart, moment, moment", "int", compute_difference,
     "How many boundaries of the part lie between two times.", .bind = bind_difference},
    {"DATEDIFF_BIG", "datepart, moment, moment", "bigint", compute_difference,
     "DATEDIFF, as a bigint.", .bind = bind_difference},
    {"DATENAME", "datepart, moment", "nvarchar(30)", compute_name,
     "A part as text; months and days in English.", .bind = bind_part},
    {"DATEPART", "datepart, moment", "int", compute_part,
     "A part. Weeks and weekdays follow DATEFIRST.", .bind = bind_part},
    {"DATETRUNC", "datepart, any", "varies", compute_truncate,
     "The start of the part that holds a time.", .bind = bind_truncate},
    {"DAY", "moment", "int", compute_part, "The day of the month.", .option = PART_DAY,
     bind_fixed_part},
    {"EOMONTH", "moment, int?", "date", compute_month_end,
     "The last day of the month, or of one so many later."},
    {"MONTH", "moment", "int", compute_part, "The month, from 1.", .option = PART_MONTH,
     bind_fixed_part},
    {"YEAR", "moment", "int", compute_part, "The year.", .option = PART_YEAR, bind_fixed_part},
    {0},
};
