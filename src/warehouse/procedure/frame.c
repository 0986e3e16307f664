// Frames and their variables.
#include "warehouse/procedure/procedure.h"

#include <string.h>

// The catalogue replaces a table when it changes, so a variable finds its own again by id.
typedef struct {
    warehouse_variable base;
    int64_t table_id;
} stored_variable;

static void clear_value(tsql_value *value) {
    if (!value->is_null && tsql_value_has_bytes(*value)) {
        g_free((char *)value->bytes.data);
    }
    value->is_null = true;
}

static void free_variable(void *variable) {
    clear_value(&((warehouse_variable *)variable)->value);
    g_free(variable);
}

procedure_frame *frame_begin(warehouse_session *session, const catalog_object *module) {
    procedure_frame *frame = g_new(procedure_frame, 1);
    warehouse_frame *caller = session->frame;
    *frame = (procedure_frame){
        .base = {caller, caller ? caller->depth + 1 : 0, module,
                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_variable),
                 cursor_table_new(), .scope_identity = {.is_null = true}},
        .session = session,
        .result.value = {{TSQL_TYPE_INT}},
        .outer_settings = session->settings,
        .outer_users = session->users->len,
    };
    session->frame = &frame->base;
    return frame;
}

// What a batch sets and creates lasts for the session.
void frame_end(procedure_frame *frame) {
    warehouse_session *session = frame->session;
    if (frame->base.caller) {
        session->settings = frame->outer_settings;
        g_ptr_array_set_size(session->users, (gint)MIN(frame->outer_users, session->users->len));
        catalog_drop_temporaries(session->store, frame->base.depth);
    }
    session->frame = frame->base.caller;
    clear_value(&frame->result.value);
    g_hash_table_unref(frame->base.cursors);
    g_hash_table_unref(frame->base.variables);
    g_free(frame);
}

warehouse_variable *frame_add_variable(procedure_frame *frame, const char *name, tsql_type type) {
    stored_variable *variable = g_new0(stored_variable, 1);
    variable->base.value = (tsql_value){type, .is_null = true};
    g_hash_table_replace(frame->base.variables, g_utf8_strdown(name, -1), variable);
    return &variable->base;
}

warehouse_variable *session_variable(const warehouse_session *session, const char *name) {
    g_autofree char *key = g_utf8_strdown(name, -1);
    stored_variable *variable =
        session->frame ? g_hash_table_lookup(session->frame->variables, key) : NULL;
    if (variable && variable->base.table) {
        variable->table_id = variable->table_id ? variable->table_id : variable->base.table->id;
        variable->base.table = catalog_by_id(session->store, variable->table_id);
    }
    return variable ? &variable->base : NULL;
}

weft_status variable_assign(statement_run *run, warehouse_variable *variable,
                            const bound_expression *value, weft_error *err) {
    tsql_value result;
    TRY(bind_convert(run, value, variable->value.type, CONVERT_IMPLICITLY, &value, err));
    TRY(bound_evaluate(run, value, &result, err));
    result.type = variable->value.type;
    if (!result.is_null && tsql_value_has_bytes(result)) {
        char *bytes = g_malloc0(result.bytes.length + 1);
        result.bytes.data =
            result.bytes.length ? memcpy(bytes, result.bytes.data, result.bytes.length) : bytes;
    }
    // What the statement has bound may still point to the old bytes.
    if (!variable->value.is_null && tsql_value_has_bytes(variable->value)) {
        statement_keep(run, (char *)variable->value.bytes.data, g_free);
    }
    variable->value = result;
    return WEFT_OK;
}

weft_status session_assign(statement_run *run, const char *name, tsql_value value,
                           weft_error *err) {
    warehouse_variable *variable = session_variable(run->session, name);
    if (!variable || variable->table) {
        return tsql_error(err, WEFT_INVALID, 137, "Must declare the scalar variable \"%s\".", name);
    }
    return variable_assign(run, variable, bound_constant(run, value), err);
}

static bool is_table_type(const warehouse_session *session, const tsql_name *name) {
    const catalog_object *type = catalog_find(session->store, CATALOG_TYPE,
                                              name->schema ? name->schema : "dbo", name->object);
    return type && type->syntax->result->table;
}

weft_status frame_declare(statement_run *run, const tsql_variable *syntax, weft_error *err) {
    if (session_variable(run->session, syntax->name)) {
        return tsql_error(err, WEFT_INVALID, 134,
                          "The variable name '%s' has already been declared. Variable names must "
                          "be unique within a query batch or stored procedure.",
                          syntax->name);
    }
    tsql_type type = {0};
    const catalog_object *table = NULL;
    if (syntax->table || is_table_type(run->session, &syntax->type.name)) {
        TRY(define_variable_table(run, syntax, &table, err));
    } else if (strcmp(syntax->type.name.object, "CURSOR") != 0) {
        TRY(bind_type(&(binder_scope){run}, &syntax->type, 1, &type, err));
    }
    stored_variable *variable = (void *)frame_add_variable(frame_of(run), syntax->name, type);
    variable->base.table = table;
    variable->table_id = table ? table->id : 0;
    return WEFT_OK;
}

static weft_status declare_listed(warehouse_session *session, const tsql_statement *statement,
                                  weft_error *err) {
    g_autoptr(statement_run) run = NULL;
    TRY(statement_begin(session, statement, &run, err));
    for (const tsql_variable *syntax = statement->variables; syntax; syntax = syntax->next) {
        TRY(frame_declare(run, syntax, err));
    }
    return WEFT_OK;
}

weft_status frame_declare_all(warehouse_session *session, const tsql_statement *body,
                              weft_error *err) {
    for (const tsql_statement *statement = body; statement; statement = statement->next) {
        if (statement->kind == TSQL_DECLARE && declare_listed(session, statement, err) != WEFT_OK) {
            error_settle(session, statement, err);
            return err->code;
        }
        if (statement->kind >= TSQL_BLOCK) {
            TRY(frame_declare_all(session, statement->body, err));
            TRY(frame_declare_all(session, statement->otherwise, err));
        }
    }
    return WEFT_OK;
}
