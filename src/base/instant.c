#include "base/instant.h"

#include "base/datetime.h"
#include "base/datetime_private.h"

#include <string.h>

char *instant_text(int64_t time) {
    GString *text = g_string_new(NULL);
    g_auto(weft_error) ignored = {0};
    weft_status status =
        datetime_format(text, datetime_from_microseconds(time), "o", NULL, &ignored);
    return g_string_free(text, status != WEFT_OK);
}

void instant_set(json_object *object, const char *name, int64_t time) {
    g_autofree char *text = instant_text(time);
    json_set_text(object, name, text);
}

// RFC 3339 allows larger offsets than .NET does, and leap seconds.
static bool parse_internet_time(const char *text, int64_t *time) {
    g_autofree char *upper = g_ascii_strup(text, -1);
    g_autoptr(GDateTime) value = g_date_time_new_from_iso8601(upper, NULL);
    if (value) {
        *time = g_date_time_to_unix(value) * G_USEC_PER_SEC + g_date_time_get_microsecond(value);
    }
    return value;
}

bool instant_parse(const char *text, GTimeZone *zone, int64_t *time) {
    // So that an instant has a date in every zone.
    const int64_t margin = 2 * TICKS_PER_DAY;
    const int64_t first = (margin - TICKS_AT_1970) / TICKS_PER_MICROSECOND;
    const int64_t last = (TICKS_AT_10000 - margin - TICKS_AT_1970) / TICKS_PER_MICROSECOND;
    // .NET would also read 03/04/2026, which means two different days to two readers.
    if (strspn(text, G_CSET_DIGITS) != 4 || text[4] != '-') {
        return false;
    }
    datetime value;
    int64_t times[2] = {0};
    if (datetime_parse(text, strlen(text), NULL, NULL, &value)) {
        times[0] = datetime_to_microseconds(value);
        if (zone && value.kind == DATETIME_UNSPECIFIED) {
            instant_find(zone, times[0], times);
        }
    } else if (!parse_internet_time(text, times)) {
        return false;
    }
    *time = CLAMP(times[0], first, last);
    return true;
}

static int64_t offset_at(GTimeZone *zone, int64_t time) {
    int interval = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, time / G_USEC_PER_SEC);
    return g_time_zone_get_offset(zone, interval) * G_TIME_SPAN_SECOND;
}

int64_t instant_reading(GTimeZone *zone, int64_t time) {
    return time + offset_at(zone, time);
}

int instant_find(GTimeZone *zone, int64_t reading, int64_t times[2]) {
    int64_t before = reading - offset_at(zone, reading - G_TIME_SPAN_DAY);
    int64_t after = reading - offset_at(zone, reading + G_TIME_SPAN_DAY);
    int count = 0;
    times[0] = before;
    if (instant_reading(zone, before) == reading) {
        count++;
    }
    if (after != before && instant_reading(zone, after) == reading) {
        times[count++] = after;
    }
    return count;
}

weft_status instant_find_zone(const char *name, GTimeZone **out, weft_error *err) {
    g_autofree char *trimmed = g_strstrip(g_strdup(name));
    g_autofree char *place = NULL;
    // GLib would also take a path, or a POSIX rule whose sign is the opposite of what people mean.
    if (g_ascii_strcasecmp(trimmed, "UTC") == 0) {
        place = g_strdup("UTC");
    } else if (g_ascii_isalpha(*trimmed) && strchr(trimmed, '/') && !strchr(trimmed, '.')) {
        place = g_strdup(trimmed);
    } else {
        place = datetime_zone_place(trimmed);
    }
    *out = place ? g_time_zone_new_identifier(place) : NULL;
    if (*out) {
        return WEFT_OK;
    }
    return error_set(err, WEFT_INVALID,
                     "'%s' is not a time zone such as 'Pacific Standard Time' or 'Europe/Paris'",
                     name);
}
