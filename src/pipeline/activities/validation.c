// Validation: polls until a file, a folder or a table is there.
#include "pipeline/activities/subject.h"

enum { DEFAULT_SLEEP_SECONDS = 10, LONGEST_SLEEP_SECONDS = 7 * 24 * 3600 };

static weft_status check_once(const activity_call *call, const subject *target, bool *ready,
                              weft_error *err) {
    if (target->is_table) {
        return subject_table_exists(call, target, ready, err);
    }
    g_autoptr(storage_entry) entry = NULL;
    TRY(subject_stat(target, call->task, &entry, err));
    *ready = entry != NULL;
    if (entry && !entry->is_folder) {
        int64_t least = 0;
        TRY(value_integer(call->input, "minimumSize", 0, INT64_MAX, &least, err));
        json_set_integer(call->output, "size", entry->size);
        *ready = entry->size >= least;
    } else if (entry && json_member(call->input, "childItems")) {
        bool wants_children = false;
        json_object *children = NULL;
        TRY(value_flag(call->input, "childItems", &wants_children, err));
        TRY(subject_children(target, call->task, &children, err));
        json_set(call->output, "childItems", children);
        *ready = wants_children == (json_count(children) > 0);
    }
    return WEFT_OK;
}

weft_status activity_validation(activity_call *call, weft_error *err) {
    int64_t timeout = 7 * G_TIME_SPAN_DAY;
    int64_t seconds = DEFAULT_SLEEP_SECONDS;
    g_auto(subject) target = {0};
    TRY(value_timespan(call->input, "timeout", &timeout, err));
    TRY(value_integer(call->input, "sleep", 1, LONGEST_SLEEP_SECONDS, &seconds, err));
    TRY(subject_open(call, &target, err));
    if (subject_is_pattern(&target)) {
        return error_set(err, WEFT_INVALID, "Validation takes no wildcards");
    }
    task_set_timeout(call->task, timeout);
    for (bool ready = false;;) {
        TRY(check_once(call, &target, &ready, err));
        json_set_flag(call->output, "exists", ready);
        if (ready) {
            return WEFT_OK;
        }
        if (task_sleep(call->task, seconds * G_USEC_PER_SEC, err) != WEFT_OK) {
            g_autofree char *address =
                target.is_table ? NULL : storage_address(target.files.store, target.path);
            return error_context(err, "while waiting for %s", address ? address : "its table");
        }
    }
}
