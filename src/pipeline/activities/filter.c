// Filter: keeps the items for which a condition holds.
#include "pipeline/run.h"

weft_status activity_filter(activity_call *call, weft_error *err) {
    const json_object *items = json_member(call->input, "items");
    if (!json_object_is_type(items, json_type_array)) {
        return value_refuse(items, "items", "an array", err);
    }
    const json_object *condition = json_member(step_written(call->step), "condition");
    g_autoptr(json_object) kept = json_object_new_array();
    JSON_EACH_ITEM (item, items) {
        expr_binding binding;
        expr_bind(&binding, call->scope, "item", item);
        bool holds = false;
        if (scope_test(call->step, &binding.scope, condition, &holds, err) != WEFT_OK) {
            return error_context(err, "while testing the item at index %zu", item_index);
        }
        if (holds) {
            json_object_array_add(kept, json_copy(item));
        }
    }
    json_set_integer(call->output, "ItemsCount", (int64_t)json_count(items));
    json_set_integer(call->output, "FilteredItemsCount", (int64_t)json_count(kept));
    json_set(call->output, "Value", g_steal_pointer(&kept));
    return WEFT_OK;
}
