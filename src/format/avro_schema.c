// Avro's schemas to and from weft's.
#include "format/avro.h"

#include <string.h>

// A named type is expanded wherever it is used, so these also end a recursive schema.
enum { DEEPEST_TYPE = 64, MOST_TYPES = 100000 };

// The first row for a kind is how it is written.
static const struct {
    const char *name;
    const char *logical;
    avro_encoding encoding;
    type_kind kind;
    int64_t microseconds;
} plain_types[] = {
    {"null", "", AVRO_NULL, TYPE_STRING},
    {"boolean", "", AVRO_BOOLEAN, TYPE_BOOLEAN},
    {"int", "", AVRO_INT, TYPE_INT32, 1},
    {"long", "", AVRO_LONG, TYPE_INT64, 1},
    {"float", "", AVRO_FLOAT, TYPE_FLOAT},
    {"double", "", AVRO_DOUBLE, TYPE_DOUBLE},
    {"bytes", "", AVRO_BYTES, TYPE_BINARY},
    {"string", "", AVRO_STRING, TYPE_STRING},
    {"fixed", "", AVRO_FIXED, TYPE_BINARY},
    {"enum", "", AVRO_ENUM, TYPE_STRING},
    {"record", "", AVRO_RECORD, TYPE_STRUCT},
    {"array", "", AVRO_ARRAY, TYPE_LIST},
    {"map", "", AVRO_MAP, TYPE_MAP},
    {"bytes", "decimal", AVRO_BYTES, TYPE_DECIMAL},
    {"fixed", "decimal", AVRO_FIXED, TYPE_DECIMAL},
    {"int", "date", AVRO_INT, TYPE_DATE, 1},
    {"long", "time-micros", AVRO_LONG, TYPE_TIME, 1},
    {"int", "time-millis", AVRO_INT, TYPE_TIME, 1000},
    {"long", "timestamp-micros", AVRO_LONG, TYPE_TIMESTAMP, 1},
    {"long", "timestamp-millis", AVRO_LONG, TYPE_TIMESTAMP, 1000},
    {"long", "timestamp-nanos", AVRO_LONG, TYPE_TIMESTAMP, 0},
    {"long", "local-timestamp-micros", AVRO_LONG, TYPE_TIMESTAMP_NTZ, 1},
    {"long", "local-timestamp-millis", AVRO_LONG, TYPE_TIMESTAMP_NTZ, 1000},
    {"long", "local-timestamp-nanos", AVRO_LONG, TYPE_TIMESTAMP_NTZ, 0},
};

typedef struct {
    arena *memory;
    GHashTable *named; // Definitions by full name.
    size_t types;
} schema_reading;

// Where a type stands.
typedef struct {
    const char *space;
    int depth;
} type_scope;

static weft_status read_type(schema_reading *reading, const json_object *schema, type_scope scope,
                             avro_type *type, data_field *field, weft_error *err);

static bool is_null(const json_object *schema) {
    return json_object_is_type(schema, json_type_string)
               ? g_str_equal(json_object_get_string((json_object *)schema), "null")
               : g_str_equal(json_text(schema, "type", ""), "null");
}

static weft_status read_union(schema_reading *reading, const json_object *branches,
                              type_scope scope, avro_type *type, data_field *field,
                              weft_error *err) {
    size_t count = json_count(branches);
    *type = (avro_type){AVRO_UNION, .count = count,
                        .children = ARENA_NEW(reading->memory, avro_type, count)};
    size_t others = 0;
    JSON_EACH_ITEM (branch, branches) {
        others += !is_null(branch);
    }
    field->kind = others > 1 ? TYPE_STRUCT : TYPE_STRING;
    JSON_EACH_ITEM (branch, branches) {
        if (json_object_is_type(branch, json_type_array)) {
            return error_set(err, WEFT_CORRUPT, "the union of '%s' holds another union",
                             field->name);
        }
        g_autofree char *name = g_strdup_printf("member%zu", field->child_count);
        if (!is_null(branch)) {
            data_field *member = others > 1 ? field_add(field, field_new(name, TYPE_NULL)) : field;
            TRY(read_type(reading, branch, scope, &type->children[branch_index], member, err));
            type->children[branch_index].member = others > 1 ? (int)field->child_count - 1 : -1;
        }
    }
    return WEFT_OK;
}

static weft_status read_children(schema_reading *reading, const json_object *schema,
                                 type_scope scope, avro_type *type, data_field *field,
                                 weft_error *err) {
    if (type->encoding == AVRO_ENUM) {
        const json_object *symbols = json_member(schema, "symbols");
        type->symbols = ARENA_NEW(reading->memory, byte_span, json_count(symbols));
        JSON_EACH_ITEM (symbol, symbols) {
            const char *text = symbol ? json_object_get_string(symbol) : "";
            type->symbols[type->count++] = (byte_span){text, strlen(text)};
        }
    } else if (type->encoding == AVRO_RECORD) {
        const json_object *members = json_member(schema, "fields");
        type->children = ARENA_NEW(reading->memory, avro_type, json_count(members));
        JSON_EACH_ITEM (member, members) {
            TRY(read_type(
                reading, json_member(member, "type"), scope, &type->children[type->count++],
                field_add(field, field_new(json_text(member, "name", ""), TYPE_NULL)), err));
        }
    } else if (type->encoding == AVRO_ARRAY || type->encoding == AVRO_MAP) {
        bool is_map = type->encoding == AVRO_MAP;
        type->count = 1 + is_map;
        type->children = ARENA_NEW(reading->memory, avro_type, type->count);
        if (is_map) {
            type->children[0].encoding = AVRO_STRING;
            field_add(field, field_new("key", TYPE_STRING))->nullable = false;
        }
        return read_type(reading, json_member(schema, is_map ? "values" : "items"), scope,
                         &type->children[is_map],
                         field_add(field, field_new(is_map ? "value" : "element", TYPE_NULL)), err);
    }
    return WEFT_OK;
}

static char *full_name(schema_reading *reading, const char *space, const char *name) {
    g_autofree char *full =
        strchr(name, '.') ? g_strdup(name) : g_strconcat(space, ".", name, NULL);
    return arena_copy(reading->memory, full, strlen(full));
}

static const char *space_of(schema_reading *reading, const char *full) {
    return arena_copy(reading->memory, full, (size_t)(strrchr(full, '.') - full));
}

static weft_status read_named(schema_reading *reading, const char *name, type_scope scope,
                              avro_type *type, data_field *field, weft_error *err) {
    const char *full = full_name(reading, scope.space, name);
    full = g_hash_table_contains(reading->named, full) ? full : full_name(reading, "", name);
    const json_object *definition = g_hash_table_lookup(reading->named, full);
    scope.space = space_of(reading, full);
    return definition
               ? read_type(reading, definition, scope, type, field, err)
               : error_set(err, WEFT_CORRUPT, "'%s' has the unknown type '%s'", field->name, name);
}

static weft_status read_type(schema_reading *reading, const json_object *schema, type_scope scope,
                             avro_type *type, data_field *field, weft_error *err) {
    if (++scope.depth > DEEPEST_TYPE || ++reading->types > MOST_TYPES) {
        return error_set(err, WEFT_UNSUPPORTED,
                         "the type of '%s' is recursive or too deeply nested for a table",
                         field->name);
    }
    if (json_object_is_type(schema, json_type_array)) {
        return read_union(reading, schema, scope, type, field, err);
    }
    const char *name = json_object_is_type(schema, json_type_string)
                           ? json_object_get_string((json_object *)schema)
                           : json_text(schema, "type", NULL);
    if (!name) {
        return read_type(reading, json_member(schema, "type"), scope, type, field, err);
    }
    field->kind = TYPE_NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(plain_types); i++) {
        if (g_str_equal(plain_types[i].name, name) &&
            (!*plain_types[i].logical ||
             g_str_equal(plain_types[i].logical, json_text(schema, "logicalType", "")))) {
            *type = (avro_type){plain_types[i].encoding, plain_types[i].microseconds};
            field->kind = plain_types[i].kind;
        }
    }
    if (field->kind == TYPE_NULL) {
        return read_named(reading, name, scope, type, field, err);
    }
    if (type->encoding >= AVRO_FIXED && type->encoding <= AVRO_RECORD) {
        char *full = full_name(reading, json_text(schema, "namespace", scope.space),
                               json_text(schema, "name", ""));
        g_hash_table_insert(reading->named, full, (void *)schema);
        scope.space = space_of(reading, full);
        type->count = type->encoding == AVRO_FIXED ? (size_t)json_integer(schema, "size", 0) : 0;
    }
    if (field->kind == TYPE_DECIMAL) {
        field->precision = (int)json_integer(schema, "precision", 0);
        field->scale = (int)json_integer(schema, "scale", 0);
        if (field->precision < MAX(field->scale, 1) || field->scale < 0 ||
            field->precision > DECIMAL_LARGEST_PRECISION) {
            return error_set(err, WEFT_UNSUPPORTED,
                             "'%s' is a decimal(%d,%d); weft holds 38 digits", field->name,
                             field->precision, field->scale);
        }
    }
    return read_children(reading, schema, scope, type, field, err);
}

weft_status avro_read_schema(const json_object *schema, arena *memory, avro_type *type,
                             data_field **field, weft_error *err) {
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(data_field) root = field_new("value", TYPE_NULL);
    TRY(read_type(&(schema_reading){memory, named}, schema, (type_scope){""}, type, root, err));
    if (type->encoding != AVRO_RECORD) { // Its values make one column.
        avro_type *only = ARENA_NEW(memory, avro_type, 1);
        *only = *type;
        *type = (avro_type){AVRO_RECORD, .count = 1, .children = only};
        data_field *column = root;
        field_add(root = schema_new(), column);
    }
    *field = g_steal_pointer(&root);
    return WEFT_OK;
}

static weft_status describe_type(const data_field *field, int *records, json_object *out,
                                 weft_error *err);

// Sets a member of `parent` to the union of null and the field's type.
static weft_status describe_optional(const data_field *field, int *records, json_object *parent,
                                     const char *member, weft_error *err) {
    g_autoptr(json_object) type = json_object_new_object();
    TRY(describe_type(field, records, type, err));
    json_object *branches = json_object_new_array();
    json_object_array_add(branches, json_object_new_string("null"));
    json_object_array_add(
        branches,
        json_copy(json_object_object_length(type) > 1 ? type : json_member(type, "type")));
    json_set(parent, member, branches);
    return WEFT_OK;
}

static weft_status describe_record(const data_field *field, int *records, json_object *out,
                                   weft_error *err) {
    g_autofree char *name = g_strdup_printf("record%d", (*records)++);
    json_object *members = json_object_new_array();
    json_set_text(out, "name", name);
    json_set(out, "fields", members);
    for (size_t i = 0; i < field->child_count; i++) {
        const data_field *child = field->children[i];
        if (!g_regex_match_simple("^[\\p{L}_][\\p{L}\\p{Nd}_]*\\z", child->name, 0, 0)) {
            error_describe(err, WEFT_INVALID, "Avro does not allow the name '%s'", child->name);
            return error_hint(err,
                              "rename it to letters, digits and underscores, with no digit first");
        }
        json_object *member = json_object_new_object();
        json_object_array_add(members, member);
        json_set_text(member, "name", child->name);
        TRY(describe_optional(child, records, member, "type", err));
        json_set(member, "default", NULL);
    }
    return WEFT_OK;
}

static weft_status describe_type(const data_field *field, int *records, json_object *out,
                                 weft_error *err) {
    type_kind kind = field->kind == TYPE_NULL                                ? TYPE_STRING
                     : field->kind == TYPE_INT8 || field->kind == TYPE_INT16 ? TYPE_INT32
                                                                             : field->kind;
    size_t row = AVRO_NULL + 1;
    while (plain_types[row].kind != kind) {
        row++;
    }
    json_set_text(out, "type", plain_types[row].name);
    if (*plain_types[row].logical) {
        json_set_text(out, "logicalType", plain_types[row].logical);
    }
    if (kind == TYPE_DECIMAL) {
        json_set_integer(out, "precision", field->precision);
        json_set_integer(out, "scale", field->scale);
    }
    if (kind == TYPE_LIST || kind == TYPE_MAP) {
        return describe_optional(field->children[kind == TYPE_MAP], records, out,
                                 kind == TYPE_MAP ? "values" : "items", err);
    }
    return kind == TYPE_STRUCT ? describe_record(field, records, out, err) : WEFT_OK;
}

weft_status avro_write_schema(const data_field *schema, json_object **out, weft_error *err) {
    g_autoptr(json_object) record = json_object_new_object();
    TRY(describe_type(schema, &(int){0}, record, err));
    *out = g_steal_pointer(&record);
    return WEFT_OK;
}
