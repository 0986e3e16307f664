#include "base/utf8.h"
#include "base/vector.h"

#include <stdbool.h>
#include <unicode/utf8.h>

enum { STRETCH = 64, LONGEST_TAIL = 3 };

typedef uint8_t bytes __attribute__((vector_size(16), aligned(1), may_alias));
typedef int8_t flags __attribute__((vector_size(16)));
typedef uint64_t words __attribute__((vector_size(16)));

// Whether each byte of a stretch suits the three before it.
static inline __attribute__((always_inline)) bool stretch_is_valid(const uint8_t *text) {
    flags faults = {0};
    for (const uint8_t *next = text; next < text + STRETCH; next += sizeof(bytes)) {
        bytes byte = *(const bytes *)next, previous = *(const bytes *)(next - 1);
        flags must_continue = (previous >= 0xC0) | (*(const bytes *)(next - 2) >= 0xE0) |
                              (*(const bytes *)(next - 3) >= 0xF0);
        faults |= must_continue ^ ((flags)byte < -0x40);
        faults |= (byte >= 0xF5) | ((byte & 0xFE) == 0xC0);
        // After E0 and F0 a low byte is too long a form; after ED and F4 a high one is no
        // character.
        faults |= previous == (0xED ^ ((bytes)((flags)byte < -0x60) & 0x0D));
        faults |= previous == (0xF4 ^ ((bytes)((flags)byte < -0x70) & 0x04));
    }
    return !(((words)faults)[0] | ((words)faults)[1]);
}

// Passes over whole stretches that are valid, and stops at the start of a character.
WITH_VECTORS static size_t pass_stretches(const uint8_t *text, size_t start, size_t length) {
    size_t next = start;
    while (length - next >= STRETCH && stretch_is_valid(text + next)) {
        next += STRETCH;
    }
    if (next > start) {
        do {
            next--;
        } while (U8_IS_TRAIL(text[next]));
    }
    return next;
}

// Stops at `stop` or just after it, or else before a character that is not valid.
static size_t pass_characters(const uint8_t *text, size_t next, size_t stop, size_t length) {
    while (next < stop) {
        size_t start = next;
        UChar32 character;
        U8_NEXT(text, next, length, character); // NOLINT(bugprone-inc-dec-in-conditions)
        if (character < 0) {
            return start;
        }
    }
    return next;
}

size_t text_valid_length(const char *text, size_t length) {
    const uint8_t *data = (const uint8_t *)text;
    size_t next = length > STRETCH ? pass_characters(data, 0, LONGEST_TAIL, length) : 0;
    return pass_characters(data, next >= LONGEST_TAIL ? pass_stretches(data, next, length) : next,
                           length, length);
}
