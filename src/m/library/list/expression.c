// Expression functions: between values, M source and syntax trees.
#include "m/library/list/tables.h"
#include "m/syntax.h"

#include <string.h>

static m_value expression_evaluate(const m_call *call) {
    m_value empty = m_record_of(m_names_of(NULL, 0, NULL), NULL);
    m_value given = call->arguments[1].kind == M_RECORD ? call->arguments[1] : empty;
    const m_record *environment = given.record;
    if (strstr(call->arguments[0].text->bytes, "#s")) { // These two would show all that is outside.
        environment =
            m_record_merge(environment,
                           M_RECORD_OF(M_NAMES("#shared", "#sections"), given, empty).record)
                .record;
    }
    m_node *tree = NULL;
    M_CHECK(m_parse(call->m, NULL, call->arguments[0].text->bytes, &tree));
    M_CHECK(m_resolve(call->m, tree, environment->names, false));
    return m_evaluate(call->m, tree, M_COPY(m_frame, NULL, environment->values));
}

static m_value expression_constant(const m_call *call) {
    m_value value = call->arguments[0];
    if (value.kind > M_BINARY && value.kind != M_TYPE) {
        return m_fail_with("Expression.Error", value,
                           "We cannot convert a value of type %s to a constant.",
                           m_kind_title(value.kind));
    }
    g_autoptr(GString) out = g_string_new(NULL);
    M_CHECK(m_write_source(call->m, out, value));
    return m_text_of(out->str, out->len);
}

static m_value expression_identifier(const m_call *call) {
    g_autoptr(GString) out = g_string_new(NULL);
    m_write_name(out, call->arguments[0].text);
    return m_text_of(out->str, out->len);
}

// The names that a tree gives to operators.
static const char *const operations[] = {
    [M_ADD] = "Add",
    [M_SUBTRACT] = "Subtract",
    [M_MULTIPLY] = "Multiply",
    [M_DIVIDE] = "Divide",
    [M_COMBINE] = "Concatenate",
    [M_EQUAL] = "Equals",
    [M_NOT_EQUAL] = "NotEquals",
    [M_LESS] = "LessThan",
    [M_LESS_OR_EQUAL] = "LessThanOrEquals",
    [M_GREATER] = "GreaterThan",
    [M_GREATER_OR_EQUAL] = "GreaterThanOrEquals",
    [M_META] = "MetadataAdd",
};
static const char *const connectives[] = {
    [NODE_AND] = "And", [NODE_OR] = "Or",           [NODE_COALESCE] = "Coalesce",
    [NODE_NOT] = "Not", [NODE_NEGATE] = "Negative", [NODE_PLUS] = "Positive",
};

// Whether a node that lies `depth` frames inside a function's own reads its parameter.
static bool reads_parameter(const m_node *node, uint32_t depth) {
    bool opens_frame =
        node->kind == NODE_RECORD || node->kind == NODE_LET || node->kind == NODE_FUNCTION;
    bool reads = node->kind == NODE_LOCAL && node->depth == depth;
    for (size_t i = 0; i < node->count && !reads; i++) {
        reads = reads_parameter(node->children[i], depth + opens_frame);
    }
    return reads;
}

#define TREE(kind, names, ...) M_RECORD_OF(names, m_string(kind), __VA_ARGS__)

static m_value tree_of(m_session *m, const m_node *node, m_frame *frame) {
    M_CHECK(m_poll(m));
    if (!reads_parameter(node, 0)) {
        M_LET(value, m_evaluate(m, node, frame));
        return TREE("Constant", M_NAMES("Kind", "Value"), value);
    }
    m_value *parts = M_NEW(m_value, node->count);
    for (size_t i = 0; i < node->count && node->kind >= NODE_INVOKE; i++) {
        M_CHECK(parts[i] = tree_of(m, node->children[i], frame));
    }
    switch (node->kind) {
    case NODE_LOCAL:
        return m_library(m, "RowExpression.Row");
    case NODE_FIELD:
        return TREE("FieldAccess", M_NAMES("Kind", "Expression", "MemberName"), parts[0],
                    node->value);
    case NODE_INVOKE:
        return TREE("Invocation", M_NAMES("Kind", "Function", "Arguments"), parts[0],
                    m_list_of((m_vector){parts + 1, node->count - 1}));
    case NODE_IF:
        return TREE("If", M_NAMES("Kind", "Condition", "TrueCase", "FalseCase"), parts[0], parts[1],
                    parts[2]);
    case NODE_OPERATOR:
    case NODE_AND:
    case NODE_OR:
    case NODE_COALESCE:
        return TREE("Binary", M_NAMES("Kind", "Operator", "Left", "Right"),
                    m_string(node->kind == NODE_OPERATOR ? operations[node->operation]
                                                         : connectives[node->kind]),
                    parts[0], parts[1]);
    case NODE_NOT:
    case NODE_NEGATE:
    case NODE_PLUS:
        return TREE("Unary", M_NAMES("Kind", "Operator", "Expression"),
                    m_string(connectives[node->kind]), parts[0]);
    default:
        return m_fail("The function's body cannot be written as a row expression.");
    }
}

static m_value row_expression_from(const m_call *call) {
    const m_function *function = call->arguments[0].function;
    if (!function->lambda || function->most != 1) {
        return m_fail("A row expression needs a function of one argument that is written in M.");
    }
    return tree_of(call->m, function->lambda->children[0],
                   M_COPY(m_frame, function->frame, M_NEW(m_value, 1)));
}

const m_builtin m_expression_builtins[] = {
    {"Expression.Constant", "(value as any) as text", expression_constant},
    {"Expression.Evaluate", "(document as text, optional environment as nullable record) as any",
     expression_evaluate},
    {"Expression.Identifier", "(name as text) as text", expression_identifier},
    {"ItemExpression.From", "(function as function) as record", row_expression_from},
    {"ItemExpression.Item", .definition = "RowExpression.Row"},
    {"RowExpression.Column", "(columnName as text) as record",
     .definition =
         "[Kind = \"FieldAccess\", Expression = RowExpression.Row, MemberName = columnName]"},
    {"RowExpression.From", "(function as function) as record", row_expression_from},
    {"RowExpression.Row", .definition = "[Kind = \"Parameter\"]"},
    {NULL},
};
