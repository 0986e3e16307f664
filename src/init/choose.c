// Picks the pipeline for a first run: the one most likely to work, and to show something.
#include "init/init.h"

#include <string.h>

enum { DEEPEST_CALL = 8 };

typedef struct {
    const workspace *project;
    GHashTable *blocked; // Items with a finding that would stop a run.
    GHashTable *costs;   // Of the pipelines weighed so far.
} chooser;

// What may go wrong with stand-ins, by the members of an activity that hint at it.
static const struct {
    const char *member;
    int cost;
} risks[] = {
    {"waitTimeInSeconds", 3},
    {"sqlReaderQuery", 10},
    {"query", 10},
    {"scripts", 10},
    {"functionName", 10},
    {"url", 5},
    {"source", 1},
};

static int cost_of_pipeline(chooser *choice, const workspace_item *pipeline, int depth);

static int cost_of_value(chooser *choice, const workspace *view, const json_object *value,
                         int depth) {
    int cost = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(risks); i++) {
        cost += json_member(value, risks[i].member) ? risks[i].cost : 0;
    }
    const char *name =
        json_text(value, "pipeline.referenceName", json_text(value, "pipelineId", NULL));
    const workspace_item *child = NULL;
    g_auto(weft_error) ignored = {0};
    if (name && workspace_find(view, "DataPipeline", name, NULL, &child, &ignored) == WEFT_OK) {
        cost += cost_of_pipeline(choice, child, depth + 1);
    }
    const char *used = json_text(value, "referenceName", NULL);
    if (used && workspace_find(view, "Dataset", used, NULL, &child, &ignored) == WEFT_OK &&
        g_hash_table_contains(choice->blocked, child)) {
        return INT16_MAX;
    }
    JSON_EACH_ITEM (item, value) {
        cost += cost_of_value(choice, view, item, depth);
    }
    JSON_EACH_MEMBER (member, value) {
        cost += cost_of_value(choice, view, JSON_VALUE(member), depth);
    }
    return MIN(cost, INT16_MAX);
}

static int cost_of_pipeline(chooser *choice, const workspace_item *pipeline, int depth) {
    void *known = NULL;
    if (g_hash_table_lookup_extended(choice->costs, pipeline, NULL, &known)) {
        return GPOINTER_TO_INT(known);
    }
    int cost = INT16_MAX;
    if (depth <= DEEPEST_CALL && !g_hash_table_contains(choice->blocked, pipeline)) {
        cost = cost_of_value(choice, workspace_around(choice->project, pipeline),
                             json_member(pipeline->definition, "activities"), depth);
    }
    g_hash_table_insert(choice->costs, (void *)pipeline, GINT_TO_POINTER(cost));
    return cost;
}

// A template's file does not tell its pipelines apart, so only a name that is unique will do.
static bool can_be_named(const workspace *project, const workspace_item *item) {
    const workspace_item *found = NULL;
    g_auto(weft_error) ambiguous = {0};
    return !item->from_template ||
           (workspace_find(project, NULL, item->name, NULL, &found, &ambiguous) == WEFT_OK &&
            found == item);
}

const workspace_item *init_choose_pipeline(const workspace *project, const check_report *report) {
    g_autoptr(GHashTable) blocked = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) costs = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < report->findings->len; i++) {
        const check_finding *finding = report->findings->pdata[i];
        if (finding->rule->severity != CHECK_WARNING) {
            g_hash_table_add(blocked, (void *)finding->item);
        }
    }
    const workspace_item *best = NULL;
    int lowest = INT16_MAX;
    const GPtrArray *items = workspace_items(project);
    for (guint i = 0; i < items->len; i++) {
        const workspace_item *item = items->pdata[i];
        if (strcmp(item->type, "DataPipeline") != 0 ||
            json_count(json_member(item->definition, "activities")) == 0) {
            continue;
        }
        int cost = cost_of_pipeline(&(chooser){project, blocked, costs}, item, 0);
        cost = cost == 0 ? 4 : cost; // One that moves no data comes after a few plain copies.
        JSON_EACH_MEMBER (member, json_member(item->definition, "parameters")) {
            cost += json_member(JSON_VALUE(member), "defaultValue") ? 0 : 2;
        }
        if (cost < lowest && can_be_named(project, item)) {
            best = item;
            lowest = cost;
        }
    }
    return best;
}
