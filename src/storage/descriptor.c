// Whole reads and writes on file descriptors, and the output that goes straight to one.
#include "storage/driver.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool descriptor_write(int descriptor, const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, length - done);
        if (written < 0 && errno != EINTR) {
            return false;
        }
        done += (size_t)MAX(written, 0);
    }
    return true;
}

bool descriptor_read_at(int descriptor, int64_t offset, void *buffer, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t got = pread(descriptor, (char *)buffer + done, length - done, offset + (off_t)done);
        if (got == 0) {
            errno = ENODATA;
        }
        if (got <= 0 && errno != EINTR) {
            return false;
        }
        done += (size_t)MAX(got, 0);
    }
    return true;
}

char *descriptor_path(int descriptor) {
    return g_strdup_printf("/proc/%d/fd/%d", (int)getpid(), descriptor);
}

static weft_status temporary_failed(weft_error *err) {
    error_describe(err, WEFT_IO, "cannot write a temporary file in %s: %s", g_get_tmp_dir(),
                   g_strerror(errno));
    return error_hint(err, "TMPDIR names another folder for them");
}

weft_status temporary_open(int *descriptor, weft_error *err) {
    g_autofree char *name = g_build_filename(g_get_tmp_dir(), "weft-XXXXXX", NULL);
    *descriptor = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, 0600);
    return *descriptor >= 0 && unlink(name) == 0 ? WEFT_OK : temporary_failed(err);
}

weft_status temporary_write(void *descriptor, const uint8_t *bytes, size_t length,
                            weft_error *err) {
    return descriptor_write(*(int *)descriptor, bytes, length) ? WEFT_OK : temporary_failed(err);
}

typedef struct {
    storage_output output;
    int descriptor;
} direct_output;

static weft_status direct_write(storage_output *output, const void *bytes, size_t length,
                                weft_error *err) {
    if (!descriptor_write(((direct_output *)output)->descriptor, bytes, length)) {
        return error_from_errno(err, "cannot write to %s", output->address);
    }
    return WEFT_OK;
}

storage_output *storage_output_from_descriptor(int descriptor, const char *address) {
    static const output_kind kind = {.write = direct_write};
    direct_output *direct = storage_output_new(sizeof *direct, &kind, address, NULL);
    direct->descriptor = descriptor;
    return &direct->output;
}

weft_status storage_scratch_new(storage_scratch **out, weft_error *err) {
    int descriptor = -1;
    TRY(temporary_open(&descriptor, err));
    g_autofree char *address = descriptor_path(descriptor);
    g_autofree char *name = g_strconcat("a temporary file in ", g_get_tmp_dir(), NULL);
    storage_scratch *scratch = g_new(storage_scratch, 1);
    *scratch = (storage_scratch){storage_output_from_descriptor(descriptor, name),
                                 .descriptor = descriptor};
    if (storage_open_file(address, NULL, &scratch->store, &scratch->path, err) != WEFT_OK) {
        storage_scratch_free(scratch);
        return err->code;
    }
    *out = scratch;
    return WEFT_OK;
}

void storage_scratch_free(storage_scratch *scratch) {
    storage_output_close(scratch->output);
    g_clear_pointer(&scratch->store, storage_unref);
    g_free(scratch->path);
    close(scratch->descriptor);
    g_free(scratch);
}
