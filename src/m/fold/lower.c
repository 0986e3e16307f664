// From stages and terms to a relation. It works from the top down, so that each node carries only
// the columns that are needed above it, and computes each term once.
#include "m/fold/internal.h"

#include <string.h>

// How one projection uses a term.
typedef struct {
    size_t uses;
    size_t layer; // How many projections must come before the one that computes it.
    bool is_leaf; // The stage gives it.
    bool has_column;
    size_t column;
} term_use;

typedef struct {
    folding *f;
    const fold_stage *stage;
    GHashTable *uses;
    fold_terms leaves;
    fold_terms computed; // Each after its arguments.
} projection;

static term_use *use_of(const projection *self, const fold_term *term) {
    return g_hash_table_lookup(self->uses, term);
}

static size_t mentions(const fold_term *term, size_t argument) {
    size_t count = 0;
    for (const char *mark = term->expression.sql; mark && (mark = strchr(mark, '$')); mark++) {
        count += g_ascii_strtoull(mark + 1, NULL, 10) == argument + 1;
    }
    return MAX(count, 1);
}

// A term waits until after a filter or a limit, unless a filter needed it. A sort takes its columns
// finished, since they are mostly smaller then.
static bool is_leaf(const fold_stage *stage, const fold_term *term) {
    return term->expression.kind != RELATION_CONSTANT &&
           (term->expression.kind == RELATION_COLUMN || stage->node.kind == RELATION_SORT ||
            (term->settled_at && term->settled_at <= stage->depth));
}

static void count_uses(projection *self, fold_term *term, size_t uses) {
    term_use *use = use_of(self, term);
    if (!use) {
        use = FOLD_NEW(self->f, term_use, 1);
        use->is_leaf = is_leaf(self->stage, term);
        g_hash_table_insert(self->uses, term, use);
        for (size_t i = 0; !use->is_leaf && i < term->expression.count; i++) {
            count_uses(self, term->arguments[i], mentions(term, i));
        }
        fold_terms_add(self->f, use->is_leaf ? &self->leaves : &self->computed, term);
    }
    use->uses += uses;
}

static const relation_expression *column_of(folding *f, const relation *rows, size_t column) {
    return relation_expression_new(
        f->plan, (relation_expression){RELATION_COLUMN, rows->schema->children[column], column});
}

// The columns from `first` on, with room for `spare` more.
static const relation_expression **columns_of(folding *f, const relation *rows, size_t first,
                                              size_t count, size_t spare) {
    const relation_expression **columns =
        FOLD_NEW(f, const relation_expression *, count + spare + 1);
    for (size_t i = 0; i < count; i++) {
        columns[i] = column_of(f, rows, first + i);
    }
    return columns;
}

static const relation *node_over(folding *f, relation node, const relation *input,
                                 const relation_expression **expressions, size_t count) {
    node.input_count = 1;
    node.inputs = &input;
    node.expressions = expressions;
    node.count = count;
    return relation_new(f->plan, node);
}

static const relation_expression *express(const projection *self, const relation *rows,
                                          const fold_term *term) {
    const term_use *use = use_of(self, term);
    if (use->has_column) {
        return column_of(self->f, rows, use->column);
    }
    relation_expression expression = term->expression;
    expression.arguments = FOLD_NEW(self->f, const relation_expression *, expression.count + 1);
    for (size_t i = 0; i < expression.count; i++) {
        expression.arguments[i] = express(self, rows, term->arguments[i]);
    }
    return relation_expression_new(self->f->plan, expression);
}

static bool is_shared(const projection *self, const fold_term *term) {
    return use_of(self, term)->uses > 1 && !use_of(self, term)->is_leaf &&
           term->expression.kind != RELATION_CONSTANT;
}

// Gives each term that is used twice a column of its own.
static const relation *hoist_shared(const projection *self, const relation *rows) {
    size_t layers = 0;
    for (size_t i = 0; i < self->computed.count; i++) {
        const fold_term *term = self->computed.items[i];
        term_use *use = use_of(self, term);
        for (size_t j = 0; j < term->expression.count; j++) {
            use->layer = MAX(use->layer, use_of(self, term->arguments[j])->layer +
                                             is_shared(self, term->arguments[j]));
        }
        layers = MAX(layers, use->layer + is_shared(self, term));
    }
    for (size_t layer = 0; layer < layers; layer++) {
        size_t count = rows->schema->child_count;
        const relation_expression **columns =
            columns_of(self->f, rows, 0, count, self->computed.count);
        for (size_t i = 0; i < self->computed.count; i++) {
            term_use *use = use_of(self, self->computed.items[i]);
            if (use->layer == layer && is_shared(self, self->computed.items[i])) {
                columns[count] = express(self, rows, self->computed.items[i]);
                use->has_column = true;
                use->column = count++;
            }
        }
        rows = node_over(self->f, (relation){RELATION_PROJECT}, rows, columns, count);
    }
    return rows;
}

// Each of these makes a stage's node, and sets the column that holds each of the leaves.

static const relation *lower_scan(folding *f, const fold_stage *stage, fold_terms leaves,
                                  size_t *columns) {
    relation node = stage->node;
    data_field *schema = plan_keep(f->plan, schema_new(), (GDestroyNotify)field_free);
    for (size_t i = 0; i < leaves.count; i++) {
        columns[i] = leaves.items[i]->slot;
    }
    if (node.kind == RELATION_READER) {
        return relation_new(f->plan, node);
    }
    for (size_t slot = 0; slot < node.schema->child_count; slot++) {
        bool is_needed = leaves.count == 0 && slot == 0;
        for (size_t i = 0; i < leaves.count; i++) {
            is_needed |= leaves.items[i]->slot == slot;
            columns[i] = leaves.items[i]->slot == slot ? schema->child_count : columns[i];
        }
        if (is_needed) {
            field_add(schema, field_copy(node.schema->children[slot]));
        }
    }
    node.schema = schema;
    return relation_new(f->plan, node);
}

static size_t request(folding *f, fold_terms *wanted, fold_term *term) {
    for (size_t i = 0; i < wanted->count; i++) {
        if (wanted->items[i] == term) {
            return i;
        }
    }
    return fold_terms_add(f, wanted, term);
}

// A filter, a sort or a limit: the same columns as its input.
static const relation *lower_selection(folding *f, const fold_stage *stage, fold_terms leaves,
                                       size_t *columns) {
    fold_terms wanted = {0};
    for (size_t i = 0; i < stage->terms.count; i++) {
        fold_terms_add(f, &wanted, stage->terms.items[i]);
    }
    bool can_fail = stage->node.kind == RELATION_FILTER && wanted.items[0]->expression.can_fail;
    if (can_fail) { // The engine must see that in the filter itself.
        wanted.items[0] = wanted.items[0]->arguments[0];
    }
    for (size_t i = 0; i < leaves.count; i++) {
        columns[i] = request(f, &wanted, leaves.items[i]);
    }
    const relation *input = fold_lower(f, stage->inputs[0], wanted, NULL);
    const relation_expression **keys = columns_of(f, input, 0, stage->terms.count, 0);
    if (can_fail) {
        relation_expression check = stage->terms.items[0]->expression;
        check.arguments = keys;
        keys[0] = relation_expression_new(f->plan, check);
    }
    return node_over(f, stage->node, input, keys, stage->terms.count);
}

// An aggregate or a window.
static const relation *lower_gathering(folding *f, const fold_stage *stage, fold_terms leaves,
                                       size_t *columns) {
    fold_terms wanted = {0};
    fold_terms outputs = {0};
    for (size_t i = 0; i < stage->terms.count; i++) {
        fold_terms_add(f, &outputs, stage->terms.items[i]);
    }
    bool *is_call = FOLD_NEW(f, bool, outputs.count + leaves.count + 1);
    for (size_t i = 0; i < leaves.count; i++) {
        fold_term *leaf = leaves.items[i];
        bool is_key = leaf->stage == stage && leaf->role == FOLD_OWN;
        columns[i] =
            is_key ? leaf->slot
                   : fold_terms_add(f, &outputs, leaf->stage == stage ? leaf->arguments[0] : leaf);
        is_call[columns[i]] = leaf->stage == stage && !is_key;
    }
    for (size_t i = 0; i < outputs.count; i++) {
        for (size_t j = 0; j < (is_call[i] ? outputs.items[i]->expression.count : 1); j++) {
            request(f, &wanted, is_call[i] ? outputs.items[i]->arguments[j] : outputs.items[i]);
        }
    }
    if (outputs.count == 0) {
        is_call[fold_terms_add(
            f, &outputs,
            fold_call(f, fold_type(TYPE_INT64),
                      stage->node.kind == RELATION_WINDOW ? "0::BIGINT" : "count(*)", NULL,
                      (fold_terms){0}))] = true;
    }
    const relation *input = fold_lower(f, stage->inputs[0], wanted, NULL);
    const relation_expression **expressions = columns_of(f, input, 0, 0, outputs.count);
    for (size_t i = 0; i < outputs.count; i++) {
        relation_expression call = outputs.items[i]->expression;
        call.arguments = columns_of(f, input, 0, 0, call.count);
        for (size_t j = 0; is_call[i] && j < call.count; j++) {
            fold_term *argument = outputs.items[i]->arguments[j];
            call.arguments[j] = argument->expression.kind == RELATION_CONSTANT
                                    ? &argument->expression
                                    : column_of(f, input, request(f, &wanted, argument));
        }
        expressions[i] = is_call[i] ? relation_expression_new(f->plan, call)
                                    : column_of(f, input, request(f, &wanted, outputs.items[i]));
    }
    return node_over(f, stage->node, input, expressions, outputs.count);
}

static const relation *lower_join(folding *f, const fold_stage *stage, fold_terms leaves,
                                  size_t *columns) {
    fold_terms wanted[2] = {0};
    for (size_t i = 0; i < stage->terms.count; i++) {
        fold_terms_add(f, &wanted[i % 2], stage->terms.items[i]);
    }
    for (size_t i = 0; i < leaves.count; i++) {
        columns[i] = request(f, &wanted[leaves.items[i]->slot], leaves.items[i]->arguments[0]);
    }
    for (size_t i = 0; i < leaves.count; i++) {
        columns[i] += leaves.items[i]->slot * wanted[0].count;
    }
    relation node = stage->node;
    const relation *inputs[] = {fold_lower(f, stage->inputs[0], wanted[0], NULL),
                                fold_lower(f, stage->inputs[1], wanted[1], NULL)};
    node.inputs = inputs;
    node.count = stage->terms.count;
    node.expressions = FOLD_NEW(f, const relation_expression *, node.count);
    for (size_t i = 0; i < node.count; i++) {
        node.expressions[i] = relation_expression_new(
            f->plan, (relation_expression){RELATION_COLUMN, stage->terms.items[i]->expression.type,
                                           i / 2 + i % 2 * wanted[0].count});
    }
    return relation_new(f->plan, node);
}

static const relation *lower_union(folding *f, const fold_stage *stage, fold_terms leaves,
                                   size_t *columns) {
    relation node = stage->node;
    node.inputs = FOLD_NEW(f, const relation *, node.input_count);
    for (size_t input = 0; input < node.input_count; input++) {
        fold_terms wanted = {0};
        for (size_t i = 0; i < leaves.count; i++) {
            columns[i] = fold_terms_add(f, &wanted, leaves.items[i]->arguments[input]);
        }
        node.inputs[input] = fold_lower(f, stage->inputs[input], wanted, NULL);
    }
    return relation_new(f->plan, node);
}

// An unpivot or an unnest: the columns that it keeps, and then its own.
static const relation *lower_spreading(folding *f, const fold_stage *stage, fold_terms leaves,
                                       size_t *columns) {
    fold_terms wanted = {0};
    for (size_t i = 0; i < leaves.count; i++) {
        columns[i] = leaves.items[i]->role == FOLD_PASSED
                         ? request(f, &wanted, leaves.items[i]->arguments[0])
                         : 0;
    }
    relation node = stage->node;
    node.key_count = wanted.count;
    for (size_t i = 0; i < leaves.count; i++) {
        columns[i] +=
            leaves.items[i]->role == FOLD_OWN ? node.key_count + leaves.items[i]->slot : 0;
    }
    for (size_t i = 0; i < stage->terms.count; i++) {
        fold_terms_add(f, &wanted, stage->terms.items[i]);
    }
    return node_over(f, node, fold_lower(f, stage->inputs[0], wanted, NULL), NULL, 0);
}

static const relation *(*const lowerings[])(folding *, const fold_stage *, fold_terms, size_t *) = {
    [RELATION_SCAN] = lower_scan,        [RELATION_READER] = lower_scan,
    [RELATION_FILTER] = lower_selection, [RELATION_SORT] = lower_selection,
    [RELATION_LIMIT] = lower_selection,  [RELATION_AGGREGATE] = lower_gathering,
    [RELATION_WINDOW] = lower_gathering, [RELATION_JOIN] = lower_join,
    [RELATION_UNION] = lower_union,      [RELATION_UNPIVOT] = lower_spreading,
    [RELATION_UNNEST] = lower_spreading,
};

const relation *fold_lower(folding *f, const fold_stage *stage, fold_terms terms,
                           const data_field *schema) {
    g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL);
    projection self = {f, stage, uses};
    if (terms.count == 0) { // SQL has no rows without columns.
        fold_terms_add(f, &terms, fold_true(f));
    }
    for (size_t i = 0; i < terms.count; i++) {
        count_uses(&self, terms.items[i], 1);
    }
    size_t *columns = FOLD_NEW(f, size_t, self.leaves.count + 1);
    const relation *rows = lowerings[stage->node.kind](f, stage, self.leaves, columns);
    for (size_t i = 0; i < self.leaves.count; i++) {
        use_of(&self, self.leaves.items[i])->has_column = true;
        use_of(&self, self.leaves.items[i])->column = columns[i];
    }
    rows = hoist_shared(&self, rows);
    const relation_expression **expressions = columns_of(f, rows, 0, 0, terms.count);
    for (size_t i = 0; i < terms.count; i++) {
        expressions[i] = express(&self, rows, terms.items[i]);
    }
    return node_over(f, (relation){RELATION_PROJECT, schema}, rows, expressions, terms.count);
}
