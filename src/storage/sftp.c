// An SFTP server. Keys are paths from its top, or from the user's home if they begin with "~".
// Reads and writes keep many requests in flight, and a file is written aside and then renamed.
#include "storage/remote.h"
#include "storage/sftp_session.h"

#include <string.h>
#include <sys/stat.h>

enum {
    CHUNK_BYTES = 32 << 10, // The most that every server must take.
    CHUNKS_IN_FLIGHT = 64,
    USUAL_PORT = 22,
};
enum { FOR_READING = 0x01, FOR_NEW_FILE = 0x02 | 0x08 | 0x20 };
enum { HAS_SIZE = 1, HAS_OWNER = 2, HAS_MODE = 4, HAS_TIMES = 8 };

typedef struct {
    GUri *uri;
    json_object *binding;
    GAsyncQueue *idle; // Sessions.
} sftp_server;

// A session, borrowed from the server for work on one file or folder.
typedef struct {
    sftp_server *server;
    sftp_session *session;
    GBytes *handle; // Of what is open on it, or NULL.
} lease;

static weft_status lease_take(const storage_place *place, lease *out, weft_error *err) {
    sftp_server *server = place->backend;
    *out = (lease){server, g_async_queue_try_pop(server->idle)};
    if (!out->session) {
        const char *user = g_uri_get_user(server->uri);
        int port = g_uri_get_port(server->uri);
        sftp_login login = {g_uri_get_host(server->uri), port > 0 ? port : USUAL_PORT,
                            json_text(server->binding, "user", user), server->binding};
        TRY(sftp_connect(&login, place->task, &out->session, err));
    }
    sftp_begin(out->session, place->address, place->task);
    return WEFT_OK;
}

static weft_status close_handle(lease *borrowed, const char *action, weft_error *err) {
    g_autoptr(GBytes) handle = g_steal_pointer(&borrowed->handle);
    sftp_ask(borrowed->session, SFTP_CLOSE, "h", handle);
    while (sftp_unanswered(borrowed->session) > 0) {
        TRY(sftp_answer(borrowed->session, action, NULL, err));
    }
    return WEFT_OK;
}

static void lease_end(lease *borrowed) {
    if (!borrowed->session) {
        return;
    }
    g_auto(weft_error) err = {0};
    if (sftp_is_reusable(borrowed->session) &&
        (!borrowed->handle || close_handle(borrowed, "close", &err) == WEFT_OK)) {
        g_async_queue_push(borrowed->server->idle, borrowed->session);
    } else {
        sftp_disconnect(borrowed->session);
    }
    borrowed->session = NULL;
    g_clear_pointer(&borrowed->handle, g_bytes_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(lease, lease_end)

static weft_status take_handle(lease *borrowed, const char *action, weft_error *err) {
    g_auto(sftp_reply) reply = {0};
    TRY(sftp_answer(borrowed->session, action, &reply, err));
    uint32_t length = 0;
    const uint8_t *handle = sftp_take_bytes(&reply, &length);
    borrowed->handle = g_bytes_new(handle, length);
    return WEFT_OK;
}

static char *path_of(const char *key) {
    bool from_home = key[0] == '~' && (key[1] == '/' || !key[1]);
    return g_strconcat(from_home ? "." : "/", key + from_home, NULL);
}

static weft_status sftp_open(const char *address, const json_object *binding, void **backend,
                             char **root, weft_error *err) {
    const char *host = strstr(address, "://") + 3;
    const char *path = host + strcspn(host, "/");
    g_autofree char *origin = g_strndup(address, (gsize)(path - address));
    g_autoptr(GUri) uri = g_uri_parse(origin, G_URI_FLAGS_HAS_PASSWORD, NULL);
    if (!uri || !*g_uri_get_host(uri)) {
        return error_set(err, WEFT_USAGE, "an SFTP address looks like sftp://user@host:22/path");
    }
    TRY(remote_key_of(address, "", path, root, err));
    sftp_server *server = g_new(sftp_server, 1);
    *server = (sftp_server){g_uri_ref(uri), json_object_new_object(),
                            g_async_queue_new_full((GDestroyNotify)sftp_disconnect)};
    json_set_text(server->binding, "password", g_uri_get_password(uri));
    json_merge(server->binding, binding);
    *backend = server;
    return WEFT_OK;
}

static void sftp_close(void *backend) {
    sftp_server *server = backend;
    g_async_queue_unref(server->idle);
    json_object_put(server->binding);
    g_uri_unref(server->uri);
    g_free(server);
}

static char *sftp_address(const void *backend, const char *key) {
    g_autofree char *origin =
        g_uri_to_string_partial(((const sftp_server *)backend)->uri, G_URI_HIDE_PASSWORD);
    return g_strconcat(origin, "/", key, NULL);
}

static void take_attributes(sftp_reply *reply, storage_entry *entry) {
    uint32_t present = sftp_take_number(reply);
    if (present & HAS_SIZE) {
        uint64_t high = sftp_take_number(reply) & INT32_MAX;
        entry->size = (int64_t)(high << 32 | sftp_take_number(reply));
    }
    if (present & HAS_OWNER) {
        sftp_take_number(reply);
        sftp_take_number(reply);
    }
    uint32_t mode = present & HAS_MODE ? sftp_take_number(reply) : 0;
    entry->is_folder = S_ISDIR(mode);
    entry->is_link |= S_ISLNK(mode);
    if (present & HAS_TIMES) {
        sftp_take_number(reply); // When it was last read.
        entry->modified = (int64_t)sftp_take_number(reply) * G_USEC_PER_SEC;
    }
    uint32_t length = 0;
    uint32_t extensions = present >> 31 ? sftp_take_number(reply) : 0;
    for (; extensions > 0 && !reply->is_damaged; extensions--) {
        sftp_take_bytes(reply, &length);
        sftp_take_bytes(reply, &length);
    }
}

static weft_status answer_attributes(sftp_session *session, storage_entry *entry, weft_error *err) {
    g_auto(sftp_reply) reply = {0};
    TRY(sftp_answer(session, "find", &reply, err));
    take_attributes(&reply, entry);
    return WEFT_OK;
}

// A link is described by what it leads to; a broken one, by itself.
static weft_status follow_link(sftp_session *session, const char *path, storage_entry *entry,
                               weft_error *err) {
    if (entry->is_link) {
        sftp_ask(session, SFTP_STAT, "s", path);
        weft_status status = answer_attributes(session, entry, err);
        if (status != WEFT_NOT_FOUND) {
            return status;
        }
        error_clear(err);
    }
    return WEFT_OK;
}

static weft_status describe(sftp_session *session, const char *path, storage_entry *entry,
                            weft_error *err) {
    sftp_ask(session, SFTP_LSTAT, "s", path);
    TRY(answer_attributes(session, entry, err));
    return follow_link(session, path, entry, err);
}

static weft_status sftp_stat(const storage_place *place, storage_entry *entry, weft_error *err) {
    g_auto(lease) borrowed = {0};
    TRY(lease_take(place, &borrowed, err));
    g_autofree char *path = path_of(place->key);
    return describe(borrowed.session, path, entry, err);
}

static weft_status list_folder(lease *borrowed, const char *top, const char *below,
                               GPtrArray *entries, weft_error *err) {
    g_autofree char *folder = storage_join(top, below);
    sftp_ask(borrowed->session, SFTP_OPENDIR, "s", folder);
    TRY(take_handle(borrowed, "list", err));
    g_auto(sftp_reply) reply = {0};
    while (!reply.is_end) {
        sftp_ask(borrowed->session, SFTP_READDIR, "h", borrowed->handle);
        TRY(sftp_answer(borrowed->session, "list", &reply, err));
        for (uint32_t left = reply.is_end ? 0 : sftp_take_number(&reply); left > 0; left--) {
            uint32_t length = 0;
            const uint8_t *bytes = sftp_take_bytes(&reply, &length);
            g_autofree char *name = g_strndup((const char *)bytes, length);
            sftp_take_bytes(&reply, &length); // The same as a line for people.
            storage_entry found = {0};
            take_attributes(&reply, &found);
            if (reply.is_damaged || !*name || strchr(name, '/')) {
                return error_set(err, WEFT_IO, "the server's listing of %s is damaged", folder);
            }
            if (!g_str_equal(name, ".") && !g_str_equal(name, "..")) {
                g_autofree char *path = storage_join(folder, name);
                TRY(follow_link(borrowed->session, path, &found, err));
                found.path = storage_join(below, name);
                *storage_entries_add(entries, NULL) = found;
            }
        }
    }
    return close_handle(borrowed, "list", err);
}

static weft_status sftp_list(const storage_place *place, storage_listing how, GPtrArray *entries,
                             weft_error *err) {
    g_auto(lease) borrowed = {0};
    TRY(lease_take(place, &borrowed, err));
    g_autofree char *top = path_of(place->key);
    TRY(list_folder(&borrowed, top, "", entries, err));
    for (guint i = 0; (how & STORAGE_RECURSIVE) && i < entries->len; i++) {
        const storage_entry *entry = entries->pdata[i];
        if (entry->is_folder && !entry->is_link) {
            TRY(list_folder(&borrowed, top, entry->path, entries, err));
        }
    }
    return WEFT_OK;
}

static weft_status sftp_remove(const storage_place *place, weft_error *err) {
    g_autoptr(GPtrArray) entries = storage_entries_new();
    storage_entry top = {0};
    TRY(sftp_stat(place, &top, err));
    if (top.is_folder && !top.is_link) {
        TRY(sftp_list(place, STORAGE_RECURSIVE, entries, err));
    }
    g_auto(lease) borrowed = {0};
    TRY(lease_take(place, &borrowed, err));
    g_autofree char *folder = path_of(place->key);
    for (int i = (int)entries->len - 1; i >= -1; i--) { // A folder is listed before what it holds.
        const storage_entry *entry = i < 0 ? &top : entries->pdata[i];
        g_autofree char *path = storage_join(folder, i < 0 ? "" : entry->path);
        sftp_ask(borrowed.session, entry->is_folder && !entry->is_link ? SFTP_RMDIR : SFTP_REMOVE,
                 "s", path);
        TRY(sftp_answer(borrowed.session, "delete", NULL, err));
    }
    return WEFT_OK;
}

typedef struct {
    storage_input input;
    GMutex lock; // Guards the session.
    lease borrowed;
    storage_entry opened;
} sftp_input;

// Reads as much as arrives without a gap. A server may give less than was asked for.
static weft_status read_chunks(sftp_input *file, int64_t offset, uint8_t *buffer, size_t length,
                               size_t *done, weft_error *err) {
    sftp_session *session = file->borrowed.session;
    size_t asked = *done;
    for (size_t expected = *done; expected < asked || (asked < length && expected == *done);
         expected += CHUNK_BYTES) {
        for (; asked < length && expected == *done && sftp_unanswered(session) < CHUNKS_IN_FLIGHT;
             asked += CHUNK_BYTES) {
            sftp_ask(session, SFTP_READ, "h84", file->borrowed.handle, offset + (int64_t)asked,
                     (uint32_t)MIN(length - asked, CHUNK_BYTES));
        }
        g_auto(sftp_reply) reply = {0};
        TRY(sftp_answer(session, "read", &reply, err));
        uint32_t got = 0;
        const uint8_t *bytes = reply.is_end ? NULL : sftp_take_bytes(&reply, &got);
        if (got > 0 && expected == *done && got <= MIN(length - *done, CHUNK_BYTES)) {
            memcpy(buffer + *done, bytes, got);
            *done += got;
        }
    }
    return WEFT_OK;
}

static weft_status sftp_read_at(storage_input *input, int64_t offset, void *buffer, size_t length,
                                weft_error *err) {
    sftp_input *file = (sftp_input *)input;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&file->lock);
    if (!sftp_is_reusable(file->borrowed.session)) {
        return error_set(err, WEFT_IO, "the connection for %s failed", input->address);
    }
    size_t done = 0;
    for (size_t before = 1; done < length && done != before;) {
        before = done;
        TRY(read_chunks(file, offset, buffer, length, &done, err));
    }
    storage_entry now = {0};
    sftp_ask(file->borrowed.session, SFTP_FSTAT, "h", file->borrowed.handle);
    TRY(answer_attributes(file->borrowed.session, &now, err));
    if (done < length || now.size != file->opened.size || now.modified != file->opened.modified) {
        return error_set(err, WEFT_IO, "%s was changed while it was being read", input->address);
    }
    return WEFT_OK;
}

static void close_input(storage_input *input) {
    lease_end(&((sftp_input *)input)->borrowed);
    g_mutex_clear(&((sftp_input *)input)->lock);
}

static weft_status sftp_open_input(const storage_place *place, storage_input **out,
                                   weft_error *err) {
    static const input_kind kind = {.read_at = sftp_read_at, .close = close_input};
    g_autoptr(storage_input) input =
        storage_input_new(sizeof(sftp_input), &kind, place->address, place->task);
    sftp_input *file = (sftp_input *)input;
    g_mutex_init(&file->lock);
    TRY(lease_take(place, &file->borrowed, err));
    sftp_session *session = file->borrowed.session;
    sftp_begin(session, input->address, place->task);
    g_autofree char *path = path_of(place->key);
    sftp_ask(session, SFTP_OPEN, "s44", path, FOR_READING, 0);
    TRY(take_handle(&file->borrowed, "open", err));
    sftp_ask(session, SFTP_FSTAT, "h", file->borrowed.handle);
    TRY(answer_attributes(session, &file->opened, err));
    if (file->opened.is_folder) {
        return error_set(err, WEFT_INVALID, "%s is a folder, not a file", place->address);
    }
    storage_input_set_size(input, file->opened.size);
    input->seekable = true;
    *out = g_steal_pointer(&input);
    return WEFT_OK;
}

typedef struct {
    storage_output output;
    sftp_server *server;
    lease borrowed; // Until all is written.
    char *path;
    char *aside; // NULL once it is published.
} sftp_output;

static weft_status sftp_write(storage_output *output, const void *bytes, size_t length,
                              weft_error *err) {
    const lease *borrowed = &((sftp_output *)output)->borrowed;
    for (size_t done = 0; done < length; done += CHUNK_BYTES) {
        sftp_ask(borrowed->session, SFTP_WRITE, "h8b", borrowed->handle,
                 output->size + (int64_t)done, (const char *)bytes + done,
                 MIN(length - done, (size_t)CHUNK_BYTES));
        if (sftp_unanswered(borrowed->session) >= CHUNKS_IN_FLIGHT) {
            TRY(sftp_answer(borrowed->session, "write", NULL, err));
        }
    }
    return WEFT_OK;
}

static weft_status sftp_set_aside(storage_output *output, weft_error *err) {
    lease *borrowed = &((sftp_output *)output)->borrowed;
    if (!borrowed->session) {
        return WEFT_OK;
    }
    if (sftp_offers(borrowed->session, "fsync@openssh.com")) {
        sftp_ask(borrowed->session, SFTP_EXTENDED, "sh", "fsync@openssh.com", borrowed->handle);
    }
    TRY(close_handle(borrowed, "write", err));
    lease_end(borrowed);
    return WEFT_OK;
}

static weft_status rename_into_place(const sftp_output *file, sftp_session *session,
                                     storage_publishing how, weft_error *err) {
    static const char replacing[] = "posix-rename@openssh.com";
    if (how == STORAGE_REPLACE && sftp_offers(session, replacing)) {
        sftp_ask(session, SFTP_EXTENDED, "sss", replacing, file->aside, file->path);
        return sftp_answer(session, "write", NULL, err);
    }
    // The protocol's own rename fails, without saying why, if the name is taken.
    sftp_ask(session, SFTP_RENAME, "ss", file->aside, file->path);
    weft_status status = sftp_answer(session, "write", NULL, err);
    g_auto(weft_error) not_there = {0};
    if (status == WEFT_OK || !sftp_is_reusable(session) ||
        describe(session, file->path, &(storage_entry){0}, &not_there) != WEFT_OK) {
        return status;
    }
    if (how == STORAGE_CREATE) {
        return error_set(err, WEFT_EXISTS, "%s exists already", file->output.address);
    }
    error_clear(err);
    sftp_ask(session, SFTP_REMOVE, "s", file->path);
    TRY(sftp_answer(session, "replace", NULL, err));
    return rename_into_place(file, session, STORAGE_CREATE, err);
}

static weft_status sftp_publish(storage_output *output, storage_publishing how, weft_error *err) {
    sftp_output *file = (sftp_output *)output;
    TRY(sftp_set_aside(output, err));
    g_auto(lease) borrowed = {0};
    TRY(lease_take(&(storage_place){file->server, NULL, output->address, output->task}, &borrowed,
                   err));
    if (rename_into_place(file, borrowed.session, how, err) != WEFT_OK) {
        return sftp_is_reusable(borrowed.session) ? err->code : (err->code = WEFT_UNKNOWN_OUTCOME);
    }
    g_clear_pointer(&file->aside, g_free);
    return WEFT_OK;
}

static weft_status remove_aside(const sftp_output *file, weft_error *err) {
    g_autoptr(weft_task) tidying = storage_tidying_task(file->output.task);
    g_auto(lease) borrowed = {0};
    TRY(lease_take(&(storage_place){file->server, NULL, file->aside, tidying}, &borrowed, err));
    sftp_ask(borrowed.session, SFTP_REMOVE, "s", file->aside);
    return sftp_answer(borrowed.session, "delete", NULL, err);
}

static void close_output(storage_output *output) {
    sftp_output *file = (sftp_output *)output;
    lease_end(&file->borrowed);
    g_auto(weft_error) err = {0};
    if (file->aside && remove_aside(file, &err) != WEFT_OK) {
        task_warn(output->task, "an unfinished file was left behind: %s", err.message);
    }
    g_free(file->aside);
    g_free(file->path);
}

// Folders that exist refuse to be made; whether all is well shows when the file is opened.
static weft_status make_folders(sftp_session *session, const char *path, weft_error *err) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        sftp_ask(session, SFTP_MKDIR, "b4", path, (size_t)(slash - path), 0);
        if (sftp_answer(session, "make a folder for", NULL, err) != WEFT_OK &&
            !sftp_is_reusable(session)) {
            return err->code;
        }
    }
    error_clear(err);
    return WEFT_OK;
}

static weft_status sftp_create_output(const storage_place *place, storage_output **out,
                                      weft_error *err) {
    static const output_kind kind = {.write = sftp_write,
                                     .set_aside = sftp_set_aside,
                                     .publish = sftp_publish,
                                     .close = close_output};
    g_autoptr(storage_output) output =
        storage_output_new(sizeof(sftp_output), &kind, place->address, place->task);
    sftp_output *file = (sftp_output *)output;
    file->server = place->backend;
    file->path = path_of(place->key);
    TRY(lease_take(place, &file->borrowed, err));
    sftp_session *session = file->borrowed.session;
    sftp_begin(session, output->address, place->task);
    g_autofree char *aside = storage_aside_path(file->path);
    sftp_ask(session, SFTP_OPEN, "s44", aside, FOR_NEW_FILE, 0);
    weft_status status = take_handle(&file->borrowed, "write", err);
    if (status == WEFT_NOT_FOUND) {
        TRY(make_folders(session, aside, err));
        sftp_ask(session, SFTP_OPEN, "s44", aside, FOR_NEW_FILE, 0);
        status = take_handle(&file->borrowed, "write", err);
    }
    TRY(status);
    file->aside = g_steal_pointer(&aside);
    *out = g_steal_pointer(&output);
    return WEFT_OK;
}

const storage_driver storage_sftp = {
    .open = sftp_open,
    .close = sftp_close,
    .address = sftp_address,
    .stat = sftp_stat,
    .open_input = sftp_open_input,
    .list = sftp_list,
    .remove = sftp_remove,
    .create_output = sftp_create_output,
};
