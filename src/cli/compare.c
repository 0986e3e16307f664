// weft compare: items side by side.
#include "compare/compare.h"
#include "base/secret.h"
#include "cli/run.h"

#include <inttypes.h>
#include <stdio.h>

static struct {
    char **parameters;
    char **ignored;
    char **service_seconds;
    char *html;
} given;

static const GOptionEntry options[] = {
    {"parameter", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&given.parameters,
     "For each item that declares it", "NAME=VALUE"},
    {"ignore", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&given.ignored, "Do not compare a column",
     "COLUMN"},
    {"html", 0, 0, G_OPTION_ARG_FILENAME, (void *)&given.html,
     "Where to write the page (default: the data folder)", "FILE"},
    {"service-seconds", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&given.service_seconds,
     "How long Fabric takes, if you have measured it", "ITEM=N"},
    G_OPTION_ENTRY_NULL,
};

static GStrv common_words(const cli_call *call) {
    const task_limits *limits = task_get_limits(call->task);
    g_autofree char *threads = g_strdup_printf("%d", limits->threads);
    g_autofree char *memory =
        g_strdup_printf("%" PRId64 "MB", CLAMP(limits->memory_bytes >> 20, 1, 999999));
    const char *const pairs[][2] = {{"--workspace", call->workspace.folder},
                                    {"--config", call->workspace.config},
                                    {"--env", call->workspace.environment},
                                    {"--threads", threads},
                                    {"--memory", memory}};
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++) {
        if (pairs[i][1]) {
            g_strv_builder_add_many(words, pairs[i][0], pairs[i][1], NULL);
        }
    }
    g_strv_builder_add_many(words, limits->offline ? "--offline" : NULL, NULL);
    return g_strv_builder_end(words);
}

static void announce(const char *item) {
    fprintf(stderr, "Running %s\n", item);
}

static weft_status save(const char *path, const char *text, weft_error *err) {
    g_autofree char *masked = secret_mask(text);
    g_autoptr(GError) problem = NULL;
    return g_file_set_contents(path, masked, -1, &problem)
               ? WEFT_OK
               : error_set(err, WEFT_IO, "%s", problem->message);
}

// The monitor shows what lies in comparisons/.
static weft_status keep_report(const workspace *project, const json_object *report,
                               char **page_path, weft_error *err) {
    g_autofree char *folder = g_build_filename(workspace_data_folder(project), "comparisons", NULL);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *stem = g_date_time_format(now, "%Y%m%dT%H%M%S%fZ");
    g_autofree char *path = g_strdup_printf("%s/%s.json", folder, stem);
    g_autofree char *text = json_to_text(report, JSON_INDENTED);
    g_autoptr(GString) page = g_string_new(NULL);
    compare_write_html(page, report);
    *page_path = given.html ? g_strdup(given.html) : g_strdup_printf("%s/%s.html", folder, stem);
    g_mkdir_with_parents(folder, 0700);
    TRY(save(path, text, err));
    return save(*page_path, page->str, err);
}

static weft_status compare(cli_call *call, weft_error *err) {
    g_autoptr(json_object) parameters = NULL;
    g_autoptr(json_object) seconds = NULL;
    g_autoptr(json_object) report = NULL;
    g_autoptr(workspace) project = NULL;
    g_autofree char *page = NULL;
    g_auto(GStrv) words = common_words(call);
    TRY(cli_read_pairs(given.parameters, &parameters, err));
    TRY(cli_read_pairs(given.service_seconds, &seconds, err));
    TRY(cli_open_with_items(&call->workspace, &project, err));
    compare_request request = {project,
                               (const char *const *)call->arguments,
                               (const char *const *)words,
                               (const char *const *)given.ignored,
                               parameters,
                               seconds,
                               announce};
    TRY(compare_items(&request, call->task, &report, err));
    call->failed = !json_flag(report, "agree", false);
    if (call->json) {
        cli_print_json(report);
    } else {
        g_autoptr(GString) text = g_string_new(NULL);
        g_autoptr(GString) harmless = g_string_new(NULL);
        compare_write_text(text, report);
        cli_write_harmless(harmless, text->str, "");
        cli_print_text(harmless->str);
    }
    TRY(keep_report(project, report, &page, err));
    fflush(stdout);
    fprintf(stderr, "The page with charts is %s\n", page);
    return WEFT_OK;
}

const cli_command cli_compare = {
    .name = "compare",
    .usage = "ITEM... [-p NAME=VALUE]... [--ignore COLUMN]...",
    .summary = "Run items side by side, and compare their cost and their tables",
    .details =
        "Each runs in a fresh data folder. It exits with 1 if a run fails, or if the columns "
        "that the tables share differ.",
    .fewest_arguments = 1,
    .most_arguments = INT_MAX,
    .options = options,
    .run = compare,
};
