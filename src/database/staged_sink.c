// A sink that stages: its rows go to a file in the target's types, which the loader then loads.
#include "database/staged.h"
#include "format/format.h"

#include <string.h>

typedef struct {
    counting_writer counted;
    load_area *area;
    json_object *table, *settings, *format_settings;
    format_options options;
    data_field *accepted;
    data_field *staged; // Those, and then the columns that only a default value fills.
    storage_output *output;
} staged_writer;

static const struct {
    const char *type;
    type_kind kind;
} staged_kinds[] = {
    {"bit", TYPE_BOOLEAN},
    {"tinyint", TYPE_INT16},
    {"smallint", TYPE_INT16},
    {"int", TYPE_INT32},
    {"bigint", TYPE_INT64},
    {"real", TYPE_FLOAT},
    {"float", TYPE_DOUBLE},
    {"decimal", TYPE_DECIMAL},
    {"numeric", TYPE_DECIMAL},
    {"money", TYPE_DECIMAL},
    {"smallmoney", TYPE_DECIMAL},
    {"date", TYPE_DATE},
    {"smalldatetime", TYPE_TIMESTAMP_NTZ},
    {"datetime", TYPE_TIMESTAMP_NTZ},
    {"datetime2", TYPE_TIMESTAMP_NTZ},
    {"datetimeoffset", TYPE_TIMESTAMP},
    {"binary", TYPE_BINARY},
    {"varbinary", TYPE_BINARY},
};

// A column that the table does not have yet keeps its type. Text keeps an offset, as no instant
// could, and a time goes as text, as the warehouses read no other from Parquet.
static data_field *staged_field(const data_field *brought, const json_object *column,
                                bool keeps_text) {
    bool is_plain = !field_is_nested(brought) && brought->kind != TYPE_NULL;
    if (!column && is_plain) {
        data_field *same = field_copy_as(brought, brought->name);
        same->nullable = true;
        return same;
    }
    data_field *field = field_new(brought->name, TYPE_STRING);
    for (size_t i = 0; i < ARRAY_LENGTH(staged_kinds); i++) {
        bool stays_text =
            brought->kind == TYPE_STRING && (keeps_text || staged_kinds[i].kind == TYPE_TIMESTAMP);
        if (strcmp(staged_kinds[i].type, json_text(column, "type", "")) == 0 && !stays_text) {
            field->kind = staged_kinds[i].kind;
        }
    }
    if (field->kind == TYPE_DECIMAL) {
        field->precision = (int)json_integer(column, "precision", DECIMAL_LARGEST_PRECISION);
        field->scale = (int)json_integer(column, "scale", 0);
    }
    return field;
}

static weft_status choose_types(staged_writer *writer, const data_field *columns, weft_error *err) {
    database *connection = writer->area->connection;
    g_autofree char *name = NULL;
    g_autoptr(json_object) described = NULL;
    TRY(database_table_name(connection, writer->table, &name, err));
    TRY(load_describe(connection, name, &described, err));
    bool is_text = load_stages_text(writer->settings);
    for (size_t i = 0; i < columns->child_count; i++) {
        const data_field *column = columns->children[i];
        const data_field *field =
            field_add(writer->accepted,
                      staged_field(column, load_find_column(described, column->name), is_text));
        if (is_text && field->kind == TYPE_BINARY) {
            return error_set(
                err, WEFT_UNSUPPORTED,
                "weft cannot stage the binary column '%s' for a load that rejects rows",
                field->name);
        }
    }
    writer->staged = field_copy(writer->accepted);
    JSON_EACH_ITEM (entry, json_path(writer->settings, "copyCommandSettings.defaultValues")) {
        data_field absent = {(char *)json_text(entry, "columnName", ""), TYPE_NULL};
        if (field_find(writer->staged, absent.name, MATCH_ANY_CASE) < 0) {
            field_add(writer->staged,
                      staged_field(&absent, load_find_column(described, absent.name), true));
        }
    }
    return WEFT_OK;
}

static weft_status add_rows(row_writer *base, void *part, const record_batch *batch,
                            weft_error *err) {
    staged_writer *writer = (staged_writer *)base;
    const data_field *staged = writer->staged;
    g_auto(arena) memory = {0};
    record_batch wide = {staged, batch->rows,
                         ARENA_NEW(&memory, column_vector, staged->child_count)};
    for (size_t i = 0; i < staged->child_count; i++) {
        if (i < writer->accepted->child_count) {
            wide.columns[i] = batch->columns[i];
        } else {
            column_repeat(&wide.columns[i], staged->children[i], NULL, batch->rows, &memory);
        }
    }
    writer->counted.rows += (int64_t)batch->rows;
    return writer->counted.inner->add(writer->counted.inner, part, &wide, err);
}

static weft_status finish_load(row_writer *base, weft_error *err) {
    staged_writer *writer = (staged_writer *)base;
    load_area *area = writer->area;
    TRY(writer->counted.inner->finish(writer->counted.inner, err));
    TRY(storage_output_publish(writer->output, STORAGE_CREATE, err));
    int64_t loaded = 0;
    TRY(load_run(area, writer->table, writer->settings, writer->staged, &area->files, &loaded,
                 err));
    if (load_stages_text(writer->settings)) {
        area->connection->rows_rejected += MAX(writer->counted.rows - loaded, 0);
    }
    return WEFT_OK;
}

static void close_writer(row_writer *base) {
    staged_writer *writer = (staged_writer *)base;
    row_writer_close(writer->counted.inner);
    g_clear_pointer(&writer->output, storage_output_close);
    load_area_close(writer->area);
    json_object_put(writer->table);
    json_object_put(writer->settings);
    json_object_put(writer->format_settings);
    field_free(writer->accepted);
    field_free(writer->staged);
    g_free(writer);
}

// All text is quoted, so that only a null is an empty field.
void load_use_text(database_files *files, json_object *format_settings) {
    files->format = format_delimited.name;
    files->settings = format_settings;
    json_set_text(format_settings, "escapeChar", "\"");
    json_set_text(format_settings, "rowDelimiter", "\r\n");
    json_set_flag(format_settings, "quoteAllText", true);
}

static weft_status open_file(staged_writer *writer, weft_error *err) {
    load_area *area = writer->area;
    if (load_stages_text(writer->settings)) {
        load_use_text(&area->files, writer->format_settings);
    }
    if (json_flag(writer->settings, "polyBaseSettings.useTypeDefault", false)) {
        task_warn(area->connection->task,
                  "useTypeDefault is for text that is loaded directly, so staged nulls stay null");
    }
    const format_driver *format = format_named(area->files.format);
    g_autofree char *path = g_strdup_printf(
        "%s/rows.%.*s", area->folder, (int)strcspn(format->extensions, " "), format->extensions);
    writer->options =
        (format_options){.settings = writer->format_settings, .task = area->connection->task};
    TRY(load_area_note_folder(area, json_member(writer->settings, "stagingSettings"), err));
    TRY(storage_output_create(area->files.store, path, writer->options.task, &writer->output, err));
    row_writer *inner = NULL;
    TRY(format->open_writer(writer->output, writer->staged, &writer->options, &inner, err));
    counting_writer_start(&writer->counted, inner);
    writer->counted.base.add = add_rows;
    return WEFT_OK;
}

weft_status database_open_writer(database *connection, const json_object *table,
                                 const json_object *settings, const data_field *columns,
                                 const data_field **accepted, row_writer **out, weft_error *err) {
    database_stand_in_for(connection, json_text(settings, "type", NULL));
    load_method method = load_method_for(connection, settings, NULL);
    g_autoptr(load_area) area = method == LOAD_PLAIN ? NULL : load_area_new(connection);
    if (method >= LOAD_COPY) {
        TRY(load_area_find_folder(area, json_member(settings, "stagingSettings"), err));
        method = load_method_for(connection, settings, area->files.store);
    }
    if (method < LOAD_COPY || columns->child_count == 0) {
        connection->load_method = method == LOAD_PLAIN ? NULL : "bulk";
        return bulk_open_writer(connection, table, settings, columns, accepted, out, err);
    }
    connection->load_method = method == LOAD_COPY ? "copy" : "polybase";
    staged_writer *writer = g_new(staged_writer, 1);
    *writer = (staged_writer){
        .counted.base = {.finish = finish_load, .close = close_writer},
        .area = g_steal_pointer(&area),
        .table = json_copy(table),
        .settings = json_copy(settings),
        .format_settings = json_object_new_object(),
        .accepted = schema_new(),
    };
    g_autoptr(row_writer) base = &writer->counted.base;
    TRY(choose_types(writer, columns, err));
    TRY(open_file(writer, err));
    *accepted = writer->accepted;
    *out = g_steal_pointer(&base);
    return WEFT_OK;
}
