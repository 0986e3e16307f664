// .NET's standard and custom numeric formats. As in the .NET Framework, a number is first turned
// into decimal digits, and a format rounds those, half away from zero.
#include "base/convert_internal.h"

#include <math.h>
#include <stdlib.h>

enum { DOUBLE_DIGITS = 15, ROUND_TRIP_DIGITS = 17, ABSENT = -1 };

// 0.digits * 10^point. Zero has no digits, and the last digit of any other is not 0.
typedef struct {
    char digits[CONVERT_LONGEST_PRINT];
    int count;
    int point;
    bool negative;
} digit_string;

static void drop_trailing_zeros(digit_string *number) {
    while (number->count > 0 && number->digits[number->count - 1] == '0') {
        number->count--;
    }
    if (number->count == 0) {
        *number = (digit_string){0};
    }
}

static digit_string digits_of(exact_number value) {
    digit_string number = {.negative = value.negative};
    number.count =
        (int)(number_print_decimal(number.digits, (decimal_digits)value.digits, 0) - number.digits);
    number.point = number.count + value.exponent;
    drop_trailing_zeros(&number);
    return number;
}

static char digit_at(const digit_string *number, int index) {
    return index >= 0 && index < number->count ? number->digits[index] : '0';
}

static void keep_digits(digit_string *number, int count) {
    bool rounds_up = digit_at(number, count) >= '5';
    number->count = CLAMP(count, 0, number->count);
    while (rounds_up && number->count > 0 && number->digits[number->count - 1] == '9') {
        number->count--;
    }
    if (rounds_up && number->count > 0) {
        number->digits[number->count - 1]++;
    } else if (rounds_up) {
        number->digits[number->count++] = '1';
        number->point++;
    }
    drop_trailing_zeros(number);
}

// Whether a group mark follows a digit that has so many more before the point.
static bool ends_group(int following, const number_culture *culture) {
    return following >= culture->first_group &&
           (following - culture->first_group) % culture->later_groups == 0;
}

static void write_digits(GString *out, const digit_string *number, int places, bool grouped,
                         const number_culture *culture) {
    for (int i = MIN(0, number->point - 1); i < number->point + places; i++) {
        if (i == number->point) {
            g_string_append(out, culture->decimal_mark);
        }
        g_string_append_c(out, digit_at(number, i));
        if (grouped && ends_group(number->point - i - 1, culture)) {
            g_string_append(out, culture->group_mark);
        }
    }
}

static void write_fixed(GString *out, digit_string number, int places,
                        const char *const patterns[2], bool grouped,
                        const number_culture *culture) {
    keep_digits(&number, number.point + places);
    for (const char *part = patterns[number.negative]; *part; part++) {
        if (*part == 'n') {
            write_digits(out, &number, places, grouped, culture);
        } else if (*part == '$') {
            g_string_append(out, culture->currency);
        } else {
            g_string_append_c(out, *part);
        }
    }
}

static const char *const signed_patterns[] = {"n", "-n"};

static void write_scientific(GString *out, digit_string number, int places, char letter,
                             int exponent_width, const number_culture *culture) {
    keep_digits(&number, places + 1);
    int exponent = number.count > 0 ? number.point - 1 : 0;
    number.point = 1;
    write_fixed(out, number, places, signed_patterns, false, culture);
    g_string_append_printf(out, "%c%+0*d", letter, exponent_width + 1, exponent);
}

// With a precision of 0, all the digits and no exponent.
static void write_general(GString *out, digit_string number, int precision, char letter,
                          const number_culture *culture) {
    keep_digits(&number, precision > 0 ? precision : number.count);
    if (precision > 0 && (number.point > precision || number.point < -3)) {
        write_scientific(out, number, number.count - 1, g_ascii_islower(letter) ? 'e' : 'E', 2,
                         culture);
    } else {
        write_fixed(out, number, MAX(number.count - number.point, 0), signed_patterns, false,
                    culture);
    }
}

// A letter with up to two digits of precision. A letter of 0 means that the format is custom.
typedef struct {
    char letter;
    int precision;
} standard_format;

static standard_format read_standard_format(const char *format) {
    if (!format || !*format) {
        return (standard_format){'G', ABSENT};
    }
    size_t count = strspn(format + 1, "0123456789");
    if (!g_ascii_isalpha(*format) || format[1 + count] || count > 2) {
        return (standard_format){0, ABSENT};
    }
    return (standard_format){*format, count > 0 ? (int)strtol(format + 1, NULL, 10) : ABSENT};
}

static weft_status write_whole(GString *out, exact_number value, standard_format format,
                               weft_error *err) {
    decimal_digits whole = 0;
    if (!exact_to_scaled(&value, 19, 0, LOSE_NOTHING, &whole) || whole != (int64_t)whole) {
        return error_set(err, WEFT_INVALID,
                         "the format '%c' takes only a whole number of up to 64 bits",
                         format.letter);
    }
    int width = MAX(format.precision, 1);
    if (format.letter == 'x') {
        g_string_append_printf(out, "%.*" G_GINT64_MODIFIER "x", width, (uint64_t)whole);
    } else if (format.letter == 'X') {
        g_string_append_printf(out, "%.*" G_GINT64_MODIFIER "X", width, (uint64_t)whole);
    } else {
        g_string_append_printf(out, "%.*" G_GINT64_FORMAT, width, (int64_t)whole);
    }
    return WEFT_OK;
}

static weft_status write_standard(GString *out, exact_number value, standard_format format,
                                  const number_culture *culture, weft_error *err) {
    digit_string number = digits_of(value);
    bool has_precision = format.precision != ABSENT;
    int places = has_precision ? format.precision : 2;
    switch (g_ascii_toupper(format.letter)) {
    case 'C':
        write_fixed(out, number, has_precision ? places : culture->currency_places,
                    culture->currency_patterns, true, culture);
        return WEFT_OK;
    case 'F':
    case 'N':
        write_fixed(out, number, places, signed_patterns, g_ascii_toupper(format.letter) == 'N',
                    culture);
        return WEFT_OK;
    case 'P':
        number.point += 2;
        write_fixed(out, number, places, culture->percent_patterns, true, culture);
        return WEFT_OK;
    case 'E':
        write_scientific(out, number, has_precision ? places : 6, format.letter, 3, culture);
        return WEFT_OK;
    case 'G':
        write_general(out, number, MAX(format.precision, 0), format.letter, culture);
        return WEFT_OK;
    case 'R':
        write_general(out, number, 0, 'G', culture);
        return WEFT_OK;
    case 'D':
    case 'X':
        return write_whole(out, value, format, err);
    default:
        return error_set(err, WEFT_INVALID, "'%c' is not a standard number format", format.letter);
    }
}

// One step of a custom format. `kind` is one of "0#.,;", or 'E' for an exponent, or 'L' for text.
typedef struct {
    char kind;
    const char *text;
    int length;
    int shift; // The power of ten that a percent or per mille sign multiplies by.
} format_token;

// At the end of the format, gives ';' and stays there.
static format_token next_token(const char **format) {
    const char *start = *format;
    if (!*start || strchr("0#.,;", *start)) {
        *format += *start != '\0';
        return (format_token){*start ? *start : ';', start, 1};
    }
    if (*start == '\'' || *start == '"') {
        const char *end = strchrnul(start + 1, *start);
        *format = end + (*end != '\0');
        return (format_token){'L', start + 1, (int)(end - start - 1)};
    }
    if (*start == '\\') {
        *format += start[1] ? 2 : 1;
        return (format_token){'L', start + 1, start[1] != '\0'};
    }
    const char *zeros = start + 1 + (start[1] == '+' || start[1] == '-');
    if (g_ascii_toupper(*start) == 'E' && *zeros == '0') {
        *format = zeros + strspn(zeros, "0");
        return (format_token){'E', start, (int)(*format - start)};
    }
    ++*format;
    return (format_token){'L', start, 1, *start == '%' ? 2 : g_str_has_prefix(start, "‰") ? 3 : 0};
}

// The sections are for positive numbers, negative ones and zero. The first stands for one left out.
static const char *find_section(const char *format, int index) {
    const char *section = format;
    while (index > 0 && *section) {
        index -= next_token(&section).kind == ';';
    }
    return *section && *section != ';' ? section : format;
}

// What a section asks for. Places are counted in its digit placeholders.
typedef struct {
    int digits;
    int whole_digits;
    int first_zero;
    int after_last_zero;
    int shift;
    bool is_grouped;
    bool is_scientific;
} section_layout;

static section_layout read_layout(const char *section) {
    section_layout layout = {.whole_digits = ABSENT, .first_zero = INT_MAX};
    int commas = 0; // Since the last digit. Just before the point, each divides by 1,000.
    for (format_token token; (token = next_token(&section)).kind != ';';) {
        bool is_whole = layout.whole_digits == ABSENT;
        if (token.kind == '0') {
            layout.first_zero = MIN(layout.first_zero, layout.digits);
            layout.after_last_zero = layout.digits + 1;
        }
        if (token.kind == '0' || token.kind == '#') {
            layout.digits++;
            layout.is_grouped |= is_whole && commas > 0;
            commas = is_whole ? 0 : commas;
        }
        layout.whole_digits = token.kind == '.' && is_whole ? layout.digits : layout.whole_digits;
        commas += token.kind == ',' && is_whole && layout.digits > 0;
        layout.is_scientific |= token.kind == 'E';
        layout.shift += token.shift;
    }
    layout.whole_digits = layout.whole_digits == ABSENT ? layout.digits : layout.whole_digits;
    layout.shift -= 3 * commas;
    return layout;
}

typedef struct {
    GString *out;
    const number_culture *culture;
    section_layout layout;
    digit_string number;
    int place; // Of the next digit: 1 for the units, 0 for the tenths.
} section_writer;

static void write_placeholder(section_writer *writer) {
    const section_layout *layout = &writer->layout;
    int index = writer->number.point - writer->place;
    int placeholder = layout->whole_digits - writer->place;
    bool is_shown = writer->place > 0
                        ? index >= 0 || placeholder >= layout->first_zero
                        : (writer->number.count > 0 && index < writer->number.count) ||
                              placeholder < layout->after_last_zero;
    writer->place--;
    if (is_shown) {
        g_string_append_c(writer->out, digit_at(&writer->number, index));
        if (layout->is_grouped && ends_group(writer->place, writer->culture)) {
            g_string_append(writer->out, writer->culture->group_mark);
        }
    }
}

static void write_exponent(GString *out, format_token token, int exponent) {
    bool has_sign = token.text[1] != '0';
    const char *sign = exponent < 0 ? "-" : token.text[1] == '+' ? "+" : "";
    g_string_append_printf(out, "%c%s%0*d", *token.text, sign, MIN(token.length - 1 - has_sign, 10),
                           abs(exponent));
}

static void write_section(section_writer *writer, const char *section) {
    const section_layout *layout = &writer->layout;
    digit_string *number = &writer->number;
    int exponent = number->count > 0 ? number->point - layout->whole_digits : 0;
    number->point = layout->is_scientific ? layout->whole_digits : number->point;
    writer->place = MAX(number->point, layout->whole_digits);
    bool wants_point = layout->after_last_zero > layout->whole_digits ||
                       (number->count > 0 && number->count > number->point);
    bool wants_exponent = true;
    for (format_token token; (token = next_token(&section)).kind != ';';) {
        while (writer->place > layout->whole_digits && strchr("0#.", token.kind)) {
            write_placeholder(writer); // The digits that the format has no room for.
        }
        if (token.kind == '0' || token.kind == '#') {
            write_placeholder(writer);
        } else if (token.kind == '.') {
            g_string_append(writer->out, wants_point ? writer->culture->decimal_mark : "");
            wants_point = false;
        } else if (token.kind == 'E' && wants_exponent) {
            write_exponent(writer->out, token, exponent);
            wants_exponent = false;
        } else if (token.kind != ',') {
            g_string_append_len(writer->out, token.text, token.length);
        }
    }
}

static void write_custom(GString *out, digit_string number, const char *format,
                         const number_culture *culture) {
    const char *section = find_section(format, number.count == 0 ? 2 : number.negative);
    section_layout layout = read_layout(section);
    if (number.count > 0) {
        number.point += layout.shift;
        keep_digits(&number, layout.digits +
                                 (layout.is_scientific ? 0 : number.point - layout.whole_digits));
        if (number.count == 0) {
            write_custom(out, number, format, culture);
            return;
        }
    }
    g_string_append(out, number.negative && section == format ? "-" : "");
    write_section(&(section_writer){out, culture, layout, number}, section);
}

weft_status number_format_exact(GString *out, exact_number value, const char *format,
                                const number_culture *culture, weft_error *err) {
    standard_format standard = read_standard_format(format);
    if (standard.letter) {
        return write_standard(out, value, standard, culture, err);
    }
    write_custom(out, digits_of(value), format, culture);
    return WEFT_OK;
}

weft_status number_format_real(GString *out, double value, const char *format,
                               const number_culture *culture, weft_error *err) {
    if (!isfinite(value)) {
        g_string_append(g_string_append(out, value < 0 ? "-" : ""),
                        isnan(value) ? "NaN" : culture->infinity);
        return WEFT_OK;
    }
    standard_format standard = read_standard_format(format);
    char letter = g_ascii_toupper(standard.letter);
    exact_number number = exact_round_real(value, DOUBLE_DIGITS);
    bool wants_more = letter == 'R' ? exact_to_double(&number) != value
                                    : letter == 'D' || letter == 'X' ||
                                          (letter == 'E' && standard.precision >= DOUBLE_DIGITS) ||
                                          (letter == 'G' && standard.precision > DOUBLE_DIGITS);
    number = wants_more ? exact_round_real(value, ROUND_TRIP_DIGITS) : number;
    if (letter == 'R' || (letter == 'G' && standard.precision <= 0)) {
        write_general(out, digits_of(number), wants_more ? ROUND_TRIP_DIGITS : DOUBLE_DIGITS,
                      letter == 'R' ? 'G' : standard.letter, culture);
        return WEFT_OK;
    }
    return number_format_exact(out, number, format, culture, err);
}
