// The nodes of compiled expressions: constants, and calls with their SQL.
#include "dataflow/expression/internal.h"
#include "duck/duck.h"
#include "plan/spark.h"

#include <stdlib.h>

// A longer array stays out of SQL, from where it would be copied for every row.
enum { LONGEST_PRINTED_ARRAY = 256 };

compiled constant_new(data_plan *plan, const data_field *type, datum value) {
    relation_expression constant = {RELATION_CONSTANT, type};
    column_init(&constant.value, type, 1, &plan->memory);
    datum_append(&constant.value, value, &plan->memory);
    constant.data = arena_copy(&plan->memory, &value, sizeof value);
    return relation_expression_new(plan, constant);
}

const datum *constant_value(data_plan *plan, compiled value) {
    if (value->kind != RELATION_CONSTANT || value->data) {
        return value->kind == RELATION_CONSTANT ? value->data : NULL;
    }
    datum loaded = datum_load(&value->value, 0, &plan->memory);
    return (const void *)arena_copy(&plan->memory, &loaded, sizeof loaded);
}

compiled expression_null(data_plan *plan, const data_field *type) {
    return constant_new(plan, type, DATUM_NULL);
}

compiled expression_string(data_plan *plan, const char *text) {
    return constant_new(plan, expression_type(TYPE_STRING),
                        text ? DATUM_TEXT(plan_text(plan, text), strlen(text)) : DATUM_NULL);
}

compiled expression_boolean(data_plan *plan, bool value) {
    return expression_integer(plan, TYPE_BOOLEAN, value);
}

compiled expression_integer(data_plan *plan, type_kind kind, int64_t value) {
    return constant_new(plan, expression_type(kind), DATUM_INTEGER(value));
}

// NULL if the type has a member whose name would be taken for a quote or an argument.
static const char *expand(const call_binding *binding, const char *pattern,
                          void (*write_type)(GString *, const data_field *)) {
    g_autoptr(GString) out = g_string_new(NULL);
    bool quoted = false;
    for (const char *next = pattern; next && *next; next++) {
        quoted ^= *next == '\'';
        bool is_marker = !quoted && *next == '$';
        if (is_marker && next[1] == 'T') {
            size_t start = out->len;
            write_type(out, binding->type);
            if (strpbrk(out->str + start, "'$")) {
                return NULL;
            }
            next++;
        } else if (is_marker && g_ascii_isdigit(next[1]) && next[2] == '*') {
            size_t first = (size_t)(next[1] - '0');
            for (size_t i = first; i <= binding->count; i++) {
                g_string_append_printf(out, "%s$%zu", i > first ? ", " : "", i);
            }
            next += 2;
        } else {
            g_string_append_c(out, *next);
        }
    }
    return pattern ? plan_text(binding->state->plan, out->str) : NULL;
}

static operation *describe(const call_binding *binding) {
    data_plan *plan = binding->state->plan;
    const script_node *node = binding->state->node;
    operation *made = ARENA_NEW(&plan->memory, operation, 1);
    *made = (operation){
        binding->function,
        binding->type,
        binding->count,
        ARENA_NEW(&plan->memory, const data_field *, binding->count),
        ARENA_NEW(&plan->memory, const datum *, binding->count),
        binding->prepared,
        .line = node ? node->line : 0,
        .column = node ? node->column : 0,
    };
    for (size_t i = 0; i < binding->count; i++) {
        made->types[i] = binding_type(binding, i);
        made->constants[i] = constant_value(plan, binding->arguments[i]);
    }
    return made;
}

static weft_status prepare(data_plan *plan, operation *made, weft_error *err) {
    const preparation *how = made->function.prepare;
    row_context context = {&plan->memory, .err = err};
    row_call call = {made, &context, made->count, ARENA_NEW(&plan->memory, datum, made->count)};
    for (size_t i = 0; i < made->count; i++) {
        if (i < sizeof how->arguments * CHAR_BIT && how->arguments >> i & 1) {
            made->prepares_each_row |= !made->constants[i];
            call.arguments[i] = made->constants[i] ? *made->constants[i] : DATUM_NULL;
        }
    }
    void *prepared = NULL;
    if (!made->prepares_each_row) {
        TRY(how->make(&call, &prepared, err));
    }
    made->prepared = how->release ? plan_keep(plan, prepared, how->release) : prepared;
    return WEFT_OK;
}

static bool is_always_null(const operation *made) {
    bool found = made->type->kind == TYPE_NULL;
    for (size_t i = 0; !(made->function.flags & TAKES_NULLS) && i < made->count; i++) {
        found |= made->constants[i] && made->constants[i]->is_null;
    }
    return found;
}

static bool is_long_array(const operation *made, size_t index) {
    const datum *value = made->constants[index];
    return value && !value->is_null && field_is_nested(made->types[index]) &&
           value->count > LONGEST_PRINTED_ARRAY;
}

// A call that would fail is left for the run, where its branch may never be taken.
static compiled fold(data_plan *plan, const operation *made, const relation_expression *call) {
    bool is_constant = made->function.compute && !(made->function.flags & VOLATILE);
    for (size_t i = 0; i < made->count; i++) {
        is_constant &= made->constants[i] != NULL;
    }
    g_auto(weft_error) ignored = {0};
    datum value;
    return is_constant && interpret_alone(call, &plan->memory, &value, &ignored) == WEFT_OK
               ? constant_new(plan, made->type, value)
               : NULL;
}

static compiled *copy_arguments(data_plan *plan, const call_binding *binding,
                                const operation *made) {
    compiled *arguments = ARENA_NEW(&plan->memory, compiled, binding->count + 1);
    for (size_t i = 0; i < binding->count; i++) {
        bool is_left_out = made->function.compute && is_long_array(made, i);
        arguments[i] = is_left_out ? expression_boolean(plan, true) : binding->arguments[i];
    }
    return arguments;
}

weft_status operation_new(const call_binding *binding, compiled *out) {
    data_plan *plan = binding->state->plan;
    operation *made = describe(binding);
    const expression_function *function = &made->function;
    if (is_always_null(made)) {
        *out = expression_null(plan, made->type);
        return WEFT_OK;
    }
    if (function->prepare) {
        TRY(prepare(plan, made, binding->state->err));
    }
    relation_expression call = {
        RELATION_CALL,
        made->type,
        .data = made,
        .can_fail = function->flags & CAN_FAIL || made->prepares_each_row,
        .count = binding->count,
        .arguments = copy_arguments(plan, binding, made),
    };
    *out = fold(plan, made, &call);
    if (*out) {
        return WEFT_OK;
    }
    if (!call.count || !memcmp(call.arguments, binding->arguments, call.count * sizeof(compiled))) {
        call.sql = expand(binding, function->sql, duck_write_type);
        call.spark_sql = expand(binding, function->spark_sql, spark_write_type);
    }
    if (!call.spark_sql) {
        call.spark_sql = spark_no_spelling(
            plan,
            binding_format(binding, "this use of %s has no form in Spark SQL", function->name));
    }
    if (!call.sql) {
        call.kind = RELATION_KERNEL;
        call.kernel = function->kernel ? function->kernel : interpreter_kernel;
    }
    *out = relation_expression_new(plan, call);
    return WEFT_OK;
}

const operation *operation_of(compiled value, row_function compute) {
    const operation *found = value->kernel == interpreter_kernel ? value->data : NULL;
    return found && found->function.compute == compute ? found : NULL;
}

bool operation_is_volatile(compiled value) {
    bool is_own = value->kernel == interpreter_kernel ||
                  (value->kind == RELATION_CALL && !value->kernel && value->data);
    return is_own && ((const operation *)value->data)->function.flags & VOLATILE;
}
