// Binary.InferContentType: a guess from a binary's first bytes.
#include "base/utf8.h"
#include "m/library/text/private.h"

enum { SAMPLE_BYTES = 64 << 10, SAMPLE_LINES = 200, LONGEST_CHARACTER = 4 };

#define OFFICE "application/vnd.openxmlformats-officedocument."

// The media type that a file's signature shows, or NULL.
static const char *type_by_signature(const m_binary *binary) {
    // How the file starts, what else it must hold, and its type.
    static const char *const signatures[][3] = {
        {"PK\3\4", "xl/workbook.xml", OFFICE "spreadsheetml.sheet"},
        {"PK\3\4", "word/document.xml", OFFICE "wordprocessingml.document"},
        {"PK\3\4", "", "application/zip"},
        {"\xD0\xCF\x11\xE0", "", "application/vnd.ms-excel"},
        {"\x1F\x8B", "", "application/gzip"},
        {"PAR1\x15", "", "application/vnd.apache.parquet"},
        {"%PDF-", "", "application/pdf"},
        {"\x89PNG", "", "image/png"},
        {"\xFF\xD8\xFF", "", "image/jpeg"},
        {"GIF8", "", "image/gif"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(signatures); i++) {
        size_t length = strlen(signatures[i][0]);
        if (binary->length >= length && memcmp(binary->bytes, signatures[i][0], length) == 0 &&
            memmem(binary->bytes, binary->length, signatures[i][1], strlen(signatures[i][1]))) {
            return signatures[i][2];
        }
    }
    return NULL;
}

static const char *type_by_markup(const char *text) {
    text += strspn(text, " \t\r\n");
    if (*text == '<') {
        return strcasestr(text, "<html") || strcasestr(text, "<!doctype html") ? "text/html"
                                                                               : "text/xml";
    }
    return *text == '{' || *text == '[' ? "application/json" : NULL;
}

static int guess_encoding(const m_binary *binary, size_t sample) {
    if (sample >= 2 && memcmp(binary->bytes, "\xFF\xFE", 2) == 0) {
        return M_UTF16;
    }
    if (sample >= 2 && memcmp(binary->bytes, "\xFE\xFF", 2) == 0) {
        return M_UTF16_BIG_ENDIAN;
    }
    size_t invalid = sample - text_valid_length((const char *)binary->bytes, sample);
    return invalid == 0 || (sample < binary->length && invalid < LONGEST_CHARACTER)
               ? M_UTF8
               : M_WINDOWS_1252;
}

// Sets *most to the fields of the widest line, and *filled to the last field that holds anything.
static m_value count_columns(m_session *m, m_vector lines, m_value splitter, size_t *most,
                             size_t *filled) {
    for (size_t i = 0; i < lines.count; i++) {
        M_LET(fields, M_INVOKE(m, splitter, lines.items[i]));
        M_EACH (field, m, fields.list) {
            *most = MAX(*most, field_index + 1);
            *filled = MAX(*filled, field.text->length ? field_index + 1 : 0);
        }
    }
    return M_NULL_VALUE;
}

// A table of the usual delimiters under each QuoteStyle, or null if none of them splits anything.
static m_value analyse_delimiters(m_session *m, m_vector lines) {
    const m_names *names =
        M_NAMES("PotentialDelimiter", "QuoteStyle", "MaxColumns", "NonEmptyColumns");
    m_vector rows = {0};
    bool any_splits = false;
    for (const char *candidate = ",\t;:|"; *candidate; candidate++) {
        m_value delimiter = m_text_of(candidate, 1);
        for (int quotes = M_QUOTE_NONE; quotes <= M_QUOTE_CSV; quotes++) {
            m_value splitter =
                M_CALL(m, "Splitter.SplitTextByDelimiter", delimiter, m_number(quotes));
            size_t most = 0;
            size_t filled = 0;
            M_CHECK(count_columns(m, lines, splitter, &most, &filled));
            any_splits |= most > 1;
            m_vector_add(&rows, M_RECORD_OF(names, delimiter, m_number(quotes),
                                            m_number((double)most), m_number((double)filled)));
        }
    }
    return any_splits ? m_table_held(m_table_type(names, NULL), rows) : M_NULL_VALUE;
}

// The positions that follow a column of spaces, or null if the lines have none in common.
static m_value analyse_positions(m_vector lines, size_t longest) {
    bool *is_used = M_NEW(bool, longest + 1);
    for (size_t i = 0; i < lines.count; i++) {
        unit_span line = units_of(lines.items[i].text);
        for (size_t j = 0; j < line.count; j++) {
            is_used[j] |= !unit_is_space(unit_at(line, j));
        }
    }
    m_vector positions = {0};
    for (size_t i = 0; i < longest; i++) {
        if (is_used[i] && (i == 0 || !is_used[i - 1])) {
            m_vector_add(&positions, m_number(positions.count ? (double)i : 0));
        }
    }
    return lines.count > 1 && positions.count > 1 ? m_list_of(positions) : M_NULL_VALUE;
}

static m_value describe_text(m_session *m, m_value text, m_value encoding) {
    const char *markup = type_by_markup(text.text->bytes);
    if (markup) {
        return M_RECORD_OF(M_NAMES("Content.Type", "Content.Encoding"), m_string(markup), encoding);
    }
    M_LET(all_lines, M_CALL(m, "Lines.FromText", text, m_number(M_QUOTE_CSV)));
    m_vector lines = {0};
    M_CHECK(m_list_values(m, all_lines.list, &lines));
    lines.count = MIN(lines.count, SAMPLE_LINES);
    M_LET(delimiters, analyse_delimiters(m, lines));
    m_value analysis =
        delimiters.kind == M_TABLE ? delimiters : analyse_positions(lines, text.text->length);
    if (analysis.kind == M_NULL) {
        return M_RECORD_OF(M_NAMES("Content.Type", "Content.Encoding"), m_string("text/plain"),
                           encoding);
    }
    const char *field =
        analysis.kind == M_TABLE ? "Csv.PotentialDelimiters" : "Csv.PotentialPositions";
    return M_RECORD_OF(M_NAMES("Content.Type", "Content.Encoding", field), m_string("text/csv"),
                       encoding, analysis);
}

static m_value infer_content_type(const m_call *call) {
    M_LET(source, m_binary_load(call->m, call->arguments[0]));
    const char *type = type_by_signature(source.binary);
    if (!type) {
        size_t sample = MIN(source.binary->length, SAMPLE_BYTES);
        m_value encoding = m_number(guess_encoding(source.binary, sample));
        M_LET(text, m_decode_text(source.binary->bytes, sample, encoding));
        if (strlen(text.text->bytes) == text.text->length) {
            return describe_text(call->m, text, encoding);
        }
    }
    return M_RECORD_OF(M_NAMES("Content.Type"), m_string(type ? type : "application/octet-stream"));
}

const m_builtin m_binary_contents[] = {
    {"Binary.InferContentType", "(source as binary) as record", infer_content_type},
    {NULL},
};
