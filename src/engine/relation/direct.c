// Lets DuckDB read large, plain Parquet files itself. Its reader brings statistics and dictionaries
// to joins and groups, which a table function cannot.
#include "engine/relation/internal.h"
#include "parquet/plain.h"

#include <string.h>

// On small files DuckDB's reader is the slower of the two.
enum { LEAST_ROWS = 1000 * 1000, LEAST_MEAN_ROWS = 100 * 1000 };

bool direct_may_suit(const relation *node) {
    if (node->kind == RELATION_PROJECT) {
        bool suits = direct_may_suit(node->inputs[0]);
        for (size_t i = 0; suits && i < node->count; i++) {
            suits = node->expressions[i]->kind == RELATION_COLUMN;
        }
        return suits;
    }
    const plan_scan *scan = node->scan;
    // Only a scan that has been surveyed knows its rows before it is read.
    return scan && node->rows >= LEAST_ROWS && node->rows_read && *node->rows_read == node->rows &&
           !branches_obstacle(node) && scan->entries && storage_is_local(scan->from.store) &&
           node->rows / scan->entries->len >= LEAST_MEAN_ROWS;
}

static weft_status add_file(const relation *node, const storage_entry *entry, weft_task *task,
                            GString *sql, bool *is_plain, weft_error *err) {
    g_autoptr(storage_input) input = NULL;
    g_autoptr(parquet_file) file = NULL;
    TRY(storage_input_open(node->scan->from.store, entry->path, task, &input, err));
    TRY(parquet_open(input, &file, err));
    TRY(parquet_is_plain(file, is_plain, err));
    const char *path = storage_input_address(input);
    const data_field *stored = parquet_schema(file);
    *is_plain &= !strpbrk(path, "*?[\\") && g_utf8_validate(path, -1, NULL) &&
                 field_find(stored, "file_index", MATCH_ANY_CASE) < 0 &&
                 field_find(stored, "file_row_number", MATCH_ANY_CASE) < 0 &&
                 parquet_rows(file) <= UINT32_MAX;
    for (size_t i = 0; *is_plain && i < stored->child_count; i++) { // DuckDB ignores case.
        for (size_t j = 0; j < i; j++) {
            *is_plain &=
                !names_match(stored->children[i]->name, stored->children[j]->name, MATCH_ANY_CASE);
        }
    }
    duck_write_text(sql, *is_plain ? path : "");
    return WEFT_OK;
}

weft_status direct_query(const relation *node, weft_task *task, char **out, weft_error *err) {
    bool is_plain = node->kind == RELATION_SCAN && direct_may_suit(node);
    g_autoptr(GString) sql = g_string_new("SELECT ");
    for (size_t i = 0; is_plain && i < node->schema->child_count; i++) {
        duck_write_name(g_string_append(sql, "CAST(stored."), node->schema->children[i]->name);
        duck_write_type(g_string_append(sql, " AS "), node->schema->children[i]);
        g_string_append_printf(sql, ") AS c%zu, ", i);
    }
    g_string_append(sql, "(CAST(stored.file_index AS BIGINT) << 32) + stored.file_row_number AS o "
                         "FROM read_parquet([");
    for (guint i = 0; is_plain && i < node->scan->entries->len; i++) {
        TRY(add_file(node, node->scan->entries->pdata[i], task, g_string_append(sql, i ? ", " : ""),
                     &is_plain, err));
    }
    g_string_append(sql, "], hive_partitioning = false, can_have_nan = true) AS stored");
    *out = is_plain ? g_strdup(sql->str) : NULL;
    return WEFT_OK;
}
