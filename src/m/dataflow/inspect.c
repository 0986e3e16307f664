// What `check` finds in a document.
#include "m/dataflow/document.h"

#include <string.h>

enum { MOST_STEPS_FOLLOWED = 1000, COST_OF_A_SEARCH = 50 };

typedef struct {
    m_finding_handler report;
    void *data;
    m_session *m;
    int budget; // Of the question in hand: names may refer to each other in a circle.
} inspection;

// The lets, records, sections and functions around a node, innermost first.
typedef struct tree_scope tree_scope;
struct tree_scope {
    const tree_scope *parent;
    const m_node *node;
};

static void say(const inspection *state, const m_node *place, m_finding finding) {
    int64_t column = 0;
    if (place) {
        m_locate(place, &finding.line, &column);
    }
    if (place && place->query) {
        finding.message = m_printf("in '%s': %s", place->query->bytes, finding.message).text->bytes;
    }
    state->report(state->data, &finding);
}

#define SAY(state, place, finding_kind, ...)                                                       \
    say((state), (place), (m_finding){(finding_kind), .message = m_printf(__VA_ARGS__).text->bytes})

// What a name stands for, and the scope of that; NULL for a function's parameter.
static const m_node *follow(const m_node *name, const tree_scope **scope) {
    for (uint32_t depth = name->depth; depth > 0; depth--) {
        *scope = (*scope)->parent;
    }
    return (*scope)->node->kind == NODE_FUNCTION ? NULL : (*scope)->node->children[name->slot];
}

// The value of literals, of names for them and of texts joined by &; else null. With `start`, a
// text is known as far as its first unknown part, and *start is set if there is one.
static m_value literal_of(inspection *state, const m_node *node, const tree_scope *scope,
                          bool *start) {
    bool is_operator = node && node->kind == NODE_OPERATOR;
    if (!node || state->budget-- < 0 || node->kind == NODE_CONSTANT) {
        return node && node->kind == NODE_CONSTANT ? node->value : M_NULL_VALUE;
    }
    if (node->kind == NODE_LOCAL) {
        const m_node *meant = follow(node, &scope);
        return literal_of(state, meant, scope, start);
    }
    if (node->kind == NODE_LET) {
        return literal_of(state, node->children[node->count - 1], &(tree_scope){scope, node},
                          start);
    }
    if (!is_operator || (node->operation != M_META && node->operation != M_COMBINE)) {
        return M_NULL_VALUE;
    }
    m_value left = literal_of(state, node->children[0], scope, start);
    if (node->operation == M_META || left.kind != M_TEXT || (start && *start)) {
        return left;
    }
    m_value right = literal_of(state, node->children[1], scope, start);
    if (right.kind != M_TEXT && start) {
        *start = true;
        return left;
    }
    return right.kind == M_TEXT ? m_text_join(left.text, right.text) : M_NULL_VALUE;
}

static bool is_call_of(const m_node *node, const char *name) {
    return node->kind == NODE_INVOKE && node->children[0]->kind == NODE_GLOBAL &&
           strcmp(node->children[0]->value.text->bytes, name) == 0;
}

static bool varies(inspection *state, const m_node *node, const tree_scope *scope);

typedef struct {
    const m_node *function;
    size_t parameter;
    size_t calls;
} call_search;

static bool names_function(const call_search *search, const m_node *node, const tree_scope *scope) {
    return node->kind == NODE_LOCAL && follow(node, &scope) == search->function;
}

// True too if the function is handed on, since its calls are then unknown.
static bool some_call_varies(inspection *state, call_search *search, const m_node *node,
                             const tree_scope *scope) {
    bool is_call = node->kind == NODE_INVOKE && names_function(search, node->children[0], scope);
    size_t argument = search->parameter + 1;
    search->calls += is_call;
    if (names_function(search, node, scope) ||
        (is_call && argument < node->count && varies(state, node->children[argument], scope))) {
        return true;
    }
    tree_scope inner = {scope, node};
    for (size_t i = is_call; i < node->count; i++) {
        if (some_call_varies(state, search, node->children[i],
                             m_opens_scope(node) ? &inner : scope)) {
            return true;
        }
    }
    return false;
}

static bool parameter_varies(inspection *state, const tree_scope *function, size_t parameter) {
    call_search search = {function->node, parameter};
    const tree_scope *holder = function->parent;
    state->budget -= COST_OF_A_SEARCH;
    return !holder || some_call_varies(state, &search, holder->node, holder->parent) ||
           search.calls == 0;
}

// Whether a value depends on a row or an item, on the clock or on a download.
static bool varies(inspection *state, const m_node *node, const tree_scope *scope) {
    if (state->budget-- < 0 || node->kind == NODE_FUNCTION) {
        return false;
    }
    if (node->kind == NODE_LOCAL) {
        const m_node *meant = follow(node, &scope);
        return meant ? varies(state, meant, scope) : parameter_varies(state, scope, node->slot);
    }
    if (node->kind == NODE_GLOBAL) {
        const char *name = node->value.text->bytes;
        return g_str_has_suffix(name, ".Contents") || g_str_has_suffix(name, "Now");
    }
    tree_scope inner = {scope, node};
    for (size_t i = node->kind == NODE_LET ? node->count - 1 : 0; i < node->count; i++) {
        if (varies(state, node->children[i], m_opens_scope(node) ? &inner : scope)) {
            return true;
        }
    }
    return false;
}

// The service allows the part after a ? to vary.
static void inspect_address(inspection *state, const m_node *call, const tree_scope *scope) {
    bool is_partial = false;
    state->budget = MOST_STEPS_FOLLOWED;
    m_value start = literal_of(state, call->children[1], scope, &is_partial);
    if ((start.kind != M_TEXT || !strchr(start.text->bytes, '?')) &&
        varies(state, call->children[1], scope)) {
        SAY(state, call, M_FOUND_DYNAMIC_ADDRESS,
            "the address of Web.Contents is dynamic, so the service refuses to refresh it; keep "
            "the address constant, and put what varies in the options RelativePath and Query");
    }
}

static void inspect_call(inspection *state, const m_node *call, const tree_scope *scope) {
    const m_node *callee = call->children[0];
    if (callee->kind != NODE_GLOBAL && callee->kind != NODE_UNKNOWN) {
        return;
    }
    const char *name = callee->value.text->bytes;
    size_t count = call->count - 1;
    m_value function = m_library(state->m, name);
    if (function.kind == M_FUNCTION &&
        (count < function.function->fewest || count > function.function->most)) {
        SAY(state, call, M_FOUND_ARGUMENT_COUNT, "%s%s is given %zu argument%s", name,
            function.function->builtin ? function.function->builtin->signature : "", count,
            count == 1 ? "" : "s");
        return;
    }
    if (is_call_of(call, "Web.Contents")) {
        inspect_address(state, call, scope);
    }
    m_value *arguments = M_NEW(m_value, count + 1);
    for (size_t i = 0; i < count; i++) {
        state->budget = MOST_STEPS_FOLLOWED;
        arguments[i] = literal_of(state, call->children[i + 1], scope, NULL);
    }
    m_source_need need = {0};
    if (m_source_needs(state->m, name, arguments, count, &need).kind != M_ERROR && need.key) {
        say(state, call,
            (m_finding){M_FOUND_UNBOUND, .name = need.key, .type = need.stand_in,
                        .message = m_printf("the connection of %s", name).text->bytes});
    }
}

static void inspect_key(inspection *state, const m_node *key, const tree_scope *scope) {
    static const char *const items[][2] = {
        {"lakehouseId", "Lakehouse"}, {"warehouseId", "Warehouse"}, {"sqlId", "SQLDatabase"}};
    for (size_t i = 0; i < ARRAY_LENGTH(items); i++) {
        int field = m_names_find(key->names, m_string(items[i][0]).text);
        state->budget = MOST_STEPS_FOLLOWED;
        m_value id = literal_of(state, field < 0 ? NULL : key->children[field],
                                &(tree_scope){scope, key}, NULL);
        if (id.kind == M_TEXT) {
            say(state, key,
                (m_finding){M_FOUND_ITEM, .message = "", .name = id.text->bytes,
                            .type = items[i][1]});
        }
    }
}

static void inspect_unknown_name(const inspection *state, const m_node *node,
                                 const tree_scope *scope) {
    const char *name = node->value.text->bytes;
    const char *stand_in = NULL;
    if (m_source_is_bindable(name, &stand_in)) {
        return;
    }
    g_autoptr(json_object) known = json_object_new_object();
    for (; scope; scope = scope->parent) {
        for (size_t i = 0; i < scope->node->names->count; i++) {
            json_set(known, scope->node->names->texts[i]->bytes, NULL);
        }
    }
    size_t count = 0;
    const m_builtin *const *rows = m_library_rows(&count);
    for (size_t i = 0; i < count; i++) {
        json_set(known, rows[i]->name, NULL);
    }
    json_object_object_del(known, name);
    bool is_library_name = g_ascii_isupper(*name) && strchr(name, '.') && !strchr(name, ' ');
    m_value message = is_library_name ? m_printf("weft does not have %s", name)
                                      : m_printf("the name '%s' is not defined", name);
    say(state, node,
        (m_finding){is_library_name ? M_FOUND_UNSUPPORTED_FUNCTION : M_FOUND_UNKNOWN_NAME,
                    .message = message.text->bytes, .name = name, .known = known});
}

static m_value inspect_node(inspection *state, const m_node *node, const tree_scope *scope) {
    M_CHECK(m_poll(state->m));
    tree_scope inner = {scope, node};
    if (node->kind == NODE_UNKNOWN) {
        inspect_unknown_name(state, node, scope);
    } else if (node->kind == NODE_INVOKE) {
        inspect_call(state, node, scope);
    } else if (node->kind == NODE_ITEM && node->children[1]->kind == NODE_RECORD) {
        inspect_key(state, node->children[1], scope);
    }
    for (size_t i = 0; i < node->count; i++) {
        M_CHECK(inspect_node(state, node->children[i], m_opens_scope(node) ? &inner : scope));
    }
    return M_NULL_VALUE;
}

static m_value inspect(m_document *document, void *data) {
    inspection *state = data;
    query_output *outputs = NULL;
    size_t count = 0;
    state->m = document->m;
    M_CHECK(inspect_node(state, document->tree, NULL));
    return outputs_list(document, &outputs, &count);
}

weft_status m_inspect(const m_request *request, m_finding_handler report, void *data,
                      weft_error *err) {
    return document_run(request, inspect, &(inspection){report, data}, err);
}
