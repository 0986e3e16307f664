// Thrift's compact protocol, in which Parquet writes footers and page headers.
#pragma once
#include "base/batch.h"

typedef enum {
    THRIFT_STOP = 0,
    THRIFT_TRUE = 1,
    THRIFT_FALSE = 2,
    THRIFT_BYTE = 3,
    THRIFT_I16 = 4,
    THRIFT_I32 = 5,
    THRIFT_I64 = 6,
    THRIFT_DOUBLE = 7,
    THRIFT_BINARY = 8,
    THRIFT_LIST = 9,
    THRIFT_SET = 10,
    THRIFT_MAP = 11,
    THRIFT_STRUCT = 12,
} thrift_type;

typedef enum { THRIFT_SOUND, THRIFT_CUT_SHORT, THRIFT_MALFORMED } thrift_health;

// After a fault every read gives zero, so a caller looks at `health` once, at the end.
typedef struct {
    const uint8_t *next;
    const uint8_t *end;
    thrift_health health;
} thrift_reader;

// A member of a struct, or with an id of 0 an item of a list.
typedef struct {
    int id;
    thrift_type type;
} thrift_field;

// Moves to a struct's next member; false at its end. `field` starts zeroed.
bool thrift_next(thrift_reader *reader, thrift_field *field);
// Loops over the members of a struct. The body reads or skips each one.
#define THRIFT_EACH(field, reader) for (thrift_field field = {0}; thrift_next((reader), &field);)

// Each reads the value of `field`, and faults if that is of another type.
int64_t thrift_integer(thrift_reader *reader, thrift_field field);
int32_t thrift_int32(thrift_reader *reader, thrift_field field);
bool thrift_flag(thrift_reader *reader, thrift_field field);
byte_span thrift_binary(thrift_reader *reader, thrift_field field);
// The number of items, which is no more than the bytes that are left.
size_t thrift_list(thrift_reader *reader, thrift_field field, thrift_field *item);
void thrift_skip(thrift_reader *reader, thrift_field field);

// Unsigned LEB128, which Parquet's encodings use too.
uint64_t thrift_varint(thrift_reader *reader);
int64_t thrift_zigzag(thrift_reader *reader);

typedef struct {
    GByteArray *out;
    int depth;
    int last_id[8]; // Of each open struct. Parquet's nest six deep at most.
} thrift_writer;

// An id of 0 writes an item of a list.
void thrift_write_integer(thrift_writer *writer, int id, thrift_type type, int64_t value);
void thrift_write_flag(thrift_writer *writer, int id, bool flag);
void thrift_write_binary(thrift_writer *writer, int id, const void *bytes, size_t length);
void thrift_write_text(thrift_writer *writer, int id, const char *text);
void thrift_write_list(thrift_writer *writer, int id, thrift_type item_type, size_t count);
void thrift_begin_struct(thrift_writer *writer, int id);
void thrift_end_struct(thrift_writer *writer);
// A struct with no members, which is how a union names a choice.
void thrift_write_choice(thrift_writer *writer, int id);
