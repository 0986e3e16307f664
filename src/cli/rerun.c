// weft rerun
#include "cli/run.h"

static char **parameter_words;
static char **again;
static char **assume_done;
static char *engine_name;

static const GOptionEntry options[] = {
    {"parameter", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&parameter_words,
     "A parameter to change, or a secret one, which was not recorded", "NAME=VALUE"},
    {"again", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&again,
     "Do this activity again, whatever the history says", "NAME|PATH"},
    {"assume-done", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&assume_done,
     "Take this activity as done, whatever the history says", "NAME|PATH"},
    {"engine", 0, 0, G_OPTION_ARG_FILENAME, (void *)&engine_name,
     "duckdb forces the general route; spark, or its address, a cluster", "NAME"},
    G_OPTION_ENTRY_NULL,
};

static weft_status rerun(cli_call *call, weft_error *err) {
    g_autoptr(json_object) parameters = NULL;
    g_autoptr(workspace) project = NULL;
    g_autoptr(history) store = NULL;
    g_autoptr(json_object) earlier = NULL;
    TRY(cli_read_pairs(parameter_words, &parameters, err));
    TRY(workspace_open(&call->workspace, &project, err));
    TRY(history_open(workspace_data_folder(project), false, &store, err));
    TRY(history_find_run(store, call->arguments[0], &earlier, err));
    TRY(workspace_prepare_data(project, err));
    pipeline_request request = {.parameters = parameters,
                                .rerun_of = earlier,
                                .again = (const char *const *)again,
                                .assume_done = (const char *const *)assume_done};
    return cli_run_request(call, project, store, &request, engine_name, err);
}

const cli_command cli_rerun = {
    .name = "rerun",
    .usage = "ID",
    .summary = "Do again only what failed in a run, down to single ForEach items",
    .details = "ID is a run's id, the start of one, or \"last\".",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .options = options,
    .run = rerun,
};
