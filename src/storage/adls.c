// ADLS Gen2 and OneLake, through their own interface, which has real folders. A file there can be
// seen from its first byte, so it is written under a hidden name and then renamed.
#include "storage/remote.h"

#include <inttypes.h>
#include <string.h>

static weft_status adls_stat(const storage_place *place, storage_entry *entry, weft_error *err) {
    bool is_container = !strchr(place->key, '/');
    g_auto(net_response) response = {0};
    remote_call call = {"HEAD", .query = is_container ? "resource=filesystem" : NULL};
    TRY(remote_do(place, &call, &response, err));
    remote_describe(&response, entry);
    entry->is_folder =
        is_container ||
        g_str_equal(json_text(response.headers, "x-ms-resource-type", ""), "directory");
    return WEFT_OK;
}

// Repeats a call while the answer has a continuation. Each answer's body goes to `pages`.
static weft_status call_to_the_end(const storage_place *place, remote_call call, GPtrArray *pages,
                                   weft_error *err) {
    const char *first_query = call.query;
    g_autofree char *continuation = NULL;
    do {
        g_autoptr(GString) query = g_string_new(first_query);
        remote_add_parameter(query, "continuation", continuation);
        call.query = query->str;
        g_auto(net_response) response = {0};
        TRY(remote_do(place, &call, &response, err));
        g_autofree char *previous = continuation;
        continuation = g_strdup(json_text(response.headers, "x-ms-continuation", ""));
        if (g_strcmp0(previous, continuation) == 0) {
            return error_set(err, WEFT_IO, "the answer for %s repeats a page", place->address);
        }
        g_ptr_array_add(pages, g_string_free(g_steal_pointer(&response.body), FALSE));
    } while (*continuation);
    return WEFT_OK;
}

// Skips as many names as the folder has: OneLake may spell them differently from the request.
static const char *path_below(const char *name, const char *folder) {
    for (const char *next = *folder ? folder : NULL; next && name; next = strchr(next + 1, '/')) {
        name = strchr(name, '/');
        name = name ? name + 1 : NULL;
    }
    return name;
}

static weft_status adls_list(const storage_place *place, storage_listing how, GPtrArray *entries,
                             weft_error *err) {
    g_autofree char *container = NULL;
    const char *folder = NULL;
    TRY(remote_split_key(place, &container, &folder, err));
    g_autoptr(GString) query = g_string_new("resource=filesystem");
    remote_add_parameter(query, "recursive", how & STORAGE_RECURSIVE ? "true" : "false");
    remote_add_parameter(query, "directory", *folder ? folder : NULL);
    g_autoptr(GPtrArray) pages = g_ptr_array_new_with_free_func(g_free);
    TRY(call_to_the_end(place, (remote_call){.key = container, .query = query->str}, pages, err));
    for (guint i = 0; i < pages->len; i++) {
        g_autoptr(json_object) page = NULL;
        TRY(json_parse(pages->pdata[i], strlen(pages->pdata[i]), place->address, &page, err));
        JSON_EACH_ITEM (item, json_member(page, "paths")) {
            const char *path = path_below(json_text(item, "name", ""), folder);
            if (!path) {
                return error_set(err, WEFT_NOT_FOUND, "%s is a file, not a folder", place->address);
            }
            storage_entry *entry = storage_entries_add(entries, g_strdup(path));
            entry->is_folder = json_flag(item, "isDirectory", false);
            entry->size = json_integer(item, "contentLength", 0);
            entry->modified = remote_parse_time(json_text(item, "lastModified", NULL));
        }
    }
    return WEFT_OK;
}

static weft_status adls_remove(const storage_place *place, weft_error *err) {
    if (!strchr(place->key, '/')) {
        return error_set(err, WEFT_UNSUPPORTED, "weft does not delete a whole container: %s",
                         place->address);
    }
    g_autoptr(GPtrArray) pages = g_ptr_array_new_with_free_func(g_free);
    return call_to_the_end(place, (remote_call){"DELETE", .query = "recursive=true"}, pages, err);
}

static weft_status create_hidden(remote_upload *upload, weft_error *err) {
    upload->id = storage_aside_path(upload->place.key);
    return remote_do(&upload->place, &(remote_call){"PUT", upload->id, "resource=file"}, NULL, err);
}

static weft_status append(const remote_upload *upload, remote_part *part, weft_error *err) {
    g_autofree char *query = g_strdup_printf("action=append&position=%" PRId64, part->offset);
    remote_call call = {"PATCH", upload->id, query, .body = part->bytes, .length = part->length};
    return remote_do(&upload->place, &call, NULL, err);
}

static weft_status flush_and_rename(const remote_upload *upload, storage_publishing how,
                                    weft_error *err) {
    g_autofree char *query =
        g_strdup_printf("action=flush&close=true&position=%" PRId64, upload->size);
    TRY(remote_do(&upload->place, &(remote_call){"PATCH", upload->id, query}, NULL, err));
    g_autoptr(json_object) headers = json_object_new_object();
    g_autofree char *source = azure_source(upload->place.backend, upload->id);
    json_set_text(headers, "x-ms-rename-source", source);
    return remote_commit(&upload->place, &(remote_call){"PUT"}, headers, how, err);
}

static weft_status delete_hidden(const remote_upload *upload, weft_error *err) {
    return remote_do(&upload->place, &(remote_call){"DELETE", upload->id}, NULL, err);
}

static weft_status adls_create_output(const storage_place *place, storage_output **out,
                                      G_GNUC_UNUSED weft_error *err) {
    static const upload_protocol protocol = {NULL, create_hidden, append, flush_and_rename,
                                             delete_hidden};
    *out = remote_create_output(place, &protocol);
    return WEFT_OK;
}

const storage_driver storage_adls = {
    .open = azure_open,
    .close = azure_close,
    .address = azure_address,
    .stat = adls_stat,
    .open_input = remote_open_input,
    .list = adls_list,
    .remove = adls_remove,
    .create_output = adls_create_output,
};
