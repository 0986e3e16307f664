// Steps that keep, drop, order, number or append rows.
#include "m/fold/internal.h"

#include <math.h>

static const char *select_rows(folding *f, m_table *table, fold_rows *rows) {
    fold_term *fails = NULL;
    fold_cell *verdict = fold_condition(f, table->arguments[1], fold_row(rows), &fails);
    if (verdict->form == FOLD_UNKNOWN) {
        return verdict->reason;
    }
    rows->stage = fold_filter(f, fold_guard(f, rows->stage, fails), verdict->value);
    return NULL;
}

static const char *filter_errors(folding *f, m_table *table, fold_rows *rows) {
    bool removes = fold_comes_from(table, "Table.RemoveRowsWithErrors");
    table_selection columns = {0};
    FOLD_READ(table_select(f->m, table, table->arguments[1], &columns));
    fold_term *fails = NULL;
    rows->cells = m_duplicate(rows->cells, table->names->count * sizeof(fold_cell *));
    for (size_t i = 0; i < columns.count; i++) {
        fold_cell **cell = &rows->cells[columns.indexes[i]];
        fold_cell *scalar = fold_scalar(f, *cell);
        if (scalar->form == FOLD_UNKNOWN) {
            return scalar->reason;
        }
        fails = fold_either(f, fails, scalar->fails);
        *cell = removes ? fold_of_term(scalar->kind, scalar->value, NULL) : *cell;
    }
    rows->stage = removes && !fails
                      ? rows->stage
                      : fold_filter(f, rows->stage, removes ? fold_not(f, fails) : fails);
    return NULL;
}

// Null stands for `usual`.
static const char *read_count(m_value given, int64_t usual, int64_t *count) {
    *count = usual;
    return given.kind == M_NULL || m_whole(given, 0, INT64_C(1) << 60, count).kind != M_ERROR
               ? NULL
               : "it counts rows by a condition";
}

static const char *limit(folding *f, fold_rows *rows, m_value skipped, m_value taken) {
    relation node = {RELATION_LIMIT};
    FOLD_TRY(read_count(skipped, 1, &node.offset));
    FOLD_TRY(read_count(taken, -1, &node.limit));
    // The interpreter reads the top of a file sooner.
    if (node.limit >= 0 && rows->stage->node.kind == RELATION_SCAN &&
        rows->stage->node.scan->from.place != PLAN_DATABASE) {
        rows->engine_rows = MIN(rows->engine_rows, node.offset + node.limit);
    }
    rows->stage = fold_stage_over(f, rows->stage, node, (fold_terms){0});
    return NULL;
}

static const char *first_rows(folding *f, m_table *table, fold_rows *rows) {
    return limit(f, rows, m_number(0), table->arguments[1]);
}

static const char *skip_rows(folding *f, m_table *table, fold_rows *rows) {
    return limit(f, rows, table->arguments[1], M_NULL_VALUE);
}

static const char *range(folding *f, m_table *table, fold_rows *rows) {
    return limit(f, rows, table->arguments[1], table->arguments[2]);
}

void fold_sort(folding *f, fold_rows *rows, fold_cell *const *keys, const bool *descending,
               size_t count) {
    fold_terms terms = {0};
    bool *directions = FOLD_NEW(f, bool, 2 * count + 1);
    for (size_t i = 0; i < count; i++) {
        directions[terms.count] = directions[terms.count + 1] = descending && descending[i];
        fold_add_order(f, &terms, keys[i]->value);
    }
    if (terms.count > 0) {
        rows->stage = fold_stage_over(f, rows->stage,
                                      (relation){RELATION_SORT, .descending = directions}, terms);
    }
    fold_hold_rows(rows);
}

static const char *sort(folding *f, m_table *table, fold_rows *rows) {
    m_ordering ordering = {0};
    FOLD_READ(m_ordering_read(f->m, table->arguments[1], table->arguments[0].table, &ordering));
    fold_cell **keys = M_NEW(fold_cell *, ordering.count + 1);
    bool *descending = M_NEW(bool, ordering.count + 1);
    for (size_t i = 0; i < ordering.count; i++) {
        m_criterion criterion = ordering.criteria[i];
        if (criterion.comparer.kind != M_NULL || criterion.selector.kind == M_NULL) {
            return "it sorts by a comparer";
        }
        fold_cell *row = fold_row(rows);
        fold_cell *key = criterion.selector.kind == M_TEXT
                             ? fold_field(f, row, criterion.selector.text, false)
                             : fold_apply(f, criterion.selector, &row, 1, NULL);
        FOLD_TRY(fold_key(f, rows, key, &keys[i]));
        descending[i] = criterion.is_descending;
    }
    fold_sort(f, rows, keys, descending, ordering.count);
    return NULL;
}

static void start_window(folding *f, fold_rows *rows) {
    rows->stage = fold_stage_over(f, rows->stage, (relation){RELATION_WINDOW}, (fold_terms){0});
}

static fold_cell *number_rows(folding *f, fold_rows *rows) {
    start_window(f, rows);
    fold_term *position =
        fold_gathered(f, rows->stage,
                      fold_call(f, fold_type(TYPE_INT64), "row_number() OVER (ORDER BY $#) - 1",
                                NULL, (fold_terms){0}));
    position->is_never_null = true;
    return fold_of_term(M_NUMBER, position, NULL);
}

static const char *reverse_rows(folding *f, G_GNUC_UNUSED m_table *table, fold_rows *rows) {
    fold_sort(f, rows, (fold_cell *[]){number_rows(f, rows)}, (bool[]){true}, 1);
    return NULL;
}

static const char *add_index(folding *f, m_table *table, fold_rows *rows) {
    m_value first = m_number(table->arguments[2].kind == M_NULL ? 0 : m_real(table->arguments[2]));
    m_value increment =
        m_number(table->arguments[3].kind == M_NULL ? 1 : m_real(table->arguments[3]));
    fold_cell *index = number_rows(f, rows);
    fold_term *whole = increment.real == 1 ? fold_constant(f, fold_type(TYPE_INT32), first) : NULL;
    index = whole ? fold_of_term(M_NUMBER, FOLD_SQL(f, TYPE_INT64, "$1 + $2", index->value, whole),
                                 NULL)
                  : fold_operate(f, M_ADD, fold_of_value(f, first),
                                 fold_operate(f, M_MULTIPLY, index, fold_of_value(f, increment)));
    fold_splice_cells(rows, rows->names->count, 0, &index, 1);
    return NULL;
}

static const char *fill_down(folding *f, m_table *table, fold_rows *rows) {
    table_selection columns = {0};
    fold_cell **given = NULL;
    FOLD_READ(table_select(f->m, table, table->arguments[1], &columns));
    FOLD_TRY(fold_keys(f, rows, columns, &given));
    start_window(f, rows);
    for (size_t i = 0; i < columns.count; i++) {
        fold_term *value = given[i]->value;
        if (value && !value->is_never_null) {
            const char *sql =
                "last_value($1 IGNORE NULLS) OVER (ORDER BY $# ROWS UNBOUNDED PRECEDING)";
            value = fold_gathered(
                f, rows->stage, fold_call(f, value->expression.type, sql, NULL, FOLD_TERMS(value)));
            rows->cells[columns.indexes[i]] = fold_of_term(given[i]->kind, value, NULL);
        }
    }
    return NULL;
}

typedef struct {
    const fold_stage *stage;
    const fold_rows *parts;
    const m_text *name;
} united_column;

static fold_cell *unite(folding *f, const void *data) {
    const united_column *self = data;
    size_t count = self->stage->node.input_count;
    fold_cell **cells = M_NEW(fold_cell *, count);
    fold_terms values = {FOLD_NEW(f, fold_term *, count), count};
    fold_terms fails = {FOLD_NEW(f, fold_term *, count), count};
    bool may_fail = false;
    for (size_t i = 0; i < count; i++) {
        FOLD_LET(cell, f, fold_field(f, fold_row(&self->parts[i]), self->name, true));
        cells[i] = cell;
        may_fail |= cell->fails != NULL;
        fails.items[i] =
            cell->fails ? cell->fails : fold_constant(f, fold_type(TYPE_BOOLEAN), m_logical(false));
    }
    FOLD_LET(common, f, fold_unify(f, cells, count, values.items));
    return fold_of_term(common->kind, common->value ? fold_united(f, self->stage, values) : NULL,
                        may_fail ? fold_united(f, self->stage, fails) : NULL);
}

void fold_union(folding *f, const fold_rows *parts, size_t count, const m_names *names,
                fold_rows *out) {
    fold_stage **inputs = M_NEW(fold_stage *, count);
    *out = (fold_rows){NULL, names, M_NEW(fold_cell *, names->count + 1)};
    for (size_t i = 0; i < count; i++) {
        inputs[i] = parts[i].stage;
        fold_add_size(out, &parts[i]);
    }
    out->stage = count == 1 ? inputs[0]
                            : fold_stage_new(f, (relation){RELATION_UNION, .input_count = count},
                                             inputs, (fold_terms){0});
    for (size_t i = 0; i < names->count; i++) {
        out->cells[i] =
            count == 1
                ? fold_field(f, fold_row(parts), names->texts[i], true)
                : fold_later(f, unite, M_COPY(united_column, out->stage, parts, names->texts[i]));
    }
}

static const char *combine(folding *f, m_table *table, fold_rows *rows) {
    m_vector tables = fold_inputs_of(f->m, table);
    if (tables.count == 0) {
        return "its tables are not known until they are read";
    }
    fold_rows *parts = M_NEW(fold_rows, tables.count);
    for (size_t i = 0; i < tables.count; i++) {
        FOLD_TRY(fold_input(f, tables.items[i].table, &parts[i]));
    }
    fold_union(f, parts, tables.count, table->names, rows);
    return NULL;
}

const fold_step_rule fold_row_rules[] = {
    {"Table.SelectRows", select_rows},
    {"Table.RemoveRowsWithErrors", filter_errors},
    {"Table.SelectRowsWithErrors", filter_errors},
    {"Table.FirstN", first_rows},
    {"Table.Skip", skip_rows},
    {"Table.RemoveFirstN", skip_rows},
    {"Table.Range", range},
    {"Table.Sort", sort},
    {"Table.ReverseRows", reverse_rows},
    {"Table.AddIndexColumn", add_index},
    {"Table.FillDown", fill_down},
    {"Table.Combine", combine, true},
    {NULL},
};
