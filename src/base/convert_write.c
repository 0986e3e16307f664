// Values as text and as JSON.
#include "base/convert_internal.h"

#include <math.h>

char *convert_print(char *out, const column_vector *column, size_t row) {
    switch (column->field->kind) {
    case TYPE_BOOLEAN:
        return stpcpy(out, column->booleans[row] ? "true" : "false");
    case TYPE_INT8:
    case TYPE_INT16:
    case TYPE_INT32:
        return number_print_integer(out, column->int32s[row]);
    case TYPE_INT64:
        return number_print_integer(out, column->int64s[row]);
    case TYPE_FLOAT:
        return number_print_real(out, column->floats[row], true);
    case TYPE_DOUBLE:
        return number_print_real(out, column->doubles[row], false);
    case TYPE_DECIMAL:
        return number_print_decimal(out, column->decimals[row], column->field->scale);
    case TYPE_DATE:
        return calendar_print_date(out, column->int32s[row]);
    case TYPE_TIME:
        return calendar_print_time(out, column->int64s[row]);
    case TYPE_TIMESTAMP:
        return stpcpy(calendar_print_timestamp(out, column->int64s[row]), "Z");
    case TYPE_TIMESTAMP_NTZ:
        return calendar_print_timestamp(out, column->int64s[row]);
    default:
        return out;
    }
}

static bool is_null(const column_vector *column, size_t row) {
    return column->field->kind == TYPE_NULL || !column_is_valid(column, row);
}

void convert_write_text(GString *out, const column_vector *column, size_t row) {
    if (is_null(column, row)) {
        return;
    }
    if (column->field->kind == TYPE_STRING) {
        g_string_append_len(out, column->spans[row].data, (gssize)column->spans[row].length);
    } else if (column->field->kind == TYPE_BINARY) {
        byte_span bytes = column->spans[row];
        g_autofree char *text = g_base64_encode((const guchar *)bytes.data, bytes.length);
        g_string_append(out, text);
    } else if (field_is_nested(column->field)) {
        convert_write_json(out, column, row);
    } else {
        char text[CONVERT_LONGEST_PRINT];
        g_string_append_len(out, text, convert_print(text, column, row) - text);
    }
}

static void write_struct(GString *out, const column_vector *column, size_t row) {
    g_string_append_c(out, '{');
    for (size_t i = 0; i < column->field->child_count; i++) {
        const char *name = column->field->children[i]->name;
        g_string_append(out, i > 0 ? "," : "");
        json_write_string(out, name, strlen(name));
        g_string_append_c(out, ':');
        convert_write_json(out, &column->children[i], row);
    }
    g_string_append_c(out, '}');
}

static void write_entries(GString *out, const column_vector *column, size_t row) {
    bool is_map = column->field->kind == TYPE_MAP;
    entry_range entries = column->ranges[row];
    g_autoptr(GString) key = is_map ? g_string_new(NULL) : NULL;
    g_string_append_c(out, is_map ? '{' : '[');
    for (size_t i = 0; i < entries.count; i++) {
        g_string_append(out, i > 0 ? "," : "");
        if (is_map) {
            convert_write_text(g_string_truncate(key, 0), &column->children[0], entries.start + i);
            json_write_string(out, key->str, key->len);
            g_string_append_c(out, ':');
        }
        convert_write_json(out, &column->children[is_map], entries.start + i);
    }
    g_string_append_c(out, is_map ? '}' : ']');
}

// Whether JSON writes a value that is not null without quotes.
static bool is_bare(const column_vector *column, size_t row) {
    type_kind kind = column->field->kind;
    if (kind == TYPE_FLOAT || kind == TYPE_DOUBLE) {
        return isfinite(kind == TYPE_FLOAT ? column->floats[row] : column->doubles[row]);
    }
    return kind <= TYPE_DECIMAL;
}

void convert_write_json(GString *out, const column_vector *column, size_t row) {
    if (is_null(column, row)) {
        g_string_append(out, "null");
    } else if (column->field->is_json || is_bare(column, row)) {
        convert_write_text(out, column, row);
    } else if (column->field->kind == TYPE_STRING) {
        byte_span text = column->spans[row];
        json_write_string(out, text.length > 0 ? text.data : "", text.length);
    } else if (column->field->kind == TYPE_STRUCT) {
        write_struct(out, column, row);
    } else if (field_is_nested(column->field)) {
        write_entries(out, column, row);
    } else {
        convert_write_text(g_string_append_c(out, '"'), column, row);
        g_string_append_c(out, '"');
    }
}

static json_object *value_to_json(const column_vector *column, size_t row);

static json_object *members_to_json(const data_field *parent, const column_vector *columns,
                                    size_t row) {
    json_object *object = json_object_new_object();
    for (size_t i = 0; i < parent->child_count; i++) {
        json_set(object, parent->children[i]->name, value_to_json(&columns[i], row));
    }
    return object;
}

static json_object *entries_to_json(const column_vector *column, entry_range entries) {
    bool is_map = column->field->kind == TYPE_MAP;
    json_object *container = is_map ? json_object_new_object() : json_object_new_array();
    g_autoptr(GString) key = g_string_new(NULL);
    for (size_t row = entries.start; row < entries.start + entries.count; row++) {
        json_object *value = value_to_json(&column->children[is_map], row);
        if (is_map) {
            convert_write_text(g_string_truncate(key, 0), &column->children[0], row);
            json_set(container, key->str, value);
        } else {
            json_object_array_add(container, value);
        }
    }
    return container;
}

static json_object *value_to_json(const column_vector *column, size_t row) {
    type_kind kind = column->field->kind;
    if (is_null(column, row)) {
        return NULL;
    }
    if (kind == TYPE_BOOLEAN) {
        return json_object_new_boolean(column->booleans[row]);
    }
    if (field_is_nested(column->field)) {
        return kind == TYPE_STRUCT ? members_to_json(column->field, column->children, row)
                                   : entries_to_json(column, column->ranges[row]);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    convert_write_text(text, column, row);
    json_object *parsed = NULL;
    g_auto(weft_error) ignored = {0};
    if (column->field->is_json &&
        json_parse(text->str, text->len, NULL, &parsed, &ignored) == WEFT_OK) {
        return parsed;
    }
    if (!is_bare(column, row)) {
        return json_object_new_string_len(text->str, (int)text->len);
    }
    int64_t integer;
    if (kind != TYPE_FLOAT && kind != TYPE_DOUBLE &&
        number_read_integer((byte_span){text->str, text->len}, false, &integer)) {
        return json_object_new_int64(integer);
    }
    return json_object_new_double_s(g_ascii_strtod(text->str, NULL), text->str);
}

json_object *convert_row_to_json(const record_batch *batch, size_t row) {
    return members_to_json(batch->schema, batch->columns, row);
}

static void write_by_rules(GString *out, const column_vector *column, size_t row,
                           const convert_rules *rules) {
    type_kind kind = column->field->kind;
    const char *format = convert_format_of(rules, kind);
    if (format) {
        double moment = kind == TYPE_DATE ? column->int32s[row] * (double)MICROSECONDS_PER_DAY
                                          : (double)column->int64s[row];
        g_auto(weft_error) unused = {0};
        // The rules' formats were tried when they were made, so only a year past .NET's fails.
        if (fabs(moment) < 0x1p58 &&
            datetime_format(out,
                            datetime_from_microseconds(kind == TYPE_DATE ? (int64_t)moment
                                                                         : column->int64s[row]),
                            format, rules->culture, &unused) == WEFT_OK) {
            return;
        }
        g_string_truncate(out, 0);
    }
    if (kind == TYPE_BOOLEAN && rules->boolean_as_number) {
        g_string_append_c(out, column->booleans[row] ? '1' : '0');
        return;
    }
    convert_write_text(out, column, row);
    if (kind >= TYPE_FLOAT && kind <= TYPE_DECIMAL && strcmp(rules->decimal_mark, ".") != 0) {
        g_string_replace(out, ".", rules->decimal_mark, 1);
    }
}

void convert_to_text(const column_vector *from, const convert_rules *rules, arena *memory,
                     column_vector *out) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t row = 0; row < from->length; row++) {
        if (column_is_valid(from, row)) {
            write_by_rules(g_string_truncate(text, 0), from, row, rules);
            out->spans[row] = (byte_span){arena_copy(memory, text->str, text->len), text->len};
        }
    }
}
