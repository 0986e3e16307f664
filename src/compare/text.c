// The report in words, which the terminal and the page share.
#include "compare/internal.h"

#include <inttypes.h>
#include <string.h>

const compare_figure compare_figures[] = {
    {"Time in weft", "durationMs", IN_MILLISECONDS},
    {"CPU", "cpuMs", IN_MILLISECONDS},
    {"Peak memory", "memoryBytes", IN_BYTES},
    {"Read", "bytesRead", IN_BYTES},
    {"Written", "bytesWritten", IN_BYTES},
    {"Fabric cost (estimate)", "estimatedCuSeconds", IN_CAPACITY},
    {NULL},
};

char *compare_figure_text(const compare_figure *figure, const json_object *item) {
    int64_t value = json_integer(item, figure->member, -1);
    return value < 0                     ? g_strdup("not counted")
           : figure->unit == IN_BYTES    ? g_format_size((guint64)value)
           : figure->unit == IN_CAPACITY ? g_strdup_printf("%" PRId64 " CU s", value)
                                         : g_strdup_printf("%.2f s", (double)value / 1000);
}

// The strings of an array, or a member of each of its objects.
static char *join(const json_object *list, const char *member) {
    GString *text = g_string_new(NULL);
    JSON_EACH_ITEM (item, list) {
        g_string_append_printf(text, "%s%s", item_index ? ", " : "",
                               member ? json_text(item, member, "") : json_object_get_string(item));
    }
    return g_string_free(text, FALSE);
}

char *compare_routes(const json_object *item) {
    return join(json_member(item, "routes"), NULL);
}

static void add_columns(GString *text, const json_object *pair, const char *list,
                        const char *lead) {
    g_autofree char *names = join(json_member(pair, list), NULL);
    if (*names) {
        g_string_append_printf(text, " %s: %s.", lead, names);
    }
}

char *compare_verdict(const json_object *pair) {
    const char *left = json_text(pair, "left.item", "");
    const char *right = json_text(pair, "right.item", "");
    if (!json_text(pair, "left.table", NULL)) {
        return g_strdup_printf("%s and %s wrote no Delta tables that can be paired.", left, right);
    }
    GString *text = g_string_new(NULL);
    size_t columns = json_count(json_member(pair, "columns"));
    g_string_printf(text, "%s of %s and %s of %s ", json_text(pair, "left.table", ""), left,
                    json_text(pair, "right.table", ""), right);
    if (json_flag(pair, "agree", false)) {
        g_string_append_printf(text, "agree on %" PRId64 " rows of %zu columns.",
                               json_integer(pair, "left.rows", 0), columns);
    } else if (json_count(json_member(pair, "differences"))) {
        g_string_append_printf(
            text,
            "differ: %" PRId64 " of %" PRId64 " rows are only in the first, and %" PRId64
            " of %" PRId64 " only in the second.",
            json_integer(pair, "rowsOnlyInLeft", 0), json_integer(pair, "left.rows", 0),
            json_integer(pair, "rowsOnlyInRight", 0), json_integer(pair, "right.rows", 0));
    } else {
        g_string_append(text, columns ? "differ." : "share no column to compare.");
    }
    add_columns(text, pair, "mistypedColumns", "Of different types");
    add_columns(text, pair, "unsharedColumns", "Not shared, so not compared");
    return g_string_free(text, FALSE);
}

const char *compare_conclusion(const json_object *report) {
    JSON_EACH_ITEM (item, json_member(report, "items")) {
        if (json_text(item, "error", NULL)) {
            return "A run failed.";
        }
    }
    return json_count(json_member(report, "items")) == 1 ? "One item has nothing to agree with."
           : json_flag(report, "agree", false)           ? "The results agree."
                                                         : "The results do not agree.";
}

static void write_cell(GString *out, const char *text, glong width) {
    g_string_append_printf(out, "%s%*s", text, (int)MAX(width - g_utf8_strlen(text, -1), 0) + 2,
                           "");
}

// Shows a figure, or else a member, or else the routes.
static void write_row(GString *out, const json_object *items, const char *title,
                      const compare_figure *figure, const char *member) {
    enum { TITLE_WIDTH = 22, LEAST_WIDTH = 14 };
    write_cell(out, title, TITLE_WIDTH);
    JSON_EACH_ITEM (item, items) {
        g_autofree char *text = figure   ? compare_figure_text(figure, item)
                                : member ? g_strdup(json_text(item, member, ""))
                                         : compare_routes(item);
        write_cell(out, text, MAX(g_utf8_strlen(json_text(item, "item", ""), -1), LEAST_WIDTH));
    }
    g_string_truncate(out, strlen(g_strchomp(out->str)));
    g_string_append_c(out, '\n');
}

void compare_write_text(GString *out, const json_object *report) {
    const json_object *items = json_member(report, "items");
    write_row(out, items, "", NULL, "item");
    write_row(out, items, "Status", NULL, "status");
    write_row(out, items, "Route", NULL, NULL);
    for (const compare_figure *figure = compare_figures; figure->title; figure++) {
        write_row(out, items, figure->title, figure, NULL);
    }
    g_string_append_c(out, '\n');
    JSON_EACH_ITEM (assumption, json_member(report, "assumptions")) {
        g_string_append_printf(out, "%s%s\n", assumption_index ? "  " : "",
                               json_object_get_string(assumption));
    }
    JSON_EACH_ITEM (item, items) {
        g_autofree char *tables = join(json_member(item, "tables"), "name");
        g_string_append_printf(out, "\n%s wrote %s.", json_text(item, "item", ""),
                               *tables ? tables : "no Delta table");
        if (json_text(item, "error", NULL)) {
            g_string_append_printf(out, " It failed: %s", json_text(item, "error", ""));
        }
    }
    g_string_append(out, "\n\n");
    JSON_EACH_ITEM (pair, json_member(report, "tables")) {
        g_autofree char *verdict = compare_verdict(pair);
        g_string_append_printf(out, "%s\n", verdict);
        JSON_EACH_ITEM (difference, json_member(pair, "differences")) {
            g_string_append_printf(
                out, "  %" PRId64 " more in %s: ", json_integer(difference, "times", 1),
                json_text(difference, "in", ""));
            json_write(out, json_member(difference, "row"), JSON_COMPACT);
            g_string_append_c(out, '\n');
        }
    }
    g_string_append_printf(out, "%s\n", compare_conclusion(report));
}
