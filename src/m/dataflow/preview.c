// Shows an expression, a query or one of its steps.
#include "m/dataflow/document.h"

#include "base/grid.h"
#include "m/library/number/number.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_LISTED_ERRORS = 10 };

typedef struct {
    const m_view *view;
    GString *out;
} preview_job;

static m_value write_cell(m_session *m, GString *out, m_value cell) {
    if (cell.kind > M_TEXT) {
        g_string_append(out, cell.kind == M_ERROR ? "[Error]" : m_describe(cell));
    } else if (cell.kind == M_TEXT) {
        g_autofree char *valid = g_utf8_make_valid(cell.text->bytes, (gssize)cell.text->length);
        g_string_append(out, valid);
    } else if (cell.kind >= M_TIME && cell.kind <= M_DATETIMEZONE) {
        M_CHECK(m_write_json(m, out, cell, true));
        g_strdelimit(g_string_erase(g_string_truncate(out, out->len - 1), 0, 1)->str, "T", ' ');
    } else {
        return m_write_source(m, out, cell);
    }
    return M_NULL_VALUE;
}

static void add_heading(text_grid *grid, const m_table *table) {
    for (size_t i = 0; i < table->names->count; i++) {
        g_autofree char *name = g_utf8_make_valid(table->names->texts[i]->bytes, -1);
        grid->aligns_right[i] = table->type->members[i].type->kind == M_NUMBER;
        grid_add(grid, name, strlen(name));
    }
    for (size_t i = 0; i < table->names->count; i++) {
        const m_type *type = table->type->members[i].type;
        const char *name = type->claim ? type->claim : m_kind_name(type->kind);
        grid_add(grid, name, strcspn(name, "."));
    }
}

static m_value add_row(m_session *m, text_grid *grid, const m_table *table, m_value row,
                       int64_t number, m_vector *errors) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < table->names->count; i++) {
        m_value cell = m_force(m, row.record->values[i]);
        M_CHECK(m_is_fatal(cell) ? cell : write_cell(m, g_string_truncate(text, 0), cell));
        grid_add(grid, text->str, text->len);
        if (cell.kind == M_ERROR) {
            m_vector_add(errors, output_cell_error(cell, table, number, i));
        }
    }
    return M_NULL_VALUE;
}

static void list_errors(m_session *m, GString *out, const m_vector *errors) {
    for (size_t i = 0; i < MIN(errors->count, MOST_LISTED_ERRORS); i++) {
        g_auto(weft_error) err = {0};
        m_report(m, errors->items[i], &err);
        g_autofree char *text = error_text(&err);
        g_string_append_printf(out, "\n\n%s", text);
    }
    if (errors->count > MOST_LISTED_ERRORS) {
        g_string_append_printf(out, "\n\nand %zu more errors", errors->count - MOST_LISTED_ERRORS);
    }
}

static m_value write_table(m_session *m, GString *out, m_table *table, int64_t most_rows) {
    g_auto(text_grid) grid = grid_new(table->names->count, 2);
    m_vector errors = {0};
    m_rows *rows = NULL;
    int64_t count = 0;
    bool is_cut = false;
    add_heading(&grid, table);
    M_CHECK(m_table_open(m, table, &rows));
    M_EACH_ROW (row, m, rows) {
        is_cut = count == most_rows;
        if (is_cut) {
            break;
        }
        M_CHECK(add_row(m, &grid, table, row, ++count, &errors));
    }
    m_rows_close(m, rows);
    grid_write(&grid, out);
    g_string_append_printf(out, "(%s%" PRId64 " row%s%s)", is_cut ? "the first " : "", count,
                           count == 1 ? "" : "s", is_cut ? "; weft eval --rows shows more" : "");
    list_errors(m, out, &errors);
    return M_NULL_VALUE;
}

m_value preview_write(m_session *m, GString *out, m_value value, int64_t most_rows) {
    return value.kind == M_TABLE ? write_table(m, out, value.table, most_rows)
                                 : m_write_source(m, out, value);
}

static m_value write_json(m_session *m, GString *out, m_value value, int64_t most_rows) {
    if (value.kind == M_TABLE) {
        int64_t count = 0;
        M_CHECK(most_rows < 0 ? value
                              : (value = M_CALL(m, "Table.FirstN", value, m_integer(most_rows))));
        M_CHECK(output_read_through(m, value.table, INT64_MAX, &count, &value));
    }
    return m_write_json(m, out, value, true);
}

static m_value choose_query(const m_document *document, const char *name, size_t *index) {
    if (name) {
        return document_find(document->names, "query", name, index);
    }
    query_output *outputs = NULL;
    size_t count = 0;
    M_CHECK(outputs_list(document, &outputs, &count));
    *index = (size_t)outputs[0].member;
    if (count > 0 && outputs[0].member == outputs[count - 1].member) {
        return M_NULL_VALUE;
    }
    m_value error = m_fail_fatally(WEFT_USAGE, "say which query to show");
    error.error->hint = document_find(document->names, "query", "", index).error->hint;
    return error;
}

static m_value stop_at_step(m_node *query, const char *step) {
    while (query->kind == NODE_OPERATOR && query->operation == M_META) {
        query = query->children[0];
    }
    size_t slot = 0;
    M_CHECK(document_find(query->kind == NODE_LET ? query->names : m_names_of(NULL, 0, NULL),
                          "step", step, &slot));
    m_node *body = query->children[query->count - 1];
    *body = (m_node){NODE_LOCAL, .slot = (uint32_t)slot, .source = body->source,
                     .offset = body->offset, .query = body->query};
    return M_NULL_VALUE;
}

static m_value evaluate_replacement(m_session *m, m_value name, m_value source) {
    return m_evaluate_text(m, name.text->bytes, source.text->bytes, M_NULL_VALUE);
}

static m_value start(m_document *document, const m_view *view) {
    M_CHECK(document_start(document));
    JSON_EACH_MEMBER (given, view->replacements) {
        size_t index = 0;
        M_CHECK(document_find(document->names, document_is_section(document) ? "query" : "step",
                              JSON_NAME(given), &index));
        M_LET(source,
              m_expect(document->m, parameters_from_json(document->m, JSON_VALUE(given)), M_TEXT));
        document->members[index] =
            m_delay(evaluate_replacement, m_string(JSON_NAME(given)), source);
    }
    return M_NULL_VALUE;
}

static m_value evaluate_query(m_document *document, const m_view *view) {
    bool is_section = document_is_section(document);
    size_t index = 0;
    if (view->query && !is_section) {
        return m_fail_fatally(WEFT_USAGE, "the file is a single query, with none named '%s' in it",
                              view->query);
    }
    M_CHECK(is_section ? choose_query(document, view->query, &index) : M_NULL_VALUE);
    m_node *query = is_section ? document->tree->children[index] : document->tree;
    M_CHECK(view->step ? stop_at_step(query, view->step) : M_NULL_VALUE);
    M_CHECK(start(document, view));
    return m_force(document->m, is_section ? document->members[index] : document->result);
}

static m_value evaluate_expression(m_document *document, const m_view *view) {
    m_session *m = document->m;
    m_value scope = M_NULL_VALUE;
    if (document->tree) {
        M_CHECK(start(document, view));
        scope = m_record_of(document->names, document->members);
    } else if (document->request->parameters || m->settings.variables) {
        g_autoptr(json_object) names = json_object_new_object();
        json_merge(names, m->settings.variables);
        json_merge(names, document->request->parameters);
        M_CHECK(scope = parameters_from_json(m, names));
    }
    return m_evaluate_text(m, "expression", view->expression, scope);
}

static m_value preview(m_document *document, void *data) {
    const preview_job *job = data;
    const m_view *view = job->view;
    const m_culture *culture = NULL;
    M_CHECK(m_find_culture(document->m, M_NULL_VALUE, &culture));
    M_LET(value,
          view->expression ? evaluate_expression(document, view) : evaluate_query(document, view));
    return (view->as_json ? write_json : preview_write)(document->m, job->out, value,
                                                        view->most_rows);
}

weft_status m_preview(const m_request *request, const m_view *view, GString *out, weft_error *err) {
    return document_run(request, preview, &(preview_job){view, out}, err);
}
