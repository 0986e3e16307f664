// What the files of this module share.
#pragma once
#include "history/history.h"

#include <sqlite3.h>

struct history {
    char *folder;
    char *file;
    char *boot; // Names this start of the machine.
    sqlite3 *database;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

// The columns of `attempts` after `run`, in the order of history_attempt.
#define ATTEMPT_COLUMNS                                                                            \
    "sequence, path, pipeline, name, type, status, attempt, iteration, started, duration, "        \
    "fingerprint, unsettled, input, output, error, details"

// Describes SQLite's last failure.
weft_status store_error(history *store, weft_error *err);
MUST_USE weft_status store_execute(history *store, const char *sql, weft_error *err);
// Prepares a statement, and binds `text` to its first parameter unless that is NULL.
MUST_USE weft_status store_prepare(history *store, const char *sql, const char *text,
                                   sqlite3_stmt **out, weft_error *err);

// Takes a lock that the kernel drops with the descriptor *out, or with the process. *out is -1 if
// the lock is held elsewhere.
MUST_USE weft_status store_try_lock(const history *store, const char *name, int64_t place, int *out,
                                    weft_error *err);
bool store_is_locked(const history *store, const char *name);
