// Types for columns of text. They are guessed from a sample, and every value is then held to the
// guess. One that would be damaged widens the type in the options' `types`, and the copy starts
// again.
#include "format/delimited.h"

#include <string.h>

byte_span swap_decimal_marks(byte_span text, arena *memory) {
    char *swapped = arena_allocate(memory, text.length + sizeof(uint64_t));
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.data[i];
        swapped[i] = byte == ',' || byte == '.' ? byte ^ (',' ^ '.') : byte;
    }
    return (byte_span){swapped, text.length};
}

// A column as the readers of `kind` need it: empty text is null, and the decimal mark is a point.
static column_vector as_values(const text_piece *piece, const column_vector *text, type_kind kind,
                               arena *memory) {
    column_vector values = *text;
    if (piece->tokens.has_quotes || *piece->reader->null_text) {
        values.valid = arena_allocate(memory, text->length);
        for (size_t row = 0; row < text->length; row++) {
            values.valid[row] = column_is_valid(text, row) & (text->spans[row].length > 0);
        }
    }
    if (piece->reader->layout.decimal_comma && kind >= TYPE_FLOAT && kind <= TYPE_DECIMAL) {
        values.spans = arena_allocate(memory, text->length * sizeof(byte_span));
        for (size_t row = 0; row < text->length; row++) {
            values.spans[row] = swap_decimal_marks(text->spans[row], memory);
        }
    }
    return values;
}

// The first row that is not empty and would be damaged by `kind`, or the column's length.
static size_t first_misfit(const text_piece *piece, const column_vector *text, type_kind kind,
                           arena *memory) {
    column_vector values = as_values(piece, text, kind, memory);
    if (kind != TYPE_NULL) {
        return convert_to_guessed(&values, &(data_field){.kind = kind}, memory, &values);
    }
    const uint8_t *first = values.valid ? memchr(values.valid, 1, values.length) : NULL;
    return !values.valid ? 0 : first ? (size_t)(first - values.valid) : values.length;
}

static type_kind guess_kind(const text_piece *piece, byte_span value, arena *memory) {
    type_kind kind = convert_guess_kind(value);
    return piece->reader->layout.decimal_comma && kind <= TYPE_STRING
               ? convert_guess_kind(swap_decimal_marks(value, memory))
               : kind;
}

static type_kind widen_to_fit(const text_piece *piece, const column_vector *text, type_kind kind,
                              arena *memory) {
    for (size_t row;
         kind != TYPE_STRING && (row = first_misfit(piece, text, kind, memory)) < text->length;) {
        type_kind wider = convert_common_kind(kind, guess_kind(piece, text->spans[row], memory));
        kind = wider == kind ? TYPE_STRING : wider;
    }
    return kind;
}

// Gives WEFT_CONFLICT, whether or not that matters to the caller.
static weft_status record_kind(const delimited_reader *reader, size_t column, type_kind kind,
                               weft_error *err) {
    g_autoptr(data_field) field = field_new(reader->schema->children[column]->name, kind);
    return format_record_type(reader->options, field, err);
}

static void record_quietly(const delimited_reader *reader, size_t column, type_kind kind) {
    g_auto(weft_error) unused = {0};
    record_kind(reader, column, kind, &unused);
}

bool types_convert(const text_piece *piece, size_t column, const column_vector *text, arena *memory,
                   column_vector *out, uint8_t *failed) {
    const delimited_reader *reader = piece->reader;
    const data_field *field = reader->schema->children[column];
    *out = *text;
    out->field = field;
    if (reader->typings[column] == COLUMN_TEXT) {
        return true;
    }
    if (reader->typings[column] == COLUMN_UNDECIDED) {
        type_kind kind = widen_to_fit(piece, text, TYPE_NULL, memory);
        if (kind == TYPE_STRING) {
            record_quietly(reader, column, kind);
        }
        return kind == TYPE_NULL || kind == TYPE_STRING;
    }
    if (reader->typings[column] == COLUMN_GUESSED) {
        column_vector values = as_values(piece, text, field->kind, memory);
        return convert_to_guessed(&values, field, memory, out) == text->length;
    }
    bool has_culture =
        json_text(reader->options->settings, "culture", NULL); // Knows its own marks.
    column_vector values = field->kind == TYPE_STRING || has_culture
                               ? *text
                               : as_values(piece, text, field->kind, memory);
    convert_column(&values, field, reader->rules, memory, out, failed);
    return true;
}

// What a column's guess starts from. Text is final, so it also stands for "not guessed".
static type_kind guessed_kind(const delimited_reader *reader, size_t column) {
    column_typing typing = reader->typings[column];
    return typing == COLUMN_GUESSED     ? reader->schema->children[column]->kind
           : typing == COLUMN_UNDECIDED ? TYPE_NULL
                                        : TYPE_STRING;
}

// Widens `kinds` to fit the rest of a piece.
static weft_status fit_piece(text_piece *piece, type_kind *kinds, weft_error *err) {
    g_auto(arena) memory = {0};
    byte_span spans[BATCH_ROWS];
    if (piece->row_count == 0) {
        TRY(piece_next_rows(piece, err));
    }
    while (piece->row_count > 0) {
        for (size_t i = 0; i < piece->reader->schema->child_count; i++) {
            if (kinds[i] != TYPE_STRING) {
                column_vector text;
                piece_column(piece, i, spans, &memory, &text);
                kinds[i] = widen_to_fit(piece, &text, kinds[i], &memory);
                arena_reset(&memory);
            }
        }
        TRY(task_check(piece->reader->options->task, err));
        TRY(piece_next_rows(piece, err));
    }
    return WEFT_OK;
}

static weft_status survey_piece(text_piece *piece, weft_error *conflict, weft_error *err) {
    const delimited_reader *reader = piece->reader;
    size_t width = reader->schema->child_count;
    g_autofree type_kind *kinds = g_new(type_kind, width);
    for (size_t i = 0; i < width; i++) {
        kinds[i] = guessed_kind(reader, i);
    }
    TRY(fit_piece(piece, kinds, err));
    for (size_t i = 0; i < width; i++) {
        if (kinds[i] != guessed_kind(reader, i)) {
            record_kind(reader, i, kinds[i], conflict);
        }
    }
    return WEFT_OK;
}

weft_status types_survey_rest(delimited_reader *reader, weft_error *err) {
    g_auto(weft_error) conflict = {0};
    for (;;) {
        g_autoptr(text_piece) piece = NULL;
        TRY(piece_claim(reader, &piece, err));
        if (!piece) {
            return WEFT_OK;
        }
        TRY(survey_piece(piece, &conflict, err));
    }
}

weft_status types_survey(text_piece *piece, weft_error *err) {
    delimited_reader *reader = piece->reader;
    g_auto(weft_error) conflict = {0};
    // Starting again is cheap while little is done. Later it should happen only once.
    bool is_late = piece->index >= (size_t)task_get_limits(reader->options->task)->threads;
    g_atomic_int_or(&reader->surveying, is_late);
    TRY(survey_piece(piece, &conflict, err));
    if (is_late) {
        TRY(types_survey_rest(reader, err));
    }
    error_at(&conflict, piece->window.address, 0, 0);
    return error_move(err, &conflict);
}

// A spreadsheet saves a blank row as delimiters alone. That is also how a row of nulls is written,
// but a table has no such row if one of its columns is filled in all the others.
static bool has_key_column(const text_piece *piece) {
    const char *text = piece->window.bytes + piece->window.start;
    size_t width = piece->reader->schema->child_count;
    g_autofree size_t *filled = g_new0(size_t, width);
    size_t records = 0, most = 0;
    for (size_t row = 0; row < piece->row_count; row++) {
        bool is_record = false;
        for (size_t i = 0; !piece->failed[row] && i < width; i++) {
            bool has_value = tokens_field(&piece->tokens, text, piece->places[row], i).length > 0;
            filled[i] += has_value;
            most = MAX(most, filled[i]);
            is_record |= has_value;
        }
        records += is_record;
    }
    return records > 0 && most == records;
}

// Dates in another form than ISO 8601 are taken only if the settings say how they are written.
static type_kind written_date_kind(text_piece *piece, size_t column) {
    static const struct {
        const char *setting;
        type_kind kind;
    } forms[] = {{"dateFormat", TYPE_DATE},
                 {"dateTimeFormat", TYPE_TIMESTAMP_NTZ},
                 {"dateTimeOffsetFormat", TYPE_TIMESTAMP}};
    g_auto(arena) memory = {0};
    byte_span spans[BATCH_ROWS];
    uint8_t failed[BATCH_ROWS];
    for (size_t i = 0; i < ARRAY_LENGTH(forms); i++) {
        if (json_text(piece->reader->options->settings, forms[i].setting, NULL)) {
            column_vector text, dates;
            piece_column(piece, column, spans, &memory, &text);
            if (first_misfit(piece, &text, TYPE_NULL, &memory) < text.length &&
                convert_column(&text, &(data_field){.kind = forms[i].kind}, piece->reader->rules,
                               &memory, &dates, failed) == 0) {
                return forms[i].kind;
            }
        }
    }
    return TYPE_NULL;
}

// Such as 31.01.2024 or 1/31/2024 10:00.
static bool looks_like_a_date(byte_span text) {
    const char *next = text.data, *end = next + text.length;
    size_t widths[3];
    for (size_t i = 0; i < ARRAY_LENGTH(widths); i++) {
        const char *first = next;
        while (next < end && g_ascii_isdigit(*next)) {
            next++;
        }
        widths[i] = (size_t)(next - first);
        if (widths[i] == 0 || (i < 2 && (next == end || !strchr("./-", *next)))) {
            return false;
        }
        next++;
    }
    return widths[1] <= 2 && MIN(widths[0], widths[2]) <= 2 && MAX(widths[0], widths[2]) == 4;
}

// Tells why a column that is mostly numbers or dates stays text. Codes of digits need no excuse.
static void explain_text(text_piece *piece, size_t column) {
    enum { JUDGED_ROWS = 64 };
    g_auto(arena) memory = {0};
    byte_span spans[BATCH_ROWS], odd = {0};
    column_vector text;
    piece_column(piece, column, spans, &memory, &text);
    size_t values = 0, typed = 0, dates = 0;
    for (size_t row = 0; row < MIN(text.length, (size_t)JUDGED_ROWS); row++) {
        byte_span value = spans[row];
        if (column_is_valid(&text, row) && value.length > 0) {
            bool is_typed = guess_kind(piece, value, &memory) != TYPE_STRING;
            bool is_code = strspn(value.data, "0123456789") >= value.length;
            odd = odd.data || is_typed || is_code ? odd : value;
            values++;
            typed += is_typed;
            dates += !is_typed && looks_like_a_date(value);
        }
    }
    if (!odd.data || 2 * MAX(typed, dates) < values) {
        return;
    }
    g_autofree char *shown = text_excerpt(odd);
    reader_warn(
        piece->reader, "column '%s' stays text because of '%s'; %s", text.field->name, shown,
        dates > typed
            ? "--from-option dateFormat=... or dateTimeFormat=... says how dates are written"
            : "--type gives it a type, and --from-option nullValue=... names a null");
}

static void set_guess(delimited_reader *reader, size_t column, type_kind kind) {
    reader->schema->children[column]->kind = kind == TYPE_NULL ? TYPE_STRING : kind;
    reader->typings[column] = kind == TYPE_NULL     ? COLUMN_UNDECIDED
                              : kind == TYPE_STRING ? COLUMN_TEXT
                                                    : COLUMN_GUESSED;
}

static weft_status guess_types(delimited_reader *reader, byte_span rows, weft_error *err) {
    size_t width = reader->schema->child_count;
    g_autoptr(text_piece) piece = piece_of_text(reader, rows);
    TRY(piece_next_rows(piece, err));
    reader->drops_empty_rows = has_key_column(piece);
    bool has_unknown = false;
    g_autofree type_kind *kinds = g_new(type_kind, width);
    for (size_t i = 0; i < width; i++) {
        type_kind date =
            reader->typings[i] == COLUMN_FIXED ? TYPE_NULL : written_date_kind(piece, i);
        if (date != TYPE_NULL) {
            reader->typings[i] = COLUMN_FIXED;
            reader->schema->children[i]->kind = date;
        }
        // An earlier file's type stands, so that all have one schema, until a value is against it.
        g_autoptr(data_field) known =
            format_known_type(reader->options, reader->schema->children[i]->name);
        if (known && reader->typings[i] != COLUMN_FIXED) {
            set_guess(reader, i, known->kind);
        }
        kinds[i] = known || reader->typings[i] == COLUMN_FIXED ? TYPE_STRING : TYPE_NULL;
        has_unknown |= kinds[i] == TYPE_NULL;
    }
    if (!has_unknown) {
        return WEFT_OK;
    }
    g_autofree type_kind *before = g_memdup2(kinds, width * sizeof *kinds);
    g_autoptr(text_piece) whole = piece_of_text(reader, rows);
    TRY(fit_piece(whole, kinds, err));
    for (size_t i = 0; i < width; i++) {
        if (before[i] == TYPE_NULL) {
            set_guess(reader, i, kinds[i]);
            record_quietly(reader, i, kinds[i]);
        }
        if (before[i] == TYPE_NULL && kinds[i] == TYPE_STRING) {
            explain_text(piece, i);
        }
    }
    return WEFT_OK;
}

weft_status types_choose(delimited_reader *reader, byte_span rows, weft_error *err) {
    reader->typings = g_new0(column_typing, reader->schema->child_count);
    TRY(convert_rules_new(reader->options->settings, &reader->rules, err));
    if (json_text(reader->options->settings, "culture", NULL)) {
        reader->layout.decimal_comma = convert_uses_decimal_comma(reader->rules);
    }
    for (size_t i = 0; i < reader->schema->child_count; i++) {
        data_field *field = reader->schema->children[i];
        g_autoptr(data_field) fixed = format_type_is_fixed(reader->options, field->name)
                                          ? format_known_type(reader->options, field->name)
                                          : NULL;
        if (fixed) {
            reader->typings[i] = COLUMN_FIXED;
            field->kind = fixed->kind;
            field->precision = fixed->precision;
            field->scale = fixed->scale;
        }
    }
    return reader->options->infer ? guess_types(reader, rows, err) : WEFT_OK;
}
