// Spark job definitions, Fabric's and Synapse's.
#include "notebook/document.h"

#include <string.h>

// Fabric keeps a job's own files in git, in Main/ and Libs/.
static json_object *locate(const workspace_item *item, const char *folder, const char *address) {
    g_autofree char *name = g_path_get_basename(address);
    g_autofree char *path =
        item->folder ? g_build_filename(item->folder, folder, name, NULL) : NULL;
    return json_object_new_string(path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? path
                                                                                    : address);
}

static weft_status read_fabric_job(const workspace_item *item, json_object *document,
                                   weft_error *err) {
    g_autofree char *path = g_build_filename(item->folder, "SparkJobDefinitionV1.json", NULL);
    g_autoptr(json_object) job = NULL;
    TRY(json_parse_file(path, &job, err));
    json_set(document, "main", locate(item, "Main", json_text(job, "executableFile", "")));
    json_set_text(document, "arguments", json_text(job, "commandLineArguments", ""));
    json_set(document, "libraries", json_object_new_array());
    JSON_EACH_ITEM (library, json_member(job, "additionalLibraryUris")) {
        g_autofree char *address = expr_to_text(library);
        json_object_array_add(json_member(document, "libraries"), locate(item, "Libs", address));
    }
    document_set_reference(document, "lakehouse",
                           json_text(job, "defaultLakehouseArtifactId", NULL), NULL);
    document_set_reference(document, "environment", json_text(job, "environmentArtifactId", NULL),
                           NULL);
    return WEFT_OK;
}

weft_status job_read(const workspace_item *item, json_object *document, weft_error *err) {
    if (item->folder) {
        return read_fabric_job(item, document, err);
    }
    const json_object *job = json_member(item->definition, "jobProperties");
    json_set_text(document, "main", json_text(job, "file", ""));
    json_set(document, "arguments", json_copy(json_member(job, "args")));
    json_set(document, "libraries", json_copy(json_member(job, "files")));
    json_merge(json_member(document, "conf"), json_member(job, "conf"));
    return WEFT_OK;
}
