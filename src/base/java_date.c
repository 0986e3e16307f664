// Java's SimpleDateFormat.
#include "base/datetime_private.h"
#include "base/java.h"

#include <stdlib.h>
#include <string.h>

#define LETTERS "GyYMLwWDdFEuaHkKhmsSzZX"
#define FIRST_MICROSECOND (-TICKS_AT_1970 / TICKS_PER_MICROSECOND)
#define END_MICROSECOND (TICKS_AT_10000 / TICKS_PER_MICROSECOND + FIRST_MICROSECOND)

enum { UNSET = -1, WEEK = 7, YEARS_BACK = 80, LONG_NAME = 4 };

// A run of one letter, or a byte of literal text if `count` is 0.
typedef struct {
    char letter;
    int count;
} pattern_step;

struct java_date_format {
    const datetime_culture *culture;
    const java_zone *zone;
    int earliest_year; // That two digits can mean.
    size_t count;
    pattern_step steps[];
};

weft_status java_date_format_new(const char *pattern, const char *locale, const java_zone *zone,
                                 java_date_format **out, weft_error *err) {
    g_autofree java_date_format *format =
        g_malloc0(sizeof *format + (strlen(pattern) + 1) * sizeof(pattern_step));
    TRY(datetime_find_culture(locale ? locale : "en-US", &format->culture, err));
    format->culture = datetime_culture_or_invariant(format->culture);
    format->zone = zone;
    format->earliest_year =
        datetime_split(datetime_from_microseconds(g_get_real_time()).ticks).year - YEARS_BACK;
    bool quoted = false;
    for (const char *next = pattern; *next; next++) {
        if (*next == '\'' && next[1] != '\'') {
            quoted = !quoted;
        } else if (quoted || !g_ascii_isalpha(*next)) {
            next += *next == '\'';
            format->steps[format->count++] = (pattern_step){*next, 0};
        } else if (strchr(LETTERS, *next)) {
            int count = (int)strspn(next, (char[]){*next, '\0'});
            format->steps[format->count++] = (pattern_step){*next, count};
            next += count - 1;
        } else {
            error_describe(err, WEFT_INVALID, "'%c' means nothing in the date format \"%s\"", *next,
                           pattern);
            return error_hint(err, "letters that stand for themselves go in quotes: \\'%c\\'",
                              *next);
        }
    }
    if (quoted) {
        return error_set(err, WEFT_INVALID, "a quote is never closed in the date format \"%s\"",
                         pattern);
    }
    *out = g_steal_pointer(&format);
    return WEFT_OK;
}

static bool is_numeric(pattern_step step) {
    bool is_month = step.letter == 'M' || step.letter == 'L';
    return step.count > 0 && (is_month ? step.count < 3 : !strchr("GEazZX", step.letter));
}

// Days count from 0001-01-01, a Monday. Weeks that start on Monday are numbered as ISO 8601 says.
static int64_t first_week_start(const datetime_culture *culture, int64_t first_day) {
    int64_t anchor = first_day + (culture->first_day_of_week == 1 ? 3 : 0);
    return anchor - (anchor + 1 - culture->first_day_of_week + WEEK) % WEEK;
}

static int64_t new_years_day(int64_t year) {
    year--;
    return year * 365 + year / 4 - year / 100 + year / 400;
}

static int week_of_year(const datetime_culture *culture, int64_t day, int *year) {
    ++*year;
    while (*year > 1 && first_week_start(culture, new_years_day(*year)) > day) {
        --*year;
    }
    return (int)((day - first_week_start(culture, new_years_day(*year))) / WEEK) + 1;
}

static int field_number(const datetime_culture *culture, const datetime_fields *time, char letter) {
    int64_t day = new_years_day(time->year) + time->day_of_year - 1;
    int year = time->year;
    switch (letter) {
    case 'y':
        return year;
    case 'Y':
        week_of_year(culture, day, &year);
        return year;
    case 'w':
        return week_of_year(culture, day, &year);
    case 'W':
        return (int)((day + WEEK - first_week_start(culture, day - time->day + 1)) / WEEK);
    case 'D':
        return time->day_of_year;
    case 'd':
        return time->day;
    case 'F':
        return (time->day - 1) / WEEK + 1;
    case 'u':
        return time->day_of_week ? time->day_of_week : WEEK;
    case 'H':
        return time->hour;
    case 'k':
        return time->hour ? time->hour : 24;
    case 'K':
        return time->hour % 12;
    case 'h':
        return (time->hour + 11) % 12 + 1;
    case 'm':
        return time->minute;
    case 's':
        return time->second;
    case 'S':
        return time->fraction / (int)(TICKS_PER_SECOND / 1000);
    default:
        return time->month;
    }
}

static void write_number(GString *out, int64_t value, int width) {
    char digits[sizeof "-9223372036854775808"];
    int length = (int)(number_print_integer(digits, value) - digits);
    for (int i = length; i < width; i++) {
        g_string_append_c(out, '0');
    }
    g_string_append_len(out, digits, length);
}

static void write_zone(GString *out, pattern_step step, int64_t minutes) {
    if (minutes == 0 && step.letter != 'Z') {
        bool is_long = step.count >= LONG_NAME;
        g_string_append(out, step.letter == 'X' ? "Z"
                             : is_long          ? "Coordinated Universal Time"
                                                : "UTC");
        return;
    }
    g_string_append(out, step.letter == 'z' ? "GMT" : "");
    g_string_append_c(out, minutes < 0 ? '-' : '+');
    write_number(out, llabs(minutes) / 60, 2);
    if (step.letter != 'X' || step.count > 1) {
        bool has_colon = step.letter == 'z' || (step.letter == 'X' && step.count > 2);
        write_number(g_string_append(out, has_colon ? ":" : ""), llabs(minutes) % 60, 2);
    }
}

static const char *field_name(const datetime_culture *culture, const datetime_fields *time,
                              pattern_step step) {
    bool is_long = step.count >= LONG_NAME;
    const char *const *months = step.letter == 'M' ? culture->months_after_day : culture->months;
    return step.letter == 'G'   ? "AD"
           : step.letter == 'a' ? culture->day_halves[time->hour / 12]
           : step.letter == 'E' ? (is_long ? culture->days : culture->short_days)[time->day_of_week]
                                : (is_long ? months : culture->short_months)[time->month - 1];
}

bool java_date_write(GString *out, const java_date_format *format, int64_t microseconds) {
    int64_t local = java_zone_to_local(format->zone, microseconds);
    if (local < FIRST_MICROSECOND || local >= END_MICROSECOND) {
        return false;
    }
    datetime_fields time = datetime_split(datetime_from_microseconds(local).ticks);
    for (size_t i = 0; i < format->count; i++) {
        pattern_step step = format->steps[i];
        if (step.count == 0) {
            g_string_append_c(out, step.letter);
        } else if (is_numeric(step)) {
            int value = field_number(format->culture, &time, step.letter);
            bool is_short_year = step.count == 2 && g_ascii_tolower(step.letter) == 'y';
            write_number(out, is_short_year ? value % 100 : value, step.count);
        } else if (strchr("zZX", step.letter)) {
            write_zone(out, step, (local - microseconds) / G_TIME_SPAN_MINUTE);
        } else {
            g_string_append(out, field_name(format->culture, &time, step));
        }
    }
    return true;
}

typedef struct {
    const char *next;
    const char *end;
    int values[sizeof LETTERS]; // In the order of the letters.
    bool has_offset;
    int offset_minutes;
} date_reader;

#define VALUE(reader, letter) ((reader)->values[strchr(LETTERS, letter) - LETTERS])

// Returns how many digits it read.
static int read_digits(date_reader *reader, int most, int *out) {
    int count = 0;
    for (*out = 0; count < most && reader->next < reader->end && g_ascii_isdigit(*reader->next);
         count++) {
        *out = MIN(*out, G_MAXINT / 10 - 1) * 10 + (*reader->next++ - '0');
    }
    return count;
}

// In any case. Returns the length that matches, or 0.
static size_t match_word(const date_reader *reader, const char *word) {
    const char *next = reader->next;
    for (; word && *word; word = g_utf8_next_char(word), next = g_utf8_next_char(next)) {
        if (next >= reader->end ||
            g_unichar_tolower(g_utf8_get_char(next)) != g_unichar_tolower(g_utf8_get_char(word))) {
            return 0;
        }
    }
    return (size_t)(next - reader->next);
}

static bool take_word(date_reader *reader, const char *word) {
    size_t length = match_word(reader, word);
    reader->next += length;
    return length > 0;
}

// The index of the longest name that stands here, in any of the lists, which end in NULL.
static bool read_name(date_reader *reader, const char *const *const *lists, int count, int *out) {
    size_t longest = 0;
    for (; *lists; lists++) {
        for (int i = 0; i < count; i++) {
            size_t length = match_word(reader, (*lists)[i]);
            *out = length > longest ? i : *out;
            longest = MAX(longest, length);
        }
    }
    reader->next += longest;
    return longest > 0;
}

static bool read_offset(date_reader *reader, int hour_digits, bool colon, bool has_minutes) {
    int sign = take_word(reader, "-") ? -1 : take_word(reader, "+");
    int hours = 0;
    int minutes = 0;
    bool found = sign && read_digits(reader, 2, &hours) >= hour_digits &&
                 (!colon || take_word(reader, ":")) &&
                 (!has_minutes || read_digits(reader, 2, &minutes) == 2);
    reader->offset_minutes = sign * (hours * 60 + minutes);
    return found && hours < 24 && minutes < 60;
}

static bool read_zone(date_reader *reader, pattern_step step) {
    static const struct {
        const char *name;
        int minutes;
    } names[] = {
        {"UTC", 0},    {"EST", -300}, {"EDT", -240}, {"CST", -360}, {"CDT", -300}, {"MST", -420},
        {"MDT", -360}, {"PST", -480}, {"PDT", -420}, {"CET", 60},   {"CEST", 120}, {"BST", 60},
        {"EET", 120},  {"EEST", 180}, {"IST", 330},  {"JST", 540},  {"AEST", 600}, {"AEDT", 660},
    };
    reader->has_offset = true;
    if (step.letter == 'X') {
        return take_word(reader, "Z") || read_offset(reader, 2, step.count > 2, step.count > 1);
    }
    if (take_word(reader, "GMT")) {
        return !(match_word(reader, "+") || match_word(reader, "-")) ||
               read_offset(reader, 1, true, true);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if (take_word(reader, names[i].name)) {
            reader->offset_minutes = names[i].minutes;
            return true;
        }
    }
    return read_offset(reader, 2, false, true);
}

static bool read_text_field(date_reader *reader, const datetime_culture *culture,
                            pattern_step step) {
    typedef const char *const *name_list;
    if (step.letter == 'G') {
        return take_word(reader, "AD");
    }
    if (step.letter == 'a') {
        return read_name(reader, (name_list[]){culture->day_halves, NULL}, 2, &VALUE(reader, 'a'));
    }
    if (step.letter == 'E') {
        name_list days[] = {culture->days, culture->short_days, NULL};
        return read_name(reader, days, WEEK, &VALUE(reader, 'E'));
    }
    if (step.letter != 'M' && step.letter != 'L') {
        return read_zone(reader, step);
    }
    name_list months[] = {culture->months, culture->months_after_day, culture->short_months,
                          culture->other_short_months, NULL};
    bool found = read_name(reader, months, 12, &VALUE(reader, 'M'));
    VALUE(reader, 'M')++;
    return found;
}

// A number takes all the digits that stand there, unless another number follows at once.
static bool read_step(date_reader *reader, const java_date_format *format, size_t index) {
    pattern_step step = format->steps[index];
    if (step.count == 0) {
        bool found = reader->next < reader->end && *reader->next == step.letter;
        reader->next += found;
        return found;
    }
    const char *start = reader->next;
    while (reader->next < reader->end && (*reader->next == ' ' || *reader->next == '\t')) {
        reader->next++;
    }
    if (!is_numeric(step)) {
        return read_text_field(reader, format->culture, step);
    }
    bool is_bounded = is_numeric(format->steps[index + 1]);
    int *value = &VALUE(reader, step.letter == 'L' ? 'M' : step.letter);
    int most = is_bounded ? step.count - (int)(reader->next - start) : G_MAXINT;
    int digits = read_digits(reader, most, value);
    if (g_ascii_tolower(step.letter) == 'y' && step.count <= 2 && digits == 2) {
        *value = format->earliest_year + (*value + 100 - format->earliest_year % 100) % 100;
    }
    return digits > 0;
}

static int value_or(int value, int fallback) {
    return value == UNSET ? fallback : value;
}

static bool agrees(int value, int actual) {
    return value == UNSET || value == actual;
}

static bool join_day(date_reader *reader, const datetime_culture *culture, int64_t *ticks) {
    int weekday = VALUE(reader, 'u') == UNSET ? VALUE(reader, 'E') : VALUE(reader, 'u') % WEEK;
    datetime_fields date = {value_or(VALUE(reader, 'Y'), value_or(VALUE(reader, 'y'), 1970)),
                            value_or(VALUE(reader, 'M'), 1), value_or(VALUE(reader, 'd'), 1)};
    if (!datetime_join(&date, ticks)) {
        return false;
    }
    int64_t day = new_years_day(date.year);
    if (VALUE(reader, 'Y') != UNSET || (VALUE(reader, 'w') != UNSET && VALUE(reader, 'd') < 0)) {
        int64_t weeks = value_or(VALUE(reader, 'w'), 1) - 1;
        int first = culture->first_day_of_week;
        day = first_week_start(culture, day) + (value_or(weekday, first) - first + WEEK) % WEEK;
        *ticks = (day + CLAMP(weeks, 0, 52) * WEEK) * TICKS_PER_DAY;
        return weeks >= 0 && weeks <= 52;
    }
    if (VALUE(reader, 'D') != UNSET) {
        day += VALUE(reader, 'D') - 1;
        if (VALUE(reader, 'D') == 0 || day >= new_years_day(date.year + 1)) {
            return false;
        }
        *ticks = day * TICKS_PER_DAY;
    } else if (weekday == UNSET || VALUE(reader, 'd') == UNSET) {
        return true;
    }
    date = datetime_split(*ticks);
    return agrees(VALUE(reader, 'M'), date.month) && agrees(VALUE(reader, 'd'), date.day) &&
           agrees(weekday, date.day_of_week);
}

static bool join_time(date_reader *reader, int64_t *microseconds) {
    int clock_hour = VALUE(reader, 'h');
    int day_hour = VALUE(reader, 'k');
    if (clock_hour == 0 || clock_hour > 12 || day_hour == 0 || day_hour > 24 ||
        VALUE(reader, 'K') > 11) {
        return false;
    }
    int hour = value_or(clock_hour, value_or(VALUE(reader, 'K'), 0)) % 12 +
               12 * value_or(VALUE(reader, 'a'), 0);
    hour = value_or(VALUE(reader, 'H'), value_or(day_hour, hour) % 24);
    int minute = value_or(VALUE(reader, 'm'), 0);
    int second = value_or(VALUE(reader, 's'), 0);
    int millisecond = value_or(VALUE(reader, 'S'), 0);
    *microseconds = hour * G_TIME_SPAN_HOUR + minute * G_TIME_SPAN_MINUTE +
                    second * G_TIME_SPAN_SECOND + millisecond * G_TIME_SPAN_MILLISECOND;
    return hour < 24 && minute < 60 && second < 60 && millisecond < 1000 &&
           agrees(VALUE(reader, 'a'), hour / 12);
}

bool java_date_parse(const java_date_format *format, byte_span text, int64_t *microseconds) {
    date_reader reader = {text.data, text.data + text.length};
    memset(reader.values, UNSET, sizeof reader.values);
    for (size_t i = 0; i < format->count; i++) {
        if (!read_step(&reader, format, i)) {
            return false;
        }
    }
    int64_t ticks = 0;
    int64_t time = 0;
    if (!join_day(&reader, format->culture, &ticks) || !join_time(&reader, &time)) {
        return false;
    }
    int64_t local = ticks / TICKS_PER_MICROSECOND + FIRST_MICROSECOND + time;
    *microseconds = reader.has_offset ? local - reader.offset_minutes * G_TIME_SPAN_MINUTE
                                      : java_zone_to_utc(format->zone, local);
    return reader.next > text.data;
}
