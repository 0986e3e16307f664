// From a syntax tree to an expression of the plan.
#include "dataflow/expression/internal.h"

#include <stdlib.h>

// Parameters, locals and functions are expanded where they are used, so a short text can be huge.
enum { MOST_NODES = 200000, DEEPEST_EXPANSION = 2 * SCRIPT_DEEPEST_NESTING };

static weft_status compile_literal(const compiler *state, const script_node *node, compiled *out) {
    data_plan *plan = state->plan;
    if (node->kind == SCRIPT_STRING) {
        const char *text = arena_copy(&plan->memory, node->text, node->length);
        *out = constant_new(plan, expression_type(TYPE_STRING), DATUM_TEXT(text, node->length));
    } else if (node->kind == SCRIPT_NUMBER) {
        const data_field *type = node->type->kind == TYPE_DECIMAL
                                     ? datum_type_decimal(plan, node->type->precision, 0)
                                     : expression_type(node->type->kind);
        *out = constant_new(plan, type, cast_text((byte_span){node->text, node->length}, type));
    } else {
        *out = node->kind == SCRIPT_NULL ? expression_null(plan, expression_type(TYPE_NULL))
                                         : expression_boolean(plan, node->text[0] == 't');
    }
    return WEFT_OK;
}

static const expression_parameter *find_parameter(const expression_environment *environment,
                                                  const char *name) {
    for (name_match match = MATCH_EXACT; match <= MATCH_ANY_CASE; match++) {
        for (size_t i = 0; i < environment->parameter_count; i++) {
            if (names_match(environment->parameters[i].name, name, match)) {
                return &environment->parameters[i];
            }
        }
    }
    return NULL;
}

static weft_status compile_parameter(const compiler *state, const script_node *node,
                                     compiled *out) {
    const expression_parameter *found = find_parameter(state->scope->environment, node->text);
    if (!found) {
        return error_set(state->err, WEFT_NOT_FOUND, "no parameter is called '%s'", node->text);
    }
    compiler inner = *state;
    inner.lambda = NULL;
    inner.input_count = 0;
    *out = found->value ? found->value : expression_null(state->plan, expression_type(TYPE_NULL));
    if (!found->value && found->syntax && compile_value(&inner, found->syntax, out) != WEFT_OK) {
        if (state->err->code == WEFT_NOT_FOUND && found->may_lack_columns) {
            error_clear(state->err);
            *out = expression_null(state->plan, found->type);
            return WEFT_OK;
        }
        if (state->err->code != WEFT_LIMIT) {
            error_context(state->err, "in the value of the parameter '%s'", found->name);
        }
        return error_at(state->err, NULL, node->line, node->column);
    }
    return found->type ? cast_compile(state, *out, found->type, out) : WEFT_OK;
}

static compiled find_local(const expression_scope *scope, const char *name) {
    for (size_t i = scope->local_count; i-- > 0;) {
        if (names_match(scope->locals[i].name, name, MATCH_ANY_CASE)) {
            return scope->locals[i].value;
        }
    }
    return NULL;
}

static weft_status compile_local(const compiler *state, const script_node *node, compiled *out) {
    *out = find_local(state->scope, node->text);
    return *out ? WEFT_OK
                : error_set(state->err, WEFT_NOT_FOUND, "no local is called '%s'", node->text);
}

// An input of the user's function; else a column; else a local.
static weft_status compile_name(const compiler *state, const script_node *node, compiled *out) {
    guint64 number = 0;
    if (state->input_count && !node->stream && node->text[0] == 'i' &&
        g_ascii_string_to_unsigned(node->text + 1, 10, 1, state->input_count, &number, NULL)) {
        *out = state->inputs[number - 1];
        return WEFT_OK;
    }
    weft_status status = column_compile(state, node, out);
    if (status == WEFT_NOT_FOUND && !node->stream && find_local(state->scope, node->text)) {
        error_clear(state->err);
        return compile_local(state, node, out);
    }
    return status;
}

static weft_status compile_member(const compiler *state, const script_node *node, compiled *out) {
    TRY(compile_value(state, node->children[0], out));
    return member_compile(state, *out, node->text, out);
}

static weft_status compile_collection(const compiler *state, const script_node *node,
                                      compiled *out) {
    g_autofree compiled *items = g_new(compiled, node->count);
    for (size_t i = 0; i < node->count; i++) {
        TRY(compile_node(state, node->children[i], &items[i]));
    }
    return call_function(state, function_find(node->kind == SCRIPT_MAP ? "associate" : "array"),
                         items, node->count, out);
}

static weft_status compile_typed(const compiler *state, const script_node *node, compiled *out) {
    const script_node *declaration = node->children[1];
    TRY(compile_value(state, node->children[0], out));
    const data_field *type = declaration->type;
    if ((*out)->type->kind == TYPE_LIST && type->kind == TYPE_STRUCT) {
        type = datum_type_list(state->plan, type);
    }
    return expression_convert(state->plan, *out, type, declaration->format, NULL, out, state->err);
}

static weft_status refuse_argument(const compiler *state, const script_node *node,
                                   G_GNUC_UNUSED compiled *out) {
    if (node->kind != SCRIPT_ASSIGNMENT) {
        return error_set(state->err, WEFT_SYNTAX, "expected an expression, not the setting '%s'",
                         node->text);
    }
    error_describe(state->err, WEFT_SYNTAX, "an assignment cannot stand here");
    return error_hint(state->err, "== compares two values");
}

static weft_status refuse_size(weft_error *err) {
    error_describe(
        err, WEFT_LIMIT,
        "this expression grows too large as its functions, parameters and locals expand");
    return error_hint(err, "none may refer to itself; a column can hold a part that is used often");
}

static bool spend(size_t *left) {
    *left -= *left > 0;
    return *left > 0;
}

// In both of these, shared parts count each time, as they do in SQL.
static bool count_parts(const data_field *type, size_t *left) {
    bool fits = spend(left);
    for (size_t i = 0; fits && i < type->child_count; i++) {
        fits = count_parts(type->children[i], left);
    }
    return fits;
}

static bool count_nodes(compiled value, size_t *left) {
    bool fits = spend(left);
    for (size_t i = 0; fits && i < value->count; i++) {
        fits = count_nodes(value->arguments[i], left);
    }
    return fits;
}

weft_status compile_whole(const compiler *state, const script_node *node, compiled *out) {
    TRY(compile_value(state, node, out));
    if (count_nodes(*out, &(size_t){MOST_NODES})) {
        return WEFT_OK;
    }
    refuse_size(state->err);
    return error_at(state->err, NULL, node->line, node->column);
}

weft_status compile_node(const compiler *state, const script_node *node, compiled *out) {
    static weft_status (*const compilers[])(const compiler *, const script_node *, compiled *) = {
        [SCRIPT_NULL] = compile_literal,    [SCRIPT_BOOLEAN] = compile_literal,
        [SCRIPT_NUMBER] = compile_literal,  [SCRIPT_STRING] = compile_literal,
        [SCRIPT_NAME] = compile_name,       [SCRIPT_PARAMETER] = compile_parameter,
        [SCRIPT_MATCHED] = matched_compile, [SCRIPT_VARIABLE] = variable_compile,
        [SCRIPT_LOCAL_USE] = compile_local, [SCRIPT_CALL] = call_compile,
        [SCRIPT_MEMBER] = compile_member,   [SCRIPT_ARRAY] = compile_collection,
        [SCRIPT_MAP] = compile_collection,  [SCRIPT_STRUCT] = structure_compile,
        [SCRIPT_OPTION] = refuse_argument,  [SCRIPT_ASSIGNMENT] = refuse_argument,
        [SCRIPT_LOCAL] = refuse_argument,   [SCRIPT_DECLARATION] = refuse_argument,
        [SCRIPT_TYPED] = compile_typed,
    };
    compiler inner = *state;
    inner.node = node;
    inner.depth++;
    bool fits =
        inner.depth <= DEEPEST_EXPANSION && (!state->nodes_left || spend(state->nodes_left));
    weft_status status = fits ? compilers[node->kind](&inner, node, out) : refuse_size(state->err);
    if (status == WEFT_OK && !count_parts((*out)->type, &(size_t){MOST_NODES})) {
        status = refuse_size(state->err);
    }
    if (status != WEFT_OK && state->err->where.line == 0) {
        error_at(state->err, NULL, node->line, node->column);
    }
    return status;
}

weft_status compile_value(const compiler *state, const script_node *node, compiled *out) {
    TRY(compile_node(state, node, out));
    return spread_settle(state, out) == WEFT_OK
               ? WEFT_OK
               : error_at(state->err, NULL, node->line, node->column);
}

weft_status compile_check_row_use(const compiler *state, const char *name) {
    if (!state->scope->aggregates || state->in_aggregate) {
        return WEFT_OK;
    }
    error_describe(state->err, WEFT_INVALID, "'%s' must stand inside an aggregate function", name);
    return error_hint(state->err, "first(...) takes it from a group's first row");
}

weft_status expression_compile(const expression_scope *scope, const script_node *node,
                               compiled *out, weft_error *err) {
    compiler state = {scope, scope->environment->plan, err, .nodes_left = &(size_t){MOST_NODES}};
    error_clear(err);
    TRY(compile_whole(&state, node, out));
    const data_field *type = (*out)->type;
    return field_is_nested(type)
               ? cast_compile(&state, *out, datum_type_completed(state.plan, type), out)
               : WEFT_OK;
}

weft_status expression_compile_condition(const expression_scope *scope, const script_node *node,
                                         compiled *out, weft_error *err) {
    data_plan *plan = scope->environment->plan;
    TRY(expression_compile(scope, node, out, err));
    if ((*out)->type->kind == TYPE_NULL) {
        *out = expression_null(plan, expression_type(TYPE_BOOLEAN));
    }
    return (*out)->type->kind == TYPE_BOOLEAN
               ? WEFT_OK
               : script_error(err, WEFT_TYPE, node, "a condition must be a boolean, not %s",
                              datum_type_name(plan, (*out)->type));
}
