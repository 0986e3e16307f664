// Cron expressions: minute, hour, day of the month, month and day of the week.
#include "trigger/calendar.h"

#include <string.h>

enum { MINUTE, HOUR, MONTH_DAY, MONTH, WEEKDAY, FIELD_COUNT, NAME_LENGTH = 3 };

typedef struct {
    const char *noun;
    int lowest;
    int highest;
    const char *names; // Of the numbers from `lowest` on.
} cron_field;

static const cron_field fields[FIELD_COUNT] = {
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day of the month", 1, 31, ""},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"day of the week", 0, 7, "sunmontuewedthufrisat"},
};

static const char *const shorthands[][2] = {
    {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
};

// Moves past a number or a name. Negative if there is neither.
static int read_number(const cron_field *field, const char **text) {
    for (size_t at = 0; field->names[at]; at += NAME_LENGTH) {
        if (g_ascii_strncasecmp(*text, field->names + at, NAME_LENGTH) == 0) {
            *text += NAME_LENGTH;
            return field->lowest + (int)(at / NAME_LENGTH);
        }
    }
    size_t digits = strspn(*text, G_CSET_DIGITS);
    int number = digits >= 1 && digits <= 2 ? (int)g_ascii_strtoll(*text, NULL, 10) : -1;
    *text += digits;
    return number;
}

// range = ("*" | number ["-" number]) ["/" step]
static bool read_range(const cron_field *field, const char *text, uint64_t *mask) {
    int first = field->lowest;
    int last = field->highest;
    int step = 1;
    if (*text == '*' || *text == '?') {
        text++;
    } else {
        first = read_number(field, &text);
        if (*text == '-') {
            text++;
            last = read_number(field, &text);
            last = last == 0 && first > 0 && field == &fields[WEEKDAY] ? field->highest : last;
        } else if (*text != '/') {
            last = first;
        }
    }
    if (*text == '/') {
        text++;
        step = read_number(&fields[MINUTE], &text);
    }
    if (*text || first < field->lowest || last > field->highest || first > last || step < 1 ||
        step > field->highest + 1) {
        return false;
    }
    for (int number = first; number <= last; number += step) {
        *mask |= UINT64_C(1) << number;
    }
    return true;
}

static weft_status read_field(const cron_field *field, const char *text, uint64_t *mask,
                              weft_error *err) {
    g_auto(GStrv) ranges = g_strsplit(text, ",", -1);
    for (char **range = ranges; *range; range++) {
        if (!read_range(field, *range, mask)) {
            error_describe(err, WEFT_INVALID, "'%s' is not a %s of a cron expression", text,
                           field->noun);
            return error_hint(err, "write *, numbers from %d to %d, ranges, lists and steps",
                              field->lowest, field->highest);
        }
    }
    return WEFT_OK;
}

weft_status calendar_parse_cron(const char *text, trigger_calendar *calendar, weft_error *err) {
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    const char *whole = trimmed;
    for (size_t i = 0; i < ARRAY_LENGTH(shorthands); i++) {
        whole = g_ascii_strcasecmp(whole, shorthands[i][0]) == 0 ? shorthands[i][1] : whole;
    }
    g_auto(GStrv) words = g_regex_split_simple("\\s+", whole, 0, 0);
    if (g_strv_length(words) != FIELD_COUNT) {
        error_describe(err, WEFT_INVALID, "the cron expression '%s' does not have five fields",
                       text);
        return error_hint(err,
                          "they are minute, hour, day of the month, month and day of the week");
    }
    uint64_t masks[FIELD_COUNT] = {0};
    for (int i = 0; i < FIELD_COUNT; i++) {
        TRY(read_field(&fields[i], words[i], &masks[i], err));
    }
    calendar->unit = CALENDAR_DAYS;
    calendar->interval = 1;
    calendar_set_times(calendar, masks[HOUR], masks[MINUTE]);
    calendar->month_days = masks[MONTH_DAY];
    calendar->months = masks[MONTH];
    calendar->weekdays = masks[WEEKDAY] | masks[WEEKDAY] >> DAYS_A_WEEK; // 7 is Sunday too.
    calendar->either_day = !strchr("*?", *words[MONTH_DAY]) && !strchr("*?", *words[WEEKDAY]);
    return WEFT_OK;
}
