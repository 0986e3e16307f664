// The pipeline expression language. Safe from any thread.
#pragma once
#include "base/arena.h"
#include "base/json.h"
#include "base/task.h"

enum {
    EXPR_DEEPEST_NESTING = 200,  // Of calls and brackets in one expression.
    EXPR_LONGEST_RANGE = 100000, // As on the service.
    EXPR_MOST_MEGABYTES = 128,   // Of all the values that one evaluation builds.
};

// What pipeline(), variables('x'), activity('x'), item(), dataset() and the like mean in one place.
typedef struct expr_scope expr_scope;
struct expr_scope {
    // `accessor` is the function's name as the docs spell it; `argument` is its text, or NULL.
    // Sets *known if this scope has the accessor; if not, the parent is asked. *out is borrowed
    // and must stay unchanged until the evaluation ends, unless *owned is set too.
    weft_status (*lookup)(const expr_scope *scope, const char *accessor, const char *argument,
                          bool *known, json_object **out, bool *owned, weft_error *err);
    void *data;
    const expr_scope *parent;
    const weft_task *task; // For the clock.
};

// A scope that adds one accessor with no argument, such as dataset() or item(). Borrows all three.
typedef struct {
    expr_scope scope;
    const char *accessor;
    const json_object *value;
} expr_binding;
void expr_bind(expr_binding *binding, const expr_scope *parent, const char *accessor,
               const json_object *value);

// Evaluates a string of a definition: plain text, "@expression" or text with "@{...}" in it.
// The caller owns *out. What is computed from a secret (see json_mark_secret) is secret too.
MUST_USE weft_status expr_evaluate(const char *text, const expr_scope *scope, json_object **out,
                                   weft_error *err);
// A copy of part of a definition with each string and each {"type": "Expression"} evaluated.
MUST_USE weft_status expr_resolve(const json_object *definition, const expr_scope *scope,
                                  json_object **out, weft_error *err);
// Whether expr_resolve could change this one value. It does not look inside containers.
bool expr_is_dynamic(const json_object *value);

// A value as string() and "@{...}" give it. The caller frees it.
char *expr_to_text(const json_object *value);

// The values of the `declared` parameters: from `given`, else their defaults, else null, each
// converted to its declared type. Given names that are not declared are left out.
MUST_USE weft_status expr_bind_parameters(const json_object *declared, const json_object *given,
                                          json_object **out, weft_error *err);
// The same for variables, which without a default are '', 0, false or [].
MUST_USE weft_status expr_bind_variables(const json_object *declared, json_object **out,
                                         weft_error *err);
// A copy of a value in a declared type such as "int" or "Array"; text is parsed. Null stays null.
MUST_USE weft_status expr_convert(const json_object *value, const char *type, json_object **out,
                                  weft_error *err);

// The kinds of value that an argument may have, as bits.
enum {
    EXPR_NULL = 1 << json_type_null,
    EXPR_BOOLEAN = 1 << json_type_boolean,
    EXPR_FLOAT = 1 << json_type_double,
    EXPR_INTEGER = 1 << json_type_int,
    EXPR_OBJECT = 1 << json_type_object,
    EXPR_ARRAY = 1 << json_type_array,
    EXPR_STRING = 1 << json_type_string,
    EXPR_NUMBER = EXPR_INTEGER | EXPR_FLOAT,
    EXPR_ANY = EXPR_NULL | EXPR_BOOLEAN | EXPR_NUMBER | EXPR_OBJECT | EXPR_ARRAY | EXPR_STRING,
};

typedef enum {
    EXPR_REPEATS = 1 << 0, // The last argument may be given any number of times.
    EXPR_LAZY = 1 << 1,    // It evaluates only the arguments that it needs.
    EXPR_SHALLOW = 1 << 2, // It counts or moves a container's items, but does not look into them.
} expr_trait;

typedef struct expr_call expr_call;

// One function. Parsing, argument checks and the reference all read this row.
typedef struct {
    const char *name;
    const char *signature;
    int fewest_arguments;
    uint8_t kinds[4];                                          // Of each argument that it can take.
    weft_status (*evaluate)(expr_call *call, weft_error *err); // NULL: an expr_scope answers.
    const char *summary;
    expr_trait traits;
} expr_function;

// The kinds that the argument at an index may have.
unsigned expr_argument_kinds(const expr_function *function, int index);

typedef struct {
    const char *title;
    const expr_function *functions; // Ends with a row without a name.
} expr_group;
// Ends with a row without a title.
extern const expr_group expr_groups[];

typedef enum {
    EXPR_NODE_TEMPLATE, // Text with "@{...}" in it: its children, joined.
    EXPR_NODE_STRING,
    EXPR_NODE_CONSTANT, // A number, true, false or null.
    EXPR_NODE_CALL,     // The children are the arguments.
    EXPR_NODE_MEMBER,   // The children are a container and a key, as in a.b or a[0].
} expr_node_kind;

typedef struct expr_node expr_node;
struct expr_node {
    expr_node_kind kind;
    size_t position; // In bytes, from the start of the text.
    expr_node *children;
    expr_node *next;
    const expr_function *function; // Of a call.
    const char *text;              // Of a string.
    bool optional;                 // A member read with "?".
    json_type type;                // Of a constant, whose value is one of the next two.
    int64_t integer;
    double real;
};

// The tree of a definition's string. Fails with WEFT_SYNTAX, with WEFT_UNSUPPORTED for an unknown
// function, with WEFT_INVALID for a wrong number of arguments, or with WEFT_LIMIT.
MUST_USE weft_status expr_parse(const char *text, arena *memory, const expr_node **out,
                                weft_error *err);
