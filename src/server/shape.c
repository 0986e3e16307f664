// Shapes (see route.h): checks values against them, and writes them as JSON Schema.
#include "server/route.h"

#include <string.h>

#define TOKEN_PATTERN "^[0-9]{1,15}-[0-9]{1,9}$"

typedef struct {
    const char *name;
    json_type type; // json_type_null for any.
    const char *noun;
    const char *schema;
    int64_t lowest;
    int64_t highest;
} shape_word;

static const shape_word words[] = {
    {"any", json_type_null, "anything", "{}"},
    {"text", json_type_string, "text", "{'type': 'string'}"},
    {"flag", json_type_boolean, "true or false", "{'type': 'boolean'}"},
    {"object", json_type_object, "an object", "{'type': 'object'}"},
    {"time", json_type_string, "a time such as 2026-03-01T02:30:00Z",
     "{'type': 'string', 'format': 'date-time'}"},
    {"token", json_type_string, "the continuation token of an earlier answer",
     "{'type': 'string', 'pattern': '" TOKEN_PATTERN "'}"},
    {"integer", json_type_int, "a whole number", "{'type': 'integer'}", INT64_MIN, INT64_MAX},
    {"count", json_type_int, "a number from 1 to 1000",
     "{'type': 'integer', 'minimum': 1, 'maximum': 1000}", 1, 1000},
    {"offset", json_type_int, "a number from 0 to 999999999",
     "{'type': 'integer', 'minimum': 0, 'maximum': 999999999}", 0, 999999999},
};

// NULL for choices.
static const shape_word *find_word(const json_object *shape) {
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (strcmp(json_object_get_string((json_object *)shape), words[i].name) == 0) {
            return &words[i];
        }
    }
    return NULL;
}

static char *member_name(const struct lh_entry *member) {
    return g_strndup(JSON_NAME(member), strcspn(JSON_NAME(member), "!"));
}

static bool is_required(const struct lh_entry *member) {
    return g_str_has_suffix(JSON_NAME(member), "!");
}

static bool fits_word(const shape_word *word, json_object *value) {
    int64_t time = 0;
    if (word->type != json_type_null && !json_object_is_type(value, word->type)) {
        return false;
    }
    if (word->type == json_type_int) {
        return json_object_get_int64(value) >= word->lowest &&
               json_object_get_int64(value) <= word->highest;
    }
    if (strcmp(word->name, "token") == 0) {
        return strlen(json_object_get_string(value)) == (size_t)json_object_get_string_len(value) &&
               g_regex_match_simple(TOKEN_PATTERN, json_object_get_string(value),
                                    G_REGEX_DOLLAR_ENDONLY, 0);
    }
    return strcmp(word->name, "time") != 0 ||
           instant_parse(json_object_get_string(value), NULL, &time);
}

static weft_status check_word(json_object *shape, json_object *value, const char *subject,
                              weft_error *err) {
    const shape_word *word = find_word(shape);
    if (word) {
        return fits_word(word, value)
                   ? WEFT_OK
                   : error_set(err, WEFT_USAGE, "%s must be %s", subject, word->noun);
    }
    g_auto(GStrv) choices = g_strsplit(json_object_get_string(shape), "|", -1);
    if (json_object_is_type(value, json_type_string) &&
        g_strv_contains((const char *const *)choices, json_object_get_string(value))) {
        return WEFT_OK;
    }
    g_autofree char *list = g_strjoinv(", ", choices);
    return error_set(err, WEFT_USAGE, "%s must be one of %s", subject, list);
}

static weft_status check_value(json_object *shape, json_object *value, const char *subject,
                               weft_error *err) {
    json_type type = json_object_get_type(shape);
    if (type == json_type_string) {
        return check_word(shape, value, subject, err);
    }
    if (!json_object_is_type(value, type)) {
        return error_set(err, WEFT_USAGE, "%s must be an %s", subject, json_type_to_name(type));
    }
    JSON_EACH_ITEM (item, value) {
        g_autofree char *inner = g_strdup_printf("item %zu of %s", item_index + 1, subject);
        TRY(check_value(json_object_array_get_idx(shape, 0), item, inner, err));
    }
    JSON_EACH_MEMBER (member, shape) {
        g_autofree char *name = member_name(member);
        g_autofree char *inner = g_strdup_printf("'%s' in %s", name, subject);
        json_object *given = json_member(value, name);
        if (!given && is_required(member)) {
            return error_set(err, WEFT_USAGE, "%s is missing", inner);
        }
        TRY(given ? check_value(JSON_VALUE(member), given, inner, err) : WEFT_OK);
    }
    return WEFT_OK;
}

weft_status shape_check(const char *shape, const json_object *value, const char *subject,
                        weft_error *err) {
    g_autoptr(json_object) parsed = json_tokener_parse(shape);
    return check_value(parsed, (json_object *)value, subject, err);
}

weft_status shape_read_query(const char *shape, json_object *query, weft_error *err) {
    g_autoptr(json_object) parsed = json_tokener_parse(shape);
    g_autoptr(json_object) given = json_copy(query);
    JSON_EACH_MEMBER (member, given) {
        json_object_object_del(query, JSON_NAME(member));
    }
    JSON_EACH_MEMBER (member, parsed) {
        g_autofree char *name = member_name(member);
        const shape_word *word = find_word(JSON_VALUE(member));
        json_type type = word ? word->type : json_type_string;
        const char *text = json_text(given, name, "");
        bool is_true = g_ascii_strcasecmp(text, "true") == 0;
        int64_t number = 0;
        if (type == json_type_int &&
            g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &number, NULL)) {
            json_set_integer(query, name, number);
        } else if (type == json_type_boolean && (is_true || !g_ascii_strcasecmp(text, "false"))) {
            json_set_flag(query, name, is_true);
        } else if (json_member(given, name)) {
            json_set(query, name, json_copy(json_member(given, name)));
        }
    }
    return check_value(parsed, query, "the query", err);
}

static json_object *word_schema(json_object *shape) {
    const shape_word *word = find_word(shape);
    json_object *schema =
        json_tokener_parse(word ? word->schema : "{'type': 'string', 'enum': []}");
    g_auto(GStrv) choices = g_strsplit(word ? "" : json_object_get_string(shape), "|", -1);
    for (char **choice = choices; *choice; choice++) {
        json_object_array_add(json_member(schema, "enum"), json_object_new_string(*choice));
    }
    return schema;
}

static void allow_null(json_object *schema) {
    if (json_member(schema, "type")) {
        json_set_flag(schema, "nullable", true);
    }
    if (json_member(schema, "enum")) {
        json_object_array_add(json_member(schema, "enum"), NULL);
    }
}

static json_object *to_schema(json_object *shape, bool is_query) {
    if (json_object_is_type(shape, json_type_string)) {
        return word_schema(shape);
    }
    json_object *schema = json_object_new_object();
    json_set_text(schema, "type", json_type_to_name(json_object_get_type(shape)));
    if (json_object_is_type(shape, json_type_array)) {
        json_set(schema, "items", to_schema(json_object_array_get_idx(shape, 0), is_query));
        return schema;
    }
    g_autoptr(json_object) required = json_object_new_array();
    json_set(schema, "properties", json_object_new_object());
    JSON_EACH_MEMBER (member, shape) {
        g_autofree char *name = member_name(member);
        json_object *inner = to_schema(JSON_VALUE(member), is_query);
        json_set(json_member(schema, "properties"), name, inner);
        if (is_required(member)) {
            json_object_array_add(required, json_object_new_string(name));
        } else if (!is_query) {
            allow_null(inner);
        }
    }
    if (json_count(required) > 0) {
        json_set(schema, "required", g_steal_pointer(&required));
    }
    return schema;
}

json_object *shape_to_schema(const char *shape, bool is_query) {
    g_autoptr(json_object) parsed = json_tokener_parse(shape);
    return to_schema(parsed, is_query);
}
