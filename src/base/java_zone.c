// Java's time zones. ICU's rules are unrolled into a table, which threads search without a lock.
#include "base/java.h"

#include <string.h>
#include <unicode/ucal.h>
#include <unicode/ustring.h>

enum { LONGEST_NAME = 64 };

// The calendar repeats after 400 years, and so do the rules that are in force at the table's end.
#define CYCLE (INT64_C(146097) * G_TIME_SPAN_DAY)
#define TABLE_END (INT64_C(47482) * G_TIME_SPAN_DAY + CYCLE) // The year 2500.
#define TABLE_START (-5 * CYCLE)

typedef struct {
    int64_t start;
    int64_t offset;
} zone_period;

struct java_zone {
    GArray *periods;
};

static bool find_place(const char *name, UChar *place) {
    const char *offset = g_str_has_prefix(name, "UTC") ? name + 3 : name;
    g_autofree char *id =
        *offset == '+' || *offset == '-' ? g_strconcat("GMT", offset, NULL) : g_strdup(name);
    UChar given[LONGEST_NAME] = {0};
    UErrorCode status = U_ZERO_ERROR;
    u_strFromUTF8(given, LONGEST_NAME - 1, NULL, id, -1, &status);
    if (U_FAILURE(status) || !*given) {
        return false;
    }
    if (ucal_getCanonicalTimeZoneID(given, -1, place, LONGEST_NAME - 1, NULL, &status) > 0) {
        return true;
    }
    status = U_ZERO_ERROR;
    return ucal_getTimeZoneIDForWindowsID(given, -1, NULL, place, LONGEST_NAME - 1, &status) > 0;
}

static java_zone *read_zone(const UChar *place) {
    java_zone *zone = g_new(java_zone, 1);
    zone->periods = g_array_new(false, false, sizeof(zone_period));
    UErrorCode status = U_ZERO_ERROR;
    UCalendar *calendar = ucal_open(place, -1, "", UCAL_GREGORIAN, &status);
    UDate time = (UDate)TABLE_START / G_TIME_SPAN_MILLISECOND;
    do {
        ucal_setMillis(calendar, time, &status);
        int64_t offset = ucal_get(calendar, UCAL_ZONE_OFFSET, &status) +
                         ucal_get(calendar, UCAL_DST_OFFSET, &status);
        zone_period period = {(int64_t)time * G_TIME_SPAN_MILLISECOND,
                              offset * G_TIME_SPAN_MILLISECOND};
        g_array_append_val(zone->periods, period);
    } while (ucal_getTimeZoneTransitionDate(calendar, UCAL_TZ_TRANSITION_NEXT, &time, &status) &&
             (int64_t)time * G_TIME_SPAN_MILLISECOND < TABLE_END);
    ucal_close(calendar);
    return zone;
}

weft_status java_find_zone(const char *name, const java_zone **out, weft_error *err) {
    *out = NULL;
    if (!g_ascii_strcasecmp(name, "UTC") || !g_ascii_strcasecmp(name, "GMT") ||
        !strcmp(name, "Z")) {
        return WEFT_OK;
    }
    static GMutex lock;
    static GData *zones;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    java_zone *zone = g_datalist_get_data(&zones, name);
    UChar place[LONGEST_NAME] = {0};
    if (!zone && !find_place(name, place)) {
        return error_set(err, WEFT_INVALID,
                         "'%s' is not a time zone such as 'UTC', 'PST' or 'America/Cayman'", name);
    }
    if (!zone) {
        zone = read_zone(place);
        g_datalist_set_data(&zones, name, zone);
    }
    *out = zone;
    return WEFT_OK;
}

static int64_t offset_at(const java_zone *zone, int64_t utc) {
    const zone_period *periods = (const zone_period *)(void *)zone->periods->data;
    if (utc >= TABLE_END) {
        utc = TABLE_END - CYCLE + (utc - TABLE_END) % CYCLE;
    }
    size_t low = 0;
    for (size_t high = zone->periods->len; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(periods[middle].start <= utc ? &low : &high) = middle;
    }
    return periods[low].offset;
}

// Times at the very ends of the range wrap around, as Java's do.
static int64_t shift(int64_t time, int64_t by) {
    return (int64_t)((uint64_t)time + (uint64_t)by);
}

int64_t java_zone_to_local(const java_zone *zone, int64_t utc) {
    return zone ? shift(utc, offset_at(zone, utc)) : utc;
}

int64_t java_zone_to_utc(const java_zone *zone, int64_t local) {
    if (!zone) {
        return local;
    }
    int64_t before = offset_at(zone, shift(local, -G_TIME_SPAN_DAY));
    int64_t after = offset_at(zone, shift(local, -before));
    return shift(local, offset_at(zone, shift(local, -after)) == after ? -after : -before);
}
