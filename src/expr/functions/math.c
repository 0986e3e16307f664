// Arithmetic. Integers stay integers, and one that would overflow is an error.
#include "expr/function.h"

#include <math.h>

static bool calculate_integers(char operation, int64_t left, int64_t right, int64_t *result) {
    switch (operation) {
    case '+':
        return !__builtin_add_overflow(left, right, result);
    case '-':
        return !__builtin_sub_overflow(left, right, result);
    case '*':
        return !__builtin_mul_overflow(left, right, result);
    default:
        if (left == INT64_MIN && right == -1) {
            return false;
        }
        *result = operation == '/' ? left / right : left % right;
        return true;
    }
}

static double calculate_floats(char operation, double left, double right) {
    switch (operation) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    default:
        return operation == '/' ? left / right : fmod(left, right);
    }
}

static weft_status calculate(expr_call *call, char operation, weft_error *err) {
    json_object *left = call->arguments[0];
    json_object *right = call->arguments[1];
    if ((operation == '/' || operation == '%') && json_object_get_double(right) == 0) {
        return expr_refuse(call, 1, "a divisor other than 0", err);
    }
    if (expr_has_kind(left, EXPR_FLOAT) || expr_has_kind(right, EXPR_FLOAT)) {
        double real = calculate_floats(operation, json_object_get_double(left),
                                       json_object_get_double(right));
        if (isfinite(real)) {
            return expr_return(call, json_object_new_double(real));
        }
    } else {
        int64_t whole = 0;
        if (calculate_integers(operation, json_object_get_int64(left), json_object_get_int64(right),
                               &whole)) {
            return expr_return_integer(call, whole);
        }
    }
    g_autofree char *first = expr_describe(left);
    g_autofree char *second = expr_describe(right);
    return error_set(err, WEFT_LIMIT, "%s of %s and %s does not fit in 64 bits",
                     call->node->function->name, first, second);
}

static weft_status add(expr_call *call, weft_error *err) {
    return calculate(call, '+', err);
}

static weft_status subtract(expr_call *call, weft_error *err) {
    return calculate(call, '-', err);
}

static weft_status multiply(expr_call *call, weft_error *err) {
    return calculate(call, '*', err);
}

static weft_status divide(expr_call *call, weft_error *err) {
    return calculate(call, '/', err);
}

static weft_status modulo(expr_call *call, weft_error *err) {
    return calculate(call, '%', err);
}

static weft_status extreme(expr_call *call, int direction, weft_error *err) {
    json_object *array = call->arguments[0];
    bool listed = call->count == 1 && json_count(array) > 0;
    size_t count = listed ? json_count(array) : (size_t)call->count;
    for (size_t i = 0; i < count; i++) {
        json_object *number = listed ? json_object_array_get_idx(array, i) : call->arguments[i];
        if (!expr_has_kind(number, EXPR_NUMBER)) {
            return expr_refuse(call, listed ? 0 : (int)i, "numbers, or one array of them", err);
        }
        if (i == 0 || expr_compare_numbers(number, call->result) == direction) {
            call->result = number;
        }
    }
    return WEFT_OK;
}

static weft_status maximum(expr_call *call, weft_error *err) {
    return extreme(call, 1, err);
}

static weft_status minimum(expr_call *call, weft_error *err) {
    return extreme(call, -1, err);
}

static weft_status random_integer(expr_call *call, weft_error *err) {
    int64_t lowest = json_object_get_int64(call->arguments[0]);
    int64_t limit = json_object_get_int64(call->arguments[1]);
    if (limit < lowest) {
        return expr_refuse(call, 1, "a maximum that is not below the minimum", err);
    }
    uint64_t span = MAX((uint64_t)limit - (uint64_t)lowest, 1);
    uint64_t bits = (uint64_t)g_random_int() << 32 | g_random_int();
    return expr_return_integer(call, (int64_t)((uint64_t)lowest + bits % span));
}

static weft_status range(expr_call *call, weft_error *err) {
    int64_t start = json_object_get_int64(call->arguments[0]);
    int64_t count = json_object_get_int64(call->arguments[1]);
    if (count < 0 || count > EXPR_LONGEST_RANGE) {
        g_autofree char *wanted = g_strdup_printf("a count from 0 to %d", EXPR_LONGEST_RANGE);
        return expr_refuse(call, 1, wanted, err);
    }
    if (start > INT32_MAX - count) {
        return expr_refuse(call, 0, "a start and a count that add up to at most 2147483647", err);
    }
    g_autoptr(json_object) numbers = json_object_new_array_ext((int)count + 1);
    g_autoptr(json_object) number = json_object_new_int64(0);
    for (int64_t i = 0; i < count; i++) {
        json_object_set_int64(number, start + i);
        TRY(expr_append(call, numbers, number, err));
    }
    return expr_return(call, g_steal_pointer(&numbers));
}

const expr_function expr_math_functions[] = {
    {"add", "(left, right)", 2, {EXPR_NUMBER, EXPR_NUMBER}, add, "The sum."},
    {"div",
     "(dividend, divisor)",
     2,
     {EXPR_NUMBER, EXPR_NUMBER},
     divide,
     "The quotient; of two integers, without its fraction."},
    {"max",
     "(number, ...)",
     1,
     {EXPR_NUMBER | EXPR_ARRAY},
     maximum,
     "The highest of the numbers, or of one array.",
     EXPR_REPEATS},
    {"min",
     "(number, ...)",
     1,
     {EXPR_NUMBER | EXPR_ARRAY},
     minimum,
     "The lowest of the numbers, or of one array.",
     EXPR_REPEATS},
    {"mod",
     "(dividend, divisor)",
     2,
     {EXPR_NUMBER, EXPR_NUMBER},
     modulo,
     "The remainder, with the dividend's sign."},
    {"mul", "(left, right)", 2, {EXPR_NUMBER, EXPR_NUMBER}, multiply, "The product."},
    {"rand",
     "(minimum, maximum)",
     2,
     {EXPR_INTEGER, EXPR_INTEGER},
     random_integer,
     "A random integer from the minimum to just below the maximum."},
    {"range",
     "(start, count)",
     2,
     {EXPR_INTEGER, EXPR_INTEGER},
     range,
     "An array of consecutive integers."},
    {"sub", "(left, right)", 2, {EXPR_NUMBER, EXPR_NUMBER}, subtract, "The difference."},
    {0},
};
