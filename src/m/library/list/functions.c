// Function, Error and Diagnostics functions.
#include "m/library/list/tables.h"

static m_value function_invoke(const m_call *call) {
    m_vector arguments = {0};
    M_CHECK(m_list_items(call->m, call->arguments[1].list, &arguments));
    return m_invoke(call->m, call->arguments[0], arguments.items, arguments.count);
}

static m_value function_invoke_after(const m_call *call) {
    M_TRY(task_sleep(call->m->settings.task, MAX(call->arguments[1].ticks, 0) / 10, &failure));
    return m_invoke(call->m, call->arguments[0], NULL, 0);
}

static m_value invoke_with_list(m_session *m, const m_function *self, const m_value *arguments) {
    m_vector items = {0};
    while (items.count < self->most) {
        m_vector_add(&items, arguments[items.count]);
    }
    M_LET(result, M_INVOKE(m, self->captured[0], m_list_of(items)));
    const m_type *promised = self->checked->item.type;
    return m_conforms(result, promised) ? result : m_fail_conversion(result, promised->kind);
}

static m_value function_from(const m_call *call) {
    m_value type = call->arguments[0];
    if (type.type->kind != M_FUNCTION || !type.type->names) {
        return m_fail_with("Expression.Error", type,
                           "A function type with its parameters is expected.");
    }
    m_function *function = m_function_new(type.type);
    function->invoke = invoke_with_list;
    function->captured = m_duplicate(&call->arguments[1], sizeof(m_value));
    return m_with_ascribed_type(call->m, (m_value){.kind = M_FUNCTION, .function = function},
                                type.metadata ? type : M_NULL_VALUE);
}

// The functions that read a document lie with the sources, but reach nothing themselves.
static m_value function_is_data_source(const m_call *call) {
    const m_builtin *builtin = call->arguments[0].function->builtin;
    for (const m_builtin *const *table = m_source_tables; builtin && *table; table++) {
        for (const m_builtin *row = *table; row->name; row++) {
            if (row == builtin) {
                return m_logical(!g_regex_match_simple("\\.Document$|^(Excel|Xml|Html|Value)\\.",
                                                       row->name, 0, 0));
            }
        }
    }
    return m_logical(false);
}

static m_value evaluation_id(G_GNUC_UNUSED const m_call *call) {
    g_autofree char *id = g_uuid_string_random();
    return m_string(id);
}

const m_builtin m_function_builtins[] = {
    {"Function.From", "(functionType as type, function as function) as function", function_from},
    {"Function.Invoke", "(function as function, args as list) as any", function_invoke},
    {"Function.InvokeAfter", "(function as function, delay as duration) as any",
     function_invoke_after},
    {"Function.InvokeWithErrorContext", "(function as function, context as text) as any",
     .definition = "function()"},
    {"Function.IsDataSource", "(function as function) as logical", function_is_data_source},
    {"Function.ScalarVector",
     "(scalarFunctionType as type, vectorFunction as function) as function",
     .definition = "Function.From(scalarFunctionType, (row) => "
                   "List.Single(vectorFunction(#table(Record.FieldNames(Type.FunctionParameters("
                   "scalarFunctionType)), {row}))))"},
    {"Error.Record",
     "(reason as text, optional message as nullable text, optional detail as any, optional "
     "parameters as nullable list, optional errorCode as nullable text) as record",
     .definition =
         "[Reason = reason, Message = message, Detail = detail, Message.Format = if parameters = "
         "null then null else message, Message.Parameters = parameters, ErrorCode = errorCode]"},
    // A constant is made once for a session. Like a keyword's, its name is left out of #shared.
    {"#evaluation", .evaluate = evaluation_id},
    {"Diagnostics.ActivityId", "() as nullable text", .definition = "#\"#evaluation\""},
    {"Diagnostics.CorrelationId", "() as nullable text", .definition = "#\"#evaluation\""},
    // Tracing is off, as it is in a refresh.
    {"Diagnostics.Trace",
     "(traceLevel as number, message as anynonnull, value as any, optional delayed as nullable "
     "logical) as any",
     .definition = "if delayed = true then value() else value"},
    {"TraceLevel.Critical", .variant = 1},
    {"TraceLevel.Error", .variant = 2},
    {"TraceLevel.Warning", .variant = 4},
    {"TraceLevel.Information", .variant = 8},
    {"TraceLevel.Verbose", .variant = 16},
    {NULL},
};
