// M's values in the engine's columns. Unlike a destination, such a column may lose nothing.
#include "m/fold/internal.h"
#include "m/sources/sources.h"

#include <math.h>
#include <string.h>

static const type_kind column_kinds[M_ABSENT + 1] = {
    [M_LOGICAL] = TYPE_BOOLEAN, [M_NUMBER] = TYPE_DOUBLE,          [M_TIME] = TYPE_TIME,
    [M_DATE] = TYPE_DATE,       [M_DATETIME] = TYPE_TIMESTAMP_NTZ, [M_DURATION] = TYPE_INT64,
    [M_TEXT] = TYPE_STRING,
};

const data_field *fold_type_for(m_kind kind) {
    return column_kinds[kind] == TYPE_NULL ? NULL : fold_type(column_kinds[kind]);
}

m_kind fold_kind_for(const data_field *type) {
    return type->kind == TYPE_NULL ? M_NULL : m_type_of_field(type).type->kind;
}

m_value fold_read(const column_vector *column, size_t row, m_kind kind) {
    if (kind == M_DURATION) {
        return column_is_valid(column, row) ? m_ticks(M_DURATION, column->int64s[row])
                                            : M_NULL_VALUE;
    }
    m_value value = m_column_cell(column, row);
    value.kind = kind == M_DATETIMEZONE && value.kind == M_DATETIME ? kind : value.kind;
    return value;
}

static bool print_alike(m_value left, m_value right) {
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);
    m_write_number(first, left);
    m_write_number(second, right);
    return g_string_equal(first, second);
}

static bool store_number(column_vector *column, size_t row, m_value number) {
    double real = m_real(number);
    type_kind kind = column->field->kind;
    if (number.form == M_INT64 && kind == TYPE_INT64) {
        column->int64s[row] = number.integer;
        return true;
    }
    if (number.form != M_DOUBLE && !print_alike(number, m_number(real))) {
        return false;
    }
    if (kind == TYPE_DOUBLE) {
        column->doubles[row] = real;
        return true;
    }
    double limit = kind == TYPE_INT8    ? 0x1p7
                   : kind == TYPE_INT16 ? 0x1p15
                   : kind == TYPE_INT32 ? 0x1p31
                                        : 0x1p53 + 2;
    if (!fold_is_integer(kind) || !(fabs(real) < limit) || real != trunc(real)) {
        return false;
    }
    if (kind == TYPE_INT64) {
        column->int64s[row] = (int64_t)real;
    } else {
        column->int32s[row] = (int32_t)real;
    }
    return true;
}

bool fold_store(column_vector *column, size_t row, m_kind kind, m_value value, arena *memory) {
    column->valid[row] = value.kind != M_NULL;
    if (value.kind == M_NULL || value.kind != kind) {
        return value.kind == M_NULL;
    }
    switch (kind) {
    case M_NUMBER:
        return store_number(column, row, value);
    case M_LOGICAL:
        column->booleans[row] = value.logical;
        return true;
    case M_TEXT:
        column->spans[row] = (byte_span){arena_copy(memory, value.text->bytes, value.text->length),
                                         value.text->length};
        return value.text->is_ascii ||
               g_utf8_validate_len(value.text->bytes, value.text->length, NULL);
    case M_DATE:
        column->int32s[row] = (int32_t)((value.ticks - TICKS_AT_1970) / TICKS_PER_DAY);
        return column->field->kind == TYPE_DATE;
    case M_DURATION:
        column->int64s[row] = value.ticks;
        return true;
    case M_TIME:
    case M_DATETIME:
        column->int64s[row] =
            (value.ticks - (kind == M_TIME ? 0 : TICKS_AT_1970)) / TICKS_PER_MICROSECOND;
        return value.ticks % TICKS_PER_MICROSECOND == 0 &&
               (kind != M_TIME || value.ticks < TICKS_PER_DAY);
    default:
        return false;
    }
}
