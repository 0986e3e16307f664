#include "base/batch.h"

#include <string.h>

size_t type_width(type_kind kind) {
    switch (kind) {
    case TYPE_NULL:
    case TYPE_STRUCT:
        return 0;
    case TYPE_BOOLEAN:
        return 1;
    case TYPE_INT8:
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_DATE:
    case TYPE_FLOAT:
        return 4;
    case TYPE_DECIMAL:
        return sizeof(decimal_digits);
    case TYPE_STRING:
    case TYPE_BINARY:
        return sizeof(byte_span);
    case TYPE_LIST:
    case TYPE_MAP:
        return sizeof(entry_range);
    default:
        return 8;
    }
}

static column_vector *new_columns(const data_field *parent, size_t capacity, arena *memory) {
    column_vector *columns = ARENA_NEW(memory, column_vector, parent->child_count);
    for (size_t i = 0; i < parent->child_count; i++) {
        column_init(&columns[i], parent->children[i], capacity, memory);
    }
    return columns;
}

void column_init(column_vector *column, const data_field *field, size_t capacity, arena *memory) {
    *column = (column_vector){
        .field = field,
        .capacity = capacity,
        .valid = arena_allocate(memory, capacity),
        .values = arena_allocate(memory, capacity * type_width(field->kind)),
        .children = new_columns(field, capacity, memory),
    };
}

// Lengthens a column by `count` rows that are not null, and returns the first new slot.
static void *extend(column_vector *column, size_t count, arena *memory) {
    size_t width = type_width(column->field->kind);
    size_t start = column->length;
    if (start + count > column->capacity) {
        column->capacity = MAX(start + count, start * 2);
        uint8_t *valid = memset(arena_allocate(memory, column->capacity), 1, start);
        void *values = arena_allocate(memory, column->capacity * width);
        column->valid = column->valid ? memcpy(valid, column->valid, start) : valid;
        column->values = width && start ? memcpy(values, column->values, start * width) : values;
    }
    memset(column->valid + start, 1, count);
    column->length += count;
    return (char *)column->values + start * width;
}

void *column_append(column_vector *column, arena *memory) {
    return extend(column, 1, memory);
}

void column_append_null(column_vector *column, arena *memory) {
    memset(extend(column, 1, memory), 0, type_width(column->field->kind));
    column->valid[column->length - 1] = 0;
    for (size_t i = 0; column->field->kind == TYPE_STRUCT && i < column->field->child_count; i++) {
        column_append_null(&column->children[i], memory);
    }
}

void column_append_bytes(column_vector *column, const void *bytes, size_t length, arena *memory) {
    byte_span *slot = extend(column, 1, memory);
    *slot = (byte_span){arena_copy(memory, bytes, length), length};
}

static void own_spans(byte_span *spans, const uint8_t *valid, size_t count, arena *memory) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        spans[i].length = valid[i] ? spans[i].length : 0;
        total += spans[i].length;
    }
    char *next = arena_allocate(memory, total);
    for (size_t i = 0; i < count; i++) {
        spans[i].data = spans[i].length ? memcpy(next, spans[i].data, spans[i].length) : next;
        next += spans[i].length;
    }
}

static void own_entries(column_vector *column, const column_vector *from, size_t first,
                        arena *memory) {
    for (size_t row = first; row < column->length; row++) {
        entry_range source = column->valid[row] ? column->ranges[row] : (entry_range){0};
        column->ranges[row] = (entry_range){(uint32_t)column->children[0].length, source.count};
        for (size_t i = 0; i < column->field->child_count; i++) {
            column_append_rows(&column->children[i], &from->children[i], source.start, source.count,
                               memory);
        }
    }
}

void column_append_rows(column_vector *column, const column_vector *from, size_t start,
                        size_t count, arena *memory) {
    if (count == 0) {
        return;
    }
    type_kind kind = column->field->kind;
    size_t width = type_width(kind);
    size_t first = column->length;
    void *slots = extend(column, count, memory);
    if (width > 0) {
        memcpy(slots, (const char *)from->values + start * width, count * width);
    }
    if (from->valid) {
        memcpy(column->valid + first, from->valid + start, count);
    }
    if (kind == TYPE_STRING || kind == TYPE_BINARY) {
        own_spans(slots, column->valid + first, count, memory);
    } else if (kind == TYPE_LIST || kind == TYPE_MAP) {
        own_entries(column, from, first, memory);
    } else {
        for (size_t i = 0; i < column->field->child_count; i++) {
            column_append_rows(&column->children[i], &from->children[i], start, count, memory);
        }
    }
}

// Inlined for each width, so that the copy of one value is one instruction.
static inline void gather(char *out, const char *from, const uint32_t *rows, size_t count,
                          size_t width) {
    for (size_t i = 0; i < count; i++) {
        memcpy(out + i * width, from + rows[i] * width, width);
    }
}

static void *take_values(const void *from, size_t width, const uint32_t *rows, size_t count,
                         arena *memory) {
    char *out = arena_allocate(memory, count * width);
    if (width == 1) {
        gather(out, from, rows, count, 1);
    } else if (width == 4) {
        gather(out, from, rows, count, 4);
    } else if (width == 8) {
        gather(out, from, rows, count, 8);
    } else if (width == 16) {
        gather(out, from, rows, count, 16);
    }
    return out;
}

static column_vector *take_columns(const column_vector *from, size_t column_count,
                                   const uint32_t *rows, size_t count, arena *memory) {
    column_vector *columns = ARENA_NEW(memory, column_vector, column_count);
    for (size_t i = 0; i < column_count; i++) {
        column_take(&columns[i], &from[i], rows, count, memory);
    }
    return columns;
}

void column_take(column_vector *out, const column_vector *from, const uint32_t *rows, size_t count,
                 arena *memory) {
    const data_field *field = from->field;
    *out = (column_vector){
        .field = field,
        .length = count,
        .valid = from->valid ? take_values(from->valid, 1, rows, count, memory) : NULL,
        .values = take_values(from->values, type_width(field->kind), rows, count, memory),
        .children = field->kind == TYPE_STRUCT
                        ? take_columns(from->children, field->child_count, rows, count, memory)
                        : from->children,
    };
}

void column_repeat(column_vector *out, const data_field *field, const column_vector *value,
                   size_t length, arena *memory) {
    column_vector null_value;
    if (!value) {
        column_init(&null_value, field, 1, memory);
        column_append_null(&null_value, memory);
        value = &null_value;
    }
    column_take(out, value, ARENA_NEW(memory, uint32_t, length), length, memory);
    out->field = field;
}

void batch_init(record_batch *batch, const data_field *schema, size_t capacity, arena *memory) {
    *batch = (record_batch){.schema = schema, .columns = new_columns(schema, capacity, memory)};
}

void batch_append_rows(record_batch *batch, const record_batch *from, size_t start, size_t count,
                       arena *memory) {
    for (size_t i = 0; i < batch->schema->child_count; i++) {
        column_append_rows(&batch->columns[i], &from->columns[i], start, count, memory);
    }
    batch->rows += count;
}

void batch_take(record_batch *out, const record_batch *from, const uint32_t *rows, size_t count,
                arena *memory) {
    *out = (record_batch){
        .schema = from->schema,
        .rows = count,
        .columns = take_columns(from->columns, from->schema->child_count, rows, count, memory),
    };
}
