// Values from one type to another, and to text. The one conversion for every route and format.
#pragma once
#include "base/batch.h"
#include "base/json.h"

// Compiled settings: culture, date formats and how much may be lost. Read-only once made.
typedef struct convert_rules convert_rules;

// `settings` has the members of Copy's typeConversionSettings: allowDataTruncation (false if
// absent), treatBooleanAsNumber, culture, dateFormat, dateTimeFormat, dateTimeOffsetFormat and
// timeSpanFormat. Wherever rules are taken, NULL means: invariant culture, and nothing may be lost.
MUST_USE weft_status convert_rules_new(const json_object *settings, convert_rules **out,
                                       weft_error *err);
void convert_rules_free(convert_rules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(convert_rules, convert_rules_free)

bool convert_uses_decimal_comma(const convert_rules *rules);

// Whether any value of `from` could convert. Struct members match by name, in any case.
bool convert_is_possible(const data_field *from, const data_field *to);

// Converts a column, borrowing from it where it can. A row that does not convert becomes null and
// gets a 1 in `failed`, which has a byte for each row and is not cleared. Returns how many failed.
size_t convert_column(const column_vector *from, const data_field *to, const convert_rules *rules,
                      arena *memory, column_vector *out, uint8_t *failed);
// Says why a row failed: the column, the value and the type. Always WEFT_TYPE.
weft_status convert_explain(const column_vector *from, size_t row, const data_field *to,
                            const convert_rules *rules, weft_error *err);
// convert_column for callers that want the first failure as an error.
MUST_USE weft_status convert_column_or_fail(const column_vector *from, const data_field *to,
                                            const convert_rules *rules, arena *memory,
                                            column_vector *out, weft_error *err);

// Converts text in its plainest form, from `row` on, into `out`. Returns the first row that is
// written in another way, or else the column's length.
size_t convert_plain_text(const column_vector *from, size_t row, column_vector *out);

// The type that holds `text` undamaged: boolean, long, double, date, either timestamp, or string.
// Text is more than its number when it has a leading zero, a plus sign, spaces or too many digits.
type_kind convert_guess_kind(byte_span text);
// The type that may hold the values of both. TYPE_NULL stands for no value.
type_kind convert_common_kind(type_kind left, type_kind right);
// Converts text to a type that was guessed. Stops at the first row that the type would damage and
// returns its index, or else the column's length.
size_t convert_to_guessed(const column_vector *from, const data_field *to, arena *memory,
                          column_vector *out);

// Without the white space around it.
byte_span convert_trim(byte_span text);

// A date, or a date and a time, as ISO 8601 has them, or with a space between the two.
typedef struct {
    int64_t microseconds; // In UTC if there is a zone.
    bool has_time;
    bool has_zone;
    int lost_digits; // How far past the microseconds the last digit lies that is not zero.
} iso_moment;

bool calendar_read_moment(byte_span text, iso_moment *out);

enum { CONVERT_LONGEST_PRINT = 48 };
// convert_write_text for a value that is not null, a string, binary or nested. `out` must have
// room for CONVERT_LONGEST_PRINT bytes. Returns the end of the text.
char *convert_print(char *out, const column_vector *column, size_t row);
// Appends a value as invariant text that converts back to the same value; nothing for null.
// Dates are ISO 8601 and binary is Base64. Nested values are JSON, and do not convert back.
void convert_write_text(GString *out, const column_vector *column, size_t row);
// Appends a value as JSON. Numbers keep all their digits.
void convert_write_json(GString *out, const column_vector *column, size_t row);
// A row as a JSON object, as Lookup and Script give it.
json_object *convert_row_to_json(const record_batch *batch, size_t row);
