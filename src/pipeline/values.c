// Reads the members of an evaluated definition. A wrong value is an error, never the default.
#include "base/datetime.h"
#include "pipeline/run.h"

enum { LONGEST_QUOTED_VALUE = 200 };

weft_status value_refuse(const json_object *value, const char *what, const char *expected,
                         weft_error *err) {
    g_autofree char *text = json_to_text(value, JSON_MASKED);
    bool is_long = g_utf8_strlen(text, -1) > LONGEST_QUOTED_VALUE;
    if (is_long) {
        *g_utf8_offset_to_pointer(text, LONGEST_QUOTED_VALUE) = '\0';
    }
    return error_set(err, WEFT_TYPE, "%s must be %s, not %s%s", what, expected, text,
                     is_long ? "..." : "");
}

weft_status value_boolean(const json_object *value, const char *what, bool *out, weft_error *err) {
    if (json_object_is_type(value, json_type_boolean)) {
        *out = json_object_get_boolean(value);
        return WEFT_OK;
    }
    g_autofree char *text = expr_to_text(value);
    *out = g_ascii_strcasecmp(text, "true") == 0;
    return *out || g_ascii_strcasecmp(text, "false") == 0
               ? WEFT_OK
               : value_refuse(value, what, "true or false", err);
}

weft_status value_flag(const json_object *object, const char *name, bool *out, weft_error *err) {
    const json_object *value = json_member(object, name);
    return value ? value_boolean(value, name, out, err) : WEFT_OK;
}

weft_status value_integer(const json_object *object, const char *name, int64_t least, int64_t most,
                          int64_t *out, weft_error *err) {
    const json_object *value = json_member(object, name);
    int64_t number = json_integer(object, name, INT64_MIN);
    if (value && (number < least || number > most)) {
        g_autofree char *expected =
            g_strdup_printf("a whole number from %" PRId64 " to %" PRId64, least, most);
        return value_refuse(value, name, expected, err);
    }
    *out = value ? number : *out;
    return WEFT_OK;
}

weft_status value_timespan(const json_object *object, const char *name, int64_t *out,
                           weft_error *err) {
    const json_object *value = json_member(object, name);
    if (value && (!datetime_parse_timespan(json_text(object, name, ""), out) || *out < 0)) {
        return value_refuse(value, name, "a time span such as 0.12:00:00", err);
    }
    return WEFT_OK;
}

char *value_member_names(const json_object *object) {
    GString *names = g_string_new(json_first_member(object) ? NULL : "none");
    JSON_EACH_MEMBER (member, object) {
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", JSON_NAME(member));
    }
    return g_string_free(names, FALSE);
}
