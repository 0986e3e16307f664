// Functions that read, change and build JSON text.
#include "warehouse/scalar/functions/functions.h"
#include "warehouse/scalar/json_path.h"

static weft_status find(const row_call *call, byte_span *found, bool *is_strict) {
    byte_span path = call->self->count > 1 ? call->in[1].bytes : SPAN_OF("$");
    return json_text_find(call->in[0].bytes, path, found, is_strict, call->err);
}

static weft_status compute_value(const row_call *call) {
    byte_span found;
    bool is_strict = false;
    TRY(find(call, &found, &is_strict));
    if (!found.data || json_text_kind_of(found) == JSON_TEXT_NULL) {
        return give_null(call);
    }
    if (json_text_kind_of(found) >= JSON_TEXT_ARRAY) {
        return is_strict ? BAD_VALUE(call->err, 13623,
                                     "Scalar value cannot be found in the "
                                     "specified JSON path.")
                         : give_null(call);
    }
    found = json_text_unquote(found, call->memory);
    if (text_cut(found, call->self->type).length < found.length) {
        return is_strict ? BAD_VALUE(call->err, 13625,
                                     "String value in the specified JSON path "
                                     "would be truncated.")
                         : give_null(call);
    }
    return give_bytes(call, found);
}

// JSON_VALUE and JSON_QUERY. The result has the text's collation.
static weft_status bind_value(function_call *call) {
    call->shape.type.collation = call->arguments[0]->type.collation;
    call->shape.is_json = call->shape.type.size == TSQL_MAX_SIZE;
    return WEFT_OK;
}

static weft_status compute_query(const row_call *call) {
    byte_span found;
    bool is_strict = false;
    TRY(find(call, &found, &is_strict));
    if (found.data && json_text_kind_of(found) >= JSON_TEXT_ARRAY) {
        return give_bytes(call, found);
    }
    return is_strict ? BAD_VALUE(call->err, 13624,
                                 "Object or array cannot be found in the "
                                 "specified JSON path.")
                     : give_null(call);
}

static weft_status compute_path_exists(const row_call *call) {
    byte_span found;
    bool exists = find(call, &found, NULL) == WEFT_OK && found.data;
    error_clear(call->err);
    return give_integer(call, exists);
}

#define KIND(name) (1 << JSON_TEXT_##name)

static weft_status compute_is_json(const row_call *call) {
    byte_span value;
    g_auto(weft_error) ignored = {0};
    return give_integer(call, json_text_check(call->in[0].bytes, &value, &ignored) == WEFT_OK &&
                                  call->self->option >> json_text_kind_of(value) & 1);
}

static weft_status bind_is_json(function_call *call) {
    static const struct {
        const char *name;
        int kinds;
    } words[] = {{"VALUE", ~0},
                 {"ARRAY", KIND(ARRAY)},
                 {"OBJECT", KIND(OBJECT)},
                 {"SCALAR", KIND(STRING) | KIND(NUMBER)}};
    if (call->shape.count == 1) {
        return WEFT_OK;
    }
    const tsql_expression *word = call->syntax->arguments[1];
    for (size_t i = 0; word->kind == TSQL_COLUMN && i < ARRAY_LENGTH(words); i++) {
        if (g_ascii_strcasecmp(word->text, words[i].name) == 0) {
            call->shape.option = words[i].kinds;
            return WEFT_OK;
        }
    }
    return REFUSE(call->err, 155, "'%.*s' is not a recognized isjson option.",
                  PRINT_SPAN(word->source));
}

static weft_status write_value(GString *out, tsql_value value, arena *memory, weft_error *err) {
    enum { ISO_STYLE = 126 };
    if (value.is_null || value.type.kind == TSQL_TYPE_BIT) {
        g_string_append(out, value.is_null ? "null" : value.integer ? "true" : "false");
        return WEFT_OK;
    }
    if (type_is_number(value.type)) {
        return value_write(out, value, ISO_STYLE, err);
    }
    if (type_is_binary(value.type)) {
        g_autofree char *text =
            g_base64_encode((const guchar *)value.bytes.data, value.bytes.length);
        json_text_write_string(out, SPAN_OF(text));
    } else if (type_is_moment(value.type)) {
        bool is_utc = moment_of(value).offset_minutes == 0;
        TRY(value_write(g_string_append_c(out, '"'), value, ISO_STYLE + is_utc, err));
        g_string_append_c(out, '"');
    } else {
        json_text_write_string(out, text_padded(value, memory));
    }
    return WEFT_OK;
}

static weft_status compute_encoded(const row_call *call) {
    g_autoptr(GString) out = g_string_new(NULL);
    TRY(write_value(out, call->in[0], call->memory, call->err));
    return give_string(call, out);
}

term *term_as_json(statement_run *run, term *text) {
    scalar_term *marked = term_copy(run, text);
    marked->is_json = true;
    return marked;
}

const bound_expression *bound_as_json(statement_run *run, const bound_expression *text) {
    return &term_as_json(run, term_of(text))->bound;
}

static term *encoded(statement_run *run, term *value) {
    tsql_type type = type_of_text(run, true, TSQL_MAX_SIZE);
    return value->is_json
               ? term_relabel(run, value, type)
               : term_make(
                     run, (scalar_term){.type = type, .compute = compute_encoded, OPERANDS(value)});
}

const bound_expression *bound_json_value(statement_run *run, const bound_expression *value) {
    return &encoded(run, term_of(value))->bound;
}

static weft_status compute_entry(const row_call *call) {
    bool has_key = call->self->count > 1;
    tsql_value value = call->in[has_key];
    if (has_key && call->in[0].is_null) {
        return BAD_VALUE(call->err, 13638,
                         "User error : Name parameter value in 'json_object' "
                         "cannot be null");
    }
    if (value.is_null && !call->self->option) {
        return give_null(call);
    }
    g_autoptr(GString) out = g_string_new(NULL);
    if (has_key) {
        json_text_write_string(out, call->in[0].bytes);
        g_string_append_c(out, ':');
    }
    byte_span text = value.is_null ? SPAN_OF("null") : value.bytes;
    return give_string(call, g_string_append_len(out, text.data, (gssize)text.length));
}

weft_status term_json_entry(statement_run *run, const tsql_expression *syntax, term **arguments,
                            size_t index, term **out, weft_error *err) {
    bool has_key = g_str_has_prefix(syntax->text, "JSON_OBJECT");
    term *pair[] = {arguments[index], encoded(run, arguments[index + has_key])};
    if (has_key) {
        TRY(term_as_text(run, pair[0], true, &pair[0], err));
    }
    *out =
        term_make(run, (scalar_term){.type = type_of_text(run, true, TSQL_MAX_SIZE),
                                     .compute = compute_entry,
                                     .option = has_key ? !syntax->ignore_nulls : syntax->keep_nulls,
                                     .takes_nulls = true,
                                     .count = 1 + (size_t)has_key,
                                     .arguments = pair + !has_key});
    return WEFT_OK;
}

static weft_status compute_container(const row_call *call) {
    g_autoptr(GString) out = g_string_new(call->self->option ? "{" : "[");
    for (size_t i = 0; i < call->self->count; i++) {
        if (!call->in[i].is_null) {
            g_string_append(out, out->len > 1 ? "," : "");
            g_string_append_len(out, call->in[i].bytes.data, (gssize)call->in[i].bytes.length);
        }
    }
    return give_string(call, g_string_append_c(out, call->self->option ? '}' : ']'));
}

static weft_status bind_container(function_call *call) {
    size_t step = call->shape.option ? 2 : 1;
    call->shape.count /= step;
    call->shape.is_json = true;
    for (size_t i = 0; i < call->shape.count; i++) {
        TRY(term_json_entry(call->run, call->syntax, call->arguments, i * step, &call->arguments[i],
                            call->err));
    }
    return WEFT_OK;
}

static weft_status give_replaced(const row_call *call, const char *start, const char *end,
                                 const GString *middle) {
    byte_span text = call->in[0].bytes;
    g_autoptr(GString) out = g_string_new_len(text.data, start - text.data);
    g_string_append_len(out, middle->str, (gssize)middle->len);
    return give_string(call, g_string_append_len(out, end, text.data + text.length - end));
}

static weft_status give_appended(const row_call *call, byte_span container, GString *entry) {
    const char *end = container.data + container.length - 1;
    g_string_prepend(entry, json_text_next(&(json_text_cursor){container}) ? "," : "");
    return give_replaced(call, end, end, entry);
}

// Takes a comma with it: the one after it, or else the one before.
static weft_status give_without(const row_call *call, json_text_cursor member) {
    const char *start = member.key.data;
    const char *end = member.value.data + member.value.length;
    bool is_first = member.index == 0;
    if (json_text_next(&member)) {
        end = member.key.data;
    } else if (!is_first) {
        while (*start != ',') {
            start--;
        }
    }
    return give_replaced(call, start, end, &(GString){""});
}

static weft_status compute_modify(const row_call *call) {
    const tsql_value *in = call->in;
    if (in[0].is_null || in[1].is_null) {
        return give_null(call);
    }
    json_text_place place;
    TRY(json_text_locate(in[0].bytes, in[1].bytes, call->memory, &place, call->err));
    byte_span old = place.found.value;
    g_autoptr(GString) value = in[2].is_null
                                   ? g_string_new("null")
                                   : g_string_new_len(in[2].bytes.data, (gssize)in[2].bytes.length);
    if (!place.has_steps && !place.appends) {
        return BAD_VALUE(call->err, 13619,
                         "Unsupported JSON path found in argument 2 of JSON_MODIFY.");
    }
    if (old.data && place.appends) {
        return json_text_kind_of(old) == JSON_TEXT_ARRAY ? give_appended(call, old, value)
               : place.is_strict                         ? BAD_VALUE(call->err, 13621,
                                                                     "Array cannot be found in the specified JSON path.")
                                                         : give_bytes(call, in[0].bytes);
    }
    if (old.data) {
        return in[2].is_null && !place.is_strict && place.key.data
                   ? give_without(call, place.found)
                   : give_replaced(call, old.data, old.data + old.length, value);
    }
    if (!place.parent.data || !place.key.data || (in[2].is_null && !place.appends)) {
        return give_bytes(call, in[0].bytes);
    }
    g_autoptr(GString) member = g_string_new(NULL);
    json_text_write_string(member, place.key);
    g_string_append_printf(member, place.appends ? ":[%s]" : ":%s", value->str);
    return give_appended(call, place.parent, member);
}

static weft_status bind_modify(function_call *call) {
    tsql_type type = call->arguments[2]->type;
    if (type_is_binary(type) || type_is_money(type) || type.kind == TSQL_TYPE_GUID ||
        type.kind >= TSQL_TYPE_TIME) {
        return fail_argument(type, 3, "json_modify", call->err);
    }
    call->arguments[2] = encoded(call->run, call->arguments[2]);
    call->shape.is_json = true;
    return WEFT_OK;
}

const builtin json_builtins[] = {
    {"ISJSON", "text, word?", "int", compute_is_json,
     "1 for an object or an array; or for a VALUE, SCALAR, ARRAY or OBJECT.",
     .option = KIND(ARRAY) | KIND(OBJECT), bind_is_json},
    {"JSON_ARRAY", "any?...", "nvarchar(max)", compute_container, "An array of the values.",
     .bind = bind_container, .takes_nulls = true},
    {"JSON_MODIFY", "text, text, any", "nvarchar(max)", compute_modify,
     "With the value at a path set, appended to, or removed.", .bind = bind_modify,
     .takes_nulls = true},
    {"JSON_OBJECT", "any?...", "nvarchar(max)", compute_container, "An object of key: value pairs.",
     .option = true, bind_container, .takes_nulls = true},
    {"JSON_PATH_EXISTS", "text, text", "int", compute_path_exists, "1 if a path leads to a value."},
    {"JSON_QUERY", "text, text?", "nvarchar(max)", compute_query, "The object or array at a path.",
     .bind = bind_value},
    {"JSON_VALUE", "text, text", "nvarchar(4000)", compute_value, "The scalar at a path.",
     .bind = bind_value},
    {0},
};
