// What the files of this module share. Each function needs the queue's lock.
#pragma once
#include "base/sqlite_file.h"
#include "queue/queue.h"

#include <sys/types.h>

// A run or a notice that is under way.
typedef struct {
    pid_t process;   // 0 for a run that an earlier server started.
    int64_t number;  // Of its firing, or of its notice.
    char *run_id;    // NULL for a notice.
    char *file;      // Its item's.
    int64_t kill_at; // By the monotonic clock, once it has been asked to stop; else 0.
    char *ending;    // How the process ended, once it has.
    bool succeeded;
} queue_child;

struct run_queue {
    workspace_options options; // Its paths are absolute.
    weft_task *task;           // Has the clock.
    queue_mode mode;
    int owner_lock;
    int wake;

    GMutex snapshot_lock; // Only the thread of queue_run changes the snapshot, with both locks.
    queue_snapshot *snapshot;

    GMutex lock; // Guards the rest.
    sqlite_file state;
    history *store;
    GPtrArray *children;
    GHashTable *secrets; // Queued runs' ids to those parameters that the history does not hold.
    GPtrArray *watchers;
    GAsyncQueue *news; // From the watchers.
    json_object *ended;
    json_object *said; // Triggers' names to the problems that were reported.
    weft_error broken_config;
    char *problem;
    uint64_t stamp;
    int64_t started;
    int64_t next_stamp; // By the monotonic clock.
    int64_t next_pruning;
    // The outcome of one pass.
    int64_t now;
    int64_t next_due;
    bool moved; // Something changed, so that another pass may find more to do.
};

// state.c
MUST_USE weft_status state_open(run_queue *queue, bool create, weft_error *err);
// Makes the folder one of the real clock or of a test clock, and refuses the other kind.
MUST_USE weft_status state_choose_clock(run_queue *queue, weft_error *err);
MUST_USE weft_status state_save_clock(run_queue *queue, weft_error *err);
// A trigger's row of `triggers`, or NULL.
MUST_USE weft_status state_read_trigger(run_queue *queue, const trigger *self, json_object **out,
                                        weft_error *err);
MUST_USE weft_status state_write_trigger(run_queue *queue, const trigger *self, int64_t origin,
                                         int64_t cursor, bool held, weft_error *err);

typedef struct {
    const char *key; // What makes it the same firing; NULL for `slot`.
    int64_t slot;    // Its scheduled time, or its window's start.
    const json_object *occasion;
    bool is_backfill; // It takes the place of one that has failed.
    bool again;       // And of one that has succeeded.
} queue_firing;

// Adds a firing for each of the trigger's targets that lacks it, and counts those in *added.
MUST_USE weft_status state_add_firing(run_queue *queue, const trigger *self,
                                      const queue_firing *firing, int64_t *added, weft_error *err);

// queue.c
void queue_wake(const run_queue *queue);
void queue_expect(run_queue *queue, int64_t time);

// snapshot.c
MUST_USE weft_status snapshot_load(const workspace_options *options, queue_snapshot **out,
                                   weft_error *err);
// Loads the definitions again if they have changed. It takes the lock itself.
MUST_USE weft_status snapshot_refresh(run_queue *queue, weft_error *err);

// describe.c
MUST_USE weft_status describe_trigger(run_queue *queue, const trigger *self, int64_t after,
                                      int64_t count, json_object **out, weft_error *err);

// fire.c
// Adds the firings that are due.
MUST_USE weft_status fire_triggers(run_queue *queue, weft_error *err);
MUST_USE weft_status fire_start_watching(run_queue *queue, weft_error *err);
// Stores what the watchers have found.
MUST_USE weft_status fire_files(run_queue *queue, weft_error *err);

// windows.c
MUST_USE weft_status windows_fire(run_queue *queue, const trigger *self, weft_error *err);
// The windows that are due and have not fired; and whether those wait to be told.
MUST_USE weft_status windows_backlog(run_queue *queue, const trigger *self, int64_t now,
                                     int64_t *backlog, bool *held, weft_error *err);
// *awaited is a trigger whose windows have yet to succeed before this one may run, or NULL.
MUST_USE weft_status windows_find_awaited(run_queue *queue, const trigger *self, int64_t start,
                                          const trigger **awaited, weft_error *err);
// Counts a failed firing as succeeded once a rerun of it has.
MUST_USE weft_status windows_note_reruns(run_queue *queue, weft_error *err);

// admit.c
MUST_USE weft_status queue_refuse_if_full(run_queue *queue, weft_error *err);
// Gives a queued run to each waiting firing that may have one.
MUST_USE weft_status admit_firings(run_queue *queue, weft_error *err);
// The parameters of a queued run that the history does not hold, or NULL.
json_object *admit_secrets(run_queue *queue, const json_object *firing, const json_object *run);

// dispatch.c
MUST_USE weft_status dispatch_start(run_queue *queue, weft_error *err);
// Concludes the firings whose runs have ended.
MUST_USE weft_status dispatch_collect(run_queue *queue, weft_error *err);

// worker.c
// Starts a process with an order for queue_work.
MUST_USE weft_status worker_start(const run_queue *queue, json_object *order, pid_t *out,
                                  weft_error *err);
// Adds the options that give another process the server's workspace and limits.
void worker_add_options(const run_queue *queue, GStrvBuilder *words);
queue_child *worker_add(run_queue *queue, pid_t process, int64_t number);
// Sets a child's `ending` if its process has ended, and kills one that is overdue.
void worker_poll(queue_child *child);
void worker_free(void *child);

// notices.c
MUST_USE weft_status notices_check(const workspace *project, weft_error *err);
MUST_USE weft_status notices_add(run_queue *queue, const json_object *run, weft_error *err);
MUST_USE weft_status notices_start(run_queue *queue, weft_error *err);
MUST_USE weft_status notices_conclude(run_queue *queue, const queue_child *child, weft_error *err);
// In a worker: sends the notice of a run to an entry of `notices`.
MUST_USE weft_status notices_send(const workspace *project, const json_object *run, size_t entry,
                                  weft_task *task, weft_error *err);
