// Finds test files: *.test.json anywhere, and under tests/ each JSON file that looks like a test.
#include "testing/testing.h"

#include <string.h>

// Samples and recordings lie under tests/ too. A broken test must still be found, to be reported.
static bool looks_like_test(const char *path) {
    g_autofree char *text = NULL;
    size_t length = 0;
    g_auto(weft_error) broken = {0};
    g_autoptr(json_object) content = NULL;
    if (!g_file_get_contents(path, &text, &length, NULL)) {
        return false;
    }
    if (json_parse(text, length, path, &content, &broken) != WEFT_OK) {
        return strstr(text, "\"expect\"");
    }
    return json_member(content, "expect") ||
           (json_text(content, "item", NULL) && json_member(content, "mocks"));
}

static void search(const char *folder, bool in_tests, const char *data, GPtrArray *found) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (*name == '.' || strcmp(name, "node_modules") == 0 || strcmp(path, data) == 0) {
            continue;
        }
        if (g_str_has_suffix(name, ".test.json") ||
            (in_tests && g_str_has_suffix(name, ".json") && looks_like_test(path))) {
            g_ptr_array_add(found, g_steal_pointer(&path));
        } else if (g_file_test(path, G_FILE_TEST_IS_DIR) &&
                   !g_file_test(path, G_FILE_TEST_IS_SYMLINK)) {
            search(path, in_tests || strcmp(name, "tests") == 0, data, found);
        }
    }
}

static int compare_names(const void *left, const void *right) {
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

weft_status testing_find(const workspace *project, char *const *places, GPtrArray **out,
                         weft_error *err) {
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    const char *data = workspace_data_folder(project);
    if (!*places) {
        search(workspace_folder(project), false, data, found);
    }
    for (; *places; places++) {
        bool is_here = g_file_test(*places, G_FILE_TEST_EXISTS);
        g_autofree char *path =
            g_canonicalize_filename(*places, is_here ? NULL : workspace_folder(project));
        if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
            search(path, true, data, found);
        } else if (g_file_test(path, G_FILE_TEST_EXISTS)) {
            g_ptr_array_add(found, g_steal_pointer(&path));
        } else {
            return error_set(err, WEFT_USAGE, "there is no test file or folder '%s'", *places);
        }
    }
    if (found->len == 0) {
        error_describe(err, WEFT_USAGE, "no tests found");
        return error_hint(err, "write tests/NAME.test.json, such as {\"item\": \"PIPELINE\", "
                               "\"expect\": {\"status\": \"Succeeded\"}}");
    }
    g_ptr_array_sort(found, compare_names);
    *out = g_steal_pointer(&found);
    return WEFT_OK;
}
