// One query serves all of a table's rules. For each it gives a column: the generated values where
// the writer brings none, and otherwise whether the row passes.
#include "lakehouse/rules.h"

#include "base/convert.h"
#include "lakehouse/scan.h"

#define ROWS_TABLE "written_rows"

// A query costs as much as checking some thousands of rows.
enum { ROWS_PER_QUERY = 64 << 10, LONGEST_ROW_TEXT = 400 };

typedef struct {
    const char *name;
    const char *expression;
    int column; // That it generates, or -1.
    bool fills;
} table_rule;

struct table_rules {
    const data_field *schema;
    size_t count;
    table_rule *rules;
    GString *query;
    GMutex lock; // Guards the session.
    duck_session *duck;
    weft_task *task;
};

typedef struct {
    record_batch rows;
    arena *memory;
} gathered_rows;

static weft_status gather(void *data, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                          G_GNUC_UNUSED weft_error *err) {
    gathered_rows *gathered = data;
    batch_append_rows(&gathered->rows, batch, 0, batch->rows, gathered->memory);
    return WEFT_OK;
}

static weft_status write_value(const table_rules *rules, const table_rule *rule, GString *sql,
                               weft_error *err) {
    g_string_append(sql, "CAST(");
    if (spark_sql_translate(sql, rule->expression, err) != WEFT_OK) {
        return error_context(err, "in the table's rule '%s': %s", rule->name, rule->expression);
    }
    g_string_append(sql, " AS ");
    duck_write_type(sql, rule->column < 0 ? &(data_field){.kind = TYPE_BOOLEAN}
                                          : rules->schema->children[rule->column]);
    g_string_append_c(sql, ')');
    return WEFT_OK;
}

// Constraints may use generated columns, so those are filled in an inner query.
static weft_status write_query(table_rules *rules, weft_error *err) {
    g_autoptr(GString) filled = g_string_new(NULL);
    GString *sql = rules->query;
    for (size_t i = 0; i < rules->count; i++) {
        const table_rule *rule = &rules->rules[i];
        const char *column = rule->column < 0 ? NULL : rules->schema->children[rule->column]->name;
        g_string_append(sql, i ? ", " : "SELECT ");
        if (rule->fills) {
            g_string_append(filled, filled->len ? ", " : "REPLACE (");
            TRY(write_value(rules, rule, filled, err));
            duck_write_name(g_string_append(filled, " AS "), column);
        } else {
            TRY(write_value(rules, rule, sql, err));
            g_string_append(sql, column ? " IS NOT DISTINCT FROM " : " IS TRUE");
        }
        if (column) {
            duck_write_name(sql, column);
        }
    }
    g_string_append_printf(sql, " FROM (SELECT * %s%s FROM " ROWS_TABLE ")", filled->str,
                           filled->len ? ")" : "");
    return WEFT_OK;
}

static weft_status report_row(const table_rule *rule, const record_batch *batch, size_t row,
                              weft_error *err) {
    g_autoptr(json_object) values = convert_row_to_json(batch, row);
    g_autofree char *text = json_to_text(values, JSON_COMPACT);
    g_autofree char *start =
        g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), LONGEST_ROW_TEXT));
    const char *more = strlen(start) < strlen(text) ? "..." : "";
    if (rule->column >= 0) {
        return error_set(err, WEFT_INVALID, "column '%s' is generated as (%s), but a row has %s%s",
                         batch->schema->children[rule->column]->name, rule->expression, start,
                         more);
    }
    return error_set(err, WEFT_INVALID, "the constraint '%s' (%s) is broken by the row %s%s",
                     rule->name, rule->expression, start, more);
}

weft_status rules_apply(table_rules *rules, record_batch *batch, arena *memory, weft_error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&rules->lock);
    g_autoptr(row_reader) input = batches_open_reader(rules->schema, batch, 1);
    g_autoptr(row_reader) output = NULL;
    TRY(duck_add_reader(rules->duck, ROWS_TABLE, input, err));
    if (duck_query(rules->duck, rules->query->str, &output, err) != WEFT_OK) {
        return error_context(err, "while evaluating the table's constraints and generated columns");
    }
    gathered_rows results = {.memory = memory};
    batch_init(&results.rows, output->schema, batch->rows, memory);
    TRY(rows_each(output, rules->task, gather, &results, err));
    size_t column_bytes = rules->schema->child_count * sizeof(column_vector);
    batch->columns = memcpy(arena_allocate(memory, column_bytes), batch->columns, column_bytes);
    for (size_t i = 0; i < rules->count; i++) {
        if (rules->rules[i].fills) { // Copied, as the result's fields end with the query.
            column_vector *column = &batch->columns[rules->rules[i].column];
            column_init(column, column->field, batch->rows, memory);
            column_append_rows(column, &results.rows.columns[i], 0, batch->rows, memory);
        }
    }
    for (size_t i = 0; i < rules->count; i++) {
        const uint8_t *passes = results.rows.columns[i].booleans;
        const uint8_t *failure = rules->rules[i].fills ? NULL : memchr(passes, 0, batch->rows);
        if (failure) {
            return report_row(&rules->rules[i], batch, (size_t)(failure - passes), err);
        }
    }
    return WEFT_OK;
}

weft_status rules_open(const delta_txn *txn, weft_task *task, table_rules **out, weft_error *err) {
    const json_object *declared = delta_txn_row_rules(txn);
    *out = NULL;
    if (json_count(declared) == 0) {
        return WEFT_OK;
    }
    g_autoptr(table_rules) rules = g_new(table_rules, 1);
    *rules = (table_rules){
        .schema = delta_txn_target(txn)->schema,
        .rules = g_new(table_rule, json_count(declared)),
        .query = g_string_new(NULL),
        .task = task,
    };
    JSON_EACH_ITEM (item, declared) {
        const char *generated = json_text(item, "column", NULL);
        int column = generated ? field_find(rules->schema, generated, MATCH_ANY_CASE) : -1;
        rules->rules[rules->count++] =
            (table_rule){json_text(item, "name", ""), json_text(item, "expression", ""), column,
                         column >= 0 && delta_txn_source_of(txn, (size_t)column) < 0};
    }
    TRY(write_query(rules, err));
    TRY(duck_open(task, &rules->duck, err));
    *out = g_steal_pointer(&rules);
    return WEFT_OK;
}

void rules_close(table_rules *rules) {
    if (rules) {
        duck_close(rules->duck);
        g_string_free(rules->query, TRUE);
        g_free(rules->rules);
        g_free(rules);
    }
}

typedef struct {
    row_writer base;
    row_writer *inner;
    table_rules *rules;
} guarded_writer;

typedef struct {
    void *inner;
    arena memory;
    record_batch unchecked;
} guarded_part;

static void *begin_part(row_writer *base) {
    guarded_writer *writer = (guarded_writer *)base;
    guarded_part *part = g_new0(guarded_part, 1);
    part->inner = writer->inner->begin(writer->inner);
    batch_init(&part->unchecked, writer->rules->schema, BATCH_ROWS, &part->memory);
    return part;
}

static weft_status pass_on(guarded_writer *writer, guarded_part *part, weft_error *err) {
    if (part->unchecked.rows > 0) {
        TRY(rules_apply(writer->rules, &part->unchecked, &part->memory, err));
        TRY(writer->inner->add(writer->inner, part->inner, &part->unchecked, err));
        arena_reset(&part->memory);
        batch_init(&part->unchecked, writer->rules->schema, BATCH_ROWS, &part->memory);
    }
    return WEFT_OK;
}

static weft_status add_rows(row_writer *base, void *data, const record_batch *batch,
                            weft_error *err) {
    guarded_part *part = data;
    batch_append_rows(&part->unchecked, batch, 0, batch->rows, &part->memory);
    return part->unchecked.rows < ROWS_PER_QUERY ? WEFT_OK
                                                 : pass_on((guarded_writer *)base, part, err);
}

static weft_status seal_part(row_writer *base, void *part, weft_error *err) {
    guarded_writer *writer = (guarded_writer *)base;
    TRY(pass_on(writer, part, err));
    return writer->inner->seal(writer->inner, ((guarded_part *)part)->inner, err);
}

static weft_status append_part(row_writer *base, void *part, weft_error *err) {
    row_writer *inner = ((guarded_writer *)base)->inner;
    return inner->append(inner, ((guarded_part *)part)->inner, err);
}

static void release_part(row_writer *base, void *data) {
    row_writer *inner = ((guarded_writer *)base)->inner;
    guarded_part *part = data;
    inner->release(inner, part->inner);
    arena_clear(&part->memory);
    g_free(part);
}

static weft_status finish_writer(row_writer *base, weft_error *err) {
    row_writer *inner = ((guarded_writer *)base)->inner;
    return inner->finish(inner, err);
}

static void close_writer(row_writer *base) {
    guarded_writer *writer = (guarded_writer *)base;
    row_writer_close(writer->inner);
    rules_close(writer->rules);
    g_free(writer);
}

weft_status rules_guard_writer(const delta_txn *txn, weft_task *task, row_writer **writer,
                               weft_error *err) {
    table_rules *rules = NULL;
    TRY(rules_open(txn, task, &rules, err));
    if (rules) {
        guarded_writer guarded = {
            {begin_part, add_rows, seal_part, append_part, release_part, finish_writer,
             close_writer},
            *writer,
            rules,
        };
        *writer = g_memdup2(&guarded, sizeof guarded);
    }
    return WEFT_OK;
}
