// Java's DecimalFormat, and its plain text for doubles.
#include "base/java.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DIGITS = 80 };

struct java_number_format {
    const number_culture *culture;
    GString *prefixes[2]; // For a positive and a negative number.
    GString *suffixes[2];
    int least_whole;
    int most_whole; // Only with an exponent.
    int least_fraction;
    int most_fraction;
    int group;
    int exponent_digits;
    int shift; // 2 for a percentage.
    bool shows_point;
};

// 0.digits * 10^point, without trailing zeros.
typedef struct {
    char digits[MOST_DIGITS];
    int count;
    int point;
} digit_list;

// Stops at the digits, a semicolon or the end. False if a quote is left open.
static bool read_affix(const char **pattern, bool is_prefix, java_number_format *format,
                       GString *out) {
    bool quoted = false;
    const char *next = *pattern;
    for (; *next && (quoted || !strchr(is_prefix ? "#0,.;" : ";", *next)); next++) {
        if (*next == '\'' && next[1] != '\'') {
            quoted = !quoted;
        } else if (!quoted && g_str_has_prefix(next, "¤")) {
            g_string_append(out, format->culture->currency);
            next++;
        } else {
            format->shift = quoted                        ? format->shift
                            : *next == '%'                ? 2
                            : g_str_has_prefix(next, "‰") ? 3
                                                          : format->shift;
            next += *next == '\'';
            g_string_append_c(out, *next);
        }
    }
    *pattern = next;
    return !quoted;
}

// digits := "#"... "0"... [ "." "0"... "#"... ] [ "E" "0"... ], with commas before the point
static bool read_digit_pattern(const char **pattern, java_number_format *format) {
    const char *next = *pattern;
    int group = -1;
    for (; *next == ',' || *next == '0' || (*next == '#' && !format->least_whole); next++) {
        group = *next == ',' ? 0 : group + (group >= 0);
        format->least_whole += *next == '0';
        format->most_whole += *next != ',';
    }
    format->group = MAX(group, 0);
    if (*next == '.') {
        format->least_fraction = (int)strspn(++next, "0");
        format->most_fraction =
            format->least_fraction + (int)strspn(next + format->least_fraction, "#");
        next += format->most_fraction;
        format->shows_point = format->most_whole == 0 || format->most_fraction == 0;
        if (format->least_whole + format->least_fraction == 0) { // "#.#" is "0.#", and ".#" ".0".
            format->least_whole = MIN(format->most_whole, 1);
            format->least_fraction = format->most_whole ? 0 : MIN(format->most_fraction, 1);
        }
    }
    if (*next == 'E') {
        format->exponent_digits = (int)strspn(++next, "0");
        next += format->exponent_digits;
    }
    *pattern = next;
    return group != 0 && next[-1] != 'E' && (!*next || !strchr("#0,.", *next));
}

static bool read_pattern(const char *next, java_number_format *format) {
    if (!read_affix(&next, true, format, format->prefixes[0]) ||
        (*next && *next != ';' && !read_digit_pattern(&next, format)) ||
        !read_affix(&next, false, format, format->suffixes[0])) {
        return false;
    }
    if (next[0] == ';' && next[1]) {
        next++;
        bool is_closed = read_affix(&next, true, format, format->prefixes[1]);
        next += strspn(next, "#0,.E");
        if (!is_closed || !read_affix(&next, false, format, format->suffixes[1])) {
            return false;
        }
        if (!g_string_equal(format->prefixes[0], format->prefixes[1]) ||
            !g_string_equal(format->suffixes[0], format->suffixes[1])) {
            return true;
        }
    }
    g_string_printf(format->prefixes[1], "-%s", format->prefixes[0]->str);
    g_string_assign(format->suffixes[1], format->suffixes[0]->str);
    return true;
}

weft_status java_number_format_new(const char *pattern, const char *locale,
                                   java_number_format **out, weft_error *err) {
    g_autoptr(java_number_format) format = g_new0(java_number_format, 1);
    for (size_t i = 0; i < 2; i++) {
        format->prefixes[i] = g_string_new(NULL);
        format->suffixes[i] = g_string_new(NULL);
    }
    TRY(number_find_culture(locale ? locale : "en-US", &format->culture, err));
    if (!*pattern) {
        format->most_fraction = MOST_DIGITS;
        format->group = 3;
    }
    if (!read_pattern(pattern, format)) {
        return error_set(err, WEFT_INVALID, "\"%s\" is not a number format such as #,##0.00",
                         pattern);
    }
    *out = g_steal_pointer(&format);
    return WEFT_OK;
}

void java_number_format_free(java_number_format *format) {
    for (size_t i = 0; i < 2; i++) {
        g_string_free(format->prefixes[i], TRUE);
        g_string_free(format->suffixes[i], TRUE);
    }
    g_free(format);
}

static bool take_text(byte_span *text, const char *wanted) {
    size_t length = strlen(wanted);
    bool found = text->length >= length && (!length || memcmp(text->data, wanted, length) == 0);
    if (found && length) {
        *text = (byte_span){text->data + length, text->length - length};
    }
    return found;
}

static bool starts_with_digit(byte_span text) {
    return text.length > 0 && g_ascii_isdigit(*text.data);
}

static byte_span after_first(byte_span text) {
    return (byte_span){text.data + 1, text.length - 1};
}

static int take_exponent(byte_span *text) {
    byte_span rest = *text;
    int exponent = 0;
    int sign = take_text(&rest, "E-") ? -1 : take_text(&rest, "E");
    for (; sign && starts_with_digit(rest); *text = rest = after_first(rest)) {
        exponent = MIN(exponent * 10 + (*rest.data - '0'), G_MAXINT16);
    }
    return sign * exponent;
}

static bool take_number(const java_number_format *format, byte_span *text, exact_number *out) {
    bool has_digit = false;
    bool in_fraction = false;
    *out = (exact_number){0};
    for (byte_span rest = *text;;) {
        if (starts_with_digit(rest)) {
            bool fits = out->digits < exact_power_of_ten(DECIMAL_LARGEST_PRECISION - 1);
            out->digits = fits ? out->digits * 10 + (unsigned)(*rest.data - '0') : out->digits;
            out->exponent += fits ? -(int)in_fraction : !in_fraction;
            has_digit = true;
            *text = rest = after_first(rest);
        } else if (!in_fraction && take_text(&rest, format->culture->decimal_mark)) {
            in_fraction = true;
            *text = rest;
        } else if (in_fraction || !format->group ||
                   !take_text(&rest, format->culture->group_mark)) {
            break;
        }
    }
    out->exponent += take_exponent(text) - format->shift;
    return has_digit;
}

// Of the two forms that fit, the one with more text around its digits wins.
bool java_number_parse(const java_number_format *format, byte_span text, exact_number *out) {
    size_t least_left = SIZE_MAX;
    for (size_t i = 0; i < 2; i++) {
        byte_span rest = text;
        exact_number number;
        if (take_text(&rest, format->prefixes[i]->str) && take_number(format, &rest, &number) &&
            take_text(&rest, format->suffixes[i]->str) && rest.length < least_left) {
            least_left = rest.length;
            *out = number;
            out->negative = i;
        }
    }
    return least_left != SIZE_MAX;
}

static void drop_zeros(digit_list *list) {
    while (list->count > 0 && list->digits[list->count - 1] == '0') {
        list->count--;
    }
}

static digit_list list_digits(exact_number value) {
    digit_list list;
    list.count =
        (int)(number_print_decimal(list.digits, (decimal_digits)value.digits, 0) - list.digits);
    list.point = value.digits ? list.count + value.exponent : 0;
    drop_zeros(&list);
    return list;
}

// Whether the shortest digits of a double, which end in 5, lie below (1) or above (-1) its value.
static int side_of_tie(const digit_list *list, double real) {
    char text[MOST_DIGITS];
    g_ascii_formatd(text, sizeof text, "%.60e", fabs(real));
    text[1] = text[0];
    const char *last = text + list->count;
    return *last != '5' ? -1 : last[1 + strspn(last + 1, "0")] != 'e';
}

// Half to even. `real` is the double that the digits stand for, or 0.
static void round_digits(digit_list *list, int keep, double real) {
    if (keep >= list->count) {
        return;
    }
    bool up = keep >= 0 && list->digits[keep] >= '5';
    if (up && list->digits[keep] == '5' && keep + 1 == list->count) {
        int side = real == 0 ? 0 : side_of_tie(list, real);
        up = side ? side > 0 : keep > 0 && list->digits[keep - 1] % 2;
    }
    list->count = MAX(keep, 0);
    while (up && list->count > 0 && list->digits[list->count - 1] == '9') {
        list->count--;
    }
    if (up && list->count == 0) {
        list->digits[list->count++] = '0';
        list->point++;
    }
    if (up) {
        list->digits[list->count - 1]++;
    }
    drop_zeros(list);
    list->point = list->count ? list->point : 0;
}

static void write_digits(GString *out, const digit_list *list, int from, int to) {
    for (int i = from; i < to; i++) {
        g_string_append_c(out, i >= 0 && i < list->count ? list->digits[i] : '0');
    }
}

static void write_fixed(GString *out, const java_number_format *format, const digit_list *list) {
    int fraction = MAX(format->least_fraction, list->count - list->point);
    int whole = MAX(MAX(format->least_whole, list->point), fraction == 0);
    for (int left = whole; left > 0; left--) {
        write_digits(out, list, list->point - left, list->point - left + 1);
        if (format->group && left > 1 && (left - 1) % format->group == 0) {
            g_string_append(out, format->culture->group_mark);
        }
    }
    g_string_append(out, fraction || format->shows_point ? format->culture->decimal_mark : "");
    write_digits(out, list, list->point, list->point + fraction);
}

// With "##0", the exponent is a multiple of three.
static void write_scientific(GString *out, const java_number_format *format,
                             const digit_list *list) {
    int period = format->most_whole;
    int whole = format->least_whole;
    if (period > 1 && period > whole) {
        whole = list->count ? ((list->point - 1) % period + period) % period + 1 : 1;
    }
    int total = MAX(list->count, format->least_whole + format->least_fraction);
    int exponent = list->count ? list->point - whole : 0;
    write_digits(out, list, 0, whole);
    g_string_append(out, total > whole || format->shows_point ? format->culture->decimal_mark : "");
    write_digits(out, list, whole, total);
    g_string_append_printf(out, "E%s%0*d", exponent < 0 ? "-" : "", format->exponent_digits,
                           abs(exponent));
}

static void write_number(GString *out, const java_number_format *format, exact_number value,
                         double real) {
    digit_list list = list_digits(value);
    g_string_append(out, format->prefixes[value.negative]->str);
    if (isinf(real)) {
        g_string_append(out, "∞");
    } else if (format->exponent_digits) {
        round_digits(&list, format->most_whole + format->most_fraction, real);
        write_scientific(out, format, &list);
    } else {
        round_digits(&list, list.point + format->most_fraction, real);
        write_fixed(out, format, &list);
    }
    g_string_append(out, format->suffixes[value.negative]->str);
}

void java_number_write_exact(GString *out, const java_number_format *format, exact_number value) {
    value.exponent += format->shift;
    write_number(out, format, value, 0);
}

void java_number_write_real(GString *out, const java_number_format *format, double value) {
    value *= (double)exact_power_of_ten(format->shift);
    if (isnan(value)) {
        g_string_append(out, "NaN");
    } else {
        exact_number infinite = {.negative = value < 0};
        write_number(out, format, isinf(value) ? infinite : exact_from_real(value, false), value);
    }
}

void java_write_real(GString *out, double value, bool single) {
    if (!isfinite(value)) {
        g_string_append(out, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
        return;
    }
    digit_list list = list_digits(exact_from_real(value, single));
    bool is_plain = list.point >= -2 && list.point <= 7;
    int point = is_plain ? list.point : 1;
    g_string_append(out, signbit(value) ? "-" : "");
    write_digits(out, &list, MIN(point - 1, 0), point);
    g_string_append_c(out, '.');
    write_digits(out, &list, point, MAX(list.count, point + 1));
    if (!is_plain) {
        g_string_append_printf(out, "E%d", list.point - 1);
    }
}
