// Excel.Workbook: a row for each sheet, table and named range, whose cells are read when needed.
#include "format/excel.h"
#include "m/library/table/table.h"
#include "m/sources/internal.h"

#include <string.h>

typedef struct {
    m_value contents;
    bool uses_headers;
    bool delays_types;
    bool infers_dimensions;
} workbook_request;

typedef struct {
    const workbook_request *request;
    size_t sheet;
    const char *range; // Empty for all of the sheet.
    m_vector columns;  // A table's own names.
    uint32_t header_rows;
    uint32_t total_rows;
} workbook_item;

// A time of day lies on the day that Excel counts from.
static m_value clock_value(const char *text) {
    char *rest = NULL;
    double seconds = g_ascii_strtod(text, &rest) * 3600;
    seconds += g_ascii_strtod(rest + (*rest == ':'), &rest) * 60;
    seconds += g_ascii_strtod(rest + (*rest == ':'), NULL);
    int64_t day = 0;
    datetime_join(&(datetime_fields){1899, 12, 31}, &day);
    return m_add_ticks(m_ticks(M_DATETIME, day),
                       (int64_t)(CLAMP(seconds, 0, 1e11) * 1000 + 0.5) * (TICKS_PER_SECOND / 1000));
}

static m_value cell_value(const sheet_cell *cell) {
    m_value text = m_text_of(cell->text.data, cell->text.length);
    if (cell->type == 'b') {
        return m_logical(*cell->text.data == 't');
    }
    if (cell->type == 'e') {
        return m_fail_with("DataFormat.Error", M_NULL_VALUE, "Invalid cell value '%s'.",
                           cell->text.data);
    }
    if (cell->type != 'n' && cell->type != 'd') {
        return text;
    }
    char *end = NULL;
    double number = g_ascii_strtod(cell->text.data, &end);
    datetime moment;
    if (*end == '-' && datetime_parse(cell->text.data, cell->text.length, NULL, NULL, &moment)) {
        return m_ticks(strchr(end, ':') ? M_DATETIME : M_DATE, moment.ticks);
    }
    return !*end ? m_number(number) : *end == ':' ? clock_value(cell->text.data) : text;
}

// Rows with no cell share one record, since a sheet may claim a million of them.
static m_vector lay_out(const GArray *cells, cell_range range, const m_names *names) {
    m_vector rows = {0};
    m_value blank = table_new_row(names);
    for (uint32_t row = range.first.row; row <= range.last.row; row++) {
        m_vector_add(&rows, blank);
    }
    for (guint i = 0; i < cells->len; i++) {
        const sheet_cell *cell = &g_array_index(cells, sheet_cell, i);
        m_value *row = &rows.items[cell->place.row - range.first.row];
        *row = row->record == blank.record ? table_new_row(names) : *row;
        row->record->values[cell->place.column - range.first.column] = cell_value(cell);
    }
    return rows;
}

static cell_range cover_cells(const GArray *cells, cell_range range) {
    for (guint i = 0; i < cells->len; i++) {
        cell_place place = g_array_index(cells, sheet_cell, i).place;
        range.first =
            (cell_place){range.first.row ? MIN(range.first.row, place.row) : place.row,
                         range.first.column ? MIN(range.first.column, place.column) : place.column};
        range.last =
            (cell_place){MAX(range.last.row, place.row), MAX(range.last.column, place.column)};
    }
    bool is_empty =
        !range.first.row || !range.first.column || range.last.column < range.first.column;
    return is_empty ? (cell_range){{1, 1}, {0, 1}} : range;
}

// A column whose cells are all of one kind has that type.
static m_value with_types(m_session *m, m_value table) {
    m_vector rows = {0};
    M_CHECK(m_table_rows(m, table.table, &rows));
    const m_names *names = table.table->names;
    m_value *types = M_NEW(m_value, names->count);
    for (size_t column = 0; column < names->count; column++) {
        m_kind kind = M_NULL;
        for (size_t i = 0; i < rows.count && kind != M_ANY; i++) {
            m_kind own = rows.items[i].record->values[column].kind;
            kind = own == M_NULL || own >= M_ERROR || own == kind ? kind
                   : kind == M_NULL                               ? own
                                                                  : M_ANY;
        }
        types[column] = m_primitive_type(kind == M_NULL ? M_ANY : kind, true);
    }
    return m_table_held(m_table_type(names, types), rows);
}

static m_value read_item(m_session *m, m_value pointer, G_GNUC_UNUSED m_value unused) {
    const workbook_item *item = (const workbook_item *)pointer.thunk;
    const workbook_request *request = item->request;
    g_autoptr(storage_input) input = NULL;
    g_autoptr(excel_workbook) book = NULL;
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(sheet_cell));
    cell_range wanted = {0};
    cell_range declared = {0};
    M_CHECK(source_open_input(m, request->contents, false, &input));
    M_TRY(excel_workbook_open(input, &book, &failure));
    if (item->sheet >= book->sheet_parts->len) {
        return m_fail_with("DataSource.Error", M_NULL_VALUE,
                           "The workbook changed while the query was running.");
    }
    M_TRY(excel_read_range(item->range, &wanted, &failure));
    wanted.first.row += item->header_rows;
    wanted.last.row -= MIN(item->total_rows, wanted.last.row);
    M_TRY(
        excel_read_cells(book, item->sheet, wanted, m->settings.task, cells, &declared, &failure));
    bool is_bounded = wanted.first.row && wanted.first.column && wanted.last.column;
    cell_range range = cover_cells(
        cells, is_bounded                                                      ? wanted
               : *item->range || request->infers_dimensions || cells->len == 0 ? (cell_range){0}
                                                                               : declared);
    size_t width = range.last.column - range.first.column + 1;
    const m_type *type = NULL;
    M_CHECK(table_read_type(
        m, item->columns.count == width ? m_list_of(item->columns) : M_NULL_VALUE, width, &type));
    m_value table = m_table_held(type, lay_out(cells, range, type->names));
    if (request->uses_headers && item->columns.count == 0) {
        M_CHECK(table = M_CALL(m, "Table.PromoteHeaders", table,
                               M_RECORD_OF(M_NAMES("PromoteAllScalars"), m_logical(true))));
    }
    return request->delays_types ? table : with_types(m, table);
}

typedef struct {
    const workbook_request *request;
    const excel_workbook *book;
    const m_names *names;
    m_vector sheets;
    m_vector others;
    size_t sheet;         // Whose tables are being read.
    m_vector table_parts; // Those that its relationships name.
    workbook_item *item;  // The open table or name.
    m_value name;
    bool is_hidden;
} item_listing;

static m_value attribute(const xml_element *element, const char *name, const char *fallback) {
    g_autofree char *text = xml_attribute_text(element, name);
    g_autoptr(GString) written = g_string_new(text ? text : fallback);
    g_autoptr(GString) plain = g_string_new(NULL);
    excel_unescape(plain, written);
    return m_string(plain->str);
}

static m_value item_row(const item_listing *listing, m_value name, const char *kind,
                        bool is_hidden) {
    return M_RECORD_OF(listing->names, name,
                       m_delay(read_item, m_pointer(listing->item), M_NULL_VALUE), name,
                       m_string(kind), m_logical(is_hidden));
}

static weft_status start_item(void *data, const xml_element *element,
                              G_GNUC_UNUSED weft_error *err) {
    item_listing *listing = data;
    const char *name = element->name.local;
    if (g_str_equal(name, "sheet")) {
        listing->item = M_COPY(workbook_item, listing->request, listing->sheets.count, "");
        bool is_hidden =
            !g_str_equal(attribute(element, "state", "visible").text->bytes, "visible");
        m_vector_add(&listing->sheets,
                     item_row(listing, attribute(element, "name", ""), "Sheet", is_hidden));
    } else if (g_str_equal(name, "definedName")) {
        listing->name = attribute(element, "name", "");
        listing->is_hidden = strchr("1t", *attribute(element, "hidden", "0").text->bytes);
    } else if (g_str_equal(name, "Relationship") &&
               g_str_has_suffix(attribute(element, "Type", "").text->bytes, "/table")) {
        g_autofree char *part =
            g_canonicalize_filename(attribute(element, "Target", "").text->bytes, "/xl/worksheets");
        m_vector_add(&listing->table_parts, m_string(part + 1));
    } else if (g_str_equal(name, "table")) {
        listing->item =
            M_COPY(workbook_item, listing->request, listing->sheet,
                   attribute(element, "ref", "").text->bytes,
                   .header_rows = *attribute(element, "headerRowCount", "1").text->bytes != '0',
                   .total_rows = *attribute(element, "totalsRowCount", "0").text->bytes != '0');
        m_vector_add(&listing->others,
                     item_row(listing, attribute(element, "displayName", ""), "Table", false));
    } else if (g_str_equal(name, "tableColumn") && listing->item) {
        m_vector_add(&listing->item->columns, attribute(element, "name", ""));
    }
    return WEFT_OK;
}

// Only a name for one range of one sheet, such as 'My sheet'!$A$1:$B$5, is an item.
static weft_status end_item(void *data, const char *name, const GString *text,
                            G_GNUC_UNUSED weft_error *err) {
    item_listing *listing = data;
    const char *mark = g_str_equal(name, "definedName") ? strrchr(text->str, '!') : NULL;
    if (!mark || !g_regex_match_simple("^[$A-Z0-9]+(:[$A-Z0-9]+)?$", mark + 1, 0, 0)) {
        return WEFT_OK;
    }
    size_t quote = *text->str == '\'' && mark > text->str + 1;
    g_autoptr(GString) sheet =
        g_string_new_len(text->str + quote, mark - text->str - 2 * (gssize)quote);
    g_string_replace(sheet, "''", "'", 0);
    guint index = 0;
    if (g_ptr_array_find_with_equal_func(listing->book->sheet_names, sheet->str, g_str_equal,
                                         &index)) {
        m_value range =
            strchr(mark, ':') ? m_string(mark + 1) : m_printf("%s:%s", mark + 1, mark + 1);
        listing->item = M_COPY(workbook_item, listing->request, index, range.text->bytes);
        m_vector_add(&listing->others,
                     item_row(listing, listing->name, "DefinedName", listing->is_hidden));
    }
    return WEFT_OK;
}

static weft_status list_items(excel_workbook *book, item_listing *listing, weft_error *err) {
    static const xml_handlers handlers = {start_item, end_item};
    for (; listing->sheet < book->sheet_parts->len; listing->sheet++) {
        g_autofree char *folder = g_path_get_dirname(book->sheet_parts->pdata[listing->sheet]);
        g_autofree char *file = g_path_get_basename(book->sheet_parts->pdata[listing->sheet]);
        g_autofree char *part = g_strdup_printf("%s/_rels/%s.rels", folder, file);
        g_auto(weft_error) absent = {0};
        listing->table_parts = (m_vector){0};
        bool has_parts = excel_parse_part(book, part, &handlers, listing, &absent) == WEFT_OK;
        for (size_t i = 0; has_parts && i < listing->table_parts.count; i++) {
            TRY(excel_parse_part(book, listing->table_parts.items[i].text->bytes, &handlers,
                                 listing, err));
        }
    }
    return excel_parse_part(book, "xl/workbook.xml", &handlers, listing, err);
}

static m_value read_request(const m_call *call, workbook_request *out) {
    m_value options = call->arguments[1];
    if (options.kind != M_RECORD) {
        *out = (workbook_request){call->arguments[0], options.logical, call->arguments[2].logical};
        return options.kind == M_NULL ? options : m_expect(call->m, options, M_LOGICAL);
    }
    M_CHECK(m_check_options(
        options, (const char *[]){"UseHeaders", "DelayTypes", "InferSheetDimensions", NULL}));
    M_LET(headers, source_option(call->m, options, "UseHeaders", M_LOGICAL));
    M_LET(delays, source_option(call->m, options, "DelayTypes", M_LOGICAL));
    M_LET(infers, source_option(call->m, options, "InferSheetDimensions", M_LOGICAL));
    *out = (workbook_request){call->arguments[0], headers.logical,
                              delays.logical || call->arguments[2].logical, infers.logical};
    return M_NULL_VALUE;
}

static m_value excel_workbook_items(const m_call *call) {
    workbook_request *request = M_NEW(workbook_request, 1);
    M_CHECK(read_request(call, request));
    g_autoptr(storage_input) input = NULL;
    g_autoptr(excel_workbook) book = NULL;
    M_CHECK(source_open_input(call->m, request->contents, false, &input));
    M_TRY(excel_workbook_open(input, &book, &failure));
    item_listing listing = {request, book, M_NAMES("Name", "Data", "Item", "Kind", "Hidden")};
    M_TRY(list_items(book, &listing, &failure));
    for (size_t i = 0; i < listing.others.count; i++) {
        m_vector_add(&listing.sheets, listing.others.items[i]);
    }
    return m_table_held(m_table_type(listing.names, NULL), listing.sheets);
}

const m_builtin source_excel_builtins[] = {
    {"Excel.Workbook",
     "(workbook as binary, optional useHeaders as any, optional delayTypes as nullable logical) as "
     "table",
     excel_workbook_items},
    {NULL},
};
