// Making types, and finding the one that two have in common.
#include "dataflow/expression/internal.h"

#define PLAIN(of) [of] = {.name = "", .kind = (of), .nullable = true}

const data_field *expression_type(type_kind kind) {
    static const data_field types[] = {
        PLAIN(TYPE_NULL),   PLAIN(TYPE_BOOLEAN),   PLAIN(TYPE_INT8),          PLAIN(TYPE_INT16),
        PLAIN(TYPE_INT32),  PLAIN(TYPE_INT64),     PLAIN(TYPE_FLOAT),         PLAIN(TYPE_DOUBLE),
        PLAIN(TYPE_STRING), PLAIN(TYPE_BINARY),    PLAIN(TYPE_DATE),          PLAIN(TYPE_TIME),
        PLAIN(TYPE_STRUCT), PLAIN(TYPE_TIMESTAMP), PLAIN(TYPE_TIMESTAMP_NTZ),
    };
    return &types[kind];
}

// Parts are shared, so that a type costs no more than its top.
static data_field *new_type(data_plan *plan, type_kind kind, const char *const *names,
                            const data_field *const *parts, size_t count) {
    data_field *type = ARENA_NEW(&plan->memory, data_field, 1 + count);
    *type = (data_field){.name = "", .kind = kind, .nullable = true, .child_count = count};
    type->children = ARENA_NEW(&plan->memory, data_field *, count);
    for (size_t i = 0; i < count; i++) {
        data_field *part = type->children[i] = &type[1 + i];
        *part = *parts[i];
        part->name = (char *)plan_text(plan, names[i]);
        part->nullable = kind != TYPE_MAP || i > 0;
        part->physical_name = NULL;
        part->field_id = 0;
    }
    return type;
}

const data_field *datum_type_decimal(data_plan *plan, int precision, int scale) {
    data_field *type = new_type(plan, TYPE_DECIMAL, NULL, NULL, 0);
    type->precision = MIN(precision, DECIMAL_LARGEST_PRECISION);
    type->scale = MIN(scale, DECIMAL_LARGEST_PRECISION);
    return type;
}

const data_field *datum_type_as_decimal(data_plan *plan, const data_field *type) {
    static const int digits[] = {
        [TYPE_INT8] = 3, [TYPE_INT16] = 5, [TYPE_INT32] = 10, [TYPE_INT64] = 20};
    return kind_is_integral(type->kind) ? datum_type_decimal(plan, digits[type->kind], 0) : type;
}

const data_field *datum_type_beside(data_plan *plan, compiled value, const data_field *other) {
    const datum *constant = constant_value(plan, value);
    if (!constant || !kind_is_integral(value->type->kind) || other->kind != TYPE_DECIMAL) {
        return value->type;
    }
    char digits[sizeof "-9223372036854775808"];
    int length = (int)(number_print_integer(digits, constant->integer) - digits);
    return datum_type_decimal(plan, length - (constant->integer < 0), 0);
}

const data_field *datum_type_list(data_plan *plan, const data_field *item) {
    return new_type(plan, TYPE_LIST, (const char *[]){"element"}, &item, 1);
}

const data_field *datum_type_map(data_plan *plan, const data_field *key, const data_field *value) {
    return new_type(plan, TYPE_MAP, (const char *[]){"key", "value"},
                    (const data_field *[]){key, value}, 2);
}

const data_field *datum_type_structure(data_plan *plan, const char *const *names,
                                       const data_field *const *types, size_t count) {
    return new_type(plan, TYPE_STRUCT, names, types, count);
}

const data_field *datum_type_completed(data_plan *plan, const data_field *type) {
    g_autofree const char **names = g_new(const char *, type->child_count);
    g_autofree const data_field **parts = g_new(const data_field *, type->child_count);
    bool changed = false;
    for (size_t i = 0; i < type->child_count; i++) {
        names[i] = type->children[i]->name;
        parts[i] = datum_type_completed(plan, type->children[i]);
        changed |= parts[i] != type->children[i];
    }
    return type->kind == TYPE_NULL ? expression_type(TYPE_STRING)
           : changed               ? new_type(plan, type->kind, names, parts, type->child_count)
                                   : type;
}

const char *datum_type_name(data_plan *plan, const data_field *type) {
    return plan_keep(plan, script_type_text(type), g_free);
}

static const data_field *common_number(data_plan *plan, const data_field *left,
                                       const data_field *right) {
    if (left->kind != TYPE_DECIMAL && right->kind != TYPE_DECIMAL) {
        return expression_type(MAX(left->kind, right->kind));
    }
    if (kind_is_real(left->kind) || kind_is_real(right->kind)) {
        return expression_type(TYPE_DOUBLE);
    }
    left = datum_type_as_decimal(plan, left);
    right = datum_type_as_decimal(plan, right);
    int whole = MAX(left->precision - left->scale, right->precision - right->scale);
    int scale = MIN(MAX(left->scale, right->scale), DECIMAL_LARGEST_PRECISION - whole);
    return datum_type_decimal(plan, whole + scale, scale);
}

// Structures have a common type if they have the same members, in any order.
static const data_field *common_parts(data_plan *plan, const data_field *left,
                                      const data_field *right) {
    if (left->kind != right->kind || left->child_count != right->child_count) {
        return NULL;
    }
    g_autofree const char **names = g_new(const char *, left->child_count);
    g_autofree const data_field **parts = g_new(const data_field *, left->child_count);
    for (size_t i = 0; i < left->child_count; i++) {
        names[i] = left->children[i]->name;
        int other =
            left->kind == TYPE_STRUCT ? field_find(right, names[i], MATCH_ANY_CASE) : (int)i;
        parts[i] = other < 0
                       ? NULL
                       : expression_common_type(plan, left->children[i], right->children[other]);
        if (!parts[i]) {
            return NULL;
        }
    }
    return new_type(plan, left->kind, names, parts, left->child_count);
}

const data_field *expression_common_type(data_plan *plan, const data_field *left,
                                         const data_field *right) {
    if (right->kind == TYPE_NULL || field_same_type(left, right)) {
        return left;
    }
    if (left->kind == TYPE_NULL) {
        return right;
    }
    if (field_is_nested(left) || field_is_nested(right)) {
        return common_parts(plan, left, right);
    }
    if (kind_is_number(left->kind) && kind_is_number(right->kind)) {
        return common_number(plan, left, right);
    }
    if (kind_is_datetime(left->kind) && kind_is_datetime(right->kind)) {
        return expression_type(TYPE_TIMESTAMP);
    }
    bool has_string = left->kind == TYPE_STRING || right->kind == TYPE_STRING;
    return has_string ? expression_type(TYPE_STRING) : NULL;
}
