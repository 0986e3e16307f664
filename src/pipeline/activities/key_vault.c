// Key Vault's stand-in, as activities meet it: in a Web call, and in a reference to a secret.
#include "pipeline/activities/request.h"

#include <string.h>

weft_status key_vault_answer(const web_request *request, json_object *output, weft_error *err) {
    const char *path = strcasestr(request->url, "/secrets/");
    const char *start = path ? path + strlen("/secrets/") : "";
    g_autofree char *name = g_strndup(start, strcspn(start, "/?"));
    if (!*name || g_ascii_strcasecmp(request->wire.method, "GET") != 0) {
        return error_set(err, WEFT_UNSUPPORTED,
                         "a \"secrets\" connection answers only GET /secrets/NAME");
    }
    g_autofree char *text = NULL;
    TRY(workspace_read_secret(request->binding, name, &text, err));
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
    if (g_ascii_strcasecmp(type, "AzureKeyVaultSecret") == 0) {
        return workspace_secret(project, json_text(value, "store.referenceName", ""),
                                json_text(value, "secretName", ""), out, err);
    }
    *out = expr_to_text(value);
    return WEFT_OK;
}
