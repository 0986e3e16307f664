// Column types. A schema is a field of kind TYPE_STRUCT whose children are the columns.
#pragma once
#include "base/error.h"

typedef enum {
    TYPE_NULL, // Nothing but nulls, of no known type.
    TYPE_BOOLEAN,
    TYPE_INT8,
    TYPE_INT16,
    TYPE_INT32,
    TYPE_INT64,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_DECIMAL,
    TYPE_STRING, // Always valid UTF-8.
    TYPE_BINARY,
    TYPE_DATE,          // Days since 1970, on the proleptic Gregorian calendar.
    TYPE_TIME,          // Microseconds since midnight.
    TYPE_TIMESTAMP,     // Microseconds since 1970, UTC.
    TYPE_TIMESTAMP_NTZ, // The same digits, in no zone.
    TYPE_STRUCT,
    TYPE_LIST, // One child, "element".
    TYPE_MAP,  // Two children, "key" and "value".
} type_kind;

enum { DECIMAL_LARGEST_PRECISION = 38 };

typedef struct data_field data_field;
struct data_field {
    char *name;
    type_kind kind;
    int precision; // With `scale`, for TYPE_DECIMAL.
    int scale;
    bool nullable;
    bool is_json;        // A TYPE_STRING whose values are JSON text, which JSON takes as it stands.
    bool is_placeholder; // A TYPE_STRING only because no value has shown the column's type yet.
    // Under Delta's column mapping, what data files call the field; else NULL and 0.
    char *physical_name;
    int32_t field_id;
    size_t child_count;
    data_field **children;
};

// A nullable field with no children.
data_field *field_new(const char *name, type_kind kind);
data_field *schema_new(void);
// Takes over `child` and returns it.
data_field *field_add(data_field *parent, data_field *child);
data_field *field_copy(const data_field *field);
// A copy of `field`'s type under another name, with no column mapping at its top.
data_field *field_copy_as(const data_field *field, const char *name);
void field_free(data_field *field);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(data_field, field_free)

typedef enum { MATCH_EXACT, MATCH_ANY_CASE } name_match;
bool names_match(const char *left, const char *right, name_match match);
// The index of a child, or -1. An exact match wins over one in another case.
int field_find(const data_field *parent, const char *name, name_match match);

bool field_is_nested(const data_field *field);
// Compares kinds, precision, scale and the names of struct members; not nullability.
bool field_same_type(const data_field *left, const data_field *right);

// The type as Delta and Spark write it: "long", "decimal(10,2)", "array<string>". Caller frees.
char *field_type_text(const data_field *field);
// Reads what field_type_text writes, for types that are not nested. False for any other text.
bool field_parse_type(data_field *field, const char *text);
// The children's names, separated by commas, for a hint. The caller frees it.
char *field_child_names(const data_field *parent);
