// Works out how a file is laid out from its first rows. A guess must never cost a row: lines count
// as a title only on good evidence, and otherwise the rows below fail for their number of columns.
#include "format/delimited.h"

#include <string.h>

enum { TRIAL_ROWS = 64, TRIAL_BYTES = 16 << 10, MOST_TITLE_ROWS = 32 };

typedef struct {
    byte_span *cells;
    size_t count;
    size_t filled;
    bool after_blank;
} trial_row;

// The first rows that are not blank, as one dialect reads them.
typedef struct {
    text_dialect dialect;
    trial_row rows[TRIAL_ROWS];
    size_t row_count;
    size_t width;    // The commonest number of fields.
    size_t agreeing; // The rows that have it.
    size_t faults;   // Fields with broken quotes.
} layout_trial;

static void find_width(layout_trial *trial) {
    for (size_t i = 0; i < trial->row_count; i++) {
        size_t width = trial->rows[i].count, agreeing = 0;
        for (size_t j = i; width != trial->width && j < trial->row_count; j++) {
            agreeing += trial->rows[j].count == width;
        }
        if (agreeing > trial->agreeing || (agreeing == trial->agreeing && width > trial->width)) {
            trial->width = width;
            trial->agreeing = agreeing;
        }
    }
}

static layout_trial *try_dialect(const text_dialect *dialect, text_sample sample, arena *memory) {
    g_auto(text_tokens) tokens = {0};
    for (size_t size = TRIAL_BYTES;; size *= 4) {
        bool is_all = size >= sample.text.length;
        tokens_find(&tokens, dialect, (byte_span){sample.text.data, MIN(size, sample.text.length)},
                    is_all ? sample.flags : TOKENS_FASTEST);
        if (is_all || tokens.row_count >= TRIAL_ROWS / 2) {
            break;
        }
    }
    layout_trial *trial = ARENA_NEW(memory, layout_trial, 1);
    trial->dialect = *dialect;
    bool after_blank = false;
    for (size_t i = 0; i < tokens.row_count && trial->row_count < TRIAL_ROWS; i++) {
        size_t count = MIN(tokens_field_count(&tokens, i), (size_t)MOST_COLUMNS);
        trial_row row = {ARENA_NEW(memory, byte_span, count), count, .after_blank = after_blank};
        for (size_t j = 0; j < count; j++) {
            row.cells[j] = tokens_field(&tokens, sample.text.data, tokens.rows[i], j);
            row.filled += row.cells[j].length > 0;
            if (tokens.has_quotes) {
                trial->faults += dialect_unquote(dialect, &row.cells[j], memory) != FIELD_SOUND;
            }
        }
        after_blank = row.filled == 0;
        if (row.filled > 0) {
            trial->rows[trial->row_count++] = row;
        }
    }
    find_width(trial);
    return trial;
}

static type_kind cell_kind(byte_span cell, bool decimal_comma, arena *memory) {
    type_kind kind = cell.length == 0 ? TYPE_NULL : convert_guess_kind(cell);
    return decimal_comma && kind == TYPE_STRING && cell.length < 32 &&
                   convert_guess_kind(swap_decimal_marks(cell, memory)) == TYPE_DOUBLE
               ? TYPE_DOUBLE
               : kind;
}

// With either decimal mark.
static type_kind column_kind(const layout_trial *trial, size_t first_row, size_t column,
                             arena *memory) {
    type_kind kind = TYPE_NULL;
    for (size_t i = first_row; i < trial->row_count && kind != TYPE_STRING; i++) {
        if (column < trial->rows[i].count) {
            kind = convert_common_kind(kind, cell_kind(trial->rows[i].cells[column], true, memory));
        }
    }
    return kind;
}

static bool is_typed(type_kind kind) {
    return kind != TYPE_NULL && kind != TYPE_STRING;
}

// The typed columns under a row.
static size_t count_typed(const layout_trial *trial, size_t row, arena *memory) {
    size_t typed = 0;
    for (size_t column = 0; column < trial->width; column++) {
        typed += is_typed(column_kind(trial, row + 1, column, memory));
    }
    return typed;
}

static bool is_year(byte_span cell) {
    return cell.length == 4 && convert_guess_kind(cell) == TYPE_INT64 &&
           (g_str_has_prefix(cell.data, "19") || g_str_has_prefix(cell.data, "20"));
}

// Whether a row heads columns of years, dates or 0, 1, 2..., as a pivoted table's header does.
static bool names_a_series(const layout_trial *trial, size_t index) {
    const trial_row *row = &trial->rows[index], *next = row + 1;
    size_t years = 0, counted = 0;
    for (size_t i = 0; index + 1 < trial->row_count && i < MIN(row->count, next->count); i++) {
        years += is_year(row->cells[i]) && !is_year(next->cells[i]);
        char number[24];
        size_t length = (size_t)g_snprintf(number, sizeof number, "%zu", counted);
        counted += row->cells[i].length == length && !memcmp(row->cells[i].data, number, length);
    }
    return years > 1 || (counted > 1 && counted == row->filled && row->filled < row->count);
}

typedef enum { ROW_COULD_BE_EITHER, ROW_IS_HEADER, ROW_IS_DATA } row_role;

static row_role role_of(const layout_trial *trial, size_t index, arena *memory) {
    const trial_row *row = &trial->rows[index];
    row_role role = ROW_COULD_BE_EITHER;
    for (size_t column = 0; column < row->count; column++) {
        type_kind own = cell_kind(row->cells[column], true, memory);
        type_kind below =
            index + 1 < trial->row_count ? column_kind(trial, index + 1, column, memory) : own;
        if (is_typed(below) && convert_common_kind(own, below) == TYPE_STRING) {
            return ROW_IS_HEADER;
        }
        role = is_typed(below) && is_typed(own) ? ROW_IS_DATA : role;
    }
    return role == ROW_IS_DATA && names_a_series(trial, index) ? ROW_IS_HEADER : role;
}

static bool could_be_title(const layout_trial *trial, const trial_row *row) {
    return row->count < trial->width || (row->filled == 1 && row->cells[0].length > 0) ||
           (row->cells[0].length > 0 && row->cells[0].data[0] == '#' && row->count != trial->width);
}

static size_t count_title_rows(const layout_trial *trial, arena *memory) {
    size_t count = 0;
    bool all_comments = true, all_single = true;
    for (; count < trial->row_count && could_be_title(trial, &trial->rows[count]); count++) {
        const trial_row *row = &trial->rows[count];
        all_comments &= row->cells[0].length > 0 && row->cells[0].data[0] == '#';
        all_single &= row->filled == 1;
    }
    if (count == 0 || count == trial->row_count || count > MOST_TITLE_ROWS || trial->width < 2) {
        return 0;
    }
    row_role role = role_of(trial, count, memory);
    bool is_set_apart = trial->rows[count].after_blank || (all_single && trial->width > 2);
    return all_comments || role == ROW_IS_HEADER || (role != ROW_IS_DATA && is_set_apart) ? count
                                                                                          : 0;
}

// How well a trial explains the sample, from 0 to 1.
static double fitness(const layout_trial *trial, arena *memory) {
    size_t titles = count_title_rows(trial, memory);
    if (trial->width < 2 || trial->rows[titles].count < 2) {
        return 0;
    }
    size_t agreeing = 0;
    for (size_t i = titles; i < trial->row_count; i++) {
        agreeing += trial->rows[i].count == trial->rows[titles].count;
    }
    return (double)agreeing / (double)(trial->row_count - titles + trial->faults);
}

// Whether the first row has a space after each delimiter, as people type them.
static bool is_spaced(const layout_trial *trial) {
    const trial_row *row = &trial->rows[0];
    size_t spaced = 0;
    for (size_t i = 1; i < row->count; i++) {
        spaced += row->cells[i].length > 1 && row->cells[i].data[0] == ' ';
    }
    return spaced > 0 && spaced == row->count - 1;
}

static layout_trial *try_escapes(text_dialect dialect, bool may_change, text_sample sample,
                                 arena *memory) {
    layout_trial *trial = try_dialect(&dialect, sample, memory);
    if (trial->faults == 0 || !may_change || !dialect.quote) {
        return trial;
    }
    dialect.escape = dialect.escape == dialect.quote ? '\\' : dialect.quote;
    layout_trial *other = try_dialect(&dialect, sample, memory);
    return other->faults == 0 ? other : trial;
}

// The trial of the delimiter that fits best, `given` being the first choice. Sets *rival to
// another that fits as well.
static layout_trial *try_delimiters(layout_trial *given, bool may_change_escape, text_sample sample,
                                    arena *memory, char *rival) {
    layout_trial *best = given;
    for (const char *next = ",;\t|\x01"; *next; next++) {
        if (*next == given->dialect.delimiter[0] ||
            !memchr(sample.text.data, *next, MIN(sample.text.length, (size_t)TRIAL_BYTES))) {
            continue;
        }
        text_dialect dialect = given->dialect;
        g_strlcpy(dialect.delimiter, (char[]){*next, '\0'}, sizeof dialect.delimiter);
        layout_trial *trial = try_escapes(dialect, may_change_escape, sample, memory);
        double fit = fitness(trial, memory), lead = fit - fitness(best, memory);
        if (fit > 0 && lead == 0) {
            lead = (double)count_typed(trial, count_title_rows(trial, memory), memory) -
                   (double)count_typed(best, count_title_rows(best, memory), memory);
            // Tabs are seldom part of a value.
            lead += *next == '\t' ? 0.5 : best->dialect.delimiter[0] == '\t' ? -0.5 : 0;
        }
        *rival = fit > 0 && lead == 0 ? *next : lead > 0 ? '\0' : *rival;
        best = lead > 0 ? trial : best;
    }
    return best;
}

// "1,5" shows a decimal comma and "1.5" a point. "1,500" could be a thousand and a half.
static bool has_decimal_comma(const layout_trial *trial, size_t first_row, arena *memory) {
    bool found = false;
    if (strcmp(trial->dialect.delimiter, ",") == 0) {
        return false;
    }
    for (size_t column = 0; column < trial->width; column++) {
        bool is_real = column_kind(trial, first_row, column, memory) == TYPE_DOUBLE;
        for (size_t i = first_row; is_real && i < trial->row_count; i++) {
            byte_span cell = trial->rows[i].cells[MIN(column, trial->rows[i].count - 1)];
            const char *comma = memchr(cell.data, ',', cell.length);
            if (memchr(cell.data, '.', cell.length)) {
                return false;
            }
            found |= comma && (cell.data + cell.length - comma != 4 || cell.data[0] == '0');
        }
    }
    return found;
}

weft_status layout_guess(text_layout *layout, const json_object *settings, text_sample sample,
                         weft_error *err) {
    g_auto(arena) memory = {0};
    bool may_change_escape = !json_member(settings, "escapeChar");
    layout_trial *trial = try_escapes(layout->dialect, may_change_escape, sample, &memory);
    if (!json_member(settings, "columnDelimiter") && !layout->names_delimiter &&
        trial->row_count > 0) {
        char rival = '\0';
        trial = try_delimiters(trial, may_change_escape, sample, &memory, &rival);
        if (rival) {
            error_describe(err, WEFT_SYNTAX, "the columns could be separated by '%s' or by '%c'",
                           trial->dialect.delimiter, rival);
            return error_hint(err, "say which, as in --from-option columnDelimiter='%c'", rival);
        }
        if (is_spaced(trial)) {
            text_dialect spaced = trial->dialect;
            spaced.skips_space = true;
            layout_trial *other = try_dialect(&spaced, sample, &memory);
            bool has_title = count_title_rows(other, &memory) > 0;
            trial = has_title ? trial : other;
        }
    }
    layout->dialect = trial->dialect;
    bool may_have_title = !json_member(settings, "skipLineCount") && layout->has_header;
    layout->title_rows = may_have_title ? count_title_rows(trial, &memory) : 0;
    if (!json_member(settings, "firstRowAsHeader") && trial->row_count > 0) {
        layout->has_header = role_of(trial, layout->title_rows, &memory) != ROW_IS_DATA;
    }
    layout->decimal_comma =
        has_decimal_comma(trial, layout->title_rows + layout->has_header, &memory);
    return WEFT_OK;
}

char *layout_advise(const text_layout *layout, text_sample sample) {
    g_auto(arena) memory = {0};
    text_dialect usual = layout->dialect;
    usual.ending = ROWS_BY_ANY_BREAK;
    layout_trial *given = try_dialect(&layout->dialect, sample, &memory);
    layout_trial *by_lines = try_escapes(usual, true, sample, &memory);
    char rival = '\0';
    const layout_trial *best = try_delimiters(by_lines, true, sample, &memory, &rival);
    if (*usual.delimiter && best != by_lines && fitness(best, &memory) > fitness(given, &memory)) {
        g_autofree char *own = g_strescape(usual.delimiter, NULL);
        g_autofree char *better = g_strescape(best->dialect.delimiter, NULL);
        return g_strdup_printf("columnDelimiter is '%s', but the file seems to use '%s'", own,
                               better);
    }
    size_t titles = count_title_rows(best, &memory);
    if (titles > layout->title_rows) {
        return g_strdup_printf("the table seems to start after a title: skipLineCount may need to "
                               "be %zu higher",
                               titles);
    }
    const char *row_delimiter = layout->dialect.row_delimiter;
    bool has_crlf =
        memmem(sample.text.data, MIN(sample.text.length, (size_t)TRIAL_BYTES), "\r\n", 2);
    if (*row_delimiter && strchr("\r\n", *row_delimiter) &&
        (given->row_count <
             by_lines->row_count / 2 + (given->row_count == 1 && by_lines->row_count > 1) ||
         (has_crlf && !row_delimiter[1]))) {
        return g_strdup("rowDelimiter does not match the file's line breaks; without that setting "
                        "rows may end in CRLF, LF or CR");
    }
    return NULL;
}
