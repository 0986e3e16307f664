// Copy job items. Each of a job's tables becomes a Copy activity.
#include "base/datetime.h"
#include "copy/internal.h"

#include <string.h>

enum { RETRY_SECONDS = 30 };

static bool is_named(const json_object *holder, const char *path, const char *name) {
    return g_ascii_strcasecmp(json_text(holder, path, ""), name) == 0;
}

// A table's `source` or `destination`, with the job's own type and connection folded in.
static json_object *activity_end(const json_object *table, const json_object *job,
                                 const char *side) {
    json_object *end = json_object_new_object();
    json_merge(end, json_member(table, side));
    json_merge(end, json_member(end, "partitionSettings"));
    json_object *dataset = json_object_new_object();
    const json_object *shared = json_member(json_member(job, "properties"), side);
    json_merge(dataset, shared);
    json_set(dataset, "typeProperties", json_copy(json_member(end, "datasetSettings")));
    json_set(end, "datasetSettings", dataset);
    return end;
}

static void translate_write_behavior(json_object *sink) {
    g_autofree char *behavior = g_strdup(json_text(sink, "writeBehavior", "Append"));
    bool merges =
        g_ascii_strcasecmp(behavior, "Upsert") == 0 || g_ascii_strcasecmp(behavior, "Merge") == 0;
    bool replaces = g_ascii_strncasecmp(behavior, "Overwrite", strlen("Overwrite")) == 0;
    bool appends = g_ascii_strcasecmp(behavior, "Append") == 0;
    json_set_text(sink, "tableActionOption",
                  merges     ? "Upsert"
                  : replaces ? "OverwriteSchema"
                             : behavior);
    json_set_text(sink, "writeBehavior",
                  merges     ? "upsert"
                  : replaces ? "overwrite"
                  : appends  ? "insert"
                             : behavior);
}

static json_object *table_activity(const json_object *job, const json_object *entry, size_t index) {
    const json_object *table = json_member(entry, "properties");
    json_object *properties = json_object_new_object();
    json_merge(properties, table);
    json_object_object_del(properties, "destination");
    json_set(properties, "source", activity_end(table, job, "source"));
    json_set(properties, "sink", activity_end(table, job, "destination"));
    translate_write_behavior(json_member(properties, "sink"));
    json_object *translator = json_object_new_object();
    json_merge(translator, json_member(table, "translator"));
    const json_object *conversion = json_path(table, "typeConversionSettings.typeConversion");
    if (conversion) {
        json_set_flag(translator, "typeConversion", true);
        json_set(translator, "typeConversionSettings", json_copy(conversion));
    }
    json_set(properties, "translator", translator);
    json_object *activity = json_object_new_object();
    g_autofree char *number = g_strdup_printf("%zu", index + 1);
    json_set_text(activity, "id", json_text(entry, "id", number));
    json_set_text(
        activity, "name",
        json_text(table, "destination.datasetSettings.table", json_text(activity, "id", NULL)));
    json_set_text(activity, "type", "Copy");
    json_set(activity, "typeProperties", properties);
    return activity;
}

json_object *copy_job_activities(const workspace_item *job) {
    json_object *activities = json_object_new_array();
    JSON_EACH_ITEM (entry, json_member(job->definition, "activities")) {
        json_object_array_add(activities,
                              table_activity(job->definition, entry, json_count(activities)));
    }
    return activities;
}

static bool is_incremental(const workspace_item *job, const json_object *activity) {
    return json_path(activity, "typeProperties.source.changeDataSettings") ||
           is_named(job->definition, "properties.jobMode", "CDC");
}

weft_status copy_check_job(const workspace_item *job, weft_error *err) {
    g_autoptr(json_object) activities = copy_job_activities(job);
    JSON_EACH_ITEM (activity, activities) {
        const json_object *source = json_path(activity, "typeProperties.source");
        size_t columns = json_count(json_path(source, "changeDataSettings.columns"));
        const char *name = json_text(activity, "name", "");
        if (is_incremental(job, activity) && columns == 0 &&
            !json_path(source, "datasetSettings.typeProperties.location")) {
            error_describe(err, WEFT_UNSUPPORTED,
                           "'%s' uses change data capture, which weft cannot run", name);
            return error_hint(err, "give the table an incremental column instead");
        }
        if (columns > 1 || is_named(activity, "typeProperties.sink.writeBehavior", "SCD2")) {
            return error_set(err, WEFT_UNSUPPORTED, "'%s' uses %s, which weft cannot run", name,
                             columns > 1 ? "more than one incremental column"
                                         : "the SCD2 update method");
        }
    }
    return WEFT_OK;
}

static void empty_first(data_plan *plan) {
    if (plan->write.to.place == PLAN_DATABASE) {
        json_set_text(plan->write.to.settings, "writeBehavior", "overwrite");
    }
    plan->write.mode = PLAN_OVERWRITE;
}

static weft_status run_table(const workspace_item *job, const copy_call *call, json_object *output,
                             weft_error *err) {
    g_autoptr(data_plan) plan = plan_new(call->project);
    g_auto(copy_watermark) watermark = {0};
    const json_object *properties = json_member(call->activity, "typeProperties");
    TRY(copy_plan_activity(call, plan, err));
    if (is_incremental(job, call->activity)) {
        plan->write.loads_files = false; // The warehouse would read old files too.
        watermark.key = g_strdup_printf("%s.%s", job->name, json_text(call->activity, "id", ""));
        TRY(copy_watermark_apply(&watermark, plan, json_member(properties, "source"), call->task,
                                 err));
        json_set_text(output, "watermark", watermark.goal ? watermark.goal : watermark.reached);
        if (watermark.reached && !watermark.goal) {
            json_set_integer(output, "rowsRead", 0);
            json_set_integer(output, "rowsCopied", 0);
            return WEFT_OK;
        }
    }
    // The activity may be a retry of one that committed some of its tables. A watermark tells that
    // by itself; otherwise a Delta table's key does.
    plan->write.outcome_unknown =
        !watermark.key && (call->outcome_unknown || plan->write.to.place == PLAN_TABLE);
    if (!watermark.reached && is_named(properties, "sink.fullLoadBehavior", "Truncate")) {
        empty_first(plan);
    }
    g_autoptr(json_object) details = json_object_new_object();
    TRY(copy_execute(plan, call->task, output, details, err));
    json_set(output, "details", g_steal_pointer(&details));
    return copy_watermark_save(&watermark, plan, call->task, err);
}

// Only the table that failed is tried again: the others' rows are committed.
static weft_status run_table_with_retry(const workspace_item *job, const copy_call *call,
                                        json_object *output, weft_error *err) {
    const json_object *policy = json_path(job->definition, "properties.policy");
    weft_status status = run_table(job, call, output, err);
    for (int64_t left = json_integer(policy, "retry", 0); left > 0 && status == WEFT_IO; left--) {
        task_warn(call->task, "trying again after: %s", err->message);
        error_clear(err);
        TRY(task_sleep(
            call->task,
            json_integer(policy, "retryIntervalInSeconds", RETRY_SECONDS) * G_USEC_PER_SEC, err));
        status = run_table(job, call, output, err);
    }
    return status;
}

// Neither a commit key nor a watermark would stop a second attempt from adding the rows again.
static bool appends_without_key(const workspace_item *job, const json_object *activity) {
    const json_object *sink = json_path(activity, "typeProperties.sink");
    return !is_incremental(job, activity) && is_named(sink, "writeBehavior", "insert") &&
           !is_named(sink, "datasetSettings.type", "LakehouseTable") &&
           !json_path(sink, "datasetSettings.typeProperties.location");
}

weft_status copy_run_job(const copy_call *call, const workspace_item *job, json_object *output,
                         weft_error *err) {
    static const char *const totals[] = {"dataRead",     "dataWritten", "filesRead",
                                         "filesWritten", "rowsRead",    "rowsCopied"};
    TRY(copy_check_job(job, err));
    const char *timeout = json_text(job->definition, "properties.policy.timeout", "");
    int64_t microseconds = 0;
    if (datetime_parse_timespan(timeout, &microseconds)) {
        task_set_timeout(call->task, microseconds);
    }
    g_autoptr(json_object) activities = copy_job_activities(job);
    json_object *tables = json_object_new_array();
    json_set(output, "tables", tables);
    bool has_appended = false; // Then doing the whole job again is not safe.
    JSON_EACH_ITEM (activity, activities) {
        json_object *table = json_object_new_object();
        json_object_array_add(tables, table);
        json_set_text(table, "name", json_text(activity, "name", ""));
        g_autofree char *key =
            g_strconcat(call->commit_key, "/", json_text(activity, "id", ""), NULL);
        copy_call copy = {workspace_around(call->project, job),
                          activity,
                          NULL,
                          call->task,
                          key,
                          call->outcome_unknown};
        if (run_table_with_retry(job, &copy, table, err) != WEFT_OK) {
            err->code =
                has_appended && err->code != WEFT_CANCELLED ? WEFT_UNKNOWN_OUTCOME : err->code;
            return error_context(err, "while copying '%s'", json_text(table, "name", ""));
        }
        has_appended |= appends_without_key(job, activity);
        for (size_t i = 0; i < ARRAY_LENGTH(totals); i++) {
            json_set_integer(output, totals[i],
                             json_integer(output, totals[i], 0) +
                                 json_integer(table, totals[i], 0));
        }
    }
    return WEFT_OK;
}
