// Windows time zones, by ICU's rules for the place that stands for each.
#include "base/datetime_private.h"

#include <unicode/ucal.h>
#include <unicode/uchar.h>
#include <unicode/ustring.h>

enum { LONGEST_NAME = 64, TICKS_PER_MILLISECOND = 10000 };

struct datetime_zone {
    GMutex lock; // Asking a calendar changes it.
    UCalendar *calendar;
};

// Microsoft's docs tell users to try a zone's name without its punctuation.
static bool is_same_name(const UChar *left, const UChar *right) {
    for (;; left++, right++) {
        left += u_strspn(left, u".()");
        right += u_strspn(right, u".()");
        if (!*left || u_tolower(*left) != u_tolower(*right)) {
            return *left == *right;
        }
    }
}

// ICU matches a Windows name exactly. This finds its spelling, which takes a few milliseconds.
static bool correct_spelling(UChar *windows_name) {
    UErrorCode status = U_ZERO_ERROR;
    UEnumeration *places = ucal_openTimeZones(&status);
    bool found = false;
    for (const UChar *place = NULL; !found && (place = uenum_unext(places, NULL, &status));) {
        UChar name[LONGEST_NAME] = {0};
        UErrorCode unmapped = U_ZERO_ERROR;
        found = ucal_getWindowsTimeZoneID(place, -1, name, LONGEST_NAME - 1, &unmapped) > 0 &&
                is_same_name(name, windows_name);
        if (found) {
            u_strcpy(windows_name, name);
        }
    }
    uenum_close(places);
    return found;
}

static UCalendar *open_calendar(const UChar *windows_name) {
    UChar place[LONGEST_NAME];
    UErrorCode status = U_ZERO_ERROR;
    int32_t length =
        ucal_getTimeZoneIDForWindowsID(windows_name, -1, NULL, place, LONGEST_NAME, &status);
    return length > 0 ? ucal_open(place, length, "", UCAL_GREGORIAN, &status) : NULL;
}

weft_status datetime_find_zone(const char *name, datetime_zone **out, weft_error *err) {
    static GMutex lock;
    static GData *zones;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    *out = g_datalist_get_data(&zones, name);
    if (*out) {
        return WEFT_OK;
    }
    UChar windows_name[LONGEST_NAME] = {0};
    UErrorCode status = U_ZERO_ERROR;
    u_strFromUTF8(windows_name, LONGEST_NAME - 1, NULL, name, -1, &status);
    UCalendar *calendar = open_calendar(windows_name);
    if (!calendar && correct_spelling(windows_name)) {
        calendar = open_calendar(windows_name);
    }
    if (!calendar) {
        return error_set(err, WEFT_INVALID,
                         "'%s' is not a Windows time zone such as 'Pacific Standard Time'", name);
    }
    *out = g_new0(datetime_zone, 1);
    (*out)->calendar = calendar;
    g_datalist_set_data(&zones, name, *out);
    return WEFT_OK;
}

char *datetime_zone_place(const char *windows_name) {
    datetime_zone *zone = NULL;
    g_auto(weft_error) ignored = {0};
    if (datetime_find_zone(windows_name, &zone, &ignored) != WEFT_OK) {
        return NULL;
    }
    UChar place[LONGEST_NAME] = {0};
    UErrorCode status = U_ZERO_ERROR;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&zone->lock);
    ucal_getTimeZoneID(zone->calendar, place, LONGEST_NAME - 1, &status);
    return g_utf16_to_utf8(place, -1, NULL, NULL, NULL);
}

static void set_time(datetime_zone *zone, int64_t ticks, UErrorCode *status) {
    int64_t milliseconds = ticks / TICKS_PER_MILLISECOND - TICKS_AT_1970 / TICKS_PER_MILLISECOND;
    ucal_setMillis(zone->calendar, (UDate)milliseconds, status);
}

// Windows knows no local mean times, whose offsets have seconds.
static int64_t whole_minutes(int32_t milliseconds) {
    return milliseconds / 60000 * TICKS_PER_MINUTE;
}

int64_t datetime_zone_offset(datetime_zone *zone, int64_t utc_ticks) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&zone->lock);
    UErrorCode status = U_ZERO_ERROR;
    set_time(zone, utc_ticks, &status);
    return whole_minutes(ucal_get(zone->calendar, UCAL_ZONE_OFFSET, &status) +
                         ucal_get(zone->calendar, UCAL_DST_OFFSET, &status));
}

bool datetime_zone_local_offset(datetime_zone *zone, int64_t local_ticks, int64_t *offset) {
    int32_t standard = 0;
    int32_t saving = 0;
    UErrorCode status = U_ZERO_ERROR;
    g_mutex_lock(&zone->lock);
    set_time(zone, local_ticks, &status);
    ucal_getTimeZoneOffsetFromLocal(zone->calendar, UCAL_TZ_LOCAL_FORMER, UCAL_TZ_LOCAL_LATTER,
                                    &standard, &saving, &status);
    g_mutex_unlock(&zone->lock);
    *offset = whole_minutes(standard + saving);
    return datetime_zone_offset(zone, local_ticks - *offset) == *offset;
}
