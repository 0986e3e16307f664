// Users' functions inside a query.
//
// One that only returns an expression is inlined. With constant arguments, any other runs while
// its caller is bound. Otherwise DuckDB calls it for each row, on a second connection, since the
// first is busy with the query. A table comes back as JSON text, which the query takes apart.
#include "warehouse/procedure/procedure.h"

#include <string.h>

typedef struct {
    warehouse_session *session;
    const catalog_object *function;
    tsql_type type;
    GMutex lock;
} function_caller;

static const tsql_statement *first_statement(const catalog_object *function) {
    const tsql_statement *body = function->syntax->body;
    return body->kind == TSQL_BLOCK && body->body ? body->body : body;
}

static weft_status bind_argument(const binder_scope *scope, const tsql_variable *parameter,
                                 const tsql_expression *given, const bound_expression **out,
                                 weft_error *err) {
    tsql_expression null = {TSQL_NULL};
    if (given->kind == TSQL_DEFAULT) {
        given = parameter->value ? parameter->value : &null;
    }
    tsql_type type;
    TRY(bind_type(scope, &parameter->type, 1, &type, err));
    TRY(bind_expression(scope, given, out, err));
    return bind_convert(scope->run, *out, type, CONVERT_IMPLICITLY, out, err);
}

// An array of the arguments, in order.
static weft_status bind_arguments(const binder_scope *scope, const catalog_object *function,
                                  const tsql_expression *call, const bound_expression ***out,
                                  weft_error *err) {
    *out = ARENA_NEW(scope->run->memory, const bound_expression *, call->count);
    const tsql_variable *parameter = function->syntax->variables;
    size_t count = 0;
    for (; parameter && count < call->count; parameter = parameter->next, count++) {
        TRY(bind_argument(scope, parameter, call->arguments[count], &(*out)[count], err));
    }
    if (parameter) {
        return tsql_error(err, WEFT_INVALID, 313,
                          "An insufficient number of arguments were supplied for the procedure or "
                          "function %s.",
                          function->name);
    }
    return count == call->count ? WEFT_OK
                                : tsql_error(err, WEFT_INVALID, 8144,
                                             "Procedure or function %s has too many arguments "
                                             "specified.",
                                             function->name);
}

weft_status procedure_bind_arguments(const binder_scope *scope, const catalog_object *function,
                                     const tsql_expression *call, GHashTable **out,
                                     weft_error *err) {
    const bound_expression **arguments = NULL;
    TRY(bind_arguments(scope, function, call, &arguments, err));
    *out = statement_keep(scope->run, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                          (GDestroyNotify)g_hash_table_unref);
    for (const tsql_variable *each = function->syntax->variables; each; each = each->next) {
        g_hash_table_insert(*out, g_utf8_strdown(each->name, -1), (void *)*arguments++);
    }
    return WEFT_OK;
}

// Every type of DuckDB's reads back from its own text.
static weft_status pack_table(statement_run *run, procedure_frame *frame, weft_error *err) {
    const tsql_variable *result = frame->base.module->syntax->result;
    tsql_item all = {&(tsql_expression){TSQL_STAR}};
    tsql_query query = {.items = &all, .from = &(tsql_source){.name.object = result->name}};
    bound_query rows;
    TRY(bind_query(&(binder_scope){run}, &query, &rows, err));
    g_autoptr(GString) cells = g_string_new(NULL);
    for (size_t i = 0; i < rows.column_count; i++) {
        g_string_append_printf(cells, "%sc%zu::VARCHAR", i ? ", " : "", i);
    }
    const char *sql = statement_print(run, "(SELECT to_json(list([%s]))::VARCHAR FROM (%s))",
                                      cells->str, rows.sql);
    return variable_assign(run, &frame->result,
                           bound_sql(run, frame->result.value.type, true, sql, 0, NULL), err);
}

static weft_status run_function(const function_caller *caller, const tsql_value *arguments,
                                arena *memory, tsql_value *out, weft_error *err) {
    warehouse_session *session = caller->session;
    const tsql_statement *syntax = caller->function->syntax;
    g_autoptr(statement_run) run = NULL;
    TRY(procedure_check_depth(session, err));
    TRY(statement_begin(session, syntax, &run, err));
    g_autoptr(procedure_frame) frame = frame_begin(session, caller->function);
    frame->result.value = (tsql_value){caller->type, .is_null = true};
    bool gives_null = false;
    for (const tsql_variable *each = syntax->variables; each; each = each->next, arguments++) {
        TRY(frame_declare(run, each, err));
        TRY(session_assign(run, each->name, *arguments, err));
        gives_null |=
            arguments->is_null && tsql_find_option(syntax->options, "RETURNS NULL ON NULL INPUT");
    }
    TRY(syntax->result->table ? frame_declare(run, syntax->result, err) : WEFT_OK);
    TRY(gives_null ? WEFT_OK : procedure_run_body(session, syntax->body, NULL, err));
    TRY(syntax->result->table ? pack_table(run, frame, err) : WEFT_OK);
    *out = frame->result.value;
    if (!out->is_null && tsql_value_has_bytes(*out)) {
        out->bytes.data = arena_copy(memory, out->bytes.data, out->bytes.length);
    }
    return WEFT_OK;
}

// The caller's statement sees nothing of the function but its value or its error.
static weft_status call_function(const void *data, const tsql_value *arguments, arena *memory,
                                 tsql_value *out, weft_error *err) {
    function_caller *caller = (function_caller *)data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&caller->lock);
    warehouse_session *session = caller->session;
    const warehouse_client *client = g_steal_pointer(&session->client);
    int64_t row_count = session->row_count;
    weft_status status = run_function(caller, arguments, memory, out, err);
    session->procedures->is_failing = false;
    session->row_count = row_count;
    session->client = client;
    return status;
}

static weft_status fail_when_reached(const void *data, G_GNUC_UNUSED const tsql_value *arguments,
                                     G_GNUC_UNUSED arena *memory, G_GNUC_UNUSED tsql_value *out,
                                     weft_error *err) {
    return error_copy(err, data);
}

// A failure counts only if the value is needed, which in a CASE it may not be.
static const bound_expression *call_now(statement_run *run, function_caller *caller, size_t count,
                                        const bound_expression **arguments) {
    tsql_value *values = ARENA_NEW(run->memory, tsql_value, count + 1);
    weft_error *problem =
        statement_keep(run, ARENA_NEW(run->memory, weft_error, 1), (GDestroyNotify)error_clear);
    weft_status status = WEFT_OK;
    for (size_t i = 0; i < count && status == WEFT_OK; i++) {
        status = bound_evaluate(run, arguments[i], &values[i], problem);
    }
    return status == WEFT_OK &&
                   call_function(caller, values, run->memory, &values[count], problem) == WEFT_OK
               ? bound_constant(run, values[count])
               : bound_call(run, caller->type, fail_when_reached, problem, 0, NULL);
}

static void note_table(void *found, const tsql_source *source) {
    *(bool *)found |= source->kind == TSQL_NAMED && *source->name.object != '@';
}

static weft_status bind_call(const binder_scope *scope, const catalog_object *function,
                             const tsql_expression *call, tsql_type type,
                             const bound_expression **out, weft_error *err) {
    statement_run *run = scope->run;
    const bound_expression **arguments = NULL;
    TRY(bind_arguments(scope, function, call, &arguments, err));
    function_caller *caller = ARENA_NEW(run->memory, function_caller, 1);
    *caller = (function_caller){run->session, function, type};
    bool is_constant = true;
    for (size_t i = 0; i < call->count; i++) {
        is_constant &= bound_is_constant(arguments[i]);
    }
    // A function that calls itself must not do so before its own test has said whether to.
    bool recurses = run->session->frame->module && run->session->frame->module->id == function->id;
    if (is_constant && !recurses) {
        *out = call_now(run, caller, call->count, arguments);
        return WEFT_OK;
    }
    bool reads_tables = false;
    tsql_visit_statement(function->syntax,
                         &(tsql_visitor){.source = note_table, .data = &reads_tables});
    if (reads_tables && run->session->procedures->writes > 0) {
        return error_set(err, WEFT_UNSUPPORTED,
                         "weft cannot call %s for each row in a transaction that has written, "
                         "since the function reads tables and is more than one RETURN",
                         function->name);
    }
    TRY(session_duplicate(run->session, &caller->session, err));
    statement_keep(run, caller->session, (GDestroyNotify)warehouse_close);
    *out = bound_call(run, type, call_function, caller, call->count, arguments);
    return WEFT_OK;
}

static void note_call(void *found, const tsql_expression *node) {
    *(bool *)found |= node->kind == TSQL_CALL && node->name.schema;
}

static bool can_inline(const catalog_object *function) {
    const tsql_statement *first = first_statement(function);
    bool calls_others = false;
    tsql_visit_statement(first, &(tsql_visitor){.expression = note_call, .data = &calls_others});
    return first->kind == TSQL_RETURN && first->value && !calls_others &&
           !tsql_find_option(function->syntax->options, "RETURNS NULL ON NULL INPUT");
}

weft_status procedure_bind_function(const binder_scope *scope, const tsql_expression *call,
                                    const bound_expression **out, weft_error *err) {
    statement_run *run = scope->run;
    const catalog_object *function = NULL;
    TRY(bind_object(scope, &call->name, &function, err));
    const tsql_variable *result =
        function && function->kind == CATALOG_FUNCTION ? function->syntax->result : NULL;
    if (!result || result->table) {
        return tsql_error(err, WEFT_NOT_FOUND, 4121,
                          "Cannot find the user-defined function or aggregate \"%s\".",
                          tsql_name_text(&call->name, run->memory));
    }
    const catalog_object *through = scope->module ? scope->module : run->session->frame->module;
    TRY(security_require(run->session, "EXECUTE", function, through, err));
    tsql_type type;
    TRY(bind_type(scope, &result->type, 1, &type, err));
    if (!can_inline(function)) {
        return bind_call(scope, function, call, type, out, err);
    }
    binder_scope inner = {run, .module = function, .expansions = scope->expansions + 1};
    TRY(procedure_bind_arguments(scope, function, call, &inner.variables, err));
    TRY(bind_expression(&inner, first_statement(function)->value, out, err));
    return bind_convert(run, *out, type, CONVERT_IMPLICITLY, out, err);
}

weft_status procedure_bind_table_function(const binder_scope *scope, const catalog_object *function,
                                          const tsql_expression *call, bound_query *out,
                                          weft_error *err) {
    statement_run *run = scope->run;
    g_autoptr(procedure_frame) frame = frame_begin(run->session, function);
    TRY(frame_declare(run, function->syntax->result, err));
    tsql_item all = {&(tsql_expression){TSQL_STAR}};
    tsql_source table = {.name.object = function->syntax->result->name};
    TRY(bind_query(&(binder_scope){run}, &(tsql_query){.items = &all, .from = &table}, out, err));
    g_autoptr(GString) columns = g_string_new(NULL);
    for (size_t i = 0; i < out->column_count; i++) {
        tsql_type type = out->columns[i].value->type;
        g_string_append_printf(columns, "%sCAST(r[%zu] AS ", i ? ", " : "", i + 1);
        duck_write_type(columns, tsql_type_field(type));
        g_string_append_printf(columns, ") AS c%zu", i);
        out->columns[i] =
            (bound_column){statement_print(run, "%s", out->columns[i].name),
                           bound_sql(run, type, true, statement_print(run, "c%zu", i), 0, NULL)};
    }
    g_clear_pointer(&frame, frame_end);
    const bound_expression *packed = NULL;
    TRY(bind_call(scope, function, call, tsql_text("").type, &packed, err));
    out->sql = statement_print(
        run, "SELECT %s FROM (SELECT unnest(from_json(%s, '[[\"VARCHAR\"]]')) AS r)", columns->str,
        bound_text(run, packed));
    return WEFT_OK;
}
