// Finds the files that have come, changed or gone, by comparing listings. The listing decides, so
// that network shares and files dropped while no server ran are seen too; inotify only makes it
// prompt, and tells which files are still being written.
#include "trigger/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

#define LOCAL_POLL G_TIME_SPAN_SECOND
#define SHORTEST_PAUSE (10 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_STALL (10 * G_TIME_SPAN_MINUTE)
// A large folder is listed for at most one part in so many of the time.
enum { LISTING_SHARE = 10, EVENT_BUFFER_BYTES = 16 * 1024 };

// What inotify last said of a file.
typedef enum { FILE_UNHEARD_OF, FILE_BEING_WRITTEN, FILE_MOVED_IN } file_rumour;

typedef struct {
    char version[48];
    int64_t since; // When it was first seen so.
} unsettled_file;

struct trigger_watcher {
    const trigger *trigger;
    weft_task *task;
    trigger_listener listen;
    void *listener;
    storage *store;
    bool has_listed;
    bool is_new; // It has yet to finish its first scan.
    char *problem;
    GHashTable *known;     // Paths to the versions that were reported.
    GHashTable *unsettled; // Paths to unsettled_file.
    GHashTable *rumours;   // Paths to file_rumour.
    GHashTable *folders;   // inotify's watches to their paths.
    int inotify;
    int stop;
    int64_t next_settled;
    GThread *thread;
};

// What is hidden, or has the name that a transfer gives a file until it is done.
static bool is_temporary(const trigger_files *files, const char *path) {
    static const char *const endings[] = {".tmp", ".part", ".partial", ".filepart", ".crdownload"};
    const char *pattern = g_regex_get_pattern(files->pattern);
    for (size_t i = 0; i < ARRAY_LENGTH(endings); i++) {
        if (g_str_has_suffix(path, endings[i]) && !strstr(pattern, endings[i])) {
            return true;
        }
    }
    return (*path == '.' || strstr(path, "/.")) && !strstr(pattern, "/\\.");
}

// weft's own files change with every run, so they would fire for ever.
static bool is_watched(const trigger_watcher *watcher, const char *path) {
    const trigger_files *files = &watcher->trigger->files;
    g_autofree char *subject = trigger_file_subject(files, path);
    if (!g_utf8_validate(path, -1, NULL) || is_temporary(files, path) ||
        !g_regex_match(files->pattern, subject, 0, NULL)) {
        return false;
    }
    g_autofree char *address = storage_address(watcher->store, path);
    g_autofree char *folder = g_path_get_dirname(address);
    return strcmp(folder, workspace_data_folder(watcher->trigger->project)) != 0;
}

// The kernel grants no read lease while a process has the file open for writing. *can_tell is false
// for another user's file, and on some file systems.
static bool is_open_for_writing(trigger_watcher *watcher, const char *path, bool *can_tell) {
    g_autofree char *address = storage_address(watcher->store, path);
    int descriptor = open(address, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return false;
    }
    fcntl(descriptor, F_SETSIG, SIGURG); // A writer that came just now would raise SIGIO, and kill.
    bool granted = fcntl(descriptor, F_SETLEASE, F_RDLCK) == 0;
    *can_tell = granted || errno == EAGAIN;
    close(descriptor);
    return *can_tell && !granted;
}

static bool is_complete(trigger_watcher *watcher, const storage_entry *entry, const char *version) {
    const char *path = entry->path;
    int64_t now = g_get_monotonic_time();
    unsettled_file *file = g_hash_table_lookup(watcher->unsettled, path);
    if (!file || strcmp(file->version, version) != 0) {
        file = g_new(unsettled_file, 1);
        g_strlcpy(file->version, version, sizeof file->version);
        // A new watcher credits the rest that a file has had, or each reload would start it over.
        bool has_rested = watcher->is_new && storage_is_local(watcher->store);
        file->since = now - (has_rested ? MAX(0, g_get_real_time() - entry->modified) : 0);
        g_hash_table_insert(watcher->unsettled, g_strdup(path), file);
    }
    file_rumour rumour = GPOINTER_TO_INT(g_hash_table_lookup(watcher->rumours, path));
    int64_t settled = file->since + (rumour == FILE_MOVED_IN ? 0 : watcher->trigger->files.settle);
    if (now < settled) {
        watcher->next_settled = MIN(watcher->next_settled, settled);
        return false;
    }
    bool can_tell = false;
    if (storage_is_local(watcher->store) && is_open_for_writing(watcher, path, &can_tell)) {
        return false;
    }
    return can_tell || rumour != FILE_BEING_WRITTEN || now >= file->since + LONGEST_STALL;
}

static void report(const trigger_files *files, json_object *changes, const char *path,
                   const char *version, bool fires) {
    json_object *change = json_object_new_object();
    json_set_text(change, "path", path);
    json_set_text(change, "version", version);
    json_set(change, "occasion", fires ? trigger_file_occasion(files, path, !version) : NULL);
    json_object_array_add(changes, change);
}

static void examine(trigger_watcher *watcher, const storage_entry *entry, json_object *changes) {
    const trigger_files *files = &watcher->trigger->files;
    g_autofree char *version =
        g_strdup_printf("%" PRId64 " %" PRId64, entry->size, entry->modified);
    if (g_strcmp0(g_hash_table_lookup(watcher->known, entry->path), version) == 0 ||
        (watcher->has_listed && !is_complete(watcher, entry, version))) {
        return;
    }
    report(files, changes, entry->path, version,
           watcher->has_listed && files->on_create && (entry->size > 0 || !files->ignore_empty));
    g_hash_table_remove(watcher->unsettled, entry->path);
    g_hash_table_remove(watcher->rumours, entry->path);
    g_hash_table_insert(watcher->known, g_strdup(entry->path), g_steal_pointer(&version));
}

static void watch_folder(trigger_watcher *watcher, const char *path) {
    if (!storage_is_local(watcher->store)) {
        return;
    }
    g_autofree char *address = storage_address(watcher->store, path);
    int watch = inotify_add_watch(watcher->inotify, address,
                                  IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_MOVE | IN_DELETE);
    if (watch >= 0) {
        g_hash_table_insert(watcher->folders, GINT_TO_POINTER(watch), g_strdup(path));
    }
}

static gboolean is_absent(void *path, G_GNUC_UNUSED void *value, void *present) {
    return !g_hash_table_contains(present, path);
}

static void compare(trigger_watcher *watcher, const GPtrArray *entries, json_object *changes) {
    const trigger_files *files = &watcher->trigger->files;
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; entries && i < entries->len; i++) {
        const storage_entry *entry = entries->pdata[i];
        if (entry->is_folder && files->recursive) {
            watch_folder(watcher, entry->path);
        } else if (!entry->is_folder && is_watched(watcher, entry->path)) {
            g_hash_table_add(present, entry->path);
            examine(watcher, entry, changes);
        }
    }
    GHashTableIter known;
    g_hash_table_iter_init(&known, watcher->known);
    for (void *path = NULL; g_hash_table_iter_next(&known, &path, NULL);) {
        if (!g_hash_table_contains(present, path)) {
            report(files, changes, path, NULL, files->on_delete);
            g_hash_table_iter_remove(&known);
        }
    }
    g_hash_table_foreach_remove(watcher->unsettled, is_absent, present);
    g_hash_table_foreach_remove(watcher->rumours, is_absent, present);
}

static weft_status open_store(trigger_watcher *watcher, weft_error *err) {
    const trigger_files *files = &watcher->trigger->files;
    const workspace *project = watcher->trigger->project;
    if (watcher->store) {
        return WEFT_OK;
    }
    if (files->connection) {
        return workspace_open_folder(project, files->connection, files->folder, &watcher->store,
                                     err);
    }
    g_autofree char *address = NULL;
    TRY(workspace_resolve_path(project, files->folder, true, &address, err));
    return workspace_open_address(project, address, &watcher->store, err);
}

static weft_status list(trigger_watcher *watcher, json_object *changes, weft_error *err) {
    TRY(open_store(watcher, err));
    watch_folder(watcher, "");
    g_autoptr(GPtrArray) entries = NULL;
    storage_listing how = watcher->trigger->files.recursive ? STORAGE_RECURSIVE : STORAGE_CHILDREN;
    weft_status status = storage_list(watcher->store, "", how, watcher->task, &entries, err);
    if (status != WEFT_OK && status != WEFT_NOT_FOUND) {
        return status;
    }
    // A local folder that has gone may be a share that will be back, with files that have fired.
    if (status == WEFT_OK || !storage_is_local(watcher->store)) {
        compare(watcher, entries, changes);
    }
    return WEFT_OK;
}

static void scan(trigger_watcher *watcher) {
    g_autoptr(json_object) changes = json_object_new_array();
    g_auto(weft_error) err = {0};
    watcher->next_settled = INT64_MAX;
    weft_status status = list(watcher, changes, &err);
    g_autofree char *problem = status == WEFT_OK ? NULL : error_text(&err);
    bool is_first = status == WEFT_OK && !watcher->has_listed;
    watcher->has_listed |= is_first;
    watcher->is_new = false;
    if (status == WEFT_CANCELLED ||
        (!is_first && json_count(changes) == 0 && g_strcmp0(problem, watcher->problem) == 0)) {
        return;
    }
    json_object *news = json_object_new_object();
    json_set_text(news, "trigger", watcher->trigger->name);
    json_set_text(news, "signature", watcher->trigger->signature);
    json_set_text(news, "problem", problem);
    json_set_flag(news, "listed", watcher->has_listed);
    json_set(news, "files", g_steal_pointer(&changes));
    watcher->listen(watcher->listener, news);
    g_free(watcher->problem);
    watcher->problem = g_steal_pointer(&problem);
}

static void hear(trigger_watcher *watcher, const struct inotify_event *event) {
    const char *folder = g_hash_table_lookup(watcher->folders, GINT_TO_POINTER(event->wd));
    if (event->mask & IN_IGNORED) {
        g_hash_table_remove(watcher->folders, GINT_TO_POINTER(event->wd));
    } else if (event->mask & IN_Q_OVERFLOW) {
        g_hash_table_remove_all(watcher->rumours);
    } else if (folder && event->len > 0) {
        file_rumour rumour = event->mask & IN_MOVED_TO ? FILE_MOVED_IN
                             : event->mask & IN_MODIFY ? FILE_BEING_WRITTEN
                                                       : FILE_UNHEARD_OF;
        g_hash_table_insert(watcher->rumours, g_build_path("/", folder, event->name, NULL),
                            GINT_TO_POINTER(rumour));
    }
}

static void read_events(trigger_watcher *watcher) {
    _Alignas(struct inotify_event) char buffer[EVENT_BUFFER_BYTES];
    for (ssize_t length = 0; (length = read(watcher->inotify, buffer, sizeof buffer)) > 0;) {
        for (ssize_t at = 0; at < length;) {
            const struct inotify_event *event = (const void *)(buffer + at);
            hear(watcher, event);
            at += (ssize_t)(sizeof *event + event->len);
        }
    }
}

// False once the watcher should stop.
static bool pause_for(const trigger_watcher *watcher, int64_t microseconds, bool until_event) {
    struct pollfd sources[] = {{watcher->stop, POLLIN}, {watcher->inotify, POLLIN}};
    poll(sources, until_event ? 2 : 1, (int)(MAX(microseconds, 0) / G_TIME_SPAN_MILLISECOND + 1));
    return !sources[0].revents;
}

static void *watch_regularly(void *data) {
    trigger_watcher *watcher = data;
    for (bool going = true; going;) {
        int64_t began = g_get_monotonic_time();
        read_events(watcher);
        scan(watcher);
        int64_t ended = g_get_monotonic_time();
        bool is_local = watcher->store && storage_is_local(watcher->store);
        int64_t next = ended + (is_local ? LOCAL_POLL : watcher->trigger->files.poll);
        going = pause_for(watcher, MAX(SHORTEST_PAUSE, (ended - began) * LISTING_SHARE), false) &&
                pause_for(watcher, MIN(next, watcher->next_settled) - g_get_monotonic_time(), true);
    }
    return NULL;
}

trigger_watcher *trigger_watch(const trigger *self, const json_object *known, weft_task *task,
                               trigger_listener listen, void *data) {
    trigger_watcher *watcher = g_new(trigger_watcher, 1);
    *watcher = (trigger_watcher){
        .trigger = self,
        .task = task_new(task),
        .listen = listen,
        .listener = data,
        .has_listed = known != NULL,
        .is_new = true,
        .known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .unsettled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .rumours = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .folders = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
        .stop = eventfd(0, EFD_CLOEXEC),
    };
    JSON_EACH_ITEM (file, known) {
        g_hash_table_insert(watcher->known, g_strdup(json_text(file, "path", "")),
                            g_strdup(json_text(file, "version", "")));
    }
    g_auto(weft_error) ignored = {0}; // The thread meets it again, and reports it.
    if (open_store(watcher, &ignored) == WEFT_OK && storage_is_local(watcher->store)) {
        scan(watcher);
    }
    watcher->thread = g_thread_new("watch", watch_regularly, watcher);
    return watcher;
}

void trigger_watcher_free(trigger_watcher *watcher) {
    task_cancel(watcher->task);
    eventfd_write(watcher->stop, 1);
    g_thread_join(watcher->thread);
    close(watcher->inotify);
    close(watcher->stop);
    g_hash_table_unref(watcher->known);
    g_hash_table_unref(watcher->unsettled);
    g_hash_table_unref(watcher->rumours);
    g_hash_table_unref(watcher->folders);
    g_clear_pointer(&watcher->store, storage_unref);
    g_free(watcher->problem);
    task_free(watcher->task);
    g_free(watcher);
}
