// Tables as lists, single rows and counts.
#include "m/library/table/table.h"

static m_value list_cells(G_GNUC_UNUSED m_session *m, m_value selection, m_value row) {
    return table_cells(row.record, *(const table_selection *)selection.thunk);
}

static m_value to_rows(const m_call *call) {
    table_selection *all = M_NEW(table_selection, 1);
    M_CHECK(table_select(call->m, call->arguments[0].table, M_NULL_VALUE, all));
    return table_list_rows(call->arguments[0].table, list_cells, m_pointer(all));
}

static m_value to_records(const m_call *call) {
    return table_list_rows(call->arguments[0].table, NULL, M_NULL_VALUE);
}

static m_value transform_rows(const m_call *call) {
    return table_list_rows(call->arguments[0].table, table_call_on, call->arguments[1]);
}

static m_value to_columns(const m_call *call) {
    m_table *table = call->arguments[0].table;
    m_vector columns = {0};
    while (columns.count < table->names->count) {
        m_vector_add(&columns, m_table_column(table, columns.count));
    }
    return m_list_of(columns);
}

static m_value column(const m_call *call) {
    size_t index = 0;
    M_CHECK(m_table_find_column(call->arguments[0].table, call->arguments[1].text, &index));
    return m_table_column(call->arguments[0].table, index);
}

static m_value column_names(const m_call *call) {
    const m_names *names = call->arguments[0].table->names;
    m_vector texts = {0};
    while (texts.count < names->count) {
        m_vector_add(&texts, m_name(names, texts.count));
    }
    return m_list_of(texts);
}

static m_value column_count(const m_call *call) {
    return m_number((double)call->arguments[0].table->names->count);
}

static m_value has_columns(const m_call *call) {
    m_vector names = {0};
    M_CHECK(table_read_names(call->m, call->arguments[1], &names));
    bool has_all = true;
    for (size_t i = 0; i < names.count; i++) {
        has_all &= m_names_find(call->arguments[0].table->names, names.items[i].text) >= 0;
    }
    return m_logical(has_all);
}

static m_value row_count(const m_call *call) {
    m_table *table = call->arguments[0].table;
    if (table->held) {
        return m_number((double)table->held->count);
    }
    // Asking for no columns spares a source the reading of them.
    M_LET(bare,
          M_CALL(call->m, "Table.SelectColumns", call->arguments[0], m_list_of((m_vector){0})));
    m_rows *rows = NULL;
    size_t count = 0;
    M_CHECK(m_table_open(call->m, bare.table, &rows));
    M_EACH_ROW (row, call->m, rows) {
        count++;
    }
    return m_number((double)count);
}

static m_value first_row(const m_call *call) {
    return m_table_row(call->m, call->arguments[0].table, m_number(0));
}

static m_value is_empty(const m_call *call) {
    M_LET(row, first_row(call));
    return m_logical(row.kind == M_ABSENT);
}

static m_value first(const m_call *call) {
    M_LET(row, first_row(call));
    return row.kind == M_ABSENT ? call->arguments[1] : row;
}

static m_value first_value(const m_call *call) {
    M_LET(row, first_row(call));
    return row.kind == M_ABSENT || row.record->names->count == 0 ? call->arguments[1]
                                                                 : row.record->values[0];
}

static m_value last(const m_call *call) {
    m_value found = call->arguments[1];
    m_rows *rows = NULL;
    M_CHECK(m_table_open(call->m, call->arguments[0].table, &rows));
    M_EACH_ROW (row, call->m, rows) {
        found = row;
    }
    return found;
}

static m_value single_row(const m_call *call) {
    m_rows *rows = NULL;
    M_CHECK(m_table_open(call->m, call->arguments[0].table, &rows));
    M_LET(row, m_rows_next(call->m, rows));
    M_LET(another, m_rows_next(call->m, rows));
    m_rows_close(call->m, rows);
    if (row.kind == M_RECORD && another.kind == M_ABSENT) {
        return row;
    }
    return m_fail_with("Expression.Error", call->arguments[0],
                       "There %s elements in the enumeration to complete the operation.",
                       row.kind == M_ABSENT ? "weren't enough" : "were too many");
}

// The variant is the verdict that settles the matter.
static m_value matches(const m_call *call) {
    m_rows *rows = NULL;
    M_CHECK(m_table_open(call->m, call->arguments[0].table, &rows));
    M_EACH_ROW (row, call->m, rows) {
        M_LET(verdict, m_satisfies(call->m, call->arguments[1], row));
        if (verdict.logical == call->variant) {
            m_rows_close(call->m, rows);
            return verdict;
        }
    }
    return m_logical(!call->variant);
}

const m_builtin table_reading_builtins[] = {
    {"Table.ToRows", "(table as table) as list", to_rows},
    {"Table.ToRecords", "(table as table) as list", to_records},
    {"Table.ToColumns", "(table as table) as list", to_columns},
    {"Table.ToList", "(table as table, optional combiner as nullable function) as list",
     .definition =
         "List.Transform(Table.ToRows(table), combiner ?? Combiner.CombineTextByDelimiter(\",\"))"},
    {"Table.TransformRows", "(table as table, transform as function) as list", transform_rows},
    {"Table.Column", "(table as table, column as text) as list", column},
    {"Table.ColumnNames", "(table as table) as list", column_names},
    {"Table.ColumnCount", "(table as table) as number", column_count},
    {"Table.HasColumns", "(table as table, columns as any) as logical", has_columns},
    {"Table.RowCount", "(table as table) as number", row_count},
    {"Table.ApproximateRowCount", "(table as table) as number", row_count},
    {"Table.IsEmpty", "(table as table) as logical", is_empty},
    {"Table.First", "(table as table, optional default as any) as any", first},
    {"Table.FirstValue", "(table as table, optional default as any) as any", first_value},
    {"Table.Last", "(table as table, optional default as any) as any", last},
    {"Table.SingleRow", "(table as table) as record", single_row},
    {"Table.MatchesAllRows", "(table as table, condition as function) as logical", matches,
     .variant = false},
    {"Table.MatchesAnyRows", "(table as table, condition as function) as logical", matches,
     .variant = true},
    {NULL},
};
