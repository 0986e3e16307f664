// Assert: marks the rows that break a rule, and may stop the flow at the first.
#include "dataflow/internal.h"

enum { TEST, IGNORES_NULLS, ID, ROW_FILTER, MESSAGE, ARGUMENT_COUNT };

// The argument, or NULL if it is absent or null.
static const script_node *argument(const script_node *rule, size_t index) {
    return index < rule->count && rule->children[index]->kind != SCRIPT_NULL ? rule->children[index]
                                                                             : NULL;
}

// Every row of a value that is repeated fails, among the rows that the rule is for.
static weft_status find_repeats(flow_step *step, const script_node *rule, bool ignores_nulls,
                                flow_value *out, weft_error *err) {
    data_plan *plan = step->plan;
    expression_scope scope = flow_scope(step, step->stream);
    flow_value keys[2] = {NULL, expression_boolean(plan, true)};
    TRY(expression_compile(&scope, rule->children[TEST], &keys[0], err));
    TRY(argument(rule, ROW_FILTER)
            ? expression_compile_condition(&scope, rule->children[ROW_FILTER], &keys[1], err)
            : WEFT_OK);
    *out = FLOW_TEST(plan,
                     ignores_nulls ? "count($1) OVER (PARTITION BY $1, $2) > 1"
                                   : "count(*) OVER (PARTITION BY $1, $2) > 1",
                     keys[0], keys[1]);
    flow_push(step->stream, *out);
    flow_pack_as(plan, step->stream, (relation){RELATION_WINDOW});
    step->stream->is_costly = true;
    *out = flow_pop(step->stream);
    return WEFT_OK;
}

static weft_status find_absent(flow_step *step, const script_node *rule, bool ignores_nulls,
                               flow_value *out, weft_error *err) {
    if (step->syntax->input_count < 2) {
        return script_error(err, WEFT_INVALID, rule, "expectExists needs a second stream");
    }
    flow_stream *stream = step->stream;
    guint width = stream->columns->len;
    TRY(flow_share(step, step->inputs[1], err));
    TRY(flow_look_up_one(step, stream, step->inputs[1], rule->children[TEST], err));
    g_array_set_size(stream->columns, width);
    *out = FLOW_TEST(step->plan, "NOT $1", stream->matched[1]);
    stream->matched[0] = stream->matched[1] = NULL;
    const script_node *test = rule->children[TEST];
    expression_scope scope = flow_scope(step, stream);
    for (size_t i = 0; ignores_nulls && script_is_call(test, "equals") && i < test->count; i++) {
        g_auto(weft_error) of_the_other_stream = {0};
        flow_value key = NULL;
        if (expression_compile(&scope, test->children[i], &key, &of_the_other_stream) == WEFT_OK) {
            *out = FLOW_TEST(step->plan, "$1 AND $2 IS NOT NULL", *out, key);
        }
    }
    return WEFT_OK;
}

static weft_status find_failures(flow_step *step, const script_node *rule, flow_value *out,
                                 weft_error *err) {
    json_object *flag = NULL;
    TRY(argument(rule, IGNORES_NULLS)
            ? flow_evaluate(step, rule->children[IGNORES_NULLS], &flag, err)
            : WEFT_OK);
    bool ignores_nulls = json_object_get_boolean(flag);
    if (script_is_call(rule, "expectUnique")) {
        return find_repeats(step, rule, ignores_nulls, out, err);
    }
    if (script_is_call(rule, "expectExists")) {
        return find_absent(step, rule, ignores_nulls, out, err);
    }
    expression_scope scope = flow_scope(step, step->stream);
    TRY(expression_compile_condition(&scope, rule->children[TEST], out, err));
    *out = FLOW_TEST(step->plan, ignores_nulls ? "$1 IS FALSE" : "$1 IS NOT TRUE", *out);
    return WEFT_OK;
}

static weft_status add_rule(flow_step *step, const script_node *rule, weft_error *err) {
    bool is_rule = script_is_call(rule, "expectTrue") || script_is_call(rule, "expectUnique") ||
                   script_is_call(rule, "expectExists");
    if (!is_rule || rule->count == 0 || rule->count > ARGUMENT_COUNT) {
        return script_error(
            err, WEFT_INVALID, rule,
            "expected expectTrue, expectUnique or expectExists, with a test, whether "
            "to ignore nulls, an id, a filter and a message");
    }
    expression_assertion assertion = {step->name};
    TRY(find_failures(step, rule, &assertion.failed, err));
    expression_scope scope = flow_scope(step, step->stream);
    if (argument(rule, ID)) {
        json_object *id = NULL;
        TRY(flow_evaluate(step, rule->children[ID], &id, err));
        assertion.id = plan_keep(step->plan, expr_to_text(id), g_free);
    }
    if (argument(rule, ROW_FILTER)) {
        flow_value applies = NULL;
        TRY(expression_compile_condition(&scope, rule->children[ROW_FILTER], &applies, err));
        assertion.failed = FLOW_TEST(step->plan, "$1 AND $2 IS TRUE", assertion.failed, applies);
    }
    if (argument(rule, MESSAGE)) {
        TRY(expression_compile(&scope, rule->children[MESSAGE], &assertion.message, err));
        TRY(expression_convert(step->plan, assertion.message, expression_type(TYPE_STRING), NULL,
                               NULL, &assertion.message, err));
    }
    g_array_append_val(step->stream->assertions, assertion);
    return WEFT_OK;
}

flow_value flow_any_failure(data_plan *plan, const flow_stream *stream, guint first) {
    flow_value any = expression_boolean(plan, false);
    for (guint i = first; i < stream->assertions->len; i++) {
        any = FLOW_TEST(plan, "$1 OR $2", any, FLOW_ASSERTION(stream, i)->failed);
    }
    return any;
}

// Runs the stream now, so that no sink of the flow has been written when a rule stops it.
static weft_status stop_at_failure(flow_step *step, const GPtrArray *rules, weft_error *err) {
    data_plan *plan = step->plan;
    TRY(flow_share(step, step->stream, err));
    flow_stream *failing = flow_stream_copy(plan, step->stream);
    guint first = failing->assertions->len - rules->len;
    flow_filter(plan, failing, flow_any_failure(plan, failing, first));
    flow_pack(plan, failing);
    record_batch found;
    TRY(flow_collect(step, failing->rows, 1, &found, err));
    for (guint i = 0; found.rows > 0 && i < rules->len; i++) {
        const expression_assertion *assertion = FLOW_ASSERTION(failing, first + i);
        if (!found.columns[assertion->failed->column].booleans[0]) {
            continue;
        }
        g_autoptr(json_object) row = json_object_new_object();
        for (guint j = 0; j < failing->columns->len; j++) {
            const expression_column *column = FLOW_COLUMN(failing, j);
            json_set(row, column->name, expression_json(&found.columns[column->value->column], 0));
        }
        g_autoptr(json_object) message =
            assertion->message ? expression_json(&found.columns[assertion->message->column], 0)
                               : NULL;
        g_autofree char *row_text = json_to_text(row, JSON_COMPACT);
        (void)script_error(err, WEFT_FAILED, (const script_node *)rules->pdata[i],
                           "the assert '%s' failed%s%s", assertion->id, message ? ": " : "",
                           message ? json_object_get_string(message) : "");
        return error_context(err, "for the row %s", row_text);
    }
    return WEFT_OK;
}

weft_status step_assert(flow_step *step, weft_error *err) {
    const GPtrArray *rules = flow_plain_arguments(step);
    for (guint i = 0; i < rules->len; i++) {
        TRY(add_rule(step, rules->pdata[i], err));
    }
    return json_flag(step->options, "abort", false) ? stop_at_failure(step, rules, err) : WEFT_OK;
}
