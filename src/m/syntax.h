// M's syntax tree, and the steps from text to a value: parse, resolve, evaluate.
#pragma once
#include "m/session.h"

typedef struct {
    const char *file; // For errors. NULL for the library's own definitions, which have no place.
    const char *text;
} m_document_text;

typedef enum {
    NODE_CONSTANT, // `value`.
    NODE_NAME,     // `value` is the name, and `flag` is @. Resolving makes it one of the next two.
    NODE_LOCAL,    // `depth` frames out, at `slot`.
    NODE_GLOBAL,   // Of the library.
    NODE_UNKNOWN,  // A name that nothing defines; `flag` if the library may stand in for it.
    NODE_SECTION_ACCESS, // Two constants: Section!Member.
    NODE_LIST,           // Its items.
    NODE_RANGE,          // Two bounds. Only in a list.
    NODE_RECORD,         // `names`, and a child for each.
    NODE_LET,            // The same, and then the body.
    NODE_SECTION,        // The same as a record; `value` is its name. See also `attributes`.
    NODE_FUNCTION, // `names`; `value` is its type; the body. `flag`: its frame can outlive a call.
    NODE_INVOKE,   // The function, then the arguments.
    NODE_FIELD,    // The target; `value` is the name; `flag` is ?.
    NODE_PROJECTION, // The target; `names`; `flag` is ?.
    NODE_ITEM,       // The target and the selector; `flag` is ?.
    NODE_OPERATOR,   // `operation`, and two operands.
    NODE_AND,
    NODE_OR,
    NODE_COALESCE,
    NODE_NOT,
    NODE_NEGATE,
    NODE_PLUS,
    NODE_IS, // The operand; `value` is the type.
    NODE_AS,
    NODE_IF,
    NODE_ERROR,
    NODE_TRY, // The body, then perhaps a handler; `flag` if that is a `catch` function.
    NODE_NULLABLE_TYPE,
    NODE_LIST_TYPE,
    NODE_RECORD_TYPE,   // `names`, `optional` and their types; `flag` if open.
    NODE_TABLE_TYPE,    // The type of its rows.
    NODE_FUNCTION_TYPE, // `names`, `optional` and their types, and then the result's.
} m_node_kind;

struct m_node {
    m_node_kind kind;
    m_operator operation;
    bool flag;
    uint32_t depth;
    uint32_t slot; // A NODE_FIELD keeps here, and in `names`, where it last found its field.
    size_t count;
    m_node **children;
    const m_names *names;
    const bool *optional;
    m_value value;
    m_value global; // What a NODE_GLOBAL was found to be.
    // Of a section: each member's record of attributes, then its own; NULL where there is none.
    m_node **attributes;
    const m_document_text *source;
    size_t offset;
    const m_text *query; // The section member, and the outermost `let` step, that it lies in.
    const m_text *step;
};

// The values of one let, record, section or call.
struct m_frame {
    m_frame *parent;
    m_value *slots; // Raw.
};

// Parses an expression or a section document, and sets *out. Gives null, or an error whose reason
// is Expression.SyntaxError. `file` and `text` are copied.
m_value m_parse(m_session *m, const char *file, const char *text, m_node **out);
// Parses "(a as text, optional b) as number" into a function type.
m_value m_parse_signature(m_session *m, const char *signature);
// Ties each name to its place. `outer`, which may be NULL, names the slots of the frame that the
// tree will be evaluated in. Without `with_library`, only the keywords such as #date are known.
m_value m_resolve(m_session *m, m_node *tree, const m_names *outer, bool with_library);
// Whether its children are evaluated in a frame of its own.
bool m_opens_scope(const m_node *node);
// Never a thunk. A section gives a record of its members.
m_value m_evaluate(m_session *m, const m_node *node, m_frame *frame);
// A raw value for a node.
m_value m_delay_node(const m_node *node, m_frame *frame);
// All three steps, in the library and the fields of `environment`, a record or null.
m_value m_evaluate_text(m_session *m, const char *file, const char *text, m_value environment);
// Both count from 1.
void m_locate(const m_node *node, int64_t *line, int64_t *column);

// For the evaluator's own files.
m_value m_access_field(m_session *m, const m_node *node, m_value target);
m_value m_access_projection(m_session *m, const m_node *node, m_value target);
m_value m_access_item(m_session *m, const m_node *node, m_value target, m_value selector);
m_value m_evaluate_list(m_session *m, const m_node *node, m_frame *frame);
m_value m_evaluate_type(m_session *m, const m_node *node, m_frame *frame);
m_value m_operate_unary(m_node_kind kind, m_value operand);
m_value m_closure(const m_node *lambda, m_frame *frame);
