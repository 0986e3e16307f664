// The columns that a step's arguments make: by name, by assignment and by pattern.
#include "dataflow/internal.h"

#include <string.h>

typedef struct {
    const flow_step *step;
    expression_scope scope;
    GArray *locals;
    GArray *out;
} expansion;

static void add_column(const expansion *self, const char *name, flow_value value, bool drifted) {
    expression_column column = {name, self->step->name, self->step->name, NULL, drifted, value};
    for (size_t i = 0; i < self->scope.column_count; i++) {
        const expression_column *from = &self->scope.columns[i];
        if (value->kind == RELATION_COLUMN && from->value->kind == RELATION_COLUMN &&
            from->value->column == value->column && strcmp(from->name, name) == 0) {
            column.through = from->through;
        }
    }
    g_array_append_val(self->out, column);
}

static weft_status compute_name(const expansion *self, const script_node *node,
                                const expression_match *match, const char **out, weft_error *err) {
    bool is_written = node->kind == SCRIPT_STRING || (node->kind == SCRIPT_NAME && !match);
    if (is_written) {
        *out = node->text;
        return WEFT_OK;
    }
    expression_match naming = match ? *match : (expression_match){0};
    naming.naming = true;
    expression_scope scope = flow_scope(self->step, NULL);
    scope.match = match ? &naming : NULL;
    g_autoptr(json_object) name = NULL;
    weft_status status = expression_evaluate(&scope, node, &name, err);
    if (status == WEFT_NOT_FOUND && node->kind == SCRIPT_NAME) {
        error_clear(err);
        *out = node->text;
        return WEFT_OK;
    }
    TRY(status);
    if (!name && self->step->run->purpose != FLOW_INSPECT) {
        return script_error(err, WEFT_INVALID, node, "the name of a column comes out as null");
    }
    *out = plan_keep(self->step->plan, expr_to_text(name), g_free);
    return WEFT_OK;
}

static weft_status assign(expansion *self, const script_node *assignment,
                          const expression_match *match, weft_error *err) {
    expression_scope scope = self->scope;
    scope.match = match;
    const char *name = NULL;
    flow_value value = NULL;
    TRY(compute_name(self, assignment->children[0], match, &name, err));
    TRY(expression_compile(&scope, assignment->children[1], &value, err));
    add_column(self, name, value,
               match && match->column->drifted && strcmp(name, match->column->name) == 0);
    return WEFT_OK;
}

static weft_status test_column(const expansion *self, const script_node *test,
                               expression_match *match, bool *matches, weft_error *err) {
    if (test->count != 1) {
        return script_error(err, WEFT_INVALID, test, "%s takes one argument", test->text);
    }
    expression_match naming = *match;
    naming.naming = true;
    expression_scope scope = flow_scope(self->step, NULL);
    scope.column_count = self->scope.column_count;
    scope.columns = self->scope.columns;
    scope.match = &naming;
    g_autoptr(json_object) value = NULL;
    TRY(expression_evaluate(&scope, test->children[0], &value, err));
    if (script_is_call(test, "match")) {
        *matches = json_object_is_type(value, json_type_boolean) && json_object_get_boolean(value);
        return WEFT_OK;
    }
    g_autofree char *pattern = expr_to_text(value);
    return expression_match_name(self->step->plan, pattern, match->column->name, matches,
                                 &match->groups, err);
}

static bool is_test(const script_node *node) {
    return script_is_call(node, "match") || script_is_call(node, "patternMatch");
}

// The members of a structure, or of an array's, as columns.
static weft_status list_members(const expansion *self, const script_node *path, GArray *out,
                                weft_error *err) {
    flow_value whole = NULL;
    TRY(expression_compile(&self->scope, path, &whole, err));
    const data_field *type = whole->type;
    while (type->kind == TYPE_LIST) {
        type = type->children[0];
    }
    if (type->kind != TYPE_STRUCT) {
        return script_error(err, WEFT_TYPE, path, "each(...) can look only inside a structure");
    }
    for (size_t i = 0; i < type->child_count; i++) {
        expression_column member = {type->children[i]->name, self->step->name, self->step->name};
        TRY(expression_member(self->step->plan, whole, member.name, &member.value, err));
        g_array_append_val(out, member);
    }
    return WEFT_OK;
}

static const char *path_text(data_plan *plan, const script_node *path, const char *rest) {
    const char *text = plan_keep(plan, g_strconcat(path->text, ".", rest, NULL), g_free);
    return path->kind == SCRIPT_MEMBER ? path_text(plan, path->children[0], text) : text;
}

// each([level,] test..., [name = value]...)
static weft_status expand_pattern(expansion *self, const script_node *each, weft_error *err) {
    bool has_level = each->count > 1 && !is_test(each->children[0]);
    if (each->count == 0 || !is_test(each->children[has_level])) {
        return script_error(err, WEFT_INVALID, each,
                            "each(...) needs match(...) or patternMatch(...)");
    }
    GArray *members = flow_columns_new(self->step->plan);
    TRY(has_level ? list_members(self, each->children[0], members, err) : WEFT_OK);
    const expression_column *columns =
        has_level ? (const void *)members->data : self->scope.columns;
    for (size_t i = 0; i < (has_level ? members->len : self->scope.column_count); i++) {
        expression_match match = {&columns[i], i + 1};
        match.path =
            has_level ? path_text(self->step->plan, each->children[0], columns[i].name) : NULL;
        bool matches = true;
        size_t next = has_level;
        for (; matches && next < each->count && is_test(each->children[next]); next++) {
            TRY(test_column(self, each->children[next], &match, &matches, err));
        }
        if (matches && next == each->count) {
            add_column(self, columns[i].name, columns[i].value, columns[i].drifted);
        }
        for (; matches && next < each->count; next++) {
            if (each->children[next]->kind != SCRIPT_ASSIGNMENT) {
                return script_error(err, WEFT_INVALID, each->children[next],
                                    "expected a name, '=' and a value");
            }
            TRY(assign(self, each->children[next], &match, err));
        }
    }
    return WEFT_OK;
}

static weft_status expand_one(expansion *self, const script_node *node, weft_error *err) {
    flow_value value = NULL;
    switch (node->kind) {
    case SCRIPT_ASSIGNMENT:
        return assign(self, node, NULL, err);
    case SCRIPT_LOCAL:
        TRY(expression_compile(&self->scope, node->children[0], &value, err));
        g_array_append_val(self->locals, ((expression_local){node->text, value}));
        self->scope.local_count = self->locals->len;
        self->scope.locals = (const void *)self->locals->data;
        return WEFT_OK;
    case SCRIPT_CALL:
        return script_is_call(node, "each") ? expand_pattern(self, node, err) : WEFT_OK;
    case SCRIPT_OPTION:
        return WEFT_OK;
    case SCRIPT_NAME:
    case SCRIPT_MEMBER:
        TRY(expression_compile(&self->scope, node, &value, err));
        add_column(self, node->text, value, false);
        return WEFT_OK;
    default:
        return script_error(err, WEFT_INVALID, node,
                            "expected a column, or a name, '=' and a value");
    }
}

static weft_status refuse_stray_call(const flow_step *step, const script_node *call,
                                     const script_node *node, weft_error *err) {
    static const char *const clauses[] = {"each", "groupBy", "pivotBy",    "over",
                                          "asc",  "desc",    "partitionBy"};
    for (size_t i = 0; i < (call == step->call ? ARRAY_LENGTH(clauses) : 1); i++) {
        if (node->kind != SCRIPT_CALL || script_is_call(node, clauses[i])) {
            return WEFT_OK;
        }
    }
    return script_error(err, WEFT_INVALID, node, "this value needs a name, as in: name = %s(...)",
                        node->text);
}

weft_status flow_expand(const flow_step *step, expression_scope scope, const script_node *call,
                        GArray *out, weft_error *err) {
    g_autoptr(GArray) locals = g_array_new(FALSE, FALSE, sizeof(expression_local));
    g_array_append_vals(locals, scope.locals, (guint)scope.local_count);
    expansion self = {step, scope, locals, out};
    for (size_t i = 0; call && i < call->count; i++) {
        TRY(refuse_stray_call(step, call, call->children[i], err));
        TRY(expand_one(&self, call->children[i], err));
    }
    return WEFT_OK;
}

static bool repeats_input(const GArray *kept, const expression_column *column) {
    bool found = false;
    for (guint i = 0; !found && column->value->kind == RELATION_COLUMN && i < kept->len; i++) {
        flow_value other = g_array_index(kept, expression_column, i).value;
        found = other->kind == RELATION_COLUMN && other->column == column->value->column;
    }
    return found;
}

weft_status flow_map_columns(const flow_step *step, expression_scope scope,
                             const script_node *mapping, flow_stream *stream, weft_error *err) {
    GArray *mapped = mapping ? flow_columns_new(step->plan) : stream->columns;
    bool skips_inputs = scope.takes_first =
        json_flag(step->options, "skipDuplicateMapInputs", false);
    TRY(flow_expand(step, scope, mapping, mapped, err));
    bool skips_outputs = json_flag(step->options, "skipDuplicateMapOutputs", false);
    GArray *kept = flow_columns_new(step->plan);
    for (guint i = 0; i < mapped->len; i++) {
        const expression_column *column = &g_array_index(mapped, expression_column, i);
        bool is_named_twice = flow_find_column(kept, column->name) >= 0;
        if (mapping && skips_inputs && repeats_input(kept, column)) {
            if (!is_named_twice) {
                flow_report(step, DATAFLOW_FOUND_DROPPED,
                            "set skipDuplicateMapInputs: false to keep it",
                            "'%s' leaves out the column '%s', whose input it has mapped already",
                            step->name, column->name);
            }
        } else if (!is_named_twice || !(skips_outputs || (skips_inputs && !mapping))) {
            g_array_append_val(kept, *column);
        }
    }
    stream->columns = kept;
    stream->is_open &= !mapping || script_clause(mapping, "each");
    return WEFT_OK;
}

void flow_set_column(const flow_step *step, flow_stream *stream, const char *name,
                     flow_value value) {
    expression_column column = {name, step->name, step->name, .value = value};
    int index = flow_find_column(stream->columns, name);
    if (index < 0) {
        g_array_append_val(stream->columns, column);
        return;
    }
    column.stream = FLOW_COLUMN(stream, index)->stream;
    column.through = FLOW_COLUMN(stream, index)->through;
    *FLOW_COLUMN(stream, index) = column;
    for (guint i = stream->columns->len; --i > (guint)index;) {
        if (names_match(FLOW_COLUMN(stream, i)->name, name, MATCH_ANY_CASE)) {
            g_array_remove_index(stream->columns, i);
        }
    }
}

weft_status flow_read_order(const flow_step *step, const expression_scope *scope, GArray **out,
                            weft_error *err) {
    *out = plan_keep(step->plan, g_array_new(FALSE, FALSE, sizeof(expression_order)),
                     (GDestroyNotify)g_array_unref);
    for (size_t i = 0; i < step->call->count; i++) {
        const script_node *key = step->call->children[i];
        expression_order order = {.descending = script_is_call(key, "desc")};
        if (!order.descending && !script_is_call(key, "asc")) {
            continue;
        }
        if (key->count < 1 || key->count > 2) {
            return script_error(err, WEFT_INVALID, key,
                                "%s takes a value, and whether nulls come first", key->text);
        }
        json_object *nulls_first = NULL;
        TRY(key->count > 1 ? flow_evaluate(step, key->children[1], &nulls_first, err) : WEFT_OK);
        order.nulls_first = nulls_first ? json_object_get_boolean(nulls_first) : !order.descending;
        TRY(expression_compile(scope, key->children[0], &order.value, err));
        if (order.value->type->kind == TYPE_STRING &&
            json_flag(step->options, "caseInsensitive", false)) {
            TRY(expression_call(scope, "lower", FLOW_VALUES(order.value), &order.value, err));
        }
        g_array_append_val(*out, order);
    }
    return WEFT_OK;
}

weft_status flow_require_clause(const flow_step *step, const char *name, size_t fewest,
                                const script_node **out, weft_error *err) {
    *out = script_clause(step->call, name);
    if (!*out || (*out)->count < fewest) {
        return script_error(err, WEFT_INVALID, *out ? *out : step->call,
                            "%s needs %s(...) with at least %zu argument%s", step->call->text, name,
                            fewest, fewest == 1 ? "" : "s");
    }
    return WEFT_OK;
}

GPtrArray *flow_plain_arguments(const flow_step *step) {
    GPtrArray *arguments =
        plan_keep(step->plan, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0; i < step->call->count; i++) {
        const script_node *node = step->call->children[i];
        if (node->kind != SCRIPT_OPTION && !script_is_call(node, "partitionBy")) {
            g_ptr_array_add(arguments, (void *)node);
        }
    }
    return arguments;
}

weft_status flow_convert_to(const flow_step *step, const script_node *declaration, flow_value value,
                            flow_value *out, weft_error *err) {
    if (declaration->kind != SCRIPT_DECLARATION) {
        return script_error(err, WEFT_INVALID, declaration, "expected a name, 'as' and a type");
    }
    *out = value;
    if (declaration->type->kind != TYPE_NULL &&
        expression_convert(step->plan, value, declaration->type, declaration->format, NULL, out,
                           err)) {
        error_context(err, "for the column '%s'", declaration->text);
        return error_at(err, NULL, declaration->line, declaration->column);
    }
    return WEFT_OK;
}
