// Refreshes a document, or explains what a refresh would do.
#include "m/dataflow/document.h"

#include <inttypes.h>
#include <string.h>

enum { ROWS_IN_OUTPUT = 1000, ROWS_IN_PREVIEW = 100 };

static const char *const mode_names[] = {"none", "replace", "replace rows", "append"};

static m_value in_output(m_value value, const query_output *output) {
    if (value.kind != M_ERROR) {
        return value;
    }
    m_placed(value, output->place);
    return output->destination.name ? document_add_context(value, "while writing '%s' to %s",
                                                           output->name, output->destination.name)
           : output->member < 0     ? value
                                : document_add_context(value, "while loading '%s'", output->name);
}

m_value output_cell_error(m_value error, const m_table *table, int64_t row, size_t column) {
    return document_add_context(m_placed(error, table->place), "in row %" PRId64 ", column '%s'",
                                row, table->names->texts[column]->bytes);
}

m_value output_read_through(m_session *m, m_table *table, int64_t most, int64_t *count,
                            m_value *first) {
    m_rows *rows = NULL;
    m_vector kept = {0};
    M_CHECK(m_table_open(m, table, &rows));
    M_EACH_ROW (row, m, rows) {
        if (++*count <= most) {
            m_vector_add(&kept, row);
        }
        for (size_t i = 0; i < table->names->count; i++) {
            m_value cell = m_force(m, row.record->values[i]);
            M_CHECK(cell.kind == M_ERROR ? output_cell_error(cell, table, *count, i) : cell);
        }
    }
    *first = m_table_held(table->type, kept);
    return M_NULL_VALUE;
}

static m_value evaluate_only(m_session *m, const query_output *output, const m_attempt *attempt,
                             json_object *report) {
    m_value shown = output->value;
    int64_t count = 0;
    if (shown.kind == M_TABLE) {
        M_CHECK(output_read_through(m, shown.table, ROWS_IN_OUTPUT, &count, &shown));
        json_set_integer(report, "rowsRead", count);
    }
    if (output->member >= 0) {
        return M_NULL_VALUE;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    json_object *value = NULL;
    M_CHECK(m_write_json(m, text, shown, true));
    M_TRY(json_parse(text->str, text->len, "the query's value", &value, &failure));
    json_set(attempt->output, "value", value);
    json_set(attempt->output, "count", json_copy(json_member(report, "rowsRead")));
    M_CHECK(preview_write(m, g_string_truncate(text, 0), shown, ROWS_IN_PREVIEW));
    json_set_text(attempt->details, "preview", text->str);
    return M_NULL_VALUE;
}

static void add_figure(json_object *total, json_object *report, const char *name, int64_t figure) {
    json_set_integer(report, name, MAX(figure, 0));
    json_set_integer(total, name, json_integer(total, name, 0) + MAX(figure, 0));
}

static bool can_double(const query_output *output) {
    return output->mode == OUTPUT_APPEND && output->destination.end.place != PLAN_TABLE;
}

static m_value write_output(const m_document *document, const query_output *output,
                            const m_attempt *attempt, const char *key, json_object *report) {
    plan_write write;
    M_CHECK(output_plan(document, output, &write));
    write.commit_key = key;
    // An attempt that failed at one query has still committed those before it.
    write.outcome_unknown =
        write.to.place == PLAN_TABLE || (attempt->outcome_unknown && can_double(output));
    g_auto(engine_result) result = {0};
    M_CHECK(output_write(document->m, output, &write, &result));
    json_set_text(report, "destination", output->destination.name);
    json_set_text(report, "mode", mode_names[output->mode]);
    add_figure(attempt->output, report, "rowsCopied", result.rows_copied);
    add_figure(attempt->output, report, "dataRead", result.bytes_read);
    add_figure(attempt->output, report, "dataWritten", result.bytes_written);
    json_set_text(report, "route", result.route.name);
    json_set_text(report, "reason", result.route.reason);
    json_merge(report, result.details);
    const char *earlier = json_text(attempt->details, "route", result.route.name);
    json_set_text(attempt->details, "route",
                  g_strcmp0(earlier, result.route.name) == 0 ? result.route.name : "mixed");
    if (json_member(result.details, "table")) {
        json_set_text(attempt->details, "table", json_text(result.details, "table", NULL));
    }
    return M_NULL_VALUE;
}

// A table keeps its own keys, so only a second write to the same one needs another.
static const char *key_of(const query_output *outputs, size_t index, const char *key) {
    for (size_t i = 0; i < index; i++) {
        if (outputs[i].mode != OUTPUT_NONE &&
            g_ascii_strcasecmp(outputs[i].destination.name, outputs[index].destination.name) == 0) {
            return m_printf("%s/%zu", key, index).text->bytes;
        }
    }
    return key;
}

static m_value run_output(const m_document *document, const query_output *outputs, size_t index,
                          const m_attempt *attempt) {
    const query_output *output = &outputs[index];
    g_autoptr(json_object) report = json_object_new_object();
    json_set_text(report, "name", output->name);
    M_CHECK(in_output(output->mode == OUTPUT_NONE
                          ? evaluate_only(document->m, output, attempt, report)
                          : write_output(document, output, attempt,
                                         key_of(outputs, index, attempt->commit_key), report),
                      output));
    json_object_array_add(json_member(attempt->details, "queries"), g_steal_pointer(&report));
    return M_NULL_VALUE;
}

// Appends to a database hold no key that would stop a retry from repeating them, so they go last.
static m_value run_outputs(const m_document *document, const query_output *outputs, size_t count,
                           const m_attempt *attempt) {
    for (size_t i = 0; i < count; i++) {
        M_CHECK(can_double(&outputs[i]) ? M_NULL_VALUE : run_output(document, outputs, i, attempt));
    }
    const char *appended = NULL;
    for (size_t i = 0; i < count; i++) {
        m_value outcome =
            can_double(&outputs[i]) ? run_output(document, outputs, i, attempt) : M_NULL_VALUE;
        if (outcome.kind == M_ERROR && appended) {
            outcome = document_add_context(outcome, "after rows were appended to %s", appended);
            outcome.error->fatal = WEFT_UNKNOWN_OUTCOME;
        }
        M_CHECK(outcome);
        appended = can_double(&outputs[i]) ? outputs[i].destination.name : appended;
    }
    return M_NULL_VALUE;
}

static m_value refresh(m_document *document, void *data) {
    const m_attempt *attempt = data;
    query_output *outputs = NULL;
    size_t count = 0;
    M_CHECK(parameters_require(document));
    M_CHECK(document_start(document));
    M_CHECK(outputs_list(document, &outputs, &count));
    if (document_is_section(document) && outputs[0].mode == OUTPUT_NONE) {
        task_warn(document->m->settings.task,
                  "no query of '%s' has a destination, so nothing is written",
                  document->request->item->name);
    }
    for (size_t i = 0; i < count; i++) {
        M_CHECK(in_output(output_prepare(document, &outputs[i]), &outputs[i]));
    }
    json_set(attempt->details, "queries", json_object_new_array());
    M_CHECK(run_outputs(document, outputs, count, attempt));
    json_set_text(attempt->output, "status", "Succeeded");
    return M_NULL_VALUE;
}

weft_status m_refresh(const m_request *request, const m_attempt *attempt, weft_error *err) {
    return document_run(request, refresh, (void *)attempt, err);
}

static m_value explain_output(const m_document *document, query_output *output, json_object *plan) {
    M_CHECK(output_prepare(document, output));
    if (output->mode == OUTPUT_NONE) {
        return output->value.kind == M_TABLE
                   ? m_fold_explain(document->m, output->value.table, NULL, 0, NULL, plan)
                   : M_NULL_VALUE;
    }
    plan_write write;
    M_CHECK(output_plan(document, output, &write));
    json_set_text(plan, "sink", output->destination.name);
    json_set_text(plan, "mode", mode_names[output->mode]);
    return m_fold_explain(document->m, output->value.table,
                          output->prints_cells ? NULL : output->columns,
                          output->prints_cells ? 0 : output->column_count,
                          output->prints_cells ? NULL : &write, plan);
}

static m_value explain(m_document *document, void *plans) {
    query_output *outputs = NULL;
    size_t count = 0;
    M_CHECK(document_start(document));
    M_CHECK(outputs_list(document, &outputs, &count));
    for (size_t i = 0; i < count; i++) {
        g_autoptr(json_object) plan = json_object_new_object();
        json_set_text(plan, "item", document->request->item->name);
        json_set_text(plan, "query", outputs[i].name);
        m_value outcome = explain_output(document, &outputs[i], plan);
        if (outcome.kind == M_ERROR) {
            g_auto(weft_error) err = {0};
            m_report(document->m, outcome, &err);
            g_autofree char *text = error_text(&err);
            json_set_text(plan, "route", NULL);
            json_set_text(plan, "reason", text);
        }
        if (json_member(plan, "reason")) {
            json_object_array_add(plans, g_steal_pointer(&plan));
        }
    }
    return M_NULL_VALUE;
}

weft_status m_explain(const m_request *request, json_object *plans, weft_error *err) {
    return document_run(request, explain, plans, err);
}
