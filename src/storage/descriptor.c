// Whole reads and writes on file descriptors, and the output that goes straight to one.
#include "storage/driver.h"

#include <errno.h>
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
