// Runs items that should do the same job, each in a fresh data folder, and sets them side by side.
#pragma once
#include "workspace/workspace.h"

typedef struct {
    const workspace *project;
    const char *const *items;   // This and the next two end in NULL.
    const char *const *options; // Of the command line, for each run.
    const char *const *ignored; // Columns; may be NULL.
    const json_object *parameters;
    const json_object *service_seconds; // Items to the service's own duration; may be NULL.
    void (*announce)(const char *item); // Before each run; may be NULL.
} compare_request;

// The report, which docs/compare.md describes, is {agree, items, tables, assumptions}.
MUST_USE weft_status compare_items(const compare_request *request, weft_task *task,
                                   json_object **report, weft_error *err);

// The report as a page that needs nothing else, or as lines for a terminal.
void compare_write_html(GString *out, const json_object *report);
void compare_write_text(GString *out, const json_object *report);
