// Parses JSON strictly, but for NaN and Infinity, which Python and .NET both write.
#include "format/json_syntax.h"

#include <string.h>

void json_tape_clear(json_tape *tape) {
    g_free(tape->tokens);
    *tape = (json_tape){0};
}

G_GNUC_NO_INLINE static const char *fail(json_tape *tape, const char *at, const char *problem) {
    tape->problem = problem;
    tape->problem_at = at;
    return NULL;
}

G_GNUC_NO_INLINE static void grow(json_tape *tape) {
    size_t used = (size_t)(tape->next - tape->tokens);
    size_t capacity = MAX(256, used * 2);
    tape->tokens = g_renew(json_token, tape->tokens, capacity);
    tape->next = tape->tokens + used;
    tape->end = tape->tokens + capacity;
    memset(tape->next, 0, (capacity - used) * sizeof(json_token));
}

static inline const char *push(json_tape *tape, const char *start, const char *end,
                               json_token_kind kind) {
    if (G_UNLIKELY(tape->next == tape->end)) {
        grow(tape);
    }
    *tape->next++ = (json_token){start, (uint32_t)(end - start), kind, 1};
    return end;
}

// The code unit of \uXXXX, or -1.
static inline int32_t read_unit(const char *escape) {
    bool valid = (escape[0] == '\\') & (escape[1] == 'u');
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        valid &= ((uint8_t)(escape[i] - '0') < 10) | ((uint8_t)((escape[i] | 0x20) - 'a') < 6);
        unit = unit << 4 | ((escape[i] & 15) + 9 * (escape[i] > '9'));
    }
    return valid ? unit : -1;
}

// Returns the length of the escape, or 0 if it stands for no character.
static inline size_t read_escape(const char *escape, gunichar *character) {
    static const uint8_t letters[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                         ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    if ((*character = letters[(uint8_t)escape[1]])) {
        return 2;
    }
    int32_t unit = read_unit(escape);
    if (unit < 0xD800 || unit > 0xDFFF) {
        *character = (gunichar)unit;
        return unit < 0 ? 0 : 6;
    }
    int32_t low = read_unit(escape + 6);
    *character = (gunichar)(0x10000 + (unit - 0xD800) * 0x400 + (low - 0xDC00));
    return unit < 0xDC00 && low >= 0xDC00 && low <= 0xDFFF ? 12 : 0;
}

// A bit for each of 16 bytes that is more than a character of a string.
static inline uint32_t special_bytes(const char *text) {
    return json_bytes_equal(text, '"') | json_bytes_equal(text, '\\') | json_bytes_control(text);
}

static inline const char *find_special(const char *text) {
    for (;; text += 16) {
        uint32_t special = special_bytes(text);
        if (special) {
            return text + __builtin_ctz(special);
        }
    }
}

G_GNUC_NO_INLINE static const char *parse_escaped(json_tape *tape, const char *start,
                                                  const char *text) {
    while (*text == '\\') {
        gunichar character;
        size_t length = read_escape(text, &character);
        if (length == 0) {
            return fail(tape, text, "this escape stands for no character");
        }
        text = find_special(text + length);
    }
    return *text == '"'
               ? push(tape, start, text + 1, TOKEN_ESCAPED_STRING)
               : fail(tape, text, "a string is not closed, or holds a raw control character");
}

G_ALWAYS_INLINE static inline const char *parse_string(json_tape *tape, const char *start) {
    const char *text = find_special(start + 1);
    return G_LIKELY(*text == '"') ? push(tape, start, text + 1, TOKEN_STRING)
                                  : parse_escaped(tape, start, text);
}

static inline bool is_digit(char byte) {
    return (uint8_t)(byte - '0') < 10;
}

// Eight bytes at a time, so that a number's length costs no mispredicted branch.
static inline const char *skip_digits(const char *text) {
    for (;; text += 8) {
        uint64_t word;
        memcpy(&word, text, sizeof word);
        word = GUINT64_FROM_LE(word) ^ UINT64_C(0x3030303030303030);
        uint64_t others =
            (word | (word + UINT64_C(0x7676767676767676))) & UINT64_C(0x8080808080808080);
        if (others) {
            return text + __builtin_ctzll(others) / 8;
        }
    }
}

static const char *parse_word(json_tape *tape, const char *text) {
    static const struct {
        const char *word;
        json_token_kind kind;
    } words[] = {{"null", TOKEN_NULL},  {"true", TOKEN_BOOLEAN},    {"false", TOKEN_BOOLEAN},
                 {"NaN", TOKEN_NUMBER}, {"Infinity", TOKEN_NUMBER}, {"-Infinity", TOKEN_NUMBER}};
#pragma GCC unroll 6
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (memcmp(text, words[i].word, strlen(words[i].word)) == 0) {
            return push(tape, text, text + strlen(words[i].word), words[i].kind);
        }
    }
    return fail(tape, text, "expected a value");
}

// number = [-] (0 | [1-9] digits) [. digits] [e [+-] digits]
G_ALWAYS_INLINE static inline const char *parse_number(json_tape *tape, const char *start) {
    const char *digits = start + (*start == '-');
    const char *text = skip_digits(digits);
    if (G_UNLIKELY(text == digits)) {
        return parse_word(tape, start);
    }
    if (G_UNLIKELY((*digits == '0') & (text - digits > 1))) {
        return fail(tape, start, "a number may not begin with a zero");
    }
    if (*text == '.') {
        text = skip_digits(text + 1);
    }
    if (G_UNLIKELY((*text | 0x20) == 'e') && is_digit(text[-1])) {
        text = skip_digits(text + 1 + (text[1] == '+' || text[1] == '-'));
    }
    return G_LIKELY(is_digit(text[-1])) ? push(tape, start, text, TOKEN_NUMBER)
                                        : fail(tape, text, "expected a digit");
}

static const char *parse_container(json_tape *tape, const char *start, int depth);

G_ALWAYS_INLINE static inline const char *parse_value(json_tape *tape, const char *text,
                                                      int depth) {
    if (*text == '"') {
        return parse_string(tape, text);
    }
    return (*text | 0x20) == '{' ? parse_container(tape, text, depth + 1)
                                 : parse_number(tape, text);
}

// name = string :
G_ALWAYS_INLINE static inline const char *parse_name(json_tape *tape, const char *text) {
    if (G_UNLIKELY(*text != '"')) {
        return fail(tape, text, "expected a name in double quotes");
    }
    // The last document's name in this place is likely as long. Checking that guess, unlike
    // finding the end, need not finish before the processor goes on to the value.
    uint32_t guess = (tape->next < tape->end ? tape->next->length : 2) - 2;
    uint32_t special = special_bytes(text + 1) | special_bytes(text + 17) << 16;
    if (G_LIKELY(guess < 32 && special << (31 - guess) == 1U << 31 && text[guess + 1] == '"')) {
        text = push(tape, text, text + guess + 2, TOKEN_STRING);
    } else if (!(text = parse_string(tape, text))) {
        return NULL;
    }
    text = json_skip_space(text);
    return G_LIKELY(*text == ':') ? json_skip_space(text + 1) : fail(tape, text, "expected ':'");
}

// container = [ value, ... ] | { name value, ... }
static const char *parse_container(json_tape *tape, const char *start, int depth) {
    if (depth > JSON_DEEPEST_NESTING) {
        return fail(tape, start, "values are nested more than 256 deep");
    }
    bool is_object = *start == '{';
    char closing = is_object ? '}' : ']';
    const char *text =
        json_skip_space(push(tape, start, start + 1, is_object ? TOKEN_OBJECT : TOKEN_ARRAY));
    size_t index = (size_t)(tape->next - tape->tokens) - 1;
    for (bool more = *text != closing; more;) {
        if ((is_object && !(text = parse_name(tape, text))) ||
            !(text = parse_value(tape, text, depth))) {
            return NULL;
        }
        text = json_skip_space(text);
        if ((more = *text == ',')) {
            text = json_skip_space(text + 1);
        }
    }
    if (*text != closing) {
        return fail(tape, text, is_object ? "expected ',' or '}'" : "expected ',' or ']'");
    }
    json_token *token = &tape->tokens[index];
    token->length = (uint32_t)(text + 1 - start);
    token->size = (uint32_t)(tape->next - token);
    return text + 1;
}

const char *json_tape_parse(json_tape *tape, const char *text) {
    tape->next = tape->tokens;
    return parse_value(tape, text, 0);
}

byte_span json_token_unescape(const json_token *token, arena *memory) {
    char *start = arena_allocate(memory, token->length + 16);
    char *out = start;
    const char *end = token->start + token->length - 1;
    for (const char *text = token->start + 1; text < end;) {
        int plain = __builtin_ctz(special_bytes(text) | 1U << 16);
        out = (char *)memcpy(out, text, 16) + plain;
        text += plain;
        if (*text == '\\') {
            gunichar character = 0;
            text += read_escape(text, &character);
            out += g_unichar_to_utf8(character, out);
        }
    }
    return (byte_span){start, (size_t)(out - start)};
}

static char *write_compact(char *out, const json_token *token) {
    if (token->kind < TOKEN_ARRAY) {
        return mempcpy(out, token->start, token->length);
    }
    *out++ = *token->start;
    size_t index = 0;
    JSON_EACH_TOKEN (item, token) {
        if (index++ > 0) {
            *out++ = token->kind == TOKEN_OBJECT && index % 2 == 0 ? ':' : ',';
        }
        out = write_compact(out, item);
    }
    *out++ = token->start[token->length - 1];
    return out;
}

byte_span json_token_json(const json_token *token, arena *memory) {
    if (token->kind < TOKEN_ARRAY) {
        return (byte_span){token->start, token->length};
    }
    char *start = arena_allocate(memory, token->length);
    return (byte_span){start, (size_t)(write_compact(start, token) - start)};
}

static char *token_string(const json_token *token, arena *memory) {
    byte_span text = json_token_text(token, memory);
    return arena_copy(memory, text.data, text.length);
}

json_object *json_token_value(const json_token *token, arena *memory) {
    json_object *value = NULL;
    if (token->kind == TOKEN_ARRAY) {
        value = json_object_new_array();
        JSON_EACH_TOKEN (item, token) {
            json_object_array_add(value, json_token_value(item, memory));
        }
    } else if (token->kind == TOKEN_OBJECT) {
        value = json_object_new_object();
        JSON_EACH_NAME (name, token) {
            json_set(value, token_string(name, memory), json_token_value(name + 1, memory));
        }
    } else if (token->kind >= TOKEN_STRING) {
        byte_span text = json_token_text(token, memory);
        value = json_object_new_string_len(text.data, (int)text.length);
    } else if (token->kind == TOKEN_NUMBER) {
        const char *digits = token_string(token, memory);
        gint64 whole = 0;
        value = g_ascii_string_to_signed(digits, 10, INT64_MIN, INT64_MAX, &whole, NULL)
                    ? json_object_new_int64(whole)
                    : json_object_new_double_s(g_ascii_strtod(digits, NULL), digits);
    } else if (token->kind == TOKEN_BOOLEAN) {
        value = json_object_new_boolean(*token->start == 't');
    }
    return value;
}

static void clear_step(void *step) {
    g_free(((json_step *)step)->name);
}

// step = ['name'] | ["name"] | [index] | .name      Returns its end, or NULL.
static const char *parse_step(const char *text, bool is_first, json_step *step) {
    if (*text != '[') {
        if (*text != '.' && !is_first) {
            return NULL;
        }
        text += *text == '.';
        size_t length = strcspn(text, ".[");
        *step = (json_step){g_strndup(text, length), length};
        return length > 0 && !g_str_equal(step->name, "*") ? text + length : NULL;
    }
    if (is_digit(text[1])) {
        char *end = NULL;
        step->length_or_index = g_ascii_strtoull(text + 1, &end, 10);
        return *end == ']' ? end + 1 : NULL;
    }
    char quote = text[1];
    if (quote != '\'' && quote != '"') {
        return NULL;
    }
    GString *name = g_string_new(NULL);
    for (text += 2; *text && (text[0] != quote || text[1] != ']'); text++) {
        text += text[0] == '\\' && (text[1] == quote || text[1] == '\\');
        g_string_append_c(name, *text);
    }
    step->length_or_index = name->len;
    step->name = g_string_free(name, FALSE);
    return *text ? text + 2 : NULL;
}

weft_status json_route_parse(const char *text, json_route **out, weft_error *err) {
    g_autoptr(json_route) route = g_new(json_route, 1);
    bool from_root = text[0] == '$' && strchr(".[", text[1]);
    *route = (json_route){g_strdup(text), from_root, g_array_new(FALSE, FALSE, sizeof(json_step))};
    g_array_set_clear_func(route->steps, clear_step);
    // An ARM template doubles a bracket that begins a string.
    for (const char *rest = text + (from_root || g_str_has_prefix(text, "[[")); *rest;) {
        json_step step = {0};
        rest = parse_step(rest, rest == text, &step);
        g_array_append_val(route->steps, step);
        if (!rest) {
            error_describe(err, WEFT_UNSUPPORTED, "weft cannot follow the path %s", text);
            return error_hint(err, "a path is names and indexes, as in $['orders'][0]['id']; "
                                   "collectionReference makes a row of each item of an array");
        }
    }
    *out = g_steal_pointer(&route);
    return WEFT_OK;
}

void json_route_free(json_route *route) {
    if (route) {
        g_array_unref(route->steps);
        g_free(route->text);
        g_free(route);
    }
}

static const json_token *follow_step(const json_step *step, const json_token *from, arena *memory) {
    const json_token *found = NULL;
    if (step->name && from->kind == TOKEN_OBJECT) {
        JSON_EACH_NAME (name, from) {
            byte_span text = json_token_text(name, memory);
            if (text.length == step->length_or_index &&
                json_same_bytes(text.data, step->name, text.length)) {
                found = name + 1;
            }
        }
    } else if (!step->name && from->kind == TOKEN_ARRAY) {
        size_t index = 0;
        JSON_EACH_TOKEN (item, from) {
            if (index++ == step->length_or_index) {
                return item;
            }
        }
    }
    return found;
}

const json_token *json_route_follow(const json_route *route, const json_token *from,
                                    arena *memory) {
    for (guint i = 0; from && i < route->steps->len; i++) {
        from = follow_step(&g_array_index(route->steps, json_step, i), from, memory);
    }
    return from;
}
