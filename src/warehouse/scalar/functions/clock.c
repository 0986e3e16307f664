// The present time, times from their parts, offsets and time zones. The server's zone is UTC.
#include "warehouse/scalar/functions/functions.h"

static weft_status give_moment(const row_call *call, datetime moment) {
    return moment_fit(moment, call->out)
               ? WEFT_OK
               : BAD_VALUE(call->err, 9813,
                           "The time zone causes the datetimeoffset to overflow "
                           "the valid date range in either UTC or local time.");
}

static weft_status compute_now(const row_call *call) {
    return give_moment(call, (datetime){call->self->run->now});
}

// The option spells the arguments: year, month, day, hour, minute, second, fraction, milliseconds
// (l), the offset's hours and minutes (z and y), and the precision.
static weft_status compute_from_parts(const row_call *call) {
    const char *order = ((const builtin *)call->self->data)->order;
    int given['z' + 1] = {['Y'] = 1900, ['M'] = 1, ['D'] = 1};
    for (size_t i = 0; order[i]; i++) {
        given[(size_t)order[i]] = (int)call->in[i].integer;
    }
    int scale = strchr(order, 'l') ? 3 : call->self->type.scale;
    int64_t fraction = (int64_t)given['f'] + given['l'];
    int64_t offset = (int64_t)given['z'] * 60 + given['y'];
    datetime_fields at = {given['Y'], given['M'], given['D'], given['h'], given['m'], given['s']};
    datetime moment = {.offset_minutes = (int)offset};
    if (fraction >= 0 && fraction < (int64_t)exact_power_of_ten(scale) && at.hour >= 0 &&
        at.minute >= 0 && at.second >= 0 && llabs(offset) <= MOST_OFFSET_MINUTES &&
        llabs(given['y']) < 60 && (int64_t)given['z'] * given['y'] >= 0 &&
        datetime_join(&at, &moment.ticks)) {
        moment.ticks += fraction * (int64_t)exact_power_of_ten(FINEST_TIME_SCALE - scale);
        if (moment_fit(moment, call->out)) {
            return WEFT_OK;
        }
    }
    return BAD_VALUE(call->err, 289,
                     "Cannot construct data type %s, some of the arguments have values which are "
                     "not valid.",
                     type_name(call->self->type));
}

static weft_status bind_precision(function_call *call) {
    term *precision = call->arguments[call->shape.count - 1];
    if (!term_is_known(precision) || precision->value.integer < 0 ||
        precision->value.integer > FINEST_TIME_SCALE) {
        return REFUSE(call->err, 10760,
                      "Scale argument is not valid. Valid expressions for data type %s scale "
                      "argument are integer constants from 0 to 7.",
                      type_name(call->shape.type));
    }
    call->shape.type.scale = (int)precision->value.integer;
    return WEFT_OK;
}

static weft_status read_offset(const row_call *call, int *out) {
    tsql_value given = call->in[1];
    bool is_valid = true;
    if (type_is_text(given.type)) {
        g_autofree char *text = g_strconcat("00:00 ", call_text(call, 1), NULL);
        tsql_value read = {SQL_TYPE(DATETIMEOFFSET)};
        is_valid = given.bytes.length > 0 &&
                   moment_read(SPAN_OF(text), NO_STYLE, "", &read, call->err) == WEFT_OK &&
                   strchr("+-zZ", given.bytes.data[0]);
        given.integer = is_valid ? moment_of(read).offset_minutes : 0;
    }
    *out = (int)given.integer;
    return is_valid && llabs(given.integer) <= MOST_OFFSET_MINUTES
               ? WEFT_OK
               : BAD_VALUE(call->err, 9812,
                           "The timezone provided to builtin function %s is invalid.",
                           call->self->option ? "switchoffset" : "todatetimeoffset");
}

static weft_status compute_with_offset(const row_call *call) {
    datetime moment = moment_of(call->in[0]);
    int64_t utc = moment_utc(moment);
    TRY(read_offset(call, &moment.offset_minutes));
    moment.ticks =
        call->self->option ? utc + moment.offset_minutes * TICKS_PER_MINUTE : moment.ticks;
    return give_moment(call, moment);
}

static tsql_type with_offset(tsql_type type) {
    return SQL_TYPE(DATETIMEOFFSET, .scale = type.kind == TSQL_TYPE_DATETIME ? 3 : type.scale);
}

static weft_status bind_offset(function_call *call) {
    call->shape.type = with_offset(call->arguments[0]->type);
    return type_is_text(call->arguments[1]->type) ? WEFT_OK
                                                  : convert_argument(call, 1, SQL_TYPE(INT));
}

// A reading of the clocks that occurs twice, or never, takes the offset from before the change.
static int64_t instant_of(datetime_zone *zone, int64_t local) {
    int64_t before = datetime_zone_offset(zone, local - TICKS_PER_DAY);
    int64_t after = datetime_zone_offset(zone, local + TICKS_PER_DAY);
    bool is_after = datetime_zone_offset(zone, local - before) != before &&
                    datetime_zone_offset(zone, local - after) == after;
    return local - (is_after ? after : before);
}

static weft_status compute_in_zone(const row_call *call) {
    datetime_zone *zone = NULL;
    const char *name = call_text(call, 1);
    if (datetime_find_zone(name, &zone, call->err) != WEFT_OK) {
        return BAD_VALUE(call->err, 9820,
                         "The time zone parameter '%s' provided to AT TIME ZONE clause is invalid.",
                         name);
    }
    datetime moment = moment_of(call->in[0]);
    int64_t utc =
        moment.kind == DATETIME_OFFSET ? moment_utc(moment) : instant_of(zone, moment.ticks);
    int64_t minutes = datetime_zone_offset(zone, utc) / TICKS_PER_MINUTE;
    return give_moment(call,
                       (datetime){utc + minutes * TICKS_PER_MINUTE, DATETIME_OFFSET, (int)minutes});
}

weft_status term_at_time_zone(statement_run *run, term *value, term *zone, term **out,
                              weft_error *err) {
    if (!TYPE_IN(value->type, SMALLDATETIME, DATETIMEOFFSET) &&
        value->type.kind != TSQL_TYPE_NULL) {
        return fail_argument(value->type, 1, "AT TIME ZONE", err);
    }
    TRY(term_as_text(run, zone, true, &zone, err));
    *out = term_make(run, (scalar_term){.type = with_offset(value->type),
                                        .compute = compute_in_zone,
                                        OPERANDS(value, zone)});
    return WEFT_OK;
}

static weft_status compute_zone_name(const row_call *call) {
    return give_copy(call, call->self->option ? "UTC" : "(UTC) Coordinated Universal Time");
}

const builtin clock_builtins[] = {
    {"CURRENT_DATE", "", "date", compute_now, "Today, in UTC."},
    {"CURRENT_TIMESTAMP", "", "datetime", compute_now, "GETDATE."},
    {"CURRENT_TIMEZONE", "", "varchar(256)", compute_zone_name, "The name of UTC."},
    {"CURRENT_TIMEZONE_ID", "", "varchar(256)", compute_zone_name, "UTC.", .option = true},
    {"DATEFROMPARTS", "int, int, int", "date", compute_from_parts, "From a year, month and day.",
     .order = "YMD"},
    {"DATETIME2FROMPARTS", "int, int, int, int, int, int, int, int", "datetime2",
     compute_from_parts, "From a year down to a fraction, and its digits.", .bind = bind_precision,
     .order = "YMDhmsf"},
    {"DATETIMEFROMPARTS", "int, int, int, int, int, int, int", "datetime", compute_from_parts,
     "From a year down to milliseconds.", .order = "YMDhmsl"},
    {"DATETIMEOFFSETFROMPARTS", "int, int, int, int, int, int, int, int, int, int",
     "datetimeoffset", compute_from_parts,
     "From a year down to a fraction, an offset, and the digits.", .bind = bind_precision,
     .order = "YMDhmsfzy"},
    {"GETDATE", "", "datetime", compute_now, "When the statement began, in UTC, as in Azure."},
    {"GETUTCDATE", "", "datetime", compute_now, "GETDATE."},
    {"SMALLDATETIMEFROMPARTS", "int, int, int, int, int", "smalldatetime", compute_from_parts,
     "From a year down to minutes.", .order = "YMDhm"},
    {"SWITCHOFFSET", "moment, any", "datetimeoffset", compute_with_offset,
     "The same instant at another offset.", .option = true, bind_offset},
    {"SYSDATETIME", "", "datetime2", compute_now, "When the statement began, in UTC."},
    {"SYSDATETIMEOFFSET", "", "datetimeoffset", compute_now, "The same, at offset +00:00."},
    {"SYSUTCDATETIME", "", "datetime2", compute_now, "SYSDATETIME."},
    {"TIMEFROMPARTS", "int, int, int, int, int", "time", compute_from_parts,
     "From an hour down to a fraction, and its digits.", .bind = bind_precision, .order = "hmsf"},
    {"TODATETIMEOFFSET", "moment, any", "datetimeoffset", compute_with_offset,
     "The same reading of the clock, at an offset.", .bind = bind_offset},
    {0},
};
