// Whether two tables hold the same rows, in any order, in the columns that they share.
#include "base/convert.h"
#include "compare/internal.h"
#include "lakehouse/lakehouse.h"

#include <string.h>

enum { SHOWN_ROWS = 10, TALLIES = 3 };

typedef enum { FAMILY_NUMBER, FAMILY_MOMENT, FAMILY_OTHER } type_family;

static type_family family_of(const data_field *field) {
    return field->kind >= TYPE_INT8 && field->kind <= TYPE_DECIMAL ? FAMILY_NUMBER
           : field->kind == TYPE_DATE || field->kind == TYPE_TIMESTAMP ||
                   field->kind == TYPE_TIMESTAMP_NTZ
               ? FAMILY_MOMENT
               : FAMILY_OTHER;
}

static bool is_binary_fraction(const data_field *field) {
    return field->kind == TYPE_FLOAT || field->kind == TYPE_DOUBLE;
}

// One side's select list.
typedef struct {
    data_field *schema;
    GString *from;
    GString *values;
    GString *remainders;
} table_side;

static void side_clear(table_side *side) {
    field_free(side->schema);
    g_string_free(side->from, TRUE);
    g_string_free(side->values, TRUE);
    g_string_free(side->remainders, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(table_side, side_clear)

static table_side side_new(const json_object *table) {
    table_side side = {NULL, g_string_new(" FROM "), g_string_new(NULL), g_string_new(NULL)};
    duck_write_text(side.from, json_text(table, "path", ""));
    return side;
}

static weft_status describe(lakehouse_sql *session, table_side *side, weft_error *err) {
    g_autofree char *sql = g_strconcat("SELECT *", side->from->str, " LIMIT 0", NULL);
    g_autoptr(row_reader) rows = NULL;
    TRY(lakehouse_sql_query(session, sql, &rows, err));
    side->schema = field_copy(rows->schema);
    return WEFT_OK;
}

// A double cannot hold every long, so what it loses is compared too.
static void select_column(table_side *side, const data_field *own, const data_field *other) {
    g_autoptr(GString) name = g_string_new(NULL);
    duck_write_name(name, own->name);
    bool differs = own->kind != other->kind;
    bool as_double = differs && (is_binary_fraction(own) || is_binary_fraction(other));
    const char *cast = as_double                                    ? "::DOUBLE"
                       : differs && family_of(own) == FAMILY_MOMENT ? "::TIMESTAMP"
                                                                    : "";
    g_string_append_printf(side->values, ", %s%s AS %s", name->str, cast, name->str);
    if (as_double && own->kind == TYPE_INT64) {
        g_string_append_printf(side->remainders, ", coalesce(%s - %s::DOUBLE::HUGEINT, 0)",
                               name->str, name->str);
    } else if (as_double && other->kind == TYPE_INT64) {
        g_string_append(side->remainders, ", 0");
    }
}

static bool is_ignored(const compare_request *request, const char *name) {
    for (const char *const *ignored = request->ignored; ignored && *ignored; ignored++) {
        if (names_match(*ignored, name, MATCH_ANY_CASE)) {
            return true;
        }
    }
    return false;
}

static void note_column(json_object *result, const char *list, const char *name) {
    json_object_array_add(json_member(result, list), json_object_new_string(name));
}

static void match_columns(const compare_request *request, table_side *left, table_side *right,
                          json_object *result) {
    for (size_t i = 0; i < left->schema->child_count; i++) {
        const data_field *own = left->schema->children[i];
        int index = field_find(right->schema, own->name, MATCH_ANY_CASE);
        const data_field *other = index < 0 ? NULL : right->schema->children[index];
        if (is_ignored(request, own->name)) {
            continue;
        }
        if (!other) {
            note_column(result, "unsharedColumns", own->name);
        } else if (family_of(own) != family_of(other) ||
                   (family_of(own) == FAMILY_OTHER && own->kind != other->kind)) {
            note_column(result, "mistypedColumns", own->name);
        } else {
            note_column(result, "columns", own->name);
            select_column(left, own, other);
            select_column(right, other, own);
        }
    }
    for (size_t i = 0; i < right->schema->child_count; i++) {
        const char *name = right->schema->children[i]->name;
        if (field_find(left->schema, name, MATCH_ANY_CASE) < 0 && !is_ignored(request, name)) {
            note_column(result, "unsharedColumns", name);
        }
    }
}

// A row of the query is its three tallies, then the columns, then their remainders.
static weft_status keep_differences(void *data, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                                    G_GNUC_UNUSED weft_error *err) {
    json_object *result = data;
    data_field shown = *batch->schema;
    shown.children += TALLIES;
    shown.child_count = json_count(json_member(result, "columns"));
    for (size_t row = 0; row < batch->rows; row++) {
        int64_t surplus = batch->columns[2].int64s[row];
        json_set_integer(result, "rowsOnlyInLeft", batch->columns[0].int64s[row]);
        json_set_integer(result, "rowsOnlyInRight", batch->columns[1].int64s[row]);
        json_object *difference = json_object_new_object();
        json_set_text(difference, "in",
                      json_text(result, surplus > 0 ? "left.item" : "right.item", ""));
        json_set_integer(difference, "times", ABS(surplus));
        json_set(difference, "row",
                 convert_row_to_json(&(record_batch){&shown, batch->rows, batch->columns + TALLIES},
                                     row));
        json_object_array_add(json_member(result, "differences"), difference);
    }
    return WEFT_OK;
}

static weft_status take_count(void *side, const record_batch *batch, G_GNUC_UNUSED bool *stop,
                              G_GNUC_UNUSED weft_error *err) {
    json_set_integer(side, "rows", batch->columns[0].int64s[0]);
    return WEFT_OK;
}

static weft_status run_query(lakehouse_sql *session, const char *sql, rows_visitor visit,
                             void *data, const weft_task *task, weft_error *err) {
    g_autoptr(row_reader) rows = NULL;
    TRY(lakehouse_sql_query(session, sql, &rows, err));
    return rows_each(rows, task, visit, data, err);
}

// Sorted by their values, a row and its altered twin come together.
static char *difference_query(const table_side *left, const table_side *right) {
    return g_strdup_printf(
        "SELECT (sum(greatest(\" n\", 0)) OVER ())::BIGINT AS \" left\","
        " (sum(greatest(-\" n\", 0)) OVER ())::BIGINT AS \" right\", * FROM (FROM ("
        "SELECT sum(\" side\")::BIGINT AS \" n\", * EXCLUDE (\" side\") FROM ("
        "SELECT 1 AS \" side\"%s%s%s UNION ALL SELECT -1%s%s%s) GROUP BY ALL HAVING \" n\" <> 0))"
        " ORDER BY COLUMNS(* EXCLUDE (\" n\")) LIMIT %d",
        left->values->str, left->remainders->str, left->from->str, right->values->str,
        right->remainders->str, right->from->str, SHOWN_ROWS);
}

weft_status compare_rows(const compare_request *request, const json_object *left_table,
                         const json_object *right_table, weft_task *task, json_object *result,
                         weft_error *err) {
    g_autoptr(json_object) blank = json_tokener_parse(
        "{'columns': [], 'unsharedColumns': [], 'mistypedColumns': [], 'rowsOnlyInLeft': 0,"
        " 'rowsOnlyInRight': 0, 'differences': []}");
    json_merge(result, blank);
    g_autoptr(lakehouse_sql) session = NULL;
    g_auto(table_side) left = side_new(left_table);
    g_auto(table_side) right = side_new(right_table);
    TRY(lakehouse_sql_open(request->project, task, &session, err));
    for (int i = 0; i < 2; i++) {
        table_side *side = i ? &right : &left;
        g_autofree char *count = g_strconcat("SELECT count(*)", side->from->str, NULL);
        TRY(describe(session, side, err));
        TRY(run_query(session, count, take_count, json_member(result, i ? "right" : "left"), task,
                      err));
    }
    match_columns(request, &left, &right, result);
    bool has_columns = left.values->len > 0;
    g_autofree char *sql = difference_query(&left, &right);
    TRY(has_columns ? run_query(session, sql, keep_differences, result, task, err) : WEFT_OK);
    json_set_flag(result, "agree",
                  has_columns && json_count(json_member(result, "differences")) == 0 &&
                      json_count(json_member(result, "mistypedColumns")) == 0);
    return WEFT_OK;
}
