// JSON text as a flat list of tokens that point into it, and paths through them.
#pragma once
#include "base/batch.h"
#include "base/json.h"

#include <string.h>

typedef enum {
    TOKEN_NULL,
    TOKEN_BOOLEAN,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_ESCAPED_STRING,
    TOKEN_ARRAY,
    TOKEN_OBJECT,
} json_token_kind;

// An array's items follow it, and so do an object's names and values, in turn.
typedef struct {
    const char *start;
    uint32_t length; // With any quotes or brackets.
    uint32_t kind : 3;
    uint32_t size : 29; // In tokens, itself included.
} json_token;

enum {
    JSON_LARGEST_VALUE = 1 << 29,
    JSON_PADDING = 64, // Zeros that must follow any text given to the parser.
};

// Starts zeroed. One serves for value after value.
typedef struct {
    json_token *tokens;
    json_token *next;
    json_token *end;
    const char *problem; // Why the last parse failed, and where.
    const char *problem_at;
} json_tape;

void json_tape_clear(json_tape *tape);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(json_tape, json_tape_clear)
// Parses the value at `text` into tape->tokens. Returns its end, or NULL.
const char *json_tape_parse(json_tape *tape, const char *text);

static inline const char *json_skip_space(const char *text) {
    while (G_UNLIKELY((uint8_t)*text <= ' ') &&
           (*text == ' ' || *text == '\n' || *text == '\r' || *text == '\t')) {
        text++;
    }
    return text;
}

// The value as JSON on one line. Both borrow from the text where they can.
byte_span json_token_json(const json_token *token, arena *memory);
byte_span json_token_unescape(const json_token *token, arena *memory);

// What a string holds, and any other value as JSON.
static inline byte_span json_token_text(const json_token *token, arena *memory) {
    if (G_LIKELY(token->kind <= TOKEN_STRING)) {
        size_t quote = token->kind == TOKEN_STRING;
        return (byte_span){token->start + quote, token->length - 2 * quote};
    }
    return token->kind == TOKEN_ESCAPED_STRING ? json_token_unescape(token, memory)
                                               : json_token_json(token, memory);
}

// Names are short, so a call to memcmp would cost more than comparing them.
static inline bool json_same_bytes(const char *left, const char *right, size_t length) {
    if (length < 8) {
        return length < 4
                   ? length == 0 || (*left == *right && left[length / 2] == right[length / 2] &&
                                     left[length - 1] == right[length - 1])
                   : memcmp(left, right, 4) == 0 &&
                         memcmp(left + length - 4, right + length - 4, 4) == 0;
    }
    for (size_t i = 0; i + 8 < length; i += 8) {
        if (memcmp(left + i, right + i, 8) != 0) {
            return false;
        }
    }
    return memcmp(left + length - 8, right + length - 8, 8) == 0;
}

// An integer too large for json-c keeps its digits.
json_object *json_token_value(const json_token *token, arena *memory);

#define JSON_EACH_TOKEN(item, array)                                                               \
    for (const json_token *item = (array) + 1; item < (array) + (array)->size; item += item->size)
// The member's value is `name + 1`.
#define JSON_EACH_NAME(name, object)                                                               \
    for (const json_token *name = (object) + 1; name < (object) + (object)->size;                  \
         name += 1 + name[1].size)

typedef struct {
    char *name; // NULL for an index.
    size_t length_or_index;
} json_step;

// A path as a mapping writes it: $['a'][0], $.a.b, or without the $ from the row.
typedef struct {
    char *text;
    bool from_root;
    GArray *steps; // Of json_step.
} json_route;

MUST_USE weft_status json_route_parse(const char *text, json_route **out, weft_error *err);
void json_route_free(json_route *route);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_route, json_route_free)
// NULL if there is nothing there.
const json_token *json_route_follow(const json_route *route, const json_token *from, arena *memory);

// A bit for each of 16 bytes that equals `wanted`, and for each that is below a space.
#ifdef __SSE2__
#include <emmintrin.h>

static inline uint32_t json_bytes_equal(const char *text, char wanted) {
    __m128i bytes = _mm_loadu_si128((const __m128i *)text);
    return (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)));
}

static inline uint32_t json_bytes_control(const char *text) {
    __m128i bytes = _mm_loadu_si128((const __m128i *)text);
    return (uint32_t)_mm_movemask_epi8(
        _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(31)), bytes));
}
#else
static inline uint32_t json_bytes_equal(const char *text, char wanted) {
    uint32_t bits = 0;
    for (int i = 0; i < 16; i++) {
        bits |= (uint32_t)(text[i] == wanted) << i;
    }
    return bits;
}

static inline uint32_t json_bytes_control(const char *text) {
    uint32_t bits = 0;
    for (int i = 0; i < 16; i++) {
        bits |= (uint32_t)((uint8_t)text[i] < ' ') << i;
    }
    return bits;
}
#endif
