// Compares what a test expects with what happened. An expected object may leave members out; an
// array must have the same length.
#include "testing/internal.h"

#include <string.h>

void match_fail(const char *what, const json_object *expected, const json_object *actual,
                json_object *failures) {
    json_object *failure = json_object_new_object();
    json_set_text(failure, "what", what);
    json_set(failure, "expected", json_copy(expected));
    json_set(failure, "actual", json_copy(actual));
    json_object_array_add(failures, failure);
}

static bool matches(const json_object *expected, const json_object *actual) {
    g_autoptr(json_object) failures = json_object_new_array();
    match_value("", expected, actual, failures);
    return json_count(failures) == 0;
}

static bool holds_part(const json_object *part, const json_object *actual) {
    JSON_EACH_ITEM (item, actual) {
        if (matches(part, item)) {
            return true;
        }
    }
    g_autofree char *text = expr_to_text(actual);
    return json_object_is_type(part, json_type_string) &&
           strstr(text, json_object_get_string((json_object *)part));
}

static bool fits_pattern(const json_object *pattern, const json_object *actual) {
    g_autofree char *source = expr_to_text(pattern);
    g_autofree char *text = expr_to_text(actual);
    g_autoptr(GRegex) regex = g_regex_new(source, 0, 0, NULL);
    return regex && g_regex_match(regex, text, 0, NULL);
}

static bool has_count(const json_object *count, const json_object *actual) {
    g_autoptr(json_object) length = json_object_new_int64((int64_t)json_count(actual));
    return json_object_is_type(actual, json_type_array) && matches(count, length);
}

// Gives expected item `index` an actual item, moving earlier ones aside if that helps. A loose
// expectation must not use up the only item that fits a strict one.
static bool assign(const json_object *expected, const json_object *actual, size_t index,
                   size_t *owners, bool *tried) {
    for (int moving = 0; moving <= 1; moving++) {
        JSON_EACH_ITEM (item, actual) {
            size_t owner = owners[item_index];
            if (tried[item_index] || (owner != 0) != moving ||
                !matches(json_object_array_get_idx(expected, index), item)) {
                continue;
            }
            tried[item_index] = true;
            if (owner == 0 || assign(expected, actual, owner - 1, owners, tried)) {
                owners[item_index] = index + 1;
                return true;
            }
        }
    }
    return false;
}

static bool has_in_any_order(const json_object *expected, const json_object *actual) {
    size_t count = json_count(actual);
    g_autofree size_t *owners = g_new0(size_t, count);
    bool fits = json_object_is_type(actual, json_type_array) && json_count(expected) == count;
    for (size_t i = 0; fits && i < count; i++) {
        g_autofree bool *tried = g_new0(bool, count);
        fits = assign(expected, actual, i, owners, tried);
    }
    return fits;
}

static const struct {
    const char *name;
    bool (*test)(const json_object *operand, const json_object *actual);
} operators[] = {
    {"$contains", holds_part},
    {"$matches", fits_pattern},
    {"$count", has_count},
    {"$unordered", has_in_any_order},
};

static void match_member(const char *what, const struct lh_entry *member,
                         const json_object *expected, const json_object *actual,
                         json_object *failures) {
    for (size_t i = 0; i < ARRAY_LENGTH(operators); i++) {
        if (strcmp(JSON_NAME(member), operators[i].name) == 0) {
            if (!operators[i].test(JSON_VALUE(member), actual)) {
                match_fail(what, expected, actual, failures);
            }
            return;
        }
    }
    g_autofree char *inner = g_strconcat(what, ".", JSON_NAME(member), NULL);
    json_object *value = NULL;
    if (json_find(actual, JSON_NAME(member), &value)) {
        match_value(inner, JSON_VALUE(member), value, failures);
    } else {
        g_autofree char *missing = g_strconcat(inner, " (missing)", NULL);
        match_fail(missing, JSON_VALUE(member), actual, failures);
    }
}

static bool is_number(const json_object *value) {
    return json_object_is_type(value, json_type_int) ||
           json_object_is_type(value, json_type_double);
}

static bool same_scalar(const json_object *expected, const json_object *actual) {
    if (is_number(expected) && is_number(actual) &&
        json_object_get_type(expected) != json_object_get_type(actual)) {
        return json_object_get_double(expected) == json_object_get_double(actual);
    }
    return json_object_equal((json_object *)expected, (json_object *)actual);
}

void match_value(const char *what, const json_object *expected, const json_object *actual,
                 json_object *failures) {
    if (json_first_member(expected)) {
        JSON_EACH_MEMBER (member, expected) {
            match_member(what, member, expected, actual, failures);
        }
    } else if (json_count(expected) > 0 && json_count(expected) == json_count(actual)) {
        JSON_EACH_ITEM (item, expected) {
            g_autofree char *inner = g_strdup_printf("%s[%zu]", what, item_index);
            match_value(inner, item, json_object_array_get_idx(actual, item_index), failures);
        }
    } else if (json_object_is_type(expected, json_type_object)
                   ? !json_object_is_type(actual, json_type_object)
                   : !same_scalar(expected, actual)) {
        match_fail(what, expected, actual, failures);
    }
}
