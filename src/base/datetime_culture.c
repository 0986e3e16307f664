// Cultures. The invariant one and en-US are constants; any other is read from ICU when first named.
#include "base/datetime_private.h"

#include <string.h>
#include <unicode/udat.h>
#include <unicode/udatpg.h>
#include <unicode/ustring.h>

enum { LONGEST_TEXT = 128 };

#define ENGLISH_MONTHS                                                                             \
    {"January", "February", "March",     "April",   "May",      "June",                            \
     "July",    "August",   "September", "October", "November", "December"}
#define ENGLISH_NAMES                                                                              \
    .months = ENGLISH_MONTHS, .months_after_day = ENGLISH_MONTHS,                                  \
    .short_months = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",                                     \
                     "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"},                                    \
    .days = {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"},        \
    .short_days = {"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"}, .day_halves = {"AM", "PM"},   \
    .era = "A.D.", .date_separator = "/", .time_separator = ":"

static const datetime_culture invariant = {
    ENGLISH_NAMES,
    .patterns = {"MM/dd/yyyy", "dddd, dd MMMM yyyy", "HH:mm", "HH:mm:ss", "MMMM dd", "yyyy MMMM",
                 "dddd, dd MMMM yyyy HH:mm", "dddd, dd MMMM yyyy HH:mm:ss", "MM/dd/yyyy HH:mm",
                 "MM/dd/yyyy HH:mm:ss"},
};

static const datetime_culture american = {
    ENGLISH_NAMES,
    .patterns = {"M/d/yyyy", "dddd, MMMM d, yyyy", "h:mm tt", "h:mm:ss tt", "MMMM d", "MMMM yyyy",
                 "dddd, MMMM d, yyyy h:mm tt", "dddd, MMMM d, yyyy h:mm:ss tt", "M/d/yyyy h:mm tt",
                 "M/d/yyyy h:mm:ss tt"},
};

// Where the service's Windows differs from ICU, in the cultures most used. A culture takes the
// first row whose name begins its own, and perhaps the months of a later one.
typedef struct {
    const char *name;
    const char *patterns[4]; // The first of CULTURE_FORMATS.
    const char *short_months;
    const char *calendar;
} windows_culture;

static const windows_culture windows_cultures[] = {
    {"ar-SA",
     {"dd/MM/yy", "dd/MMMM/yyyy", "hh:mm tt", "hh:mm:ss tt"},
     .calendar = "islamic-umalqura"},
    {"cs-", {"dd.MM.yyyy", NULL, "H:mm", "H:mm:ss"}},
    {"da-",
     {"dd-MM-yyyy", "d. MMMM yyyy", "HH:mm", "HH:mm:ss"},
     "jan feb mar apr maj jun jul aug sep okt nov dec"},
    {"de-DE", {NULL}, "Jan Feb Mrz Apr Mai Jun Jul Aug Sep Okt Nov Dez"},
    {"en-AU", {"d/MM/yyyy", "dddd, d MMMM yyyy"}},
    {"en-GB", {NULL, "dd MMMM yyyy"}},
    {"en-IN", {"dd-MM-yyyy", "dd MMMM yyyy", "HH:mm", "HH:mm:ss"}},
    {"en-", {NULL}, "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"},
    {"es-ES", {"dd/MM/yyyy"}, "ene. feb. mar. abr. may. jun. jul. ago. sep. oct. nov. dic."},
    {"es-MX",
     {"dd/MM/yyyy", NULL, "hh:mm tt", "hh:mm:ss tt"},
     "ene. feb. mar. abr. may. jun. jul. ago. sep. oct. nov. dic."},
    {"fa-", .calendar = "persian"},
    {"fr-CA", {NULL, NULL, "HH:mm", "HH:mm:ss"}},
    {"ja-", {NULL, "yyyy'年'M'月'd'日'"}, "1 2 3 4 5 6 7 8 9 10 11 12"},
    {"ko-", {"yyyy-MM-dd"}, "1 2 3 4 5 6 7 8 9 10 11 12"},
    {"nl-NL", {"d-M-yyyy"}, "jan feb mrt apr mei jun jul aug sep okt nov dec"},
    {"pl-", {"dd.MM.yyyy"}},
    {"pt-", {NULL}, "jan fev mar abr mai jun jul ago set out nov dez"},
    {"ru-",
     {NULL, "d MMMM yyyy 'г.'", "H:mm", "H:mm:ss"},
     "янв фев мар апр май июн июл авг сен окт ноя дек"},
    {"sv-SE", {NULL, "'den 'd MMMM yyyy"}, "jan feb mar apr maj jun jul aug sep okt nov dec"},
    {"th-", .calendar = "buddhist"},
    {"zh-CN", {NULL, "yyyy'年'M'月'd'日'", "H:mm", "H:mm:ss"}},
};

static windows_culture find_windows_culture(const char *name) {
    windows_culture found = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(windows_cultures); i++) {
        const windows_culture *row = &windows_cultures[i];
        if (g_ascii_strncasecmp(name, row->name, strlen(row->name)) == 0) {
            found = found.name ? found : *row;
            found.short_months = found.short_months ? found.short_months : row->short_months;
        }
    }
    return found;
}

const datetime_culture *datetime_culture_or_invariant(const datetime_culture *culture) {
    return culture ? culture : &invariant;
}

int datetime_first_day_of_week(const datetime_culture *culture) {
    return datetime_culture_or_invariant(culture)->first_day_of_week;
}

// ICU sets times off with no-break spaces, where the service's Windows writes plain ones.
static char *text_from_icu(UChar *text, int32_t length) {
    length = CLAMP(length, 0, LONGEST_TEXT);
    for (int32_t i = 0; i < length; i++) {
        text[i] = text[i] == 0x202F || text[i] == 0xA0 ? ' ' : text[i];
    }
    return g_utf16_to_utf8(text, length, NULL, NULL, NULL);
}

static void read_names(const UDateFormat *format, UDateFormatSymbolType type, int first, int count,
                       const char **names) {
    for (int i = 0; i < count; i++) {
        UChar name[LONGEST_TEXT] = {0};
        UErrorCode status = U_ZERO_ERROR;
        int32_t length = udat_getSymbols(format, type, first + i, name, LONGEST_TEXT, &status);
        names[i] = text_from_icu(name, length);
    }
}

static const char *dotnet_specifier(char letter, size_t count) {
    switch (letter) {
    case 'y':
        return "yyyy";
    case 'E':
    case 'c':
        return count > 3 ? "dddd" : "ddd";
    case 'L':
        return &"MMMM"[4 - MIN(count, 4)];
    case 'a':
    case 'B':
        return "tt";
    case 'K':
        return "h";
    case 'G':
        return "g";
    default:
        return NULL;
    }
}

static char *dotnet_pattern(UChar *icu_pattern, int32_t length) {
    g_autofree char *source = text_from_icu(icu_pattern, length);
    GString *pattern = g_string_new(NULL);
    bool quoted = false;
    for (const char *next = source; *next;) {
        size_t count = *next == '\'' ? 1 : strspn(next, (char[]){*next, 0});
        quoted ^= *next == '\'';
        const char *specifier = quoted ? NULL : dotnet_specifier(*next, count);
        g_string_append_len(pattern, specifier ? specifier : next, specifier ? -1 : (gssize)count);
        next += count;
    }
    return g_string_free(pattern, FALSE);
}

static char *styled_pattern(const char *locale, UDateFormatStyle time, UDateFormatStyle date) {
    UChar pattern[LONGEST_TEXT] = {0};
    UErrorCode status = U_ZERO_ERROR;
    UDateFormat *format = udat_open(time, date, locale, u"UTC", -1, NULL, 0, &status);
    int32_t length = udat_toPattern(format, false, pattern, LONGEST_TEXT, &status);
    udat_close(format);
    return dotnet_pattern(pattern, length);
}

static char *best_pattern(const char *locale, const UChar *fields) {
    UChar pattern[LONGEST_TEXT] = {0};
    UErrorCode status = U_ZERO_ERROR;
    UDateTimePatternGenerator *generator = udatpg_open(locale, &status);
    int32_t length = udatpg_getBestPattern(generator, fields, -1, pattern, LONGEST_TEXT, &status);
    udatpg_close(generator);
    return dotnet_pattern(pattern, length);
}

// What stands between the first two of a pattern's fields.
static char *separator_in(const char *pattern, const char *fields) {
    pattern += strcspn(pattern, fields);
    pattern += strspn(pattern, fields);
    GString *separator = g_string_new_len(pattern, (gssize)strcspn(pattern, fields));
    g_string_replace(separator, "'", "", 0);
    return g_string_free(separator, FALSE);
}

static void read_all_names(const char *locale, const char *short_months,
                           datetime_culture *culture) {
    UErrorCode status = U_ZERO_ERROR;
    UDateFormat *format = udat_open(UDAT_SHORT, UDAT_SHORT, locale, u"UTC", -1, NULL, 0, &status);
    read_names(format, UDAT_STANDALONE_MONTHS, 0, 12, culture->months);
    read_names(format, UDAT_MONTHS, 0, 12, culture->months_after_day);
    read_names(format, UDAT_STANDALONE_SHORT_MONTHS, 0, 12, culture->other_short_months);
    read_names(format, UDAT_STANDALONE_WEEKDAYS, UCAL_SUNDAY, 7, culture->days);
    read_names(format, UDAT_STANDALONE_SHORT_WEEKDAYS, UCAL_SUNDAY, 7, culture->short_days);
    read_names(format, UDAT_AM_PMS, 0, 2, culture->day_halves);
    read_names(format, UDAT_ERAS, culture->calendar ? 0 : 1, 1, &culture->era);
    culture->first_day_of_week =
        ucal_getAttribute(udat_getCalendar(format), UCAL_FIRST_DAY_OF_WEEK) - UCAL_SUNDAY;
    udat_close(format);
    g_autofree char **own_months = short_months ? g_strsplit(short_months, " ", 12) : NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(culture->short_months); i++) {
        culture->short_months[i] = own_months ? own_months[i] : culture->other_short_months[i];
    }
    for (size_t i = 0; i < ARRAY_LENGTH(culture->day_halves); i++) {
        if (g_ascii_strcasecmp(culture->day_halves[i], invariant.day_halves[i]) == 0) {
            g_free((char *)culture->day_halves[i]);
            culture->day_halves[i] = invariant.day_halves[i]; // Windows has them in capitals.
        }
    }
}

static datetime_culture *read_culture(const char *language_tag) {
    windows_culture windows = find_windows_culture(language_tag);
    g_autofree char *locale = g_strconcat(
        language_tag, "@calendar=", windows.calendar ? windows.calendar : "gregorian", NULL);
    datetime_culture *culture = g_new0(datetime_culture, 1);
    culture->calendar = windows.calendar ? g_strdup(locale) : NULL;
    read_all_names(locale, windows.short_months, culture);

    const char *const *own = windows.patterns;
    const char *date = own[0] ? own[0] : styled_pattern(locale, UDAT_NONE, UDAT_SHORT);
    const char *long_date = own[1] ? own[1] : styled_pattern(locale, UDAT_NONE, UDAT_FULL);
    const char *time = own[2] ? own[2] : styled_pattern(locale, UDAT_SHORT, UDAT_NONE);
    const char *long_time = own[3] ? own[3] : styled_pattern(locale, UDAT_MEDIUM, UDAT_NONE);
    const char *patterns[] = {
        date,
        long_date,
        time,
        long_time,
        best_pattern(locale, u"MMMMd"),
        best_pattern(locale, u"yMMMM"),
        g_strconcat(long_date, " ", time, NULL),
        g_strconcat(long_date, " ", long_time, NULL),
        g_strconcat(date, " ", time, NULL),
        g_strconcat(date, " ", long_time, NULL),
    };
    memcpy(culture->patterns, patterns, sizeof patterns);
    culture->date_separator = separator_in(date, "dMy");
    culture->time_separator = separator_in(long_time, "Hhms");
    return culture;
}

static bool is_known_language(const char *name) {
    char language[ULOC_LANG_CAPACITY] = "";
    UErrorCode status = U_ZERO_ERROR;
    uloc_getLanguage(name, language, sizeof language - 1, &status);
    bool well_formed = strlen(name) < ULOC_FULLNAME_CAPACITY / 2 && !strpbrk(name, "@=;./ ");
    for (int32_t i = 0; well_formed && i < udat_countAvailable(); i++) {
        if (strcmp(udat_getAvailable(i), language) == 0) {
            return true;
        }
    }
    return false;
}

weft_status datetime_find_culture(const char *name, const datetime_culture **out, weft_error *err) {
    *out = NULL;
    if (!name || !*name) {
        return WEFT_OK;
    }
    if (g_ascii_strcasecmp(name, "en-US") == 0) {
        *out = &american;
        return WEFT_OK;
    }
    static GMutex lock;
    static GData *cultures;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    datetime_culture *culture = g_datalist_get_data(&cultures, name);
    if (!culture) {
        if (!is_known_language(name)) {
            return error_set(err, WEFT_INVALID, "'%s' is not a culture such as en-US or de-DE",
                             name);
        }
        culture = read_culture(name);
        g_datalist_set_data(&cultures, name, culture);
    }
    *out = culture;
    return WEFT_OK;
}

static UCalendar *open_calendar(const datetime_culture *culture, UErrorCode *status) {
    return ucal_open(u"UTC", -1, culture->calendar, UCAL_DEFAULT, status);
}

datetime_fields datetime_split_in(const datetime_culture *culture, int64_t ticks) {
    datetime_fields fields = datetime_split(ticks);
    if (culture->calendar) {
        UErrorCode status = U_ZERO_ERROR;
        UCalendar *calendar = open_calendar(culture, &status);
        int64_t days = ticks / TICKS_PER_DAY - TICKS_AT_1970 / TICKS_PER_DAY;
        ucal_setMillis(calendar, (double)days * U_MILLIS_PER_DAY, &status);
        fields.year = MAX(ucal_get(calendar, UCAL_YEAR, &status), 0);
        fields.month = CLAMP(ucal_get(calendar, UCAL_MONTH, &status), 0, 11) + 1;
        fields.day = ucal_get(calendar, UCAL_DATE, &status);
        ucal_close(calendar);
    }
    return fields;
}

bool datetime_join_in(const datetime_culture *culture, const datetime_fields *fields,
                      int64_t *ticks) {
    if (!culture->calendar) {
        return datetime_join(fields, ticks);
    }
    UErrorCode status = U_ZERO_ERROR;
    UCalendar *calendar = open_calendar(culture, &status);
    ucal_setAttribute(calendar, UCAL_LENIENT, false);
    ucal_clear(calendar);
    ucal_setDate(calendar, fields->year, fields->month - 1, fields->day, &status);
    int64_t days = (int64_t)(ucal_getMillis(calendar, &status) / U_MILLIS_PER_DAY);
    ucal_close(calendar);
    datetime_fields clock = {
        1970, 1, 1, fields->hour, fields->minute, fields->second, fields->fraction};
    datetime value = {0};
    bool exists = U_SUCCESS(status) && datetime_join(&clock, &value.ticks) &&
                  datetime_add(&value, days, TICKS_PER_DAY);
    *ticks = value.ticks;
    return exists;
}
