// Tells people that a triggered run has failed. A notice is stored with the end of its firing, and
// tried until it is delivered, so it comes at least once.
#include "net/net.h"
#include "queue/internal.h"

#include <string.h>

enum { MOST_TRIES = 12, MOST_AT_ONCE = 4, LARGEST_ANSWER = 1024 * 1024 };
#define FIRST_RETRY (5 * G_TIME_SPAN_SECOND)

static weft_status check_entry(const workspace *project, const json_object *entry,
                               weft_error *err) {
    static const char *const keys[] = {"connection", "url", "to", "from", "items", NULL};
    JSON_EACH_MEMBER (member, entry) {
        if (!g_strv_contains(keys, JSON_NAME(member))) {
            error_describe(err, WEFT_USAGE, "unknown key \"%s\"", JSON_NAME(member));
            return error_hint(err, "the keys are connection, url, to, from and items");
        }
    }
    const char *name = json_text(entry, "connection", NULL);
    if (!name == !json_text(entry, "url", NULL)) {
        return error_set(err, WEFT_USAGE, "it needs either \"connection\" or \"url\"");
    }
    const json_object *binding =
        name ? json_member(workspace_setting(project, "connections"), name) : NULL;
    const char *type = json_text(binding, "type", "");
    if (name && !g_strv_contains((const char *[]){"smtp", "http", "outbox", NULL}, type)) {
        return error_set(err, WEFT_USAGE, "'%s' is not an smtp, http or outbox connection", name);
    }
    if (strcmp(type, "smtp") == 0 && !json_member(entry, "to") && !json_member(binding, "to")) {
        return error_set(err, WEFT_USAGE, "a mail needs \"to\"");
    }
    const json_object *items = json_member(entry, "items");
    if (items && !json_object_is_type(items, json_type_array)) {
        return error_set(err, WEFT_USAGE, "\"items\" must be a list of names");
    }
    return WEFT_OK;
}

weft_status notices_check(const workspace *project, weft_error *err) {
    JSON_EACH_ITEM (entry, workspace_setting(project, "notices")) {
        if (check_entry(project, entry, err) != WEFT_OK) {
            return error_context(err, "in entry %zu of \"notices\"", entry_index + 1);
        }
    }
    return WEFT_OK;
}

static bool concerns(const json_object *entry, const json_object *run) {
    JSON_EACH_ITEM (item, json_member(entry, "items")) {
        g_autofree char *text = expr_to_text(item);
        g_autofree char *pattern = g_utf8_casefold(text, -1);
        g_autofree char *name = g_utf8_casefold(json_text(run, "item", ""), -1);
        if (g_pattern_match_simple(pattern, name)) {
            return true;
        }
    }
    return !json_member(entry, "items");
}

weft_status notices_add(run_queue *queue, const json_object *run, weft_error *err) {
    JSON_EACH_ITEM (entry, workspace_setting(queue->snapshot->project, "notices")) {
        if (concerns(entry, run)) {
            TRY(sqlite_run(&queue->state,
                           SQLITE("INSERT INTO notices (run_id, entry, tries, due)"
                                  " VALUES (?, ?, 0, ?)",
                                  AS_TEXT(json_text(run, "runId", "")),
                                  AS_NUMBER((int64_t)entry_index), AS_NUMBER(queue->now)),
                           err));
        }
    }
    return WEFT_OK;
}

static bool is_under_way(const run_queue *queue, int64_t number, int *count) {
    bool found = false;
    *count = 0;
    for (guint i = 0; i < queue->children->len; i++) {
        const queue_child *child = queue->children->pdata[i];
        *count += !child->run_id;
        found |= !child->run_id && child->number == number;
    }
    return found;
}

weft_status notices_start(run_queue *queue, weft_error *err) {
    g_autoptr(json_object) notices = NULL;
    TRY(sqlite_rows(&queue->state,
                    SQLITE("SELECT * FROM notices ORDER BY due LIMIT ?", AS_NUMBER(MOST_AT_ONCE)),
                    &notices, err));
    JSON_EACH_ITEM (notice, notices) {
        int64_t number = json_integer(notice, "number", 0);
        int count = 0;
        if (json_integer(notice, "due", 0) > queue->now) {
            queue_expect(queue, queue->mode.backfills_only ? CALENDAR_NEVER
                                                           : json_integer(notice, "due", 0));
        } else if (!is_under_way(queue, number, &count) && count < MOST_AT_ONCE) {
            g_autoptr(json_object) order = json_object_new_object();
            json_set_text(order, "runId", json_text(notice, "run_id", ""));
            json_set_integer(order, "notice", json_integer(notice, "entry", 0));
            pid_t process = 0;
            TRY(worker_start(queue, order, &process, err));
            worker_add(queue, process, number);
        }
    }
    return WEFT_OK;
}

// The pause doubles, so the tries span some three hours.
weft_status notices_conclude(run_queue *queue, const queue_child *child, weft_error *err) {
    g_autoptr(json_object) notice = NULL;
    queue->moved = true;
    TRY(sqlite_row(&queue->state,
                   SQLITE("UPDATE notices SET due = ? + (? << tries), tries = tries + 1"
                          " WHERE number = ? RETURNING tries, run_id",
                          AS_NUMBER(queue->now), AS_NUMBER(FIRST_RETRY), AS_NUMBER(child->number)),
                   &notice, err));
    if (!child->succeeded && json_integer(notice, "tries", 0) < MOST_TRIES) {
        return WEFT_OK;
    }
    if (!child->succeeded) {
        task_warn(queue->task, "gave up on the notice that run %s failed",
                  json_text(notice, "run_id", ""));
    }
    return sqlite_run(&queue->state,
                      SQLITE("DELETE FROM notices WHERE number = ?", AS_NUMBER(child->number)),
                      err);
}

// `text` is what the incoming webhooks of Teams and Slack show.
static json_object *compose(const workspace *project, const json_object *run) {
    const char *item = json_text(run, "item", "");
    const char *id = json_text(run, "runId", "");
    const char *name = json_text(run, "trigger.TriggerName", "");
    g_autofree char *subject = g_strdup_printf("%s: %s failed", workspace_name(project), item);
    g_autofree char *text = g_strdup_printf(
        "%s failed. The trigger '%s' started it at %.19sZ.\n\n%s\n\n"
        "weft runs %s shows each attempt; weft rerun %.8s does again what failed.\n",
        item, name, json_text(run, "startedAt", ""), json_text(run, "error.message", ""), id, id);
    json_object *notice = json_object_new_object();
    json_set_text(notice, "subject", subject);
    json_set_text(notice, "text", text);
    json_set_text(notice, "workspace", workspace_name(project));
    json_set_text(notice, "trigger", name);
    json_set(notice, "occasion", json_copy(json_path(run, "trigger.TriggerOccasion")));
    static const char *const members[] = {"runId", "item", "status", "startedAt", "error"};
    for (size_t i = 0; i < ARRAY_LENGTH(members); i++) {
        json_set(notice, members[i], json_copy(json_member(run, members[i])));
    }
    return notice;
}

static weft_status mail(const json_object *binding, const json_object *entry,
                        const json_object *notice, weft_task *task, weft_error *err) {
    g_autoptr(json_object) message = json_object_new_object();
    json_set(message, "to",
             json_copy(json_member(json_member(entry, "to") ? entry : binding, "to")));
    json_set(message, "from", json_copy(json_member(entry, "from")));
    json_set_text(message, "subject", json_text(notice, "subject", ""));
    json_set_text(message, "body", json_text(notice, "text", ""));
    json_set_flag(message, "html", false);
    return net_send_mail(binding, message, task, err);
}

static weft_status post(const workspace *project, const json_object *binding, const char *written,
                        const json_object *notice, weft_task *task, weft_error *err) {
    g_autofree char *expanded = NULL;
    g_autofree char *url = NULL;
    TRY(workspace_resolve_path(project, written, false, &expanded, err));
    TRY(workspace_route(project, expanded, &url, err));
    g_autofree char *body = json_to_text(notice, JSON_MASKED);
    g_autoptr(json_object) headers = json_object_new_object();
    json_set_text(headers, "Content-Type", "application/json");
    net_request request = {"POST", url, headers, body, strlen(body), LARGEST_ANSWER};
    g_auto(net_response) response = {0};
    TRY(net_send(binding, &request, task, &response, err));
    return net_expect_success(&request, &response, err);
}

weft_status notices_send(const workspace *project, const json_object *run, size_t entry,
                         weft_task *task, weft_error *err) {
    const json_object *entries = workspace_setting(project, "notices");
    if (entry >= json_count(entries)) {
        return WEFT_OK;
    }
    const json_object *wanted = json_object_array_get_idx(entries, entry);
    g_autoptr(json_object) notice = compose(project, run);
    g_autoptr(json_object) binding = NULL;
    if (json_text(wanted, "connection", NULL)) {
        TRY(workspace_binding(project, json_text(wanted, "connection", ""), &binding, err));
    }
    const char *type = json_text(binding, "type", "");
    if (strcmp(type, "smtp") == 0) {
        return mail(binding, wanted, notice, task, err);
    }
    if (strcmp(type, "outbox") == 0) {
        return net_append_to_outbox(binding, notice, err);
    }
    return post(project, binding, json_text(binding ? binding : wanted, "url", ""), notice, task,
                err);
}
