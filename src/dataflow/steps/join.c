// The steps that match the rows of two streams: join, lookup and exists.
#include "dataflow/internal.h"

#include <string.h>

// The service does not say how it scores. This is the share of characters that need no edit.
#define SIMILARITY                                                                                 \
    "CAST(100 - 100.0 * levenshtein($1, $2) / greatest(length($1), length($2), 1) AS DOUBLE)"

// Two streams on their way to being joined.
typedef struct {
    flow_step *step;
    flow_stream *left;
    flow_stream *right;
    flow_stream *both; // Has the columns of the two, but as yet the rows of the left.
    size_t left_width;
    flow_value condition;
    GPtrArray *right_keys; // What the condition holds equal to something of the left's.
    bool only_keys;        // It asks nothing else of the right that depends on the left.
    flow_value right_test; // What it asks of the right alone.
    flow_value score;
} join_state;

enum { USES_LEFT = 1, USES_RIGHT = 2 };

static unsigned sides_of(flow_value value, size_t left_width) {
    unsigned sides = value->kind != RELATION_COLUMN ? 0
                     : value->column < left_width   ? USES_LEFT
                                                    : USES_RIGHT;
    for (size_t i = 0; i < value->count; i++) {
        sides |= sides_of(value->arguments[i], left_width);
    }
    return sides;
}

static void combine(join_state *join) {
    data_plan *plan = join->step->plan;
    flow_compute(plan, join->left);
    flow_compute(plan, join->right);
    flow_stream *both = join->both = flow_stream_copy(plan, join->left);
    ptrdiff_t offset = (ptrdiff_t)(join->left_width = join->left->rows->schema->child_count);
    for (guint i = 0; i < join->right->columns->len; i++) {
        expression_column column = *FLOW_COLUMN(join->right, i);
        column.value = flow_shift(plan, column.value, offset);
        g_array_append_val(both->columns, column);
    }
    both->matched[1] = flow_shift(plan, join->right->matched[1], offset);
    both->is_costly = true;
    flow_add_sources(both, join->right);
}

static weft_status compile_fuzzy(join_state *join, const expression_scope *scope,
                                 const script_node *call, flow_value *out, weft_error *err) {
    data_plan *plan = join->step->plan;
    flow_value parts[3];
    if (call->count != ARRAY_LENGTH(parts)) {
        return script_error(err, WEFT_INVALID, call,
                            "fuzzyCompare takes two strings and a threshold");
    }
    for (size_t i = 0; i < call->count; i++) {
        TRY(expression_compile(scope, call->children[i], &parts[i], err));
        TRY(expression_convert(plan, parts[i], expression_type(i < 2 ? TYPE_STRING : TYPE_DOUBLE),
                               NULL, NULL, &parts[i], err));
        if (i < 2 && json_flag(join->step->options, "ignoreSpaces", false)) {
            parts[i] = flow_sql_call(plan, parts[i]->type, "replace($1, ' ', '')", &parts[i], 1);
        }
    }
    if (join->step->run->purpose != FLOW_INSPECT) {
        task_warn(join->step->run->task,
                  "'%s' scores fuzzy matches by edit distance; the service's own scores may differ",
                  join->step->name);
    }
    join->score = flow_sql_call(plan, expression_type(TYPE_DOUBLE), SIMILARITY, parts, 2);
    *out = FLOW_TEST(plan, "$1 >= $2", join->score, parts[2]);
    return WEFT_OK;
}

static bool is_whole_number(flow_value value) {
    return value->type->kind >= TYPE_INT8 && value->type->kind <= TYPE_INT64;
}

// Sets *out to the right's side of an equality of the two streams, or to NULL.
static weft_status find_right_key(const join_state *join, const expression_scope *scope,
                                  const script_node *node, flow_value *out, weft_error *err) {
    flow_value sides[2];
    *out = NULL;
    if (!script_is_call(node, "equals") || node->count != 2) {
        return WEFT_OK;
    }
    TRY(expression_compile(scope, node->children[0], &sides[0], err));
    TRY(expression_compile(scope, node->children[1], &sides[1], err));
    // A conversion could make two keys of the right equal.
    bool is_exact = field_same_type(sides[0]->type, sides[1]->type) ||
                    (is_whole_number(sides[0]) && is_whole_number(sides[1]));
    for (int i = 0; is_exact && i < 2; i++) {
        if (sides_of(sides[i], join->left_width) == USES_RIGHT &&
            sides_of(sides[!i], join->left_width) == USES_LEFT) {
            *out = sides[i];
        }
    }
    return WEFT_OK;
}

static weft_status add_condition(join_state *join, const script_node *node, weft_error *err) {
    if (script_is_call(node, "and") && node->count == 2) {
        TRY(add_condition(join, node->children[0], err));
        return add_condition(join, node->children[1], err);
    }
    data_plan *plan = join->step->plan;
    expression_scope scope = flow_scope(join->step, join->both);
    flow_value test = NULL;
    flow_value key = NULL;
    TRY(script_is_call(node, "fuzzyCompare")
            ? compile_fuzzy(join, &scope, node, &test, err)
            : expression_compile_condition(&scope, node, &test, err));
    TRY(find_right_key(join, &scope, node, &key, err));
    join->condition = flow_both(plan, join->condition, test);
    ptrdiff_t back = -(ptrdiff_t)join->left_width;
    unsigned sides = sides_of(test, join->left_width);
    if (key) {
        g_ptr_array_add(join->right_keys, (void *)flow_shift(plan, key, back));
    } else if (sides == USES_RIGHT) {
        join->right_test = flow_both(plan, join->right_test, flow_shift(plan, test, back));
    } else {
        join->only_keys &= sides != (USES_LEFT | USES_RIGHT);
    }
    return WEFT_OK;
}

// `condition` may be NULL. It can be called again after either stream has changed.
static weft_status prepare(join_state *join, const script_node *condition, weft_error *err) {
    *join = (join_state){join->step, join->left, join->right, .only_keys = true};
    join->right_keys =
        plan_keep(join->step->plan, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    combine(join);
    return condition ? add_condition(join, condition, err) : WEFT_OK;
}

static const relation *joined_rows(const join_state *join, relation_join_kind kind) {
    const relation *inputs[] = {join->left->rows, join->right->rows};
    return relation_new(join->step->plan,
                        (relation){RELATION_JOIN, .input_count = 2, .inputs = inputs, .join = kind,
                                   .condition = join->condition});
}

// A side's own constant tells whether a row of an outer join has that side.
static void mark_sides(const join_state *join, bool always) {
    const flow_step *step = join->step;
    bool is_asked =
        always || strcasestr(step->graph->document.text, "isMatch") || step->graph->caller;
    flow_value present = is_asked ? expression_boolean(step->plan, true) : NULL;
    join->left->matched[0] = join->right->matched[1] = present;
    join->left->matched[1] = join->right->matched[0] = NULL;
}

static void finish(const join_state *join, relation_join_kind kind) {
    data_plan *plan = join->step->plan;
    flow_stream *both = join->both;
    both->rows = joined_rows(join, kind);
    for (int i = 0; i < 2; i++) {
        both->matched[i] =
            both->matched[i] ? FLOW_TEST(plan, "$1 IS NOT NULL", both->matched[i]) : NULL;
    }
    if (kind == RELATION_RIGHT_OUTER || kind == RELATION_FULL_OUTER) {
        for (guint i = 0; i < both->assertions->len; i++) {
            FLOW_ASSERTION(both, i)->failed =
                FLOW_TEST(plan, "$1 IS TRUE", FLOW_ASSERTION(both, i)->failed);
        }
        if (both->mark) {
            both->mark = flow_sql_call(plan, both->mark->type, "coalesce($1, 0)", &both->mark, 1);
        }
    }
    *join->left = *both;
}

static const script_node *find_condition(const flow_step *step) {
    const GPtrArray *arguments = flow_plain_arguments(step);
    for (guint i = 0; i < arguments->len; i++) {
        if (!script_is_call(arguments->pdata[i], "asc") &&
            !script_is_call(arguments->pdata[i], "desc")) {
            return arguments->pdata[i];
        }
    }
    return NULL;
}

static weft_status require_condition(const flow_step *step, const script_node **out,
                                     weft_error *err) {
    *out = find_condition(step);
    return *out ? WEFT_OK : error_set(err, WEFT_INVALID, "%s needs a condition", step->call->text);
}

weft_status step_join(flow_step *step, weft_error *err) {
    static const struct {
        const char *name;
        relation_join_kind kind;
    } kinds[] = {
        {"inner", RELATION_INNER},
        {"left", RELATION_LEFT_OUTER},
        {"right", RELATION_RIGHT_OUTER},
        {"outer", RELATION_FULL_OUTER},
        {"cross", RELATION_INNER},
        {"left_outer", RELATION_LEFT_OUTER},
        {"right_outer", RELATION_RIGHT_OUTER},
    };
    const char *name = json_text(step->options, "joinType", "inner");
    size_t index = 0;
    while (index < ARRAY_LENGTH(kinds) && g_ascii_strcasecmp(kinds[index].name, name) != 0) {
        index++;
    }
    if (index == ARRAY_LENGTH(kinds)) {
        (void)script_error(err, WEFT_INVALID, flow_option_place(step, "joinType"),
                           "there is no joinType '%s'", name);
        return error_hint(err, "the types are inner, left, right, outer and cross");
    }
    const script_node *condition = find_condition(step);
    TRY(g_ascii_strcasecmp(name, "cross") ? require_condition(step, &condition, err) : WEFT_OK);
    join_state join = {step, step->stream, step->inputs[1]};
    mark_sides(&join, false);
    TRY(prepare(&join, condition, err));
    finish(&join, kinds[index].kind);
    if (join.score && *json_text(step->options, "scoreColumn", "")) {
        flow_set_column(step, step->stream, json_text(step->options, "scoreColumn", ""),
                        join.score);
    }
    return WEFT_OK;
}

// Keeps the first row of each partition.
static weft_status keep_first(const flow_step *step, flow_stream *stream,
                              const GPtrArray *partitions, const GArray *order, weft_error *err) {
    data_plan *plan = step->plan;
    expression_window window = {partitions->len, (const flow_value *)partitions->pdata, order->len,
                                (const void *)order->data};
    expression_scope scope = flow_scope(step, stream);
    scope.window = &window;
    flow_value number = NULL;
    TRY(expression_call(&scope, "rowNumber", NULL, 0, &number, err));
    flow_push(stream, number);
    flow_pack_as(plan, stream, (relation){RELATION_WINDOW});
    flow_filter(plan, stream, FLOW_TEST(plan, "$1 = 1", flow_pop(stream)));
    return WEFT_OK;
}

// The order in which matches are picked, over the columns of both streams. Names mean the right's.
static weft_status read_pickup(const join_state *join, GArray **out, weft_error *err) {
    const flow_step *step = join->step;
    expression_scope scope = flow_scope(step, join->right);
    bool is_right = flow_read_order(step, &scope, out, err) == WEFT_OK;
    if (!is_right) {
        error_clear(err);
        scope = flow_scope(step, join->both);
        TRY(flow_read_order(step, &scope, out, err));
    }
    bool is_last = g_ascii_strcasecmp(json_text(step->options, "pickup", ""), "last") == 0;
    for (guint i = 0; i < (*out)->len; i++) {
        expression_order *key = &g_array_index(*out, expression_order, i);
        key->value = flow_shift(step->plan, key->value, is_right ? (ptrdiff_t)join->left_width : 0);
        key->descending ^= is_last;
        key->nulls_first ^= is_last;
    }
    return WEFT_OK;
}

weft_status flow_look_up_one(flow_step *step, flow_stream *stream, const flow_stream *right,
                             const script_node *condition, weft_error *err) {
    data_plan *plan = step->plan;
    join_state join = {step, stream, flow_stream_copy(plan, right)};
    GArray *order = NULL;
    mark_sides(&join, !flow_step_is(step, "lookup"));
    TRY(prepare(&join, condition, err));
    TRY(read_pickup(&join, &order, err));
    for (guint i = 0; i < order->len; i++) {
        join.only_keys &= !(
            sides_of(g_array_index(order, expression_order, i).value, join.left_width) & USES_LEFT);
    }
    if (join.only_keys) { // The right can be cut to one row a key before the join.
        for (guint i = 0; i < order->len; i++) {
            expression_order *key = &g_array_index(order, expression_order, i);
            key->value = flow_shift(plan, key->value, -(ptrdiff_t)join.left_width);
        }
        if (join.right_test) {
            flow_filter(plan, join.right, join.right_test);
        }
        TRY(keep_first(step, join.right, join.right_keys, order, err));
        TRY(prepare(&join, condition, err));
        finish(&join, RELATION_LEFT_OUTER);
        return WEFT_OK;
    }
    g_autoptr(GPtrArray) row = g_ptr_array_new();
    g_ptr_array_add(row, (void *)flow_number_rows(plan, stream));
    TRY(prepare(&join, condition, err));
    TRY(read_pickup(&join, &order, err));
    finish(&join, RELATION_LEFT_OUTER);
    return keep_first(step, stream, row, order, err);
}

weft_status step_lookup(flow_step *step, weft_error *err) {
    const script_node *condition = NULL;
    TRY(require_condition(step, &condition, err));
    if (!json_flag(step->options, "multiple", true)) {
        return flow_look_up_one(step, step->stream, step->inputs[1], condition, err);
    }
    join_state join = {step, step->stream, step->inputs[1]};
    mark_sides(&join, false);
    TRY(prepare(&join, condition, err));
    finish(&join, RELATION_LEFT_OUTER);
    return WEFT_OK;
}

weft_status step_exists(flow_step *step, weft_error *err) {
    const script_node *condition = NULL;
    TRY(require_condition(step, &condition, err));
    join_state join = {step, step->stream, step->inputs[1]};
    TRY(prepare(&join, condition, err));
    bool was_open = step->stream->is_open;
    step->stream->rows = joined_rows(
        &join, json_flag(step->options, "negate", false) ? RELATION_ANTI : RELATION_SEMI);
    step->stream->is_costly = true;
    flow_add_sources(step->stream, join.right);
    step->stream->is_open = was_open;
    return WEFT_OK;
}
