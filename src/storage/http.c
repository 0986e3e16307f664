// A web server as a store that can only be read. Keys are URL text, and may end in a query.
#include "storage/remote.h"

#include <string.h>

typedef struct {
    remote_store remote;
    char *origin; // The address without its path. Its query goes with every request.
} web_server;

static weft_status http_sign(const remote_store *store, const remote_call *call,
                             G_GNUC_UNUSED weft_task *task, G_GNUC_UNUSED json_object *headers,
                             char **url, G_GNUC_UNUSED weft_error *err) {
    *url = net_join_url(((const web_server *)store)->origin, call->key);
    return WEFT_OK;
}

static weft_status http_open_store(const char *address, const json_object *binding, void **backend,
                                   char **root, G_GNUC_UNUSED weft_error *err) {
    const char *host = strstr(address, "://") + 3;
    const char *path = host + strcspn(host, "/?#");
    const char *query = path + strcspn(path, "?#");
    web_server *server = g_new(web_server, 1);
    // One attempt: the activity's own `retry` says whether to try again.
    server->remote = (remote_store){json_copy(binding), http_sign, .attempts = 1};
    server->origin = g_strdup_printf("%.*s%.*s", (int)(path - address), address,
                                     (int)strcspn(query, "#"), query);
    path += *path == '/';
    *root = g_strndup(path, (gsize)(query - path));
    *backend = server;
    return WEFT_OK;
}

static void http_close(void *backend) {
    web_server *server = backend;
    json_object_put(server->remote.binding);
    g_free(server->origin);
    g_free(server);
}

static char *http_address(const void *backend, const char *key) {
    g_autofree char *url = net_join_url(((const web_server *)backend)->origin, key);
    return net_display_url(url);
}

// By GET, which every server has and every signed address is signed for.
static weft_status http_stat(const storage_place *place, storage_entry *entry, weft_error *err) {
    remote_call call = {0};
    g_autoptr(net_transfer) transfer = NULL;
    TRY(remote_open(place, &call, &transfer, err));
    remote_describe(net_head(transfer), entry);
    return remote_check(place, &call, net_head(transfer), err);
}

static bool names_a_data_file(const char *key) {
    static const char *const page_endings[] = {".html", ".htm", ".xhtml", ".php", ".asp",
                                               ".aspx", ".jsp", ".cgi",   NULL};
    g_autofree char *path = g_ascii_strdown(key, (gssize)strcspn(key, "?"));
    const char *ending = strrchr(path, '.');
    return ending && g_ascii_isalpha(ending[1]) && !strchr(ending, '/') &&
           !g_strv_contains(page_endings, ending);
}

static weft_status http_open_input(const storage_place *place, storage_input **out,
                                   weft_error *err) {
    const json_object *binding = ((remote_store *)place->backend)->binding;
    const json_object *given = json_member(binding, "body");
    g_autofree char *body = given && !json_object_is_type(given, json_type_string)
                                ? json_to_text(given, JSON_COMPACT)
                                : g_strdup(json_text(binding, "body", ""));
    remote_call call = {json_text(binding, "method", "GET"), .body = body, .length = strlen(body)};
    bool whole_only = g_ascii_strcasecmp(call.method, "GET") != 0 || call.length > 0 ||
                      !g_str_equal(json_text(binding, "type", "http"), "http");
    g_autoptr(storage_input) input = NULL;
    TRY(remote_open_web_input(place, &call, whole_only, &input, err));
    if (names_a_data_file(place->key)) {
        TRY(storage_input_expect_data(input, err));
    }
    *out = g_steal_pointer(&input);
    return WEFT_OK;
}

const storage_driver storage_http = {
    .keys_are_urls = true,
    .open = http_open_store,
    .close = http_close,
    .address = http_address,
    .stat = http_stat,
    .open_input = http_open_input,
};
