// Walks a resolved syntax tree.
#include "m/library.h"
#include "m/syntax.h"

enum { ARGUMENTS_ON_STACK = 8 };

static m_frame *frame_of_members(const m_node *node, m_frame *parent) {
    m_frame *frame = M_COPY(m_frame, parent, M_NEW(m_value, node->names->count));
    for (size_t i = 0; i < node->names->count; i++) {
        frame->slots[i] = m_delay_node(node->children[i], frame);
    }
    return frame;
}

static m_value evaluate_section(m_session *m, const m_node *node, m_frame *frame) {
    m_value members = m_record_of(node->names, frame_of_members(node, frame)->slots);
    if (m->sections.kind == M_NULL) {
        m->sections = M_RECORD_OF(m_names_of(&node->value, 1, NULL), members);
    }
    return members;
}

static m_value evaluate_section_access(m_session *m, const m_node *node) {
    M_LET(section, m_option(m, m->sections, node->children[0]->value.text->bytes));
    if (section.kind == M_NULL) {
        return m_fail("The section '%s' wasn't recognized.", node->children[0]->value.text->bytes);
    }
    return m_field(m, section, node->children[1]->value.text);
}

static m_value evaluate_global(m_session *m, const m_node *node) {
    const char *name = node->value.text->bytes;
    m_value value = node->kind == NODE_GLOBAL ? m_library(m, name)
                    : node->flag              ? m_library_fallback(m, name)
                                              : M_ABSENT_VALUE;
    if (value.kind == M_ABSENT) {
        return m_fail("The name '%s' wasn't recognized. Make sure it's spelled correctly.", name);
    }
    ((m_node *)node)->global = value;
    return value;
}

static m_value evaluate_invoke(m_session *m, const m_node *node, m_frame *frame) {
    M_LET(function, m_evaluate(m, node->children[0], frame));
    size_t count = node->count - 1;
    m_value on_stack[ARGUMENTS_ON_STACK];
    m_value *arguments = count <= ARGUMENTS_ON_STACK ? on_stack : M_NEW(m_value, count);
    for (size_t i = 0; i < count; i++) {
        M_CHECK(arguments[i] = m_evaluate(m, node->children[i + 1], frame));
    }
    m_value result = m_invoke(m, function, count ? arguments : NULL, count);
    if (result.kind == M_TABLE && !result.table->place && node->source->file) {
        result.table->place = node;
    }
    return result;
}

static m_value evaluate_truth(m_session *m, const m_node *node, m_frame *frame) {
    m_value value = m_evaluate(m, node, frame);
    return value.kind <= M_LOGICAL || value.kind == M_ERROR ? value
                                                            : m_fail_conversion(value, M_LOGICAL);
}

// Three-valued, and from left to right.
static m_value evaluate_connective(m_session *m, const m_node *node, m_frame *frame) {
    bool decisive = node->kind == NODE_OR;
    M_LET(left, evaluate_truth(m, node->children[0], frame));
    if (left.kind == M_LOGICAL && left.logical == decisive) {
        return m_logical(decisive);
    }
    M_LET(right, evaluate_truth(m, node->children[1], frame));
    if (right.kind == M_LOGICAL && right.logical == decisive) {
        return m_logical(decisive);
    }
    return left.kind == M_NULL || right.kind == M_NULL ? M_NULL_VALUE : m_logical(!decisive);
}

static m_value evaluate_try(m_session *m, const m_node *node, m_frame *frame) {
    m_value value = m_evaluate(m, node->children[0], frame);
    if (m_is_fatal(value) || (value.kind != M_ERROR && node->count == 2)) {
        return value;
    }
    if (node->count == 1) {
        return value.kind == M_ERROR
                   ? M_RECORD_OF(M_NAMES("HasError", "Error"), m_logical(true),
                                 m_error_record(value.error->record))
                   : M_RECORD_OF(M_NAMES("HasError", "Value"), m_logical(false), value);
    }
    M_LET(handler, m_evaluate(m, node->children[1], frame));
    if (!node->flag) {
        return handler;
    }
    m_value record = m_error_record(value.error->record);
    return m_invoke(m, handler, &record, handler.function->most);
}

// The nodes that evaluate their first child before anything else.
static m_value evaluate_with_operand(m_session *m, const m_node *node, m_frame *frame) {
    M_LET(operand, m_evaluate(m, node->children[0], frame));
    m_value second;
    switch (node->kind) {
    case NODE_OPERATOR:
        M_CHECK(second = m_evaluate(m, node->children[1], frame));
        return m_operate(m, node->operation, operand, second);
    case NODE_FIELD:
        if (operand.kind == M_RECORD && operand.record->names == node->names) {
            return m_force(m, operand.record->values[node->slot]);
        }
        return m_access_field(m, node, operand);
    case NODE_IF:
        if (operand.kind != M_LOGICAL) {
            return m_fail_conversion(operand, M_LOGICAL);
        }
        return m_evaluate(m, node->children[operand.logical ? 1 : 2], frame);
    case NODE_ITEM:
        M_CHECK(second = m_evaluate(m, node->children[1], frame));
        return m_access_item(m, node, operand, second);
    case NODE_PROJECTION:
        return m_access_projection(m, node, operand);
    case NODE_COALESCE:
        return operand.kind == M_NULL ? m_evaluate(m, node->children[1], frame) : operand;
    case NODE_IS:
        return m_logical(m_conforms(operand, node->value.type));
    case NODE_AS:
        return m_conforms(operand, node->value.type)
                   ? operand
                   : m_fail_conversion(operand, node->value.type->kind);
    case NODE_ERROR:
        return m_raise(m, operand);
    default:
        return m_operate_unary(node->kind, operand);
    }
}

static m_value evaluate_node(m_session *m, const m_node *node, m_frame *frame) {
    switch (node->kind) {
    case NODE_LOCAL:
        for (uint32_t depth = node->depth; depth > 0; depth--) {
            frame = frame->parent;
        }
        return m_force(m, frame->slots[node->slot]);
    case NODE_GLOBAL:
    case NODE_UNKNOWN:
        return node->global.kind != M_NULL ? node->global : evaluate_global(m, node);
    case NODE_INVOKE:
        return evaluate_invoke(m, node, frame);
    case NODE_AND:
    case NODE_OR:
        return evaluate_connective(m, node, frame);
    case NODE_LET:
        return m_evaluate(m, node->children[node->count - 1], frame_of_members(node, frame));
    case NODE_RECORD:
        return m_record_of(node->names, frame_of_members(node, frame)->slots);
    case NODE_LIST:
        return m_evaluate_list(m, node, frame);
    case NODE_FUNCTION:
        return m_closure(node, frame);
    case NODE_TRY:
        return evaluate_try(m, node, frame);
    case NODE_SECTION:
        return evaluate_section(m, node, frame);
    case NODE_SECTION_ACCESS:
        return evaluate_section_access(m, node);
    default:
        return node->kind >= NODE_NULLABLE_TYPE ? m_evaluate_type(m, node, frame)
                                                : evaluate_with_operand(m, node, frame);
    }
}

m_value m_evaluate(m_session *m, const m_node *node, m_frame *frame) {
    if (node->kind == NODE_CONSTANT) {
        return node->value;
    }
    m_value value = evaluate_node(m, node, frame);
    return G_UNLIKELY(value.kind == M_ERROR) && node->source->file ? m_placed(value, node) : value;
}

m_value m_evaluate_text(m_session *m, const char *file, const char *text, m_value environment) {
    m_node *tree = NULL;
    const m_record *outer = environment.kind == M_RECORD ? environment.record : NULL;
    M_CHECK(m_parse(m, file, text, &tree));
    M_CHECK(m_resolve(m, tree, outer ? outer->names : NULL, true));
    return m_evaluate(m, tree, outer ? M_COPY(m_frame, NULL, outer->values) : NULL);
}
