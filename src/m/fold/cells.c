// Cells: M's values as the engine will have them.
#include "m/fold/internal.h"

fold_cell *fold_later(folding *f, fold_maker make, const void *data) {
    return M_COPY(fold_cell, FOLD_PENDING, .step = f->step, .make = make, .data = data);
}

fold_cell *fold_force(folding *f, fold_cell *cell) {
    if (cell->form == FOLD_PENDING) {
        fold_cell pending = *cell;
        fold_step *outer = f->step;
        f->step = pending.step;
        *cell = (fold_cell){FOLD_UNKNOWN, .reason = "a value depends on itself"};
        *cell =
            m_poll(f->m).kind == M_ERROR ? *cell : *fold_force(f, pending.make(f, pending.data));
        f->step = outer;
    }
    return cell;
}

fold_cell *fold_unknown(folding *f, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return M_COPY(fold_cell, FOLD_UNKNOWN, .reason = plan_text(f->plan, reason));
}

fold_cell *fold_of_value(folding *f, m_value value) {
    return m_is_fatal(value) ? fold_unknown(f, "a value cannot be worked out")
                             : M_COPY(fold_cell, FOLD_CONSTANT, value.kind, .constant = value);
}

fold_cell *fold_of_term(m_kind kind, fold_term *value, fold_term *fails) {
    return M_COPY(fold_cell, FOLD_SCALAR, value ? kind : M_NULL, value, fails);
}

static fold_cell *scalar_of_constant(folding *f, m_value value) {
    if (value.kind == M_NULL || value.kind == M_ERROR) {
        return fold_of_term(M_NULL, NULL, value.kind == M_ERROR ? fold_true(f) : NULL);
    }
    const data_field *type =
        value.form == M_INT64 ? fold_type(TYPE_INT64) : fold_type_for(value.kind);
    fold_term *term = type ? fold_constant(f, type, value) : NULL;
    return term ? fold_of_term(value.kind, term, NULL)
                : fold_unknown(f, "the engine has no column for the value %s", m_describe(value));
}

fold_cell *fold_scalar(folding *f, fold_cell *cell) {
    switch (fold_force(f, cell)->form) {
    case FOLD_SCALAR:
    case FOLD_UNKNOWN:
        return cell;
    case FOLD_CONSTANT:
        return scalar_of_constant(f, cell->constant);
    default:
        return fold_unknown(f, "a cell holds a %s", m_kind_name(cell->kind));
    }
}

fold_cell *fold_failing(folding *f, fold_cell *cell, fold_term *fails) {
    if (!fails) {
        return cell;
    }
    FOLD_LET(scalar, f, cell);
    return fold_of_term(scalar->kind, scalar->value, fold_either(f, fails, scalar->fails));
}

static const data_field *common_type(const data_field *left, const data_field *right) {
    if (field_same_type(left, right)) {
        return left;
    }
    if (fold_is_integer(left->kind) && fold_is_integer(right->kind)) {
        return fold_type(MAX(left->kind, right->kind));
    }
    bool are_plain = left->kind <= TYPE_DOUBLE && right->kind <= TYPE_DOUBLE;
    return are_plain                           ? fold_type(TYPE_DOUBLE)
           : fold_kind_for(left) == M_DATETIME ? fold_type(TYPE_TIMESTAMP_NTZ)
                                               : NULL;
}

fold_cell *fold_unify(folding *f, fold_cell *const *cells, size_t count, fold_term **values) {
    m_kind kind = M_NULL;
    const data_field *type = NULL;
    // Constants come last, and change the type only if they must.
    for (size_t turn = 0; turn < 2 * count; turn++) {
        const fold_cell *cell = cells[turn % count];
        if (!cell->value ||
            (cell->value->expression.kind == RELATION_CONSTANT) != (turn >= count)) {
            continue;
        }
        if (type && kind != cell->kind) {
            return fold_unknown(f, "a column mixes %s and %s values", m_kind_name(kind),
                                m_kind_name(cell->kind));
        }
        kind = cell->kind;
        if (!type || turn < count ||
            !fold_constant(f, type, fold_read(&cell->value->expression.value, 0, kind))) {
            type = type ? common_type(type, cell->value->expression.type)
                        : cell->value->expression.type;
        }
        if (!type) {
            return fold_unknown(f, "a column mixes %s values of several types", m_kind_name(kind));
        }
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = type ? fold_cast(f, cells[i]->value, type) : NULL;
    }
    return fold_of_term(kind, values[0], NULL);
}

fold_cell *fold_if(folding *f, fold_term *condition, fold_cell *then, fold_cell *otherwise) {
    if (!condition || condition->expression.kind == RELATION_CONSTANT) {
        return condition ? then : otherwise;
    }
    FOLD_LET(first, f, then);
    FOLD_LET(second, f, otherwise);
    fold_term *values[2];
    FOLD_LET(common, f, fold_unify(f, (fold_cell *[]){first, second}, 2, values));
    fold_term *fails =
        fold_either(f, fold_both(f, condition, first->fails),
                    second->fails ? fold_both(f, fold_not(f, condition), second->fails) : NULL);
    return fold_of_term(common->kind,
                        common->value ? fold_choose(f, condition, values[0], values[1]) : NULL,
                        fails);
}

typedef struct {
    const fold_stage *stage;
    size_t input;
    fold_cell *cell;
    bool may_lack;
} carrying;

static fold_term *carry_term(folding *f, const carrying *self, fold_term *term) {
    if (!term || (term->expression.kind == RELATION_CONSTANT && !self->may_lack)) {
        return term;
    }
    fold_term *carried = fold_passed(f, self->stage, self->input, term);
    carried->is_never_null &= !self->may_lack;
    return carried;
}

static fold_cell *carry(folding *f, const void *data) {
    const carrying *self = data;
    fold_cell *cell = self->may_lack ? fold_scalar(f, self->cell) : fold_force(f, self->cell);
    if (cell->form == FOLD_SCALAR) {
        return fold_of_term(cell->kind, carry_term(f, self, cell->value),
                            fold_is_true(f, carry_term(f, self, cell->fails)));
    }
    if (cell->form == FOLD_GROUP || cell->form == FOLD_VALUES) {
        return fold_scalar(f, cell);
    }
    fold_cell *carried = m_duplicate(cell, sizeof *cell);
    carried->items = M_NEW(fold_cell *, cell->count + 1);
    for (size_t i = 0; i < cell->count; i++) {
        carried->items[i] = fold_carry(f, self->stage, self->input, cell->items[i], false);
    }
    return carried;
}

fold_cell *fold_carry(folding *f, const fold_stage *stage, size_t input, fold_cell *cell,
                      bool may_lack) {
    return fold_later(f, carry, M_COPY(carrying, stage, input, cell, may_lack));
}

fold_cell *fold_row(const fold_rows *rows) {
    return M_COPY(fold_cell, FOLD_RECORD, M_RECORD, .names = rows->names, .items = rows->cells,
                  .count = rows->names->count);
}

fold_cell **fold_carry_all(folding *f, const fold_stage *stage, size_t input, const fold_rows *rows,
                           bool may_lack) {
    fold_cell **cells = M_NEW(fold_cell *, rows->names->count + 1);
    for (size_t i = 0; i < rows->names->count; i++) {
        cells[i] = fold_carry(f, stage, input, rows->cells[i], may_lack);
    }
    return cells;
}

void fold_splice_cells(fold_rows *rows, size_t first, size_t removed, fold_cell *const *cells,
                       size_t count) {
    size_t total = rows->names->count - removed + count;
    fold_cell **spliced = M_NEW(fold_cell *, total + 1);
    for (size_t i = 0; i < total; i++) {
        spliced[i] = i < first           ? rows->cells[i]
                     : i < first + count ? cells[i - first]
                                         : rows->cells[i - count + removed];
    }
    rows->cells = spliced;
}

void fold_add_size(fold_rows *rows, const fold_rows *other) {
    rows->engine_rows = MIN(rows->engine_rows + other->engine_rows, INT32_MAX);
    rows->interpreted_rows = MIN(rows->interpreted_rows + other->interpreted_rows, INT32_MAX);
    rows->has_scan |= other->has_scan;
}

void fold_hold_rows(fold_rows *rows) {
    rows->engine_rows += rows->interpreted_rows;
    rows->interpreted_rows = 0;
}
