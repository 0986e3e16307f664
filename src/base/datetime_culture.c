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

static datetime_culture *read_culture(const char *language_tag) {
    g_autofree char *locale = g_strconcat(language_tag, "@calendar=gregorian", NULL);
    datetime_culture *culture = g_new0(datetime_culture, 1);
    UErrorCode status = U_ZERO_ERROR;
    UDateFormat *format = udat_open(UDAT_SHORT, UDAT_SHORT, locale, u"UTC", -1, NULL, 0, &status);
    read_names(format, UDAT_STANDALONE_MONTHS, 0, 12, culture->months);
    read_names(format, UDAT_MONTHS, 0, 12, culture->months_after_day);
    read_names(format, UDAT_SHORT_MONTHS, 0, 12, culture->short_months);
    read_names(format, UDAT_STANDALONE_WEEKDAYS, UCAL_SUNDAY, 7, culture->days);
    read_names(format, UDAT_SHORT_WEEKDAYS, UCAL_SUNDAY, 7, culture->short_days);
    read_names(format, UDAT_AM_PMS, 0, 2, culture->day_halves);
    read_names(format, UDAT_ERAS, 1, 1, &culture->era);
    culture->first_day_of_week =
        ucal_getAttribute(udat_getCalendar(format), UCAL_FIRST_DAY_OF_WEEK) - UCAL_SUNDAY;
    udat_close(format);

    const char *date = styled_pattern(locale, UDAT_NONE, UDAT_SHORT);
    const char *long_date = styled_pattern(locale, UDAT_NONE, UDAT_FULL);
    const char *time = styled_pattern(locale, UDAT_SHORT, UDAT_NONE);
    const char *long_time = styled_pattern(locale, UDAT_MEDIUM, UDAT_NONE);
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
