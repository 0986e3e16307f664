// Prepares a workspace to run on this machine: a stand-in for each connection, and sample data.
#pragma once
#include "check/check.h"

// Starts zeroed: `g_auto(init_outcome) outcome = {0};`.
typedef struct {
    json_object *settings; // What weft.json gained or, if it was left alone, should gain.
    json_object *files;    // The paths written, from the folder of weft.json.
    bool saved;            // Whether `settings` are now in weft.json.
} init_outcome;

void init_outcome_clear(init_outcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(init_outcome, init_outcome_clear)

// No file is ever replaced, except that `update` adds entries to a weft.json that exists.
// `environment` is the one that the workspace was opened in, or NULL.
MUST_USE weft_status init_workspace(const workspace *project, const char *environment, bool update,
                                    weft_task *task, init_outcome *out, weft_error *err);

// The pipeline to suggest for a first run, or NULL if the report stands in the way of all.
const workspace_item *init_choose_pipeline(const workspace *project, const check_report *report);
// The value that the samples assume for a parameter, as text; NULL if it has a default.
const char *init_example_value(const char *name, const json_object *declaration);
