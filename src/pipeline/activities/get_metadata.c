// Get metadata: the fields of `fieldList`, for a file, a folder or a table.
#include "base/instant.h"
#include "base/schema.h"
#include "pipeline/activities/subject.h"

#include <string.h>

enum { READ_BYTES = 1 << 20 };

typedef struct {
    const activity_call *call;
    const subject *target;
    const storage_entry *entry; // NULL for a table.
} described;

typedef weft_status field_reader(const described *item, json_object **out, weft_error *err);

static weft_status read_name(const described *item, json_object **out,
                             G_GNUC_UNUSED weft_error *err) {
    const json_object *properties = item->target->dataset->properties;
    if (!item->entry) {
        *out = json_copy(
            json_member(properties, json_member(properties, "table") ? "table" : "tableName"));
        return WEFT_OK;
    }
    const char *path = item->target->path;
    g_autofree char *address = *path ? NULL : storage_address(item->target->files.store, "");
    g_autofree char *name = g_path_get_basename(address ? address : path);
    *out = json_object_new_string(name);
    return WEFT_OK;
}

static weft_status read_type(const described *item, json_object **out,
                             G_GNUC_UNUSED weft_error *err) {
    const char *of_entry = item->entry && item->entry->is_folder ? "Folder" : "File";
    *out = json_object_new_string(item->entry ? of_entry : "Table");
    return WEFT_OK;
}

static weft_status read_exists(G_GNUC_UNUSED const described *item, json_object **out,
                               G_GNUC_UNUSED weft_error *err) {
    *out = json_object_new_boolean(true);
    return WEFT_OK;
}

static weft_status read_size(const described *item, json_object **out,
                             G_GNUC_UNUSED weft_error *err) {
    *out = json_object_new_int64(item->entry->size);
    return WEFT_OK;
}

static weft_status read_time(const described *item, json_object **out,
                             G_GNUC_UNUSED weft_error *err) {
    g_autofree char *exact = instant_text(item->entry->modified);
    g_autofree char *in_seconds = g_strdup_printf("%.19sZ", exact);
    *out = json_object_new_string(in_seconds);
    return WEFT_OK;
}

static weft_status read_digest(const described *item, json_object **out, weft_error *err) {
    g_autoptr(storage_input) input = NULL;
    TRY(storage_input_open(item->target->files.store, item->target->path, item->call->task, &input,
                           err));
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    g_autofree guchar *buffer = g_malloc(READ_BYTES);
    size_t length = 0;
    do {
        TRY(storage_input_read(input, buffer, READ_BYTES, &length, err));
        g_checksum_update(checksum, buffer, (gssize)length);
    } while (length == READ_BYTES);
    length = READ_BYTES;
    g_checksum_get_digest(checksum, buffer, &length);
    g_autofree char *text = g_base64_encode(buffer, length);
    *out = json_object_new_string(text);
    return WEFT_OK;
}

static weft_status read_children(const described *item, json_object **out, weft_error *err) {
    return subject_children(item->target, item->call->task, out, err);
}

static weft_status read_structure(const described *item, json_object **out, weft_error *err) {
    static const char *const type_names[] = {
        [TYPE_NULL] = "String",   [TYPE_BOOLEAN] = "Boolean",    [TYPE_INT8] = "SByte",
        [TYPE_INT16] = "Int16",   [TYPE_INT32] = "Int32",        [TYPE_INT64] = "Int64",
        [TYPE_FLOAT] = "Single",  [TYPE_DOUBLE] = "Double",      [TYPE_DECIMAL] = "Decimal",
        [TYPE_STRING] = "String", [TYPE_BINARY] = "Byte[]",      [TYPE_DATE] = "DateTime",
        [TYPE_TIME] = "TimeSpan", [TYPE_TIMESTAMP] = "DateTime", [TYPE_TIMESTAMP_NTZ] = "DateTime",
        [TYPE_STRUCT] = "Object", [TYPE_LIST] = "Array",         [TYPE_MAP] = "Object",
    };
    g_autoptr(data_field) columns = NULL;
    TRY(subject_columns(item->call, item->target, &columns, err));
    *out = json_object_new_array();
    for (size_t i = 0; i < columns->child_count; i++) {
        json_object *column = json_object_new_object();
        json_set_text(column, "name", columns->children[i]->name);
        json_set_text(column, "type", type_names[columns->children[i]->kind]);
        json_object_array_add(*out, column);
    }
    return WEFT_OK;
}

static weft_status read_column_count(const described *item, json_object **out, weft_error *err) {
    g_autoptr(data_field) columns = NULL;
    TRY(subject_columns(item->call, item->target, &columns, err));
    *out = json_object_new_int64((int64_t)columns->child_count);
    return WEFT_OK;
}

enum { OF_FILE = 1, OF_FOLDER = 2, OF_TABLE = 4, OF_ALL = OF_FILE | OF_FOLDER | OF_TABLE };

static const struct {
    const char *name;
    field_reader *read;
    unsigned applies;
} fields[] = {
    {"exists", read_exists, OF_ALL},
    {"itemName", read_name, OF_ALL},
    {"itemType", read_type, OF_ALL},
    {"size", read_size, OF_FILE},
    {"created", read_time, OF_FILE | OF_FOLDER}, // Stores keep only one time.
    {"lastModified", read_time, OF_FILE | OF_FOLDER},
    {"contentMD5", read_digest, OF_FILE},
    {"childItems", read_children, OF_FOLDER},
    {"structure", read_structure, OF_FILE | OF_TABLE},
    {"columnCount", read_column_count, OF_FILE | OF_TABLE},
};

static weft_status add_field(const described *item, const char *name, weft_error *err) {
    unsigned kind = !item->entry ? OF_TABLE : item->entry->is_folder ? OF_FOLDER : OF_FILE;
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
        if (g_ascii_strcasecmp(fields[i].name, name) != 0) {
            continue;
        }
        if (!(fields[i].applies & kind)) {
            return error_set(err, WEFT_INVALID, "a %s has no %s",
                             kind == OF_TABLE    ? "table"
                             : kind == OF_FOLDER ? "folder"
                                                 : "file",
                             fields[i].name);
        }
        json_object *value = NULL;
        TRY(fields[i].read(item, &value, err));
        json_set(item->call->output, fields[i].name, value);
        return WEFT_OK;
    }
    return error_set(err, WEFT_INVALID, "fieldList names '%s', which is not a field", name);
}

static weft_status report_absence(const activity_call *call, const subject *target,
                                  weft_error *err) {
    JSON_EACH_ITEM (field, json_member(call->input, "fieldList")) {
        g_autofree char *name = expr_to_text(field);
        if (g_ascii_strcasecmp(name, "exists") == 0) {
            json_set_flag(call->output, "exists", false);
            return WEFT_OK;
        }
    }
    g_autofree char *address = target->is_table
                                   ? expr_to_text(target->dataset->properties)
                                   : storage_address(target->files.store, target->path);
    error_describe(err, WEFT_NOT_FOUND, "%s%s does not exist", target->is_table ? "the table " : "",
                   address);
    return error_hint(err, "with `exists` in its fieldList, that would be an answer");
}

weft_status activity_get_metadata(activity_call *call, weft_error *err) {
    g_auto(subject) target = {0};
    g_autoptr(storage_entry) entry = NULL;
    bool table_exists = false;
    TRY(subject_open(call, &target, err));
    if (subject_is_pattern(&target)) {
        error_describe(err, WEFT_INVALID, "Get metadata takes no wildcards");
        return error_hint(err, "list the folder's childItems, and narrow them with a Filter");
    }
    TRY(target.is_table ? subject_table_exists(call, &target, &table_exists, err)
                        : subject_stat(&target, call->task, &entry, err));
    if (!entry && !table_exists) {
        return report_absence(call, &target, err);
    }
    JSON_EACH_ITEM (field, json_member(call->input, "fieldList")) {
        g_autofree char *name = expr_to_text(field);
        TRY(add_field(&(described){call, &target, entry}, name, err));
    }
    return WEFT_OK;
}
