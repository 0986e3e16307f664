// Type functions: taking types apart, and putting them together.
#include "m/library/list/tables.h"
#include "m/library/table/table.h"

#define FACETS                                                                                     \
    "NumericPrecisionBase", "NumericPrecision", "NumericScale", "DateTimePrecision", "MaxLength",  \
        "IsVariableLength", "NativeTypeName", "NativeDefaultExpression", "NativeExpression"

// The first argument's type, which must be of `kind`. `record` is read as `[...]`, and so on.
static m_value read_type(const m_call *call, m_kind kind, m_type **out) {
    m_value given = call->arguments[0];
    *out = m_type_copy(given.type);
    if (!given.type->names) {
        (*out)->names = m_names_of(NULL, 0, NULL);
        (*out)->is_open = kind == M_RECORD;
    }
    return given.type->kind == kind
               ? M_NULL_VALUE
               : m_fail_with("Expression.Error", given,
                             "We cannot convert a value of type Type to type %sType.",
                             m_kind_title(kind));
}

static bool is_optional(const m_type *type, size_t index) {
    return type->optional && type->optional[index];
}

static m_value type_is(const m_call *call) {
    const m_type *narrow = call->arguments[0].type;
    const m_type *wide = call->arguments[1].type;
    bool has_only_null = narrow->kind == M_NULL || narrow->kind == M_NONE;
    bool kind_fits = has_only_null || narrow->kind == wide->kind || wide->kind == M_ANY ||
                     wide->kind == M_ANY_NON_NULL;
    bool claim_fits = !wide->claim || has_only_null || g_strcmp0(narrow->claim, wide->claim) == 0;
    return m_logical(kind_fits && claim_fits && (wide->nullable || !narrow->nullable));
}

static m_value type_is_nullable(const m_call *call) {
    return m_logical(call->arguments[0].type->nullable);
}

static m_value without_null(m_value given) {
    m_kind kind = given.type->kind;
    if (given.type->nullable && given.type == m_primitive_type(kind, true).type) {
        given.type = m_primitive_type(kind == M_ANY    ? M_ANY_NON_NULL
                                      : kind == M_NULL ? M_NONE
                                                       : kind,
                                      false)
                         .type;
    } else if (given.type->nullable) {
        m_type *type = m_type_copy(given.type);
        type->nullable = false;
        given.type = type;
    }
    return given;
}

static m_value type_non_nullable(const m_call *call) {
    return without_null(call->arguments[0]);
}

static m_value type_union(const m_call *call) {
    m_value united = m_primitive_type(M_NONE, false);
    bool nullable = false;
    M_EACH (given, call->m, call->arguments[0].list) {
        M_CHECK(m_expect(call->m, given, M_TYPE));
        nullable |= given.type->nullable;
        m_value type = without_null(given);
        if (united.type->kind == M_NONE) {
            united = type;
        } else if (type.type->kind != M_NONE && !m_equals(call->m, united, type).logical) {
            united = m_primitive_type(
                united.type->kind == type.type->kind ? type.type->kind : M_ANY_NON_NULL, false);
        }
    }
    return nullable ? m_nullable_type(united) : united;
}

// Of a list's items or a function's result: the variant is the kind.
static m_value type_item(const m_call *call) {
    m_type *type = NULL;
    M_CHECK(read_type(call, (m_kind)call->variant, &type));
    return type->item.kind == M_TYPE ? type->item : m_primitive_type(M_ANY, true);
}

static m_value type_is_open_record(const m_call *call) {
    m_type *type = NULL;
    M_CHECK(read_type(call, M_RECORD, &type));
    return m_logical(type->is_open);
}

static m_value type_set_open(const m_call *call) {
    m_type *type = NULL;
    M_CHECK(read_type(call, M_RECORD, &type));
    type->is_open = call->variant;
    return m_type_value(type);
}

static m_value type_record_fields(const m_call *call) {
    m_type *type = NULL;
    M_CHECK(read_type(call, M_RECORD, &type));
    const m_names *names = M_NAMES("Type", "Optional");
    m_value *fields = M_NEW(m_value, type->names->count);
    for (size_t i = 0; i < type->names->count; i++) {
        fields[i] = M_RECORD_OF(names, type->members[i], m_logical(is_optional(type, i)));
    }
    return m_record_of(type->names, fields);
}

static m_value expect_field(m_session *m, m_value record, const char *name, m_kind kind) {
    M_CHECK(m_expect(m, record, M_RECORD));
    return m_expect(m, m_field(m, record, m_string(name).text), kind);
}

static m_value type_for_record(const m_call *call) {
    const m_record *fields = call->arguments[0].record;
    m_value *members = M_NEW(m_value, fields->names->count);
    bool *optional = M_NEW(bool, fields->names->count);
    for (size_t i = 0; i < fields->names->count; i++) {
        M_LET(field, m_force(call->m, fields->values[i]));
        M_CHECK(members[i] = expect_field(call->m, field, "Type", M_TYPE));
        M_LET(may_lack, expect_field(call->m, field, "Optional", M_LOGICAL));
        optional[i] = may_lack.logical;
    }
    return m_type_value(M_COPY(m_type, M_RECORD, .names = fields->names, .members = members,
                               .optional = optional, .is_open = call->arguments[1].logical));
}

static m_value type_for_function(const m_call *call) {
    M_LET(result, expect_field(call->m, call->arguments[0], "ReturnType", M_TYPE));
    M_LET(parameters, expect_field(call->m, call->arguments[0], "Parameters", M_RECORD));
    const m_names *names = parameters.record->names;
    int64_t required = 0;
    M_CHECK(m_whole(call->arguments[1], 0, (int64_t)names->count, &required));
    m_value *members = M_NEW(m_value, names->count);
    bool *optional = M_NEW(bool, names->count);
    for (size_t i = 0; i < names->count; i++) {
        M_CHECK(members[i] = m_expect(call->m, parameters.record->values[i], M_TYPE));
        optional[i] = i >= (size_t)required;
    }
    return m_type_value(M_COPY(m_type, M_FUNCTION, .item = result, .names = names,
                               .members = members, .optional = optional));
}

static m_value type_function_parameters(const m_call *call) {
    m_type *type = NULL;
    M_CHECK(read_type(call, M_FUNCTION, &type));
    m_value *parameters = M_NEW(m_value, type->names->count);
    for (size_t i = 0; i < type->names->count; i++) {
        parameters[i] = is_optional(type, i) ? m_nullable_type(type->members[i]) : type->members[i];
    }
    return m_record_of(type->names, parameters);
}

static m_value type_function_required_parameters(const m_call *call) {
    m_type *type = NULL;
    M_CHECK(read_type(call, M_FUNCTION, &type));
    return m_number((double)m_function_new(type)->fewest);
}

static m_value type_table_row(const m_call *call) {
    m_type *type = NULL;
    M_CHECK(read_type(call, M_TABLE, &type));
    return m_type_value(M_COPY(m_type, M_RECORD, .names = type->names, .members = type->members,
                               .optional = type->optional,
                               .is_open = !call->arguments[0].type->names));
}

static m_value find_column(const m_type *type, const m_text *name, size_t *index) {
    return m_table_find_column(&(m_table){type, type->names}, name, index);
}

static m_value type_table_column(const m_call *call) {
    m_type *type = NULL;
    size_t index = 0;
    M_CHECK(read_type(call, M_TABLE, &type));
    M_CHECK(find_column(type, call->arguments[1].text, &index));
    return type->members[index];
}

static m_value read_columns(m_session *m, const m_type *type, m_value list, const m_names **out) {
    M_CHECK(m_names_read(m, list, out));
    for (size_t i = 0; i < (*out)->count; i++) {
        M_CHECK(find_column(type, (*out)->texts[i], &(size_t){0}));
    }
    return M_NULL_VALUE;
}

static m_value type_table_keys(const m_call *call) {
    m_type *type = NULL;
    m_vector keys = {0};
    M_CHECK(read_type(call, M_TABLE, &type));
    for (const m_key *key = type->keys; keys.count < type->key_count; key++) {
        m_vector_add(&keys, M_RECORD_OF(M_NAMES("Columns", "Primary"), m_names_list(key->columns),
                                        m_logical(key->is_primary)));
    }
    return m_list_of(keys);
}

static m_value type_replace_table_keys(const m_call *call) {
    m_type *type = NULL;
    m_vector given = {0};
    M_CHECK(read_type(call, M_TABLE, &type));
    M_CHECK(m_list_values(call->m, call->arguments[1].list, &given));
    m_key *keys = M_NEW(m_key, given.count);
    for (size_t i = 0, primaries = 0; i < given.count; i++) {
        M_LET(columns, expect_field(call->m, given.items[i], "Columns", M_LIST));
        M_LET(primary, expect_field(call->m, given.items[i], "Primary", M_LOGICAL));
        M_CHECK(read_columns(call->m, type, columns, &keys[i].columns));
        keys[i].is_primary = primary.logical;
        if ((primaries += primary.logical) > 1) {
            return m_fail("A table can have only one primary key.");
        }
    }
    type->keys = keys;
    type->key_count = given.count;
    return m_with_metadata(call->m, m_type_value(type), m_metadata(call->m, call->arguments[0]));
}

static m_value type_table_partition_key(const m_call *call) {
    m_type *type = NULL;
    M_CHECK(read_type(call, M_TABLE, &type));
    return type->partition_key ? m_names_list(type->partition_key) : M_NULL_VALUE;
}

static m_value type_replace_table_partition_key(const m_call *call) {
    m_type *type = NULL;
    M_CHECK(read_type(call, M_TABLE, &type));
    type->partition_key = NULL;
    M_CHECK(call->arguments[1].kind == M_NULL
                ? M_NULL_VALUE
                : read_columns(call->m, type, call->arguments[1], &type->partition_key));
    return m_type_value(type);
}

static m_value facets_of(const m_type *type) {
    const m_names *names = M_NAMES(FACETS);
    m_value blank = m_record_of(names, M_NEW(m_value, names->count));
    return type->facets.kind == M_RECORD ? m_record_merge(blank.record, type->facets.record)
                                         : blank;
}

static m_value type_facets(const m_call *call) {
    return facets_of(call->arguments[0].type);
}

static m_value type_replace_facets(const m_call *call) {
    M_CHECK(m_check_options(call->arguments[1], (const char *[]){FACETS, NULL}));
    m_type *type = m_type_copy(call->arguments[0].type);
    type->facets = call->arguments[1];
    return m_type_value(type);
}

static m_value type_table_schema(const m_call *call) {
    m_session *m = call->m;
    m_type *type = NULL;
    M_CHECK(read_type(call, M_TABLE, &type));
    const m_names *names = M_NAMES("Name", "Position", "TypeName", "Kind", "IsNullable", FACETS,
                                   "Description", "IsWritable", "FieldCaption");
    m_vector rows = {0};
    for (size_t i = 0; i < type->names->count; i++) {
        const m_type *column = type->members[i].type;
        m_value metadata = m_metadata(m, type->members[i]);
        m_value row = table_row_from_record(m, names, facets_of(column), true);
        m_value *cells = row.record->values;
        cells[0] = m_name(type->names, i);
        cells[1] = m_number((double)i);
        cells[2] =
            column->claim
                ? m_string(column->claim)
                : m_printf("%s.Type",
                           m_kind_title(column->kind == M_ANY_NON_NULL ? M_ANY : column->kind));
        cells[3] = m_string(m_kind_name(column->kind == M_ANY_NON_NULL ? M_ANY : column->kind));
        cells[4] = m_logical(column->nullable);
        cells[names->count - 3] = m_option(m, metadata, "Documentation.FieldDescription");
        cells[names->count - 2] = m_option(m, metadata, "Documentation.IsWritable");
        cells[names->count - 1] = m_option(m, metadata, "Documentation.FieldCaption");
        m_vector_add(&rows, row);
    }
    return m_table_held(m_table_type(names, NULL), rows);
}

#define TYPE "#\"type\" as type"

const m_builtin m_type_builtins[] = {
    {"Type.AddTableKey", "(table as type, columns as list, isPrimary as logical) as type",
     .definition = "Type.ReplaceTableKeys(table, Type.TableKeys(table) & {[Columns = columns, "
                   "Primary = isPrimary]})"},
    {"Type.ClosedRecord", "(" TYPE ") as type", type_set_open, .variant = false},
    {"Type.Facets", "(" TYPE ") as record", type_facets},
    {"Type.ForFunction", "(signature as record, min as number) as type", type_for_function},
    {"Type.ForRecord", "(fields as record, open as logical) as type", type_for_record},
    {"Type.FunctionParameters", "(" TYPE ") as record", type_function_parameters},
    {"Type.FunctionRequiredParameters", "(" TYPE ") as number", type_function_required_parameters},
    {"Type.FunctionReturn", "(" TYPE ") as type", type_item, .variant = M_FUNCTION},
    {"Type.Is", "(type1 as type, type2 as type) as logical", type_is},
    {"Type.IsNullable", "(" TYPE ") as logical", type_is_nullable},
    {"Type.IsOpenRecord", "(" TYPE ") as logical", type_is_open_record},
    {"Type.ListItem", "(" TYPE ") as type", type_item, .variant = M_LIST},
    {"Type.NonNullable", "(" TYPE ") as type", type_non_nullable},
    {"Type.OpenRecord", "(" TYPE ") as type", type_set_open, .variant = true},
    {"Type.RecordFields", "(" TYPE ") as record", type_record_fields},
    {"Type.ReplaceFacets", "(" TYPE ", facets as record) as type", type_replace_facets},
    {"Type.ReplaceTableKeys", "(tableType as type, keys as list) as type", type_replace_table_keys},
    {"Type.ReplaceTablePartitionKey", "(tableType as type, partitionKey as nullable list) as type",
     type_replace_table_partition_key},
    {"Type.TableColumn", "(tableType as type, column as text) as type", type_table_column},
    {"Type.TableKeys", "(tableType as type) as list", type_table_keys},
    {"Type.TablePartitionKey", "(tableType as type) as nullable list", type_table_partition_key},
    {"Type.TableRow", "(table as type) as type", type_table_row},
    {"Type.TableSchema", "(tableType as type) as table", type_table_schema},
    {"Type.Union", "(types as list) as type", type_union},
    {NULL},
};
