// One expression outside any flow, for `weft eval`.
#include "dataflow/expression/internal.h"

static void write_string(GString *out, const char *text) {
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "'", "\\'", 0);
    g_string_append_printf(out, "'%s'", escaped->str);
}

// A JSON value as the expression that gives it.
static void write_literal(GString *out, json_object *value) {
    if (json_object_is_type(value, json_type_string)) {
        write_string(out, json_object_get_string(value));
    } else if (json_object_is_type(value, json_type_array)) {
        g_string_append_c(out, '[');
        JSON_EACH_ITEM (item, value) {
            write_literal(out, item);
            g_string_append_c(out, ',');
        }
        g_string_append_c(out, ']');
    } else if (json_object_is_type(value, json_type_object)) {
        g_string_append(out, "@(");
        JSON_EACH_MEMBER (member, value) {
            write_string(out, JSON_NAME(member));
            write_literal(g_string_append_c(out, '='), JSON_VALUE(member));
            g_string_append_c(out, ',');
        }
        g_string_append_c(out, ')');
    } else {
        json_write(out, value, JSON_COMPACT);
    }
}

weft_status expression_evaluate_text(const char *text, const json_object *parameters, int64_t now,
                                     json_object **out, weft_error *err) {
    g_autoptr(data_plan) plan = plan_new(NULL);
    g_autoptr(GArray) known = g_array_new(false, false, sizeof(expression_parameter));
    JSON_EACH_MEMBER (member, parameters) {
        g_autoptr(GString) literal = g_string_new(NULL);
        expression_parameter parameter = {JSON_NAME(member)};
        write_literal(literal, JSON_VALUE(member));
        TRY(script_parse_expression(literal->str, &plan->memory, &parameter.syntax, err));
        g_array_append_val(known, parameter);
    }
    expression_environment environment = {plan, now, NULL, known->len, (void *)known->data};
    const script_node *node = NULL;
    TRY(script_parse_expression(text, &plan->memory, &node, err));
    return expression_evaluate(&(expression_scope){&environment}, node, out, err);
}
