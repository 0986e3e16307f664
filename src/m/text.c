// Text and binary values.
#include "m/value.h"

#include <string.h>
#include <unicode/utf16.h>
#include <unicode/utf8.h>

static m_text *text_new(size_t length) {
    m_text *text = m_allocate_bytes(offsetof(m_text, bytes) + length + 1);
    text->length = length;
    text->bytes[length] = '\0';
    return text;
}

m_value m_text_of(const char *bytes, size_t length) {
    m_text *text = text_new(length);
    uint8_t all_bits = 0;
    for (size_t i = 0; i < length; i++) {
        text->bytes[i] = bytes[i];
        all_bits |= (uint8_t)bytes[i];
    }
    text->is_ascii = all_bits < 0x80;
    return (m_value){.kind = M_TEXT, .text = text};
}

m_value m_string(const char *text) {
    return m_text_of(text, strlen(text));
}

m_value m_printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return m_string(text);
}

m_value m_text_join(const m_text *left, const m_text *right) {
    m_text *text = text_new(left->length + right->length);
    memcpy(text->bytes, left->bytes, left->length);
    memcpy(text->bytes + left->length, right->bytes, right->length);
    text->is_ascii = left->is_ascii && right->is_ascii;
    // The two halves of a surrogate pair may have met.
    if ((uint8_t)right->bytes[0] == 0xED && (uint8_t)right->bytes[1] >= 0xB0) {
        size_t count = 0;
        const uint16_t *units = m_text_units(text, &count);
        return m_text_from_units(units, count);
    }
    return (m_value){.kind = M_TEXT, .text = text};
}

bool m_text_equal(const m_text *left, const m_text *right) {
    return left->length == right->length && memcmp(left->bytes, right->bytes, left->length) == 0;
}

int m_text_compare(const m_text *left, const m_text *right) {
    size_t shared = MIN(left->length, right->length);
    size_t i = 0;
    while (i < shared && left->bytes[i] == right->bytes[i]) {
        i++;
    }
    if (i == shared) {
        return (left->length > right->length) - (left->length < right->length);
    }
    // In UTF-16, U+10000 and up (lead bytes F0 to F4) come before U+E000 to U+FFFF (EE and EF).
    int first = (uint8_t)left->bytes[i];
    int second = (uint8_t)right->bytes[i];
    first += first == 0xEE || first == 0xEF ? 0x10 : 0;
    second += second == 0xEE || second == 0xEF ? 0x10 : 0;
    return first < second ? -1 : 1;
}

const uint16_t *m_text_units(const m_text *text, size_t *count) {
    uint16_t *units = m_allocate_bytes((text->length + 1) * sizeof *units);
    *count = 0;
    for (size_t i = 0; i < text->length;) {
        UChar32 character = 0;
        U8_NEXT_UNSAFE(text->bytes, i, character);
        U16_APPEND_UNSAFE(units, *count, character);
    }
    units[*count] = 0;
    return units;
}

m_value m_text_from_units(const uint16_t *units, size_t count) {
    char on_stack[256] = "";
    g_autofree char *on_heap = count * 3 > sizeof on_stack ? g_malloc(count * 3) : NULL;
    char *bytes = on_heap ? on_heap : on_stack;
    size_t length = 0;
    for (size_t i = 0; i < count;) {
        UChar32 character = 0;
        U16_NEXT(units, i, count, character);
        U8_APPEND_UNSAFE(bytes, length, character);
    }
    return m_text_of(bytes, length);
}

m_value m_binary_of(const void *bytes, size_t length) {
    uint8_t *copy = m_allocate_bytes(length + 1);
    if (length) {
        memcpy(copy, bytes, length);
    }
    return (m_value){.kind = M_BINARY, .binary = M_COPY(m_binary, .bytes = copy, .length = length)};
}

m_value m_binary_load(m_session *m, m_value binary) {
    M_CHECK(binary.binary->bytes ? M_NULL_VALUE : binary.binary->load(m, binary.binary));
    return binary;
}
