// An Azure storage account or OneLake: its addresses, and requests signed with a key, a SAS or a
// token. Keys begin with the container.
#include "base/secret.h"
#include "storage/remote.h"

#include <string.h>

enum { ATTEMPTS = 6 };
static const char api_version[] = "2021-08-06";

typedef struct {
    remote_store remote;
    char *endpoint; // With the account's name at its end, for an emulator.
    char *account;
    char *sas;
    char *key;
} azure_account;

// A member of the binding, or else a setting of its connection string. The caller frees it.
static char *setting_of(const json_object *binding, const char *member, const char *setting) {
    if (json_text(binding, member, NULL)) {
        return g_strdup(json_text(binding, member, NULL));
    }
    g_auto(GStrv) pairs = g_strsplit(json_text(binding, "connectionString", ""), ";", -1);
    size_t length = strlen(setting);
    for (char **pair = pairs; *pair; pair++) {
        if (g_ascii_strncasecmp(g_strstrip(*pair), setting, length) == 0 &&
            (*pair)[length] == '=') {
            return g_strdup(*pair + length + 1);
        }
    }
    return NULL;
}

static void append_canonical_query(GString *text, const char *query) {
    g_auto(GStrv) pairs = g_strsplit(query ? query : "", "&", -1);
    remote_sort_texts(pairs);
    for (char **pair = pairs; *pair; pair++) {
        size_t length = strcspn(*pair, "=");
        g_autofree char *name = g_ascii_strdown(*pair, (gssize)length);
        g_autofree char *value = g_uri_unescape_string(*pair + length + 1, NULL);
        g_string_append_printf(text, "\n%s:%s", name, value);
    }
}

static void sign_with_key(const azure_account *account, const remote_call *call, const char *url,
                          json_object *headers) {
    static const char *const signed_headers[] = {
        "Content-MD5",   "Content-Type",        "Date", "If-Modified-Since", "If-Match",
        "If-None-Match", "If-Unmodified-Since", "Range"};
    g_autoptr(GString) text = g_string_new(call->method ? call->method : "GET");
    g_string_append(text, "\n\n\n"); // No Content-Encoding and no Content-Language.
    if (call->length > 0) {
        g_string_append_printf(text, "%zu", call->length);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(signed_headers); i++) {
        g_string_append_printf(text, "\n%s", json_text(headers, signed_headers[i], ""));
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    JSON_EACH_MEMBER (header, headers) {
        if (g_str_has_prefix(JSON_NAME(header), "x-ms-")) {
            g_ptr_array_add(names, (char *)JSON_NAME(header));
        }
    }
    g_ptr_array_add(names, NULL);
    remote_sort_texts((char **)names->pdata);
    for (char **name = (char **)names->pdata; *name; name++) {
        g_string_append_printf(text, "\n%s:%s", *name, json_text(headers, *name, ""));
    }
    g_string_append_printf(text, "\n/%s%s", account->account, strchr(strstr(url, "://") + 3, '/'));
    append_canonical_query(text, call->query);

    gsize key_length = 0;
    g_autofree guchar *key = g_base64_decode(account->key, &key_length);
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, key ? key : (guchar *)"", key_length);
    g_hmac_update(hmac, (guchar *)text->str, (gssize)text->len);
    guint8 sum[32];
    g_hmac_get_digest(hmac, sum, &(gsize){sizeof sum});
    g_autofree char *signature = g_base64_encode(sum, sizeof sum);
    g_autofree char *value = g_strdup_printf("SharedKey %s:%s", account->account, signature);
    json_set_text(headers, "Authorization", value);
}

static weft_status azure_sign(const remote_store *store, const remote_call *call, weft_task *task,
                              json_object *headers, char **url, weft_error *err) {
    const azure_account *account = (const azure_account *)store;
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *date = g_date_time_format(now, "%a, %d %b %Y %T GMT");
    json_set_text(headers, "x-ms-date", date);
    json_set_text(headers, "x-ms-version", api_version);
    g_autofree char *path = remote_escape_key(call->key);
    g_autoptr(GString) address = g_string_new(NULL);
    g_string_printf(address, "%s/%s", account->endpoint, path);

    g_autofree char *token = NULL;
    if (account->key) {
        sign_with_key(account, call, address->str, headers);
    } else if (net_signs_in(store->binding)) {
        TRY(net_token(store->binding, "https://storage.azure.com/.default", task, &token, err));
    } else {
        token = g_strdup(json_text(store->binding, "token", NULL));
    }
    if (token) {
        g_autofree char *value = g_strconcat("Bearer ", token, NULL);
        json_set_text(headers, "Authorization", value);
    }
    if (call->query) {
        g_string_append_printf(address, "?%s", call->query);
    }
    if (account->sas) {
        g_string_append_printf(address, "%c%s", call->query ? '&' : '?', account->sas);
    }
    *url = g_string_free(g_steal_pointer(&address), FALSE);
    return WEFT_OK;
}

char *storage_web_address(const char *address) {
    const char *scheme = g_uri_peek_scheme(address);
    const char *const hadoop_schemes[] = {"abfs", "abfss", "wasb", "wasbs", NULL};
    const char *container = strstr(address, "://");
    if (!scheme || !container || !g_strv_contains(hadoop_schemes, scheme)) {
        return g_strdup(address);
    }
    container += 3;
    int container_length = (int)strcspn(container, "@/");
    if (container[container_length] != '@') {
        return g_strdup(address);
    }
    const char *host = container + container_length + 1;
    int host_length = (int)strcspn(host, "/");
    g_autofree char *path = remote_escape_key(host + host_length);
    return g_strdup_printf("https://%.*s/%.*s%s", host_length, host, container_length, container,
                           path);
}

// az://container/path leaves the account to the binding.
static weft_status address_from_binding(const char *address, const json_object *binding, char **out,
                                        weft_error *err) {
    g_autofree char *endpoint = setting_of(binding, "endpoint", "BlobEndpoint");
    g_autofree char *account = setting_of(binding, "account", "AccountName");
    g_autofree char *suffix = setting_of(binding, "endpointSuffix", "EndpointSuffix");
    if (!endpoint && !account) {
        error_describe(err, WEFT_USAGE, "'%s' names no storage account", address);
        error_hint(err, "write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH, or give the "
                        "connection a \"url\" or a \"connectionString\"");
        return WEFT_USAGE;
    }
    g_autofree char *usual = g_strdup_printf("https://%s.blob.%s", account ? account : "",
                                             suffix ? suffix : "core.windows.net");
    g_autofree char *path = remote_escape_key(strstr(address, "://") + 3);
    *out = net_join_url(endpoint ? endpoint : usual, path);
    return strstr(*out, "://")
               ? WEFT_OK
               : error_set(err, WEFT_USAGE, "the connection string's BlobEndpoint is no address");
}

static void read_credentials(azure_account *account, const char *query) {
    const json_object *binding = account->remote.binding;
    g_autofree char *sas =
        *query ? g_strdup(query)
               : setting_of(binding, json_member(binding, "sas") ? "sas" : "sasToken",
                            "SharedAccessSignature");
    account->sas = sas ? g_strdup(sas + (*sas == '?')) : NULL;
    if (!sas) {
        account->key =
            setting_of(binding, json_member(binding, "key") ? "key" : "accountKey", "AccountKey");
    }
    secret_remember(account->key);
    const char *signature = sas ? strstr(sas, "sig=") : NULL;
    if (signature) {
        g_autofree char *value = g_strndup(signature + 4, strcspn(signature + 4, "&"));
        secret_remember(value);
    }
}

weft_status azure_open(const char *address, const json_object *binding, void **backend, char **root,
                       weft_error *err) {
    TRY(remote_check_endpoint(binding, err));
    g_autofree char *url = storage_web_address(address);
    if (g_ascii_strncasecmp(url, "http", strlen("http")) != 0) {
        g_clear_pointer(&url, g_free);
        TRY(address_from_binding(address, binding, &url, err));
    }
    const char *host = strstr(url, "://") + 3;
    const char *path = host + strcspn(host, "/?");
    const char *query = path + strcspn(path, "?");
    // An emulator has no host name for each account, so the path begins with the account.
    g_autofree char *host_name = g_strndup(host, strcspn(host, ":/?"));
    bool is_emulator = g_hostname_is_ip_address(host_name) || !strchr(host_name, '.');
    const char *name = is_emulator ? path + (*path == '/') : host;
    g_autofree char *own_name = g_strndup(name, strcspn(name, is_emulator ? "/?" : "."));
    path = is_emulator ? name + strlen(own_name) : path;
    g_autofree char *below = g_strndup(path, (gsize)(query - path));
    TRY(remote_key_of(url, "", below, root, err));

    azure_account *account = g_new0(azure_account, 1);
    account->remote = (remote_store){json_copy(binding), azure_sign, ATTEMPTS};
    // A private endpoint or an emulator may stand behind the account's usual address.
    const char *endpoint = json_text(binding, "endpoint", NULL);
    account->endpoint =
        endpoint ? g_strndup(endpoint, strlen(endpoint) - g_str_has_suffix(endpoint, "/"))
                 : g_strndup(url, (gsize)(path - url));
    account->account = setting_of(binding, "account", "AccountName");
    account->account = account->account ? account->account : g_steal_pointer(&own_name);
    read_credentials(account, query);
    *backend = account;
    return WEFT_OK;
}

void azure_close(void *backend) {
    azure_account *account = backend;
    json_object_put(account->remote.binding);
    g_free(account->endpoint);
    g_free(account->account);
    g_free(account->sas);
    g_free(account->key);
    g_free(account);
}

char *azure_address(const void *backend, const char *key) {
    g_autofree char *path = g_uri_escape_string(key, "/=", TRUE);
    return storage_join(((const azure_account *)backend)->endpoint, path);
}

char *azure_source(const void *backend, const char *key) {
    const azure_account *account = backend;
    g_autofree char *path = remote_escape_key(key);
    return g_strconcat("/", path, account->sas ? "?" : NULL, account->sas, NULL);
}
