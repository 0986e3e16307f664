// Expression functions: between values and M source.
#include "m/library/list/tables.h"
#include "m/syntax.h"

static m_value expression_evaluate(const m_call *call) {
    const m_record *environment =
        call->arguments[1].kind == M_RECORD ? call->arguments[1].record : NULL;
    m_node *tree = NULL;
    M_CHECK(m_parse(call->m, NULL, call->arguments[0].text->bytes, &tree));
    M_CHECK(m_resolve(call->m, tree, environment ? environment->names : NULL, false));
    return m_evaluate(call->m, tree,
                      environment ? M_COPY(m_frame, NULL, environment->values) : NULL);
}

const m_builtin m_expression_builtins[] = {
    {"Expression.Evaluate", "(document as text, optional environment as nullable record) as any",
     expression_evaluate},
    {NULL},
};
