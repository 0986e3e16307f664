// The functions and values that are keywords, such as #date, and the enumerations that several
// areas of the library share.
#include "m/library.h"

#include <math.h>

static m_value fail_range(m_kind kind) {
    return m_fail("The %s operation failed because the resulting value falls outside the range of "
                  "allowed values.",
                  m_kind_title(kind));
}

static bool read_whole(m_value number, int least, int most, int *out) {
    double real = m_real(number);
    bool fits = real >= least && real <= most && real == trunc(real);
    *out = fits ? (int)real : 0;
    return fits;
}

static bool read_day(const m_value *parts, int64_t *ticks) {
    datetime_fields fields = {0};
    return read_whole(parts[0], 1, 9999, &fields.year) &&
           read_whole(parts[1], 1, 12, &fields.month) && read_whole(parts[2], 1, 31, &fields.day) &&
           datetime_join(&fields, ticks);
}

// Only a time may be 24:00:00.
static bool read_clock(const m_value *parts, int last_hour, int64_t *ticks) {
    int hour = 0;
    int minute = 0;
    double seconds = m_real(parts[2]);
    bool fits = read_whole(parts[0], 0, last_hour, &hour) && read_whole(parts[1], 0, 59, &minute) &&
                seconds >= 0 && seconds < 60;
    *ticks = hour * TICKS_PER_HOUR + minute * TICKS_PER_MINUTE +
             (fits ? llround(seconds * TICKS_PER_SECOND) : 0);
    return fits && *ticks <= TICKS_PER_DAY;
}

static m_value make_moment(const m_call *call) {
    m_kind kind = (m_kind)call->variant;
    const m_value *parts = call->arguments;
    int64_t day = 0;
    int64_t clock = 0;
    int hours = 0;
    int minutes = 0;
    bool fits = kind == M_TIME ? read_clock(parts, 24, &clock)
                               : read_day(parts, &day) &&
                                     (kind == M_DATE || read_clock(parts + 3, 23, &clock));
    if (fits && kind == M_DATETIMEZONE) {
        fits = read_whole(parts[6], -14, 14, &hours) && read_whole(parts[7], -59, 59, &minutes) &&
               ABS(hours * 60 + minutes) <= 14 * 60;
    }
    m_value moment = {.kind = kind,
                      .offset_minutes = (int16_t)(hours * 60 + minutes),
                      .ticks = day + (kind == M_TIME ? clock % TICKS_PER_DAY : clock)};
    return fits && moment.ticks < TICKS_AT_10000 ? moment : fail_range(kind);
}

static m_value make_duration(const m_call *call) {
    static const int64_t units[] = {TICKS_PER_DAY, TICKS_PER_HOUR, TICKS_PER_MINUTE,
                                    TICKS_PER_SECOND};
    long double ticks = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
        ticks += roundl((long double)m_real(call->arguments[i]) * (long double)units[i]);
    }
    return ticks >= -0x1p63L && ticks < 0x1p63L ? m_ticks(M_DURATION, (int64_t)ticks)
                                                : fail_range(M_DURATION);
}

static m_value make_binary(const m_call *call) {
    m_value given = call->arguments[0];
    return given.kind == M_TEXT ? M_CALL(call->m, "Binary.FromText", given)
                                : M_CALL(call->m, "Binary.FromList", given);
}

static m_value all_sections(const m_call *call) {
    m_value sections = call->m->sections;
    return sections.kind == M_RECORD ? sections : m_record_of(m_names_of(NULL, 0, NULL), NULL);
}

static m_value look_up(m_session *m, m_value name, G_GNUC_UNUSED m_value unused) {
    return m_library(m, name.text->bytes);
}

static m_value all_shared(const m_call *call) {
    size_t count = 0;
    const m_builtin *const *rows = m_library_rows(&count);
    m_vector names = {0};
    m_vector values = {0};
    for (size_t i = 0; i < count; i++) {
        if (*rows[i]->name != '#') {
            m_vector_add(&names, m_string(rows[i]->name));
            m_vector_add(&values, m_delay(look_up, names.items[names.count - 1], M_NULL_VALUE));
        }
    }
    m_value library = m_record_of(m_names_of(names.items, names.count, NULL), values.items);
    m_value sections = call->m->sections;
    return sections.kind == M_RECORD
               ? m_record_merge(library.record, sections.record->values[0].record)
               : library;
}

#define DAY "year as number, month as number, day as number"
#define CLOCK "hour as number, minute as number, second as number"

static const m_builtin intrinsics[] = {
    {"#date", "(" DAY ") as date", make_moment, .variant = M_DATE},
    {"#time", "(" CLOCK ") as time", make_moment, .variant = M_TIME},
    {"#datetime", "(" DAY ", " CLOCK ") as datetime", make_moment, .variant = M_DATETIME},
    {"#datetimezone",
     "(" DAY ", " CLOCK ", offsetHours as number, offsetMinutes as number) as datetimezone",
     make_moment, .variant = M_DATETIMEZONE},
    {"#duration",
     "(days as number, hours as number, minutes as number, seconds as number) as duration",
     make_duration},
    {"#binary", "(value as any) as binary", make_binary},
    {"#table", "(columns as any, rows as any) as table",
     .definition = "Table.FromRows(rows, columns)"},
    {"#sections", .evaluate = all_sections},
    {"#shared", .evaluate = all_shared},
    {"MissingField.Error", .variant = M_MISSING_ERROR},
    {"MissingField.Ignore", .variant = M_MISSING_IGNORE},
    {"MissingField.UseNull", .variant = M_MISSING_USE_NULL},
    {"Occurrence.First", .variant = M_OCCURRENCE_FIRST},
    {"Occurrence.Last", .variant = M_OCCURRENCE_LAST},
    {"Occurrence.All", .variant = M_OCCURRENCE_ALL},
    {"Occurrence.Optional", .variant = 0}, // Older names of BinaryOccurrence's three.
    {"Occurrence.Required", .variant = 1},
    {"Occurrence.Repeating", .variant = 2},
    {"Order.Ascending", .variant = M_ASCENDING},
    {"Order.Descending", .variant = M_DESCENDING},
    {"Precision.Double", .variant = M_PRECISION_DOUBLE},
    {"Precision.Decimal", .variant = M_PRECISION_DECIMAL},
    {"QuoteStyle.None", .variant = M_QUOTE_NONE},
    {"QuoteStyle.Csv", .variant = M_QUOTE_CSV},
    {"ExtraValues.List", .variant = M_EXTRA_LIST},
    {"ExtraValues.Error", .variant = M_EXTRA_ERROR},
    {"ExtraValues.Ignore", .variant = M_EXTRA_IGNORE},
    {NULL},
};

const m_builtin *const m_core_tables[] = {intrinsics, NULL};
