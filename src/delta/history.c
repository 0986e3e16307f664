// The past of a table: its commits, their times, and the keys that they carried.
#include "delta/log.h"

#include <inttypes.h>
#include <string.h>

// As in Spark, a commit's time is its in-commit timestamp or else that of its file.
weft_status log_read_dated_commit(storage *table, int64_t version, weft_task *task,
                                  log_actions **out, int64_t *time, weft_error *err) {
    g_autoptr(log_actions) commit = NULL;
    g_autofree char *path = log_commit_path(version);
    weft_status status = log_read_commit(table, version, task, &commit, err);
    if (status == WEFT_NOT_FOUND) {
        g_autofree char *address = storage_address(table, path);
        return error_set(err, WEFT_NOT_FOUND,
                         "version %" PRId64 " (%s) is missing from the table's log", version,
                         address);
    }
    TRY(status);
    int64_t milliseconds = json_integer(commit->commit_info, "inCommitTimestamp", -1);
    if (milliseconds < 0 || milliseconds > INT64_MAX / 1000) {
        g_autoptr(storage_entry) entry = NULL;
        TRY(storage_stat(table, path, task, &entry, err));
        milliseconds = entry->modified / 1000;
    }
    *time = milliseconds * 1000;
    *out = g_steal_pointer(&commit);
    return WEFT_OK;
}

static weft_status read_lines(storage *table, int64_t version, weft_task *task, json_object **out,
                              weft_error *err) {
    g_autofree char *path = log_commit_path(version);
    g_autoptr(GBytes) content = NULL;
    TRY(storage_get(table, path, task, &content, err));
    g_autoptr(json_object) actions = json_object_new_array();
    const char *text = g_bytes_get_data(content, NULL);
    for (size_t at = 0, size = g_bytes_get_size(content); at < size; at++) {
        const char *end = memchr(text + at, '\n', size - at);
        size_t length = end ? (size_t)(end - text) - at : size - at;
        if (memchr(text + at, '{', length)) {
            json_object *action = NULL;
            TRY(json_parse(text + at, length, path, &action, err));
            json_object_array_add(actions, action);
        }
        at += length;
    }
    *out = g_steal_pointer(&actions);
    return WEFT_OK;
}

weft_status delta_read_commit(storage *table, int64_t version, weft_task *task,
                              json_object **actions, int64_t *time, weft_error *err) {
    g_autoptr(log_actions) commit = NULL;
    TRY(log_read_dated_commit(table, version, task, &commit, time, err));
    return actions ? read_lines(table, version, task, actions, err) : WEFT_OK;
}

weft_status delta_version_at(storage *table, int64_t time, weft_task *task, int64_t *version,
                             weft_error *err) {
    g_autoptr(delta_snapshot) newest = NULL;
    TRY(delta_load(table, DELTA_LATEST, task, &newest, err));
    int64_t low = log_state_of(newest)->oldest_commit;
    int64_t high = newest->version;
    // The files of commits from before in-commit timestamps may have any time, once copied.
    const json_object *properties = newest->configuration;
    int64_t stamped_from = property_integer(properties, COMMIT_TIMES_VERSION, -1);
    if (stamped_from >= 0 && time / 1000 >= property_integer(properties, COMMIT_TIMES_START, 0)) {
        low = MAX(low, stamped_from);
    }
    int64_t committed = 0;
    *version = -1;
    while (low <= high) {
        int64_t middle = low + (high - low) / 2;
        TRY(delta_read_commit(table, middle, task, NULL, &committed, err));
        if (committed <= time) {
            *version = middle;
            low = middle + 1;
        } else {
            high = middle - 1;
        }
    }
    if (*version < 0) {
        g_autofree char *address = storage_address(table, "");
        g_autoptr(GDateTime) oldest = g_date_time_new_from_unix_utc(committed / G_USEC_PER_SEC);
        g_autofree char *text = oldest ? g_date_time_format_iso8601(oldest) : g_strdup("later");
        return error_set(err, WEFT_INVALID,
                         "%s has no version as old as that: its oldest was committed at %s",
                         address, text);
    }
    return WEFT_OK;
}

static bool replaces_rows(const json_object *info) {
    const char *operation = json_text(info, "operation", "");
    return strstr(operation, "RESTORE") || strstr(operation, "REPLACE") ||
           strstr(operation, "TRUNCATE") ||
           g_ascii_strcasecmp(json_text(info, "operationParameters.mode", ""), "Overwrite") == 0;
}

static char *partition_text(const log_file *entry) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < 2 * entry->partition.count; i++) {
        g_string_append_printf(text, "%s/",
                               entry->partition.texts[i] ? entry->partition.texts[i] : "");
    }
    return g_string_free(text, false);
}

// Whether a later commit replaced the whole table, or a partition that the keyed one had written.
static bool supersedes(const log_actions *later, const log_actions *keyed) {
    if (!replaces_rows(later->commit_info)) {
        return false;
    }
    // Other engines may spell the same partition differently, so any overwrite of theirs counts.
    if (!json_path(later->commit_info, "operationParameters.predicate") ||
        !g_str_has_prefix(json_text(later->commit_info, "engineInfo", ""), "weft/")) {
        return true;
    }
    g_autoptr(GHashTable) touched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < later->files->len; i++) {
        g_hash_table_add(touched, partition_text(later->files->pdata[i]));
    }
    for (guint i = 0; i < keyed->files->len; i++) {
        g_autofree char *partition = partition_text(keyed->files->pdata[i]);
        if (g_hash_table_contains(touched, partition)) {
            return true;
        }
    }
    return false;
}

weft_status delta_find_key(storage *table, const char *commit_key, weft_task *task,
                           delta_key_state *state, int64_t *rows, weft_error *err) {
    *state = DELTA_KEY_ABSENT;
    *rows = -1;
    g_autoptr(delta_snapshot) snapshot = NULL;
    weft_status status = delta_load(table, DELTA_LATEST, task, &snapshot, err);
    g_autofree char *application = g_strconcat(KEY_PREFIX, commit_key, NULL);
    const log_key *key =
        snapshot ? g_hash_table_lookup(log_state_of(snapshot)->keys, application) : NULL;
    g_autoptr(log_actions) keyed = NULL;
    if (key) {
        *state = DELTA_KEY_COMMITTED;
        status = log_read_commit(table, key->version, task, &keyed, err);
    }
    if (status == WEFT_NOT_FOUND) {
        error_clear(err);
        return WEFT_OK;
    }
    if (!keyed) {
        return status;
    }
    json_object *metrics = json_member(keyed->commit_info, "operationMetrics");
    *rows = json_integer(metrics, "numSourceRows", json_integer(metrics, "numOutputRows", 0));
    for (int64_t version = key->version + 1; version <= snapshot->version; version++) {
        g_autoptr(log_actions) later = NULL;
        TRY(log_read_commit(table, version, task, &later, err));
        if (supersedes(later, keyed)) {
            *state = DELTA_KEY_SUPERSEDED;
            break;
        }
    }
    return WEFT_OK;
}
