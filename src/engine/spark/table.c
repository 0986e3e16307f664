// Fills a table with files that Spark wrote. weft reads only their footers, and makes the commit.
#include "delta/adopt.h"
#include "engine/spark/internal.h"

static weft_status check_table(const delta_txn *txn, weft_error *err) {
    const delta_snapshot *target = delta_txn_target(txn);
    if (json_count(delta_txn_row_rules(txn)) > 0) {
        return engine_refuse_spark("the sink's table has constraints or generated columns", err);
    }
    for (size_t i = 0; i < target->schema->child_count; i++) {
        const data_field *field = target->schema->children[i];
        if (field->physical_name && field_is_nested(field)) {
            return engine_refuse_spark("the sink's table maps the members of a column", err);
        }
    }
    for (size_t i = 0; i < target->partition_count; i++) {
        type_kind kind = target->schema->children[target->partition_columns[i]]->kind;
        if (kind > TYPE_INT64 && kind != TYPE_STRING && kind != TYPE_DATE) {
            return engine_refuse_spark("the sink's table is partitioned by a column that is not "
                                       "text, a whole number, a date or a boolean",
                                       err);
        }
    }
    return WEFT_OK;
}

// The columns of a data file, and then those that partition the table.
static weft_status arrange_columns(data_plan *owner, const delta_txn *txn, const relation **rows,
                                   weft_error *err) {
    const delta_snapshot *target = delta_txn_target(txn);
    data_field *schema =
        plan_keep(owner, field_copy(delta_txn_file_schema(txn)), (GDestroyNotify)field_free);
    for (size_t i = 0; i < target->partition_count; i++) {
        field_add(schema, field_copy(target->schema->children[target->partition_columns[i]]));
    }
    const relation_expression **values =
        ARENA_NEW(&owner->memory, const relation_expression *, schema->child_count);
    for (size_t i = 0; i < schema->child_count; i++) {
        const data_field *type = schema->children[i];
        int source =
            delta_txn_source_of(txn, (size_t)field_find(target->schema, type->name, MATCH_EXACT));
        values[i] = spark_constant(owner, type, NULL);
        TRY(source < 0 ? WEFT_OK
                       : spark_column_as(owner, *rows, (size_t)source, type, &values[i], err));
    }
    *rows = relation_new(
        owner, (relation){RELATION_PROJECT, schema, 1, rows, schema->child_count, values});
    return WEFT_OK;
}

static bool requires_members(const data_field *field) {
    bool found = false;
    for (size_t i = 0; !found && i < field->child_count; i++) {
        bool is_key = field->kind == TYPE_MAP && i == 0;
        found = (!field->children[i]->nullable && !is_key) || requires_members(field->children[i]);
    }
    return found;
}

static weft_status check_nullability(const data_field *schema, weft_error *err) {
    for (size_t i = 0; i < schema->child_count; i++) {
        const data_field *field = schema->children[i];
        if (requires_members(field) || (field_is_nested(field) && !field->nullable)) {
            return engine_refuse_spark("the sink's table forbids nulls in a nested column", err);
        }
    }
    return WEFT_OK;
}

static weft_status fail_on_null(const data_field *field, weft_error *err) {
    return error_set(err, WEFT_TYPE,
                     "the column '%s' cannot be null, but a row has no value for it", field->name);
}

// Widens a column's bounds by a row group's. Those of whole numbers, dates and times are kept.
static void widen_bounds(const column_vector *least, const column_vector *greatest,
                         int64_t *range) {
    bool is_wide = type_width(least->field->kind) == sizeof(int64_t);
    range[0] = MIN(range[0], is_wide ? least->int64s[0] : least->int32s[0]);
    range[1] = MAX(range[1], is_wide ? greatest->int64s[0] : greatest->int32s[0]);
}

static parquet_statistics read_statistics(const parquet_file *file, size_t column) {
    type_kind kind = parquet_schema(file)->children[column]->kind;
    bool has_bounds = (kind >= TYPE_INT8 && kind <= TYPE_INT64) ||
                      (kind >= TYPE_DATE && kind <= TYPE_TIMESTAMP_NTZ);
    parquet_statistics found = {0};
    int64_t range[] = {INT64_MAX, INT64_MIN};
    g_auto(arena) memory = {0};
    for (size_t i = 0; i < parquet_row_group_count(file); i++) {
        column_vector least = {0};
        column_vector greatest = {0};
        int64_t nulls = parquet_column_bounds(file, i, column, &memory, &least, &greatest);
        found.null_count = nulls < 0 || found.null_count < 0 ? -1 : found.null_count + nulls;
        has_bounds &= least.length > 0 && greatest.length > 0;
        if (has_bounds) {
            widen_bounds(&least, &greatest, range);
        }
    }
    if (has_bounds) { // Little-endian, so a narrower number is the first bytes of a wider one.
        found.minimum = g_bytes_new(&range[0], type_width(kind));
        found.maximum = g_bytes_new(&range[1], type_width(kind));
    }
    return found;
}

static weft_status summarize(const parquet_file *file, const data_field *schema,
                             parquet_summary *summary, weft_error *err) {
    summary->rows = parquet_rows(file);
    summary->leaves = g_new0(parquet_statistics, schema->child_count);
    for (size_t i = 0; summary->rows > 0 && i < schema->child_count; i++) {
        const data_field *field = schema->children[i];
        if (field_is_nested(field)) { // The log then has only the file's number of rows.
            continue;
        }
        parquet_statistics found = summary->leaves[summary->leaf_count++] =
            read_statistics(file, i);
        TRY(field->nullable || found.null_count == 0 ? WEFT_OK : fail_on_null(field, err));
    }
    return WEFT_OK;
}

static weft_status adopt(plan_run *run, delta_txn *txn, const json_object *written,
                         weft_error *err) {
    const delta_snapshot *target = delta_txn_target(txn);
    g_autofree const char **values = g_new0(const char *, target->partition_count + 1);
    JSON_EACH_ITEM (value, json_member(written, "partition")) {
        const data_field *field = target->schema->children[target->partition_columns[value_index]];
        values[value_index] = json_object_get_string(value);
        TRY(value || field->nullable ? WEFT_OK : fail_on_null(field, err));
    }
    const char *path = json_text(written, "path", "");
    g_autoptr(storage_input) input = NULL;
    g_autoptr(parquet_file) file = NULL;
    g_auto(parquet_summary) summary = {0};
    TRY(storage_input_open(run->plan->write.to.store, path, run->task, &input, err));
    TRY(parquet_open(input, &file, err));
    TRY(storage_input_size(input, &summary.bytes, err));
    TRY(summarize(file, delta_txn_file_schema(txn), &summary, err));
    run->result->rows_copied += summary.rows;
    return delta_adopt_file(txn, path, values, &summary, err);
}

weft_status spark_fill_table(plan_run *run, delta_txn *txn, weft_error *err) {
    g_autoptr(data_plan) owner = plan_new(run->plan->project);
    spark_job job = {run->plan->scan.rows, run->plan->write.to.store, .maps_columns = true,
                     .partition_count = delta_txn_target(txn)->partition_count};
    json_object *files = NULL;
    TRY(check_table(txn, err));
    TRY(check_nullability(delta_txn_file_schema(txn), err));
    TRY(arrange_columns(owner, txn, &job.rows, err));
    g_autofree char *sql = spark_explain(job.rows);
    json_set_text(run->result->details, "sparkSql", sql);
    TRY(spark_submit(owner, &job, run->task, &files, err));
    JSON_EACH_ITEM (file, files) {
        TRY(adopt(run, txn, file, err));
    }
    return WEFT_OK;
}
