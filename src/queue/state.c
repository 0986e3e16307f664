// triggers.db: how far each trigger has come, and every firing. It is apart from the history, which
// may be deleted without making a window run again.
#include "queue/internal.h"

static const char *const format_steps[] = {
    // One row. `time` is null for the real clock.
    "CREATE TABLE clock (only INTEGER PRIMARY KEY, time INTEGER);"
    // `cursor` is the last time that a schedule dealt with, or the number of the next window.
    // Windows before `origin` were skipped. A file trigger's `cursor` is 1 once it has listed.
    "CREATE TABLE triggers (name TEXT PRIMARY KEY COLLATE NOCASE, signature TEXT NOT NULL,"
    " origin INTEGER NOT NULL, cursor INTEGER NOT NULL, held INTEGER NOT NULL, problem TEXT);"
    "CREATE TABLE files (trigger TEXT COLLATE NOCASE, path TEXT, version TEXT NOT NULL,"
    " PRIMARY KEY (trigger, path)) WITHOUT ROWID;"
    // A run that the API asked for is a firing without a trigger.
    "CREATE TABLE firings (number INTEGER PRIMARY KEY, trigger TEXT COLLATE NOCASE, target INTEGER,"
    " key TEXT, slot INTEGER, is_window INTEGER, is_backfill INTEGER, occasion TEXT,"
    " status TEXT NOT NULL, due INTEGER NOT NULL, attempt INTEGER NOT NULL DEFAULT 1,"
    " run_id TEXT NOT NULL UNIQUE, resumes TEXT, group_id TEXT, file TEXT,"
    " is_cancelled INTEGER NOT NULL DEFAULT 0, UNIQUE (trigger, key, target));"
    "CREATE INDEX firings_by_slot ON firings (trigger, slot);"
    "CREATE INDEX firings_waiting ON firings (trigger, slot) WHERE status = 'Waiting';"
    "CREATE INDEX firings_queued ON firings (number, trigger, is_backfill) WHERE status = 'Queued';"
    "CREATE INDEX firings_failed ON firings (group_id) WHERE status IN ('Failed', 'Cancelled');"
    "CREATE TABLE notices (number INTEGER PRIMARY KEY, run_id TEXT NOT NULL,"
    " entry INTEGER NOT NULL, tries INTEGER NOT NULL, due INTEGER NOT NULL)",
};

static const sqlite_format format = {
    .noun = "trigger state",
    .damage_hint = "restore it, or move it aside; tumbling windows then start over",
    .steps = format_steps,
    .step_count = ARRAY_LENGTH(format_steps),
    // A firing must be on the disk before its run has any effect.
    .settings = "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
                "PRAGMA journal_size_limit = 0",
};

weft_status state_open(run_queue *queue, bool create, weft_error *err) {
    g_autofree char *path = g_build_filename(queue->options.data, "triggers.db", NULL);
    TRY(sqlite_open(&queue->state, path, &format, create, err));
    int64_t time = 0;
    TRY(sqlite_number(&queue->state, SQLITE_PLAIN("SELECT time FROM clock"), &time, err));
    if (time != 0) {
        task_fix_clock(queue->task, time);
    }
    return WEFT_OK;
}

// A test clock would take real triggers into the future, and their true firings would be lost.
weft_status state_choose_clock(run_queue *queue, weft_error *err) {
    const queue_mode *mode = &queue->mode;
    int64_t is_used = 0;
    TRY(sqlite_number(&queue->state, SQLITE_PLAIN("SELECT count(*) FROM clock"), &is_used, err));
    bool was_test = task_clock_is_fixed(queue->task);
    if (is_used && was_test != (mode->clock != 0) && !mode->backfills_only) {
        error_describe(err, WEFT_USAGE, "the triggers of %s have run by %s", queue->options.data,
                       was_test ? "a test clock" : "the real clock");
        return error_hint(err, "give a test clock a data folder of its own with --data");
    }
    if (mode->clock != 0) {
        task_fix_clock(queue->task, was_test ? MAX(mode->clock, queue_now(queue)) : mode->clock);
    }
    TRY(sqlite_execute(&queue->state, "INSERT OR IGNORE INTO clock VALUES (1, NULL)", err));
    return state_save_clock(queue, err);
}

weft_status state_save_clock(run_queue *queue, weft_error *err) {
    return task_clock_is_fixed(queue->task)
               ? sqlite_run(&queue->state,
                            SQLITE("UPDATE clock SET time = ?1 WHERE time IS NOT ?1",
                                   AS_NUMBER(queue_now(queue))),
                            err)
               : WEFT_OK;
}

weft_status state_read_trigger(run_queue *queue, const trigger *self, json_object **out,
                               weft_error *err) {
    return sqlite_row(&queue->state,
                      SQLITE("SELECT * FROM triggers WHERE name = ? AND signature = ?",
                             AS_TEXT(self->name), AS_TEXT(self->signature)),
                      out, err);
}

weft_status state_write_trigger(run_queue *queue, const trigger *self, int64_t origin,
                                int64_t cursor, bool held, weft_error *err) {
    return sqlite_run(&queue->state,
                      SQLITE("REPLACE INTO triggers VALUES (?, ?, ?, ?, ?, NULL)",
                             AS_TEXT(self->name), AS_TEXT(self->signature), AS_NUMBER(origin),
                             AS_NUMBER(cursor), AS_NUMBER(held)),
                      err);
}

weft_status state_add_firing(run_queue *queue, const trigger *self, const queue_firing *firing,
                             int64_t *added, weft_error *err) {
    g_autofree char *occasion = json_to_text(firing->occasion, JSON_COMPACT);
    for (guint target = 0; target < self->targets->len; target++) {
        g_autofree char *run_id = g_uuid_string_random();
        TRY(sqlite_run(
            &queue->state,
            SQLITE("INSERT INTO firings (trigger, target, key, slot, is_window, is_backfill,"
                   " occasion, status, due, run_id) VALUES (?1, ?2, coalesce(?3, ?4), ?4, ?5, ?6,"
                   " ?7, 'Waiting', ?8, ?9) ON CONFLICT (trigger, key, target) DO UPDATE SET"
                   " is_backfill = 1, occasion = ?7, status = 'Waiting', due = ?8, attempt = 1,"
                   " run_id = ?9, resumes = NULL, is_cancelled = 0 WHERE ?6 AND"
                   " (status IN ('Failed', 'Cancelled') OR (?10 AND status = 'Succeeded'))",
                   AS_TEXT(self->name), AS_NUMBER(target), AS_TEXT(firing->key),
                   AS_NUMBER(firing->slot), AS_NUMBER(self->kind == TRIGGER_WINDOW),
                   AS_NUMBER(firing->is_backfill), AS_TEXT(occasion), AS_NUMBER(queue_now(queue)),
                   AS_TEXT(run_id), AS_NUMBER(firing->again)),
            err));
        *added += sqlite3_changes(queue->state.database);
    }
    return WEFT_OK;
}
