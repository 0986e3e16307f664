// Walks a tree. Values are borrowed until the end, so reading one field of a large output costs
// nothing, and only the final value is copied.
#include "expr/function.h"

#include <math.h>
#include <string.h>

enum { FEW_ARGUMENTS = 8, MOST_NAMES_LISTED = 20 };

static weft_status evaluate(expr_evaluation *evaluation, const expr_node *node, json_object **out,
                            weft_error *err);

static json_object *keep(expr_evaluation *evaluation, json_object *value) {
    g_ptr_array_add(evaluation->made, value);
    return value;
}

weft_status expr_return(expr_call *call, json_object *value) {
    if (call->secret) {
        json_mark_secret(value);
    }
    call->result = keep(call->evaluation, value);
    return WEFT_OK;
}

static const expr_node *argument_node(const expr_call *call, int index) {
    const expr_node *node = call->node->children;
    for (; index > 0; index--) {
        node = node->next;
    }
    return node;
}

weft_status expr_refuse(expr_call *call, int index, const char *wanted, weft_error *err) {
    g_autofree char *actual = expr_describe(call->arguments[index]);
    call->fault = argument_node(call, index);
    return error_set(err, WEFT_TYPE, "%s needs %s, but argument %d is %s",
                     call->node->function->name, wanted, index + 1, actual);
}

static weft_status refuse_kind(expr_call *call, int index, unsigned kinds, weft_error *err) {
    static const struct {
        unsigned kinds;
        const char *name;
    } names[] = {
        {EXPR_STRING, "a string"},   {EXPR_NUMBER, "a number"}, {EXPR_INTEGER, "an integer"},
        {EXPR_BOOLEAN, "a boolean"}, {EXPR_ARRAY, "an array"},  {EXPR_OBJECT, "an object"},
    };
    g_autoptr(GString) wanted = g_string_new(NULL);
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if ((kinds & names[i].kinds) == names[i].kinds) {
            g_string_append_printf(wanted, "%s%s", wanted->len ? " or " : "", names[i].name);
            kinds &= ~names[i].kinds;
        }
    }
    return expr_refuse(call, index, wanted->str, err);
}

static bool is_whole_float(json_object *value) {
    double number = json_object_get_double(value);
    return expr_has_kind(value, EXPR_FLOAT) && number == trunc(number) && fabs(number) < 0x1p63;
}

static weft_status evaluate_argument(expr_call *call, int index, const expr_node *node,
                                     weft_error *err) {
    weft_status status = evaluate(call->evaluation, node, &call->arguments[index], err);
    if (status != WEFT_OK) {
        call->fault = NULL;
        return status;
    }
    const expr_function *function = call->node->function;
    json_object *value = call->arguments[index];
    unsigned kinds = expr_argument_kinds(function, index);
    if (!expr_has_kind(value, kinds) && !(kinds == EXPR_INTEGER && is_whole_float(value))) {
        return refuse_kind(call, index, kinds, err);
    }
    call->secret |=
        function->traits & EXPR_SHALLOW ? json_is_secret(value) : expr_holds_secret(value);
    return WEFT_OK;
}

weft_status expr_force(expr_call *call, int index, weft_error *err) {
    return evaluate_argument(call, index, argument_node(call, index), err);
}

static weft_status ask_scope(expr_call *call, weft_error *err) {
    const char *accessor = call->node->function->name;
    const char *argument = expr_string_argument(call, 0, NULL);
    for (const expr_scope *scope = call->evaluation->scope; scope; scope = scope->parent) {
        bool known = false;
        bool owned = false;
        if (scope->lookup) {
            TRY(scope->lookup(scope, accessor, argument, &known, &call->result, &owned, err));
        }
        if (owned) {
            keep(call->evaluation, call->result);
        }
        if (known) {
            return WEFT_OK;
        }
    }
    return error_set(err, WEFT_INVALID, "%s() has no value here", accessor);
}

static weft_status apply(expr_call *call, weft_error *err) {
    const expr_function *function = call->node->function;
    if (!(function->traits & EXPR_LAZY)) {
        int index = 0;
        for (const expr_node *node = call->node->children; node; node = node->next) {
            TRY(evaluate_argument(call, index++, node, err));
        }
    }
    return function->evaluate ? function->evaluate(call, err) : ask_scope(call, err);
}

static weft_status join_template(expr_call *call, weft_error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (const expr_node *part = call->node->children; part; part = part->next) {
        if (part->kind == EXPR_NODE_STRING) {
            g_string_append(text, part->text);
            continue;
        }
        json_object *value = NULL;
        call->fault = NULL;
        TRY(evaluate(call->evaluation, part, &value, err));
        call->fault = part;
        call->secret |= expr_holds_secret(value);
        TRY(expr_append_text(call, text, value, err));
    }
    return expr_return(call, json_object_new_string_len(text->str, (int)text->len));
}

static weft_status refuse_name(json_object *container, const char *name, weft_error *err) {
    if (!expr_has_kind(container, EXPR_OBJECT)) {
        g_autofree char *actual = expr_describe(container);
        return error_set(err, WEFT_TYPE, "cannot read the property '%s' of %s", name, actual);
    }
    g_autoptr(GString) names = g_string_new(NULL);
    int count = 0;
    JSON_EACH_MEMBER (member, container) {
        if (count++ < MOST_NAMES_LISTED) {
            g_string_append_printf(names, "%s%s", count > 1 ? ", " : "", JSON_NAME(member));
        }
    }
    g_string_append(names, count > MOST_NAMES_LISTED ? ", ..." : "");
    const char *listed = json_is_secret(container) ? "a secure value" : names->str;
    return error_set(err, WEFT_NOT_FOUND, "there is no property '%s' (%s %s)", name,
                     json_is_secret(container) ? "in" : "the object has", count ? listed : "none");
}

static weft_status select_name(expr_call *call, json_object *container, const char *name,
                               weft_error *err) {
    if (json_find(container, name, &call->result)) {
        return WEFT_OK;
    }
    // The service holds a SecureString as {type, value}, and pipelines reach into that.
    if (json_is_secret(container) && expr_has_kind(container, EXPR_STRING) &&
        g_ascii_strcasecmp(name, "value") == 0) {
        call->result = container;
        return WEFT_OK;
    }
    bool forgiven = call->node->optional && expr_has_kind(container, EXPR_OBJECT | EXPR_NULL);
    return forgiven ? WEFT_OK : refuse_name(container, name, err);
}

static weft_status select_index(expr_call *call, json_object *container, json_object *key,
                                weft_error *err) {
    int64_t index = json_object_get_int64(key);
    bool indexable = expr_has_kind(key, EXPR_INTEGER) && expr_has_kind(container, EXPR_ARRAY);
    if (indexable && index >= 0 && (size_t)index < json_count(container)) {
        call->result = json_object_array_get_idx(container, (size_t)index);
        return WEFT_OK;
    }
    if (call->node->optional && (indexable || !container)) {
        return WEFT_OK;
    }
    g_autofree char *position = expr_describe(key);
    g_autofree char *actual = expr_describe(container);
    return error_set(err, indexable ? WEFT_NOT_FOUND : WEFT_TYPE, "%s is %s of %s", position,
                     indexable ? "outside the bounds" : "not an index", actual);
}

static weft_status select_member(expr_call *call, weft_error *err) {
    const expr_node *key_node = call->node->children->next;
    json_object *container = NULL;
    json_object *key = NULL;
    call->fault = NULL;
    TRY(evaluate(call->evaluation, call->node->children, &container, err));
    if (key_node->kind != EXPR_NODE_STRING) {
        TRY(evaluate(call->evaluation, key_node, &key, err));
    }
    call->fault = key_node;
    const char *name =
        key_node->kind == EXPR_NODE_STRING ? key_node->text : expr_text_of(key).bytes;
    return name ? select_name(call, container, name, err) : select_index(call, container, key, err);
}

static json_object *new_literal(const expr_node *node) {
    switch (node->type) {
    case json_type_boolean:
        return json_object_new_boolean(node->integer != 0);
    case json_type_int:
        return json_object_new_int64(node->integer);
    case json_type_double:
        return json_object_new_double(node->real);
    default:
        return node->kind == EXPR_NODE_STRING ? json_object_new_string(node->text) : NULL;
    }
}

static weft_status evaluate(expr_evaluation *evaluation, const expr_node *node, json_object **out,
                            weft_error *err) {
    expr_call call = {.evaluation = evaluation, .node = node, .fault = node};
    for (const expr_node *child = node->children; child; child = child->next) {
        call.count++;
    }
    json_object *few[FEW_ARGUMENTS] = {0};
    g_autofree json_object **many =
        call.count > FEW_ARGUMENTS ? g_new0(json_object *, call.count) : NULL;
    call.arguments = many ? many : few;
    weft_status status = WEFT_OK;
    switch (node->kind) {
    case EXPR_NODE_TEMPLATE:
        status = join_template(&call, err);
        break;
    case EXPR_NODE_CALL:
        status = apply(&call, err);
        break;
    case EXPR_NODE_MEMBER:
        status = select_member(&call, err);
        break;
    default:
        expr_return(&call, new_literal(node));
    }
    *out = call.result;
    if (status != WEFT_OK && call.fault) {
        return expr_locate(err, evaluation->text, call.fault->position);
    }
    return status;
}

static bool is_dynamic_text(const char *text) {
    return text[0] == '@' || strstr(text, "@{");
}

static void release(void *value) {
    json_object_put(value);
}

weft_status expr_evaluate(const char *text, const expr_scope *scope, json_object **out,
                          weft_error *err) {
    *out = NULL;
    g_auto(arena) memory = {0};
    const expr_node *root = NULL;
    TRY(expr_parse(text, &memory, &root, err));
    g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(release);
    expr_evaluation evaluation = {.text = text, .scope = scope, .made = made};
    json_object *value = NULL;
    TRY(evaluate(&evaluation, root, &value, err));
    bool ours = made->len > 0 && made->pdata[made->len - 1] == value;
    *out = ours ? g_ptr_array_steal_index(made, made->len - 1) : json_copy(value);
    return WEFT_OK;
}

// Whether a value is {"type": TYPE, "value": ...}.
static bool is_wrapped(const json_object *value, const char *type) {
    json_object *inner = NULL;
    return expr_has_kind(value, EXPR_OBJECT) && json_object_object_length(value) == 2 &&
           g_ascii_strcasecmp(json_text(value, "type", ""), type) == 0 &&
           json_find(value, "value", &inner);
}

bool expr_is_dynamic(const json_object *value) {
    const char *text = expr_text_of(value).bytes;
    return text ? is_dynamic_text(text) : is_wrapped(value, "Expression");
}

weft_status expr_resolve(const json_object *definition, const expr_scope *scope, json_object **out,
                         weft_error *err) {
    *out = NULL;
    if (expr_is_dynamic(definition)) {
        const char *text = expr_text_of(definition).bytes;
        return text ? expr_evaluate(text, scope, out, err)
                    : expr_resolve(json_member(definition, "value"), scope, out, err);
    }
    if (!expr_has_kind(definition, EXPR_ARRAY | EXPR_OBJECT)) {
        *out = json_copy(definition);
        return WEFT_OK;
    }
    g_autoptr(json_object) copy = expr_has_kind(definition, EXPR_ARRAY)
                                      ? json_object_new_array_ext((int)json_count(definition) + 1)
                                      : json_object_new_object();
    json_object *resolved = NULL;
    JSON_EACH_ITEM (item, definition) {
        TRY(expr_resolve(item, scope, &resolved, err));
        json_object_array_add(copy, resolved);
    }
    JSON_EACH_MEMBER (member, definition) {
        TRY(expr_resolve(JSON_VALUE(member), scope, &resolved, err));
        json_set(copy, JSON_NAME(member), resolved);
    }
    if (is_wrapped(copy, "SecureString")) {
        json_mark_secret(json_member(copy, "value"));
    }
    *out = g_steal_pointer(&copy);
    return WEFT_OK;
}

static weft_status look_up_binding(const expr_scope *scope, const char *accessor,
                                   G_GNUC_UNUSED const char *argument, bool *known,
                                   json_object **out, G_GNUC_UNUSED bool *owned,
                                   G_GNUC_UNUSED weft_error *err) {
    const expr_binding *binding = scope->data;
    *known = strcmp(accessor, binding->accessor) == 0;
    *out = *known ? (json_object *)binding->value : NULL;
    return WEFT_OK;
}

void expr_bind(expr_binding *binding, const expr_scope *parent, const char *accessor,
               const json_object *value) {
    *binding = (expr_binding){
        .scope = {look_up_binding, binding, parent, parent ? parent->task : NULL},
        .accessor = accessor,
        .value = value,
    };
}
