// Finds the line of a JSON value, which json-c does not keep. A file is read again only when it has
// a finding, into an outline of names and lines that is then laid beside the parsed values.
#include "check/checker.h"

#include <string.h>

typedef struct outline outline;
struct outline {
    const char *name; // As written, without its quotes. NULL in an array.
    size_t name_length;
    int line;
    outline *children;
    outline *next;
};

struct line_index {
    char *folder;
    char *file; // The last one read: an ARM template holds many items.
    char *text;
    arena memory;
    outline top;
    const json_object *root; // The last one laid beside it.
    GHashTable *lines;       // Of the values in `root`.
};

typedef struct {
    const char *next;
    int line;
    arena *memory;
} scanner;

static void advance(scanner *source, const char *to) {
    for (; source->next < to; source->next++) {
        source->line += *source->next == '\n';
    }
}

// Skips what carries no structure, comments included, since json-c takes them.
static char peek(scanner *source) {
    for (;;) {
        advance(source, source->next + strspn(source->next, " \t\r\n,:\xEF\xBB\xBF"));
        if (source->next[0] != '/') {
            return *source->next;
        }
        const char *end = source->next[1] == '*' ? strstr(source->next, "*/") : NULL;
        advance(source, end ? end + 2 : strchrnul(source->next, '\n'));
    }
}

static void skip_string(scanner *source) {
    const char *end = source->next + 1;
    while (*end && *end != *source->next) {
        end += end[0] == '\\' && end[1] ? 2 : 1;
    }
    advance(source, end + (*end != '\0'));
}

static void scan_value(scanner *source, outline *node, int depth) {
    char opening = peek(source);
    if (opening == '"' || opening == '\'') {
        skip_string(source);
        return;
    }
    source->next += opening != '\0';
    if ((opening != '{' && opening != '[') || depth > JSON_DEEPEST_NESTING) {
        source->next += strcspn(source->next, ",]} \t\r\n");
        return;
    }
    for (outline **link = &node->children; !strchr("]}", peek(source)); link = &(*link)->next) {
        *link = ARENA_NEW(source->memory, outline, 1);
        (*link)->line = source->line;
        if (opening == '{') {
            (*link)->name = source->next + 1;
            skip_string(source);
            (*link)->name_length = (size_t)MAX(source->next - 1 - (*link)->name, 0);
        }
        scan_value(source, *link, depth + 1);
    }
    source->next += *source->next != '\0';
}

static void read_file(line_index *index, const char *file) {
    g_free(index->file);
    g_clear_pointer(&index->text, g_free);
    arena_reset(&index->memory);
    index->file = g_strdup(file);
    index->top = (outline){.line = 1};
    index->root = NULL;
    g_autofree char *path = g_build_filename(index->folder, file, NULL);
    if (g_file_get_contents(path, &index->text, NULL, NULL)) {
        scan_value(&(scanner){index->text, 1, &index->memory}, &index->top, 0);
    }
}

static const outline *follow_pointer(const outline *node, const char *pointer) {
    while (node && *pointer++) {
        size_t length = strcspn(pointer, "/");
        int64_t position = g_ascii_strtoll(pointer, NULL, 10);
        node = node->children;
        while (node && (node->name ? node->name_length != length ||
                                         g_ascii_strncasecmp(node->name, pointer, length) != 0
                                   : position-- > 0)) {
            node = node->next;
        }
        pointer += length;
    }
    return node;
}

// A value that the outline lacks, such as one that an ARM expression gave, has its container's
// line.
static void record_lines(line_index *index, const json_object *value, const outline *node,
                         int line) {
    line = node ? node->line : line;
    g_hash_table_insert(index->lines, (void *)value, GINT_TO_POINTER(line));
    const outline *child = node ? node->children : NULL;
    JSON_EACH_ITEM (item, value) {
        record_lines(index, item, child, line);
        child = child ? child->next : NULL;
    }
    JSON_EACH_MEMBER (member, value) {
        const outline *match = child;
        size_t length = strlen(JSON_NAME(member));
        while (match && (!match->name || match->name_length != length ||
                         memcmp(match->name, JSON_NAME(member), length) != 0)) {
            match = match->next;
        }
        record_lines(index, JSON_VALUE(member), match, line);
        child = match ? match->next : child;
    }
}

int64_t lines_find(line_index *index, const char *file, const char *pointer,
                   const json_object *root, const json_object *value) {
    if (!root || !value) {
        return 0;
    }
    if (g_strcmp0(index->file, file) != 0) {
        read_file(index, file);
    }
    if (index->root != root) {
        index->root = root;
        g_hash_table_remove_all(index->lines);
        record_lines(index, root, follow_pointer(&index->top, pointer), 1);
    }
    return GPOINTER_TO_INT(g_hash_table_lookup(index->lines, value));
}

line_index *lines_new(const char *folder) {
    line_index *index = g_new0(line_index, 1);
    index->folder = g_strdup(folder);
    index->lines = g_hash_table_new(NULL, NULL);
    return index;
}

void lines_free(line_index *index) {
    g_hash_table_unref(index->lines);
    arena_clear(&index->memory);
    g_free(index->folder);
    g_free(index->file);
    g_free(index->text);
    g_free(index);
}
