// Numbers in their three forms, and the arithmetic of ticks.
#include "base/convert.h"
#include "m/value.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_EXACT_DOUBLE (INT64_C(1) << 53)
enum { DOUBLE_DIGITS = 15, DECIMAL_DIGITS = 29 };

m_value m_integer(int64_t integer) {
    if (integer >= -LARGEST_EXACT_DOUBLE && integer <= LARGEST_EXACT_DOUBLE) {
        return m_number((double)integer);
    }
    return (m_value){.kind = M_NUMBER, .form = M_INT64, .integer = integer};
}

m_value m_decimal_number(decimal_digits digits, int scale) {
    m_decimal *decimal = m_allocate_bytes(sizeof *decimal);
    *decimal = (m_decimal){digits, scale};
    return (m_value){.kind = M_NUMBER, .form = M_DECIMAL, .decimal = decimal};
}

static void print_decimal(char *text, const m_decimal *decimal) {
    data_field field = {.kind = TYPE_DECIMAL, .precision = DECIMAL_LARGEST_PRECISION, .scale = decimal->scale};
    column_vector column = {.field = &field, .length = 1, .decimals = (decimal_digits *)&decimal->digits};
    *convert_print(text, &column, 0) = '\0';
}

double m_exact_real(m_value number) {
    if (number.form == M_INT64) {
        return (double)number.integer;
    }
    const m_decimal *decimal = number.decimal;
    if (decimal->scale <= 22 && decimal->digits <= LARGEST_EXACT_DOUBLE && decimal->digits >= -LARGEST_EXACT_DOUBLE) {
        return (double)(int64_t)decimal->digits / exp10(decimal->scale); // Both are exact.
    }
    char text[CONVERT_LONGEST_PRINT + 1];
    print_decimal(text, decimal);
    return g_ascii_strtod(text, NULL);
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
    return scale == 0 && whole == (int64_t)whole ? m_integer((int64_t)whole) : m_decimal_number(whole, scale);
}

// The shortest digits that read back as the same double, in .NET's layout.
static void write_real(GString *out, double real) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    static const char *const formats[] = {"%.14e", "%.15e", "%.16e"};
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
        if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, formats[i], fabs(real)), NULL) == fabs(real)) {
            break;
        }
    }
    char *mark = strchr(text, 'e');
    int exponent = (int)strtol(mark + 1, NULL, 10);
    text[1] = text[0];
    const char *digits = text + 1;
    int count = (int)(mark - digits);
    while (count > 1 && digits[count - 1] == '0') {
        count--;
    }
    g_string_append(out, real < 0 ? "-" : "");
    if (exponent >= DOUBLE_DIGITS || exponent < -5) {
        g_string_append_printf(out, "%c%s%.*sE%+03d", *digits, count > 1 ? "." : "", count - 1, digits + 1, exponent);
    } else if (exponent < 0) {
        g_string_append_printf(out, "0.%.*s%.*s", -exponent - 1, "00000", count, digits);
    } else {
        g_string_append_printf(out, "%.*s.%.*s", exponent + 1, digits, count - exponent - 1, digits + exponent + 1);
    }
}

void m_write_number(GString *out, m_value number) {
    double real = m_real(number);
    if (number.form == M_DECIMAL) {
        char text[CONVERT_LONGEST_PRINT + 1];
        print_decimal(text, number.decimal);
        g_string_append(out, text);
    } else if (number.form == M_INT64 || (fabs(real) < 1e15 && real == trunc(real))) {
        g_string_append_printf(out, "%" G_GINT64_FORMAT, number.form == M_INT64 ? number.integer : (int64_t)real);
    } else if (isfinite(real)) {
        write_real(out, real);
    } else {
        g_string_append(out, isnan(real) ? "NaN" : real < 0 ? "-Infinity" : "Infinity");
    }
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
                           "The number is out of range: a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT " is expected.", least, most);
    }
    return M_NULL_VALUE;
}

int64_t m_instant(m_value value) {
    return value.ticks - (value.kind == M_DATETIMEZONE ? value.offset_minutes * TICKS_PER_MINUTE : 0);
}

m_value m_add_ticks(m_value value, int64_t ticks) {
    value.metadata = 0;
    if (value.kind == M_TIME) {
        value.ticks = ((value.ticks + ticks % TICKS_PER_DAY) % TICKS_PER_DAY + TICKS_PER_DAY) % TICKS_PER_DAY;
        return value;
    }
    if (__builtin_add_overflow(value.ticks, ticks, &value.ticks) || value.ticks < 0 || value.ticks >= TICKS_AT_10000) {
        return m_fail("The %s operation failed because the resulting value falls outside the range of allowed values.", m_kind_title(value.kind));
    }
    value.ticks -= value.kind == M_DATE ? value.ticks % TICKS_PER_DAY : 0;
    return value;
}
