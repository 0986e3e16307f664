// A cell's language, and what %%configure says.
#include "notebook/document.h"

#include <string.h>

// By the name in a cell magic or in metadata. Any other name is a language that weft lacks.
static const struct {
    const char *name;
    const char *language;
} languages[] = {
    {"python", "python"},   {"pyspark", "python"}, {"time", "python"},
    {"py", "python"},       {"sql", "sql"},        {"sparksql", "sql"},
    {"tsql", "tsql"},       {"sh", "shell"},       {"bash", "shell"},
    {"html", "text"},       {"md", "text"},        {"markdown", "text"},
    {"md-sandbox", "text"}, {"capture", "python"}, {"configure", "configure"},
    {"writefile", "file"},
};

static const char *find_language(const char *name) {
    for (size_t i = 0; i < ARRAY_LENGTH(languages); i++) {
        if (g_ascii_strcasecmp(languages[i].name, name) == 0) {
            return languages[i].language;
        }
    }
    return NULL;
}

bool cells_can_run(const char *language) {
    for (size_t i = 0; i < ARRAY_LENGTH(languages); i++) {
        if (strcmp(languages[i].language, language) == 0) {
            return true;
        }
    }
    return false;
}

// The name of the magic that governs a whole cell, or NULL. Databricks writes it with one sign.
static char *cell_magic(const json_object *document, const char *start) {
    size_t signs = strspn(start, "%");
    char *name = g_strndup(start + signs, strcspn(start + signs, " \t\n{"));
    bool is_language = find_language(name) || !strcmp(name, "scala") || !strcmp(name, "r");
    if (signs == 2 || (signs == 1 && is_language && json_flag(document, "databricks", false))) {
        return name;
    }
    g_free(name);
    return NULL;
}

void cells_add(json_object *document, const char *source, const char *language, int64_t line,
               bool holds_parameters) {
    const char *start = source + strspn(source, " \t\n");
    json_object *cell = json_object_new_object();
    g_autoptr(GString) body = g_string_new(source);
    g_autofree char *magic = cell_magic(document, start);
    language = language ? language : json_text(document, "language", "python");
    if (magic) {
        const char *rest = start + strspn(start, "%") + strlen(magic);
        g_autofree char *options = g_strstrip(g_strndup(rest, strcspn(rest, "\n")));
        json_set_text(cell, "magic", options);
        g_string_erase(body, start - source, (gssize)strcspn(start, "\n"));
        language = magic;
    } else if (*start == '%') { // %run and %pip may stand in a notebook of any language.
        language = "python";
    }
    language = find_language(language) ? find_language(language) : language;
    if (strcmp(language, "sql") == 0 && strcmp(json_text(document, "kernel", ""), "tsql") == 0) {
        language = "tsql";
    }
    json_object *cells = json_member(document, "cells");
    json_set_integer(cell, "number", (int64_t)json_count(cells) + 1);
    json_set_integer(cell, "line", line);
    json_set_text(cell, "language", language);
    json_set_text(cell, "source", body->str);
    json_set_flag(cell, "parameters", holds_parameters);
    json_object_array_add(cells, cell);
}

// Any value may be {parameterName, defaultValue}.
static json_object *fill_parameters(const json_object *value, const json_object *parameters) {
    const char *name = json_text(value, "parameterName", NULL);
    if (name) {
        const json_object *given = json_member(parameters, name);
        return json_copy(given ? given : json_member(value, "defaultValue"));
    }
    if (!json_object_is_type(value, json_type_object)) {
        return json_copy(value);
    }
    json_object *filled = json_object_new_object();
    JSON_EACH_MEMBER (member, value) {
        json_set(filled, JSON_NAME(member), fill_parameters(JSON_VALUE(member), parameters));
    }
    return filled;
}

static weft_status apply_settings(json_object *document, const json_object *settings,
                                  weft_error *err) {
    static const char *const beyond_weft[] = {"jars", "pyFiles", "files", "archives"};
    for (size_t i = 0; i < ARRAY_LENGTH(beyond_weft); i++) {
        if (json_count(json_member(settings, beyond_weft[i])) > 0) {
            return error_set(err, WEFT_UNSUPPORTED, "weft does not support \"%s\" in %%%%configure",
                             beyond_weft[i]);
        }
    }
    json_merge(json_member(document, "conf"), json_member(settings, "conf"));
    json_set(document, "mounts", json_copy(json_member(settings, "mountPoints")));
    document_set_reference(document, "lakehouse", json_text(settings, "defaultLakehouse.id", NULL),
                           json_text(settings, "defaultLakehouse.name", NULL));
    document_set_reference(document, "environment", json_text(settings, "environment.id", NULL),
                           json_text(settings, "environment.name", NULL));
    return WEFT_OK;
}

weft_status cells_configure(json_object *document, const json_object *parameters, weft_error *err) {
    JSON_EACH_ITEM (cell, json_member(document, "cells")) {
        if (strcmp(json_text(cell, "language", ""), "configure") != 0) {
            continue;
        }
        const char *first = strchr(json_text(cell, "magic", ""), '{');
        g_autofree char *text =
            g_strconcat(first ? first : "", json_text(cell, "source", ""), NULL);
        g_autoptr(json_object) written = NULL;
        if (json_parse(text, strlen(text), json_text(document, "file", ""), &written, err) !=
            WEFT_OK) {
            int64_t line = json_integer(cell, "line", 0);
            err->where = (source_place){err->where.file, line ? line + err->where.line - 1 : 0};
            return error_context(err, "while reading %%%%configure in cell %" PRId64,
                                 json_integer(cell, "number", 0));
        }
        g_autoptr(json_object) settings = fill_parameters(written, parameters);
        TRY(apply_settings(document, settings, err));
    }
    return WEFT_OK;
}
