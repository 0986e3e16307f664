// From a step's dataset, or its linked service and options, to an end of a plan. An inline step is
// first made into the dataset that it stands for, so that Copy's code opens both.
#include "copy/copy.h"
#include "dataflow/ends/ends.h"
#include "format/format.h"

#include <string.h>

#define ANY_END "allowSchemaDrift validateSchema format store "
#define SOURCE                                                                                     \
    ANY_END "useSchema limit ignoreNoFilesFound inferDriftedColumnTypes preferredIntegralType "    \
            "preferredFractionalType dateFormats timestampFormats order "
#define SINK                                                                                       \
    ANY_END "skipDuplicateMapInputs skipDuplicateMapOutputs saveOrder insertable updateable "      \
            "upsertable deletable keys truncate recreate errorHandlingOption output umask "        \
            "dateFormats timestampFormats ignoreAssertFailedRows outputAssertFailedRows "          \
            "assertFailure_container assertFailure_fileSystem assertFailure_folderPath "
#define FILES                                                                                      \
    "container fileSystem bucket bucketName folderPath fileName columnDelimiter rowDelimiter "     \
    "quoteChar escapeChar nullValue encodingName columnNamesAsHeader compressionCodec "            \
    "compressionType compressionLevel documentForm manifestType "
#define TABLES "schemaName tableName database databaseType staged stagingSchemaName batchSize "
#define REST "entity queryParameters httpMethod timeout requestInterval additionalHeaders headers "

static const char source_options[] = SOURCE FILES TABLES REST
    "wildcardPaths partitionRootPath fileList rowUrlColumn modifiedAfter modifiedBefore moveFiles "
    "purgeFiles skipLines multiLineRow sheetName sheetIndex range firstRowAsHeader validationMode "
    "namespaces namespacePrefixes versionAsOf timestampAsOf query isolationLevel procedureName "
    "inputs resultSet partitionColumn body requestBody paginationRules responseFormat enableCdc "
    "mode skipInitialLoad waterMarkColumn";
static const char sink_options[] = SINK FILES TABLES REST
    "partitionFileNames filePattern rowUrlColumn rowFolderUrlColumn quoteAll mergeSchema overwrite "
    "autoCompact optimizedWrite vacuum preSQLs postSQLs skipKeyWrites allowCopyCommand stageInsert "
    "useTempDB transactionCommit reportSuccessOnError outputRejectedData rejectedData_container "
    "rejectedData_fileSystem rejectedData_folderPath insertHttpMethod requestFormat "
    "httpCompressionType writeBatchSize";

typedef struct {
    const char *format;
    const char *dataset_type; // NULL where the linked service tells.
} inline_format;

static const inline_format inline_formats[] = {
    {"delimited", "DelimitedText"},
    {"json", "Json"},
    {"parquet", "Parquet"},
    {"avro", "Avro"},
    {"orc", "Orc"},
    {"excel", "Excel"},
    {"xml", "Xml"},
    {"delta", "Binary"},
    {"rest", "RestResource"},
    {"table"},
    {"query"},
    {"procedure"},
    {"inline"},
};

static bool option_is(const flow_step *step, const char *name, const char *value) {
    return g_ascii_strcasecmp(json_text(step->options, name, ""), value) == 0;
}

// NULL for the format of a connector that only a stand-in can take the place of.
static const inline_format *find_format(const flow_step *step) {
    for (size_t i = 0; i < ARRAY_LENGTH(inline_formats); i++) {
        if (option_is(step, "format", inline_formats[i].format)) {
            return &inline_formats[i];
        }
    }
    return NULL;
}

const char *flow_find_stand_in(const flow_step *step) {
    g_autofree char *key = g_strconcat(step->graph->document.item->name, "/", step->name, NULL);
    json_object *path = json_member(workspace_setting(step->run->project, "streams"), key);
    return json_object_is_type(path, json_type_string) ? json_object_get_string(path) : NULL;
}

static weft_status hint_stand_in(const flow_step *step, weft_error *err) {
    return error_hint(err,
                      "a file or a table can stand in for it: add to \"streams\" in weft.json "
                      "\"%s/%s\": \"PATH\", or run weft init",
                      step->graph->document.item->name, step->name);
}

static bool asks_nothing(const json_object *value) {
    return !value ||
           (json_object_is_type(value, json_type_boolean) && !json_object_get_boolean(value)) ||
           (json_object_is_type(value, json_type_array) && json_count(value) == 0);
}

weft_status flow_check_end(const flow_step *step, bool is_sink, weft_error *err) {
    if (flow_find_stand_in(step)) {
        return WEFT_OK;
    }
    if (option_is(step, "format", "cdm")) {
        (void)script_error(err, WEFT_UNSUPPORTED, flow_option_place(step, "format"),
                           "weft cannot read or write the Common Data Model format");
        return hint_stand_in(step, err);
    }
    flow_step asked = *step;
    g_autoptr(json_object) options = asked.options = json_object_new_object();
    bool is_foreign = json_member(step->options, "format") && !find_format(step);
    JSON_EACH_MEMBER (option, step->options) {
        if (!asks_nothing(JSON_VALUE(option)) && !is_foreign) {
            json_set(options, JSON_NAME(option), NULL);
        }
    }
    return flow_refuse_options(&asked, is_sink ? sink_options : source_options, err)
               ? hint_stand_in(step, err)
               : WEFT_OK;
}

void flow_format_settings(const json_object *options, json_object *settings) {
    static const char *const names[][2] = {
        {"columnDelimiter"},
        {"rowDelimiter"},
        {"quoteChar"},
        {"escapeChar"},
        {"nullValue"},
        {"encodingName"},
        {"compressionCodec"},
        {"compressionLevel"},
        {"sheetName"},
        {"sheetIndex"},
        {"range"},
        {"firstRowAsHeader"},
        {"validationMode"},
        {"namespaces"},
        {"namespacePrefixes"},
        {"compressionType", "compressionCodec"},
        {"columnNamesAsHeader", "firstRowAsHeader"},
        {"skipLines", "skipLineCount"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if (json_member(options, names[i][0])) {
            json_set(settings, names[i][names[i][1] != NULL],
                     json_copy(json_member(options, names[i][0])));
        }
    }
}

char *flow_relative_url(const json_object *options, const char *own) {
    GString *url = g_string_new(json_text(options, "entity", ""));
    bool needs_slash =
        url->len > 0 && *own && !strchr("/?", *own) && !strchr("/=", url->str[url->len - 1]);
    g_string_append_printf(url, "%s%s", needs_slash ? "/" : "", own);
    JSON_EACH_MEMBER (parameter, json_member(options, "queryParameters")) {
        g_autofree char *value = expr_to_text(JSON_VALUE(parameter));
        g_string_append_c(url, strchr(url->str, '?') ? '&' : '?');
        g_string_append_uri_escaped(url, JSON_NAME(parameter), NULL, FALSE);
        g_string_append_uri_escaped(g_string_append_c(url, '='), value, NULL, FALSE);
    }
    return g_string_free(url, FALSE);
}

// A reference of the step's entry, with the parameters that the activity gives it.
static weft_status resolve_reference(const flow_step *step, const json_object *written,
                                     const json_object *given, json_object **out, weft_error *err) {
    json_object *reference = *out = plan_keep_json(step->plan, json_copy(written));
    json_object *parameters = json_object_new_object();
    json_set(reference, "parameters", parameters);
    JSON_EACH_MEMBER (own, json_member(written, "parameters")) {
        json_object *value = NULL;
        if (!json_member(given, JSON_NAME(own))) {
            TRY(expr_resolve(JSON_VALUE(own), step->run->scope, &value, err));
            json_set(parameters, JSON_NAME(own), value);
        }
    }
    json_merge(parameters, given);
    return WEFT_OK;
}

static const json_object *given_parameters(const flow_step *step, const char *kind) {
    const flow_step *caller = step->graph->caller;
    const json_object *holder = caller ? json_member(caller->entry, "flowlet")
                                       : json_member(step->run->request->activity, "dataflow");
    return json_member(json_member(holder, kind), step->name);
}

weft_status flow_connect(const flow_step *step, const char *member, workspace_connection **out,
                         weft_error *err) {
    g_autoptr(json_object) holder = NULL;
    if (json_member(step->entry, member)) {
        json_object *reference = NULL;
        TRY(resolve_reference(
            step, json_member(step->entry, member),
            json_member(given_parameters(step, "linkedServiceParameters"), member), &reference,
            err));
        holder = json_object_new_object();
        json_set(holder, "linkedServiceName", json_copy(reference));
    } else if (json_member(step->options, "databaseType")) { // A database of a Synapse workspace.
        holder = workspace_item_holder(option_is(step, "databaseType", "spark") ? "Lakehouse"
                                                                                : "AzureSqlDW",
                                       json_text(step->options, "database", ""));
    } else {
        error_describe(err, WEFT_INVALID, "the step names no dataset and no %s", member);
        return hint_stand_in(step, err);
    }
    TRY(workspace_connect(step->run->project, holder, step->run->scope, out, err));
    return workspace_require_binding(*out, err);
}

static void set_location(json_object *properties, const json_object *options, const char *prefix) {
    static const char *const names[][2] = {
        {"container", "container"},  {"fileSystem", "container"},  {"bucket", "container"},
        {"bucketName", "container"}, {"folderPath", "folderPath"}, {"fileName", "fileName"}};
    json_object *location = json_object_new_object();
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        g_autofree char *name = g_strconcat(prefix, *prefix ? "_" : "", names[i][0], NULL);
        if (json_member(options, name)) {
            json_set(location, names[i][1], json_copy(json_member(options, name)));
        }
    }
    json_set(properties, "location", location);
}

static weft_status open_inline(const flow_step *step, workspace_dataset *dataset, weft_error *err) {
    const json_object *options = step->options;
    const inline_format *format = find_format(step);
    TRY(flow_connect(step, "linkedService", &dataset->connection, err));
    const char *service = dataset->connection->service_type;
    bool is_lakehouse = dataset->connection->lakehouse && json_member(options, "tableName");
    dataset->type = g_strdup(is_lakehouse                     ? "LakehouseTable"
                             : format && format->dataset_type ? format->dataset_type
                             : service                        ? service
                                                              : "Table");
    json_object *properties = dataset->properties = json_object_new_object();
    set_location(properties, options, "");
    static const char *const table_names[] = {"resourceName", "objectName", "entity", "tableName"};
    for (size_t i = 0; i < ARRAY_LENGTH(table_names); i++) {
        if (json_member(options, table_names[i])) {
            json_set(properties, "table", json_copy(json_member(options, table_names[i])));
        }
    }
    json_set_text(properties, "schema", json_text(options, "schemaName", NULL));
    return WEFT_OK;
}

static weft_status open_dataset(const flow_step *step, workspace_dataset **out, weft_error *err) {
    const json_object *written = json_member(step->entry, "dataset");
    if (!written) {
        *out = g_new0(workspace_dataset, 1);
        return open_inline(step, *out, err);
    }
    json_object *reference = NULL;
    TRY(resolve_reference(step, written, given_parameters(step, "datasetParameters"), &reference,
                          err));
    weft_status status =
        workspace_open_dataset(step->run->project, reference, step->run->scope, out, err);
    if (status == WEFT_NOT_FOUND) {
        err->code = WEFT_UNBOUND;
        return hint_stand_in(step, err);
    }
    return status;
}

static bool is_warehouse_type(const char *type) {
    return type && (g_str_has_prefix(type, "AzureSqlDW") || g_str_has_prefix(type, "SqlPool") ||
                    g_str_has_prefix(type, "Warehouse") || g_str_has_prefix(type, "DataWarehouse"));
}

bool flow_is_warehouse(const flow_step *step) {
    bool by_dataset = json_member(step->entry, "dataset") != NULL;
    const char *name = json_text(
        step->entry, by_dataset ? "dataset.referenceName" : "linkedService.referenceName", "");
    const workspace_item *item = NULL;
    g_auto(weft_error) ignored = {0};
    if (workspace_find(step->run->project, by_dataset ? "Dataset" : "LinkedService", name, NULL,
                       &item, &ignored) == WEFT_OK) {
        return is_warehouse_type(json_text(item->definition, "type", NULL));
    }
    // Only warehouses have this option, but for SAP's source.
    return json_member(step->options, "staged") && !option_is(step, "store", "SapOdp") &&
           !option_is(step, "store", "snowflake");
}

static void set_seconds(json_object *settings, const char *name, int64_t seconds) {
    g_autofree char *text = g_strdup_printf("%02d:%02d:%02d", (int)(seconds / 3600),
                                            (int)(seconds / 60 % 60), (int)(seconds % 60));
    json_set_text(settings, name, text);
}

static void rest_settings(const json_object *options, bool is_sink, json_object *settings) {
    static const char *const names[][2] = {
        {"httpMethod", "requestMethod"},
        {"insertHttpMethod", "requestMethod"},
        {"headers", "additionalHeaders"},
        {"additionalHeaders", "additionalHeaders"},
        {"body", "requestBody"},
        {"requestBody", "requestBody"},
        {"paginationRules", "paginationRules"},
        {"requestInterval", "requestInterval"},
        {"batchSize", "writeBatchSize"},
        {"writeBatchSize", "writeBatchSize"},
        {"httpCompressionType", "httpCompressionType"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if (json_member(options, names[i][0])) {
            json_set(settings, names[i][1], json_copy(json_member(options, names[i][0])));
        }
    }
    if (json_member(options, "timeout")) {
        set_seconds(settings, "httpRequestTimeout", json_integer(options, "timeout", 0));
    }
    if (is_sink && !json_member(settings, "writeBatchSize")) {
        json_set_integer(settings, "writeBatchSize", 1);
    }
}

static weft_status open_stand_in(const flow_step *step, bool is_sink, flow_end *out,
                                 weft_error *err) {
    g_autofree char *path = NULL;
    TRY(workspace_resolve_path(step->run->project, flow_find_stand_in(step), true, &path, err));
    copy_command command = {(const char *[]){path, NULL}, path};
    out->is_stood_in = true;
    out->plan->write.mode = PLAN_OVERWRITE;
    out->plan->write.plain_defaults = true;
    out->plan->scan.infer = !is_sink;
    return is_sink ? copy_plan_to(out->plan, &command, step->run->task, err)
                   : copy_plan_from(out->plan, &command, step->run->task, err);
}

static void begin_end(const flow_step *step, bool is_sink, flow_end *out) {
    data_plan *plan =
        plan_keep(step->plan, plan_new(step->run->project), (GDestroyNotify)plan_free);
    plan->scan.from.place = is_sink ? PLAN_RELATION : PLAN_FILES;
    *out = (flow_end){plan, is_sink ? &plan->write.to : &plan->scan.from};
}

static weft_status open_delta(plan_end *end, weft_error *err) {
    g_autoptr(storage) container = g_steal_pointer(&end->store);
    const char *folder = end->files.folder;
    *end = (plan_end){PLAN_TABLE, .settings = end->settings};
    return storage_open_below(container, folder ? folder : "", &end->store, err);
}

weft_status flow_open_end(const flow_step *step, bool is_sink, flow_end *out, weft_error *err) {
    begin_end(step, is_sink, out);
    if (flow_find_stand_in(step)) {
        return open_stand_in(step, is_sink, out, err);
    }
    g_autoptr(workspace_dataset) dataset = NULL;
    g_autoptr(json_object) settings = json_object_new_object();
    TRY(open_dataset(step, &dataset, err));
    flow_format_settings(step->options, dataset->properties);
    const json_object *location = json_member(dataset->properties, "location");
    out->container = plan_text(
        out->plan,
        json_text(location, "container",
                  json_text(location, "fileSystem", json_text(location, "bucketName", NULL))));
    out->is_warehouse =
        is_warehouse_type(dataset->type) || is_warehouse_type(dataset->connection->service_type);
    if (strcmp(dataset->type, "RestResource") == 0) {
        g_autofree char *url = flow_relative_url(step->options, "");
        rest_settings(step->options, is_sink, settings);
        if (*url) {
            json_set_text(dataset->properties, "relativeUrl", url);
        }
    }
    json_set(settings, "versionAsOf", json_copy(json_member(step->options, "versionAsOf")));
    json_set(settings, "timestampAsOf", json_copy(json_member(step->options, "timestampAsOf")));
    TRY(is_sink ? copy_plan_sink(out->plan, dataset, settings, err)
                : copy_plan_source(out->plan, dataset, settings, err));
    if (option_is(step, "format", "delta") && out->end->place == PLAN_FILES) {
        return open_delta(out->end, err);
    }
    if (out->end->place == PLAN_FILES && !out->end->format) {
        return error_set(err, WEFT_INVALID, "a %s dataset has no rows or columns", dataset->type);
    }
    return WEFT_OK;
}

weft_status flow_open_side_folder(const flow_step *step, const char *prefix, flow_end *out,
                                  weft_error *err) {
    g_autofree char *own = g_strconcat(prefix, "LinkedService", NULL);
    g_autoptr(workspace_dataset) dataset = g_new0(workspace_dataset, 1);
    dataset->type = g_strdup(format_delimited.name);
    dataset->properties = json_object_new_object();
    set_location(dataset->properties, step->options, prefix);
    json_set_flag(dataset->properties, "firstRowAsHeader", true);
    begin_end(step, true, out);
    TRY(flow_connect(step, json_member(step->entry, own) ? own : "rejectedDataLinkedService",
                     &dataset->connection, err));
    out->plan->write.plain_defaults = true;
    return copy_plan_sink(out->plan, dataset, NULL, err);
}

static char *address_of(const plan_end *end) {
    g_autofree char *address = storage_address(end->store, "");
    return g_build_filename(address, end->files.folder ? end->files.folder : "", "/", NULL);
}

bool flow_ends_overlap(const plan_end *left, const plan_end *right) {
    if (!left->store || !right->store) {
        return left->binding && right->binding &&
               json_object_equal((json_object *)left->binding, (json_object *)right->binding);
    }
    g_autofree char *left_address = address_of(left);
    g_autofree char *right_address = address_of(right);
    return g_str_has_prefix(left_address, right_address) ||
           g_str_has_prefix(right_address, left_address);
}
