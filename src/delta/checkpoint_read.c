// Reads checkpoints: classic, in parts, and V2 in Parquet or JSON with its sidecars.
#include "base/convert.h"
#include "delta/log.h"

#include <string.h>

// A member of a struct column; NULL if the checkpoint lacks it or gives it another type.
static const column_vector *member_of(const column_vector *parent, const char *name,
                                      type_kind kind) {
    int found = field_find(parent->field, name, MATCH_EXACT);
    return found >= 0 && parent->children[found].field->kind == kind ? &parent->children[found]
                                                                     : NULL;
}

static bool has_value(const column_vector *column, size_t row) {
    return column && column_is_valid(column, row);
}

static const char *text_at(const column_vector *column, size_t row, arena *memory) {
    if (!has_value(column, row) || column->field->kind != TYPE_STRING) {
        return NULL;
    }
    return arena_copy(memory, column->spans[row].data, column->spans[row].length);
}

static int64_t integer_at(const column_vector *column, size_t row, int64_t fallback) {
    return has_value(column, row) ? column->int64s[row] : fallback;
}

static text_map map_at(const column_vector *column, size_t row, arena *memory) {
    if (!has_value(column, row)) {
        return (text_map){0};
    }
    entry_range entries = column->ranges[row];
    text_map map = {entries.count, ARENA_NEW(memory, const char *, 2 * (size_t)entries.count)};
    for (size_t i = 0; i < map.count; i++) {
        const char *name = text_at(&column->children[0], entries.start + i, memory);
        map.texts[2 * i] = name ? name : "";
        map.texts[2 * i + 1] = text_at(&column->children[1], entries.start + i, memory);
    }
    return map;
}

// A struct as its action's JSON would be, where null members are left out.
static json_object *object_at(const column_vector *column, size_t row) {
    record_batch members = {column->field, column->length, column->children};
    json_object *object = convert_row_to_json(&members, row);
    for (size_t i = 0; i < column->field->child_count; i++) {
        const char *name = column->field->children[i]->name;
        if (!json_object_object_get(object, name)) {
            json_object_object_del(object, name);
        }
    }
    return object;
}

static weft_status take_files(const column_vector *column, file_action action, log_actions *actions,
                              weft_error *err) {
    const column_vector *paths = member_of(column, "path", TYPE_STRING);
    const column_vector *partitions = member_of(column, "partitionValues", TYPE_MAP);
    const column_vector *sizes = member_of(column, "size", TYPE_INT64);
    const column_vector *times = member_of(
        column, action == ACTION_ADD ? "modificationTime" : "deletionTimestamp", TYPE_INT64);
    const column_vector *tags = member_of(column, "tags", TYPE_MAP);
    const column_vector *vectors = member_of(column, "deletionVector", TYPE_STRUCT);
    const column_vector *statistics = member_of(column, "stats", TYPE_STRING);
    const column_vector *parsed = member_of(column, "stats_parsed", TYPE_STRUCT);
    g_autoptr(GString) printed = g_string_new(NULL);
    arena *memory = &actions->memory;
    for (size_t row = 0; row < column->length; row++) {
        if (!column_is_valid(column, row)) {
            continue;
        }
        log_file *entry = ARENA_NEW(memory, log_file, 1);
        *entry = (log_file){
            .file = {.path = text_at(paths, row, memory),
                     .size = integer_at(sizes, row, 0),
                     .statistics = text_at(statistics, row, memory)},
            .action = action,
            .time = integer_at(times, row, 0),
            .version = -1,
            .partition = map_at(partitions, row, memory),
            .tags = map_at(tags, row, memory),
        };
        if (!entry->file.path) {
            return error_set(err, WEFT_CORRUPT, "one of its files has no path");
        }
        if (!entry->file.statistics && has_value(parsed, row)) {
            convert_write_json(g_string_truncate(printed, 0), parsed, row);
            entry->file.statistics = arena_copy(memory, printed->str, printed->len);
        }
        g_autoptr(json_object) vector = has_value(vectors, row) ? object_at(vectors, row) : NULL;
        // Some writers give a file that has no vector a descriptor with nothing in it.
        bool is_real = *json_text(vector, "storageType", "");
        log_actions_add_file(actions, entry, is_real ? g_steal_pointer(&vector) : NULL);
    }
    return WEFT_OK;
}

static void take_keys(const column_vector *column, log_actions *actions) {
    const column_vector *applications = member_of(column, "appId", TYPE_STRING);
    const column_vector *versions = member_of(column, "version", TYPE_INT64);
    const column_vector *times = member_of(column, "lastUpdated", TYPE_INT64);
    for (size_t row = 0; row < column->length; row++) {
        if (column_is_valid(column, row) && has_value(applications, row)) {
            log_key *key = ARENA_NEW(&actions->memory, log_key, 1);
            *key = (log_key){text_at(applications, row, &actions->memory),
                             integer_at(versions, row, 0), integer_at(times, row, -1)};
            g_ptr_array_add(actions->keys, key);
        }
    }
}

static weft_status take_actions(const column_vector *column, log_actions *actions,
                                weft_error *err) {
    const char *kind = column->field->name;
    if (strcmp(kind, "add") == 0 || strcmp(kind, "remove") == 0) {
        return take_files(column, kind[0] == 'a' ? ACTION_ADD : ACTION_REMOVE, actions, err);
    }
    if (strcmp(kind, "txn") == 0) {
        take_keys(column, actions);
        return WEFT_OK;
    }
    for (size_t row = 0; row < column->length; row++) {
        if (column_is_valid(column, row)) {
            log_actions_add_other(actions, kind, object_at(column, row));
        }
    }
    return WEFT_OK;
}

typedef struct {
    parquet_file *file;
    weft_task *task;
    log_actions **parts; // One for each column of each row group.
} checkpoint_file;

static weft_status read_column(void *data, size_t job, weft_error *err) {
    static const char *const needed[] = {"add",      "remove",         "txn",     "metaData",
                                         "protocol", "domainMetadata", "sidecar", NULL};
    const checkpoint_file *checkpoint = data;
    const data_field *schema = parquet_schema(checkpoint->file);
    size_t row_group = job / schema->child_count;
    size_t column = job % schema->child_count;
    const data_field *field = schema->children[column];
    if (field->kind != TYPE_STRUCT || !g_strv_contains(needed, field->name)) {
        return WEFT_OK;
    }
    g_autoptr(parquet_cursor) cursor = NULL;
    TRY(parquet_cursor_open(checkpoint->file, row_group, column, &cursor, err));
    g_auto(arena) memory = {0};
    for (int64_t left = parquet_row_group_rows(checkpoint->file, row_group); left > 0;
         left -= BATCH_ROWS) {
        column_vector values;
        TRY(task_check(checkpoint->task, err));
        TRY(parquet_cursor_read(cursor, (size_t)MIN(left, BATCH_ROWS), &memory, &values, err));
        TRY(take_actions(&values, checkpoint->parts[job], err));
        arena_reset(&memory);
    }
    return WEFT_OK;
}

static weft_status read_file(storage *table, const char *path, weft_task *task, GPtrArray *parts,
                             weft_error *err) {
    if (g_str_has_suffix(path, ".json")) {
        return log_read_json(table, path, task, *log_add_parts(parts, 1), err);
    }
    // In one request, since a checkpoint has many small column chunks and nearly all are needed.
    g_autoptr(GBytes) content = NULL;
    TRY(storage_get(table, path, task, &content, err));
    g_autofree char *address = storage_address(table, path);
    g_autoptr(storage_input) input = storage_input_from_bytes(content, address);
    g_autoptr(parquet_file) file = NULL;
    TRY(parquet_open(input, &file, err));
    size_t jobs = parquet_row_group_count(file) * parquet_schema(file)->child_count;
    checkpoint_file checkpoint = {file, task, log_add_parts(parts, jobs)};
    int threads = parquet_rows(file) > BATCH_ROWS ? task_get_limits(task)->threads : 1;
    return task_parallel(task, jobs, threads, read_column, &checkpoint, err);
}

static weft_status read_sidecar(storage *table, const json_object *sidecar, weft_task *task,
                                GPtrArray *parts, weft_error *err) {
    // However its path is spelt, a sidecar lies in the table's own folder for them.
    g_autofree char *decoded = path_decode(json_text(sidecar, "path", ""));
    g_autofree char *name = g_path_get_basename(decoded);
    g_autofree char *path = g_strconcat(LOG_FOLDER "/_sidecars/", name, NULL);
    return read_file(table, path, task, parts, err);
}

static weft_status read_files(storage *table, const GPtrArray *paths, weft_task *task,
                              GPtrArray *parts, weft_error *err) {
    for (guint i = 0; i < paths->len; i++) {
        TRY(read_file(table, paths->pdata[i], task, parts, err));
    }
    bool has_protocol = false;
    bool has_metadata = false;
    for (guint i = 0, count = parts->len; i < count; i++) {
        const log_actions *part = parts->pdata[i];
        has_protocol |= part->protocol != NULL;
        has_metadata |= part->metadata != NULL;
        JSON_EACH_ITEM (sidecar, part->sidecars) {
            TRY(read_sidecar(table, sidecar, task, parts, err));
        }
    }
    if (!has_protocol || !has_metadata) {
        return error_set(err, WEFT_CORRUPT, "it has no %s action",
                         has_protocol ? "metaData" : "protocol");
    }
    return WEFT_OK;
}

weft_status log_read_checkpoint(storage *table, const log_listing *listing, weft_task *task,
                                GPtrArray *parts, weft_error *err) {
    weft_status status = read_files(table, listing->checkpoint_paths, task, parts, err);
    if (status == WEFT_OK) {
        return WEFT_OK;
    }
    g_autofree char *address = storage_address(table, listing->checkpoint_paths->pdata[0]);
    if (status != WEFT_CORRUPT && status != WEFT_NOT_FOUND && status != WEFT_INVALID) {
        return error_context(err, "while reading the checkpoint %s", address);
    }
    g_autofree char *cause = error_text(err);
    error_describe(err, WEFT_CORRUPT, "the checkpoint %s is damaged: %s", address, cause);
    return error_hint(err, "%s",
                      listing->oldest_commit == 0
                          ? "the log still holds every commit, so it is safe to delete this "
                            "checkpoint and " LAST_CHECKPOINT
                          : "older commits are gone from the log, so restore it from a backup");
}
