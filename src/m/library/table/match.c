// Finding rows that equal each other, or equal given records.
#include "m/library/table/table.h"

typedef struct {
    table_step step;
    table_equation equation;
    table_key_set seen;
} deduplicating;

static m_value next_distinct(m_session *m, m_rows *rows) {
    deduplicating *self = (deduplicating *)rows;
    for (size_t number = 0;;) {
        TABLE_PULL(row, m, rows);
        M_LET(is_repeat, table_key_add(m, &self->seen, &self->equation, row, &number));
        if (!is_repeat.logical) {
            return row;
        }
    }
}

// Rows of one table have the same names, so their cells alone are compared.
static m_value read_distinction(const m_call *call, table_equation *equation) {
    m_table *table = call->arguments[0].table;
    return call->arguments[1].kind == M_NULL
               ? table_select(call->m, table, M_NULL_VALUE, &equation->columns)
               : table_read_equation(call->m, table, call->arguments[1], equation);
}

static m_value distinct(const m_call *call) {
    m_table *table = call->arguments[0].table;
    table_equation equation = {0};
    M_CHECK(read_distinction(call, &equation));
    const m_type *type = table->type;
    if (equation.columns.count > 0 && type->key_count == 0) {
        type =
            table_type_with_key(type, (m_key){table_selected_names(table, equation.columns), true});
    }
    return TABLE_STEP(type, table, next_distinct, deduplicating, .equation = equation);
}

static m_value is_distinct(const m_call *call) {
    table_equation equation = {0};
    table_key_set seen = {0};
    m_rows *rows = NULL;
    size_t number = 0;
    M_CHECK(read_distinction(call, &equation));
    M_CHECK(m_table_open(call->m, call->arguments[0].table, &rows));
    M_EACH_ROW (row, call->m, rows) {
        M_LET(is_repeat, table_key_add(call->m, &seen, &equation, row, &number));
        if (is_repeat.logical) {
            m_rows_close(call->m, rows);
            return m_logical(false);
        }
    }
    return m_logical(true);
}

// Records to look for among a table's rows.
typedef struct {
    m_table *table;
    table_equation equation;
    table_key_set wanted;
} search;

static m_value add_wanted(m_session *m, search *self, m_value raw, size_t *number) {
    M_LET(record, m_expect(m, raw, M_RECORD));
    m_value row = self->equation.columns.indexes
                      ? table_row_from_record(m, self->table->names, record, false)
                      : record;
    return table_key_add(m, &self->wanted, &self->equation, row, number);
}

static m_value start_search(m_session *m, m_table *table, m_value records, m_value criteria,
                            search *out) {
    out->table = table;
    M_CHECK(table_read_equation(m, table, criteria, &out->equation));
    size_t number = 0;
    M_EACH_RAW (record, m, (records.kind == M_LIST ? records : M_LIST_OF(records)).list) {
        M_CHECK(add_wanted(m, out, record, &number));
    }
    return M_NULL_VALUE;
}

static m_value find_positions(m_session *m, search *self, int occurrence) {
    m_vector positions = {0};
    m_rows *rows = NULL;
    size_t position = 0;
    size_t number = 0;
    M_CHECK(m_table_open(m, self->table, &rows));
    M_EACH_ROW (row, m, rows) {
        M_LET(is_wanted, table_key_find(m, &self->wanted, &self->equation, row, &number));
        if (is_wanted.logical) {
            m_vector_add(&positions, m_number((double)position));
        }
        if (is_wanted.logical && occurrence == M_OCCURRENCE_FIRST) {
            m_rows_close(m, rows);
        }
        position++;
    }
    if (occurrence == M_OCCURRENCE_ALL) {
        return m_list_of(positions);
    }
    return positions.count > 0 ? positions.items[positions.count - 1] : m_number(-1);
}

static m_value position_of(const m_call *call) {
    const m_value *arguments = call->arguments;
    int occurrence = M_OCCURRENCE_FIRST;
    search self = {0};
    M_CHECK(table_read_choice(arguments[2], M_OCCURRENCE_ALL, "occurrence", &occurrence));
    M_CHECK(start_search(call->m, arguments[0].table, arguments[1], arguments[3], &self));
    return find_positions(call->m, &self, occurrence);
}

// Without criteria, only the fields that the record has are compared.
static m_value contains_record(const m_call *call, m_value raw) {
    m_session *m = call->m;
    m_table *table = call->arguments[0].table;
    M_LET(record, m_expect(m, raw, M_RECORD));
    m_value criteria = call->arguments[2];
    if (criteria.kind == M_NULL) {
        m_vector names = {0};
        for (size_t i = 0; i < record.record->names->count; i++) {
            if (m_names_find(table->names, record.record->names->texts[i]) < 0) {
                return m_logical(false);
            }
            m_vector_add(&names, m_name(record.record->names, i));
        }
        criteria = m_list_of(names);
    }
    search self = {0};
    M_CHECK(start_search(m, table, record, criteria, &self));
    M_LET(position, find_positions(m, &self, M_OCCURRENCE_FIRST));
    return m_logical(m_real(position) >= 0);
}

static m_value contains(const m_call *call) {
    return contains_record(call, call->arguments[1]);
}

// The variant is the verdict that settles the matter.
static m_value contains_each(const m_call *call) {
    M_EACH_RAW (record, call->m, call->arguments[1].list) {
        M_LET(verdict, contains_record(call, record));
        if (verdict.logical == call->variant) {
            return verdict;
        }
    }
    return m_logical(!call->variant);
}

typedef struct {
    table_step step;
    search *search;
    m_vector replacements; // One for each wanted key; none if matching rows are removed.
} matching;

static m_value next_unmatched(m_session *m, m_rows *rows) {
    matching *self = (matching *)rows;
    for (size_t number = 0;;) {
        TABLE_PULL(row, m, rows);
        M_LET(is_wanted,
              table_key_find(m, &self->search->wanted, &self->search->equation, row, &number));
        if (!is_wanted.logical) {
            return row;
        }
        if (self->replacements.count > 0) {
            return table_row_from_record(m, self->step.names, self->replacements.items[number],
                                         false);
        }
    }
}

static m_value remove_matching_rows(const m_call *call) {
    m_table *table = call->arguments[0].table;
    search *self = M_NEW(search, 1);
    M_CHECK(start_search(call->m, table, call->arguments[1], call->arguments[2], self));
    return TABLE_STEP(table->type, table, next_unmatched, matching, .search = self);
}

static m_value replace_matching_rows(const m_call *call) {
    m_table *table = call->arguments[0].table;
    search *self = M_COPY(search, table);
    m_vector entries = {0};
    m_vector replacements = {0};
    M_CHECK(table_read_equation(call->m, table, call->arguments[2], &self->equation));
    M_CHECK(table_read_entries(call->m, call->arguments[1], 2, 2, &entries));
    for (size_t i = 0, number = 0; i < entries.count; i++) {
        const m_value *entry = entries.items[i].list->items.items;
        M_LET(is_repeat, add_wanted(call->m, self, entry[0], &number));
        if (!is_repeat.logical) {
            m_vector_add(&replacements, entry[1]);
        }
    }
    return TABLE_STEP(table->type, table, next_unmatched, matching, .search = self,
                      .replacements = replacements);
}

#define CRITERIA "optional equationCriteria as any"

const m_builtin table_match_builtins[] = {
    {"Table.Distinct", "(table as table, " CRITERIA ") as table", distinct},
    {"Table.IsDistinct", "(table as table, optional comparisonCriteria as any) as logical",
     is_distinct},
    {"Table.PositionOf",
     "(table as table, row as record, optional occurrence as any, " CRITERIA ") as any",
     position_of},
    {"Table.PositionOfAny",
     "(table as table, rows as list, optional occurrence as nullable number, " CRITERIA ") as any",
     position_of},
    {"Table.Contains", "(table as table, row as record, " CRITERIA ") as logical", contains},
    {"Table.ContainsAll", "(table as table, rows as list, " CRITERIA ") as logical", contains_each,
     .variant = false},
    {"Table.ContainsAny", "(table as table, rows as list, " CRITERIA ") as logical", contains_each,
     .variant = true},
    {"Table.RemoveMatchingRows", "(table as table, rows as list, " CRITERIA ") as table",
     remove_matching_rows},
    {"Table.ReplaceMatchingRows", "(table as table, replacements as list, " CRITERIA ") as table",
     replace_matching_rows},
    {NULL},
};
