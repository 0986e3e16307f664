// The pipeline expression language. Safe from any thread.
#pragma once
#include "base/json.h"
#include "base/task.h"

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

// The values of the `declared` parameters (or variables): from `given`, else their defaults, each
// converted to its declared type. Given names that are not declared are left out.
MUST_USE weft_status expr_bind_parameters(const json_object *declared, const json_object *given,
                                          json_object **out, weft_error *err);
