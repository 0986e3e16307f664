// The syntax of mapping data flows: whole scripts, function libraries and single expressions.
// A tree lies in the arena that it was parsed into, and never changes.
#pragma once
#include "base/arena.h"
#include "base/schema.h"

enum { SCRIPT_DEEPEST_NESTING = 500, SCRIPT_MOST_BYTES = 16 << 20 };

typedef enum {
    SCRIPT_NULL,      // null, with or without brackets.
    SCRIPT_BOOLEAN,   // `text` is "true" or "false".
    SCRIPT_NUMBER,    // `text` is its sign and decimal digits, without a suffix; and `type`.
    SCRIPT_STRING,    // `text`, with escapes resolved. Interpolation becomes a call.
    SCRIPT_NAME,      // `text` or {text}, after `stream`@ if there is one.
    SCRIPT_PARAMETER, // $text
    SCRIPT_MATCHED,   // `text` is "$" for $$, or the digits of $0, $1...
    SCRIPT_VARIABLE,  // #text
    SCRIPT_LOCAL_USE, // :text
    // text(children), or stream#text(children) on a cache. Words such as mapColumn and each are
    // calls, and so are operators, by their function's name: `a == b` is equals(a, b), `a === b`
    // too; `a && b` is and(a, b), `!a` is not(a), and `a[b]` is at(a, b).
    SCRIPT_CALL,
    SCRIPT_MEMBER, // children[0].text
    SCRIPT_ARRAY,  // [children]
    SCRIPT_MAP,    // [children[0] -> children[1], ...]
    SCRIPT_STRUCT, // @(children), which are assignments, columns or each(...).
    // The rest stand only among arguments.
    SCRIPT_OPTION,     // text: children[0]
    SCRIPT_ASSIGNMENT, // children[0] = children[1]. The left is a name, or computes one.
    SCRIPT_LOCAL,      // text := children[0]
    // text as type 'format'. The children declare the members of a structure, or of an array's.
    SCRIPT_DECLARATION,
    SCRIPT_TYPED, // children[0] ? type, where children[1] is a declaration without a name.
} script_kind;

typedef struct script_node script_node;
struct script_node {
    script_kind kind;
    int line; // Both from 1, in the text that was parsed.
    int column;
    const char *text;
    size_t length;      // Of a string, which may hold NUL.
    const char *stream; // May be NULL.
    // Has the declaration's name. `timestamp` is TYPE_TIMESTAMP, and `any` is TYPE_NULL.
    const data_field *type;
    const char *format; // May be NULL.
    size_t count;
    const script_node **children;
    int depth; // Of the tree below, this node included.
};

// name, or name@output for one output of a split or a flowlet.
typedef struct {
    const char *name;
    const char *output; // May be NULL.
    int line;
    int column;
} script_stream;

// inputs keyword(arguments) ~> name@(outputs)
typedef struct {
    const char *name;
    const script_node *call; // Its `text` is the keyword, and its children are the arguments.
    size_t input_count;
    const script_stream *inputs;
    size_t output_count;
    const char *const *outputs;
} script_step;

typedef struct {
    const script_node *declaration;
    const script_node *value; // The default; may be NULL.
} script_parameter;

// name(types) as type = body. The body calls its arguments i1, i2...
typedef struct {
    const script_node *declaration; // The function's name and the type of its result.
    size_t count;
    const script_node **arguments; // Declarations.
    const script_node *body;
} script_function;

typedef struct {
    size_t parameter_count;
    const script_parameter *parameters;
    size_t function_count; // A library has only these.
    const script_function *functions;
    size_t step_count;
    const script_step *steps;
} flow_script;

// Each fails with WEFT_SYNTAX or WEFT_LIMIT, and a line and column but no file.
MUST_USE weft_status script_parse(const char *text, arena *memory, flow_script *out,
                                  weft_error *err);
MUST_USE weft_status script_parse_expression(const char *text, arena *memory,
                                             const script_node **out, weft_error *err);

// Whether `node`, which may be NULL, is a call of `name`, in any case.
bool script_is_call(const script_node *node, const char *name);
// Among a call's arguments: the value of the option `name`, and the first call of `name`. Or NULL.
const script_node *script_option(const script_node *call, const char *name);
const script_node *script_clause(const script_node *call, const char *name);

// A type as scripts write it: "integer", "decimal(10,2)", "string[]". The caller frees it.
char *script_type_text(const data_field *type);

// Like error_set, at a node's line and column.
#define script_error(err, code, node, ...)                                                         \
    (error_describe((err), (code), __VA_ARGS__),                                                   \
     error_at((err), NULL, (node)->line, (node)->column), (weft_status)(code))
