// Datasets: Data Factory's files with their parameters, and Fabric's inline settings.
#include "workspace/internal.h"

#include <string.h>

// The dataset types from before 2019 name a store, and hold the format inside.
static const char *const old_file_types[] = {
    "AzureBlob",
    "AzureBlobFSFile",
    "AzureDataLakeStoreFile",
    "AmazonS3Object",
    "FileShare",
    "HttpFile",
    NULL,
};

static const struct {
    const char *old_name;
    const char *name;
} old_formats[] = {
    {"TextFormat", "DelimitedText"}, {"JsonFormat", "Json"}, {"ParquetFormat", "Parquet"},
    {"AvroFormat", "Avro"},          {"OrcFormat", "Orc"},
};

void workspace_dataset_free(workspace_dataset *dataset) {
    if (dataset) {
        g_free(dataset->name);
        g_free(dataset->type);
        json_object_put(dataset->properties);
        json_object_put(dataset->schema);
        workspace_connection_free(dataset->connection);
        g_free(dataset);
    }
}

const char *workspace_old_format(const json_object *properties) {
    for (size_t i = 0; i < ARRAY_LENGTH(old_formats); i++) {
        if (strcmp(json_text(properties, "format.type", ""), old_formats[i].old_name) == 0) {
            return old_formats[i].name;
        }
    }
    return NULL;
}

static void modernize(workspace_dataset *dataset) {
    json_object *location = json_copy(dataset->properties);
    g_autoptr(json_object) format = json_copy(json_member(location, "format"));
    const char *type = workspace_old_format(location);
    if (strcmp(dataset->type, "HttpFile") == 0) {
        json_set_text(location, "type", "HttpServerLocation");
    }
    json_merge(dataset->properties, format);
    json_set(dataset->properties, "location", location);
    g_free(dataset->type);
    dataset->type = g_strdup(type ? type : "Binary");
}

// With no scope, `definition` is already evaluated.
static weft_status read_definition(const workspace *project, const json_object *definition,
                                   const expr_scope *scope, workspace_dataset *dataset,
                                   weft_error *err) {
    dataset->type = g_strdup(json_text(definition, "type", ""));
    const json_object *properties = json_member(definition, "typeProperties");
    if (scope) {
        TRY(expr_resolve(properties, scope, &dataset->properties, err));
    } else {
        dataset->properties = json_copy(properties);
    }
    if (!json_object_is_type(dataset->properties, json_type_object)) {
        json_object_put(dataset->properties);
        dataset->properties = json_object_new_object();
    }
    const json_object *schema = json_member(definition, "schema");
    dataset->schema = json_copy(json_count(schema) ? schema : json_member(definition, "structure"));
    if (g_strv_contains(old_file_types, dataset->type)) {
        modernize(dataset);
    }
    TRY(workspace_connect(project, definition, scope, &dataset->connection, err));
    if (!dataset->connection) {
        return error_set(err, WEFT_INVALID, "the %s dataset names no connection", dataset->type);
    }
    bool is_web = g_str_has_prefix(json_text(dataset->properties, "location.type", ""), "Http");
    return connection_require(dataset->connection, is_web ? "HttpServer" : dataset->type, err);
}

static weft_status read_item(const workspace *project, const json_object *reference,
                             const expr_scope *scope, workspace_dataset *dataset, weft_error *err) {
    const workspace_item *item = NULL;
    TRY(workspace_find(project, "Dataset", json_text(reference, "referenceName", ""), NULL, &item,
                       err));
    dataset->name = g_strdup(item->name);
    g_autoptr(json_object) parameters = NULL;
    weft_status status =
        expr_bind_parameters(json_member(item->definition, "parameters"),
                             json_member(reference, "parameters"), &parameters, err);
    expr_binding inner;
    expr_bind(&inner, scope, "dataset", parameters);
    if (status != WEFT_OK || read_definition(workspace_around(project, item), item->definition,
                                             &inner.scope, dataset, err) != WEFT_OK) {
        return error_context(err, "in the dataset '%s' (%s)", item->name, item->file);
    }
    return WEFT_OK;
}

weft_status workspace_open_dataset(const workspace *project, const json_object *reference,
                                   const expr_scope *scope, workspace_dataset **out,
                                   weft_error *err) {
    if (!reference) {
        return error_set(err, WEFT_INVALID, "the activity names no dataset");
    }
    g_autoptr(workspace_dataset) dataset = g_new0(workspace_dataset, 1);
    TRY(json_member(reference, "referenceName")
            ? read_item(project, reference, scope, dataset, err)
            : read_definition(project, reference, NULL, dataset, err));
    *out = g_steal_pointer(&dataset);
    return WEFT_OK;
}
