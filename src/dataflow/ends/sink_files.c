// A sink of files: their names, their partitions, and clearing their folder.
#include "dataflow/ends/ends.h"
#include "format/format.h"

#include <string.h>

enum { MOST_PARTITIONS = 10000, MOST_OPEN_FILES = 64 };

// Text files take the formats that the sink declares for dates and numbers. Delimited text spells
// the rest as toString does, which is not how Copy does.
static weft_status apply_formats(flow_sink *sink, bool is_delimited, weft_error *err) {
    const flow_step *step = sink->step;
    const script_node *input = script_clause(step->call, "input");
    for (guint i = 0; i < sink->stream->columns->len; i++) {
        expression_column *column = FLOW_COLUMN(sink->stream, i);
        type_kind kind = column->value->type->kind;
        const char *option = kind == TYPE_DATE        ? "dateFormats"
                             : kind == TYPE_TIMESTAMP ? "timestampFormats"
                                                      : "";
        const char *const *defaults = plan_names(step->plan, json_member(step->options, option));
        const char *format = defaults ? defaults[0] : NULL;
        for (size_t j = 0; input && j < input->count; j++) {
            const script_node *declared = input->children[j];
            format = declared->format && names_match(declared->text, column->name, MATCH_ANY_CASE)
                         ? declared->format
                         : format;
        }
        bool is_spelt_otherwise = kind == TYPE_BOOLEAN || kind == TYPE_FLOAT ||
                                  kind == TYPE_DOUBLE || kind == TYPE_TIMESTAMP ||
                                  json_flag(step->options, "quoteAll", false);
        if (format || (is_delimited && is_spelt_otherwise)) {
            TRY(expression_convert(step->plan, column->value, expression_type(TYPE_STRING), format,
                                   NULL, &column->value, err));
        }
    }
    return WEFT_OK;
}

// Spark's name for a file, made from the commit key so that a retry replaces its own files.
static char *usual_name(const flow_sink *sink, size_t number) {
    const plan_write *write = &sink->end.plan->write;
    const char *seed =
        write->commit_key ? write->commit_key : sink->step->graph->environment.job_id;
    g_autofree char *hex = g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1);
    const char *extensions = format_named(write->to.format)->extensions;
    return g_strdup_printf("part-%05zu-%.8s-%.4s-%.4s-%.4s-%.12s-c000.%.*s%s", number, hex, hex + 8,
                           hex + 12, hex + 16, hex + 20, (int)strcspn(extensions, " "), extensions,
                           engine_packed_extension(&write->to));
}

static const char *partition_name(const flow_sink *sink, size_t index) {
    const flow_step *step = sink->step;
    const json_object *names = json_member(step->options, "partitionFileNames");
    const char *pattern = json_text(step->options, "filePattern", "");
    if (index < json_count(names)) {
        return plan_names(step->plan, names)[index];
    }
    if (!*pattern) {
        return plan_keep(step->plan, usual_name(sink, index), g_free);
    }
    g_autoptr(GString) name = g_string_new(pattern);
    g_autofree char *number = g_strdup_printf("%zu", index + 1);
    if (g_string_replace(name, "[n]", number, 0) == 0 && index > 0) {
        g_string_insert(name, strrchr(pattern, '.') ? strrchr(pattern, '.') - pattern : -1, number);
    }
    return plan_text(step->plan, name->str);
}

// Each row's partition, from 0, as partitionBy(method, count, values...) asks.
static weft_status number_partitions(flow_sink *sink, const script_node *by, int64_t count,
                                     flow_value *out, weft_error *err) {
    data_plan *plan = sink->step->plan;
    const data_field *whole = expression_type(TYPE_INT64);
    flow_value size = expression_integer(plan, TYPE_INT64, count);
    const char *method = by->children[0]->kind == SCRIPT_STRING ? by->children[0]->text : "";
    expression_scope scope = flow_scope(sink->step, sink->unmapped);
    GPtrArray *values = plan_keep(plan, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GString) arguments = g_string_new(NULL);
    for (size_t i = 2; i < by->count; i++) {
        flow_value value = NULL;
        TRY(expression_compile(&scope, by->children[i], &value, err));
        g_ptr_array_add(values, (void *)value);
        g_string_append_printf(arguments, strcmp(method, "range") ? "%s$%u" : "%sWHEN $%u THEN %u",
                               i == 2                    ? ""
                               : strcmp(method, "range") ? ", "
                                                         : " ",
                               values->len, values->len - 1);
    }
    if (values->len == 0) {
        *out = flow_sql_call(plan, whole, "($1 - 1) % $2",
                             FLOW_VALUES(flow_number_rows(plan, sink->stream), size));
        return WEFT_OK;
    }
    bool is_ranked = strcmp(method, "dynamicRange") == 0;
    char *sql =
        strcmp(method, "range") == 0
            ? g_strdup_printf("CAST(CASE %s ELSE %u END AS BIGINT)", arguments->str,
                              (guint)MIN(values->len, count - 1))
        : is_ranked
            ? g_strdup_printf("CAST(floor(%" G_GINT64_FORMAT
                              " * (rank() OVER (ORDER BY %s) - 1) / count(*) OVER ()) AS BIGINT)",
                              count, arguments->str)
            : g_strdup_printf("CAST(abs(hash(%s) %% %" G_GINT64_FORMAT ") AS BIGINT)",
                              arguments->str, count);
    flow_push(sink->stream, flow_sql_call(plan, whole, plan_keep(plan, sql, g_free),
                                          (const flow_value *)values->pdata, values->len));
    flow_pack_as(plan, sink->stream, (relation){is_ranked ? RELATION_WINDOW : RELATION_PROJECT});
    *out = flow_pop(sink->stream);
    return WEFT_OK;
}

static weft_status pick_name(const void *names, const column_vector *arguments, size_t rows,
                             column_vector *out, G_GNUC_UNUSED arena *memory,
                             G_GNUC_UNUSED weft_error *err) {
    const GPtrArray *all = names;
    for (size_t row = 0; row < rows; row++) {
        const char *name = all->pdata[CLAMP(arguments->int64s[row], 0, all->len - 1)];
        out->spans[row] = (byte_span){name, strlen(name)};
    }
    return WEFT_OK;
}

// The name of each row's file, without the folders of its keys. A constant if there is one file.
static weft_status name_files(flow_sink *sink, flow_value *out, weft_error *err) {
    const flow_step *step = sink->step;
    data_plan *plan = step->plan;
    const script_node *by = script_clause(step->call, "partitionBy");
    json_object *given = NULL;
    TRY(by && by->count > 1 ? flow_evaluate(step, by->children[1], &given, err) : WEFT_OK);
    int64_t count = json_object_get_int64(given);
    if (count > MOST_PARTITIONS) {
        return script_error(err, WEFT_LIMIT, by, "a sink has at most %d partitions",
                            MOST_PARTITIONS);
    }
    size_t named = json_count(json_member(step->options, "partitionFileNames"));
    count = named ? MIN(count, (int64_t)named) : count;
    *out = expression_string(plan, partition_name(sink, 0));
    if (count <= 1) {
        return WEFT_OK;
    }
    GPtrArray *names = plan_keep(plan, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    while (names->len < count) {
        g_ptr_array_add(names, (void *)partition_name(sink, names->len));
    }
    flow_value number = NULL;
    TRY(number_partitions(sink, by, count, &number, err));
    *out = relation_expression_new(plan, (relation_expression){RELATION_KERNEL, (*out)->type,
                                                               .kernel = pick_name, .data = names,
                                                               .count = 1, .arguments = &number});
    sink->end.plan->write.in_file_order = count > MOST_OPEN_FILES;
    return WEFT_OK;
}

// Joins a folder's name, an optional value that is escaped as Hive does, and the rest of a path.
static weft_status join_path(const void *key, const column_vector *arguments, size_t rows,
                             column_vector *out, arena *memory, weft_error *err) {
    g_autoptr(GString) path = g_string_new(NULL);
    for (size_t row = 0; row < rows; row++) {
        byte_span value =
            column_is_valid(arguments, row) ? arguments->spans[row] : (byte_span){"", 0};
        if (!key && value.length == 0) {
            return error_set(err, WEFT_INVALID,
                             "the column that names a row's file or folder is empty");
        }
        g_string_printf(path, "%s%s%s", key ? (const char *)key : "", key ? "=" : "",
                        value.length ? "" : "__HIVE_DEFAULT_PARTITION__");
        for (size_t i = 0; i < value.length; i++) {
            guchar byte = (guchar)value.data[i];
            bool is_special = key && (byte < ' ' || strchr("\"#%'*/:=?\\{[]^", byte));
            g_string_append_printf(path, is_special ? "%%%02X" : "%c", byte);
        }
        g_string_append(path, arguments[1].spans[row].length ? "/" : "");
        g_string_append_len(path, arguments[1].spans[row].data,
                            (gssize)arguments[1].spans[row].length);
        size_t slashes = strspn(path->str, "/");
        out->spans[row] = (byte_span){arena_copy(memory, path->str + slashes, path->len - slashes),
                                      path->len - slashes};
    }
    return WEFT_OK;
}

// Puts a column's value in front of the path, and takes the column out of the file.
static weft_status prefix_path(flow_sink *sink, const char *name, bool is_key, flow_value *path,
                               weft_error *err) {
    data_plan *plan = sink->step->plan;
    int index = flow_find_column(sink->stream->columns, name);
    const flow_stream *holder = index >= 0 ? sink->stream : sink->unmapped;
    int place = flow_find_column(holder->columns, name);
    if (place < 0) {
        return error_set(err, WEFT_NOT_FOUND, "there is no column '%s' to name files by", name);
    }
    flow_value parts[] = {NULL, *path};
    TRY(expression_convert(plan, FLOW_COLUMN(holder, place)->value, expression_type(TYPE_STRING),
                           NULL, NULL, parts, err));
    *path = relation_expression_new(
        plan, (relation_expression){RELATION_KERNEL, parts[0]->type, .kernel = join_path,
                                    .data = is_key ? name : NULL, .count = 2, .arguments = parts});
    if (index >= 0) {
        g_array_remove_index(sink->stream->columns, (guint)index);
    }
    sink->end.plan->write.in_file_order = true;
    return WEFT_OK;
}

static weft_status choose_paths(flow_sink *sink, flow_value *path, weft_error *err) {
    const flow_step *step = sink->step;
    const char *file_column = json_text(step->options, "rowUrlColumn", "");
    const char *folder_column = json_text(step->options, "rowFolderUrlColumn", "");
    if (*file_column || *folder_column) {
        sink->end.end->files.folder = *file_column ? NULL : sink->end.end->files.folder;
        *path = expression_string(step->plan, *file_column ? "" : partition_name(sink, 0));
        return prefix_path(sink, *file_column ? file_column : folder_column, false, path, err);
    }
    GArray *keys = NULL;
    TRY(name_files(sink, path, err));
    TRY(flow_partition_keys(sink, &keys, err));
    for (guint i = keys->len; i-- > 0;) {
        TRY(prefix_path(sink, g_array_index(keys, expression_column, i).name, true, path, err));
    }
    return WEFT_OK;
}

weft_status files_sink_prepare(flow_sink *sink, weft_error *err) {
    const flow_step *step = sink->step;
    data_plan *plan = step->plan;
    plan_write *write = &sink->end.plan->write;
    const format_driver *format = format_named(write->to.format);
    if (!format || !format->open_writer) {
        return error_set(err, WEFT_UNSUPPORTED, "weft cannot write the %s format",
                         write->to.format);
    }
    TRY(flow_validate_schema(step, "input", flow_named_rows(plan, sink->stream)->schema, false,
                             err));
    if (sink->end.is_stood_in) {
        return WEFT_OK;
    }
    TRY(format == &format_delimited || format == &format_json
            ? apply_formats(sink, format == &format_delimited, err)
            : WEFT_OK);
    json_set_flag(write->to.settings, "quoteAllText", json_flag(step->options, "quoteAll", false));
    if (!json_member(write->to.settings, "rowDelimiter")) {
        json_set_text(write->to.settings, "rowDelimiter", "\n");
    }
    const char *unused = write->to.files.file;
    const char *folder = write->to.files.folder;
    flow_value path = NULL;
    TRY(choose_paths(sink, &path, err));
    // Rows that name their own files name them from the container, which is not what is cleared.
    write->clears_folder =
        json_flag(step->options, "truncate", false) && folder == write->to.files.folder;
    write->names_files = path->kind != RELATION_CONSTANT;
    write->to.files.file = write->names_files ? NULL : partition_name(sink, 0);
    if (unused && g_strcmp0(unused, write->to.files.file) != 0) {
        task_warn(step->run->task,
                  "like the service, '%s' does not use its dataset's file name '%s'; "
                  "partitionFileNames:['%s'] names the file",
                  step->name, unused, unused);
    }
    if (write->names_files) {
        flow_push(sink->stream, path);
        flow_pack(plan, sink->stream);
    }
    if (write->names_files && write->in_file_order) {
        expression_order key = {FLOW_COLUMN(sink->stream, sink->stream->columns->len - 1)->value,
                                false, true};
        flow_sort(plan, sink->stream, &key, 1, false);
    }
    return WEFT_OK;
}
