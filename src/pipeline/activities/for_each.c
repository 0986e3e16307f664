// ForEach: runs its body for each item, `batchCount` at a time. A failed item stops no other.
#include "pipeline/run.h"

enum { DEFAULT_BATCH = 20, LARGEST_BATCH = 50, MOST_ITEMS = 100000 };

typedef struct {
    const activity_call *call;
    const graph_list *body;
    const json_object *items;
    size_t lane_count;
    bool parallel;
    atomic_size_t next;
} item_loop;

// One of the items that are under way at once, and those that follow it.
typedef struct {
    item_loop *loop;
    size_t number;
    weft_task *task;
    GThread *thread;
    weft_error stop;
    run_outcome outcome; // With the error of its first failed item.
    size_t failed_index;
    int64_t failed_count;
} lane;

static weft_status run_item(lane *worker, size_t index, weft_error *err) {
    const item_loop *loop = worker->loop;
    const run_step *step = loop->call->step;
    const pipeline_graph *graph = step->frame->instance->graph;
    g_autofree char *prefix = g_strdup_printf("%s[%zu]/", step->path, index);
    run_frame frame = {.instance = step->frame->instance,
                       .parent = step->frame,
                       .owner = step->node,
                       .item = json_object_array_get_idx(loop->items, index),
                       .results = g_new0(json_object *, graph->node_count),
                       .prefix = prefix,
                       .iteration = (int64_t)index,
                       .parallel = loop->parallel};
    g_auto(run_outcome) outcome = {.fresh = step->outcome.fresh};
    weft_status status = schedule_list(loop->body, &frame, worker->task, &outcome, err);
    scope_free_results(graph, frame.results);
    task_count_bytes(loop->call->task, 1);
    worker->outcome.fresh |= outcome.fresh;
    if (outcome.error && worker->failed_count++ == 0) {
        worker->failed_index = index;
        worker->outcome.error = g_steal_pointer(&outcome.error);
    }
    return status;
}

// A free lane takes the next item. Under a fixed clock waits take no real time, so items are dealt
// out in advance instead, as the service deals them.
static void *run_lane(void *data) {
    lane *worker = data;
    item_loop *loop = worker->loop;
    bool dealt = task_clock_is_fixed(worker->task);
    for (size_t turn = 0;; turn++) {
        size_t index = dealt ? turn * loop->lane_count + worker->number : loop->next++;
        if (index >= json_count(loop->items) || run_item(worker, index, &worker->stop)) {
            return NULL;
        }
    }
}

static weft_status gather(activity_call *call, lane *lanes, size_t count, weft_error *err) {
    run_outcome whole = {0};
    size_t first_failed = SIZE_MAX;
    int64_t failed_count = 0;
    weft_status status = WEFT_OK;
    for (lane *worker = lanes; worker < lanes + count; worker++) {
        task_advance_clock(call->task, task_now(worker->task));
        whole.fresh |= worker->outcome.fresh;
        failed_count += worker->failed_count;
        if (worker->failed_count > 0 && worker->failed_index < first_failed) {
            first_failed = worker->failed_index;
            whole.error = worker->outcome.error;
        }
        status = worker->stop.code ? error_move(err, &worker->stop) : status;
    }
    if (failed_count > 0) {
        json_set_integer(call->details, "failedItems", failed_count);
    }
    return status != WEFT_OK ? status : step_adopt(call, &whole, err);
}

static weft_status run_lanes(activity_call *call, item_loop *loop, weft_error *err) {
    run_state *run = call->step->run;
    g_autofree lane *lanes = g_new0(lane, loop->lane_count);
    for (size_t i = 0; i < loop->lane_count; i++) {
        lanes[i] = (lane){.loop = loop, .number = i, .task = task_new(call->task)};
        lanes[i].thread = i > 0 ? run_start_thread(run, run_lane, &lanes[i]) : NULL;
    }
    for (size_t i = 0; i < loop->lane_count; i++) {
        if (lanes[i].thread) {
            run_join_thread(run, lanes[i].thread);
        } else {
            run_lane(&lanes[i]);
        }
    }
    weft_status status = gather(call, lanes, loop->lane_count, err);
    for (size_t i = 0; i < loop->lane_count; i++) {
        task_free(lanes[i].task);
        run_outcome_clear(&lanes[i].outcome);
    }
    return status;
}

weft_status activity_for_each(activity_call *call, weft_error *err) {
    const run_step *step = call->step;
    item_loop loop = {
        .call = call,
        .body = graph_inner_list(step->node, json_member(step_written(step), "activities")),
        .items = json_member(call->input, "items"),
    };
    if (!json_object_is_type(loop.items, json_type_array)) {
        return value_refuse(loop.items, "items", "an array", err);
    }
    size_t count = json_count(loop.items);
    if (count > MOST_ITEMS) {
        return error_set(err, WEFT_LIMIT, "a ForEach takes at most %d items, not %zu", MOST_ITEMS,
                         count);
    }
    bool sequential = false;
    int64_t batch = DEFAULT_BATCH;
    TRY(value_flag(call->input, "isSequential", &sequential, err));
    TRY(sequential ? WEFT_OK
                   : value_integer(call->input, "batchCount", 1, LARGEST_BATCH, &batch, err));
    loop.parallel = !sequential && batch > 1 && count > 1;
    // A body that never waits gains nothing from threads.
    loop.lane_count = loop.parallel && loop.body->blocks ? MIN(count, (size_t)batch) : 1;
    if (loop.body->writes && count > 0) {
        // Commit keys hold an item's index, so a rerun must find these very items.
        TRY(history_flush(step->run->recorder, HISTORY_SURVIVES_POWER_CUT, err));
    }
    json_set_integer(call->details, "items", (int64_t)count);
    task_expect_bytes(call->task, (int64_t)count);
    return run_lanes(call, &loop, err);
}
