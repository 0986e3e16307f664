// JSON as T-SQL sees it: text, in which values keep their spelling and keys may repeat.
#pragma once
#include "base/batch.h"

typedef enum {
    // In the order of OPENJSON's `type` column.
    JSON_TEXT_NULL,
    JSON_TEXT_STRING,
    JSON_TEXT_NUMBER,
    JSON_TEXT_BOOLEAN,
    JSON_TEXT_ARRAY,
    JSON_TEXT_OBJECT,
} json_text_kind;

// Of a value that has been found.
json_text_kind json_text_kind_of(byte_span value);
// Gives the one value that `text` holds, without the space around it, or fails with 13609.
MUST_USE weft_status json_text_check(byte_span text, byte_span *out, weft_error *err);
// The value at a path such as `strict $.a[0]."b c"` in an object or an array. out->data is NULL if
// a lax path leads nowhere. `is_strict` may be NULL.
MUST_USE weft_status json_text_find(byte_span text, byte_span path, byte_span *out, bool *is_strict,
                                    weft_error *err);

// Walks an object or an array that has been found. Start it as {container}.
typedef struct {
    byte_span container;
    byte_span key; // With its quotes; empty in an array.
    byte_span value;
    size_t index; // From 0.
} json_text_cursor;
bool json_text_next(json_text_cursor *cursor);

// A string without its quotes and escapes; any other value as it stands.
byte_span json_text_unquote(byte_span value, arena *memory);
// Appends text with the escapes of FOR JSON, and the same between quotes.
void json_text_write_escaped(GString *out, byte_span text);
void json_text_write_string(GString *out, byte_span text);

typedef struct {
    bool is_strict, appends;
    bool has_steps;
    byte_span parent;       // What the last step is taken in; its data is NULL if there is none.
    byte_span key;          // The last step's, unquoted; its data is NULL for an index.
    json_text_cursor found; // Its value's data is NULL if the path leads nowhere.
} json_text_place;
// json_text_find for a caller that changes the text. The path may begin with `append`.
MUST_USE weft_status json_text_locate(byte_span text, byte_span path, arena *memory,
                                      json_text_place *out, weft_error *err);
