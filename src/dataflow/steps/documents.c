// Parse and stringify: documents inside a column of text.
#include "base/convert.h"
#include "dataflow/ends/ends.h"
#include "format/format.h"

#include <string.h>

#define OPTIONS                                                                                    \
    "format documentForm columnNamesAsHeader columnDelimiter rowDelimiter quoteChar escapeChar "   \
    "nullValue namespaces validationMode"

typedef struct {
    const format_driver *format;
    const json_object *settings;
    const data_field *type;
    weft_task *task;
} document_parser;

static void append_json(column_vector *out, const json_object *value, arena *memory);

static void append_scalar(column_vector *out, const json_object *value, arena *memory) {
    bool is_text = json_object_is_type(value, json_type_string);
    g_autofree char *printed = is_text ? NULL : json_to_text(value, JSON_COMPACT);
    const char *text = is_text ? json_object_get_string((json_object *)value) : printed;
    column_vector cell = {expression_type(TYPE_STRING), 1,
                          .spans = &(byte_span){text, strlen(text)}};
    column_vector converted;
    uint8_t failed = 0;
    convert_column(&cell, out->field, NULL, memory, &converted, &failed);
    column_append_rows(out, &converted, 0, 1, memory);
}

// Where an array is declared, a lone value is an array of one, as XML needs.
static void append_entries(column_vector *out, const json_object *value, arena *memory) {
    size_t start = out->children[0].length;
    if (out->field->kind == TYPE_MAP) {
        JSON_EACH_MEMBER (member, value) {
            g_autoptr(json_object) key = json_object_new_string(JSON_NAME(member));
            append_json(&out->children[0], key, memory);
            append_json(&out->children[1], JSON_VALUE(member), memory);
        }
    } else if (!json_object_is_type(value, json_type_array)) {
        append_json(&out->children[0], value, memory);
    } else {
        JSON_EACH_ITEM (item, value) {
            append_json(&out->children[0], item, memory);
        }
    }
    *(entry_range *)column_append(out, memory) =
        (entry_range){(uint32_t)start, (uint32_t)(out->children[0].length - start)};
}

// What does not fit the column's type becomes null.
static void append_json(column_vector *out, const json_object *value, arena *memory) {
    type_kind kind = out->field->kind;
    if (kind == TYPE_STRUCT && json_count(value) > 0) {
        value = json_object_array_get_idx(value, 0);
    }
    if (!value || ((kind == TYPE_STRUCT || kind == TYPE_MAP) &&
                   !json_object_is_type(value, json_type_object))) {
        column_append_null(out, memory);
    } else if (kind == TYPE_STRUCT) {
        for (size_t i = 0; i < out->field->child_count; i++) {
            append_json(&out->children[i], json_member(value, out->field->children[i]->name),
                        memory);
        }
        column_append(out, memory);
    } else if (field_is_nested(out->field)) {
        append_entries(out, value, memory);
    } else {
        append_scalar(out, value, memory);
    }
}

typedef struct {
    const document_parser *parser;
    json_object *rows;
} row_list;

// Delimited text fills a structure by position.
static weft_status keep_rows(void *data, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                             G_GNUC_UNUSED weft_error *err) {
    const row_list *list = data;
    const data_field *type = list->parser->type;
    data_field named = *(type->kind == TYPE_LIST ? type->children[0] : type);
    named.child_count = MIN(named.child_count, batch->schema->child_count);
    record_batch renamed = {list->parser->format == &format_delimited ? &named : batch->schema,
                            batch->rows, batch->columns};
    for (size_t row = 0; row < batch->rows; row++) {
        json_object_array_add(list->rows, convert_row_to_json(&renamed, row));
    }
    return WEFT_OK;
}

static weft_status read_document(const document_parser *parser, byte_span text, json_object **out,
                                 weft_error *err) {
    if (parser->format == &format_json) {
        return json_parse(text.data, text.length, NULL, out, err);
    }
    g_autoptr(GBytes) bytes = g_bytes_new_static(text.data, text.length);
    g_autoptr(storage_input) input = storage_input_from_bytes(bytes, "the value");
    format_options options = {parser->settings, .task = parser->task};
    g_autoptr(row_reader) reader = NULL;
    TRY(parser->format->open_reader(input, &options, &reader, err));
    *out = json_object_new_array();
    return rows_each(reader, parser->task, keep_rows, &(row_list){parser, *out}, err);
}

static weft_status parse_documents(const void *data, const column_vector *arguments, size_t rows,
                                   column_vector *out, arena *memory, weft_error *err) {
    const document_parser *parser = data;
    for (size_t row = 0; row < rows; row++) {
        g_autoptr(json_object) value = NULL;
        g_auto(weft_error) malformed = {0};
        bool parsed = column_is_valid(arguments, row) &&
                      read_document(parser, arguments->spans[row], &value, &malformed) == WEFT_OK;
        append_json(out, parsed ? value : NULL, memory);
    }
    return task_check(parser->task, err);
}

flow_value flow_parse_documents(const flow_step *step, flow_value text, const char *format,
                                const json_object *settings, const data_field *type) {
    document_parser *parser = ARENA_NEW(&step->plan->memory, document_parser, 1);
    *parser = (document_parser){format_named(format), settings, type, step->run->task};
    return relation_expression_new(
        step->plan, (relation_expression){RELATION_KERNEL, type, .kernel = parse_documents,
                                          .data = parser, .count = 1, .arguments = &text});
}

static weft_status read_format(const flow_step *step, const char **format, json_object **settings,
                               weft_error *err) {
    const char *name = json_text(step->options, "format", "json");
    *format = g_ascii_strcasecmp(name, "delimited") == 0 ? format_delimited.name : name;
    const format_driver *driver = format_named(*format);
    bool reads_xml = driver == &format_xml && flow_step_is(step, "parse");
    if (driver != &format_json && driver != &format_delimited && !reads_xml) {
        return script_error(err, WEFT_INVALID, flow_option_place(step, "format"),
                            "%s does not know the format '%s'", step->call->text, name);
    }
    *settings = plan_keep_json(step->plan, json_object_new_object());
    flow_format_settings(step->options, *settings);
    return flow_refuse_options(step, OPTIONS, err);
}

static void write_json(GString *out, const column_vector *column, size_t row) {
    if (column->field->kind != TYPE_STRUCT && column->field->kind != TYPE_LIST) {
        convert_write_json(out, column, row);
        return;
    }
    bool is_list = column->field->kind == TYPE_LIST;
    size_t count = is_list ? column->ranges[row].count : column->field->child_count;
    const char *comma = "";
    g_string_append_c(out, is_list ? '[' : '{');
    for (size_t i = 0; i < count; i++) {
        const column_vector *part = &column->children[is_list ? 0 : i];
        size_t at = is_list ? column->ranges[row].start + i : row;
        if (!is_list && !column_is_valid(part, at)) { // Spark leaves out a member that is null.
            continue;
        }
        g_string_append(out, comma);
        comma = ",";
        if (!is_list) {
            const char *name = column->field->children[i]->name;
            json_write_string(out, name, strlen(name));
            g_string_append_c(out, ':');
        }
        (column_is_valid(part, at) ? write_json : convert_write_json)(out, part, at);
    }
    g_string_append_c(out, is_list ? ']' : '}');
}

static void write_delimited(GString *out, const json_object *settings, const column_vector *column,
                            size_t row) {
    const char *delimiter = json_text(settings, "columnDelimiter", ",");
    const char *quote = json_text(settings, "quoteChar", "\"");
    g_autofree char *escaped = g_strconcat(json_text(settings, "escapeChar", "\\"), quote, NULL);
    bool is_struct = column->field->kind == TYPE_STRUCT;
    for (size_t i = 0; i < (is_struct ? column->field->child_count : 1); i++) {
        const column_vector *part = is_struct ? &column->children[i] : column;
        g_autoptr(GString) text =
            g_string_new(column_is_valid(part, row) ? "" : json_text(settings, "nullValue", ""));
        convert_write_text(text, part, row);
        bool needs_quotes = *quote && (strstr(text->str, delimiter) || strstr(text->str, quote) ||
                                       strpbrk(text->str, "\r\n"));
        if (needs_quotes) {
            g_string_replace(text, quote, escaped, 0);
        }
        g_string_append_printf(out, "%s%s%s%s", i ? delimiter : "", needs_quotes ? quote : "",
                               text->str, needs_quotes ? quote : "");
    }
}

// `settings` is NULL for JSON.
static weft_status print_documents(const void *settings, const column_vector *arguments,
                                   size_t rows, column_vector *out, arena *memory,
                                   G_GNUC_UNUSED weft_error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t row = 0; row < rows; row++) {
        g_string_truncate(text, 0);
        out->valid[row] = column_is_valid(arguments, row);
        if (out->valid[row] && settings) {
            write_delimited(text, settings, arguments, row);
        } else if (out->valid[row]) {
            write_json(text, arguments, row);
        }
        out->spans[row] = (byte_span){arena_copy(memory, text->str, text->len), text->len};
    }
    return WEFT_OK;
}

flow_value flow_print_documents(data_plan *plan, flow_value value, const json_object *delimited) {
    return relation_expression_new(
        plan, (relation_expression){RELATION_KERNEL, expression_type(TYPE_STRING),
                                    .kernel = print_documents, .data = delimited,
                                    .spark_sql = delimited ? NULL : "to_json($1)", .count = 1,
                                    .arguments = &value});
}

weft_status step_documents(flow_step *step, weft_error *err) {
    const char *format = NULL;
    json_object *settings = NULL;
    TRY(read_format(step, &format, &settings, err));
    expression_scope scope = flow_scope(step, flow_stream_copy(step->plan, step->stream));
    const GPtrArray *arguments = flow_plain_arguments(step);
    for (guint i = 0; i < arguments->len; i++) {
        const script_node *node = arguments->pdata[i];
        if (node->kind != SCRIPT_ASSIGNMENT || !node->children[0]->text ||
            node->children[1]->kind != SCRIPT_TYPED) {
            return script_error(err, WEFT_INVALID, node,
                                "expected a name, '=', a value, '?' and a type");
        }
        const script_node *typed = node->children[1];
        flow_value value = NULL;
        TRY(expression_compile(&scope, typed->children[0], &value, err));
        if (flow_step_is(step, "parse")) {
            TRY(expression_convert(step->plan, value, expression_type(TYPE_STRING), NULL, NULL,
                                   &value, err));
            value = flow_parse_documents(step, value, format, settings, typed->children[1]->type);
        } else {
            value = flow_print_documents(step->plan, value,
                                         format_named(format) == &format_json ? NULL : settings);
        }
        flow_set_column(step, step->stream, node->children[0]->text, value);
    }
    return WEFT_OK;
}
