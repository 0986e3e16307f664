// Steps that only select, rename or compute columns. The library describes them all in one way.
#include "m/fold/internal.h"

// A column that the library computes, from the cells of the step's input.
typedef struct {
    m_table *table;
    size_t index;
    const table_column *column;
    fold_rows input;
} computed_column;

static m_value call_compute(m_session *m, const m_function *self, const m_value *arguments) {
    m_value value = arguments[0];
    for (const m_value *step = self->captured; step->kind == M_ABSENT; step++) {
        const table_column *column = (table_column *)step->thunk;
        value = m_force(m, column->compute(m, column->operand, m_hold(value)));
    }
    return value;
}

// A function of one cell that does what the library does to it. `second` may be NULL.
static m_value function_of(const table_column *first, const table_column *second) {
    return m_function_of(
        call_compute, 1,
        M_LIST_OF(m_pointer(first), second ? m_pointer(second) : M_NULL_VALUE, M_NULL_VALUE)
            .list->items.items);
}

static fold_cell *argument_of(const computed_column *self) {
    return self->column->source == TABLE_NO_SOURCE ? fold_row(&self->input)
                                                   : self->input.cells[self->column->source];
}

static fold_cell *apply(folding *f, const computed_column *self, m_value function,
                        fold_cell **arguments, size_t count) {
    return fold_apply(f, function, arguments, count, fold_guess_for(f, self->table, self->index));
}

static fold_cell *called(folding *f, const void *data) {
    const computed_column *self = data;
    return apply(f, self, self->column->operand, (fold_cell *[]){argument_of(self)}, 1);
}

static fold_cell *converted(folding *f, const void *data) {
    const computed_column *self = data;
    const m_type *type = self->column->type.type;
    return fold_convert(
        f, argument_of(self),
        &(fold_conversion){type->kind, type->claim, function_of(self->column, NULL)});
}

static fold_cell *without_errors(folding *f, const void *data) {
    const computed_column *self = data;
    FOLD_LET(cell, f, argument_of(self));
    return fold_if(f, cell->fails, fold_of_value(f, self->column->operand),
                   fold_of_term(cell->kind, cell->value, NULL));
}

static fold_cell *replaced(folding *f, const void *data) {
    const computed_column *self = data;
    const m_value *given = self->table->arguments;
    fold_cell *arguments[] = {self->input.cells[self->index], NULL, NULL};
    for (size_t i = 1; i <= 2; i++) {
        arguments[i] =
            given[i].kind == M_FUNCTION
                ? fold_apply(f, given[i], (fold_cell *[]){fold_row(&self->input)}, 1, NULL)
                : fold_of_value(f, given[i]);
    }
    fold_guess *guess = fold_guess_for(f, self->table, self->index);
    guess->kind = guess->is_seen ? guess->kind : fold_force(f, arguments[0])->kind;
    return fold_apply(f, given[3], arguments, 3, guess);
}

static fold_cell *expanded(folding *f, const void *data) {
    const computed_column *self = data;
    return fold_field(f, argument_of(self), self->column->operand.text, true);
}

// The library first splits each cell into a record, in a table of its own.
static fold_cell *split_part(folding *f, const void *data) {
    const computed_column *self = data;
    const table_column *splitting = NULL;
    table_projected(table_projected(self->table, &splitting), &splitting);
    m_value part = function_of(&splitting[self->column->source], self->column);
    return fold_is_pure(f->m, self->table->arguments[2])
               ? apply(f, self, part, (fold_cell *[]){argument_of(self)}, 1)
               : fold_unknown(f, "its splitter reads a source or is random");
}

static fold_cell *combined(folding *f, const void *data) {
    const computed_column *self = data;
    table_selection sources = {0};
    table_select(f->m, self->table->arguments[0].table, self->table->arguments[1], &sources);
    fold_cell *list =
        M_COPY(fold_cell, FOLD_LIST, M_LIST, .items = M_NEW(fold_cell *, sources.count + 1),
               .count = sources.count);
    for (size_t i = 0; i < sources.count; i++) {
        list->items[i] = self->input.cells[sources.indexes[i]];
    }
    return apply(f, self, self->table->arguments[2], &list, 1);
}

static fold_cell *computed(folding *f, const void *data) {
    static const struct {
        const char *name;
        fold_maker make;
    } makers[] = {
        {"Table.TransformColumnTypes", converted}, {"Table.ReplaceErrorValues", without_errors},
        {"Table.ReplaceValue", replaced},          {"Table.ExpandRecordColumn", expanded},
        {"Table.SplitColumn", split_part},         {"Table.CombineColumns", combined},
    };
    const computed_column *self = data;
    for (size_t i = 0; i < ARRAY_LENGTH(makers); i++) {
        if (fold_comes_from(self->table, makers[i].name)) {
            return makers[i].make(f, self);
        }
    }
    return self->column->compute == table_call_on ? called(f, self)
                                                  : fold_unknown(f, "it has no form in the engine");
}

const char *fold_projection(folding *f, m_table *table, fold_rows *rows) {
    const table_column *columns = NULL;
    m_table *input = table_projected(table, &columns);
    if (!input) {
        return "it has no form in the engine";
    }
    FOLD_TRY(fold_input(
        f, fold_comes_from(table, "Table.SplitColumn") ? table->arguments[0].table : input, rows));
    fold_cell **cells = M_NEW(fold_cell *, table->names->count + 1);
    for (size_t i = 0; i < table->names->count; i++) {
        int source = columns ? columns[i].source : (int)i;
        cells[i] =
            columns && columns[i].compute
                ? fold_later(f, computed, M_COPY(computed_column, table, i, &columns[i], *rows))
            : source == TABLE_NO_SOURCE ? fold_of_value(f, M_NULL_VALUE)
                                        : rows->cells[source];
    }
    rows->cells = cells;
    return NULL;
}
