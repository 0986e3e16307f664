// Text in columns, for a person.
#pragma once
#include "base/error.h"

typedef struct {
    size_t columns;
    size_t heading_rows; // Those still to be written above the rule.
    bool *aligns_right;  // For each column; the caller sets it.
    size_t *widths;      // They grow only until the heading is written, so that rows can stream.
    GPtrArray *cells;
} text_grid;

text_grid grid_new(size_t columns, size_t heading_rows);
// Adds the next cell, of valid UTF-8.
void grid_add(text_grid *grid, const char *text, size_t length);
// Appends the rows added since the last call.
void grid_write(text_grid *grid, GString *out);
void grid_clear(text_grid *grid);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(text_grid, grid_clear)
