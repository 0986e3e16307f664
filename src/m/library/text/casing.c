// Upper, lower and title case. As in .NET, a character maps to one character: ß has no upper case.
#include "m/library/number/number.h"
#include "m/library/text/private.h"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

typedef enum { LOWER, UPPER, TITLE } casing;
enum { CAPITAL_DOTTED_I = 0x130, SMALL_DOTLESS_I = 0x131, SMALL_LONG_S = 0x17F };
typedef enum { ORDINAL_RULES, COMMON_RULES, TURKIC_RULES } case_rules;

m_value text_culture_name(m_session *m, m_value culture, const char **out) {
    if (culture.kind == M_NULL) {
        *out = m->settings.culture ? m->settings.culture : "en-US";
        return M_NULL_VALUE;
    }
    const m_culture *found = NULL;
    *out = culture.text->bytes;
    return m_find_culture(m, culture, &found);
}

static bool has_language(const char *culture, const char *language) {
    return g_ascii_strncasecmp(culture, language, 2) == 0 && !g_ascii_isalpha(culture[2]);
}

static UChar32 change_character(UChar32 character, casing wanted, case_rules rules) {
    if (rules == TURKIC_RULES && character == (wanted == LOWER ? 'I' : 'i')) {
        return wanted == LOWER ? SMALL_DOTLESS_I : CAPITAL_DOTTED_I;
    }
    if (rules == ORDINAL_RULES && (character == SMALL_DOTLESS_I || character == SMALL_LONG_S)) {
        return character;
    }
    return wanted == LOWER   ? u_tolower(character)
           : wanted == UPPER ? u_toupper(character)
                             : u_totitle(character);
}

// A word starts at a letter, and runs on through digits, marks and apostrophes.
static bool continues_word(UChar32 character, bool is_in_word) {
    uint32_t separators = U_GC_Z_MASK | U_GC_P_MASK | U_GC_S_MASK | U_GC_CC_MASK | U_GC_CF_MASK;
    return is_in_word ? character == '\'' || !(U_GET_GC_MASK(character) & separators)
                      : u_isalpha(character);
}

static m_value change_case(const m_text *text, casing wanted, case_rules rules) {
    if (text->is_ascii && wanted != TITLE && rules != TURKIC_RULES) {
        m_value changed = m_text_of(text->bytes, text->length);
        char *bytes = (char *)changed.text->bytes;
        char first = wanted == UPPER ? 'a' : 'A';
        for (size_t i = 0, length = text->length; i < length; i++) {
            bytes[i] = (char)(bytes[i] ^ ((uint8_t)(bytes[i] - first) < 26 ? 0x20 : 0));
        }
        return changed;
    }
    char *bytes = m_allocate_bytes(text->length * 2 + 1);
    size_t length = 0;
    bool is_in_word = false;
    for (size_t i = 0; i < text->length;) {
        UChar32 character = 0;
        U8_NEXT_UNSAFE(text->bytes, i, character);
        UChar32 changed = change_character(character, is_in_word ? LOWER : wanted, rules);
        U8_APPEND_UNSAFE(bytes, length, changed);
        is_in_word = wanted == TITLE && continues_word(character, is_in_word);
    }
    return m_text_of(bytes, length);
}

m_value text_fold_case(const m_text *text) {
    return change_case(text, UPPER, ORDINAL_RULES);
}

static m_value text_change_case(const m_call *call) {
    const char *culture = NULL;
    M_CHECK(text_culture_name(call->m, call->arguments[1], &culture));
    bool is_turkic = has_language(culture, "tr") || has_language(culture, "az");
    return change_case(call->arguments[0].text, (casing)call->variant,
                       is_turkic ? TURKIC_RULES : COMMON_RULES);
}

#define BY_CULTURE OF_TEXT ", optional culture as nullable text" TO_TEXT

const m_builtin m_text_casings[] = {
    {"Text.Lower", BY_CULTURE, text_change_case, .variant = LOWER, .keeps_null = true},
    {"Text.Upper", BY_CULTURE, text_change_case, .variant = UPPER, .keeps_null = true},
    {"Text.Proper", BY_CULTURE, text_change_case, .variant = TITLE, .keeps_null = true},
    {NULL},
};
