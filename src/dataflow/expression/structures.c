// Structures: making them, and taking their members.
#include "dataflow/expression/internal.h"

static datum take_member(const row_call *call, const data_field *type, datum value) {
    if (value.is_null || type->kind == TYPE_STRUCT) {
        return value.is_null ? value : value.items[VARIANT];
    }
    datum *items = row_items(call, value.count);
    for (size_t i = 0; i < value.count; i++) {
        items[i] = take_member(call, type->children[0], value.items[i]);
    }
    return DATUM_ITEMS(items, value.count);
}

// The variant is the member's index.
static datum member(row_call *call) {
    return take_member(call, ARGUMENT_TYPE(0), ARGUMENT(0));
}

static const data_field *member_type(data_plan *plan, const data_field *type, int index) {
    return type->kind == TYPE_LIST
               ? datum_type_list(plan, member_type(plan, type->children[0], index))
               : type->children[index];
}

static bool is_plain_name(const char *name) {
    return !strpbrk(name, "'\\");
}

weft_status member_compile(const compiler *state, compiled value, const char *name, compiled *out) {
    data_plan *plan = state->plan;
    const data_field *type = value->type;
    if (type->kind == TYPE_MAP) {
        return CALL(state, "at", out, value, expression_string(plan, name));
    }
    size_t levels = 0;
    for (; type->kind == TYPE_LIST; levels++) {
        type = type->children[0];
    }
    if (type->kind == TYPE_NULL) {
        *out = expression_null(plan, type);
        return WEFT_OK;
    }
    if (type->kind != TYPE_STRUCT) {
        return error_set(state->err, WEFT_TYPE, "%s has no members, so none called '%s'",
                         datum_type_name(plan, value->type), name);
    }
    int index = field_find(type, name, MATCH_ANY_CASE);
    if (index < 0) {
        g_autofree char *names = field_child_names(type);
        error_describe(state->err, WEFT_NOT_FOUND, "no member is called '%s'", name);
        return error_hint(state->err, "the structure has these: %s", names);
    }
    call_binding binding = {state,
                            {"a member", .compute = member, .variant = index},
                            1,
                            &value,
                            member_type(plan, value->type, index)};
    if (levels == 0) {
        binding.function.sql = binding_format(&binding, "struct_extract_at($1, %d)", index + 1);
    }
    if (levels < 2 && is_plain_name(name)) {
        binding.function.spark_sql =
            binding_format(&binding, "$1['%s']", type->children[index]->name);
    }
    cache_narrow(&binding);
    return operation_new(&binding, out);
}

weft_status expression_member(data_plan *plan, compiled value, const char *name, compiled *out,
                              weft_error *err) {
    return member_compile(&(compiler){NULL, plan, err}, value, name, out);
}

compiled expression_structure(data_plan *plan, const char *const *names, const compiled *values,
                              size_t count) {
    g_auto(weft_error) never = {0};
    g_autofree const data_field **types = g_new(const data_field *, count);
    g_autofree compiled *arguments = g_new(compiled, count);
    for (size_t i = 0; i < count; i++) {
        bool is_untyped = values[i]->type->kind == TYPE_NULL;
        arguments[i] = is_untyped ? expression_null(plan, expression_type(TYPE_STRING)) : values[i];
        types[i] = arguments[i]->type;
    }
    call_binding binding = {
        &(compiler){NULL, plan, &never},
        {"a structure", .compute = collection_of_arguments, "CAST(row($1*) AS $T)",
         "CAST(struct($1*) AS $T)", .flags = TAKES_NULLS},
        count,
        arguments,
        datum_type_structure(plan, names, types, count),
    };
    compiled made = NULL;
    return operation_new(&binding, &made) == WEFT_OK ? made : NULL;
}

typedef struct {
    GPtrArray *names;
    GPtrArray *values;
} member_list;

// A later member replaces an earlier one of its name.
static void add_member(member_list *members, const char *name, compiled value) {
    for (guint i = 0; i < members->names->len; i++) {
        if (names_match(members->names->pdata[i], name, MATCH_ANY_CASE)) {
            members->values->pdata[i] = (void *)value;
            return;
        }
    }
    g_ptr_array_add(members->names, (void *)name);
    g_ptr_array_add(members->values, (void *)value);
}

// With $$ as the matched column's name.
static weft_status compile_naming(const compiler *state, const script_node *node, const char *word,
                                  datum *out) {
    expression_scope scope = *state->scope;
    expression_match match = scope.match ? *scope.match : (expression_match){0};
    match.naming = true;
    scope.match = scope.match ? &match : NULL;
    compiler inner = *state;
    inner.scope = &scope;
    compiled value = NULL;
    TRY(compile_value(&inner, node, &value));
    call_binding binding = {&inner, {"a pattern"}, 1, &value};
    TRY(binding_argument(&binding, 0, word));
    return binding_constant(&binding, 0, out);
}

static weft_status add_assignment(const compiler *state, const script_node *node,
                                  member_list *members) {
    bool is_assigned = node->kind == SCRIPT_ASSIGNMENT;
    const script_node *target = is_assigned ? node->children[0] : node;
    const char *name = target->text;
    if (target->kind != SCRIPT_NAME && (is_assigned || target->kind != SCRIPT_MEMBER)) {
        datum computed = DATUM_NULL;
        if (is_assigned) {
            TRY(compile_naming(state, target, "string", &computed));
        }
        if (computed.is_null || computed.text.length == 0) {
            return script_error(state->err, WEFT_INVALID, node,
                                "a member needs a name, as in @(name = value)");
        }
        name = arena_copy(&state->plan->memory, computed.text.data, computed.text.length);
    }
    compiled value = NULL;
    TRY(compile_value(state, is_assigned ? node->children[1] : node, &value));
    add_member(members, name, value);
    return WEFT_OK;
}

static weft_status add_if_matched(const compiler *state, const script_node *each, size_t test_index,
                                  expression_match match, member_list *members) {
    const script_node *test = each->children[test_index];
    expression_scope scope = *state->scope;
    scope.match = &match;
    compiler inner = *state;
    inner.scope = &scope;
    bool by_regex = script_is_call(test, "patternMatch");
    datum answer;
    TRY(compile_naming(&inner, test->children[0], by_regex ? "string" : "boolean", &answer));
    bool matches = datum_is_true(answer);
    if (by_regex && !answer.is_null) {
        g_autofree char *pattern = g_strndup(answer.text.data, answer.text.length);
        TRY(expression_match_name(state->plan, pattern, match.column->name, &matches, &match.groups,
                                  state->err));
    }
    if (matches && test_index + 1 == each->count) {
        TRY(compile_check_row_use(state, match.column->name));
        add_member(members, match.column->name, match.column->value);
    }
    for (size_t i = test_index + 1; matches && i < each->count; i++) {
        TRY(add_assignment(&inner, each->children[i], members));
    }
    return WEFT_OK;
}

static bool is_test(const script_node *each, size_t index) {
    const script_node *test = index < each->count ? each->children[index] : NULL;
    return (script_is_call(test, "match") || script_is_call(test, "patternMatch")) &&
           test->count == 1;
}

// each := "each" "(" [ structure "," ] test { "," assignment } ")"
static weft_status add_each(const compiler *state, const script_node *each, member_list *members) {
    const expression_scope *scope = state->scope;
    if (is_test(each, 0)) {
        for (size_t i = 0; i < scope->column_count; i++) {
            TRY(add_if_matched(state, each, 0, (expression_match){&scope->columns[i], i + 1},
                               members));
        }
        return WEFT_OK;
    }
    if (!is_test(each, 1)) {
        return script_error(state->err, WEFT_INVALID, each, "each needs a match(condition)");
    }
    compiled parent = NULL;
    TRY(compile_value(state, each->children[0], &parent));
    for (size_t i = 0; parent->type->kind == TYPE_STRUCT && i < parent->type->child_count; i++) {
        expression_column column = {parent->type->children[i]->name};
        TRY(member_compile(state, parent, column.name, &column.value));
        TRY(add_if_matched(state, each, 1, (expression_match){&column, i + 1}, members));
    }
    return WEFT_OK;
}

weft_status structure_compile(const compiler *state, const script_node *node, compiled *out) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    member_list members = {names, values};
    for (size_t i = 0; i < node->count; i++) {
        const script_node *child = node->children[i];
        TRY((script_is_call(child, "each") ? add_each : add_assignment)(state, child, &members));
    }
    *out = names->len ? expression_structure(state->plan, (const char *const *)names->pdata,
                                             (const compiled *)values->pdata, names->len)
                      : expression_null(state->plan, expression_type(TYPE_NULL));
    return WEFT_OK;
}
