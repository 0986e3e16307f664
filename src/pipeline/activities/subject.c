#include "pipeline/activities/subject.h"

#include "base/schema.h"
#include "copy/copy.h"

#include <string.h>

void subject_clear(subject *target) {
    workspace_files_clear(&target->files);
    workspace_dataset_free(target->dataset);
    g_free(target->path);
}

weft_status subject_open(const activity_call *call, subject *target, weft_error *err) {
    const json_object *reference = json_member(call->input, "dataset");
    reference = reference ? reference : json_member(call->input, "datasetSettings");
    if (!reference) {
        return error_set(err, WEFT_INVALID, "it names no dataset");
    }
    TRY(workspace_open_dataset(call->project, reference, call->scope, &target->dataset, err));
    const workspace_dataset *dataset = target->dataset;
    // A lakehouse dataset that names no table stands for the folder of all tables.
    target->is_table = strcmp(dataset->type, "LakehouseTable") == 0
                           ? json_member(dataset->properties, "table") != NULL
                           : strcmp(workspace_stand_in_for(dataset->type), "tables") == 0;
    if (target->is_table) {
        return WEFT_OK;
    }
    TRY(workspace_locate_files(call->project, dataset, json_member(call->input, "storeSettings"),
                               &target->files, err));
    const storage_selection *selection = &target->files.selection;
    target->path =
        g_build_filename(selection->folder ? selection->folder : "", selection->file, NULL);
    return WEFT_OK;
}

bool subject_is_pattern(const subject *target) {
    const storage_selection *selection = &target->files.selection;
    return selection->folder_pattern || selection->file_pattern || selection->prefix ||
           selection->list_path;
}

static weft_status allow_absence(weft_status status, weft_error *err) {
    if (status == WEFT_NOT_FOUND) {
        error_clear(err);
        return WEFT_OK;
    }
    return status;
}

weft_status subject_stat(const subject *target, weft_task *task, storage_entry **out,
                         weft_error *err) {
    *out = NULL;
    return allow_absence(storage_stat(target->files.store, target->path, task, out, err), err);
}

weft_status subject_children(const subject *target, weft_task *task, json_object **out,
                             weft_error *err) {
    int64_t from = target->files.selection.modified_from;
    int64_t before = target->files.selection.modified_before;
    bool by_time = from != 0 || before != 0;
    g_autoptr(GPtrArray) entries = NULL;
    TRY(storage_list(target->files.store, target->path,
                     by_time ? STORAGE_CHILDREN : STORAGE_NAMES_ONLY, task, &entries, err));
    *out = json_object_new_array();
    for (guint i = 0; i < entries->len; i++) {
        const storage_entry *entry = entries->pdata[i];
        if (by_time && (entry->is_folder || (from != 0 && entry->modified < from) ||
                        (before != 0 && entry->modified >= before))) {
            continue;
        }
        g_autofree char *name = g_path_get_basename(entry->path);
        json_object *child = json_object_new_object();
        json_set_text(child, "name", name);
        json_set_text(child, "type", entry->is_folder ? "Folder" : "File");
        json_object_array_add(*out, child);
    }
    return WEFT_OK;
}

weft_status subject_columns(const activity_call *call, const subject *target, data_field **out,
                            weft_error *err) {
    return copy_describe(call->project, target->dataset, call->input, call->task, out, err);
}

weft_status subject_table_exists(const activity_call *call, const subject *target, bool *exists,
                                 weft_error *err) {
    g_autoptr(data_field) columns = NULL;
    weft_status status = subject_columns(call, target, &columns, err);
    *exists = status == WEFT_OK;
    return allow_absence(status, err);
}
