// What a notebook needs that weft lacks, from its text alone. What weft has is read from the
// built-in Python sources, so that there is no second list to keep.
#include "notebook/host.h"

#include <string.h>

typedef struct {
    const workspace *project;
    json_object *document;
    const json_object *cell;
    const char *code;   // The cell's source, without comments and long strings.
    GString *installed; // Every package that is asked for, in lower case.
    bool imports_sempy;
    GHashTable *said;
    notebook_reporter report;
    void *data;
} inspection;

// Says each thing once for a notebook. `at` lies in the cell's code, or is NULL.
G_GNUC_PRINTF(4, 5)
static void say(inspection *look, notebook_finding kind, const char *at, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    int64_t line = json_integer(look->cell, "line", 0);
    for (const char *next = look->code; line && at && next < at; next++) {
        line += *next == '\n';
    }
    if (g_hash_table_add(look->said, message)) {
        g_autofree char *placed =
            look->cell ? g_strdup_printf("cell %" PRId64 ": %s",
                                         json_integer(look->cell, "number", 0), message)
                       : g_strdup(message);
        look->report(look->data, kind, line, placed);
    }
}

static void say_error(inspection *look, notebook_finding kind, const char *at, weft_error *err) {
    say(look, kind, at, "%s%s%s", err->message, err->hint ? "; " : "", err->hint ? err->hint : "");
}

static bool file_has(const char *path, const char *before, const char *name, const char *after) {
    const char *text = environment_built_in(path);
    g_autofree char *wanted = g_strconcat(before, name, after, NULL);
    return text && strstr(text, wanted);
}

static bool defines(const char *path, const char *name) {
    return file_has(path, "\ndef ", name, "(") || file_has(path, "\nclass ", name, "") ||
           file_has(path, "\n", name, " = ");
}

static void inspect_utility(inspection *look, const char *at, char **groups) {
    g_autofree char *module = g_strdup_printf("notebookutils/%s.py", groups[1]);
    g_autofree char *package = g_strdup_printf("notebookutils/%s/__init__.py", groups[1]);
    if (!defines(module, groups[2]) && !environment_built_in(package) &&
        !defines("notebookutils/__init__.py", groups[1])) {
        say(look, NOTEBOOK_FOUND_UNSUPPORTED, at, "weft does not support %s", groups[0]);
    }
}

static void inspect_sempy(inspection *look, const char *at, char **groups) {
    if (look->imports_sempy && !defines("sempy/fabric/__init__.py", groups[1])) {
        say(look, NOTEBOOK_FOUND_UNSUPPORTED, at, "weft does not support sempy's %s", groups[1]);
    }
}

static void inspect_magic(inspection *look, const char *at, char **groups) {
    if (g_ascii_strcasecmp(groups[1], "run") != 0) {
        if (!file_has("weft_host/magics.py", "\"", groups[1], "\"")) {
            say(look, NOTEBOOK_FOUND_UNSUPPORTED, at, "weft does not support %%%s", groups[1]);
        }
        return;
    }
    g_autofree char *text = g_strndup(groups[2], strcspn(groups[2], "{"));
    g_autoptr(json_object) parsed = NULL;
    g_auto(weft_error) err = {0};
    workspace_item loose;
    const workspace_item *item = NULL;
    if (reference_parse_run(text, &parsed, &err) != WEFT_OK ||
        (!json_flag(parsed, "builtin", false) &&
         reference_find_notebook(look->project, json_text(look->document, "file", ""),
                                 json_text(parsed, "target", ""), &loose, &item,
                                 &err) != WEFT_OK)) {
        say(look, NOTEBOOK_FOUND_MISSING, at, "%%run: %s", err.message);
    }
}

static void inspect_import(inspection *look, const char *at, char **groups) {
    g_autofree char *provided =
        g_strdelimit(g_strdup(environment_built_in("modules.txt")), "\n", ' ');
    g_auto(GStrv) names = g_strsplit(groups[1], ",", -1);
    for (char **each = names; *each; each++) {
        char *name = g_strchug(*each);
        name[strcspn(name, " ;")] = '\0';
        if (file_has("pins/on_import.txt", "\n", name, " ")) {
            continue;
        }
        name[strcspn(name, ".")] = '\0';
        g_autofree char *word = g_strdup_printf(" %s ", name);
        g_autofree char *package = g_strdelimit(g_ascii_strdown(name, -1), "_", '-');
        if (*name && !strstr(provided, word) && !file_has("pins/on_import.txt", "\n", name, " ") &&
            !strstr(look->installed->str, package)) {
            say(look, NOTEBOOK_FOUND_PACKAGE, at,
                "nothing installs the module '%s'; add its package to \"notebooks\": "
                "{\"packages\": []} in weft.json",
                name);
        }
    }
}

static void inspect_secret(inspection *look, const char *at, char **groups) {
    g_autofree char *value = NULL;
    g_auto(weft_error) err = {0};
    if (groups[1] && groups[2] &&
        workspace_secret(look->project, groups[1], groups[2], &value, &err) == WEFT_UNBOUND) {
        say_error(look, NOTEBOOK_FOUND_UNBOUND, at, &err);
    }
    bool has_vault = false;
    JSON_EACH_MEMBER (entry, workspace_setting(look->project, "connections")) {
        has_vault = has_vault || strcmp(json_text(JSON_VALUE(entry), "type", ""), "secrets") == 0;
    }
    if (!groups[1] && !has_vault) {
        say(look, NOTEBOOK_FOUND_UNBOUND, at,
            "it reads secrets, and no vault is bound; add to \"connections\" in weft.json: "
            "\"AzureKeyVault\": {\"type\": \"secrets\", \"values\": {}}");
    }
}

static void inspect_library(inspection *look, const char *at, char **groups) {
    const workspace_item *item = NULL;
    g_auto(weft_error) err = {0};
    if (workspace_find(look->project, "VariableLibrary", groups[1], NULL, &item, &err) != WEFT_OK) {
        say(look, NOTEBOOK_FOUND_UNBOUND, at, "%s", err.message);
    }
}

static void inspect_default_path(inspection *look, const char *at, G_GNUC_UNUSED char **groups) {
    if (!json_member(look->document, "lakehouse") &&
        !json_member(workspace_setting(look->project, "notebooks"), "lakehouse")) {
        say(look, NOTEBOOK_FOUND_UNBOUND, at,
            "it uses a default lakehouse and names none; run by itself, it needs \"notebooks\": "
            "{\"lakehouse\": \"NAME\"} in weft.json");
    }
}

static void inspect_feature(inspection *look, const char *at, char **groups) {
    say(look, NOTEBOOK_FOUND_UNSUPPORTED, at, "weft does not support %s", groups[1]);
}

static const struct {
    const char *pattern;
    void (*inspect)(inspection *look, const char *at, char **groups);
} patterns[] = {
    {"\\b(?:notebookutils\\.(?!mssparkutils)|mssparkutils\\.)(\\w+)\\.(\\w+)", inspect_utility},
    {"(?<![\\w./])(?:sempy\\.)?fabric\\.(\\w+)\\(", inspect_sempy},
    {"^[ \t]*%([a-zA-Z]\\w*) *(.*)", inspect_magic},
    {"^[ \t]*(?|import +([\\w., ]+)|from +(\\w[\\w.]*) +import\\b)", inspect_import},
    {"\\.getSecret\\((?:\\s*['\"]([^'\"]+)['\"]\\s*,\\s*['\"]([^'\"]+)['\"]\\s*\\))?",
     inspect_secret},
    {"\\.getLibrary\\(\\s*['\"]([^'\"]+)['\"]", inspect_library},
    {"['\"]/lakehouse/default\\b", inspect_default_path},
    {"(?i)\\b(MATERIALIZED LAKE VIEW|synapsesql(?=\\()|dbutils\\.(?:jobs|fs\\.mount))",
     inspect_feature},
};

static GRegex *compiled(size_t index) {
    static GRegex *expressions[ARRAY_LENGTH(patterns)];
    if (g_once_init_enter(&expressions[index])) {
        g_once_init_leave(&expressions[index],
                          g_regex_new(patterns[index].pattern, G_REGEX_MULTILINE, 0, NULL));
    }
    return expressions[index];
}

// Blanks comments and triple-quoted strings, and keeps the lines where they are.
static char *blank_prose(const char *source, const char *comment) {
    char *code = g_strdup(source);
    for (char *at = code; *at;) {
        char quote[] = {*at, *at, *at, '\0'};
        bool is_quote = *at == '"' || *at == '\'';
        bool is_long = is_quote && g_str_has_prefix(at, quote);
        char *end = is_long ? strstr(at + 3, quote) : NULL;
        end = end ? end + 3 : g_str_has_prefix(at, comment) ? at + strcspn(at, "\n") : NULL;
        for (; end && at < end; at++) {
            *at = *at == '\n' ? '\n' : ' ';
        }
        if (!end) {
            at += is_quote ? 1 + strcspn(at + 1, (char[]){*at, '\n', '\0'}) : 0;
            at += *at != '\0';
        }
    }
    return code;
}

static void inspect_cell(inspection *look, const json_object *cell) {
    const char *language = json_text(cell, "language", "");
    bool is_python = strcmp(language, "python") == 0;
    g_autofree char *code = blank_prose(json_text(cell, "source", ""), is_python ? "#" : "--");
    look->cell = cell;
    look->code = code;
    if (!cells_can_run(language)) {
        say(look, NOTEBOOK_FOUND_UNSUPPORTED, NULL, "weft does not support cells of the kind '%s'",
            language);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!is_python &&
            (strcmp(language, "sql") != 0 || patterns[i].inspect != inspect_feature)) {
            continue;
        }
        for (g_regex_match(compiled(i), code, 0, &match); g_match_info_matches(match);
             g_match_info_next(match, NULL)) {
            g_auto(GStrv) groups = g_match_info_fetch_all(match);
            int start = 0;
            g_match_info_fetch_pos(match, 0, &start, NULL);
            patterns[i].inspect(look, code + start, groups);
        }
    }
    look->code = NULL;
}

static void note_packages(inspection *look) {
    json_write(look->installed, json_member(look->document, "packages"), JSON_COMPACT);
    json_write(look->installed,
               json_member(workspace_setting(look->project, "notebooks"), "packages"),
               JSON_COMPACT);
    JSON_EACH_ITEM (cell, json_member(look->document, "cells")) {
        const char *source = json_text(cell, "source", "");
        look->imports_sempy = look->imports_sempy || strstr(source, "sempy");
        for (const char *at = source; (at = strstr(at, "pip install")); at++) {
            g_string_append_len(look->installed, at, (gssize)strcspn(at, "\n"));
        }
    }
    g_string_ascii_down(look->installed);
    g_strdelimit(look->installed->str, "_", '-');
    // The best-known package whose module has another name.
    g_string_replace(look->installed, "pillow", "pil", 0);
}

static void inspect_references(inspection *look) {
    g_autofree char *lakehouse = NULL;
    g_auto(weft_error) err = {0};
    if (reference_find_lakehouse(look->project, look->document, &lakehouse, &err) != WEFT_OK) {
        say_error(look, NOTEBOOK_FOUND_UNBOUND, NULL, &err);
    }
    weft_status status = reference_apply_environment(look->project, look->document, &err);
    if (status != WEFT_OK) {
        say_error(look,
                  status == WEFT_UNSUPPORTED ? NOTEBOOK_FOUND_UNSUPPORTED : NOTEBOOK_FOUND_UNBOUND,
                  NULL, &err);
    }
    const char *main = json_text(look->document, "main", "");
    if (*main && !g_str_has_suffix(main, ".py")) {
        say(look, NOTEBOOK_FOUND_UNSUPPORTED, NULL,
            "weft runs jobs that are written in Python, not %s", main);
    }
}

weft_status notebook_inspect(const workspace *project, const workspace_item *item,
                             notebook_reporter report, void *data, weft_error *err) {
    g_autoptr(json_object) document = NULL;
    g_autoptr(GString) installed = g_string_new(NULL);
    g_autoptr(GHashTable) said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    TRY(document_read(project, item, &document, err));
    TRY(cells_configure(document, NULL, err));
    inspection look = {project, document, .installed = installed, .said = said, report, data};
    inspect_references(&look);
    note_packages(&look);
    JSON_EACH_ITEM (cell, json_member(document, "cells")) {
        inspect_cell(&look, cell);
    }
    return WEFT_OK;
}
