// Sink: what all kinds share. Compiling one settles its rows and checks its target; none is written
// before all have been compiled.
#include "dataflow/ends/ends.h"
#include "engine/spark.h"

#include <string.h>

static const char *const mark_options[] = {[ROW_INSERT] = "insertable",
                                           [ROW_UPDATE] = "updateable",
                                           [ROW_DELETE] = "deletable",
                                           [ROW_UPSERT] = "upsertable"};

static bool has_type(const data_field *declared, const data_field *found) {
    bool both_whole = declared->kind >= TYPE_INT8 && declared->kind <= TYPE_INT32 &&
                      found->kind >= TYPE_INT8 && found->kind <= TYPE_INT32;
    return declared->kind == found->kind || declared->kind == TYPE_NULL || both_whole ||
           (declared->kind == TYPE_TIMESTAMP && found->kind == TYPE_TIMESTAMP_NTZ);
}

weft_status flow_validate_schema(const flow_step *step, const char *clause, const data_field *found,
                                 bool has_types, weft_error *err) {
    const script_node *declared = script_clause(step->call, clause);
    bool validates = found && declared && json_flag(step->options, "validateSchema", false);
    for (size_t i = 0; validates && i < declared->count; i++) {
        const script_node *column = declared->children[i];
        if (column->kind != SCRIPT_DECLARATION) {
            continue;
        }
        int index = field_find(found, column->text, MATCH_ANY_CASE);
        if (index < 0) {
            g_autofree char *names = field_child_names(found);
            (void)script_error(err, WEFT_TYPE, column,
                               "validateSchema: the data has no column '%s'", column->text);
            return error_hint(err, "its columns are %s", names);
        }
        if (has_types && !has_type(column->type, found->children[index])) {
            g_autofree char *wanted = script_type_text(column->type);
            g_autofree char *actual = script_type_text(found->children[index]);
            return script_error(err, WEFT_TYPE, column,
                                "validateSchema: the column '%s' is declared as %s, but is %s",
                                column->text, wanted, actual);
        }
    }
    return WEFT_OK;
}

// Keeps the rows whose marks the sink allows. One that says nothing of marks takes every row.
static weft_status choose_rows(flow_sink *sink, weft_error *err) {
    const flow_step *step = sink->step;
    flow_stream *stream = sink->stream;
    unsigned allowed = 0;
    bool has_say = false;
    for (unsigned mark = 0; mark < ARRAY_LENGTH(mark_options); mark++) {
        allowed |= (unsigned)json_flag(step->options, mark_options[mark], mark == ROW_INSERT)
                   << mark;
        has_say |= json_member(step->options, mark_options[mark]) != NULL;
    }
    if (allowed == 0) {
        return error_set(err, WEFT_INVALID, "the sink allows no insert, update, upsert or delete");
    }
    if (!stream->mark || !has_say) { // A source of changes marks its rows as upserts.
        row_mark only = allowed & 1U << ROW_INSERT   ? ROW_INSERT
                        : allowed & 1U << ROW_UPSERT ? ROW_UPSERT
                                                     : (row_mark)g_bit_nth_lsf(allowed, -1);
        stream->mark = expression_integer(step->plan, TYPE_INT32, only);
        sink->marks = 1U << only;
        return WEFT_OK;
    }
    sink->marks = allowed & (stream->marks_given | 1U << ROW_INSERT);
    for (unsigned mark = 0; mark < ARRAY_LENGTH(mark_options); mark++) {
        if (stream->marks_given & ~allowed & 1U << mark) {
            g_autofree char *hint =
                g_strdup_printf("set %s: true to take them", mark_options[mark]);
            flow_report(
                step, DATAFLOW_FOUND_DROPPED, hint,
                "'%s' leaves out the rows that an alter row marks for what it does not allow",
                step->name);
        }
    }
    flow_filter(step->plan, stream, flow_has_mark(step->plan, stream, allowed));
    return WEFT_OK;
}

static weft_status divide_failures(flow_sink *sink, weft_error *err) {
    const flow_step *step = sink->step;
    flow_stream *stream = sink->stream;
    if (json_flag(step->options, "outputAssertFailedRows", false) && stream->assertions->len > 0) {
        TRY(flow_share(step, stream, err));
        flow_stream *failed = sink->failed = flow_stream_copy(step->plan, stream);
        expression_scope scope = flow_scope(step, stream);
        flow_value messages = NULL;
        TRY(expression_call(&scope, "assertErrorMessages", NULL, 0, &messages, err));
        TRY(expression_convert(step->plan, messages, expression_type(TYPE_STRING), NULL, NULL,
                               &messages, err));
        flow_filter(step->plan, failed, flow_any_failure(step->plan, failed, 0));
        flow_set_column(step, failed, "AssertErrors", messages);
    }
    if (json_flag(step->options, "ignoreAssertFailedRows", false)) {
        flow_filter(step->plan, stream,
                    FLOW_TEST(step->plan, "NOT $1", flow_any_failure(step->plan, stream, 0)));
    }
    g_array_set_size(stream->assertions, 0);
    return WEFT_OK;
}

static bool declares(const script_node *input, const char *name) {
    bool found = false;
    for (size_t i = 0; !found && i < input->count; i++) {
        found =
            input->children[i]->text && names_match(input->children[i]->text, name, MATCH_ANY_CASE);
    }
    return found;
}

static weft_status choose_columns(flow_sink *sink, weft_error *err) {
    const flow_step *step = sink->step;
    flow_stream *stream = sink->stream;
    const script_node *mapping = script_clause(step->call, "mapColumn");
    TRY(flow_map_columns(step, flow_scope(step, stream), mapping, stream, err));
    const script_node *input = script_clause(step->call, "input");
    bool drifts = json_flag(step->options, "allowSchemaDrift", true);
    for (guint i = stream->columns->len; i-- > 0;) {
        const expression_column *column = FLOW_COLUMN(stream, i);
        bool is_known = input && input->count ? declares(input, column->name) : !column->drifted;
        if (flow_find_column(stream->columns, column->name) != (int)i) {
            if (json_member(step->options, "skipDuplicateMapOutputs")) {
                error_describe(err, WEFT_INVALID, "the sink is given two columns named '%s'",
                               column->name);
                return error_hint(err, "select one, or set skipDuplicateMapOutputs: true");
            }
            flow_report(step, DATAFLOW_FOUND_DROPPED, "rename one with a select to keep both",
                        "'%s' writes only the first of the columns named '%s'", step->name,
                        column->name);
            g_array_remove_index(stream->columns, i);
        } else if (!drifts && !mapping && !is_known) {
            g_array_remove_index(stream->columns, i);
        }
    }
    return WEFT_OK;
}

static weft_status fill_cache(flow_step *step, flow_sink *sink, weft_error *err) {
    data_plan *plan = step->plan;
    expression_cache *cache = ARENA_NEW(&plan->memory, expression_cache, 1);
    const json_object *keys = json_member(step->options, "keys");
    const char *const *names = plan_names(plan, keys);
    size_t *places = ARENA_NEW(&plan->memory, size_t, json_count(keys));
    *cache = (expression_cache){.key_count = json_count(keys), .keys = places};
    for (size_t i = 0; i < cache->key_count; i++) {
        int index = flow_find_column(sink->stream->columns, names[i]);
        if (index < 0) {
            return script_error(err, WEFT_NOT_FOUND, flow_option_place(step, "keys"),
                                "the cache has no column '%s'", names[i]);
        }
        places[i] = (size_t)index;
    }
    int64_t started = g_get_monotonic_time();
    TRY(flow_collect(step, flow_named_rows(plan, sink->stream), -1, &cache->rows, err));
    sink->milliseconds = (g_get_monotonic_time() - started) / 1000;
    sink->rows_written = (int64_t)cache->rows.rows;
    sink->is_written = true;
    step->cache = cache;
    return WEFT_OK;
}

// Other stores than Delta may have keys of their own.
static weft_status check_keys(const flow_sink *sink, weft_error *err) {
    const flow_step *step = sink->step;
    const char *const *keys = plan_names(step->plan, json_member(step->options, "keys"));
    const script_node *place = flow_option_place(step, "keys");
    if (!(sink->marks & ~(1U << ROW_INSERT))) {
        return WEFT_OK;
    }
    if (place == step->call &&
        g_ascii_strcasecmp(json_text(step->options, "format", ""), "delta") == 0) {
        (void)script_error(err, WEFT_INVALID, place,
                           "an update, upsert or delete needs key columns");
        return error_hint(err, "name them, as in keys:['id']");
    }
    for (; keys && *keys && step->run->purpose != FLOW_INSPECT; keys++) {
        if (sink->stream->columns->len > 0 && flow_find_column(sink->stream->columns, *keys) < 0) {
            return script_error(err, WEFT_INVALID, place,
                                "the key '%s' is not among the sink's columns", *keys);
        }
    }
    return WEFT_OK;
}

weft_status flow_partition_keys(const flow_sink *sink, GArray **out, weft_error *err) {
    const flow_step *step = sink->step;
    const script_node *by = script_clause(step->call, "partitionBy");
    *out = flow_columns_new(step->plan);
    if (!by || by->count < 3 || by->children[0]->kind != SCRIPT_STRING ||
        strcmp(by->children[0]->text, "key") != 0) {
        return WEFT_OK;
    }
    for (size_t i = 2; i < by->count; i++) {
        const script_node *key = by->children[i];
        json_object *name = NULL;
        TRY(script_is_call(key, "byName") && key->count
                ? flow_evaluate(step, key->children[0], &name, err)
                : WEFT_OK);
        const char *text = name                       ? json_object_get_string(name)
                           : key->kind == SCRIPT_NAME ? key->text
                                                      : "";
        int index = flow_find_column(sink->stream->columns, text);
        if (index < 0 && !name) {
            return script_error(err, WEFT_NOT_FOUND, key,
                                "the sink has no column '%s' to partition by", text);
        }
        g_array_append_vals(*out, FLOW_COLUMN(sink->stream, MAX(index, 0)), index >= 0);
    }
    return WEFT_OK;
}

static void advise_on_staging(const flow_step *step) {
    if (!flow_is_warehouse(step)) {
        return;
    }
    if (!json_flag(step->options, "staged", false)) {
        flow_report(
            step, DATAFLOW_FOUND_UNSTAGED,
            "staging is faster: add the lines \"staged: true,\" and \"allowCopyCommand: true,\"",
            "'%s' sends its rows to the warehouse by bulk insert", step->name);
    } else if (!json_flag(step->options, "allowCopyCommand", false) &&
               step->run->purpose == FLOW_INSPECT) {
        flow_report(
            step, DATAFLOW_FOUND_POLYBASE,
            "to load by COPY, add the line \"allowCopyCommand: true,\" after \"staged: true,\"",
            "'%s' is staged without allowCopyCommand, so it falls back to PolyBase, which "
            "needs CONTROL on the database",
            step->name);
    }
}

static const struct {
    flow_sink_action *prepare;
    flow_sink_action *write;
} places[] = {
    [PLAN_FILES] = {files_sink_prepare},
    [PLAN_TABLE] = {delta_sink_prepare, delta_sink_write},
    [PLAN_DATABASE] = {database_sink_prepare, database_sink_write},
    [PLAN_REST] = {0},
};

static weft_status open_target(flow_sink *sink, weft_error *err) {
    const flow_step *step = sink->step;
    const dataflow_request *request = step->run->request;
    TRY(flow_open_end(step, true, &sink->end, err));
    data_plan *plan = sink->end.plan;
    plan->write.keys = plan_names(plan, json_member(step->options, "keys"));
    plan->write.outcome_unknown = request->outcome_unknown;
    if (request->commit_key) {
        g_autofree char *text =
            g_strdup_printf("%s/%s/%u", request->commit_key, step->name, step->run->sinks->len);
        plan->write.commit_key =
            plan_keep(plan, g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1), g_free);
    }
    json_object *conversion = plan_keep_json(plan, json_object_new_object());
    json_set_flag(conversion, "allowDataTruncation", true);
    plan->projection.conversion = conversion;
    plan_place place = sink->end.end->place;
    for (guint i = 0; i < sink->stream->columns->len; i++) { // No store has a column of no type.
        expression_column *column = FLOW_COLUMN(sink->stream, i);
        if (column->value->type->kind == TYPE_NULL) {
            column->value = expression_null(step->plan, expression_type(TYPE_STRING));
        }
    }
    if (place == PLAN_REST && sink->marks & ~(1U << ROW_INSERT)) {
        return error_set(err, WEFT_UNSUPPORTED, "weft sends only inserts to a REST sink");
    }
    TRY(places[place].prepare ? places[place].prepare(sink, err) : WEFT_OK);
    return engine_check_spark(NULL, &plan->write, err);
}

weft_status step_sink(flow_step *step, weft_error *err) {
    flow_sink *sink = ARENA_NEW(&step->plan->memory, flow_sink, 1);
    *sink = (flow_sink){step, step->stream, .order = step->run->save_order,
                        .details = plan_keep_json(step->plan, json_object_new_object())};
    sink->is_cache = g_ascii_strcasecmp(json_text(step->options, "store", ""), "cache") == 0;
    TRY(flow_tolerate(step, flow_check_end(step, true, err), err));
    TRY(divide_failures(sink, err));
    TRY(choose_rows(sink, err));
    sink->unmapped = flow_stream_copy(step->plan, sink->stream);
    TRY(choose_columns(sink, err));
    TRY(check_keys(sink, err));
    advise_on_staging(step);
    // The sink keeps its own copy, over rows that have the unmapped columns too.
    step->stream = flow_stream_copy(step->plan, sink->stream);
    TRY(sink->is_cache                     ? fill_cache(step, sink, err)
        : step->run->purpose == FLOW_WRITE ? open_target(sink, err)
                                           : WEFT_OK);
    g_ptr_array_add(step->run->sinks, sink);
    return WEFT_OK;
}

weft_status flow_write_rows(flow_sink *sink, const flow_end *end, const flow_stream *stream,
                            weft_error *err) {
    const flow_step *step = sink->step;
    data_plan whole = *end->plan;
    whole.scan =
        (plan_scan){.from.place = PLAN_RELATION, .rows = flow_named_rows(step->plan, stream)};
    whole.write.any_order = !flow_keeps_order(stream);
    g_auto(engine_result) result = {0};
    weft_status status = engine_run(&whole, step->run->task, &result, err);
    json_set_text(sink->details, "route", result.route.name);
    json_merge(sink->details, result.details);
    sink->rows_written += status == WEFT_OK ? MAX(result.rows_copied, 0) : 0;
    return status;
}

weft_status flow_write_aside(flow_sink *sink, const char *prefix, const flow_stream *rows,
                             weft_error *err) {
    data_plan *plan = sink->step->plan;
    flow_end end;
    TRY(flow_open_side_folder(sink->step, prefix, &end, err));
    flow_stream *named = flow_stream_copy(plan, rows);
    char *name =
        g_strdup_printf("%s_%s.csv", sink->step->name, sink->step->graph->environment.job_id);
    flow_push(named, expression_string(plan, plan_keep(plan, name, g_free)));
    end.plan->write.names_files = true;
    flow_sink aside = {sink->step, .details = plan_keep_json(plan, json_object_new_object())};
    return flow_write_rows(&aside, &end, named, err);
}

weft_status flow_write_sink(flow_sink *sink, weft_error *err) {
    int64_t started = g_get_monotonic_time();
    flow_sink_action *write = places[sink->end.end->place].write;
    sink->is_written = true;
    if (sink->stream->columns->len == 0) {
        task_warn(sink->step->run->task, "'%s' is given no columns, so nothing is written",
                  sink->step->name);
        return WEFT_OK;
    }
    TRY(sink->failed && !sink->end.is_stood_in
            ? flow_write_aside(sink, "assertFailure", sink->failed, err)
            : WEFT_OK);
    weft_status status =
        write ? write(sink, err) : flow_write_rows(sink, &sink->end, sink->stream, err);
    sink->milliseconds = (g_get_monotonic_time() - started) / 1000;
    return status;
}
