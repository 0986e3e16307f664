// How Copy loads a Synapse pool or a Fabric warehouse: by COPY, PolyBase or bulk insert, straight
// from the source's files or through staging, as the service chooses.
#include "copy/internal.h"
#include "database/database.h"

#include <string.h>

// How a warehouse is loaded. Starts zeroed.
typedef struct {
    const char *method; // "copy", "polybase" or "bulk"; NULL for any other sink.
    bool is_direct;
    char *warning; // May be NULL.
} copy_load;

static void copy_load_clear(copy_load *load) {
    g_free(load->warning);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(copy_load, copy_load_clear)

// What the rules for a direct load look at.
typedef struct {
    const json_object *source;  // The activity's.
    const json_object *reading; // Its storeSettings.
    const workspace_dataset *dataset;
    bool by_copy, is_fabric;
} direct_load;

static bool is_among(const char *value, const char *const *choices) {
    for (; *choices; choices++) {
        if (g_ascii_strcasecmp(value, *choices) == 0) {
            return true;
        }
    }
    return false;
}
#define IS_AMONG(value, ...) is_among((value), (const char *const[]){__VA_ARGS__, NULL})

static bool is_text(const direct_load *load) {
    return strcmp(load->dataset->type, "DelimitedText") == 0;
}

// Fabric's connections lie outside git, so how they sign in is not known.
static const char *store_obstacle(const direct_load *load) {
    const workspace_connection *connection = load->dataset->connection;
    const char *place = json_text(load->dataset->properties, "location.type", "");
    bool is_blob = strcmp(place, "AzureBlobStorageLocation") == 0;
    bool is_first_lake = !load->by_copy && strcmp(place, "AzureDataLakeStoreLocation") == 0;
    if (!is_blob && !is_first_lake && strcmp(place, "AzureBlobFSLocation") != 0) {
        return "the source is not files in Blob storage or Data Lake Storage Gen2";
    }
    const json_object *service = connection ? connection->service : NULL;
    if (!service || load->is_fabric || is_first_lake) {
        return NULL;
    }
    bool by_signature = json_member(service, "sasUri") || json_member(service, "sasToken");
    bool by_key = json_member(service, "accountKey") || json_member(service, "connectionString") ||
                  json_member(service, "encryptedCredential");
    if (!load->by_copy && (by_signature || json_member(service, "servicePrincipalId"))) {
        return "the source signs in by neither an account key nor a managed identity";
    }
    if (by_signature && !is_blob) {
        return "the source signs in to Data Lake Storage Gen2 by a shared access signature";
    }
    return load->by_copy && is_blob && !is_text(load) && !by_key && !by_signature
               ? "Parquet and ORC in Blob storage need an account key or a shared access signature"
               : NULL;
}

static const char *selection_obstacle(const direct_load *load) {
    static const char *const members[] = {"wildcardFolderPath", "modifiedDatetimeStart",
                                          "modifiedDatetimeEnd", "prefix", "fileListPath"};
    for (size_t i = 0; i < ARRAY_LENGTH(members); i++) {
        const json_object *value = json_member(load->reading, members[i]);
        if (value && *json_text(load->reading, members[i], "set")) {
            return members[i];
        }
    }
    if (json_flag(load->reading, "enablePartitionDiscovery", false)) {
        return "enablePartitionDiscovery";
    }
    return json_count(json_member(load->source, "additionalColumns")) ? "additionalColumns" : NULL;
}

static const char *folder_obstacle(const direct_load *load) {
    const char *file = json_text(load->dataset->properties, "location.fileName", "");
    const char *pattern =
        json_text(load->reading, "wildcardFileName", strpbrk(file, "*?") ? file : "");
    if (!IS_AMONG(pattern, "", "*", "*.*")) {
        return "the wildcardFileName is neither * nor *.*";
    }
    bool is_folder = *pattern || !json_path(load->dataset->properties, "location.fileName");
    return is_folder && !json_flag(load->reading, "recursive", true)
               ? "a folder is not read with recursive: true"
               : NULL;
}

static const char *text_obstacle(const direct_load *load) {
    const json_object *dataset = load->dataset->properties;
    const char *rows = json_text(dataset, "rowDelimiter", "");
    const char *encoding = json_text(dataset, "encodingName", "UTF-8");
    if (load->by_copy
            ? (!*rows && !load->is_fabric) || (strlen(rows) > 1 && !IS_AMONG(rows, "\r\n"))
            : !IS_AMONG(rows, "", "\n", "\r\n", "\r")) {
        return load->by_copy ? "the rowDelimiter is not set to one character or \\r\\n"
                             : "the rowDelimiter is no line break";
    }
    if (*json_text(dataset, "nullValue", "") ||
        (!load->by_copy && !json_flag(load->source, "treatEmptyAsNull", true))) {
        return "a null is not an empty field (nullValue, treatEmptyAsNull)";
    }
    if (!IS_AMONG(encoding, "UTF-8") && !(load->by_copy && IS_AMONG(encoding, "UTF-16"))) {
        return load->by_copy ? "the encodingName is neither UTF-8 nor UTF-16"
                             : "the encodingName is not UTF-8";
    }
    const char *quote = json_text(dataset, "quoteChar", load->by_copy ? "\"" : "");
    const char *escape = json_text(dataset, "escapeChar", load->by_copy ? "\\" : "");
    if (load->by_copy ? !*quote || strcmp(quote, escape) != 0 : *quote || *escape) {
        return load->by_copy ? "the escapeChar is not the quoteChar, or there is none"
                             : "a quoteChar or an escapeChar is set";
    }
    return json_integer(load->source, "formatSettings.skipLineCount", 0) ? "skipLineCount is set"
                                                                         : NULL;
}

static const char *format_obstacle(const direct_load *load) {
    const char *type = load->dataset->type;
    const json_object *dataset = load->dataset->properties;
    if (!IS_AMONG(type, "DelimitedText", "Parquet", load->is_fabric ? "Parquet" : "Orc")) {
        return load->is_fabric ? "the source is neither delimited text nor Parquet"
                               : "the source is not delimited text, Parquet or ORC";
    }
    const char *codec =
        json_text(dataset, "compression.type", json_text(dataset, "compressionCodec", ""));
    bool is_known = is_text(load)
                        ? IS_AMONG(codec, "", "none", "gzip", load->by_copy ? "" : "deflate")
                        : IS_AMONG(codec, "", "none", "gzip", "snappy", "zlib");
    return !is_known       ? "the warehouse cannot read the source's compression"
           : is_text(load) ? text_obstacle(load)
                           : NULL;
}

// Why the warehouse cannot read the source itself, or NULL. The caller frees it.
static char *direct_obstacle(const direct_load *load) {
    const char *obstacle = store_obstacle(load);
    obstacle = obstacle ? obstacle : format_obstacle(load);
    obstacle = obstacle ? obstacle : folder_obstacle(load);
    const char *setting = obstacle ? NULL : selection_obstacle(load);
    return setting ? g_strconcat("the source has ", setting, NULL) : g_strdup(obstacle);
}

static weft_status choose_load(const json_object *activity, const workspace_dataset *source,
                               copy_load *out, weft_error *err) {
    const json_object *properties = json_member(activity, "typeProperties");
    const json_object *sink = json_member(properties, "sink");
    const char *type = json_text(sink, "type", "");
    direct_load load = {json_member(properties, "source"),
                        json_path(properties, "source.storeSettings"), source};
    load.is_fabric = strcmp(type, "DataWarehouseSink") == 0;
    if (!load.is_fabric && !IS_AMONG(type, "SqlDWSink", "SqlPoolSink")) {
        return WEFT_OK;
    }
    bool asks_for_copy = json_flag(sink, "allowCopyCommand", false);
    load.by_copy = asks_for_copy || load.is_fabric;
    out->method = load.by_copy                              ? "copy"
                  : json_flag(sink, "allowPolyBase", false) ? "polybase"
                                                            : "bulk";
    if (strcmp(out->method, "bulk") == 0 || json_flag(properties, "enableStaging", false)) {
        return WEFT_OK;
    }
    g_autofree char *obstacle = direct_obstacle(&load);
    out->is_direct = !obstacle;
    if (obstacle && asks_for_copy) {
        error_describe(err, WEFT_INVALID, "the COPY statement cannot load this source directly: %s",
                       obstacle);
        return error_hint(err, "set \"enableStaging\": true on the activity");
    }
    if (obstacle) {
        out->method = load.by_copy ? "copy" : "bulk";
        out->warning = g_strdup_printf(
            load.by_copy ? "the rows are staged, for which the service needs enableStaging: %s"
                         : "PolyBase cannot load this source directly, so like the service weft "
                           "falls back to bulk insert: %s",
            obstacle);
    }
    return WEFT_OK;
}

static void describe_load(const json_object *activity, const copy_load *load,
                          json_object *settings) {
    json_set_text(settings, "loadMethod", load->method);
    if (json_flag(activity, "typeProperties.enableStaging", false)) {
        json_set(settings, "stagingSettings",
                 json_copy(json_path(activity, "typeProperties.stagingSettings")));
    }
}

// The warehouse passes over names that begin with _ or a point.
static weft_status select_visible_files(data_plan *plan, weft_task *task, weft_error *err) {
    plan_scan *scan = &plan->scan;
    scan->from.files.file_pattern = NULL;
    TRY(storage_select(scan->from.store, &scan->from.files, task, &scan->entries, err));
    plan_keep(plan, scan->entries, (GDestroyNotify)g_ptr_array_unref);
    const char *folder = scan->from.files.folder;
    for (guint i = scan->entries->len; !scan->from.files.file && i-- > 0;) {
        const char *path = ((storage_entry *)scan->entries->pdata[i])->path;
        g_autofree char *below = g_strconcat("/", path + (folder ? strlen(folder) + 1 : 0), NULL);
        if (strstr(below, "/_") || strstr(below, "/.")) {
            g_ptr_array_remove_index(scan->entries, i);
        }
    }
    return WEFT_OK;
}

static void warn_of_unused_settings(const data_plan *plan, const weft_task *task) {
    static const char *const members[] = {"culture", "dateFormat", "dateTimeFormat",
                                          "dateTimeOffsetFormat", "timeSpanFormat"};
    for (size_t i = 0; i < ARRAY_LENGTH(members); i++) {
        if (*json_text(plan->projection.conversion, members[i], "")) {
            task_warn(task, "in a direct load the warehouse converts values, so %s does not apply",
                      members[i]);
        }
    }
    if (plan->projection.skip_bad_rows) {
        task_warn(task, "a direct load skips rows only by its MAXERRORS or rejectValue");
    }
}

weft_status copy_plan_load(data_plan *plan, const copy_call *call, const workspace_dataset *source,
                           weft_error *err) {
    plan_end *to = &plan->write.to;
    const char *binding = json_text(to->binding, "type", "");
    g_auto(copy_load) load = {0};
    weft_status status =
        to->place == PLAN_DATABASE ? choose_load(call->activity, source, &load, err) : WEFT_OK;
    if (!load.method) {
        return status;
    }
    if (!IS_AMONG(binding, "embedded", "odbc")) { // No other stand-in speaks T-SQL.
        error_clear(err);
        json_set_text(to->settings, "loadMethod", "bulk");
        return WEFT_OK;
    }
    TRY(status);
    if (load.warning) {
        task_warn(call->task, "%s", load.warning);
    }
    describe_load(call->activity, &load, to->settings);
    if (!load.is_direct) {
        return WEFT_OK;
    }
    plan_end *from = &plan->scan.from;
    plan->write.loads_files = true;
    from->binding = plan_keep_json(plan, json_copy(source->connection->binding));
    from->text = plan_keep(plan, workspace_files_url(source, from->store), g_free);
    warn_of_unused_settings(plan, call->task);
    return select_visible_files(plan, call->task, err);
}

// A dataset as git holds it: a value that only a run can tell is its own name in angle brackets.
static json_object *without_expressions(const json_object *value) {
    json_object *plain = json_object_new_object();
    JSON_EACH_MEMBER (member, value) {
        const json_object *inner = JSON_VALUE(member);
        bool is_object = json_object_is_type(inner, json_type_object);
        g_autofree char *name = g_strdup_printf("<%s>", JSON_NAME(member));
        json_set(plain, JSON_NAME(member),
                 is_object && !json_member(inner, "value") ? without_expressions(inner)
                 : expr_is_dynamic(inner)                  ? json_object_new_string(name)
                                                           : json_copy(inner));
    }
    return plain;
}

static workspace_dataset *declared_dataset(const workspace *project, const json_object *reference) {
    const json_object *definition = copy_dataset_definition(project, reference);
    workspace_dataset *dataset = g_new0(workspace_dataset, 1);
    dataset->type = g_strdup(json_text(definition, "type", ""));
    dataset->properties = without_expressions(json_member(definition, "typeProperties"));
    g_auto(weft_error) ignored = {0}; // `weft check` reports it.
    if (workspace_connect(project, definition, NULL, &dataset->connection, &ignored) != WEFT_OK) {
        dataset->connection = NULL;
    }
    return dataset;
}

static data_field *mapped_columns(const json_object *activity) {
    data_field *columns = schema_new();
    JSON_EACH_ITEM (mapping, json_path(activity, "typeProperties.translator.mappings")) {
        const char *name = json_text(mapping, "sink.name", NULL);
        if (name) {
            field_add(columns, field_new(name, TYPE_STRING));
        }
    }
    return columns;
}

weft_status copy_explain_load(const workspace *project, const json_object *activity,
                              const weft_task *task, json_object *into, weft_error *err) {
    g_autoptr(workspace_dataset) source =
        declared_dataset(project, copy_source_reference(activity));
    g_autoptr(workspace_dataset) sink = declared_dataset(project, copy_sink_reference(activity));
    g_auto(copy_load) load = {0};
    TRY(choose_load(activity, source, &load, err));
    if (!load.method) {
        return WEFT_OK;
    }
    g_autoptr(json_object) settings =
        without_expressions(json_path(activity, "typeProperties.sink"));
    describe_load(activity, &load, settings);
    const char *file = json_text(source->properties, "location.fileName", "");
    g_autofree char *url =
        load.is_direct && source->connection ? workspace_files_url(source, NULL) : NULL;
    g_autofree char *path =
        g_build_path("/", json_text(source->properties, "location.folderPath", ""),
                     strpbrk(file, "*?") ? "" : file, NULL);
    database_files files = {
        .url = url,
        .path = path,
        .is_folder = !*file || strpbrk(file, "*?"),
        .binding = source->connection ? source->connection->binding : NULL,
        .format = source->type,
        .settings = source->properties,
    };
    g_autoptr(data_field) columns = mapped_columns(activity);
    database_load described = {sink->connection ? sink->connection->binding : NULL,
                               sink->properties, settings, columns, url ? &files : NULL};
    if (load.is_direct || load.warning) {
        json_set_text(into, "route", load.is_direct ? "source" : "stream");
        json_set_text(into, "reason",
                      load.is_direct ? "the warehouse reads the files itself" : load.warning);
    }
    return database_explain_load(project, &described, (weft_task *)task, into, err);
}
