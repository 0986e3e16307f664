// PIVOT, which is a grouping with an aggregate for each value, and UNPIVOT.
#include "warehouse/query/query.h"

#include <string.h>

enum { LONGEST_NAME = 128 };

// Adds to `block` the input's columns that are not `used`.
static void add_other_columns(const binder_scope *input, const GPtrArray *used,
                              query_block *block) {
    for (size_t i = 0; i < input->source_count; i++) {
        for (size_t j = 0; j < input->sources[i].column_count; j++) {
            const bound_column *column = &input->sources[i].columns[j];
            if (!g_ptr_array_find((GPtrArray *)used, column, NULL)) {
                block_add(input->run, block, column->name, column->value);
            }
        }
    }
}

static weft_status use_column(const binder_scope *input, const tsql_expression *syntax,
                              GPtrArray *used, const bound_expression **out, weft_error *err) {
    if (syntax->kind != TSQL_COLUMN) {
        return QUERY_ERROR(err, 102, "Incorrect syntax near '%.*s': PIVOT takes a column's name.",
                           (int)syntax->source.length, syntax->source.data);
    }
    const binder_scope *owner = NULL;
    const bound_column *column = NULL;
    TRY(query_find_column(input, syntax, &owner, &column, err));
    g_ptr_array_add(used, (bound_column *)column);
    *out = column->value;
    return WEFT_OK;
}

static weft_status bind_match(statement_run *run, const bound_expression *key, const char *text,
                              const bound_expression **out, weft_error *err) {
    tsql_value wanted = tsql_text(text);
    wanted.type.collation = run->session->collation;
    const bound_expression *value = bound_constant(run, wanted);
    if (!query_is_text(key->type)) {
        TRY(bind_convert(run, value, key->type, CONVERT_OR_NULL, &value, err));
        TRY(bound_evaluate(run, value, &wanted, err));
    }
    if (wanted.is_null) {
        return QUERY_ERROR(err, 473,
                           "The incorrect value \"%s\" is supplied in the PIVOT operator.", text);
    }
    return bind_compare(run, "=", key, value, out, err);
}

// The aggregate of the rows that match, as the others have null in place of its argument.
static weft_status bind_cell(const binder_scope *input, const tsql_expression *call,
                             const bound_expression *argument, const bound_expression *match,
                             const bound_expression **out, weft_error *err) {
    const bound_expression *parts[] = {match, argument};
    const tsql_expression *written = call->arguments[0];
    bound_column column = {
        .name = written->text,
        .value = bound_sql(input->run, argument->type, true, "CASE WHEN $1 THEN $2 END", 2, parts),
    };
    binder_scope cell = query_inner_scope(input);
    cell.source_count = 1;
    cell.sources = &(bound_source){written->name, 1, &column};
    return bind_aggregate(&cell, call, out, err);
}

weft_status query_bind_pivot(const binder_scope *input, const tsql_source *syntax, query_block *out,
                             weft_error *err) {
    statement_run *run = input->run;
    const tsql_expression *call = syntax->call;
    if (!bind_is_aggregate(call) || call->count != 1 || call->over) {
        return QUERY_ERROR(err, 195, "'%s' is not a recognized aggregate function.",
                           call->text ? call->text : call->name.object);
    }
    g_autoptr(GPtrArray) used = g_ptr_array_new();
    const bound_expression *argument = NULL;
    const bound_expression *key = NULL;
    TRY(use_column(input, call->arguments[0], used, &argument, err));
    TRY(use_column(input, syntax->key, used, &key, err));
    add_other_columns(input, used, out);
    block_group_by_columns(run, out);
    for (const tsql_word *value = syntax->values; value; value = value->next) {
        const bound_expression *match = NULL;
        const bound_expression *cell = NULL;
        TRY(bind_match(run, key, value->text, &match, err));
        TRY(bind_cell(input, call, argument, match, &cell, err));
        block_add(run, out, value->text, cell);
    }
    block_nest(run, out);
    return WEFT_OK;
}

weft_status query_bind_unpivot(const binder_scope *input, const tsql_source *syntax,
                               query_block *out, weft_error *err) {
    statement_run *run = input->run;
    g_autoptr(GPtrArray) used = g_ptr_array_new();
    g_autoptr(GString) values = g_string_new(NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    tsql_type type = {0};
    for (const tsql_word *word = syntax->values; word; word = word->next) {
        const bound_expression *value = NULL;
        TRY(use_column(input, &(tsql_expression){.kind = TSQL_COLUMN, .text = word->text}, used,
                       &value, err));
        if (values->len && !query_same_type(value->type, type)) {
            return QUERY_ERROR(err, 8167,
                               "The type of column \"%s\" conflicts with the type of other columns "
                               "specified in the UNPIVOT list.",
                               word->text);
        }
        type = value->type;
        const bound_column *column = used->pdata[used->len - 1];
        g_string_append_printf(values, "%s%s", values->len ? ", " : "", bound_text(run, value));
        duck_write_text(g_string_append(names, names->len ? ", " : ""), column->name);
    }
    add_other_columns(input, used, out);
    block_add(
        run, out, syntax->value_name,
        bound_sql(run, type, true, statement_print(run, "unnest([%s])", values->str), 0, NULL));
    block_add(run, out, syntax->key->text,
              bound_sql(run, query_text_type(run, TSQL_TYPE_NVARCHAR, LONGEST_NAME), true,
                        statement_print(run, "unnest([%s])", names->str), 0, NULL));
    block_nest(run, out);
    const char *value = bound_text(run, out->columns[out->count - 2].value);
    block_add_clause(run, out, "WHERE", statement_print(run, "%s IS NOT NULL", value));
    block_nest(run, out);
    return WEFT_OK;
}
