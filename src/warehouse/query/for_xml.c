// FOR XML PATH, RAW, and AUTO over one table.
#include "warehouse/query/query.h"
#include "warehouse/scalar/json_path.h"

#include <string.h>

// Around each value of data(), which gets a space only after another. Text has neither, as its
// control characters are escaped.
#define DATA_START "\x01"
#define DATA_END "\x02"

typedef struct {
    GPtrArray *elements;   // Names, from the row's own.
    const char *attribute; // Or NULL.
    bool is_markup, is_data;
} xml_column;

typedef struct {
    size_t count;
    xml_column *columns;
    const char *row, *root; // Each may be NULL.
} xml_layout;

typedef struct {
    GString *text;
    GPtrArray *open;
    bool in_tag; // The last start tag can still take attributes.
} xml_writer;

static void write_escaped(GString *text, byte_span value, bool is_attribute) {
    for (size_t i = 0; i < value.length; i++) {
        char byte = value.data[i];
        if (byte == '&' || byte == '<' || byte == '>') {
            g_string_append(text, byte == '&' ? "&amp;" : byte == '<' ? "&lt;" : "&gt;");
        } else if (byte == '"' && is_attribute) {
            g_string_append(text, "&quot;");
        } else if ((guchar)byte < ' ' && (is_attribute || (byte != '\n' && byte != '\t'))) {
            g_string_append_printf(text, "&#x%02X;", byte);
        } else {
            g_string_append_c(text, byte);
        }
    }
}

static void end_tag(xml_writer *writer) {
    g_string_append(writer->text, writer->in_tag ? ">" : "");
    writer->in_tag = false;
}

static void close_elements(xml_writer *writer, guint kept) {
    while (writer->open->len > kept) {
        const char *name = g_ptr_array_steal_index(writer->open, writer->open->len - 1);
        if (writer->in_tag) {
            g_string_append(writer->text, "/>");
        } else {
            g_string_append_printf(writer->text, "</%s>", name);
        }
        writer->in_tag = false;
    }
}

static void open_element(xml_writer *writer, const char *name) {
    end_tag(writer);
    g_string_append(g_string_append_c(writer->text, '<'), name);
    g_ptr_array_add(writer->open, (char *)name);
    writer->in_tag = true;
}

static guint shared_elements(const GPtrArray *left, const GPtrArray *right) {
    guint count = 0;
    while (count < MIN(left->len, right->len) && !strcmp(left->pdata[count], right->pdata[count])) {
        count++;
    }
    return count;
}

static void write_column(xml_writer *writer, const xml_column *column, tsql_value value) {
    close_elements(writer, shared_elements(writer->open, column->elements));
    if (value.is_null) {
        return;
    }
    while (writer->open->len < column->elements->len) {
        open_element(writer, column->elements->pdata[writer->open->len]);
    }
    if (column->attribute) {
        g_string_append_printf(writer->text, " %s=\"", column->attribute);
        write_escaped(writer->text, value.bytes, true);
        g_string_append_c(writer->text, '"');
        return;
    }
    end_tag(writer);
    if (column->is_markup) {
        g_string_append_len(writer->text, value.bytes.data, (gssize)value.bytes.length);
    } else {
        write_escaped(g_string_append(writer->text, column->is_data ? DATA_START : ""), value.bytes,
                      false);
        g_string_append(writer->text, column->is_data ? DATA_END : "");
    }
}

static weft_status write_row(const void *data, const tsql_value *values, arena *memory,
                             tsql_value *out, G_GNUC_UNUSED weft_error *err) {
    const xml_layout *layout = data;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    xml_writer writer = {text, open};
    if (layout->row) {
        open_element(&writer, layout->row);
    }
    for (size_t i = 0; i < layout->count; i++) {
        write_column(&writer, &layout->columns[i], values[i]);
    }
    close_elements(&writer, 0);
    query_give_text(text, memory, out);
    return WEFT_OK;
}

static weft_status write_document(const void *data, const tsql_value *rows, arena *memory,
                                  tsql_value *out, G_GNUC_UNUSED weft_error *err) {
    const xml_layout *layout = data;
    out->is_null = rows->is_null;
    if (rows->is_null) {
        return WEFT_OK;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    if (layout->root) {
        g_string_printf(text, "<%s>", layout->root);
    }
    for (size_t i = 0; i < rows->bytes.length; i++) {
        char byte = rows->bytes.data[i];
        if (byte != *DATA_START && byte != *DATA_END) {
            g_string_append_c(text, byte);
        } else if (byte == *DATA_START && i > 0 && rows->bytes.data[i - 1] == *DATA_END) {
            g_string_append_c(text, ' ');
        }
    }
    if (layout->root) {
        g_string_append_printf(text, "</%s>", layout->root);
    }
    query_give_text(text, memory, out);
    return WEFT_OK;
}

// With each character that XML does not allow in a name written as _xHHHH_.
static const char *escaped_name(statement_run *run, const char *name) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *at = name; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        if (g_unichar_isalpha(letter) || strchr("_:", *at) ||
            (at > name && (g_unichar_isdigit(letter) || strchr("-.", *at)))) {
            g_string_append_unichar(text, letter);
        } else {
            g_string_append_printf(text, "_x%04X_", letter);
        }
    }
    return arena_copy(run->memory, text->str, text->len);
}

static weft_status check_name(statement_run *run, const char *name, weft_error *err) {
    if (name && (!*name || strcmp(escaped_name(run, name), name) != 0)) {
        return QUERY_ERROR(
            err, 6850, "The name '%s' contains an invalid XML identifier as required by FOR XML.",
            name);
    }
    return WEFT_OK;
}

static weft_status read_path(statement_run *run, const char *name, xml_column *column,
                             weft_error *err) {
    static const char *const bare[] = {"text()", "*", "node()", "data()", NULL};
    char **steps = statement_keep(run, g_strsplit(name, "/", -1), (GDestroyNotify)g_strfreev);
    for (; *steps; steps++) {
        bool is_last = !steps[1];
        if (is_last && g_strv_contains(bare, *steps)) {
            column->is_data = **steps == 'd';
        } else if (g_str_has_suffix(*steps, ")")) {
            return error_set(err, WEFT_UNSUPPORTED, "%s in FOR XML PATH is not supported", *steps);
        } else if (is_last && **steps == '@') {
            column->attribute = *steps + 1;
            TRY(check_name(run, column->attribute, err));
        } else {
            g_ptr_array_add(column->elements, *steps);
            TRY(check_name(run, *steps, err));
        }
    }
    return WEFT_OK;
}

static weft_status check_attribute(const xml_layout *layout, size_t index, weft_error *err) {
    const xml_column *column = &layout->columns[index];
    guint depth = column->elements->len;
    if (depth == 0) {
        return QUERY_ERROR(err, 6864,
                           "Row tag omission (empty row tag name) cannot be used with "
                           "attribute-centric FOR XML serialization.");
    }
    for (size_t i = index; i-- > 0;) {
        const xml_column *other = &layout->columns[i];
        if (shared_elements(other->elements, column->elements) < depth) {
            break;
        }
        if (!other->attribute || other->elements->len > depth) {
            return QUERY_ERROR(err, 6852,
                               "Attribute-centric column '@%s' must not come after a "
                               "non-attribute-centric sibling in XML hierarchy in FOR XML PATH.",
                               column->attribute);
        }
        if (strcmp(other->attribute, column->attribute) == 0) {
            return QUERY_ERROR(err, 6810,
                               "Column name '%s' is repeated. The same attribute cannot be "
                               "generated more than once on the same XML tag.",
                               column->attribute);
        }
    }
    return WEFT_OK;
}

static weft_status lay_out_column(statement_run *run, const tsql_option *options,
                                  const bound_column *source, xml_layout *layout, size_t index,
                                  weft_error *err) {
    xml_column *column = &layout->columns[index];
    column->elements = statement_keep(run, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    column->is_markup = source->value->type.kind == TSQL_TYPE_XML;
    if (layout->row) {
        g_ptr_array_add(column->elements, (char *)layout->row);
    }
    bool has_elements = tsql_find_option(options, "ELEMENTS") ||
                        tsql_find_option(options, "ELEMENTS ABSENT") || column->is_markup;
    if (tsql_find_option(options, "PATH")) {
        TRY(read_path(run, source->name ? source->name : "", column, err));
    } else if (source->name && has_elements) {
        g_ptr_array_add(column->elements, (char *)escaped_name(run, source->name));
    } else if (source->name) {
        column->attribute = escaped_name(run, source->name);
    } else if (!has_elements) {
        return QUERY_ERROR(err, 6809,
                           "Unnamed columns cannot be used for attribute names. Name unnamed "
                           "columns using AS in the SELECT statement.");
    }
    return column->attribute ? check_attribute(layout, index, err) : WEFT_OK;
}

static weft_status name_rows(statement_run *run, const tsql_option *mode, const query_block *block,
                             xml_layout *layout, weft_error *err) {
    if (strcmp(mode->name, "AUTO") != 0) {
        const char *name = tsql_option_text(mode, mode->name, "row");
        layout->row = *name ? name : NULL;
        return check_name(run, layout->row, err);
    }
    const char *table = NULL;
    for (size_t i = 0; i < block->count; i++) {
        const char *origin = block->columns[i].origin;
        if (table && origin && origin != table) {
            return error_set(err, WEFT_UNSUPPORTED,
                             "FOR XML AUTO over more than one table is not supported");
        }
        table = origin ? origin : table;
    }
    layout->row = table ? escaped_name(run, table) : NULL;
    return table ? WEFT_OK
                 : QUERY_ERROR(err, 6800,
                               "FOR XML AUTO requires at least one table for generating XML tags.");
}

static weft_status unquote(G_GNUC_UNUSED const void *data, const tsql_value *json, arena *memory,
                           tsql_value *out, G_GNUC_UNUSED weft_error *err) {
    out->is_null = json->is_null;
    out->bytes = json->is_null ? out->bytes : json_text_unquote(json->bytes, memory);
    return WEFT_OK;
}

// Numbers, times and bytes are spelt as in JSON.
static weft_status bind_as_text(statement_run *run, const bound_expression **value,
                                weft_error *err) {
    tsql_type type = (*value)->type;
    tsql_type text = query_text_type(run, TSQL_TYPE_NVARCHAR, TSQL_MAX_SIZE);
    if (query_is_text(type) || type.kind == TSQL_TYPE_BIT || type.kind == TSQL_TYPE_XML) {
        return bind_convert(run, *value, text, CONVERT_EXPLICITLY, value, err);
    }
    *value = bound_json_value(run, *value);
    *value = bound_call(run, text, unquote, NULL, 1, value);
    return WEFT_OK;
}

weft_status query_format_xml(statement_run *run, const tsql_query *syntax, query_block *block,
                             weft_error *err) {
    static const char *const unsupported[] = {"EXPLICIT", "ELEMENTS XSINIL", "XMLSCHEMA", "XMLDATA",
                                              NULL};
    const tsql_option *options = syntax->format;
    for (const tsql_option *option = options; option; option = option->next) {
        if (g_strv_contains(unsupported, option->name)) {
            return error_set(err, WEFT_UNSUPPORTED, "FOR XML with %s is not supported",
                             option->name);
        }
    }
    xml_layout *layout = ARENA_NEW(run->memory, xml_layout, 1);
    *layout = (xml_layout){block->count, ARENA_NEW(run->memory, xml_column, block->count)};
    if (tsql_find_option(options, "ROOT")) {
        layout->root = tsql_option_text(options, "ROOT", "root");
        TRY(check_name(run, layout->root, err));
    }
    TRY(name_rows(run, options->next, block, layout, err));
    for (size_t i = 0; i < block->count; i++) {
        TRY(lay_out_column(run, options, &block->columns[i], layout, i, err));
        TRY(bind_as_text(run, &block->columns[i].value, err));
    }
    bool is_typed = tsql_find_option(options, "TYPE") != NULL;
    tsql_type type =
        query_text_type(run, is_typed ? TSQL_TYPE_XML : TSQL_TYPE_NVARCHAR, TSQL_MAX_SIZE);
    const bound_expression *rows = block_join_rows(run, block, write_row, layout);
    block_add(run, block, is_typed ? NULL : "XML_F52E2B61-18A1-11d1-B105-00805F49916B",
              bound_call(run, type, write_document, layout, 1, &rows));
    return WEFT_OK;
}
