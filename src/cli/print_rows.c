// Prints rows as a table for people, or as CSV or JSON for programs.
#include "base/convert.h"
#include "base/secret.h"
#include "cli/cli.h"

#include <stdio.h>
#include <string.h>

// A table's columns are as wide as its first rows need, so that any number of rows can stream.
enum { MEASURED_ROWS = 1000, WIDEST_PADDING = 80 };

typedef struct {
    const data_field *schema;
    GString *text; // Not yet printed.
    GString *cell;
    int64_t rows;
    GPtrArray *cells; // Of a table, not yet laid out; the names come first.
    size_t *widths;
    bool has_heading;
} row_printer;

static weft_status flush_text(row_printer *printer, weft_error *err) {
    // Text with a NUL in it would be cut short by masking, so each stretch is masked alone.
    const char *end = printer->text->str + printer->text->len;
    for (const char *next = printer->text->str; next < end; next += strlen(next) + 1) {
        g_autofree char *masked = secret_mask_remembered(next);
        size_t length = strlen(masked) + (next + strlen(next) < end);
        if (fwrite(masked, 1, length, stdout) != length) {
            return error_from_errno(err, "cannot write to standard output");
        }
    }
    g_string_truncate(printer->text, 0);
    return WEFT_OK;
}

static weft_status print_json(void *data, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                              weft_error *err) {
    row_printer *printer = data;
    for (size_t row = 0; row < batch->rows; row++) {
        g_string_append(printer->text, printer->rows++ ? ",\n  {" : "[\n  {");
        for (size_t i = 0; i < printer->schema->child_count; i++) {
            const char *name = printer->schema->children[i]->name;
            g_string_append(printer->text, i ? ", " : "");
            json_write_string(printer->text, name, strlen(name));
            g_string_append(printer->text, ": ");
            convert_write_json(printer->text, &batch->columns[i], row);
        }
        g_string_append_c(printer->text, '}');
    }
    return flush_text(printer, err);
}

// Empty text is quoted, which tells it from null.
static void write_csv_field(GString *out, const char *text, size_t length) {
    if (length > 0 && strcspn(text, ",\"\r\n") == length) {
        g_string_append_len(out, text, (gssize)length);
        return;
    }
    g_string_append_c(out, '"');
    for (size_t i = 0; i < length; i++) {
        g_string_append_len(out, text[i] == '"' ? "\"\"" : &text[i], text[i] == '"' ? 2 : 1);
    }
    g_string_append_c(out, '"');
}

static weft_status print_csv(void *data, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                             weft_error *err) {
    row_printer *printer = data;
    size_t count = printer->schema->child_count;
    for (size_t row = 0; row < batch->rows; row++) {
        for (size_t i = 0; i < count; i++) {
            if (column_is_valid(&batch->columns[i], row)) {
                convert_write_text(g_string_truncate(printer->cell, 0), &batch->columns[i], row);
                write_csv_field(printer->text, printer->cell->str, printer->cell->len);
            }
            g_string_append_c(printer->text, i + 1 < count ? ',' : '\n');
        }
    }
    return flush_text(printer, err);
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
static void add_cell(row_printer *printer, const char *text, size_t length) {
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
    size_t *width = &printer->widths[printer->cells->len % printer->schema->child_count];
    if (!printer->has_heading) {
        size_t needed = display_width(cell->str);
        *width = CLAMP(needed, *width, WIDEST_PADDING);
    }
    g_ptr_array_add(printer->cells, g_string_free(cell, FALSE));
}

static void write_repeated(GString *out, char character, size_t count) {
    g_string_set_size(out, out->len + count);
    memset(out->str + out->len - count, character, count);
}

static void lay_out_cells(row_printer *printer) {
    size_t count = printer->schema->child_count;
    for (guint i = 0; i < printer->cells->len; i++) {
        const char *cell = printer->cells->pdata[i];
        size_t column = i % count;
        bool is_last = column + 1 == count;
        type_kind kind = printer->schema->children[column]->kind;
        bool is_number = kind >= TYPE_INT8 && kind <= TYPE_DECIMAL;
        size_t width = display_width(cell);
        size_t padding = MAX(printer->widths[column], width) - width;
        write_repeated(printer->text, ' ', is_number ? padding : 0);
        g_string_append(printer->text, cell);
        write_repeated(printer->text, ' ', is_number || is_last ? 0 : padding);
        g_string_append(printer->text, is_last ? "\n" : "  ");
        for (size_t j = 0; is_last && !printer->has_heading && j < count; j++) {
            write_repeated(printer->text, '-', printer->widths[j]);
            g_string_append(printer->text, j + 1 == count ? "\n" : "  ");
        }
        printer->has_heading |= is_last;
    }
    g_ptr_array_set_size(printer->cells, 0);
}

static weft_status print_table(void *data, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                               weft_error *err) {
    row_printer *printer = data;
    for (size_t row = 0; row < batch->rows; row++) {
        for (size_t i = 0; i < printer->schema->child_count; i++) {
            g_string_assign(printer->cell, column_is_valid(&batch->columns[i], row) ? "" : "NULL");
            convert_write_text(printer->cell, &batch->columns[i], row);
            add_cell(printer, printer->cell->str, printer->cell->len);
        }
    }
    printer->rows += (int64_t)batch->rows;
    if (printer->rows >= MEASURED_ROWS) {
        lay_out_cells(printer);
    }
    return flush_text(printer, err);
}

static void write_start(row_printer *printer, cli_row_style style) {
    size_t count = printer->schema->child_count;
    for (size_t i = 0; i < count; i++) {
        const char *name = printer->schema->children[i]->name;
        if (style == CLI_TABLE) {
            add_cell(printer, name, strlen(name));
        } else if (style == CLI_CSV) {
            write_csv_field(printer->text, name, strlen(name));
            g_string_append_c(printer->text, i + 1 < count ? ',' : '\n');
        }
    }
}

static void write_end(row_printer *printer, cli_row_style style) {
    if (style == CLI_TABLE) {
        lay_out_cells(printer);
        g_string_append_printf(printer->text, "(%" G_GINT64_FORMAT " %s)\n", printer->rows,
                               printer->rows == 1 ? "row" : "rows");
    } else if (style == CLI_JSON) {
        g_string_append(printer->text, printer->rows ? "\n]\n" : "[]\n");
    }
}

weft_status cli_print_rows(row_reader *reader, cli_row_style style, weft_task *task,
                           weft_error *err) {
    static const rows_visitor visitors[] = {
        [CLI_TABLE] = print_table, [CLI_CSV] = print_csv, [CLI_JSON] = print_json};
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) cell = g_string_new(NULL);
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    g_autofree size_t *widths = g_new0(size_t, reader->schema->child_count);
    row_printer printer = {reader->schema, text, cell, .cells = cells, .widths = widths};
    write_start(&printer, style);
    TRY(rows_each(reader, task, visitors[style], &printer, err));
    write_end(&printer, style);
    return flush_text(&printer, err);
}
