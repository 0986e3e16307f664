// Spreading nested lists, records and tables over rows and columns.
#include "m/library/table/table.h"

// The columns that take the place of the one at `index`.
typedef struct {
    size_t index;
    m_vector fields;
    table_shape shape;
} expansion;

// The type that a record or table type gives a field, which may be missing.
static m_value field_type(const m_type *type, m_value field) {
    int found =
        type->names && type->kind != M_FUNCTION ? m_names_find(type->names, field.text) : -1;
    return found < 0 ? M_NULL_VALUE : m_nullable_type(type->members[found]);
}

static m_value read_expansion(const m_call *call, expansion *out) {
    const m_value *arguments = call->arguments;
    const m_table *table = arguments[0].table;
    m_vector names = {0};
    M_CHECK(m_table_find_column(table, arguments[1].text, &out->index));
    M_CHECK(table_read_names(call->m, arguments[2], &out->fields));
    M_CHECK(table_read_names(call->m, arguments[3].kind == M_NULL ? arguments[2] : arguments[3],
                             &names));
    if (names.count != out->fields.count) {
        return m_fail(
            "The count of new column names (%zu) doesn't match that of the fields to expand (%zu).",
            names.count, out->fields.count);
    }
    table_shape_keep(&out->shape, table, 0, out->index);
    for (size_t i = 0; i < names.count; i++) {
        table_shape_add(
            &out->shape,
            table_new_column(names.items[i], field_type(table->type->members[out->index].type,
                                                        out->fields.items[i])));
    }
    table_shape_keep(&out->shape, table, out->index + 1, table->names->count);
    return M_NULL_VALUE;
}

static m_value take_field(m_session *m, m_value name, m_value raw) {
    M_LET(record, table_optional(m, raw, M_RECORD));
    int found = record.kind == M_RECORD ? m_names_find(record.record->names, name.text) : -1;
    return found < 0 ? M_NULL_VALUE : record.record->values[found];
}

static m_value expand_record_column(const m_call *call) {
    expansion plan = {0};
    M_CHECK(read_expansion(call, &plan));
    for (size_t i = 0; i < plan.fields.count; i++) {
        table_column *column = &plan.shape.columns[plan.index + i];
        *column = (table_column){column->name, column->type, (int)plan.index, take_field,
                                 plan.fields.items[i]};
    }
    return table_project(call->arguments[0].table, &plan.shape);
}

typedef struct {
    table_step step;
    size_t index;
    const m_vector *fields; // NULL if an item stays whole.
    const m_record *row;    // The one being expanded; NULL between rows.
    m_value nested;         // Its list or table, or null.
    m_rows *nested_rows;    // NULL unless that is a table that is not in memory.
    size_t position;
    const m_names *known_names; // Of the last nested row, and where the fields lie in it.
    int *places;
} expanding;

static m_value start_row(m_session *m, expanding *self, const m_record *row) {
    M_LET(nested, m_force(m, row->values[self->index]));
    if (nested.kind != M_NULL && nested.kind != M_LIST && nested.kind != M_TABLE) {
        return m_fail_conversion(nested, self->fields ? M_TABLE : M_LIST);
    }
    self->row = row;
    self->nested = nested;
    self->nested_rows = NULL;
    self->position = 0;
    return nested.kind == M_TABLE && !nested.table->held
               ? m_table_open(m, nested.table, &self->nested_rows)
               : M_NULL_VALUE;
}

static m_value next_item(m_session *m, expanding *self) {
    size_t position = self->position++;
    if (self->nested_rows) {
        return m_rows_next(m, self->nested_rows);
    }
    if (self->nested.kind == M_LIST) {
        return m_list_raw(m, self->nested.list, position);
    }
    const m_vector *held = self->nested.kind == M_TABLE ? self->nested.table->held : NULL;
    return held && position < held->count ? held->items[position] : M_ABSENT_VALUE;
}

static void spread_fields(expanding *self, m_value item, m_value *cells) {
    const m_vector *fields = self->fields;
    if (item.kind != M_RECORD) {
        for (size_t i = 0; item.kind != M_NULL && i < fields->count; i++) {
            cells[i] = m_delay(take_field, fields->items[i], item);
        }
        return;
    }
    if (item.record->names != self->known_names) {
        self->known_names = item.record->names;
        self->places = M_NEW(int, fields->count + 1);
        for (size_t i = 0; i < fields->count; i++) {
            self->places[i] = m_names_find(self->known_names, fields->items[i].text);
        }
    }
    for (size_t i = 0; i < fields->count; i++) {
        cells[i] = self->places[i] < 0 ? M_NULL_VALUE : item.record->values[self->places[i]];
    }
}

static m_value expanded_row(expanding *self, const m_record *row, m_value item) {
    m_value result = table_new_row(self->step.names);
    m_value *cells = result.record->values;
    size_t width = self->fields ? self->fields->count : 1;
    for (size_t i = 0; i < row->names->count; i++) {
        if (i != self->index) {
            cells[i < self->index ? i : i + width - 1] = row->values[i];
        }
    }
    if (self->fields) {
        spread_fields(self, item, cells + self->index);
    } else {
        cells[self->index] = item;
    }
    return result;
}

// A row whose list or table is empty stays, with null in its place.
static m_value next_expanded(m_session *m, m_rows *rows) {
    expanding *self = (expanding *)rows;
    for (;;) {
        if (!self->row) {
            TABLE_PULL(given, m, rows);
            M_CHECK(start_row(m, self, given.record));
        }
        const m_record *row = self->row;
        M_LET(item, next_item(m, self));
        if (item.kind != M_ABSENT) {
            return expanded_row(self, row, item);
        }
        self->row = NULL;
        if (self->position == 1) {
            return expanded_row(self, row, M_NULL_VALUE);
        }
    }
}

static void close_nested(m_session *m, m_rows *rows) {
    m_rows_close(m, ((expanding *)rows)->nested_rows);
}

static m_value expand(m_table *table, const table_shape *shape, size_t index,
                      const m_vector *fields) {
    const m_type *type = NULL;
    M_CHECK(table_shape_type(shape, NULL, &type));
    return TABLE_STEP(type, table, next_expanded, expanding, .step.rows.close = close_nested,
                      .index = index, .fields = fields);
}

static m_value expand_table_column(const m_call *call) {
    expansion *plan = M_NEW(expansion, 1);
    M_CHECK(read_expansion(call, plan));
    return expand(call->arguments[0].table, &plan->shape, plan->index, &plan->fields);
}

static m_value expand_list_column(const m_call *call) {
    m_table *table = call->arguments[0].table;
    size_t index = 0;
    M_CHECK(m_table_find_column(table, call->arguments[1].text, &index));
    const m_type *nested = table->type->members[index].type;
    m_value item = nested->kind == M_LIST && nested->item.kind == M_TYPE
                       ? nested->item
                       : m_primitive_type(M_ANY, true);
    if (nested->kind == M_TABLE && nested->names) {
        item = m_type_value(
            M_COPY(m_type, M_RECORD, .names = nested->names, .members = nested->members));
    }
    table_shape shape = table_shape_of(table);
    shape.columns[index].type = m_nullable_type(item);
    return expand(table, &shape, index, NULL);
}

// The operand is a list of the nested column's name and the function.
static m_value aggregate_nested(m_session *m, m_value operand, m_value raw) {
    const m_value *entry = operand.list->items.items;
    M_LET(table, table_optional(m, raw, M_TABLE));
    M_LET(cells, table.kind == M_NULL ? m_list_of((m_vector){0})
                                      : M_CALL(m, "Table.Column", table, entry[0]));
    return m_invoke(m, entry[1], &cells, 1);
}

// An aggregation's function and name may both be lists.
static m_value add_aggregates(m_session *m, const m_value *entry, size_t index,
                              table_shape *shape) {
    M_LET(source, m_expect(m, entry[0], M_TEXT));
    M_LET(given_functions, m_force(m, entry[1]));
    M_LET(given_names, m_force(m, entry[2]));
    M_LET(type, table_optional(m, entry[3], M_TYPE));
    m_vector functions = {0};
    m_vector names = {0};
    M_CHECK(m_list_values(
        m, (given_functions.kind == M_LIST ? given_functions : M_LIST_OF(given_functions)).list,
        &functions));
    M_CHECK(table_read_names(m, given_names, &names));
    if (names.count != functions.count) {
        return m_fail("An aggregation must have one new column name for each function.");
    }
    for (size_t i = 0; i < names.count; i++) {
        M_LET(function, m_expect(m, functions.items[i], M_FUNCTION));
        table_shape_add(shape,
                        (table_column){names.items[i],
                                       type.kind == M_NULL ? table_result_type(function) : type,
                                       (int)index, aggregate_nested, M_LIST_OF(source, function)});
    }
    return M_NULL_VALUE;
}

static m_value aggregate_table_column(const m_call *call) {
    m_table *table = call->arguments[0].table;
    size_t index = 0;
    m_vector entries = {0};
    M_CHECK(m_table_find_column(table, call->arguments[1].text, &index));
    M_CHECK(table_read_entries(call->m, call->arguments[2], 3, 4, &entries));
    table_shape shape = {0};
    table_shape_keep(&shape, table, 0, index);
    for (size_t i = 0; i < entries.count; i++) {
        M_CHECK(add_aggregates(call->m, entries.items[i].list->items.items, index, &shape));
    }
    table_shape_keep(&shape, table, index + 1, table->names->count);
    return table_project(table, &shape);
}

const m_builtin table_expansion_builtins[] = {
    {"Table.ExpandRecordColumn",
     "(table as table, column as text, fieldNames as list, optional newColumnNames as nullable "
     "list) as table",
     expand_record_column},
    {"Table.ExpandTableColumn",
     "(table as table, column as text, columnNames as list, optional newColumnNames as nullable "
     "list) as table",
     expand_table_column},
    {"Table.ExpandListColumn", "(table as table, column as text) as table", expand_list_column},
    {"Table.AggregateTableColumn",
     "(table as table, column as text, aggregations as list) as table", aggregate_table_column},
    {NULL},
};
