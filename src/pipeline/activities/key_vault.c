// Key Vault's stand-in: a `secrets` binding, whose `values` map names to secrets.
#include "pipeline/activities/request.h"

#include <string.h>

#define VAULT_TYPE "AzureKeyVault"

static char *host_of(const char *url) {
    char *host = NULL;
    g_uri_split(url, G_URI_FLAGS_ENCODED, NULL, NULL, &host, NULL, NULL, NULL, NULL, NULL);
    return host ? host : g_strdup("");
}

bool key_vault_owns(const char *url) {
    g_autofree char *host = host_of(url);
    return strcasestr(host, ".vault.azure.") || strcasestr(host, ".vault.usgovcloudapi.");
}

weft_status key_vault_binding(const workspace *project, const char *url, json_object **out,
                              weft_error *err) {
    const GPtrArray *items = workspace_items(project);
    g_autofree char *host = host_of(url);
    *out = NULL;
    for (guint i = 0; !*out && i < items->len; i++) {
        const workspace_item *item = items->pdata[i];
        if (strcmp(json_text(item->definition, "type", ""), VAULT_TYPE) != 0) {
            continue;
        }
        g_autofree char *own = host_of(json_text(item->definition, "typeProperties.baseUrl", ""));
        if (g_ascii_strcasecmp(own, host) == 0) {
            TRY(workspace_binding(project, item->name, out, err));
        }
    }
    return *out ? WEFT_OK : workspace_binding(project, VAULT_TYPE, out, err);
}

static weft_status find_secret(const json_object *binding, const char *name,
                               const json_object **out, weft_error *err) {
    *out = json_member(json_member(binding, "values"), name);
    if (!*out) {
        error_describe(err, WEFT_UNBOUND, "the vault's stand-in has no secret named '%s'", name);
        return error_hint(err, "add to its \"values\" in weft.json: \"%s\": \"${env:NAME}\"", name);
    }
    return WEFT_OK;
}

weft_status key_vault_answer(const web_request *request, json_object *output, weft_error *err) {
    const char *path = strcasestr(request->url, "/secrets/");
    const char *start = path ? path + strlen("/secrets/") : "";
    g_autofree char *name = g_strndup(start, strcspn(start, "/?"));
    if (!*name || g_ascii_strcasecmp(request->wire.method, "GET") != 0) {
        return error_set(err, WEFT_UNSUPPORTED,
                         "a \"secrets\" connection answers only GET /secrets/NAME");
    }
    const json_object *secret = NULL;
    TRY(find_secret(request->binding, name, &secret, err));
    g_autofree char *text = expr_to_text(secret);
    g_autofree char *id = g_strndup(request->url, strcspn(request->url, "?"));
    json_set_text(output, "value", text);
    json_mark_secret(json_member(output, "value"));
    json_set_text(output, "id", id);
    json_set(output, "attributes", json_tokener_parse("{\"enabled\": true}"));
    return WEFT_OK;
}

weft_status key_vault_reveal(const workspace *project, const json_object *value, char **out,
                             weft_error *err) {
    const char *type = json_text(value, "type", "");
    if (g_ascii_strcasecmp(type, "SecureString") == 0) {
        value = json_member(value, "value");
    }
    g_autoptr(json_object) binding = NULL;
    if (g_ascii_strcasecmp(type, "AzureKeyVaultSecret") == 0) {
        workspace_connection vault = {.name = (char *)json_text(value, "store.referenceName", ""),
                                      .service_type = VAULT_TYPE};
        TRY(workspace_binding(project, vault.name, &binding, err));
        TRY(binding ? WEFT_OK : workspace_binding(project, VAULT_TYPE, &binding, err));
        vault.binding = binding;
        TRY(workspace_require_binding(&vault, err));
        TRY(find_secret(binding, json_text(value, "secretName", ""), &value, err));
    }
    *out = expr_to_text(value);
    return WEFT_OK;
}
