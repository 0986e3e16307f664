// The columns that a destination gets: which, under what names, and of what types.
#include "m/dataflow/document.h"

#include <string.h>

enum { SAMPLED_ROWS = 1000 };

static void add_column(query_output *output, m_vector *names, size_t source, m_value name) {
    output->columns[names->count].source = source;
    m_vector_add(names, name);
}

static m_value map_columns(m_session *m, query_output *output, m_vector *names) {
    const m_table *table = output->value.table;
    m_vector mappings = {0};
    M_CHECK(output->mappings.kind == M_LIST ? m_list_values(m, output->mappings.list, &mappings)
                                            : M_NULL_VALUE);
    output->columns = M_NEW(m_fold_target, MAX(mappings.count, table->names->count) + 1);
    for (size_t i = 0; i < mappings.count; i++) {
        size_t source = 0;
        M_LET(mapping, m_expect(m, mappings.items[i], M_RECORD));
        M_LET(from, m_expect(m, m_field(m, mapping, m_string("SourceColumnName").text), M_TEXT));
        M_LET(to, m_expect(m, m_field(m, mapping, m_string("DestinationColumnName").text), M_TEXT));
        m_value found = m_table_find_column(table, from.text, &source);
        if (found.kind == M_ERROR) {
            return document_add_context(found, "in the destination's mappings");
        }
        add_column(output, names, source, to);
    }
    for (size_t i = 0; mappings.count == 0 && i < table->names->count; i++) {
        add_column(output, names, i, m_name(table->names, i));
    }
    return M_NULL_VALUE;
}

static bool is_untyped(const m_type *type) {
    return type->kind == M_ANY || type->kind == M_ANY_NON_NULL || type->kind == M_NULL;
}

// What the first rows of an untyped column hold.
typedef struct {
    m_kind kind; // M_NULL if nothing, and M_ANY if several kinds.
    bool has_fraction;
    bool has_long_integer; // One that a double would round.
} column_sample;

static void note_cell(column_sample *sample, m_value cell) {
    if (cell.kind == M_NULL || cell.kind == M_ERROR) { // The write reports an error, with its row.
        return;
    }
    sample->kind = sample->kind == M_NULL || sample->kind == cell.kind ? cell.kind : M_ANY;
    if (cell.kind == M_NUMBER) {
        int64_t whole = 0;
        sample->has_fraction |= m_whole(cell, INT64_MIN, INT64_MAX, &whole).kind == M_ERROR;
        sample->has_long_integer |= cell.form != M_DOUBLE && ABS(m_real(cell)) >= 0x1p53;
    }
}

// Reads on past SAMPLED_ROWS while a column has shown only nulls.
static m_value sample_columns(m_session *m, const query_output *output, size_t count,
                              column_sample *samples) {
    m_table *table = output->value.table;
    m_rows *rows = NULL;
    bool wants_more = false;
    for (size_t i = 0; i < count; i++) {
        wants_more |= is_untyped(table->type->members[output->columns[i].source].type);
    }
    M_CHECK(wants_more ? m_table_open(m, table, &rows) : M_NULL_VALUE);
    for (size_t seen = 1; wants_more; seen++) {
        M_LET(row, m_rows_next(m, rows));
        wants_more = row.kind == M_RECORD && seen < SAMPLED_ROWS;
        for (size_t i = 0; row.kind == M_RECORD && i < count; i++) {
            size_t source = output->columns[i].source;
            if (is_untyped(table->type->members[source].type)) {
                note_cell(&samples[i], m_force(m, row.record->values[source]));
                wants_more |= samples[i].kind == M_NULL;
            }
        }
    }
    m_rows_close(m, rows);
    return M_NULL_VALUE;
}

// NULL for a column that no destination can hold.
static data_field *choose_type(m_session *m, query_output *output, const char *name,
                               const m_type *declared, column_sample sample) {
    const m_type *type = is_untyped(declared) ? M_COPY(m_type, sample.kind, true) : declared;
    if (type->kind >= M_LIST && type->kind <= M_TYPE) {
        task_warn(m->settings.task,
                  "the column '%s' of '%s' holds values of type %s, so it is not written, as in "
                  "the service; expand it or remove it",
                  name, output->name, m_kind_name(type->kind));
        return NULL;
    }
    bool lacks_time = output->destination.end.place == PLAN_TABLE;
    data_field *field = sample.has_long_integer && !sample.has_fraction && type->kind == M_NUMBER
                            ? field_new(name, TYPE_INT64)
                        : type->kind == M_TIME && lacks_time ? NULL
                                                             : m_field_of_type(name, type);
    output->prints_cells |= !field;
    bool is_faithful = field && type == declared;
    field = field ? field : field_new(name, TYPE_STRING);
    if (!is_faithful && output->destination.end.place != PLAN_FILES) {
        g_autofree char *written = field_type_text(field);
        task_warn(m->settings.task,
                  "the column '%s' of '%s' is of type %s, which the service does not write; weft "
                  "writes it as %s",
                  name, output->name, m_kind_name(declared->kind), written);
    }
    return field;
}

m_value output_choose_columns(m_session *m, query_output *output) {
    m_vector names = {0};
    M_CHECK(map_columns(m, output, &names));
    column_sample *samples = M_NEW(column_sample, names.count + 1);
    M_CHECK(sample_columns(m, output, names.count, samples));
    output->schema = m_keep(m, schema_new(), (GDestroyNotify)field_free);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i].text->bytes;
        size_t source = output->columns[i].source;
        int twin = field_find(output->schema, name, MATCH_ANY_CASE);
        if (twin >= 0 && output->destination.end.place != PLAN_FILES) {
            return m_fail("A destination cannot have both the columns '%s' and '%s'.",
                          output->schema->children[twin]->name, name);
        }
        data_field *field = choose_type(
            m, output, name, output->value.table->type->members[source].type, samples[i]);
        if (field) {
            output->columns[output->column_count++] =
                (m_fold_target){source, field_add(output->schema, field)};
        }
    }
    return output->column_count ? M_NULL_VALUE
                                : m_fail("The query has no column that a destination can hold.");
}
