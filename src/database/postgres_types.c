// PostgreSQL's types: which are weft's, the binary form of numeric, and results that come as text.
#include "base/convert.h"
#include "database/postgres.h"

static const postgres_type types[] = {
    {OID_BOOL, 1000, TYPE_BOOLEAN},    {OID_BYTEA, 1001, TYPE_BINARY},
    {OID_INT8, 1016, TYPE_INT64},      {OID_INT2, 1005, TYPE_INT16},
    {OID_INT4, 1007, TYPE_INT32},      {OID_TEXT, 1009, TYPE_STRING},
    {114, 199, TYPE_STRING},          // json
    {700, 1021, TYPE_FLOAT},          // real
    {701, 1022, TYPE_DOUBLE},         // double precision
    {1042, 1014, TYPE_STRING},        // character
    {1043, 1015, TYPE_STRING},        // character varying
    {1082, 1182, TYPE_DATE},          // date
    {1083, 1183, TYPE_TIME},          // time
    {1114, 1115, TYPE_TIMESTAMP_NTZ}, // timestamp
    {1184, 1185, TYPE_TIMESTAMP},     // timestamptz
    {OID_NUMERIC, 1231, TYPE_DECIMAL}, {OID_UUID, 2951, TYPE_STRING},
    {OID_JSONB, 3807, TYPE_STRING},
};

const postgres_type *postgres_find_type(Oid oid, bool *is_array) {
    for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
        *is_array = types[i].array_oid == oid;
        if (*is_array || types[i].oid == oid) {
            return &types[i];
        }
    }
    return NULL;
}

data_field *postgres_result_field(const PGresult *result, int column) {
    bool is_array = false;
    const postgres_type *type = postgres_find_type(PQftype(result, column), &is_array);
    const char *name = PQfname(result, column);
    data_field *field = field_new(is_array ? "element" : name, type ? type->kind : TYPE_STRING);
    int modifier = PQfmod(result, column) - 4;
    int precision = modifier >> 16;
    int scale = modifier & 0xFFFF; // A negative one reads as large.
    if (field->kind == TYPE_DECIMAL && modifier >= 0 && precision <= DECIMAL_LARGEST_PRECISION &&
        scale <= precision) {
        field->precision = precision;
        field->scale = scale;
    }
    if (!is_array) {
        return field;
    }
    data_field *list = field_new(name, TYPE_LIST);
    field_add(list, field);
    return list;
}

enum { NUMERIC_HEADER = 8, NUMERIC_NEGATIVE = 0x4000, NUMERIC_SPECIAL = 0xC000, BASE = 10000 };

typedef struct {
    const char *digits;
    int count;
    int weight; // The power of BASE that the first digit stands for.
    unsigned sign;
    int scale;
} numeric_parts;

static numeric_parts split_numeric(byte_span value) {
    if (value.length < NUMERIC_HEADER) {
        return (numeric_parts){.sign = NUMERIC_SPECIAL};
    }
    return (numeric_parts){
        .digits = value.data + NUMERIC_HEADER,
        .count = (int)MIN(load_big16(value.data), (value.length - NUMERIC_HEADER) / 2),
        .weight = (int16_t)load_big16(value.data + 2),
        .sign = load_big16(value.data + 4),
        .scale = load_big16(value.data + 6),
    };
}

static inline unsigned digit_at(const numeric_parts *parts, int index) {
    return index >= 0 && index < parts->count ? load_big16(parts->digits + 2 * index) : 0;
}

numeric_shape postgres_numeric_shape(byte_span value) {
    numeric_parts parts = split_numeric(value);
    unsigned first = digit_at(&parts, 0);
    int whole = 4 * parts.weight + (first > 0) + (first > 9) + (first > 99) + (first > 999);
    return (numeric_shape){parts.sign < NUMERIC_SPECIAL, MAX(whole, 0), parts.scale};
}

bool postgres_numeric_read(byte_span value, int precision, int scale, decimal_digits *out) {
    static const unsigned tens[] = {1, 10, 100, 1000, BASE};
    numeric_parts parts = split_numeric(value);
    numeric_shape shape = postgres_numeric_shape(value);
    if (!shape.is_finite || shape.whole_digits > precision - scale) {
        return false;
    }
    decimal_digits digits = 0;
    int index = 0;
    for (int wanted = 4 * (parts.weight + 1) + scale; wanted > 0; wanted -= 4, index++) {
        unsigned digit = digit_at(&parts, index);
        if (wanted < 4 && digit % tens[4 - wanted] != 0) {
            return false;
        }
        digits =
            wanted < 4 ? digits * tens[wanted] + digit / tens[4 - wanted] : digits * BASE + digit;
    }
    *out = parts.sign == NUMERIC_NEGATIVE ? -digits : digits;
    return index >= parts.count;
}

byte_span postgres_numeric_text(byte_span value, arena *memory) {
    numeric_parts parts = split_numeric(value);
    g_autoptr(GString) text = g_string_new(parts.sign == NUMERIC_NEGATIVE ? "-" : "");
    if (parts.sign >= NUMERIC_SPECIAL) {
        const char *infinity = parts.sign == 0xD000 ? "Infinity" : "-Infinity";
        g_string_assign(text, parts.sign == NUMERIC_SPECIAL ? "NaN" : infinity);
    } else {
        g_string_append_printf(text, "%u", parts.weight >= 0 ? digit_at(&parts, 0) : 0);
        for (int i = 1; i <= parts.weight; i++) {
            g_string_append_printf(text, "%04u", digit_at(&parts, i));
        }
        size_t length = text->len + (parts.scale ? 1 + (size_t)parts.scale : 0);
        g_string_append_c(text, '.');
        for (int i = parts.weight + 1; text->len < length; i++) {
            g_string_append_printf(text, "%04u", digit_at(&parts, i));
        }
        g_string_truncate(text, length);
    }
    return (byte_span){arena_copy(memory, text->str, text->len), text->len};
}

char *postgres_numeric_write(char *out, decimal_digits value, int scale) {
    static const unsigned tens[] = {BASE, 10, 100, 1000};
    uint16_t digits[(POSTGRES_LONGEST_NUMERIC - NUMERIC_HEADER) / 2];
    int count = 0;
    decimal_digits rest = value < 0 ? -value : value;
    // The lowest digit takes what a scale that is not a multiple of four leaves over.
    for (unsigned unit = tens[scale % 4]; rest > 0; unit = BASE) {
        decimal_digits above = rest <= UINT64_MAX ? (uint64_t)rest / unit : rest / unit;
        digits[count++] = (uint16_t)((unsigned)(rest - above * unit) * (BASE / unit));
        rest = above;
    }
    out = store_big(out, (uint64_t)count, 2);
    out = store_big(out, (uint64_t)(count ? count - 1 - (scale + 3) / 4 : 0), 2);
    out = store_big(out, value < 0 ? NUMERIC_NEGATIVE : 0, 2);
    out = store_big(out, (uint64_t)scale, 2);
    while (count > 0) {
        out = store_big(out, digits[--count], 2);
    }
    return out;
}

// A whole result, as one batch.
typedef struct {
    PGresult *result;
    data_field *schema;
    data_field *text;
    arena memory;
    record_batch batch;
} text_result;

static byte_span cell_text(text_result *rows, int row, int column, type_kind kind) {
    byte_span text = {PQgetvalue(rows->result, row, column),
                      (size_t)PQgetlength(rows->result, row, column)};
    if (kind == TYPE_BOOLEAN) {
        return (byte_span){*text.data == 't' ? "1" : "0", 1};
    }
    if (kind == TYPE_BINARY) {
        size_t length = 0;
        unsigned char *bytes = PQunescapeBytea((const unsigned char *)text.data, &length);
        text = (byte_span){arena_copy(&rows->memory, bytes, length), length};
        PQfreemem(bytes);
    }
    return text;
}

// A column that holds a value which its type cannot, such as an infinite date, stays text.
static void convert_result_column(text_result *rows, int index) {
    data_field *field = postgres_result_field(rows->result, index);
    if (field->kind == TYPE_LIST) {
        field_free(field);
        field = field_new(PQfname(rows->result, index), TYPE_STRING);
    }
    database_add_column(rows->schema, field);
    column_vector *column = &rows->batch.columns[index];
    column_init(column, rows->text, rows->batch.rows, &rows->memory);
    column->length = rows->batch.rows;
    bool unsized = field->kind == TYPE_DECIMAL && field->precision == 0;
    for (int row = 0; row < (int)column->length; row++) {
        column->valid[row] = !PQgetisnull(rows->result, row, index);
        column->spans[row] = cell_text(rows, row, index, field->kind);
        const char *point = unsized ? strchr(column->spans[row].data, '.') : NULL;
        field->scale = MAX(field->scale, point ? (int)strlen(point + 1) : 0);
    }
    if (unsized) {
        field->precision = DECIMAL_LARGEST_PRECISION;
        field->scale = MIN(field->scale, field->precision);
    }
    column_vector converted = *column;
    g_auto(weft_error) ignored = {0};
    if (field->kind == TYPE_BINARY || convert_column_or_fail(column, field, NULL, &rows->memory,
                                                             &converted, &ignored) == WEFT_OK) {
        *column = converted;
    } else {
        field->kind = TYPE_STRING;
    }
    column->field = field;
}

static weft_status next_text_batch(void *data, G_GNUC_UNUSED arena *memory, record_batch *batch,
                                   G_GNUC_UNUSED weft_error *err) {
    text_result *rows = data;
    *batch = rows->batch;
    rows->batch.rows = 0;
    return WEFT_OK;
}

static void free_text_result(void *data) {
    text_result *rows = data;
    PQclear(rows->result);
    field_free(rows->schema);
    field_free(rows->text);
    arena_clear(&rows->memory);
    g_free(rows);
}

row_reader *postgres_result_reader(PGresult *result) {
    text_result *rows = g_new(text_result, 1);
    *rows = (text_result){result, schema_new(), field_new("", TYPE_STRING)};
    rows->batch = (record_batch){rows->schema, (size_t)PQntuples(result),
                                 ARENA_NEW(&rows->memory, column_vector, PQnfields(result))};
    for (int i = 0; i < PQnfields(result); i++) {
        convert_result_column(rows, i);
    }
    return rows_serial_reader(rows->schema, next_text_batch, rows, free_text_result);
}
