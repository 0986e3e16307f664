// Dates, numbers and regular expressions as Java reads and writes them. Whatever is made here
// never changes, and is safe from any thread.
#pragma once
#include "base/number.h"

// A zone by Java's name ("America/Cayman", "PST", "GMT+2", "+05:30") or by Windows's. It lives as
// long as the process. NULL is UTC. Times are in microseconds since 1970.
typedef struct java_zone java_zone;
MUST_USE weft_status java_find_zone(const char *name, const java_zone **out, weft_error *err);
int64_t java_zone_to_local(const java_zone *zone, int64_t utc);
// A time that occurs twice is the earlier one, and one that the clocks skip moves forward.
int64_t java_zone_to_utc(const java_zone *zone, int64_t local);

// A SimpleDateFormat that is not lenient, for years 1 to 9999 of the proleptic calendar.
// `locale` may be NULL. Free it with g_free.
typedef struct java_date_format java_date_format;
MUST_USE weft_status java_date_format_new(const char *pattern, const char *locale,
                                          const java_zone *zone, java_date_format **out,
                                          weft_error *err);
// As in Java, text may go on after the pattern has ended.
bool java_date_parse(const java_date_format *format, byte_span text, int64_t *microseconds);
bool java_date_write(GString *out, const java_date_format *format, int64_t microseconds);

// A DecimalFormat. `locale` may be NULL.
typedef struct java_number_format java_number_format;
MUST_USE weft_status java_number_format_new(const char *pattern, const char *locale,
                                            java_number_format **out, weft_error *err);
void java_number_format_free(java_number_format *format);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(java_number_format, java_number_format_free)
bool java_number_parse(const java_number_format *format, byte_span text, exact_number *out);
void java_number_write_exact(GString *out, const java_number_format *format, exact_number value);
void java_number_write_real(GString *out, const java_number_format *format, double value);
// As Double.toString and Float.toString.
void java_write_real(GString *out, double value, bool single);

// At a backslash. Each returns the length of the escape, or 0 if there is none. The first reads
// only \uXXXX, or a surrogate pair of them.
size_t java_read_code_point(const char *text, gunichar *out);
size_t java_append_escape(GString *out, const char *text);

enum { JAVA_REGEX_MOST_GROUPS = 99 };

typedef struct java_regex java_regex;
MUST_USE weft_status java_regex_new(byte_span pattern, java_regex **out, weft_error *err);
void java_regex_free(java_regex *regex);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(java_regex, java_regex_free)
size_t java_regex_group_count(const java_regex *regex);

// Starts as {regex, text}, where the text is valid UTF-8.
typedef struct {
    const java_regex *regex;
    byte_span text;
    size_t next;
    const size_t *bounds; // Valid until this thread's next search.
} java_matcher;

// As Matcher.find. Fails with WEFT_LIMIT where a search takes too many steps.
MUST_USE weft_status java_matcher_find(java_matcher *matcher, bool *found, weft_error *err);
// Empty for a group that took no part, or that the pattern lacks.
byte_span java_matcher_group(const java_matcher *matcher, size_t group);
// Appends a replacement, in which $1 and ${name} are groups and a backslash escapes.
MUST_USE weft_status java_matcher_expand(const java_matcher *matcher, byte_span replacement,
                                         GString *out, weft_error *err);
