// The triggers of Data Factory and Synapse.
#include "base/datetime.h"
#include "trigger/reader.h"

#include <string.h>

enum {
    LONGEST_INTERVAL = 1000 * 1000,
    SHORTEST_WINDOW_MINUTES = 5,
    MOST_CONCURRENCY = 50,
    USUAL_RETRY_SECONDS = 30,
    LONGEST_RETRY_SECONDS = 24 * 60 * 60,
    LONGEST_SPAN_DAYS = 100 * 366,
};
#define ALL_HOURS ((UINT64_C(1) << 24) - 1)

static const char *const frequencies[] = {"Minute", "Hour", "Day", "Week", "Month", NULL};

static weft_status read_month_days(const json_object *recurrence, int usual_day,
                                   trigger_calendar *calendar, weft_error *err) {
    const json_object *occurrences = json_path(recurrence, "schedule.monthlyOccurrences");
    TRY(trigger_read_numbers(recurrence, "schedule.monthDays", 31, &calendar->month_days,
                             &calendar->month_days_from_end, err));
    JSON_EACH_ITEM (entry, occurrences) {
        int64_t day = 0;
        TRY(TRIGGER_REQUIRE(entry, err, "day"));
        TRY(trigger_read_word(entry, "day", trigger_weekday_names, &day, err));
        TRY(trigger_read_numbers(entry, "occurrence", 5, &calendar->weeks[day],
                                 &calendar->weeks_from_end[day], err));
        calendar->weeks[day] |= json_member(entry, "occurrence") ? 0 : UINT64_MAX;
    }
    if (!calendar->month_days && !calendar->month_days_from_end && json_count(occurrences) == 0) {
        calendar->month_days = UINT64_C(1) << usual_day;
    }
    return WEFT_OK;
}

static weft_status refuse_misplaced_days(const json_object *schedule, calendar_unit unit,
                                         weft_error *err) {
    static const struct {
        const char *name;
        calendar_unit unit;
    } lists[] = {{"weekDays", CALENDAR_WEEKS},
                 {"monthDays", CALENDAR_MONTHS},
                 {"monthlyOccurrences", CALENDAR_MONTHS}};
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        if (json_count(json_member(schedule, lists[i].name)) > 0 && unit != lists[i].unit) {
            return error_set(err, WEFT_INVALID, "\"%s\" needs the frequency %s", lists[i].name,
                             frequencies[lists[i].unit]);
        }
    }
    return WEFT_OK;
}

// What the schedule leaves out comes from the start; but minutes alone mean every hour.
static weft_status read_pattern(const json_object *recurrence, trigger_calendar *calendar,
                                weft_error *err) {
    uint64_t hours = 0;
    uint64_t minutes = 0;
    TRY(refuse_misplaced_days(json_member(recurrence, "schedule"), calendar->unit, err));
    TRY(trigger_read_numbers(recurrence, "schedule.hours", 23, &hours, NULL, err));
    TRY(trigger_read_numbers(recurrence, "schedule.minutes", 59, &minutes, NULL, err));
    if (calendar->unit <= CALENDAR_HOURS) {
        calendar->hours = hours;
        calendar->minutes[0] = minutes;
        return WEFT_OK;
    }
    datetime_fields start = datetime_split(
        datetime_from_microseconds(instant_reading(calendar->zone, calendar->start)).ticks);
    if (!hours && !minutes) {
        calendar->past_minute =
            start.second * G_TIME_SPAN_SECOND + start.fraction / TICKS_PER_MICROSECOND;
    }
    hours = hours ? hours : minutes ? ALL_HOURS : UINT64_C(1) << start.hour;
    calendar_set_times(calendar, hours, minutes ? minutes : UINT64_C(1) << start.minute);
    if (calendar->unit == CALENDAR_WEEKS) {
        TRY(trigger_read_weekdays(recurrence, "schedule.weekDays", &calendar->weekdays, err));
        calendar->weekdays |= calendar->weekdays ? 0 : UINT64_C(1) << start.day_of_week;
    }
    return calendar->unit == CALENDAR_MONTHS ? read_month_days(recurrence, start.day, calendar, err)
                                             : WEFT_OK;
}

static weft_status read_schedule(trigger *self, const json_object *settings,
                                 G_GNUC_UNUSED const json_object *extra, weft_error *err) {
    const json_object *recurrence = json_member(settings, "recurrence");
    trigger_calendar *calendar = &self->calendar;
    int64_t unit = 0;
    TRY(TRIGGER_REQUIRE(settings, err, "recurrence.frequency"));
    TRY(trigger_read_bounds(calendar, recurrence, "timeZone", "startTime", "endTime", err));
    TRY(trigger_read_word(recurrence, "frequency", frequencies, &unit, err));
    TRY(trigger_read_number(recurrence, "interval", 1, LONGEST_INTERVAL, &calendar->interval, err));
    calendar->unit = (calendar_unit)unit;
    return read_pattern(recurrence, calendar, err);
}

static weft_status read_span(const json_object *holder, const char *name, bool may_be_negative,
                             int64_t *out, weft_error *err) {
    if (!json_member(holder, name)) {
        return WEFT_OK;
    }
    const char *text = json_text(holder, name, "");
    bool negative = may_be_negative && *text == '-';
    if (!datetime_parse_timespan(text + negative, out) ||
        *out > LONGEST_SPAN_DAYS * G_TIME_SPAN_DAY) {
        return error_set(err, WEFT_INVALID, "\"%s\" must be a span such as 01:00:00, not '%s'",
                         name, text);
    }
    *out = negative ? -*out : *out;
    return WEFT_OK;
}

static weft_status read_windows(trigger *self, const json_object *settings,
                                G_GNUC_UNUSED const json_object *extra, weft_error *err) {
    static const int64_t lengths[] = {G_TIME_SPAN_MINUTE, G_TIME_SPAN_HOUR, G_TIME_SPAN_DAY,
                                      DAYS_A_WEEK * G_TIME_SPAN_DAY, 0};
    trigger_windows *windows = &self->windows;
    int64_t unit = 0;
    int64_t interval = 1;
    int64_t retry_seconds = USUAL_RETRY_SECONDS;
    windows->end = CALENDAR_NEVER;
    windows->concurrency = 1;
    TRY(TRIGGER_REQUIRE(settings, err, "frequency", "interval", "startTime"));
    TRY(trigger_read_word(settings, "frequency", frequencies, &unit, err));
    TRY(trigger_read_number(settings, "interval",
                            unit == CALENDAR_MINUTES ? SHORTEST_WINDOW_MINUTES : 1,
                            LONGEST_INTERVAL, &interval, err));
    TRY(trigger_read_time(settings, "startTime", NULL, &windows->start, err));
    TRY(trigger_read_time(settings, "endTime", NULL, &windows->end, err));
    TRY(read_span(settings, "delay", false, &windows->delay, err));
    TRY(trigger_read_number(settings, "maxConcurrency", 1, MOST_CONCURRENCY, &windows->concurrency,
                            err));
    TRY(trigger_read_number(settings, "retryPolicy.count", 0, INT32_MAX, &windows->retries, err));
    TRY(trigger_read_number(settings, "retryPolicy.intervalInSeconds", 0, LONGEST_RETRY_SECONDS,
                            &retry_seconds, err));
    windows->retry_interval = retry_seconds * G_TIME_SPAN_SECOND;
    windows->length = lengths[unit] * interval;
    windows->months = windows->length ? 0 : interval;
    self->signature = g_strdup_printf("windows from %" PRId64 " of %" PRId64 " or %" PRId64,
                                      windows->start, windows->length, windows->months);
    return WEFT_OK;
}

weft_status trigger_read_dependencies(trigger *self, const GPtrArray *triggers, weft_error *err) {
    JSON_EACH_ITEM (entry, json_path(self->definition, "typeProperties.dependsOn")) {
        const char *name = json_text(entry, "referenceTrigger.referenceName", self->name);
        g_autofree char *qualified = g_strconcat(self->source->root, "/", name, NULL);
        const trigger *upstream = trigger_find(triggers, qualified);
        trigger_dependency dependency = {upstream ? upstream : trigger_find(triggers, name)};
        if (!dependency.upstream || dependency.upstream->kind != TRIGGER_WINDOW) {
            return error_set(err, WEFT_INVALID,
                             "it depends on '%s', which is no tumbling window trigger", name);
        }
        TRY(read_span(entry, "offset", true, &dependency.offset, err));
        TRY(read_span(entry, "size", false, &dependency.size, err));
        int64_t size = dependency.size ? dependency.size : self->windows.length;
        if (dependency.upstream == self &&
            (dependency.offset >= 0 || dependency.offset + size > 0)) {
            error_describe(err, WEFT_INVALID, "each of its windows would wait for itself");
            return error_hint(err, "give its dependency on itself a negative \"offset\" that is at "
                                   "least as long as its \"size\"");
        }
        g_array_append_val(self->windows.dependencies, dependency);
    }
    return WEFT_OK;
}

static weft_status find_account(trigger *self, const char *scope, const json_object *extra,
                                weft_error *err) {
    const char *account = strrchr(scope, '/') ? strrchr(scope, '/') + 1 : scope;
    const char *key = json_text(extra, "connection", NULL);
    key = key ? key : workspace_connection_to_account(self->project, account);
    self->files.connection = g_strdup(key);
    if (key) {
        return WEFT_OK;
    }
    error_describe(err, WEFT_UNBOUND, "no connection stands for the storage account '%s'", account);
    return error_hint(err,
                      "bind its linked service, or add to \"triggers\" in weft.json: "
                      "{\"trigger\": \"%s\", \"connection\": NAME}",
                      self->name);
}

static weft_status read_blob_events(trigger *self, const json_object *settings,
                                    const json_object *extra, weft_error *err) {
    trigger_files *files = &self->files;
    TRY(TRIGGER_REQUIRE(settings, err, "events"));
    JSON_EACH_ITEM (event, json_member(settings, "events")) {
        g_autofree char *name = expr_to_text(event);
        bool created = g_ascii_strcasecmp(name, "Microsoft.Storage.BlobCreated") == 0;
        if (!created && g_ascii_strcasecmp(name, "Microsoft.Storage.BlobDeleted") != 0) {
            return error_set(err, WEFT_INVALID, "'%s' is not an event of a storage trigger", name);
        }
        *(created ? &files->on_create : &files->on_delete) = true;
    }
    const char *begins = json_text(settings, "blobPathBeginsWith", "");
    begins += *begins == '/';
    // "CONTAINER/blobs/FOLDER/START": only whole names say where to look.
    g_auto(GStrv) parts = g_strsplit(begins, "/", 3);
    size_t count = g_strv_length(parts);
    if (count == 3 && strcmp(parts[1], "blobs") != 0) {
        return error_set(err, WEFT_INVALID,
                         "\"blobPathBeginsWith\" must be /CONTAINER/blobs/PATH, not '/%s'", begins);
    }
    const char *slash = count == 3 ? strrchr(parts[2], '/') : NULL;
    g_autofree char *inner = slash ? g_strndup(parts[2], (size_t)(slash - parts[2])) : NULL;
    files->folder = g_build_path("/", count > 1 ? parts[0] : "", inner, NULL);
    files->is_blob = files->recursive = true;
    files->ignore_empty = json_flag(settings, "ignoreEmptyBlobs", false);
    g_autofree char *start = g_regex_escape_string(begins, -1);
    g_autofree char *end = g_regex_escape_string(json_text(settings, "blobPathEndsWith", ""), -1);
    g_autofree char *pattern = g_strdup_printf("^(?=/%s).*%s\\z", start, end);
    TRY(find_account(self, json_text(settings, "scope", ""), extra, err));
    return trigger_finish_files(self, extra, pattern, err);
}

static weft_status read_custom_events(G_GNUC_UNUSED trigger *self, const json_object *settings,
                                      G_GNUC_UNUSED const json_object *extra, weft_error *err) {
    if (json_count(json_member(settings, "advancedFilters")) > 0) {
        return error_set(err, WEFT_UNSUPPORTED, "weft cannot apply \"advancedFilters\"");
    }
    return TRIGGER_REQUIRE(settings, err, "events");
}

static const struct {
    const char *type;
    trigger_kind kind;
    weft_status (*read)(trigger *self, const json_object *settings, const json_object *extra,
                        weft_error *err);
} types[] = {
    {"ScheduleTrigger", TRIGGER_SCHEDULE, read_schedule},
    {"TumblingWindowTrigger", TRIGGER_WINDOW, read_windows},
    {"BlobEventsTrigger", TRIGGER_FILE, read_blob_events},
    {"CustomEventsTrigger", TRIGGER_EVENT, read_custom_events},
};

static weft_status add_pipeline(trigger *self, const json_object *start, weft_error *err) {
    return trigger_add_target(self, "DataPipeline",
                              json_text(start, "pipelineReference.referenceName", ""),
                              json_copy(json_member(start, "parameters")), false, err);
}

weft_status trigger_read_factory(trigger *self, const json_object *extra, weft_error *err) {
    const json_object *definition = self->definition;
    const char *type = json_text(definition, "type", "");
    self->enabled = g_ascii_strcasecmp(json_text(definition, "runtimeState", ""), "Started") == 0;
    if (self->source->load_error.code != WEFT_OK) {
        return error_copy(err, &self->source->load_error);
    }
    TRY(TRIGGER_REQUIRE(definition, err, "type"));
    size_t row = 0;
    while (row < ARRAY_LENGTH(types) && g_ascii_strcasecmp(type, types[row].type) != 0) {
        row++;
    }
    if (row == ARRAY_LENGTH(types)) {
        return error_set(err, WEFT_UNSUPPORTED, "weft has no trigger of the type '%s'", type);
    }
    self->kind = types[row].kind;
    if (json_member(definition, "pipeline")) {
        TRY(add_pipeline(self, json_member(definition, "pipeline"), err));
    }
    JSON_EACH_ITEM (start, json_member(definition, "pipelines")) {
        TRY(add_pipeline(self, start, err));
    }
    if (self->kind == TRIGGER_WINDOW && self->targets->len > 1) {
        return error_set(err, WEFT_INVALID, "a tumbling window trigger starts only one pipeline");
    }
    return types[row].read(self, json_member(definition, "typeProperties"), extra, err);
}
