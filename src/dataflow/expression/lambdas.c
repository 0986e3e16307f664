// Functions that take an expression over #item and its kin.
//
// A body is compiled like any expression, with its variables as columns of its own. The parts of it
// that use none of them become further arguments of the call, so that the engine computes those,
// and the interpreter runs what is left for each item.
#include "dataflow/expression/internal.h"
#include "plan/sql.h"

#include <stdlib.h>

enum { MOST_BODIES = 2, ACCUMULATOR_WIDENINGS = 4 };

// Slots hold the variables and then the call's arguments.
typedef struct {
    compiled bodies[MOST_BODIES];
} closure;

static datum *new_slots(const row_call *call) {
    datum *slots = row_items(call, LAMBDA_MOST_VARIABLES + call->count);
    memcpy(slots + LAMBDA_MOST_VARIABLES, call->arguments, call->count * sizeof(datum));
    return slots;
}

static datum run(const row_call *call, size_t body, datum *slots, datum first, datum second) {
    slots[0] = first;
    slots[1] = second;
    return row_has_room(call, 0, 0)
               ? interpret(((const closure *)call->prepared)->bodies[body], slots, call->context)
               : DATUM_NULL;
}

static datum run_on_item(const row_call *call, size_t body, datum *slots, size_t index) {
    return run(call, body, slots, ARGUMENT(0).items[index], DATUM_INTEGER((int64_t)index + 1));
}

enum { TESTS = 1 << 0, CHANGES = 1 << 1 };

static datum select_items(row_call *call) {
    datum *slots = new_slots(call);
    datum *items = row_items(call, ARGUMENT(0).count);
    size_t count = 0;
    for (size_t i = 0; i < ARGUMENT(0).count; i++) {
        if (!(VARIANT & TESTS) || datum_is_true(run_on_item(call, 0, slots, i))) {
            items[count++] = VARIANT & CHANGES ? run_on_item(call, VARIANT & TESTS, slots, i)
                                               : ARGUMENT(0).items[i];
        }
    }
    return ARGUMENT(0).is_null ? DATUM_NULL : DATUM_ITEMS(items, count);
}

static size_t first_passing(const row_call *call) {
    datum *slots = new_slots(call);
    size_t i = 0;
    while (i < ARGUMENT(0).count && !datum_is_true(run_on_item(call, 0, slots, i))) {
        i++;
    }
    return i;
}

static datum find(row_call *call) {
    size_t index = first_passing(call);
    return index < ARGUMENT(0).count ? ARGUMENT(0).items[index] : DATUM_NULL;
}

static datum contains(row_call *call) {
    return ARGUMENT(0).is_null ? DATUM_NULL
                               : DATUM_INTEGER(first_passing(call) < ARGUMENT(0).count);
}

static datum loop(row_call *call) {
    size_t count = (size_t)MAX(ARGUMENT(0).integer, 0);
    if (ARGUMENT(0).is_null || !row_has_room(call, count, sizeof(datum))) {
        return DATUM_NULL;
    }
    datum *slots = new_slots(call);
    datum *items = row_items(call, count);
    for (size_t i = 0; i < count; i++) {
        items[i] = run(call, 0, slots, DATUM_INTEGER((int64_t)i + 1), DATUM_NULL);
    }
    return DATUM_ITEMS(items, count);
}

static datum map_entries(row_call *call) {
    datum map = ARGUMENT(0);
    size_t width = call->operation->type->child_count;
    datum *slots = new_slots(call);
    datum *items = row_items(call, map.count / 2 * width);
    for (size_t i = 0; i < map.count / 2; i++) {
        items[i * width] = map.items[2 * i];
        items[(i + 1) * width - 1] = run(call, 0, slots, map.items[2 * i], map.items[2 * i + 1]);
    }
    return map.is_null ? DATUM_NULL : DATUM_ITEMS(items, map.count / 2 * width);
}

static datum reduce(row_call *call) {
    datum *slots = new_slots(call);
    datum total = ARGUMENT(1);
    for (size_t i = 0; i < ARGUMENT(0).count; i++) {
        total = run(call, 0, slots, total, ARGUMENT(0).items[i]);
    }
    return ARGUMENT(0).is_null ? DATUM_NULL : run(call, 1, slots, total, DATUM_NULL);
}

typedef struct {
    const row_call *call;
    datum *slots;
} sorting;

static int compare_items(const void *left, const void *right, void *data) {
    const sorting *sort = data;
    datum items[2];
    memcpy(&items[0], left, sizeof(datum)); // GLib's buffer is not aligned for a decimal.
    memcpy(&items[1], right, sizeof(datum));
    datum order = run(sort->call, 0, sort->slots, items[0], items[1]);
    return order.is_null ? items[0].is_null - items[1].is_null : (int)order.integer;
}

static datum sort(row_call *call) {
    size_t count = ARGUMENT(0).count;
    if (count == 0) {
        return ARGUMENT(0);
    }
    datum *items = memcpy(row_items(call, count), ARGUMENT(0).items, count * sizeof(datum));
    g_qsort_with_data(items, (int)count, sizeof(datum), compare_items,
                      &(sorting){call, new_slots(call)});
    return DATUM_ITEMS(items, count);
}

// #item is that of the nearest function that has one, and #item_1 that of the outermost.
weft_status variable_compile(const compiler *state, const script_node *node, compiled *out) {
    size_t length = strcspn(node->text, "_");
    g_autofree char *name = g_strndup(node->text, length);
    size_t wanted = node->text[length] ? strtoul(node->text + length + 1, NULL, 10) : 0;
    for (const lambda_scope *scope = state->lambda; scope; scope = scope->outer) {
        for (size_t i = 0; (!wanted || wanted == scope->level) && i < LAMBDA_MOST_VARIABLES; i++) {
            if (scope->names[i] && g_ascii_strcasecmp(scope->names[i], name) == 0) {
                *out = scope->values[i];
                return WEFT_OK;
            }
        }
    }
    error_describe(state->err, WEFT_NOT_FOUND, "#%s has no value here", node->text);
    return error_hint(state->err, "map, filter, reduce and their kin give one to their expression");
}

static bool is_variable(const lambda_scope *scope, compiled value) {
    return value == scope->values[0] || value == scope->values[1];
}

typedef struct {
    call_binding *binding;
    const lambda_scope *scope;
    GHashTable *closed; // Parts may be shared, so each is looked at once.
} closing;

static compiled new_slot(data_plan *plan, const data_field *type, size_t slot) {
    return relation_expression_new(plan, (relation_expression){RELATION_COLUMN, type, slot});
}

static compiled capture(call_binding *binding, compiled value) {
    binding_append(binding, value);
    return new_slot(binding->state->plan, value->type, LAMBDA_MOST_VARIABLES + binding->count - 1);
}

// The part as the interpreter runs it; NULL if it is the same for every item.
static compiled close_part(closing *work, compiled value) {
    compiled known = NULL;
    if (is_variable(work->scope, value)) {
        return value;
    }
    if (g_hash_table_lookup_extended(work->closed, value, NULL, (void **)&known)) {
        return known;
    }
    g_autofree compiled *arguments = g_new0(compiled, value->count);
    bool varies = operation_is_volatile(value);
    work->binding->function.flags |= varies ? VOLATILE : 0;
    for (size_t i = 0; i < value->count; i++) {
        arguments[i] = close_part(work, value->arguments[i]);
        varies |= arguments[i] != NULL;
    }
    for (size_t i = 0; varies && i < value->count; i++) {
        arguments[i] = arguments[i] ? arguments[i] : capture(work->binding, value->arguments[i]);
    }
    relation_expression copy = *value;
    copy.arguments = arguments;
    known = varies ? relation_expression_new(work->binding->state->plan, copy) : NULL;
    g_hash_table_insert(work->closed, (void *)value, (void *)known);
    return known;
}

typedef struct {
    GString *sql;
    const lambda_scope *scope;
    compiled call;
    bool *is_spelled;
} spark_body;

static void write_spark_part(spark_body body, compiled value);

static void write_spark_argument(void *data, size_t index) {
    const spark_body *body = data;
    write_spark_part(*body, body->call->arguments[index]);
}

static void write_spark_part(spark_body body, compiled value) {
    enum { LONGEST_BODY = 1 << 16 };
    *body.is_spelled &= body.sql->len < LONGEST_BODY;
    if (value->kind == RELATION_COLUMN && value->column < LAMBDA_MOST_VARIABLES) {
        g_string_append_printf(body.sql, "v%zu_%zu", body.scope->level, value->column);
    } else if (value->kind == RELATION_COLUMN) {
        g_string_append_printf(body.sql, "$%zu", value->column - LAMBDA_MOST_VARIABLES + 1);
    } else if (value->spark_sql && *body.is_spelled) {
        body.call = value;
        relation_write_call(g_string_append_c(body.sql, '('), value->spark_sql, value->count,
                            write_spark_argument, &body);
        g_string_append_c(body.sql, ')');
    } else {
        *body.is_spelled = false;
    }
}

// A call whose bodies are being compiled.
typedef struct {
    call_binding binding;
    closure *made;
    lambda_scope scope;
    GString
        *spark_sql; // With `<1>` and `<2>` for the bodies, and `<a>` and `<b>` for the variables.
    bool is_spelled;
} lambda_call;

static void clear_lambda_call(lambda_call *call) {
    if (call->spark_sql) {
        g_string_free(call->spark_sql, TRUE);
    }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(lambda_call, clear_lambda_call)

static weft_status begin(lambda_call *call, const compiler *state,
                         const expression_function *function, const char *word) {
    *call = (lambda_call){
        {state, *function},
        ARENA_NEW(&state->plan->memory, closure, 1),
        {state->lambda, state->lambda ? state->lambda->level + 1 : 1},
        g_string_new(function->spark_sql),
        true,
    };
    call->binding.function.flags |= TAKES_NULLS;
    call->binding.prepared = call->made;
    for (size_t i = 0; i < LAMBDA_MOST_VARIABLES; i++) {
        g_string_replace(call->spark_sql, i ? "<b>" : "<a>",
                         binding_format(&call->binding, "v%zu_%zu", call->scope.level, i), 0);
    }
    compiled first = NULL;
    TRY(compile_node(state, state->node->children[0], &first));
    TRY(spread_to_array(state, &first));
    binding_append(&call->binding, first);
    return binding_argument(&call->binding, 0, word);
}

static void declare(lambda_call *call, size_t index, const char *name, const data_field *type) {
    call->scope.names[index] = name;
    call->scope.values[index] = new_slot(call->binding.state->plan, type, index);
}

// `word` is the type that it must have, as in a signature.
static weft_status compile_body(const lambda_call *call, size_t argument, const char *word,
                                compiled *out) {
    compiler inner = *call->binding.state;
    inner.lambda = &call->scope;
    const script_node *node = inner.node->children[argument];
    compiled arguments[MOST_BODIES + 2] = {0};
    TRY(compile_whole(&inner, node, &arguments[argument]));
    call_binding check = {&inner, call->binding.function, argument + 1, arguments};
    TRY(binding_argument(&check, argument, word));
    *out = arguments[argument];
    return WEFT_OK;
}

static void add_body(lambda_call *call, size_t index, compiled body) {
    g_autoptr(GHashTable) closed = g_hash_table_new(NULL, NULL);
    compiled part = close_part(&(closing){&call->binding, &call->scope, closed}, body);
    call->made->bodies[index] = part = part ? part : capture(&call->binding, body);
    call->binding.function.flags |= part->can_fail ? CAN_FAIL : 0;
    g_autoptr(GString) sql = g_string_new(NULL);
    write_spark_part((spark_body){sql, &call->scope, NULL, &call->is_spelled}, part);
    g_string_replace(call->spark_sql, index ? "<2>" : "<1>", sql->str, 0);
}

static weft_status end(lambda_call *call, const data_field *type, compiled *out) {
    call->binding.type = type;
    if (call->binding.function.flags & VOLATILE) {
        TRY(binding_vary(&call->binding));
    }
    call->binding.function.spark_sql = call->is_spelled ? call->spark_sql->str : NULL;
    return operation_new(&call->binding, out);
}

static const data_field *first_part(const lambda_call *call, size_t index) {
    return binding_type(&call->binding, 0)->children[index];
}

static weft_status compile_over_items(const compiler *state, const expression_function *function,
                                      compiled *out) {
    g_auto(lambda_call) call = {0};
    TRY(begin(&call, state, function, "array"));
    const data_field *item = first_part(&call, 0);
    declare(&call, 0, "item", item);
    declare(&call, 1, "index", expression_type(TYPE_INT32));
    for (size_t i = 1; i < state->node->count; i++) {
        bool is_test = i == 1 && function->variant & TESTS;
        compiled body = NULL;
        TRY(compile_body(&call, i, is_test ? "boolean" : "any", &body));
        add_body(&call, i - 1, body);
        item = is_test ? item : body->type;
    }
    return end(&call,
               function->compute == contains ? expression_type(TYPE_BOOLEAN)
               : function->compute == find   ? item
                                             : datum_type_list(state->plan, item),
               out);
}

static weft_status compile_loop(const compiler *state, const expression_function *function,
                                compiled *out) {
    g_auto(lambda_call) call = {0};
    compiled body = NULL;
    TRY(begin(&call, state, function, "integer"));
    declare(&call, 0, "index", expression_type(TYPE_INT32));
    TRY(compile_body(&call, 1, "any", &body));
    add_body(&call, 0, body);
    return end(&call, datum_type_list(state->plan, body->type), out);
}

// The variant is true if the keys stay.
static weft_status compile_over_entries(const compiler *state, const expression_function *function,
                                        compiled *out) {
    g_auto(lambda_call) call = {0};
    compiled body = NULL;
    TRY(begin(&call, state, function, "map"));
    declare(&call, 0, "key", first_part(&call, 0));
    declare(&call, 1, "value", first_part(&call, 1));
    TRY(compile_body(&call, 1, "any", &body));
    add_body(&call, 0, body);
    return end(&call,
               function->variant ? datum_type_map(state->plan, first_part(&call, 0), body->type)
                                 : datum_type_list(state->plan, body->type),
               out);
}

static weft_status compile_sort(const compiler *state, const expression_function *function,
                                compiled *out) {
    g_auto(lambda_call) call = {0};
    compiled body = NULL;
    TRY(begin(&call, state, function, "array"));
    declare(&call, 0, "item1", first_part(&call, 0));
    declare(&call, 1, "item2", first_part(&call, 0));
    TRY(compile_body(&call, 1, "integer", &body));
    add_body(&call, 0, body);
    return end(&call, binding_type(&call.binding, 0), out);
}

// The accumulator widens until it holds what the step gives. A decimal would never stop growing.
static weft_status compile_step(lambda_call *call, const data_field **type, compiled *out) {
    data_plan *plan = call->binding.state->plan;
    declare(call, 1, "item", first_part(call, 0));
    for (int round = 1;; round++) {
        declare(call, 0, "acc", *type);
        TRY(compile_body(call, 2, "any", out));
        const data_field *wider = expression_common_type(plan, *type, (*out)->type);
        if (wider && wider->kind == TYPE_DECIMAL) {
            int scale = (*type)->kind == TYPE_DECIMAL && round > 1 ? (*type)->scale : wider->scale;
            wider = datum_type_decimal(plan, DECIMAL_LARGEST_PRECISION, scale);
        }
        if (!wider || field_same_type(wider, *type) || round == ACCUMULATOR_WIDENINGS) {
            return cast_compile(call->binding.state, *out, *type, out);
        }
        *type = wider;
    }
}

static weft_status compile_reduce(const compiler *state, const expression_function *function,
                                  compiled *out) {
    g_auto(lambda_call) call = {0};
    compiled start = NULL;
    compiled body = NULL;
    TRY(begin(&call, state, function, "array"));
    TRY(compile_value(state, state->node->children[1], &start));
    const data_field *type = start->type;
    TRY(compile_step(&call, &type, &body));
    TRY(cast_compile(state, start, type, &start));
    binding_append(&call.binding, start);
    add_body(&call, 0, body);
    call.scope.names[1] = NULL;
    declare(&call, 0, "result", type);
    TRY(compile_body(&call, 3, "any", &body));
    add_body(&call, 1, body);
    return end(&call, body->type, out);
}

// Spark counts items from 0, so each is paired with its position first.
#define POSITIONS "sequence(1, greatest(size($1), 1))"
#define EACH(body)                                                                                 \
    "slice(zip_with($1, " POSITIONS ", (<a>, <b>) -> " body "), 1, greatest(size($1), 0))"
#define PASSING(value) "filter(" EACH("named_struct('t', <1>, 'r', " value ")") ", p -> p.t).r"

const expression_function lambda_functions[] = {
    {"map", "(array, any) array", "The expression of each `#item`.", select_items, NULL,
     EACH("<1>"), CHANGES, .compile = compile_over_items},
    {"mapIndex", "(array, any) array", "The expression of each `#item` and its `#index`.",
     select_items, NULL, EACH("<1>"), CHANGES, .compile = compile_over_items},
    {"mapIf", "(array, boolean, any) array", "The same, for the items that pass a test.",
     select_items, NULL, PASSING("<2>"), TESTS | CHANGES, .compile = compile_over_items},
    {"mapLoop", "(integer, any) array", "The expression of each `#index` from 1 to a number.", loop,
     NULL, "transform(filter(sequence(0, $1), p -> p > 0), <a> -> <1>)", .compile = compile_loop},
    {"filter", "(array, boolean) array", "Each `#item` that passes a test.", select_items, NULL,
     PASSING("<a>"), TESTS, .compile = compile_over_items},
    {"find", "(array, boolean) any", "The first `#item` that passes a test.", find, NULL,
     "get(" PASSING("<a>") ", 0)", TESTS, .compile = compile_over_items},
    {"contains", "(array, boolean) boolean", "Whether any `#item` passes a test.", contains, NULL,
     "exists(" EACH("<1>") ", p -> p <=> true)", TESTS, .compile = compile_over_items},
    {"reduce", "(array, any, any, any) any",
     "From a start, the third of `#acc` and each `#item`; then the fourth of that `#result`.",
     reduce, NULL, "aggregate($1, $2, (<a>, <b>) -> <1>, <a> -> <2>)", .compile = compile_reduce},
    {"sort", "(array, integer) array",
     "In order, by a number that is negative where `#item1` precedes `#item2`.", sort, NULL,
     "array_sort($1, (<a>, <b>) -> coalesce(<1>, int(<a> IS NULL) - int(<b> IS NULL)))",
     .compile = compile_sort},
    {"mapAssociation", "(map, any) array", "The expression of each `#key` and `#value`.",
     map_entries, NULL, "map_values(transform_values($1, (<a>, <b>) -> <1>))", false,
     .compile = compile_over_entries},
    {"reassociate", "(map, any) map", "The same, as the keys' new values.", map_entries, NULL,
     "transform_values($1, (<a>, <b>) -> <1>)", true, .compile = compile_over_entries},
    {0},
};
