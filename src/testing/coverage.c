// Which activities the tests reached.
#include "pipeline/pipeline.h"
#include "testing/internal.h"

#include <string.h>

typedef struct {
    GPtrArray *names;
    bool with_inactive;
} name_list;

static void gather_names(void *data, const json_object *list, G_GNUC_UNUSED const char *pointer) {
    name_list *found = data;
    JSON_EACH_ITEM (activity, list) {
        if (found->with_inactive ||
            g_ascii_strcasecmp(json_text(activity, "state", ""), "Inactive") != 0) {
            g_ptr_array_add(found->names, (char *)json_text(activity, "name", ""));
            pipeline_inner_activities(activity, gather_names, found);
        }
    }
}

// Empty for an item that is no pipeline.
static GPtrArray *activity_names(const workspace_item *item, bool with_inactive) {
    name_list found = {g_ptr_array_new(), with_inactive};
    if (strcmp(item->type, "DataPipeline") == 0) {
        gather_names(&found, json_member(item->definition, "activities"), "");
    }
    return found.names;
}

bool coverage_knows(const workspace *project, const char *name) {
    const GPtrArray *items = workspace_items(project);
    for (guint i = 0; i < items->len; i++) {
        const workspace_item *item = items->pdata[i];
        g_autoptr(GPtrArray) names = activity_names(item, true);
        for (guint n = 0; n < names->len; n++) {
            g_autofree char *qualified = g_strconcat(item->name, "/", names->pdata[n], NULL);
            if (!g_ascii_strcasecmp(name, names->pdata[n]) ||
                !g_ascii_strcasecmp(name, qualified)) {
                return true;
            }
        }
    }
    return false;
}

json_object *testing_coverage(const testing_suite *suite) {
    const GPtrArray *items = workspace_items(suite->project);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    json_object *unreached = json_object_new_array();
    size_t total = 0;
    size_t missed_total = 0;
    for (guint i = 0; i < items->len; i++) {
        const workspace_item *item = items->pdata[i];
        g_autoptr(GPtrArray) names = activity_names(item, false);
        if (names->len == 0 || !g_hash_table_add(seen, item->name)) {
            continue; // An ARM export repeats its factory's pipelines.
        }
        g_autoptr(json_object) missed = json_object_new_array();
        for (guint n = 0; n < names->len; n++) {
            g_autofree char *qualified = g_strconcat(item->name, "/", names->pdata[n], NULL);
            if (!g_hash_table_contains(suite->reached, qualified)) {
                json_object_array_add(missed, json_object_new_string(names->pdata[n]));
            }
        }
        total += names->len;
        missed_total += json_count(missed);
        if (json_count(missed) > 0) {
            json_object *entry = json_object_new_object();
            json_set_text(entry, "pipeline", item->name);
            json_set(entry, "activities", g_steal_pointer(&missed));
            json_set_integer(entry, "of", names->len);
            json_object_array_add(unreached, entry);
        }
    }
    json_object *coverage = json_object_new_object();
    json_set_integer(coverage, "activities", (int64_t)total);
    json_set_integer(coverage, "reached", (int64_t)(total - missed_total));
    json_set(coverage, "unreached", unreached);
    return coverage;
}
