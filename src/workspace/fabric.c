// Loads a Fabric item's folder, in either version of the format.
#include "workspace/internal.h"

#include <string.h>

static const struct {
    const char *type;
    const char *file;
} content_files[] = {
    {"DataPipeline", "pipeline-content.json"},
    {"CopyJob", "copyjob-content.json"},
    {"VariableLibrary", "variables.json"},
};

static char *file_if_present(const item_catalog *catalog, const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(catalog->folder, folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_build_filename(folder, name, NULL) : NULL;
}

// NULL if the file is absent or damaged. The first damage found stays in `damage`.
static json_object *read_part(const item_catalog *catalog, const char *folder, const char *name,
                              weft_error *damage) {
    g_autofree char *file = file_if_present(catalog, folder, name);
    g_auto(weft_error) err = {0};
    json_object *content = NULL;
    if (file && discover_parse(catalog, file, &content, &err) != WEFT_OK &&
        damage->code == WEFT_OK) {
        error_move(damage, &err);
    }
    return content;
}

static void load_content(const item_catalog *catalog, const char *folder, const char *name,
                         workspace_item *item) {
    g_free(item->file);
    item->file = g_build_filename(folder, name, NULL);
    g_autoptr(json_object) content = read_part(catalog, folder, name, &item->load_error);
    json_object *properties = json_member(content, "properties");
    // A copy job keeps its activities beside its properties, so it is taken whole.
    if (properties && strcmp(item->type, "DataPipeline") == 0) {
        g_free(item->pointer);
        item->pointer = g_strdup("/properties");
        item->definition = json_object_get(properties);
    } else if (content) {
        item->definition = json_object_get(content);
    } else if (item->load_error.code == WEFT_OK) {
        error_describe(&item->load_error, WEFT_NOT_FOUND, "%s '%s' has no %s", item->type,
                       item->name, name);
        error_at(&item->load_error, item->file, 0, 0);
    }
}

// Its queries are read when it runs. The older format nests the metadata in `editingSession`.
static void load_dataflow(const item_catalog *catalog, const char *folder, workspace_item *item) {
    g_autoptr(json_object) metadata =
        read_part(catalog, folder, "queryMetadata.json", &item->load_error);
    item->definition = json_object_new_object();
    json_merge(item->definition, json_member(metadata, "editingSession"));
    json_merge(item->definition, metadata);
    g_free(item->file);
    item->file = g_build_filename(folder, "mashup.pq", NULL);
}

// The file of a notebook's cells, which is read when it runs; or NULL.
static char *find_notebook(const item_catalog *catalog, const char *folder) {
    static const char *const endings[] = {"py", "sql", "ipynb", "scala", "r"};
    char *file = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(endings) && !file; i++) {
        g_autofree char *name = g_strconcat("notebook-content.", endings[i], NULL);
        file = file_if_present(catalog, folder, name);
    }
    return file;
}

// The file that makes a folder an item, or NULL. A definition copied without its metadata counts.
static char *find_marker(const item_catalog *catalog, const char *folder, const char **type) {
    static const char *const metadata[] = {".platform", "item.metadata.json", "item-metadata.json"};
    char *marker = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(metadata) && !marker; i++) {
        marker = file_if_present(catalog, folder, metadata[i]);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(content_files) && !marker; i++) {
        if (g_str_has_suffix(content_files[i].file, "-content.json")) {
            marker = file_if_present(catalog, folder, content_files[i].file);
            *type = marker ? content_files[i].type : NULL;
        }
    }
    if (!marker && (marker = file_if_present(catalog, folder, "mashup.pq"))) {
        *type = "Dataflow";
    }
    if (!marker && g_str_has_suffix(folder, ".Notebook") &&
        (marker = find_notebook(catalog, folder))) {
        *type = "Notebook";
    }
    return marker;
}

bool fabric_load_item(item_catalog *catalog, const char *folder) {
    const char *implied_type = NULL;
    g_autofree char *marker = find_marker(catalog, folder, &implied_type);
    if (!marker) {
        return false;
    }
    g_auto(weft_error) damage = {0};
    g_autofree char *marker_name = g_path_get_basename(marker);
    g_autoptr(json_object) platform =
        implied_type ? NULL : read_part(catalog, folder, marker_name, &damage);
    g_autoptr(json_object) old_config = read_part(catalog, folder, "item.config.json", &damage);
    const json_object *metadata =
        json_member(platform, "metadata") ? json_member(platform, "metadata") : platform;
    g_autofree char *path = g_build_filename(catalog->folder, folder, NULL);
    g_autofree char *folder_name = g_path_get_basename(path);
    char *dot = strrchr(folder_name, '.');
    if (dot) {
        *dot = '\0';
    }
    const char *type = implied_type ? implied_type : dot ? dot + 1 : "Unknown";
    g_autofree char *root = g_path_get_dirname(folder);
    workspace_item *item = catalog_add(catalog, json_text(metadata, "displayName", folder_name),
                                       json_text(metadata, "type", type), marker, root);
    item->service = SERVICE_FABRIC;
    item->folder = g_steal_pointer(&path);
    item->id =
        g_strdup(json_text(platform, "config.logicalId", json_text(old_config, "logicalId", NULL)));
    if (workspace_is_database(item)) {
        item->definition = json_copy(json_member(metadata, "creationPayload"));
    }
    item->schedules = read_part(catalog, folder, ".schedules", &damage);
    if (damage.code != WEFT_OK) {
        error_move(&item->load_error, &damage);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(content_files); i++) {
        if (strcmp(item->type, content_files[i].type) == 0) {
            load_content(catalog, folder, content_files[i].file, item);
        }
    }
    if (strcmp(item->type, "Dataflow") == 0) {
        load_dataflow(catalog, folder, item);
    } else if (strcmp(item->type, "Notebook") == 0) {
        char *file = find_notebook(catalog, folder);
        g_free(item->file);
        item->file = file ? file : g_build_filename(folder, "notebook-content.py", NULL);
    }
    return true;
}
