// Uploads a file of any size in bounded memory: while the writer fills one part, earlier ones are
// on their way. Nothing can be seen in the store until the last call.
#include "storage/remote.h"

#include <stdatomic.h>
#include <string.h>

enum {
    FIRST_PART_BYTES = 8 << 20,
    PARTS_OF_ONE_SIZE = 2000, // Then they double, since S3 takes no more than 10,000.
    PARTS_IN_FLIGHT = 3,
    MOST_HELD_BYTES = 32 << 20, // Of all the small files that wait in memory for their groups.
};

typedef struct remote_output remote_output;

typedef struct {
    const remote_output *file;
    GByteArray *bytes;
    remote_part part;
    GThread *thread;
    weft_error failure;
} part_in_flight;

struct remote_output {
    storage_output output;
    const upload_protocol *protocol;
    remote_upload upload;
    char *key;
    GByteArray *filling;
    GQueue in_flight;
    int parts_begun;
    size_t held;
    bool is_complete;
};

static atomic_size_t held_bytes;

static void *send_part(void *data) {
    part_in_flight *flight = data;
    flight->file->protocol->put_part(&flight->file->upload, &flight->part, &flight->failure);
    return NULL;
}

// Waits until no more than `most` parts are on their way.
static weft_status land_parts(remote_output *file, guint most, weft_error *err) {
    while (file->in_flight.length > most) {
        g_autofree part_in_flight *flight = g_queue_pop_head(&file->in_flight);
        g_thread_join(flight->thread);
        g_byte_array_unref(flight->bytes);
        g_ptr_array_add(file->upload.parts, flight->part.name);
        if (flight->failure.code != WEFT_OK) {
            return error_move(err, &flight->failure);
        }
    }
    return WEFT_OK;
}

static weft_status launch_part(remote_output *file, weft_error *err) {
    if (!file->upload.id) {
        TRY(file->protocol->begin(&file->upload, err));
    }
    if (file->filling->len == 0) {
        return WEFT_OK;
    }
    TRY(land_parts(file, PARTS_IN_FLIGHT - 1, err));
    part_in_flight *flight = g_new(part_in_flight, 1);
    *flight = (part_in_flight){
        .file = file,
        .bytes = file->filling,
        .part = {++file->parts_begun, file->upload.size, file->filling->data, file->filling->len}};
    file->upload.size += file->filling->len;
    file->filling = g_byte_array_new();
    flight->thread = g_thread_new("upload", send_part, flight);
    g_queue_push_tail(&file->in_flight, flight);
    return WEFT_OK;
}

static weft_status remote_write(storage_output *output, const void *bytes, size_t length,
                                weft_error *err) {
    remote_output *file = (remote_output *)output;
    for (size_t done = 0; done < length;) {
        size_t part_bytes = (size_t)FIRST_PART_BYTES
                            << MIN(file->parts_begun / PARTS_OF_ONE_SIZE, 5);
        size_t fitting = MIN(length - done, part_bytes - file->filling->len);
        g_byte_array_append(file->filling, (const guint8 *)bytes + done, (guint)fitting);
        done += fitting;
        if (file->filling->len == part_bytes) {
            TRY(launch_part(file, err));
        }
    }
    return WEFT_OK;
}

static bool goes_whole(const remote_output *file) {
    return !file->upload.id && file->protocol->put_whole;
}

static weft_status send_the_rest(remote_output *file, weft_error *err) {
    TRY(launch_part(file, err));
    return land_parts(file, 0, err);
}

static weft_status remote_set_aside(storage_output *output, weft_error *err) {
    remote_output *file = (remote_output *)output;
    size_t length = file->filling->len;
    if (!file->upload.id && (length == 0 || held_bytes + length <= MOST_HELD_BYTES)) {
        held_bytes += file->held = length;
        return WEFT_OK;
    }
    return send_the_rest(file, err);
}

static weft_status remote_publish(storage_output *output, storage_publishing how, weft_error *err) {
    remote_output *file = (remote_output *)output;
    if (goes_whole(file)) {
        return file->protocol->put_whole(&file->upload.place, file->filling->data,
                                         file->filling->len, how, err);
    }
    TRY(send_the_rest(file, err));
    TRY(file->protocol->complete(&file->upload, how, err));
    file->is_complete = true;
    return WEFT_OK;
}

static void remote_close(storage_output *output) {
    remote_output *file = (remote_output *)output;
    g_auto(weft_error) ignored = {0};
    while (land_parts(file, 0, &ignored) != WEFT_OK) {
    }
    if (file->upload.id && !file->is_complete && file->protocol->abandon) {
        g_autoptr(weft_task) tidying = storage_tidying_task(output->task);
        file->upload.place.task = tidying;
        file->protocol->abandon(&file->upload, &ignored);
    }
    held_bytes -= file->held;
    g_byte_array_unref(file->filling);
    g_ptr_array_unref(file->upload.parts);
    g_free(file->upload.id);
    g_free(file->key);
}

storage_output *remote_create_output(const storage_place *place, const upload_protocol *protocol) {
    static const output_kind kind = {.write = remote_write,
                                     .set_aside = remote_set_aside,
                                     .publish = remote_publish,
                                     .close = remote_close};
    remote_output *file = storage_output_new(sizeof *file, &kind, place->address, place->task);
    file->protocol = protocol;
    file->key = g_strdup(place->key);
    file->upload.place =
        (storage_place){place->backend, file->key, file->output.address, place->task};
    file->upload.parts = g_ptr_array_new_with_free_func(g_free);
    file->filling = g_byte_array_new();
    return &file->output;
}
