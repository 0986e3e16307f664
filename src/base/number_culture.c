// How each culture writes numbers, and the reading of numbers so written.
#include "base/convert_internal.h"

#include <unicode/unum.h>

enum { LONGEST_SYMBOL = 64, LONGEST_TEXT = 400 };

static const number_culture invariant = {
    ".", ",", 3, 3, "Infinity", "¤", 2, {"$n", "($n)"}, {"n %", "-n %"}};
static const number_culture american = {".", ",", 3, 3, "∞", "$", 2, {"$n", "($n)"}, {"n%", "-n%"}};

static char *read_symbol(const UNumberFormat *format, UNumberFormatSymbol symbol) {
    UChar text[LONGEST_SYMBOL] = {0};
    UErrorCode status = U_ZERO_ERROR;
    unum_getSymbol(format, symbol, text, LONGEST_SYMBOL - 1, &status);
    text[0] = text[0] == u'￥' ? u'¥' : text[0]; // Windows has the narrow one.
    return g_utf16_to_utf8(text, -1, NULL, NULL, NULL);
}

// From ICU's "¤#,##0.00;-¤#,##0.00", whose second half may be left out.
static void read_patterns(const UNumberFormat *format, const char *patterns[2]) {
    UChar source[LONGEST_SYMBOL] = {0};
    UErrorCode status = U_ZERO_ERROR;
    unum_toPattern(format, false, source, LONGEST_SYMBOL - 1, &status);
    g_autoptr(GString) text = g_string_new(NULL);
    for (const UChar *unit = source; *unit; unit++) {
        if (*unit == u'¤' || g_unichar_isspace(*unit)) {
            g_string_append_c(text, *unit == u'¤' ? '$' : ' ');
        } else if (*unit < 0x80 && strchr("-%;()", *unit)) {
            g_string_append_c(text, (char)*unit);
        } else if (*unit == '0' && !g_str_has_suffix(text->str, "n")) {
            g_string_append_c(text, 'n');
        }
    }
    const char *negative = strchr(text->str, ';');
    patterns[0] = g_strndup(text->str, strcspn(text->str, ";"));
    patterns[1] = negative ? g_strdup(negative + 1) : g_strconcat("-", text->str, NULL);
}

static number_culture *read_culture(const char *language_tag) {
    UErrorCode status = U_ZERO_ERROR;
    char locale[ULOC_FULLNAME_CAPACITY] = "";
    uloc_addLikelySubtags(language_tag, locale, sizeof locale - 1, &status); // For its currency.
    uloc_setKeywordValue("numbers", "latn", locale, sizeof locale - 1, &status);
    UNumberFormat *plain = unum_open(UNUM_DECIMAL, NULL, 0, locale, NULL, &status);
    UNumberFormat *money = unum_open(UNUM_CURRENCY, NULL, 0, locale, NULL, &status);
    UNumberFormat *percent = unum_open(UNUM_PERCENT, NULL, 0, locale, NULL, &status);
    number_culture *culture = U_SUCCESS(status) ? g_memdup2(&american, sizeof american) : NULL;
    if (culture) {
        int later_groups = unum_getAttribute(plain, UNUM_SECONDARY_GROUPING_SIZE);
        culture->later_groups = later_groups > 0 ? later_groups : culture->first_group;
        culture->decimal_mark = read_symbol(plain, UNUM_DECIMAL_SEPARATOR_SYMBOL);
        culture->group_mark = read_symbol(plain, UNUM_GROUPING_SEPARATOR_SYMBOL);
        culture->currency = read_symbol(money, UNUM_CURRENCY_SYMBOL);
        culture->currency_places = unum_getAttribute(money, UNUM_MAX_FRACTION_DIGITS);
        read_patterns(money, culture->currency_patterns);
        read_patterns(percent, culture->percent_patterns);
    }
    unum_close(plain);
    unum_close(money);
    unum_close(percent);
    return culture;
}

weft_status number_find_culture(const char *name, const number_culture **out, weft_error *err) {
    if (!name || !*name || g_ascii_strcasecmp(name, "en-US") == 0) {
        *out = name && *name ? &american : &invariant;
        return WEFT_OK;
    }
    static GMutex lock;
    static GData *cultures;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    number_culture *culture = g_datalist_get_data(&cultures, name);
    if (!culture) {
        culture = read_culture(name);
        g_datalist_set_data(&cultures, name, culture);
    }
    *out = culture;
    return culture ? WEFT_OK
                   : error_set(err, WEFT_INVALID, "the culture '%s' has no number format", name);
}

typedef struct {
    const char *next; // Ends in NUL.
    const number_culture *culture;
    bool has_sign;
    bool has_currency;
    bool is_percent;
    bool is_negative;
    bool is_in_parentheses;
} number_reader;

static bool accept(number_reader *reader, const char *text) {
    size_t length = strlen(text);
    bool found = length > 0 && strncmp(reader->next, text, length) == 0;
    reader->next += found ? length : 0;
    return found;
}

// Reads one of the things that may stand on either side of the digits.
static bool read_adornment(number_reader *reader) {
    char first = *reader->next;
    if (!reader->has_sign && (accept(reader, "-") || accept(reader, "+"))) {
        reader->is_negative = first == '-';
        return reader->has_sign = true;
    }
    if (!reader->has_currency && accept(reader, reader->culture->currency)) {
        return reader->has_currency = true;
    }
    if (!reader->is_percent && accept(reader, "%")) {
        return reader->is_percent = true;
    }
    if (g_ascii_isspace(first)) {
        reader->next++;
        return true;
    }
    return accept(reader, "\u00A0") || accept(reader, "\u202F");
}

static void read_prefix(number_reader *reader) {
    while (read_adornment(reader)) {
    }
    if (!reader->has_sign && accept(reader, "(")) {
        reader->has_sign = reader->is_negative = reader->is_in_parentheses = true;
        read_prefix(reader);
    }
}

static bool read_suffix(number_reader *reader) {
    while (read_adornment(reader)) {
    }
    if (reader->is_in_parentheses && accept(reader, ")")) {
        reader->is_in_parentheses = false;
        return read_suffix(reader);
    }
    return !reader->is_in_parentheses && !*reader->next;
}

// Copies the number without its group marks, which .NET takes anywhere after the first digit.
static size_t read_digits(number_reader *reader, char *plain) {
    size_t length = 0;
    for (bool in_fraction = false;;) {
        size_t mark = 0;
        if (g_ascii_isdigit(*reader->next)) {
            plain[length++] = *reader->next++;
        } else if (!in_fraction && accept(reader, reader->culture->decimal_mark)) {
            plain[length++] = '.';
            in_fraction = true;
        } else if (!in_fraction && length > 0 &&
                   (mark = number_group_mark_at(reader->next, reader->culture->group_mark))) {
            reader->next += mark;
        } else {
            break;
        }
    }
    const char *next = reader->next;
    if (g_ascii_tolower(*next) == 'e') {
        size_t head = 1 + (next[1] == '-' || next[1] == '+');
        size_t count = strspn(next + head, "0123456789");
        reader->next += count > 0 ? head + count : 0;
        memcpy(plain + length, next, (size_t)(reader->next - next));
    }
    return length + (size_t)(reader->next - next);
}

bool number_parse(byte_span text, const number_culture *culture, exact_number *out) {
    if (*culture->decimal_mark == '.' && exact_parse(text, out)) {
        return true;
    }
    char written[LONGEST_TEXT], plain[LONGEST_TEXT];
    if (text.length >= sizeof written || memchr(text.data, '\0', text.length)) {
        return false;
    }
    *(char *)mempcpy(written, text.data, text.length) = '\0';
    number_reader reader = {written, culture};
    read_prefix(&reader);
    size_t length = read_digits(&reader, plain);
    if (!read_suffix(&reader) || !exact_parse((byte_span){plain, length}, out)) {
        return false;
    }
    out->negative = reader.is_negative;
    out->exponent -= reader.is_percent ? 2 : 0;
    return true;
}
