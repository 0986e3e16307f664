// Evaluates a function's body over cells instead of values. What does not depend on the row is left
// to the interpreter, and becomes a constant.
#include "m/fold/internal.h"

// Functions are expanded where they are called, so a recursive one would never end.
enum { DEEPEST_CALL = 12, MOST_WORK = 50000 };

typedef struct cell_scope cell_scope;
struct cell_scope {
    const cell_scope *parent; // NULL for a function's own, past which all is constant.
    m_frame *frame;           // The same scope for the interpreter, right where it is constant.
    fold_cell **cells;
    const m_node *members; // The let or the record; NULL for a function's arguments.
    uint8_t *variations;   // Of each member.
    int calls;
};

enum { NOT_ASKED, VARIES, STAYS };

static fold_cell *translate(folding *f, const m_node *node, const cell_scope *scope);
static bool varies(const m_node *node, const cell_scope *scope, uint32_t inner);

static bool slot_varies(const cell_scope *scope, uint32_t slot) {
    if (!scope->members) {
        return scope->cells[slot]->form != FOLD_CONSTANT;
    }
    if (scope->variations[slot] == NOT_ASKED) {
        scope->variations[slot] = VARIES; // For a member that names itself.
        scope->variations[slot] = varies(scope->members->children[slot], scope, 0) ? VARIES : STAYS;
    }
    return scope->variations[slot] == VARIES;
}

static const cell_scope *scope_at(const cell_scope *scope, uint32_t depth) {
    for (; scope && depth > 0; depth--) {
        scope = scope->parent;
    }
    return scope;
}

// `inner` scopes lie between the node and `scope`.
static bool varies(const m_node *node, const cell_scope *scope, uint32_t inner) {
    if (node->kind == NODE_LOCAL) {
        const cell_scope *owner =
            node->depth >= inner ? scope_at(scope, node->depth - inner) : NULL;
        return owner && slot_varies(owner, node->slot);
    }
    inner += node->kind == NODE_RECORD || node->kind == NODE_LET || node->kind == NODE_FUNCTION;
    for (size_t i = 0; i < node->count; i++) {
        if (varies(node->children[i], scope, inner)) {
            return true;
        }
    }
    return false;
}

typedef struct {
    const m_node *node;
    const cell_scope *scope;
} pending_node;

static fold_cell *translate_later(folding *f, const void *data) {
    const pending_node *pending = data;
    return translate(f, pending->node, pending->scope);
}

static fold_cell **pending_children(folding *f, const m_node *node, const cell_scope *scope) {
    fold_cell **cells = M_NEW(fold_cell *, node->count + 1);
    for (size_t i = 0; i < node->count; i++) {
        cells[i] = fold_later(f, translate_later, M_COPY(pending_node, node->children[i], scope));
    }
    return cells;
}

static const cell_scope *scope_of_members(folding *f, const m_node *node,
                                          const cell_scope *parent) {
    m_frame *frame = M_COPY(m_frame, parent->frame, M_NEW(m_value, node->count + 1));
    cell_scope *scope = M_COPY(cell_scope, parent, frame, NULL, node,
                               M_NEW(uint8_t, node->count + 1), parent->calls);
    scope->cells = pending_children(f, node, scope);
    for (size_t i = 0; i < node->names->count; i++) {
        frame->slots[i] = m_delay_node(node->children[i], frame);
    }
    return scope;
}

// The cell, or an error where it is not of the type.
static fold_cell *assert_type(folding *f, fold_cell *cell, const m_type *type) {
    if (type->kind == M_ANY || fold_force(f, cell)->form == FOLD_UNKNOWN ||
        (cell->form == FOLD_CONSTANT && m_conforms(cell->constant, type))) {
        return cell;
    }
    if (cell->form > FOLD_SCALAR && cell->kind == type->kind) {
        return cell;
    }
    FOLD_LET(scalar, f, cell);
    fold_term *is_null = fold_is_null(f, scalar->value);
    bool fits = scalar->kind == type->kind || type->kind == M_ANY_NON_NULL;
    return fold_failing(
        f, scalar,
        fold_either(f, type->nullable ? NULL : is_null, fits ? NULL : fold_not(f, is_null)));
}

static fold_cell *call_function(folding *f, m_value function, fold_cell **given, size_t count,
                                int calls) {
    const m_function *callee = function.function;
    if (count < callee->fewest || count > callee->most || calls > DEEPEST_CALL ||
        !(callee->lambda || callee->builtin)) {
        return fold_unknown(f, calls > DEEPEST_CALL ? "a function calls itself"
                                                    : "a call has no form in the engine");
    }
    fold_cell **arguments = M_NEW(fold_cell *, callee->most + 1);
    m_frame *frame = M_COPY(m_frame, callee->frame, M_NEW(m_value, callee->most + 1));
    fold_term *fails = NULL;
    for (size_t i = 0; i < callee->most; i++) {
        m_value type = callee->checked->members[i];
        fold_cell *argument = i < count ? given[i] : fold_of_value(f, M_NULL_VALUE);
        argument = fold_force(
            f, assert_type(f, argument, (i < callee->fewest ? type : m_nullable_type(type)).type));
        if (argument->form == FOLD_UNKNOWN || argument->kind == M_ERROR) {
            return argument;
        }
        fails = fold_either(f, fails, argument->fails);
        arguments[i] =
            argument->fails ? fold_of_term(argument->kind, argument->value, NULL) : argument;
        frame->slots[i] = argument->constant;
    }
    if (!callee->lambda) {
        return fold_failing(f, fold_call_builtin(f, function, arguments), fails);
    }
    fold_cell *result = translate(f, callee->lambda->children[0],
                                  M_COPY(cell_scope, NULL, frame, arguments, .calls = calls + 1));
    return fold_failing(f, assert_type(f, result, callee->checked->item.type), fails);
}

static fold_cell *member_of_struct(folding *f, const fold_cell *target, const m_text *name,
                                   bool is_optional) {
    const data_field *type = target->value->expression.type;
    int index = field_find(type, name->bytes, MATCH_EXACT);
    fold_term *value = NULL;
    if (index >= 0 && type->children[index]->kind != TYPE_NULL) {
        const char *sql =
            plan_keep(f->plan, g_strdup_printf("struct_extract_at($1, %d)", index + 1), g_free);
        value = fold_call(f, type->children[index], sql, NULL, FOLD_TERMS(target->value));
        value->is_never_null = false;
    }
    fold_term *is_missing = is_optional ? NULL
                            : index < 0 ? fold_true(f)
                                        : fold_is_null(f, target->value);
    return fold_of_term(value ? fold_kind_for(value->expression.type) : M_NULL, value,
                        fold_either(f, target->fails, is_missing));
}

fold_cell *fold_field(folding *f, fold_cell *target, const m_text *name, bool is_optional) {
    if (fold_force(f, target)->form == FOLD_SCALAR && target->kind == M_RECORD) {
        return member_of_struct(f, target, name, is_optional);
    }
    if (target->form != FOLD_RECORD && target->form != FOLD_GROUP) {
        return target->form == FOLD_UNKNOWN
                   ? target
                   : fold_unknown(f, "it takes a field of a %s", m_kind_name(target->kind));
    }
    int index = m_names_find(target->names, name);
    if (index < 0) {
        return fold_of_term(M_NULL, NULL, is_optional ? NULL : fold_true(f));
    }
    return target->form == FOLD_RECORD
               ? target->items[index]
               : M_COPY(fold_cell, FOLD_VALUES, M_LIST, target->value,
                        .items = &target->items[index], .count = 1, .stage = target->stage);
}

static fold_cell *translate_if(folding *f, fold_cell **parts) {
    FOLD_LET(condition, f, assert_type(f, parts[0], m_primitive_type(M_LOGICAL, false).type));
    if (condition->kind != M_LOGICAL) {
        return fold_of_term(M_NULL, NULL, fold_true(f));
    }
    return fold_failing(f, fold_if(f, fold_is_true(f, condition->value), parts[1], parts[2]),
                        condition->fails);
}

static fold_cell *translate_try(folding *f, const m_node *node, fold_cell **parts) {
    if (node->count == 1 || node->flag) {
        return fold_unknown(f, "it looks into an error");
    }
    FOLD_LET(body, f, parts[0]);
    return fold_if(f, body->fails, parts[1], fold_of_term(body->kind, body->value, NULL));
}

static fold_cell *translate_on_scalar(folding *f, const m_node *node, fold_cell **parts) {
    FOLD_LET(operand, f, parts[0]);
    if (node->kind == NODE_COALESCE) {
        return fold_failing(f, fold_if(f, fold_is_null(f, operand->value), parts[1], operand),
                            operand->fails);
    }
    if (node->kind == NODE_IS) {
        fold_term *differs =
            assert_type(f, fold_of_term(operand->kind, operand->value, NULL), node->value.type)
                ->fails;
        return fold_failing(f,
                            differs ? fold_of_term(M_LOGICAL, FOLD_TEST(f, "NOT $1", differs), NULL)
                                    : fold_of_value(f, m_logical(true)),
                            operand->fails);
    }
    return fold_operate_unary(f, node->kind, operand);
}

static fold_cell *translate_with_parts(folding *f, const m_node *node, const cell_scope *scope) {
    fold_cell **parts = pending_children(f, node, scope);
    switch (node->kind) {
    case NODE_LIST:
        return M_COPY(fold_cell, FOLD_LIST, M_LIST, .items = parts, .count = node->count);
    case NODE_FIELD:
        return fold_field(f, parts[0], node->value.text, node->flag);
    case NODE_INVOKE:
        return fold_force(f, parts[0])->form == FOLD_CONSTANT && parts[0]->kind == M_FUNCTION
                   ? call_function(f, parts[0]->constant, parts + 1, node->count - 1, scope->calls)
                   : fold_unknown(f, "it calls a function that depends on the row");
    case NODE_OPERATOR:
        return fold_operate(f, node->operation, parts[0], parts[1]);
    case NODE_AND:
    case NODE_OR:
        return fold_connect(f, node->kind == NODE_OR, parts[0], parts[1]);
    case NODE_IF:
        return translate_if(f, parts);
    case NODE_TRY:
        return translate_try(f, node, parts);
    case NODE_AS:
        return assert_type(f, parts[0], node->value.type);
    case NODE_ERROR:
        return fold_of_term(M_NULL, NULL, fold_true(f));
    case NODE_COALESCE:
    case NODE_IS:
    case NODE_NOT:
    case NODE_NEGATE:
    case NODE_PLUS:
        return translate_on_scalar(f, node, parts);
    default:
        return fold_unknown(f, "it makes a function or a type, or takes an item, in each row");
    }
}

static bool has_range(const m_node *list) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->children[i]->kind == NODE_RANGE) {
            return true;
        }
    }
    return false;
}

static fold_cell *translate(folding *f, const m_node *node, const cell_scope *scope) {
    if (++f->work > MOST_WORK || m_poll(f->m).kind == M_ERROR) {
        return fold_unknown(f, "it is too long");
    }
    if (!varies(node, scope, 0)) {
        return fold_of_value(f, m_evaluate(f->m, node, scope->frame));
    }
    switch (node->kind) {
    case NODE_LOCAL:
        return scope_at(scope, node->depth)->cells[node->slot];
    case NODE_LET:
        return scope_of_members(f, node, scope)->cells[node->count - 1];
    case NODE_RECORD:
        return M_COPY(fold_cell, FOLD_RECORD, M_RECORD, .names = node->names,
                      .items = scope_of_members(f, node, scope)->cells, .count = node->count);
    default:
        return has_range(node) ? fold_unknown(f, "it makes a range in each row")
                               : translate_with_parts(f, node, scope);
    }
}

// What a node most likely gives. A wrong guess costs only a second attempt.
static m_kind likely_kind(const m_node *node) {
    const m_node *last = node->count ? node->children[node->count - 1] : NULL;
    switch (node->kind) {
    case NODE_CONSTANT:
        return node->value.kind;
    case NODE_INVOKE:
        return node->children[0]->global.kind == M_FUNCTION
                   ? node->children[0]->global.function->checked->item.type->kind
                   : M_ANY;
    case NODE_OPERATOR:
        return node->operation < M_COMBINE    ? M_NUMBER
               : node->operation == M_COMBINE ? M_TEXT
                                              : M_LOGICAL;
    case NODE_IF:
    case NODE_TRY:
    case NODE_COALESCE:
    case NODE_LET:
        return fold_type_for(likely_kind(last)) || node->kind == NODE_LET
                   ? likely_kind(last)
                   : likely_kind(node->children[node->kind == NODE_IF]);
    default:
        return node->kind == NODE_AND || node->kind == NODE_OR || node->kind == NODE_NOT ? M_LOGICAL
                                                                                         : M_ANY;
    }
}

fold_cell *fold_apply(folding *f, m_value function, fold_cell **arguments, size_t count,
                      fold_guess *guess) {
    if (function.kind != M_FUNCTION || !fold_is_pure(f->m, function)) {
        return fold_unknown(f, "its function reads a source or is random");
    }
    fold_cell *cell = fold_force(f, call_function(f, function, arguments, count, 0));
    if (cell->form != FOLD_UNKNOWN || !guess) {
        return cell;
    }
    const m_function *callee = function.function;
    m_kind kind = guess->is_seen || fold_type_for(guess->kind) ? guess->kind
                                                               : callee->checked->item.type->kind;
    kind = kind == M_ANY && callee->lambda ? likely_kind(callee->lambda->children[0]) : kind;
    kind = kind == M_ANY || kind == M_NULL ? M_TEXT : kind;
    return fold_type_for(kind)
               ? fold_call_back(
                     f, (fold_callback){function, kind, .guess = guess, .why = cell->reason},
                     arguments, count)
               : fold_unknown(f, "a cell holds a %s", m_kind_name(kind));
}

fold_cell *fold_condition(folding *f, m_value function, fold_cell *row, fold_term **fails) {
    fold_guess *logical = M_COPY(fold_guess, M_LOGICAL, true);
    FOLD_LET(verdict, f,
             assert_type(f, fold_apply(f, function, &row, 1, logical),
                         m_primitive_type(M_LOGICAL, true).type));
    *fails = fold_either(f, *fails, verdict->fails);
    return fold_of_term(M_LOGICAL, verdict->kind == M_LOGICAL ? verdict->value : NULL, NULL);
}
