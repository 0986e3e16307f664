// Writes a table: by the engine alone if it folds, and else from the interpreter's rows.
#include "m/dataflow/document.h"

#include "engine/relations.h"
#include "m/fold/spark.h"
#include "m/library/number/number.h"

// Lies on the session's stack, where the collector sees it.
typedef struct {
    const query_output *output;
    const plan_write *write;
    data_plan *plan;
    weft_task *task;
    engine_result *result;
    fold_bridge *bridge;
    const m_culture *invariant;
    m_rows *rows;
    int64_t row_count;
    m_value failure;
} row_feed;

// One reading, which the engine may start again.
typedef struct {
    row_feed *feed;
    data_field *schema;
    size_t *columns; // Of the output.
    bool has_started;
    arena *memory; // With `batch`, the request in hand.
    record_batch *batch;
} feed_reading;

static m_value append_cell(m_session *m, const feed_reading *reading, size_t index, m_value raw) {
    column_vector *column = &reading->batch->columns[index];
    M_LET(value, m_force(m, raw));
    if (column->field->kind == TYPE_STRING && value.kind > M_NULL && value.kind < M_TEXT) {
        M_CHECK(value = m_to_text(m, value, reading->feed->invariant));
    }
    return m_column_append(m, column, value, reading->memory);
}

static m_value fill_batch(m_session *m, feed_reading *reading) {
    row_feed *feed = reading->feed;
    m_table *table = feed->output->value.table;
    if (!reading->has_started) {
        reading->has_started = true;
        feed->row_count = 0;
        m_rows_close(m, feed->rows);
        M_CHECK(m_table_open(m, table, &feed->rows));
    }
    batch_init(reading->batch, reading->schema, BATCH_ROWS, reading->memory);
    M_EACH_ROW (row, m, feed->rows) {
        feed->row_count++;
        for (size_t i = 0; i < reading->schema->child_count; i++) {
            size_t source = feed->output->columns[reading->columns[i]].source;
            m_value appended = append_cell(m, reading, i, row.record->values[source]);
            if (appended.kind == M_ERROR) {
                return output_cell_error(appended, table, feed->row_count, source);
            }
        }
        if (++reading->batch->rows == BATCH_ROWS) {
            break;
        }
    }
    return M_NULL_VALUE;
}

static bool serve_batch(m_session *m, void *data) {
    feed_reading *reading = data;
    reading->feed->failure = fill_batch(m, reading);
    return reading->feed->failure.kind != M_ERROR;
}

static weft_status next_batch(void *data, arena *memory, record_batch *batch, weft_error *err) {
    feed_reading *reading = data;
    reading->memory = memory;
    reading->batch = batch;
    return fold_bridge_ask(reading->feed->bridge, serve_batch, reading, err);
}

static void free_reading(void *data) {
    feed_reading *reading = data;
    field_free(reading->schema);
    g_free(reading->columns);
    g_free(reading);
}

static weft_status open_reading(void *data, const size_t *columns, size_t count, row_reader **out,
                                G_GNUC_UNUSED weft_error *err) {
    row_feed *feed = data;
    feed_reading *reading = g_new(feed_reading, 1);
    *reading = (feed_reading){feed, schema_new(), g_memdup2(columns, count * sizeof *columns)};
    for (size_t i = 0; i < count; i++) {
        field_add(reading->schema, field_copy(feed->output->schema->children[columns[i]]));
    }
    *out = rows_serial_reader(reading->schema, next_batch, reading, free_reading);
    return WEFT_OK;
}

static weft_status run_engine(void *data, weft_error *err) {
    row_feed *feed = data;
    const relation *rows =
        relation_new(feed->plan, (relation){RELATION_READER, feed->output->schema,
                                            .open = open_reading, .data = feed});
    return engine_write_relation(feed->plan, rows, feed->write, feed->task, feed->result, err);
}

m_value output_write(m_session *m, const query_output *output, const plan_write *write,
                     engine_result *result) {
    M_CHECK(fold_check_spark(m, output->value.table, output->columns, output->column_count,
                             output->prints_cells));
    if (!output->prints_cells) {
        M_LET(folded, m_fold_write(m, output->value.table, output->columns, output->column_count,
                                   write, result));
        if (folded.logical) {
            return M_NULL_VALUE;
        }
    }
    g_autoptr(data_plan) plan = plan_new(m->settings.project);
    row_feed feed = {output, write, plan, m->settings.task, result, fold_bridge_new(plan)};
    M_CHECK(m_find_culture(m, m_string(""), &feed.invariant));
    fold_bridge_expect(feed.bridge);
    g_auto(weft_error) err = {0};
    weft_status status = fold_bridge_run(feed.bridge, m, run_engine, &feed, &err);
    m_rows_close(m, feed.rows);
    M_CHECK(feed.failure);
    if (status != WEFT_OK) {
        return m_fail_from(&err);
    }
    result->route = (engine_route){"interpreter", "weft explain shows which steps fold"};
    return M_NULL_VALUE;
}
