// The source route: a database is sent the columns, conditions and limit of a scan of its table,
// where it is sure to mean the same by them.
#include "engine/relation/internal.h"
#include "plan/sql.h"

#include <string.h>

enum { MOST_TERMS = 2000 }; // In a condition, with all that it shares written out.

#define SAME "$1 IS NOT DISTINCT FROM $2"

static bool has_binding(const plan_scan *scan, const char *type) {
    return g_ascii_strcasecmp(json_text(scan->from.binding, "type", ""), type) == 0;
}

bool sending_suits(const relation *node) {
    const plan_scan *scan = node->scan;
    return node->kind == RELATION_SCAN && scan->from.place == PLAN_DATABASE &&
           database_reads_table(scan->from.table, scan->from.settings) &&
           (has_binding(scan, "postgres") || has_binding(scan, "odbc"));
}

static bool is_value(const relation_expression *value) {
    return value->kind == RELATION_CONSTANT && column_is_valid(&value->value, 0);
}

static bool is_whole(const relation_expression *value) {
    return value->type->kind >= TYPE_INT8 && value->type->kind <= TYPE_INT64;
}

// Few databases have SAME, and none uses an index for it.
static const char *pattern_of(const relation_expression *call) {
    if (g_strcmp0(call->standard_sql, SAME) == 0 &&
        (is_value(call->arguments[0]) || is_value(call->arguments[1]))) {
        return is_value(call->arguments[1]) ? "$1 = $2 AND $1 IS NOT NULL"
                                            : "$1 = $2 AND $2 IS NOT NULL";
    }
    return call->standard_sql;
}

// Behind ODBC may be any database: text has its collation, a date may be text, and a condition
// may be no value. That leaves whole numbers, nulls, and the logic between them.
static bool suits_any_database(const relation_expression *value) {
    static const char *const logic[] = {"$1 AND $2", "$1 OR $2", "NOT $1", NULL};
    static const char *const comparisons[] = {"$1 = $2", "$1 < $2", "$1 <= $2", SAME, NULL};
    const char *sql = value->kind == RELATION_CALL ? value->standard_sql : "";
    if (strcmp(sql, "$1 IS NULL") == 0) {
        return value->arguments[0]->kind == RELATION_COLUMN;
    }
    bool is_logic = g_strv_contains(logic, sql);
    bool suits =
        is_logic || (g_strv_contains(comparisons, sql) && strcmp(pattern_of(value), SAME) != 0);
    for (size_t i = 0; suits && i < value->count; i++) {
        const relation_expression *side = value->arguments[i];
        suits = is_logic ? suits_any_database(side)
                         : is_whole(side) && (side->kind == RELATION_COLUMN || is_value(side));
    }
    return suits;
}

static bool suits_postgres(const relation_expression *value, int *budget) {
    type_kind kind = value->type->kind;
    bool suits = --*budget > 0 && kind != TYPE_NULL && kind != TYPE_BINARY &&
                 !field_is_nested(value->type) && value->kind != RELATION_KERNEL &&
                 (value->kind != RELATION_CALL || value->standard_sql) &&
                 (value->kind != RELATION_CAST || kind <= TYPE_DECIMAL); // Zones would move it.
    if (is_value(value) && kind == TYPE_STRING && value->value.spans[0].length > 0) {
        suits &= !memchr(value->value.spans[0].data, '\0', value->value.spans[0].length);
    }
    for (size_t i = 0; suits && i < value->count; i++) {
        suits = suits_postgres(value->arguments[i], budget);
    }
    return suits;
}

typedef struct {
    data_plan *plan;
    GHashTable *done; // Nodes to what they have become.
} sender;

// An expression over a node's columns as one over those of the scan beneath it. NULL if too large.
static const relation_expression *over_scan(data_plan *plan, const relation_expression *value,
                                            const relation *node, int *budget) {
    if (--*budget < 0 || node->kind == RELATION_SCAN) {
        return *budget < 0 ? NULL : value;
    }
    if (value->kind == RELATION_COLUMN) {
        return over_scan(plan,
                         node->kind == RELATION_PROJECT ? node->expressions[value->column] : value,
                         node->inputs[0], budget);
    }
    relation_expression copy = *value;
    copy.arguments = ARENA_NEW(&plan->memory, const relation_expression *, value->count + 1);
    for (size_t i = 0; i < value->count; i++) {
        if (!(copy.arguments[i] = over_scan(plan, value->arguments[i], node, budget))) {
            return NULL;
        }
    }
    return relation_expression_new(plan, copy);
}

// The scan whose rows a node only projects and perhaps filters, if it can be sent more; or NULL.
static const relation *scan_beneath(const relation *node, bool past_filters) {
    while (node->kind == RELATION_PROJECT ||
           (past_filters && node->kind == RELATION_FILTER && !node->expressions[0]->can_fail)) {
        node = node->inputs[0];
    }
    return sending_suits(node) && node->limit == 0 ? node : NULL;
}

static const relation *with_scan(data_plan *plan, const relation *node, relation scan) {
    if (node->kind == RELATION_SCAN) {
        return relation_new(plan, scan);
    }
    relation copy = *node;
    copy.inputs = (const relation *[]){with_scan(plan, node->inputs[0], scan)};
    return relation_new(plan, copy);
}

// Adds the parts of a condition that can be sent, and says whether those are all.
static bool gather_conditions(const plan_scan *scan, const relation_expression *value,
                              GPtrArray *sent) {
    const char *sql = value->kind == RELATION_CALL ? value->sql : "";
    if (strcmp(sql, "$1 AND $2") == 0 || strcmp(sql, "$1 IS TRUE") == 0) {
        bool all = true;
        for (size_t i = 0; i < value->count; i++) {
            all &= gather_conditions(scan, value->arguments[i], sent);
        }
        return all;
    }
    int budget = MOST_TERMS;
    bool suits = suits_postgres(value, &budget) &&
                 (has_binding(scan, "postgres") || suits_any_database(value));
    if (suits) {
        g_ptr_array_add(sent, (void *)value);
    }
    return suits;
}

static const relation *send_filter(data_plan *plan, const relation *node) {
    const relation *scan = scan_beneath(node, true);
    int budget = MOST_TERMS;
    const relation_expression *condition =
        scan ? over_scan(plan, node->expressions[0], node->inputs[0], &budget) : NULL;
    if (!condition) {
        return node;
    }
    g_autoptr(GPtrArray) sent = g_ptr_array_new();
    for (size_t i = 0; i < scan->count; i++) {
        g_ptr_array_add(sent, (void *)scan->expressions[i]);
    }
    bool is_all = gather_conditions(scan->scan, condition, sent);
    relation narrower = *scan;
    narrower.count = sent->len;
    narrower.expressions = (const relation_expression **)sent->pdata;
    return with_scan(plan, is_all ? node->inputs[0] : node, narrower);
}

static const relation *send_limit(data_plan *plan, const relation *node) {
    const relation *scan = scan_beneath(node->inputs[0], false);
    if (!scan || !has_binding(scan->scan, "postgres") || node->limit <= 0 ||
        node->limit > INT64_MAX - node->offset) {
        return node;
    }
    relation shorter = *scan;
    shorter.limit = node->offset + node->limit;
    return with_scan(plan, node->offset ? node : node->inputs[0], shorter);
}

static const relation *send_node(const sender *self, const relation *node) {
    const relation *known = g_hash_table_lookup(self->done, node);
    if (known || node->input_count == 0) {
        return known ? known : node;
    }
    g_autofree const relation **inputs = g_new(const relation *, node->input_count);
    relation copy = *node;
    bool differs = false;
    for (size_t i = 0; i < node->input_count; i++) {
        inputs[i] = send_node(self, node->inputs[i]);
        differs |= inputs[i] != node->inputs[i];
    }
    copy.inputs = inputs;
    const relation *sent = differs ? relation_new(self->plan, copy) : node;
    sent = node->kind == RELATION_FILTER  ? send_filter(self->plan, sent)
           : node->kind == RELATION_LIMIT ? send_limit(self->plan, sent)
                                          : sent;
    g_hash_table_insert(self->done, (void *)node, (void *)sent);
    return sent;
}

const relation *sending_rewrite(data_plan *plan, const relation *rows) {
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    return send_node(&(sender){plan, done}, rows);
}

typedef struct {
    GString *sql;
    const database *connection;
    const relation *scan;
    const relation_expression *value;
} condition_writer;

static void write_value(const condition_writer *writer);

static void write_argument(void *data, size_t index) {
    condition_writer writer = *(condition_writer *)data;
    writer.value = writer.value->arguments[index];
    write_value(&writer);
}

static void write_column(void *data, G_GNUC_UNUSED size_t index) {
    const condition_writer *writer = data;
    database_write_name(writer->connection, writer->sql,
                        writer->scan->schema->children[writer->value->column]->name);
}

// No index serves exact text, so a test that one does serve, and that lets more pass, goes first.
static void write_index_test(const condition_writer *writer) {
    const relation_expression *call = writer->value;
    if (call->kind != RELATION_CALL || !g_str_has_prefix(pattern_of(call), "$1 = $2")) {
        return;
    }
    bool is_first = call->arguments[0]->kind == RELATION_COLUMN;
    condition_writer column = *writer;
    column.value = call->arguments[!is_first];
    const relation_expression *other = call->arguments[is_first];
    if (column.value->kind != RELATION_COLUMN || !is_value(other) ||
        other->type->kind != TYPE_STRING) {
        return;
    }
    byte_span text = other->value.spans[0];
    if (text.length > 0 && text.data[text.length - 1] != ' ') {
        relation_write_call(writer->sql, "CAST($1 AS text) = ", 1, write_column, &column);
        database_write_value(writer->connection, writer->sql, &other->value);
        g_string_append(writer->sql, " AND ");
    }
}

static void write_value(const condition_writer *writer) {
    // Text as weft reads it, padding included, whatever the column's own type and collation.
    static const char exact_text[] = "(CASE ascii(right(concat($1), 1)) WHEN 32 THEN concat($1) "
                                     "ELSE CAST($1 AS text) END COLLATE \"C\")";
    const relation_expression *value = writer->value;
    if (value->kind == RELATION_CONSTANT) {
        database_write_value(writer->connection, writer->sql, &value->value);
    } else if (value->kind == RELATION_COLUMN) {
        bool is_text =
            value->type->kind == TYPE_STRING && has_binding(writer->scan->scan, "postgres");
        relation_write_call(writer->sql, is_text ? exact_text : "$1", 1, write_column,
                            (void *)writer);
    } else {
        const char *pattern = value->kind == RELATION_CALL        ? pattern_of(value)
                              : is_whole(value)                   ? "CAST($1 AS BIGINT)"
                              : value->type->kind == TYPE_DECIMAL ? "CAST($1 AS NUMERIC)"
                                                                  : "CAST($1 AS DOUBLE PRECISION)";
        g_string_append_c(writer->sql, '(');
        write_index_test(writer);
        relation_write_call(writer->sql, pattern, value->count, write_argument, (void *)writer);
        g_string_append_c(writer->sql, ')');
    }
}

char *sending_query(const relation *scan, const data_field *columns, const database *connection) {
    GString *sql = g_string_new(columns->child_count ? "SELECT " : "SELECT 1 AS nothing");
    for (size_t i = 0; i < columns->child_count; i++) {
        database_write_name(connection, g_string_append(sql, i ? ", " : ""),
                            columns->children[i]->name);
    }
    database_write_table(connection, g_string_append(sql, " FROM "), scan->scan->from.table);
    for (size_t i = 0; i < scan->count; i++) {
        g_string_append(sql, i ? " AND " : " WHERE ");
        write_value(&(condition_writer){sql, connection, scan, scan->expressions[i]});
    }
    if (scan->limit > 0) {
        g_string_append_printf(sql, " LIMIT %" G_GINT64_FORMAT, scan->limit);
    }
    return g_string_free(sql, FALSE);
}
