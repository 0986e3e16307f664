// What the files of the PostgreSQL driver share.
#pragma once
#include "database/driver.h"

#include <libpq-fe.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

enum {
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_MONEY = 790,
    OID_NUMERIC = 1700,
    OID_UUID = 2950,
    OID_JSONB = 3802,
};

// PostgreSQL counts from 2000-01-01.
#define POSTGRES_EPOCH_DAYS 10957
#define POSTGRES_EPOCH_MICROSECONDS (POSTGRES_EPOCH_DAYS * G_TIME_SPAN_DAY)
// The signature, flags and empty extension that a binary COPY starts with.
#define POSTGRES_COPY_HEADER "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"

typedef struct {
    database base;
    PGconn *link; // NULL after postgres_abandon, until the next statement connects again.
    database_outcome *outcome; // Takes notices while a script runs.
} postgres_connection;

// A type whose binary form weft knows.
typedef struct {
    Oid oid;
    Oid array_oid;
    type_kind kind;
} postgres_type;

// The type, or that of the array's elements; NULL for any other.
const postgres_type *postgres_find_type(Oid oid, bool *is_array);
// The column of a result in weft's types. A decimal of no declared size has a precision of 0.
data_field *postgres_result_field(const PGresult *result, int column);

// Sends a script, and waits for none of it.
MUST_USE weft_status postgres_send(postgres_connection *connection, const char *sql,
                                   weft_error *err);
// Waits until the server sends something or, with `to_write`, can take more.
MUST_USE weft_status postgres_wait(postgres_connection *connection, bool to_write, weft_error *err);
// The next result, or NULL after the last. Fails with the server's error, after reading the rest.
MUST_USE weft_status postgres_next_result(postgres_connection *connection, PGresult **out,
                                          weft_error *err);
// Reads all results, and keeps the last in *last unless that is NULL.
MUST_USE weft_status postgres_last_result(postgres_connection *connection, PGresult **last,
                                          weft_error *err);
// The columns of one statement, which does not run.
MUST_USE weft_status postgres_describe(postgres_connection *connection, const char *sql,
                                       PGresult **out, weft_error *err);
// Fails with libpq's message, and abandons the connection.
weft_status postgres_lost(postgres_connection *connection, weft_error *err);
// Stops whatever is running and hangs up, which rolls back.
void postgres_abandon(postgres_connection *connection);

// Streams one SELECT by binary COPY.
MUST_USE weft_status postgres_copy_out(postgres_connection *connection,
                                       const sql_statement *statement, row_reader **out,
                                       weft_error *err);
// The rows of a result in the text format. Takes it over.
row_reader *postgres_result_reader(PGresult *result);
MUST_USE weft_status postgres_open_loader(database *connection, const char *table,
                                          data_field *columns, row_writer **out, weft_error *err);

// The binary form of numeric: base-10000 digits behind a header.
typedef struct {
    bool is_finite;
    int whole_digits; // Decimal digits before the point.
    int scale;        // As displayed.
} numeric_shape;

numeric_shape postgres_numeric_shape(byte_span value);
// False if the value is not finite, or does not fit exactly.
bool postgres_numeric_read(byte_span value, int precision, int scale, decimal_digits *out);
byte_span postgres_numeric_text(byte_span value, arena *memory);
enum { POSTGRES_LONGEST_NUMERIC = 32 };
// Returns the end of what it wrote.
char *postgres_numeric_write(char *out, decimal_digits value, int scale);

static inline uint16_t load_big16(const char *bytes) {
    uint16_t value;
    memcpy(&value, bytes, sizeof value);
    return GUINT16_FROM_BE(value);
}

static inline uint32_t load_big32(const char *bytes) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return GUINT32_FROM_BE(value);
}

static inline uint64_t load_big64(const char *bytes) {
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return GUINT64_FROM_BE(value);
}

// Stores the low `size` bytes of `value`, and returns their end.
static inline char *store_big(char *out, uint64_t value, size_t size) {
    value = GUINT64_TO_BE(value);
    return mempcpy(out, (char *)&value + sizeof value - size, size);
}
