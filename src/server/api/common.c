// What the handlers share.
#include "base/secret.h"
#include "check/check.h"
#include "pipeline/pipeline.h"
#include "server/route.h"

#include <string.h>

const char *api_argument(const api_call *call, const char *name) {
    return json_text(call->arguments, name, NULL);
}

void api_answer_list(api_call *call, json_object *list) {
    call->answer = json_object_new_object();
    json_set(call->answer, "value", list);
}

void api_answer_text(api_call *call, GString *text) {
    call->content = g_string_free_to_bytes(text);
}

char *api_item_id(const workspace_item *item) {
    // Fabric writes all zeros for an item that it has yet to give an id.
    if (item->id && item->id[strspn(item->id, "0-")]) {
        return g_strdup(item->id);
    }
    g_autofree char *name = g_strconcat(item->type, "/", item->name, NULL);
    return run_derive_id(item->file, name);
}

weft_status api_find_item(api_call *call, const char *type, const char *reference,
                          const workspace_item **out, weft_error *err) {
    const GPtrArray *items = workspace_items(call->project);
    *out = NULL;
    weft_status status = workspace_find(call->project, type, reference, NULL, out, err);
    for (guint i = 0; !*out && g_uuid_string_is_valid(reference) && i < items->len; i++) {
        const workspace_item *item = items->pdata[i];
        g_autofree char *id = api_item_id(item);
        if (g_ascii_strcasecmp(id, reference) == 0 && (!type || strcmp(type, item->type) == 0)) {
            *out = item;
        }
    }
    if (*out) {
        error_clear(err);
        return WEFT_OK;
    }
    call->error_code = status == WEFT_NOT_FOUND ? "ItemNotFound" : NULL;
    return err->code = status == WEFT_NOT_FOUND ? WEFT_NOT_FOUND : WEFT_CONFLICT;
}

weft_status api_find_run(api_call *call, json_object **out, weft_error *err) {
    TRY(history_get_run(call->store, api_argument(call, "runId"), out, err));
    return *out ? WEFT_OK
                : error_set(err, WEFT_NOT_FOUND, "no run has the id '%s'",
                            api_argument(call, "runId"));
}

weft_status api_submit(api_call *call, queue_request *request, json_object **run, weft_error *err) {
    if (request->rerun_of) {
        TRY(api_find_item(call, NULL, json_text(request->rerun_of, "file", ""), &request->item,
                          err));
    }
    if (!workspace_is_runnable(request->item)) {
        call->error_code = "InvalidJobType";
        return error_set(err, WEFT_UNSUPPORTED, "'%s' is a %s, which cannot be run",
                         request->item->name, request->item->type);
    }
    return queue_submit(call->queue, request, run, err);
}

void api_where_time(history_search *search, history_field field, history_test test,
                    const json_object *holder, const char *name) {
    int64_t time = 0;
    if (instant_parse(json_text(holder, name, ""), NULL, &time)) {
        history_where_number(search, field, test, time);
    }
}

void api_resume(history_search *search, const char *token) {
    if (token) {
        search->newest = g_ascii_strtoll(token, NULL, 10);
        search->offset = g_ascii_strtoll(strchr(token, '-') + 1, NULL, 10);
    }
}

char *api_continuation(const history_search *search) {
    return search->has_more ? g_strdup_printf("%" PRId64 "-%" PRId64, search->newest,
                                              search->offset + search->limit)
                            : NULL;
}

// Where a definition says that a value is secure, it is hidden whatever it looks like.
static void hide_secure_strings(json_object *value) {
    static const char *const members[] = {"value", "defaultValue"};
    bool is_secure = g_ascii_strcasecmp(json_text(value, "type", ""), "SecureString") == 0;
    for (size_t i = 0; is_secure && i < ARRAY_LENGTH(members); i++) {
        const json_object *secret = json_member(value, members[i]);
        if (secret && !expr_is_dynamic(secret)) {
            json_set_text(value, members[i], SECRET_MASK);
        }
    }
    JSON_EACH_ITEM (item, value) {
        hide_secure_strings(item);
    }
    JSON_EACH_MEMBER (member, value) {
        hide_secure_strings(JSON_VALUE(member));
    }
}

json_object *api_without_secrets(const json_object *definition) {
    check_remember_secrets(definition);
    g_autofree char *text = json_to_text(definition, JSON_MASKED);
    json_object *copy = NULL;
    g_auto(weft_error) ignored = {0};
    if (json_parse(text, strlen(text), NULL, &copy, &ignored) == WEFT_OK) {
        hide_secure_strings(copy);
    }
    return copy;
}
