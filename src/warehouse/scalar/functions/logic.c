// Functions that choose among their arguments, or test one.
#include "warehouse/scalar/functions/functions.h"

static weft_status bind_coalesce(function_call *call) {
    return term_choose(call->run, TERM_COALESCE, call->arguments, call->shape.count, &call->result,
                       call->err);
}

static weft_status bind_is_null(function_call *call) {
    term **arguments = call->arguments;
    tsql_type type = arguments[arguments[0]->type.kind == TSQL_TYPE_NULL]->type;
    type = type.kind == TSQL_TYPE_NULL ? SQL_TYPE(INT) : type;
    TRY(convert_argument(call, 0, type));
    TRY(convert_argument(call, 1, type));
    scalar_term *made = term_copy(
        call->run,
        term_make(call->run, (scalar_term){.type = type,
                                           .kind = TERM_COALESCE,
                                           .traits = arguments[0]->traits & arguments[1]->traits,
                                           OPERANDS(arguments[0], arguments[1])}));
    made->nullable = arguments[0]->nullable && arguments[1]->nullable;
    call->result = made;
    return WEFT_OK;
}

static weft_status bind_null_if(function_call *call) {
    term *value = call->arguments[0];
    term *test = NULL;
    if (value->type.kind == TSQL_TYPE_NULL) {
        return REFUSE(call->err, 4151,
                      "The type of the first argument to NULLIF cannot be the "
                      "NULL constant.");
    }
    TRY(term_compare(call->run, "=", value, call->arguments[1], &test, call->err));
    TRY(convert_argument(call, 0, value->type));
    call->result = term_make(
        call->run,
        (scalar_term){.type = value->type,
                      .kind = TERM_CASE,
                      .traits = value->traits,
                      OPERANDS(test, term_null(call->run, value->type), call->arguments[0])});
    return WEFT_OK;
}

static weft_status bind_if(function_call *call) {
    return term_choose(call->run, TERM_CASE, call->arguments, 3, &call->result, call->err);
}

static weft_status bind_choose(function_call *call) {
    size_t count = 2 * call->shape.count - 1;
    term **branches = ARENA_NEW(call->run->memory, term *, count);
    for (size_t i = 1; i < call->shape.count; i++) {
        TRY(term_compare(call->run, "=", call->arguments[0], term_integer(call->run, (int64_t)i),
                         &branches[2 * i - 2], call->err));
        branches[2 * i - 1] = call->arguments[i];
    }
    branches[count - 1] = term_null(call->run, SQL_TYPE(NULL));
    return term_choose(call->run, TERM_CASE, branches, count, &call->result, call->err);
}

// The values, and then their keys.
static weft_status compute_extreme(const row_call *call) {
    size_t count = call->self->count / 2;
    const tsql_value *keys = call->in + count;
    size_t best = 0;
    for (size_t i = 1; i < count; i++) {
        if (!keys[i].is_null &&
            (keys[best].is_null || key_order(keys[i], keys[best]) == call->self->option)) {
            best = i;
        }
    }
    *call->out = call->in[best];
    return WEFT_OK;
}

static weft_status bind_extreme(function_call *call) {
    size_t count = call->shape.count;
    term **arguments = ARENA_NEW(call->run->memory, term *, 2 * count);
    TRY(term_common_type(call->arguments, count, &call->shape.type, call->err));
    for (size_t i = 0; i < count; i++) {
        TRY(convert_argument(call, i, call->shape.type));
        arguments[i] = call->arguments[i];
        arguments[count + i] = term_sort_key(call->run, arguments[i]);
    }
    if (arguments[0] == arguments[count]) {
        call->shape.sql = call->shape.option > 0 ? "greatest($1, $+)" : "least($1, $+)";
    }
    call->shape.count = 2 * count;
    call->shape.arguments = arguments;
    return WEFT_OK;
}

static bool converts_to(const row_call *call, tsql_type type) {
    g_auto(weft_error) ignored = {0};
    tsql_value result = {type};
    return value_cast(call->self->run, call->in[0], NO_STYLE, call->memory, &result, &ignored) ==
           WEFT_OK;
}

static weft_status compute_is_numeric(const row_call *call) {
    tsql_value value = call->in[0];
    if (value.is_null || !type_is_text(value.type)) {
        return give_integer(call, !value.is_null && type_is_number(value.type));
    }
    const char *text = g_strstrip((char *)call_text(call, 0));
    bool is_lone_mark = strcmp(text, ".") == 0;
    return give_integer(call, *text && (is_lone_mark || converts_to(call, SQL_TYPE(MONEY)) ||
                                        converts_to(call, SQL_TYPE(FLOAT))));
}

static weft_status compute_is_date(const row_call *call) {
    return give_integer(call, !call->in[0].is_null && text_trim_end(call->in[0].bytes).length > 0 &&
                                  converts_to(call, SQL_TYPE(DATETIME)));
}

static weft_status bind_updated(function_call *call) {
    const warehouse_frame *frame = call->run->session->frame;
    const tsql_expression *column = call->syntax->arguments[0];
    if (!frame || !frame->inserted) {
        return REFUSE(call->err, 140, "Can only use IF UPDATE within a CREATE TRIGGER statement.");
    }
    for (size_t i = 0; column->text && i < frame->inserted->column_count; i++) {
        if (catalog_names_match(call->run->session->store, frame->inserted->columns[i].name,
                                column->text)) {
            bool is_updated = frame->updated_columns && frame->updated_columns[i];
            call->result =
                term_constant(call->run, (tsql_value){SQL_TYPE(BIT), .integer = is_updated});
            return WEFT_OK;
        }
    }
    return REFUSE(call->err, 207, "Invalid column name '%.*s'.", PRINT_SPAN(column->source));
}

const builtin logic_builtins[] = {
    {"CHOOSE", "int, any...", "varies", NULL, "The value at an index from 1, or null.",
     .bind = bind_choose},
    {"COALESCE", "any, any...", "varies", NULL, "The first value that is not null.",
     .bind = bind_coalesce},
    {"GREATEST", "any...", "varies", compute_extreme, "The greatest value that is not null.",
     .option = 1, .bind = bind_extreme, .takes_nulls = true},
    {"IIF", "bit, any, any", "varies", NULL, "One of two values, by a condition.", .bind = bind_if},
    {"ISDATE", "text", "int", compute_is_date, "1 if the text converts to datetime.",
     .takes_nulls = true},
    {"ISNULL", "any, any", "same", NULL, "The first value, or the second if it is null.",
     .bind = bind_is_null},
    {"ISNUMERIC", "any", "int", compute_is_numeric, "1 if the value converts to some numeric type.",
     .takes_nulls = true},
    {"LEAST", "any...", "varies", compute_extreme, "The least value that is not null.",
     .option = -1, .bind = bind_extreme, .takes_nulls = true},
    {"NULLIF", "any, any", "same", NULL, "The first value, or null if it equals the second.",
     .bind = bind_null_if},
    {"UPDATE", "word", "bit", NULL, "In a trigger, whether the statement set the column.",
     .bind = bind_updated},
    {0},
};
