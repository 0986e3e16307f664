// Walks a repository for items, and loads those that Data Factory and Synapse keep a file for.
#include "workspace/internal.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { SNIFFED_BYTES = 2048 };

static const struct {
    const char *folder;
    const char *type;
    bool synapse_only;
} folder_types[] = {
    {"pipeline", "DataPipeline"},
    {"dataset", "Dataset"},
    {"linkedService", "LinkedService"},
    {"trigger", "Trigger"},
    {"dataflow", "MappingDataFlow"},
    {"factory", "Factory"},
    {"globalParameter", "GlobalParameters"},
    {"integrationRuntime", "IntegrationRuntime"},
    {"notebook", "Notebook", true},
    {"sqlscript", "SqlScript", true},
    {"sparkJobDefinition", "SparkJobDefinition", true},
};

const char *discover_type_of(const char *folder_name) {
    for (size_t i = 0; i < ARRAY_LENGTH(folder_types); i++) {
        size_t length = strlen(folder_types[i].folder);
        if (g_ascii_strncasecmp(folder_name, folder_types[i].folder, length) == 0 &&
            (!folder_name[length] || strcmp(folder_name + length, "s") == 0)) {
            return folder_types[i].type;
        }
    }
    return NULL;
}

weft_status discover_parse(const item_catalog *catalog, const char *relative, json_object **out,
                           weft_error *err) {
    g_autofree char *path = g_build_filename(catalog->folder, relative, NULL);
    weft_status status = json_parse_file(path, out, err);
    if (status != WEFT_OK && err->where.file) {
        g_free(err->where.file);
        err->where.file = g_strdup(relative);
    }
    return status;
}

static workspace_service service_at(const item_catalog *catalog, const char *root) {
    for (size_t i = 0; i < ARRAY_LENGTH(folder_types); i++) {
        g_autofree char *path =
            g_build_filename(catalog->folder, root, folder_types[i].folder, NULL);
        if (folder_types[i].synapse_only && g_file_test(path, G_FILE_TEST_IS_DIR)) {
            return SERVICE_SYNAPSE;
        }
    }
    return SERVICE_FACTORY;
}

// One folder of the walk.
typedef struct {
    const char *type; // What its name says that it holds, or NULL.
    bool certain;     // The name is the service's own, so a file that does not parse is an item.
    char *root;
    workspace_service service;
} folder_role;

static void load_factory_file(item_catalog *catalog, const char *file, const folder_role *role) {
    g_autoptr(json_object) content = NULL;
    g_auto(weft_error) err = {0};
    bool parsed = discover_parse(catalog, file, &content, &err) == WEFT_OK;
    json_object *properties = json_member(content, "properties");
    bool bare = !properties &&
                (json_member(content, "typeProperties") || json_member(content, "activities"));
    if (!properties && !bare && !(role->certain && (!parsed || json_member(content, "name")))) {
        return;
    }
    if (strcmp(role->type, "DataPipeline") == 0 && !role->certain &&
        !json_member(bare ? content : properties, "activities")) {
        return;
    }
    g_autofree char *stem = g_path_get_basename(file);
    stem[strlen(stem) - strlen(".json")] = '\0';
    workspace_item *item =
        catalog_add(catalog, json_text(content, "name", stem), role->type, file, role->root);
    item->service = role->service;
    item->definition = json_object_get(bare ? content : properties);
    g_free(item->pointer);
    item->pointer = g_strdup(bare ? "" : "/properties");
    if (!parsed) {
        error_move(&item->load_error, &err);
    }
}

static void load_template_file(item_catalog *catalog, const char *file) {
    g_autoptr(json_object) content = NULL;
    g_auto(weft_error) err = {0};
    if (discover_parse(catalog, file, &content, &err) == WEFT_OK) {
        template_load_items(catalog, content, file);
    } else {
        error_move(&catalog_add(catalog, file, "ArmTemplate", file, file)->load_error, &err);
    }
}

// A repository may hold large data files too, so only a file's start decides whether it is parsed.
static void load_json_file(item_catalog *catalog, const char *file, const folder_role *role) {
    g_autofree char *path = g_build_filename(catalog->folder, file, NULL);
    char start[SNIFFED_BYTES + 1] = {0};
    FILE *stream = fopen(path, "rbe");
    if (stream) {
        start[fread(start, 1, SNIFFED_BYTES, stream)] = '\0';
        fclose(stream);
    }
    bool has_properties = strstr(start, "\"properties\"");
    if (strstr(start, "eploymentTemplate.json") ||
        (strstr(start, "\"contentVersion\"") && !strstr(start, "eploymentParameters.json"))) {
        load_template_file(catalog, file);
    } else if (role->type && (role->certain || has_properties)) {
        load_factory_file(catalog, file, role);
    } else if (has_properties && strstr(start, "\"activities\"")) {
        g_autofree char *folder = g_path_get_dirname(file);
        load_factory_file(catalog, file,
                          &(folder_role){"DataPipeline", false, folder, SERVICE_FACTORY});
    }
}

// Some people name Parquet files so too.
static bool holds_query(const char *folder, const char *file) {
    g_autofree char *path = g_build_filename(folder, file, NULL);
    char start[sizeof "PAR1"] = {0};
    FILE *stream = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "rbe") : NULL;
    if (!stream) {
        return false;
    }
    start[fread(start, 1, sizeof start - 1, stream)] = '\0';
    fclose(stream);
    return strcmp(start, "PAR1") != 0;
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.' && strcmp(entry->d_name, "node_modules") != 0 &&
           strcmp(entry->d_name, "_delta_log") != 0;
}

static bool is_skipped(const item_catalog *catalog, const char *path) {
    g_autofree char *virtual_environment = g_build_filename(path, "pyvenv.cfg", NULL);
    return strcmp(path, catalog->skipped_folder) == 0 ||
           g_file_test(virtual_environment, G_FILE_TEST_EXISTS);
}

// Links to folders are not followed: they could form a cycle.
static bool is_folder(const char *parent, const struct dirent *entry) {
    if (entry->d_type != DT_UNKNOWN) {
        return entry->d_type == DT_DIR;
    }
    g_autofree char *path = g_build_filename(parent, entry->d_name, NULL);
    return g_file_test(path, G_FILE_TEST_IS_DIR) && !g_file_test(path, G_FILE_TEST_IS_SYMLINK);
}

static void walk(item_catalog *catalog, const char *folder) {
    g_autofree char *path = g_build_filename(catalog->folder, folder, NULL);
    if ((*folder && is_skipped(catalog, path)) || fabric_load_item(catalog, folder)) {
        return;
    }
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *root = g_path_get_dirname(folder);
    folder_role role = {discover_type_of(name), *folder && !g_str_has_suffix(name, "s"), root};
    role.service = role.type ? service_at(catalog, root) : SERVICE_FACTORY;
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_visible, alphasort);
    for (int i = 0; i < count; i++) {
        g_autofree char *child = g_build_filename(folder, entries[i]->d_name, NULL);
        if (is_folder(path, entries[i])) {
            walk(catalog, child);
        } else if (g_str_has_suffix(child, ".json") && entries[i]->d_type != DT_FIFO) {
            load_json_file(catalog, child, &role);
        } else if (g_str_has_suffix(child, ".sqlproj")) {
            g_autofree char *stem =
                g_strndup(entries[i]->d_name, strlen(entries[i]->d_name) - strlen(".sqlproj"));
            catalog_add(catalog, stem, "SqlProject", child, folder)->folder = g_strdup(path);
        } else if (g_str_has_suffix(child, ".ipynb")) {
            g_autofree char *stem =
                g_strndup(entries[i]->d_name, strlen(entries[i]->d_name) - strlen(".ipynb"));
            catalog_add(catalog, stem, "Notebook", child, folder)->service = SERVICE_FABRIC;
        } else if (g_str_has_suffix(child, ".pq") && holds_query(catalog->folder, child)) {
            catalog_add(catalog, entries[i]->d_name, "Query", child, folder)->service =
                SERVICE_FABRIC;
        }
        free(entries[i]);
    }
    free(entries);
}

void discover_items(item_catalog *catalog) {
    walk(catalog, "");
}

static uint64_t stamp_file(const char *path) {
    struct stat status = {0};
    stat(path, &status);
    g_autofree char *facts =
        g_strdup_printf("%s %jd %jd.%ld", path, (intmax_t)status.st_size,
                        (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    return g_str_hash(facts);
}

static uint64_t stamp_folder(const item_catalog *catalog, const char *path) {
    static const char *const endings[] = {".json", ".pq", ".platform", ".schedules"};
    uint64_t stamp = 0;
    DIR *listing = opendir(path);
    for (const struct dirent *entry = NULL; listing && (entry = readdir(listing));) {
        g_autofree char *child = g_build_filename(path, entry->d_name, NULL);
        if (is_folder(path, entry)) {
            bool is_walked = is_visible(entry) && !is_skipped(catalog, child);
            stamp += is_walked ? stamp_folder(catalog, child) : 0;
            continue;
        }
        for (size_t i = 0; i < ARRAY_LENGTH(endings); i++) {
            stamp += g_str_has_suffix(child, endings[i]) ? stamp_file(child) : 0;
        }
    }
    if (listing) {
        closedir(listing);
    }
    return stamp;
}

uint64_t workspace_stamp(const workspace *project) {
    return stamp_file(project->config_file) +
           stamp_folder(project->catalog, project->catalog->folder);
}
