// Calls of built-in functions and of the user's own.
#include "dataflow/expression/internal.h"

static const char spread_mark;

compiled spread_new(data_plan *plan, const compiled *values, size_t count) {
    return relation_expression_new(
        plan, (relation_expression){RELATION_CALL, expression_type(TYPE_NULL), .data = &spread_mark,
                                    .count = count, .arguments = (compiled *)values});
}

static bool is_spread(compiled value) {
    return value->data == &spread_mark;
}

weft_status spread_to_array(const compiler *state, compiled *value) {
    return is_spread(*value) ? CALL(state, "array", value, *value) : WEFT_OK;
}

weft_status spread_settle(const compiler *state, compiled *value) {
    *value = is_spread(*value) && (*value)->count == 1 ? (*value)->arguments[0] : *value;
    return spread_to_array(state, value);
}

static weft_status bind_call(const compiler *state, const expression_function *function,
                             const compiled *arguments, size_t count, bool has_spread,
                             compiled *out) {
    call_binding binding = {state, *function, count,
                            ARENA_NEW(&state->plan->memory, compiled, count),
                            .has_spread = has_spread};
    for (size_t i = 0; i < count; i++) {
        binding.arguments[i] = arguments[i];
        TRY(spread_settle(state, &binding.arguments[i]));
    }
    TRY(signature_apply(&binding));
    if (function->bind) {
        TRY(function->bind(&binding));
    }
    for (size_t i = 0; !binding.result && i < binding.count; i++) { // DuckDB needs every type.
        TRY(binding_convert(&binding, i,
                            datum_type_completed(state->plan, binding_type(&binding, i))));
    }
    *out = binding.result;
    return binding.result ? WEFT_OK : operation_new(&binding, out);
}

static weft_status call_spliced(const compiler *state, const expression_function *function,
                                const compiled *arguments, size_t count, compiled *out) {
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(compiled));
    for (size_t i = 0; i < count; i++) {
        bool is_many = is_spread(arguments[i]);
        g_array_append_vals(all, is_many ? arguments[i]->arguments : &arguments[i],
                            is_many ? (guint)arguments[i]->count : 1);
    }
    // A stream's columns may be unknown, where a flow is only checked.
    g_auto(weft_error) too_few = {0};
    while (signature_check_count(function, all->len, &too_few) != WEFT_OK) {
        compiled nothing = expression_null(state->plan, expression_type(TYPE_NULL));
        g_array_append_val(all, nothing);
    }
    return bind_call(state, function, (compiled *)(void *)all->data, all->len, true, out);
}

static weft_status call_each(const compiler *state, const expression_function *function,
                             const compiled *arguments, size_t count, compiled *out) {
    compiled spread = arguments[0];
    g_autofree compiled *own = g_memdup2(arguments, count * sizeof(compiled));
    g_autofree compiled *results = g_new(compiled, spread->count);
    for (size_t i = 0; i < spread->count; i++) {
        own[0] = spread->arguments[i];
        TRY(bind_call(state, function, own, count, true, &results[i]));
    }
    *out = spread_new(state->plan, results, spread->count);
    return WEFT_OK;
}

static bool takes_array(const expression_function *function) {
    return function == function_find("size") || function == function_find("at") ||
           g_str_has_prefix(function->signature, "(array") ||
           g_str_has_prefix(function->signature, "(T[]");
}

weft_status call_function(const compiler *state, const expression_function *function,
                          const compiled *arguments, size_t count, compiled *out) {
    bool has_spread = false;
    for (size_t i = 0; i < count; i++) {
        has_spread |= is_spread(arguments[i]);
    }
    if (has_spread && signature_repeats(function)) {
        return call_spliced(state, function, arguments, count, out);
    }
    TRY(signature_check_count(function, count, state->err));
    if (!has_spread || !is_spread(arguments[0])) {
        return bind_call(state, function, arguments, count, has_spread, out);
    }
    if (!takes_array(function)) {
        return call_each(state, function, arguments, count, out);
    }
    g_autofree compiled *own = g_memdup2(arguments, count * sizeof(compiled));
    TRY(spread_to_array(state, &own[0]));
    return bind_call(state, function, own, count, true, out);
}

static weft_status expand_user_function(const compiler *state, const script_function *function,
                                        compiled *arguments, size_t count, compiled *out) {
    const char *name = function->declaration->text;
    if (count != function->count) {
        return error_set(state->err, WEFT_INVALID, "%s takes %zu argument%s, not %zu", name,
                         function->count, function->count == 1 ? "" : "s", count);
    }
    for (size_t i = 0; i < count; i++) {
        TRY(spread_settle(state, &arguments[i]));
        TRY(cast_compile(state, arguments[i], function->arguments[i]->type, &arguments[i]));
    }
    expression_scope scope = *state->scope;
    scope.column_count = scope.local_count = 0;
    scope.match = NULL;
    compiler inner = *state;
    inner.scope = &scope;
    inner.lambda = NULL;
    inner.inputs = arguments;
    inner.input_count = count;
    if (compile_value(&inner, function->body, out) != WEFT_OK) {
        weft_error *err = state->err;
        if (err->code != WEFT_LIMIT) {
            error_context(err, "in the function %s, at line %d, column %d of its library", name,
                          (int)err->where.line, (int)err->where.column);
        }
        return error_at(err, NULL, state->node->line, state->node->column);
    }
    return cast_compile(state, *out, function->declaration->type, out);
}

static const script_function *find_user_function(const compiler *state, const script_node *node) {
    const expression_environment *environment = state->scope->environment;
    for (size_t i = 0; i < environment->function_count; i++) {
        if (script_is_call(node, environment->functions[i].declaration->text)) {
            return &environment->functions[i];
        }
    }
    return NULL;
}

static weft_status refuse_unknown(const char *name, weft_error *err) {
    if (g_ascii_strcasecmp(name, "ERROR_FUNCTION") == 0) {
        error_describe(err, WEFT_INVALID, "this expression was left unfinished in the designer");
        return error_hint(err, "it saves ERROR_FUNCTION in place of an empty or faulty expression");
    }
    error_describe(err, WEFT_UNSUPPORTED, "weft has no data flow function called '%s'", name);
    return error_hint(err, "weft eval --lang dataflow --functions lists them");
}

static weft_status check_context(const compiler *state, const expression_function *function) {
    const expression_scope *scope = state->scope;
    const char *name = function->name;
    if (function->flags & WINDOW_ONLY && !scope->window) {
        return error_set(state->err, WEFT_INVALID, "%s belongs in a window transformation", name);
    }
    if (function->flags & AGGREGATES && !scope->window && !scope->aggregates) {
        return error_set(state->err, WEFT_INVALID,
                         "%s belongs in an aggregate, pivot, unpivot or window transformation",
                         name);
    }
    if (function->flags & AGGREGATES && state->in_aggregate) {
        return error_set(state->err, WEFT_INVALID, "%s cannot stand inside another aggregate",
                         name);
    }
    if (!(function->flags & OF_CACHE) != !(state->node && state->node->stream)) {
        return error_set(state->err, WEFT_INVALID,
                         function->flags & OF_CACHE ? "%s needs a cache sink, as in name#%s()"
                                                    : "%s is no function of a cache sink",
                         name, name);
    }
    return WEFT_OK;
}

weft_status call_compile(const compiler *state, const script_node *node, compiled *out) {
    const script_function *own = find_user_function(state, node);
    const expression_function *function = own ? NULL : function_find(node->text);
    if (!own && !function) {
        return refuse_unknown(node->text, state->err);
    }
    compiler inner = *state;
    if (function) {
        TRY(check_context(state, function));
        inner.in_aggregate |= (function->flags & AGGREGATES) != 0;
        inner.lambda = function->flags & AGGREGATES ? NULL : inner.lambda;
    }
    if (function && function->compile) {
        TRY(signature_check_count(function, node->count, state->err));
        return function->compile(state, function, out);
    }
    compiled *arguments = ARENA_NEW(&state->plan->memory, compiled, node->count);
    for (size_t i = 0; i < node->count; i++) {
        TRY(compile_node(&inner, node->children[i], &arguments[i]));
    }
    return own ? expand_user_function(state, own, arguments, node->count, out)
               : call_function(state, function, arguments, node->count, out);
}

weft_status expression_call(const expression_scope *scope, const char *name,
                            const compiled *arguments, size_t count, compiled *out,
                            weft_error *err) {
    const expression_function *function = function_find(name);
    if (!function || function->compile) {
        return refuse_unknown(name, err);
    }
    compiler state = {scope, scope->environment->plan, err};
    TRY(check_context(&state, function));
    TRY(call_function(&state, function, arguments, count, out));
    return spread_settle(&state, out);
}
