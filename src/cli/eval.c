// weft eval: one expression, outside any run.
#include "cli/cli.h"
#include "expr/expr.h"
#include "m/m.h"

#include <stdio.h>
#include <string.h>

static struct {
    char *language;
    char *file;
    char *culture;
    char *context;
    gboolean functions;
} options;

static const GOptionEntry entries[] = {
    {"lang", 0, 0, G_OPTION_ARG_FILENAME, &options.language,
     "pipeline (the default), m or dataflow", "LANGUAGE"},
    {"file", 0, 0, G_OPTION_ARG_FILENAME, &options.file, "Read the expression from a file", "FILE"},
    {"context", 0, 0, G_OPTION_ARG_FILENAME, &options.context,
     "A JSON file of parameters, variables, activities and item", "FILE"},
    {"culture", 0, 0, G_OPTION_ARG_FILENAME, &options.culture,
     "The culture; a pipeline's is always en-US", "NAME"},
    {"functions", 0, 0, G_OPTION_ARG_NONE, &options.functions, "List the language's functions",
     NULL},
    G_OPTION_ENTRY_NULL,
};

static json_object *describe_pipeline(const json_object *context, const weft_task *task) {
    json_object *pipeline = json_object_new_object();
    g_autofree char *run_id = g_uuid_string_random();
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    g_autoptr(GDateTime) now = g_date_time_add(epoch, task_now(task));
    g_autofree char *time = g_date_time_format(now, "%FT%T.%f0Z");
    const char *const members[][2] = {
        {"DataFactory", "weft"}, {"Pipeline", "eval"},      {"PipelineName", "eval"},
        {"RunId", run_id},       {"GroupId", run_id},       {"TriggerType", "Manual"},
        {"TriggerId", run_id},   {"TriggerName", "Manual"}, {"TriggerTime", time},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(members); i++) {
        json_set_text(pipeline, members[i][0], members[i][1]);
    }
    static const char *const groups[] = {"parameters", "globalParameters", "libraryVariables"};
    for (size_t i = 0; i < ARRAY_LENGTH(groups); i++) {
        json_object *values = json_object_new_object();
        json_merge(values, json_member(context, groups[i]));
        json_set(pipeline, groups[i], values);
    }
    json_merge(pipeline, json_member(context, "pipeline"));
    return pipeline;
}

// The context's member named after an accessor answers for it.
static weft_status look_up(const expr_scope *scope, const char *accessor, const char *argument,
                           bool *known, json_object **out, bool *owned, weft_error *err) {
    const json_object *context = scope->data;
    if (strcmp(accessor, "pipeline") == 0) {
        *out = describe_pipeline(context, scope->task);
        *known = *owned = true;
        return WEFT_OK;
    }
    const char *member = strcmp(accessor, "activity") == 0 ? "activities" : accessor;
    *known = json_find(context, member, out) && (!argument || json_find(*out, argument, out));
    if (*known) {
        return WEFT_OK;
    }
    error_describe(err, WEFT_NOT_FOUND, argument ? "%s('%s') has no value" : "%s() has no value",
                   accessor, argument);
    return error_hint(err, "give one under \"%s\" in the file that --context names", member);
}

static weft_status read_expression(const cli_call *call, char **out, weft_error *err) {
    if ((call->argument_count == 1) == (options.file != NULL)) {
        return error_set(err, WEFT_USAGE, "give either an expression or --file");
    }
    g_autoptr(GError) problem = NULL;
    gsize length = 0;
    if (!options.file) {
        *out = g_strdup(call->arguments[0]);
        length = strlen(*out);
    } else if (!g_file_get_contents(options.file, out, &length, &problem)) {
        return error_set(err, WEFT_USAGE, "%s", problem->message);
    }
    if (!g_utf8_validate_len(*out, length, NULL)) {
        return error_set(err, WEFT_USAGE, "the expression is not UTF-8 text");
    }
    if (options.file) {
        size_t mark = g_str_has_prefix(*out, "\uFEFF") ? strlen("\uFEFF") : 0;
        g_strchomp(memmove(*out, *out + mark, length - mark + 1));
    }
    return WEFT_OK;
}

static weft_status check_language(weft_error *err) {
    const char *language = options.language ? options.language : "pipeline";
    if (g_strv_contains((const char *[]){"m", "dataflow", NULL}, language)) {
        return error_set(err, WEFT_UNSUPPORTED, "weft cannot evaluate %s expressions yet",
                         *language == 'm' ? "Power Query M" : "mapping data flow");
    }
    if (strcmp(language, "pipeline") != 0) {
        return error_set(err, WEFT_USAGE, "--lang takes pipeline, m or dataflow, not '%s'",
                         language);
    }
    if (options.culture && g_ascii_strcasecmp(options.culture, "en-US") != 0) {
        error_describe(err, WEFT_USAGE, "pipeline expressions always use the culture en-US");
        return error_hint(err, "formatDateTime takes another as its third argument");
    }
    return WEFT_OK;
}

static weft_status evaluate_m(const cli_call *call, json_object **value, weft_error *err) {
    g_autofree char *text = NULL;
    TRY(read_expression(call, &text, err));
    g_autoptr(GString) out = g_string_new(NULL);
    m_settings settings = {.task = call->task, .culture = options.culture};
    TRY(m_print_expression(&settings, options.file ? options.file : "expression", text, true, out, err));
    return json_parse(out->str, out->len, "the value", value, err);
}

static weft_status evaluate(const cli_call *call, json_object **value, weft_error *err) {
    if (g_strcmp0(options.language, "m") == 0) {
        return evaluate_m(call, value, err);
    }
    TRY(check_language(err));
    g_autofree char *text = NULL;
    TRY(read_expression(call, &text, err));
    g_autoptr(json_object) context = NULL;
    if (options.context && json_parse_file(options.context, &context, err) != WEFT_OK) {
        return err->code = WEFT_USAGE;
    }
    expr_scope scope = {.lookup = look_up, .data = context, .task = call->task};
    return expr_evaluate(text, &scope, value, err);
}

// As Markdown, which is how docs/expressions.md holds it.
static void list_functions(void) {
    for (const expr_group *group = expr_groups; group->title; group++) {
        printf("%s### %s\n\n| Function | Gives |\n| --- | --- |\n",
               group == expr_groups ? "" : "\n", group->title);
        for (const expr_function *function = group->functions; function->name; function++) {
            printf("| `%s%s` | %s |\n", function->name, function->signature, function->summary);
        }
    }
}

static weft_status run(cli_call *call, weft_error *err) {
    if (options.functions) {
        TRY(check_language(err));
        list_functions();
        return WEFT_OK;
    }
    g_autoptr(json_object) value = NULL;
    weft_status status = evaluate(call, &value, err);
    if (!call->json || status == WEFT_USAGE) {
        if (status == WEFT_OK) {
            cli_print_json(value);
        }
        return status;
    }
    g_autoptr(json_object) answer = json_object_new_object();
    if (status == WEFT_OK) {
        json_set(answer, "value", g_steal_pointer(&value));
    } else {
        g_autofree char *message = error_text(err);
        json_set(answer, "error", json_object_new_object());
        json_set_text(json_member(answer, "error"), "message", message);
        call->failed = true;
    }
    cli_print_json(answer);
    return WEFT_OK;
}

const cli_command cli_eval = {
    .name = "eval",
    .usage = "EXPRESSION",
    .summary = "Evaluate an expression and print its value as JSON",
    .details = "Write it as a definition does:\n"
               "  weft eval \"@concat('sales_', formatDateTime(utcNow(), 'yyyyMMdd'))\"\n",
    .most_arguments = 1,
    .options = entries,
    .run = run,
};
