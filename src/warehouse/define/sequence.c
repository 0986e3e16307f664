// CREATE SEQUENCE and ALTER SEQUENCE. The store gives the values.
#include "warehouse/define/define.h"

static weft_status set_number(statement_run *run, json_object *details, const char *name,
                              const tsql_expression *value, weft_error *err) {
    int64_t number = 0;
    TRY(define_integer(run, value, &number, err));
    json_set_integer(details, name, number);
    return WEFT_OK;
}

static weft_status read_option(table_draft *draft, const tsql_option *option, weft_error *err) {
    static const char *const numbers[][2] = {{"START", "start"},
                                             {"INCREMENT", "increment"},
                                             {"MINVALUE", "minimum"},
                                             {"MAXVALUE", "maximum"},
                                             {"RESTART", "restart"}};
    bool is_denied = g_str_has_prefix(option->name, "NO ");
    const char *name = option->name + (is_denied ? strlen("NO ") : 0);
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        if (g_str_has_prefix(name, numbers[i][0])) {
            json_object_object_del(draft->details, numbers[i][1]);
            return option->value
                       ? set_number(draft->run, draft->details, numbers[i][1], option->value, err)
                       : WEFT_OK;
        }
    }
    if (strcmp(name, "CYCLE") == 0) {
        json_set_flag(draft->details, "cycle", !is_denied);
    } else if (strcmp(name, "CACHE") != 0) {
        return REFUSE(err, 102, "Incorrect syntax near '%s'.", option->name);
    }
    return WEFT_OK;
}

static weft_status complete(table_draft *draft, weft_error *err) {
    json_object *details = draft->details;
    const char *name = draft->table.name;
    int64_t least = 0;
    int64_t greatest = 0;
    table_integer_range(draft->columns[0].type, &least, &greatest);
    int64_t increment = json_integer(details, "increment", 1);
    int64_t minimum = json_integer(details, "minimum", least);
    int64_t maximum = json_integer(details, "maximum", greatest);
    int64_t start = json_integer(details, "start", increment > 0 ? minimum : maximum);
    int64_t next = json_integer(details, "restart", start);
    if (increment == 0) {
        return REFUSE(err, 11700, "The increment for sequence object '%s' cannot be zero.", name);
    }
    if (minimum < least || maximum > greatest) {
        return REFUSE(err, 11708, "The limits of sequence object '%s' do not fit its type.", name);
    }
    if (minimum >= maximum) {
        return REFUSE(
            err, 11705,
            "The minimum value for sequence object '%s' must be less than its maximum value.",
            name);
    }
    if (next < minimum || next > maximum) {
        return REFUSE(err, 11703,
                      "The start value for sequence object '%s' must be between its minimum and "
                      "maximum value.",
                      name);
    }
    json_set_integer(details, "increment", increment);
    json_set_integer(details, "minimum", minimum);
    json_set_integer(details, "maximum", maximum);
    json_set_integer(details, "start", start);
    return WEFT_OK;
}

static weft_status begin_new(statement_run *run, table_draft *draft, weft_error *err) {
    const tsql_statement *syntax = run->syntax;
    *draft = draft_begin(run, &(catalog_object){.kind = CATALOG_SEQUENCE});
    TRY(define_place(run, &syntax->name, NULL, &draft->table, err));
    catalog_column column = {.name = draft->table.name, .type = {TSQL_TYPE_BIGINT}};
    if (syntax->result && syntax->result->type.name.object) {
        TRY(bind_type(&(binder_scope){.run = run}, &syntax->result->type, 1, &column.type, err));
    }
    if (!table_type_counts(column.type)) {
        return REFUSE(
            err, 11702,
            "The sequence object '%s' must be of an integer type, or a decimal with a scale of 0.",
            column.name);
    }
    store_restart_counter(draft->details, NULL, false);
    return draft_add_column(draft, column, err);
}

// The new rules go on from the present value.
static weft_status begin_altered(statement_run *run, table_draft *draft, weft_error *err) {
    const catalog_object *sequence = NULL;
    TRY(define_find(run, CATALOG_SEQUENCE, &run->syntax->name, &sequence, err));
    if (!sequence || sequence->kind != CATALOG_SEQUENCE) {
        return REFUSE(err, 15151, "Cannot alter the sequence '%s', because it does not exist.",
                      run->syntax->name.object);
    }
    TRY(security_require(run->session, "ALTER", sequence, NULL, err));
    *draft = draft_begin(run, sequence);
    int64_t current = 0;
    bool is_given = store_current_value(draft->store, sequence, &current);
    for (const tsql_option *option = run->syntax->options; option; option = option->next) {
        is_given &= !g_str_has_prefix(option->name, "RESTART");
    }
    store_restart_counter(draft->details, &current, is_given);
    return WEFT_OK;
}

weft_status define_sequence(statement_run *run, weft_error *err) {
    table_draft draft;
    TRY((run->syntax->must_exist ? begin_altered : begin_new)(run, &draft, err));
    for (const tsql_option *option = run->syntax->options; option; option = option->next) {
        TRY(read_option(&draft, option, err));
    }
    TRY(complete(&draft, err));
    return catalog_put(draft.store, &draft.table, NULL, err);
}
