// Preloaded into weft, this makes one I/O call below the folder FAULT_FOLDER go wrong.
//
// FAULT_AT counts such calls from 1, or only those whose "name path" holds FAULT_MATCH. FAULT is:
//   once   the call fails             always  it and all later ones fail
//   lie    it works, but says not     kill    the process dies before it
//   die    the process dies after it  run     FAULT_COMMAND runs first, as a rival would
// Each call that counts is appended to the file FAULT_TRACE.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_int calls;

static bool fault_is(const char *kind) {
    return strcmp(getenv("FAULT"), kind) == 0;
}

static bool is_hit(const char *name, const char *path, int descriptor) {
    const char *folder = getenv("FAULT_FOLDER");
    char opened[PATH_MAX] = "";
    char line[PATH_MAX + 32];
    if (folder && !path) {
        snprintf(line, sizeof line, "/proc/self/fd/%d", descriptor);
        path = readlink(line, opened, sizeof opened - 1) > 0 ? opened : "";
    }
    if (!folder || strncmp(path, folder, strlen(folder)) != 0) {
        return false;
    }
    snprintf(line, sizeof line, "%s %s\n", name, path);
    if (!strstr(line, getenv("FAULT_MATCH"))) {
        return false;
    }
    FILE *trace = fopen(getenv("FAULT_TRACE"), "a");
    fputs(line, trace);
    fclose(trace);
    int number = ++calls;
    int at = atoi(getenv("FAULT_AT"));
    if (number == at && fault_is("kill")) {
        raise(SIGKILL);
    }
    if (number == at && fault_is("run")) {
        unsetenv("LD_PRELOAD");
        return system(getenv("FAULT_COMMAND")) != 0;
    }
    return fault_is("always") ? number >= at : number == at;
}

#define CALL(name, failure, path, descriptor, ...)                                                 \
    __typeof__(&name) real = (__typeof__(&name))dlsym(RTLD_NEXT, #name);                           \
    if (!is_hit(#name, path, descriptor)) {                                                        \
        return real(__VA_ARGS__);                                                                  \
    }                                                                                              \
    if (fault_is("lie") || fault_is("die")) {                                                      \
        real(__VA_ARGS__);                                                                         \
    }                                                                                              \
    if (fault_is("die")) {                                                                         \
        raise(SIGKILL);                                                                            \
    }                                                                                              \
    errno = EIO;                                                                                   \
    return failure

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0;
    va_end(rest);
    CALL(open, -1, path, -1, path, flags, mode);
}

DIR *opendir(const char *path) {
    CALL(opendir, NULL, path, -1, path);
}

ssize_t read(int file, void *bytes, size_t length) {
    CALL(read, -1, NULL, file, file, bytes, length);
}

ssize_t pread(int file, void *bytes, size_t length, off_t offset) {
    CALL(pread, -1, NULL, file, file, bytes, length, offset);
}

ssize_t write(int file, const void *bytes, size_t length) {
    CALL(write, -1, NULL, file, file, bytes, length);
}

int fsync(int file) {
    CALL(fsync, -1, NULL, file, file);
}

int mkdir(const char *path, mode_t mode) {
    CALL(mkdir, -1, path, -1, path, mode);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    CALL(linkat, -1, to, -1, from_folder, from, to_folder, to, flags);
}

int rename(const char *from, const char *to) {
    CALL(rename, -1, to, -1, from, to);
}

int remove(const char *path) {
    CALL(remove, -1, path, -1, path);
}
