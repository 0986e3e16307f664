// What the stores that speak HTTP share: calls that are signed and retried, pinned reads, digests,
// and uploads in parts.
#pragma once
#include "net/net.h"
#include "storage/driver.h"

typedef struct {
    const char *method; // NULL for GET.
    const char *key;    // NULL for the place's.
    const char *query;  // Escaped pairs joined by '&', or NULL.
    const json_object *headers;
    const void *body;
    size_t length;
    bool may_have_happened; // Set if an earlier attempt got no clear answer.
} remote_call;

// The first member of each such store's backend.
typedef struct remote_store remote_store;
struct remote_store {
    json_object *binding;
    // Gives the call's address, and adds to `headers` what the service demands.
    weft_status (*sign)(const remote_store *store, const remote_call *call, weft_task *task,
                        json_object *headers, char **url, weft_error *err);
    int attempts; // At a call, or at a download that is cut.
};

// Throttling, an expired token and lost connections are retried. Any other status is a success.
MUST_USE weft_status remote_open(const storage_place *place, remote_call *call, net_transfer **out,
                                 weft_error *err);
MUST_USE weft_status remote_send(const storage_place *place, remote_call *call,
                                 net_response *response, weft_error *err);
// Fails unless the status is 2xx, with what the service said.
MUST_USE weft_status remote_check(const storage_place *place, const remote_call *call,
                                  const net_response *response, weft_error *err);
// Sends and checks. `response` may be NULL.
MUST_USE weft_status remote_do(const storage_place *place, remote_call *call,
                               net_response *response, weft_error *err);
// Microseconds since 1970 for a time as HTTP or ISO 8601 writes it; 0 for anything else.
int64_t remote_parse_time(const char *text);
// Takes the size and the time from the headers of an answer to HEAD or GET.
void remote_describe(const net_response *response, storage_entry *entry);

MUST_USE weft_status remote_open_input(const storage_place *place, storage_input **out,
                                       weft_error *err);
// The same for a server that may be anything. `call` gives the method and the body.
MUST_USE weft_status remote_open_web_input(const storage_place *place, const remote_call *call,
                                           bool whole_only, storage_input **out, weft_error *err);

// A digest of a whole file that a server offered.
typedef struct remote_digest remote_digest;
// NULL if the headers offer none that weft knows.
remote_digest *remote_digest_new(const json_object *headers);
void remote_digest_add(remote_digest *digest, const void *bytes, size_t length);
MUST_USE weft_status remote_digest_verify(remote_digest *digest, const char *address,
                                          weft_error *err);
void remote_digest_free(remote_digest *digest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(remote_digest, remote_digest_free)

// A file on its way to a store, in parts.
typedef struct {
    storage_place place;
    char *id;         // What the store calls the upload; NULL until it has begun.
    GPtrArray *parts; // What it calls each part that has arrived.
    int64_t size;     // Of the parts.
} remote_upload;

typedef struct {
    int number; // From 1.
    int64_t offset;
    const void *bytes;
    size_t length;
    char *name; // For `put_part` to set.
} remote_part;

typedef struct {
    // Optional. A small file in one call.
    weft_status (*put_whole)(const storage_place *place, const void *bytes, size_t length,
                             storage_publishing how, weft_error *err);
    weft_status (*begin)(remote_upload *upload, weft_error *err);
    // Several run at once.
    weft_status (*put_part)(const remote_upload *upload, remote_part *part, weft_error *err);
    weft_status (*complete)(const remote_upload *upload, storage_publishing how, weft_error *err);
    // Optional, where the store forgets parts by itself.
    weft_status (*abandon)(const remote_upload *upload, weft_error *err);
} upload_protocol;

storage_output *remote_create_output(const storage_place *place, const upload_protocol *protocol);
// Makes the call that lets a file be seen, on the condition that `how` means. May add to `headers`.
MUST_USE weft_status remote_commit(const storage_place *place, remote_call *call,
                                   json_object *headers, storage_publishing how, weft_error *err);

// The text of the first XML element of that name, as far as its line goes; or NULL.
char *remote_element_text(const char *xml, const char *name);
// Appends name=value to a query, escaped, unless the value is NULL.
void remote_add_parameter(GString *query, const char *name, const char *value);
// A key as the path of a URL.
char *remote_escape_key(const char *key);
// The key in the path of `address`, after `container` if that is not empty.
MUST_USE weft_status remote_key_of(const char *address, const char *container, const char *path,
                                   char **key, weft_error *err);
// Fails unless the binding's "endpoint", if it has one, is a web address.
MUST_USE weft_status remote_check_endpoint(const json_object *binding, weft_error *err);
// Splits a key into its container or bucket, which the caller frees, and the path in that.
MUST_USE weft_status remote_split_key(const storage_place *place, char **container,
                                      const char **path, weft_error *err);
// Sorts texts that end with NULL.
void remote_sort_texts(char **texts);

// Blob Storage and S3 have no folders, only keys with slashes. They differ in these names.
typedef struct {
    const char *list_query;
    const char *marker_parameter;
    const char *limit_parameter;
    const char *marker_element;
    const char *file_element;
    const char *folder_element;
} flat_dialect;

MUST_USE weft_status flat_stat(const flat_dialect *dialect, const storage_place *place,
                               storage_entry *entry, weft_error *err);
MUST_USE weft_status flat_list(const flat_dialect *dialect, const storage_place *place,
                               storage_listing how, GPtrArray *entries, weft_error *err);
MUST_USE weft_status flat_remove(const flat_dialect *dialect, const storage_place *place,
                                 weft_error *err);

// The backend of both of Azure's interfaces.
MUST_USE weft_status azure_open(const char *address, const json_object *binding, void **backend,
                                char **root, weft_error *err);
void azure_close(void *backend);
char *azure_address(const void *backend, const char *key);
// How a request names another file of the account as its source.
char *azure_source(const void *backend, const char *key);
