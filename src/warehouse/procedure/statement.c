// One execution of a statement, and the values of its expressions.
#include "base/datetime.h"
#include "warehouse/procedure/procedure.h"

#include <string.h>

typedef struct {
    void *value;
    GDestroyNotify release;
} kept_value;

typedef struct {
    statement_run run;
    arena memory;
} owned_run;

weft_status statement_begin(warehouse_session *session, const tsql_statement *syntax,
                            statement_run **out, weft_error *err) {
    TRY(task_check(session->task, err));
    TRY(store_enter(session->store, err));
    owned_run *owned = g_new0(owned_run, 1);
    owned->run = (statement_run){
        .session = session,
        .syntax = syntax,
        .memory = &owned->memory,
        .kept = g_ptr_array_new(),
        .now = datetime_from_microseconds(task_now(session->task)).ticks,
    };
    *out = &owned->run;
    return WEFT_OK;
}

void statement_end(statement_run *run) {
    while (run->kept->len > 0) {
        const kept_value *kept = g_ptr_array_steal_index(run->kept, run->kept->len - 1);
        kept->release(kept->value);
    }
    g_ptr_array_unref(run->kept);
    store_leave(run->session->store);
    arena_clear(run->memory);
    g_free(run);
}

void *statement_keep(statement_run *run, void *value, GDestroyNotify release) {
    if (value) {
        kept_value *kept = ARENA_NEW(run->memory, kept_value, 1);
        *kept = (kept_value){value, release};
        g_ptr_array_add(run->kept, kept);
    }
    return value;
}

const char *statement_print(statement_run *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_copy(run->memory, text, strlen(text));
}

weft_status statement_bind(statement_run *run, const tsql_expression *syntax,
                           const bound_expression **out, weft_error *err) {
    return bind_expression(&(binder_scope){run}, syntax, out, err);
}

weft_status statement_evaluate(statement_run *run, const tsql_expression *syntax, tsql_value *out,
                               weft_error *err) {
    const bound_expression *value = NULL;
    TRY(statement_bind(run, syntax, &value, err));
    return bound_evaluate(run, value, out, err);
}

static weft_status cast_value(statement_run *run, tsql_value *value, tsql_type type,
                              weft_error *err) {
    const bound_expression *cast = NULL;
    TRY(bind_convert(run, bound_constant(run, *value), type, CONVERT_EXPLICITLY, &cast, err));
    return bound_evaluate(run, cast, value, err);
}

weft_status value_as_text(statement_run *run, tsql_value value, const char **out, weft_error *err) {
    tsql_type text = {TSQL_TYPE_NVARCHAR, TSQL_MAX_SIZE, .collation = run->session->collation};
    TRY(cast_value(run, &value, text, err));
    *out = value.is_null ? NULL : arena_copy(run->memory, value.bytes.data, value.bytes.length);
    return WEFT_OK;
}

weft_status value_as_integer(statement_run *run, tsql_value value, int64_t *out, weft_error *err) {
    TRY(cast_value(run, &value, (tsql_type){TSQL_TYPE_BIGINT}, err));
    *out = value.is_null ? *out : value.integer;
    return WEFT_OK;
}

weft_status statement_text(statement_run *run, const tsql_expression *syntax, const char **out,
                           weft_error *err) {
    tsql_value value;
    TRY(statement_evaluate(run, syntax, &value, err));
    return value_as_text(run, value, out, err);
}

weft_status statement_integer(statement_run *run, const tsql_expression *syntax, int64_t *out,
                              weft_error *err) {
    tsql_value value;
    TRY(statement_evaluate(run, syntax, &value, err));
    return value_as_integer(run, value, out, err);
}
