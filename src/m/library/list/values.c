// Value functions: comparing, metadata, and ascribing types.
#include "m/library/list/tables.h"
#include "m/library/number/number.h"
#include "m/library/table/table.h"

#include <math.h>

// Gives whether the two values are numbers that are to be compared as decimals.
static m_value are_decimals(const m_value *arguments) {
    bool is_decimal = false;
    M_CHECK(m_read_precision(arguments[2], &is_decimal));
    for (size_t i = 0; i < 2; i++) {
        is_decimal &= arguments[i].kind == M_NUMBER && isfinite(m_real(arguments[i]));
    }
    return m_logical(is_decimal);
}

static m_value as_double(m_value value) {
    return value.kind == M_NUMBER ? m_number(m_real(value)) : value;
}

static m_value value_compare(const m_call *call) {
    const m_value *given = call->arguments;
    M_LET(is_decimal, are_decimals(given));
    int order = is_decimal.logical ? m_compare_decimal(given[0], given[1]) : 0;
    M_CHECK(is_decimal.logical
                ? M_NULL_VALUE
                : m_compare(call->m, as_double(given[0]), as_double(given[1]), &order));
    return m_number(order);
}

// The variant says whether a null gives null.
static m_value value_equals(const m_call *call) {
    const m_value *given = call->arguments;
    M_LET(is_decimal, are_decimals(given));
    if (call->variant && (given[0].kind == M_NULL || given[1].kind == M_NULL)) {
        return M_NULL_VALUE;
    }
    return is_decimal.logical ? m_logical(m_compare_decimal(given[0], given[1]) == 0)
                              : m_equals(call->m, given[0], given[1]);
}

static m_value value_is(const m_call *call) {
    return m_logical(m_conforms(call->arguments[0], call->arguments[1].type));
}

static m_value value_as(const m_call *call) {
    return value_is(call).logical
               ? call->arguments[0]
               : m_fail_conversion(call->arguments[0], call->arguments[1].type->kind);
}

static m_value value_type(const m_call *call) {
    m_value value = call->arguments[0];
    m_value ascribed = m_ascribed_type(call->m, value);
    return ascribed.kind == M_TYPE && ascribed.type->kind == value.kind ? ascribed
                                                                        : m_type_of(value);
}

static m_value value_metadata(const m_call *call) {
    return m_metadata(call->m, call->arguments[0]);
}

static m_value value_replace_metadata(const m_call *call) {
    M_LET(metadata, m_expect(call->m, call->arguments[1], M_RECORD));
    return m_with_metadata(call->m, call->arguments[0], metadata);
}

static size_t count_required(const m_type *type) {
    size_t count = 0;
    for (size_t i = 0; i < type->names->count; i++) {
        count += !(type->optional && type->optional[i]);
    }
    return count;
}

// A type may rename a value's fields, columns or parameters, but not change their number.
static m_value check_shape(m_value value, const m_type *type) {
    const m_names *names = value.kind == M_RECORD  ? value.record->names
                           : value.kind == M_TABLE ? value.table->names
                                                   : value.function->type->names;
    if (!type->names || type->is_open) {
        return m_fail("We cannot ascribe an abstract type to a value of type %s.",
                      m_kind_title(value.kind));
    }
    size_t required = value.kind == M_FUNCTION ? value.function->fewest : names->count;
    if (type->names->count != names->count || count_required(type) != required) {
        return m_fail("The %s of the type do not match those of the value in number.",
                      value.kind == M_FUNCTION ? "parameters"
                      : value.kind == M_TABLE  ? "columns"
                                               : "fields");
    }
    return M_NULL_VALUE;
}

static m_value retyped(m_value value, const m_type *type) {
    if (value.kind == M_LIST) {
        value = m_list_slice(value.list, 0, SIZE_MAX);
        value.list->type = type;
    } else if (value.kind >= M_RECORD && value.kind <= M_FUNCTION) {
        M_CHECK(check_shape(value, type));
    }
    if (value.kind == M_RECORD) {
        value.record = M_COPY(m_record, type->names, value.record->values, type);
    } else if (value.kind == M_FUNCTION) {
        m_function *function = m_duplicate(value.function, sizeof *function);
        function->type = type;
        value.function = function;
    }
    return value.kind == M_TABLE ? table_retyped(value.table, type) : value;
}

static m_value value_replace_type(const m_call *call) {
    m_value value = call->arguments[0];
    m_value type = call->arguments[1];
    if (value.kind == M_NULL && type.type->nullable) {
        return value;
    }
    if (value.kind != type.type->kind) {
        return m_conforms(value, type.type)
                   ? m_fail("We cannot ascribe an abstract type to a value of type %s.",
                            m_kind_title(value.kind))
                   : m_fail_conversion(value, type.type->kind);
    }
    M_CHECK(type = M_CALL(call->m, "Type.NonNullable", type));
    M_LET(result, retyped(value, type.type));
    result.metadata = value.metadata;
    bool is_held = m_type_of(result).type == type.type && !type.metadata;
    return m_with_ascribed_type(call->m, result, is_held ? M_NULL_VALUE : type);
}

// For what shows the inner workings of the service's own engine.
static m_value fail_unsupported(const m_call *call) {
    return m_fail_fatally(WEFT_UNSUPPORTED, "weft does not support %s.", call->builtin->name);
}

#define TWO_VALUES "(value1 as any, value2 as any, optional precision as nullable number)"

const m_builtin m_value_builtins[] = {
    {"Value.Alternates", "(alternates as list) as any", .definition = "alternates{0}"},
    {"Value.As", "(value as any, #\"type\" as type) as any", value_as},
    {"Value.Compare", TWO_VALUES " as number", value_compare},
    {"Value.Equals", TWO_VALUES " as logical", value_equals},
    {"Value.Is", "(value as any, #\"type\" as type) as logical", value_is},
    {"Value.Metadata", "(value as any) as any", value_metadata},
    {"Value.NullableEquals", TWO_VALUES " as nullable logical", value_equals, .variant = true},
    {"Value.Optimize", "(value as any) as any", .definition = "value"},
    {"Value.RemoveMetadata", "(value as any, optional metaValue as any) as any",
     .definition = "Value.ReplaceMetadata(value, if metaValue = null then [] else "
                   "Record.RemoveFields(Value.Metadata(value), metaValue, MissingField.Ignore))"},
    {"Value.ReplaceMetadata", "(value as any, metaValue as any) as any", value_replace_metadata},
    {"Value.ReplaceType", "(value as any, #\"type\" as type) as any", value_replace_type},
    {"Value.Type", "(value as any) as type", value_type},
    {"Embedded.Value", "(value as any, path as text) as any", fail_unsupported},
    {"Module.Versions", "() as record", fail_unsupported},
    {"Value.Expression", "(value as any) as nullable record", fail_unsupported},
    {"Value.Firewall", "(key as text) as any", fail_unsupported},
    {"Value.Lineage", "(value as any) as any", fail_unsupported},
    {"Value.Traits", "(value as any) as table", fail_unsupported},
    {"Value.VersionIdentity", "(value as any) as any", fail_unsupported},
    {"Value.Versions", "(value as any) as table", fail_unsupported},
    {"Value.ViewError", "(errorRecord as record) as record", fail_unsupported},
    {"Value.ViewFunction", "(function as function) as function", fail_unsupported},
    {NULL},
};
