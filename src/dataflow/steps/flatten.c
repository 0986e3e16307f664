// Flatten: a row for each item of the arrays along a path.
//
// The item of each array that is unrolled becomes a local, and the mapping is rewritten to use that
// local wherever it names the array.
#include "dataflow/internal.h"

#include <string.h>

typedef struct {
    flow_step *step;
    size_t column_count; // The stream's own. The items follow them.
    GArray *items;       // Of expression_local, named by their paths.
} flattening;

// NULL unless the node is a column or a member of one.
static const char *path_of(data_plan *plan, const script_node *node) {
    if (node->kind != SCRIPT_MEMBER) {
        return node->kind == SCRIPT_NAME ? node->text : NULL;
    }
    const char *above = path_of(plan, node->children[0]);
    return above ? plan_keep(plan, g_strconcat(above, ".", node->text, NULL), g_free) : NULL;
}

static const char *find_item(const flattening *self, const script_node *node) {
    const char *path = path_of(self->step->plan, node);
    for (guint i = 0; path && i < self->items->len; i++) {
        const char *name = g_array_index(self->items, expression_local, i).name;
        if (names_match(name, path, MATCH_ANY_CASE)) {
            return name;
        }
    }
    return NULL;
}

static script_node *copy_node(data_plan *plan, const script_node *node) {
    script_node *copy = ARENA_NEW(&plan->memory, script_node, 1);
    *copy = *node;
    copy->children = ARENA_NEW(&plan->memory, const script_node *, node->count + 2);
    return copy;
}

static const script_node *rewrite(const flattening *self, const script_node *node) {
    script_node *copy = copy_node(self->step->plan, node);
    if (find_item(self, node)) {
        *copy = (script_node){SCRIPT_LOCAL_USE, node->line, node->column, find_item(self, node)};
    }
    for (size_t i = 0; i < copy->count; i++) {
        bool is_name = node->kind == SCRIPT_ASSIGNMENT && i == 0;
        copy->children[i] = is_name ? node->children[i] : rewrite(self, node->children[i]);
    }
    return copy;
}

// A bare path becomes `name = path`, so that it keeps its name.
static const script_node *rewrite_mapping(const flattening *self, const script_node *mapping) {
    script_node *copy = copy_node(self->step->plan, mapping);
    for (size_t i = 0; i < mapping->count; i++) {
        const script_node *entry = mapping->children[i];
        if (find_item(self, entry)) {
            script_node *name = copy_node(self->step->plan, entry);
            script_node *assignment = copy_node(self->step->plan, entry);
            name->kind = SCRIPT_NAME;
            assignment->kind = SCRIPT_ASSIGNMENT;
            assignment->count = 2;
            assignment->children[0] = name;
            assignment->children[1] = entry;
            entry = assignment;
        }
        copy->children[i] = rewrite(self, entry);
    }
    return copy;
}

static expression_scope scope_of(const flattening *self) {
    const flow_stream *stream = self->step->stream;
    expression_scope scope = flow_scope(self->step, stream);
    scope.column_count = self->column_count;
    scope.local_count = self->items->len;
    scope.locals = (const void *)self->items->data;
    for (guint i = 0; i < self->items->len; i++) {
        g_array_index(self->items, expression_local, i).value =
            FLOW_COLUMN(stream, self->column_count + i)->value;
    }
    return scope;
}

// Unrolls each array along the path. A row that has no item of `root`, which may be NULL, is
// dropped.
static weft_status unroll(flattening *self, const script_node *node, const char *root,
                          weft_error *err) {
    data_plan *plan = self->step->plan;
    flow_stream *stream = self->step->stream;
    TRY(node->kind == SCRIPT_MEMBER ? unroll(self, node->children[0], root, err) : WEFT_OK);
    expression_scope scope = scope_of(self);
    expression_local item = {path_of(plan, node)};
    flow_value list = NULL;
    TRY(expression_compile(&scope, rewrite(self, node), &list, err));
    if (list->type->kind != TYPE_LIST || find_item(self, node)) {
        return WEFT_OK;
    }
    if (root && names_match(root, item.name, MATCH_ANY_CASE)) {
        flow_value size = NULL;
        TRY(expression_call(&scope, "size", &list, 1, &size, err));
        flow_filter(plan, stream, FLOW_TEST(plan, "$1 > 0", size));
    }
    item.value = flow_unnest(plan, stream, list);
    flow_push(stream, item.value);
    g_array_append_val(self->items, item);
    for (size_t i = 0; node->kind == SCRIPT_NAME && i < self->column_count; i++) {
        if (names_match(FLOW_COLUMN(stream, i)->name, node->text, MATCH_ANY_CASE)) {
            FLOW_COLUMN(stream, i)->value = item.value; // For patterns.
        }
    }
    return WEFT_OK;
}

// A pattern in the place of a path chooses among the stream's own arrays.
static weft_status unroll_matching(flattening *self, const script_node *test, weft_error *err) {
    script_node each = {SCRIPT_CALL, test->line, test->column,
                        "each",      .count = 1, .children = &test};
    const script_node *entry = script_is_call(test, "each") ? test : &each;
    GArray *found = flow_columns_new(self->step->plan);
    TRY(flow_expand(self->step, scope_of(self), &(script_node){.count = 1, .children = &entry},
                    found, err));
    for (guint i = 0; i < found->len; i++) {
        const char *name = g_array_index(found, expression_column, i).name;
        TRY(unroll(self, &(script_node){SCRIPT_NAME, test->line, test->column, name}, NULL, err));
    }
    return WEFT_OK;
}

static weft_status apply_clause(flattening *self, const script_node *clause, weft_error *err) {
    data_plan *plan = self->step->plan;
    bool has_root = script_is_call(clause, "unroll") && clause->count == 2;
    const char *root = has_root ? path_of(plan, clause->children[1]) : NULL;
    for (size_t i = 0; i < clause->count - has_root; i++) {
        const script_node *path = clause->children[i];
        if (!path_of(plan, path)) {
            TRY(unroll_matching(self, path, err));
            continue;
        }
        guint before = self->items->len;
        TRY(unroll(self, path, root, err));
        if (self->items->len == before && !find_item(self, path)) {
            return script_error(err, WEFT_TYPE, path, "'%s' is not an array", path_of(plan, path));
        }
    }
    return WEFT_OK;
}

weft_status step_flatten(flow_step *step, weft_error *err) {
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(expression_local));
    flattening self = {step, step->stream->columns->len, items};
    const script_node *mapping = NULL;
    TRY(flow_require_clause(step, "mapColumn", 1, &mapping, err));
    for (size_t i = 0; i < step->call->count; i++) {
        const script_node *clause = step->call->children[i];
        if (script_is_call(clause, "unroll") || script_is_call(clause, "unrollMultiple")) {
            TRY(apply_clause(&self, clause, err));
        }
    }
    return flow_map_columns(step, scope_of(&self), rewrite_mapping(&self, mapping), step->stream,
                            err);
}
