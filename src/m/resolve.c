// Ties each name to a slot of a frame, or to the library.
#include "m/library.h"
#include "m/syntax.h"

// A chain such as a + b + c is as deep as it is long. The session's spare stack must hold one tree.
enum { DEEPEST_TREE = 20000 };

typedef struct name_scope name_scope;
struct name_scope {
    const name_scope *parent;
    const m_names *names;
    int hidden;       // The member being defined, which sees its own name only after @; or -1.
    m_node *function; // The function whose parameters these are, or NULL.
};

static void resolve_name(m_node *node, const name_scope *scope, bool with_library) {
    for (node->depth = 0; scope; scope = scope->parent, node->depth++) {
        int slot = m_names_find(scope->names, node->value.text);
        if (slot >= 0 && (slot != scope->hidden || node->flag)) {
            node->kind = NODE_LOCAL;
            node->slot = (uint32_t)slot;
            return;
        }
    }
    const char *name = node->value.text->bytes;
    node->kind = (with_library || *name == '#') && m_library_has(name) ? NODE_GLOBAL : NODE_UNKNOWN;
    node->flag = with_library;
}

bool m_opens_scope(const m_node *node) {
    return node->kind == NODE_RECORD || node->kind == NODE_LET || node->kind == NODE_SECTION ||
           node->kind == NODE_FUNCTION;
}

static m_value resolve(m_session *m, m_node *node, const name_scope *scope, bool with_library,
                       int depth) {
    M_CHECK(m_poll(m));
    if (depth > DEEPEST_TREE) {
        return m_placed(
            m_fail_with("Expression.SyntaxError", M_NULL_VALUE,
                        "The expression is more than %d levels deep, which is weft's limit.",
                        DEEPEST_TREE),
            node);
    }
    if (node->kind == NODE_NAME) {
        resolve_name(node, scope, with_library);
    } else if (node->kind == NODE_SECTION_ACCESS && !with_library) {
        node->kind = NODE_UNKNOWN;
        node->flag = false;
    }
    // What is evaluated later holds on to the frame, which then cannot lie on the stack.
    if ((m_opens_scope(node) || node->kind == NODE_LIST) && scope && scope->function) {
        scope->function->flag = true;
    }
    name_scope inner = {scope, node->names, -1, node->kind == NODE_FUNCTION ? node : NULL};
    for (size_t i = 0; i < node->count; i++) {
        inner.hidden = node->kind == NODE_RECORD || node->kind == NODE_LET ? (int)i : -1;
        M_CHECK(resolve(m, node->children[i], m_opens_scope(node) ? &inner : scope, with_library,
                        depth + 1));
    }
    for (size_t i = 0; node->attributes && i <= node->count; i++) {
        M_CHECK(node->attributes[i] ? resolve(m, node->attributes[i], NULL, with_library, depth + 1)
                                    : M_NULL_VALUE);
    }
    return M_NULL_VALUE;
}

m_value m_resolve(m_session *m, m_node *tree, const m_names *outer, bool with_library) {
    return resolve(m, tree, outer ? &(name_scope){NULL, outer, -1} : NULL, with_library, 0);
}
