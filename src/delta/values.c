// Values as the log spells them: partition values, and the statistics of a file.
//
// A wrong bound loses rows without a sign, so one that is in any doubt is left out.
#include "base/convert.h"
#include "delta/transaction.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { DEFAULT_INDEXED_COLUMNS = 32, BOUND_CHARACTERS = 32 };

#define MICROSECONDS_PER_DAY (1000 * MILLISECONDS_PER_DAY)
#define FIRST_DAY INT64_C(-719162) // 0001-01-01
#define LAST_DAY INT64_C(2932896)  // 9999-12-31

// NULL outside the years 1 to 9999.
static char *format_time(int64_t microseconds, const char *format) {
    int64_t fraction = (microseconds % G_USEC_PER_SEC + G_USEC_PER_SEC) % G_USEC_PER_SEC;
    if (microseconds < FIRST_DAY * MICROSECONDS_PER_DAY ||
        microseconds >= (LAST_DAY + 1) * MICROSECONDS_PER_DAY) {
        return NULL;
    }
    g_autoptr(GDateTime) second =
        g_date_time_new_from_unix_utc((microseconds - fraction) / G_USEC_PER_SEC);
    g_autoptr(GDateTime) moment = g_date_time_add(second, fraction);
    g_autofree char *rest = g_date_time_format(moment, format);
    return g_strdup_printf("%04d-%s", g_date_time_get_year(moment), rest);
}

weft_status delta_parse_partition_value(const char *text, const data_field *field, arena *memory,
                                        column_vector *out, weft_error *err) {
    static const data_field text_field = {.name = "", .kind = TYPE_STRING, .nullable = true};
    bool null = !text || !*text;
    bool as_is = null || field->kind == TYPE_STRING || field->kind == TYPE_BINARY;
    column_vector written;
    column_init(&written, as_is ? field : &text_field, 1, memory);
    if (null) {
        column_append_null(&written, memory);
    } else {
        column_append_bytes(&written, text, strlen(text), memory);
    }
    if (as_is) {
        *out = written;
    } else if (convert_column_or_fail(&written, field, NULL, memory, out, err) != WEFT_OK) {
        g_autofree char *type = field_type_text(field);
        return error_set(err, WEFT_TYPE, "the partition value '%s' of '%s' is not of the type %s",
                         text, field->name, type);
    }
    return WEFT_OK;
}

char *delta_format_partition_value(const column_vector *column, size_t row) {
    type_kind kind = column->field->kind;
    if (!column_is_valid(column, row)) {
        return NULL;
    }
    if (kind == TYPE_BOOLEAN) {
        return g_strdup(column->booleans[row] ? "true" : "false");
    }
    if (kind == TYPE_STRING || kind == TYPE_BINARY) {
        byte_span value = column->spans[row];
        char *text = value.length > 0 ? g_strndup(value.data, value.length) : NULL;
        for (size_t i = 0; i < value.length; i++) {
            // A NUL would cut the value short. This byte makes delta_create_file refuse it.
            text[i] = value.data[i] ? value.data[i] : '\xFF';
        }
        return text;
    }
    if (kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMP_NTZ) {
        const char *format = kind == TYPE_TIMESTAMP ? "%m-%dT%H:%M:%S.%fZ" : "%m-%d %H:%M:%S.%f";
        char *text = format_time(column->int64s[row], format);
        if (text) {
            return text;
        }
    }
    GString *text = g_string_new(NULL);
    convert_write_text(text, column, row);
    return g_string_free(text, false);
}

weft_status values_normalize(const char *text, const data_field *field, char **out,
                             weft_error *err) {
    g_auto(arena) memory = {0};
    column_vector value;
    TRY(delta_parse_partition_value(text, field, &memory, &value, err));
    *out = delta_format_partition_value(&value, 0);
    return WEFT_OK;
}

json_object *values_parse_statistics(const delta_file *file) {
    g_autoptr(json_object) statistics = NULL;
    g_auto(weft_error) unreadable = {0};
    const char *text = file->statistics ? file->statistics : "{}";
    bool readable = json_parse(text, strlen(text), NULL, &statistics, &unreadable) == WEFT_OK &&
                    json_object_is_type(statistics, json_type_object);
    return readable ? g_steal_pointer(&statistics) : json_object_new_object();
}

// A prefix is a valid minimum. A cut maximum has its last character raised.
static bool write_text_bound(GString *out, byte_span text, bool is_maximum) {
    const char *valid_end = text.data;
    g_utf8_validate_len(text.data, text.length, &valid_end);
    const char *end = text.data;
    for (int i = 0; i < BOUND_CHARACTERS && end < valid_end; i++) {
        end = g_utf8_next_char(end);
    }
    g_autoptr(GString) bound = g_string_new_len(text.data, end - text.data);
    bool must_raise = is_maximum && bound->len < text.length;
    while (must_raise && bound->len > 0) {
        const char *last = g_utf8_prev_char(bound->str + bound->len);
        gunichar raised = g_utf8_get_char(last) + 1;
        g_string_truncate(bound, (gsize)(last - bound->str));
        if (g_unichar_validate(raised)) {
            g_string_append_unichar(bound, raised);
            must_raise = false;
        }
    }
    json_write_string(out, bound->str, bound->len);
    return !must_raise;
}

// Bounds are in milliseconds. Rounding outwards also serves readers that do not allow for that.
static bool write_time_bound(GString *out, int64_t microseconds, bool zoned, bool is_maximum) {
    if (microseconds < INT64_MIN / 2 || microseconds > INT64_MAX / 2) {
        return false;
    }
    g_autofree char *text = format_time(microseconds + (is_maximum ? 999 : 0), "%m-%dT%H:%M:%S.%f");
    if (text) {
        g_string_append_printf(out, "\"%.*s%s\"", (int)strlen(text) - 3, text, zoned ? "Z" : "");
    }
    return text != NULL;
}

// A float is given as the double of the same value, which is right whichever a reader takes it for.
static bool write_real_bound(GString *out, double number, bool is_maximum) {
    if (number == 0) {
        g_string_append(out, is_maximum ? "0.0" : "-0.0"); // Either zero may hide the other.
        return true;
    }
    g_autoptr(json_object) value = json_object_new_double(number);
    json_write(out, value, JSON_COMPACT);
    return isfinite(number);
}

static bool write_bound(GString *out, const data_field *field, GBytes *bound, bool is_maximum) {
    if (field->kind == TYPE_STRING) {
        byte_span text = {.data = g_bytes_get_data(bound, NULL), .length = g_bytes_get_size(bound)};
        return write_text_bound(out, text.length ? text : (byte_span){"", 0}, is_maximum);
    }
    g_auto(arena) memory = {0};
    column_vector value;
    if (field->kind == TYPE_BOOLEAN || field->kind == TYPE_BINARY ||
        !parquet_decode_bound(bound, field, &memory, &value)) {
        return false;
    }
    switch (field->kind) {
    case TYPE_FLOAT:
        return write_real_bound(out, value.floats[0], is_maximum);
    case TYPE_DOUBLE:
        return write_real_bound(out, value.doubles[0], is_maximum);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ:
        return write_time_bound(out, value.int64s[0], field->kind == TYPE_TIMESTAMP, is_maximum);
    case TYPE_DATE:
        convert_write_json(out, &value, 0);
        return value.int32s[0] >= FIRST_DAY && value.int32s[0] <= LAST_DAY;
    default:
        convert_write_text(out, &value, 0);
        return true;
    }
}

typedef enum { MINIMUMS, MAXIMUMS, NULL_COUNTS } statistic_kind;

static bool write_statistic(GString *out, const data_field *field, const parquet_statistics *leaf,
                            statistic_kind kind) {
    if (kind == NULL_COUNTS) {
        g_string_append_printf(out, "%" PRId64, leaf->null_count);
        return leaf->null_count >= 0;
    }
    // Spark sorts NaN above all numbers, and other readers leave it out: no bound suits both.
    bool has_nan = leaf->may_hold_nan && (field->kind == TYPE_FLOAT || field->kind == TYPE_DOUBLE);
    GBytes *bound = kind == MAXIMUMS ? leaf->maximum : leaf->minimum;
    return bound && !has_nan && write_bound(out, field, bound, kind == MAXIMUMS);
}

typedef struct {
    GString *out;
    statistic_kind kind;
    const parquet_statistics *leaf; // The next in the summary.
    int64_t columns_left;
    GStrv chosen; // delta.dataSkippingStatsColumns, or NULL.
} statistics_writer;

static size_t count_leaves(const data_field *field) {
    size_t count = !field_is_nested(field);
    for (size_t i = 0; i < field->child_count; i++) {
        count += count_leaves(field->children[i]);
    }
    return count;
}

static bool is_chosen(const statistics_writer *writer, const char *path) {
    for (char **name = writer->chosen; name && *name; name++) {
        if (names_match(g_strstrip(*name), path, MATCH_ANY_CASE)) {
            return true;
        }
    }
    return false;
}

// Writes an object, and says whether it has any member.
static bool write_members(statistics_writer *writer, const data_field *parent, const char *prefix,
                          bool parent_chosen) {
    GString *out = writer->out;
    size_t start = g_string_append_c(out, '{')->len;
    for (size_t i = 0; i < parent->child_count; i++) {
        const data_field *field = parent->children[i];
        g_autofree char *path = g_strconcat(prefix, *prefix ? "." : "", field->name, NULL);
        bool chosen = parent_chosen || is_chosen(writer, path);
        size_t before = out->len;
        g_string_append(out, before > start ? "," : "");
        json_write_string(out, stored_name(field), strlen(stored_name(field)));
        g_string_append_c(out, ':');
        bool written = false;
        if (field->kind == TYPE_STRUCT) {
            written = write_members(writer, field, path, chosen);
        } else {
            chosen |= writer->columns_left-- > 0;
            written = chosen && !field_is_nested(field) &&
                      write_statistic(out, field, writer->leaf, writer->kind);
            writer->leaf += count_leaves(field);
        }
        g_string_truncate(out, written ? out->len : before);
    }
    return g_string_append_c(out, '}')->len > start + 1;
}

char *values_statistics(const data_field *file_schema, const json_object *configuration,
                        const parquet_summary *summary) {
    static const char *const names[] = {"minValues", "maxValues", "nullCount"};
    g_auto(GStrv) chosen = NULL;
    int64_t columns = property_integer(configuration, "delta.dataSkippingNumIndexedCols",
                                       DEFAULT_INDEXED_COLUMNS);
    const char *list = property_text(configuration, "delta.dataSkippingStatsColumns", NULL);
    if (list) {
        g_autoptr(GString) bare = g_string_new(list);
        g_string_replace(bare, "`", "", 0);
        chosen = g_strsplit(bare->str, ",", -1);
        columns = 0;
    }
    GString *out = g_string_new(NULL);
    g_string_printf(out, "{\"numRecords\":%" PRId64, summary->rows);
    bool has_leaves = summary->leaf_count == count_leaves(file_schema);
    for (statistic_kind kind = MINIMUMS; has_leaves && kind <= NULL_COUNTS; kind++) {
        statistics_writer writer = {out, kind, summary->leaves, columns < 0 ? INT64_MAX : columns,
                                    chosen};
        g_string_append_printf(out, ",\"%s\":", names[kind]);
        write_members(&writer, file_schema, "", false);
    }
    return g_string_free(g_string_append_c(out, '}'), false);
}
