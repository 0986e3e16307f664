// The members of a test's `expect`.
#include "pipeline/pipeline.h"
#include "testing/internal.h"

#include <string.h>

weft_status check_members(const json_object *object, const char *what, const char *const *known,
                          weft_error *err) {
    if (!json_object_is_type(object, json_type_object)) {
        return error_set(err, WEFT_USAGE, "%s must be a JSON object", what);
    }
    JSON_EACH_MEMBER (member, object) {
        if (!g_strv_contains(known, JSON_NAME(member))) {
            g_autofree char *names = g_strjoinv(", ", (char **)known);
            error_describe(err, WEFT_USAGE, "%s has no member \"%s\"", what, JSON_NAME(member));
            return error_hint(err, "it may have: %s", names);
        }
    }
    return WEFT_OK;
}

void match_error(const char *what, const json_object *expected, const json_object *actual,
                 json_object *failures) {
    const json_object *message = json_member(actual, "message");
    if (!json_object_is_type(expected, json_type_string)) {
        bool is_operator = json_member(expected, "$contains") || json_member(expected, "$matches");
        match_value(what, expected, is_operator ? message : actual, failures);
    } else if (!message || !strstr(json_text(actual, "message", ""),
                                   json_object_get_string((json_object *)expected))) {
        match_fail(what, expected, message, failures);
    }
}

static bool is_named(const json_object *attempt, const char *name) {
    g_autofree char *qualified =
        g_strconcat(json_text(attempt, "pipeline", ""), "/", json_text(attempt, "name", ""), NULL);
    return g_ascii_strcasecmp(name, json_text(attempt, "name", "")) == 0 ||
           g_ascii_strcasecmp(name, json_text(attempt, "path", "")) == 0 ||
           g_ascii_strcasecmp(name, qualified) == 0;
}

static int compare_paths(const void *left, const void *right) {
    return strverscmp(json_text(*(json_object *const *)left, "path", ""),
                      json_text(*(json_object *const *)right, "path", ""));
}

// The last attempt of each execution, in the order of loop indexes and not of chance.
static GPtrArray *executions_of(const json_object *record, const char *name) {
    GPtrArray *found = g_ptr_array_new();
    JSON_EACH_ITEM (attempt, json_member(record, "activities")) {
        if (is_named(attempt, name) && !json_flag(attempt, "details.retried", false)) {
            g_ptr_array_add(found, attempt);
        }
    }
    g_ptr_array_sort(found, compare_paths);
    return found;
}

static weft_status expect_execution(const json_object *expected, const json_object *attempt,
                                    json_object *failures, weft_error *err) {
    static const char *const known[] = {"status", "attempts", "runs",    "input",
                                        "output", "error",    "details", NULL};
    g_autofree char *what = g_strconcat("activities.", json_text(attempt, "path", ""), NULL);
    if (json_object_is_type(expected, json_type_string)) {
        match_value(what, expected, json_member(attempt, "status"), failures);
        return WEFT_OK;
    }
    TRY(check_members(expected, "what is expected of an activity", known, err));
    JSON_EACH_MEMBER (member, expected) {
        const char *name = JSON_NAME(member);
        g_autofree char *inner = g_strconcat(what, ".", name, NULL);
        const json_object *actual =
            json_member(attempt, strcmp(name, "attempts") ? name : "attempt");
        if (strcmp(name, "runs") != 0) {
            (strcmp(name, "error") ? match_value : match_error)(inner, JSON_VALUE(member), actual,
                                                                failures);
        }
    }
    return WEFT_OK;
}

static void expect_count(const char *name, int64_t expected, int64_t actual,
                         json_object *failures) {
    g_autofree char *what = g_strconcat("activities.", name, ".runs", NULL);
    g_autoptr(json_object) wanted = json_object_new_int64(expected);
    g_autoptr(json_object) counted = json_object_new_int64(actual);
    match_value(what, wanted, counted, failures);
}

static weft_status expect_activity(const workspace *project, const char *name,
                                   const json_object *expected, const json_object *record,
                                   json_object *failures, weft_error *err) {
    g_autoptr(GPtrArray) executions = executions_of(record, name);
    const char *slash = strrchr(name, '/');
    if (executions->len == 0 && !coverage_knows(project, slash ? slash + 1 : name)) {
        return error_set(err, WEFT_USAGE, "no pipeline has an activity named '%s'", name);
    }
    bool is_list = json_object_is_type(expected, json_type_array);
    if (is_list && json_count(expected) != executions->len) {
        expect_count(name, (int64_t)json_count(expected), executions->len, failures);
        return WEFT_OK;
    }
    int64_t runs = 0;
    for (guint i = 0; i < executions->len; i++) {
        runs += strcmp(json_text(executions->pdata[i], "status", ""), STATUS_SKIPPED) != 0;
        TRY(expect_execution(is_list ? json_object_array_get_idx(expected, i) : expected,
                             executions->pdata[i], failures, err));
    }
    if (json_member(expected, "runs")) {
        expect_count(name, json_integer(expected, "runs", -1), runs, failures);
    } else if (executions->len == 0 && !is_list) { // It lies in a branch that was not taken.
        g_autoptr(json_object) skipped = json_tokener_parse("{\"status\": \"" STATUS_SKIPPED "\"}");
        json_set_text(skipped, "path", name);
        TRY(expect_execution(expected, skipped, failures, err));
    }
    return WEFT_OK;
}

static weft_status expect_outbox(const workspace *project, const json_object *expected,
                                 json_object *failures, weft_error *err) {
    g_autofree char *path = g_build_filename(workspace_data_folder(project), "outbox.jsonl", NULL);
    g_autofree char *text = NULL;
    g_auto(GStrv) lines =
        g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", -1);
    g_autoptr(json_object) messages = json_object_new_array();
    for (char **line = lines; *line && **line; line++) {
        json_object *message = NULL;
        TRY(json_parse(*line, strlen(*line), path, &message, err));
        json_object_array_add(messages, message);
    }
    match_value("outbox", expected, messages, failures);
    return WEFT_OK;
}

static weft_status expect_query(const workspace *project, const json_object *expected,
                                weft_task *task, json_object *failures, weft_error *err) {
    TRY(check_members(expected, "an entry of \"sql\"",
                      (const char *[]){"query", "on", "rows", NULL}, err));
    const char *query = json_text(expected, "query", NULL);
    if (!query || !json_member(expected, "rows")) {
        return error_set(err, WEFT_USAGE, "an entry of \"sql\" needs \"query\" and \"rows\"");
    }
    g_autofree char *what = g_strdup_printf("rows of (%s)", query);
    g_autoptr(json_object) rows = NULL;
    g_auto(weft_error) problem = {0};
    if (pipeline_query(project, json_text(expected, "on", NULL), query, task, &rows, &problem)) {
        g_autofree char *text = error_text(&problem);
        g_autoptr(json_object) message = json_object_new_string(text);
        match_fail(what, json_member(expected, "rows"), message, failures);
    } else {
        match_value(what, json_member(expected, "rows"), rows, failures);
    }
    return WEFT_OK;
}

static void expect_of_run(const json_object *expect, const json_object *record,
                          json_object *failures) {
    static const char *const plain[] = {"variables", "returnValue", "warnings", "durationMs"};
    json_object *expected = NULL;
    g_autoptr(json_object) usual =
        json_object_new_string(json_member(expect, "error") ? STATUS_FAILED : STATUS_SUCCEEDED);
    match_value("status", json_find(expect, "status", &expected) ? expected : usual,
                json_member(record, "status"), failures);
    if (json_find(expect, "error", &expected)) {
        match_error("error", expected, json_member(record, "error"), failures);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(plain); i++) {
        if (json_find(expect, plain[i], &expected)) {
            match_value(plain[i], expected, json_member(record, plain[i]), failures);
        }
    }
}

weft_status expect_all(const workspace *project, const json_object *expect,
                       const json_object *record, weft_task *task, json_object *failures,
                       weft_error *err) {
    static const char *const known[] = {"status",   "error",      "variables",  "returnValue",
                                        "warnings", "durationMs", "activities", "outbox",
                                        "sql",      "streams",    NULL};
    TRY(expect ? check_members(expect, "\"expect\"", known, err) : WEFT_OK);
    const json_object *activities = json_member(expect, "activities");
    if (activities && !json_object_is_type(activities, json_type_object)) {
        return error_set(err, WEFT_USAGE, "\"activities\" must map names to what is expected");
    }
    expect_of_run(expect, record, failures);
    JSON_EACH_MEMBER (member, activities) {
        TRY(expect_activity(project, JSON_NAME(member), JSON_VALUE(member), record, failures, err));
    }
    if (json_member(expect, "outbox")) {
        TRY(expect_outbox(project, json_member(expect, "outbox"), failures, err));
    }
    const json_object *queries = json_member(expect, "sql");
    if (queries && !json_object_is_type(queries, json_type_array)) {
        return expect_query(project, queries, task, failures, err);
    }
    JSON_EACH_ITEM (query, queries) {
        TRY(expect_query(project, query, task, failures, err));
    }
    return WEFT_OK;
}
