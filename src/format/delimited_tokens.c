// The tokenizer. Each block of 64 bytes becomes a mask for each special character, a bit to a byte.
// A running parity of the quotes then gives the bytes that are quoted. That is wrong only where a
// quote is escaped or stands inside a field; both are cheap to notice, and only such a block has
// its quotes gone through one by one.
#include "format/delimited_tokens.h"
#include "base/vector.h"

#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define KERNEL_PART static inline __attribute__((always_inline))

enum { BLOCK = 64 };

typedef struct {
    uint64_t (*match)(const char *block, char wanted);
    bool (*is_ascii)(const char *block);
} block_reader;

// What a block hands on to the next. All but `inside` are one bit, about the byte before the block.
typedef struct {
    uint64_t inside; // All ones within quotes.
    uint64_t separator;
    uint64_t closing_quote;
    uint64_t escape;
    uint64_t carriage_return;
} block_carry;

// Each bit becomes the parity of the bits up to it.
KERNEL_PART uint64_t running_parity(uint64_t bits) {
#pragma GCC unroll 6
    for (int shift = 1; shift < BLOCK; shift *= 2) {
        bits ^= bits << shift;
    }
    return bits;
}

// The quotes that really open or close a value. Sets *ends_escaped if the block's last byte
// escapes.
static uint64_t sort_out_quotes(uint64_t quotes, uint64_t escapes, uint64_t separators,
                                block_carry carry, uint64_t *ends_escaped) {
    uint64_t real = 0;
    uint64_t may_open = separators << 1 | carry.separator | carry.closing_quote;
    bool inside = carry.inside;
    for (uint64_t left = (quotes | escapes) & ~carry.escape; left; left &= left - 1) {
        uint64_t bit = left & -left;
        if (bit & quotes & (inside ? bit : may_open)) {
            real |= bit;
            may_open |= bit << 1;
            inside = !inside;
        } else if (inside) {
            left &= ~(bit << 1);
            *ends_escaped = bit >> 63;
        }
    }
    return real;
}

// `followers` are the bytes that may follow a closing quote.
KERNEL_PART uint64_t find_quoted(uint64_t quotes, uint64_t escapes, uint64_t separators,
                                 uint64_t followers, block_carry *carry, uint64_t *oddities) {
    uint64_t inside = running_parity(quotes) ^ carry->inside;
    uint64_t may_open = (separators | quotes) << 1 | carry->separator | carry->closing_quote;
    uint64_t ends_escaped = 0;
    if (G_UNLIKELY((quotes & inside & ~may_open) | (escapes & inside) | carry->escape)) {
        quotes = sort_out_quotes(quotes, escapes, separators, *carry, &ends_escaped);
        inside = running_parity(quotes) ^ carry->inside;
    }
    uint64_t closing = quotes & ~inside;
    *oddities |= ((closing << 1 | carry->closing_quote) & ~followers) | (escapes & inside);
    carry->inside = (uint64_t)((int64_t)inside >> 63);
    carry->closing_quote = closing >> 63;
    carry->escape = ends_escaped;
    return inside;
}

// Writes up to seven offsets too many, rather than branch on how many there are.
KERNEL_PART uint32_t *put_offsets(uint32_t *out, uint64_t bits, uint32_t base) {
    uint32_t *end = out + __builtin_popcountll(bits);
    do {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            out[i] = base + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
            bits &= bits - 1;
        }
        out += 8;
    } while (bits);
    return end;
}

// Notes the rows that start after `row_ends`. Likewise writes one where there is none.
KERNEL_PART text_row *put_rows(text_row *out, uint64_t row_ends, uint64_t separators, uint32_t base,
                               uint32_t fields) {
    do {
        uint64_t through = row_ends ^ (row_ends - 1);
        *out = (text_row){base + (uint32_t)__builtin_popcountll(through),
                          fields + (uint32_t)__builtin_popcountll(separators & through)};
        out += row_ends != 0;
        row_ends &= row_ends - 1;
    } while (row_ends);
    return out;
}

typedef struct {
    uint64_t breaks;   // The last byte of each line break.
    uint64_t row_ends; // The last byte of each terminator.
    uint64_t separators;
    uint64_t followers;
} block_masks;

KERNEL_PART block_masks find_separators(block_reader reader, const text_dialect *dialect,
                                        const char *block, uint64_t valid, block_carry *carry) {
    uint64_t feeds = reader.match(block, '\n'), returns = reader.match(block, '\r');
    uint64_t pair_starts = returns & (feeds >> 1 | (uint64_t)(block[BLOCK] == '\n') << 63);
    block_masks masks = {.breaks = (feeds | (returns & ~pair_starts)) & valid};
    masks.row_ends = masks.breaks;
    if (G_UNLIKELY(dialect->ending == ROWS_BY_CRLF)) {
        masks.row_ends &= feeds & (returns << 1 | carry->carriage_return);
        carry->carriage_return = returns >> 63;
    } else if (G_UNLIKELY(dialect->ending == ROWS_BY_DELIMITER)) {
        masks.row_ends = reader.match(block, dialect->row_delimiter[0]) & valid;
        pair_starts = 0;
    }
    masks.separators = (reader.match(block, dialect->delimiter[0]) & valid) | masks.row_ends;
    masks.followers = masks.separators | pair_starts | ~valid;
    return masks;
}

// Looks at one byte past `length`.
KERNEL_PART void scan_blocks(block_reader reader, bool rows_only, text_tokens *tokens,
                             text_dialect dialect, const char *text, size_t length) {
    block_carry carry = {.separator = 1};
    uint32_t *next_end = tokens->ends;
    text_row *next_row = rows_only ? NULL : tokens->rows + 1;
    bool escapes_apart = dialect.escape && dialect.escape != dialect.quote;
    bool has_quotes = false, is_ascii = true;
    uint64_t oddities = 0, quoted_breaks = 0;
    int64_t lines = 0;
    size_t consumed = 0;
    for (size_t base = 0; base < length; base += BLOCK) {
        const char *block = text + base;
        uint64_t valid = length - base >= BLOCK ? UINT64_MAX : (UINT64_C(1) << (length - base)) - 1;
        block_masks masks = find_separators(reader, &dialect, block, valid, &carry);
        uint64_t quotes = dialect.quote ? reader.match(block, dialect.quote) & valid : 0;
        if (has_quotes | (quotes != 0)) {
            uint64_t escapes = escapes_apart ? reader.match(block, dialect.escape) : 0;
            uint64_t inside =
                find_quoted(quotes, escapes, masks.separators, masks.followers, &carry, &oddities);
            quoted_breaks |= masks.row_ends & inside;
            masks.separators &= ~inside;
            masks.row_ends &= ~inside;
            has_quotes = true;
        }
        carry.separator = masks.separators >> 63;
        lines += __builtin_popcountll(masks.breaks);
        size_t after_last = base + BLOCK - (size_t)__builtin_clzll(masks.row_ends | 1);
        consumed = MAX(consumed, after_last & -(size_t)(masks.row_ends != 0));
        if (!rows_only) {
            is_ascii &= reader.is_ascii(block);
            next_row = put_rows(next_row, masks.row_ends, masks.separators, (uint32_t)base,
                                (uint32_t)(next_end - tokens->ends));
            next_end = put_offsets(next_end, masks.separators, (uint32_t)base);
        }
    }
    tokens->consumed = consumed;
    tokens->lines = lines - text_count_lines((byte_span){text + consumed, length - consumed});
    tokens->has_quotes = has_quotes;
    tokens->has_escapes = oddities | carry.inside;
    tokens->has_non_ascii = !is_ascii;
    tokens->has_quoted_breaks = quoted_breaks;
    if (!rows_only) {
        tokens->row_count = (size_t)(next_row - tokens->rows) - 1;
        next_row->first_field = (uint32_t)(next_end - tokens->ends);
    }
}

KERNEL_PART void scan_with(block_reader reader, text_tokens *tokens, const text_dialect *dialect,
                           byte_span text, bool rows_only) {
    if (rows_only) {
        scan_blocks(reader, true, tokens, *dialect, text.data, text.length);
    } else {
        scan_blocks(reader, false, tokens, *dialect, text.data, text.length);
    }
}

static inline uint64_t word_at(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

KERNEL_PART uint64_t match_portable(const char *block, char wanted) {
    const uint64_t ones = UINT64_MAX / 0xFF, low = ones * 0x7F;
    uint64_t mask = 0;
    for (int i = 0; i < BLOCK; i += 8) {
        uint64_t difference = word_at(block + i) ^ ones * (uint8_t)wanted;
        uint64_t zeros = ~(((difference & low) + low) | difference | low);
        mask |= (zeros * UINT64_C(0x0002040810204081) >> 56) << i;
    }
    return mask;
}

KERNEL_PART bool is_ascii_portable(const char *block) {
    uint64_t all = 0;
    for (int i = 0; i < BLOCK; i += 8) {
        all |= word_at(block + i);
    }
    return !(all & UINT64_MAX / 0xFF * 0x80);
}

static void scan_portable(text_tokens *tokens, const text_dialect *dialect, byte_span text,
                          bool rows_only) {
    scan_with((block_reader){match_portable, is_ascii_portable}, tokens, dialect, text, rows_only);
}

#if defined(__x86_64__)
#define has_vectors has_wide_vectors

WIDE_VECTORS KERNEL_PART uint64_t match_vector(const char *block, char wanted) {
    const __m256i_u *halves = (const __m256i_u *)block;
    __m256i pattern = _mm256_set1_epi8(wanted);
    uint32_t low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(halves), pattern));
    uint32_t high =
        _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(halves + 1), pattern));
    return low | (uint64_t)high << 32;
}

WIDE_VECTORS KERNEL_PART bool is_ascii_vector(const char *block) {
    const __m256i_u *halves = (const __m256i_u *)block;
    return !_mm256_movemask_epi8(_mm256_loadu_si256(halves) | _mm256_loadu_si256(halves + 1));
}
#elif defined(__aarch64__)
#define has_vectors() true // NEON is part of the architecture.

KERNEL_PART uint64_t match_vector(const char *block, char wanted) {
    const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t bits[4];
    for (int i = 0; i < 4; i++) {
        uint8x16_t bytes = vld1q_u8((const uint8_t *)block + 16 * i);
        bits[i] = vandq_u8(vceqq_u8(bytes, vdupq_n_u8((uint8_t)wanted)), weights);
    }
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(bits[0], bits[1]), vpaddq_u8(bits[2], bits[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}
#define is_ascii_vector is_ascii_portable
#else
#define has_vectors() false
#define match_vector match_portable
#define is_ascii_vector is_ascii_portable
#endif

WIDE_VECTORS static void scan_vector(text_tokens *tokens, const text_dialect *dialect,
                                     byte_span text, bool rows_only) {
    scan_with((block_reader){match_vector, is_ascii_vector}, tokens, dialect, text, rows_only);
}

static size_t length_if_at(const char *next, const char *wanted) {
    return *next == *wanted && g_str_has_prefix(next, wanted) ? strlen(wanted) : 0;
}

static size_t terminator_at(const text_dialect *dialect, const char *next) {
    if (dialect->ending == ROWS_BY_DELIMITER) {
        return length_if_at(next, dialect->row_delimiter);
    }
    if (next[0] == '\r' && next[1] == '\n') {
        return 2;
    }
    return dialect->ending == ROWS_BY_ANY_BREAK && (*next == '\r' || *next == '\n');
}

// For any dialect. Looks at up to LONGEST_DELIMITER bytes past `length`.
static void scan_bytes(text_tokens *tokens, const text_dialect *dialect, const char *text,
                       size_t length) {
    uint32_t fields = 0;
    bool inside = false, may_open = true;
    for (size_t at = 0, step; at < length; at += step) {
        char byte = text[at];
        bool is_quote = byte && byte == dialect->quote;
        inside = inside && !(dialect->breaks_end_quotes && terminator_at(dialect, text + at));
        if (is_quote && (inside || may_open || dialect->quotes_anywhere)) {
            inside = !inside;
            may_open = true;
            step = 1;
        } else if (inside || (!dialect->quote && byte && byte == dialect->escape)) {
            step = byte && byte == dialect->escape ? 2 : 1;
        } else if ((step = terminator_at(dialect, text + at)) > 0) {
            tokens->ends[fields++] = (uint32_t)at;
            tokens->rows[++tokens->row_count] = (text_row){(uint32_t)(at + step), fields};
            may_open = true;
        } else if ((step = length_if_at(text + at, dialect->delimiter)) > 0) {
            tokens->ends[fields++] = (uint32_t)at;
            step += dialect->skips_space && text[at + step] == ' ';
            may_open = true;
        } else {
            may_open = false;
            step = 1;
        }
    }
    tokens->rows[tokens->row_count + 1].first_field = fields;
    tokens->consumed = tokens->rows[tokens->row_count].start;
    tokens->lines = text_count_lines((byte_span){text, tokens->consumed});
    tokens->has_quotes = tokens->has_escapes = tokens->has_non_ascii = true;
}

static bool fits_blocks(const text_dialect *dialect) {
    return strlen(dialect->delimiter) == 1 && !dialect->skips_space && !dialect->quotes_anywhere &&
           (dialect->quote || !dialect->escape) &&
           (dialect->ending != ROWS_BY_DELIMITER || strlen(dialect->row_delimiter) == 1);
}

// The blocks end a row at the LF of a CRLF.
static void drop_carriage_returns(text_tokens *tokens, const char *text) {
    for (size_t row = 1; row <= tokens->row_count; row++) {
        uint32_t *end = &tokens->ends[tokens->rows[row].first_field - 1];
        *end -= *end > 0 && text[*end] == '\n' && text[*end - 1] == '\r';
    }
}

static void reserve(text_tokens *tokens, size_t length) {
    if (tokens->capacity < length + TEXT_PADDING) {
        tokens_clear(tokens);
        tokens->capacity = length + TEXT_PADDING;
        tokens->rows = g_new(text_row, tokens->capacity);
        tokens->ends = g_new(uint32_t, tokens->capacity);
    }
    tokens->rows[0] = (text_row){0};
}

void tokens_find(text_tokens *tokens, const text_dialect *dialect, byte_span text,
                 token_flags flags) {
    bool is_final = flags & TOKENS_FINAL;
    bool by_blocks = fits_blocks(dialect) && !(flags & TOKENS_BYTEWISE);
    bool rows_only = by_blocks && flags & TOKENS_ROWS_ONLY;
    if (!rows_only) {
        reserve(tokens, text.length);
    }
    tokens->row_count = 0;
    tokens->delimiter_length = strlen(dialect->delimiter);
    tokens->skips_space = dialect->skips_space;
    size_t lookahead = is_final ? 0 : MIN(text.length, by_blocks ? 1 : (size_t)LONGEST_DELIMITER);
    byte_span scanned = {text.data, text.length - lookahead};
    if (!by_blocks) {
        scan_bytes(tokens, dialect, scanned.data, scanned.length);
    } else {
        bool uses_vectors = has_vectors() && !(flags & TOKENS_PORTABLE);
        (uses_vectors ? scan_vector : scan_portable)(tokens, dialect, scanned, rows_only);
        if (G_UNLIKELY(dialect->breaks_end_quotes && tokens->has_quoted_breaks)) {
            tokens_find(tokens, dialect, text, flags | TOKENS_BYTEWISE);
            return;
        }
        if (dialect->ending != ROWS_BY_DELIMITER) {
            drop_carriage_returns(tokens, text.data);
        }
    }
    if (is_final && tokens->consumed < text.length) {
        tokens->consumed = text.length;
        if (!rows_only) {
            text_row *next = &tokens->rows[++tokens->row_count];
            next->start = (uint32_t)text.length;
            tokens->ends[next->first_field++] = (uint32_t)text.length;
        }
    }
}

void tokens_clear(text_tokens *tokens) {
    g_free(tokens->rows);
    g_free(tokens->ends);
    *tokens = (text_tokens){0};
}

int64_t text_count_lines(byte_span text) {
    int64_t lines = 0;
    for (size_t i = 0; i < text.length; i++) {
        lines += (text.data[i] == '\n') | ((text.data[i] == '\r') & (text.data[i + 1] != '\n'));
    }
    return lines;
}

// With no quotes, an escape takes the meaning from a delimiter, a line break or another escape.
static void unescape_bare(const text_dialect *dialect, byte_span *field, arena *memory) {
    char *value = arena_allocate(memory, field->length + sizeof(uint64_t)), *out = value;
    for (const char *next = field->data, *end = next + field->length; next < end; next++) {
        next += *next == dialect->escape && next + 1 < end && next[1] &&
                (next[1] == dialect->escape || next[1] == dialect->delimiter[0] ||
                 next[1] == dialect->row_delimiter[0] || next[1] == '\r' || next[1] == '\n');
        *out++ = *next;
    }
    *field = (byte_span){value, (size_t)(out - value)};
}

// The first quote or escape from `next` on, or NULL.
static const char *find_special(const text_dialect *dialect, const char *next, const char *end) {
    const char *quote = memchr(next, dialect->quote, (size_t)(end - next));
    const char *escape = quote && dialect->escape && dialect->escape != dialect->quote
                             ? memchr(next, dialect->escape, (size_t)(quote - next))
                             : NULL;
    return escape ? escape : quote;
}

field_health dialect_unquote(const text_dialect *dialect, byte_span *field, arena *memory) {
    if (!dialect->quote && dialect->escape && memchr(field->data, dialect->escape, field->length)) {
        unescape_bare(dialect, field, memory);
    }
    if (!dialect->quote || field->length == 0 || field->data[0] != dialect->quote) {
        return FIELD_SOUND;
    }
    const char *next = field->data + 1, *end = field->data + field->length;
    const char *special = find_special(dialect, next, end);
    if (special == end - 1) {
        *field = (byte_span){next, field->length - 2};
        return FIELD_SOUND;
    }
    char *value = arena_allocate(memory, field->length + sizeof(uint64_t)), *out = value;
    for (; special; special = find_special(dialect, next, end)) {
        out = mempcpy(out, next, (size_t)(special - next));
        next = special + 1;
        if (*special == dialect->escape && next < end &&
            (*next == dialect->quote || *next == dialect->escape)) {
            *out++ = *next++;
        } else if (*special != dialect->quote) {
            *out++ = *special; // It escapes nothing, as in "C:\data".
        } else {
            break;
        }
    }
    while (next < end && *next == ' ') {
        next++;
    }
    if (!special || next < end) {
        return special ? FIELD_TEXT_AFTER_QUOTE : FIELD_UNCLOSED;
    }
    *field = (byte_span){value, (size_t)(out - value)};
    return FIELD_SOUND;
}

void dialect_unquote_leniently(const text_dialect *dialect, byte_span *field, arena *memory) {
    size_t searched = dialect->quotes_anywhere ? field->length : MIN(field->length, 1);
    if (!memchr(field->data, dialect->quote, searched)) {
        return;
    }
    char *value = arena_allocate(memory, field->length + sizeof(uint64_t)), *out = value;
    bool inside = false;
    for (const char *next = field->data, *end = next + field->length; next < end; next++) {
        if (*next != dialect->quote ||
            !(inside || next == field->data || dialect->quotes_anywhere)) {
            *out++ = *next;
        } else if (inside && next + 1 < end && next[1] == dialect->quote) {
            *out++ = *next++;
        } else {
            inside = !inside;
        }
    }
    *field = (byte_span){value, (size_t)(out - value)};
}
