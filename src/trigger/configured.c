// The entries of `triggers` in weft.json.
#include "trigger/reader.h"

#include <string.h>

#define COMMON_KEYS "run", "name", "parameters", "enabled"

static weft_status check_keys(const json_object *entry, const char *const *keys, weft_error *err) {
    JSON_EACH_MEMBER (member, entry) {
        if (!g_strv_contains(keys, JSON_NAME(member))) {
            g_autofree char *names = g_strjoinv(", ", (char **)keys);
            error_describe(err, WEFT_USAGE, "unknown key \"%s\"", JSON_NAME(member));
            return error_hint(err, "the keys of such a trigger are %s", names);
        }
    }
    const json_object *enabled = json_member(entry, "enabled");
    if (enabled && !json_object_is_type(enabled, json_type_boolean)) {
        return error_set(err, WEFT_USAGE, "\"enabled\" must be true or false");
    }
    return WEFT_OK;
}

weft_status trigger_check_extra(const json_object *extra, weft_error *err) {
    return check_keys(
        extra,
        (const char *[]){"trigger", "enabled", "connection", "settleSeconds", "pollSeconds", NULL},
        err);
}

static weft_status read_cron(trigger *self, weft_error *err) {
    const json_object *entry = self->definition;
    const char *text = json_text(entry, "cron", "");
    TRY(check_keys(entry, (const char *[]){COMMON_KEYS, "cron", "timeZone", "start", "end", NULL},
                   err));
    TRY(trigger_read_bounds(&self->calendar, entry, "timeZone", "start", "end", err));
    TRY(calendar_parse_cron(text, &self->calendar, err));
    if (calendar_next(&self->calendar, INT64_MIN) == CALENDAR_NEVER) {
        return error_set(err, WEFT_INVALID, "the cron expression '%s' never fires", text);
    }
    return WEFT_OK;
}

// * and ? stay within a name, and ** is any number of folders.
static void write_glob(GString *pattern, const char *glob) {
    static const char *const wildcards[][2] = {
        {"**/", "(.*/)?"}, {"**", ".*"}, {"*", "[^/]*"}, {"?", "[^/]"}};
    while (*glob) {
        size_t plain = strcspn(glob, "*?");
        g_autofree char *escaped = g_regex_escape_string(glob, (int)plain);
        g_string_append(pattern, escaped);
        glob += plain;
        for (size_t i = 0; i < ARRAY_LENGTH(wildcards); i++) {
            if (g_str_has_prefix(glob, wildcards[i][0])) {
                g_string_append(pattern, wildcards[i][1]);
                glob += strlen(wildcards[i][0]);
                break;
            }
        }
    }
}

static weft_status read_glob(trigger *self, weft_error *err) {
    const json_object *entry = self->definition;
    trigger_files *files = &self->files;
    const char *written = json_text(entry, "onFile", "");
    TRY(check_keys(
        entry, (const char *[]){COMMON_KEYS, "onFile", "settleSeconds", "pollSeconds", NULL}, err));
    if (!*written || g_str_has_suffix(written, "/")) {
        return error_set(err, WEFT_USAGE, "\"onFile\" must name files, as in \"drop/*.csv\"");
    }
    g_autofree char *first = g_strndup(written, strcspn(written, "/"));
    const char *glob = written;
    if (strchr(written, '/') &&
        (g_str_has_suffix(first, ".Lakehouse") ||
         json_member(workspace_setting(self->project, "connections"), first))) {
        glob += strlen(first) + 1;
        files->connection = g_steal_pointer(&first);
    }
    const char *slash = memrchr(glob, '/', strcspn(glob, "*?"));
    files->folder = g_strndup(glob, slash ? (size_t)(slash - glob) + (slash == glob) : 0);
    const char *names = slash ? slash + 1 : glob;
    files->recursive = strchr(names, '/') || strstr(names, "**");
    files->on_create = true;
    g_autofree char *subject = trigger_file_subject(files, names);
    g_autoptr(GString) pattern = g_string_new("^");
    write_glob(pattern, subject);
    return trigger_finish_files(self, entry, g_string_append(pattern, "\\z")->str, err);
}

weft_status trigger_read_configured(trigger *self, weft_error *err) {
    const json_object *entry = self->definition;
    self->enabled = json_flag(entry, "enabled", true);
    self->kind = json_member(entry, "onFile") ? TRIGGER_FILE : TRIGGER_SCHEDULE;
    if (json_member(entry, "trigger")) {
        return error_set(err, WEFT_USAGE, "git holds no trigger named '%s'",
                         json_text(entry, "trigger", ""));
    }
    if (!json_text(entry, "run", NULL) ||
        !json_member(entry, "onFile") == !json_member(entry, "cron")) {
        return error_set(err, WEFT_USAGE, "it needs \"run\", and either \"cron\" or \"onFile\"");
    }
    TRY(trigger_add_target(self, NULL, json_text(entry, "run", ""),
                           json_copy(json_member(entry, "parameters")), false, err));
    return self->kind == TRIGGER_FILE ? read_glob(self, err) : read_cron(self, err);
}
