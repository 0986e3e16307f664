// Navigation tables, which find a row by its key without listing the others; and the destinations
// that queries name by navigating.
#include "m/sources/internal.h"

static m_value listed(m_session *m, const m_table *table) {
    const navigator *self = table->state;
    m_vector rows = {0};
    M_CHECK(self->kind->list(m, self, &rows));
    return m_table_held(table->type, rows);
}

static m_value open_navigation(m_session *m, const m_table *table, m_rows **out) {
    M_LET(held, listed(m, table));
    return m_table_open(m, held.table, out);
}

static m_value find_row(m_session *m, const m_table *table, const m_record *key) {
    const navigator *self = table->state;
    m_value selector = {.kind = M_RECORD, .record = (m_record *)key};
    m_value row = self->kind->find ? self->kind->find(m, self, selector) : M_NULL_VALUE;
    if (row.kind != M_NULL) {
        return row;
    }
    M_LET(held, listed(m, table));
    return m_table_row(m, held.table, selector);
}

m_value source_navigation(navigator *self) {
    m_value table = m_table_of(m_table_type(self->names, NULL), open_navigation, self);
    table.table->find = find_row;
    return table;
}

const navigator *source_navigator_of(m_value table, const navigator_kind *kind) {
    const navigator *self =
        table.kind == M_TABLE && table.table->open == open_navigation ? table.table->state : NULL;
    return self && self->kind == kind ? self : NULL;
}

m_value source_key_text(m_session *m, m_value key, const char *const *names) {
    for (; *names; names++) {
        m_value found = source_option(m, key, *names, M_TEXT);
        if (found.kind != M_NULL) {
            return found;
        }
    }
    return M_NULL_VALUE;
}

static m_value open_placeholder(G_GNUC_UNUSED m_session *m, const m_table *table,
                                G_GNUC_UNUSED m_rows **out) {
    const m_destination *place = table->state;
    return m_fail_fatally(WEFT_UNSUPPORTED,
                          "weft cannot read %s through the query that names it as a destination; "
                          "navigate to it in a query of its own.",
                          place->name);
}

m_value source_placeholder(const m_destination *place) {
    return m_table_of(m_table_type(m_names_of(NULL, 0, NULL), NULL), open_placeholder,
                      m_duplicate(place, sizeof *place));
}

static m_value place_of(m_session *m, m_value found, const char *table_name, m_destination *out) {
    const source_file *file = found.kind == M_BINARY ? found.binary->file : NULL;
    if (file && !file->call) {
        *out = (m_destination){{PLAN_FILES, file->store, {.file = file->path}}, .exists = true};
        return M_NULL_VALUE;
    }
    if (found.kind == M_TABLE && found.table->open == open_placeholder) {
        *out = *(const m_destination *)found.table->state;
        return M_NULL_VALUE;
    }
    const navigator *self =
        found.kind == M_TABLE && found.table->open == open_navigation ? found.table->state : NULL;
    return self && self->kind->place ? self->kind->place(m, self, table_name, out)
                                     : m_fail_fatally(WEFT_INVALID,
                                                      "The destination query gives %s, where it "
                                                      "should navigate to a table or a file.",
                                                      m_describe(found));
}

m_value m_destination_of(m_session *m, m_value raw_query, const char *table_name,
                         m_destination *out) {
    source_state *state = source_state_of(m);
    state->finds_destination = true;
    m_value found = m_force(m, raw_query);
    state->finds_destination = false;
    M_CHECK(found);
    M_CHECK(place_of(m, found, table_name, out));
    plan_end *end = &out->end;
    g_autofree char *address =
        end->place == PLAN_FILES ? storage_address(end->store, end->files.file) : NULL;
    out->name = plan_text(state->owner, address ? address : out->name);
    end->files.file = plan_text(state->owner, end->files.file);
    end->settings =
        source_keep_json(m, end->settings ? json_copy(end->settings) : json_object_new_object());
    return M_NULL_VALUE;
}
