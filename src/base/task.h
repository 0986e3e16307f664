// A piece of work in progress: its limits, clock, cancellation, progress and warnings.
// Tasks form a tree (command, run, activity). Every function is safe from any thread.
#pragma once
#include "base/error.h"

typedef struct weft_task weft_task;

// What the user allowed the whole command.
typedef struct {
    int threads;
    int64_t memory_bytes;
    bool offline;      // Refuse every address but loopback.
    bool force_duckdb; // `--engine duckdb`: take the general route even where a cheaper one exists.
} task_limits;

weft_task *task_new_root(task_limits limits);
// The parent must outlive the child, which shares its limits and starts at its time.
weft_task *task_new(weft_task *parent);
void task_free(weft_task *task);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(weft_task, task_free)

const task_limits *task_get_limits(const weft_task *task);
// Each sets a limit for a task and for children made later. Call it before the task is shared.
void task_go_offline(weft_task *task);
void task_force_duckdb(weft_task *task);

// The one clock: microseconds since 1970, UTC.
int64_t task_now(const weft_task *task);
// Stops the clock of a task, and of children made later, at `time`. Sleeping then moves it at once.
// Each task keeps its own time, so waits in parallel branches overlap as they really would.
void task_fix_clock(weft_task *task, int64_t time);
bool task_clock_is_fixed(const weft_task *task);
// Moves a fixed clock forward to `time`, as when a branch joins. Does nothing to the real clock.
void task_advance_clock(weft_task *task, int64_t time);

// Both reach the task's children too. task_cancel is safe in a signal handler.
void task_cancel(weft_task *task);
void task_set_timeout(weft_task *task, int64_t microseconds);
// Takes back a task_cancel, for a prompt that goes on after Ctrl-C. Says whether there was one.
bool task_resume(weft_task *task);
// Fails with WEFT_CANCELLED or WEFT_TIMEOUT once the work should stop. Cheap: call it in loops.
MUST_USE weft_status task_check(const weft_task *task, weft_error *err);
MUST_USE weft_status task_sleep(weft_task *task, int64_t microseconds, weft_error *err);

// Progress in bytes of input. Each call adds to this task's figure alone.
void task_expect_bytes(weft_task *task, int64_t bytes);
void task_count_bytes(weft_task *task, int64_t bytes);
void task_progress(const weft_task *task, int64_t *done, int64_t *expected);

// Gives a warning to the handler of the nearest task that has one.
void task_warn(const weft_task *task, const char *format, ...) G_GNUC_PRINTF(2, 3);
typedef void (*task_warning_handler)(void *data, const char *message);
// Set it before the task is shared between threads.
void task_on_warning(weft_task *task, task_warning_handler handler, void *data);

// Calls `work` for each index below `count`, in order of index, on up to `threads` threads of which
// the caller's is one. Starts no more after a failure, and reports that of the lowest index.
typedef weft_status (*task_work)(void *data, size_t index, weft_error *err);
MUST_USE weft_status task_parallel(const weft_task *task, size_t count, int threads, task_work work,
                                   void *data, weft_error *err);
