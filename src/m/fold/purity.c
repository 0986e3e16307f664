// What a function does, from its text. The engine computes a column for rows that M might never
// look at, and a constant once for all rows, so only what has no effects may go there.
#include "m/fold/internal.h"

#include <string.h>

enum { MOST_FUNCTIONS = 200 };

static const char *const pure_families[] = {
    "#",        "Binary.",   "Character.", "Combiner.", "Comparer.", "Currency.", "Date",
    "Decimal.", "Double.",   "Duration.",  "Error.",    "Int8.",     "Int16.",    "Int32.",
    "Int64.",   "Byte.",     "Json.",      "List.",     "Logical.",  "Number.",   "Percentage.",
    "Record.",  "Replacer.", "Single.",    "Splitter.", "Table.",    "Text.",     "Time.",
    "Type.",    "Uri.",      "Value.",     NULL,
};
// Of those, what is random, runs a query, or sees metadata, which columns do not hold.
static const char *const impure_words[] = {"Random",   "NewGuid", "NativeQuery",
                                           "Metadata", "#s",      NULL};

static bool builtin_is_pure(const m_builtin *builtin) {
    bool is_pure = false;
    for (const char *const *family = pure_families; *family; family++) {
        is_pure |= g_str_has_prefix(builtin->name, *family);
    }
    for (const char *const *word = impure_words; is_pure && *word; word++) {
        is_pure = !strstr(builtin->name, *word);
    }
    return is_pure;
}

typedef struct {
    m_session *m;
    const m_function *seen[MOST_FUNCTIONS];
    size_t count;
} purity_check;

static bool value_is_pure(purity_check *check, m_value value);

static bool opens_scope(const m_node *node) {
    return node->kind == NODE_RECORD || node->kind == NODE_LET || node->kind == NODE_FUNCTION;
}

// `inner` scopes lie between the node and `frame`.
static bool node_is_pure(purity_check *check, const m_node *node, m_frame *frame, uint32_t inner) {
    if (node->kind == NODE_UNKNOWN || node->kind == NODE_SECTION_ACCESS ||
        m_poll(check->m).kind == M_ERROR) {
        return false;
    }
    if (node->kind == NODE_GLOBAL) {
        return value_is_pure(check, m_evaluate(check->m, node, NULL));
    }
    if (node->kind == NODE_LOCAL && node->depth >= inner) {
        for (uint32_t depth = inner; depth < node->depth; depth++) {
            frame = frame->parent;
        }
        return value_is_pure(check, m_force(check->m, frame->slots[node->slot]));
    }
    // A function that is taken out of a record or a list could be any.
    if (node->kind == NODE_INVOKE &&
        (node->children[0]->kind == NODE_FIELD || node->children[0]->kind == NODE_ITEM)) {
        return false;
    }
    for (size_t i = 0; i < node->count; i++) {
        if (!node_is_pure(check, node->children[i], frame, inner + opens_scope(node))) {
            return false;
        }
    }
    return true;
}

static bool value_is_pure(purity_check *check, m_value value) {
    if (value.kind != M_FUNCTION) {
        return !m_is_fatal(value);
    }
    const m_function *function = value.function;
    if (!function->lambda) {
        return !function->builtin || builtin_is_pure(function->builtin);
    }
    for (size_t i = 0; i < check->count; i++) {
        if (check->seen[i] == function) {
            return true;
        }
    }
    if (check->count == MOST_FUNCTIONS) {
        return false;
    }
    check->seen[check->count++] = function;
    return node_is_pure(check, function->lambda, function->frame, 0);
}

bool fold_is_pure(m_session *m, m_value value) {
    return value_is_pure(&(purity_check){m}, value);
}

static bool holds_only_pure(m_session *m, m_value value, int depth) {
    for (size_t i = 0; value.kind == M_LIST && depth > 0 && i < value.list->items.count; i++) {
        if (!holds_only_pure(m, m_force(m, value.list->items.items[i]), depth - 1)) {
            return false;
        }
    }
    return fold_is_pure(m, value);
}

bool fold_argument_is_pure(m_session *m, m_value argument) {
    return holds_only_pure(m, argument, 2);
}

static bool is_first_argument(const m_node *node, uint32_t inner) {
    return node->kind == NODE_LOCAL && node->depth == inner && node->slot == 0;
}

static void mark_fields(const m_node *node, uint32_t inner, const m_names *names, bool *is_read) {
    if (node->kind == NODE_FIELD && is_first_argument(node->children[0], inner)) {
        int index = m_names_find(names, node->value.text);
        is_read[MAX(index, 0)] |= index >= 0;
    } else if (is_first_argument(node, inner)) {
        memset(is_read, true, names->count);
    } else {
        for (size_t i = 0; i < node->count; i++) {
            mark_fields(node->children[i], inner + opens_scope(node), names, is_read);
        }
    }
}

void fold_mark_fields(const m_function *function, const m_names *names, bool *is_read) {
    if (function->lambda) {
        mark_fields(function->lambda->children[0], 0, names, is_read);
    } else {
        memset(is_read, true, names->count);
    }
}
