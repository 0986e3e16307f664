// Every kind of trigger as firing times or events. It starts no run and keeps no state.
#pragma once
#include "trigger/calendar.h"
#include "workspace/workspace.h"

typedef enum { TRIGGER_SCHEDULE, TRIGGER_WINDOW, TRIGGER_FILE, TRIGGER_EVENT } trigger_kind;
extern const char *const trigger_kind_names[];

typedef struct trigger trigger;

typedef struct {
    const workspace_item *item;
    json_object *parameters; // May be NULL.
    bool is_literal;         // Its parameters hold no expressions.
} trigger_target;

// A window waits for those of `upstream` that overlap its own start + offset, for `size`.
typedef struct {
    const trigger *upstream;
    int64_t offset;
    int64_t size; // 0 for that of the window itself.
} trigger_dependency;

typedef struct {
    int64_t start;
    int64_t end;    // No window begins at or after it.
    int64_t length; // 0 if it is counted in months.
    int64_t months;
    int64_t delay;
    int64_t concurrency;
    int64_t retries;
    int64_t retry_interval;
    GArray *dependencies; // Of trigger_dependency.
} trigger_windows;

typedef struct {
    char *connection; // A connection or NAME.Lakehouse; NULL if `folder` is a path or a URL.
    char *folder;
    GRegex *pattern; // Of a file's subject.
    bool is_blob;    // Subjects are /CONTAINER/blobs/PATH.
    bool recursive;
    bool on_create;
    bool on_delete;
    bool ignore_empty;
    int64_t settle; // How long a file must stay unchanged to count as complete.
    int64_t poll;   // Between listings of a store that is not local.
} trigger_files;

// It borrows from its workspace.
struct trigger {
    char *name; // Unique, and the key of its state.
    trigger_kind kind;
    bool enabled;
    const workspace *project;
    const workspace_item *source;  // NULL for one of weft.json.
    const json_object *definition; // As written.
    const char *file;
    weft_error fault; // One that has a fault never fires.
    GArray *targets;  // Of trigger_target.
    // What must stay the same for its state to mean the same.
    char *signature;
    trigger_calendar calendar;
    trigger_windows windows;
    trigger_files files;
};

// An array that owns its triggers, faulty ones too.
GPtrArray *trigger_load(const workspace *project);
// By name, in any case; or NULL.
trigger *trigger_find(const GPtrArray *triggers, const char *name);
bool trigger_is_active(const trigger *self);

// Windows are numbered from 0. A time before the first gives a negative number.
int64_t trigger_window_at(const trigger_windows *windows, int64_t time);
int64_t trigger_window_start(const trigger_windows *windows, int64_t number);
// When a window may run; CALENDAR_NEVER if it lies past the end.
int64_t trigger_window_due(const trigger_windows *windows, int64_t number);
// How many windows are due at a time.
int64_t trigger_windows_due(const trigger_windows *windows, int64_t time);

// An occasion is what trigger() gives: why a trigger fired. The caller owns each.
json_object *trigger_time_occasion(int64_t time);
json_object *trigger_window_occasion(const trigger_windows *windows, int64_t number);
// `path` is from the watched folder.
json_object *trigger_file_occasion(const trigger_files *files, const char *path, bool deleted);
// NULL unless the trigger listens for this Event Grid or CloudEvents event. `topic` may be NULL.
json_object *trigger_event_occasion(const trigger *self, const json_object *event,
                                    const char *topic);
// The occasions of the next firings after a time, each with its `time`, in an array.
json_object *trigger_preview(const trigger *self, int64_t after, int64_t count);

// The parameters of the run that an occasion starts.
MUST_USE weft_status trigger_parameters(const trigger *self, const trigger_target *target,
                                        const json_object *occasion, const weft_task *task,
                                        json_object **out, weft_error *err);
// The members that such a run has in pipeline(). The caller owns them.
json_object *trigger_system_variables(const trigger *self, const json_object *occasion);

// Watches a file trigger's folder on a thread of its own.
typedef struct trigger_watcher trigger_watcher;

// Takes over `news`: {trigger, signature, problem, listed, files: [{path, version, occasion}]}. A
// null version is a file that has gone, and only a change with an occasion fires. From any thread.
typedef void (*trigger_listener)(void *data, json_object *news);
// `known` is an array of {path, version}, as the news so far add up. With NULL, the files that are
// there now are reported without firing; in a local folder, before this returns.
trigger_watcher *trigger_watch(const trigger *self, const json_object *known, weft_task *task,
                               trigger_listener listen, void *data);
void trigger_watcher_free(trigger_watcher *watcher);
