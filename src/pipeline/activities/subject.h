// The file, folder or table that Get metadata, Validation and Delete act on.
#pragma once
#include "pipeline/run.h"

// Starts zeroed.
typedef struct {
    workspace_dataset *dataset;
    bool is_table;
    workspace_files files; // Unless it is a table.
    char *path;            // Of the file or the folder, in files.store.
} subject;

void subject_clear(subject *target);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(subject, subject_clear)

MUST_USE weft_status subject_open(const activity_call *call, subject *target, weft_error *err);
// Whether its store settings pick files by a pattern, a prefix or a list.
bool subject_is_pattern(const subject *target);
// *out is NULL if there is no such file or folder.
MUST_USE weft_status subject_stat(const subject *target, weft_task *task, storage_entry **out,
                                  weft_error *err);
// A folder's children as the service lists them: [{name, type}].
MUST_USE weft_status subject_children(const subject *target, weft_task *task, json_object **out,
                                      weft_error *err);
// A table's or a file's columns; WEFT_NOT_FOUND if it does not exist.
struct data_field;
MUST_USE weft_status subject_columns(const activity_call *call, const subject *target,
                                     struct data_field **out, weft_error *err);
MUST_USE weft_status subject_table_exists(const activity_call *call, const subject *target,
                                          bool *exists, weft_error *err);
