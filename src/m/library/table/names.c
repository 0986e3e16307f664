// Renaming columns, and moving names between the header and the first row.
#include "m/library/number/number.h"
#include "m/library/table/table.h"

static m_value rename_columns(const m_call *call) {
    m_session *m = call->m;
    m_table *table = call->arguments[0].table;
    int missing = M_MISSING_ERROR;
    m_vector entries = {0};
    M_CHECK(table_read_choice(call->arguments[2], M_MISSING_USE_NULL, "missingField", &missing));
    M_CHECK(table_read_entries(m, call->arguments[1], 2, 2, &entries));
    table_shape shape = table_shape_of(table);
    bool *is_renamed = M_NEW(bool, shape.count + 1);
    for (size_t i = 0, index = 0; i < entries.count; i++) {
        M_LET(old_name, m_expect(m, entries.items[i].list->items.items[0], M_TEXT));
        M_LET(new_name, m_expect(m, entries.items[i].list->items.items[1], M_TEXT));
        m_value failure = m_table_find_column(table, old_name.text, &index);
        if (failure.kind != M_ERROR) {
            if (is_renamed[index]) {
                return table_fail_repeated(old_name);
            }
            is_renamed[index] = true;
            shape.columns[index].name = new_name;
        } else if (missing == M_MISSING_USE_NULL) {
            table_shape_add(&shape, table_new_column(new_name, M_NULL_VALUE));
        } else if (missing == M_MISSING_ERROR) {
            return failure;
        }
    }
    return table_project(table, &shape);
}

static m_value prefix_columns(const m_call *call) {
    table_shape shape = table_shape_of(call->arguments[0].table);
    const m_text *prefix = m_text_join(call->arguments[1].text, m_string(".").text).text;
    for (size_t i = 0; i < shape.count; i++) {
        shape.columns[i].name = m_text_join(prefix, shape.columns[i].name.text);
    }
    return table_project(call->arguments[0].table, &shape);
}

// A name cut so that it ends in `suffix` within `longest` UTF-16 units.
static m_value fit_name(m_value name, const m_text *suffix, size_t longest) {
    if (suffix->length > longest) {
        return m_fail("The column names can't be made unique within the MaxLength of %zu.",
                      longest);
    }
    size_t count = 0;
    const uint16_t *units = m_text_units(name.text, &count);
    return m_text_join(m_text_from_units(units, MIN(count, longest - suffix->length)).text, suffix);
}

static m_value transform_column_names(const m_call *call) {
    m_session *m = call->m;
    M_CHECK(m_check_options(call->arguments[2], (const char *[]){"MaxLength", "Comparer", NULL}));
    M_LET(given_length, m_option(m, call->arguments[2], "MaxLength"));
    M_LET(comparer, table_optional(m, m_option(m, call->arguments[2], "Comparer"), M_FUNCTION));
    size_t longest = SIZE_MAX;
    M_CHECK(given_length.kind == M_NULL ? given_length
                                        : m_count_read(given_length, "MaxLength", &longest));
    m_key_set taken = {.equation.comparer = comparer};
    table_shape shape = table_shape_of(call->arguments[0].table);
    for (size_t i = 0, number = 0; i < shape.count; i++) {
        M_LET(wanted, m_expect(m, M_INVOKE(m, call->arguments[1], shape.columns[i].name), M_TEXT));
        for (size_t attempt = 0;; attempt++) {
            if (attempt > shape.count) {
                return m_fail("The comparer finds no unique name for the column '%s'.",
                              wanted.text->bytes);
            }
            M_LET(name, fit_name(wanted, (attempt ? m_printf("%zu", attempt) : m_string("")).text,
                                 longest));
            M_LET(is_taken, m_key_set_add(m, &taken, name, &number));
            if (!is_taken.logical) {
                shape.columns[i].name = name;
                break;
            }
        }
    }
    return table_project(call->arguments[0].table, &shape);
}

// A cell as a column's name, or null if it cannot be one.
static m_value header_text(m_session *m, m_value raw, bool takes_scalars,
                           const m_culture *culture) {
    m_value cell = m_force(m, raw);
    bool is_scalar = cell.kind >= M_LOGICAL && cell.kind <= M_TEXT;
    if (cell.kind == M_TEXT || cell.kind == M_NUMBER || (takes_scalars && is_scalar)) {
        return m_to_text(m, cell, culture);
    }
    return m_is_fatal(cell) ? cell : M_NULL_VALUE;
}

// A repeated name gets the next of _1, _2 and so on, counted across the whole header.
static m_value read_header(m_session *m, m_value options, const m_record *row, table_shape *shape) {
    M_LET(takes_scalars, table_optional(m, m_option(m, options, "PromoteAllScalars"), M_LOGICAL));
    M_LET(culture_name, m_option(m, options, "Culture"));
    const m_culture *culture = NULL;
    M_CHECK(m_find_culture(m, culture_name, &culture));
    m_index taken = {0};
    for (size_t i = 0, number = 0, repeats = 0; i < shape->count; i++) {
        M_LET(text, header_text(m, row->values[i], takes_scalars.logical, culture));
        m_value wanted = text.kind == M_NULL ? m_printf("Column%zu", i + 1) : text;
        m_value name = wanted;
        while (m_index_add(m, &taken, name, &number).logical) {
            name = m_text_join(wanted.text, m_printf("_%zu", ++repeats).text);
        }
        shape->columns[i].name = name;
    }
    return M_NULL_VALUE;
}

static m_value promote_headers(const m_call *call) {
    m_session *m = call->m;
    m_table *table = call->arguments[0].table;
    M_CHECK(m_check_options(call->arguments[1],
                            (const char *[]){"PromoteAllScalars", "Culture", NULL}));
    M_LET(top, M_CALL(m, "Table.FirstN", call->arguments[0], m_number(1)));
    M_LET(row, m_table_row(m, top.table, m_number(0)));
    table_shape shape = table_shape_of(table);
    M_CHECK(row.kind == M_ABSENT ? M_NULL_VALUE
                                 : read_header(m, call->arguments[1], row.record, &shape));
    M_LET(body, M_CALL(m, "Table.Skip", call->arguments[0], m_number(1)));
    return table_project(body.table, &shape);
}

static m_value demote_headers(const m_call *call) {
    m_table *table = call->arguments[0].table;
    const m_type *type = NULL;
    M_CHECK(table_read_type(call->m, M_NULL_VALUE, table->names->count, &type));
    m_value header = table_new_row(type->names);
    for (size_t i = 0; i < table->names->count; i++) {
        header.record->values[i] = m_name(table->names, i);
    }
    m_value top = m_table_held(type, M_LIST_OF(header).list->items);
    return table_appended(type, M_LIST_OF(top, table_retyped(table, type)).list);
}

const m_builtin table_name_builtins[] = {
    {"Table.RenameColumns",
     "(table as table, renames as list, optional missingField as nullable number) as table",
     rename_columns},
    {"Table.PrefixColumns", "(table as table, prefix as text) as table", prefix_columns},
    {"Table.TransformColumnNames",
     "(table as table, nameGenerator as function, optional options as nullable record) as table",
     transform_column_names},
    {"Table.PromoteHeaders", "(table as table, optional options as nullable record) as table",
     promote_headers},
    {"Table.DemoteHeaders", "(table as table) as table", demote_headers},
    {NULL},
};
