// Changing the cells of columns: transforming, converting, replacing, splitting and combining.
#include "m/library/number/number.h"
#include "m/library/table/table.h"

// Finds the column that an operation names, adding one of nulls if `missing` says so. *out is NULL
// for a column that is ignored.
static m_value find_target(m_session *m, const m_table *table, m_value raw_name, int missing,
                           table_shape *shape, table_column **out) {
    M_LET(name, m_expect(m, raw_name, M_TEXT));
    size_t index = 0;
    m_value failure = m_table_find_column(table, name.text, &index);
    *out = NULL;
    if (failure.kind == M_ERROR && missing != M_MISSING_USE_NULL) {
        return missing == M_MISSING_ERROR ? failure : M_NULL_VALUE;
    }
    if (failure.kind == M_ERROR) {
        index = shape->count;
        table_shape_add(shape, table_new_column(name, M_NULL_VALUE));
    }
    *out = &shape->columns[index];
    return (*out)->compute ? table_fail_repeated(name) : M_NULL_VALUE;
}

static m_value call_on_null(m_session *m, m_value function, G_GNUC_UNUSED m_value row) {
    return M_INVOKE(m, function, M_NULL_VALUE);
}

static void set_transformation(table_column *column, m_value function, m_value type) {
    column->compute = column->source == TABLE_NO_SOURCE ? call_on_null : table_call_on;
    column->operand = function;
    column->type = type.kind == M_NULL ? table_result_type(function) : type;
}

static m_value transform_columns(const m_call *call) {
    m_session *m = call->m;
    m_table *table = call->arguments[0].table;
    int missing = M_MISSING_ERROR;
    m_vector entries = {0};
    M_CHECK(table_read_choice(call->arguments[3], M_MISSING_USE_NULL, "missingField", &missing));
    M_CHECK(table_read_entries(m, call->arguments[1], 2, 3, &entries));
    table_shape shape = table_shape_of(table);
    for (size_t i = 0; i < entries.count; i++) {
        const m_value *entry = entries.items[i].list->items.items;
        table_column *column = NULL;
        M_CHECK(find_target(m, table, entry[0], missing, &shape, &column));
        M_LET(function, m_expect(m, entry[1], M_FUNCTION));
        M_LET(type, table_optional(m, entry[2], M_TYPE));
        if (column) {
            set_transformation(column, function, type);
        }
    }
    for (size_t i = 0; call->arguments[2].kind != M_NULL && i < shape.count; i++) {
        if (!shape.columns[i].compute) {
            set_transformation(&shape.columns[i], call->arguments[2], M_NULL_VALUE);
        }
    }
    return table_project(table, &shape);
}

typedef struct {
    m_converter convert;
    const m_culture *culture;
} conversion;

static m_value convert_cell(m_session *m, m_value operand, m_value raw) {
    const conversion *self = (conversion *)operand.thunk;
    M_LET(cell, m_force(m, raw));
    return self->convert(m, cell, self->culture);
}

static m_value read_conversion_options(m_session *m, m_value given, const m_culture **culture,
                                       int *missing) {
    M_CHECK(m_check_options(given, (const char *[]){"Culture", "MissingField", NULL}));
    M_LET(name, table_optional(m, given.kind == M_RECORD ? m_option(m, given, "Culture") : given,
                               M_TEXT));
    M_CHECK(m_find_culture(m, name, culture));
    M_LET(choice, m_option(m, given, "MissingField"));
    return table_read_choice(choice, M_MISSING_USE_NULL, "MissingField", missing);
}

static m_value transform_column_types(const m_call *call) {
    m_session *m = call->m;
    m_table *table = call->arguments[0].table;
    const m_culture *culture = NULL;
    int missing = M_MISSING_ERROR;
    m_vector entries = {0};
    M_CHECK(read_conversion_options(m, call->arguments[2], &culture, &missing));
    M_CHECK(table_read_entries(m, call->arguments[1], 2, 2, &entries));
    table_shape shape = table_shape_of(table);
    for (size_t i = 0; i < entries.count; i++) {
        const m_value *entry = entries.items[i].list->items.items;
        table_column *column = NULL;
        M_CHECK(find_target(m, table, entry[0], missing, &shape, &column));
        M_LET(type, m_expect(m, entry[1], M_TYPE));
        m_converter convert = m_converter_to(type.type);
        if (!convert) {
            return m_fail_with("Expression.Error", type, "We cannot convert a column to type %s.",
                               m_kind_title(type.type->kind));
        }
        if (column) {
            column->type = m_nullable_type(type);
            column->compute = column->source == TABLE_NO_SOURCE ? NULL : convert_cell;
            column->operand = m_pointer(M_COPY(conversion, convert, culture));
        }
    }
    return table_project(table, &shape);
}

static m_value replace_error(m_session *m, m_value replacement, m_value raw) {
    m_value cell = m_force(m, raw);
    return cell.kind == M_ERROR && !m_is_fatal(cell) ? replacement : cell;
}

// A column's type once it may hold `value` too.
static m_value widen_type(m_value type, m_value value) {
    if (value.kind == M_NULL) {
        return m_nullable_type(type);
    }
    return m_conforms(value, type.type) ? type : m_primitive_type(M_ANY, true);
}

static m_value replace_error_values(const m_call *call) {
    m_table *table = call->arguments[0].table;
    m_vector entries = {0};
    M_CHECK(table_read_entries(call->m, call->arguments[1], 2, 2, &entries));
    table_shape shape = table_shape_of(table);
    for (size_t i = 0; i < entries.count; i++) {
        const m_value *entry = entries.items[i].list->items.items;
        table_column *column = NULL;
        M_CHECK(find_target(call->m, table, entry[0], M_MISSING_ERROR, &shape, &column));
        M_LET(replacement, m_force(call->m, entry[1]));
        if (column) {
            column->compute = replace_error;
            column->operand = replacement;
            column->type = widen_type(column->type, replacement);
        }
    }
    return table_project(table, &shape);
}

typedef struct {
    m_value old_value; // This and the next may be functions of the row.
    m_value new_value;
    m_value replacer;
    size_t column;
} replacing;

static m_value replace_in_row(m_session *m, m_value operand, m_value row) {
    const replacing *self = (replacing *)operand.thunk;
    m_value old_value = self->old_value.kind == M_FUNCTION ? m_invoke(m, self->old_value, &row, 1)
                                                           : self->old_value;
    m_value new_value = self->new_value.kind == M_FUNCTION ? m_invoke(m, self->new_value, &row, 1)
                                                           : self->new_value;
    return M_INVOKE(m, self->replacer, row.record->values[self->column], old_value, new_value);
}

static m_value replaced_type(m_value type, m_value new_value, const m_builtin *replacer) {
    const char *name = replacer ? replacer->name : "";
    if (g_str_equal(name, "Replacer.ReplaceText")) {
        return m_primitive_type(M_TEXT, true);
    }
    return g_str_equal(name, "Replacer.ReplaceValue") ? widen_type(type, new_value)
                                                      : m_primitive_type(M_ANY, true);
}

static m_value replace_value(const m_call *call) {
    const m_value *arguments = call->arguments;
    table_selection searched = {0};
    M_CHECK(table_select(call->m, arguments[0].table, arguments[4], &searched));
    table_shape shape = table_shape_of(arguments[0].table);
    for (size_t i = 0; i < searched.count; i++) {
        table_column *column = &shape.columns[searched.indexes[i]];
        column->type = replaced_type(column->type, arguments[2], arguments[3].function->builtin);
        column->source = TABLE_NO_SOURCE;
        column->compute = replace_in_row;
        column->operand = m_pointer(
            M_COPY(replacing, arguments[1], arguments[2], arguments[3], searched.indexes[i]));
    }
    return table_project(arguments[0].table, &shape);
}

static m_value split_cell(m_session *m, m_value splitting, m_value raw) {
    return table_split(m, (table_splitting *)splitting.thunk, raw);
}

static m_value take_part(m_session *m, m_value index, m_value raw) {
    M_LET(parts, m_force(m, raw));
    return parts.record->values[index.integer];
}

// With neither names nor a count, the first row decides how many columns there are.
static m_value read_part_names(const m_call *call, size_t column, m_vector *names) {
    m_session *m = call->m;
    m_value given = call->arguments[3];
    size_t count = 1;
    if (given.kind == M_NULL) {
        M_LET(row, m_table_row(m, call->arguments[0].table, m_number(0)));
        if (row.kind == M_RECORD) {
            M_LET(parts,
                  m_expect(m, M_INVOKE(m, call->arguments[2], row.record->values[column]), M_LIST));
            M_CHECK(m_list_count(m, parts.list, &count));
        }
    } else if (given.kind == M_NUMBER) {
        M_CHECK(m_count_read(given, "columnNamesOrNumber", &count));
    } else {
        return table_read_names(m, given, names);
    }
    while (names->count < MIN(count, TABLE_MOST_COLUMNS + 1)) {
        m_vector_add(names,
                     m_text_join(call->arguments[1].text, m_printf(".%zu", names->count + 1).text));
    }
    return M_NULL_VALUE;
}

// Two projections, so that a cell is split once for all its parts.
static m_value split_column(const m_call *call) {
    const m_value *arguments = call->arguments;
    m_table *table = arguments[0].table;
    size_t index = 0;
    m_vector names = {0};
    M_CHECK(m_table_find_column(table, arguments[1].text, &index));
    M_CHECK(read_part_names(call, index, &names));
    table_splitting *splitting =
        M_COPY(table_splitting, arguments[2], m_names_of(names.items, names.count, NULL),
               arguments[4], M_EXTRA_IGNORE);
    M_CHECK(
        table_read_choice(arguments[5], M_EXTRA_IGNORE, "extraColumns", &splitting->extra_values));
    table_shape whole = table_shape_of(table);
    whole.columns[index].compute = split_cell;
    whole.columns[index].operand = m_pointer(splitting);
    M_LET(split, table_project(table, &whole));

    m_value type = widen_type(table_text_result_type(arguments[2]), arguments[4]);
    table_shape shape = {0};
    table_shape_keep(&shape, table, 0, index);
    for (size_t i = 0; i < names.count; i++) {
        bool is_list = splitting->extra_values == M_EXTRA_LIST && i + 1 == names.count;
        table_shape_add(&shape, (table_column){names.items[i],
                                               is_list ? m_primitive_type(M_ANY, true) : type,
                                               (int)index,
                                               take_part,
                                               {.integer = (int64_t)i}});
    }
    table_shape_keep(&shape, table, index + 1, table->names->count);
    return table_project(split.table, &shape);
}

typedef struct {
    table_selection sources;
    m_value combiner;
    const m_type *record_type; // For a record of the cells, in place of a combiner.
} combining;

static m_value combine_cells(m_session *m, m_value operand, m_value row) {
    const combining *self = (combining *)operand.thunk;
    m_value cells = table_cells(row.record, self->sources);
    if (!self->record_type) {
        return m_invoke(m, self->combiner, &cells, 1);
    }
    m_value record = m_record_of(self->record_type->names, cells.list->items.items);
    record.record->type = self->record_type;
    return record;
}

// The new column takes the place of the last of its sources.
static m_value replace_sources(m_table *table, const combining *plan, m_value name, m_value type) {
    table_column combined = {name, type, TABLE_NO_SOURCE, combine_cells, m_pointer(plan)};
    table_selection sources = plan->sources;
    table_shape shape = {0};
    for (size_t i = 0; i < table->names->count; i++) {
        if (!table_selects(sources, i)) {
            table_shape_add(&shape, table_kept(table, i));
        } else if (i == sources.indexes[sources.count - 1]) {
            table_shape_add(&shape, combined);
        }
    }
    if (sources.count == 0) {
        table_shape_add(&shape, combined);
    }
    return table_project(table, &shape);
}

static m_value combine_columns(const m_call *call) {
    const m_value *arguments = call->arguments;
    combining *plan = M_COPY(combining, .combiner = arguments[2]);
    M_CHECK(table_select(call->m, arguments[0].table, arguments[1], &plan->sources));
    m_value declared = table_result_type(arguments[2]);
    return replace_sources(arguments[0].table, plan, arguments[3],
                           declared.type->kind == M_ANY ? table_text_result_type(arguments[2])
                                                        : declared);
}

// The options are for whatever loads the table, which finds them in the type's metadata.
static m_value combine_columns_to_record(const m_call *call) {
    const m_value *arguments = call->arguments;
    combining *plan = M_NEW(combining, 1);
    M_CHECK(m_check_options(arguments[3], (const char *[]){"DisplayNameColumn", "TypeName", NULL}));
    M_CHECK(table_select(call->m, arguments[0].table, arguments[2], &plan->sources));
    M_LET(fields, M_CALL(call->m, "Table.SelectColumns", arguments[0], arguments[2]));
    plan->record_type = M_COPY(m_type, M_RECORD, .names = fields.table->names,
                               .members = fields.table->type->members);
    m_value type = m_type_value(plan->record_type);
    return replace_sources(
        arguments[0].table, plan, arguments[1],
        arguments[3].kind == M_NULL ? type : m_with_metadata(call->m, type, arguments[3]));
}

const m_builtin table_cell_builtins[] = {
    {"Table.TransformColumns",
     "(table as table, transformOperations as list, optional defaultTransformation as nullable "
     "function, optional missingField as nullable number) as table",
     transform_columns},
    {"Table.TransformColumnTypes",
     "(table as table, typeTransformations as list, optional culture as any) as table",
     transform_column_types},
    {"Table.ReplaceErrorValues", "(table as table, errorReplacement as list) as table",
     replace_error_values},
    {"Table.ReplaceValue",
     "(table as table, oldValue as any, newValue as any, replacer as function, columnsToSearch as "
     "list) as table",
     replace_value},
    {"Table.SplitColumn",
     "(table as table, sourceColumn as text, splitter as function, optional columnNamesOrNumber as "
     "any, optional default as any, optional extraColumns as any) as table",
     split_column},
    {"Table.CombineColumns",
     "(table as table, sourceColumns as list, combiner as function, column as text) as table",
     combine_columns},
    {"Table.CombineColumnsToRecord",
     "(table as table, newColumnName as text, sourceColumns as list, optional options as nullable "
     "record) as table",
     combine_columns_to_record},
    {NULL},
};
