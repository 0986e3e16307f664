// Calling functions, and thunks: the two ways in which evaluation is put off.
#include "m/syntax.h"

enum { ARGUMENTS_ON_STACK = 10 };

struct m_thunk {
    m_delayed compute; // NULL once `first` is the value.
    m_value first;
    m_value second;
};

m_value m_delay(m_delayed compute, m_value first, m_value second) {
    m_thunk *thunk = M_NEW(m_thunk, 1);
    *thunk = (m_thunk){compute, first, second};
    return (m_value){.kind = M_THUNK, .thunk = thunk};
}

m_value m_hold(m_value raw) {
    return raw.kind == M_ERROR ? m_delay(NULL, raw, M_NULL_VALUE) : raw;
}

static m_value call_later(m_session *m, m_value function, m_value argument) {
    return m_invoke(m, function, &argument, 1);
}

m_value m_delay_call(m_value function, m_value argument) {
    return m_delay(call_later, function, argument);
}

static m_value evaluate_later(m_session *m, m_value node, m_value frame) {
    return m_evaluate(m, (const m_node *)node.thunk, (m_frame *)frame.thunk);
}

m_value m_delay_node(const m_node *node, m_frame *frame) {
    return node->kind == NODE_CONSTANT ? node->value
                                       : m_delay(evaluate_later, m_pointer(node), m_pointer(frame));
}

static m_value fail_cycle(G_GNUC_UNUSED m_session *m, G_GNUC_UNUSED m_value first,
                          G_GNUC_UNUSED m_value second) {
    return m_fail("A cyclic reference was encountered during evaluation.");
}

m_value m_force_thunk(m_session *m, m_thunk *thunk) {
    if (!thunk->compute) {
        return thunk->first;
    }
    M_CHECK(m_poll(m));
    m_thunk pending = *thunk;
    thunk->compute = fail_cycle;
    m_value value = m_force(m, pending.compute(m, pending.first, pending.second));
    if (pending.compute != fail_cycle) {
        *thunk = (m_thunk){NULL, value}; // Lets go of all that it was computed from.
    }
    return value;
}

m_value m_expect(m_session *m, m_value raw, m_kind kind) {
    m_value value = m_force(m, raw);
    return value.kind == kind || value.kind == M_ERROR ? value : m_fail_conversion(value, kind);
}

static m_value fail_count(const m_function *function, size_t count) {
    m_value expected = function->fewest == function->most
                           ? m_printf("%zu", function->most)
                           : m_printf("between %zu and %zu", function->fewest, function->most);
    return m_fail("%zu arguments were passed to a function which expects %s.", count,
                  expected.text->bytes);
}

m_value m_invoke(m_session *m, m_value function, const m_value *arguments, size_t count) {
    if (G_UNLIKELY(function.kind != M_FUNCTION)) {
        return function.kind == M_ERROR ? function : m_fail_conversion(function, M_FUNCTION);
    }
    const m_function *callee = function.function;
    if (G_UNLIKELY(count < callee->fewest || count > callee->most)) {
        return fail_count(callee, count);
    }
    M_CHECK(m_poll(m));
    m_value on_stack[ARGUMENTS_ON_STACK];
    m_value *values = callee->most <= ARGUMENTS_ON_STACK ? on_stack : M_NEW(m_value, callee->most);
    for (size_t i = 0; i < callee->most; i++) {
        M_LET(value, i < count ? m_force(m, arguments[i]) : M_NULL_VALUE);
        const m_type *wanted = callee->checked->members[i].type;
        if (G_UNLIKELY(!m_conforms(value, wanted)) &&
            (value.kind != M_NULL || i < callee->fewest)) {
            return m_fail_conversion(value, wanted->kind);
        }
        values[i] = value;
    }
    return callee->invoke(m, callee, values);
}

static m_value invoke_lambda(m_session *m, const m_function *self, const m_value *arguments) {
    m_frame on_stack = {self->frame, (m_value *)arguments};
    m_frame *frame =
        self->lambda->flag
            ? M_COPY(m_frame, self->frame, m_duplicate(arguments, self->most * sizeof *arguments))
            : &on_stack;
    M_LET(result, m_evaluate(m, self->lambda->children[0], frame));
    const m_type *promised = self->checked->item.type;
    return m_conforms(result, promised) ? result : m_fail_conversion(result, promised->kind);
}

m_function *m_function_new(const m_type *type) {
    m_function *function =
        M_COPY(m_function, .most = type->names->count, .type = type, .checked = type);
    while (function->fewest < function->most &&
           !(type->optional && type->optional[function->fewest])) {
        function->fewest++;
    }
    return function;
}

m_value m_closure(const m_node *lambda, m_frame *frame) {
    m_function *function = m_function_new(lambda->value.type);
    function->invoke = invoke_lambda;
    function->lambda = lambda;
    function->frame = frame;
    return (m_value){.kind = M_FUNCTION, .function = function};
}

m_value m_function_of(m_value (*invoke)(m_session *, const m_function *, const m_value *),
                      size_t count, const m_value *captured) {
    m_vector names = {0};
    while (names.count < count) {
        m_vector_add(&names,
                     count == 1 ? m_string("value") : m_printf("value%zu", names.count + 1));
    }
    m_type *type = (m_type *)m_table_type(m_names_of(names.items, count, NULL), NULL);
    type->kind = M_FUNCTION;
    type->item = m_primitive_type(M_ANY, true);
    m_function *function = m_function_new(type);
    function->invoke = invoke;
    function->captured = captured;
    return (m_value){.kind = M_FUNCTION, .function = function};
}
