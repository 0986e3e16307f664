// Writes classic checkpoints, the one kind that every reader knows and every table allows.
#include "base/convert.h"
#include "delta/transaction.h"
#include "parquet/encoder.h"

#include <inttypes.h>
#include <string.h>

enum { ROW_GROUP_ACTIONS = 50000 };

// A struct's members, up to one with no name. Lists and maps hold strings.
typedef struct member_layout member_layout;
struct member_layout {
    const char *name;
    type_kind kind;
    const member_layout *members;
};

#define MEMBERS(...)                                                                               \
    TYPE_STRUCT, (const member_layout[]) {                                                         \
        __VA_ARGS__, {0}                                                                           \
    }

static const member_layout vector_layout[] = {
    {"storageType", TYPE_STRING}, {"pathOrInlineDv", TYPE_STRING}, {"offset", TYPE_INT32},
    {"sizeInBytes", TYPE_INT32},  {"cardinality", TYPE_INT64},     {0},
};

static const member_layout checkpoint_layout[] = {
    {"add", MEMBERS({"path", TYPE_STRING}, {"partitionValues", TYPE_MAP}, {"size", TYPE_INT64},
                    {"modificationTime", TYPE_INT64}, {"dataChange", TYPE_BOOLEAN},
                    {"tags", TYPE_MAP}, {"deletionVector", TYPE_STRUCT, vector_layout})},
    {"remove",
     MEMBERS({"path", TYPE_STRING}, {"deletionTimestamp", TYPE_INT64}, {"dataChange", TYPE_BOOLEAN},
             {"extendedFileMetadata", TYPE_BOOLEAN}, {"partitionValues", TYPE_MAP},
             {"size", TYPE_INT64}, {"deletionVector", TYPE_STRUCT, vector_layout})},
    {"metaData", MEMBERS({"id", TYPE_STRING}, {"name", TYPE_STRING}, {"description", TYPE_STRING},
                         {"format", MEMBERS({"provider", TYPE_STRING}, {"options", TYPE_MAP})},
                         {"schemaString", TYPE_STRING}, {"partitionColumns", TYPE_LIST},
                         {"configuration", TYPE_MAP}, {"createdTime", TYPE_INT64})},
    {"protocol", MEMBERS({"minReaderVersion", TYPE_INT32}, {"minWriterVersion", TYPE_INT32},
                         {"readerFeatures", TYPE_LIST}, {"writerFeatures", TYPE_LIST})},
    {"txn", MEMBERS({"appId", TYPE_STRING}, {"version", TYPE_INT64}, {"lastUpdated", TYPE_INT64})},
    {"domainMetadata",
     MEMBERS({"domain", TYPE_STRING}, {"configuration", TYPE_STRING}, {"removed", TYPE_BOOLEAN})},
    {0},
};

static data_field *lay_out(data_field *parent, const member_layout *members) {
    for (const member_layout *member = members; member && member->name; member++) {
        data_field *field = field_add(parent, field_new(member->name, member->kind));
        if (member->kind == TYPE_MAP) {
            field_add(field, field_new("key", TYPE_STRING))->nullable = false;
            field_add(field, field_new("value", TYPE_STRING));
        } else if (member->kind == TYPE_LIST) {
            field_add(field, field_new("element", TYPE_STRING));
        }
        lay_out(field, member->members);
    }
    return parent;
}

static void add_unless_empty(data_field *parent, data_field *field) {
    if (field->kind == TYPE_STRUCT && field->child_count == 0) {
        field_free(field);
    } else {
        field_add(parent, field);
    }
}

// The struct that holds a bound, or a count of nulls, for each column of `columns` that has one.
static data_field *statistic_field(const char *name, const data_field *columns, bool counts,
                                   const delta_snapshot *table) {
    data_field *statistic = field_new(name, TYPE_STRUCT);
    for (size_t i = 0; i < columns->child_count; i++) {
        const data_field *column = columns->children[i];
        bool has_bounds =
            !field_is_nested(column) && column->kind != TYPE_BOOLEAN && column->kind != TYPE_BINARY;
        if (column->kind == TYPE_NULL || (columns == table->schema && log_is_partition(table, i))) {
            continue;
        }
        if (column->kind == TYPE_STRUCT) {
            add_unless_empty(statistic,
                             statistic_field(stored_name(column), column, counts, table));
        } else if (counts) {
            field_add(statistic, field_new(stored_name(column), TYPE_INT64));
        } else if (has_bounds) {
            field_add(statistic, field_copy_as(column, stored_name(column)))->nullable = true;
        }
    }
    return statistic;
}

static void add_parsed_fields(data_field *add, const delta_snapshot *table) {
    data_field *partition = field_new("partitionValues_parsed", TYPE_STRUCT);
    for (size_t i = 0; i < table->partition_count; i++) {
        const data_field *column = table->schema->children[table->partition_columns[i]];
        field_add(partition, field_copy_as(column, stored_name(column)))->nullable = true;
    }
    add_unless_empty(add, partition);
    data_field *statistics = field_add(add, field_new("stats_parsed", TYPE_STRUCT));
    field_add(statistics, field_new("numRecords", TYPE_INT64));
    add_unless_empty(statistics, statistic_field("minValues", table->schema, false, table));
    add_unless_empty(statistics, statistic_field("maxValues", table->schema, false, table));
    add_unless_empty(statistics, statistic_field("nullCount", table->schema, true, table));
    if (protocol_supports(log_state_of(table)->protocol, "deletionVectors")) {
        field_add(statistics, field_new("tightBounds", TYPE_BOOLEAN));
    }
}

// A statistic that cannot be read is simply unknown.
static void append_parsed(column_vector *column, const char *text, arena *memory) {
    column_vector parsed;
    g_auto(weft_error) misfit = {0};
    if (delta_parse_partition_value(text, column->field, memory, &parsed, &misfit) == WEFT_OK) {
        column_append_rows(column, &parsed, 0, 1, memory);
    } else {
        column_append_null(column, memory);
    }
}

static void append_json(column_vector *column, json_object *value, arena *memory);

static void append_entries(column_vector *column, json_object *value, arena *memory) {
    uint32_t start = (uint32_t)column->children[0].length;
    bool is_map = column->field->kind == TYPE_MAP;
    JSON_EACH_ITEM (item, is_map ? NULL : value) {
        append_json(&column->children[0], item, memory);
    }
    JSON_EACH_MEMBER (member, is_map ? value : NULL) {
        column_append_bytes(&column->children[0], JSON_NAME(member), strlen(JSON_NAME(member)),
                            memory);
        append_json(&column->children[1], JSON_VALUE(member), memory);
    }
    *(entry_range *)column_append(column, memory) =
        (entry_range){start, (uint32_t)column->children[0].length - start};
}

static void append_json(column_vector *column, json_object *value, arena *memory) {
    const data_field *field = column->field;
    if (!value) {
        column_append_null(column, memory);
    } else if (field->kind == TYPE_STRUCT) {
        column_append(column, memory);
        for (size_t i = 0; i < field->child_count; i++) {
            append_json(&column->children[i],
                        json_object_object_get(value, field->children[i]->name), memory);
        }
    } else if (field_is_nested(field)) {
        append_entries(column, value, memory);
    } else if (field->kind == TYPE_STRING) {
        const char *text = json_object_get_string(value);
        bool is_text = json_object_is_type(value, json_type_string);
        column_append_bytes(column, text,
                            is_text ? (size_t)json_object_get_string_len(value) : strlen(text),
                            memory);
    } else if (field->kind == TYPE_INT64 && json_object_is_type(value, json_type_int)) {
        *(int64_t *)column_append(column, memory) = json_object_get_int64(value);
    } else if (field->kind == TYPE_BOOLEAN && json_object_is_type(value, json_type_boolean)) {
        *(uint8_t *)column_append(column, memory) = (uint8_t)json_object_get_boolean(value);
    } else {
        append_parsed(column, json_object_get_string(value), memory);
    }
}

typedef struct {
    const log_state *state;
    data_field *schema;
    bool parses_statistics;
    parquet_builder *builder;
    parquet_row_group *group;
    arena memory;
    record_batch batch;
    int64_t actions;
} checkpoint_writer;

static void checkpoint_writer_clear(checkpoint_writer *writer) {
    g_clear_pointer(&writer->group, parquet_row_group_free);
    g_clear_pointer(&writer->builder, parquet_builder_free);
    arena_clear(&writer->memory);
    field_free(writer->schema);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(checkpoint_writer, checkpoint_writer_clear)

static weft_status flush(checkpoint_writer *writer, bool is_last, weft_error *err) {
    if (!writer->group) {
        writer->group = parquet_row_group_new(writer->schema, PARQUET_DEFAULT_CODEC);
    }
    TRY(parquet_row_group_add(writer->group, &writer->batch, err));
    arena_reset(&writer->memory);
    batch_init(&writer->batch, writer->schema, BATCH_ROWS, &writer->memory);
    int64_t rows = parquet_row_group_size(writer->group);
    if (is_last || rows >= ROW_GROUP_ACTIONS) {
        TRY(parquet_builder_add_row_group(writer->builder, parquet_row_group_finish(writer->group),
                                          rows, err));
        g_clear_pointer(&writer->group, parquet_row_group_free);
    }
    return WEFT_OK;
}

static weft_status write_action(checkpoint_writer *writer, const char *kind, json_object *action,
                                weft_error *err) {
    TRY(writer->batch.rows == BATCH_ROWS ? flush(writer, false, err) : WEFT_OK);
    for (size_t i = 0; i < writer->schema->child_count; i++) {
        bool is_own = strcmp(writer->schema->children[i]->name, kind) == 0;
        append_json(&writer->batch.columns[i], is_own ? action : NULL, &writer->memory);
    }
    writer->batch.rows++;
    writer->actions++;
    return WEFT_OK;
}

static weft_status write_file(checkpoint_writer *writer, const log_file *entry, weft_error *err) {
    g_autoptr(json_object) action = commit_file_to_json(entry, entry->time);
    json_set_flag(action, "dataChange", false);
    if (writer->parses_statistics && entry->action == ACTION_ADD) {
        json_set(action, "stats_parsed", values_parse_statistics(&entry->file));
        json_set(action, "partitionValues_parsed",
                 json_copy(json_member(action, "partitionValues")));
    }
    return write_action(writer, entry->action == ACTION_ADD ? "add" : "remove", action, err);
}

static weft_status write_keys(checkpoint_writer *writer, weft_error *err) {
    int64_t kept_for = 0;
    TRY(property_duration(writer->state->snapshot.configuration,
                          "delta.setTransactionRetentionDuration", INT64_MAX, &kept_for, err));
    GHashTableIter keys;
    g_hash_table_iter_init(&keys, writer->state->keys);
    for (const log_key *key = NULL; g_hash_table_iter_next(&keys, NULL, (void **)&key);) {
        bool is_own = g_str_has_prefix(key->application, KEY_PREFIX);
        int64_t lifetime = is_own ? DELTA_KEY_DAYS * MILLISECONDS_PER_DAY : kept_for;
        if (key->updated < 0 || log_now() - key->updated <= lifetime) {
            g_autoptr(json_object) action = commit_key_to_json(key);
            TRY(write_action(writer, "txn", action, err));
        }
    }
    return WEFT_OK;
}

static weft_status write_actions(checkpoint_writer *writer, weft_error *err) {
    const log_state *state = writer->state;
    g_autoptr(json_object) metadata = json_copy(state->metadata);
    json_set(metadata, "configuration", json_copy(state->snapshot.configuration));
    json_object *format = json_member(metadata, "format");
    if (json_first_member(format) && !json_member(format, "options")) {
        json_set(format, "options", json_object_new_object()); // Some readers insist on it.
    }
    TRY(write_action(writer, "protocol", state->protocol, err));
    TRY(write_action(writer, "metaData", metadata, err));
    JSON_EACH_MEMBER (domain, state->domains) {
        if (!json_flag(JSON_VALUE(domain), "removed", false)) {
            TRY(write_action(writer, "domainMetadata", JSON_VALUE(domain), err));
        }
    }
    TRY(write_keys(writer, err));
    for (size_t i = 0; i < state->snapshot.file_count; i++) {
        TRY(write_file(writer, (const log_file *)state->snapshot.files[i], err));
    }
    int64_t retention = 0;
    TRY(property_retention(state->snapshot.configuration, &retention, err));
    for (guint i = 0; i < state->tombstones->len; i++) {
        const log_file *entry = state->tombstones->pdata[i];
        TRY(entry->time > log_now() - retention ? write_file(writer, entry, err) : WEFT_OK);
    }
    return flush(writer, true, err);
}

weft_status checkpoint_write(storage *table, int64_t version, weft_task *task, weft_error *err) {
    g_autoptr(delta_snapshot) snapshot = NULL;
    TRY(delta_load(table, version, task, &snapshot, err));
    g_autofree char *path = log_checkpoint_path(version);
    g_autoptr(storage_output) output = NULL;
    TRY(storage_output_create(table, path, task, &output, err));

    const json_object *properties = snapshot->configuration;
    g_auto(checkpoint_writer) writer = {
        .state = log_state_of(snapshot),
        .schema = lay_out(schema_new(), checkpoint_layout),
        .parses_statistics =
            property_flag(properties, "delta.checkpoint.writeStatsAsStruct", false),
    };
    if (property_flag(properties, "delta.checkpoint.writeStatsAsJson", true)) {
        field_add(writer.schema->children[0], field_new("stats", TYPE_STRING));
    }
    if (writer.parses_statistics) {
        add_parsed_fields(writer.schema->children[0], snapshot);
    }
    writer.builder = parquet_builder_new(output, writer.schema);
    batch_init(&writer.batch, writer.schema, BATCH_ROWS, &writer.memory);
    TRY(write_actions(&writer, err));
    g_auto(parquet_summary) summary = {0};
    TRY(parquet_builder_finish(writer.builder, &summary, err));
    weft_status status = storage_output_publish(output, STORAGE_CREATE, err);
    if (status != WEFT_OK) {
        return status == WEFT_EXISTS ? WEFT_OK : status;
    }
    g_autofree char *hint =
        g_strdup_printf("{\"version\":%" PRId64 ",\"size\":%" PRId64 ",\"sizeInBytes\":%" PRId64
                        ",\"numOfAddFiles\":%zu}",
                        version, writer.actions, summary.bytes, snapshot->file_count);
    return storage_put(table, LAST_CHECKPOINT, hint, strlen(hint), STORAGE_REPLACE, task, err);
}
