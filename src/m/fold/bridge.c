// Only a session's own thread may touch its values, but the engine calls kernels and readers from
// any. So while the engine works, on another thread, the session's thread waits here and answers.
#include "m/fold/internal.h"

#include <stdatomic.h>

struct fold_bridge {
    GMutex lock;
    GCond changed;
    GQueue requests;
    bool is_needed;
    atomic_bool has_given_up;
};

typedef struct {
    fold_service service;
    void *data;
    bool is_answered;
    bool answer;
} bridge_request;

typedef struct {
    fold_bridge *bridge;
    fold_work work;
    void *data;
    weft_error *err;
    weft_status status;
    bool is_done;
} bridge_job;

static void free_bridge(void *data) {
    fold_bridge *bridge = data;
    g_mutex_clear(&bridge->lock);
    g_cond_clear(&bridge->changed);
    g_free(bridge);
}

fold_bridge *fold_bridge_new(data_plan *plan) {
    fold_bridge *bridge = g_new0(fold_bridge, 1);
    g_mutex_init(&bridge->lock);
    g_cond_init(&bridge->changed);
    return plan_keep(plan, bridge, free_bridge);
}

void fold_bridge_expect(fold_bridge *bridge) {
    bridge->is_needed = true;
}

static void *run_job(void *data) {
    bridge_job *job = data;
    job->status = job->work(job->data, job->err);
    g_mutex_lock(&job->bridge->lock);
    job->is_done = true;
    g_cond_broadcast(&job->bridge->changed);
    g_mutex_unlock(&job->bridge->lock);
    return NULL;
}

weft_status fold_bridge_run(fold_bridge *bridge, m_session *m, fold_work work, void *data,
                            weft_error *err) {
    if (!bridge->is_needed) {
        return work(data, err);
    }
    bridge_job job = {bridge, work, data, err};
    GThread *thread = g_thread_new("fold", run_job, &job);
    g_mutex_lock(&bridge->lock);
    while (!job.is_done) {
        bridge_request *request = g_queue_pop_head(&bridge->requests);
        if (!request) {
            g_cond_wait(&bridge->changed, &bridge->lock);
            continue;
        }
        g_mutex_unlock(&bridge->lock);
        request->answer = m && !bridge->has_given_up && request->service(m, request->data);
        g_mutex_lock(&bridge->lock);
        request->is_answered = true;
        g_cond_broadcast(&bridge->changed);
    }
    g_mutex_unlock(&bridge->lock);
    g_thread_join(thread);
    return job.status;
}

weft_status fold_bridge_ask(fold_bridge *bridge, fold_service service, void *data,
                            weft_error *err) {
    bridge_request request = {service, data};
    g_mutex_lock(&bridge->lock);
    g_queue_push_tail(&bridge->requests, &request);
    g_cond_broadcast(&bridge->changed);
    while (!request.is_answered) {
        g_cond_wait(&bridge->changed, &bridge->lock);
    }
    g_mutex_unlock(&bridge->lock);
    return request.answer ? WEFT_OK : fold_give_up(bridge, err);
}

weft_status fold_give_up(fold_bridge *bridge, weft_error *err) {
    bridge->has_given_up = true;
    return error_set(err, WEFT_FAILED, "a row needs M's interpreter");
}

bool fold_has_given_up(const fold_bridge *bridge) {
    return bridge->has_given_up;
}
