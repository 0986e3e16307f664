// Definitions that are read when they are used: queries, notebooks and value sets.
#include "base/utf8.h"
#include "workspace/internal.h"

static void pin_file(item_catalog *catalog, const char *folder, const char *file) {
    g_autofree char *path = g_canonicalize_filename(file, folder);
    char *text = NULL;
    g_auto(weft_error) ignored = {0}; // Whoever needs the file meets it again.
    if (text_read_file(path, &text, &ignored) == WEFT_OK) {
        g_hash_table_insert(catalog->pinned, g_steal_pointer(&path), text);
    }
}

void workspace_pin(workspace *project) {
    static const char *const types[] = {"Dataflow", "Query", "Notebook", "SqlScript", NULL};
    item_catalog *catalog = project->catalog;
    const GPtrArray *items = workspace_items(project);
    for (guint i = 0; i < items->len; i++) {
        const workspace_item *item = items->pdata[i];
        if (g_strv_contains(types, item->type) && !g_str_has_suffix(item->file, ".json")) {
            pin_file(catalog, catalog->folder, item->file);
        } else if (item->folder && g_str_equal(item->type, "VariableLibrary")) {
            g_autofree char *folder = g_build_filename(item->folder, "valueSets", NULL);
            g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
            for (const char *file = NULL; listing && (file = g_dir_read_name(listing));) {
                pin_file(catalog, folder, file);
            }
        }
    }
}

weft_status workspace_read_text(const workspace *project, const char *path, char **out,
                                weft_error *err) {
    *out = g_strdup(g_hash_table_lookup(project->catalog->pinned, path));
    return *out ? WEFT_OK : text_read_file(path, out, err);
}
