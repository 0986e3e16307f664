// Instants, which are microseconds since 1970 in UTC, as the services write them.
#pragma once
#include "base/json.h"

// Such as 2026-03-01T02:30:00.0000000Z; NULL outside years 1 to 9999. The caller frees it.
char *instant_text(int64_t time);
// Sets a member to that text.
void instant_set(json_object *object, const char *name, int64_t time);
// Reads ISO 8601: a date, or a date and a time. Without an offset it is in `zone`, or with NULL in
// UTC.
bool instant_parse(const char *text, GTimeZone *zone, int64_t *time);

// When a zone's clocks show `reading`, which counts microseconds as if they showed UTC. A reading
// that occurs twice gives both, in order. One that the clocks skip gives 0, and in times[0] the
// instant that it would have been had they not changed.
int instant_find(GTimeZone *zone, int64_t reading, int64_t times[2]);
// What the zone's clocks show at an instant, counted in the same way.
int64_t instant_reading(GTimeZone *zone, int64_t time);
// A zone by its Windows or IANA name, with the rules of the system's tzdata.
MUST_USE weft_status instant_find_zone(const char *name, GTimeZone **out, weft_error *err);
