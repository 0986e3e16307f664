// Calls of procedures, dynamic SQL and triggers, each in a frame of its own.
#include "warehouse/procedure/procedure.h"
#include "warehouse/security/security.h"

#include <string.h>

// One parameter of a call.
typedef struct {
    const tsql_variable *parameter;
    const tsql_argument *argument; // NULL if the default applies.
    warehouse_variable given;      // Borrows its bytes.
} call_slot;

typedef struct {
    const char *name; // For messages.
    size_t count;
    call_slot *slots;
} call_signature;

weft_status procedure_check_depth(const warehouse_session *session, weft_error *err) {
    return session->procedures->outer_depth + (session->frame ? session->frame->depth : 0) >=
                   DEEPEST_CALL
               ? tsql_error(err, WEFT_LIMIT, 217,
                            "Maximum stored procedure, function, trigger, or view nesting level "
                            "exceeded (limit 32).")
               : WEFT_OK;
}

static weft_status find_slot(const call_signature *call, const tsql_argument *argument,
                             size_t position, call_slot **out, weft_error *err) {
    for (size_t i = 0; i < call->count; i++) {
        if (argument->name
                ? names_match(argument->name, call->slots[i].parameter->name, MATCH_ANY_CASE)
                : i == position) {
            *out = &call->slots[i];
            return (*out)->argument ? tsql_error(err, WEFT_INVALID, 8143,
                                                 "Parameter '%s' was supplied multiple times.",
                                                 (*out)->parameter->name)
                                    : WEFT_OK;
        }
    }
    return argument->name
               ? tsql_error(err, WEFT_INVALID, 8145, "%s is not a parameter for procedure %s.",
                            argument->name, call->name)
               : tsql_error(err, WEFT_INVALID, 8144,
                            "Procedure or function %s has too many arguments specified.",
                            call->name);
}

static weft_status take_argument(statement_run *run, const tsql_argument *argument, call_slot *slot,
                                 weft_error *err) {
    const tsql_expression *value = argument->value;
    const warehouse_variable *variable =
        value->kind == TSQL_VARIABLE ? session_variable(run->session, value->text) : NULL;
    if (argument->is_output && !variable) {
        return tsql_error(err, WEFT_INVALID, 179,
                          "Cannot use the OUTPUT option when passing a constant to a stored "
                          "procedure.");
    }
    if (argument->is_output && !slot->parameter->is_output) {
        return tsql_error(err, WEFT_INVALID, 8162,
                          "The formal parameter \"%s\" was not declared as an OUTPUT parameter, "
                          "but the actual parameter passed in requested output.",
                          slot->parameter->name);
    }
    if (value->kind == TSQL_DEFAULT) {
        return WEFT_OK;
    }
    slot->argument = argument;
    slot->given.table = variable ? variable->table : NULL;
    return slot->given.table ? WEFT_OK : statement_evaluate(run, value, &slot->given.value, err);
}

// In the caller's frame.
static weft_status match_arguments(statement_run *run, const tsql_variable *parameters,
                                   const tsql_argument *arguments, call_signature *call,
                                   weft_error *err) {
    for (const tsql_variable *parameter = parameters; parameter; parameter = parameter->next) {
        call->count++;
    }
    call->slots = ARENA_NEW(run->memory, call_slot, call->count);
    for (size_t i = 0; i < call->count; i++, parameters = parameters->next) {
        call->slots[i].parameter = parameters;
    }
    for (size_t position = 0; arguments; arguments = arguments->next, position++) {
        call_slot *slot = NULL;
        TRY(find_slot(call, arguments, position, &slot, err));
        TRY(take_argument(run, arguments, slot, err));
    }
    return WEFT_OK;
}

// In the new frame. A table is passed as it is, since the callee may only read it.
static weft_status receive(statement_run *run, const call_signature *call, const call_slot *slot,
                           weft_error *err) {
    const tsql_variable *parameter = slot->parameter;
    if (slot->given.table) {
        frame_add_variable(frame_of(run), parameter->name, (tsql_type){0})->table =
            slot->given.table;
        return WEFT_OK;
    }
    TRY(frame_declare(run, parameter, err));
    tsql_value value = slot->given.value;
    if (!slot->argument && !parameter->value) {
        return session_variable(run->session, parameter->name)->table
                   ? WEFT_OK
                   : tsql_error(err, WEFT_INVALID, 201,
                                "Procedure or function '%s' expects parameter '%s', which was not "
                                "supplied.",
                                call->name, parameter->name);
    }
    if (!slot->argument && parameter->value->kind == TSQL_COLUMN) { // A word stands for itself.
        value = tsql_text(parameter->value->text);
    } else if (!slot->argument) {
        TRY(statement_evaluate(run, parameter->value, &value, err));
    }
    return session_assign(run, parameter->name, value, err) == WEFT_OK
               ? WEFT_OK
               : error_context(err, "while passing %s to %s", parameter->name, call->name);
}

static tsql_value copy_value(statement_run *run, tsql_value value) {
    if (!value.is_null && tsql_value_has_bytes(value)) {
        value.bytes.data = arena_copy(run->memory, value.bytes.data, value.bytes.length);
    }
    return value;
}

static void take_identity(warehouse_session *session, const catalog_object *module) {
    const char *user =
        module ? tsql_option_text(module->syntax->options, "EXECUTE AS", NULL) : NULL;
    if (user && g_ascii_strcasecmp(user, "CALLER") != 0) {
        bool is_owner =
            g_ascii_strcasecmp(user, "OWNER") == 0 || g_ascii_strcasecmp(user, "SELF") == 0;
        g_ptr_array_add(session->users,
                        g_strdup(is_owner ? security_owner(session, module) : user));
    }
}

// Leaves each parameter's last value in its slot.
static weft_status run_frame(statement_run *run, const catalog_object *module,
                             const tsql_statement *body, const call_signature *call,
                             int64_t *status, weft_error *err) {
    warehouse_session *session = run->session;
    TRY(procedure_check_depth(session, err));
    g_autoptr(procedure_frame) frame = frame_begin(session, module);
    take_identity(session, module);
    for (size_t i = 0; i < call->count; i++) {
        TRY(receive(run, call, &call->slots[i], err));
    }
    TRY(procedure_run_body(session, body, NULL, err));
    for (size_t i = 0; i < call->count; i++) {
        call_slot *slot = &call->slots[i];
        slot->given.value =
            copy_value(run, session_variable(session, slot->parameter->name)->value);
    }
    *status = frame->result.value.is_null ? 0 : frame->result.value.integer;
    return WEFT_OK;
}

static weft_status call_body(statement_run *run, const catalog_object *module,
                             const tsql_statement *definition, const tsql_argument *arguments,
                             weft_error *err) {
    warehouse_session *session = run->session;
    call_signature call = {definition->name.object ? definition->name.object : "sp_executesql"};
    int transactions = session->transaction_count;
    int64_t status = 0;
    TRY(match_arguments(run, definition->variables, arguments, &call, err));
    TRY(run_frame(run, module, definition->body, &call, &status, err));
    for (const call_slot *slot = call.slots; slot < call.slots + call.count; slot++) {
        if (slot->argument && slot->argument->is_output) {
            TRY(session_assign(run, slot->argument->value->text, slot->given.value, err));
        }
    }
    if (run->syntax->text) {
        TRY(session_assign(run, run->syntax->text, tsql_integer(status), err));
    }
    return session->transaction_count == transactions
               ? WEFT_OK
               : tsql_error(err, WEFT_INVALID, 266,
                            "Transaction count after EXECUTE indicates a mismatching number of "
                            "BEGIN and COMMIT statements. Previous count = %d, current count = %d.",
                            transactions, session->transaction_count);
}

weft_status procedure_run_dynamic(statement_run *run, const char *text,
                                  const tsql_variable *parameters, const tsql_argument *arguments,
                                  weft_error *err) {
    tsql_batch *batch = NULL;
    if (tsql_parse(text ? text : "", run->memory, &batch, err) != WEFT_OK) {
        return error_context(err, "in dynamic SQL");
    }
    if (batch && batch->next) {
        return tsql_error(err, WEFT_SYNTAX, 102, "Incorrect syntax near 'GO' in dynamic SQL.");
    }
    tsql_statement definition = {.variables = (tsql_variable *)parameters,
                                 .body = batch ? batch->statements : NULL};
    return call_body(run, NULL, &definition, arguments, err) == WEFT_OK
               ? WEFT_OK
               : error_context(err, "in dynamic SQL, run at line %d", run->syntax->place.line);
}

static weft_status read_procedure_name(statement_run *run, tsql_name *name, weft_error *err) {
    *name = run->syntax->name;
    if (*name->object != '@') {
        return WEFT_OK;
    }
    const char *text = NULL;
    TRY(statement_text(run, &(tsql_expression){TSQL_VARIABLE, .text = name->object}, &text, err));
    return text && tsql_parse_name(text, run->memory, name)
               ? WEFT_OK
               : tsql_error(err, WEFT_NOT_FOUND, 203, "The name '%s' is not a valid identifier.",
                            text ? text : "");
}

// A #procedure belongs to its session, and has no place in the catalogue.
weft_status procedure_change_temporary(statement_run *run, weft_error *err) {
    const tsql_statement *syntax = run->syntax;
    GHashTable *temporary = run->session->procedures->temporary;
    g_autofree char *name = g_utf8_strdown(syntax->name.object, -1);
    if (syntax->kind != TSQL_DROP) {
        g_hash_table_replace(temporary, g_steal_pointer(&name),
                             g_strndup(syntax->source.data, syntax->source.length));
    } else if (!g_hash_table_remove(temporary, name) && !syntax->if_exists) {
        return tsql_error(err, WEFT_NOT_FOUND, 3701,
                          "Cannot drop the procedure '%s', because it does not exist.",
                          syntax->name.object);
    }
    return WEFT_OK;
}

weft_status procedure_execute(statement_run *run, weft_error *err) {
    const tsql_statement *syntax = run->syntax;
    if (syntax->options) {
        return error_set(err, WEFT_UNSUPPORTED, "weft's T-SQL has no EXECUTE WITH RESULT SETS");
    }
    if (syntax->value) {
        const char *text = NULL;
        TRY(statement_text(run, syntax->value, &text, err));
        return procedure_run_dynamic(run, text, NULL, NULL, err);
    }
    tsql_name name;
    bool is_system = false;
    TRY(read_procedure_name(run, &name, err));
    g_autofree char *key = g_utf8_strdown(name.object, -1);
    const char *temporary = g_hash_table_lookup(run->session->procedures->temporary, key);
    if (temporary) {
        tsql_batch *batch = NULL;
        TRY(tsql_parse(temporary, run->memory, &batch, err));
        return call_body(run, NULL, batch->statements, syntax->arguments, err);
    }
    TRY(procedure_call_system(run, name.object, &is_system, err));
    const catalog_object *procedure = NULL;
    TRY(is_system ? WEFT_OK : bind_object(&(binder_scope){run}, &name, &procedure, err));
    if (is_system) {
        return WEFT_OK;
    }
    if (!procedure || procedure->kind != CATALOG_PROCEDURE) {
        bool may_be_system = g_strcmp0(name.schema, "sys") == 0 || name.database;
        return tsql_error(err, may_be_system ? WEFT_UNSUPPORTED : WEFT_NOT_FOUND, 2812,
                          "Could not find stored procedure '%s'.",
                          tsql_name_text(&name, run->memory));
    }
    TRY(security_require(run->session, "EXECUTE", procedure, run->session->frame->module, err));
    return call_body(run, procedure, procedure->syntax, syntax->arguments, err);
}

weft_status procedure_fire_trigger(statement_run *run, const catalog_object *trigger,
                                   const catalog_object *inserted, const catalog_object *deleted,
                                   const bool *updated_columns, weft_error *err) {
    warehouse_session *session = run->session;
    TRY(procedure_check_depth(session, err));
    g_autoptr(procedure_frame) frame = frame_begin(session, trigger);
    session->procedures->writes++;
    frame->base.inserted = inserted;
    frame->base.deleted = deleted;
    frame->base.updated_columns = updated_columns;
    take_identity(session, trigger);
    int64_t row_count = session->row_count;
    TRY(procedure_run_body(session, trigger->syntax->body, NULL, err));
    session->row_count = row_count;
    return session->transaction_count > 0
               ? WEFT_OK
               : tsql_error(err, WEFT_FAILED, 3609,
                            "The transaction ended in the trigger. The batch has been aborted.");
}
