// The parts of an .xlsx workbook that a sheet's cells depend on.
#pragma once
#include "format/xml.h"

typedef enum { STYLE_NUMBER, STYLE_DATE, STYLE_TIME, STYLE_DURATION } excel_style_kind;

typedef struct {
    excel_style_kind kind;
    int digits; // For a format such as 00000, to which a whole number is padded.
} excel_style;

typedef struct {
    storage_input *input;
    GPtrArray *sheet_names;
    GPtrArray *sheet_parts; // The path of each in the archive.
    GArray *strings;        // Of byte_span.
    GArray *styles;         // Of excel_style.
    bool counts_from_1904;
    arena memory;
} excel_workbook;

// Borrows `input`.
MUST_USE weft_status excel_workbook_open(storage_input *input, excel_workbook **out,
                                         weft_error *err);
void excel_workbook_free(excel_workbook *book);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(excel_workbook, excel_workbook_free)

// Fails with WEFT_CORRUPT if the archive lacks the part.
MUST_USE weft_status excel_parse_part(excel_workbook *book, const char *part,
                                      const xml_handlers *handlers, void *data, weft_error *err);

// Gathers a string from its runs, without its phonetic guide. Give it every event inside the
// string.
typedef struct {
    GString *text;
    bool in_guide;
} excel_text;

void excel_text_start(excel_text *string, const char *local_name);
void excel_text_end(excel_text *string, const char *local_name, const GString *text);
// Appends text in which _x000D_ stands for a character.
void excel_unescape(GString *out, const GString *text);
// Appends a cell's number as its style means it: dates are ISO 8601.
void excel_write_number(const excel_workbook *book, GString *out, const char *digits, size_t style);

// Both from 1.
typedef struct {
    uint32_t row;
    uint32_t column;
} cell_place;

typedef struct {
    cell_place first;
    cell_place last;
} cell_range;

typedef struct {
    cell_place place;
    char type;      // As in the file: 'n' for a number or a date, 'b', 'e' for an error...
    byte_span text; // Ends in NUL.
} sheet_cell;

// Reads a range such as A3 or A3:H5 into a zeroed one.
MUST_USE weft_status excel_read_range(const char *text, cell_range *range, weft_error *err);
// Appends to `cells` each sheet_cell in the range that is not empty, row by row. *declared is the
// range that the sheet says it uses, if it says so. The texts last as long as the workbook.
MUST_USE weft_status excel_read_cells(excel_workbook *book, size_t sheet, cell_range wanted,
                                      const weft_task *task, GArray *cells, cell_range *declared,
                                      weft_error *err);
