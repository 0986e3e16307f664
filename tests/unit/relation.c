// Relations give the right rows in the right order, whatever the route.
#include "base/convert.h"
#include "engine/relations.h"
#include "unit.h"

#include <string.h>

static const data_field whole = {"n", TYPE_INT64, .nullable = true};

// One column, in pieces of one batch each so that threads share them. Negative stands for null.
typedef struct {
    row_reader reader;
    const int64_t *values;
    size_t count;
    size_t claimed;
} number_reader;

typedef struct {
    size_t start;
    size_t end;
} number_piece;

static weft_status claim_numbers(row_reader *reader, void **out, G_GNUC_UNUSED weft_error *err) {
    number_reader *self = (number_reader *)reader;
    number_piece piece = {self->claimed, MIN(self->claimed + 3, self->count)};
    self->claimed = piece.end;
    *out = piece.start < piece.end ? g_memdup2(&piece, sizeof piece) : NULL;
    return WEFT_OK;
}

static weft_status read_numbers(row_reader *reader, void *data, arena *memory, record_batch *batch,
                                G_GNUC_UNUSED weft_error *err) {
    number_piece *piece = data;
    batch_init(batch, reader->schema, 3, memory);
    for (; piece->start < piece->end; piece->start++, batch->rows++) {
        int64_t value = ((number_reader *)reader)->values[piece->start];
        if (value < 0) {
            column_append_null(batch->columns, memory);
        } else {
            *(int64_t *)column_append(batch->columns, memory) = value;
        }
    }
    return WEFT_OK;
}

static void release_numbers(G_GNUC_UNUSED row_reader *reader, void *piece) {
    g_free(piece);
}

static void close_numbers(row_reader *reader) {
    g_free(reader);
}

static weft_status open_numbers(void *data, G_GNUC_UNUSED const size_t *columns,
                                G_GNUC_UNUSED size_t count, row_reader **out,
                                G_GNUC_UNUSED weft_error *err) {
    *out = g_memdup2(data, sizeof(number_reader));
    return WEFT_OK;
}

static const relation *numbers(data_plan *plan, const int64_t *values, size_t count) {
    data_field *schema = plan_keep(plan, schema_new(), (GDestroyNotify)field_free);
    field_add(schema, field_copy(&whole));
    number_reader *reader = ARENA_NEW(&plan->memory, number_reader, 1);
    *reader = (number_reader){
        {schema, claim_numbers, read_numbers, NULL, release_numbers, close_numbers}, values, count};
    return relation_new(plan,
                        (relation){RELATION_READER, schema, .open = open_numbers, .data = reader});
}

#define NUMBERS(...)                                                                               \
    numbers(plan, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))
#define LIST(type, ...)                                                                            \
    sizeof((const type *[]){__VA_ARGS__}) / sizeof(void *), (const type *[]) {                     \
        __VA_ARGS__                                                                                \
    }
#define FROM(...) .input_count = LIST(relation, __VA_ARGS__)
#define WITH(...) .count = LIST(relation_expression, __VA_ARGS__)
#define NODE(...) relation_new(plan, (relation){__VA_ARGS__})
#define VALUE(...) relation_expression_new(plan, (relation_expression){__VA_ARGS__})
#define COLUMN(index) VALUE(RELATION_COLUMN, &whole, (index))
#define CALL(text, ...) VALUE(RELATION_CALL, &whole, .sql = (text), WITH(__VA_ARGS__))

static weft_status print_rows(void *text, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                              G_GNUC_UNUSED weft_error *err) {
    for (size_t row = 0; row < batch->rows; row++) {
        for (size_t i = 0; i < batch->schema->child_count; i++) {
            convert_write_text(g_string_append(text, i ? "," : ""), &batch->columns[i], row);
        }
        g_string_append_c(text, ';');
    }
    return WEFT_OK;
}

static weft_status read_all(data_plan *plan, const relation *rows, weft_task *task, GString *text,
                            weft_error *err) {
    g_autoptr(row_reader) reader = NULL;
    TRY(engine_open_relation(plan, rows, task, &reader, err));
    return rows_each(reader, task, print_rows, text, err);
}

static void expect_rows(data_plan *plan, const relation *rows, const char *expected) {
    g_autoptr(weft_task) task = unit_task();
    g_auto(weft_error) err = {0};
    for (int pass = 0; pass < 2; pass++) {
        g_autoptr(GString) text = g_string_new(NULL);
        ASSERT_OK(read_all(plan, rows, task, text, &err));
        g_assert_cmpstr(text->str, ==, expected);
        task_force_duckdb(task);
    }
}

UNIT_TEST(joins_keep_the_order_of_both_sides) {
    static const char *const expected[] = {
        [RELATION_INNER] = "3,3;3,3;,;1,1;",
        [RELATION_LEFT_OUTER] = "3,3;3,3;,;7,;1,1;",
        [RELATION_RIGHT_OUTER] = "3,3;3,3;,;1,1;,9;,8;",
        [RELATION_FULL_OUTER] = "3,3;3,3;,;7,;1,1;,9;,8;",
        [RELATION_ANTI] = "7;",
        [RELATION_SEMI] = "3;;1;",
    };
    g_autoptr(data_plan) plan = plan_new(NULL);
    for (size_t kind = 0; kind < ARRAY_LENGTH(expected); kind++) {
        expect_rows(plan,
                    NODE(RELATION_JOIN, FROM(NUMBERS(3, -1, 7, 1), NUMBERS(9, 1, 3, -1, 8, 3)),
                         WITH(COLUMN(0), COLUMN(1)), .join = kind),
                    expected[kind]);
    }
}

UNIT_TEST(groups_of_a_join_come_as_first_seen) {
    g_autoptr(data_plan) plan = plan_new(NULL);
    const relation *joined =
        NODE(RELATION_JOIN, FROM(NUMBERS(5, 7, 7, 7, 1), NUMBERS(9, 1, 8, 9, 5)),
             WITH(COLUMN(0), COLUMN(1)), .join = RELATION_FULL_OUTER);
    const relation *both =
        NODE(RELATION_UNION,
             FROM(joined, NODE(RELATION_PROJECT, FROM(NUMBERS(2, 5)), WITH(COLUMN(0), COLUMN(0)))));
    expect_rows(plan, NODE(RELATION_AGGREGATE, FROM(both), WITH(COLUMN(1)), .key_count = 1),
                "5;;1;9;8;2;");
}

UNIT_TEST(sorts_are_stable_and_groups_come_as_first_seen) {
    g_autoptr(data_plan) plan = plan_new(NULL);
    const relation_expression *tens = CALL("$1 // 10", COLUMN(0));
    const relation *rows = NODE(RELATION_UNION, FROM(NUMBERS(25, 11, -1, 29), NUMBERS(30, 10, 21)));
    const relation *sorted =
        NODE(RELATION_SORT, FROM(rows), WITH(tens), .descending = (bool[]){true});
    expect_rows(plan, rows, "25;11;;29;30;10;21;");
    expect_rows(plan, sorted, "30;25;29;21;11;10;;");
    expect_rows(plan, NODE(RELATION_LIMIT, FROM(sorted), .offset = 2, .limit = 3), "29;21;11;");
    expect_rows(plan, NODE(RELATION_LIMIT, FROM(rows), .offset = 4, .limit = -1), "30;10;21;");
    expect_rows(plan,
                NODE(RELATION_AGGREGATE, FROM(rows), WITH(tens, CALL("arg_max($1, $#)", COLUMN(0))),
                     .key_count = 1),
                "2,21;1,10;,;3,30;");
    expect_rows(plan, NODE(RELATION_AGGREGATE, FROM(rows), WITH(CALL("count($1)", COLUMN(0)))),
                "6;");
    expect_rows(
        plan,
        NODE(RELATION_WINDOW, FROM(sorted), WITH(CALL("lag($1) OVER (ORDER BY $#)", COLUMN(0)))),
        ";30;25;29;21;11;10;");
}

UNIT_TEST(rows_are_numbered_in_order) {
    g_autoptr(data_plan) plan = plan_new(NULL);
    const relation *rows = NODE(RELATION_UNION, FROM(NUMBERS(9, 8, 7, 6), NUMBERS(5, 4, 3, 2)));
    const relation_expression *index =
        VALUE(RELATION_CALL, &whole, .sql = "row_number() OVER (ORDER BY $#) - 1");
    const relation *numbered = NODE(RELATION_WINDOW, FROM(rows), WITH(COLUMN(0), index));
    expect_rows(plan, numbered, "9,0;8,1;7,2;6,3;5,4;4,5;3,6;2,7;");
    expect_rows(plan, NODE(RELATION_SORT, FROM(numbered), WITH(COLUMN(0))),
                "2,7;3,6;4,5;5,4;6,3;7,2;8,1;9,0;");
}

UNIT_TEST(unpivots_and_lists_spread_in_order) {
    g_autoptr(data_plan) plan = plan_new(NULL);
    g_autoptr(data_field) list = field_new("list", TYPE_LIST);
    field_add(list, field_copy_as(&whole, "element"));
    const relation *rows = NUMBERS(2, -1, 0, 1);
    const relation *sorted = NODE(RELATION_SORT, FROM(rows), WITH(COLUMN(0)));
    const relation_expression *range =
        VALUE(RELATION_CALL, list, .sql = "range($1)", WITH(COLUMN(0)));
    const char *const labels[] = {"it's", "b"};
    for (int pass = 0; pass < 2; pass++) {
        const relation *input = pass ? sorted : rows;
        const relation *wide =
            NODE(RELATION_PROJECT, FROM(input), WITH(COLUMN(0), CALL("nullif($1, 0)", COLUMN(0))));
        expect_rows(plan, NODE(RELATION_UNPIVOT, FROM(wide), .labels = labels),
                    pass ? "it's,0;it's,1;b,1;it's,2;b,2;" : "it's,2;b,2;it's,0;it's,1;b,1;");
        expect_rows(plan,
                    NODE(RELATION_UNNEST,
                         FROM(NODE(RELATION_PROJECT, FROM(input), WITH(COLUMN(0), range)))),
                    pass ? ",;0,;1,0;2,0;2,1;" : "2,0;2,1;,;0,;1,0;");
    }
}

static weft_status halve(G_GNUC_UNUSED const void *data, const column_vector *arguments,
                         size_t rows, column_vector *out, G_GNUC_UNUSED arena *memory,
                         weft_error *err) {
    for (size_t row = 0; row < rows; row++) {
        out->int64s[row] = column_is_valid(arguments, row) ? arguments->int64s[row] / 2 : 0;
        if (column_is_valid(arguments, row) && arguments->int64s[row] % 2) {
            return error_set(err, WEFT_LIMIT, "a number is odd");
        }
    }
    return WEFT_OK;
}

UNIT_TEST(kernels_see_nulls_and_keep_their_errors) {
    g_autoptr(data_plan) plan = plan_new(NULL);
    g_auto(weft_error) err = {0};
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(weft_task) task = unit_task();
    const relation_expression *half =
        VALUE(RELATION_KERNEL, &whole, .kernel = halve, WITH(COLUMN(0)));
    expect_rows(plan, NODE(RELATION_PROJECT, FROM(NUMBERS(4, -1, 8, 2)), WITH(half)), "2;0;4;1;");
    const relation_expression *test = CALL("$1 > 0", half);
    ASSERT_FAILS(
        read_all(plan, NODE(RELATION_FILTER, FROM(NUMBERS(4, 3)), WITH(test)), task, text, &err),
        WEFT_LIMIT, "odd");
}

UNIT_TEST(a_filter_that_can_fail_sees_every_row) {
    g_autoptr(data_plan) plan = plan_new(NULL);
    g_auto(weft_error) err = {0};
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(weft_task) task = unit_task();
    const relation_expression *check =
        VALUE(RELATION_CALL, &whole, .sql = "CASE WHEN $1 = 3 THEN error('three') ELSE TRUE END",
              .can_fail = true, WITH(COLUMN(0)));
    const relation *checked = NODE(RELATION_FILTER, FROM(NUMBERS(4, 3)), WITH(check));
    ASSERT_FAILS(read_all(plan,
                          NODE(RELATION_FILTER, FROM(checked), WITH(CALL("$1 = 4", COLUMN(0)))),
                          task, text, &err),
                 WEFT_FAILED, "three");
}
