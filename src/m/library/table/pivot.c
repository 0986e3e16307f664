// Turning columns into rows, and rows into columns.
#include "m/library/table/table.h"

table_selection table_select_others(const m_table *table, table_selection selection) {
    table_selection others = {0, M_NEW(size_t, table->names->count + 1)};
    for (size_t i = 0; i < table->names->count; i++) {
        if (!table_selects(selection, i)) {
            others.indexes[others.count++] = i;
        }
    }
    return others;
}

static table_shape keep_selected(const m_table *table, table_selection selection) {
    table_shape shape = {0};
    for (size_t i = 0; i < selection.count; i++) {
        table_shape_add(&shape, table_kept(table, selection.indexes[i]));
    }
    return shape;
}

// A row that starts with the selected cells of another.
static m_value start_row(const m_names *names, const m_record *from, table_selection selection) {
    m_value row = table_new_row(names);
    for (size_t i = 0; i < selection.count; i++) {
        row.record->values[i] = from->values[selection.indexes[i]];
    }
    return row;
}

typedef struct {
    table_step step;
    table_selection kept;
    table_selection turned;
    const m_record *row;
    size_t next;
} unpivoting;

static m_value next_unpivoted(m_session *m, m_rows *rows) {
    unpivoting *self = (unpivoting *)rows;
    for (;;) {
        while (!self->row || self->next == self->turned.count) {
            TABLE_PULL(given, m, rows);
            self->row = given.record;
            self->next = 0;
        }
        size_t column = self->turned.indexes[self->next++];
        m_value cell = m_force(m, self->row->values[column]);
        if (cell.kind != M_NULL) {
            m_value row = start_row(self->step.names, self->row, self->kept);
            row.record->values[self->kept.count] = m_name(self->row->names, column);
            row.record->values[self->kept.count + 1] = m_hold(cell);
            return row;
        }
    }
}

// The variant is whether the listed columns are those that stay.
static m_value unpivot(const m_call *call) {
    m_table *table = call->arguments[0].table;
    table_selection listed = {0};
    M_CHECK(table_select(call->m, table, call->arguments[1], &listed));
    table_selection turned = call->variant ? table_select_others(table, listed) : listed;
    table_selection kept = table_select_others(table, turned);
    m_value value_type = M_NULL_VALUE;
    for (size_t i = 0; i < turned.count; i++) {
        m_value member = table->type->members[turned.indexes[i]];
        value_type = i == 0 ? member : table_unite_types(value_type, member);
    }
    table_shape shape = keep_selected(table, kept);
    table_shape_add(&shape, table_new_column(call->arguments[2], m_primitive_type(M_TEXT, false)));
    table_shape_add(&shape, table_new_column(call->arguments[3], value_type));
    const m_type *type = NULL;
    M_CHECK(table_shape_type(&shape, NULL, &type));
    return TABLE_STEP(type, table, next_unpivoted, unpivoting, .kept = kept, .turned = turned);
}

typedef struct {
    m_table *source;
    table_equation key;
    size_t attribute;
    size_t value;
    const m_names *headings;
    m_value aggregator; // May be null.
} pivoting;

static m_value pivoted_cell(m_value aggregator, m_vector values) {
    if (aggregator.kind != M_NULL) {
        return m_delay_call(aggregator, m_list_of(values));
    }
    if (values.count > 1) {
        return m_hold(m_fail_with(
            "Expression.Error", m_list_of(values),
            "There were too many elements in the enumeration to complete the operation."));
    }
    return values.count > 0 ? values.items[0] : M_NULL_VALUE;
}

static m_value pivoted_row(m_session *m, const pivoting *self, const m_names *names,
                           m_vector members) {
    m_vector *values = M_NEW(m_vector, self->headings->count + 1);
    for (size_t i = 0; i < members.count; i++) {
        const m_value *cells = members.items[i].record->values;
        M_LET(attribute, m_force(m, cells[self->attribute]));
        int heading = attribute.kind == M_TEXT ? m_names_find(self->headings, attribute.text) : -1;
        if (heading >= 0) {
            m_vector_add(&values[heading], m_hold(cells[self->value]));
        }
    }
    m_value row = start_row(names, members.items[0].record, self->key.columns);
    for (size_t i = 0; i < self->headings->count; i++) {
        row.record->values[self->key.columns.count + i] = pivoted_cell(self->aggregator, values[i]);
    }
    return row;
}

// As in Power Query, the rows come sorted by the columns that stay.
static m_value gather_pivoted(m_session *m, const m_table *table, const void *plan,
                              m_vector *rows) {
    const pivoting *self = plan;
    table_buckets groups = {0};
    M_CHECK(table_sort_into_buckets(m, self->source, &self->key, &groups));
    for (size_t i = 0; i < groups.count; i++) {
        M_LET(row, pivoted_row(m, self, table->names, groups.buckets[i]));
        m_vector_add(rows, row);
    }
    m_vector names = {0};
    while (names.count < self->key.columns.count) {
        m_vector_add(&names, m_name(table->names, names.count));
    }
    m_ordering ordering = {0};
    M_CHECK(m_ordering_read(m, m_list_of(names), table, &ordering));
    m_vector unsorted = *rows;
    *rows = (m_vector){0};
    return m_sort(m, &ordering, unsorted, rows);
}

static m_value pivoted_type(m_value value_type, m_value aggregator) {
    static const char *const type_keepers[] = {"List.Sum",   "List.Min",  "List.Max",
                                               "List.First", "List.Last", NULL};
    const m_builtin *builtin = aggregator.kind == M_NULL ? NULL : aggregator.function->builtin;
    if (aggregator.kind == M_NULL || (builtin && g_strv_contains(type_keepers, builtin->name))) {
        return m_nullable_type(value_type);
    }
    bool averages = builtin && (g_str_equal(builtin->name, "List.Average") ||
                                g_str_equal(builtin->name, "List.Median"));
    return averages ? m_primitive_type(value_type.type->kind, true) : table_result_type(aggregator);
}

static m_value pivot(const m_call *call) {
    const m_value *arguments = call->arguments;
    m_table *table = arguments[0].table;
    pivoting *plan = M_COPY(pivoting, table, .aggregator = arguments[4]);
    m_vector headings = {0};
    M_CHECK(m_table_find_column(table, arguments[2].text, &plan->attribute));
    M_CHECK(m_table_find_column(table, arguments[3].text, &plan->value));
    M_CHECK(table_read_names(call->m, arguments[1], &headings));
    plan->headings = m_names_of(headings.items, headings.count, NULL);
    plan->key.columns =
        table_select_others(table, (table_selection){2, (size_t[]){plan->attribute, plan->value}});
    table_shape shape = keep_selected(table, plan->key.columns);
    for (size_t i = 0; i < headings.count; i++) {
        table_shape_add(&shape, table_new_column(
                                    headings.items[i],
                                    pivoted_type(table->type->members[plan->value], arguments[4])));
    }
    const m_type *type = NULL;
    M_CHECK(table_shape_type(&shape, NULL, &type));
    return table_gathered(type, gather_pivoted, plan);
}

const m_builtin table_pivot_builtins[] = {
    {"Table.Unpivot",
     "(table as table, pivotColumns as list, attributeColumn as text, valueColumn as text) as "
     "table",
     unpivot},
    {"Table.UnpivotOtherColumns",
     "(table as table, pivotColumns as list, attributeColumn as text, valueColumn as text) as "
     "table",
     unpivot, .variant = true},
    {"Table.Pivot",
     "(table as table, pivotValues as list, attributeColumn as text, valueColumn as text, optional "
     "aggregationFunction as nullable function) as table",
     pivot},
    {"Table.Transpose", "(table as table, optional columns as any) as table",
     .definition = "Table.FromColumns(Table.ToRows(table), columns)"},
    {NULL},
};
