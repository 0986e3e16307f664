// Values that pipelines share: a factory's name and global parameters, and variable libraries.
#include "workspace/internal.h"

#include <string.h>

void variables_collect_globals(item_catalog *catalog) {
    catalog->global_parameters = json_object_new_object();
    for (size_t i = 0; i < catalog->items->len; i++) {
        const workspace_item *item = catalog->items->pdata[i];
        const json_object *declared = NULL;
        if (strcmp(item->type, "Factory") == 0) {
            declared = json_member(item->definition, "globalParameters");
        } else if (strcmp(item->type, "GlobalParameters") == 0) {
            declared = item->definition;
        }
        JSON_EACH_MEMBER (member, declared) {
            json_object *values = json_member(catalog->global_parameters, item->root);
            if (!values) {
                values = json_object_new_object();
                json_set(catalog->global_parameters, item->root, values);
            }
            json_set(values, JSON_NAME(member),
                     json_copy(json_member(JSON_VALUE(member), "value")));
        }
    }
}

json_object *workspace_global_parameters(const workspace *project) {
    const json_object *by_root = catalog_loaded(project)->global_parameters;
    json_object *values = json_object_new_object();
    // An export often keeps them in a template of their own, so other roots fill what is missing.
    JSON_EACH_MEMBER (root, by_root) {
        json_merge(values, JSON_VALUE(root));
    }
    json_merge(values, project->root ? json_member(by_root, project->root) : NULL);
    json_merge(values, workspace_setting(project, "globalParameters"));
    return values;
}

const char *workspace_name(const workspace *project) {
    const GPtrArray *items = workspace_items(project);
    for (size_t i = 0; i < items->len; i++) {
        const workspace_item *item = items->pdata[i];
        if (strcmp(item->type, "Factory") == 0 &&
            (!project->root || strcmp(project->root, item->root) == 0)) {
            return item->name;
        }
    }
    return strrchr(workspace_folder(project), '/') + 1;
}

static const json_object *entry_named(const json_object *entries, const char *name) {
    JSON_EACH_ITEM (entry, entries) {
        if (g_ascii_strcasecmp(json_text(entry, "name", ""), name) == 0) {
            return entry;
        }
    }
    return NULL;
}

// The set that weft.json names must exist; one named like the environment is used if it does.
static weft_status read_value_set(const workspace *project, const workspace_item *library,
                                  json_object **out, weft_error *err) {
    const char *chosen = json_text(project->settings, "valueSet", NULL);
    const char *name = chosen ? chosen : project->environment;
    g_autofree char *folder = g_build_filename(library->folder, "valueSets", NULL);
    g_autoptr(GDir) listing = name ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *file = NULL; listing && (file = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, file, NULL);
        g_autoptr(json_object) set = NULL;
        if (g_str_has_suffix(file, ".json")) {
            g_autofree char *text = NULL;
            TRY(workspace_read_text(project, path, &text, err));
            TRY(json_parse(text, strlen(text), path, &set, err));
        }
        if (g_ascii_strcasecmp(json_text(set, "name", ""), name) == 0) {
            *out = g_steal_pointer(&set);
            return WEFT_OK;
        }
    }
    if (chosen && listing) {
        return error_set(err, WEFT_USAGE, "the variable library '%s' has no value set '%s'",
                         library->name, chosen);
    }
    return WEFT_OK;
}

static weft_status read_library_variable(const workspace *project, const json_object *reference,
                                         json_object **out, weft_error *err) {
    const char *library_name = json_text(reference, "libraryName", "");
    const char *name = json_text(reference, "variableName", "");
    g_autofree char *key = g_strconcat(library_name, "/", name, NULL);
    json_object *given = NULL;
    if (json_find(workspace_setting(project, "libraryVariables"), key, &given)) {
        *out = json_copy(given);
        return WEFT_OK;
    }
    const workspace_item *library = NULL;
    weft_status status =
        workspace_find(project, "VariableLibrary", library_name, NULL, &library, err);
    if (status == WEFT_NOT_FOUND) {
        return error_hint(err, "add to weft.json: \"libraryVariables\": {\"%s\": VALUE}", key);
    }
    TRY(status);
    const json_object *variable = entry_named(json_member(library->definition, "variables"), name);
    if (!variable) {
        return error_set(err, WEFT_INVALID, "the variable library '%s' has no variable '%s'",
                         library->name, name);
    }
    g_autoptr(json_object) set = NULL;
    TRY(read_value_set(project, library, &set, err));
    const json_object *override = entry_named(json_member(set, "variableOverrides"), name);
    *out = json_copy(json_member(override ? override : variable, "value"));
    return WEFT_OK;
}

weft_status workspace_library_variables(const workspace *project, const json_object *declared,
                                        json_object **out, weft_error *err) {
    g_autoptr(json_object) values = json_object_new_object();
    JSON_EACH_MEMBER (member, declared) {
        json_object *value = NULL;
        TRY(read_library_variable(project, JSON_VALUE(member), &value, err));
        json_set(values, JSON_NAME(member), value);
    }
    *out = g_steal_pointer(&values);
    return WEFT_OK;
}
