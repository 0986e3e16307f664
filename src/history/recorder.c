// Records a run. Attempts gather in memory and a thread writes them in batches, so an activity pays
// for a transaction only when it asks for one.
#include "base/secret.h"
#include "history/store.h"

#include <string.h>
#include <unistd.h>

enum { WRITE_EVERY_MICROSECONDS = 50 * 1000, LARGEST_BATCH = 8192, TEXT_BLOCK_BYTES = 64 * 1024 };

typedef struct {
    GArray *attempts;
    GStringChunk *text;
} batch;

struct history_recorder {
    history *store;
    int64_t number;
    int run_lock;
    int group_lock;
    size_t secrets_at_start;
    GThread *writer;

    GMutex pending_lock; // Guards the three fields below.
    GCond wake;
    batch pending;
    bool stopping;

    GMutex write_lock; // Guards the database and the fields below. Taken before pending_lock.
    batch writing;
    sqlite3_stmt *insert;
    weft_error failure;
};

static const char *copy_text(GStringChunk *chunk, const char *text) {
    return text ? g_string_chunk_insert(chunk, text) : NULL;
}

history_attempt history_copy_attempt(const history_attempt *attempt, GStringChunk *text) {
    history_attempt copy = *attempt;
    const char **fields[] = {&copy.path,  &copy.pipeline, &copy.name,  &copy.type,   &copy.status,
                             &copy.input, &copy.output,   &copy.error, &copy.details};
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
        *fields[i] = copy_text(text, *fields[i]);
    }
    return copy;
}

static weft_status insert_attempt(history_recorder *recorder, const history_attempt *row,
                                  weft_error *err) {
    sqlite3_stmt *insert = recorder->insert;
    const char *names[] = {row->path, row->pipeline, row->name, row->type, row->status};
    const int64_t numbers[] = {row->attempt,  row->iteration,   row->started,
                               row->duration, row->fingerprint, row->unsettled};
    const char *values[] = {row->input, row->output, row->error, row->details};
    int column = 1;
    sqlite3_bind_int64(insert, column++, recorder->number);
    sqlite3_bind_int64(insert, column++, row->sequence);
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        sqlite3_bind_text(insert, column++, names[i], -1, SQLITE_STATIC);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        sqlite3_bind_int64(insert, column++, numbers[i]);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(values); i++) {
        sqlite3_bind_text(insert, column++, values[i], -1, SQLITE_STATIC);
    }
    sqlite3_step(insert);
    return sqlite3_reset(insert) == SQLITE_OK ? WEFT_OK : store_error(recorder->store, err);
}

static weft_status write_batch(history_recorder *recorder, history_durability durability,
                               weft_error *err) {
    history *store = recorder->store;
    const GArray *attempts = recorder->writing.attempts;
    if (attempts->len > 0) {
        TRY(store_execute(store, "BEGIN IMMEDIATE", err));
        for (guint i = 0; i < attempts->len; i++) {
            TRY(insert_attempt(recorder, &g_array_index(attempts, history_attempt, i), err));
        }
        TRY(store_execute(store, "COMMIT", err));
    }
    sqlite3_file *log = NULL;
    if (durability == HISTORY_SURVIVES_POWER_CUT) {
        sqlite3_file_control(store->database, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
    }
    if (log && log->pMethods && log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) != SQLITE_OK) {
        return error_from_errno(err, "cannot sync the run history %s", store->file);
    }
    return WEFT_OK;
}

static void write_pending(history_recorder *recorder, history_durability durability) {
    g_autoptr(GMutexLocker) writing = g_mutex_locker_new(&recorder->write_lock);
    g_mutex_lock(&recorder->pending_lock);
    batch full = recorder->pending;
    recorder->pending = recorder->writing;
    recorder->writing = full;
    g_mutex_unlock(&recorder->pending_lock);
    if (!recorder->failure.code && write_batch(recorder, durability, &recorder->failure)) {
        sqlite3_exec(recorder->store->database, "ROLLBACK", NULL, NULL, NULL);
    }
    g_array_set_size(full.attempts, 0);
    g_string_chunk_clear(full.text);
}

weft_status history_flush(history_recorder *recorder, history_durability durability,
                          weft_error *err) {
    write_pending(recorder, durability);
    g_autoptr(GMutexLocker) writing = g_mutex_locker_new(&recorder->write_lock);
    return recorder->failure.code ? error_copy(err, &recorder->failure) : WEFT_OK;
}

static void *write_regularly(void *data) {
    history_recorder *recorder = data;
    for (bool stopping = false; !stopping;) {
        g_mutex_lock(&recorder->pending_lock);
        if (!recorder->stopping && recorder->pending.attempts->len < LARGEST_BATCH / 4) {
            g_cond_wait_until(&recorder->wake, &recorder->pending_lock,
                              g_get_monotonic_time() + WRITE_EVERY_MICROSECONDS);
        }
        stopping = recorder->stopping;
        g_mutex_unlock(&recorder->pending_lock);
        write_pending(recorder, HISTORY_SURVIVES_KILL);
    }
    return NULL;
}

static void stop_writer(history_recorder *recorder) {
    g_mutex_lock(&recorder->pending_lock);
    recorder->stopping = true;
    g_cond_signal(&recorder->wake);
    g_mutex_unlock(&recorder->pending_lock);
    g_clear_pointer(&recorder->writer, g_thread_join);
}

void history_add(history_recorder *recorder, const history_attempt *attempt) {
    g_mutex_lock(&recorder->pending_lock);
    history_attempt copy = history_copy_attempt(attempt, recorder->pending.text);
    guint count = g_array_append_val(recorder->pending.attempts, copy)->len;
    if (count == LARGEST_BATCH / 4) {
        g_cond_signal(&recorder->wake);
    }
    g_mutex_unlock(&recorder->pending_lock);
    if (count >= LARGEST_BATCH) { // The writer has fallen behind: keep memory bounded.
        write_pending(recorder, HISTORY_SURVIVES_KILL);
    }
}

static weft_status save_run(history *store, const json_object *run, weft_error *err) {
    // Only what users gave can hold a secret; masking the rest could blot out a status or a name.
    static const char *const users_members[] = {"parameters",  "variables", "error", "warnings",
                                                "returnValue", "trigger",   NULL};
    g_autoptr(GString) record = g_string_new(NULL);
    JSON_EACH_MEMBER (member, run) {
        g_string_append_printf(record, "%c\"%s\":", record->len ? ',' : '{', JSON_NAME(member));
        bool masked = g_strv_contains(users_members, JSON_NAME(member));
        json_write(record, JSON_VALUE(member), masked ? JSON_MASKED : JSON_COMPACT);
    }
    g_string_append_c(record, '}');
    g_autoptr(sqlite3_stmt) save = NULL;
    TRY(store_prepare(store,
                      "INSERT INTO runs (id, group_id, item, status, boot, record)"
                      " VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
                      " ON CONFLICT (id) DO UPDATE SET status = ?4, record = ?6",
                      json_text(run, "runId", ""), &save, err));
    const char *values[] = {json_text(run, "groupId", ""), json_text(run, "item", ""),
                            json_text(run, "status", ""), store->boot, record->str};
    for (int i = 0; i < (int)ARRAY_LENGTH(values); i++) {
        sqlite3_bind_text(save, i + 2, values[i], -1, SQLITE_STATIC);
    }
    return sqlite3_step(save) == SQLITE_DONE ? WEFT_OK : store_error(store, err);
}

static batch batch_new(void) {
    return (batch){g_array_new(FALSE, FALSE, sizeof(history_attempt)),
                   g_string_chunk_new(TEXT_BLOCK_BYTES)};
}

weft_status history_begin(history *store, const json_object *run, history_recorder **out,
                          weft_error *err) {
    g_autoptr(history_recorder) recorder = g_new(history_recorder, 1);
    *recorder = (history_recorder){.store = store,
                                   .run_lock = -1,
                                   .group_lock = -1,
                                   .pending = batch_new(),
                                   .writing = batch_new()};
    g_autofree char *group = g_strconcat("group ", json_text(run, "groupId", ""), NULL);
    TRY(store_try_lock(store, group, 0, &recorder->group_lock, err));
    if (recorder->group_lock < 0) {
        return error_set(err, WEFT_CONFLICT, "run %s, or a rerun of it, is still going",
                         json_text(run, "groupId", ""));
    }
    TRY(store_try_lock(store, json_text(run, "runId", ""), 0, &recorder->run_lock, err));
    recorder->secrets_at_start = secret_count();
    TRY(save_run(store, run, err));
    recorder->number = sqlite3_last_insert_rowid(store->database);
    TRY(store_prepare(store,
                      "REPLACE INTO attempts (run, " ATTEMPT_COLUMNS ")"
                      " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      NULL, &recorder->insert, err));
    recorder->writer = g_thread_new("history", write_regularly, recorder);
    *out = g_steal_pointer(&recorder);
    return WEFT_OK;
}

// The SQL function mask(json).
static void mask_json(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **values) {
    const char *text = (const char *)sqlite3_value_text(values[0]);
    g_autofree char *masked = text ? secret_mask(text) : NULL;
    g_auto(weft_error) ignored = {0};
    g_autoptr(json_object) value = NULL;
    if (g_strcmp0(text, masked) == 0 || json_parse(text, strlen(text), NULL, &value, &ignored)) {
        sqlite3_result_value(context, values[0]);
    } else {
        sqlite3_result_text(context, json_to_text(value, JSON_MASKED), -1, g_free);
    }
}

// A plain parameter or a looked-up value is known for a secret only once it is sent as one.
static weft_status mask_earlier_attempts(history_recorder *recorder, weft_error *err) {
    history *store = recorder->store;
    sqlite3_create_function(store->database, "mask", 1, SQLITE_UTF8, NULL, mask_json, NULL, NULL);
    g_autofree char *sql = g_strdup_printf(
        "UPDATE attempts SET input = mask(input), output = mask(output), error = mask(error),"
        " details = mask(details) WHERE run = %" PRId64 " AND (input, output, error, details)"
        " IS NOT (mask(input), mask(output), mask(error), mask(details))",
        recorder->number);
    return store_execute(store, sql, err);
}

weft_status history_finish(history_recorder *recorder, const json_object *run, weft_error *err) {
    stop_writer(recorder);
    TRY(history_flush(recorder, HISTORY_SURVIVES_KILL, err));
    if (secret_count() == recorder->secrets_at_start) {
        return save_run(recorder->store, run, err);
    }
    TRY(mask_earlier_attempts(recorder, err));
    TRY(save_run(recorder->store, run, err));
    // The log still holds the pages as they were.
    return store_execute(recorder->store, "PRAGMA wal_checkpoint(TRUNCATE)", err);
}

void history_recorder_free(history_recorder *recorder) {
    if (!recorder) {
        return;
    }
    stop_writer(recorder);
    sqlite3_finalize(recorder->insert);
    const batch batches[] = {recorder->pending, recorder->writing};
    const int locks[] = {recorder->run_lock, recorder->group_lock};
    for (size_t i = 0; i < 2; i++) {
        g_array_unref(batches[i].attempts);
        g_string_chunk_free(batches[i].text);
        if (locks[i] >= 0) {
            close(locks[i]);
        }
    }
    error_clear(&recorder->failure);
    g_free(recorder);
}
