// Who is running now. Each lock is one byte of an empty file, held by an open file description, so
// it excludes threads as well as processes and cannot outlive its holder.
#include "history/store.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { QUEUE_POLL_MICROSECONDS = 5 * 1000, HASH_DIGITS = 15 };

static int open_locks(const history *store, int flags) {
    g_autofree char *path = g_build_filename(store->folder, "history.lock", NULL);
    return open(path, flags | O_CLOEXEC, 0600);
}

static struct flock byte_for(const char *name, int64_t place) {
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    hash[HASH_DIGITS] = '\0';
    int64_t start = g_ascii_strtoll(hash, NULL, 16) + place;
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = 1};
}

weft_status store_try_lock(const history *store, const char *name, int64_t place, int *out,
                           weft_error *err) {
    struct flock byte = byte_for(name, place);
    *out = open_locks(store, O_RDWR | O_CREAT);
    if (*out >= 0 && fcntl(*out, F_OFD_SETLK, &byte) == 0) {
        return WEFT_OK;
    }
    bool held = *out >= 0 && (errno == EAGAIN || errno == EACCES);
    weft_status status =
        held ? WEFT_OK : error_from_errno(err, "cannot lock %s/history.lock", store->folder);
    if (*out >= 0) {
        close(*out);
    }
    *out = -1;
    return status;
}

bool store_is_locked(const history *store, const char *name) {
    int descriptor = open_locks(store, O_RDONLY);
    if (descriptor < 0) {
        return false;
    }
    struct flock byte = byte_for(name, 0);
    bool locked = fcntl(descriptor, F_OFD_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
    close(descriptor);
    return locked;
}

weft_status history_take_place(history *store, const char *name, int64_t places,
                               const weft_task *task, int *out, weft_error *err) {
    g_autofree char *queue = g_strconcat("pipeline ", name, NULL);
    for (bool first = true;; first = false) {
        for (int64_t place = 0; place < places; place++) {
            TRY(store_try_lock(store, queue, place, out, err));
            if (*out >= 0) {
                return WEFT_OK;
            }
        }
        if (first) {
            task_warn(task, "a run of '%s' was queued: its concurrency is %" PRId64, name, places);
        }
        TRY(task_check(task, err));
        g_usleep(QUEUE_POLL_MICROSECONDS); // Real time, even under a fixed clock.
    }
}
