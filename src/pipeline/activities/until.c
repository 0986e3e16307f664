// Until: runs its body, then tests its condition, until that is true. It ends as its last
// iteration did: an earlier failure does not end the loop.
#include "pipeline/run.h"

#include <string.h>

#define DEFAULT_TIMEOUT (7 * G_TIME_SPAN_DAY)
// The service takes seconds for an iteration and so reaches its timeout; weft would fill the disk.
// A failure often skips the loop's Wait, and a server would then be asked without pause.
enum { MOST_QUICK_ITERATIONS = 100000, MOST_QUICK_FAILURES = 1000 };

static bool was_recorded(const run_step *step, const graph_list *body, int64_t index) {
    for (size_t i = 0; i < body->count; i++) {
        g_autofree char *path =
            g_strdup_printf("%s[%" PRId64 "]/%s", step->path, index, body->nodes[i].name);
        if (recall_find(step->run->earlier, path)) {
            return true;
        }
    }
    return false;
}

static weft_status is_done(const activity_call *call, const graph_list *body, int64_t index,
                           bool fresh, bool *done, weft_error *err) {
    run_step *step = call->step;
    // While a rerun only retraces its steps, the condition, which may read the clock, has no say.
    if (step->earlier && !fresh) {
        *done = !was_recorded(step, body, index + 1);
        if (!*done || strcmp(step->earlier->status, STATUS_SUCCEEDED) == 0) {
            return WEFT_OK;
        }
    }
    expr_scope scope = step->scope;
    scope.task = call->task;
    return scope_test(step, &scope, json_member(step_written(step), "expression"), done, err);
}

weft_status activity_until(activity_call *call, weft_error *err) {
    run_step *step = call->step;
    const graph_list *body =
        graph_inner_list(step->node, json_member(step_written(step), "activities"));
    int64_t timeout = DEFAULT_TIMEOUT;
    TRY(value_timespan(call->input, "timeout", &timeout, err));
    task_set_timeout(call->task, timeout > 0 ? timeout : DEFAULT_TIMEOUT);
    int quick_failures = 0;
    for (int64_t index = 0, quick = 0; quick < MOST_QUICK_ITERATIONS; index++) {
        g_autofree char *prefix = g_strdup_printf("%s[%" PRId64 "]/", step->path, index);
        run_frame frame = *step->frame;
        frame.prefix = prefix;
        frame.retry_prefix = step->path;
        frame.iteration = index;
        int64_t started = task_now(call->task);
        json_set_integer(call->details, "iterations", index + 1);
        g_auto(run_outcome) outcome = {.fresh = step->outcome.fresh};
        TRY(schedule_list(body, &frame, call->task, &outcome, err));
        step->outcome.fresh |= outcome.fresh;
        bool done = false;
        weft_status status = is_done(call, body, index, outcome.fresh, &done, err);
        if (done || status != WEFT_OK) {
            // A failed activity is the likely reason why the condition could not be evaluated.
            return outcome.error || done ? step_adopt(call, &outcome, err) : status;
        }
        bool was_quick = task_now(call->task) - started < G_USEC_PER_SEC;
        quick += was_quick;
        quick_failures = was_quick && outcome.error ? quick_failures + 1 : 0;
        if (quick_failures == MOST_QUICK_FAILURES || run_is_condemned(step->run)) {
            TRY(step_adopt(call, &outcome, err));
            return error_set(err, WEFT_CANCELLED, "it stopped, since the run cannot succeed");
        }
        if (outcome.error) {
            task_warn(call->task, "'%s' failed inside '%s', which went on, as the service does",
                      json_text(outcome.error, "target", ""), call->name);
        }
        TRY(task_check(call->task, err));
    }
    return error_set(err, WEFT_LIMIT,
                     "its condition is still false after %d iterations of under a second each",
                     MOST_QUICK_ITERATIONS);
}
