// Lookups in a cache sink, whose rows are known when the expression is compiled.
#include "dataflow/expression/internal.h"

typedef struct {
    const column_vector *fetched; // The rows as structures, or one of their columns.
    datum_index index;
    const uint32_t *next; // For each row, one more than the next that has its key, or 0.
} cache_lookup;

// A key that holds a null matches nothing. The variant is true if all matches are wanted.
static datum look_up(row_call *call) {
    const cache_lookup *lookup = call->prepared;
    arena *memory = call->context->memory;
    uint32_t first = *datum_index_slot(&lookup->index, DATUM_ITEMS(call->arguments, call->count));
    if (!first || !VARIANT) {
        return first ? datum_load(lookup->fetched, first - 1, memory) : DATUM_NULL;
    }
    size_t count = 0;
    for (uint32_t row = first; row; row = lookup->next[row - 1]) {
        count++;
    }
    datum *items = row_items(call, count);
    for (uint32_t row = first, i = 0; row; row = lookup->next[row - 1]) {
        items[i++] = datum_load(lookup->fetched, row - 1, memory);
    }
    return DATUM_ITEMS(items, count);
}

void cache_narrow(call_binding *binding) {
    compiled whole = binding->arguments[0];
    const operation *found = operation_of(whole, look_up);
    const cache_lookup *lookup = found ? found->prepared : NULL;
    if (!lookup || lookup->fetched->field->kind != TYPE_STRUCT) {
        return;
    }
    cache_lookup narrower = *lookup;
    narrower.fetched = &lookup->fetched->children[binding->function.variant];
    binding->prepared = arena_copy(&binding->state->plan->memory, &narrower, sizeof narrower);
    binding->function = found->function;
    binding->arguments = whole->arguments;
    binding->count = whole->count;
}

static weft_status find_cache(const call_binding *binding, const expression_cache **cache,
                              const column_vector **rows) {
    const compiler *state = binding->state;
    const expression_environment *environment = state->scope->environment;
    if (!environment->find_cache) {
        return error_set(state->err, WEFT_NOT_FOUND, "no cache sink is called '%s'",
                         state->node->stream);
    }
    TRY(environment->find_cache(environment->data, state->node->stream, cache, state->err));
    const record_batch *batch = &(*cache)->rows;
    column_vector *all = ARENA_NEW(&state->plan->memory, column_vector, 1);
    *all = (column_vector){batch->schema, batch->rows, .children = batch->columns};
    if (!all->children) {
        column_init(all, batch->schema, 1, &state->plan->memory);
    }
    *rows = all;
    return WEFT_OK;
}

// Converts each argument, and gives its key column in the same type.
static weft_status load_keys(call_binding *binding, const expression_cache *cache,
                             const column_vector *rows, datum *parts) {
    data_plan *plan = binding->state->plan;
    for (size_t i = 0; i < binding->count; i++) {
        const column_vector *column = &rows->children[cache->keys[i]];
        compiled pair[] = {binding->arguments[i], expression_null(plan, column->field)};
        TRY(binding_comparable(&(call_binding){binding->state, binding->function, 2, pair}, 0, 1));
        binding->arguments[i] = pair[0];
        g_autoptr(GString) text = g_string_new(NULL);
        row_call call = {.context = &(row_context){&plan->memory, .text = text}};
        for (size_t row = 0; row < rows->length; row++) {
            parts[row * binding->count + i] = cast_datum(
                &call, datum_load(column, row, &plan->memory), column->field, pair[1]->type);
        }
    }
    return WEFT_OK;
}

static weft_status bind_lookup(call_binding *binding) {
    data_plan *plan = binding->state->plan;
    const expression_cache *cache = NULL;
    cache_lookup *lookup = ARENA_NEW(&plan->memory, cache_lookup, 1);
    TRY(find_cache(binding, &cache, &lookup->fetched));
    size_t width = binding->count;
    size_t count = cache->rows.rows;
    if (width != cache->key_count) {
        return error_set(binding->state->err, WEFT_INVALID, "the cache '%s' has %zu key%s, not %zu",
                         binding->state->node->stream, cache->key_count,
                         cache->key_count == 1 ? "" : "s", width);
    }
    datum *parts = ARENA_NEW(&plan->memory, datum, count * width);
    TRY(load_keys(binding, cache, lookup->fetched, parts));
    data_field *key_type = plan_keep(plan, schema_new(), (GDestroyNotify)field_free);
    for (size_t i = 0; i < width; i++) {
        field_add(key_type, field_copy(binding_type(binding, i)));
    }
    datum *keys = ARENA_NEW(&plan->memory, datum, count);
    uint32_t *next = ARENA_NEW(&plan->memory, uint32_t, count);
    lookup->index = datum_index_new(key_type, keys, count, &plan->memory);
    lookup->next = next;
    for (size_t row = count; row-- > 0;) {
        keys[row] = DATUM_ITEMS(&parts[row * width], width);
        uint32_t *slot = datum_index_slot(&lookup->index, keys[row]);
        next[row] = *slot;
        *slot = (uint32_t)row + 1;
    }
    binding->prepared = lookup;
    binding->type =
        binding->function.variant ? datum_type_list(plan, cache->rows.schema) : cache->rows.schema;
    return WEFT_OK;
}

// The variant is true for all rows.
static weft_status bind_output(call_binding *binding) {
    data_plan *plan = binding->state->plan;
    const expression_cache *cache = NULL;
    const column_vector *rows = NULL;
    TRY(find_cache(binding, &cache, &rows));
    size_t count = binding->function.variant ? rows->length : MIN(rows->length, 1);
    datum *items = ARENA_NEW(&plan->memory, datum, count);
    for (size_t i = 0; i < count; i++) {
        items[i] = datum_load(rows, i, &plan->memory);
    }
    binding->result =
        binding->function.variant
            ? constant_new(plan, datum_type_list(plan, rows->field), DATUM_ITEMS(items, count))
            : constant_new(plan, rows->field, count ? items[0] : DATUM_NULL);
    return WEFT_OK;
}

const expression_function cache_functions[] = {
    {"lookup", "(any...) any", "The first row that has these keys, or null.", look_up,
     .variant = false, OF_CACHE, bind_lookup},
    {"mlookup", "(any...) array", "All rows that have these keys, or null.", look_up,
     .variant = true, OF_CACHE, bind_lookup},
    {"output", "() any", "The first row.", .variant = false, OF_CACHE, bind_output},
    {"outputs", "() array", "All rows.", .variant = true, OF_CACHE, bind_output},
    {0},
};
