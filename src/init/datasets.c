// Puts a sample where each dataset will be read.
//
// A store that a run needs input from gets a folder under samples/, for the user to fill and
// commit. One that is only written stays in the data folder, out of git.
#include "database/database.h"
#include "format/format.h"
#include "init/sample.h"
#include "init/scaffold.h"

#include <string.h>

// One dataset in use.
typedef struct {
    const check_dataset_use *use;
    const workspace *project;
    const workspace_dataset *dataset;
    const json_object *columns; // As declared; may be empty.
    const char *folder;         // Of its store, such as samples/landing.
} sample_site;

// A file that exists is the user's. One that weft cannot write, or must not, is left to the user.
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

weft_status scaffold_add_text(scaffold *work, const char *path, const char *text, weft_error *err) {
    weft_status status = work->saving ? storage_put(work->home, path, text, strlen(text),
                                                    STORAGE_CREATE, work->task, err)
                                      : WEFT_EXISTS;
    return note_file(work, path, status, err);
}

static void add_setup_step(scaffold *work, const char *path, const char *target) {
    JSON_EACH_ITEM (step, workspace_setting(work->project, "setup")) {
        if (strcmp(json_text(step, "to", ""), target) == 0) {
            return;
        }
    }
    json_object *step = json_object_new_object();
    json_set_text(step, "copy", path);
    json_set_text(step, "to", target);
    json_object_array_add(scaffold_member(work->outcome->settings, "setup", true), step);
}

// A lakehouse lies in the data folder, so its samples get there by a `setup` step.
static weft_status add_sample(scaffold *work, const sample_site *site, const char *below,
                              const format_driver *format, const json_object *settings,
                              weft_error *err) {
    g_autofree char *path = g_build_filename(site->folder, below, NULL);
    if (!g_hash_table_add(work->handled, g_strdup(path)) || site->use->written) {
        return WEFT_OK;
    }
    weft_status status = work->saving ? sample_write(work->home, path, format, settings,
                                                     site->columns, work->task, err)
                                      : WEFT_EXISTS;
    if (site->dataset->connection->lakehouse && (status == WEFT_OK || status == WEFT_EXISTS)) {
        g_autofree char *target = g_strdup(strchr(path, '/') + 1);
        if (!json_member(site->dataset->properties, "location")) {
            *strrchr(target, '.') = '\0';
        }
        add_setup_step(work, path, target);
    }
    return note_file(work, path, status, err);
}

// A table that a run reads gets rows. A database that has a project gets its tables from that.
static void define_table(scaffold *work, const sample_site *site, const char *schema,
                         const char *table) {
    const workspace_connection *connection = site->dataset->connection;
    g_autofree char *name = scaffold_folder_name(json_text(connection->binding, "name", ""));
    g_autofree char *file = g_strconcat("sql/", name, ".sql", NULL);
    g_autofree char *key = g_strconcat(file, "/", *schema ? schema : "dbo", "/", table, NULL);
    const char *option = json_text(site->use->activity, "typeProperties.sink.tableOption", "");
    bool is_made = site->use->written && g_ascii_strcasecmp(option, "autoCreate") == 0;
    if (json_member(connection->binding, "project") ||
        !g_hash_table_add(work->handled, g_utf8_strdown(key, -1)) ||
        (is_made && json_count(site->columns) == 0)) {
        return;
    }
    g_autoptr(GString) sql =
        g_string_new(json_object_get_string(json_member(work->definitions, file)));
    sample_write_definition(sql, *schema ? schema : "dbo", table, site->columns,
                            !site->use->written);
    json_set_text(work->definitions, file, sql->str);
    json_object *scripts =
        scaffold_member(json_member(work->connections, connection->name), "setup", true);
    if (json_count(scripts) == 0) {
        json_object_array_add(scripts, json_object_new_string(file));
    }
}

static json_object *plain_csv_settings(void) {
    return json_tokener_parse("{\"firstRowAsHeader\": true, \"escapeChar\": \"\\\"\","
                              " \"rowDelimiter\": \"\\n\", \"quoteAllText\": false}");
}

static weft_status add_table(scaffold *work, const sample_site *site, weft_error *err) {
    g_auto(GStrv) parts = database_table_parts(site->dataset->properties);
    guint count = g_strv_length(parts);
    const char *schema = count > 1 ? parts[count - 2] : "";
    const char *table = count > 0 ? parts[count - 1] : "";
    if (!*table || strchr(table, '/') || strpbrk(schema, "/.")) {
        return WEFT_OK;
    }
    bool declared = json_count(site->columns) > 0;
    g_autofree char *file = g_strconcat(table, ".csv", NULL);
    g_autoptr(json_object) settings = plain_csv_settings();
    if (site->dataset->connection->lakehouse) {
        // A table without declared columns is most likely some notebook's to make.
        g_autofree char *below = g_build_filename(
            "Tables", g_ascii_strcasecmp(schema, "dbo") == 0 ? "" : schema, file, NULL);
        return declared || site->use->written
                   ? add_sample(work, site, below, &format_delimited, settings, err)
                   : WEFT_OK;
    }
    if (scaffold_has_type(site->dataset->connection->binding, "embedded")) {
        define_table(work, site, schema, table);
        return WEFT_OK;
    }
    g_autofree char *below = g_strconcat(schema, *schema ? "." : "", file, NULL);
    return site->use->written ? WEFT_OK
                              : add_sample(work, site, below, &format_delimited, settings, err);
}

// A name that a pattern matches.
static char *example_of(const char *pattern) {
    GString *name = g_string_new(pattern);
    g_string_replace(name, "**", "*", 0);
    g_string_replace(name, "*", "sample", 0);
    g_string_replace(name, "?", "1", 0);
    return g_string_free(name, FALSE);
}

static char *example_path(const storage_selection *wanted, const format_driver *format) {
    g_autofree char *any_file =
        g_strdup_printf("%s*.%.*s", wanted->prefix ? wanted->prefix : "",
                        (int)strcspn(format->extensions, " "), format->extensions);
    bool any_name =
        !wanted->file_pattern || !wanted->file_pattern[strspn(wanted->file_pattern, "*.")];
    g_autofree char *folder = example_of(wanted->folder_pattern);
    g_autofree char *file = example_of(any_name ? any_file : wanted->file_pattern);
    return g_build_filename(wanted->folder ? wanted->folder : "", folder,
                            wanted->file ? wanted->file : file, NULL);
}

static weft_status add_file(scaffold *work, const sample_site *site, const json_object *settings,
                            weft_error *err) {
    const workspace_dataset *dataset = site->dataset;
    g_auto(workspace_files) files = {0};
    g_auto(weft_error) left_to_the_run = {0};
    bool is_binary = strcmp(dataset->type, "Binary") == 0;
    const format_driver *format = is_binary ? &format_delimited : format_named(dataset->type);
    if (!format || json_member(dataset->properties, "compression") ||
        (format == &format_delimited && json_member(dataset->properties, "compressionCodec")) ||
        workspace_locate_files(site->project, dataset, settings, &files, &left_to_the_run) !=
            WEFT_OK) {
        return WEFT_OK;
    }
    g_autofree char *root = storage_address(files.store, "");
    const char *store = json_text(dataset->connection->binding, "path", "");
    if (!g_str_has_prefix(root, store) || files.selection.list_path) {
        return WEFT_OK;
    }
    g_autofree char *path = example_path(&files.selection, format);
    g_autofree char *below = g_build_filename(root + strlen(store), path, NULL);
    g_autoptr(json_object) plain = is_binary ? plain_csv_settings() : NULL;
    format = is_binary && format_of_file(path) ? format_of_file(path) : format;
    return add_sample(work, site, below, format, plain ? plain : dataset->properties, err);
}

static weft_status add_recording(scaffold *work, const sample_site *site, weft_error *err) {
    const workspace_connection *connection = site->dataset->connection;
    const char *folder = json_text(json_member(work->connections, connection->name), "path", "");
    g_autofree char *url = workspace_connection_url(
        connection, json_text(site->dataset->properties, "relativeUrl", NULL));
    // With any query, and without this one, which may hold a key.
    g_autofree char *pattern = g_strdup_printf("%.*s*", (int)strcspn(url, "?{"), url);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, pattern, -1);
    g_autofree char *path = g_strdup_printf("%s/sample-%.8s.json", folder, digest);
    g_autoptr(json_object) recording = json_object_new_object();
    json_object *request = scaffold_member(recording, "request", false);
    json_set_text(request, "method",
                  json_text(site->use->activity, "typeProperties.source.requestMethod", "GET"));
    json_set_text(request, "url", pattern);
    json_set(scaffold_member(recording, "response", false), "body", sample_rows(site->columns));
    g_autofree char *text = json_to_text(recording, JSON_INDENTED);
    return site->use->written ? WEFT_OK : scaffold_add_text(work, path, text, err);
}

// As a lakehouse is, and a new stand-in for a store until expose_store moves it.
static bool is_in_data_folder(const scaffold *work, const json_object *binding) {
    return !scaffold_has_type(binding, "outbox") &&
           g_str_has_prefix(json_text(binding, "path", ""), workspace_data_folder(work->project));
}

// Connections to one account share a folder, whose name the default path has already.
static char *store_folder(const json_object *binding) {
    g_autofree char *last = g_path_get_basename(json_text(binding, "path", "."));
    g_autofree char *name = scaffold_folder_name(last);
    return g_build_filename("samples", name, NULL);
}

static void assume_examples(check_scope *scope, const workspace_item *pipeline) {
    JSON_EACH_MEMBER (member, json_member(pipeline->definition, "parameters")) {
        const char *text = init_example_value(JSON_NAME(member), JSON_VALUE(member));
        g_autoptr(json_object) example = text ? json_object_new_string(text) : NULL;
        json_object *value = NULL;
        g_auto(weft_error) ignored = {0};
        if (example && expr_convert(example, json_text(JSON_VALUE(member), "type", ""), &value,
                                    &ignored) == WEFT_OK) {
            json_set(json_member(scope->values, "parameters"), JSON_NAME(member), value);
        }
    }
}

static weft_status add_dataset(scaffold *work, const check_dataset_use *use, weft_error *err) {
    const workspace *project = workspace_around(work->project, use->pipeline);
    g_auto(check_scope) scope = {0};
    check_scope_open(&scope, project, use->pipeline);
    assume_examples(&scope, use->pipeline);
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
    const json_object *entry = json_member(work->connections, connection->name);
    g_autofree char *folder = store_folder(connection->binding);
    g_autoptr(json_object) columns = sample_columns(
        dataset, json_path(use->activity, "typeProperties.translator.mappings"), use->written);
    sample_site site = {use, project, dataset, columns, folder};
    if (scaffold_has_type(entry, "replay")) {
        return add_recording(work, &site, err);
    }
    if (!is_in_data_folder(work, connection->binding) || !(connection->lakehouse || entry)) {
        return WEFT_OK;
    }
    return json_member(dataset->properties, "location") ? add_file(work, &site, settings, err)
                                                        : add_table(work, &site, err);
}

// Moves the stand-in of a connection from the data folder to samples/.
static void expose_store(scaffold *work, const check_dataset_use *use, json_object *entry) {
    g_auto(weft_error) ignored = {0};
    g_autoptr(json_object) binding = NULL;
    if (workspace_binding(workspace_around(work->project, use->pipeline), use->connection, &binding,
                          &ignored) == WEFT_OK &&
        is_in_data_folder(work, binding)) {
        g_autofree char *folder = store_folder(binding);
        json_set_text(entry, "path", folder);
    }
}

// A file that is only deleted, or only asked about, need not be there: often it must not.
static bool can_do_without(const json_object *activity) {
    JSON_EACH_ITEM (field, json_path(activity, "typeProperties.fieldList")) {
        g_autofree char *name = expr_to_text(field);
        if (g_ascii_strcasecmp(name, "exists") == 0) {
            return true;
        }
    }
    return strcmp(json_text(activity, "type", ""), "Delete") == 0;
}

static weft_status add_use(scaffold *work, const check_dataset_use *use, weft_error *err) {
    json_object *entry = use->connection ? json_member(work->connections, use->connection) : NULL;
    g_autofree char *dataset = json_to_text(use->reference, JSON_COMPACT);
    if (use->written) {
        g_hash_table_add(work->handled, g_steal_pointer(&dataset));
    } else if (can_do_without(use->activity) || (scaffold_has_type(entry, "folder") &&
                                                 g_hash_table_contains(work->handled, dataset))) {
        return WEFT_OK;
    } else if (entry && !scaffold_has_type(entry, "embedded")) {
        expose_store(work, use, entry);
    }
    return add_dataset(work, use, err);
}

weft_status scaffold_add_samples(scaffold *work, const GArray *uses, weft_error *err) {
    // Sinks first: what one activity writes needs no sample for another that reads it.
    for (int written = 1; written >= 0; written--) {
        for (guint i = 0; i < uses->len; i++) {
            const check_dataset_use *use = &g_array_index(uses, check_dataset_use, i);
            TRY(use->written == written ? add_use(work, use, err) : WEFT_OK);
        }
    }
    JSON_EACH_MEMBER (member, work->definitions) {
        TRY(scaffold_add_text(work, JSON_NAME(member), json_object_get_string(JSON_VALUE(member)),
                              err));
    }
    return WEFT_OK;
}
