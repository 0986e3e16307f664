#include "base/json.h"
#include "base/rows.h"
#include "unit.h"

#include <string.h>

UNIT_TEST(json_keeps_digits_and_finds_members_in_any_case) {
    const char *text = "\xEF\xBB\xBF{\"A\":{\"n\":\"7\",\"d\":1.10,\"t\":\"TRUE\"}}\r\n";
    g_auto(weft_error) err = {0};
    g_autoptr(json_object) value = NULL;
    ASSERT_OK(json_parse(text, strlen(text), "f", &value, &err));
    g_assert_cmpint(json_integer(value, "a.N", 0), ==, 7);
    g_assert_true(json_flag(value, "a.t", false));
    g_autoptr(json_object) copy = json_copy(value);
    g_autofree char *printed = json_to_text(copy, JSON_COMPACT);
    g_assert_cmpstr(printed, ==, "{\"A\":{\"n\":\"7\",\"d\":1.10,\"t\":\"TRUE\"}}");
}

UNIT_TEST(json_errors_give_the_place) {
    g_auto(weft_error) err = {0};
    json_object *value = NULL;
    ASSERT_FAILS(json_parse("{\n \"a\" 1}", 9, "f.json", &value, &err), WEFT_SYNTAX, "f.json:2:6");
    ASSERT_FAILS(json_parse("1 2", 3, "f.json", &value, &err), WEFT_SYNTAX, "more text");
}

UNIT_TEST(secrecy_survives_a_copy) {
    g_autoptr(json_object) record = json_object_new_object();
    g_autoptr(json_object) secret = json_object_new_string("hunter2!");
    json_mark_secret(secret);
    json_set(record, "kept", json_copy(secret));
    json_set_text(record, "quoted", "it is hunter2!.");
    g_autofree char *printed = json_to_text(record, JSON_MASKED);
    g_assert_cmpstr(printed, ==, "{\"kept\":\"**********\",\"quoted\":\"it is **********.\"}");
}

UNIT_TEST(a_fixed_clock_sleeps_at_once_and_still_times_out) {
    g_auto(weft_error) err = {0};
    g_autoptr(weft_task) root = unit_task();
    task_fix_clock(root, 1);
    g_autoptr(weft_task) child = task_new(root);
    task_set_timeout(child, G_TIME_SPAN_DAY);
    ASSERT_OK(task_sleep(child, G_TIME_SPAN_HOUR, &err));
    g_assert_cmpint(task_now(child), ==, 1 + G_TIME_SPAN_HOUR);
    g_assert_cmpint(task_now(root), ==, 1);
    ASSERT_FAILS(task_sleep(child, G_TIME_SPAN_DAY, &err), WEFT_TIMEOUT, "86400 s");
}

typedef struct {
    const data_field *schema;
    int64_t produced;
    int64_t consumed;
} counter;

enum { COUNTED_ROWS = 400 * BATCH_ROWS };

static weft_status produce_numbers(void *data, arena *memory, record_batch *batch,
                                   G_GNUC_UNUSED weft_error *err) {
    counter *numbers = data;
    batch_init(batch, numbers->schema, 0, memory);
    for (; batch->rows < BATCH_ROWS && numbers->produced < COUNTED_ROWS; batch->rows++) {
        *(int64_t *)column_append(&batch->columns[0], memory) = numbers->produced++;
    }
    return WEFT_OK;
}

static weft_status expect_numbers(void *data, const record_batch *batch,
                                  G_GNUC_UNUSED weft_error *err) {
    counter *numbers = data;
    for (size_t row = 0; row < batch->rows; row++) {
        g_assert_cmpint(batch->columns[0].int64s[row], ==, numbers->consumed++);
    }
    return WEFT_OK;
}

static void keep(G_GNUC_UNUSED void *data) {
}

UNIT_TEST(the_pump_keeps_row_order) {
    g_auto(weft_error) err = {0};
    g_autoptr(weft_task) task = unit_task();
    g_autoptr(data_field) schema = schema_new();
    field_add(schema, field_new("n", TYPE_INT64));
    counter numbers = {.schema = schema};
    g_autoptr(row_reader) reader = rows_serial_reader(schema, produce_numbers, &numbers, keep);
    g_autoptr(row_writer) writer =
        rows_serial_writer(&(rows_consumer){.write = expect_numbers, .free = keep}, &numbers);
    int64_t rows = 0;
    ASSERT_OK(rows_pump(reader, writer, task, &rows, &err));
    g_assert_cmpint(rows, ==, COUNTED_ROWS);
    g_assert_cmpint(numbers.consumed, ==, COUNTED_ROWS);
}
