// Tables from lists, records and other tables.
#include "m/library/table/table.h"

// The length of the list that `first` is, or 0 if it is absent.
static m_value count_first(m_session *m, m_value first, size_t *count) {
    if (first.kind == M_ABSENT) {
        return M_NULL_VALUE;
    }
    M_LET(list, m_expect(m, first, M_LIST));
    return m_list_count(m, list.list, count);
}

static m_value row_from_list(m_session *m, const m_names *names, m_value raw) {
    m_vector cells = {0};
    M_LET(list, m_expect(m, raw, M_LIST));
    M_CHECK(m_list_items(m, list.list, &cells));
    if (cells.count != names->count) {
        return m_fail_with("Expression.Error", list,
                           "%zu keys were specified, but %zu values were provided.", names->count,
                           cells.count);
    }
    return m_record_of(names, cells.items);
}

typedef struct {
    table_step step;
    m_list *list;
    const table_splitting *splitting; // NULL if the items are lists already.
    size_t next;
} listing;

static m_value next_listed(m_session *m, m_rows *rows) {
    listing *self = (listing *)rows;
    M_LET(raw, m_list_raw(m, self->list, self->next++));
    if (raw.kind == M_ABSENT) {
        return raw;
    }
    m_value row = self->splitting ? table_split(m, self->splitting, raw)
                                  : row_from_list(m, self->step.names, raw);
    return row.kind == M_ERROR ? table_failed_row(self->step.names, m_placed(row, rows->place))
                               : row;
}

static m_value from_rows(const m_call *call) {
    m_list *rows = call->arguments[0].list;
    size_t count = 0;
    if (call->arguments[1].kind == M_NULL) {
        M_CHECK(count_first(call->m, m_list_item(call->m, rows, 0), &count));
    }
    const m_type *type = NULL;
    M_CHECK(table_read_type(call->m, call->arguments[1], count, &type));
    return TABLE_STEP(type, NULL, next_listed, listing, .list = rows);
}

static m_value spread_parts(m_session *m, const table_splitting *splitting, m_value raw) {
    m_vector parts = {0};
    M_LET(list, m_expect(m, m_invoke(m, splitting->splitter, &raw, 1), M_LIST));
    M_CHECK(m_list_items(m, list.list, &parts));
    size_t count = splitting->names->count;
    if (parts.count > count && splitting->extra_values == M_EXTRA_ERROR) {
        return m_fail_with("DataFormat.Error",
                           M_RECORD_OF(M_NAMES("Count"), m_number((double)count)),
                           "There were more columns in the result than expected.");
    }
    m_value row = table_new_row(splitting->names);
    for (size_t i = 0; i < count; i++) {
        row.record->values[i] = i < parts.count ? parts.items[i] : splitting->filler;
    }
    if (splitting->extra_values == M_EXTRA_LIST && count > 0 && parts.count >= count) {
        size_t rest = parts.count - count + 1;
        row.record->values[count - 1] = m_list_of(
            (m_vector){m_duplicate(parts.items + count - 1, rest * sizeof(m_value)), rest});
    }
    return row;
}

m_value table_split(m_session *m, const table_splitting *splitting, m_value raw) {
    m_value row = spread_parts(m, splitting, raw);
    return row.kind == M_ERROR ? table_failed_row(splitting->names, row) : row;
}

static m_value from_list(const m_call *call) {
    m_session *m = call->m;
    const m_value *arguments = call->arguments;
    M_LET(splitter, arguments[1].kind == M_NULL
                        ? M_CALL(m, "Splitter.SplitTextByDelimiter", m_string(","))
                        : arguments[1]);
    size_t count = 0;
    if (arguments[2].kind == M_NULL) {
        M_LET(first, m_list_raw(m, arguments[0].list, 0));
        m_value parts = first.kind == M_ABSENT ? first : m_invoke(m, splitter, &first, 1);
        count = parts.kind == M_ERROR; // One column, to hold the error.
        M_CHECK(count ? M_NULL_VALUE : count_first(m, parts, &count));
    }
    const m_type *type = NULL;
    M_CHECK(table_read_type(m, arguments[2], count, &type));
    table_splitting *splitting =
        M_COPY(table_splitting, splitter, type->names, arguments[3], M_EXTRA_ERROR);
    M_CHECK(
        table_read_choice(arguments[4], M_EXTRA_IGNORE, "extraValues", &splitting->extra_values));
    return TABLE_STEP(type, NULL, next_listed, listing, .list = arguments[0].list,
                      .splitting = splitting);
}

static m_value from_records(const m_call *call) {
    m_session *m = call->m;
    m_list *records = call->arguments[0].list;
    int missing = M_MISSING_ERROR;
    M_CHECK(table_read_choice(call->arguments[2], M_MISSING_USE_NULL, "missingField", &missing));
    if (missing == M_MISSING_IGNORE) {
        return m_fail("MissingField.Ignore isn't supported by Table.FromRecords.");
    }
    const m_type *type = NULL;
    M_LET(first, call->arguments[1].kind == M_NULL ? m_list_item(m, records, 0) : M_ABSENT_VALUE);
    if (first.kind == M_ABSENT) {
        M_CHECK(table_read_type(m, call->arguments[1], 0, &type));
    } else {
        M_CHECK(m_expect(m, first, M_RECORD));
        const m_type *ascribed = first.record->type;
        bool is_typed =
            ascribed && ascribed->names && m_names_equal(ascribed->names, first.record->names);
        type = m_table_type(first.record->names, is_typed ? ascribed->members : NULL);
    }
    return table_of_records(type, records, missing == M_MISSING_USE_NULL);
}

typedef struct {
    table_step step;
    m_vector lists;
    size_t next;
} zipping;

static m_value next_zipped(m_session *m, m_rows *rows) {
    zipping *self = (zipping *)rows;
    m_value row = table_new_row(self->step.names);
    bool has_any = false;
    for (size_t i = 0; i < self->lists.count; i++) {
        M_LET(list, m_expect(m, self->lists.items[i], M_LIST));
        M_LET(cell, m_list_raw(m, list.list, self->next));
        has_any |= cell.kind != M_ABSENT;
        row.record->values[i] = cell.kind == M_ABSENT ? M_NULL_VALUE : cell;
    }
    self->next++;
    return has_any ? row : M_ABSENT_VALUE;
}

static m_value from_columns(const m_call *call) {
    m_vector lists = {0};
    const m_type *type = NULL;
    M_CHECK(m_list_items(call->m, call->arguments[0].list, &lists));
    M_CHECK(table_read_type(call->m, call->arguments[1], lists.count, &type));
    if (type->names->count != lists.count) {
        return m_fail("The count of 'columns' (%zu) doesn't match that of 'lists' (%zu).",
                      type->names->count, lists.count);
    }
    return TABLE_STEP(type, NULL, next_zipped, zipping, .lists = lists);
}

static m_value from_value(const m_call *call) {
    m_session *m = call->m;
    m_value value = call->arguments[0];
    M_CHECK(m_check_options(call->arguments[1], (const char *[]){"DefaultColumnName", NULL}));
    M_LET(name, m_option(m, call->arguments[1], "DefaultColumnName"));
    if (value.kind == M_TABLE || value.kind == M_RECORD) {
        return value.kind == M_TABLE ? table_retyped(value.table, value.table->type)
                                     : M_CALL(m, "Record.ToTable", value);
    }
    m_value column = value.kind == M_LIST ? value : M_LIST_OF(value);
    m_value item = value.kind == M_LIST   ? m_type_of(value).type->item
                   : value.kind == M_NULL ? value
                                          : m_type_of(value);
    M_LET(text, name.kind == M_NULL ? m_string("Value") : m_expect(m, name, M_TEXT));
    const m_type *type = m_table_type(m_names_of(&text, 1, NULL),
                                      item.kind == M_TYPE ? m_duplicate(&item, sizeof item) : NULL);
    return TABLE_STEP(type, NULL, next_zipped, zipping, .lists = M_LIST_OF(column).list->items);
}

static m_value unite_columns(m_session *m, m_list *tables, const m_type **out) {
    table_shape shape = {0};
    m_index seen = {0};
    m_vector uses = {0};
    size_t count = 0;
    M_EACH (table, m, tables) {
        M_CHECK(m_expect(m, table, M_TABLE));
        for (size_t i = 0, number = 0; i < table.table->names->count; i++) {
            table_column column = table_kept(table.table, i);
            M_LET(is_known, m_index_add(m, &seen, column.name, &number));
            if (is_known.logical) {
                shape.columns[number].type =
                    table_unite_types(shape.columns[number].type, column.type);
                uses.items[number].integer++;
            } else {
                table_shape_add(&shape, column);
                m_vector_add(&uses, (m_value){.integer = 1});
            }
        }
        count++;
    }
    for (size_t i = 0; i < shape.count; i++) {
        if ((size_t)uses.items[i].integer < count) {
            shape.columns[i].type = m_nullable_type(shape.columns[i].type);
        }
    }
    return table_shape_type(&shape, NULL, out);
}

static m_value combine(const m_call *call) {
    m_list *tables = call->arguments[0].list;
    const m_type *type = NULL;
    M_CHECK(call->arguments[1].kind == M_NULL
                ? unite_columns(call->m, tables, &type)
                : table_read_type(call->m, call->arguments[1], 0, &type));
    return table_appended(type, tables);
}

const m_builtin table_construction_builtins[] = {
    {"Table.FromRows", "(rows as list, optional columns as any) as table", from_rows},
    {"Table.FromList",
     "(list as list, optional splitter as nullable function, optional columns as any, optional "
     "default as any, optional extraValues as nullable number) as table",
     from_list},
    {"Table.FromRecords",
     "(records as list, optional columns as any, optional missingField as nullable number) as "
     "table",
     from_records},
    {"Table.FromColumns", "(lists as list, optional columns as any) as table", from_columns},
    {"Table.FromValue", "(value as any, optional options as nullable record) as table", from_value},
    {"Table.Combine", "(tables as list, optional columns as any) as table", combine},
    {NULL},
};
