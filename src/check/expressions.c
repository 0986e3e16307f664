// Parses each expression, and checks what it names against what is declared where it stands.
#include "check/checker.h"

#include <string.h>

enum { LONGEST_EXPRESSION = 8192, MOST_STEPS = 3 };

// One string of a definition.
typedef struct {
    checker *check;
    check_activity *activity; // NULL outside a pipeline.
    const json_object *value;
    const char *property; // The member of typeProperties that it lies in, or "".
} site;

// A call and the first names read from it: pipeline().parameters.x. Computed names are NULL.
typedef struct {
    const char *accessor;
    const char *argument;
    const char *names[MOST_STEPS];
    bool optional[MOST_STEPS];
} access_path;

static const char *subject(const site *at) {
    return at->activity ? at->activity->name : at->check->item->name;
}

static bool is_named(const char *name, const char *wanted) {
    return name && g_ascii_strcasecmp(name, wanted) == 0;
}

static bool is_one_of(const char *name, const char *const *names) {
    while (*names && !is_named(name, *names)) {
        names++;
    }
    return *names != NULL;
}

static void require_declared(const site *at, check_rule_id rule, const char *group,
                             const char *what, const char *name) {
    const json_object *declared = json_member(at->check->item->definition, group);
    json_object *found = NULL;
    if (name && !json_find(declared, name, &found) && !check_literal(declared)) {
        check_say(at->check, rule, at->value, "'%s' reads the %s '%s', which is not declared%s",
                  subject(at), what, name, check_suggest(at->check, declared, name));
    }
}

static void require_global_parameter(const site *at, const char *name) {
    const json_object *known = json_member(at->check->scope.values, "globalParameters");
    json_object *found = NULL;
    if (name && !json_find(known, name, &found) &&
        check_is_news(at->check, RULE_UNBOUND_VALUE, name)) {
        check_say(at->check, RULE_UNBOUND_VALUE, at->value,
                  "git holds no global parameter '%s'; add to \"globalParameters\" in weft.json: "
                  "\"%s\": VALUE%s",
                  name, name, check_suggest(at->check, known, name));
    }
}

static void warn_of_trigger_field(const site *at, const char *field, const char *safe_form) {
    check_say(at->check, RULE_TRIGGER_FIELD, at->value,
              "'%s' reads %s without ?., so it fails in a run started by hand; write %s",
              subject(at), field, safe_form);
}

static void check_pipeline_access(const site *at, const access_path *path) {
    static const char *const always_present[] = {
        "DataFactory", "Pipeline",  "PipelineName", "RunId",       "GroupId",
        "TriggerType", "TriggerId", "TriggerName",  "TriggerTime", NULL};
    const char *group = path->names[0];
    const char *name = path->optional[1] ? NULL : path->names[1];
    if (is_named(group, "parameters")) {
        require_declared(at, RULE_UNKNOWN_PARAMETER, "parameters", "parameter", name);
    } else if (is_named(group, "libraryVariables")) {
        require_declared(at, RULE_UNKNOWN_VARIABLE, "libraryVariables", "library variable", name);
    } else if (is_named(group, "globalParameters")) {
        require_global_parameter(at, name);
    } else if (is_named(group, "TriggerEvent") && (name || !path->optional[0])) {
        g_autofree char *safe_form = g_strconcat("pipeline()?.TriggerEvent",
                                                 path->names[1] ? "?." : "", path->names[1], NULL);
        warn_of_trigger_field(at, "TriggerEvent", safe_form);
    } else if (!group || path->optional[0] || is_one_of(group, always_present)) {
        return;
    } else if (g_ascii_strncasecmp(group, "TriggeredBy", strlen("TriggeredBy")) == 0) {
        g_autofree char *safe_form = g_strconcat("pipeline()?.", group, NULL);
        warn_of_trigger_field(at, group, safe_form);
    } else {
        bool declared = json_member(json_member(at->check->item->definition, "parameters"), group);
        check_say(at->check, RULE_UNKNOWN_VARIABLE, at->value,
                  "'%s' reads pipeline().%s, which is not a system variable%s", subject(at), group,
                  declared ? "; a parameter is read through pipeline().parameters" : "");
    }
}

static void check_trigger_access(const site *at, const access_path *path) {
    bool whole_trigger = strcmp(path->accessor, "trigger") == 0;
    int step = whole_trigger ? 1 : 0; // A run by hand has trigger().startTime and the like.
    if (path->names[step] && !path->optional[step]) {
        g_autofree char *safe_form =
            g_strconcat(path->accessor, "()?.", path->names[0], whole_trigger ? "?." : "",
                        whole_trigger ? path->names[1] : NULL, NULL);
        warn_of_trigger_field(at, path->names[step], safe_form);
    }
}

static void check_variable_access(const site *at, const access_path *path) {
    require_declared(at, RULE_UNKNOWN_VARIABLE, "variables", "variable", path->argument);
    if (check_is_type(at->activity, "SetVariable") && is_named(at->property, "value") &&
        is_named(path->argument, json_text(at->activity->properties, "variableName", ""))) {
        check_say(at->check, RULE_SELF_REFERENCE, at->value,
                  "'%s' reads '%s', the variable that it sets; go through a second variable",
                  subject(at), path->argument);
    }
}

static void check_output(const site *at, const check_activity *source, const access_path *path) {
    const char *member = path->optional[1] ? NULL : path->names[1];
    bool reads_output = is_named(path->names[0], "output");
    // Else the handler that reads the error does not run.
    bool marked_failed =
        is_named(json_text(source->definition, "onInactiveMarkAs", NULL), "Failed");
    if (source->inactive && !path->optional[0] &&
        (reads_output || (is_named(path->names[0], "error") && marked_failed))) {
        check_say(at->check, RULE_ABSENT_OUTPUT, at->value,
                  "'%s' reads the %s of '%s', which is inactive and has none", subject(at),
                  path->names[0], source->name);
    }
    if (!reads_output || !check_is_type(source, "Lookup") ||
        expr_is_dynamic(json_member(source->properties, "firstRowOnly"))) {
        return;
    }
    bool one_row = json_flag(source->properties, "firstRowOnly", true);
    if (one_row ? is_named(member, "value") || is_named(member, "count")
                : is_named(member, "firstRow")) {
        check_say(at->check, RULE_ABSENT_OUTPUT, at->value,
                  "'%s' reads output.%s, but with firstRowOnly %s the Lookup '%s' gives output.%s",
                  subject(at), member, one_row ? "true" : "false", source->name,
                  one_row ? "firstRow" : "value");
    }
}

static bool lies_inside(const check_activity *activity, const check_activity *container) {
    while (activity && activity->parent != container) {
        activity = activity->parent;
    }
    return activity != NULL;
}

static void check_activity_access(const site *at, const access_path *path) {
    if (!path->argument) {
        return;
    }
    check_activity *source = check_find_activity(at->check, path->argument);
    const check_activity *loop = source ? check_enclosing_loop(source) : NULL;
    if (check_is_type(loop, "ForEach") && !lies_inside(at->activity, loop)) {
        check_say(at->check, RULE_NOT_UPSTREAM, at->value,
                  "'%s' reads activity('%s'), which can be read only inside the ForEach '%s'",
                  subject(at), source->name, loop->name);
    } else if (!source) {
        check_say(at->check, RULE_UNKNOWN_ACTIVITY, at->value,
                  "'%s' reads activity('%s'), which the pipeline does not have", subject(at),
                  path->argument);
    } else if (check_is_upstream(at->check, source, at->activity) ||
               (check_is_type(at->activity, "Until") && lies_inside(source, at->activity))) {
        check_output(at, source, path);
    } else {
        check_say(at->check, RULE_NOT_UPSTREAM, at->value,
                  "'%s' reads activity('%s'), which is not upstream of it; add a dependency",
                  subject(at), source->name);
    }
}

static void check_item_access(const site *at, G_GNUC_UNUSED const access_path *path) {
    bool in_loop = check_is_type(at->activity, "Filter") && is_named(at->property, "condition");
    for (const check_activity *around = at->activity->parent; around; around = around->parent) {
        in_loop = in_loop || check_is_type(around, "ForEach");
    }
    if (!in_loop) {
        check_say(at->check, RULE_OUT_OF_SCOPE, at->value,
                  "'%s' reads item(), but it lies in no ForEach", subject(at));
    }
}

static void check_own_parameter(const site *at, const access_path *path) {
    require_declared(at, RULE_UNKNOWN_PARAMETER, "parameters", "parameter",
                     path->optional[0] ? NULL : path->names[0]);
}

static const struct {
    const char *accessor;
    const char *home; // The type of item in which it is checked.
    bool only_there;  // Datasets may use the others: they are evaluated for an activity.
    void (*check)(const site *at, const access_path *path);
} accessors[] = {
    {"pipeline", "DataPipeline", false, check_pipeline_access},
    {"variables", "DataPipeline", false, check_variable_access},
    {"activity", "DataPipeline", false, check_activity_access},
    {"item", "DataPipeline", false, check_item_access},
    {"trigger", "DataPipeline", false, check_trigger_access},
    {"triggerBody", "DataPipeline", false, check_trigger_access},
    {"triggerOutputs", "DataPipeline", false, check_trigger_access},
    {"dataset", "Dataset", true, check_own_parameter},
    {"linkedService", "LinkedService", true, check_own_parameter},
    {"parameters", "ArmTemplate", true},
};

static void check_access(const site *at, const access_path *path) {
    for (size_t i = 0; i < ARRAY_LENGTH(accessors); i++) {
        if (strcmp(accessors[i].accessor, path->accessor) != 0) {
            continue;
        }
        if (strcmp(accessors[i].home, at->check->item->type) == 0) {
            accessors[i].check(at, path);
        } else if (accessors[i].only_there) {
            check_say(at->check, RULE_OUT_OF_SCOPE, at->value,
                      "'%s' reads %s(), which has no value in a %s", subject(at), path->accessor,
                      at->activity ? "pipeline" : at->check->item->type);
        }
    }
}

static void check_literal_arguments(const site *at, const expr_node *call) {
    int index = 0;
    for (const expr_node *node = call->children; node; node = node->next, index++) {
        bool is_string = node->kind == EXPR_NODE_STRING;
        unsigned kind = 1U << (is_string ? json_type_string : node->type);
        kind = kind == EXPR_FLOAT ? EXPR_NUMBER : kind; // A whole float serves as an integer.
        if ((is_string || node->kind == EXPR_NODE_CONSTANT) &&
            !(expr_argument_kinds(call->function, index) & kind)) {
            check_say(at->check, RULE_INVALID_ARGUMENT, at->value,
                      "in '%s': argument %d of %s%s cannot be of the type %s", subject(at),
                      index + 1, call->function->name, call->function->signature,
                      json_type_to_name(is_string ? json_type_string : node->type));
        }
    }
}

// `path` holds the names that are read from this node's value.
static void check_node(const site *at, const expr_node *node, access_path path) {
    const expr_node *child = node->children;
    if (node->kind == EXPR_NODE_MEMBER) {
        const expr_node *key = child->next;
        check_node(at, child,
                   (access_path){.names = {key->text, path.names[0], path.names[1]},
                                 .optional = {node->optional, path.optional[0], path.optional[1]}});
        child = key;
    } else if (node->kind == EXPR_NODE_CALL) {
        check_literal_arguments(at, node);
        path.accessor = node->function->name;
        path.argument = child ? child->text : NULL;
        if (!node->function->evaluate) {
            check_access(at, &path);
        }
    }
    for (; child; child = child->next) {
        check_node(at, child, (access_path){0});
    }
}

static void check_text(const site *at, const char *text) {
    const expr_node *root = NULL;
    g_auto(weft_error) problem = {0};
    weft_status status = expr_parse(text, &at->check->memory, &root, &problem);
    if (status != WEFT_OK) {
        check_rule_id rule =
            status == WEFT_INVALID ? RULE_INVALID_ARGUMENT : RULE_EXPRESSION_SYNTAX;
        check_say_error(at->check, status == WEFT_UNSUPPORTED ? RULE_UNSUPPORTED_FUNCTION : rule,
                        at->value, subject(at), &problem);
        return;
    }
    long length = g_utf8_strlen(text, -1);
    if (root->kind != EXPR_NODE_TEMPLATE && length > LONGEST_EXPRESSION) {
        check_say(at->check, RULE_SERVICE_LIMIT, at->value,
                  "an expression of '%s' has %ld characters; the service allows %d", subject(at),
                  length, LONGEST_EXPRESSION);
    }
    check_node(at, root, (access_path){0});
}

static void walk(site at) {
    const json_object *container = at.value;
    if (json_object_is_type(container, json_type_string) && expr_is_dynamic(container)) {
        check_text(&at, json_object_get_string((json_object *)container));
    }
    JSON_EACH_ITEM (item, container) {
        at.value = item;
        walk(at);
    }
    JSON_EACH_MEMBER (member, container) {
        at.value = JSON_VALUE(member);
        if (at.activity && container == at.activity->properties) {
            at.property = JSON_NAME(member);
        }
        if (!check_is_aside(at.activity, container, JSON_NAME(member))) {
            walk(at);
        }
    }
}

void check_expressions(checker *check, const json_object *value, check_activity *activity) {
    walk((site){check, activity, value, ""});
}

bool check_is_aside(const check_activity *activity, const json_object *container,
                    const char *name) {
    static const char *const labels[] = {"name", "description", "dependsOn", NULL};
    static const char *const bodies[] = {
        "activities", "ifTrueActivities", "ifFalseActivities", "defaultActivities", "cases", NULL};
    if (!activity) {
        return false;
    }
    if (container == activity->properties) {
        return activity->type && activity->type->container && is_one_of(name, bodies);
    }
    return container == activity->definition && is_one_of(name, labels);
}
