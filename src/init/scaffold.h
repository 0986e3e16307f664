// One `init` in progress.
#pragma once
#include "init/init.h"

typedef struct {
    const workspace *project; // With the new stand-ins.
    weft_task *task;
    storage *home; // The folder of weft.json.
    init_outcome *outcome;
    json_object *connections; // The new ones.
    json_object *definitions; // The path of a connection's SQL file, to its text.
    GHashTable *handled;      // The datasets and paths that a run writes, and what has its sample.
    bool saving;              // If not, only the settings are worked out.
} scaffold;

bool scaffold_has_type(const json_object *binding, const char *type);
// An object's member, which is added as an empty list or object if it is missing.
json_object *scaffold_member(json_object *object, const char *name, bool is_list);
// A connection's name or URL as the name of one folder. The caller frees it.
char *scaffold_folder_name(const char *key);

// Writes a sample for each check_dataset_use that needs one, and gives its connection a `path`.
MUST_USE weft_status scaffold_add_samples(scaffold *work, const GArray *uses, weft_error *err);
// The same for the sources and sinks of mapping data flows.
MUST_USE weft_status scaffold_add_flows(scaffold *work, const GArray *uses, weft_error *err);
// Writes a file below the folder of weft.json, unless it exists.
MUST_USE weft_status scaffold_add_text(scaffold *work, const char *path, const char *text,
                                       weft_error *err);
