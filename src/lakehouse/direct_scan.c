// Lets DuckDB read a table's files itself where that is sure to give the same rows. Its reader can
// filter inside pages and fetch other columns late, which a table function cannot.
#include "lakehouse/scan.h"
#include "lakehouse/skipping.h"
#include "lakehouse/table_file.h"

#include <string.h>

// On small files DuckDB's reader is the slower of the two.
enum { LEAST_MEAN_BYTES = 2 << 20 };

// What is needed of a file after it is closed.
typedef struct {
    const delta_file *entry;
    char *path;      // NULL if DuckDB cannot be trusted with it.
    bool *is_stored; // By column.
} direct_file;

typedef struct {
    const delta_snapshot *table;
    weft_task *task;
    GArray *files;
} direct_plan;

static void clear_file(void *data) {
    g_free(((direct_file *)data)->path);
    g_free(((direct_file *)data)->is_stored);
}

static bool has_mapped_members(const data_field *field) {
    bool found = false;
    for (size_t i = 0; !found && i < field->child_count; i++) {
        found = field->children[i]->physical_name || has_mapped_members(field->children[i]);
    }
    return found;
}

static bool holds_table_columns(const table_file *file) {
    const data_field *stored = parquet_schema(file->parquet);
    // A column called file_index would hide the one by which partition values are found.
    bool holds = field_find(stored, "file_index", MATCH_ANY_CASE) < 0 &&
                 !parquet_uses_codec(file->parquet, PARQUET_HADOOP_LZ4);
    for (size_t i = 0; holds && i < file->table->schema->child_count; i++) {
        const data_field *field = file->table->schema->children[i];
        holds = file->constants[i] ||
                (table_file_can_splice(file, i) && !has_mapped_members(field) &&
                 file->sources[i] == field_find(stored, table_file_name_of(field), MATCH_ANY_CASE));
    }
    return holds;
}

static weft_status inspect_file(void *data, size_t index, weft_error *err) {
    const direct_plan *plan = data;
    direct_file *direct = &g_array_index(plan->files, direct_file, index);
    g_autoptr(table_file) file = NULL;
    TRY(table_file_open(plan->table, direct->entry, plan->task, &file, err));
    const char *path = storage_input_address(file->input);
    if (g_path_is_absolute(path) && !strpbrk(path, "*?[\\") && g_utf8_validate(path, -1, NULL) &&
        holds_table_columns(file)) {
        direct->path = g_strdup(path);
    }
    direct->is_stored = g_new(bool, plan->table->schema->child_count);
    for (size_t i = 0; i < plan->table->schema->child_count; i++) {
        direct->is_stored[i] = file->sources[i] >= 0;
    }
    return WEFT_OK;
}

static weft_status write_partition_values(const direct_plan *plan, size_t partition, GString *sql,
                                          weft_error *err) {
    const delta_snapshot *table = plan->table;
    g_auto(arena) memory = {0};
    for (guint i = 0; i < plan->files->len; i++) {
        column_vector value;
        TRY(delta_parse_partition_value(
            g_array_index(plan->files, direct_file, i).entry->partition_values[partition],
            table->schema->children[table->partition_columns[partition]], &memory, &value, err));
        duck_write_value(g_string_append(sql, i ? ", " : "["), &value, 0);
    }
    g_string_append(sql, "][CAST(stored.file_index AS BIGINT) + 1]");
    return WEFT_OK;
}

// Sets *differs if only some files hold the column.
static weft_status write_column(const direct_plan *plan, size_t column, GString *sql, bool *differs,
                                weft_error *err) {
    const delta_snapshot *table = plan->table;
    for (size_t i = 0; i < table->partition_count; i++) {
        if (table->partition_columns[i] == column) {
            return write_partition_values(plan, i, sql, err);
        }
    }
    guint holders = 0;
    for (guint i = 0; i < plan->files->len; i++) {
        holders += g_array_index(plan->files, direct_file, i).is_stored[column];
    }
    *differs |= holders > 0 && holders < plan->files->len;
    g_string_append(sql, holders ? "stored." : "NULL");
    if (holders) {
        duck_write_name(sql, table_file_name_of(table->schema->children[column]));
    }
    return WEFT_OK;
}

static weft_status write_query(const direct_plan *plan, GString *sql, weft_error *err) {
    const data_field *schema = plan->table->schema;
    bool files_differ = false;
    for (size_t i = 0; i < schema->child_count; i++) {
        g_string_append(sql, i ? ", CAST(" : "SELECT CAST(");
        TRY(write_column(plan, i, sql, &files_differ, err));
        duck_write_type(g_string_append(sql, " AS "), schema->children[i]);
        duck_write_name(g_string_append(sql, ") AS "), schema->children[i]->name);
    }
    for (guint i = 0; i < plan->files->len; i++) {
        g_string_append(sql, i ? ", " : " FROM read_parquet([");
        duck_write_text(sql, g_array_index(plan->files, direct_file, i).path);
    }
    g_string_append_printf(
        sql, "], hive_partitioning = false, can_have_nan = true, union_by_name = %s) AS stored",
        files_differ ? "true" : "false");
    return WEFT_OK;
}

weft_status scan_as_sql(const delta_snapshot *table, const duck_filter *filter, weft_task *task,
                        char **out, weft_error *err) {
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(direct_file));
    g_array_set_clear_func(files, clear_file);
    double bytes = 0;
    *out = NULL;
    for (size_t i = 0; storage_is_local(table->store) && i < table->file_count; i++) {
        direct_file file = {table->files[i]};
        if (skipping_keeps_file(filter, table, file.entry)) {
            if (file.entry->deletion_vector) {
                return WEFT_OK;
            }
            bytes += (double)file.entry->size;
            g_array_append_val(files, file);
        }
    }
    if (files->len == 0 || bytes / files->len < LEAST_MEAN_BYTES) {
        return WEFT_OK;
    }
    direct_plan plan = {table, task, files};
    TRY(task_parallel(task, files->len, task_get_limits(task)->threads, inspect_file, &plan, err));
    for (guint i = 0; i < files->len; i++) {
        if (!g_array_index(files, direct_file, i).path) {
            return WEFT_OK;
        }
    }
    g_autoptr(GString) sql = g_string_new(NULL);
    TRY(write_query(&plan, sql, err));
    *out = g_strdup(sql->str);
    return WEFT_OK;
}
