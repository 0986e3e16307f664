// Where the rows and fields of delimited text lie. Knows nothing of files, names or types.
//
// A quote opens a value only at the start of a field; anywhere else it is a character like another.
// Text is always tokenized from the start of a row, so no state passes from one call to the next.
#pragma once
#include "base/batch.h"

// Text must be followed by so many bytes that can be read. At the end of the input they are zeros.
enum { TEXT_PADDING = 128, LONGEST_DELIMITER = 32 };

typedef enum { ROWS_BY_ANY_BREAK, ROWS_BY_CRLF, ROWS_BY_DELIMITER } row_ending;

typedef struct {
    char delimiter[LONGEST_DELIMITER + 1]; // Empty if a row is one field.
    row_ending ending;
    char row_delimiter[LONGEST_DELIMITER + 1]; // For ROWS_BY_DELIMITER; empty if all is one row.
    char quote;                                // 0 for none, like `escape`.
    char escape;
    bool skips_space;       // One space after a delimiter is not part of the field.
    bool breaks_end_quotes; // A line break ends its row even inside quotes.
    bool quotes_anywhere;   // A quote opens a value in the middle of a field too.
} text_dialect;

typedef struct {
    uint32_t start;       // In the text.
    uint32_t first_field; // In `ends`.
} text_row;

// Starts zeroed.
typedef struct {
    size_t row_count;
    size_t consumed; // The bytes of the whole rows, with their terminators.
    int64_t lines;   // The line breaks in them, quoted ones too.
    text_row *rows;  // One more than `row_count`, so that each has a next.
    uint32_t *ends;  // Where each field ends.
    size_t capacity;
    size_t delimiter_length;
    bool skips_space;
    // If false, these hold of no field, and so spare a look at each.
    bool has_quotes;
    bool has_escapes; // A quoted value may be more than two quotes around its text, or be broken.
    bool has_non_ascii;
    bool has_quoted_breaks;
} text_tokens;

void tokens_clear(text_tokens *tokens);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(text_tokens, tokens_clear)

typedef enum {
    TOKENS_FASTEST = 0,
    TOKENS_FINAL = 1 << 0,     // The input ends here, so the last row needs no terminator.
    TOKENS_ROWS_ONLY = 1 << 1, // Finds only `consumed` and `lines`, several times faster.
    TOKENS_PORTABLE = 1 << 2,  // These two are for tests: with no vector instruction,
    TOKENS_BYTEWISE = 1 << 3,  // and a byte at a time, as for an unusual dialect.
} token_flags;

void tokens_find(text_tokens *tokens, const text_dialect *dialect, byte_span text,
                 token_flags flags);

static inline size_t tokens_field_count(const text_tokens *tokens, size_t row) {
    return tokens->rows[row + 1].first_field - tokens->rows[row].first_field;
}

// All that lies between two delimiters.
static inline byte_span tokens_between(const text_tokens *tokens, const char *text, text_row row,
                                       size_t index) {
    const uint32_t *end = tokens->ends + row.first_field + index;
    size_t start = index == 0 ? row.start : end[-1] + tokens->delimiter_length;
    return (byte_span){text + start, *end - start};
}

// A field as it is written.
static inline byte_span tokens_field(const text_tokens *tokens, const char *text, text_row row,
                                     size_t index) {
    byte_span field = tokens_between(tokens, text, row, index);
    size_t space = tokens->skips_space && index > 0 && field.length > 0 && *field.data == ' ';
    return (byte_span){field.data + space, field.length - space};
}

// A row as it is written, without its terminator.
static inline byte_span tokens_row(const text_tokens *tokens, const char *text, size_t row) {
    size_t start = tokens->rows[row].start;
    return (byte_span){text + start, tokens->ends[tokens->rows[row + 1].first_field - 1] - start};
}

typedef enum { FIELD_SOUND, FIELD_TEXT_AFTER_QUOTE, FIELD_UNCLOSED } field_health;

// Turns a field as it is written into its value, which is padded like the text.
field_health dialect_unquote(const text_dialect *dialect, byte_span *field, arena *memory);

// The same for any field at all: text may follow the closing quote, and there need be none.
void dialect_unquote_leniently(const text_dialect *dialect, byte_span *field, arena *memory);

// CRLF is one break. The byte after the text must be readable.
int64_t text_count_lines(byte_span text);
