// The file's formats, and the row of a run.
#include "history/store.h"

#include "base/instant.h"

static const char *const format_steps[] = {
    "CREATE TABLE runs (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,"
    " group_id TEXT NOT NULL, item TEXT NOT NULL, status TEXT NOT NULL, boot TEXT NOT NULL,"
    " record TEXT NOT NULL);"
    "CREATE TABLE attempts (run INTEGER NOT NULL, sequence INTEGER NOT NULL, path TEXT NOT NULL,"
    " pipeline TEXT NOT NULL, name TEXT NOT NULL, type TEXT NOT NULL, status TEXT NOT NULL,"
    " attempt INTEGER NOT NULL, iteration INTEGER NOT NULL, started INTEGER NOT NULL,"
    " duration INTEGER NOT NULL, fingerprint INTEGER NOT NULL, unsettled INTEGER NOT NULL,"
    " input TEXT, output TEXT, error TEXT, details TEXT, PRIMARY KEY (run, sequence))",

    // `runs_listed` holds all that a list filters or sorts by, so that a list reads only the
    // records that it shows.
    "ALTER TABLE runs ADD started INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE runs ADD ended INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE runs ADD trigger TEXT NOT NULL DEFAULT 'Manual';"
    "UPDATE runs SET started = 1000 * coalesce(CAST(round(86400000 *"
    " (julianday(json_extract(record, '$.startedAt')) - 2440587.5)) AS INTEGER), 0);"
    "UPDATE runs SET ended = started + 1000 * coalesce(json_extract(record, '$.durationMs'), 0);"
    "CREATE INDEX runs_listed ON runs (number, started, ended, status, item, trigger);"
    "CREATE INDEX runs_by_group ON runs (group_id);"
    "CREATE INDEX runs_again ON runs (status, group_id) WHERE id <> group_id;"
    "CREATE INDEX attempts_by_called_id ON attempts (json_extract(output, '$.pipelineRunId'))"
    " WHERE type IN ('ExecutePipeline', 'InvokePipeline') AND json_valid(output);"
    "CREATE TABLE outlines (hash TEXT PRIMARY KEY, outline TEXT NOT NULL);"
    "CREATE TABLE run_outlines (run INTEGER NOT NULL, pipeline TEXT NOT NULL, hash TEXT NOT NULL,"
    " PRIMARY KEY (run, pipeline)) WITHOUT ROWID",
};

static const sqlite_format format = {
    .noun = "run history",
    .damage_hint = "move it aside to start a new one; tables do not depend on it",
    .steps = format_steps,
    .step_count = ARRAY_LENGTH(format_steps),
    .settings = "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
                "PRAGMA journal_size_limit = 0",
};

weft_status history_open(const char *data_folder, bool create, history **out, weft_error *err) {
    g_autoptr(history) store = g_new0(history, 1);
    store->folder = g_strdup(data_folder);
    if (!g_file_get_contents("/proc/sys/kernel/random/boot_id", &store->boot, NULL, NULL)) {
        store->boot = g_uuid_string_random(); // Then any interruption may have been a power cut.
    }
    g_autofree char *path = g_build_filename(data_folder, "history.db", NULL);
    TRY(sqlite_open(&store->file, path, &format, create, err));
    *out = g_steal_pointer(&store);
    return WEFT_OK;
}

void history_close(history *store) {
    if (store) {
        sqlite_close(&store->file);
        g_free(store->folder);
        g_free(store->boot);
        g_free(store);
    }
}

int64_t history_run_start(const json_object *run) {
    int64_t time = 0;
    return instant_parse(json_text(run, "startedAt", ""), NULL, &time) ? time : 0;
}

int64_t history_run_end(const json_object *run) {
    return history_run_start(run) + json_integer(run, "durationMs", 0) * G_TIME_SPAN_MILLISECOND;
}

bool history_is_open(const char *status) {
    return g_str_equal(status, STATUS_QUEUED) || g_str_equal(status, STATUS_IN_PROGRESS);
}

weft_status store_save_run(history *store, const json_object *run, weft_error *err) {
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
    return sqlite_run(
        &store->file,
        SQLITE(
            "INSERT INTO runs (id, group_id, item, status, boot, record, started, ended, trigger)"
            " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (id) DO UPDATE"
            " SET item = ?3, status = ?4, boot = ?5, record = ?6, started = ?7, ended = ?8",
            AS_TEXT(json_text(run, "runId", "")), AS_TEXT(json_text(run, "groupId", "")),
            AS_TEXT(json_text(run, "item", "")), AS_TEXT(json_text(run, "status", "")),
            AS_TEXT(store->boot), AS_TEXT(record->str), AS_NUMBER(history_run_start(run)),
            AS_NUMBER(history_run_end(run)),
            AS_TEXT(json_text(run, "trigger.TriggerName", "Manual"))),
        err);
}
