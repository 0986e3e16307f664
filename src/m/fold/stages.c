// Stages, and the columns that they give.
#include "m/fold/spark.h"

#include <string.h>

fold_stage *fold_stage_new(folding *f, relation node, fold_stage *const *inputs, fold_terms terms) {
    fold_stage *stage = FOLD_NEW(f, fold_stage, 1);
    *stage = (fold_stage){node, FOLD_NEW(f, fold_stage *, node.input_count + 1), 1};
    for (size_t i = 0; i < node.input_count; i++) {
        stage->inputs[i] = inputs[i];
        stage->depth = MAX(stage->depth, inputs[i]->depth + 1);
    }
    for (size_t i = 0; i < terms.count; i++) {
        fold_terms_add(f, &stage->terms, terms.items[i]);
    }
    return stage;
}

fold_stage *fold_stage_over(folding *f, fold_stage *input, relation node, fold_terms terms) {
    node.input_count = 1;
    return fold_stage_new(f, node, &input, terms);
}

static void settle(fold_term *term, size_t depth) {
    if (!term->settled_at && term->expression.kind != RELATION_COLUMN) {
        term->settled_at = depth;
        for (size_t i = 0; i < term->expression.count; i++) {
            settle(term->arguments[i], depth);
        }
    }
}

static bool fits_written_out(const fold_term *term, int *room) {
    for (size_t i = 0; *room > 0 && i < term->expression.count; i++) {
        fits_written_out(term->arguments[i], room);
    }
    return --*room > 0;
}

fold_stage *fold_filter(folding *f, fold_stage *input, fold_term *condition) {
    enum { LARGEST_MOVED_CONDITION = 400 };
    fold_term *never = fold_constant(f, fold_type(TYPE_BOOLEAN), m_logical(false));
    condition = condition ? condition : never;
    // DuckDB moves a filter down by writing its terms out, which doubles it at each step that reads
    // a cell twice. It leaves a kernel where it is.
    if (!condition->expression.can_fail &&
        !fits_written_out(condition, &(int){LARGEST_MOVED_CONDITION})) {
        condition = fold_guarded(f, condition, never);
    }
    fold_stage *stage =
        fold_stage_over(f, input, (relation){RELATION_FILTER}, FOLD_TERMS(condition));
    settle(condition, stage->depth);
    return stage;
}

static weft_status pass_or_give_up(const void *bridge, const column_vector *arguments, size_t rows,
                                   column_vector *out, G_GNUC_UNUSED arena *memory,
                                   weft_error *err) {
    memset(out->valid, 1, rows);
    memset(out->booleans, 1, rows);
    return memchr(arguments->booleans, 1, rows) ? fold_give_up((fold_bridge *)bridge, err)
                                                : WEFT_OK;
}

fold_term *fold_check(folding *f, fold_term *condition) {
    return fold_on_spark(
        fold_kernel(f, fold_type(TYPE_BOOLEAN), pass_or_give_up, f->bridge, FOLD_TERMS(condition)),
        "IF($1, " FOLD_SPARK_GIVE_UP ", TRUE)");
}

fold_stage *fold_guard(folding *f, fold_stage *input, fold_term *condition) {
    if (!condition) {
        return input;
    }
    fold_term *passes = fold_check(f, condition);
    passes->expression.can_fail = true;
    return fold_filter(f, input, passes);
}

static weft_status copy_or_give_up(const void *bridge, const column_vector *arguments, size_t rows,
                                   column_vector *out, G_GNUC_UNUSED arena *memory,
                                   weft_error *err) {
    memcpy(out->values, arguments->values, rows * type_width(out->field->kind));
    for (size_t row = 0; row < rows; row++) {
        out->valid[row] = column_is_valid(arguments, row);
    }
    return memchr(arguments[1].booleans, 1, rows) ? fold_give_up((fold_bridge *)bridge, err)
                                                  : WEFT_OK;
}

fold_term *fold_guarded(folding *f, fold_term *term, fold_term *condition) {
    return fold_on_spark(fold_kernel(f, term->expression.type, copy_or_give_up, f->bridge,
                                     FOLD_TERMS(term, condition)),
                         "IF($2, " FOLD_SPARK_GIVE_UP ", $1)");
}

static fold_term *output_of(folding *f, const fold_stage *stage, fold_role role, size_t slot,
                            const data_field *type, fold_terms arguments) {
    fold_term *term = fold_term_new(f, (relation_expression){RELATION_COLUMN, type}, arguments);
    term->stage = stage;
    term->role = role;
    term->slot = slot;
    return term;
}

fold_term *fold_own(folding *f, const fold_stage *stage, size_t slot, const data_field *type) {
    fold_term *term = output_of(f, stage, FOLD_OWN, slot, type, (fold_terms){0});
    term->is_never_null = false;
    return term;
}

fold_term *fold_passed(folding *f, const fold_stage *stage, size_t input, fold_term *term) {
    fold_term *passed =
        output_of(f, stage, FOLD_PASSED, input, term->expression.type, FOLD_TERMS(term));
    passed->is_never_nan = term->is_never_nan;
    return passed;
}

fold_term *fold_united(folding *f, const fold_stage *stage, fold_terms terms) {
    return output_of(f, stage, FOLD_PASSED, 0, terms.items[0]->expression.type, terms);
}

fold_term *fold_gathered(folding *f, const fold_stage *stage, fold_term *call) {
    fold_term *term =
        output_of(f, stage, FOLD_GATHERED, 0, call->expression.type, FOLD_TERMS(call));
    term->is_never_null = false;
    return term;
}
