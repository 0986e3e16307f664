// Finds the rows of a row group that the source has keys for, and what changes in them.
#include "lakehouse/merge.h"

#include <string.h>

static row_edit *edits_of(const merge_group *group) {
    return (row_edit *)(void *)group->edits->data;
}

static void add_matches(const merge_plan *plan, merge_group *group, const record_batch *keys,
                        int64_t position, arena *scratch) {
    const merge_source *source = &plan->source;
    key_match *matches = NULL;
    size_t count = key_index_find(source->index, keys, scratch, &matches);
    for (size_t i = 0; i < count; i++) {
        int64_t row = position + matches[i].row;
        uint32_t key = matches[i].key;
        if (positions_hold(group->file->deleted, row)) {
            continue;
        }
        atomic_store_explicit(&source->matched[key], true, memory_order_relaxed);
        row_edit edit = {(uint32_t)(row - group->file->first_rows[group->group]), key % BATCH_ROWS};
        if (merge_mark_of(plan, key) == ROW_DELETE) {
            group->deleted++;
        } else {
            edit.values = &g_array_index(source->blocks, record_batch, key / BATCH_ROWS);
        }
        g_array_append_val(group->edits, edit);
    }
}

static weft_status find_matches(const merge_plan *plan, merge_group *group, weft_error *err) {
    g_autoptr(group_cursor) cursor = NULL;
    g_auto(arena) scratch = {0};
    if (parquet_row_group_rows(group->file->parquet, group->group) > UINT32_MAX) {
        return error_set(err, WEFT_LIMIT, "'%s' has a row group of more than 4 billion rows",
                         group->file->entry->path);
    }
    TRY(group_cursor_open(group->file, group->group, &plan->keys, &cursor, err));
    for (;; arena_reset(&scratch)) {
        record_batch keys;
        int64_t position = 0;
        TRY(group_cursor_read(cursor, &scratch, &keys, &position, err));
        if (keys.rows == 0) {
            return WEFT_OK;
        }
        add_matches(plan, group, &keys, position, &scratch);
    }
}

typedef struct {
    const merge_plan *plan;
    merge_group *group;
} group_comparison;

// Reads one stored column up to the first matched row whose value changes.
static weft_status compare_column(void *data, size_t index, weft_error *err) {
    const merge_plan *plan = ((group_comparison *)data)->plan;
    merge_group *group = ((group_comparison *)data)->group;
    size_t column = plan->stored.indexes[index];
    if (!plan->is_brought[column]) {
        return WEFT_OK;
    }
    g_auto(column_choice) choice = {0};
    column_choice_init(&choice, plan->table->schema, &column, 1);
    g_autoptr(group_cursor) cursor = NULL;
    g_auto(arena) scratch = {0};
    TRY(group_cursor_open(group->file, group->group, &choice, &cursor, err));
    const row_edit *edit = edits_of(group);
    const row_edit *end = edit + group->edits->len;
    for (size_t start = 0; edit < end; arena_reset(&scratch)) {
        record_batch stored;
        int64_t position = 0;
        TRY(group_cursor_read(cursor, &scratch, &stored, &position, err));
        for (; edit < end && edit->row < start + stored.rows; edit++) {
            if (!values_identical(stored.columns, edit->row - start, &edit->values->columns[column],
                                  edit->values_row)) {
                group->is_changed[column] = true;
                return WEFT_OK;
            }
        }
        start += stored.rows;
    }
    return WEFT_OK;
}

// The usual case, in which only which columns change matters, and not which rows.
static weft_status compare_columns(const merge_plan *plan, merge_group *group, weft_error *err) {
    TRY(task_parallel(plan->task, plan->stored.schema->child_count, plan->column_threads,
                      compare_column, &(group_comparison){plan, group}, err));
    if (!memchr(group->is_changed, true, plan->table->schema->child_count)) {
        g_array_set_size(group->edits, 0);
    }
    return WEFT_OK;
}

static bool moves_partition(const merge_plan *plan, const merge_group *group, const row_edit *edit,
                            const bool *is_given) {
    for (size_t i = 0; i < plan->table->partition_count; i++) {
        size_t column = plan->table->partition_columns[i];
        if ((!is_given || is_given[column]) &&
            !values_identical(group->file->constants[column], 0, &edit->values->columns[column],
                              edit->values_row)) {
            return true;
        }
    }
    return false;
}

static bool needs_whole_rows(const merge_plan *plan, const merge_group *group) {
    bool needed = plan->change_schema || plan->rules || plan->uses_deletion_vectors;
    for (guint i = 0; !needed && i < group->edits->len; i++) {
        needed = moves_partition(plan, group, &edits_of(group)[i], plan->is_brought);
    }
    return needed;
}

static weft_status read_matched_rows(const merge_plan *plan, merge_group *group, record_batch *out,
                                     weft_error *err) {
    g_autoptr(group_cursor) cursor = NULL;
    g_auto(arena) scratch = {0};
    TRY(group_cursor_open(group->file, group->group, &plan->all, &cursor, err));
    batch_init(out, plan->table->schema, group->edits->len, &group->memory);
    const row_edit *edit = edits_of(group);
    const row_edit *end = edit + group->edits->len;
    for (uint32_t start = 0; edit < end; arena_reset(&scratch)) {
        record_batch stored;
        int64_t position = 0;
        TRY(group_cursor_read(cursor, &scratch, &stored, &position, err));
        uint32_t *rows = arena_allocate(&scratch, stored.rows * sizeof *rows);
        size_t count = 0;
        for (; edit < end && edit->row < start + stored.rows; edit++) {
            rows[count++] = edit->row - start;
        }
        start += (uint32_t)stored.rows;
        batch_take(&stored, &stored, rows, count, &scratch);
        batch_append_rows(out, &stored, 0, count, &group->memory);
    }
    return WEFT_OK;
}

// The matched rows as they will be. From then on the edits refer to these.
static weft_status update_rows(const merge_plan *plan, merge_group *group,
                               const record_batch *before, record_batch *after, weft_error *err) {
    size_t count = before->schema->child_count;
    row_edit *edits = edits_of(group);
    *after = *before;
    after->columns = ARENA_NEW(&group->memory, column_vector, count);
    for (size_t column = 0; column < count; column++) {
        column_vector *values = &after->columns[column];
        if (!plan->is_brought[column]) {
            *values = before->columns[column];
            continue;
        }
        column_init(values, before->schema->children[column], before->rows, &group->memory);
        for (size_t i = 0; i < before->rows; i++) {
            column_append_rows(values, &edits[i].values->columns[column], edits[i].values_row, 1,
                               &group->memory);
        }
    }
    for (uint32_t i = 0; i < before->rows; i++) {
        edits[i] = (row_edit){edits[i].row, i, after};
    }
    return plan->rules ? rules_apply(plan->rules, after, &group->memory, err) : WEFT_OK;
}

record_batch merge_label_rows(const merge_plan *plan, const record_batch *rows, const char *label,
                              arena *memory) {
    size_t count = rows->schema->child_count;
    const data_field *field = plan->change_schema->children[count];
    record_batch labelled = {plan->change_schema, rows->rows,
                             ARENA_NEW(memory, column_vector, count + 1)};
    memcpy(labelled.columns, rows->columns, count * sizeof *rows->columns);
    column_vector value = {field, 1, .spans = &(byte_span){label, strlen(label)}};
    column_repeat(&labelled.columns[count], field, &value, rows->rows, memory);
    return labelled;
}

static bool note_changes(merge_group *group, const record_batch *before, const record_batch *after,
                         size_t row) {
    bool any_changed = false;
    for (size_t i = 0; i < before->schema->child_count; i++) {
        if (!values_identical(&before->columns[i], row, &after->columns[i], row)) {
            group->is_changed[i] = any_changed = true;
        }
    }
    return any_changed;
}

static weft_status compare_rows(const merge_plan *plan, merge_group *group, weft_error *err) {
    arena *memory = &group->memory;
    record_batch before;
    TRY(read_matched_rows(plan, group, &before, err));
    record_batch *after = ARENA_NEW(memory, record_batch, 1);
    TRY(update_rows(plan, group, &before, after, err));
    uint32_t *changed = ARENA_NEW(memory, uint32_t, before.rows);
    uint32_t *moved = ARENA_NEW(memory, uint32_t, before.rows);
    size_t changed_count = 0;
    size_t moved_count = 0;
    for (uint32_t i = 0; i < before.rows; i++) {
        row_edit edit = edits_of(group)[i];
        if (!note_changes(group, &before, after, i)) {
            continue;
        }
        if (plan->uses_deletion_vectors || moves_partition(plan, group, &edit, NULL)) {
            edit.values = NULL;
            moved[moved_count++] = i;
        }
        edits_of(group)[changed_count] = edit;
        changed[changed_count++] = i;
    }
    g_array_set_size(group->edits, (guint)changed_count);
    batch_take(&group->added, after, moved, moved_count, memory);
    for (int i = 0; plan->change_schema && i < 2; i++) {
        record_batch image;
        batch_take(&image, i == 0 ? &before : after, changed, changed_count, memory);
        group->changes[i] =
            merge_label_rows(plan, &image, i == 0 ? "update_preimage" : "update_postimage", memory);
    }
    return WEFT_OK;
}

// Leaves the group with its updates or its deletes, and gives the others.
static GArray *set_aside(merge_group *group, bool keep_updates) {
    GArray *others = g_array_new(FALSE, FALSE, sizeof(row_edit));
    guint kept = 0;
    for (guint i = 0; i < group->edits->len; i++) {
        row_edit edit = edits_of(group)[i];
        if ((edit.values != NULL) == keep_updates) {
            edits_of(group)[kept++] = edit;
        } else {
            g_array_append_val(others, edit);
        }
    }
    g_array_set_size(group->edits, kept);
    return others;
}

static int compare_edits(const void *left, const void *right) {
    uint32_t left_row = ((const row_edit *)left)->row;
    uint32_t right_row = ((const row_edit *)right)->row;
    return (left_row > right_row) - (left_row < right_row);
}

static void restore(merge_group *group, const GArray *others) {
    bool interleave = group->edits->len > 0 && others->len > 0;
    g_array_append_vals(group->edits, others->data, others->len);
    if (interleave) {
        g_array_sort(group->edits, compare_edits);
    }
}

static weft_status record_deletes(const merge_plan *plan, merge_group *group, weft_error *err) {
    g_autoptr(GArray) updates = set_aside(group, false);
    record_batch before;
    TRY(read_matched_rows(plan, group, &before, err));
    group->changes[2] = merge_label_rows(plan, &before, "delete", &group->memory);
    restore(group, updates);
    return WEFT_OK;
}

static weft_status compare_updates(const merge_plan *plan, merge_group *group, weft_error *err) {
    g_autoptr(GArray) deletes = set_aside(group, true);
    TRY(needs_whole_rows(plan, group) ? compare_rows(plan, group, err)
                                      : compare_columns(plan, group, err));
    restore(group, deletes);
    return WEFT_OK;
}

weft_status merge_match_group(const merge_plan *plan, merge_group *group, weft_error *err) {
    group->is_changed = ARENA_NEW(&group->memory, bool, plan->table->schema->child_count);
    if (group->may_match) {
        TRY(find_matches(plan, group, err));
    }
    group->matched = group->edits->len;
    TRY(group->deleted > 0 && plan->change_schema ? record_deletes(plan, group, err) : WEFT_OK);
    return group->matched > group->deleted ? compare_updates(plan, group, err) : WEFT_OK;
}
