// Dates, times and durations from text and to text.
#include "base/convert.h"
#include "m/library/date/date.h"

#include <string.h>

// The short forms of ISO 8601, which M reads and DateTime.Parse does not.
static const char *const compact_dates[] = {"yyyyMMdd",
                                            "yyyy",
                                            "yyyyMMddTHHmmss.FFFFFFFK",
                                            "yyyyMMddTHH':'mm':'ss.FFFFFFFK",
                                            "yyyyMMddTHHmmK",
                                            "yyyyMMddTHH':'mmK",
                                            "yyyyMMddTHHK",
                                            "yyyy-MM-ddTHHmmss.FFFFFFFK",
                                            "yyyy-MM-ddTHHmmK",
                                            "yyyy-MM-ddTHHK",
                                            NULL};
static const char *const compact_times[] = {"HHmmss.FFFFFFFK", "HHmmK", "HHK", NULL};

// Most text is ISO 8601 without a zone, which has a quick reader.
static bool read_plainly(byte_span text, datetime_reading *out) {
    iso_moment moment;
    if (!calendar_read_moment(text, &moment) || moment.has_zone || moment.lost_digits > 0) {
        return false;
    }
    *out = (datetime_reading){
        {TICKS_AT_1970 + moment.microseconds * TICKS_PER_MICROSECOND}, true, moment.has_time};
    return true;
}

static bool read_freely(m_session *m, byte_span text, const m_culture *culture,
                        datetime_reading *out) {
    return read_plainly(text, out) ||
           datetime_read(text, NULL, culture->dates, datetime_split(m->now).year, out);
}

static bool suits(const datetime_reading *reading, m_kind kind) {
    return !(kind == M_DATE && reading->has_time) && !(kind == M_TIME && reading->has_date);
}

static bool read_by_any(byte_span text, const char *const *formats, const datetime_culture *culture,
                        m_kind kind, datetime_reading *out) {
    while (*formats &&
           !(datetime_read(convert_trim(text), *formats, culture, 0, out) && suits(out, kind))) {
        formats++;
    }
    return *formats != NULL;
}

static bool read_by_best_effort(m_session *m, byte_span text, m_kind kind, const m_culture *culture,
                                datetime_reading *out) {
    static const char *const own_formats[] = {"G", "g", "T", "t", "D", "F", "f", NULL};
    return (read_freely(m, text, culture, out) && suits(out, kind)) ||
           read_by_any(text, kind == M_TIME ? compact_times : compact_dates, NULL, kind, out) ||
           read_by_any(text, own_formats, culture->dates, kind, out);
}

// M_ABSENT if its local time lies outside the calendar.
static m_value moment_of(datetime value, m_kind kind) {
    m_value zoned = {.kind = M_DATETIMEZONE,
                     .offset_minutes = (int16_t)value.offset_minutes,
                     .ticks = value.ticks};
    int64_t local = m_instant(zoned);
    if (kind == M_TIME) {
        return m_ticks(kind, (local + TICKS_PER_DAY) % TICKS_PER_DAY);
    }
    if (local < 0 || local >= TICKS_AT_10000) {
        return M_ABSENT_VALUE;
    }
    return kind == M_DATETIMEZONE
               ? zoned
               : m_ticks(kind, kind == M_DATE ? local - local % TICKS_PER_DAY : local);
}

m_value m_parse_moment(m_session *m, m_value text, m_kind kind, const char *format,
                       const m_culture *culture) {
    byte_span span = {text.text->bytes, text.text->length};
    if (span.length == 0) {
        return M_NULL_VALUE;
    }
    datetime_reading reading;
    bool is_read =
        format ? datetime_read(span, format, culture->dates, datetime_split(m->now).year, &reading)
               : read_by_best_effort(m, span, kind, culture, &reading);
    m_value moment = is_read ? moment_of(reading.value, kind) : M_ABSENT_VALUE;
    return moment.kind != M_ABSENT
               ? moment
               : m_fail_with("DataFormat.Error", text,
                             "We couldn't parse the input provided as a %s value.",
                             m_kind_title(kind));
}

m_value m_guess_ticks(m_session *m, const m_text *text, const m_culture *culture) {
    byte_span span = {text->bytes, text->length};
    int64_t ticks = 0;
    datetime_reading reading;
    if (datetime_parse_duration(convert_trim(span), &ticks)) {
        return m_ticks(M_DURATION, ticks);
    }
    return read_freely(m, span, culture, &reading) ? moment_of(reading.value, M_DATETIME)
                                                   : M_ABSENT_VALUE;
}

static void write_duration(GString *out, int64_t ticks) {
    int days = (int)ABS(ticks / TICKS_PER_DAY);
    datetime_fields time = datetime_split(ABS(ticks % TICKS_PER_DAY));
    g_string_append(out, ticks < 0 ? "-" : "");
    if (days > 0) {
        g_string_append_printf(out, "%d.", days);
    }
    g_string_append_printf(out, "%02d:%02d:%02d", time.hour, time.minute, time.second);
    if (time.fraction > 0) {
        g_string_append_printf(out, ".%07d", time.fraction);
    }
}

m_value m_format_ticks(m_value value, const char *format, const m_culture *culture) {
    GString *text = m_scratch_text();
    if (value.kind == M_DURATION) {
        write_duration(text, value.ticks);
        return m_text_of(text->str, text->len);
    }
    bool has_zone = value.kind == M_DATETIMEZONE;
    datetime moment = {value.ticks, has_zone ? DATETIME_OFFSET : DATETIME_UNSPECIFIED,
                       value.offset_minutes};
    const char *usual = value.kind == M_DATE ? "d" : value.kind == M_TIME ? "t" : "G";
    M_TRY(datetime_format(text, moment, format ? format : usual, culture->dates, &failure));
    if (has_zone && !(format && *format)) {
        M_TRY(datetime_format(text, moment, " zzz", NULL, &failure));
    }
    return m_text_of(text->str, text->len);
}

typedef struct {
    const char *format; // Or NULL.
    const m_culture *culture;
} text_options;

// An options record, or else what older queries pass in its place.
static m_value read_options(m_session *m, m_value options, m_value format, m_value culture,
                            text_options *out) {
    if (options.kind == M_RECORD) {
        M_CHECK(m_check_options(options, (const char *[]){"Format", "Culture", NULL}));
        M_LET(named_culture, m_option(m, options, "Culture"));
        culture = named_culture.kind == M_NULL ? culture : named_culture;
        format = m_option(m, options, "Format");
    }
    if (format.kind != M_NULL) {
        M_CHECK(m_expect(m, format, M_TEXT));
    }
    out->format = format.kind == M_TEXT ? format.text->bytes : NULL;
    return m_find_culture(m, culture, &out->culture);
}

static m_value moment_from_text(const m_call *call) {
    m_value given = call->arguments[1];
    text_options options = {0};
    M_CHECK(read_options(call->m, given, M_NULL_VALUE,
                         given.kind == M_RECORD ? M_NULL_VALUE : given, &options));
    return m_parse_moment(call->m, call->arguments[0], (m_kind)call->variant, options.format,
                          options.culture);
}

static m_value moment_to_text(const m_call *call) {
    text_options options = {0};
    M_CHECK(read_options(call->m, call->arguments[1], call->arguments[1], call->arguments[2],
                         &options));
    return m_format_ticks(call->arguments[0], options.format, options.culture);
}

static m_value duration_to_text(const m_call *call) {
    if (call->arguments[1].kind != M_NULL) {
        return m_fail_with(
            "Expression.Error", call->arguments[1],
            "The format parameter of Duration.ToText is deprecated, and must be null.");
    }
    return m_format_ticks(call->arguments[0], NULL, NULL);
}

static m_value name_of_part(const m_call *call) {
    const m_culture *culture = NULL;
    M_CHECK(m_expect_date(call->arguments[0]));
    M_CHECK(m_find_culture(call->m, call->arguments[1], &culture));
    return m_format_ticks(call->arguments[0], call->variant == 'M' ? "MMMM" : "dddd", culture);
}

#define FROM_TEXT(name, type, kind)                                                                \
    {name, "(text as nullable text, optional options as any) as nullable " type, moment_from_text, \
     .variant = (kind), .keeps_null = true}
#define TO_TEXT(name, parameter)                                                                   \
    {name,                                                                                         \
     "(" parameter                                                                                 \
     ", optional options as any, optional culture as nullable text) as nullable text",             \
     moment_to_text, .keeps_null = true}
#define NAME(name, letter)                                                                         \
    {name, "(date as any, optional culture as nullable text) as nullable text", name_of_part,      \
     .variant = (letter), .keeps_null = true}

const m_builtin m_date_text_rows[] = {
    FROM_TEXT("Date.FromText", "date", M_DATE),
    FROM_TEXT("Time.FromText", "time", M_TIME),
    FROM_TEXT("DateTime.FromText", "datetime", M_DATETIME),
    FROM_TEXT("DateTimeZone.FromText", "datetimezone", M_DATETIMEZONE),
    TO_TEXT("Date.ToText", "date as nullable date"),
    TO_TEXT("Time.ToText", "time as nullable time"),
    TO_TEXT("DateTime.ToText", "dateTime as nullable datetime"),
    TO_TEXT("DateTimeZone.ToText", "dateTimeZone as nullable datetimezone"),
    {"Duration.ToText",
     "(duration as nullable duration, optional format as nullable text) as nullable text",
     duration_to_text, .keeps_null = true},
    NAME("Date.MonthName", 'M'),
    NAME("Date.DayOfWeekName", 'd'),
    {NULL},
};
