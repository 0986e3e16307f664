// Results as text and as JUnit XML.
#include "testing/testing.h"

#include <string.h>

enum { MOST_SHOWN_FAILURES = 20, LONGEST_SHOWN_VALUE = 2000 };

static void write_value(GString *out, const char *label, const json_object *value) {
    g_autofree char *text = json_to_text(value, JSON_COMPACT);
    g_autofree char *start = g_utf8_make_valid(text, (gssize)strnlen(text, LONGEST_SHOWN_VALUE));
    g_string_append_printf(out, "  %-9s %s%s\n", label, start,
                           strlen(text) > LONGEST_SHOWN_VALUE ? "..." : "");
}

char *testing_explain(const json_object *result) {
    GString *out = g_string_new(NULL);
    const json_object *failures = json_member(result, "failures");
    JSON_EACH_ITEM (failure, failures) {
        if (failure_index == MOST_SHOWN_FAILURES) {
            g_string_append_printf(out, "and %zu more\n", json_count(failures) - failure_index);
            break;
        }
        g_string_append_printf(out, "%s\n", json_text(failure, "what", ""));
        write_value(out, "expected:", json_member(failure, "expected"));
        write_value(out, "actual:", json_member(failure, "actual"));
    }
    if (json_text(result, "error", NULL)) {
        bool ran = strcmp(json_text(result, "status", ""), "failed") == 0;
        g_string_append_printf(out, "%s%s\n", ran ? "The run's error: " : "",
                               json_text(result, "error", ""));
    }
    return g_strchomp(g_string_free(out, FALSE));
}

// XML cannot hold most control characters, even escaped.
static void write_escaped(GString *out, const char *before, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    for (char *at = valid; *at; at++) {
        *at = g_ascii_iscntrl(*at) && *at != '\n' ? ' ' : *at;
    }
    g_autofree char *escaped = g_markup_escape_text(valid, -1);
    g_string_append_printf(out, "%s%s", before, escaped);
}

static void write_case(GString *out, const json_object *result) {
    const char *status = json_text(result, "status", "");
    write_escaped(out, "    <testcase name=\"", json_text(result, "name", ""));
    write_escaped(out, "\" classname=\"", json_text(result, "item", ""));
    write_escaped(out, "\" file=\"", json_text(result, "file", ""));
    g_string_append_printf(out, "\" time=\"%.3f\">",
                           (double)json_integer(result, "durationMs", 0) / 1000);
    if (strcmp(status, "passed") != 0) {
        const char *element = strcmp(status, "failed") == 0 ? "failure" : "error";
        g_autofree char *text = testing_explain(result);
        g_autofree char *first_line = g_strndup(text, strcspn(text, "\n"));
        g_string_append_printf(out, "\n      <%s", element);
        write_escaped(out, " message=\"", first_line);
        write_escaped(out, "\">", text);
        g_string_append_printf(out, "</%s>\n    ", element);
    }
    g_string_append(out, "</testcase>\n");
}

char *testing_junit(const char *suite_name, const json_object *results) {
    int failures = 0;
    int errors = 0;
    int64_t milliseconds = 0;
    JSON_EACH_ITEM (result, results) {
        failures += strcmp(json_text(result, "status", ""), "failed") == 0;
        errors += strcmp(json_text(result, "status", ""), "error") == 0;
        milliseconds += json_integer(result, "durationMs", 0);
    }
    GString *out = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    write_escaped(out, "  <testsuite name=\"", suite_name);
    g_string_append_printf(out, "\" tests=\"%zu\" failures=\"%d\" errors=\"%d\" time=\"%.3f\">\n",
                           json_count(results), failures, errors, (double)milliseconds / 1000);
    JSON_EACH_ITEM (result, results) {
        write_case(out, result);
    }
    return g_string_free(g_string_append(out, "  </testsuite>\n</testsuites>\n"), FALSE);
}
