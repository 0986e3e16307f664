// Runs a list of activities in the order of their dependencies, and judges how the list ended.
//
// An activity gets a thread only if it can take time while another could be running.
#include "pipeline/run.h"

typedef struct {
    run_step step;
    size_t waiting; // Edges whose activity has not ended.
    bool runs;      // If not, it is skipped.
    // The error of this activity if it failed; if it was skipped, of one before it that did.
    const json_object *blame;
    GThread *thread;
    GAsyncQueue *ended;
} slot;

typedef struct {
    const graph_list *list;
    const run_frame *frame;
    weft_task *task;
    bool fresh;
    slot *slots;
    GQueue quick; // Ready, and over at once.
    GQueue slow;  // Ready.
    size_t running;
    GAsyncQueue *ended;
    weft_error stop; // Why an activity did not start.
} schedule;

static void make_ready(schedule *plan, size_t index) {
    const graph_node *node = &plan->list->nodes[index];
    slot *ready = &plan->slots[index];
    ready->runs = true;
    ready->step = (run_step){.run = plan->frame->instance->run,
                             .node = node,
                             .frame = plan->frame,
                             .task = task_new(plan->task),
                             .outcome.fresh = plan->fresh};
    for (guint i = 0; i < node->edges->len; i++) {
        const graph_edge *edge = &g_array_index(node->edges, graph_edge, i);
        const slot *before = &plan->slots[edge->from];
        ready->runs &= (edge->accepted & before->step.outcome.ended) != 0;
        ready->blame = ready->blame ? ready->blame : before->blame;
        ready->step.outcome.fresh |= before->step.outcome.fresh;
        task_advance_clock(ready->step.task, task_now(before->step.task));
    }
    if (task_check(ready->step.task, &plan->stop) == WEFT_OK) {
        bool slow = ready->runs && (node->blocks || node->kind->about.loop);
        g_queue_push_tail(slow ? &plan->slow : &plan->quick, ready);
    }
}

static void settle(schedule *plan, slot *done) {
    if (done->step.outcome.ended != ENDED_SKIPPED) {
        done->blame = done->step.outcome.error;
    }
    const GArray *followers = done->step.node->followers;
    for (guint i = 0; i < followers->len; i++) {
        size_t follower = g_array_index(followers, size_t, i);
        if (--plan->slots[follower].waiting == 0) {
            make_ready(plan, follower);
        }
    }
}

static void run_here(schedule *plan, slot *ready) {
    if (ready->runs) {
        step_run(&ready->step);
    } else {
        step_skip(&ready->step);
    }
    settle(plan, ready);
}

static void *run_in_thread(void *data) {
    slot *ready = data;
    step_run(&ready->step);
    g_async_queue_push(ready->ended, ready);
    return NULL;
}

static void start_slow(schedule *plan, slot *ready) {
    if (plan->running > 0 || plan->slow.length > 0 || plan->quick.length > 0) {
        plan->ended = plan->ended ? plan->ended : g_async_queue_new();
        ready->ended = plan->ended;
        ready->thread = run_start_thread(ready->step.run, run_in_thread, ready);
    }
    if (ready->thread) {
        plan->running++;
    } else {
        run_here(plan, ready);
    }
}

static void run_all(schedule *plan) {
    for (size_t i = 0; i < plan->list->count; i++) {
        if ((plan->slots[i].waiting = plan->list->nodes[i].edges->len) == 0) {
            make_ready(plan, i);
        }
    }
    while (plan->quick.length > 0 || plan->slow.length > 0 || plan->running > 0) {
        if (plan->quick.length > 0) {
            run_here(plan, g_queue_pop_head(&plan->quick));
        } else if (plan->slow.length > 0) {
            start_slow(plan, g_queue_pop_head(&plan->slow));
        } else {
            slot *done = g_async_queue_pop(plan->ended);
            run_join_thread(done->step.run, done->thread);
            plan->running--;
            settle(plan, done);
        }
    }
}

// The service's rule: only leaves count, and a skipped leaf stands for the activities before it.
static void judge(const schedule *plan, run_outcome *outcome) {
    outcome->ended = ENDED_SUCCEEDED;
    for (size_t i = 0; i < plan->list->count; i++) {
        const slot *each = &plan->slots[i];
        outcome->fresh |= each->step.outcome.fresh;
        if (each->blame && plan->list->nodes[i].followers->len == 0 && !outcome->error) {
            outcome->ended = ENDED_FAILED;
            outcome->error = json_copy(each->blame);
        }
    }
}

static void warn_of_hidden_failures(const schedule *plan) {
    for (size_t i = 0; i < plan->list->count; i++) {
        const run_step *step = &plan->slots[i].step;
        if (step->outcome.error && !step->node->inactive_as && !run_is_condemned(step->run)) {
            task_warn(plan->task,
                      "'%s' failed, but what follows it succeeded, so the failure "
                      "does not count",
                      step->node->name);
        }
    }
}

weft_status schedule_list(const graph_list *list, const run_frame *frame, weft_task *task,
                          run_outcome *outcome, weft_error *err) {
    schedule plan = {list, frame, task, outcome->fresh, .slots = g_new0(slot, list->count)};
    run_all(&plan);
    judge(&plan, outcome);
    if (!outcome->error && plan.stop.code == WEFT_OK) {
        warn_of_hidden_failures(&plan);
    }
    for (size_t i = 0; i < list->count; i++) {
        run_step *step = &plan.slots[i].step;
        if (step->task) {
            task_advance_clock(task, task_now(step->task));
            task_free(step->task);
        }
        run_outcome_clear(&step->outcome);
    }
    g_free(plan.slots);
    g_clear_pointer(&plan.ended, g_async_queue_unref);
    if (plan.stop.code != WEFT_OK) {
        return error_move(err, &plan.stop);
    }
    return outcome->error ? task_check(task, err) : WEFT_OK;
}

void run_outcome_clear(run_outcome *outcome) {
    g_clear_pointer(&outcome->error, json_object_put);
}
