// What a notebook names: other notebooks, its lakehouse and its Environment item.
#include "base/utf8.h"
#include "notebook/document.h"

#include <string.h>

enum { DEEPEST_SEARCH = 12 };

static const char *const source_endings[] = {".py", ".sql", ".ipynb", ".scala", ".r", NULL};

// Its strings are interned, so that the item needs no freeing.
static workspace_item loose_notebook(const char *file) {
    g_autofree char *name = g_path_get_basename(file);
    *strrchr(name, '.') = '\0';
    return (workspace_item){(char *)g_intern_string(name), (char *)"Notebook",
                            .file = (char *)g_intern_string(file), .pointer = (char *)"",
                            .root = (char *)"."};
}

// The source file, from the workspace's folder, that `stem` is without its ending; or NULL.
static char *find_source(const workspace *project, const char *stem) {
    const char *top = workspace_folder(project);
    for (const char *const *ending = source_endings; *ending; ending++) {
        g_autofree char *file =
            g_strconcat(stem, g_str_has_suffix(stem, *ending) ? "" : *ending, NULL);
        g_autofree char *path = g_canonicalize_filename(file, top);
        if (g_str_has_prefix(path, top) && path[strlen(top)] == '/' &&
            g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
            return g_strdup(path + strlen(top) + 1);
        }
    }
    return NULL;
}

static char *search_source(const workspace *project, const char *folder, const char *tail,
                           int depth) {
    g_autofree char *stem = g_build_filename(folder, tail, NULL);
    char *found = find_source(project, stem);
    g_autoptr(GDir) listing = found || depth == DEEPEST_SEARCH ? NULL : g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; !found && listing && (name = g_dir_read_name(listing));) {
        g_autofree char *inner = g_build_filename(folder, name, NULL);
        if (*name != '.' && g_file_test(inner, G_FILE_TEST_IS_DIR) &&
            !g_file_test(inner, G_FILE_TEST_IS_SYMLINK)) {
            found = search_source(project, inner, tail, depth + 1);
        }
    }
    return found;
}

// Git seldom holds the whole of a path such as /Workspace/Shared/etl/load: the longest end wins.
weft_status notebook_find_by_path(const workspace *project, const char *path, workspace_item *loose,
                                  const workspace_item **out, weft_error *err) {
    if (workspace_find(project, "Notebook", path, NULL, out, err) != WEFT_NOT_FOUND) {
        return err->code;
    }
    for (const char *tail = path; tail && *tail; tail = strchr(tail + 1, '/')) {
        g_autofree char *file = search_source(project, workspace_folder(project), tail, 0);
        if (file) {
            *loose = loose_notebook(file);
            *out = loose;
            error_clear(err);
            return WEFT_OK;
        }
    }
    return error_hint(err, "weft looks for a .py, .sql or .ipynb file whose path ends alike");
}

weft_status reference_find_notebook(const workspace *project, const char *from_file,
                                    const char *reference, workspace_item *loose,
                                    const workspace_item **out, weft_error *err) {
    g_autofree char *folder = g_path_get_dirname(from_file);
    g_autofree char *beside = g_build_filename(folder, reference, NULL);
    g_autofree char *file = *reference == '.' ? find_source(project, beside) : NULL;
    if (file) {
        *loose = loose_notebook(file);
        *out = loose;
        return WEFT_OK;
    }
    // The folders of Synapse and Fabric only arrange notebooks, whose names are unique.
    g_autofree char *name = g_path_get_basename(reference);
    g_auto(weft_error) by_name = {0};
    if (workspace_find(project, "Notebook", name, NULL, out, &by_name) == WEFT_OK) {
        return WEFT_OK;
    }
    if (by_name.code == WEFT_NOT_FOUND &&
        notebook_find_by_path(project, reference, loose, out, err) == WEFT_OK) {
        return WEFT_OK;
    }
    return error_move(err, &by_name);
}

weft_status reference_parse_run(const char *text, json_object **out, weft_error *err) {
    g_autoptr(GRegex) shape = g_regex_new("^\\s*((?:(?:-b|--builtin|-c|--current)\\s+)*)(?|\"([^\"]"
                                          "*)\"|'([^']*)'|([^{\\n]*))\\s*(.*)$",
                                          G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(shape, text, 0, &match);
    g_autofree char *options = g_match_info_fetch(match, 1);
    g_autofree char *target = g_match_info_fetch(match, 2);
    g_autofree char *rest = g_match_info_fetch(match, 3);
    if (!target || !*g_strstrip(target)) {
        return error_set(err, WEFT_INVALID, "%%run names no notebook");
    }
    g_autoptr(json_object) parsed = json_object_new_object();
    json_set_text(parsed, "target", target);
    json_set_flag(parsed, "builtin", strstr(options, "-b"));
    if (*g_strstrip(rest)) {
        json_object *parameters = NULL;
        if (json_parse(rest, strlen(rest), NULL, &parameters, err) != WEFT_OK) {
            return error_context(err, "while reading the parameters of %%run %s", target);
        }
        json_set(parsed, "parameters", parameters);
    }
    *out = g_steal_pointer(&parsed);
    return WEFT_OK;
}

weft_status reference_find_lakehouse(const workspace *project, const json_object *document,
                                     char **out, weft_error *err) {
    const json_object *reference = json_member(document, "lakehouse");
    const char *fallback = json_text(workspace_setting(project, "notebooks"), "lakehouse", NULL);
    *out = NULL;
    if (!reference) {
        *out = g_strdup(fallback);
        return WEFT_OK;
    }
    return workspace_lakehouse_name(project, json_text(reference, "id", NULL),
                                    json_text(reference, "name", NULL), out, err);
}

// Environments use little of YAML: a line is an item of a list, or a name and a value.
static GStrv read_yaml_lines(const workspace_item *item, const char *file) {
    g_autofree char *path = g_build_filename(item->folder, file, NULL);
    g_autofree char *text = NULL;
    g_auto(weft_error) absent = {0};
    return g_strsplit_set(text_read_file(path, &text, &absent) == WEFT_OK ? text : "", "\r\n", -1);
}

static char *unquote(char *text) {
    char *comment = strstr(text, " #");
    if (comment) {
        *comment = '\0';
    }
    g_strstrip(text);
    size_t length = strlen(text);
    if (length > 1 && strchr("\"'", *text) && text[length - 1] == *text) {
        text[length - 1] = '\0';
        return text + 1;
    }
    return text;
}

static void add_public_libraries(const workspace_item *item, json_object *packages) {
    g_auto(GStrv) lines = read_yaml_lines(item, "Libraries/PublicLibraries/environment.yml");
    bool in_dependencies = false;
    for (char **line = lines; *line; line++) {
        in_dependencies =
            g_ascii_isalpha(**line) ? g_str_has_prefix(*line, "dependencies:") : in_dependencies;
        char *entry = g_strstrip(*line);
        char *package = in_dependencies && *entry == '-' ? unquote(entry + 1) : NULL;
        if (!package || !g_ascii_isalnum(*package) || g_str_has_suffix(package, ":")) {
            continue;
        }
        g_autoptr(GString) requirement = g_string_new(package);
        if (!strpbrk(package, "<>~!") && !strstr(package, "==")) { // Conda's way to pin.
            g_string_replace(requirement, "=", "==", 1);
        }
        json_object_array_add(packages, json_object_new_string(requirement->str));
    }
}

static weft_status add_custom_libraries(const workspace_item *item, json_object *document,
                                        weft_error *err) {
    g_autofree char *folder = g_build_filename(item->folder, "Libraries/CustomLibraries", NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_str_has_suffix(name, ".whl")) {
            json_object_array_add(json_member(document, "packages"), json_object_new_string(path));
        } else if (g_str_has_suffix(name, ".py")) {
            json_set_text(document, "modules", folder);
        } else if (g_str_has_suffix(name, ".jar") || g_str_has_suffix(name, ".tar.gz")) {
            return error_set(
                err, WEFT_UNSUPPORTED,
                "the environment '%s' has the library %s; weft takes .whl and .py files",
                item->name, name);
        }
    }
    return WEFT_OK;
}

static void add_spark_settings(const workspace_item *item, json_object *conf) {
    g_auto(GStrv) lines = read_yaml_lines(item, "Setting/Sparkcompute.yml");
    for (char **line = lines; *line; line++) {
        char *name = g_strstrip(*line);
        name += strspn(name, "- ");
        char *colon = strchr(name, ':');
        if (colon && g_str_has_prefix(name, "spark.")) {
            *colon = '\0';
            if (!json_member(conf, name)) {
                json_set_text(conf, name, unquote(colon + 1));
            }
        }
    }
}

weft_status reference_apply_environment(const workspace *project, json_object *document,
                                        weft_error *err) {
    const json_object *reference = json_member(document, "environment");
    const workspace_item *item = NULL;
    if (!reference) {
        return WEFT_OK;
    }
    TRY(workspace_find(project, "Environment", json_text(reference, "id", NULL),
                       json_text(reference, "name", NULL), &item, err));
    add_public_libraries(item, json_member(document, "packages"));
    add_spark_settings(item, json_member(document, "conf"));
    return add_custom_libraries(item, document, err);
}
