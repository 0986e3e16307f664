// Copy, Lookup and copy jobs: what weft lacks for them, and the ways in which they double or miss
// rows.
#include "check/checker.h"
#include "copy/copy.h"

#include <string.h>

static bool appends_rows(const json_object *sink) {
    const char *type = json_text(sink, "type", "");
    const char *action = json_text(sink, "tableActionOption", json_text(sink, "writeBehavior", ""));
    bool inserts =
        g_ascii_strcasecmp(action, "Append") == 0 || g_ascii_strcasecmp(action, "Insert") == 0;
    bool inserts_by_default =
        !json_member(sink, "tableActionOption") && !json_member(sink, "writeBehavior") &&
        (strstr(type, "Sql") || strstr(type, "Warehouse") || strstr(type, "Table") ||
         strstr(type, "Oracle") || strstr(type, "Snowflake") || strstr(type, "Odbc"));
    // A script that runs first is taken to clear what an earlier attempt left.
    const json_object *script = json_member(sink, "preCopyScript");
    return (inserts || inserts_by_default) &&
           !(script && g_strcmp0(check_literal(script), "") != 0) &&
           !json_member(sink, "sqlWriterStoredProcedureName");
}

static void check_retry(checker *check, const json_object *holder, const json_object *sink,
                        const char *name) {
    if (json_integer(holder, "policy.retry", 0) > 0 && appends_rows(sink)) {
        check_say(check, RULE_RETRY_APPEND, json_path(holder, "policy.retry"),
                  "'%s' appends and is retried, so on the service an attempt that fails partway "
                  "leaves its rows twice; overwrite, upsert by key, or clear the rows first",
                  name);
    }
}

void check_copy(checker *check, const check_activity *activity) {
    if (!check_is_type(activity, "Copy") && !check_is_type(activity, "Lookup")) {
        return;
    }
    check_retry(check, activity->definition, json_member(activity->properties, "sink"),
                activity->name);
    g_auto(weft_error) problem = {0};
    if (copy_check_activity(check->project, activity->definition, &problem) == WEFT_UNSUPPORTED) {
        check_say_error(check, RULE_UNSUPPORTED_COPY, json_member(activity->definition, "name"),
                        activity->name, &problem);
    }
}

static void check_changes(checker *check, const json_object *source) {
    const json_object *changes = json_member(source, "changeDataSettings");
    const json_object *columns = json_member(changes, "columns");
    const char *table = json_text(source, "datasetSettings.table", check->item->name);
    if (json_count(columns) > 0) {
        check_say(
            check, RULE_WATERMARK_DELETES, changes,
            "'%s' is copied by the watermark '%s', so rows that the source deletes stay in the "
            "destination",
            table, json_text(json_object_array_get_idx(columns, 0), "name", ""));
    }
}

void check_copy_job(checker *check) {
    const json_object *job = json_member(check->item->definition, "properties");
    static const char *const sides[] = {"source", "destination"};
    for (size_t i = 0; i < ARRAY_LENGTH(sides); i++) {
        const json_object *side = json_member(job, sides[i]);
        check_connection(check, side, side, json_text(side, "type", NULL), NULL);
    }
    const json_object *appending = NULL;
    JSON_EACH_ITEM (activity, json_member(check->item->definition, "activities")) {
        const json_object *sink = json_path(activity, "properties.destination");
        check_changes(check, json_path(activity, "properties.source"));
        appending = appends_rows(sink) ? sink : appending;
    }
    check_retry(check, job, appending, check->item->name);
    g_auto(weft_error) problem = {0};
    if (copy_check_job(check->item, &problem) == WEFT_UNSUPPORTED) {
        check_say_error(check, RULE_UNSUPPORTED_COPY, json_member(job, "jobMode"), NULL, &problem);
    }
}
