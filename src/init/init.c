// `check` says which connections are unbound and which datasets are used. This gives each a place.
#include "init/scaffold.h"

#include <string.h>

void init_outcome_clear(init_outcome *outcome) {
    json_object_put(outcome->settings);
    json_object_put(outcome->files);
}

bool scaffold_has_type(const json_object *binding, const char *type) {
    return strcmp(json_text(binding, "type", ""), type) == 0;
}

json_object *scaffold_member(json_object *object, const char *name, bool is_list) {
    if (!json_member(object, name)) {
        json_set(object, name, is_list ? json_object_new_array() : json_object_new_object());
    }
    return json_member(object, name);
}

char *scaffold_folder_name(const char *key) {
    const char *start = strstr(key, "://") ? strstr(key, "://") + strlen("://") : key;
    char *name = g_strdelimit(g_strdup(start), "/\\:*?\"<>|$", '_');
    *name = *name == '.' ? '_' : *name;
    return name;
}

// The service's secrets are named in AzureKeyVaultSecret references, and in a vault's URLs.
static void add_secret_names(json_object *values, const json_object *value, const char *vault) {
    const char *name = json_text(value, "secretName", "@");
    g_autofree char *prefix = g_strconcat(vault, "/secrets/", NULL);
    const char *url = json_text(value, "url", json_text(value, "url.value", ""));
    g_autofree char *found = NULL;
    if (g_str_has_prefix(url, prefix)) {
        found = g_strndup(url + strlen(prefix), strcspn(url + strlen(prefix), "/?"));
    } else if (g_ascii_strcasecmp(json_text(value, "store.referenceName", ""), vault) == 0) {
        found = g_strdup(name);
    }
    if (found && *found && !strchr(found, '@')) {
        g_autofree char *placeholder = g_strconcat("sample-", found, NULL);
        json_set_text(values, found, placeholder);
    }
    JSON_EACH_ITEM (item, value) {
        add_secret_names(values, item, vault);
    }
    JSON_EACH_MEMBER (member, value) {
        add_secret_names(values, JSON_VALUE(member), vault);
    }
}

// No activity names a vault that only linked services use, so `check` does not ask for it.
static void add_vaults(const workspace *project, json_object *connections) {
    const GPtrArray *items = workspace_items(project);
    for (guint i = 0; i < items->len; i++) {
        const workspace_item *item = items->pdata[i];
        if (strcmp(json_text(item->definition, "type", ""), "AzureKeyVault") == 0 &&
            !json_member(workspace_setting(project, "connections"), item->name)) {
            json_set(connections, item->name, json_object_new_object());
            json_set_text(json_member(connections, item->name), "type", "secrets");
        }
    }
}

// Nothing in git ties a SQL project to a connection, but with one of each there is no doubt.
static void add_sql_project(const workspace *project, json_object *connections) {
    const GPtrArray *items = workspace_items(project);
    const workspace_item *found = NULL;
    json_object *entry = NULL;
    int projects = 0;
    int databases = 0;
    for (guint i = 0; i < items->len; i++) {
        const workspace_item *item = items->pdata[i];
        found = workspace_is_database(item) && strcmp(item->type, "Warehouse") != 0 && ++projects
                    ? item
                    : found;
    }
    JSON_EACH_MEMBER (member, connections) {
        entry = scaffold_has_type(JSON_VALUE(member), "embedded") && ++databases
                    ? JSON_VALUE(member)
                    : entry;
    }
    if (projects == 1 && databases == 1) {
        json_set_text(entry, "database", found->name);
    }
}

static void complete_entries(const workspace *project, json_object *connections) {
    const GPtrArray *items = workspace_items(project);
    JSON_EACH_MEMBER (member, connections) {
        json_object *entry = JSON_VALUE(member);
        if (scaffold_has_type(entry, "replay")) {
            g_autofree char *name = scaffold_folder_name(JSON_NAME(member));
            g_autofree char *path = g_build_filename("recordings", name, NULL);
            json_set_text(entry, "path", path);
            if (g_uuid_string_is_valid(JSON_NAME(member))) { // Git does not hold its address.
                json_set_text(entry, "url", "https://api.invalid");
            }
        } else if (scaffold_has_type(entry, "secrets")) {
            json_set(entry, "values", json_object_new_object());
            for (guint i = 0; i < items->len; i++) {
                add_secret_names(json_member(entry, "values"),
                                 ((const workspace_item *)items->pdata[i])->definition,
                                 JSON_NAME(member));
            }
        }
    }
}

static void add_routes(const json_object *routes, json_object *settings) {
    JSON_EACH_MEMBER (route, routes) {
        g_autofree char *name = scaffold_folder_name(JSON_NAME(route));
        g_autofree char *path = g_build_filename("samples", name, NULL);
        json_set_text(scaffold_member(settings, "urls", false), JSON_NAME(route), path);
    }
}

static weft_status make_folder(const scaffold *work, const char *relative, weft_error *err) {
    g_autofree char *path = storage_address(work->home, relative);
    return g_mkdir_with_parents(path, 0777) == 0
               ? WEFT_OK
               : error_from_errno(err, "cannot make the folder '%s'", path);
}

// So that the user sees where files go, and a store with no sample is empty rather than missing.
static weft_status make_folders(const scaffold *work, weft_error *err) {
    JSON_EACH_MEMBER (member, work->connections) {
        TRY(make_folder(work, json_text(JSON_VALUE(member), "path", ""), err));
    }
    JSON_EACH_MEMBER (route, json_member(work->outcome->settings, "urls")) {
        TRY(make_folder(work, json_object_get_string(JSON_VALUE(route)), err));
    }
    return WEFT_OK;
}

static weft_status save_settings(const scaffold *work, const char *environment, bool exists,
                                 weft_error *err) {
    const char *file = workspace_config_file(work->project);
    g_autoptr(json_object) content = exists ? NULL : json_object_new_object();
    if (exists) {
        TRY(json_parse_file(file, &content, err));
    }
    json_object *settings =
        environment ? json_member(json_member(content, "environments"), environment) : content;
    json_merge(scaffold_member(settings, "connections", false), work->connections);
    for (const char *const *key = (const char *[]){"urls", "streams", NULL}; *key; key++) {
        if (json_member(work->outcome->settings, *key)) {
            json_merge(scaffold_member(settings, *key, false),
                       json_member(work->outcome->settings, *key));
        }
    }
    JSON_EACH_ITEM (step, json_member(work->outcome->settings, "setup")) {
        json_object_array_add(scaffold_member(settings, "setup", true), json_copy(step));
    }
    g_autoptr(GString) text = g_string_new(NULL);
    json_write(text, content, JSON_INDENTED);
    g_string_append_c(text, '\n');
    return storage_put(work->home, strrchr(file, '/') + 1, text->str, text->len,
                       exists ? STORAGE_REPLACE : STORAGE_CREATE, work->task, err);
}

weft_status init_workspace(const workspace *project, const char *environment, bool update,
                           weft_task *task, init_outcome *out, weft_error *err) {
    g_autoptr(check_report) report = check_workspace(project);
    *out = (init_outcome){json_object_new_object(), json_object_new_array()};
    json_object *connections = json_copy(report->stand_ins);
    json_set(out->settings, "connections", connections);
    add_vaults(project, connections);
    complete_entries(project, connections);
    add_sql_project(project, connections);
    add_routes(report->routes, out->settings);

    g_autofree char *folder = g_path_get_dirname(workspace_config_file(project));
    g_autoptr(workspace) bound = NULL;
    g_autoptr(storage) home = NULL;
    TRY(workspace_derive(project, out->settings, folder, workspace_data_folder(project), &bound,
                         err));
    TRY(storage_open(folder, NULL, &home, err));
    g_autoptr(json_object) definitions = json_object_new_object();
    g_autoptr(GHashTable) handled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool exists = g_file_test(workspace_config_file(project), G_FILE_TEST_EXISTS);
    scaffold work = {bound, task, home, out, connections, definitions, handled, update || !exists};
    TRY(scaffold_add_samples(&work, report->datasets, err));
    TRY(scaffold_add_flows(&work, report->datasets, err));
    if (!json_first_member(connections)) {
        json_object_object_del(out->settings, "connections");
        work.connections = NULL;
    }
    out->saved = work.saving && (!exists || json_first_member(out->settings));
    if (out->saved) {
        TRY(make_folders(&work, err));
        TRY(save_settings(&work, environment, exists, err));
    }
    return WEFT_OK;
}

const char *init_example_value(const char *name, const json_object *declaration) {
    static const char *const examples[][2] = {
        {"int", "1"}, {"float", "1"}, {"bool", "false"}, {"array", "[]"}, {"object", "{}"},
    };
    if (json_member(declaration, "defaultValue")) {
        return NULL;
    }
    const char *type = json_text(declaration, "type", "");
    for (size_t i = 0; i < ARRAY_LENGTH(examples); i++) {
        if (g_ascii_strncasecmp(type, examples[i][0], strlen(examples[i][0])) == 0) {
            return examples[i][1];
        }
    }
    return strcasestr(name, "date") || strcasestr(name, "time") ? "2025-01-01" : "sample";
}
