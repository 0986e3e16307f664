#include "unit.h"

#include <string.h>

typedef struct {
    const char *file;
    const char *name;
    void (*run)(void);
} unit_test;

static GArray *tests;

void unit_register(const char *file, const char *name, void (*test)(void)) {
    if (!tests) {
        tests = g_array_new(FALSE, FALSE, sizeof(unit_test));
    }
    unit_test entry = {strrchr(file, '/') + 1, name, test};
    g_array_append_val(tests, entry);
}

void unit_expect(weft_status actual, weft_status expected, const char *words, weft_error *err,
                 const char *place) {
    g_autofree char *text = actual == WEFT_OK ? g_strdup("") : error_text(err);
    if (actual != expected || !strstr(text, words)) {
        g_error("%s: wanted status %d \"%s\", got %d \"%s\"", place, expected, words, actual, text);
    }
    error_clear(err);
}

weft_task *unit_task(void) {
    return task_new_root((task_limits){.threads = 3, .memory_bytes = 1 << 30, .offline = true});
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (guint i = 0; i < tests->len; i++) {
        const unit_test *test = &g_array_index(tests, unit_test, i);
        int stem = (int)strcspn(test->file, ".");
        g_autofree char *path = g_strdup_printf("/%.*s/%s", stem, test->file, test->name);
        g_test_add_func(path, test->run);
    }
    return g_test_run();
}
