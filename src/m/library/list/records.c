// Record functions.
#include "m/library/list/tables.h"
#include "m/library/table/table.h"

// A record in the making. Starts zeroed.
typedef struct {
    m_vector names;
    m_vector values;
} field_list;

static void add_field(field_list *fields, m_value name, m_value raw) {
    m_vector_add(&fields->names, name);
    m_vector_add(&fields->values, raw);
}

static m_value distinct_names(m_vector texts, const m_names **out) {
    const m_text *duplicate = NULL;
    *out = m_names_of(texts.items, texts.count, &duplicate);
    return duplicate ? m_fail("The field '%s' already exists in the record.", duplicate->bytes)
                     : M_NULL_VALUE;
}

static m_value finish(const field_list *fields) {
    const m_names *names = NULL;
    M_CHECK(distinct_names(fields->names, &names));
    return m_record_of(names, fields->values.items);
}

m_value m_names_list(const m_names *names) {
    m_vector texts = {M_NEW(m_value, names->count), names->count, names->count};
    for (size_t i = 0; i < names->count; i++) {
        texts.items[i] = m_name(names, i);
    }
    return m_list_of(texts);
}

m_value m_names_read(m_session *m, m_value given, const m_names **out) {
    m_vector texts = {0};
    M_CHECK(table_read_names(m, given, &texts));
    return distinct_names(texts, out);
}

static field_list fields_of(const m_record *record) {
    field_list fields = {.names = m_names_list(record->names).list->items};
    for (size_t i = 0; i < record->names->count; i++) {
        m_vector_add(&fields.values, record->values[i]);
    }
    return fields;
}

// Finds a field in the first argument, going by the MissingField in the third. Sets *index to -1
// if it is not there, and gives whether the result is to have it.
static m_value locate(const m_call *call, m_value name, int *index) {
    m_value record = call->arguments[0];
    int missing = M_MISSING_ERROR;
    M_CHECK(table_read_choice(call->arguments[2], M_MISSING_USE_NULL, "missingField", &missing));
    *index = m_names_find(record.record->names, name.text);
    if (*index < 0 && missing == M_MISSING_ERROR) {
        return m_field(call->m, record, name.text);
    }
    return m_logical(*index >= 0 || missing == M_MISSING_USE_NULL);
}

static m_value call_without_arguments(m_session *m, m_value function,
                                      G_GNUC_UNUSED m_value unused) {
    return m_invoke(m, function, NULL, 0);
}

static m_value record_add_field(const m_call *call) {
    field_list fields = fields_of(call->arguments[0].record);
    m_value value = call->arguments[2];
    if (call->arguments[3].kind == M_LOGICAL && call->arguments[3].logical) {
        M_CHECK(m_expect(call->m, value, M_FUNCTION));
        value = m_delay(call_without_arguments, value, M_NULL_VALUE);
    }
    add_field(&fields, call->arguments[1], value);
    return finish(&fields);
}

static m_value record_combine(const m_call *call) {
    m_index names = {0};
    m_vector values = {0};
    M_EACH (item, call->m, call->arguments[0].list) {
        M_CHECK(m_expect(call->m, item, M_RECORD));
        for (size_t i = 0, number = 0; i < item.record->names->count; i++) {
            if (!m_index_add(call->m, &names, m_name(item.record->names, i), &number).logical) {
                m_vector_add(&values, M_NULL_VALUE);
            }
            values.items[number] = item.record->values[i];
        }
    }
    return m_record_of(m_names_of(names.keys.items, names.keys.count, NULL), values.items);
}

static m_value record_field(const m_call *call) {
    return m_field(call->m, call->arguments[0], call->arguments[1].text);
}

static m_value record_field_or_default(const m_call *call) {
    m_value record = call->arguments[0];
    int index =
        record.kind == M_NULL ? -1 : m_names_find(record.record->names, call->arguments[1].text);
    return index < 0 ? call->arguments[2] : record.record->values[index];
}

static m_value record_field_count(const m_call *call) {
    return m_number((double)call->arguments[0].record->names->count);
}

static m_value record_field_names(const m_call *call) {
    return m_names_list(call->arguments[0].record->names);
}

static m_value record_field_values(const m_call *call) {
    const m_record *record = call->arguments[0].record;
    return m_list_of((m_vector){record->values, record->names->count, record->names->count});
}

static m_value record_from_list(const m_call *call) {
    m_value given = call->arguments[1];
    const m_type *type = given.kind == M_TYPE && given.type->kind == M_RECORD ? given.type : NULL;
    const m_names *names = type && type->names ? type->names : m_names_of(NULL, 0, NULL);
    M_CHECK(type ? given : m_expect(call->m, given, M_LIST));
    M_CHECK(type ? given : m_names_read(call->m, given, &names));
    m_vector values = {0};
    M_CHECK(m_list_items(call->m, call->arguments[0].list, &values));
    if (values.count != names->count) {
        return m_fail("The number of values, %zu, differs from the number of fields, %zu.",
                      values.count, names->count);
    }
    m_value record = m_record_of(names, values.items);
    record.record->type = type;
    return record;
}

static m_value record_has_fields(const m_call *call) {
    m_vector names = {0};
    M_CHECK(table_read_names(call->m, call->arguments[1], &names));
    for (size_t i = 0; i < names.count; i++) {
        if (m_names_find(call->arguments[0].record->names, names.items[i].text) < 0) {
            return m_logical(false);
        }
    }
    return m_logical(true);
}

static m_value record_select_fields(const m_call *call) {
    m_vector names = {0};
    field_list fields = {0};
    M_CHECK(table_read_names(call->m, call->arguments[1], &names));
    for (size_t i = 0; i < names.count; i++) {
        int index = 0;
        M_LET(is_wanted, locate(call, names.items[i], &index));
        if (is_wanted.logical) {
            add_field(&fields, names.items[i],
                      index < 0 ? M_NULL_VALUE : call->arguments[0].record->values[index]);
        }
    }
    return finish(&fields);
}

static m_value record_remove_fields(const m_call *call) {
    const m_record *record = call->arguments[0].record;
    m_vector texts = {0};
    M_CHECK(table_read_names(call->m, call->arguments[1], &texts));
    for (size_t i = 0; i < texts.count; i++) {
        M_CHECK(locate(call, texts.items[i], &(int){0}));
    }
    const m_names *removed = m_names_of(texts.items, texts.count, NULL);
    field_list fields = {0};
    for (size_t i = 0; i < record->names->count; i++) {
        if (m_names_find(removed, record->names->texts[i]) < 0) {
            add_field(&fields, m_name(record->names, i), record->values[i]);
        }
    }
    return finish(&fields);
}

// The fields that are named change places among themselves. New ones bring places at the end.
static m_value record_reorder_fields(const m_call *call) {
    M_LET(moved, record_select_fields(call));
    const m_record *whole = m_record_merge(call->arguments[0].record, moved.record).record;
    field_list fields = fields_of(whole);
    for (size_t i = 0, next = 0; i < whole->names->count; i++) {
        if (m_names_find(moved.record->names, whole->names->texts[i]) >= 0) {
            fields.names.items[i] = m_name(moved.record->names, next);
            fields.values.items[i] = moved.record->values[next++];
        }
    }
    return finish(&fields);
}

// The variant is the kind of each pair's second item: a new name, or a function.
static m_value record_change_fields(const m_call *call) {
    const m_record *record = call->arguments[0].record;
    field_list fields = fields_of(record);
    m_vector pairs = {0};
    m_index changed = {0};
    M_CHECK(table_read_entries(call->m, call->arguments[1], 2, 2, &pairs));
    for (size_t i = 0; i < pairs.count; i++) {
        M_LET(name, m_expect(call->m, pairs.items[i].list->items.items[0], M_TEXT));
        M_LET(change,
              m_expect(call->m, pairs.items[i].list->items.items[1], (m_kind)call->variant));
        if (m_index_add(call->m, &changed, name, &(size_t){0}).logical) {
            return m_fail_with("Expression.Error", name, "The field '%s' is named more than once.",
                               name.text->bytes);
        }
        int index = 0;
        M_LET(is_wanted, locate(call, name, &index));
        if (is_wanted.logical && index < 0) {
            index = (int)fields.names.count;
            add_field(&fields, name, M_NULL_VALUE);
        }
        if (index >= 0 && change.kind == M_TEXT) {
            fields.names.items[index] = change;
        } else if (index >= 0) {
            fields.values.items[index] = m_delay_call(change, fields.values.items[index]);
        }
    }
    return finish(&fields);
}

#define MISSING "optional missingField as nullable number) as record"

const m_builtin m_record_builtins[] = {
    {"Record.AddField",
     "(record as record, fieldName as text, value as any, optional delayed as nullable logical) as "
     "record",
     record_add_field},
    {"Record.Combine", "(records as list) as record", record_combine},
    {"Record.Field", "(record as record, field as text) as any", record_field},
    {"Record.FieldCount", "(record as record) as number", record_field_count},
    {"Record.FieldNames", "(record as record) as list", record_field_names},
    {"Record.FieldOrDefault",
     "(record as nullable record, field as text, optional defaultValue as any) as any",
     record_field_or_default},
    {"Record.FieldValues", "(record as record) as list", record_field_values},
    {"Record.FromList", "(list as list, fields as any) as record", record_from_list},
    {"Record.FromTable", "(table as table) as record",
     .definition = "Record.FromList(table[Value], table[Name])"},
    {"Record.HasFields", "(record as record, fields as any) as logical", record_has_fields},
    {"Record.RemoveFields", "(record as record, fields as any, " MISSING, record_remove_fields},
    {"Record.RenameFields", "(record as record, renames as list, " MISSING, record_change_fields,
     .variant = M_TEXT},
    {"Record.ReorderFields", "(record as record, fieldOrder as list, " MISSING,
     record_reorder_fields},
    {"Record.SelectFields", "(record as record, fields as any, " MISSING, record_select_fields},
    {"Record.ToList", "(record as record) as list", record_field_values},
    {"Record.ToTable", "(record as record) as table",
     .definition = "Table.FromColumns({Record.FieldNames(record), Record.FieldValues(record)}, "
                   "type table [Name = text, Value = any])"},
    {"Record.TransformFields", "(record as record, transformOperations as list, " MISSING,
     record_change_fields, .variant = M_FUNCTION},
    {NULL},
};
