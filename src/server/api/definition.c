// An item's definition as Fabric gives it out: its files, in base64.
#include "base/secret.h"
#include "server/route.h"

#include <string.h>

enum { LARGEST_DEFINITION = 32 * 1024 * 1024 };

// A file that holds no secret keeps its very bytes. One that is not text is given as it is.
static GBytes *without_secrets(GBytes *file) {
    size_t length = 0;
    const char *bytes = g_bytes_get_data(file, &length);
    g_autofree char *wide = NULL;
    if (length >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0)) {
        bytes = wide = g_convert(bytes, (gssize)length, "UTF-8", "UTF-16", NULL, &length, NULL);
    }
    if (!bytes || memchr(bytes, '\0', length)) {
        return g_bytes_ref(file);
    }
    g_autoptr(json_object) parsed = NULL;
    g_auto(weft_error) ignored = {0};
    g_autofree char *text = g_strndup(bytes, length);
    g_autofree char *masked = NULL;
    if (json_parse(text, length, NULL, &parsed, &ignored) == WEFT_OK) {
        g_autoptr(json_object) clean = api_without_secrets(parsed);
        masked =
            json_object_equal(parsed, clean) ? g_strdup(text) : json_to_text(clean, JSON_INDENTED);
    } else {
        masked = secret_mask(text);
    }
    return strcmp(masked, text) == 0 ? g_bytes_ref(file) : g_bytes_new(masked, strlen(masked));
}

static void add_part(json_object *parts, const char *path, GBytes *file) {
    g_autoptr(GBytes) clean = without_secrets(file);
    g_autofree char *payload =
        g_base64_encode(g_bytes_get_data(clean, NULL), g_bytes_get_size(clean));
    g_autofree char *name = g_utf8_make_valid(path, -1);
    json_object *part = json_object_new_object();
    json_set_text(part, "path", name);
    json_set_text(part, "payload", payload);
    json_set_text(part, "payloadType", "InlineBase64");
    json_object_array_add(parts, part);
}

// Of hidden files only Fabric's own belong to a definition: others may be a .env or a .git.
static bool is_part(const storage_entry *entry) {
    bool is_hidden = *entry->path == '.' || strstr(entry->path, "/.");
    return !entry->is_folder && !entry->is_link && !g_str_has_suffix(entry->path, "weft.json") &&
           (!is_hidden ||
            g_strv_contains((const char *[]){".platform", ".schedules", NULL}, entry->path));
}

static weft_status add_files(const api_call *call, const workspace_item *item, json_object *parts,
                             weft_error *err) {
    g_autoptr(storage) folder = NULL;
    g_autoptr(GPtrArray) entries = NULL;
    TRY(storage_open(item->folder, NULL, &folder, err));
    TRY(storage_list(folder, "", STORAGE_RECURSIVE, call->task, &entries, err));
    g_autofree char *data = g_strconcat(workspace_data_folder(call->project), "/", NULL);
    int64_t size = 0;
    for (guint i = 0; i < entries->len; i++) {
        const storage_entry *entry = entries->pdata[i];
        g_autofree char *path = storage_address(folder, entry->path);
        g_autoptr(GBytes) file = NULL;
        if (!is_part(entry) || g_str_has_prefix(path, data) ||
            strcmp(path, workspace_config_file(call->project)) == 0) {
            continue;
        }
        if ((size += entry->size) > LARGEST_DEFINITION) {
            return error_set(err, WEFT_CONFLICT, "the files of '%s' have more than %d bytes",
                             item->name, LARGEST_DEFINITION);
        }
        TRY(storage_get(folder, entry->path, call->task, &file, err));
        add_part(parts, entry->path, file);
    }
    return WEFT_OK;
}

weft_status api_definition_parts(const api_call *call, const workspace_item *item,
                                 json_object **out, weft_error *err) {
    g_autoptr(json_object) parts = json_object_new_array();
    if (item->folder) {
        TRY(add_files(call, item, parts, err));
    } else if (item->definition) {
        g_autoptr(json_object) content = json_object_new_object();
        json_set_text(content, "name", item->name);
        json_set(content, "properties", json_copy(item->definition));
        char *text = json_to_text(content, JSON_INDENTED);
        g_autoptr(GBytes) file = g_bytes_new_take(text, strlen(text));
        add_part(parts,
                 strcmp(item->type, "DataPipeline") == 0 ? "pipeline-content.json" : "content.json",
                 file);
    }
    *out = g_steal_pointer(&parts);
    return WEFT_OK;
}
