// A notebook in any format, as the one JSON shape that the Python host and `check` read:
//
//   name, file    the item's
//   kernel        "spark", "python" or "tsql"
//   lakehouse, warehouse, environment    {id, name}, each if it has one
//   conf          Spark's settings, from %%configure and Synapse's session
//   databricks    true if it is in Databricks' format
//   cells         code cells: {number, line, language, source, parameters, magic}
//
// A cell's `line` is where it starts in the file, or 0 in JSON formats. Its source keeps an empty
// line in place of a cell magic, so that lines count as in the editor; `magic` is the rest of it.
#pragma once
#include "notebook/notebook.h"

// Also reads a Spark job definition, which has `main`, `arguments` and `libraries` and no cells.
MUST_USE weft_status document_read(const workspace *project, const workspace_item *item,
                                   json_object **out, weft_error *err);
// Sets a member to {id, name}, unless both are empty.
void document_set_reference(json_object *document, const char *member, const char *id,
                            const char *name);

// --- cells.c ---

// Adds a code cell, and settles its language. `language` is what its metadata says, or NULL.
void cells_add(json_object *document, const char *source, const char *language, int64_t line,
               bool holds_parameters);
// Applies %%configure to the document, with the values of the pipeline's parameters.
MUST_USE weft_status cells_configure(json_object *document, const json_object *parameters,
                                     weft_error *err);
bool cells_can_run(const char *language);

// --- job.c ---

MUST_USE weft_status job_read(const workspace_item *item, json_object *document, weft_error *err);

// --- references.c ---

// The notebook that `reference` names, as seen from the one in `from_file`.
MUST_USE weft_status reference_find_notebook(const workspace *project, const char *from_file,
                                             const char *reference, workspace_item *loose,
                                             const workspace_item **out, weft_error *err);
// Splits what follows %run into {target, parameters, builtin}.
MUST_USE weft_status reference_parse_run(const char *text, json_object **out, weft_error *err);
// The name of the document's default lakehouse, or NULL. The caller frees it.
MUST_USE weft_status reference_find_lakehouse(const workspace *project, const json_object *document,
                                              char **out, weft_error *err);
// Adds to the document's `packages` and `conf` those of its Environment item, if it has one.
MUST_USE weft_status reference_apply_environment(const workspace *project, json_object *document,
                                                 weft_error *err);
