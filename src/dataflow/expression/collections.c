// Arrays and maps. Positions start at 1, and what is not there is null.
#include "dataflow/expression/internal.h"

typedef enum { SET_UNION, SET_INTERSECTION, SET_DIFFERENCE } set_operation;

datum collection_of_arguments(row_call *call) {
    datum *items = row_items(call, call->count);
    for (size_t i = 0; i < call->count; i++) {
        items[i] = ARGUMENT(i);
    }
    return DATUM_ITEMS(items, call->count);
}

// Columns of any types go into one array as strings, as in array(columns()).
static weft_status bind_array(call_binding *binding) {
    data_plan *plan = binding->state->plan;
    const data_field *type = expression_type(TYPE_NULL);
    for (size_t i = 0; type && i < binding->count; i++) {
        type = expression_common_type(plan, type, binding_type(binding, i));
    }
    for (size_t i = 0; !type && binding->has_spread && i < binding->count; i++) {
        TRY(binding_convert(binding, i, expression_type(TYPE_STRING)));
    }
    TRY(binding_unify(binding, 0, 1, &type));
    binding->type = datum_type_list(plan, type);
    return WEFT_OK;
}

datum map_result(const row_call *call, const datum *items, size_t count) {
    datum *keys = row_items(call, count / 2);
    datum *entries = row_items(call, count);
    datum_index index =
        datum_index_new(call->operation->type->children[0], keys, count / 2, call->context->memory);
    size_t kept = 0;
    for (size_t i = 0; i < count; i += 2) {
        if (items[i].is_null) {
            return ROW_FAIL(call, WEFT_INVALID, "a map's key cannot be null");
        }
        uint32_t *slot = datum_index_slot(&index, items[i]);
        if (!*slot) {
            entries[2 * kept] = keys[kept] = items[i];
            *slot = (uint32_t)++kept;
        }
        entries[2 * *slot - 1] = items[i + 1];
    }
    return DATUM_ITEMS(entries, 2 * kept);
}

static datum associate(row_call *call) {
    return map_result(call, call->arguments, call->count);
}

static weft_status bind_associate(call_binding *binding) {
    const data_field *key = NULL;
    const data_field *value = NULL;
    if (binding->count % 2) {
        return error_set(binding->state->err, WEFT_INVALID, "each key of a map needs a value");
    }
    TRY(binding_unify(binding, 0, 2, &key));
    TRY(binding_unify(binding, 1, 2, &value));
    binding->type = datum_type_map(binding->state->plan, key, value);
    return WEFT_OK;
}

static datum pair_up(row_call *call) {
    size_t count = ARGUMENT(0).count;
    if (count != ARGUMENT(1).count) {
        return ROW_FAIL(call, WEFT_INVALID, "keyValues was given %zu keys but %zu values", count,
                        ARGUMENT(1).count);
    }
    datum *items = row_items(call, 2 * count);
    for (size_t i = 0; i < 2 * count; i++) {
        items[i] = ARGUMENT(i % 2).items[i / 2];
    }
    return map_result(call, items, 2 * count);
}

static weft_status bind_pairs(call_binding *binding) {
    binding->type = datum_type_map(binding->state->plan, binding_type(binding, 0)->children[0],
                                   binding_type(binding, 1)->children[0]);
    return WEFT_OK;
}

// The variant is 0 for the keys and 1 for the values.
static datum side_of_map(row_call *call) {
    size_t count = ARGUMENT(0).count / 2;
    datum *items = row_items(call, count);
    for (size_t i = 0; i < count; i++) {
        items[i] = ARGUMENT(0).items[2 * i + (size_t)VARIANT];
    }
    return DATUM_ITEMS(items, count);
}

static weft_status bind_side(call_binding *binding) {
    binding->type = datum_type_list(binding->state->plan,
                                    binding_type(binding, 0)->children[binding->function.variant]);
    return WEFT_OK;
}

static datum item_at(row_call *call) {
    datum whole = ARGUMENT(0);
    if (ARGUMENT_TYPE(0)->kind == TYPE_LIST) {
        uint64_t index = (uint64_t)ARGUMENT(1).integer - 1;
        return index < whole.count ? whole.items[index] : DATUM_NULL;
    }
    for (size_t i = 0; i < whole.count; i += 2) {
        if (datum_compare(ARGUMENT_TYPE(1), whole.items[i], ARGUMENT(1)) == 0) {
            return whole.items[i + 1];
        }
    }
    return DATUM_NULL;
}

static weft_status bind_collection(call_binding *binding) {
    type_kind kind = binding_type(binding, 0)->kind;
    return kind == TYPE_LIST || kind == TYPE_MAP ? WEFT_OK
           : kind == TYPE_NULL                   ? binding_argument(binding, 0, "map")
                                                 : binding_refuse(binding, 0, "an array or a map");
}

static weft_status bind_at(call_binding *binding) {
    const data_field *type = binding_type(binding, 0);
    if (type->kind == TYPE_STRUCT) {
        const char *name = NULL;
        TRY(binding_argument(binding, 1, "string"));
        TRY(binding_constant_text(binding, 1, &name));
        return member_compile(binding->state, binding->arguments[0], name ? name : "",
                              &binding->result);
    }
    TRY(bind_collection(binding));
    type = binding_type(binding, 0);
    binding->type = type->children[type->child_count - 1];
    if (type->kind == TYPE_MAP) {
        binding->function.spark_sql = "try_element_at($1, $2)";
        return binding_convert(binding, 1, type->children[0]);
    }
    return binding_argument(binding, 1, "integer");
}

static datum size_of(row_call *call) {
    return DATUM_INTEGER((int64_t)(ARGUMENT(0).count / ARGUMENT_TYPE(0)->child_count));
}

static datum has_item(row_call *call) {
    const datum_index *index = call->prepared;
    if (index) {
        bool found = *datum_index_slot(index, ARGUMENT(1));
        return !found && *datum_index_slot(index, DATUM_NULL) ? DATUM_NULL : DATUM_INTEGER(found);
    }
    bool has_null = false;
    for (size_t i = 0; i < ARGUMENT(0).count; i++) {
        if (datum_compare(ARGUMENT_TYPE(1), ARGUMENT(0).items[i], ARGUMENT(1)) == 0) {
            return DATUM_INTEGER(true);
        }
        has_null |= ARGUMENT(0).items[i].is_null;
    }
    return has_null ? DATUM_NULL : DATUM_INTEGER(false);
}

static datum_index index_items(const data_field *type, datum array, arena *memory) {
    datum_index index = datum_index_new(type, array.items, array.count, memory);
    for (size_t i = 0; i < array.count; i++) {
        *datum_index_slot(&index, array.items[i]) = (uint32_t)i + 1;
    }
    return index;
}

static weft_status bind_in(call_binding *binding) {
    data_plan *plan = binding->state->plan;
    const datum *array = constant_value(plan, binding->arguments[0]);
    if (array && !array->is_null) {
        datum_index index = index_items(binding_type(binding, 1), *array, &plan->memory);
        binding->prepared = arena_copy(&plan->memory, &index, sizeof index);
    }
    return WEFT_OK;
}

// A negative position counts from the end.
static datum slice(row_call *call) {
    int64_t count = (int64_t)ARGUMENT(0).count;
    int64_t position = ARGUMENT(1).integer;
    int64_t start = position < 0 ? count + position : position - 1;
    if (position == 0 || ARGUMENT(2).integer < 0) {
        return ROW_FAIL(call, WEFT_INVALID, "slice starts at 1, and its length is not negative");
    }
    return start < 0 || start >= count
               ? DATUM_ITEMS(NULL, 0)
               : DATUM_ITEMS(ARGUMENT(0).items + start,
                             (size_t)MIN(ARGUMENT(2).integer, count - start));
}

// The items keep the order in which they first occur.
static datum combine_sets(row_call *call) {
    const data_field *type = call->operation->type->children[0];
    arena *memory = call->context->memory;
    datum first = ARGUMENT(0);
    datum second = call->count > 1 ? ARGUMENT(1) : DATUM_ITEMS(NULL, 0);
    size_t count = first.count + (VARIANT == SET_UNION ? second.count : 0);
    datum *items = row_items(call, count);
    datum_index kept = datum_index_new(type, items, count, memory);
    datum_index others = index_items(type, second, memory);
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        datum item = i < first.count ? first.items[i] : second.items[i - first.count];
        uint32_t *slot = datum_index_slot(&kept, item);
        if (!*slot && (VARIANT == SET_UNION ||
                       !*datum_index_slot(&others, item) == (VARIANT == SET_DIFFERENCE))) {
            items[length++] = item;
            *slot = (uint32_t)length;
        }
    }
    return DATUM_ITEMS(items, length);
}

static datum flatten(row_call *call) {
    datum arrays = ARGUMENT(0);
    size_t count = 0;
    for (size_t i = 0; i < arrays.count; i++) {
        if (arrays.items[i].is_null) {
            return DATUM_NULL;
        }
        count += arrays.items[i].count;
    }
    if (!row_has_room(call, count, sizeof(datum))) {
        return DATUM_NULL;
    }
    datum *items = row_items(call, count);
    for (size_t i = 0, next = 0; i < arrays.count; i++) {
        for (size_t j = 0; j < arrays.items[i].count; j++) {
            items[next++] = arrays.items[i].items[j];
        }
    }
    return DATUM_ITEMS(items, count);
}

static weft_status bind_flatten(call_binding *binding) {
    datum fully = DATUM_INTEGER(false);
    if (binding->count > 1 && binding_type(binding, binding->count - 1)->kind == TYPE_BOOLEAN) {
        TRY(binding_constant(binding, --binding->count, &fully));
    }
    compiled joined = NULL;
    for (size_t i = 0; i < binding->count; i++) {
        TRY(binding_argument(binding, i, "array"));
        call_binding level = {binding->state, binding->function, 1, &binding->arguments[i]};
        for (bool more = true; more && binding_type(&level, 0)->children[0]->kind == TYPE_LIST;
             more = datum_is_true(fully)) {
            level.type = binding_type(&level, 0)->children[0];
            compiled flatter = NULL;
            TRY(operation_new(&level, &flatter));
            level.arguments[0] = flatter;
        }
        if (i == 0) {
            joined = level.arguments[0];
        } else {
            TRY(CALL(binding->state, "add", &joined, joined, level.arguments[0]));
        }
    }
    binding->result = joined;
    return WEFT_OK;
}

const expression_function collection_functions[] = {
    {"array", "(any?...) array", "The same as `[a, b]`.", collection_of_arguments, NULL,
     "array($1*)", .flags = TAKES_NULLS, bind_array},
    {"associate", "(any?...) map", "The same as `[key -> value]`.", associate, NULL, "map($1*)",
     .flags = TAKES_NULLS | CAN_FAIL, bind_associate},
    {"keyValues", "(array, array) map", "A map of these keys and these values.", pair_up, NULL,
     "map_from_arrays($1, $2)", .flags = CAN_FAIL, bind_pairs},
    {"keys", "(map) array", "The keys.", side_of_map, NULL, "map_keys($1)", 0, .bind = bind_side},
    {"values", "(map) array", "The values.", side_of_map, NULL, "map_values($1)", 1,
     .bind = bind_side},
    {"at", "(any, any) any", "The same as `a[position]` or `m[key]`.", item_at, NULL,
     "get($1, $2 - 1)", .bind = bind_at},
    {"size", "(any) integer", "The number of items or keys.", size_of, NULL, "nullif(size($1), -1)",
     .bind = bind_collection},
    {"in", "(T[], T) boolean", "Whether the array holds the item.", has_item, NULL,
     "array_contains($1, $2)", .bind = bind_in},
    {"slice", "(array, integer, integer = 2147483647) array", "From a position, so many items.",
     slice, NULL, "slice($1, $2, IF($3 > size($1), size($1), $3))", .flags = CAN_FAIL},
    {"distinct", "(array) array", "Each item once.", combine_sets, NULL, "array_distinct($1)",
     SET_UNION},
    {"union", "(T[], T[]) T[]", "The items of either, each once.", combine_sets, NULL,
     "array_union($1, $2)", SET_UNION},
    {"intersect", "(T[], T[]) T[]", "The items of both, each once.", combine_sets, NULL,
     "array_intersect($1, $2)", SET_INTERSECTION},
    {"except", "(T[], T[]) T[]", "The first's items that the second lacks, each once.",
     combine_sets, NULL, "array_except($1, $2)", SET_DIFFERENCE},
    {"flatten", "(any...) array",
     "Arrays of arrays as one array; after a last `true()`, at every depth.", flatten, NULL,
     "flatten($1)", .bind = bind_flatten},
    {0},
};
