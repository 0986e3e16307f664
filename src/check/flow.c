// The graph of dependencies: its edges, its cycles, and what happens to a run when one step fails.
#include "check/checker.h"

static unsigned read_outcomes(checker *check, const json_object *edge) {
    static const struct {
        const char *name;
        unsigned outcomes;
    } conditions[] = {
        {"Succeeded", ON_SUCCEEDED},
        {"Failed", ON_FAILED},
        {"Skipped", ON_SKIPPED},
        {"Completed", ON_SUCCEEDED | ON_FAILED},
    };
    unsigned outcomes = 0;
    JSON_EACH_ITEM (condition, json_member(edge, "dependencyConditions")) {
        g_autofree char *name = expr_to_text(condition);
        size_t i = 0;
        while (i < ARRAY_LENGTH(conditions) && g_ascii_strcasecmp(conditions[i].name, name) != 0) {
            i++;
        }
        if (i < ARRAY_LENGTH(conditions)) {
            outcomes |= conditions[i].outcomes;
        } else {
            check_say(check, RULE_INVALID_DEFINITION, edge,
                      "the condition '%s' is not Succeeded, Failed, Skipped or Completed", name);
        }
    }
    return outcomes ? outcomes : ON_SUCCEEDED;
}

static void read_edges(checker *check, check_activity *activity) {
    const json_object *written = json_member(activity->definition, "dependsOn");
    activity->edges = ARENA_NEW(&check->memory, check_edge, json_count(written) + 1);
    JSON_EACH_ITEM (edge, written) {
        const char *name = json_text(edge, "activity", "");
        check_activity *from = check_find_activity(check, name);
        if (from && from->list == activity->list) {
            from->has_successor = true;
            activity->edges[activity->edge_count++] =
                (check_edge){from, read_outcomes(check, edge), edge};
        } else {
            const json_object *place = json_member(edge, "activity");
            check_say(check, RULE_UNKNOWN_ACTIVITY, place ? place : written,
                      "'%s' depends on '%s', which %s", activity->name, name,
                      from ? "lies in another container" : "the pipeline does not have");
        }
    }
}

static bool reaches(const check_activity *activity, const check_activity *earlier, unsigned visit) {
    for (size_t i = 0; i < activity->edge_count; i++) {
        check_activity *from = activity->edges[i].from;
        bool fresh = from->visit != visit;
        from->visit = visit;
        if (from == earlier || (fresh && reaches(from, earlier, visit))) {
            return true;
        }
    }
    return false;
}

// What holds between two containers holds between all that they contain.
bool check_is_upstream(checker *check, check_activity *earlier, check_activity *activity) {
    for (; earlier; earlier = earlier->parent) {
        for (const check_activity *later = activity; later; later = later->parent) {
            if (later->list == earlier->list) {
                return reaches(later, earlier, ++check->visits);
            }
        }
    }
    return false;
}

static check_outcome marked_outcome(const check_activity *activity) {
    const char *mark = json_text(activity->definition, "onInactiveMarkAs", "");
    if (g_ascii_strcasecmp(mark, "Failed") == 0) {
        return ON_FAILED;
    }
    return g_ascii_strcasecmp(mark, "Skipped") == 0 ? ON_SKIPPED : ON_SUCCEEDED;
}

// An activity's outcome in a run in which `broken` fails, and all else that can succeeds.
static check_outcome play(check_activity *activity, const check_activity *broken, unsigned visit) {
    if (activity->visit == visit) {
        return activity->outcome;
    }
    activity->visit = visit;
    activity->outcome = activity == broken || activity->fails ? ON_FAILED : ON_SUCCEEDED;
    activity->outcome = activity->inactive ? marked_outcome(activity) : activity->outcome;
    for (size_t i = 0; i < activity->edge_count; i++) {
        if (!(play(activity->edges[i].from, broken, visit) & activity->edges[i].outcomes)) {
            activity->outcome = ON_SKIPPED;
        }
    }
    return activity->outcome;
}

// The service judges a run by its leaves, and in place of a skipped one by its parents.
static bool spoils_run(check_activity *activity, unsigned visit) {
    bool fresh = activity->visit != visit;
    activity->visit = visit;
    for (size_t i = 0; fresh && activity->outcome == ON_SKIPPED && i < activity->edge_count; i++) {
        if (spoils_run(activity->edges[i].from, visit)) {
            return true;
        }
    }
    return activity->outcome == ON_FAILED;
}

// The edge that catches the failure of `broken` in a run that then succeeds, or NULL.
static const check_edge *find_masking_edge(checker *check, const check_activity *broken,
                                           const check_activity **handler) {
    unsigned playing = ++check->visits;
    const check_edge *found = NULL;
    for (guint i = 0; i < check->activities->len; i++) {
        check_activity *activity = check->activities->pdata[i];
        bool ran = activity->list == broken->list && play(activity, broken, playing) != ON_SKIPPED;
        for (size_t e = 0; ran && !found && e < activity->edge_count; e++) {
            unsigned outcomes = activity->edges[e].outcomes;
            if ((outcomes & ON_FAILED) && !(outcomes & ON_SUCCEEDED)) {
                found = &activity->edges[e];
                *handler = activity;
            }
        }
    }
    unsigned judging = ++check->visits;
    for (guint i = 0; found && i < check->activities->len; i++) {
        check_activity *leaf = check->activities->pdata[i];
        if (leaf->list == broken->list && !leaf->has_successor && spoils_run(leaf, judging)) {
            return NULL;
        }
    }
    return broken->outcome == ON_FAILED ? found : NULL;
}

static void check_masked_failures(checker *check) {
    g_autoptr(GHashTable) reported = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < check->activities->len; i++) {
        const check_activity *broken = check->activities->pdata[i];
        const check_activity *handler = NULL;
        const check_edge *edge = broken->has_successor && !broken->inactive
                                     ? find_masking_edge(check, broken, &handler)
                                     : NULL;
        if (edge && g_hash_table_add(reported, (void *)handler)) {
            check_say(check, RULE_MASKED_FAILURE, json_member(edge->definition, "activity"),
                      "if '%s' fails and its failure path '%s' succeeds, '%s' counts as succeeded; "
                      "end the path with a Fail activity",
                      broken->name, handler->name,
                      broken->parent ? broken->parent->name : check->item->name);
        }
    }
}

static void check_failed_edges(checker *check, const check_activity *activity) {
    const check_edge *first = NULL;
    for (size_t i = 0; i < activity->edge_count && !activity->inactive; i++) {
        const check_edge *edge = &activity->edges[i];
        if (edge->outcomes == ON_FAILED && first) {
            check_say(check, RULE_FAILED_EDGES, json_member(edge->definition, "activity"),
                      "'%s' runs only if both '%s' and '%s' fail; to catch either, give each its "
                      "own handler, or use one edge on Failed and Skipped from a step after both",
                      activity->name, first->from->name, edge->from->name);
            return;
        }
        first = edge->outcomes == ON_FAILED ? edge : first;
    }
}

void check_flow(checker *check) {
    for (guint i = 0; i < check->activities->len; i++) {
        read_edges(check, check->activities->pdata[i]);
        check_failed_edges(check, check->activities->pdata[i]);
    }
    for (guint i = 0; i < check->activities->len; i++) {
        const check_activity *activity = check->activities->pdata[i];
        if (reaches(activity, activity, ++check->visits)) {
            check_say(check, RULE_DEPENDENCY_CYCLE, json_member(activity->definition, "dependsOn"),
                      "the dependencies of '%s' lead back to it", activity->name);
            return;
        }
    }
    check_masked_failures(check);
}
