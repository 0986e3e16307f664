// Sorting and ranking rows.
#include "m/library/table/table.h"

enum { RANK_COMPETITION, RANK_DENSE, RANK_ORDINAL };

typedef struct {
    m_table *source;
    m_ordering ordering;
    int rank_kind;
} sorting;

// A variant of M_DESCENDING turns the criteria round.
static m_value read_sorting(const m_call *call, m_value criteria, sorting *out) {
    out->source = call->arguments[0].table;
    M_CHECK(m_ordering_read(call->m, criteria, out->source, &out->ordering));
    out->ordering =
        call->variant == M_DESCENDING ? m_ordering_reverse(&out->ordering) : out->ordering;
    return M_NULL_VALUE;
}

static m_value gather_sorted(m_session *m, G_GNUC_UNUSED const m_table *table, const void *plan,
                             m_vector *rows) {
    const sorting *self = plan;
    m_vector given = {0};
    M_CHECK(m_table_rows(m, self->source, &given));
    return m_sort(m, &self->ordering, given, rows);
}

static m_value sort(const m_call *call) {
    sorting *plan = M_NEW(sorting, 1);
    M_CHECK(read_sorting(call, call->arguments[1], plan));
    return table_gathered(plan->source->type, gather_sorted, plan);
}

static m_value extreme_rows(const m_call *call) {
    M_LET(sorted, sort(call));
    return M_CALL(call->m, "Table.FirstN", sorted, call->arguments[2]);
}

static m_value extreme_row(const m_call *call) {
    sorting plan = {0};
    m_rows *rows = NULL;
    M_CHECK(read_sorting(call, call->arguments[1], &plan));
    M_CHECK(m_table_open(call->m, plan.source, &rows));
    M_LET(best, m_rows_next(call->m, rows));
    M_EACH_ROW (row, call->m, rows) {
        int order = 0;
        M_CHECK(m_ordering_compare(call->m, &plan.ordering, row, best, &order));
        best = order < 0 ? row : best;
    }
    return best.kind == M_ABSENT ? call->arguments[2] : best;
}

static m_value gather_ranked(m_session *m, const m_table *table, const void *plan, m_vector *rows) {
    const sorting *self = plan;
    m_vector sorted = {0};
    M_CHECK(gather_sorted(m, table, plan, &sorted));
    for (size_t i = 0, rank = 0; i < sorted.count; i++) {
        int order = 1;
        if (i > 0 && self->rank_kind != RANK_ORDINAL) {
            M_CHECK(m_ordering_compare(m, &self->ordering, sorted.items[i - 1], sorted.items[i],
                                       &order));
        }
        if (order != 0) {
            rank = self->rank_kind == RANK_DENSE ? rank + 1 : i + 1;
        }
        m_value row = table_copy_row(table->names, sorted.items[i].record);
        row.record->values[table->names->count - 1] = m_number((double)rank);
        m_vector_add(rows, row);
    }
    return M_NULL_VALUE;
}

static m_value add_rank_column(const m_call *call) {
    sorting *plan = M_NEW(sorting, 1);
    M_CHECK(read_sorting(call, call->arguments[2], plan));
    M_CHECK(m_check_options(call->arguments[3], (const char *[]){"RankKind", NULL}));
    M_LET(kind, m_option(call->m, call->arguments[3], "RankKind"));
    M_CHECK(table_read_choice(kind, RANK_ORDINAL, "RankKind", &plan->rank_kind));
    M_LET(wider,
          table_append_column(plan->source, table_new_column(call->arguments[1],
                                                             m_library(call->m, "Int64.Type"))));
    return table_gathered(wider.table->type, gather_ranked, plan);
}

#define CRITERIA "(table as table, comparisonCriteria as any"

const m_builtin table_order_builtins[] = {
    {"Table.Sort", CRITERIA ") as table", sort},
    {"Table.Min", CRITERIA ", optional default as any) as any", extreme_row},
    {"Table.Max", CRITERIA ", optional default as any) as any", extreme_row,
     .variant = M_DESCENDING},
    {"Table.MinN", CRITERIA ", countOrCondition as any) as table", extreme_rows},
    {"Table.MaxN", CRITERIA ", countOrCondition as any) as table", extreme_rows,
     .variant = M_DESCENDING},
    {"Table.AddRankColumn",
     "(table as table, newColumnName as text, comparisonCriteria as any, optional options as "
     "nullable record) as table",
     add_rank_column},
    {"RankKind.Competition", .variant = RANK_COMPETITION},
    {"RankKind.Dense", .variant = RANK_DENSE},
    {"RankKind.Ordinal", .variant = RANK_ORDINAL},
    {NULL},
};
