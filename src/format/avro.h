// Avro's container files: schemas and codecs, which its reader and writer share.
#pragma once
#include "format/format.h"

#define AVRO_MAGIC "Obj\1"
enum { AVRO_SYNC_BYTES = 16, AVRO_LARGEST_BLOCK = 256 << 20 };

typedef enum {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_FIXED,
    AVRO_ENUM,
    AVRO_RECORD,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_UNION,
} avro_encoding;

// How a value is encoded. The data_field beside it says what the value means.
typedef struct avro_type avro_type;
struct avro_type {
    avro_encoding encoding;
    int64_t microseconds; // In one unit of a time; 0 for nanoseconds.
    size_t count;         // Of children, of symbols, or of a fixed's bytes.
    avro_type *children;
    byte_span *symbols;
    // A union of several types is a struct with a member for each. For one of its branches: which.
    int member;
};

// The types lie in `memory`. The caller frees *field.
MUST_USE weft_status avro_read_schema(const json_object *schema, arena *memory, avro_type *type,
                                      data_field **field, weft_error *err);
// Every field is a union of null and its type.
MUST_USE weft_status avro_write_schema(const data_field *schema, json_object **out,
                                       weft_error *err);

typedef struct {
    const char *name;
    // Both append to `out`. A level of 0 is the codec's own.
    bool (*expand)(byte_span block, GString *out);
    bool (*compress)(byte_span block, int level, GString *out);
} avro_codec;

MUST_USE weft_status avro_find_codec(const char *name, const avro_codec **out, weft_error *err);

MUST_USE weft_status avro_open_reader(storage_input *input, const format_options *options,
                                      row_reader **out, weft_error *err);
