#include "format/delimited_tokens.h"
#include "format/text_encoding.h"
#include "unit.h"

#include <string.h>

static const text_dialect dialects[] = {
    {",", .quote = '"', .escape = '"'},      {",", .quote = '"', .escape = '\\'},
    {",", ROWS_BY_CRLF, "\r\n", '"', '"'},   {",", ROWS_BY_DELIMITER, "\n", '"', '\\'},
    {",", ROWS_BY_DELIMITER, "|", '"', '"'}, {","},
};

// Mostly letters, so that some blocks take the quick path and some do not.
static size_t random_text(GRand *random, char *text, size_t capacity) {
    static const char specials[] = ",,,\"\"\"\\\r\n\n|\xC3";
    size_t length = (size_t)g_rand_int_range(random, 0, (int)capacity);
    int letters = g_rand_int_range(random, 0, 60);
    for (size_t i = 0; i < length; i++) {
        size_t choice = (size_t)g_rand_int_range(random, 0, letters + (int)sizeof specials - 1);
        text[i] = choice < sizeof specials - 1 ? specials[choice] : 'a';
    }
    return length;
}

static void assert_flags_hold(const text_tokens *tokens, const text_dialect *dialect,
                              const char *text) {
    g_auto(arena) memory = {0};
    g_assert_true(tokens->has_non_ascii || !memchr(text, 0xC3, tokens->consumed));
    for (size_t row = 0; !tokens->has_escapes && row < tokens->row_count; row++) {
        for (size_t i = 0; i < tokens_field_count(tokens, row); i++) {
            byte_span field = tokens_field(tokens, text, tokens->rows[row], i), value = field;
            size_t quoted = tokens->has_quotes && field.length > 0 && *field.data == '"';
            g_assert_cmpint(dialect_unquote(dialect, &value, &memory), ==, FIELD_SOUND);
            g_assert_cmpmem(value.data, value.length, field.data + quoted,
                            field.length - 2 * quoted);
        }
    }
}

static void assert_same_rows(const text_tokens *found, const text_tokens *expected) {
    g_assert_cmpuint(found->row_count, <=, expected->row_count);
    g_assert_cmpmem(found->rows, (found->row_count + 1) * sizeof(text_row), expected->rows,
                    (found->row_count + 1) * sizeof(text_row));
    size_t bytes = found->rows[found->row_count].first_field * sizeof(uint32_t);
    g_assert_cmpmem(found->ends, bytes, expected->ends, bytes);
}

UNIT_TEST(all_tokenizers_agree_wherever_the_text_is_cut) {
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_auto(text_tokens) expected = {0};
    g_auto(text_tokens) found = {0};
    g_auto(text_tokens) measured = {0};
    for (int i = 0; i < 30000; i++) {
        const text_dialect *dialect = &dialects[i % ARRAY_LENGTH(dialects)];
        char text[400 + TEXT_PADDING] = {0};
        byte_span all = {text, random_text(random, text, 400)};
        token_flags kernel = g_rand_boolean(random) ? TOKENS_FASTEST : TOKENS_PORTABLE;
        tokens_find(&expected, dialect, all, TOKENS_FINAL | TOKENS_BYTEWISE);
        tokens_find(&found, dialect, all, TOKENS_FINAL | kernel);
        g_assert_cmpuint(found.row_count, ==, expected.row_count);
        assert_same_rows(&found, &expected);
        assert_flags_hold(&found, dialect, text);

        byte_span part = {text, (size_t)g_rand_int_range(random, 0, (int)all.length + 1)};
        tokens_find(&found, dialect, part, kernel);
        assert_same_rows(&found, &expected);
        assert_flags_hold(&found, dialect, text);
        tokens_find(&measured, dialect, part, TOKENS_ROWS_ONLY | kernel);
        g_assert_cmpuint(measured.consumed, ==, found.rows[found.row_count].start);
        g_assert_cmpint(measured.lines, ==, text_count_lines((byte_span){text, measured.consumed}));
    }
}

UNIT_TEST(utf8_is_judged_as_glib_does) {
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    static const gunichar edges[] = {'a', 0x80, 0x7FF, 0x800, 0xD7FF, 0xE000, 0x10000, 0x10FFFF};
    for (int i = 0; i < 20000; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int left = g_rand_int_range(random, 1, 200); left > 0; left--) {
            g_string_append_unichar(text, edges[g_rand_int_range(random, 0, ARRAY_LENGTH(edges))]);
        }
        text->str[g_rand_int_range(random, 0, (int)text->len)] =
            (char)g_rand_int_range(random, 0x70, 0x100);
        const char *end;
        g_utf8_validate_len(text->str, text->len, &end);
        g_assert_cmpuint(text_valid_length(text->str, text->len), ==, end - text->str);
    }
}
