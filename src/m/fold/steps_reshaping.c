// Steps that make one row of many, or many of one.
#include "m/fold/internal.h"

static fold_cell *whole_group(const fold_rows *rows, const fold_stage *stage) {
    return M_COPY(fold_cell, FOLD_GROUP, M_TABLE, .names = rows->names, .items = rows->cells,
                  .count = rows->names->count, .stage = stage);
}

fold_cell *fold_group_all(folding *f, fold_rows *rows) {
    rows->stage = fold_stage_over(f, rows->stage, (relation){RELATION_AGGREGATE}, (fold_terms){0});
    fold_hold_rows(rows);
    return whole_group(rows, rows->stage);
}

// Leaves `rows` with the keys as its first cells, and room for `columns`.
static const char *group_by(folding *f, fold_rows *rows, table_selection by, size_t columns,
                            fold_cell **group) {
    fold_cell **keys = NULL;
    FOLD_TRY(fold_keys(f, rows, by, &keys));
    fold_stage *stage =
        fold_stage_over(f, rows->stage, (relation){RELATION_AGGREGATE}, (fold_terms){0});
    *group = whole_group(rows, stage);
    rows->cells = M_NEW(fold_cell *, MAX(columns, by.count) + 1);
    for (size_t i = 0; i < by.count; i++) {
        fold_term *key = keys[i]->value;
        if (key && key->expression.kind != RELATION_CONSTANT) {
            key = fold_own(f, stage, fold_terms_add(f, &stage->terms, key), key->expression.type);
            key->is_never_null = keys[i]->value->is_never_null;
        }
        rows->cells[i] = fold_of_term(keys[i]->kind, key, NULL);
    }
    stage->node.key_count = stage->terms.count;
    // With no key, SQL gives a row even for none.
    rows->stage = stage->terms.count > 0
                      ? stage
                      : fold_filter(f, stage, FOLD_TEST(f, "$1 > 0", fold_count_rows(f, *group)));
    fold_hold_rows(rows);
    return NULL;
}

typedef struct {
    m_value function;
    fold_cell *group;
    fold_cell *cell;
} aggregating;

static fold_cell *aggregated(folding *f, const void *data) {
    const aggregating *self = data;
    return fold_apply(f, self->function, (fold_cell *[]){self->group}, 1, NULL);
}

static const char *group(folding *f, m_table *table, fold_rows *rows) {
    const m_value *arguments = table->arguments;
    if (arguments[4].kind != M_NULL ||
        (arguments[3].kind != M_NULL &&
         m_real(arguments[3]) != m_real(m_library(f->m, "GroupKind.Global")))) {
        return "it groups neighbours, or by a comparer";
    }
    table_grouping grouping = {0};
    fold_cell *members = NULL;
    FOLD_READ(table_read_grouping(&(m_call){f->m, arguments}, &grouping));
    FOLD_TRY(group_by(f, rows, grouping.keys, table->names->count, &members));
    for (size_t i = 0; i < grouping.aggregators.count; i++) {
        rows->cells[grouping.keys.count + i] =
            fold_later(f, aggregated, M_COPY(aggregating, grouping.aggregators.items[i], members));
    }
    return NULL;
}

static fold_cell *first_of_group(folding *f, const void *data) {
    const aggregating *self = data;
    return fold_force(f, self->cell)->form == FOLD_CONSTANT
               ? self->cell
               : fold_end_of(f, self->group, self->cell, false);
}

static const char *distinct(folding *f, m_table *table, fold_rows *rows) {
    table_equation equation = {0};
    FOLD_READ(table->arguments[1].kind == M_NULL
                  ? table_select(f->m, table, M_NULL_VALUE, &equation.columns)
                  : table_read_equation(f->m, table, table->arguments[1], &equation));
    if (!equation.columns.indexes || equation.equations) {
        return "it goes by a comparer";
    }
    fold_cell *members = NULL;
    FOLD_TRY(group_by(f, rows, equation.columns, 0, &members));
    fold_cell **cells = M_NEW(fold_cell *, table->names->count + 1);
    for (size_t i = 0; i < table->names->count; i++) {
        cells[i] = fold_later(f, first_of_group,
                              M_COPY(aggregating, .group = members, .cell = members->items[i]));
    }
    for (size_t i = 0; i < equation.columns.count; i++) {
        cells[equation.columns.indexes[i]] = rows->cells[i];
    }
    rows->cells = cells;
    return NULL;
}

// The input's columns that are the first `count` of the step's.
static table_selection leading_columns(const m_table *table, size_t count) {
    table_selection columns = {count, M_NEW(size_t, count + 1)};
    for (size_t i = 0; i < count; i++) {
        columns.indexes[i] =
            (size_t)m_names_find(table->arguments[0].table->names, table->names->texts[i]);
    }
    return columns;
}

// With no function, a cell takes its one value, and more are an error.
static fold_cell *only_value(folding *f, const void *data) {
    const aggregating *self = data;
    return fold_failing(f, fold_end_of(f, self->group, self->group->items[0], false),
                        FOLD_TEST(f, "$1 > 1", fold_count_rows(f, self->group)));
}

static const char *pivot(folding *f, m_table *table, fold_rows *rows) {
    const m_value *arguments = table->arguments;
    m_vector headings = {0};
    FOLD_READ(table_read_names(f->m, arguments[1], &headings));
    table_selection kept = leading_columns(table, table->names->count - headings.count);
    fold_cell *attribute = NULL;
    fold_cell *members = NULL;
    FOLD_TRY(
        fold_key(f, rows, fold_field(f, fold_row(rows), arguments[2].text, false), &attribute));
    FOLD_TRY(group_by(f, rows, kept, table->names->count, &members));
    for (size_t i = 0; i < headings.count; i++) {
        fold_cell *belongs = fold_scalar(
            f, fold_operate(f, M_EQUAL, attribute, fold_of_value(f, headings.items[i])));
        if (belongs->form == FOLD_UNKNOWN) {
            return belongs->reason;
        }
        fold_cell *values = fold_field(f, members, arguments[3].text, false);
        values->value = FOLD_TEST(f, "$1", belongs->value);
        rows->cells[kept.count + i] =
            fold_later(f, arguments[4].kind == M_NULL ? only_value : aggregated,
                       M_COPY(aggregating, arguments[4], values));
    }
    fold_sort(f, rows, rows->cells, NULL, kept.count);
    return NULL;
}

static const char *unpivot(folding *f, m_table *table, fold_rows *rows) {
    table_selection kept = leading_columns(table, table->names->count - 2);
    table_selection turned = {0};
    FOLD_READ(table_select(f->m, table->arguments[0].table, table->arguments[1], &turned));
    turned = fold_comes_from(table, "Table.Unpivot")
                 ? turned
                 : table_select_others(table->arguments[0].table, turned);
    fold_cell **cells = NULL;
    FOLD_TRY(turned.count == 0 ? "it turns no column" : fold_keys(f, rows, turned, &cells));
    fold_terms values = {FOLD_NEW(f, fold_term *, turned.count), turned.count};
    fold_cell *common = fold_unify(f, cells, turned.count, values.items);
    if (!common->value) {
        return common->form == FOLD_UNKNOWN ? common->reason : "it turns only nulls";
    }
    const char **labels = FOLD_NEW(f, const char *, turned.count + 1);
    for (size_t i = 0; i < turned.count; i++) {
        labels[i] = plan_text(f->plan, rows->names->texts[turned.indexes[i]]->bytes);
    }
    fold_stage *stage = rows->stage =
        fold_stage_over(f, rows->stage, (relation){RELATION_UNPIVOT, .labels = labels}, values);
    cells = M_NEW(fold_cell *, table->names->count);
    for (size_t i = 0; i < kept.count; i++) {
        cells[i] = fold_carry(f, stage, 0, rows->cells[kept.indexes[i]], false);
    }
    cells[kept.count] = fold_of_term(M_TEXT, fold_own(f, stage, 0, fold_type(TYPE_STRING)), NULL);
    cells[kept.count + 1] =
        fold_of_term(common->kind, fold_own(f, stage, 1, common->value->expression.type), NULL);
    cells[kept.count]->value->is_never_null = cells[kept.count + 1]->value->is_never_null = true;
    rows->cells = cells;
    return NULL;
}

static const char *expand_list(folding *f, m_table *table, fold_rows *rows) {
    size_t index = (size_t)m_names_find(rows->names, table->arguments[1].text);
    fold_cell *list = fold_force(f, rows->cells[index]);
    if (list->form != FOLD_SCALAR || list->kind != M_LIST) {
        return "its lists do not come from a source";
    }
    rows->stage = fold_stage_over(f, fold_guard(f, rows->stage, list->fails),
                                  (relation){RELATION_UNNEST}, FOLD_TERMS(list->value));
    rows->cells = fold_carry_all(f, rows->stage, 0, rows, false);
    const data_field *item = list->value->expression.type->children[0];
    rows->cells[index] =
        fold_of_term(fold_kind_for(item),
                     item->kind == TYPE_NULL ? NULL : fold_own(f, rows->stage, 0, item), NULL);
    return NULL;
}

const fold_step_rule fold_reshaping_rules[] = {
    {"Table.Group", group},
    {"Table.Distinct", distinct},
    {"Table.Pivot", pivot},
    {"Table.Unpivot", unpivot},
    {"Table.UnpivotOtherColumns", unpivot},
    {"Table.ExpandListColumn", expand_list},
    {NULL},
};
