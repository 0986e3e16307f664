// Files that are built into the program, by cmake/embed.cmake.
#pragma once
#include <stddef.h>
#include <string.h>

// An array of these ends with one whose path is NULL.
typedef struct {
    const char *path;  // From the folder that was built in.
    const char *bytes; // Followed by a NUL.
    size_t length;
} embedded_file;

static inline const embedded_file *embedded_find(const embedded_file *files, const char *path) {
    while (files->path && strcmp(files->path, path) != 0) {
        files++;
    }
    return files->path ? files : NULL;
}
