// C unit tests, on GLib's g_assert_* family. A file's tests are listed as /FILE/NAME.
#pragma once
#include "base/task.h"

void unit_register(const char *file, const char *name, void (*test)(void));

#define UNIT_TEST(name)                                                                            \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void) {                               \
        unit_register(__FILE__, #name, name);                                                      \
    }                                                                                              \
    static void name(void)

// Both expect a `weft_error err` in scope. ASSERT_FAILS looks for `words` in the message.
#define ASSERT_OK(call) unit_expect((call), WEFT_OK, "", &err, G_STRLOC)
#define ASSERT_FAILS(call, status, words) unit_expect((call), (status), (words), &err, G_STRLOC)
void unit_expect(weft_status actual, weft_status expected, const char *words, weft_error *err,
                 const char *place);

// An offline task with three threads.
weft_task *unit_task(void);
