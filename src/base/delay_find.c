// Loads a library for the stubs of delay_load.S.
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

void *delay_load_find(const char *library, const char *function);

// A library that is missing ends the program, as it would have at its start. A stub has no way to
// return an error, and no write is lost by stopping at any moment.
void *delay_load_find(const char *library, const char *function) {
    void *handle = dlopen(library, RTLD_LAZY);
    void *address = handle ? dlsym(handle, function) : NULL;
    if (!address) {
        fprintf(stderr, "error: %s\n", dlerror());
        _exit(2);
    }
    return address;
}
