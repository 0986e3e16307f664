// Where rows enter DuckDB, and where they leave it.
#include "base/relay.h"
#include "warehouse/query/query.h"

#include <string.h>

typedef struct {
    duck_session *duck;
    int64_t number;
} table_loan;

static void end_loan(void *data) {
    const table_loan *loan = data;
    duck_withdraw(loan->duck, loan->number);
}

static const char *keep_loan(statement_run *run, int64_t number) {
    table_loan *loan = ARENA_NEW(run->memory, table_loan, 1);
    *loan = (table_loan){store_duck(run->session->store), number};
    statement_keep(run, loan, end_loan);
    return statement_print(run, "weft_table(%" G_GINT64_FORMAT ")", number);
}

const char *bind_foreign_table(statement_run *run, duck_table *table) {
    return keep_loan(run, duck_lend_table(store_duck(run->session->store), table));
}

const char *bind_foreign_reader(statement_run *run, row_reader *reader) {
    return keep_loan(run, duck_lend_reader(store_duck(run->session->store), reader));
}

// Gives a query's columns their names, and its errors their numbers.
static weft_status open_result(statement_run *run, const bound_query *query, const char *sql,
                               row_reader **out, weft_error *err) {
    const warehouse_session *session = run->session;
    if (session->settings.most_rows > 0) {
        sql = statement_print(run, "FROM (%s) LIMIT %" G_GINT64_FORMAT, sql,
                              session->settings.most_rows);
    }
    row_reader *rows = NULL;
    if (duck_query(store_duck(session->store), sql, &rows, err) != WEFT_OK) {
        return bound_explain_error(err);
    }
    data_field *schema = schema_new();
    for (size_t i = 0; i < query->column_count; i++) {
        const char *name = query->columns[i].name;
        field_add(schema, field_copy_as(rows->schema->children[i], name ? name : ""));
    }
    *out = rows_explained(rows, schema, bound_explain_error);
    return WEFT_OK;
}

weft_status query_open(statement_run *run, const bound_query *query, row_reader **out,
                       weft_error *err) {
    return open_result(run, query, query->sql, out, err);
}

weft_status query_export(statement_run *run, const bound_query *query, bool for_display,
                         row_reader **out, weft_error *err) {
    g_autoptr(GString) list = g_string_new(NULL);
    bool converts = false;
    for (size_t i = 0; i < query->column_count; i++) {
        const bound_expression *value = query->columns[i].value;
        const char *exported = bound_export(run, value, for_display);
        converts |= strcmp(exported, bound_text(run, value)) != 0;
        g_string_append_printf(list, "%s%s AS e%zu", i ? ", " : "", exported, i);
    }
    const char *sql =
        converts ? statement_print(run, "SELECT %s FROM (%s)", list->str, query->sql) : query->sql;
    return open_result(run, query, sql, out, err);
}
