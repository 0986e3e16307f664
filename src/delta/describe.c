// A table and its history as JSON, for people and programs.
#include "delta/log.h"

// Where the log does not count a file's rows, its footer does.
static weft_status count_rows(const delta_snapshot *snapshot, const delta_file *file,
                              weft_task *task, int64_t *rows, weft_error *err) {
    *rows = file->rows;
    if (file->rows < 0) {
        g_autoptr(storage_input) input = NULL;
        TRY(delta_open_file(snapshot, file->path, task, &input, err));
        g_autoptr(parquet_file) parquet = NULL;
        TRY(parquet_open(input, &parquet, err));
        *rows = parquet_rows(parquet);
    }
    int64_t deleted = json_integer(file->deletion_vector, "cardinality", 0);
    *rows -= CLAMP(deleted, 0, *rows);
    return WEFT_OK;
}

static json_object *describe_columns(const data_field *schema) {
    json_object *columns = json_object_new_array();
    for (size_t i = 0; i < schema->child_count; i++) {
        json_object *column = json_object_new_object();
        g_autofree char *type = field_type_text(schema->children[i]);
        json_set_text(column, "name", schema->children[i]->name);
        json_set_text(column, "type", type);
        json_object_array_add(columns, column);
    }
    return columns;
}

weft_status delta_describe(const delta_snapshot *snapshot, weft_task *task, json_object **out,
                           weft_error *err) {
    int64_t rows = 0;
    int64_t bytes = 0;
    for (size_t i = 0; i < snapshot->file_count; i++) {
        int64_t file_rows = 0;
        TRY(count_rows(snapshot, snapshot->files[i], task, &file_rows, err));
        if (__builtin_add_overflow(rows, file_rows, &rows) ||
            __builtin_add_overflow(bytes, snapshot->files[i]->size, &bytes)) {
            return error_set(err, WEFT_CORRUPT, "the log gives %s an impossible size",
                             snapshot->files[i]->path);
        }
    }
    json_object *partitioning = json_object_new_array();
    for (size_t i = 0; i < snapshot->partition_count; i++) {
        const char *name = snapshot->schema->children[snapshot->partition_columns[i]]->name;
        json_object_array_add(partitioning, json_object_new_string(name));
    }
    *out = json_object_new_object();
    json_set_integer(*out, "version", snapshot->version);
    json_set_integer(*out, "rows", rows);
    json_set_integer(*out, "files", (int64_t)snapshot->file_count);
    json_set_integer(*out, "bytes", bytes);
    json_set(*out, "columns", describe_columns(snapshot->schema));
    json_set(*out, "partitionColumns", partitioning);
    json_set(*out, "protocol", json_copy(log_state_of(snapshot)->protocol));
    json_set(*out, "properties", json_copy(snapshot->configuration));
    return WEFT_OK;
}

weft_status delta_history(storage *table, int64_t limit, weft_task *task, json_object **out,
                          weft_error *err) {
    g_auto(log_listing) listing = {0};
    TRY(log_list(table, DELTA_LATEST, task, &listing, err));
    g_autoptr(json_object) history = json_object_new_array();
    for (int64_t version = listing.newest;
         version >= listing.oldest_commit && listing.newest - version < limit; version--) {
        g_autoptr(log_actions) commit = NULL;
        int64_t time = 0;
        TRY(task_check(task, err));
        TRY(log_read_dated_commit(table, version, task, &commit, &time, err));
        json_object *entry = json_object_new_object();
        json_set_integer(entry, "version", version);
        json_merge(entry, commit->commit_info);
        json_set_integer(entry, "version", version);
        json_set_integer(entry, "timestamp", time / 1000);
        json_object_array_add(history, entry);
    }
    *out = g_steal_pointer(&history);
    return WEFT_OK;
}
