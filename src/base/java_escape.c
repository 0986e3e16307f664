// The escapes of Java's string literals.
#include "base/java.h"

#include <string.h>
#include <unicode/utf16.h>

enum { UNIT_LENGTH = sizeof "\\u0000" - 1 };

static bool read_code_unit(const char *text, gunichar *out) {
    bool found = text[0] == '\\' && text[1] == 'u';
    *out = 0;
    for (size_t i = 2; found && i < UNIT_LENGTH; i++) {
        found = g_ascii_isxdigit(text[i]);
        *out = *out << 4 | (gunichar)g_ascii_xdigit_value(text[i]);
    }
    return found;
}

size_t java_read_code_point(const char *text, gunichar *out) {
    gunichar trail = 0;
    if (!read_code_unit(text, out)) {
        return 0;
    }
    if (U16_IS_LEAD(*out) && read_code_unit(text + UNIT_LENGTH, &trail) && U16_IS_TRAIL(trail)) {
        *out = (gunichar)U16_GET_SUPPLEMENTARY(*out, trail);
        return 2 * (size_t)UNIT_LENGTH;
    }
    return UNIT_LENGTH;
}

size_t java_append_escape(GString *out, const char *text) {
    static const char letters[] = "ntrbf\\'\"";
    static const char meanings[] = "\n\t\r\b\f\\'\"";
    gunichar character = 0;
    size_t length = java_read_code_point(text, &character);
    const char *letter = text[1] ? strchr(letters, text[1]) : NULL;
    if (length) {
        g_string_append_unichar(out, g_unichar_validate(character) ? character : '?');
    } else if (letter) {
        g_string_append_c(out, meanings[letter - letters]);
    }
    return letter ? 2 : length;
}
