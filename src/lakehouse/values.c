#include "lakehouse/values.h"

#include <math.h>
#include <string.h>

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

static int compare_doubles(double left, double right) {
    if (isnan(left) || isnan(right)) {
        return ORDER(isnan(left) != 0, isnan(right) != 0);
    }
    return ORDER(left, right);
}

static int compare_spans(byte_span left, byte_span right) {
    size_t common = MIN(left.length, right.length);
    int order = common ? memcmp(left.data, right.data, common) : 0;
    return order ? order : ORDER(left.length, right.length);
}

int values_compare(const column_vector *left, size_t left_row, const column_vector *right,
                   size_t right_row) {
    switch (left->field->kind) {
    case TYPE_BOOLEAN:
        return ORDER(left->booleans[left_row], right->booleans[right_row]);
    case TYPE_INT8:
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_DATE:
        return ORDER(left->int32s[left_row], right->int32s[right_row]);
    case TYPE_INT64:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ:
        return ORDER(left->int64s[left_row], right->int64s[right_row]);
    case TYPE_FLOAT:
        return compare_doubles(left->floats[left_row], right->floats[right_row]);
    case TYPE_DOUBLE:
        return compare_doubles(left->doubles[left_row], right->doubles[right_row]);
    case TYPE_DECIMAL:
        return ORDER(left->decimals[left_row], right->decimals[right_row]);
    case TYPE_STRING:
    case TYPE_BINARY:
        return compare_spans(left->spans[left_row], right->spans[right_row]);
    default:
        return 0;
    }
}

static bool children_identical(const column_vector *left, entry_range left_rows,
                               const column_vector *right, entry_range right_rows) {
    bool same = left_rows.count == right_rows.count;
    for (size_t child = 0; same && child < left->field->child_count; child++) {
        for (size_t i = 0; same && i < left_rows.count; i++) {
            same = values_identical(&left->children[child], left_rows.start + i,
                                    &right->children[child], right_rows.start + i);
        }
    }
    return same;
}

bool values_identical(const column_vector *left, size_t left_row, const column_vector *right,
                      size_t right_row) {
    if (!column_is_valid(left, left_row) || !column_is_valid(right, right_row)) {
        return column_is_valid(left, left_row) == column_is_valid(right, right_row);
    }
    switch (left->field->kind) {
    case TYPE_STRUCT:
        return children_identical(left, (entry_range){(uint32_t)left_row, 1}, right,
                                  (entry_range){(uint32_t)right_row, 1});
    case TYPE_LIST:
    case TYPE_MAP:
        return children_identical(left, left->ranges[left_row], right, right->ranges[right_row]);
    case TYPE_FLOAT:
        return left->int32s[left_row] == right->int32s[right_row];
    case TYPE_DOUBLE:
        return left->int64s[left_row] == right->int64s[right_row];
    default:
        return values_compare(left, left_row, right, right_row) == 0;
    }
}

void column_choice_init(column_choice *choice, const data_field *table, const size_t *indexes,
                        size_t count) {
    *choice = (column_choice){schema_new(), g_new(size_t, count)};
    for (size_t i = 0; i < count; i++) {
        choice->indexes[i] = indexes ? indexes[i] : i;
        field_add(choice->schema, field_copy(table->children[choice->indexes[i]]));
    }
}

weft_status column_choice_find(column_choice *choice, const data_field *table,
                               const char *const *names, const char *role, weft_error *err) {
    size_t count = g_strv_length((char **)names);
    g_autofree size_t *indexes = g_new(size_t, count);
    for (size_t i = 0; i < count; i++) {
        int index = field_find(table, names[i], MATCH_ANY_CASE);
        if (index < 0) {
            g_autofree char *known = field_child_names(table);
            error_describe(err, WEFT_INVALID, "'%s' cannot be %s: the table has no such column",
                           names[i], role);
            return error_hint(err, "its columns are %s", known);
        }
        if (field_is_nested(table->children[index])) {
            return error_set(err, WEFT_INVALID, "'%s' cannot be %s: it is a nested column",
                             names[i], role);
        }
        indexes[i] = (size_t)index;
    }
    column_choice_init(choice, table, indexes, count);
    return WEFT_OK;
}

record_batch column_choice_view(const column_choice *choice, const record_batch *batch,
                                arena *memory) {
    size_t count = choice->schema->child_count;
    record_batch view = {choice->schema, batch->rows, ARENA_NEW(memory, column_vector, count)};
    for (size_t i = 0; i < count; i++) {
        view.columns[i] = batch->columns[choice->indexes[i]];
    }
    return view;
}

void column_choice_clear(column_choice *choice) {
    g_clear_pointer(&choice->schema, field_free);
    g_clear_pointer(&choice->indexes, g_free);
}
