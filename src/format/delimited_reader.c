// Opens a file of delimited text, and reads its pieces as batches.
#include "format/delimited.h"

#include <string.h>

enum { SAMPLE_BYTES = 256 << 10, LARGEST_SAMPLE = 4 << 20, FEWEST_SAMPLED_LINES = 32 };

// Says why a row of the batch failed.
static weft_status explain_row(text_piece *piece, size_t index, arena *memory, weft_error *err) {
    const delimited_reader *reader = piece->reader;
    size_t row = piece->rows[index];
    TRY(piece_check_row(piece, row, err));
    const char *text = piece->window.bytes + piece->window.start;
    for (size_t i = 0; i < reader->schema->child_count; i++) {
        byte_span value = tokens_field(&piece->tokens, text, piece->places[index], i);
        if (reader->typings[i] != COLUMN_FIXED ||
            (value.length == strlen(reader->null_text) &&
             memcmp(value.data, reader->null_text, value.length) == 0)) {
            continue;
        }
        dialect_unquote(&reader->layout.dialect, &value, memory);
        column_vector cell = {reader->text_schema->children[i], 1, .spans = &value}, converted;
        uint8_t failed = 0;
        if (!types_convert(piece, i, &cell, memory, &converted, &failed) || failed) {
            convert_explain(&cell, 0, reader->schema->children[i], reader->rules, err);
            return piece_locate(piece, row, (int)i, err);
        }
    }
    return error_set(err, WEFT_FAILED, "a row failed for no reason that can be found");
}

static weft_status drop_failed_rows(text_piece *piece, arena *memory, record_batch *batch,
                                    weft_error *err) {
    const delimited_reader *reader = piece->reader;
    const row_skipper *skipper = reader->options->skipper;
    uint32_t kept[BATCH_ROWS];
    size_t count = 0;
    for (uint32_t i = 0; i < batch->rows; i++) {
        if (!piece->failed[i]) {
            piece->rows[count] = piece->rows[i];
            kept[count++] = i;
            continue;
        }
        // A quote that is never closed has swallowed the rest of the file, which is not one row.
        if (explain_row(piece, i, memory, err) == WEFT_CORRUPT || !skipper) {
            g_autofree char *advice = err->code == WEFT_TYPE || reader->positional
                                          ? NULL
                                          : layout_advise(&reader->layout, reader->sample);
            return advice ? error_hint(err, "%s", advice) : err->code;
        }
        byte_span text =
            tokens_row(&piece->tokens, piece->window.bytes + piece->window.start, piece->rows[i]);
        g_autofree char *row_text = g_utf8_make_valid(text.data, (gssize)text.length);
        skipper->skip(skipper->data, row_text, err);
        error_clear(err);
    }
    batch_take(batch, batch, kept, count, memory);
    return WEFT_OK;
}

static weft_status make_batch(text_piece *piece, arena *memory, record_batch *batch,
                              weft_error *err) {
    const delimited_reader *reader = piece->reader;
    size_t width = reader->schema->child_count, rows = piece->row_count;
    *batch =
        (record_batch){reader->schema, rows, arena_allocate(memory, width * sizeof(column_vector))};
    byte_span passing[BATCH_ROWS]; // For text that is converted at once, and so stays in cache.
    for (size_t i = 0; i < width; i++) {
        const data_field *field = reader->schema->children[i];
        byte_span *spans =
            field->kind == TYPE_STRING ? arena_allocate(memory, rows * sizeof *spans) : passing;
        column_vector text;
        piece_column(piece, i, spans, memory, &text);
        if (!types_convert(piece, i, &text, memory, &batch->columns[i], piece->failed)) {
            return types_survey(piece, err);
        }
    }
    return !reader->lenient && memchr(piece->failed, 1, rows)
               ? drop_failed_rows(piece, memory, batch, err)
               : WEFT_OK;
}

static weft_status read_batch(row_reader *reader, void *data, arena *memory, record_batch *batch,
                              weft_error *err) {
    text_piece *piece = data;
    *batch = (record_batch){reader->schema};
    while (batch->rows == 0) {
        TRY(piece_next_rows(piece, err));
        if (piece->row_count == 0) {
            break;
        }
        TRY(make_batch(piece, memory, batch, err));
    }
    return WEFT_OK;
}

static weft_status claim(row_reader *base, void **piece, weft_error *err) {
    delimited_reader *reader = (delimited_reader *)base;
    while (reader->warnings->len > 0) {
        g_autofree char *warning = g_ptr_array_steal_index(reader->warnings, 0);
        task_warn(reader->options->task, "%s: %s", reader->splitter.address, warning);
    }
    if (g_atomic_int_get(&reader->surveying)) {
        TRY(types_survey_rest(reader, err));
        return error_set(err, WEFT_CONFLICT, "a column needs a wider type");
    }
    return piece_claim(reader, (text_piece **)piece, err);
}

static void locate(G_GNUC_UNUSED row_reader *reader, void *data, size_t row, weft_error *err) {
    text_piece *piece = data;
    piece_locate(piece, piece->rows[row], -1, err);
}

static void release(G_GNUC_UNUSED row_reader *reader, void *piece) {
    piece_free(piece);
}

static void close_reader(row_reader *base) {
    delimited_reader *reader = (delimited_reader *)base;
    text_source_close(reader->source);
    g_free(reader->head);
    field_free(reader->schema);
    field_free(reader->text_schema);
    g_free(reader->typings);
    g_ptr_array_unref(reader->warnings);
    convert_rules_free(reader->rules);
    g_mutex_clear(&reader->lock);
    g_free(reader->splitter.bytes);
    tokens_clear(&reader->splitter_tokens);
    g_free(reader);
}

static weft_status fill_from_source(void *data, char *buffer, size_t capacity, size_t *length,
                                    weft_error *err) {
    return text_source_read(data, buffer, capacity, length, err);
}

static void pass_text(delimited_reader *reader, size_t length) {
    text_window *window = &reader->splitter;
    byte_span passed = {window->bytes + window->start, length};
    window_advance(window, length, text_count_lines(passed));
    reader->offset += (int64_t)length;
}

// Passes over `count` rows that are not blank. With `to_next`, also over the blank ones after them.
static weft_status pass_rows(delimited_reader *reader, const text_dialect *dialect, size_t count,
                             bool to_next, weft_error *err) {
    text_tokens *tokens = &reader->splitter_tokens;
    for (bool more = count > 0 || to_next; more;) {
        TRY(window_tokenize(&reader->splitter, dialect, 512, TOKENS_FASTEST, tokens, err));
        const char *text = reader->splitter.bytes + reader->splitter.start;
        size_t row = 0;
        for (; row < tokens->row_count; row++) {
            size_t delimiters = (tokens_field_count(tokens, row) - 1) * tokens->delimiter_length;
            bool is_blank =
                tokens_row(tokens, text, row).length == (reader->options->infer ? delimiters : 0);
            if (count == 0 && !(is_blank && to_next)) {
                break;
            }
            count -= !is_blank || (reader->positional && count > 0);
        }
        more = row > 0 && row == tokens->row_count;
        pass_text(reader, tokens->rows[row].start);
    }
    return WEFT_OK;
}

static weft_status peek_sample(delimited_reader *reader, text_sample *sample, weft_error *err) {
    int64_t known = storage_input_known_size(reader->input);
    bool is_verbatim = text_source_offset(reader->source) >= 0;
    size_t size = known >= 0 && is_verbatim ? (size_t)MIN(known + 1, SAMPLE_BYTES) : SAMPLE_BYTES;
    for (;; size *= 4) {
        TRY(window_peek(&reader->splitter, size, &sample->text, &sample->flags, err));
        if (sample->flags == TOKENS_FINAL || size >= LARGEST_SAMPLE ||
            text_count_lines(sample->text) >= FEWEST_SAMPLED_LINES) {
            return WEFT_OK;
        }
    }
}

static weft_status keep_sample(delimited_reader *reader, weft_error *err) {
    TRY(peek_sample(reader, &reader->sample, err));
    byte_span *text = &reader->sample.text;
    reader->head = g_realloc(reader->head, text->length + TEXT_PADDING);
    memset(mempcpy(reader->head, text->data, text->length), 0, TEXT_PADDING);
    text->data = reader->head;
    return WEFT_OK;
}

static weft_status guess_layout(delimited_reader *reader, weft_error *err) {
    const json_object *settings = reader->options->settings;
    text_layout *layout = &reader->layout;
    const char *head = reader->head;
    if (g_str_has_prefix(head, "sep=") && g_ascii_isprint(head[4]) + (head[4] == '\t') &&
        head[4] != '"' && (head[5] == '\r' || head[5] == '\n')) {
        if (!json_member(settings, "columnDelimiter")) {
            g_strlcpy(layout->dialect.delimiter, head + 4, 2);
        }
        layout->names_delimiter = true;
        pass_text(reader, strlen("sep=;"));
        TRY(keep_sample(reader, err));
    }
    if (layout_guess(layout, settings, reader->sample, err) != WEFT_OK) {
        return error_at(err, reader->splitter.address, reader->splitter.line, 0);
    }
    if (layout->title_rows > 0) {
        reader_warn(reader, "left out %zu line%s above the header, as a title", layout->title_rows,
                    layout->title_rows > 1 ? "s" : "");
    }
    if (!layout->has_header && !json_member(settings, "firstRowAsHeader")) {
        reader_warn(reader,
                    "the first row looks like data, so the columns are Prop_0, Prop_1...; if it "
                    "is a header, give --from-option firstRowAsHeader=true");
    }
    return WEFT_OK;
}

// Otherwise the whole file would be one row, which a skipped header would take with it.
static weft_status check_row_ending(const delimited_reader *reader, weft_error *err) {
    byte_span text = reader->sample.text;
    const char *line_feed = memchr(text.data, '\n', text.length);
    if (reader->layout.dialect.ending != ROWS_BY_CRLF || !line_feed ||
        memmem(text.data, text.length, "\r\n", 2)) {
        return WEFT_OK;
    }
    error_describe(err, WEFT_SYNTAX,
                   "the file's lines end in a line feed alone, but the row terminator is CR LF");
    error_hint(err, "give ROWTERMINATOR = '0x0A'; the default and '\\n' both mean CR LF");
    return error_at(err, reader->splitter.address, 1, 0);
}

static weft_status find_layout(delimited_reader *reader, weft_error *err) {
    const format_options *options = reader->options;
    text_layout *layout = &reader->layout;
    TRY(dialect_from_settings(options, reader->splitter.address, &layout->dialect, err));
    layout->has_header = json_flag(options->settings, "firstRowAsHeader", options->infer);
    if (reader->lenient) {
        layout->has_header = json_flag(reader->lenient, "skipsHeader", false);
        layout->dialect.breaks_end_quotes = json_flag(reader->lenient, "breaksEndQuotes", false);
        layout->dialect.quotes_anywhere = json_flag(reader->lenient, "quotesAnywhere", false);
        return keep_sample(reader, err);
    }
    int64_t skipped = json_integer(options->settings, "skipLineCount", 0);
    if (skipped < 0) {
        return error_set(err, WEFT_INVALID, "skipLineCount must not be negative");
    }
    if (reader->positional) {
        TRY(keep_sample(reader, err));
        TRY(check_row_ending(reader, err));
    }
    // Skipped lines are not part of the table, so a quote in one opens nothing.
    text_dialect lines = layout->dialect;
    lines.quote = lines.escape = lines.delimiter[0] = '\0';
    TRY(pass_rows(reader, &lines, (size_t)skipped, false, err));
    TRY(keep_sample(reader, err));
    if (options->infer) {
        TRY(guess_layout(reader, err));
    }
    // In one column, a blank line is a null.
    bool keeps_blanks = json_integer(reader->positional, "columns", 0) == 1;
    return pass_rows(reader, &layout->dialect, layout->title_rows, !keeps_blanks, err);
}

static weft_status add_column(delimited_reader *reader, byte_span cell, GHashTable *names,
                              weft_error *err) {
    g_autofree char *written = g_strndup(cell.data, cell.length);
    if (reader->options->infer) {
        g_strstrip(written);
    }
    g_autofree char *stem =
        *written ? g_strdup(written) : g_strdup_printf("Prop_%zu", reader->schema->child_count);
    g_autofree char *name = g_strdup(stem);
    // Tables take names in any case, so `weft copy` keeps those apart that differ only in case.
    for (guint copy = 2; !g_hash_table_add(names, reader->options->infer ? g_utf8_casefold(name, -1)
                                                                         : g_strdup(name));
         copy = MAX(copy + 1, copy > 9 ? g_hash_table_size(names) : 0)) {
        if (!reader->options->infer) {
            error_describe(err, WEFT_INVALID, "the header names two columns '%s'", name);
            error_hint(err, "if the first row is data, set firstRowAsHeader to false");
            return error_at(err, reader->splitter.address, reader->splitter.line, 0);
        }
        g_free(name);
        name = g_strdup_printf("%s_%u", stem, copy);
    }
    field_add(reader->schema, field_new(name, TYPE_STRING));
    return WEFT_OK;
}

// Spreadsheets and careless programs end every line with delimiters that head no value.
static size_t used_width(const delimited_reader *reader, const text_tokens *tokens,
                         const char *text) {
    size_t width = tokens_field_count(tokens, 0), used = 1;
    for (size_t row = 0; row < tokens->row_count && used < width; row++) {
        for (size_t i = used; i < MIN(width, tokens_field_count(tokens, row)); i++) {
            used = tokens_field(tokens, text, tokens->rows[row], i).length > 0 ? i + 1 : used;
        }
    }
    return reader->options->infer && reader->layout.has_header ? used : width;
}

// Names the columns from the first row of the splitter's tokens.
static weft_status read_header(delimited_reader *reader, weft_error *err) {
    const text_tokens *tokens = &reader->splitter_tokens;
    const char *text = reader->splitter.bytes + reader->splitter.start;
    size_t width = used_width(reader, tokens, text);
    if (width > MOST_COLUMNS) {
        error_describe(err, WEFT_LIMIT, "the first row has more than %d columns", MOST_COLUMNS);
        error_hint(err, "check the rowDelimiter");
        return error_at(err, reader->splitter.address, reader->splitter.line, 0);
    }
    if (reader->layout.has_header) {
        g_autofree text_piece *header = g_new0(text_piece, 1);
        header->reader = reader;
        header->window = reader->splitter;
        header->tokens = *tokens;
        TRY(piece_check_row(header, 0, err));
    }
    g_auto(arena) memory = {0};
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < width; i++) {
        byte_span cell = tokens_field(tokens, text, tokens->rows[0], i);
        cell.length *= reader->layout.has_header;
        dialect_unquote(&reader->layout.dialect, &cell, &memory);
        TRY(add_column(reader, cell, names, err));
    }
    return WEFT_OK;
}

// The columns that are given, or else one for each field of the first row.
static void name_lenient_columns(delimited_reader *reader) {
    const text_tokens *tokens = &reader->splitter_tokens;
    const json_object *given = json_member(reader->lenient, "columns");
    JSON_EACH_ITEM (name, given) {
        field_add(reader->schema, field_new(json_object_get_string(name), TYPE_STRING));
    }
    size_t width = tokens->row_count > 0 ? tokens_field_count(tokens, 0) : 1;
    for (size_t i = 0; !given && i < MIN(width, MOST_COLUMNS); i++) {
        g_autofree char *name = g_strdup_printf("Column%zu", i + 1);
        field_add(reader->schema, field_new(name, TYPE_STRING));
    }
}

static void name_positional_columns(delimited_reader *reader) {
    const text_tokens *tokens = &reader->splitter_tokens;
    int64_t first = tokens->row_count > 0 ? (int64_t)tokens_field_count(tokens, 0) : 1;
    int64_t width = json_integer(reader->positional, "columns", first);
    for (int64_t i = 0; i < MIN(width, MOST_COLUMNS); i++) {
        g_autofree char *name = g_strdup_printf("C%d", (int)i + 1);
        field_add(reader->schema, field_new(name, TYPE_STRING));
    }
    reader->allows_more = json_flag(reader->positional, "allowsMore", false);
    reader->allows_fewer = json_flag(reader->positional, "allowsFewer", false);
}

static weft_status name_columns(delimited_reader *reader, weft_error *err) {
    weft_status status = reader->splitter_tokens.row_count > 0 ? read_header(reader, err) : WEFT_OK;
    // A wrong setting often fails no row: it leaves one column, or none but the header.
    bool is_doubtful = status != WEFT_OK || reader->schema->child_count == 1 ||
                       reader->layout.dialect.ending != ROWS_BY_ANY_BREAK;
    g_autofree char *advice = is_doubtful ? layout_advise(&reader->layout, reader->sample) : NULL;
    if (status != WEFT_OK) {
        return advice ? error_hint(err, "%s", advice) : status;
    }
    if (advice) {
        reader_warn(reader, "%s", advice);
    }
    return WEFT_OK;
}

static weft_status find_columns(delimited_reader *reader, weft_error *err) {
    text_tokens *tokens = &reader->splitter_tokens;
    TRY(window_tokenize(&reader->splitter, &reader->layout.dialect, reader->sample.text.length + 1,
                        TOKENS_FASTEST, tokens, err));
    if (reader->lenient) {
        name_lenient_columns(reader);
    } else if (reader->positional) {
        name_positional_columns(reader);
    } else {
        TRY(name_columns(reader, err));
    }
    reader->text_schema = field_copy(reader->schema);
    size_t header = reader->layout.has_header && tokens->row_count > 0 ? tokens->rows[1].start : 0;
    pass_text(reader, header);
    byte_span rows = {reader->splitter.bytes + reader->splitter.start, tokens->consumed - header};
    TRY(pieces_plan(reader, tokens->consumed / MAX(tokens->row_count, 1), err));
    return types_choose(reader, rows, err);
}

weft_status delimited_open_reader(storage_input *input, const format_options *options,
                                  row_reader **out, weft_error *err) {
    *out = NULL;
    delimited_reader *reader = g_new(delimited_reader, 1);
    *reader = (delimited_reader){
        .base = {NULL, claim, read_batch, locate, release, close_reader},
        .input = input,
        .options = options,
        .null_text = json_text(options->settings, "nullValue", ""),
        .lenient = json_member(options->settings, "lenient"),
        .positional = json_member(options->settings, "positional"),
        .takes_any_width = json_flag(options->settings, "anyWidth", false),
        .schema = schema_new(),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    g_mutex_init(&reader->lock);
    g_autoptr(row_reader) owned = &reader->base;
    owned->schema = reader->schema;
    TRY(text_source_open(input, json_text(options->settings, "encodingName", NULL), &reader->source,
                         err));
    TRY(storage_input_expect_data(input, err));
    reader->offset = text_source_offset(reader->source);
    reader->splitter =
        (text_window){fill_from_source, reader->source, storage_input_address(input), .line = 1};
    TRY(find_layout(reader, err));
    TRY(find_columns(reader, err));
    *out = g_steal_pointer(&owned);
    return WEFT_OK;
}
