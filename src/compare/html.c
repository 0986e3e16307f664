// The report as one page, with no script and nothing to fetch.
#include "compare/internal.h"

static const char HEAD[] =
    "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\"><title>weft compare</title><style>"
    ":root{color-scheme:light dark;font:15px/1.5 system-ui,sans-serif}"
    "body{max-width:68rem;margin:2rem auto;padding:0 1rem}h1{font-size:1.6rem}"
    "h2{font-size:1.15rem;margin-top:2rem}.good{color:#1a8a4a}.bad{color:#d2402f}"
    ".charts{display:grid;grid-template-columns:repeat(auto-fit,minmax(19rem,1fr));gap:1rem}"
    "figure{margin:0;padding:.8rem 1rem;border:1px solid #8884;border-radius:8px}"
    "figcaption{font-weight:600}figure p{display:flex;justify-content:space-between;"
    "margin:.5rem 0 .1rem}figure div{height:.6rem;min-width:2px;border-radius:3px}"
    ".wide{overflow-x:auto}table{border-collapse:collapse}"
    "th,td{padding:.3rem .8rem;border-bottom:1px solid #8884;text-align:left;white-space:pre-wrap}"
    "</style>\n";

static const char *const colours[] = {"#3b7dd8", "#e08a1e", "#2ca58d", "#b0559c", "#8a8a3a"};

// Every string among the arguments is escaped.
static void put(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void put(GString *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(out, text);
}

static void write_chart(GString *out, const compare_figure *figure, const json_object *items) {
    int64_t largest = 1;
    JSON_EACH_ITEM (item, items) {
        largest = MAX(largest, json_integer(item, figure->member, 0));
    }
    put(out, "<figure><figcaption>%s</figcaption>", figure->title);
    JSON_EACH_ITEM (item, items) {
        g_autofree char *text = compare_figure_text(figure, item);
        put(out,
            "<p><span>%s</span><span>%s</span></p><div style=\"width:%d%%;background:%s\"></div>",
            json_text(item, "item", ""), text,
            (int)(100 * json_integer(item, figure->member, 0) / largest),
            colours[item_index % ARRAY_LENGTH(colours)]);
    }
    put(out, "</figure>\n");
}

static void write_runs(GString *out, const json_object *items) {
    put(out, "<h2>Runs</h2><div class=\"wide\"><table><tr><th>Item<th>Status<th>Route<th>Tables<th>"
             "Assumed time in Fabric\n");
    JSON_EACH_ITEM (item, items) {
        g_autofree char *routes = compare_routes(item);
        put(out, "<tr><td>%s<td>%s %s<td>%s<td>", json_text(item, "item", ""),
            json_text(item, "status", ""), json_text(item, "error", ""), routes);
        JSON_EACH_ITEM (table, json_member(item, "tables")) {
            put(out, "%s%s", table_index ? "\n" : "", json_text(table, "name", ""));
        }
        put(out, "<td>%d s</tr>", (int)json_integer(item, "assumedServiceSeconds", 0));
    }
    put(out, "</table></div>\n");
}

static void write_differences(GString *out, const json_object *pair) {
    put(out, "<div class=\"wide\"><table><tr><th>Only in<th>Times");
    JSON_EACH_ITEM (name, json_member(pair, "columns")) {
        put(out, "<th>%s", json_object_get_string(name));
    }
    JSON_EACH_ITEM (difference, json_member(pair, "differences")) {
        put(out, "<tr><td>%s<td>%d", json_text(difference, "in", ""),
            (int)json_integer(difference, "times", 1));
        JSON_EACH_MEMBER (cell, json_member(difference, "row")) {
            g_autofree char *text = json_to_text(JSON_VALUE(cell), JSON_COMPACT);
            put(out, "<td>%s", text);
        }
    }
    put(out, "</table></div>\n");
}

void compare_write_html(GString *out, const json_object *report) {
    const json_object *items = json_member(report, "items");
    g_string_append(out, HEAD);
    put(out, "<h1 class=\"%s\">%s</h1>\n<div class=\"charts\">",
        json_flag(report, "agree", false) ? "good" : "bad", compare_conclusion(report));
    for (const compare_figure *figure = compare_figures; figure->title; figure++) {
        write_chart(out, figure, items);
    }
    put(out, "</div>\n");
    write_runs(out, items);
    put(out, "<h2>Results</h2>\n");
    JSON_EACH_ITEM (pair, json_member(report, "tables")) {
        g_autofree char *verdict = compare_verdict(pair);
        put(out, "<p>%s</p>\n", verdict);
        if (json_count(json_member(pair, "differences"))) {
            write_differences(out, pair);
        }
    }
    put(out, "<h2>How the cost is estimated</h2><ul>");
    JSON_EACH_ITEM (assumption, json_member(report, "assumptions")) {
        put(out, "<li>%s</li>", json_object_get_string(assumption));
    }
    put(out, "</ul></html>\n");
}
