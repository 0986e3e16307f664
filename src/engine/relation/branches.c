// The splice route for relations: a union of projected scans, as files that each know their
// columns.
#include "engine/relation/internal.h"

// Above this many, it matters whether the files are small.
enum { FEW_FILES = 16 };

static const relation_expression *without_casts(const relation_expression *value) {
    return value->kind == RELATION_CAST ? without_casts(value->arguments[0]) : value;
}

static bool is_fixed(const relation_expression *value, const relation *input);

// Whether a column has one value throughout each scan.
static bool is_fixed_column(const relation *node, size_t column) {
    if (node->kind == RELATION_PROJECT) {
        return is_fixed(node->expressions[column], node->inputs[0]);
    }
    bool fixed = node->kind == RELATION_UNION;
    for (size_t i = 0; fixed && i < node->input_count; i++) {
        fixed = is_fixed_column(node->inputs[i], column);
    }
    return fixed;
}

static bool is_fixed(const relation_expression *value, const relation *input) {
    bool fixed = value->kind != RELATION_COLUMN || is_fixed_column(input, value->column);
    for (size_t i = 0; fixed && i < value->count; i++) {
        fixed = is_fixed(value->arguments[i], input);
    }
    return fixed;
}

const char *branches_obstacle(const relation *node) {
    if (node->scan && (node->scan->from.compression || node->scan->partition_root)) {
        return "the files are packed or partitioned, so each row is decoded";
    }
    if (node->scan && node->scan->absent_is_null) {
        return "the files differ in their columns, so each row is decoded";
    }
    if (node->input_count == 0) {
        return route_scan_obstacle(node->scan);
    }
    for (size_t i = 0; i < node->count; i++) {
        if (without_casts(node->expressions[i])->kind != RELATION_COLUMN &&
            !is_fixed(node->expressions[i], node->inputs[0])) {
            return "a column is computed, so each row is decoded";
        }
    }
    const char *obstacle = NULL;
    for (size_t i = 0; !obstacle && i < node->input_count; i++) {
        obstacle = branches_obstacle(node->inputs[i]);
    }
    return obstacle;
}

static weft_status add_files(plan_run *run, const relation *node,
                             const relation_expression *const *values, weft_error *err) {
    const plan_scan *scan = node->scan;
    g_autoptr(GPtrArray) files = scan->entries ? g_ptr_array_ref(scan->entries) : NULL;
    TRY(files ? WEFT_OK
              : storage_select(scan->from.store, &scan->from.files, run->task, &files, err));
    size_t width = run->plan->scan.rows->schema->child_count;
    branch_column *columns = ARENA_NEW(&run->memory, branch_column, width);
    for (size_t i = 0; i < width; i++) {
        const relation_expression *value = without_casts(values[i]);
        if (value->kind == RELATION_COLUMN) {
            columns[i].source = node->schema->children[value->column]->name;
            continue;
        }
        column_vector *constant = ARENA_NEW(&run->memory, column_vector, 1);
        TRY(stream_evaluate(values[i], &(record_batch){.rows = 1}, NULL, &run->memory, constant,
                            err));
        columns[i].constant = column_is_valid(constant, 0) ? constant : NULL;
    }
    for (guint i = 0; i < files->len; i++) {
        storage_entry *entry = g_memdup2(files->pdata[i], sizeof *entry);
        entry->path = g_strdup(entry->path);
        g_ptr_array_add(run->files, entry);
        g_array_append_val(run->branches, ((file_branch){scan->from.store, columns}));
    }
    return WEFT_OK;
}

// An expression over a projection's columns as one over its input's.
static const relation_expression *beneath(const relation_expression *value,
                                          const relation *projection, arena *memory) {
    if (value->count == 0) {
        return value->kind == RELATION_COLUMN ? projection->expressions[value->column] : value;
    }
    relation_expression *copy = ARENA_NEW(memory, relation_expression, 1);
    *copy = *value;
    copy->arguments = ARENA_NEW(memory, const relation_expression *, value->count);
    for (size_t i = 0; i < value->count; i++) {
        copy->arguments[i] = beneath(value->arguments[i], projection, memory);
    }
    return copy;
}

// `values` gives each column of the result in terms of the node's.
static weft_status descend(plan_run *run, const relation *node,
                           const relation_expression *const *values, weft_error *err) {
    if (node->kind == RELATION_SCAN) {
        return add_files(run, node, values, err);
    }
    size_t width = run->plan->scan.rows->schema->child_count;
    g_autofree const relation_expression **below = g_new(const relation_expression *, width);
    for (size_t i = 0; i < width; i++) {
        below[i] =
            node->kind == RELATION_PROJECT ? beneath(values[i], node, &run->memory) : values[i];
    }
    for (size_t i = 0; i < node->input_count; i++) {
        TRY(descend(run, node->inputs[i], below, err));
    }
    return WEFT_OK;
}

static weft_status measure_file(void *data, size_t index, weft_error *err) {
    const plan_run *run = data;
    storage_entry *entry = run->files->pdata[index];
    storage *store = g_array_index(run->branches, file_branch, index).store;
    g_autoptr(storage_entry) found = NULL;
    if (entry->size < 0 && storage_can_list(store)) {
        TRY(storage_stat(store, entry->path, run->task, &found, err));
        entry->size = found->size;
    }
    return WEFT_OK;
}

weft_status branches_select(plan_run *run, weft_error *err) {
    const relation *rows = run->plan->scan.rows;
    size_t width = rows->schema->child_count;
    relation_expression *columns = ARENA_NEW(&run->memory, relation_expression, width);
    const relation_expression **values =
        ARENA_NEW(&run->memory, const relation_expression *, width);
    for (size_t i = 0; i < width; i++) {
        columns[i] = (relation_expression){RELATION_COLUMN, .column = i};
        values[i] = &columns[i];
    }
    run->files = g_ptr_array_new_with_free_func((GDestroyNotify)storage_entry_free);
    run->branches = g_array_new(FALSE, FALSE, sizeof(file_branch));
    TRY(descend(run, rows, values, err));
    return run->files->len > FEW_FILES
               ? task_parallel(run->task, run->files->len, source_file_threads(run), measure_file,
                               run, err)
               : WEFT_OK;
}
