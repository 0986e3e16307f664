// Opens the database and brings its format up to date.
#include "history/store.h"

enum { BUSY_MILLISECONDS = 60 * 1000, BUSY_STEP_MILLISECONDS = 2 };

// Step N takes a database from format N to N + 1. A release may add steps, never change one.
static const char *const format_steps[] = {
    "CREATE TABLE runs (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,"
    " group_id TEXT NOT NULL, item TEXT NOT NULL, status TEXT NOT NULL, boot TEXT NOT NULL,"
    " record TEXT NOT NULL);"
    "CREATE TABLE attempts (run INTEGER NOT NULL, sequence INTEGER NOT NULL, path TEXT NOT NULL,"
    " pipeline TEXT NOT NULL, name TEXT NOT NULL, type TEXT NOT NULL, status TEXT NOT NULL,"
    " attempt INTEGER NOT NULL, iteration INTEGER NOT NULL, started INTEGER NOT NULL,"
    " duration INTEGER NOT NULL, fingerprint INTEGER NOT NULL, unsettled INTEGER NOT NULL,"
    " input TEXT, output TEXT, error TEXT, details TEXT, PRIMARY KEY (run, sequence))",
};

weft_status store_error(history *store, weft_error *err) {
    int code = sqlite3_errcode(store->database);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
        error_describe(err, WEFT_CORRUPT, "the run history %s is damaged: %s", store->file,
                       sqlite3_errmsg(store->database));
        return error_hint(err, "move it aside to start a new one; tables do not depend on it");
    }
    return error_set(err, WEFT_IO, "cannot use the run history %s: %s", store->file,
                     sqlite3_errmsg(store->database));
}

weft_status store_execute(history *store, const char *sql, weft_error *err) {
    int result = sqlite3_exec(store->database, sql, NULL, NULL, NULL);
    return result == SQLITE_OK ? WEFT_OK : store_error(store, err);
}

weft_status store_prepare(history *store, const char *sql, const char *text, sqlite3_stmt **out,
                          weft_error *err) {
    if (sqlite3_prepare_v2(store->database, sql, -1, out, NULL) != SQLITE_OK) {
        return store_error(store, err);
    }
    if (text) {
        sqlite3_bind_text(*out, 1, text, -1, SQLITE_STATIC);
    }
    return WEFT_OK;
}

static weft_status read_format(history *store, size_t *format, weft_error *err) {
    g_autoptr(sqlite3_stmt) query = NULL;
    TRY(store_prepare(store, "PRAGMA user_version", NULL, &query, err));
    if (sqlite3_step(query) != SQLITE_ROW) {
        return store_error(store, err);
    }
    *format = (size_t)sqlite3_column_int(query, 0);
    if (*format > ARRAY_LENGTH(format_steps)) {
        error_describe(err, WEFT_UNSUPPORTED, "the run history %s has format %zu, of a later weft",
                       store->file, *format);
        return error_hint(err, "upgrade weft, or choose another data folder with --data");
    }
    return WEFT_OK;
}

// SQLite does not wait for its lock when two processes switch a new file to WAL mode at once.
static weft_status use_write_ahead_log(history *store, weft_error *err) {
    for (int waited = 0;; waited += BUSY_STEP_MILLISECONDS) {
        int result = sqlite3_exec(store->database, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
        if (result != SQLITE_BUSY || waited >= BUSY_MILLISECONDS) {
            return result == SQLITE_OK ? WEFT_OK : store_error(store, err);
        }
        sqlite3_sleep(BUSY_STEP_MILLISECONDS);
    }
}

static weft_status update_format(history *store, weft_error *err) {
    size_t format = 0;
    TRY(read_format(store, &format, err));
    if (format == ARRAY_LENGTH(format_steps)) {
        return WEFT_OK;
    }
    if (format == 0) { // An empty file has nothing to lose, so the first run need not wait for it.
        TRY(store_execute(store, "PRAGMA synchronous = OFF", err));
    }
    TRY(use_write_ahead_log(store, err));
    TRY(store_execute(store, "BEGIN IMMEDIATE", err));
    TRY(read_format(store, &format, err));
    for (; format < ARRAY_LENGTH(format_steps); format++) {
        TRY(store_execute(store, format_steps[format], err));
    }
    g_autofree char *finish = g_strdup_printf("PRAGMA user_version = %zu; COMMIT", format);
    return store_execute(store, finish, err);
}

weft_status history_open(const char *data_folder, bool create, history **out, weft_error *err) {
    g_autoptr(history) store = g_new0(history, 1);
    store->folder = g_strdup(data_folder);
    store->file = g_build_filename(data_folder, "history.db", NULL);
    if (!g_file_get_contents("/proc/sys/kernel/random/boot_id", &store->boot, NULL, NULL)) {
        store->boot = g_uuid_string_random(); // Then any interruption may have been a power cut.
    }
    bool on_disk = create || g_file_test(store->file, G_FILE_TEST_EXISTS);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(on_disk ? store->file : ":memory:", &store->database, flags, NULL)) {
        return store_error(store, err);
    }
    sqlite3_busy_timeout(store->database, BUSY_MILLISECONDS);
    // A checkpoint syncs twice, which would take longer than a short run.
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    TRY(update_format(store, err));
    TRY(store_execute(store,
                      "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
                      "PRAGMA journal_size_limit = 0",
                      err));
    *out = g_steal_pointer(&store);
    return WEFT_OK;
}

void history_close(history *store) {
    if (store) {
        sqlite3_close(store->database);
        g_free(store->folder);
        g_free(store->file);
        g_free(store->boot);
        g_free(store);
    }
}
