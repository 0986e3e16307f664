// `check` says which connections are unbound and which datasets are used. This gives each a place.
//
// A store that a pipeline reads gets a folder under samples/, for the user to fill and commit. One
// that is only written stays in the data folder, out of git.
#include "init/init.h"

#include "database/database.h"
#include "format/format.h"
#include "init/sample.h"

#include <string.h>

enum { SAMPLE_ROWS = 3 };

typedef struct {
    const workspace *project; // With the new stand-ins.
    weft_task *task;
    storage *home; // The folder of weft.json.
    init_outcome *outcome;
    json_object *connections; // The new ones.
    json_object *definitions; // A connection's folder name to the SQL of its tables.
    GHashTable *handled;      // The datasets and paths that a run writes, and what has its sample.
    bool saving;              // If not, only the settings are worked out.
} scaffold;

void init_outcome_clear(init_outcome *outcome) {
    json_object_put(outcome->settings);
    json_object_put(outcome->files);
}

static bool has_type(const json_object *binding, const char *type) {
    return strcmp(json_text(binding, "type", ""), type) == 0;
}

static json_object *member_or_new(json_object *object, const char *name, bool is_list) {
    if (!json_member(object, name)) {
        json_set(object, name, is_list ? json_object_new_array() : json_object_new_object());
    }
    return json_member(object, name);
}

static char *folder_name(const char *key) {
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

static void complete_entries(const workspace *project, json_object *connections) {
    const GPtrArray *items = workspace_items(project);
    JSON_EACH_MEMBER (member, connections) {
        json_object *entry = JSON_VALUE(member);
        if (has_type(entry, "replay")) {
            g_autofree char *name = folder_name(JSON_NAME(member));
            g_autofree char *path = g_build_filename("recordings", name, NULL);
            json_set_text(entry, "path", path);
        } else if (has_type(entry, "secrets")) {
            json_set(entry, "values", json_object_new_object());
            for (guint i = 0; i < items->len; i++) {
                add_secret_names(json_member(entry, "values"),
                                 ((const workspace_item *)items->pdata[i])->definition,
                                 JSON_NAME(member));
            }
        }
    }
}

// A file that exists is the user's. One in a format that weft cannot write is left to the user.
static weft_status note_file(scaffold *work, const char *path, weft_status status,
                             weft_error *err) {
    if (status == WEFT_OK) {
        json_object_array_add(work->outcome->files, json_object_new_string(path));
    } else if (status == WEFT_IO || status == WEFT_DENIED || status == WEFT_CANCELLED) {
        return status;
    }
    error_clear(err);
    return WEFT_OK;
}

// One dataset in use, with where its sample would go.
typedef struct {
    const check_dataset_use *use;
    const workspace *project;
    const workspace_dataset *dataset;
    const json_object *columns;
    const char *folder; // Of its store, such as samples/landing.
} sample_site;

static void add_setup_step(scaffold *work, const char *path, const char *target) {
    JSON_EACH_ITEM (step, workspace_setting(work->project, "setup")) {
        if (strcmp(json_text(step, "to", ""), target) == 0) {
            return;
        }
    }
    json_object *step = json_object_new_object();
    json_set_text(step, "copy", path);
    json_set_text(step, "to", target);
    json_object_array_add(member_or_new(work->outcome->settings, "setup", true), step);
}

// A lakehouse lies in the data folder, so its samples get there by a `setup` step.
static weft_status add_sample(scaffold *work, const sample_site *site, const char *below,
                              const char *format, const json_object *settings, weft_error *err) {
    g_autofree char *path = g_build_filename(site->folder, below, NULL);
    bool in_lakehouse = site->dataset->connection->lakehouse != NULL;
    bool is_table = !json_member(site->dataset->properties, "location");
    bool made_by_run = site->use->written && (in_lakehouse || !is_table);
    if (site->use->written ? !made_by_run : json_count(site->columns) == 0) {
        return WEFT_OK;
    }
    if (!g_hash_table_add(work->handled, g_strdup(path)) || site->use->written) {
        return WEFT_OK;
    }
    weft_status status = work->saving ? sample_write(work->home, path, format, settings,
                                                     site->columns, SAMPLE_ROWS, work->task, err)
                                      : WEFT_EXISTS;
    if (in_lakehouse && (status == WEFT_OK || status == WEFT_EXISTS)) {
        g_autofree char *target = g_strdup(strchr(path, '/') + 1);
        if (is_table) {
            *strrchr(target, '.') = '\0';
        }
        add_setup_step(work, path, target);
    }
    return note_file(work, path, status, err);
}

static void define_table(scaffold *work, const sample_site *site, const char *schema,
                         const char *table) {
    g_autofree char *file = g_strconcat("sql", strchr(site->folder, '/'), ".sql", NULL);
    g_autofree char *key = g_strconcat(file, "/", table, "/", schema, NULL);
    if (json_count(site->columns) > 0 && g_hash_table_add(work->handled, g_steal_pointer(&key))) {
        g_autoptr(GString) sql =
            g_string_new(json_object_get_string(json_member(work->definitions, file)));
        sample_write_definition(sql, schema, table, site->columns);
        json_set_text(work->definitions, file, sql->str);
    }
}

static weft_status add_table(scaffold *work, const sample_site *site, weft_error *err) {
    g_auto(GStrv) parts = database_table_parts(site->dataset->properties);
    guint count = g_strv_length(parts);
    const char *schema = count > 1 ? parts[count - 2] : "";
    const char *table = count > 0 ? parts[count - 1] : "";
    if (!*table || strpbrk(table, "/.") || strpbrk(schema, "/.")) {
        return WEFT_OK;
    }
    bool in_lakehouse = site->dataset->connection->lakehouse != NULL;
    if (!in_lakehouse) {
        define_table(work, site, *schema ? schema : NULL, table);
    }
    schema = in_lakehouse && g_ascii_strcasecmp(schema, "dbo") == 0 ? "" : schema;
    g_autofree char *below = g_strconcat(in_lakehouse ? "Tables/" : "", schema,
                                         !*schema       ? ""
                                         : in_lakehouse ? "/"
                                                        : ".",
                                         table, ".csv", NULL);
    g_autoptr(json_object) settings = json_object_new_object();
    json_set_flag(settings, "firstRowAsHeader", true);
    json_set_text(settings, "escapeChar", "\"");
    json_set_text(settings, "rowDelimiter", "\n");
    json_set_flag(settings, "quoteAllText", false);
    return add_sample(work, site, below, "DelimitedText", settings, err);
}

// A name that a pattern matches.
static char *example_of(const char *pattern) {
    GString *name = g_string_new(pattern);
    g_string_replace(name, "**", "*", 0);
    g_string_replace(name, "*", "sample", 0);
    g_string_replace(name, "?", "1", 0);
    return g_string_free(name, FALSE);
}

static weft_status add_file(scaffold *work, const sample_site *site, const json_object *settings,
                            weft_error *err) {
    const workspace_dataset *dataset = site->dataset;
    g_auto(workspace_files) files = {0};
    g_auto(weft_error) left_to_the_run = {0};
    const format_driver *format = format_named(dataset->type);
    if (!format || json_member(dataset->properties, "compression") ||
        (g_str_equal(format->name, "DelimitedText") &&
         json_member(dataset->properties, "compressionCodec")) ||
        workspace_locate_files(site->project, dataset, settings, &files, &left_to_the_run) !=
            WEFT_OK) {
        return WEFT_OK;
    }
    const storage_selection *wanted = &files.selection;
    g_autofree char *root = storage_address(files.store, "");
    const char *store = json_text(dataset->connection->binding, "path", "");
    if (!g_str_has_prefix(root, store) || wanted->list_path) {
        return WEFT_OK;
    }
    g_autofree char *any_file =
        g_strdup_printf("%s*.%.*s", wanted->prefix ? wanted->prefix : "",
                        (int)strcspn(format->extensions, " "), format->extensions);
    g_autofree char *folder = example_of(wanted->folder_pattern ? wanted->folder_pattern : "");
    g_autofree char *example = example_of(wanted->file_pattern ? wanted->file_pattern : any_file);
    g_autofree char *below =
        g_build_filename(root + strlen(store), wanted->folder ? wanted->folder : "", folder,
                         wanted->file ? wanted->file : example, NULL);
    return add_sample(work, site, below, dataset->type, dataset->properties, err);
}

// As a lakehouse is, and a new stand-in for a store until expose_store moves it.
static bool is_in_data_folder(const scaffold *work, const json_object *binding) {
    return !has_type(binding, "outbox") &&
           g_str_has_prefix(json_text(binding, "path", ""), workspace_data_folder(work->project));
}

// Connections to one account share a folder, whose name the default path has already.
static char *store_folder(const json_object *binding) {
    g_autofree char *last = g_path_get_basename(json_text(binding, "path", "."));
    g_autofree char *name = folder_name(last);
    return g_build_filename("samples", name, NULL);
}

static weft_status add_dataset(scaffold *work, const check_dataset_use *use, weft_error *err) {
    const workspace *project = workspace_around(work->project, use->pipeline);
    g_auto(check_scope) scope = {0};
    check_scope_open(&scope, project, use->pipeline);
    g_autoptr(json_object) reference = NULL;
    g_autoptr(json_object) settings = NULL;
    g_autoptr(workspace_dataset) dataset = NULL;
    g_auto(weft_error) left_to_the_run = {0};
    const expr_scope *known = &scope.binding.scope;
    if (expr_resolve(use->reference, known, &reference, &left_to_the_run) != WEFT_OK ||
        expr_resolve(use->settings, known, &settings, &left_to_the_run) != WEFT_OK ||
        workspace_open_dataset(project, reference, known, &dataset, &left_to_the_run) != WEFT_OK) {
        return WEFT_OK;
    }
    const workspace_connection *connection = dataset->connection;
    if (!is_in_data_folder(work, connection->binding) ||
        !(connection->lakehouse || json_member(work->connections, connection->name))) {
        return WEFT_OK;
    }
    g_autofree char *folder = store_folder(connection->binding);
    g_autoptr(json_object) columns = sample_columns(
        dataset, json_path(use->activity, "typeProperties.translator.mappings"), use->written);
    sample_site site = {use, project, dataset, columns, folder};
    return json_member(dataset->properties, "location") ? add_file(work, &site, settings, err)
                                                        : add_table(work, &site, err);
}

// Moves the stand-in of a connection from the data folder to samples/, if a run needs input there.
static void expose_store(scaffold *work, const check_dataset_use *use) {
    g_auto(weft_error) ignored = {0};
    g_autoptr(json_object) binding = NULL;
    json_object *entry = use->connection ? json_member(work->connections, use->connection) : NULL;
    g_autofree char *dataset = json_to_text(use->reference, JSON_COMPACT);
    if (use->written) {
        g_hash_table_add(work->handled, g_steal_pointer(&dataset));
        return;
    }
    bool made_by_run = has_type(entry, "folder") && g_hash_table_contains(work->handled, dataset);
    if (entry && !made_by_run &&
        workspace_binding(workspace_around(work->project, use->pipeline), use->connection, &binding,
                          &ignored) == WEFT_OK &&
        is_in_data_folder(work, binding)) {
        g_autofree char *folder = store_folder(binding);
        json_set_text(entry, "path", folder);
    }
}

static weft_status add_samples(scaffold *work, const GArray *uses, weft_error *err) {
    // Sinks first: what one activity writes needs no sample for another that reads it.
    for (int written = 1; written >= 0; written--) {
        for (guint i = 0; i < uses->len; i++) {
            const check_dataset_use *use = &g_array_index(uses, check_dataset_use, i);
            if (use->written == written) {
                expose_store(work, use);
                TRY(add_dataset(work, use, err));
            }
        }
    }
    JSON_EACH_MEMBER (member, work->saving ? work->definitions : NULL) {
        const char *sql = json_object_get_string(JSON_VALUE(member));
        weft_status status = storage_put(work->home, JSON_NAME(member), sql, strlen(sql),
                                         STORAGE_CREATE, work->task, err);
        TRY(note_file(work, JSON_NAME(member), status, err));
    }
    return WEFT_OK;
}

// So that the user sees where files go, and a store with no sample is empty rather than missing.
static weft_status make_folders(const scaffold *work, weft_error *err) {
    JSON_EACH_MEMBER (member, work->connections) {
        g_autofree char *path =
            storage_address(work->home, json_text(JSON_VALUE(member), "path", ""));
        if (g_mkdir_with_parents(path, 0777) != 0) {
            return error_from_errno(err, "cannot make the folder '%s'", path);
        }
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
    json_merge(member_or_new(settings, "connections", false), work->connections);
    JSON_EACH_ITEM (step, json_member(work->outcome->settings, "setup")) {
        json_object_array_add(member_or_new(settings, "setup", true), json_copy(step));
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
    TRY(add_samples(&work, report->datasets, err));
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
