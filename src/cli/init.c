// weft init: stand-ins and samples, and then what is left for the user to do.
#include "init/init.h"
#include "cli/cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_LINES_LISTED = 10 };

static gboolean update;

static const GOptionEntry entries[] = {
    {"update", 0, 0, G_OPTION_ARG_NONE, &update, "Add what is missing to a weft.json that exists",
     NULL},
    G_OPTION_ENTRY_NULL,
};

static void append_word(GString *command, const char *word) {
    bool plain = *word && !word[strspn(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-./=+")];
    g_autofree char *quoted = plain ? g_strdup(word) : g_shell_quote(word);
    g_string_append_printf(command, " %s", quoted);
}

static void append_option(GString *command, const char *option, const char *value) {
    if (value) {
        append_word(command, option);
        append_word(command, value);
    }
}

static void append_run(GString *command, const workspace *project, const workspace_item *pipeline) {
    const workspace_item *found = NULL;
    g_auto(weft_error) ambiguous = {0};
    bool by_name =
        workspace_find(project, NULL, pipeline->name, NULL, &found, &ambiguous) == WEFT_OK;
    append_option(command, "run", by_name && found == pipeline ? pipeline->name : pipeline->file);
    JSON_EACH_MEMBER (member, json_member(pipeline->definition, "parameters")) {
        const char *example = init_example_value(JSON_NAME(member), JSON_VALUE(member));
        if (example) {
            g_autofree char *pair = g_strconcat(JSON_NAME(member), "=", example, NULL);
            append_option(command, "-p", pair);
        }
    }
}

static char *next_command(const cli_call *call, const workspace *project,
                          const check_report *report, bool pending) {
    GString *command = g_string_new("weft");
    const workspace_item *pipeline = init_choose_pipeline(project, report);
    if (pending) {
        g_string_append(command, " init --update");
    } else if (pipeline) {
        append_run(command, project, pipeline);
    } else {
        append_word(command, "check");
    }
    if (task_get_limits(call->task)->offline) {
        append_word(command, "--offline");
    }
    append_option(command, "-w", call->workspace.folder);
    append_option(command, "--config", call->workspace.config);
    append_option(command, "--env", call->workspace.environment);
    append_option(command, "--data", call->workspace.data);
    return g_string_free(command, FALSE);
}

static json_object *list_unbound(const check_report *report) {
    json_object *lines = json_object_new_array();
    for (guint i = 0; i < report->findings->len; i++) {
        const check_finding *finding = report->findings->pdata[i];
        if (finding->rule->severity == CHECK_UNBOUND) {
            g_autofree char *line = g_strdup_printf("%s:%" PRId64 ": %s", finding->file,
                                                    finding->line, finding->message);
            json_object_array_add(lines, json_object_new_string(line));
        }
    }
    return lines;
}

static void print_list(const char *heading, const json_object *lines, const char *rest) {
    if (json_count(lines) > 0) {
        printf("\n%s\n", heading);
    }
    JSON_EACH_ITEM (line, lines) {
        if (line_index == MOST_LINES_LISTED) {
            printf("  and %zu more%s\n", json_count(lines) - line_index, rest);
            break;
        }
        printf("  %s\n", json_object_get_string(line));
    }
}

static void print_outcome(const char *file, const init_outcome *outcome) {
    if (outcome->saved) {
        printf("Wrote %s\n", file);
        JSON_EACH_MEMBER (member, json_member(outcome->settings, "connections")) {
            const json_object *entry = JSON_VALUE(member);
            const char *place = json_text(entry, "path", json_text(entry, "name", NULL));
            printf("  %s: %s%s%s\n", JSON_NAME(member), json_text(entry, "type", ""),
                   place ? " " : "", place ? place : "");
        }
        JSON_EACH_MEMBER (route, json_member(outcome->settings, "urls")) {
            printf("  %s: %s\n", JSON_NAME(route), json_object_get_string(JSON_VALUE(route)));
        }
    } else if (json_first_member(outcome->settings)) {
        printf("%s exists, and was left alone. It lacks these:\n", file);
        cli_print_json(outcome->settings);
    } else {
        printf("%s exists, and init has nothing to add to it.\n", file);
    }
    print_list("Made-up samples and table definitions, from the declared schemas:", outcome->files,
               "");
}

static void print_remainder(const check_report *report, const json_object *unbound,
                            const char *next) {
    int counts[CHECK_SEVERITY_COUNT];
    check_count(report, counts);
    if (counts[CHECK_ERROR] + counts[CHECK_UNSUPPORTED] > 0) {
        printf("\nweft check lists %d error%s, and %d thing%s that weft cannot run.\n",
               counts[CHECK_ERROR], counts[CHECK_ERROR] == 1 ? "" : "s", counts[CHECK_UNSUPPORTED],
               counts[CHECK_UNSUPPORTED] == 1 ? "" : "s");
    }
    print_list("Still unbound:", unbound, ", which weft check lists");
    printf("%s\nNext: %s\n", json_count(unbound) ? "" : "\nNothing is still unbound.", next);
}

static weft_status run(cli_call *call, weft_error *err) {
    workspace_options options = call->workspace;
    options.config_may_be_absent = true;
    g_autoptr(workspace) before = NULL;
    TRY(cli_open_with_items(&options, &before, err));
    g_auto(init_outcome) outcome = {0};
    TRY(init_workspace(before, options.environment, update, call->task, &outcome, err));

    g_autoptr(workspace) project = NULL;
    TRY(workspace_open(&options, &project, err));
    g_autoptr(check_report) report = check_workspace(project);
    g_autoptr(json_object) unbound = list_unbound(report);
    g_autofree char *next =
        next_command(call, project, report, !outcome.saved && json_first_member(outcome.settings));
    if (!call->json) {
        print_outcome(options.config ? options.config : "weft.json", &outcome);
        print_remainder(report, unbound, next);
        return WEFT_OK;
    }
    g_autoptr(json_object) answer = json_object_new_object();
    json_set_text(answer, "config", workspace_config_file(project));
    json_set_flag(answer, "saved", outcome.saved);
    json_set(answer, "settings", json_copy(outcome.settings));
    json_set(answer, "files", json_copy(outcome.files));
    json_set(answer, "unbound", g_steal_pointer(&unbound));
    json_set_text(answer, "next", next);
    cli_print_json(answer);
    return WEFT_OK;
}

const cli_command cli_init = {
    .name = "init",
    .usage = "",
    .summary = "Bind each connection to a local stand-in, and write sample data",
    .details = "It replaces no file.\n",
    .options = entries,
    .run = run,
};
