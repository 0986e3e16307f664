// Answers from weft.json's `mocks`, in place of an activity.
#include "pipeline/run.h"

#include <string.h>

#define TYPE_PREFIX "type:"
enum { LONGEST_MOCK_SECONDS = 90 * 24 * 3600 };

const json_object *pipeline_find_mock(const workspace *project, const workspace_item *pipeline,
                                      const json_object *activity) {
    const json_object *mocks = workspace_setting(project, "mocks");
    if (!json_first_member(mocks)) {
        return NULL;
    }
    const char *type = json_text(activity, "type", "");
    g_autofree char *key = g_strconcat(pipeline->name, "/", json_text(activity, "name", ""), NULL);
    if (json_member(mocks, key)) {
        return json_member(mocks, key);
    }
    // A pattern never swallows control flow, so "pipeline/*" means all that reaches outside.
    g_autofree char *folded_key = g_utf8_casefold(key, -1);
    JSON_EACH_MEMBER (mock, registry_find(type)->about.external ? mocks : NULL) {
        g_autofree char *pattern = g_utf8_casefold(JSON_NAME(mock), -1);
        if (strcmp(pattern, "*") != 0 && g_pattern_match_simple(pattern, folded_key)) {
            return JSON_VALUE(mock);
        }
    }
    g_autofree char *type_key = g_strconcat(TYPE_PREFIX, type, NULL);
    if (json_member(mocks, type_key) || !registry_find(type)->about.external) {
        return json_member(mocks, type_key);
    }
    return json_member(mocks, "*");
}

// Of a list, the first answer whose `when` holds; else those without one in turn, the last for
// ever.
static weft_status choose_answer(run_step *step, const json_object **out, weft_error *err) {
    graph_node *node = (graph_node *)step->node;
    *out = node->mock;
    if (!json_object_is_type(node->mock, json_type_array)) {
        return WEFT_OK;
    }
    JSON_EACH_ITEM (answer, node->mock) {
        bool holds = false;
        if (json_member(answer, "when")) {
            TRY(scope_test(step, &step->scope, json_member(answer, "when"), &holds, err));
        }
        if (holds) {
            *out = answer;
            return WEFT_OK;
        }
    }
    size_t turn = node->mock_calls++;
    *out = NULL;
    JSON_EACH_ITEM (answer, node->mock) {
        if (!json_member(answer, "when")) {
            *out = answer;
            if (turn-- == 0) {
                break;
            }
        }
    }
    return *out ? WEFT_OK : error_set(err, WEFT_USAGE, "none of its answers applies");
}

static weft_status read_answer(run_step *step, const json_object **out, int64_t *seconds,
                               bool *fails, weft_error *err) {
    static const char *const members[] = {"status", "output",          "error",
                                          "when",   "durationSeconds", NULL};
    TRY(choose_answer(step, out, err));
    if (!json_object_is_type(*out, json_type_object)) {
        return value_refuse(*out, "a mock", "an object with status and output", err);
    }
    JSON_EACH_MEMBER (member, *out) {
        if (!g_strv_contains(members, JSON_NAME(member))) {
            error_describe(err, WEFT_USAGE, "a mock has no member '%s'", JSON_NAME(member));
            return error_hint(err, "it may have status, output, error, when and durationSeconds");
        }
    }
    const json_object *output = json_member(*out, "output");
    if (output && !json_object_is_type(output, json_type_object)) {
        return value_refuse(output, "output", "an object", err);
    }
    const char *status =
        json_text(*out, "status", json_member(*out, "error") ? STATUS_FAILED : STATUS_SUCCEEDED);
    *fails = g_ascii_strcasecmp(status, STATUS_FAILED) == 0;
    if (!*fails && g_ascii_strcasecmp(status, STATUS_SUCCEEDED) != 0) {
        return value_refuse(json_member(*out, "status"), "status", "Succeeded or Failed", err);
    }
    return value_integer(*out, "durationSeconds", 0, LONGEST_MOCK_SECONDS, seconds, err);
}

weft_status mock_answer(activity_call *call, weft_error *err) {
    const json_object *answer = NULL;
    int64_t seconds = 0;
    bool fails = false;
    json_set_flag(call->details, "mocked", true);
    if (read_answer(call->step, &answer, &seconds, &fails, err) != WEFT_OK) {
        err->code = WEFT_USAGE;
        return error_context(err, "while reading the mock of '%s/%s'", call->pipeline->name,
                             call->name);
    }
    TRY(task_sleep(call->task, seconds * G_USEC_PER_SEC, err));
    json_merge(call->output, json_member(answer, "output"));
    if (!fails) {
        return WEFT_OK;
    }
    if (json_path(answer, "error.errorCode")) {
        call->step->error_code = expr_to_text(json_path(answer, "error.errorCode"));
    }
    const char *message = json_text(answer, "error", "its mock says that it fails");
    return error_set(err, WEFT_FAILED, "%s", json_text(answer, "error.message", message));
}
