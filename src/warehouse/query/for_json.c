// FOR JSON PATH and AUTO. One function writes each row's members, DuckDB joins the rows in order,
// and another puts the brackets around them. JSON text holds no control character, so two of those
// keep rows and levels apart in between.
#include "warehouse/query/query.h"
#include "warehouse/scalar/json_path.h"

#include <string.h>

#define NEXT_LEVEL "\x01"
#define NEXT_ROW "\x02"

typedef struct {
    char **path;  // Each name as JSON, with its colon.
    size_t level; // In AUTO, which of the nested tables it belongs to.
} json_column;

typedef struct {
    size_t count;
    json_column *columns;
    size_t level_count;
    const char **level_names; // As JSON, with their colons; NULL for a first level that is no root.
    bool keeps_nulls, has_array;
} json_layout;

static size_t shared_names(char *const *left, char *const *right) {
    size_t count = 0;
    while (left && left[count] && right[count] && strcmp(left[count], right[count]) == 0) {
        count++;
    }
    return count;
}

static void close_objects(GString *text, char *const *path, size_t kept) {
    for (size_t i = kept + 1; path && path[i]; i++) {
        g_string_append_c(text, '}');
    }
}

static void write_level(const json_layout *layout, size_t level, const tsql_value *values,
                        GString *text) {
    char **last = NULL;
    for (size_t i = 0; i < layout->count; i++) {
        char **path = layout->columns[i].path;
        if (layout->columns[i].level != level || (values[i].is_null && !layout->keeps_nulls)) {
            continue;
        }
        size_t shared = shared_names(last, path);
        close_objects(text, last, shared);
        g_string_append(text, last ? "," : "");
        for (size_t j = shared; path[j]; j++) {
            g_string_append(g_string_append(text, path[j]), path[j + 1] ? "{" : "");
        }
        byte_span value = values[i].is_null ? (byte_span){"null", strlen("null")} : values[i].bytes;
        g_string_append_len(text, value.data, (gssize)value.length);
        last = path;
    }
    close_objects(text, last, 0);
}

static weft_status write_row(const void *data, const tsql_value *values, arena *memory,
                             tsql_value *out, G_GNUC_UNUSED weft_error *err) {
    const json_layout *layout = data;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t level = 0; level < layout->level_count; level++) {
        write_level(layout, level, values, text);
        g_string_append(text, level + 1 < layout->level_count ? NEXT_LEVEL : NEXT_ROW);
    }
    query_give_text(text, memory, out);
    return WEFT_OK;
}

// Rows that begin as the one before them share its outer objects.
static size_t write_objects(const json_layout *layout, const char *row, const char *before,
                            GString *text) {
    size_t length = 0;
    bool is_shared = before != NULL;
    for (size_t level = 0; level < layout->level_count; level++) {
        const char *members = row + length;
        size_t size = strcspn(members, NEXT_LEVEL NEXT_ROW);
        length += size + 1;
        if (is_shared && level + 1 < layout->level_count && strncmp(row, before, length) == 0) {
            continue;
        }
        if (is_shared) {
            for (size_t inner = level + 1; inner < layout->level_count; inner++) {
                g_string_append(text, "}]");
            }
            g_string_append(text, "},");
        } else if (level > 0) {
            g_string_append_printf(text, "%s%s[", text->str[text->len - 1] == '{' ? "" : ",",
                                   layout->level_names[level]);
        }
        is_shared = false;
        g_string_append_len(g_string_append_c(text, '{'), members, (gssize)size);
    }
    return length;
}

static weft_status write_document(const void *data, const tsql_value *rows, arena *memory,
                                  tsql_value *out, G_GNUC_UNUSED weft_error *err) {
    const json_layout *layout = data;
    out->is_null = rows->is_null;
    if (rows->is_null) {
        return WEFT_OK;
    }
    const char *root = layout->level_names[0];
    g_autoptr(GString) text = g_string_new(root ? "{" : "");
    g_string_append(g_string_append(text, root ? root : ""), layout->has_array ? "[" : "");
    const char *before = NULL;
    for (const char *row = arena_copy(memory, rows->bytes.data, rows->bytes.length); *row;) {
        size_t length = write_objects(layout, row, before, text);
        before = row;
        row += length;
    }
    for (size_t level = 1; level < layout->level_count; level++) {
        g_string_append(text, "}]");
    }
    g_string_append(g_string_append(text, layout->has_array ? "}]" : "}"), root ? "}" : "");
    query_give_text(text, memory, out);
    return WEFT_OK;
}

static char *member_name(statement_run *run, const char *name) {
    g_autoptr(GString) text = g_string_new(NULL);
    json_text_write_string(text, (byte_span){name, strlen(name)});
    g_string_append_c(text, ':');
    return arena_copy(run->memory, text->str, text->len);
}

// A member is written once, so the columns of a nested object must stand together.
static bool conflicts(const json_layout *layout, size_t index) {
    char **path = layout->columns[index].path;
    size_t open = index ? shared_names(layout->columns[index - 1].path, path) : 0;
    for (size_t i = 0; i < index; i++) {
        char **other = layout->columns[i].path;
        size_t shared = shared_names(other, path);
        if (layout->columns[i].level == layout->columns[index].level &&
            (!path[shared] || !other[shared] || shared > open)) {
            return true;
        }
    }
    return false;
}

static weft_status lay_out_column(statement_run *run, const char *name, bool is_path,
                                  json_layout *layout, size_t index, weft_error *err) {
    if (!name) {
        return QUERY_ERROR(err, 13605,
                           "Column expressions and data sources without names or aliases cannot be "
                           "formatted as JSON text using FOR JSON clause. Add alias to the unnamed "
                           "column or table.");
    }
    g_auto(GStrv) names = g_strsplit(name, ".", is_path ? -1 : 1);
    if (!names[0] || g_strv_contains((const char *const *)names, "")) {
        return QUERY_ERROR(err, 13603,
                           "Property '%s' cannot be generated in JSON output due to invalid "
                           "character in the column name or alias.",
                           name);
    }
    char **path = ARENA_NEW(run->memory, char *, g_strv_length(names) + 1);
    for (size_t i = 0; names[i]; i++) {
        path[i] = member_name(run, names[i]);
    }
    layout->columns[index].path = path;
    if (conflicts(layout, index)) {
        return QUERY_ERROR(err, 13601,
                           "Property '%s' cannot be generated in JSON output due to a conflict "
                           "with another column name or alias. Use different names and aliases for "
                           "each column in SELECT list.",
                           name);
    }
    return WEFT_OK;
}

// Each table is a level from where its first column is. An expression goes in the deepest so far.
static void find_levels(statement_run *run, const query_block *block, json_layout *layout) {
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    for (size_t i = 0; i < block->count; i++) {
        const char *table = block->columns[i].origin;
        guint level = tables->len ? tables->len - 1 : 0;
        if (table && !g_ptr_array_find(tables, table, &level)) {
            level = tables->len;
            g_ptr_array_add(tables, (char *)table);
            layout->level_names[level] = member_name(run, table);
            layout->level_count = tables->len;
        }
        layout->columns[i].level = level;
    }
}

weft_status query_format_json(statement_run *run, const tsql_query *syntax, query_block *block,
                              weft_error *err) {
    const tsql_option *options = syntax->format;
    bool is_path = tsql_find_option(options, "PATH") != NULL;
    json_layout *layout = ARENA_NEW(run->memory, json_layout, 1);
    *layout = (json_layout){
        .count = block->count,
        .columns = ARENA_NEW(run->memory, json_column, block->count),
        .level_count = 1,
        .level_names = ARENA_NEW(run->memory, const char *, block->count),
        .keeps_nulls = tsql_find_option(options, "INCLUDE_NULL_VALUES") != NULL,
        .has_array = !tsql_find_option(options, "WITHOUT_ARRAY_WRAPPER"),
    };
    if (!is_path && syntax->kind == TSQL_SELECT_QUERY && !syntax->from) {
        return QUERY_ERROR(err, 13600,
                           "FOR JSON AUTO requires at least one table for generating JSON objects. "
                           "Use FOR JSON PATH or add a FROM clause with a table name.");
    }
    bool has_root = tsql_find_option(options, "ROOT") != NULL;
    if (has_root && !layout->has_array) {
        return QUERY_ERROR(err, 13620,
                           "ROOT option and WITHOUT_ARRAY_WRAPPER option cannot be used together "
                           "in FOR JSON. Remove one of these options.");
    }
    if (!is_path) {
        find_levels(run, block, layout);
    }
    layout->level_names[0] =
        has_root ? member_name(run, tsql_option_text(options, "ROOT", "root")) : NULL;
    for (size_t i = 0; i < block->count; i++) {
        TRY(lay_out_column(run, block->columns[i].name, is_path, layout, i, err));
        block->columns[i].value = bound_json_value(run, block->columns[i].value);
    }
    tsql_type type = query_text_type(run, TSQL_TYPE_NVARCHAR, TSQL_MAX_SIZE);
    const bound_expression *rows = block_join_rows(run, block, write_row, layout);
    const bound_expression *text = bound_call(run, type, write_document, layout, 1, &rows);
    block_add(run, block, "JSON_F52E2B61-18A1-11d1-B105-00805F49916B",
              layout->has_array ? bound_as_json(run, text) : text);
    return WEFT_OK;
}
