// The outbox, and how a request is written down there or in a recording without its credentials.
#include "base/secret.h"
#include "net/internal.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

// An API that is asked to log in answers with a "token"; one that pages has longer names for it.
static bool is_sensitive_member(const char *name) {
    return secret_is_credential_name(name) || g_ascii_strcasecmp(name, "token") == 0 ||
           g_ascii_strcasecmp(name, "secret") == 0;
}

json_object *json_without_credentials(const json_object *value, bool all_secret) {
    if (json_object_is_type(value, json_type_string) || json_is_secret(value)) {
        g_autofree char *text = value_text(value);
        g_autofree char *masked = strstr(text, "://") && strchr(text, '?') && !strchr(text, ' ')
                                      ? net_display_url(text)
                                      : secret_mask(text);
        return json_object_new_string(all_secret || json_is_secret(value) ? SECRET_MASK : masked);
    }
    if (json_object_is_type(value, json_type_array)) {
        json_object *items = json_object_new_array();
        JSON_EACH_ITEM (item, value) {
            json_object_array_add(items, json_without_credentials(item, all_secret));
        }
        return items;
    }
    if (!json_object_is_type(value, json_type_object)) {
        return json_copy(value);
    }
    json_object *members = json_object_new_object();
    JSON_EACH_MEMBER (member, value) {
        bool is_secret = all_secret || is_sensitive_member(JSON_NAME(member));
        json_set(members, JSON_NAME(member),
                 json_without_credentials(JSON_VALUE(member), is_secret));
    }
    return members;
}

void describe_body(json_object *holder, const void *bytes, size_t length, bool all_secret) {
    if (length == 0) {
        return;
    }
    g_auto(weft_error) not_json = {0};
    g_autoptr(json_object) value = NULL;
    if (json_parse(bytes, length, "", &value, &not_json) == WEFT_OK &&
        (json_object_is_type(value, json_type_object) ||
         json_object_is_type(value, json_type_array))) {
        json_set(holder, "body", json_without_credentials(value, all_secret));
    } else if (all_secret) {
        json_set_text(holder, "body", SECRET_MASK);
    } else if (g_utf8_validate_len(bytes, length, NULL)) {
        g_autofree char *text = g_strndup(bytes, length);
        g_autofree char *masked = secret_mask(text);
        json_set_text(holder, "body", masked);
    } else {
        g_autofree char *encoded = g_base64_encode(bytes, length);
        json_set_text(holder, "bodyBase64", encoded);
    }
}

weft_status net_append_to_outbox(const json_object *binding, const json_object *entry,
                                 weft_error *err) {
    const char *path = json_text(binding, "path", NULL);
    if (!path) {
        return error_set(err, WEFT_USAGE, "the outbox has no \"path\"");
    }
    g_autoptr(json_object) masked = json_without_credentials(entry, false);
    g_autoptr(GString) line = g_string_new(NULL);
    json_write(line, masked, JSON_MASKED);
    g_string_append_c(line, '\n');
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    // One appending write, so that the lines of parallel runs never mix.
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    weft_status status = file >= 0 && write(file, line->str, line->len) == (ssize_t)line->len
                             ? WEFT_OK
                             : error_from_errno(err, "cannot write to %s", path);
    if (file >= 0) {
        close(file);
    }
    return status;
}

weft_status outbox_send(const json_object *binding, const net_request *request,
                        net_response *response, weft_error *err) {
    g_autoptr(json_object) entry = json_object_new_object();
    g_autofree char *address = net_display_url(request->url);
    json_set_text(entry, "method", request_method(request));
    json_set_text(entry, "url", address);
    json_set(entry, "headers", json_copy(request->headers));
    describe_body(entry, request->body, request->body_length, false);
    TRY(net_append_to_outbox(binding, entry, err));
    *response = (net_response){200, json_object_new_object(), g_string_new("{}")};
    json_set_text(response->headers, "Content-Type", "application/json");
    return WEFT_OK;
}
