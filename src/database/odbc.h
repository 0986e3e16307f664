// What the files of the ODBC driver share. All text crosses as UTF-16, whatever the locale.
#pragma once
#include "database/driver.h"

#include <sql.h>
#include <sqlext.h>

// SQL Server's own types, from its msodbcsql.h.
enum { SQL_SS_UDT = -151, SQL_SS_TIME2 = -154, SQL_SS_TIMESTAMPOFFSET = -155 };
// The day that GDate gives 1970-01-01.
enum { ODBC_JULIAN_1970 = 719163 };

typedef struct {
    database base;
    SQLHENV environment;
    SQLHDBC link;
    bool connected;
    sql_dialect other_dialect; // sql_other, with this driver's quotes.
    bool gets_data_in_blocks;  // SQLGetData can reach any cell of a block of rows.
    GThread *watcher;          // Cancels `running` when the task stops.
    GMutex lock;               // Guards the two fields below.
    GCond closing;
    bool is_closing;
    SQLHSTMT running;
} odbc_connection;

typedef struct {
    odbc_connection *connection;
    SQLHSTMT handle;
    arena memory;              // For what is bound to it.
    database_outcome *outcome; // Takes the server's messages; may be NULL.
} odbc_statement;

MUST_USE weft_status odbc_statement_new(odbc_connection *connection, odbc_statement **out,
                                        weft_error *err);
void odbc_statement_free(odbc_statement *statement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(odbc_statement, odbc_statement_free)
// Turns a call's result into a status, with the driver's messages. SQL_NO_DATA is a success.
MUST_USE weft_status odbc_check(odbc_statement *statement, SQLRETURN result, weft_error *err);
MUST_USE weft_status odbc_execute(odbc_statement *statement, const char *sql, weft_error *err);
// Moves past all further results, since a later statement of a batch may yet fail.
MUST_USE weft_status odbc_drain(odbc_statement *statement, weft_error *err);

// Writes UTF-16, for which `out` needs as many units as the text has bytes. Returns how many.
size_t odbc_widen(byte_span text, SQLWCHAR *out);
// The same into an arena, with a NUL at the end. `units` may be NULL.
SQLWCHAR *odbc_wide_copy(const char *text, arena *memory, size_t *units);
// UTF-8 with a NUL at the end. Half of a surrogate pair becomes U+FFFD.
byte_span odbc_narrow(const SQLWCHAR *text, size_t units, arena *memory);

typedef struct {
    SQLSMALLINT sql_type;
    SQLULEN size;
    SQLSMALLINT digits;
} odbc_type;

// A column of the statement's current result, from 0. The caller frees *field.
MUST_USE weft_status odbc_describe(odbc_statement *statement, size_t index, odbc_type *type,
                                   data_field **field, weft_error *err);
// The C type in which values of a kind cross, and its width: 0 for text and binary.
SQLSMALLINT odbc_c_type(type_kind kind, size_t *width);
// Reads the current result in blocks. With `owns`, it then drains and frees the statement.
MUST_USE weft_status odbc_open_reader(odbc_statement *statement, bool owns, row_reader **out,
                                      weft_error *err);
MUST_USE weft_status odbc_open_loader(database *connection, const char *table, data_field *columns,
                                      row_writer **out, weft_error *err);
