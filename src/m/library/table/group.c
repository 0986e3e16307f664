// Table.Group.
#include "m/library/table/table.h"

enum { GROUP_LOCAL, GROUP_GLOBAL };

m_value table_read_grouping(const m_call *call, table_grouping *out) {
    m_session *m = call->m;
    m_vector entries = {0};
    out->source = call->arguments[0].table;
    M_CHECK(table_select_key(m, out->source, call->arguments[1], &out->keys));
    M_CHECK(table_read_entries(m, call->arguments[2], 2, 3, &entries));
    table_shape shape = {0};
    for (size_t i = 0; i < out->keys.count; i++) {
        table_shape_add(&shape, table_kept(out->source, out->keys.indexes[i]));
    }
    for (size_t i = 0; i < entries.count; i++) {
        const m_value *entry = entries.items[i].list->items.items;
        M_LET(name, m_expect(m, entry[0], M_TEXT));
        M_LET(function, m_expect(m, entry[1], M_FUNCTION));
        M_LET(type, table_optional(m, entry[2], M_TYPE));
        table_shape_add(
            &shape,
            table_new_column(name, type.kind == M_NULL ? table_result_type(function) : type));
        m_vector_add(&out->aggregators, function);
    }
    return table_shape_type(&shape, NULL, &out->type);
}

m_value table_group_row(const table_grouping *grouping, m_value leader, m_vector rows) {
    m_value row = table_new_row(grouping->type->names);
    m_value *cell = row.record->values;
    for (size_t i = 0; i < grouping->keys.count; i++) {
        *cell++ = leader.record->values[grouping->keys.indexes[i]];
    }
    m_value members = m_table_held(grouping->source->type, rows);
    for (size_t i = 0; i < grouping->aggregators.count; i++) {
        *cell++ = m_delay_call(grouping->aggregators.items[i], members);
    }
    return row;
}

typedef struct {
    table_step step;
    table_grouping grouping;
    table_equation equation;
    m_value pending; // The first row of the next local group, or null.
} grouping_step;

static m_value gather_groups(m_session *m, G_GNUC_UNUSED const m_table *table, const void *plan,
                             m_vector *rows) {
    const grouping_step *self = plan;
    table_buckets groups = {0};
    M_CHECK(table_sort_into_buckets(m, self->grouping.source, &self->equation, &groups));
    for (size_t i = 0; i < groups.count; i++) {
        m_vector_add(
            rows, table_group_row(&self->grouping, groups.buckets[i].items[0], groups.buckets[i]));
    }
    return M_NULL_VALUE;
}

// Each row is compared with the first of the group so far, which a comparer gets first.
static m_value next_local_group(m_session *m, m_rows *rows) {
    grouping_step *self = (grouping_step *)rows;
    const m_equation *equation = &self->equation.whole;
    m_value leader = self->pending.kind == M_NULL ? m_rows_next(m, rows->input) : self->pending;
    if (leader.kind != M_RECORD) {
        return leader;
    }
    self->pending = M_NULL_VALUE;
    M_LET(key, m_equation_key(m, equation, leader));
    m_vector members = {0};
    m_vector_add(&members, leader);
    M_EACH_ROW (row, m, rows->input) {
        M_LET(other, m_equation_key(m, equation, row));
        M_LET(belongs, m_equation_holds(m, equation, key, other));
        if (!belongs.logical) {
            self->pending = row;
            break;
        }
        m_vector_add(&members, row);
    }
    return table_group_row(&self->grouping, leader, members);
}

// What a comparer sees of a row: the cell if the key is one name, and a record if it is a list.
typedef struct {
    table_selection columns;
    const m_names *names; // NULL for one name.
} key_selector;

static m_value select_key(m_session *m, const m_function *self, const m_value *arguments) {
    const key_selector *selector = (key_selector *)self->captured[0].thunk;
    m_value *cells = table_cells(arguments[0].record, selector->columns).list->items.items;
    return selector->names ? m_record_of(selector->names, cells) : m_force(m, cells[0]);
}

static m_value group(const m_call *call) {
    const m_value *arguments = call->arguments;
    grouping_step *plan = M_NEW(grouping_step, 1);
    table_grouping *grouping = &plan->grouping;
    int kind = GROUP_GLOBAL;
    M_CHECK(table_read_grouping(call, grouping));
    M_CHECK(table_read_choice(arguments[3], GROUP_GLOBAL, "groupKind", &kind));
    const m_names *names = table_selected_names(grouping->source, grouping->keys);
    if (kind == GROUP_GLOBAL && arguments[4].kind == M_NULL) {
        plan->equation.columns = grouping->keys;
    } else {
        m_value selector = m_pointer(
            M_COPY(key_selector, grouping->keys, arguments[1].kind == M_LIST ? names : NULL));
        plan->equation.whole = (m_equation){
            m_function_of(select_key, 1, m_duplicate(&selector, sizeof selector)), arguments[4]};
    }
    if (kind == GROUP_LOCAL) {
        return table_step_of(grouping->type, grouping->source, next_local_group, plan,
                             sizeof *plan);
    }
    return table_gathered(names->count ? table_type_with_key(grouping->type, (m_key){names, true})
                                       : grouping->type,
                          gather_groups, plan);
}

const m_builtin table_group_builtins[] = {
    {"Table.Group",
     "(table as table, key as any, aggregatedColumns as list, optional groupKind as nullable "
     "number, optional comparer as nullable function) as table",
     group},
    {"GroupKind.Local", .variant = GROUP_LOCAL},
    {"GroupKind.Global", .variant = GROUP_GLOBAL},
    {NULL},
};
