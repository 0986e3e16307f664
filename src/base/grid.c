#include "base/grid.h"

#include <string.h>

enum { WIDEST_PADDING = 80 };

text_grid grid_new(size_t columns, size_t heading_rows) {
    return (text_grid){columns, heading_rows, g_new0(bool, columns), g_new0(size_t, columns),
                       g_ptr_array_new_with_free_func(g_free)};
}

void grid_clear(text_grid *grid) {
    g_free(grid->aligns_right);
    g_free(grid->widths);
    g_ptr_array_unref(grid->cells);
}

static size_t display_width(const char *text) {
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
    }
    return width;
}

// Control characters are spelled out: they would break the layout, or drive the terminal.
void grid_add(text_grid *grid, const char *text, size_t length) {
    GString *cell = g_string_sized_new(length);
    for (const char *at = text; at < text + length; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == '\n' || character == '\t' || character == '\r') {
            g_string_append(cell, character == '\n' ? "\\n" : character == '\t' ? "\\t" : "\\r");
        } else if (g_unichar_iscntrl(character)) {
            g_string_append_printf(cell, "\\x%02x", character);
        } else {
            g_string_append_unichar(cell, character);
        }
    }
    size_t *width = &grid->widths[grid->cells->len % grid->columns];
    if (grid->heading_rows > 0) {
        size_t needed = display_width(cell->str);
        *width = CLAMP(needed, *width, WIDEST_PADDING);
    }
    g_ptr_array_add(grid->cells, g_string_free(cell, FALSE));
}

static void write_repeated(GString *out, char character, size_t count) {
    g_string_set_size(out, out->len + count);
    memset(out->str + out->len - count, character, count);
}

void grid_write(text_grid *grid, GString *out) {
    size_t count = grid->columns;
    for (guint i = 0; i < grid->cells->len; i++) {
        const char *cell = grid->cells->pdata[i];
        size_t column = i % count;
        bool is_last = column + 1 == count;
        bool is_number = grid->aligns_right[column];
        size_t width = display_width(cell);
        size_t padding = MAX(grid->widths[column], width) - width;
        write_repeated(out, ' ', is_number ? padding : 0);
        g_string_append(out, cell);
        write_repeated(out, ' ', is_number || is_last ? 0 : padding);
        g_string_append(out, is_last ? "\n" : "  ");
        for (size_t j = 0; is_last && grid->heading_rows == 1 && j < count; j++) {
            write_repeated(out, '-', grid->widths[j]);
            g_string_append(out, j + 1 == count ? "\n" : "  ");
        }
        grid->heading_rows -= is_last && grid->heading_rows > 0;
    }
    g_ptr_array_set_size(grid->cells, 0);
}
