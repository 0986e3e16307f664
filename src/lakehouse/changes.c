// The three added columns are constant for a file, so they are scanned as partition columns; but
// for _change_type in a change file, which stores it.
#include "lakehouse/changes.h"

#include "lakehouse/table_file.h"

#include <string.h>

enum { ADDED_COLUMNS = 3 };

typedef struct {
    change_feed base;
    delta_snapshot change_files; // How those are scanned.
    const delta_snapshot *last;
    weft_task *task;
    arena memory;
    GPtrArray *commits;   // The entries borrow from these.
    GPtrArray *row_lists; // Of each file's only_rows.
    int64_t last_time;
    // Of the commit being read, as partition values.
    const char *version;
    const char *time;
} feed_builder;

static weft_status add_file(feed_builder *feed, const json_object *action, const char *change,
                            const GArray *only_rows, weft_error *err) {
    const delta_snapshot *last = feed->last;
    const char **values = ARENA_NEW(&feed->memory, const char *, feed->base.table.partition_count);
    delta_file *entry = ARENA_NEW(&feed->memory, delta_file, 1);
    *entry = (delta_file){
        .path = json_text(action, "path", ""),
        .size = json_integer(action, "size", 0),
        .rows = -1,
        .partition_values = values,
        .deletion_vector = json_member(action, "deletionVector"),
    };
    for (size_t i = 0; i < last->partition_count; i++) {
        const data_field *field = last->schema->children[last->partition_columns[i]];
        json_object *value = NULL;
        if (!json_find(json_member(action, "partitionValues"), table_file_name_of(field), &value)) {
            return error_set(err, WEFT_UNSUPPORTED,
                             "version %s does not record '%s' for the file '%s'", feed->version,
                             field->name, entry->path);
        }
        *values++ = value && *json_object_get_string(value) ? json_object_get_string(value) : NULL;
    }
    memcpy(values, (const char *[]){feed->version, feed->time, change},
           ADDED_COLUMNS * sizeof *values);
    scan_file file = {entry, change ? NULL : &feed->change_files, only_rows};
    g_array_append_val(feed->base.files, file);
    return WEFT_OK;
}

static weft_status read_deletions(feed_builder *feed, const json_object *action, GArray **rows,
                                  weft_error *err) {
    const json_object *descriptor = json_member(action, "deletionVector");
    if (!descriptor) {
        *rows = g_array_new(FALSE, FALSE, sizeof(uint64_t));
        return WEFT_OK;
    }
    return delta_read_deletions(feed->last, descriptor, feed->task, rows, err);
}

static const GArray *subtract(feed_builder *feed, const GArray *rows, const GArray *others) {
    GArray *left = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_ptr_array_add(feed->row_lists, left);
    for (guint i = 0; i < rows->len; i++) {
        uint64_t row = g_array_index(rows, uint64_t, i);
        if (!positions_hold(others, (int64_t)row)) {
            g_array_append_val(left, row);
        }
    }
    return left;
}

// A file that is removed and added again has only had its deletion vector changed.
static weft_status add_difference(feed_builder *feed, const json_object *removed,
                                  const json_object *added, weft_error *err) {
    g_autoptr(GArray) before = NULL;
    g_autoptr(GArray) after = NULL;
    TRY(read_deletions(feed, removed, &before, err));
    TRY(read_deletions(feed, added, &after, err));
    const GArray *deleted = subtract(feed, after, before);
    const GArray *restored = subtract(feed, before, after);
    if (deleted->len > 0) {
        TRY(add_file(feed, added, "delete", deleted, err));
    }
    return restored->len > 0 ? add_file(feed, added, "insert", restored, err) : WEFT_OK;
}

static json_object *data_change(const json_object *action, const char *kind) {
    json_object *file = json_member(action, kind);
    return json_flag(file, "dataChange", false) ? file : NULL;
}

static weft_status add_whole_files(feed_builder *feed, const json_object *actions,
                                   weft_error *err) {
    g_autoptr(GHashTable) added = g_hash_table_new(g_str_hash, g_str_equal);
    JSON_EACH_ITEM (action, actions) {
        json_object *file = data_change(action, "add");
        if (file) {
            g_hash_table_insert(added, (char *)json_text(file, "path", ""), file);
        }
    }
    JSON_EACH_ITEM (action, actions) {
        json_object *file = data_change(action, "remove");
        void *again = NULL;
        if (file && g_hash_table_steal_extended(added, json_text(file, "path", ""), NULL, &again)) {
            TRY(add_difference(feed, file, again, err));
        } else if (file) {
            TRY(add_file(feed, file, "delete", NULL, err));
        }
    }
    JSON_EACH_ITEM (action, actions) {
        json_object *file = data_change(action, "add");
        if (file && g_hash_table_contains(added, json_text(file, "path", ""))) {
            TRY(add_file(feed, file, "insert", NULL, err));
        }
    }
    return WEFT_OK;
}

static weft_status check_recorded(const json_object *configuration, int64_t version,
                                  weft_error *err) {
    const char *flag = json_object_get_string(json_member(configuration, CHANGE_FEED_PROPERTY));
    if (flag && g_ascii_strcasecmp(flag, "true") == 0) {
        return WEFT_OK;
    }
    error_describe(err, WEFT_INVALID, "the table records no changes at version %" G_GINT64_FORMAT,
                   version);
    return error_hint(err, "it does so while its property " CHANGE_FEED_PROPERTY " is true");
}

static const char *partition_text(feed_builder *feed, size_t added_column, int64_t value) {
    const delta_snapshot *table = &feed->base.table;
    size_t index = table->partition_columns[feed->last->partition_count + added_column];
    column_vector column = {table->schema->children[index], 1, .int64s = &value};
    g_autofree char *text = delta_format_partition_value(&column, 0);
    return arena_copy(&feed->memory, text, strlen(text));
}

static weft_status add_commit(feed_builder *feed, int64_t version, weft_error *err) {
    json_object *actions = NULL;
    int64_t time = 0;
    TRY(delta_read_commit(feed->last->store, version, feed->task, &actions, &time, err));
    g_ptr_array_add(feed->commits, actions);
    feed->version = partition_text(feed, 0, version);
    // Spark keeps commits 1 ms apart, unless they carry their own time.
    bool is_dated = json_count(actions) > 0 && json_path(json_object_array_get_idx(actions, 0),
                                                         "commitInfo.inCommitTimestamp");
    feed->last_time = is_dated ? time : MAX(time, feed->last_time + 1000);
    feed->time = partition_text(feed, 1, feed->last_time);
    bool has_change_files = false;
    JSON_EACH_ITEM (action, actions) {
        if (json_member(action, "metaData")) {
            TRY(check_recorded(json_path(action, "metaData.configuration"), version, err));
        }
        if (json_member(action, "cdc")) {
            has_change_files = true;
            TRY(add_file(feed, json_member(action, "cdc"), NULL, NULL, err));
        }
    }
    return has_change_files ? WEFT_OK : add_whole_files(feed, actions, err);
}

static void describe_columns(feed_builder *feed) {
    const delta_snapshot *last = feed->last;
    delta_snapshot *table = &feed->base.table;
    *table = *last;
    table->file_count = 0;
    table->schema = field_copy(last->schema);
    size_t first = table->schema->child_count;
    field_add(table->schema, field_new(CHANGE_TYPE_COLUMN, TYPE_STRING));
    field_add(table->schema, field_new("_commit_version", TYPE_INT64));
    field_add(table->schema, field_new("_commit_timestamp", TYPE_TIMESTAMP));
    table->partition_count += ADDED_COLUMNS;
    table->partition_columns = ARENA_NEW(&feed->memory, size_t, table->partition_count);
    for (size_t i = 0; i < last->partition_count; i++) {
        table->partition_columns[i] = last->partition_columns[i];
    }
    memcpy(table->partition_columns + last->partition_count,
           (size_t[]){first + 1, first + 2, first}, ADDED_COLUMNS * sizeof(size_t));
    feed->change_files = *table;
    feed->change_files.partition_count--;
}

static void free_commit(void *actions) {
    json_object_put(actions);
}

weft_status changes_open(const delta_snapshot *last, int64_t first, weft_task *task,
                         change_feed **out, weft_error *err) {
    if (first > last->version) {
        return error_set(err, WEFT_INVALID,
                         "the changes would start at version %" G_GINT64_FORMAT
                         " and end at %" G_GINT64_FORMAT,
                         first, last->version);
    }
    g_autoptr(delta_snapshot) start = NULL;
    TRY(delta_load(last->store, first, task, &start, err));
    TRY(check_recorded(start->configuration, first, err));
    feed_builder *feed = g_new(feed_builder, 1);
    *feed = (feed_builder){
        .base.files = g_array_new(FALSE, FALSE, sizeof(scan_file)),
        .last = last,
        .task = task,
        .commits = g_ptr_array_new_with_free_func(free_commit),
        .row_lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
    };
    g_autoptr(change_feed) owned = &feed->base;
    describe_columns(feed);
    for (int64_t version = first; version <= last->version; version++) {
        TRY(add_commit(feed, version, err));
    }
    *out = g_steal_pointer(&owned);
    return WEFT_OK;
}

void changes_close(change_feed *feed) {
    feed_builder *builder = (feed_builder *)feed;
    field_free(feed->table.schema);
    g_array_unref(feed->files);
    g_ptr_array_unref(builder->commits);
    g_ptr_array_unref(builder->row_lists);
    arena_clear(&builder->memory);
    g_free(builder);
}
