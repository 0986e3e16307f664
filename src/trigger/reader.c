// Reads the values that definitions of triggers are made of. The services write numbers as text
// too.
#include "trigger/reader.h"

#include <string.h>

enum { USUAL_SETTLE_SECONDS = 2, USUAL_POLL_SECONDS = 10, LONGEST_WAIT_SECONDS = 24 * 60 * 60 };

const char *const trigger_weekday_names[] = {"Sunday",   "Monday", "Tuesday",  "Wednesday",
                                             "Thursday", "Friday", "Saturday", NULL};

static weft_status refuse(const char *path, const json_object *value, const char *wanted,
                          weft_error *err) {
    g_autofree char *shown = json_to_text(value, JSON_MASKED);
    return error_set(err, WEFT_INVALID, "\"%s\" must be %s, not %s", path, wanted, shown);
}

static weft_status to_number(const json_object *value, const char *path, int64_t lowest,
                             int64_t highest, int64_t *out, weft_error *err) {
    g_autofree char *text = expr_to_text(value);
    if (g_str_has_suffix(text, ".0")) {
        *strrchr(text, '.') = '\0';
    }
    g_autofree char *wanted =
        g_strdup_printf("a whole number from %" PRId64 " to %" PRId64, lowest, highest);
    return g_ascii_string_to_signed(text, 10, lowest, highest, out, NULL)
               ? WEFT_OK
               : refuse(path, value, wanted, err);
}

static weft_status to_index(const json_object *value, const char *path, const char *const *words,
                            int64_t *out, weft_error *err) {
    g_autofree char *text = expr_to_text(value);
    for (int64_t i = 0; words[i]; i++) {
        if (g_ascii_strcasecmp(text, words[i]) == 0) {
            *out = i;
            return WEFT_OK;
        }
    }
    g_autofree char *list = g_strjoinv(", ", (char **)words);
    g_autofree char *wanted = g_strconcat("one of ", list, NULL);
    return refuse(path, value, wanted, err);
}

weft_status trigger_read_number(const json_object *holder, const char *path, int64_t lowest,
                                int64_t highest, int64_t *out, weft_error *err) {
    const json_object *value = json_path(holder, path);
    return value ? to_number(value, path, lowest, highest, out, err) : WEFT_OK;
}

weft_status trigger_read_word(const json_object *holder, const char *path, const char *const *words,
                              int64_t *out, weft_error *err) {
    const json_object *value = json_path(holder, path);
    return value ? to_index(value, path, words, out, err) : WEFT_OK;
}

// A single value stands for a list of one.
static json_object *list_at(const json_object *holder, const char *path) {
    const json_object *value = json_path(holder, path);
    if (!value || json_object_is_type(value, json_type_array)) {
        return json_copy(value);
    }
    json_object *list = json_object_new_array();
    json_object_array_add(list, json_copy(value));
    return list;
}

weft_status trigger_read_weekdays(const json_object *holder, const char *path, uint64_t *out,
                                  weft_error *err) {
    g_autoptr(json_object) list = list_at(holder, path);
    JSON_EACH_ITEM (item, list) {
        int64_t day = 0;
        TRY(to_index(item, path, trigger_weekday_names, &day, err));
        *out |= UINT64_C(1) << day;
    }
    return WEFT_OK;
}

weft_status trigger_read_numbers(const json_object *holder, const char *path, int64_t highest,
                                 uint64_t *out, uint64_t *from_end, weft_error *err) {
    g_autoptr(json_object) list = list_at(holder, path);
    JSON_EACH_ITEM (item, list) {
        int64_t number = 0;
        TRY(to_number(item, path, from_end ? -highest : 0, highest, &number, err));
        if (from_end && number == 0) {
            return refuse(path, item, "counted from 1, or back from -1", err);
        }
        *(from_end && number < 0 ? from_end : out) |= UINT64_C(1) << ABS(number);
    }
    return WEFT_OK;
}

weft_status trigger_read_time(const json_object *holder, const char *path, GTimeZone *zone,
                              int64_t *out, weft_error *err) {
    const json_object *value = json_path(holder, path);
    return !value || instant_parse(json_text(holder, path, ""), zone, out)
               ? WEFT_OK
               : refuse(path, value, "a time such as 2026-03-01T02:30:00", err);
}

weft_status trigger_require(const json_object *holder, const char *const *paths, weft_error *err) {
    for (; *paths; paths++) {
        const json_object *value = json_path(holder, *paths);
        if (!value || (json_object_is_type(value, json_type_array) && json_count(value) == 0)) {
            return error_set(err, WEFT_INVALID, "it needs \"%s\"", *paths);
        }
    }
    return WEFT_OK;
}

weft_status trigger_read_bounds(trigger_calendar *calendar, const json_object *holder,
                                const char *zone, const char *start, const char *end,
                                weft_error *err) {
    const json_object *named = json_member(holder, zone);
    g_autofree char *name = named ? expr_to_text(named) : g_strdup("UTC");
    calendar->interval = 1;
    calendar->end = CALENDAR_NEVER;
    TRY(instant_find_zone(name, &calendar->zone, err));
    TRY(trigger_read_time(holder, start, calendar->zone, &calendar->start, err));
    TRY(trigger_read_time(holder, end, calendar->zone, &calendar->end, err));
    if (calendar->end < calendar->start) {
        return error_set(err, WEFT_INVALID, "its \"%s\" lies before its \"%s\"", end, start);
    }
    return WEFT_OK;
}

weft_status trigger_add_target(trigger *self, const char *type, const char *reference,
                               json_object *parameters, bool is_literal, weft_error *err) {
    g_autoptr(json_object) owned = parameters;
    const workspace_item *item = NULL;
    g_auto(weft_error) problem = {0};
    // A pipeline that does not load is still the target: its runs fail, and somebody is told.
    if (workspace_find(self->project, type, reference, NULL, &item, &problem) != WEFT_OK && !item) {
        return error_move(err, &problem);
    }
    if (!workspace_is_runnable(item)) {
        return error_set(err, WEFT_UNSUPPORTED, "weft cannot run the %s '%s'", item->type,
                         item->name);
    }
    if (parameters && !json_object_is_type(parameters, json_type_object)) {
        return refuse("parameters", parameters, "an object", err);
    }
    trigger_target target = {item, g_steal_pointer(&owned), is_literal};
    g_array_append_val(self->targets, target);
    return WEFT_OK;
}

weft_status trigger_finish_files(trigger *self, const json_object *settings, const char *pattern,
                                 weft_error *err) {
    trigger_files *files = &self->files;
    int64_t settle = USUAL_SETTLE_SECONDS;
    int64_t poll = USUAL_POLL_SECONDS;
    TRY(trigger_read_number(settings, "settleSeconds", 0, LONGEST_WAIT_SECONDS, &settle, err));
    TRY(trigger_read_number(settings, "pollSeconds", 1, LONGEST_WAIT_SECONDS, &poll, err));
    files->settle = settle * G_TIME_SPAN_SECOND;
    files->poll = poll * G_TIME_SPAN_SECOND;
    // Event Grid's filters ignore case.
    files->pattern =
        g_regex_new(pattern, G_REGEX_DOTALL | (files->is_blob ? G_REGEX_CASELESS : 0), 0, NULL);
    self->signature = g_strjoin(" ", files->connection ? files->connection : "", pattern, NULL);
    return files->pattern ? WEFT_OK : error_set(err, WEFT_INVALID, "its pattern cannot be read");
}
