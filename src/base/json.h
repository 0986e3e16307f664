// JSON values, over json-c. NULL is JSON's null, and every getter accepts it.
//
// Threads may share a value only to read it. json-c's reference counts are not atomic and its
// printer writes into the value, so keep part of a shared value with json_copy, never with
// json_object_get; print with json_write; and call json_object_get_string on strings only.
#pragma once
#include "base/error.h"

#include <json-c/json.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

enum { JSON_DEEPEST_NESTING = 256 };

// Parses one value, after a byte-order mark if there is one. Errors give `file`, line and column.
MUST_USE weft_status json_parse(const char *text, size_t length, const char *file,
                                json_object **out, weft_error *err);
MUST_USE weft_status json_parse_file(const char *path, json_object **out, weft_error *err);

typedef enum {
    JSON_COMPACT = 0,
    JSON_INDENTED = 1 << 0,
    JSON_MASKED = 1 << 1, // Hides secrets. For all that a person or the history will see.
} json_style;

void json_write(GString *out, const json_object *value, json_style style);
void json_write_string(GString *out, const char *text, size_t length);
// The caller frees the text.
char *json_to_text(const json_object *value, json_style style);

// A deep copy, secrecy included.
json_object *json_copy(const json_object *value);
// Marks a value and all inside it as secret, and remembers its text (see secret.h).
void json_mark_secret(json_object *value);
bool json_is_secret(const json_object *value);

// Members are found as the service finds them: by exact name, else without regard to case.
bool json_find(const json_object *object, const char *name, json_object **out);
json_object *json_member(const json_object *object, const char *name);
// A member below members, such as "policy.retry".
json_object *json_path(const json_object *object, const char *dotted_names);

// These read the value at a json_path, and give `fallback` if it is absent or of another kind.
// Numbers and booleans may be written as strings, as they often are in definitions.
const char *json_text(const json_object *object, const char *path, const char *fallback);
int64_t json_integer(const json_object *object, const char *path, int64_t fallback);
bool json_flag(const json_object *object, const char *path, bool fallback);

// The length of an array; 0 for anything else.
size_t json_count(const json_object *array);

// Each sets a member. json_set takes over `value`; json_set_text sets null for NULL.
void json_set(json_object *object, const char *name, json_object *value);
void json_set_text(json_object *object, const char *name, const char *text);
void json_set_integer(json_object *object, const char *name, int64_t number);
void json_set_flag(json_object *object, const char *name, bool flag);
// Copies each member of `from`, if that is an object, into `object`.
void json_merge(json_object *object, const json_object *from);

// Loops over an array's items or an object's members; over nothing for any other value.
#define JSON_EACH_ITEM(item, array)                                                                \
    for (size_t item##_index = 0, item##_stop = 0;                                                 \
         !item##_stop && item##_index < json_count(array); item##_index++)                         \
        for (json_object *item =                                                                   \
                 (item##_stop = 1, json_object_array_get_idx(array, item##_index));                \
             item##_stop; item##_stop = 0)

struct lh_entry *json_first_member(const json_object *object);
#define JSON_EACH_MEMBER(member, object)                                                           \
    for (struct lh_entry *member = json_first_member(object); member; member = member->next)
#define JSON_NAME(member) ((const char *)lh_entry_k(member))
#define JSON_VALUE(member) ((json_object *)lh_entry_v(member))
