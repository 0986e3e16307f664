// System procedures and DBCC.
#include "warehouse/procedure/procedure.h"

#include <string.h>

enum { MOST_PARAMETERS = 5 };

// A system procedure's arguments, as text, in the order of its parameters. Each may be NULL.
typedef const char *const system_arguments[MOST_PARAMETERS];
typedef weft_status system_function(statement_run *run, system_arguments arguments,
                                    weft_error *err);

static weft_status rename_object(statement_run *run, system_arguments arguments, weft_error *err) {
    return define_rename_by_text(run, arguments[0], arguments[1], arguments[2], err);
}

static weft_status add_member(statement_run *run, system_arguments arguments, weft_error *err) {
    return security_set_member(run, arguments[0], arguments[1], true, err);
}

static weft_status drop_member(statement_run *run, system_arguments arguments, weft_error *err) {
    return security_set_member(run, arguments[0], arguments[1], false, err);
}

static weft_status set_context(statement_run *run, system_arguments arguments,
                               G_GNUC_UNUSED weft_error *err) {
    json_set_text(run->session->context, arguments[0], arguments[1]);
    return WEFT_OK;
}

// The turn to write, which lasts until the transaction ends, stands for every lock.
static weft_status take_lock(statement_run *run, system_arguments arguments, weft_error *err) {
    if (arguments[2] && g_ascii_strcasecmp(arguments[2], "Transaction") != 0) {
        return error_set(err, WEFT_UNSUPPORTED, "weft has sp_getapplock only for a transaction");
    }
    return store_begin(run->session->store, false, err);
}

typedef struct {
    const char *name;
    system_function *run; // NULL if it changes nothing that a query can see.
    size_t required;
    const char *parameters[MOST_PARAMETERS];
} system_procedure;

static const system_procedure procedures[] = {
    {"sp_rename", rename_object, 2, {"@objname", "@newname", "@objtype"}},
    {"sp_addrolemember", add_member, 2, {"@rolename", "@membername"}},
    {"sp_droprolemember", drop_member, 2, {"@rolename", "@membername"}},
    {"sp_set_session_context", set_context, 1, {"@key", "@value", "@read_only"}},
    {"sp_getapplock",
     take_lock,
     2,
     {"@Resource", "@LockMode", "@LockOwner", "@LockTimeout", "@DbPrincipal"}},
    {"sp_releaseapplock"},
    {"sp_addextendedproperty"},
    {"sp_updateextendedproperty"},
    {"sp_dropextendedproperty"},
    {"sp_recompile"},
    {"sp_refreshview"},
    {"sp_refreshsqlmodule"},
    {"sp_updatestats"},
};

static const system_procedure *find_procedure(const char *name) {
    for (size_t i = 0; i < ARRAY_LENGTH(procedures); i++) {
        if (g_ascii_strcasecmp(procedures[i].name, name) == 0) {
            return &procedures[i];
        }
    }
    return NULL;
}

static weft_status read_arguments(statement_run *run, const system_procedure *procedure,
                                  const char **values, weft_error *err) {
    size_t index = 0;
    for (const tsql_argument *argument = run->syntax->arguments; argument;
         argument = argument->next, index++) {
        if (argument->name) {
            for (index = 0;
                 index < MOST_PARAMETERS && procedure->parameters[index] &&
                 g_ascii_strcasecmp(procedure->parameters[index], argument->name) != 0;) {
                index++;
            }
        }
        if (index >= MOST_PARAMETERS || !procedure->parameters[index]) {
            return tsql_error(err, WEFT_INVALID, 8144,
                              "Procedure or function %s has too many arguments specified.",
                              procedure->name);
        }
        TRY(statement_text(run, argument->value, &values[index], err));
    }
    for (index = 0; index < procedure->required; index++) {
        if (!values[index]) {
            return tsql_error(err, WEFT_INVALID, 201,
                              "Procedure or function '%s' expects parameter '%s', which was not "
                              "supplied.",
                              procedure->name, procedure->parameters[index]);
        }
    }
    return WEFT_OK;
}

static weft_status run_procedure(statement_run *run, weft_error *err) {
    const system_procedure *procedure = find_procedure(run->syntax->name.object);
    const char *values[MOST_PARAMETERS] = {0};
    TRY(read_arguments(run, procedure, values, err));
    return procedure->run(run, values, err);
}

static weft_status execute_sql(statement_run *run, weft_error *err) {
    const char *texts[2] = {0};
    const tsql_argument *argument = run->syntax->arguments;
    for (size_t i = 0; i < ARRAY_LENGTH(texts) && argument; i++, argument = argument->next) {
        tsql_value value;
        TRY(statement_evaluate(run, argument->value, &value, err));
        if (value.type.kind != TSQL_TYPE_NCHAR && value.type.kind != TSQL_TYPE_NVARCHAR &&
            value.type.kind != TSQL_TYPE_NULL) {
            return tsql_error(err, WEFT_TYPE, 214,
                              "Procedure expects parameter '%s' of type 'ntext/nchar/nvarchar'.",
                              i == 0 ? "@statement" : "@params");
        }
        TRY(value_as_text(run, value, &texts[i], err));
    }
    tsql_variable *parameters = NULL;
    TRY(tsql_parse_variables(texts[1] ? texts[1] : "", run->memory, &parameters, err));
    return procedure_run_dynamic(run, texts[0], parameters, argument, err);
}

weft_status procedure_call_system(statement_run *run, const char *name, bool *found,
                                  weft_error *err) {
    *found = true;
    if (g_ascii_strcasecmp(name, "sp_executesql") == 0) {
        return execute_sql(run, err);
    }
    const system_procedure *procedure = find_procedure(name);
    *found = procedure != NULL;
    if (procedure && procedure->run) {
        tsql_statement *named = (void *)arena_copy(run->memory, run->syntax, sizeof *run->syntax);
        named->name = (tsql_name){.object = name}; // A variable may have held it.
        run->syntax = named;
        TRY(transaction_write(run, run_procedure, err));
    }
    return procedure && run->syntax->text
               ? session_assign(run, run->syntax->text, tsql_integer(0), err)
               : WEFT_OK;
}

// DBCC CHECKIDENT (table [, NORESEED | RESEED [, value]])
weft_status procedure_dbcc(statement_run *run, weft_error *err) {
    const tsql_argument *argument = run->syntax->arguments;
    if (strcmp(run->syntax->text, "CHECKIDENT") != 0 || !argument) {
        return error_set(err, WEFT_UNSUPPORTED, "weft's T-SQL has no DBCC %s", run->syntax->text);
    }
    const char *table = NULL;
    const char *action = NULL;
    int64_t value = 0;
    TRY(statement_text(run, argument->value, &table, err));
    TRY((argument = argument->next) ? statement_text(run, argument->value, &action, err) : WEFT_OK);
    if (action && g_ascii_strcasecmp(action, "NORESEED") == 0) {
        return WEFT_OK;
    }
    argument = argument ? argument->next : NULL;
    TRY(argument ? statement_integer(run, argument->value, &value, err) : WEFT_OK);
    return define_reseed(run, table ? table : "", argument ? &value : NULL, err);
}
