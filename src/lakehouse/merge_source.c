// Holds a merge's source in memory, indexed by key.
#include "base/convert.h"
#include "lakehouse/merge.h"

// Up to this many keys, files are skipped by each key rather than by the range of all.
enum { MOST_LISTED_KEYS = 100, MOST_SOURCE_ROWS = 1000 * 1000 * 1000, INDEX_BYTES_PER_ROW = 64 };

static weft_status report_duplicate(const record_batch *keys, size_t row, int64_t first,
                                    int64_t second, weft_error *err) {
    g_autoptr(GString) key = g_string_new(NULL);
    for (size_t i = 0; i < keys->schema->child_count; i++) {
        g_string_append_printf(key, "%s%s = ", i ? ", " : "", keys->schema->children[i]->name);
        convert_write_json(key, &keys->columns[i], row);
    }
    error_describe(err, WEFT_INVALID,
                   "the source has a duplicate key: rows %" G_GINT64_FORMAT " and %" G_GINT64_FORMAT
                   " both have %s",
                   first + 1, second + 1, key->str);
    return error_hint(err, "remove the duplicates, or add key columns that tell them apart");
}

static void keep_rows(merge_plan *plan, const record_batch *batch) {
    merge_source *source = &plan->source;
    for (size_t start = 0; start < batch->rows;) {
        size_t used = (size_t)(source->rows + (int64_t)start) % BATCH_ROWS;
        if (used == 0) {
            record_batch block;
            batch_init(&block, plan->table->schema, BATCH_ROWS, &source->memory);
            g_array_append_val(source->blocks, block);
        }
        size_t count = MIN(batch->rows - start, BATCH_ROWS - used);
        batch_append_rows(&g_array_index(source->blocks, record_batch, source->blocks->len - 1),
                          batch, start, count, &source->memory);
        start += count;
    }
}

static weft_status check_size(const merge_plan *plan, weft_error *err) {
    const merge_source *source = &plan->source;
    int64_t keys = (int64_t)key_index_keys(source->index)->rows;
    int64_t limit = task_get_limits(plan->task)->memory_bytes;
    if (keys <= MOST_SOURCE_ROWS &&
        (int64_t)source->memory.bytes + keys * INDEX_BYTES_PER_ROW <= limit) {
        return WEFT_OK;
    }
    error_describe(err, WEFT_LIMIT,
                   "a merge holds its source in memory, and %" G_GINT64_FORMAT
                   " rows already fill the %" G_GINT64_FORMAT " MB allowed",
                   source->rows, limit >> 20);
    return error_hint(err, "raise --memory, or merge the source in parts");
}

row_mark merge_mark_of(const merge_plan *plan, size_t key) {
    static const row_mark marks[] = {[LAKEHOUSE_UPSERT] = ROW_UPSERT,
                                     [LAKEHOUSE_UPDATE] = ROW_UPDATE,
                                     [LAKEHOUSE_DELETE] = ROW_DELETE};
    return plan->source.marks ? plan->source.marks->data[key] : marks[plan->kind];
}

typedef struct {
    merge_plan *plan;
    rows_visitor insert;
    void *data;
} source_loader;

static weft_status add_marked_rows(void *data, const record_batch *batch, bool *stop,
                                   weft_error *err) {
    const source_loader *loader = data;
    merge_plan *plan = loader->plan;
    merge_source *source = &plan->source;
    g_auto(arena) scratch = {0};
    const int32_t *marks = batch->columns[plan->table->schema->child_count].int32s;
    uint32_t *inserts = ARENA_NEW(&scratch, uint32_t, batch->rows);
    uint32_t *keyed = ARENA_NEW(&scratch, uint32_t, batch->rows);
    size_t insert_count = 0;
    size_t keyed_count = 0;
    for (uint32_t row = 0; row < batch->rows; row++) {
        *(marks[row] == ROW_INSERT ? &inserts[insert_count++] : &keyed[keyed_count++]) = row;
    }
    record_batch stored = {plan->table->schema, batch->rows, batch->columns};
    record_batch taken;
    batch_take(&taken, &stored, inserts, insert_count, &scratch);
    TRY(insert_count ? loader->insert(loader->data, &taken, stop, err) : WEFT_OK);
    batch_take(&taken, &stored, keyed, keyed_count, &scratch);
    record_batch keys = column_choice_view(&plan->keys, &taken, &scratch);
    const uint32_t *numbers = key_index_add(source->index, &keys, &scratch);
    size_t kept = 0;
    for (size_t i = 0; i < keyed_count; i++) {
        guint8 mark = (guint8)marks[keyed[i]];
        if (numbers[i] == source->marks->len) {
            g_byte_array_append(source->marks, &mark, 1);
            keyed[kept++] = keyed[i];
        } else if (mark != ROW_DELETE || source->marks->data[numbers[i]] != ROW_DELETE) {
            return report_duplicate(&keys, i, numbers[i], source->marks->len, err);
        }
    }
    batch_take(&taken, &stored, keyed, kept, &scratch);
    keep_rows(plan, &taken);
    source->rows += (int64_t)kept;
    return check_size(plan, err);
}

static weft_status add_rows(void *data, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                            weft_error *err) {
    merge_plan *plan = ((source_loader *)data)->plan;
    merge_source *source = &plan->source;
    g_auto(arena) scratch = {0};
    record_batch keys = column_choice_view(&plan->keys, batch, &scratch);
    const uint32_t *numbers = key_index_add(source->index, &keys, &scratch);
    if (plan->kind != LAKEHOUSE_DELETE) { // Deleting a key twice is not ambiguous.
        for (size_t row = 0; row < batch->rows; row++) {
            int64_t position = source->rows + (int64_t)row;
            if (numbers[row] != position) {
                return report_duplicate(&keys, row, numbers[row], position, err);
            }
        }
        keep_rows(plan, batch);
    }
    source->rows += (int64_t)batch->rows;
    return check_size(plan, err);
}

static duck_filter new_group(duck_test test, size_t count, arena *memory) {
    return (duck_filter){test, .child_count = count,
                         .children = ARENA_NEW(memory, duck_filter, count)};
}

static duck_filter compare_with(duck_test test, size_t column, const column_vector *keys,
                                uint32_t row, arena *memory) {
    duck_filter filter = {column_is_valid(keys, row) ? test : DUCK_IS_NULL, column};
    column_take(&filter.value, keys, &row, 1, memory);
    return filter;
}

static duck_filter filter_for_column(const column_vector *keys, size_t column, arena *memory) {
    if (keys->length <= MOST_LISTED_KEYS) {
        duck_filter any = new_group(DUCK_ANY, keys->length, memory);
        for (uint32_t row = 0; row < keys->length; row++) {
            any.children[row] = compare_with(DUCK_EQUAL, column, keys, row, memory);
        }
        return any;
    }
    uint32_t least = 0;
    uint32_t greatest = 0;
    bool has_null = false;
    for (uint32_t row = 0; row < keys->length; row++) {
        if (!column_is_valid(keys, row)) {
            has_null = true;
        } else if (!column_is_valid(keys, least)) {
            least = greatest = row;
        } else {
            least = values_compare(keys, row, keys, least) < 0 ? row : least;
            greatest = values_compare(keys, row, keys, greatest) > 0 ? row : greatest;
        }
    }
    duck_filter any = new_group(DUCK_ANY, 2, memory);
    duck_filter range = new_group(DUCK_ALL, 2, memory);
    range.children[0] = compare_with(DUCK_GREATER_OR_EQUAL, column, keys, least, memory);
    range.children[1] = compare_with(DUCK_LESS_OR_EQUAL, column, keys, greatest, memory);
    any.children[0] = range;
    any.children[1] = (duck_filter){has_null ? DUCK_IS_NULL : DUCK_ANY, column};
    return any;
}

weft_status merge_load_source(merge_plan *plan, row_reader *reader, rows_visitor insert, void *data,
                              weft_error *err) {
    merge_source *source = &plan->source;
    source->index = key_index_new(plan->keys.schema);
    source->blocks = g_array_new(FALSE, FALSE, sizeof(record_batch));
    source->marks = plan->kind == LAKEHOUSE_BY_MARK ? g_byte_array_new() : NULL;
    TRY(rows_each(reader, plan->task, source->marks ? add_marked_rows : add_rows,
                  &(source_loader){plan, insert, data}, err));
    const record_batch *keys = key_index_keys(source->index);
    source->matched = ARENA_NEW(&source->memory, atomic_bool, keys->rows);
    source->filter = new_group(DUCK_ALL, keys->schema->child_count, &source->memory);
    for (size_t i = 0; i < keys->schema->child_count; i++) {
        source->filter.children[i] =
            filter_for_column(&keys->columns[i], plan->keys.indexes[i], &source->memory);
    }
    return WEFT_OK;
}

void merge_source_clear(merge_source *source) {
    g_clear_pointer(&source->index, key_index_free);
    g_clear_pointer(&source->blocks, g_array_unref);
    g_clear_pointer(&source->marks, g_byte_array_unref);
    arena_clear(&source->memory);
}
