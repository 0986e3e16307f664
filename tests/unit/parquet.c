#include "base/convert.h"
#include "parquet/encode_leaf.h"
#include "parquet/encoder.h"
#include "parquet/runs.h"
#include "unit.h"

#include <sys/mman.h>
#include <unistd.h>

enum { RUN_VALUES = 700 };

// Stretches of one value between stretches of many, so that both kinds of run are written.
static void make_values(GRand *random, uint16_t *values, int limit) {
    for (size_t i = 0; i < RUN_VALUES; i++) {
        bool repeats = i > 0 && i / 50 % 3 == 1;
        values[i] = repeats ? values[i - 1] : g_rand_int_range(random, 0, limit);
    }
}

static void check_runs(GRand *random, int width) {
    uint16_t values[RUN_VALUES];
    make_values(random, values, g_rand_int_range(random, 1, (1 << width) + 1));
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    encode_hybrid(bytes, values, RUN_VALUES, width);
    size_t length = bytes->len;
    memset(bytes_extend(bytes, PARQUET_SLACK), 0xff, PARQUET_SLACK);

    run_reader reader = runs_open(bytes->data, length, width);
    for (size_t start = 0, count; start < RUN_VALUES; start += count) {
        count = g_rand_int_range(random, 1, (int)MIN(RUN_VALUES - start, 150) + 1);
        uint32_t read[RUN_VALUES];
        uint32_t largest = 0;
        size_t full = 0;
        size_t counted;
        run_reader before = reader;
        g_assert_true(runs_read(&reader, read, count));
        for (size_t i = 0; i < count; i++) {
            g_assert_cmpuint(read[i], ==, values[start + i]);
            largest = MAX(largest, read[i]);
            full += read[i] == (1U << width) - 1;
        }
        g_assert_true(runs_are_below((run_reader[]){before}, count, largest + 1));
        g_assert_false(runs_are_below((run_reader[]){before}, count, largest));
        g_assert_true(runs_count(&before, count, (1U << width) - 1, &counted));
        g_assert_cmpuint(counted, ==, full);
    }
    g_assert_false(runs_are_below(&reader, 8, UINT32_MAX));
}

UNIT_TEST(runs_agree_however_they_are_read) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 800; round++) {
        check_runs(random, round % 16 + 1);
    }
}

static weft_status print_rows(void *data, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                              G_GNUC_UNUSED weft_error *err) {
    for (size_t row = 0; row < batch->rows; row++) {
        for (size_t i = 0; i < batch->schema->child_count; i++) {
            convert_write_json(data, &batch->columns[i], row);
        }
    }
    return WEFT_OK;
}

static weft_status read_rows(GBytes *bytes, weft_task *task, GString *rows, weft_error *err) {
    g_autoptr(storage_input) input = storage_input_from_bytes(bytes, "sample");
    g_autoptr(row_reader) reader = NULL;
    TRY(parquet_open_reader(input, NULL, &reader, err));
    return rows_each(reader, task, print_rows, rows, err);
}

static GBytes *take_contents(int descriptor) {
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(descriptor, FALSE, NULL);
    close(descriptor);
    return g_mapped_file_get_bytes(mapped);
}

static weft_status splice_whole(GBytes *bytes, weft_task *task, GBytes **out, weft_error *err) {
    g_autoptr(storage_input) input = storage_input_from_bytes(bytes, "sample");
    g_autoptr(parquet_file) file = NULL;
    TRY(parquet_open(input, &file, err));
    const data_field *schema = parquet_schema(file);
    g_autofree parquet_column_plan *plans = g_new(parquet_column_plan, schema->child_count);
    for (size_t i = 0; i < schema->child_count; i++) {
        plans[i] = (parquet_column_plan){schema->children[i], (int)i};
    }
    int descriptor = memfd_create("spliced", 0);
    g_autoptr(storage_output) output = storage_output_from_descriptor(descriptor, "spliced");
    weft_status status = parquet_splice(file, schema, plans, output, task, NULL, err);
    if (status == WEFT_OK) {
        status = storage_output_publish(output, STORAGE_REPLACE, err);
    }
    *out = take_contents(descriptor);
    return status;
}

// Returns whether the splice took the file. If so, its result must read, and as the file does.
static bool splices_faithfully(GBytes *bytes, weft_task *task) {
    g_auto(weft_error) err = {0};
    g_autoptr(GString) source_rows = g_string_new(NULL);
    g_autoptr(GString) spliced_rows = g_string_new(NULL);
    g_autoptr(GBytes) spliced = NULL;
    bool was_read = read_rows(bytes, task, source_rows, &err) == WEFT_OK;
    if (splice_whole(bytes, task, &spliced, &err) != WEFT_OK) {
        return false;
    }
    ASSERT_OK(read_rows(spliced, task, spliced_rows, &err));
    g_assert_true(was_read && g_string_equal(source_rows, spliced_rows));
    return true;
}

static GBytes *write_sample(void) {
    g_auto(weft_error) err = {0};
    g_auto(arena) memory = {0};
    g_autoptr(data_field) schema = schema_new();
    field_add(schema, field_new("text", TYPE_STRING));
    record_batch batch;
    batch_init(&batch, schema, 1, &memory);
    for (; batch.rows < 20; batch.rows++) {
        column_append_bytes(&batch.columns[0], "abc", batch.rows % 4, &memory);
    }
    g_autoptr(parquet_row_group) group = parquet_row_group_new(schema, PARQUET_DEFAULT_CODEC);
    ASSERT_OK(parquet_row_group_add(group, &batch, &err));
    int descriptor = memfd_create("sample", 0);
    g_autoptr(storage_output) output = storage_output_from_descriptor(descriptor, "sample");
    g_autoptr(parquet_builder) builder = parquet_builder_new(output, schema);
    ASSERT_OK(parquet_builder_add_row_group(builder, parquet_row_group_finish(group), 20, &err));
    ASSERT_OK(parquet_builder_finish(builder, NULL, &err));
    ASSERT_OK(storage_output_publish(output, STORAGE_REPLACE, &err));
    return take_contents(descriptor);
}

// test_parquet_damage.py runs this again on files of other writers, named by PARQUET_SAMPLE.
UNIT_TEST(no_damaged_byte_makes_an_unreadable_splice) {
    const char *path = g_getenv("PARQUET_SAMPLE");
    g_autoptr(GMappedFile) mapped = path ? g_mapped_file_new(path, FALSE, NULL) : NULL;
    g_autoptr(GBytes) sample = path ? g_mapped_file_get_bytes(mapped) : write_sample();
    g_autoptr(weft_task) task = unit_task();
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_assert_true(splices_faithfully(sample, task));
    size_t size = g_bytes_get_size(sample);
    size_t refused = 0;
    for (size_t at = 0; at < size; at++) {
        uint8_t *bytes = g_memdup2(g_bytes_get_data(sample, NULL), size);
        bytes[at] ^= g_rand_boolean(random) ? 1 << g_rand_int_range(random, 0, 8)
                                            : g_rand_int_range(random, 1, 256);
        g_autoptr(GBytes) damaged = g_bytes_new_take(bytes, size);
        refused += !splices_faithfully(damaged, task);
    }
    g_assert_cmpuint(refused, >, 0);
}
