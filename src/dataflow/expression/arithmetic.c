// The operators on numbers. Integers wrap around, and division by zero gives null.
#include "dataflow/expression/internal.h"

#include <math.h>

// Computed as a BIGINT and cut to 32 bits, since DuckDB fails where an integer overflows.
#define WRAPPED(symbol)                                                                            \
    "CAST(((CAST($1 AS BIGINT) " symbol " $2 + 2147483648) & 4294967295) - 2147483648 AS INTEGER)"

static uint64_t combine(arithmetic_operator how, uint64_t left, uint64_t right) {
    return how == OPERATOR_ADD ? left + right : how == OPERATOR_MINUS ? left - right : left * right;
}

static int64_t integer_remainder(int64_t left, int64_t right) {
    return right == -1 ? 0 : left % right;
}

static datum compute_integers(row_call *call) {
    int64_t left = ARGUMENT(0).integer;
    int64_t right = ARGUMENT(1).integer;
    type_kind kind = call->operation->type->kind;
    if (VARIANT <= OPERATOR_MULTIPLY) {
        return DATUM_INTEGER(wrap_integer(combine(VARIANT, (uint64_t)left, (uint64_t)right), kind));
    }
    if (right == 0) {
        return DATUM_NULL;
    }
    int64_t rest = integer_remainder(left, right);
    if (VARIANT == OPERATOR_POSITIVE_MOD && rest < 0) {
        rest = wrap_integer((uint64_t)rest + (uint64_t)right, MAX(kind, TYPE_INT32));
        rest = integer_remainder(rest, right);
    }
    return DATUM_INTEGER(rest);
}

static weft_status compute_longs(const void *data, const column_vector *arguments, size_t rows,
                                 column_vector *out, G_GNUC_UNUSED arena *memory,
                                 G_GNUC_UNUSED weft_error *err) {
    arithmetic_operator how = ((const operation *)data)->function.variant;
    for (size_t row = 0; row < rows; row++) {
        out->valid[row] =
            column_is_valid(&arguments[0], row) && column_is_valid(&arguments[1], row);
        out->int64s[row] = (int64_t)combine(how, (uint64_t)arguments[0].int64s[row],
                                            (uint64_t)arguments[1].int64s[row]);
    }
    return WEFT_OK;
}

static double rounded(const row_call *call, double value) {
    return call->operation->type->kind == TYPE_FLOAT ? (float)value : value;
}

static datum compute_reals(row_call *call) {
    double left = ARGUMENT(0).real;
    double right = ARGUMENT(1).real;
    if (VARIANT >= OPERATOR_DIVIDE && right == 0) {
        return DATUM_NULL;
    }
    double result = VARIANT == OPERATOR_ADD        ? left + right
                    : VARIANT == OPERATOR_MINUS    ? left - right
                    : VARIANT == OPERATOR_MULTIPLY ? left * right
                    : VARIANT == OPERATOR_DIVIDE   ? left / right
                                                   : fmod(left, right);
    if (VARIANT == OPERATOR_POSITIVE_MOD && result < 0) {
        result = fmod(rounded(call, result + right), right);
    }
    return DATUM_REAL(rounded(call, result));
}

static void spell_integers(call_binding *binding) {
    static const char *const wrapped[] = {WRAPPED("+"), WRAPPED("-"), WRAPPED("*")};
    expression_function *function = &binding->function;
    function->compute = compute_integers;
    if (function->variant > OPERATOR_MULTIPLY) {
        function->sql = function->variant == OPERATOR_MOD ? "$1 % $2" : NULL;
        const datum *divisor = constant_value(binding->state->plan, binding->arguments[1]);
        function->sql = divisor && divisor->integer > 0 ? function->sql : NULL;
    } else {
        function->sql = binding->type->kind == TYPE_INT32 ? wrapped[function->variant] : NULL;
        function->kernel = binding->type->kind == TYPE_INT64 ? compute_longs : NULL;
    }
}

static weft_status bind_numbers(call_binding *binding) {
    TRY(binding_argument(binding, 0, "number"));
    TRY(binding_argument(binding, 1, "number"));
    binding->type = expression_common_type(binding->state->plan, binding_type(binding, 0),
                                           binding_type(binding, 1));
    if (binding->type->kind == TYPE_DECIMAL) {
        return decimal_bind(binding);
    }
    if (binding->function.variant == OPERATOR_DIVIDE) {
        binding->type = expression_type(TYPE_DOUBLE);
    }
    TRY(binding_convert(binding, 0, binding->type));
    TRY(binding_convert(binding, 1, binding->type));
    if (kind_is_integral(binding->type->kind)) {
        spell_integers(binding);
    }
    return WEFT_OK;
}

static datum join_arrays(row_call *call) {
    datum left = ARGUMENT(0);
    datum right = ARGUMENT(1);
    if (!row_has_room(call, left.count + right.count, sizeof(datum))) {
        return DATUM_NULL;
    }
    datum *items = row_items(call, left.count + right.count);
    for (size_t i = 0; i < left.count + right.count; i++) {
        items[i] = i < left.count ? left.items[i] : right.items[i - left.count];
    }
    return DATUM_ITEMS(items, left.count + right.count);
}

static weft_status bind_minus(call_binding *binding) {
    type_kind left = binding_type(binding, 0)->kind;
    type_kind right = binding_type(binding, 1)->kind;
    if (kind_is_datetime(left)) {
        return calendar_bind_arithmetic(binding);
    }
    if (left == TYPE_NULL && (right == TYPE_NULL || kind_is_datetime(right))) {
        binding->result = binding->arguments[0];
        return WEFT_OK;
    }
    return bind_numbers(binding);
}

static weft_status bind_add(call_binding *binding) {
    static const expression_function arrays = {"add", "(T[], T[]) T[]", .compute = join_arrays,
                                               NULL, "concat($1, $2)"};
    compiled *arguments = binding->arguments;
    type_kind left = binding_type(binding, 0)->kind;
    type_kind right = binding_type(binding, 1)->kind;
    if (left == TYPE_LIST || right == TYPE_LIST) {
        return call_function(binding->state, &arrays, arguments, 2, &binding->result);
    }
    if (left == TYPE_STRING || right == TYPE_STRING) {
        TRY(binding_argument(binding, 0, "string"));
        TRY(binding_argument(binding, 1, "string"));
        return CALL(binding->state, "concat", &binding->result, arguments[0], arguments[1]);
    }
    if (kind_is_datetime(right)) {
        compiled moment = arguments[1];
        arguments[1] = arguments[0];
        arguments[0] = moment;
    }
    return bind_minus(binding);
}

// The variant is true for abs.
static datum change_sign(row_call *call) {
    type_kind kind = call->operation->type->kind;
    datum value = ARGUMENT(0);
    if (kind_is_real(kind)) {
        return DATUM_REAL(VARIANT ? fabs(value.real) : -value.real);
    }
    if (kind == TYPE_DECIMAL) {
        return (datum){.decimal = VARIANT && value.decimal > 0 ? value.decimal : -value.decimal};
    }
    return VARIANT && value.integer > 0
               ? value
               : DATUM_INTEGER(wrap_integer(-(uint64_t)value.integer, kind));
}

static weft_status bind_sign(call_binding *binding) {
    binding->function.sql = kind_is_integral(binding->type->kind) ? NULL : binding->function.sql;
    return WEFT_OK;
}

static datum combine_bits(row_call *call) {
    int64_t left = ARGUMENT(0).integer;
    int64_t right = ARGUMENT(1).integer;
    return DATUM_INTEGER(VARIANT == '&'   ? left & right
                         : VARIANT == '|' ? left | right
                                          : left ^ right);
}

static weft_status bind_bits(call_binding *binding) {
    if (binding_type(binding, 0)->kind == TYPE_BOOLEAN ||
        binding_type(binding, 1)->kind == TYPE_BOOLEAN) {
        int symbol = binding->function.variant;
        const char *name = symbol == '&' ? "and" : symbol == '|' ? "or" : "xor";
        return call_function(binding->state, function_find(name), binding->arguments, 2,
                             &binding->result);
    }
    TRY(binding_argument(binding, 0, "integral"));
    TRY(binding_argument(binding, 1, "integral"));
    return binding_unify(binding, 0, 1, &binding->type);
}

const expression_function arithmetic_functions[] = {
    {"add", "(any, any) any",
     "`+`: adds numbers, days to a date or milliseconds to a timestamp; joins strings or arrays.",
     compute_reals, "$1 + $2", "$1 + $2", OPERATOR_ADD, .bind = bind_add},
    {"minus", "(any, any) any",
     "`-`: the opposite; between dates it gives days, and between timestamps milliseconds.",
     compute_reals, "$1 - $2", "$1 - $2", OPERATOR_MINUS, .bind = bind_minus},
    {"multiply", "(number, number) number", "The same as `*`.", compute_reals, "$1 * $2", "$1 * $2",
     OPERATOR_MULTIPLY, .bind = bind_numbers},
    {"divide", "(number, number) number", "`/`: a double, or between decimals a decimal.",
     compute_reals, "$1 / nullif($2, 0)", "$1 / $2", OPERATOR_DIVIDE, .bind = bind_numbers},
    {"mod", "(number, number) number", "`%`: the remainder, with the sign of the first.",
     compute_reals, NULL, "$1 % $2", OPERATOR_MOD, .bind = bind_numbers},
    {"pMod", "(number, number) number", "The remainder, made positive.", compute_reals, NULL,
     "pmod($1, $2)", OPERATOR_POSITIVE_MOD, .bind = bind_numbers},
    {"negate", "(number) number", "The number with the other sign.", change_sign, "- $1", "- $1",
     false, .bind = bind_sign},
    {"abs", "(number) number", "The number without its sign.", change_sign, "abs($1)", "abs($1)",
     true, .bind = bind_sign},
    {"bitwiseAnd", "(any, any) integral", "The same as `&`.", combine_bits, "$1 & $2", "$1 & $2",
     '&', .bind = bind_bits},
    {"bitwiseOr", "(any, any) integral", "The same as `\\|`.", combine_bits, "$1 | $2", "$1 | $2",
     '|', .bind = bind_bits},
    {"bitwiseXor", "(any, any) integral", "The same as `^`, which takes booleans too.",
     combine_bits, "xor($1, $2)", "$1 ^ $2", '^', .bind = bind_bits},
    {0},
};
