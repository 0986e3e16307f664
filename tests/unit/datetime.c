#include "base/datetime.h"
#include "unit.h"

#include <string.h>

// Reads `text` by `format`, and gives it in the round-trip format, or "no".
static char *reread(const char *text, const char *format, const char *culture_name) {
    g_auto(weft_error) err = {0};
    const datetime_culture *culture = NULL;
    ASSERT_OK(datetime_find_culture(culture_name, &culture, &err));
    g_autofree char *unterminated = g_memdup2(text, MAX(strlen(text), 1));
    datetime value;
    if (!datetime_parse(unterminated, strlen(text), format, culture, &value)) {
        return g_strdup("no");
    }
    GString *out = g_string_new(NULL);
    ASSERT_OK(datetime_format(out, value, "yyyy-MM-dd HH:mm:ss.FFFFFFFK", NULL, &err));
    return g_string_free(out, FALSE);
}

UNIT_TEST(dates_are_read_as_dotnet_reads_them) {
    static const struct {
        const char *text, *expected, *format, *culture;
    } cases[] = {
        {"2018-03-15", "2018-03-15 00:00:00"},
        {"2018-03-15T13:27:36.123456789Z", "2018-03-15 13:27:36.1234567Z"},
        {" 2018-3-5 1:02 -0530 ", "2018-03-05 01:02:00-05:30"},
        {"2018/03/15 12:00:01 AM", "2018-03-15 00:00:01"},
        {"3/4/49 5 pm", "2049-03-04 17:00:00"},
        {"3/4/50", "1950-03-04 00:00:00"},
        {"Thu, 15 Mar 2018 13:27:36 GMT", "2018-03-15 13:27:36Z"},
        {"Thursday, March 15, 2018", "2018-03-15 00:00:00"},
        {"15-MAR-18", "2018-03-15 00:00:00"},
        {"March 2018", "2018-03-01 00:00:00"},
        {"2018-03", "2018-03-01 00:00:00"},
        {"2018年3月15日", "2018-03-15 00:00:00"},
        {"03.04.2018", "2018-04-03 00:00:00", NULL, "de-DE"},
        {"mardi 3 avril 2018", "2018-04-03 00:00:00", NULL, "fr-FR"},
        {"15 Şubat 2018", "2018-02-15 00:00:00", NULL, "tr-TR"},
        {"Friday, March 15, 2018", "no"},
        {"2018-02-29", "no"},
        {"15/03/2018", "no"},
        {"2018-03-15 24:00", "no"},
        {"2018-03-15 13:00 AM", "no"},
        {"2018-03-15T10:00+15:00", "no"},
        {"20180315", "no"},
        {"12", "no"},
        {"", "no"},
        {"2018-03-15 \xE2", "no"},
        {"20180315", "2018-03-15 00:00:00", "yyyyMMdd"},
        {"5.3.18 01h02 PM", "2018-03-05 13:02:00", "d.M.yy hh'h'mm tt"},
        {"2018-03-15 10:00:00", "2018-03-15 10:00:00", "yyyy-MM-dd HH:mm:ss.FFF"},
        {"2018-03-15 10:00:00.5+01", "2018-03-15 10:00:00.5+01:00", "yyyy-MM-dd HH:mm:ss.FFFzz"},
        {"15.03.2018", "2018-03-15 00:00:00", "dd/MM/yyyy", "de-DE"},
        {"2018-3-15", "no", "yyyy-MM-dd"},
        {"2018-03-15 ", "no", "yyyy-MM-dd"},
        {"2018", "no", "yyyy'"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        g_autofree char *actual = reread(cases[i].text, cases[i].format, cases[i].culture);
        g_autofree char *got = g_strconcat(cases[i].text, " is ", actual, NULL);
        g_autofree char *wanted = g_strconcat(cases[i].text, " is ", cases[i].expected, NULL);
        g_assert_cmpstr(got, ==, wanted);
    }
}

UNIT_TEST(the_calendar_agrees_with_glib) {
    for (guint32 day = 1; day <= TICKS_AT_10000 / TICKS_PER_DAY; day += day % 7 + 1) {
        GDate date = {0};
        g_date_set_julian(&date, day);
        datetime_fields fields = datetime_split((day - 1) * TICKS_PER_DAY + TICKS_PER_DAY - 1);
        g_assert_cmpint(fields.year, ==, g_date_get_year(&date));
        g_assert_cmpint(fields.month, ==, g_date_get_month(&date));
        g_assert_cmpint(fields.day, ==, g_date_get_day(&date));
        g_assert_cmpint(fields.day_of_week, ==, g_date_get_weekday(&date) % 7);
        int64_t ticks = 0;
        g_assert_true(datetime_join(&fields, &ticks));
        g_assert_cmpint(ticks, ==, day * TICKS_PER_DAY - 1);
    }
}

UNIT_TEST(microseconds_survive_on_both_sides_of_1970) {
    static const int64_t times[] = {0, -1, 1, -62135596800000000, 253402300799999999};
    for (size_t i = 0; i < ARRAY_LENGTH(times); i++) {
        g_assert_cmpint(datetime_to_microseconds(datetime_from_microseconds(times[i])), ==,
                        times[i]);
    }
    g_assert_cmpint(datetime_to_microseconds((datetime){TICKS_AT_1970, DATETIME_OFFSET, 1}), ==,
                    -60000000);
    g_auto(weft_error) err = {0};
    g_autoptr(GString) out = g_string_new(NULL);
    ASSERT_FAILS(datetime_format(out, datetime_from_microseconds(INT64_MAX), "o", NULL, &err),
                 WEFT_LIMIT, "9999");
}

UNIT_TEST(timespans_need_no_padding) {
    int64_t span = 0;
    g_assert_true(datetime_parse_timespan("7.1:2:3.5", &span));
    g_assert_cmpint(span, ==, ((INT64_C(7) * 24 + 1) * 3600 + 123) * 1000000 + 500000);
    g_assert_true(datetime_parse_timespan("0:30:00", &span));
    g_assert_cmpint(span, ==, INT64_C(1800000000));
    static const char *const wrong[] = {"", "12", "1:60:00", "1.", "1:00:00 hours", "a:00"};
    for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++) {
        g_assert_false(datetime_parse_timespan(wrong[i], &span));
    }
}
