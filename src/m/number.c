// Numbers in their three forms, and the arithmetic of ticks.
#include "base/number.h"
#include "base/convert.h"
#include "m/value.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DOUBLE_DIGITS = 15, DECIMAL_DIGITS = 29 };

m_value m_integer(int64_t integer) {
    const int64_t first_with_exponent = 1000000000000000; // As a double prints.
    if (integer > -first_with_exponent && integer < first_with_exponent) {
        return m_number((double)integer);
    }
    return (m_value){.kind = M_NUMBER, .form = M_INT64, .integer = integer};
}

m_value m_decimal_number(decimal_digits digits, int scale) {
    m_decimal *decimal = m_allocate_bytes(sizeof *decimal);
    *decimal = (m_decimal){digits, scale};
    return (m_value){.kind = M_NUMBER, .form = M_DECIMAL, .decimal = decimal};
}

double m_exact_real(m_value number) {
    if (number.form == M_INT64) {
        return (double)number.integer;
    }
    exact_number exact = exact_from_scaled(number.decimal->digits, number.decimal->scale);
    return exact_to_double(&exact);
}

m_value m_number_literal(const char *digits) {
    const char *significant = digits + strspn(digits, "-0.");
    size_t count = strspn(significant, "0123456789.");
    bool is_plain = !significant[count];
    count -= strchr(significant, '.') != NULL;
    int scale = strchr(digits, '.') ? (int)strlen(strchr(digits, '.') + 1) : 0;
    if (!is_plain || count <= DOUBLE_DIGITS || count > DECIMAL_DIGITS || scale >= DECIMAL_DIGITS) {
        return m_number(g_ascii_strtod(digits, NULL));
    }
    decimal_digits whole = 0;
    for (const char *digit = significant; *digit; digit++) {
        whole = *digit == '.' ? whole : whole * 10 + (*digit - '0');
    }
    whole = *digits == '-' ? -whole : whole;
    return scale == 0 && whole == (int64_t)whole ? m_integer((int64_t)whole)
                                                 : m_decimal_number(whole, scale);
}

void m_write_number(GString *out, m_value number) {
    char text[CONVERT_LONGEST_PRINT];
    const char *end =
        number.form == M_DECIMAL
            ? number_print_decimal(text, number.decimal->digits, number.decimal->scale)
        : number.form == M_INT64 ? number_print_integer(text, number.integer)
                                 : number_print_real(text, number.real + 0.0, false); // Never -0.
    g_string_append_len(out, text, end - text);
}

m_value m_whole(m_value value, int64_t least, int64_t most, int64_t *out) {
    if (value.kind != M_NUMBER) {
        return value.kind == M_ERROR ? value : m_fail_conversion(value, M_NUMBER);
    }
    double real = m_real(value);
    bool fits = value.form == M_INT64 || (real == trunc(real) && fabs(real) < 0x1p63);
    *out = value.form == M_INT64 ? value.integer : fits ? (int64_t)real : 0;
    if (!fits || *out < least || *out > most) {
        return m_fail_with("Expression.Error", value,
                           "The number is out of range: a whole number from %" G_GINT64_FORMAT
                           " to %" G_GINT64_FORMAT " is expected.",
                           least, most);
    }
    return M_NULL_VALUE;
}

int64_t m_instant(m_value value) {
    return value.ticks -
           (value.kind == M_DATETIMEZONE ? value.offset_minutes * TICKS_PER_MINUTE : 0);
}

m_value m_add_ticks(m_value value, int64_t ticks) {
    value.metadata = 0;
    if (value.kind == M_TIME) {
        value.ticks =
            ((value.ticks + ticks % TICKS_PER_DAY) % TICKS_PER_DAY + TICKS_PER_DAY) % TICKS_PER_DAY;
        return value;
    }
    if (__builtin_add_overflow(value.ticks, ticks, &value.ticks) || value.ticks < 0 ||
        value.ticks >= TICKS_AT_10000) {
        return m_fail("The %s operation failed because the resulting value falls outside the range "
                      "of allowed values.",
                      m_kind_title(value.kind));
    }
    value.ticks -= value.kind == M_DATE ? value.ticks % TICKS_PER_DAY : 0;
    return value;
}
