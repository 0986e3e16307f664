// Inside the reader and the writer of delimited text. The reader takes the `layout` from a sample,
// cuts the input into `pieces` of whole rows, finds each piece's `tokens` a window at a time,
// gathers those into columns of `rows`, and gives the columns their `types`. Each has a file of
// that name.
#pragma once
#include "base/convert.h"
#include "format/delimited_tokens.h"
#include "format/format.h"
#include "format/text_encoding.h"

enum { LONGEST_ROW = 64 << 20, MOST_COLUMNS = 100000 };

// The settings' dialect. What they leave out is the service's default, or RFC 4180's with `infer`.
MUST_USE weft_status dialect_from_settings(const format_options *options, const char *address,
                                           text_dialect *out, weft_error *err);
MUST_USE weft_status delimited_open_reader(storage_input *input, const format_options *options,
                                           row_reader **out, weft_error *err);
MUST_USE weft_status delimited_open_writer(storage_output *output, const data_field *schema,
                                           const format_options *options, row_writer **out,
                                           weft_error *err);

// Fills the buffer unless the text ends first.
typedef weft_status (*text_filler)(void *data, char *buffer, size_t capacity, size_t *length,
                                   weft_error *err);

// Moves over text, whole rows at a time.
typedef struct {
    text_filler fill;
    void *data;
    const char *address;
    char *bytes;
    size_t capacity;
    size_t start; // Of the next row.
    size_t end;
    bool ended;   // No text follows `end`.
    int64_t line; // Of `start`, from 1.
} text_window;

// The text from the next row on: `size` bytes, unless less is left. Sets *flags if that is all.
MUST_USE weft_status window_peek(text_window *window, size_t size, byte_span *text,
                                 token_flags *flags, weft_error *err);
// Tokenizes about `size` bytes, or more if one row needs it. Consumes nothing only at the end.
MUST_USE weft_status window_tokenize(text_window *window, const text_dialect *dialect, size_t size,
                                     token_flags flags, text_tokens *tokens, weft_error *err);

static inline void window_advance(text_window *window, size_t bytes, int64_t lines) {
    window->start += bytes;
    window->line += lines;
}

// The start of a file, from which its layout and types are worked out.
typedef struct {
    byte_span text;
    token_flags flags;
} text_sample;

typedef struct {
    text_dialect dialect;
    bool names_delimiter; // In a first line such as "sep=;", which spreadsheets obey.
    size_t title_rows;    // Before the header. Blank ones do not count.
    bool has_header;
    bool decimal_comma;
} text_layout;

// Works out what `settings` leave open. `layout` comes in with their dialect.
MUST_USE weft_status layout_guess(text_layout *layout, const json_object *settings,
                                  text_sample sample, weft_error *err);
// The setting that does not suit the sample, as a hint; or NULL. The caller frees it.
char *layout_advise(const text_layout *layout, text_sample sample);
// Exchanges points and commas, so that numbers with a decimal comma read as plain ones.
byte_span swap_decimal_marks(byte_span text, arena *memory);

typedef enum {
    COLUMN_TEXT,
    COLUMN_UNDECIDED, // Shown as text, because no value has been seen.
    COLUMN_GUESSED,   // A value that does not fit widens the type.
    COLUMN_FIXED,     // A value that does not fit makes a bad row.
} column_typing;

typedef struct {
    row_reader base;
    storage_input *input;
    const format_options *options;
    text_source *source;
    text_layout layout;
    const char *null_text;
    char *head; // A copy of the sample, for advice.
    text_sample sample;
    data_field *schema;
    data_field *text_schema;
    column_typing *typings;
    bool drops_empty_rows;
    // Power Query's rules, or NULL: {columns, skipsHeader, breaksEndQuotes, quotesAnywhere}. No row
    // is bad and no value null: a short or blank row is filled with empty text, and a long one is
    // cut.
    const json_object *lenient;
    // T-SQL's rules, or NULL: {columns, allowsMore, allowsFewer, warnsOfMore}. There are so many
    // columns whatever the first row has, missing fields are null, and blank lines count among
    // those skipped.
    const json_object *positional;
    bool takes_any_width; // As Spark does: a short row is filled with nulls, and a long one is cut.
    bool allows_more, allows_fewer;
    guint warned; // A bit for each loss that a lenient reader has told of.
    convert_rules *rules;
    GPtrArray *warnings; // Held until rows are read: the caller may yet open it with other types.
    size_t window_bytes;
    size_t piece_bytes;
    bool rereads; // Pieces read their range from the file again, rather than hold it.
    GMutex lock;  // Guards the rest.
    text_window splitter;
    text_tokens splitter_tokens;
    int64_t offset; // Of the splitter's next row in the input, if that is reread.
    size_t claimed;
    bool exhausted;
    guint surveying; // A type has proved wrong, so pieces are read only for their types.
} delimited_reader;

#define reader_warn(reader, ...) g_ptr_array_add((reader)->warnings, g_strdup_printf(__VA_ARGS__))

// Whole rows of the input, to be read by one thread.
typedef struct {
    delimited_reader *reader;
    size_t index;
    int64_t offset; // In the input, or in `held`.
    int64_t remaining;
    GByteArray *held;
    text_window window;
    text_tokens tokens; // Of the text at the window's start.
    size_t next_row;
    size_t row_count; // Of the last batch, whose rows these are:
    uint32_t rows[BATCH_ROWS];
    text_row places[BATCH_ROWS];
    uint8_t failed[BATCH_ROWS];
    bool has_short_rows;
    size_t counted_bytes; // How far into the window lines were counted, to place a bad row.
    int64_t counted_lines;
} text_piece;

// Sets the sizes of windows and pieces, for rows of about `row_bytes`.
MUST_USE weft_status pieces_plan(delimited_reader *reader, size_t row_bytes, weft_error *err);
MUST_USE weft_status piece_claim(delimited_reader *reader, text_piece **out, weft_error *err);
// A piece of text that is at hand. Copies it.
text_piece *piece_of_text(delimited_reader *reader, byte_span text);
void piece_free(text_piece *piece);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(text_piece, piece_free)

// Takes the piece's next rows; none at its end. Marks those of the wrong shape as failed.
MUST_USE weft_status piece_next_rows(text_piece *piece, weft_error *err);
// A column of those rows as text, in `spans`. Marks the rows in which it is broken as failed.
void piece_column(text_piece *piece, size_t column, byte_span *spans, arena *memory,
                  column_vector *out);
// The start of some text, on one line, for a message. The caller frees it.
char *text_excerpt(byte_span text);
// Says what is wrong with the text of a row, if anything is. `row` counts in the tokens.
MUST_USE weft_status piece_check_row(text_piece *piece, size_t row, weft_error *err);
// Adds the place of a field to an error. `column` is -1 for the whole row.
weft_status piece_locate(text_piece *piece, size_t row, int column, weft_error *err);

// Gives each column of the schema its type: the caller's, an earlier file's or the sample's.
MUST_USE weft_status types_choose(delimited_reader *reader, byte_span rows, weft_error *err);
// Converts a column to its type, like convert_column. False if that was a guess, and is wrong.
bool types_convert(const text_piece *piece, size_t column, const column_vector *text, arena *memory,
                   column_vector *out, uint8_t *failed);
// Reads on from the piece's present rows and records the types that they need. WEFT_CONFLICT.
MUST_USE weft_status types_survey(text_piece *piece, weft_error *err);
// Helps with that until no piece is left.
MUST_USE weft_status types_survey_rest(delimited_reader *reader, weft_error *err);
