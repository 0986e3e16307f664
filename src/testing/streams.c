// Mapping data flows in a test: fixtures in the place of sources, and the rows of any stream.
#include "base/convert.h"
#include "dataflow/dataflow.h"
#include "testing/internal.h"

#include <string.h>

// A name without a flow's before it is one of the test's own item.
static char *qualify(const json_object *test, const char *name) {
    return strchr(name, '/') ? g_strdup(name)
                             : g_strconcat(json_text(test, "item", ""), "/", name, NULL);
}

static weft_status find_flow(const workspace *project, const char *key, const workspace_item **out,
                             weft_error *err) {
    g_autofree char *name = g_strndup(key, (size_t)(strrchr(key, '/') - key));
    if (workspace_find(project, "MappingDataFlow", name, NULL, out, err) != WEFT_OK) {
        error_describe(err, WEFT_USAGE, "the stream \"%s\" belongs to no mapping data flow", key);
        return error_hint(err, "name it FLOW/STREAM");
    }
    return WEFT_OK;
}

typedef struct {
    const char *name;
    bool is_found;
} end_search;

static weft_status note_end(void *data, const dataflow_end *end, G_GNUC_UNUSED weft_error *err) {
    end_search *search = data;
    search->is_found |= names_match(end->name, search->name, MATCH_ANY_CASE);
    return WEFT_OK;
}

// A fixture under a mistyped name would leave the real source in place.
static weft_status check_fixture(const workspace *project, const char *key, weft_task *task,
                                 weft_error *err) {
    dataflow_request request = {project, .task = task};
    end_search search = {strrchr(key, '/') + 1,
                         json_member(workspace_setting(project, "streams"), key) != NULL};
    TRY(find_flow(project, key, &request.item, err));
    TRY(dataflow_list_ends(&request, note_end, &search, err));
    return search.is_found
               ? WEFT_OK
               : error_set(err, WEFT_USAGE, "'%s' has no source, sink or external call named '%s'",
                           request.item->name, search.name);
}

weft_status streams_prepare(const workspace *project, const json_object *test, const char *data,
                            weft_task *task, json_object *overrides, weft_error *err) {
    json_object *streams = json_object_new_object();
    json_set(overrides, "streams", streams);
    JSON_EACH_MEMBER (fixture, json_member(test, "streams")) {
        g_autofree char *key = qualify(test, JSON_NAME(fixture));
        TRY(check_fixture(project, key, task, err));
        if (json_object_is_type(JSON_VALUE(fixture), json_type_string)) {
            json_set(streams, key, json_copy(JSON_VALUE(fixture)));
            continue;
        }
        g_autofree char *path =
            g_strdup_printf("%s/fixture-%d.json", data, json_object_object_length(streams));
        g_autofree char *rows = json_to_text(JSON_VALUE(fixture), JSON_COMPACT);
        if (!g_file_set_contents_full(path, rows, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL)) {
            return error_from_errno(err, "cannot write %s", path);
        }
        json_set_text(streams, key, path);
    }
    return WEFT_OK;
}

typedef struct {
    weft_task *task;
    json_object *rows;
} row_list;

static weft_status add_rows(void *rows, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                            G_GNUC_UNUSED weft_error *err) {
    for (size_t row = 0; row < batch->rows; row++) {
        json_object_array_add(rows, dataflow_row_json(batch, row));
    }
    return WEFT_OK;
}

static weft_status list_rows(void *data, row_reader *reader, weft_error *err) {
    const row_list *list = data;
    return rows_each(reader, list->task, add_rows, list->rows, err);
}

weft_status streams_expect(const workspace *project, const json_object *test, weft_task *task,
                           json_object *failures, weft_error *err) {
    JSON_EACH_MEMBER (expected, json_path(test, "expect.streams")) {
        g_autofree char *key = qualify(test, JSON_NAME(expected));
        g_autofree char *what = g_strconcat("streams.", JSON_NAME(expected), NULL);
        g_autoptr(json_object) rows = json_object_new_array();
        dataflow_request request = {project, .task = task,
                                    .parameters = json_member(test, "parameters")};
        TRY(find_flow(project, key, &request.item, err));
        request.parameters =
            strcmp(request.item->name, json_text(test, "item", "")) ? NULL : request.parameters;
        TRY(dataflow_read_stream(&request, strrchr(key, '/') + 1, -1, list_rows,
                                 &(row_list){task, rows}, err));
        match_value(what, JSON_VALUE(expected), rows, failures);
    }
    return WEFT_OK;
}

bool streams_are_all_that_is_expected(const json_object *test) {
    return json_path(test, "expect.streams") &&
           json_object_object_length(json_member(test, "expect")) == 1;
}
