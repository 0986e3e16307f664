#include "base/convert.h"
#include "unit.h"

#include <math.h>
#include <string.h>

#define TRUNCATE "{\"allowDataTruncation\":true}"
#define GERMAN "{\"culture\":\"de-DE\"}"

// `text` becomes a value of type `from`, which becomes `to` and is printed. NULL: that fails.
static const struct {
    const char *from, *text, *to, *result, *settings;
} cases[] = {
    {"string", "-5.59E-05", "double", "-5.59E-05"},
    {"string", " +007.50 ", "double", "7.5"},
    {"string", "1,234.5", "double", "1234.5"},
    {"string", "1,5", "double", NULL},
    {"string", "1e999", "double", NULL},
    {"string", "-", "double", NULL},
    {"string", "1.2.3", "double", NULL},
    {"string", "1.234,5", "decimal(6,2)", "1234.50", GERMAN},
    {"string", "1.5", "double", NULL, GERMAN},
    {"double", "1.5", "string", "1,5", GERMAN},
    {"string", "1 234,5", "double", "1234.5", "{\"culture\":\"fr-FR\"}"},
    {"string", " ", "long", ""},
    {"string", "-9223372036854775808", "long", "-9223372036854775808"},
    {"string", "9223372036854775808", "long", NULL},
    {"string", "128", "byte", NULL},
    {"string", "12.0", "short", "12"},
    {"string", "1.5", "integer", NULL, TRUNCATE},
    {"double", "-1.9", "integer", "-1", TRUNCATE},
    {"double", "1.5", "integer", NULL},
    {"double", "NaN", "long", NULL, TRUNCATE},
    {"double", "0.1", "float", "0.1"},
    {"double", "0.123456789", "float", NULL},
    {"double", "0.1", "decimal(3,2)", "0.10"},
    {"long", "9007199254740993", "double", NULL},
    {"long", "1152921504606846976", "double", "1.152921504606847E+18"},
    {"string", "1.005", "decimal(5,2)", NULL},
    {"string", "-1.005", "decimal(5,2)", "-1.01", TRUNCATE},
    {"string", "999.995", "decimal(5,2)", NULL, TRUNCATE},
    {"string", "1000", "decimal(5,2)", NULL},
    {"string", "-0.00000000000000000000000000000000000001", "decimal(38,38)",
     "-0.00000000000000000000000000000000000001"},
    {"string", "99999999999999999999999999999999999999", "decimal(38,0)",
     "99999999999999999999999999999999999999"},
    {"string", "tRue", "boolean", "true"},
    {"string", "2", "boolean", NULL},
    {"boolean", "true", "string", "1", "{\"treatBooleanAsNumber\":true}"},
    {"string", "0001-01-01 05:51:00", "timestamp", "0001-01-01T05:51:00Z"},
    {"string", "9999-12-31T23:59:59.9999999", "timestamp_ntz", "9999-12-31T23:59:59.999999"},
    {"string", "2024-03-01 01:30:00.25+02:00", "timestamp", "2024-02-29T23:30:00.25Z"},
    {"string", "2023-02-29", "date", NULL},
    {"string", "31.01.2024", "date", "2024-01-31", GERMAN},
    {"string", "20240131", "date", "2024-01-31", "{\"dateFormat\":\"yyyyMMdd\"}"},
    {"date", "2024-01-31", "string", "31/01/24", "{\"dateFormat\":\"dd/MM/yy\"}"},
    {"timestamp", "1969-12-31 23:00:00", "date", NULL},
    {"timestamp", "1969-12-31 23:00:00", "date", "1969-12-31", TRUNCATE},
    {"date", "2024-01-31", "long", NULL},
    {"string", "aGk=", "binary", "aGk="},
    {"string", "hi!", "binary", NULL},
};

static data_field *field_of(const char *type) {
    data_field *field = field_new("c", TYPE_NULL);
    g_assert_true(field_parse_type(field, type));
    return field;
}

static column_vector text_column(const data_field *field, const char *text, arena *memory) {
    column_vector column;
    column_init(&column, field, 1, memory);
    g_autofree char *followed = g_strconcat(text, "12345678", NULL);
    column_append_bytes(&column, followed, strlen(followed), memory);
    column.spans[0].length = strlen(text);
    column.padded = g_test_rand_bit();
    return column;
}

UNIT_TEST(values_convert_or_fail_by_their_rules) {
    g_autoptr(data_field) string = field_of("string");
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        g_test_message("%s to %s", cases[i].text, cases[i].to);
        g_auto(arena) memory = {0};
        g_auto(weft_error) err = {0};
        g_autoptr(data_field) from = field_of(cases[i].from);
        g_autoptr(data_field) to = field_of(cases[i].to);
        g_autoptr(json_object) settings = json_tokener_parse(cases[i].settings ?: "{}");
        g_autoptr(convert_rules) rules = NULL;
        ASSERT_OK(convert_rules_new(settings, &rules, &err));
        column_vector column = text_column(string, cases[i].text, &memory);
        ASSERT_OK(convert_column_or_fail(&column, from, NULL, &memory, &column, &err));
        if (!cases[i].result) {
            ASSERT_FAILS(convert_column_or_fail(&column, to, rules, &memory, &column, &err),
                         WEFT_TYPE, "column 'c': cannot convert");
            continue;
        }
        ASSERT_OK(convert_column_or_fail(&column, to, rules, &memory, &column, &err));
        g_autoptr(GString) text = g_string_new(NULL);
        convert_write_text(text, &column, 0);
        g_assert_cmpstr(text->str, ==, cases[i].result);
    }
}

UNIT_TEST(guesses_damage_nothing) {
    static const struct {
        type_kind kind;
        const char *texts;
    } guesses[] = {
        {TYPE_INT64, "0|-7|12345678|9223372036854775807"},
        {TYPE_DOUBLE, "0.5|.50|-5.59E-05|1e5|0.30000000000000004|1.5000000000000000000000|NaN"},
        {TYPE_BOOLEAN, "true|FALSE"},
        {TYPE_DATE, "2024-02-29"},
        {TYPE_TIMESTAMP_NTZ, "0001-01-01 05:51:00|2024-01-01T10:00|2024-01-01 10:00:00.1234560"},
        {TYPE_TIMESTAMP, "2024-01-01T10:00:00Z|2024-01-01 10:00:00+01"},
        {TYPE_STRING, "01234|-01|00.5|+49301234|10000000000000000000|12E45|1.| 1|1,000|.|-|1e|"
                      "99999999999999.99|1e-999|2023-02-29|2024-01-01 10:00:00.1234567|Nan|"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(guesses); i++) {
        g_auto(GStrv) texts = g_strsplit(guesses[i].texts, "|", -1);
        for (char **text = texts; *text; text++) {
            g_test_message("%s", *text);
            g_assert_cmpint(convert_guess_kind((byte_span){*text, strlen(*text)}), ==,
                            guesses[i].kind);
        }
    }
}

UNIT_TEST(doubles_read_as_the_c_library_does_and_print_back) {
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_autoptr(data_field) string = field_of("string");
    g_autoptr(data_field) real = field_of("double");
    g_auto(arena) memory = {0};
    g_auto(weft_error) err = {0};
    for (int i = 0; i < 50000; i++) {
        arena_reset(&memory);
        int reach = i % 10 == 0 ? 300 : 12;
        double value =
            g_rand_double_range(random, -1, 1) * pow(10, g_rand_int_range(random, -reach, reach));
        char text[64];
        g_snprintf(text, sizeof text, "%.*g", g_rand_int_range(random, 1, 22), value);
        column_vector column = text_column(string, text, &memory);
        ASSERT_OK(convert_column_or_fail(&column, real, NULL, &memory, &column, &err));
        g_assert_cmpfloat(column.doubles[0], ==, g_ascii_strtod(text, NULL));
        *convert_print(text, &column, 0) = '\0';
        g_assert_cmpfloat(column.doubles[0], ==, g_ascii_strtod(text, NULL));
        if (fabs(value) < 1e14) {
            g_assert_cmpint(convert_guess_kind((byte_span){text, strlen(text)}), !=, TYPE_STRING);
        }
    }
}

UNIT_TEST(dates_agree_with_glib) {
    g_autoptr(data_field) string = field_of("string");
    g_autoptr(data_field) date = field_of("date");
    g_auto(arena) memory = {0};
    g_auto(weft_error) err = {0};
    for (int32_t days = -719162; days <= 2932896; days += 97) {
        arena_reset(&memory);
        g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(days * INT64_C(86400));
        g_autofree char *text = g_date_time_format(moment, "%Y-%m-%d");
        g_autofree char *padded = g_strconcat(&"000"[strlen(text) - 7], text, NULL);
        column_vector column = text_column(string, padded, &memory);
        ASSERT_OK(convert_column_or_fail(&column, date, NULL, &memory, &column, &err));
        g_assert_cmpint(column.int32s[0], ==, days);
        char printed[CONVERT_LONGEST_PRINT];
        *convert_print(printed, &column, 0) = '\0';
        g_assert_cmpstr(printed, ==, padded);
    }
}

UNIT_TEST(numbers_read_in_groups_as_they_do_alone) {
    enum { ROWS = 200, SLOT = 24 };
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_autoptr(data_field) string = field_of("string");
    static const char characters[] = "0001234567891234567890123456789..-/:e\xB0";
    for (int round = 0; round < 3000; round++) {
        g_auto(arena) memory = {0};
        g_autoptr(data_field) type = field_of((char *[]){"integer", "long", "double"}[round % 3]);
        char text[ROWS * SLOT];
        for (size_t i = 0; i < sizeof text; i++) {
            text[i] = characters[g_rand_int_range(random, 0, sizeof characters - 1)];
        }
        // Each column is good up to one row, since the groups end at the first that is not.
        byte_span spans[ROWS];
        for (size_t row = 0; row < ROWS; row++) {
            spans[row] = (byte_span){text + row * SLOT, g_rand_int_range(random, 0, 11)};
            type_kind kind = convert_guess_kind(spans[row]);
            if (row != (size_t)round % ROWS && kind != TYPE_INT64 && kind != type->kind) {
                spans[row] = (byte_span){"-12345678", 3};
            }
        }
        column_vector results[2];
        uint8_t failed[2][ROWS] = {0};
        for (int padded = 0; padded < 2; padded++) {
            column_vector column = {string, ROWS, .spans = spans, .padded = padded};
            convert_column(&column, type, NULL, &memory, &results[padded], failed[padded]);
        }
        g_assert_cmpmem(failed[0], ROWS, failed[1], ROWS);
        size_t width = type_width(type->kind);
        for (size_t row = 0; row < ROWS; row++) {
            g_assert_true(!column_is_valid(&results[0], row) ||
                          !memcmp((char *)results[0].values + row * width,
                                  (char *)results[1].values + row * width, width));
        }
    }
}
