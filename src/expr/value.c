// What values mean: their text, their equality, and what they cost to build.
#include "expr/function.h"

#include <math.h>
#include <string.h>

enum {
    LONGEST_DESCRIPTION = 120,
    BYTES_PER_VALUE = 64,
    DIGITS_OF_A_DOUBLE = 17,
};

bool expr_has_kind(const json_object *value, unsigned kinds) {
    return (kinds & (1U << json_object_get_type(value))) != 0;
}

expr_text expr_text_of(const json_object *value) {
    if (!expr_has_kind(value, EXPR_STRING)) {
        return (expr_text){0};
    }
    return (expr_text){json_object_get_string((json_object *)value),
                       (size_t)json_object_get_string_len(value)};
}

const char *expr_string_argument(const expr_call *call, int index, const char *fallback) {
    const char *text = index < call->count ? expr_text_of(call->arguments[index]).bytes : NULL;
    return text ? text : fallback;
}

bool expr_holds_secret(const json_object *value) {
    bool secret = json_is_secret(value);
    JSON_EACH_ITEM (item, value) {
        secret = secret || expr_holds_secret(item);
    }
    JSON_EACH_MEMBER (member, value) {
        secret = secret || expr_holds_secret(JSON_VALUE(member));
    }
    return secret;
}

int expr_compare_numbers(const json_object *left, const json_object *right) {
    if (expr_has_kind(left, EXPR_FLOAT) || expr_has_kind(right, EXPR_FLOAT)) {
        double first = json_object_get_double(left);
        double second = json_object_get_double(right);
        return (first > second) - (first < second);
    }
    int64_t first = json_object_get_int64(left);
    int64_t second = json_object_get_int64(right);
    return (first > second) - (first < second);
}

bool expr_equal(const json_object *left, const json_object *right) {
    const unsigned countable = EXPR_NUMBER | EXPR_BOOLEAN; // equals(true, 1) is documented.
    if (expr_has_kind(left, countable) && expr_has_kind(right, countable)) {
        return expr_compare_numbers(left, right) == 0;
    }
    if (json_object_get_type(left) != json_object_get_type(right)) {
        return false;
    }
    if (!expr_has_kind(left, EXPR_ARRAY | EXPR_OBJECT)) {
        return json_object_equal((json_object *)left, (json_object *)right);
    }
    bool equal = expr_has_kind(left, EXPR_ARRAY)
                     ? json_count(left) == json_count(right)
                     : json_object_object_length(left) == json_object_object_length(right);
    JSON_EACH_ITEM (item, left) {
        equal = equal && expr_equal(item, json_object_array_get_idx(right, item_index));
    }
    JSON_EACH_MEMBER (member, left) {
        json_object *other = NULL;
        equal = equal && json_object_object_get_ex(right, JSON_NAME(member), &other) &&
                expr_equal(JSON_VALUE(member), other);
    }
    return equal;
}

unsigned expr_hash(const json_object *value) {
    if (expr_has_kind(value, EXPR_STRING)) {
        return g_str_hash(expr_text_of(value).bytes);
    }
    if (expr_has_kind(value, EXPR_NUMBER | EXPR_BOOLEAN)) {
        double number = json_object_get_double(value) + 0.0; // Adding zero drops the sign of -0.
        uint64_t bits = 0;
        memcpy(&bits, &number, sizeof bits);
        return (unsigned)(bits ^ (bits >> 32));
    }
    unsigned hash = 0;
    JSON_EACH_ITEM (item, value) {
        hash = hash * 31 + expr_hash(item);
    }
    JSON_EACH_MEMBER (member, value) { // In any order.
        hash += g_str_hash(JSON_NAME(member)) * (expr_hash(JSON_VALUE(member)) * 2 + 1);
    }
    return hash;
}

json_object *expr_new_content(const char *media_type, const void *bytes, size_t length) {
    g_autofree char *encoded = g_base64_encode(bytes, length);
    json_object *value = json_object_new_object();
    json_set_text(value, "$content-type", media_type);
    json_set_text(value, "$content", encoded);
    return value;
}

const char *expr_content_type(const json_object *value) {
    return json_text(value, "$content", NULL) ? json_text(value, "$content-type", NULL) : NULL;
}

void expr_write_bytes(GString *out, const json_object *value) {
    if (!expr_content_type(value)) {
        expr_write_text(out, value);
        return;
    }
    gsize length = 0;
    g_autofree guchar *bytes = g_base64_decode(json_text(value, "$content", ""), &length);
    g_string_append_len(out, (const char *)bytes, (gssize)length);
}

// As .NET prints a double: 1.50 is 1.5. A decimal too long for a double keeps all its digits.
static void write_float(GString *out, const json_object *value) {
    size_t start = out->len;
    json_write(out, value, JSON_COMPACT);
    if (out->len - start <= DIGITS_OF_A_DOUBLE) {
        g_autoptr(json_object) plain = json_object_new_double(json_object_get_double(value));
        json_write(g_string_truncate(out, start), plain, JSON_COMPACT);
    }
    g_strdelimit(out->str + start, "e", 'E');
}

void expr_write_text(GString *out, const json_object *value) {
    if (expr_has_kind(value, EXPR_STRING)) {
        expr_text text = expr_text_of(value);
        g_string_append_len(out, text.bytes, (gssize)text.length);
    } else if (expr_has_kind(value, EXPR_BOOLEAN)) {
        g_string_append(out, json_object_get_boolean(value) ? "True" : "False");
    } else if (expr_has_kind(value, EXPR_FLOAT)) {
        write_float(out, value);
    } else if (expr_content_type(value)) {
        g_autoptr(GString) bytes = g_string_new(NULL);
        expr_write_bytes(bytes, value);
        g_autofree char *text = g_utf8_make_valid(bytes->str, (gssize)bytes->len);
        g_string_append(out, text);
    } else if (value) {
        json_write(out, value, JSON_COMPACT);
    }
}

char *expr_to_text(const json_object *value) {
    GString *text = g_string_new(NULL);
    expr_write_text(text, value);
    return g_string_free(text, FALSE);
}

char *expr_describe(const json_object *value) {
    static const char *const kinds[] = {
        [json_type_null] = "",
        [json_type_boolean] = "the boolean ",
        [json_type_double] = "the float ",
        [json_type_int] = "the integer ",
        [json_type_object] = "the object ",
        [json_type_array] = "the array ",
        [json_type_string] = "the string ",
    };
    g_autofree char *text = json_to_text(value, JSON_MASKED);
    bool shortened = g_utf8_strlen(text, -1) > LONGEST_DESCRIPTION;
    if (shortened) {
        *g_utf8_offset_to_pointer(text, LONGEST_DESCRIPTION) = '\0';
    }
    return g_strconcat(kinds[json_object_get_type(value)], text, shortened ? "..." : "", NULL);
}

weft_status expr_spend(expr_call *call, size_t bytes, weft_error *err) {
    call->evaluation->bytes += bytes;
    if (call->evaluation->bytes > (size_t)EXPR_MOST_MEGABYTES << 20) {
        return error_set(err, WEFT_LIMIT, "an expression may build at most %d MB of values",
                         EXPR_MOST_MEGABYTES);
    }
    return WEFT_OK;
}

static weft_status spend_on_copy(expr_call *call, const json_object *value, int depth,
                                 weft_error *err) {
    if (depth >= JSON_DEEPEST_NESTING) {
        return error_set(err, WEFT_LIMIT, "a value may nest at most %d deep", JSON_DEEPEST_NESTING);
    }
    JSON_EACH_ITEM (item, value) {
        TRY(spend_on_copy(call, item, depth + 1, err));
    }
    JSON_EACH_MEMBER (member, value) {
        TRY(spend_on_copy(call, JSON_VALUE(member), depth + 1, err));
    }
    return expr_spend(call, BYTES_PER_VALUE + expr_text_of(value).length, err);
}

weft_status expr_append(expr_call *call, json_object *array, const json_object *value,
                        weft_error *err) {
    TRY(spend_on_copy(call, value, 1, err));
    json_object_array_add(array, json_copy(value));
    return WEFT_OK;
}

weft_status expr_append_text(expr_call *call, GString *text, const json_object *value,
                             weft_error *err) {
    size_t start = text->len;
    expr_write_text(text, value);
    return expr_spend(call, text->len - start, err);
}

weft_status expr_return_flag(expr_call *call, bool flag) {
    return expr_return(call, json_object_new_boolean(flag));
}

weft_status expr_return_integer(expr_call *call, int64_t number) {
    return expr_return(call, json_object_new_int64(number));
}

weft_status expr_return_text(expr_call *call, const char *text, size_t length, weft_error *err) {
    TRY(expr_spend(call, length, err));
    return expr_return(call, json_object_new_string_len(text, (int)length));
}

static char *trimmed_text(const json_object *value) {
    return g_strstrip(g_strdup(expr_text_of(value).bytes));
}

json_object *expr_to_float(const json_object *value) {
    if (!expr_has_kind(value, EXPR_STRING)) {
        bool number = expr_has_kind(value, EXPR_NUMBER | EXPR_BOOLEAN);
        return number ? json_object_new_double(json_object_get_double(value)) : NULL;
    }
    g_autofree char *trimmed = trimmed_text(value);
    g_autoptr(GString) digits = g_string_new(trimmed);
    // Commas group thousands. .NET would drop the comma of "1,5" too, and give 15.
    if (strchr(trimmed, ',') &&
        g_regex_match_simple("^[-+]?\\d{1,3}(,\\d{3})+(\\.\\d*)?$", trimmed, 0, 0)) {
        g_string_replace(digits, ",", "", 0);
    }
    char *end = NULL;
    double number = g_ascii_strtod(digits->str, &end);
    bool valid = digits->len > 0 && !*end && isfinite(number) && !strpbrk(digits->str, "xX");
    return valid ? json_object_new_double(number) : NULL;
}

json_object *expr_to_integer(const json_object *value) {
    if (expr_has_kind(value, EXPR_INTEGER | EXPR_BOOLEAN)) {
        return json_object_new_int64(json_object_get_int64(value));
    }
    if (expr_has_kind(value, EXPR_STRING)) {
        g_autofree char *digits = trimmed_text(value);
        gint64 number = 0;
        if (g_ascii_string_to_signed(digits, 10, INT64_MIN, INT64_MAX, &number, NULL)) {
            return json_object_new_int64(number);
        }
    }
    g_autoptr(json_object) real = expr_to_float(value);
    double number = json_object_get_double(real);
    bool exact = real && number == trunc(number) && fabs(number) <= 0x1p53;
    return exact ? json_object_new_int64((int64_t)number) : NULL;
}

json_object *expr_to_boolean(const json_object *value) {
    if (expr_has_kind(value, EXPR_NUMBER | EXPR_BOOLEAN)) {
        return json_object_new_boolean(json_object_get_boolean(value));
    }
    g_autofree char *word = expr_has_kind(value, EXPR_STRING) ? trimmed_text(value) : g_strdup("");
    bool yes = g_ascii_strcasecmp(word, "true") == 0;
    return yes || g_ascii_strcasecmp(word, "false") == 0 ? json_object_new_boolean(yes) : NULL;
}
