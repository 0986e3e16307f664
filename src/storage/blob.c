// Azure Blob Storage. A large file goes up as blocks, which nobody sees until their list is put.
#include "storage/remote.h"

static const flat_dialect dialect = {
    .list_query = "restype=container&comp=list&include=metadata",
    .marker_parameter = "marker",
    .limit_parameter = "maxresults",
    .marker_element = "NextMarker",
    .file_element = "Blob",
    .folder_element = "BlobPrefix",
};

static weft_status blob_stat(const storage_place *place, storage_entry *entry, weft_error *err) {
    return flat_stat(&dialect, place, entry, err);
}

static weft_status blob_list(const storage_place *place, storage_listing how, GPtrArray *entries,
                             weft_error *err) {
    return flat_list(&dialect, place, how, entries, err);
}

static weft_status blob_remove(const storage_place *place, weft_error *err) {
    return flat_remove(&dialect, place, err);
}

// The service's Copy makes the container that it writes to, so this does too.
static weft_status make_container(const storage_place *place, weft_error *err) {
    g_autofree char *container = NULL;
    const char *path = NULL;
    TRY(remote_split_key(place, &container, &path, err));
    error_clear(err);
    remote_call call = {"PUT", container, "restype=container"};
    g_auto(net_response) response = {0};
    TRY(remote_send(place, &call, &response, err));
    return response.status == 409 ? WEFT_OK : remote_check(place, &call, &response, err);
}

static weft_status put_blob(const storage_place *place, const void *bytes, size_t length,
                            storage_publishing how, weft_error *err) {
    g_autoptr(json_object) headers = json_object_new_object();
    json_set_text(headers, "x-ms-blob-type", "BlockBlob");
    remote_call call = {"PUT", .body = bytes, .length = length};
    weft_status status = remote_commit(place, &call, headers, how, err);
    if (status != WEFT_NOT_FOUND) {
        return status;
    }
    TRY(make_container(place, err));
    return remote_commit(place, &call, headers, how, err);
}

// Block names are this upload's own, so that two writers of one blob cannot mix their blocks.
static weft_status begin_blocks(remote_upload *upload, G_GNUC_UNUSED weft_error *err) {
    upload->id = g_uuid_string_random();
    return WEFT_OK;
}

static weft_status put_block(const remote_upload *upload, remote_part *part, weft_error *err) {
    g_autofree char *name = g_strdup_printf("%s%012d", upload->id, part->number);
    part->name = g_base64_encode((guchar *)name, strlen(name));
    g_autoptr(GString) query = g_string_new("comp=block");
    remote_add_parameter(query, "blockid", part->name);
    remote_call call = {"PUT", .query = query->str, .body = part->bytes, .length = part->length};
    weft_status status = remote_do(&upload->place, &call, NULL, err);
    if (status != WEFT_NOT_FOUND) {
        return status;
    }
    TRY(make_container(&upload->place, err));
    return remote_do(&upload->place, &call, NULL, err);
}

static weft_status put_block_list(const remote_upload *upload, storage_publishing how,
                                  weft_error *err) {
    g_autoptr(GString) list = g_string_new("<?xml version=\"1.0\" encoding=\"utf-8\"?><BlockList>");
    for (guint i = 0; i < upload->parts->len; i++) {
        g_string_append_printf(list, "<Latest>%s</Latest>", (char *)upload->parts->pdata[i]);
    }
    g_string_append(list, "</BlockList>");
    g_autoptr(json_object) headers = json_object_new_object();
    remote_call call = {"PUT", .query = "comp=blocklist", .body = list->str, .length = list->len};
    return remote_commit(&upload->place, &call, headers, how, err);
}

static weft_status blob_create_output(const storage_place *place, storage_output **out,
                                      G_GNUC_UNUSED weft_error *err) {
    static const upload_protocol protocol = {put_blob, begin_blocks, put_block, put_block_list};
    *out = remote_create_output(place, &protocol);
    return WEFT_OK;
}

const storage_driver storage_blob = {
    .open = azure_open,
    .close = azure_close,
    .address = azure_address,
    .stat = blob_stat,
    .open_input = remote_open_input,
    .list = blob_list,
    .remove = blob_remove,
    .create_output = blob_create_output,
};
