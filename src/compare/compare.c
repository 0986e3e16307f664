// Runs the items, pairs their tables, and concludes.
#include "compare/internal.h"
#include "delta/delta.h"
#include "pipeline/pipeline.h"

#include <string.h>

// A parameter that no item takes is a mistake, and would leave each at its default.
static weft_status check_request(const compare_request *request, weft_task *task, weft_error *err) {
    g_autoptr(json_object) known = json_object_new_object();
    for (const char *const *item = request->items; *item; item++) {
        g_autoptr(json_object) declared = NULL;
        TRY(pipeline_describe_item(request->project, *item, task, &declared, &(bool){0}, err));
        json_merge(known, declared);
    }
    JSON_EACH_MEMBER (parameter, request->parameters) {
        if (!json_find(known, JSON_NAME(parameter), &(json_object *){0})) {
            return error_set(err, WEFT_USAGE, "none of the items has a parameter named '%s'",
                             JSON_NAME(parameter));
        }
    }
    JSON_EACH_MEMBER (given, request->service_seconds) {
        if (!g_strv_contains(request->items, JSON_NAME(given)) ||
            json_object_get_int64(JSON_VALUE(given)) <= 0) {
            return error_set(
                err, WEFT_USAGE,
                "--service-seconds takes one of the items and whole seconds, not %s=%s",
                JSON_NAME(given), json_object_get_string(JSON_VALUE(given)));
        }
    }
    return WEFT_OK;
}

static json_object *find_table(const json_object *item, const char *name) {
    JSON_EACH_ITEM (table, json_member(item, "tables")) {
        if (names_match(json_text(table, "name", ""), name, MATCH_ANY_CASE)) {
            return table;
        }
    }
    return NULL;
}

// The one table of an item that has no namesake in the other; NULL if there are more or none.
static json_object *odd_table(const json_object *item, const json_object *other) {
    json_object *odd = NULL;
    int count = 0;
    JSON_EACH_ITEM (table, json_member(item, "tables")) {
        if (!find_table(other, json_text(table, "name", ""))) {
            odd = table;
            count++;
        }
    }
    return count == 1 ? odd : NULL;
}

static json_object *side_of(const json_object *item, const json_object *table) {
    json_object *side = json_object_new_object();
    json_set_text(side, "item", json_text(item, "item", ""));
    json_set_text(side, "table", json_text(table, "name", NULL));
    return side;
}

// Tables pair by name, and then the one that each has left. Items with no pair do not agree.
static weft_status compare_pairs(const compare_request *request, const json_object *first,
                                 const json_object *other, weft_task *task, json_object *pairs,
                                 weft_error *err) {
    size_t before = json_count(pairs);
    JSON_EACH_ITEM (table, json_member(first, "tables")) {
        const json_object *twin = table == odd_table(first, other)
                                      ? odd_table(other, first)
                                      : find_table(other, json_text(table, "name", ""));
        if (twin) {
            json_object *pair = json_object_new_object();
            json_object_array_add(pairs, pair);
            json_set(pair, "left", side_of(first, table));
            json_set(pair, "right", side_of(other, twin));
            TRY(compare_rows(request, table, twin, task, pair, err));
        }
    }
    if (json_count(pairs) == before) {
        json_object *pair = json_object_new_object();
        json_object_array_add(pairs, pair);
        json_set(pair, "left", side_of(first, NULL));
        json_set(pair, "right", side_of(other, NULL));
        json_set_flag(pair, "agree", false);
    }
    return WEFT_OK;
}

static json_object *list_assumptions(void) {
    json_object *list = json_object_new_array();
    json_object_array_add(
        list, json_object_new_string("The cost is an estimate at Fabric's published rates. It "
                                     "rests on how long the service is assumed to take, never on "
                                     "weft's time."));
    for (const pipeline_rate *rate = pipeline_rates; rate->name; rate++) {
        g_autofree char *text =
            g_strdup_printf("For %s; it takes %g s and then %g MB a second.", rate->summary,
                            rate->start_seconds, rate->megabytes_a_second);
        json_object_array_add(list, json_object_new_string(text));
    }
    json_object_array_add(
        list, json_object_new_string("Every activity of a pipeline but a copy adds 20.16 CU s."));
    return list;
}

static bool all_hold(const json_object *report) {
    bool agree = true;
    JSON_EACH_ITEM (item, json_member(report, "items")) {
        agree &= strcmp(json_text(item, "status", ""), STATUS_SUCCEEDED) == 0;
    }
    JSON_EACH_ITEM (pair, json_member(report, "tables")) {
        agree &= json_flag(pair, "agree", false);
    }
    return agree;
}

static weft_status fill_report(const compare_request *request, const char *folder, weft_task *task,
                               json_object *report, weft_error *err) {
    json_object *items = json_member(report, "items");
    for (size_t i = 0; request->items[i]; i++) {
        g_autofree char *data = g_strdup_printf("%s/%zu", folder, i);
        json_object *entry = NULL;
        if (request->announce) {
            request->announce(request->items[i]);
        }
        if (compare_measure(request, request->items[i], data, task, &entry, err) != WEFT_OK) {
            return error_context(err, "while running '%s'", request->items[i]);
        }
        json_object_array_add(items, entry);
    }
    JSON_EACH_ITEM (item, items) {
        TRY(item_index == 0 ? WEFT_OK
                            : compare_pairs(request, json_object_array_get_idx(items, 0), item,
                                            task, json_member(report, "tables"), err));
    }
    JSON_EACH_ITEM (item, items) {
        JSON_EACH_ITEM (table, json_member(item, "tables")) {
            json_object_object_del(table, "path");
        }
    }
    json_set_flag(report, "agree", all_hold(report));
    json_set(report, "assumptions", list_assumptions());
    return WEFT_OK;
}

// The runs' folders lie in the data folder, whose disk is the one meant for tables.
weft_status compare_items(const compare_request *request, weft_task *task, json_object **out,
                          weft_error *err) {
    TRY(check_request(request, task, err));
    TRY(workspace_prepare_data(request->project, err));
    g_autofree char *folder =
        g_build_filename(workspace_data_folder(request->project), "comparing-XXXXXX", NULL);
    if (!g_mkdtemp(folder)) {
        return error_from_errno(err, "cannot make %s", folder);
    }
    g_autoptr(json_object) report =
        json_tokener_parse("{'agree': false, 'items': [], 'tables': []}");
    weft_status status = fill_report(request, folder, task, report, err);
    g_autoptr(weft_task) cleanup = task_new_root(*task_get_limits(task));
    g_autoptr(storage) store = NULL;
    g_auto(weft_error) problem = {0};
    if (storage_open(folder, NULL, &store, &problem) ||
        storage_delete(store, "", cleanup, &problem)) {
        task_warn(task, "%s", problem.message);
    }
    *out = status == WEFT_OK ? g_steal_pointer(&report) : NULL;
    return status;
}
