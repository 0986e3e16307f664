// Types: the primitive ones, type expressions, and the type of a value.
#include "m/syntax.h"

#define PRIMITIVE(kind, name, title) [kind] = {name, title, {{kind}, {kind, true}}}

static const struct {
    const char *name;
    const char *title;
    m_type types[2]; // Without null, and with.
} primitives[] = {
    PRIMITIVE(M_NULL, "null", "Null"),
    PRIMITIVE(M_LOGICAL, "logical", "Logical"),
    PRIMITIVE(M_NUMBER, "number", "Number"),
    PRIMITIVE(M_TIME, "time", "Time"),
    PRIMITIVE(M_DATE, "date", "Date"),
    PRIMITIVE(M_DATETIME, "datetime", "DateTime"),
    PRIMITIVE(M_DATETIMEZONE, "datetimezone", "DateTimeZone"),
    PRIMITIVE(M_DURATION, "duration", "Duration"),
    PRIMITIVE(M_TEXT, "text", "Text"),
    PRIMITIVE(M_BINARY, "binary", "Binary"),
    PRIMITIVE(M_LIST, "list", "List"),
    PRIMITIVE(M_RECORD, "record", "Record"),
    PRIMITIVE(M_TABLE, "table", "Table"),
    PRIMITIVE(M_FUNCTION, "function", "Function"),
    PRIMITIVE(M_TYPE, "type", "Type"),
    PRIMITIVE(M_ANY, "any", "Any"),
    PRIMITIVE(M_ANY_NON_NULL, "anynonnull", "AnyNonNull"),
    PRIMITIVE(M_NONE, "none", "None"),
    PRIMITIVE(M_ACTION, "action", "Action"),
};

const char *m_kind_name(m_kind kind) {
    return kind < ARRAY_LENGTH(primitives) ? primitives[kind].name : "error";
}

const char *m_kind_title(m_kind kind) {
    return kind < ARRAY_LENGTH(primitives) ? primitives[kind].title : "Error";
}

m_value m_primitive_type(m_kind kind, bool nullable) {
    kind = nullable && kind == M_ANY_NON_NULL ? M_ANY : nullable && kind == M_NONE ? M_NULL : kind;
    return m_type_value(&primitives[kind].types[nullable || kind == M_ANY || kind == M_NULL]);
}

m_value m_nullable_type(m_value type) {
    if (type.type->nullable) {
        return type;
    }
    if (type.type == primitives[type.type->kind].types) {
        type.type = m_primitive_type(type.type->kind, true).type;
        return type;
    }
    m_type *nullable = m_duplicate(type.type, sizeof *nullable);
    nullable->nullable = true;
    type.type = nullable;
    return type;
}

static const m_value *all_any(size_t count) {
    m_value *members = M_NEW(m_value, count);
    for (size_t i = 0; i < count; i++) {
        members[i] = m_primitive_type(M_ANY, true);
    }
    return members;
}

const m_type *m_table_type(const m_names *names, const m_value *members) {
    return M_COPY(m_type, M_TABLE, .names = names,
                  .members = members ? members : all_any(names->count));
}

m_value m_type_of(m_value value) {
    if (value.kind == M_TABLE || value.kind == M_FUNCTION) {
        return m_type_value(value.kind == M_TABLE ? value.table->type : value.function->type);
    }
    if (value.kind == M_RECORD) {
        const m_record *record = value.record;
        return m_type_value(record->type ? record->type
                                         : M_COPY(m_type, M_RECORD, .names = record->names,
                                                  .members = all_any(record->names->count)));
    }
    return value.kind == M_LIST && value.list->type ? m_type_value(value.list->type)
                                                    : m_primitive_type(value.kind, false);
}

bool m_conforms(m_value value, const m_type *type) {
    if (value.kind == M_NULL) {
        return type->nullable;
    }
    return type->kind == value.kind || type->kind == M_ANY || type->kind == M_ANY_NON_NULL;
}

m_value m_evaluate_type(m_session *m, const m_node *node, m_frame *frame) {
    m_value *parts = M_NEW(m_value, node->count);
    for (size_t i = 0; i < node->count; i++) {
        M_CHECK(parts[i] = m_expect(m, m_evaluate(m, node->children[i], frame), M_TYPE));
    }
    m_type type = {.names = node->names, .members = parts, .optional = node->optional};
    switch (node->kind) {
    case NODE_NULLABLE_TYPE:
        return m_nullable_type(parts[0]);
    case NODE_LIST_TYPE:
        type = (m_type){M_LIST, .item = parts[0]};
        break;
    case NODE_RECORD_TYPE:
        type.kind = M_RECORD;
        type.is_open = node->flag;
        break;
    case NODE_TABLE_TYPE:
        if (parts[0].type->kind != M_RECORD || !parts[0].type->names || parts[0].type->is_open) {
            return m_fail("The type of a table's rows must be a closed record type.");
        }
        type = (m_type){M_TABLE, .names = parts[0].type->names, .members = parts[0].type->members,
                        .optional = parts[0].type->optional};
        break;
    default:
        type.kind = M_FUNCTION;
        type.item = parts[node->count - 1];
    }
    return m_type_value(m_duplicate(&type, sizeof type));
}
