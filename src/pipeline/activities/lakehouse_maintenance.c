// The Lakehouse maintenance activity: optimize and vacuum, on one table or several.
//
// Its settings are those of Fabric's table maintenance job. Any other setting is refused by name,
// since passing over one could delete files that it was meant to keep.
#include "base/datetime.h"
#include "lakehouse/lakehouse.h"
#include "pipeline/activity.h"

#include <string.h>

static weft_status check_settings(const json_object *settings, const char *const *known,
                                  weft_error *err) {
    JSON_EACH_MEMBER (member, settings) {
        if (JSON_VALUE(member) && !g_strv_contains(known, JSON_NAME(member))) {
            g_autofree char *names = g_strjoinv(", ", (char **)known);
            error_describe(err, WEFT_UNSUPPORTED, "weft does not know the maintenance setting '%s'",
                           JSON_NAME(member));
            return error_hint(err, "it knows these there: %s", names);
        }
    }
    return WEFT_OK;
}

// An array of names, or text that separates them by commas.
static GStrv read_names(json_object *value) {
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    JSON_EACH_ITEM (item, value) {
        g_strv_builder_add(names, item ? json_object_get_string(item) : "");
    }
    bool is_text = json_object_is_type(value, json_type_string);
    g_auto(GStrv) parts = g_strsplit(is_text ? json_object_get_string(value) : "", ",", -1);
    for (char **part = parts; *part; part++) {
        if (*g_strstrip(*part)) {
            g_strv_builder_add(names, *part);
        }
    }
    return g_strv_builder_end(names);
}

// Fabric writes both d:hh:mm:ss and d.hh:mm:ss.
static weft_status read_retention(const json_object *settings, int64_t *retention,
                                  weft_error *err) {
    json_object *value = json_member(settings, "retentionPeriod");
    *retention = -1;
    if (!value) {
        return WEFT_OK;
    }
    g_autofree char *text = expr_to_text(value);
    if (g_regex_match_simple("^\\d+:\\d+:\\d+:\\d+$", text, 0, 0)) {
        *strchr(text, ':') = '.';
    }
    if (!datetime_parse_timespan(text, retention) || *retention < 0) {
        return error_set(err, WEFT_INVALID,
                         "retentionPeriod is '%s', not a time span such as 7.00:00:00", text);
    }
    return WEFT_OK;
}

typedef struct {
    const json_object *optimize; // NULL to skip it.
    const json_object *vacuum;
    lakehouse_optimize_options order;
    delta_vacuum_options vacuuming;
} maintenance;

static weft_status maintain(activity_call *call, workspace_connection *lakehouse, const char *name,
                            maintenance *work, json_object *report, weft_error *err) {
    g_autoptr(storage) table = NULL;
    g_autoptr(json_object) place = json_object_new_object();
    json_set_text(place, "schema", json_text(call->input, "schemaName", NULL));
    json_set_text(place, "table", name);
    workspace_dataset dataset = {.properties = place, .connection = lakehouse};
    TRY(workspace_locate_table(call->project, &dataset, &table, &work->vacuuming.is_shortcut, err));
    json_object *result = NULL;
    json_set_text(report, "table", name);
    if (work->optimize) {
        TRY(lakehouse_run_optimize(table, &work->order, call->task, &result, err));
        json_set(report, "optimize", result);
    }
    if (work->vacuum) {
        TRY(delta_vacuum(table, &work->vacuuming, call->task, &result, err));
        json_set_integer(result, "files", (int64_t)json_count(json_member(result, "files")));
        json_set(report, "vacuum", result);
    }
    return WEFT_OK;
}

static weft_status read_work(const activity_call *call, maintenance *work, weft_error *err) {
    const json_object *input = call->input;
    work->optimize = json_member(input, "optimizeSettings");
    work->vacuum = json_member(input, "vacuumSettings");
    TRY(check_settings(input,
                       (const char *[]){"workspaceId", "lakehouseId", "artifactId", "schemaName",
                                        "tableName", "optimizeSettings", "vacuumSettings",
                                        "purgeDeletionVectors", NULL},
                       err));
    TRY(check_settings(work->optimize, (const char *[]){"vOrder", "zOrderBy", NULL}, err));
    TRY(check_settings(work->vacuum, (const char *[]){"retentionPeriod", NULL}, err));
    if ((work->optimize && !json_object_is_type(work->optimize, json_type_object)) ||
        (work->vacuum && !json_object_is_type(work->vacuum, json_type_object))) {
        return error_set(err, WEFT_INVALID, "optimizeSettings and vacuumSettings must be objects");
    }
    if (!work->optimize && json_flag(input, "purgeDeletionVectors", false)) {
        work->optimize = input; // Optimizing drops deleted rows.
    }
    if (!work->optimize && !work->vacuum) {
        return error_set(err, WEFT_INVALID,
                         "the activity has neither optimizeSettings nor vacuumSettings");
    }
    if (json_flag(work->optimize, "vOrder", false)) {
        task_warn(call->task, "V-Order is Fabric's own; weft compacts into ordinary Parquet files");
    }
    return read_retention(work->vacuum, &work->vacuuming.retention, err);
}

// The lakehouse is named by an id among the settings, or as a dataset would name it.
static weft_status connect_lakehouse(const activity_call *call, workspace_connection **out,
                                     weft_error *err) {
    const char *id =
        json_text(call->input, "lakehouseId", json_text(call->input, "artifactId", NULL));
    g_autoptr(json_object) holder = json_copy(call->definition);
    if (id) {
        json_object *ids = json_object_new_object();
        json_object *service = json_object_new_object();
        json_set_text(ids, "artifactId", id);
        json_set_text(service, "type", "Lakehouse");
        json_set(service, "typeProperties", ids);
        json_set(holder, "linkedService", service);
    }
    TRY(workspace_connect(call->project, holder, NULL, out, err));
    if (!*out || !(*out)->lakehouse) {
        return error_set(err, WEFT_INVALID, "the activity names no lakehouse (lakehouseId)");
    }
    return WEFT_OK;
}

weft_status activity_lakehouse_maintenance(activity_call *call, weft_error *err) {
    maintenance work = {0};
    TRY(read_work(call, &work, err));
    g_auto(GStrv) columns = read_names(json_member(work.optimize, "zOrderBy"));
    if (*columns) {
        work.order = (lakehouse_optimize_options){(const char *const *)columns, .z_order = true};
    }
    g_autoptr(workspace_connection) lakehouse = NULL;
    TRY(connect_lakehouse(call, &lakehouse, err));
    g_auto(GStrv) names = read_names(json_member(call->input, "tableName"));
    if (!*names) {
        return error_set(err, WEFT_INVALID, "the activity names no table (tableName)");
    }
    json_object *reports = json_object_new_array();
    json_set(call->details, "tables", reports);
    for (char **name = names; *name; name++) {
        json_object *report = json_object_new_object();
        json_object_array_add(reports, report);
        if (maintain(call, lakehouse, *name, &work, report, err) != WEFT_OK) {
            return error_context(err, "while maintaining the table '%s'", *name);
        }
    }
    return WEFT_OK;
}
