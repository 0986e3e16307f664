// Collations: which characters are equal, and how text sorts.
#include "warehouse/scalar/scalar.h"

#include <unicode/uchar.h>

// Those whose alphabet and code page are Latin1_General's.
static const char *const designators[] = {"SQL_Latin1_General_CP1", "Latin1_General_100",
                                          "Latin1_General_140", "Latin1_General"};

static bool apply_flag(const char *flag, tsql_collation *out) {
    static const char *const neutral[] = {"CS", "AS", "KS", "WS", "SC", "VSS", NULL};
    bool *set = g_str_equal(flag, "CI")                                 ? &out->ignores_case
                : g_str_equal(flag, "AI")                               ? &out->ignores_accents
                : g_str_equal(flag, "UTF8")                             ? &out->is_utf8
                : g_str_equal(flag, "BIN") || g_str_equal(flag, "BIN2") ? &out->is_binary
                                                                        : NULL;
    if (set) {
        *set = true;
    }
    return set || g_strv_contains(neutral, flag);
}

weft_status tsql_collation_find(const char *name, tsql_collation *out, weft_error *err) {
    g_autofree char *capitals = g_ascii_strup(name, -1);
    for (size_t i = 0; i < ARRAY_LENGTH(designators); i++) {
        size_t length = strlen(designators[i]);
        if (g_ascii_strncasecmp(name, designators[i], length) != 0 || name[length] != '_') {
            continue;
        }
        *out = (tsql_collation){0};
        g_auto(GStrv) flags = g_strsplit(capitals + length + 1, "_", -1);
        bool is_valid = flags[0] != NULL;
        for (char **flag = flags; *flag; flag++) {
            is_valid &= apply_flag(*flag, out);
        }
        if (is_valid && (out->is_binary || flags[1])) {
            memcpy(capitals, designators[i], length);
            out->name = g_intern_string(capitals);
            return WEFT_OK;
        }
        return REFUSE(err, 448, "Invalid collation '%s'.", name);
    }
    if (!strstr(capitals, "_CI_A") && !strstr(capitals, "_CS_A") && !strstr(capitals, "_BIN")) {
        return REFUSE(err, 448, "Invalid collation '%s'.", name);
    }
    error_describe(err, WEFT_UNSUPPORTED, "the collation %s is not supported", name);
    return error_hint(err, "weft has the Latin1_General and SQL_Latin1_General_CP1 collations");
}

weft_status collation_combine(tsql_collation *into, tsql_collation other, const char *operation,
                              weft_error *err) {
    if (!into->name || (other.name && other.strength > into->strength)) {
        *into = other;
    } else if (operation && other.name && other.name != into->name &&
               other.strength == into->strength && other.strength > 0) {
        return REFUSE(err, 468,
                      "Cannot resolve the collation conflict between \"%s\" and \"%s\" in the %s "
                      "operation.",
                      other.name, into->name, operation);
    }
    return WEFT_OK;
}

static bool is_accent(gunichar character) {
    return character >= 0x300 && character < 0x370;
}

static gunichar without_accents(gunichar character) {
    static const uint16_t stroked[][2] = {{0xD8, 'O'},  {0xF8, 'o'},  {0x141, 'L'},
                                          {0x142, 'l'}, {0x110, 'D'}, {0x111, 'd'}};
    gunichar base = 0;
    gunichar mark = 0;
    while (g_unichar_decompose(character, &base, &mark) && is_accent(mark)) {
        character = base;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(stroked); i++) {
        character = character == stroked[i][0] ? stroked[i][1] : character;
    }
    return is_accent(character) ? 0 : character;
}

// Unicode's simple mapping, which is what DuckDB's lower() applies.
static gunichar in_lower_case(gunichar character) {
    return character < 0x80 ? (gunichar)g_ascii_tolower((char)character)
                            : (gunichar)u_tolower((UChar32)character);
}

gunichar collation_fold_character(gunichar character, tsql_collation collation) {
    if (collation.ignores_accents && character >= 0x80) {
        character = without_accents(character);
    }
    return collation.ignores_case ? in_lower_case(character) : character;
}

byte_span collation_fold(byte_span text, tsql_collation collation, arena *memory) {
    char *folded = arena_allocate(memory, 2 * text.length);
    char *end = folded;
    for (const char *next = text.data; next < text.data + text.length;
         next = g_utf8_next_char(next)) {
        gunichar character = collation_fold_character(g_utf8_get_char(next), collation);
        if (character || !*next) {
            end += g_unichar_to_utf8(character, end);
        }
    }
    return (byte_span){folded, (size_t)(end - folded)};
}

bool collation_search(byte_span text, size_t start, byte_span needle, tsql_collation collation,
                      byte_span *found) {
    const char *end = text.data + text.length;
    if (!collation.ignores_case && !collation.ignores_accents) {
        *found = needle;
        found->data = memmem(text.data + start, text.length - start, needle.data, needle.length);
        return found->data != NULL;
    }
    const char *needle_end = needle.data + needle.length;
    for (const char *first = text.data + start; first < end; first = g_utf8_next_char(first)) {
        const char *next = first;
        const char *wanted = needle.data;
        while (wanted < needle_end && next < end &&
               collation_fold_character(g_utf8_get_char(next), collation) ==
                   collation_fold_character(g_utf8_get_char(wanted), collation)) {
            next = g_utf8_next_char(next);
            wanted = g_utf8_next_char(wanted);
        }
        if (wanted == needle_end) {
            *found = (byte_span){first, (size_t)(next - first)};
            return true;
        }
    }
    return false;
}

// A sort key has up to four levels with a zero after each: letters, accents, case, and the marks
// that Windows' word sort passes over. Signs come before digits, and digits before letters.
enum { LEVELS = 4, FIRST_SIGN = 0x02, OTHER_SIGN = 0x30, FIRST_DIGIT = 0x40, OTHER_LETTER = 0x80 };

static char *put_code(char *out, gunichar character) {
    for (int shift = 14; shift >= 0; shift -= 7) {
        *out++ = (char)(0x80 | (character >> shift & 0x7F));
    }
    return out;
}

static char *put_letter(char *out, gunichar letter, bool by_words) {
    static const char *const signs[] = {" !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~",
                                        " \t\n\v\f\r!\"#$%&()*,./:;?@[\\]^_`{|}~+<=>"};
    const char *expansion = letter == 0xDF    ? "ss"
                            : letter == 0xE6  ? "ae"
                            : letter == 0x153 ? "oe"
                                              : NULL;
    if (expansion) {
        return stpcpy(out, expansion);
    }
    if (letter >= 0x80) {
        *out++ = (char)(g_unichar_isalpha(letter) ? OTHER_LETTER : OTHER_SIGN);
        return put_code(out, letter);
    }
    if (g_ascii_isalnum(letter)) {
        *out++ = (char)(g_ascii_isdigit(letter) ? FIRST_DIGIT + letter - '0' : letter);
        return out;
    }
    const char *sign = letter ? strchr(signs[by_words], (int)letter) : NULL;
    *out++ = (char)(sign ? FIRST_SIGN + (sign - signs[by_words]) : 1);
    return sign ? out : put_code(out, letter);
}

byte_span collation_sort_key(byte_span text, tsql_type type, arena *memory) {
    // Only a varchar in a SQL collation sorts hyphens like other signs, and capitals first.
    bool by_words = type_is_national(type) || !g_str_has_prefix(type.collation.name, "SQL_");
    size_t room = 4 * text.length + 1;
    char *key = arena_allocate(memory, LEVELS * room);
    char *levels[LEVELS] = {key, key + room, key + 2 * room, key + 3 * room};
    for (const char *next = text.data; next < text.data + text.length;
         next = g_utf8_next_char(next)) {
        gunichar character = (unsigned char)*next < 0x80 ? (gunichar)*next : g_utf8_get_char(next);
        if (by_words && (character == '-' || character == '\'')) {
            levels[3] = put_code(levels[3], (gunichar)(next - text.data));
            *levels[3]++ = (char)character;
            continue;
        }
        gunichar lower = in_lower_case(character);
        gunichar letter = lower < 0x80 ? lower : without_accents(lower);
        if (letter || !character) {
            levels[0] = put_letter(levels[0], letter, by_words);
        }
        if (!type.collation.ignores_accents) {
            *levels[1]++ = (char)(lower < 0x80 ? 1 : 2);
            levels[1] = lower < 0x80 ? levels[1] : put_code(levels[1], lower);
        }
        if (!type.collation.ignores_case) {
            *levels[2]++ = (char)((lower == character) == by_words ? 1 : 2);
        }
    }
    char *end = levels[0];
    for (size_t i = 1; i < LEVELS; i++) {
        size_t length = (size_t)(levels[i] - (key + i * room));
        *end++ = 0;
        end = (char *)memmove(end, key + i * room, length) + length;
    }
    return (byte_span){key, (size_t)(end - key)};
}
