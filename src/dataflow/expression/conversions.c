// toString, toDate and their kin, with Java's formats.
#include "dataflow/expression/internal.h"

enum { SETTINGS = ~1U }; // All arguments but the value.

static weft_status make_number_format(const row_call *call, void **out, weft_error *err) {
    return java_number_format_new(row_string(call, 1), row_string(call, 2),
                                  (java_number_format **)out, err);
}

// After the format come a zone and a locale, in either order.
static weft_status make_date_format(const row_call *call, void **out, weft_error *err) {
    const java_zone *zone = NULL;
    const char *locale = NULL;
    for (size_t i = 2; i < call->count; i++) {
        const char *setting = row_string(call, i);
        if (g_ascii_islower(setting[0]) && g_ascii_strcasecmp(setting, "utc") != 0 &&
            !strchr(setting, '/')) {
            locale = setting;
        } else if (*setting) {
            TRY(java_find_zone(setting, &zone, err));
        }
    }
    bool is_date = call->operation->type->kind == TYPE_DATE || ARGUMENT_TYPE(0)->kind == TYPE_DATE;
    return java_date_format_new(row_string(call, 1), locale, is_date ? NULL : zone,
                                (java_date_format **)out, err);
}

static const preparation number_format = {SETTINGS, make_number_format,
                                          (GDestroyNotify)java_number_format_free};
static const preparation date_format = {SETTINGS, make_date_format, g_free};

static datum parse_number(row_call *call) {
    exact_number number;
    return java_number_parse(call->prepared, ARGUMENT(0).text, &number)
               ? cast_exact(number, call->operation->type)
               : DATUM_NULL;
}

static datum format_number(row_call *call) {
    if (kind_is_real(ARGUMENT_TYPE(0)->kind)) {
        java_number_write_real(row_text(call), call->prepared, ARGUMENT(0).real);
    } else {
        java_number_write_exact(row_text(call), call->prepared,
                                datum_exact(ARGUMENT_TYPE(0), ARGUMENT(0)));
    }
    return row_text_result(call);
}

static datum parse_date(row_call *call) {
    int64_t time = 0;
    return java_date_parse(call->prepared, ARGUMENT(0).text, &time)
               ? calendar_result(time, call->operation->type->kind)
               : DATUM_NULL;
}

static datum format_date(row_call *call) {
    datum time = cast_datum(call, ARGUMENT(0), ARGUMENT_TYPE(0), expression_type(TYPE_TIMESTAMP));
    return !time.is_null && java_date_write(row_text(call), call->prepared, time.integer)
               ? row_text_result(call)
               : DATUM_NULL;
}

// A format bears only on the way from or to text.
static weft_status bind_conversion(call_binding *binding) {
    expression_function *function = &binding->function;
    type_kind from = binding_type(binding, 0)->kind;
    type_kind to = binding->type->kind;
    bool writes = to == TYPE_STRING;
    type_kind other = writes ? from : from == TYPE_STRING ? to : TYPE_NULL;
    const datum *format =
        binding->count > 1 ? constant_value(binding->state->plan, binding->arguments[1]) : NULL;
    bool has_format =
        binding->count > 2 ||
        (binding->count > 1 && (!format || (!format->is_null && format->text.length)));
    if (has_format && kind_is_number(other)) {
        function->compute = writes ? format_number : parse_number;
        function->prepare = &number_format;
    } else if (has_format && kind_is_datetime(other)) {
        function->compute = writes ? format_date : parse_date;
        function->prepare = &date_format;
        function->spark_sql = binding->count > 2 ? NULL
                              : writes           ? "date_format($1, $2)"
                                                 : "CAST(to_timestamp($1, $2) AS $T)";
    } else {
        return cast_compile(binding->state, binding->arguments[0], binding->type, &binding->result);
    }
    return WEFT_OK;
}

// toDecimal(value, format) leaves out the precision and the scale.
static weft_status bind_decimal(call_binding *binding) {
    int sizes[] = {10, 2};
    size_t next = 1;
    for (; next < MIN(binding->count, 3) && binding_type(binding, next)->kind != TYPE_STRING;
         next++) {
        datum size;
        TRY(binding_argument(binding, next, "integer"));
        TRY(binding_constant(binding, next, &size));
        sizes[next - 1] = size.is_null ? sizes[next - 1] : (int)size.integer;
    }
    sizes[1] = next == 2 ? MIN(sizes[1], sizes[0]) : sizes[1];
    if (sizes[0] < 1 || sizes[0] > DECIMAL_LARGEST_PRECISION || sizes[1] < 0 ||
        sizes[1] > sizes[0]) {
        return error_set(binding->state->err, WEFT_INVALID,
                         "a decimal has 1 to 38 digits and no more after its point, not (%d,%d)",
                         sizes[0], sizes[1]);
    }
    for (size_t i = next; i < binding->count; i++) {
        TRY(binding_argument(binding, i, "string"));
        binding->arguments[i - next + 1] = binding->arguments[i];
    }
    binding->count -= next - 1;
    binding->type = datum_type_decimal(binding->state->plan, sizes[0], sizes[1]);
    return bind_conversion(binding);
}

static weft_status bind_test(call_binding *binding) {
    const compiler *state = binding->state;
    const char *conversion = binding_format(binding, "to%s", binding->function.name + strlen("is"));
    compiled converted = NULL;
    TRY(call_function(state, function_find(conversion), binding->arguments, binding->count,
                      &converted));
    TRY(CALL(state, "isNull", &converted, converted));
    return CALL(state, "not", &binding->result, converted);
}

weft_status expression_convert(data_plan *plan, compiled value, const data_field *type,
                               const char *format, const char *locale, compiled *out,
                               weft_error *err) {
    compiler state = {NULL, plan, err};
    if (!format || !*format || field_is_nested(type)) {
        return cast_compile(&state, value, type, out);
    }
    compiled arguments[] = {value, expression_string(plan, format),
                            expression_string(plan, locale)};
    call_binding binding = {&state,
                            {"a conversion"},
                            locale ? 3 : 2,
                            arguments,
                            type->kind == TYPE_DECIMAL
                                ? datum_type_decimal(plan, type->precision, type->scale)
                                : expression_type(type->kind)};
    TRY(bind_conversion(&binding));
    *out = binding.result;
    return binding.result ? WEFT_OK : operation_new(&binding, out);
}

#define FORMATTED "(any, string?, string?) "
#define DECIMAL_ARGUMENTS "(any, any?, any?, string?, string?) "
#define TO_NUMBER(name, type, noun)                                                                \
    {"to" name, FORMATTED type, noun ", read by a format and a locale if they are given.",         \
     .bind = bind_conversion}
#define TEST(name, arguments)                                                                      \
    {"is" name, arguments "boolean", "Whether `to" name "` would give a value.", .bind = bind_test}

const expression_function conversion_functions[] = {
    {"toString", "(any, string?, string?, string?) string",
     "Text, by a format, a locale and a zone if they are given. Nested values become JSON.",
     .bind = bind_conversion},
    {"toBoolean", "(any) boolean", "True for t, true, y, yes and 1; false for their opposites.",
     .bind = bind_conversion},
    TO_NUMBER("Byte", "byte", "A byte"),
    TO_NUMBER("Short", "short", "A short"),
    TO_NUMBER("Integer", "integer", "An integer"),
    TO_NUMBER("Long", "long", "A long"),
    TO_NUMBER("Float", "float", "A float"),
    TO_NUMBER("Double", "double", "A double"),
    {"toDecimal", DECIMAL_ARGUMENTS "decimal",
     "A decimal, by precision (10), scale (2), format and locale.", .bind = bind_decimal},
    {"toDate", "(any, string?, string?, string?) date",
     "A date, by a format and a locale; or from milliseconds since 1970.", .bind = bind_conversion},
    {"toTimestamp", "(any, string?, string?, string?) timestamp",
     "A timestamp, by a format, a zone and a locale; or from milliseconds since 1970.",
     .bind = bind_conversion},
    {"toBinary", "(any) binary", "The bytes of a string, a number or an array of bytes.",
     .bind = bind_conversion},
    TEST("Boolean", "(any) "),
    TEST("Byte", FORMATTED),
    TEST("Short", FORMATTED),
    TEST("Integer", FORMATTED),
    TEST("Long", FORMATTED),
    TEST("Float", FORMATTED),
    TEST("Double", FORMATTED),
    TEST("Decimal", DECIMAL_ARGUMENTS),
    TEST("Date", FORMATTED),
    TEST("Timestamp", "(any, string?, string?, string?) "),
    {0},
};
