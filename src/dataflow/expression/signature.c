// Fits a call's arguments to its function's signature.
#include "dataflow/expression/internal.h"

enum { MOST_PARAMETERS = 6, LONGEST_WORD = 16 };

typedef struct {
    size_t count;
    size_t required;
    bool repeats; // The last parameter does.
    char words[MOST_PARAMETERS][LONGEST_WORD];
    byte_span defaults[MOST_PARAMETERS];
    const char *result;
} signature;

static signature read_signature(const expression_function *function) {
    signature read = {0};
    const char *next = function->signature + 1;
    for (; *next != ')'; next += strspn(next, ", "), read.count++) {
        size_t length = strcspn(next, " ?.,)");
        memcpy(read.words[read.count], next, length);
        next += length;
        length = strcspn(next, ",)");
        if (*next == ' ') {
            read.defaults[read.count] = (byte_span){next + strlen(" = "), length - strlen(" = ")};
        }
        read.required += *next != ' ' && *next != '?';
        read.repeats = length > 0 && next[length - 1] == '.';
        next += length;
    }
    read.result = next + strlen(") ");
    return read;
}

bool signature_repeats(const expression_function *function) {
    return strstr(function->signature, "...") != NULL;
}

weft_status signature_check_count(const expression_function *function, size_t count,
                                  weft_error *err) {
    signature read = read_signature(function);
    if (count >= read.required && (read.repeats || count <= read.count)) {
        return WEFT_OK;
    }
    size_t limit = count < read.required ? read.required : read.count;
    const char *bound = read.required == read.count && !read.repeats ? ""
                        : count < read.required                      ? "at least "
                                                                     : "at most ";
    error_describe(err, WEFT_INVALID, "%s takes %s%zu argument%s, not %zu", function->name, bound,
                   limit, limit == 1 ? "" : "s", count);
    return error_hint(err, "it is called as %s%.*s", function->name,
                      (int)(read.result - 1 - function->signature), function->signature);
}

static bool is_string(type_kind kind) {
    return kind == TYPE_STRING || kind == TYPE_TIME;
}

static bool is_boolean(type_kind kind) {
    return kind == TYPE_BOOLEAN;
}

static bool is_moment(type_kind kind) {
    return kind_is_datetime(kind) || kind == TYPE_STRING;
}

static bool is_bytes(type_kind kind) {
    return kind == TYPE_BINARY || kind == TYPE_STRING || kind == TYPE_LIST;
}

static bool is_date(type_kind kind) {
    return kind == TYPE_DATE;
}

static bool is_list(type_kind kind) {
    return kind == TYPE_LIST;
}

static bool is_map(type_kind kind) {
    return kind == TYPE_MAP;
}

typedef struct {
    const char *word;
    const char *description;
    type_kind kind;             // What an argument is converted to,
    bool (*accepts)(type_kind); // if it is one of these
    bool (*keeps)(type_kind);   // and not one of these. May be NULL.
} parameter_type;

static const parameter_type parameter_types[] = {
    {"string", "a string", TYPE_STRING, is_string},
    {"boolean", "a boolean", TYPE_BOOLEAN, is_boolean},
    {"byte", "a number", TYPE_INT8, kind_is_number},
    {"short", "a number", TYPE_INT16, kind_is_number},
    {"integer", "a number", TYPE_INT32, kind_is_number},
    {"long", "a number", TYPE_INT64, kind_is_number},
    {"float", "a number", TYPE_FLOAT, kind_is_number},
    {"double", "a number", TYPE_DOUBLE, kind_is_number},
    {"number", "a number", TYPE_INT32, kind_is_number, kind_is_number},
    {"integral", "a whole number", TYPE_INT32, kind_is_integral, kind_is_integral},
    {"date", "a date", TYPE_DATE, is_moment},
    {"timestamp", "a timestamp", TYPE_TIMESTAMP, is_moment},
    {"datetime", "a date or a timestamp", TYPE_TIMESTAMP, is_moment, is_date},
    {"binary", "binary", TYPE_BINARY, is_bytes},
    {"array", "an array", TYPE_LIST, is_list, is_list},
    {"map", "a map", TYPE_MAP, is_map, is_map},
};

// NULL for `any` and T.
static const parameter_type *find_type(const char *word) {
    size_t length = strcspn(word, "[");
    for (size_t i = 0; i < ARRAY_LENGTH(parameter_types); i++) {
        const char *known = parameter_types[i].word;
        if (strlen(known) == length && strncmp(known, word, length) == 0) {
            return &parameter_types[i];
        }
    }
    return NULL;
}

static const data_field *plain_type(data_plan *plan, const parameter_type *wanted, bool is_array) {
    const data_field *unknown = expression_type(TYPE_NULL);
    const data_field *type = wanted->kind == TYPE_LIST  ? datum_type_list(plan, unknown)
                             : wanted->kind == TYPE_MAP ? datum_type_map(plan, unknown, unknown)
                                                        : expression_type(wanted->kind);
    return is_array ? datum_type_list(plan, type) : type;
}

weft_status binding_refuse(const call_binding *binding, size_t index, const char *wanted) {
    weft_error *err = binding->state->err;
    const data_field *type = binding_type(binding, index);
    error_describe(err, WEFT_TYPE, "argument %zu of %s must be %s, not %s", index + 1,
                   binding->function.name, wanted, datum_type_name(binding->state->plan, type));
    return field_is_nested(type)
               ? WEFT_TYPE
               : error_hint(err, "toString, toInteger, toDate and their kin convert a value");
}

weft_status binding_convert(call_binding *binding, size_t index, const data_field *type) {
    compiled *argument = &binding->arguments[index];
    return cast_compile(binding->state, *argument, type, argument);
}

weft_status binding_argument(call_binding *binding, size_t index, const char *word) {
    const parameter_type *wanted = find_type(word);
    const data_field *type = binding_type(binding, index);
    bool is_array = strchr(word, '[');
    if (is_array && type->kind != TYPE_NULL) {
        TRY(binding_argument(binding, index, "array"));
        type = type->children[0];
    }
    if (!wanted) {
        return is_array ? binding_argument(binding, index, "array") : WEFT_OK;
    }
    if (type->kind != TYPE_NULL && !wanted->accepts(type->kind)) {
        return binding_refuse(binding, index, is_array ? word : wanted->description);
    }
    if (wanted->keeps && wanted->keeps(type->kind)) {
        return WEFT_OK;
    }
    return binding_convert(binding, index, plain_type(binding->state->plan, wanted, is_array));
}

static weft_status widen(const call_binding *binding, const data_field **common,
                         const data_field *type) {
    data_plan *plan = binding->state->plan;
    const data_field *wider = expression_common_type(plan, *common, type);
    if (!wider) {
        return error_set(binding->state->err, WEFT_TYPE, "%s cannot mix %s and %s",
                         binding->function.name, datum_type_name(plan, *common),
                         datum_type_name(plan, type));
    }
    *common = wider;
    return WEFT_OK;
}

weft_status binding_unify(call_binding *binding, size_t first, size_t step,
                          const data_field **out) {
    *out = expression_type(TYPE_NULL);
    for (size_t i = first; i < binding->count; i += step) {
        TRY(widen(binding, out, binding_type(binding, i)));
    }
    for (size_t i = first; i < binding->count; i += step) {
        TRY(binding_convert(binding, i, *out));
    }
    return WEFT_OK;
}

weft_status binding_constant(const call_binding *binding, size_t index, datum *out) {
    const datum *value = constant_value(binding->state->plan, binding->arguments[index]);
    if (!value) {
        return error_set(
            binding->state->err, WEFT_INVALID,
            "argument %zu of %s must be the same for all rows: a literal or a parameter", index + 1,
            binding->function.name);
    }
    *out = *value;
    return WEFT_OK;
}

weft_status binding_constant_text(const call_binding *binding, size_t index, const char **out) {
    datum value = DATUM_NULL;
    if (index < binding->count) {
        TRY(binding_constant(binding, index, &value));
    }
    *out = value.is_null ? NULL
                         : binding_format(binding, "%.*s", (int)value.text.length,
                                          value.text.length ? value.text.data : "");
    return WEFT_OK;
}

void binding_append(call_binding *binding, compiled argument) {
    compiled *longer = ARENA_NEW(&binding->state->plan->memory, compiled, binding->count + 1);
    for (size_t i = 0; i < binding->count; i++) {
        longer[i] = binding->arguments[i];
    }
    longer[binding->count++] = argument;
    binding->arguments = longer;
}

const char *binding_format(const call_binding *binding, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return plan_keep(binding->state->plan, text, g_free);
}

static weft_status add_defaults(call_binding *binding, const signature *read) {
    while (binding->count < read->count && read->defaults[binding->count].data) {
        byte_span span = read->defaults[binding->count];
        g_autofree char *text = g_strndup(span.data, span.length);
        g_auto(arena) memory = {0};
        const script_node *node = NULL;
        compiled value = NULL;
        TRY(script_parse_expression(text, &memory, &node, binding->state->err));
        TRY(compile_value(binding->state, node, &value));
        binding_append(binding, value);
    }
    return WEFT_OK;
}

static const data_field *result_type(const call_binding *binding, const char *word,
                                     const data_field *generic) {
    data_plan *plan = binding->state->plan;
    const parameter_type *named = find_type(word);
    bool is_array = strchr(word, '[');
    if (!named) {
        return is_array ? datum_type_list(plan, generic) : generic;
    }
    return named->keeps && binding->count > 0 ? binding_type(binding, 0)
                                              : plain_type(plan, named, is_array);
}

weft_status signature_apply(call_binding *binding) {
    data_plan *plan = binding->state->plan;
    signature read = read_signature(&binding->function);
    const data_field *generic = expression_type(TYPE_NULL);
    TRY(add_defaults(binding, &read));
    for (size_t i = 0; i < binding->count; i++) {
        const char *word = read.words[MIN(i, read.count - 1)];
        TRY(binding_argument(binding, i, word));
        if (word[0] == 'T') {
            const data_field *type = binding_type(binding, i);
            TRY(widen(binding, &generic, word[1] ? type->children[0] : type));
        }
    }
    for (size_t i = 0; i < binding->count; i++) {
        const char *word = read.words[MIN(i, read.count - 1)];
        if (word[0] == 'T') {
            TRY(binding_convert(binding, i, word[1] ? datum_type_list(plan, generic) : generic));
        }
    }
    binding->type = result_type(binding, read.result, generic);
    return WEFT_OK;
}
