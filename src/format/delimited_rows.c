// The rows of a piece as columns of text, and what is wrong with a bad one. The loops only mark a
// row as failed; piece_check_row then takes its time to say why.
#include "format/delimited.h"

#include <string.h>

enum { LONGEST_SHOWN_TEXT = 120 };

static const char *piece_text(const text_piece *piece) {
    return piece->window.bytes + piece->window.start;
}

static bool fields_are_empty(const text_piece *piece, size_t row, size_t first) {
    const text_tokens *tokens = &piece->tokens;
    for (size_t i = first; i < tokens_field_count(tokens, row); i++) {
        if (tokens_field(tokens, piece_text(piece), tokens->rows[row], i).length > 0) {
            return false;
        }
    }
    return true;
}

static bool is_blank(const text_piece *piece, size_t row) {
    const delimited_reader *reader = piece->reader;
    if (reader->lenient) {
        return false;
    }
    if (reader->drops_empty_rows && fields_are_empty(piece, row, 0)) {
        return true;
    }
    // In a pipeline's file of one column, a blank line is how a null is written.
    if (tokens_field_count(&piece->tokens, row) > 1 ||
        (reader->schema->child_count == 1 && !reader->options->infer)) {
        return false;
    }
    byte_span text = tokens_row(&piece->tokens, piece_text(piece), row);
    return text.length == 0 ||
           (reader->schema->child_count > 1 && strspn(text.data, " \t\r\x1A") >= text.length);
}

static bool has_right_shape(const text_piece *piece, size_t row) {
    size_t count = tokens_field_count(&piece->tokens, row);
    size_t width = piece->reader->schema->child_count;
    return count == width || piece->reader->takes_any_width ||
           (count > width ? piece->reader->allows_more : piece->reader->allows_fewer) ||
           (count > width && piece->reader->options->infer && fields_are_empty(piece, row, width));
}

static bool is_valid_text(byte_span text) {
    return text_valid_length(text.data, text.length) == text.length;
}

typedef enum { LOST_BYTES = 1 << 0, LOST_FIELDS = 1 << 1, LOST_SHAPE = 1 << 2 } text_loss;

static void warn_of_loss(text_piece *piece, size_t row, text_loss loss) {
    delimited_reader *reader = piece->reader;
    if (!(g_atomic_int_or(&reader->warned, loss) & loss)) {
        g_auto(weft_error) place = {0};
        piece_locate(piece, row, -1, &place);
        task_warn(reader->options->task, "%s:%" G_GINT64_FORMAT ": %s", piece->window.address,
                  place.where.line,
                  loss == LOST_SHAPE ? "rows with too few fields get nulls, and rows with too many "
                                       "are cut, as in the service"
                  : loss == LOST_BYTES
                      ? "bytes that are not valid in the file's Encoding are read as U+FFFD"
                  : reader->positional
                      ? "values past the last column are left out"
                      : "values past the last column are left out; check Columns, Delimiter and "
                        "QuoteStyle");
    }
}

static void select_rows(text_piece *piece) {
    const text_tokens *tokens = &piece->tokens;
    size_t width = piece->reader->schema->child_count, count = 0, row = piece->next_row;
    piece->has_short_rows = false;
    for (; row < tokens->row_count && count < BATCH_ROWS; row++) {
        text_row place = tokens->rows[row];
        bool is_usual = tokens_field_count(tokens, row) == width &&
                        tokens->ends[place.first_field] > place.start;
        if (G_LIKELY(is_usual) || !is_blank(piece, row)) {
            piece->failed[count] = !is_usual && !has_right_shape(piece, row);
            if (!is_usual && piece->reader->takes_any_width &&
                tokens_field_count(tokens, row) != width) {
                warn_of_loss(piece, row, LOST_SHAPE);
            }
            piece->has_short_rows |= !is_usual && tokens_field_count(tokens, row) < width;
            piece->rows[count++] = (uint32_t)row;
        }
    }
    size_t start = tokens->rows[piece->next_row].start;
    if (tokens->has_non_ascii &&
        !is_valid_text((byte_span){piece_text(piece) + start, tokens->rows[row].start - start})) {
        for (size_t i = 0; i < count; i++) {
            piece->failed[i] |=
                !is_valid_text(tokens_row(tokens, piece_text(piece), piece->rows[i]));
        }
    }
    piece->next_row = row;
    piece->row_count = count;
    for (size_t i = 0; i < count; i++) {
        piece->places[i] = tokens->rows[piece->rows[i]];
    }
}

weft_status piece_next_rows(text_piece *piece, weft_error *err) {
    const delimited_reader *reader = piece->reader;
    text_tokens *tokens = &piece->tokens;
    for (piece->row_count = 0; piece->row_count == 0; select_rows(piece)) {
        if (piece->next_row == tokens->row_count) {
            window_advance(&piece->window, tokens->consumed, tokens->lines);
            piece->next_row = piece->counted_bytes = piece->counted_lines = 0;
            TRY(window_tokenize(&piece->window, &reader->layout.dialect, reader->window_bytes,
                                TOKENS_FASTEST, tokens, err));
            if (tokens->row_count == 0) {
                break;
            }
        }
    }
    return WEFT_OK;
}

// Returns whether any field is empty.
static bool gather_fields(const text_piece *piece, size_t column, byte_span *restrict spans) {
    const text_tokens tokens = piece->tokens;
    const char *text = piece_text(piece);
    size_t count = piece->row_count, shortest = SIZE_MAX;
    if (G_UNLIKELY(tokens.skips_space || piece->has_short_rows ||
                   memchr(piece->failed, 1, count))) {
        for (size_t i = 0; i < count; i++) {
            spans[i] = piece->failed[i] || column >= tokens_field_count(&tokens, piece->rows[i])
                           ? (byte_span){text, 0}
                           : tokens_field(&tokens, text, piece->places[i], column);
        }
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        spans[i] = tokens_between(&tokens, text, piece->places[i], column);
        shortest = MIN(shortest, spans[i].length);
    }
    return shortest == 0;
}

static uint8_t *find_nulls(const text_piece *piece, const byte_span *spans, bool has_empty,
                           arena *memory) {
    const char *null_text = piece->reader->null_text;
    size_t null_length = strlen(null_text), count = piece->row_count;
    if (null_length == 0 && !has_empty) {
        return NULL;
    }
    uint8_t *restrict valid = arena_allocate(memory, count);
    for (size_t i = 0; null_length == 0 && i < count; i++) {
        valid[i] = spans[i].length > 0;
    }
    for (size_t i = 0; null_length > 0 && i < count; i++) {
        valid[i] = !piece->failed[i] && (spans[i].length != null_length ||
                                         memcmp(spans[i].data, null_text, null_length) != 0);
    }
    return valid;
}

static void unquote_fields(text_piece *piece, byte_span *restrict spans, arena *memory) {
    const text_dialect *dialect = &piece->reader->layout.dialect;
    char quote = dialect->quote;
    size_t count = piece->row_count;
    if (!piece->tokens.has_escapes) {
        for (size_t i = 0; i < count; i++) {
            size_t quoted = (spans[i].data[0] == quote) & (spans[i].length > 0);
            spans[i] = (byte_span){spans[i].data + quoted, spans[i].length - 2 * quoted};
        }
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (piece->reader->lenient) {
            dialect_unquote_leniently(dialect, &spans[i], memory);
        } else if ((!quote || spans[i].data[0] == quote) &&
                   dialect_unquote(dialect, &spans[i], memory) != FIELD_SOUND) {
            piece->failed[i] = 1;
            spans[i].length = 0;
        }
    }
}

// For a lenient reader: what the failed rows do hold of a column.
static void salvage_fields(text_piece *piece, size_t column, byte_span *spans, arena *memory) {
    const text_tokens *tokens = &piece->tokens;
    size_t width = piece->reader->schema->child_count;
    for (size_t i = 0; i < piece->row_count; i++) {
        size_t row = piece->rows[i];
        if (!piece->failed[i] || column >= tokens_field_count(tokens, row)) {
            continue;
        }
        spans[i] = tokens_field(tokens, piece_text(piece), piece->places[i], column);
        if (column == 0 && !fields_are_empty(piece, row, width)) {
            warn_of_loss(piece, row, LOST_FIELDS);
        }
        if (!is_valid_text(spans[i])) {
            g_autofree char *valid = g_utf8_make_valid(spans[i].data, (gssize)spans[i].length);
            size_t length = strlen(valid);
            spans[i] = (byte_span){
                memcpy(arena_allocate(memory, length + sizeof(uint64_t)), valid, length), length};
            warn_of_loss(piece, row, LOST_BYTES);
        }
    }
}

void piece_column(text_piece *piece, size_t column, byte_span *spans, arena *memory,
                  column_vector *out) {
    bool has_empty = gather_fields(piece, column, spans);
    bool warns = column == 0 && json_flag(piece->reader->positional, "warnsOfMore", false);
    for (size_t i = 0; warns && i < piece->row_count; i++) {
        if (!fields_are_empty(piece, piece->rows[i], piece->reader->schema->child_count)) {
            warn_of_loss(piece, piece->rows[i], LOST_FIELDS);
        }
    }
    if (piece->reader->lenient && memchr(piece->failed, 1, piece->row_count)) {
        salvage_fields(piece, column, spans, memory);
    }
    *out = (column_vector){
        .field = piece->reader->text_schema->children[column],
        .length = piece->row_count,
        .valid = piece->reader->lenient ? NULL : find_nulls(piece, spans, has_empty, memory),
        .spans = spans,
        .padded = true,
    };
    if (piece->tokens.has_quotes) {
        unquote_fields(piece, spans, memory);
    }
}

weft_status piece_locate(text_piece *piece, size_t row, int column, weft_error *err) {
    const char *text = piece_text(piece);
    const char *place =
        tokens_field(&piece->tokens, text, piece->tokens.rows[row], (size_t)MAX(column, 0)).data;
    if (place < text + piece->counted_bytes) {
        piece->counted_bytes = piece->counted_lines = 0;
    }
    const char *counted = text + piece->counted_bytes;
    piece->counted_lines += text_count_lines((byte_span){counted, (size_t)(place - counted)});
    piece->counted_bytes = (size_t)(place - text);
    int64_t position = column >= 0;
    const char *row_start = text + piece->tokens.rows[row].start;
    for (; place > row_start && place[-1] != '\n' && place[-1] != '\r'; place--) {
        position += (place[-1] & 0xC0) != 0x80;
    }
    return error_at(err, piece->window.address, piece->window.line + piece->counted_lines,
                    position);
}

char *text_excerpt(byte_span text) {
    g_autofree char *valid = g_utf8_make_valid(text.data, MIN(text.length, LONGEST_SHOWN_TEXT));
    GString *shown = g_string_new(valid);
    g_string_replace(shown, "\r", "\\r", 0);
    g_string_replace(shown, "\n", "\\n", 0);
    return g_string_free(g_string_append(shown, text.length > LONGEST_SHOWN_TEXT ? "..." : ""),
                         FALSE);
}

static weft_status check_field(const delimited_reader *reader, byte_span field, size_t column,
                               weft_error *err) {
    g_auto(arena) memory = {0};
    const text_dialect *dialect = &reader->layout.dialect;
    byte_span value = field;
    field_health health = dialect_unquote(dialect, &value, &memory);
    if (health == FIELD_SOUND && is_valid_text(field)) {
        return WEFT_OK;
    }
    g_autofree char *shown = text_excerpt(field);
    g_autofree char *name =
        column < reader->schema->child_count
            ? g_strdup_printf("column '%s'", reader->schema->children[column]->name)
            : g_strdup_printf("column %zu", column + 1);
    if (!is_valid_text(field)) {
        error_describe(err, WEFT_TYPE, "%s: '%s' is not valid %s", name, shown,
                       json_text(reader->options->settings, "encodingName", "UTF-8"));
        return error_hint(err, "set encodingName to the file's encoding, such as windows-1252 "
                               "(Western Europe), windows-1254 (Turkish) or SHIFT-JIS");
    }
    if (health == FIELD_UNCLOSED) {
        error_describe(err, WEFT_CORRUPT, "%s: the quote before %s is never closed", name, shown);
    } else {
        error_describe(err, WEFT_SYNTAX, "%s: text follows the closing quote in %s", name, shown);
    }
    if (dialect->escape != dialect->quote) {
        return error_hint(err, "escapeChar is '%c'; set it to '%c' if the file doubles its quotes",
                          dialect->escape, dialect->quote);
    }
    return error_hint(err, "a quote inside quotes must be doubled; set escapeChar if the file "
                           "escapes it otherwise, or quoteChar to nothing if it quotes no value");
}

static weft_status refuse_shape(text_piece *piece, size_t row, weft_error *err) {
    const delimited_reader *reader = piece->reader;
    size_t count = tokens_field_count(&piece->tokens, row), width = reader->schema->child_count;
    g_autofree char *shown = text_excerpt(tokens_row(&piece->tokens, piece_text(piece), row));
    if (reader->positional) {
        error_describe(err, WEFT_SYNTAX, "the row has %zu field%s, not %zu: %s", count,
                       count == 1 ? "" : "s", width, shown);
        return piece_locate(piece, row, (int)MIN(count - 1, width), err);
    }
    error_describe(err, WEFT_SYNTAX, "the row has %zu column%s where the %s has %zu%s: %s", count,
                   count == 1 ? "" : "s", reader->layout.has_header ? "header" : "first row", width,
                   count > width ? " (DelimitedTextMoreColumnsThanDefined)" : "", shown);
    if (count > width) {
        error_hint(err, "a value that holds the columnDelimiter must be quoted");
    } else {
        error_hint(err,
                   "column '%s' is missing: the row may be cut short, or be a note, or a value "
                   "with a line break may lack its quotes",
                   reader->schema->children[count]->name);
    }
    return piece_locate(piece, row, (int)MIN(count - 1, width), err);
}

weft_status piece_check_row(text_piece *piece, size_t row, weft_error *err) {
    const text_tokens *tokens = &piece->tokens;
    for (size_t i = 0; i < tokens_field_count(tokens, row); i++) {
        byte_span field = tokens_field(tokens, piece_text(piece), tokens->rows[row], i);
        if (check_field(piece->reader, field, i, err) != WEFT_OK) {
            return piece_locate(piece, row, (int)i, err);
        }
    }
    bool is_header = piece->reader->schema->child_count == 0;
    return is_header || has_right_shape(piece, row) ? WEFT_OK : refuse_shape(piece, row, err);
}
