// Reading and building JSON values. json_text.c parses and prints them.
#include "base/json.h"

#include "base/secret.h"

#include <string.h>

// A secret value has this address as its json-c user data. Other user data is a number's digits.
static char secret_marker;

bool json_is_secret(const json_object *value) {
    return value && json_object_get_userdata((json_object *)value) == &secret_marker;
}

static void set_secret_marker(json_object *value) {
    json_object_set_serializer(value, NULL, &secret_marker, NULL);
}

void json_mark_secret(json_object *value) {
    if (!value) {
        return;
    }
    set_secret_marker(value);
    if (json_object_is_type(value, json_type_string)) {
        secret_remember(json_object_get_string(value));
    }
    JSON_EACH_ITEM (item, value) {
        json_mark_secret(item);
    }
    JSON_EACH_MEMBER (member, value) {
        json_mark_secret(JSON_VALUE(member));
    }
}

static json_object *copy_content(json_object *value) {
    json_object *copy = NULL;
    switch (json_object_get_type(value)) {
    case json_type_object:
        copy = json_object_new_object();
        json_merge(copy, value);
        return copy;
    case json_type_array:
        copy = json_object_new_array_ext((int)MAX(json_count(value), 1));
        JSON_EACH_ITEM (item, value) {
            json_object_array_add(copy, json_copy(item));
        }
        return copy;
    case json_type_double: {
        const char *digits = json_is_secret(value) ? NULL : json_object_get_userdata(value);
        double number = json_object_get_double(value);
        return digits ? json_object_new_double_s(number, digits) : json_object_new_double(number);
    }
    default:
        json_c_shallow_copy_default(value, NULL, NULL, 0, &copy);
        return copy;
    }
}

json_object *json_copy(const json_object *value) {
    if (!value) {
        return NULL;
    }
    json_object *copy = copy_content((json_object *)value);
    if (json_is_secret(value)) {
        set_secret_marker(copy);
    }
    return copy;
}

struct lh_entry *json_first_member(const json_object *object) {
    return json_object_is_type(object, json_type_object) ? json_object_get_object(object)->head
                                                         : NULL;
}

bool json_find(const json_object *object, const char *name, json_object **out) {
    if (json_object_object_get_ex(object, name, out)) {
        return true;
    }
    JSON_EACH_MEMBER (member, object) {
        if (g_ascii_strcasecmp(JSON_NAME(member), name) == 0) {
            *out = JSON_VALUE(member);
            return true;
        }
    }
    return false;
}

json_object *json_member(const json_object *object, const char *name) {
    json_object *value = NULL;
    return json_find(object, name, &value) ? value : NULL;
}

json_object *json_path(const json_object *object, const char *dotted_names) {
    const char *dot = strchr(dotted_names, '.');
    if (!dot || !object) {
        return json_member(object, dotted_names);
    }
    g_autofree char *first = g_strndup(dotted_names, (size_t)(dot - dotted_names));
    return json_path(json_member(object, first), dot + 1);
}

static const char *string_or_null(json_object *value) {
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

const char *json_text(const json_object *object, const char *path, const char *fallback) {
    const char *text = string_or_null(json_path(object, path));
    return text ? text : fallback;
}

int64_t json_integer(const json_object *object, const char *path, int64_t fallback) {
    json_object *value = json_path(object, path);
    if (json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double)) {
        return json_object_get_int64(value);
    }
    const char *text = string_or_null(value);
    gint64 number = 0;
    return text && g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &number, NULL)
               ? number
               : fallback;
}

bool json_flag(const json_object *object, const char *path, bool fallback) {
    json_object *value = json_path(object, path);
    if (json_object_is_type(value, json_type_boolean)) {
        return json_object_get_boolean(value);
    }
    const char *text = string_or_null(value);
    if (text && g_ascii_strcasecmp(text, fallback ? "false" : "true") == 0) {
        return !fallback;
    }
    return fallback;
}

size_t json_count(const json_object *array) {
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

void json_set(json_object *object, const char *name, json_object *value) {
    json_object_object_add(object, name, value);
}

void json_set_text(json_object *object, const char *name, const char *text) {
    json_set(object, name, text ? json_object_new_string(text) : NULL);
}

void json_set_integer(json_object *object, const char *name, int64_t number) {
    json_set(object, name, json_object_new_int64(number));
}

void json_set_flag(json_object *object, const char *name, bool flag) {
    json_set(object, name, json_object_new_boolean(flag));
}

void json_merge(json_object *object, const json_object *from) {
    JSON_EACH_MEMBER (member, from) {
        json_set(object, JSON_NAME(member), json_copy(JSON_VALUE(member)));
    }
}
