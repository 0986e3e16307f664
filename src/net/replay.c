// Answers requests from a folder of recordings, and makes them.
//
// A recording is a JSON file {"request": {method, url, body}, "responses": [{status, headers,
// body}]}. Requests are compared with their credentials masked, as they were when recorded.
#include "base/secret.h"
#include "net/internal.h"

#include <string.h>

enum { LONGEST_SLUG = 60, HASH_DIGITS = 8 };

typedef struct {
    char *path;
    json_object *content;
    size_t times_used;
} recording;

static GMutex lock;         // Guards `folders` and all in it.
static GHashTable *folders; // A folder's path to its recordings, read once.

static void recording_free(void *data) {
    recording *item = data;
    g_free(item->path);
    json_object_put(item->content);
    g_free(item);
}

static recording *add_recording(GPtrArray *recordings, const char *path, json_object *content) {
    recording *item = g_new(recording, 1);
    *item = (recording){g_strdup(path), content, 0};
    g_ptr_array_add(recordings, item);
    return item;
}

static int compare_recordings(const void *left, const void *right) {
    return strcmp((*(recording *const *)left)->path, (*(recording *const *)right)->path);
}

static weft_status read_folder(const char *folder, GPtrArray *recordings, weft_error *err) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        if (!g_str_has_suffix(name, ".json")) {
            continue;
        }
        g_autofree char *path = g_build_filename(folder, name, NULL);
        json_object *content = NULL;
        TRY(json_parse_file(path, &content, err));
        add_recording(recordings, path, content);
        if (!json_text(content, "request.url", NULL) ||
            (!json_member(content, "response") && !json_count(json_member(content, "responses")))) {
            error_describe(err, WEFT_USAGE, "%s is not a recording", path);
            return error_hint(err, "one looks like {\"request\": {\"url\": \"/items\"}, "
                                   "\"response\": {\"status\": 200, \"body\": {}}}");
        }
    }
    g_ptr_array_sort(recordings, compare_recordings);
    return WEFT_OK;
}

static weft_status recordings_in(const char *folder, GPtrArray **out, weft_error *err) {
    if (!folders) {
        folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                        (GDestroyNotify)g_ptr_array_unref);
    }
    *out = g_hash_table_lookup(folders, folder);
    if (!*out) {
        g_autoptr(GPtrArray) recordings = g_ptr_array_new_with_free_func(recording_free);
        TRY(read_folder(folder, recordings, err));
        *out = g_steal_pointer(&recordings);
        g_hash_table_insert(folders, g_strdup(folder), *out);
    }
    return WEFT_OK;
}

void net_rewind_replays(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_clear_pointer(&folders, g_hash_table_unref);
}

static json_object *describe_request(const net_request *request) {
    json_object *described = json_object_new_object();
    g_autofree char *method = g_ascii_strup(request_method(request), -1);
    g_autofree char *address = net_display_url(request->url);
    json_set_text(described, "method", method);
    json_set_text(described, "url", address);
    describe_body(described, request->body, request->body_length, false);
    return described;
}

// 0 if the recording does not answer the request; more for a closer fit. Its address may be only a
// path, and may hold * for any text. It need not have a body.
static int fit_of(const json_object *recorded, const json_object *request) {
    const char *pattern = json_text(recorded, "url", "");
    const char *url = json_text(request, "url", "");
    const char *slashes = strstr(url, "://");
    if (pattern[0] == '/' && slashes) {
        url = slashes + 3 + strcspn(slashes + 3, "/");
    }
    const char *body_name = json_member(recorded, "body") ? "body" : "bodyBase64";
    json_object *body = json_member(recorded, body_name);
    if (g_ascii_strcasecmp(json_text(recorded, "method", "GET"),
                           json_text(request, "method", "")) != 0 ||
        (body && !json_object_equal(body, json_member(request, body_name)))) {
        return 0;
    }
    int closeness = g_str_equal(pattern, url) ? 3 : g_pattern_match_simple(pattern, url);
    return closeness > 0 ? closeness + (body != NULL) : 0;
}

static void play(recording *item, net_response *response) {
    const json_object *answers = json_member(item->content, "responses");
    size_t count = json_count(answers);
    const json_object *answer =
        count > 0 ? json_object_array_get_idx(answers, MIN(item->times_used, count - 1))
                  : json_member(item->content, "response");
    item->times_used++;
    *response = (net_response){(int)json_integer(answer, "status", 200), json_object_new_object()};
    JSON_EACH_MEMBER (header, json_member(answer, "headers")) {
        g_autofree char *value = value_text(JSON_VALUE(header));
        json_set_text(response->headers, JSON_NAME(header), value);
    }
    gsize length = 0;
    g_autofree guchar *bytes = g_base64_decode(json_text(answer, "bodyBase64", ""), &length);
    g_autofree char *text = value_text(json_member(answer, "body"));
    response->body = g_string_append_len(g_string_new(text), (char *)bytes, (gssize)length);
}

static weft_status replay(const char *folder, const json_object *request, net_response *response,
                          weft_error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    GPtrArray *recordings = NULL;
    TRY(recordings_in(folder, &recordings, err));
    recording *best = NULL;
    int best_fit = 0;
    for (guint i = 0; i < recordings->len; i++) {
        recording *item = recordings->pdata[i];
        int fit = fit_of(json_member(item->content, "request"), request);
        best = fit > best_fit ? item : best;
        best_fit = MAX(fit, best_fit);
    }
    if (!best) {
        error_describe(err, WEFT_FAILED, "no recording in %s answers %s %s%s", folder,
                       json_text(request, "method", ""), json_text(request, "url", ""),
                       json_member(request, "body") ? " with this body" : "");
        return error_hint(err, "to make one, run once with \"record\": true in the connection");
    }
    play(best, response);
    return WEFT_OK;
}

static char *path_for(const char *folder, const json_object *request) {
    g_autofree char *text = json_to_text(request, JSON_COMPACT);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    const char *url = json_text(request, "url", "");
    g_autofree char *address = g_strndup(url, strcspn(url, "?"));
    g_autofree char *last_name = g_path_get_basename(address);
    g_autofree char *slug = g_strconcat(json_text(request, "method", ""), "-", last_name, NULL);
    g_strcanon(slug, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.", '-');
    return g_strdup_printf("%s/%.*s-%.*s.json", folder, LONGEST_SLUG, slug, HASH_DIGITS, hash);
}

// Leaves out the headers that describe the bytes as they travelled, which masking changes.
static json_object *describe_response(const net_response *response, bool all_secret) {
    static const char *const stale[] = {"content-length", "content-encoding", "transfer-encoding",
                                        "content-md5",    "content-digest",   "repr-digest",
                                        "digest",         "accept-ranges",    "connection",
                                        "date",           "x-goog-hash",      NULL};
    g_autoptr(json_object) headers = json_object_new_object();
    JSON_EACH_MEMBER (header, response->headers) {
        g_autofree char *name = g_ascii_strdown(JSON_NAME(header), -1);
        if (!g_strv_contains(stale, name)) {
            json_set(headers, JSON_NAME(header), json_copy(JSON_VALUE(header)));
        }
    }
    json_object *described = json_object_new_object();
    json_set_integer(described, "status", response->status);
    json_set(described, "headers", json_without_credentials(headers, false));
    describe_body(described, response->body->str, response->body->len, all_secret);
    return described;
}

// The first answer of a run replaces what an earlier run recorded; later ones join it.
static weft_status record(const char *folder, const json_object *request, json_object *answer,
                          weft_error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    GPtrArray *recordings = NULL;
    TRY(recordings_in(folder, &recordings, err));
    g_autofree char *path = path_for(folder, request);
    recording *item = NULL;
    for (guint i = 0; i < recordings->len && !item; i++) {
        recording *candidate = recordings->pdata[i];
        item = g_str_equal(candidate->path, path) ? candidate : NULL;
    }
    item = item ? item : add_recording(recordings, path, json_object_new_object());
    if (item->times_used++ == 0 || !json_member(item->content, "responses")) {
        json_set(item->content, "request", json_copy(request));
        json_set(item->content, "responses", json_object_new_array());
    }
    json_object_array_add(json_member(item->content, "responses"), json_object_get(answer));
    g_autoptr(GString) text = g_string_new(NULL);
    json_write(text, item->content, JSON_INDENTED | JSON_MASKED);
    g_string_append_c(text, '\n');
    g_autoptr(GError) failure = NULL;
    g_mkdir_with_parents(folder, 0777);
    if (!g_file_set_contents(path, text->str, (gssize)text->len, &failure)) {
        return error_set(err, WEFT_IO, "cannot write a recording: %s", failure->message);
    }
    return WEFT_OK;
}

weft_status replay_send(const json_object *binding, const net_request *request, weft_task *task,
                        net_response *response, weft_error *err) {
    const char *folder = json_text(binding, "path", NULL);
    if (!folder) {
        return error_set(err, WEFT_USAGE, "a replay connection needs the \"path\" of its folder");
    }
    g_autoptr(json_object) described = describe_request(request);
    if (!json_flag(binding, "record", false)) {
        return replay(folder, described, response, err);
    }
    g_autoptr(net_transfer) transfer = NULL;
    TRY(http_open(binding, request, task, &transfer, err));
    TRY(net_collect(transfer, response, err));
    g_autoptr(json_object) answer = describe_response(response, request->secret_response);
    return record(folder, described, answer, err);
}
