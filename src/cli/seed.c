// weft seed, and the seeding of a new data folder by the first command that uses it.
#include "cli/cli.h"
#include "pipeline/pipeline.h"

#include <stdio.h>

weft_status cli_open_with_data(cli_call *call, workspace **out, weft_error *err) {
    g_autoptr(workspace) project = NULL;
    TRY(workspace_open(&call->workspace, &project, err));
    TRY(pipeline_seed(project, false, call->task, NULL, err));
    *out = g_steal_pointer(&project);
    return WEFT_OK;
}

static weft_status seed(cli_call *call, weft_error *err) {
    g_autoptr(workspace) project = NULL;
    size_t steps = 0;
    TRY(workspace_open(&call->workspace, &project, err));
    TRY(pipeline_seed(project, true, call->task, &steps, err));
    if (!call->json) {
        printf("Applied %zu %s of setup to %s\n", steps, steps == 1 ? "step" : "steps",
               workspace_data_folder(project));
        return WEFT_OK;
    }
    g_autoptr(json_object) result = json_object_new_object();
    json_set_text(result, "data", workspace_data_folder(project));
    json_set_integer(result, "steps", (int64_t)steps);
    cli_print_json(result);
    return WEFT_OK;
}

const cli_command cli_seed = {
    .name = "seed",
    .usage = "",
    .summary = "Apply the setup steps of weft.json to the data folder",
    .details = "The first command to use a new data folder does this by itself.",
    .run = seed,
};
