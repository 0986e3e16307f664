// What is known of a row apart from its columns, and values that differ for each row.
#include "dataflow/expression/internal.h"

#include <stdatomic.h>

#define GOLDEN_RATIO UINT64_C(0x9E3779B97F4A7C15)

static weft_status bind_mark(call_binding *binding) {
    const compiler *state = binding->state;
    compiled mark = state->scope->mark;
    return CALL(state, "equals", &binding->result,
                mark ? mark : expression_integer(state->plan, TYPE_INT32, MARK_INSERT),
                expression_integer(state->plan, TYPE_INT32, binding->function.variant));
}

static weft_status bind_false(call_binding *binding) {
    binding->result = expression_boolean(binding->state->plan, false);
    return WEFT_OK;
}

static weft_status bind_match(call_binding *binding) {
    datum side;
    TRY(binding_constant(binding, 0, &side));
    if (side.integer != 1 && side.integer != 2) {
        return error_set(binding->state->err, WEFT_INVALID, "isMatch takes the stream 1 or 2");
    }
    binding->result = binding->state->scope->matched[side.integer - 1];
    return binding->result ? WEFT_OK : bind_false(binding);
}

// The variant is true if the argument is an assertion's id.
static weft_status bind_error(call_binding *binding) {
    const expression_scope *scope = binding->state->scope;
    const char *id = NULL;
    if (binding->function.variant) {
        TRY(binding_constant_text(binding, 0, &id));
    }
    g_autofree compiled *failures = g_new(compiled, scope->assertion_count + 2);
    size_t count = 2;
    failures[0] = failures[1] = expression_boolean(binding->state->plan, false);
    for (size_t i = 0; i < scope->assertion_count; i++) {
        const expression_assertion *assertion = &scope->assertions[i];
        if (!id || (assertion->id && names_match(assertion->id, id, MATCH_ANY_CASE))) {
            failures[count++] = assertion->failed;
        }
    }
    return call_function(binding->state, function_find("or"), failures, count, &binding->result);
}

// The arguments are, for each assertion, whether it failed, its id and its message.
static datum messages(row_call *call) {
    datum *items = row_items(call, call->count);
    size_t count = 0;
    for (size_t i = 0; i < call->count; i += 3) {
        if (datum_is_true(ARGUMENT(i))) {
            items[count++] = ARGUMENT(i + 1);
            items[count++] = ARGUMENT(i + 2);
        }
    }
    return map_result(call, items, count);
}

static weft_status bind_messages(call_binding *binding) {
    const expression_scope *scope = binding->state->scope;
    data_plan *plan = binding->state->plan;
    g_autoptr(GString) entries = g_string_new(NULL);
    for (size_t i = 0; i < scope->assertion_count; i++) {
        const expression_assertion *assertion = &scope->assertions[i];
        binding_append(binding, assertion->failed);
        binding_append(binding, expression_string(plan, assertion->id ? assertion->id : ""));
        binding_append(binding,
                       assertion->message ? assertion->message : expression_string(plan, NULL));
        g_string_append_printf(entries, "%sIF($%zu, struct($%zu AS k, $%zu AS v), NULL)",
                               i ? ", " : "", 3 * i + 1, 3 * i + 2, 3 * i + 3);
    }
    binding->type =
        datum_type_map(plan, expression_type(TYPE_STRING), expression_type(TYPE_STRING));
    binding->function.spark_sql =
        binding_format(binding, "map_from_entries(array_compact(array(%s)))", entries->str);
    return WEFT_OK;
}

static datum new_uuid(row_call *call) {
    g_autofree char *text = g_uuid_string_random();
    g_string_append(row_text(call), text);
    return row_text_result(call);
}

static uint64_t next_count(const row_call *call) {
    return atomic_fetch_add_explicit((atomic_uint_fast64_t *)call->prepared, 1,
                                     memory_order_relaxed);
}

static datum next_sequence(row_call *call) {
    return DATUM_INTEGER((int64_t)next_count(call));
}

// SplitMix64.
static datum next_random(row_call *call) {
    uint64_t bits = (uint64_t)ARGUMENT(0).integer + (next_count(call) + 1) * GOLDEN_RATIO;
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return DATUM_REAL((double)((bits ^ bits >> 31) >> 11) * 0x1p-53);
}

static datum any_fraction(G_GNUC_UNUSED row_call *call) {
    return DATUM_REAL(0);
}

weft_status binding_vary(call_binding *binding) {
    static const expression_function varying = {"random",   "() double", .compute = any_fraction,
                                                "random()", "0D",        .flags = VOLATILE};
    compiled argument = NULL;
    TRY(call_function(binding->state, &varying, NULL, 0, &argument));
    binding_append(binding, argument);
    return WEFT_OK;
}

static weft_status bind_counted(call_binding *binding) {
    data_plan *plan = binding->state->plan;
    if (binding->count == 0) {
        binding_append(binding, expression_integer(plan, TYPE_INT64, g_random_int()));
    }
    binding->prepared = ARENA_NEW(&plan->memory, atomic_uint_fast64_t, 1);
    return binding_vary(binding);
}

static weft_status bind_partition(call_binding *binding) {
    binding->result = expression_integer(binding->state->plan, TYPE_INT32, 0);
    return WEFT_OK;
}

static weft_status bind_job(call_binding *binding) {
    binding->result =
        expression_string(binding->state->plan, binding->state->scope->environment->job_id);
    return WEFT_OK;
}

static weft_status compile_unfold(const compiler *state,
                                  G_GNUC_UNUSED const expression_function *function,
                                  compiled *out) {
    *out = state->scope->unfolded;
    return *out ? WEFT_OK
                : error_set(state->err, WEFT_INVALID, "unfold belongs in a derived column");
}

#define MARK(name, mark, verb)                                                                     \
    {name, "(integer?) boolean", "Whether the row is marked for " verb ".", .variant = (mark),     \
     .bind = bind_mark}

const expression_function row_functions[] = {
    MARK("isInsert", MARK_INSERT, "insert"),
    MARK("isUpdate", MARK_UPDATE, "update"),
    MARK("isUpsert", MARK_UPSERT, "upsert"),
    MARK("isDelete", MARK_DELETE, "delete"),
    {"isIgnore", "(integer?) boolean", "False: no transformation marks a row to be ignored.",
     .bind = bind_false},
    {"isMatch", "(integer = 2) boolean", "Whether a lookup or a join found a row in that stream.",
     .bind = bind_match},
    {"isError", "(integer?) boolean", "Whether the row failed an assertion or a cast.",
     .bind = bind_error},
    {"hasError", "(string?) boolean", "Whether it failed the assertion of this id.",
     .variant = true, .bind = bind_error},
    {"assertErrorMessages", "() map", "The messages of the assertions that it failed, by id.",
     messages, .flags = TAKES_NULLS, bind_messages},
    {"unfold", "(array) any", "In a derived column, a row for each item.",
     .compile = compile_unfold},
    {"uuid", "() string", "A random UUID.", new_uuid, "CAST(uuid() AS VARCHAR)", "uuid()",
     .flags = VOLATILE},
    {"random", "(long?) double", "A number from 0 up to 1, from a seed.", next_random, NULL,
     "rand($1)", .flags = VOLATILE, bind_counted},
    {"nextSequence", "() long", "A number that no other row gets.", next_sequence, NULL,
     "monotonically_increasing_id()", .flags = VOLATILE, bind_counted},
    {"partitionId", "() integer", "0: a stream is one partition.", .bind = bind_partition},
    {"jobId", "() string", "The id of the run.", .bind = bind_job},
    {0},
};
