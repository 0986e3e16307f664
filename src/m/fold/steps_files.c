// Power Query's way to combine files: list a folder, add a table for each file, and expand those.
// That is a union of the tables, in which the listing's own cells are constants.
#include "m/fold/internal.h"

static bool lists_files(const m_table *table) {
    while (table->origin && g_str_has_prefix(table->origin->name, "Table.") &&
           table->arguments[0].kind == M_TABLE) {
        table = table->arguments[0].table;
    }
    const char *name = table->origin ? table->origin->name : "";
    return g_str_has_prefix(name, "Folder.") || g_str_has_prefix(name, "AzureStorage.");
}

// An empty table expands to a row of nulls, which a union would not give.
static bool has_rows(m_session *m, m_table *table) {
    bool had_no_folding = m->settings.no_folding;
    m->settings.no_folding = true;
    m_value first = m_table_row(m, table, m_number(0));
    m->settings.no_folding = had_no_folding;
    return first.kind == M_RECORD;
}

static size_t expanded_column(const m_table *table) {
    return (size_t)m_names_find(table->arguments[0].table->names, table->arguments[1].text);
}

m_vector fold_find_files(m_session *m, const m_table *table) {
    m_vector tables = {0};
    if (!fold_comes_from(table, "Table.ExpandTableColumn") || !lists_files(table) ||
        fold_notes_of(m, table->arguments[0].table)->has_source) {
        return tables;
    }
    const fold_notes *listing = fold_sample(m, table->arguments[0].table);
    for (size_t i = 0; listing->is_all_sampled && i < listing->sample.count; i++) {
        m_value nested =
            m_force(m, listing->sample.items[i].record->values[expanded_column(table)]);
        if (nested.kind != M_TABLE || !fold_notes_of(m, nested.table)->has_source ||
            !has_rows(m, nested.table)) {
            return (m_vector){0};
        }
        m_vector_add(&tables, nested);
    }
    return tables;
}

static fold_cell *listed_cell(folding *f, const void *raw) {
    return fold_of_value(f, m_force(f->m, *(const m_value *)raw));
}

const char *fold_files(folding *f, m_table *table, m_vector fields, fold_rows *rows) {
    m_vector tables = fold_notes_of(f->m, table)->files;
    m_vector listing = fold_notes_of(f->m, table->arguments[0].table)->sample;
    size_t first = expanded_column(table);
    fold_rows *parts = M_NEW(fold_rows, tables.count);
    for (size_t i = 0; i < tables.count; i++) {
        FOLD_TRY(fold_input(f, tables.items[i].table, &parts[i]));
        fold_cell *nested = fold_row(&parts[i]);
        parts[i].names = table->names;
        parts[i].cells = M_NEW(fold_cell *, table->names->count + 1);
        for (size_t j = 0; j < table->names->count; j++) {
            const m_value *listed = listing.items[i].record->values;
            parts[i].cells[j] = j < first ? fold_later(f, listed_cell, &listed[j])
                                : j < first + fields.count
                                    ? fold_field(f, nested, fields.items[j - first].text, true)
                                    : fold_later(f, listed_cell, &listed[j - fields.count + 1]);
        }
    }
    fold_union(f, parts, tables.count, table->names, rows);
    return NULL;
}
