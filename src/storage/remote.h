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
