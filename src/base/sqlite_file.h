// A SQLite file of weft's own, in WAL mode, whose format has a version. One thread at a time.
#pragma once
#include "base/json.h"

#include <sqlite3.h>

typedef struct {
    const char *noun;        // For messages: "run history".
    const char *damage_hint; // What to do about a damaged file.
    // Step N takes a file from format N to N + 1. A release may add steps, never change one.
    const char *const *steps;
    size_t step_count;
    const char *settings; // Pragmas for each connection.
} sqlite_format;

// Starts zeroed.
typedef struct {
    const sqlite_format *format;
    char *path;
    sqlite3 *database;
} sqlite_file;

// Brings an earlier format up to date, and refuses a later one. With `create` false, a file that is
// not there is an empty one in memory.
MUST_USE weft_status sqlite_open(sqlite_file *file, const char *path, const sqlite_format *format,
                                 bool create, weft_error *err);
void sqlite_close(sqlite_file *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sqlite_file, sqlite_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

// Describes SQLite's last failure.
weft_status sqlite_error(sqlite_file *file, weft_error *err);

typedef struct {
    bool is_number;
    int64_t number;
    const char *text; // NULL for null.
} sqlite_argument;

// A statement and its arguments: SQLITE("DELETE FROM t WHERE a = ?", AS_TEXT(name)).
typedef struct {
    const char *sql;
    const sqlite_argument *arguments; // As many as the statement has parameters.
} sqlite_call;

#define AS_TEXT(value) ((sqlite_argument){.text = (value)})
#define AS_NUMBER(value) ((sqlite_argument){.is_number = true, .number = (value)})
#define SQLITE(sql, ...) ((sqlite_call){(sql), (const sqlite_argument[]){__VA_ARGS__}})
#define SQLITE_PLAIN(sql) ((sqlite_call){(sql), NULL})

// Runs any number of statements that have no parameters.
MUST_USE weft_status sqlite_execute(sqlite_file *file, const char *sql, weft_error *err);
// The statement borrows the arguments' text.
MUST_USE weft_status sqlite_prepare(sqlite_file *file, sqlite_call call, sqlite3_stmt **out,
                                    weft_error *err);
MUST_USE weft_status sqlite_run(sqlite_file *file, sqlite_call call, weft_error *err);
// An array with an object for each row.
MUST_USE weft_status sqlite_rows(sqlite_file *file, sqlite_call call, json_object **out,
                                 weft_error *err);
// The first row as an object, or NULL.
MUST_USE weft_status sqlite_row(sqlite_file *file, sqlite_call call, json_object **out,
                                weft_error *err);
// The first row's first value. Leaves *out as it is if there is none, or if that is null.
MUST_USE weft_status sqlite_number(sqlite_file *file, sqlite_call call, int64_t *out,
                                   weft_error *err);

// Calls `work` in a transaction, which is undone if that fails.
typedef weft_status (*sqlite_work)(void *data, weft_error *err);
MUST_USE weft_status sqlite_transact(sqlite_file *file, sqlite_work work, void *data,
                                     weft_error *err);
