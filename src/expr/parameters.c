// Values for declared parameters and variables. A command line gives every value as text.
#include "expr/function.h"

static json_object *to_string(const json_object *value) {
    if (g_ascii_strcasecmp(json_text(value, "type", ""), "SecureString") == 0) {
        value = json_member(value, "value");
    }
    g_autoptr(GString) text = g_string_new(NULL);
    expr_write_text(text, value);
    return json_object_new_string_len(text->str, (int)text->len);
}

static json_object *to_secure_string(const json_object *value) {
    json_object *text = to_string(value);
    json_mark_secret(text);
    return text;
}

static json_object *to_boolean(const json_object *value) {
    g_autoptr(json_object) number = expr_to_integer(value);
    return expr_to_boolean(number ? number : value);
}

static json_object *to_container(const json_object *value, unsigned kinds) {
    expr_text text = expr_text_of(value);
    g_auto(weft_error) not_json = {0};
    g_autoptr(json_object) container = text.bytes ? NULL : json_copy(value);
    if (text.bytes && json_parse(text.bytes, text.length, NULL, &container, &not_json) != WEFT_OK) {
        return NULL;
    }
    return expr_has_kind(container, kinds) ? g_steal_pointer(&container) : NULL;
}

static json_object *to_array(const json_object *value) {
    return to_container(value, EXPR_ARRAY);
}

// The service lets an Object parameter hold an array, and real pipelines count on it.
static json_object *to_object(const json_object *value) {
    return to_container(value, EXPR_OBJECT | EXPR_ARRAY);
}

typedef struct {
    const char *name;
    json_object *(*convert)(const json_object *value);
    const char *wanted;
    const char *unset; // A variable's first value, before conversion.
} declared_type;

static const declared_type declared_types[] = {
    {"string", to_string, NULL, ""},
    {"secureString", to_secure_string, NULL, ""},
    {"int", expr_to_integer, "an integer", "0"},
    {"integer", expr_to_integer, "an integer", "0"},
    {"float", expr_to_float, "a number", "0"},
    {"bool", to_boolean, "true or false", "false"},
    {"boolean", to_boolean, "true or false", "false"},
    {"array", to_array, "a JSON array", "[]"},
    {"object", to_object, "a JSON object", "{}"},
};

static const declared_type *find_type(const char *name) {
    for (size_t i = 0; i < ARRAY_LENGTH(declared_types); i++) {
        if (g_ascii_strcasecmp(declared_types[i].name, name) == 0) {
            return &declared_types[i];
        }
    }
    return NULL;
}

weft_status expr_convert(const json_object *value, const char *type_name, json_object **out,
                         weft_error *err) {
    const declared_type *type = find_type(type_name);
    if (!type || !value) {
        *out = json_copy(value);
        return WEFT_OK;
    }
    *out = type->convert(value);
    if (!*out) {
        g_autofree char *actual = expr_describe(value);
        return error_set(err, WEFT_TYPE, "expected %s, but got %s", type->wanted, actual);
    }
    bool flattened = !expr_has_kind(*out, EXPR_ARRAY | EXPR_OBJECT);
    if (flattened ? expr_holds_secret(value) : json_is_secret(value)) {
        json_mark_secret(*out);
    }
    return WEFT_OK;
}

// The editor saves an emptied default as "", whatever the type.
static const json_object *default_value(const json_object *declaration, const declared_type *type) {
    const json_object *value = json_member(declaration, "defaultValue");
    bool emptied = expr_text_of(value).bytes && expr_text_of(value).length == 0;
    return emptied && type && type->wanted ? NULL : value;
}

static weft_status bind(const json_object *declared, const json_object *given, bool variables,
                        json_object **out, weft_error *err) {
    *out = NULL;
    g_autoptr(json_object) values = json_object_new_object();
    JSON_EACH_MEMBER (member, declared) {
        const char *type_name = json_text(JSON_VALUE(member), "type", "");
        const declared_type *type = find_type(type_name);
        json_object *passed = NULL;
        const json_object *value = json_find(given, JSON_NAME(member), &passed)
                                       ? passed
                                       : default_value(JSON_VALUE(member), type);
        g_autoptr(json_object) unset =
            variables && type && !value ? json_object_new_string(type->unset) : NULL;
        json_object *converted = NULL;
        if (expr_convert(unset ? unset : value, type_name, &converted, err) != WEFT_OK) {
            return error_set(err, WEFT_TYPE, "the %s '%s' is declared as %s: %s",
                             variables ? "variable" : "parameter", JSON_NAME(member), type_name,
                             err->message);
        }
        json_set(values, JSON_NAME(member), converted);
    }
    *out = g_steal_pointer(&values);
    return WEFT_OK;
}

weft_status expr_bind_parameters(const json_object *declared, const json_object *given,
                                 json_object **out, weft_error *err) {
    return bind(declared, given, false, out, err);
}

weft_status expr_bind_variables(const json_object *declared, json_object **out, weft_error *err) {
    return bind(declared, NULL, true, out, err);
}
