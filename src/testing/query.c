// A test of one query, step or expression. It writes to no destination.
#include "m/m.h"
#include "pipeline/pipeline.h"
#include "testing/internal.h"

bool query_is_tested(const json_object *test) {
    json_object *ignored = NULL;
    return json_member(test, "query") || json_member(test, "step") ||
           json_member(test, "expression") || json_member(test, "replace") ||
           json_find(json_member(test, "expect"), "value", &ignored);
}

// Sets *error instead of *value if the query raises one.
static weft_status evaluate(const m_request *request, const json_object *test, json_object **value,
                            json_object **error, weft_error *err) {
    m_view view = {json_text(test, "expression", NULL),
                   json_text(test, "query", NULL),
                   json_text(test, "step", NULL),
                   json_member(test, "replace"),
                   true,
                   -1};
    if (view.expression && (view.query || view.step)) {
        return error_set(err, WEFT_USAGE,
                         "a test has either \"expression\", or \"query\" and \"step\"");
    }
    g_autoptr(GString) text = g_string_new(NULL);
    weft_status status = m_preview(request, &view, text, err);
    if (status != WEFT_FAILED) {
        return status == WEFT_OK ? json_parse(text->str, text->len, "the value", value, err)
                                 : status;
    }
    g_autofree char *message = error_text(err);
    error_clear(err);
    *error = json_object_new_object();
    json_set_text(*error, "message", message);
    return WEFT_OK;
}

weft_status query_test(const workspace *project, const json_object *test, weft_task *task,
                       json_object *failures, weft_error *err) {
    const json_object *expect = json_member(test, "expect");
    const char *name = json_text(test, "item", NULL);
    m_request request = {{project, task}, .parameters = json_member(test, "parameters")};
    TRY(check_members(expect, "a query's \"expect\"", (const char *[]){"value", "error", NULL},
                      err));
    TRY(name ? workspace_find(project, NULL, name, NULL, &request.item, err) : WEFT_OK);
    if (name && !m_is_document(request.item)) {
        return error_set(err, WEFT_USAGE, "'%s' is a %s, which has no queries", name,
                         request.item->type);
    }
    g_autoptr(json_object) value = NULL;
    g_autoptr(json_object) error = NULL;
    TRY(pipeline_seed(project, false, task, NULL, err));
    TRY(evaluate(&request, test, &value, &error, err));
    json_object *expected = NULL;
    if (json_member(expect, "error")) {
        match_error("error", json_member(expect, "error"), error, failures);
    } else if (error) {
        match_fail("error", NULL, json_member(error, "message"), failures);
    } else if (json_find(expect, "value", &expected)) {
        match_value("value", expected, value, failures);
    }
    return WEFT_OK;
}
