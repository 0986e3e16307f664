// Lets queries call C functions that compute a column at a time.
#include "duck/session.h"

typedef struct {
    duck_session *session;
    duck_function function;
    int64_t number; // Of a call, whose first argument it is; else 0.
} known_function;

G_LOCK_DEFINE_STATIC(calls);
static GHashTable *calls; // Numbers to known_function.

static void free_scratch(void *memory) {
    arena_clear(memory);
    g_free(memory);
}

static void on_thread_start(duckdb_v2_scalar_function_init_info_handle info,
                            G_GNUC_UNUSED duckdb_v2_context_handle context,
                            duckdb_v2_error_info_handle *out) {
    duckdb_v2_opaque scratch = {g_new0(arena, 1), free_scratch};
    duckdb.scalar_function_init_set_init_data(info, &scratch, out);
}

static weft_status call_function(const known_function *known,
                                 duckdb_v2_scalar_function_exec_info_handle info, weft_error *err) {
    const duck_function *function = &known->function;
    void *memory = NULL;
    idx_t rows = 0;
    duckdb_v2_vector_handle vector = NULL;
    DUCK_TRY(scalar_function_exec_get_init_data, info, &memory);
    DUCK_TRY(scalar_function_exec_get_row_count, info, &rows);
    arena_reset(memory);
    column_vector *arguments = ARENA_NEW(memory, column_vector, function->count);
    for (size_t i = 0; i < function->count; i++) {
        DUCK_TRY(scalar_function_exec_get_arg, info, i + (known->number != 0), &vector);
        TRY(duck_read_vector(vector, function->parameters[i], rows, memory, &arguments[i], err));
    }
    column_vector result;
    TRY(function->compute(function->data, arguments, rows, memory, &result, err));
    DUCK_TRY(scalar_function_exec_get_result, info, &vector);
    return duck_write_vector(vector, &result, 0, rows, memory, err);
}

static void on_call(duckdb_v2_scalar_function_exec_info_handle info,
                    G_GNUC_UNUSED duckdb_v2_context_handle context,
                    duckdb_v2_error_info_handle *out) {
    void *data = NULL;
    g_auto(weft_error) err = {0};
    duckdb.scalar_function_exec_get_user_data(info, &data, NULL);
    if (!data) {
        duckdb.scalar_function_exec_get_bind_data(info, &data, NULL);
    }
    const known_function *known = data;
    duck_report(known->session, call_function(known, info, &err), &err, out);
}

static weft_status declare_types(const duck_session *session, const duck_function *function,
                                 duckdb_v2_function_signature_handle signature, weft_error *err) {
    for (size_t i = 0; i < function->count; i++) {
        g_auto(duckdb_v2_logical_type_handle) type = NULL;
        g_autofree char *name = g_strdup_printf("p%zu", i);
        TRY(duck_type_of(session->factory, function->parameters[i], &type, err));
        DUCK_TRY(function_signature_add_parameter, signature, DUCK_TEXT(name), type, NULL,
                 DUCKDB_V2_FUNCTION_PARAMETER_KIND_POSITIONAL_ONLY);
    }
    g_auto(duckdb_v2_logical_type_handle) result = NULL;
    TRY(duck_type_of(session->factory, function->result, &result, err));
    DUCK_TRY(function_signature_set_return_type, signature, result);
    return WEFT_OK;
}

static weft_status register_function(duck_session *session, const char *name,
                                     duckdb_v2_scalar_function_handle scalar, weft_error *err) {
    DUCK_TRY(scalar_function_set_name, scalar, DUCK_TEXT(name));
    DUCK_TRY(scalar_function_set_property, scalar, DUCKDB_V2_FUNCTION_PROPERTY_NULL_HANDLING,
             DUCKDB_V2_FUNCTION_PROPERTY_NULL_HANDLING_SPECIAL);
    DUCK_TRY(scalar_function_set_property, scalar, DUCKDB_V2_FUNCTION_PROPERTY_FALLIBILITY,
             DUCKDB_V2_FUNCTION_PROPERTY_FALLIBILITY_FALLIBLE);
    DUCK_TRY(scalar_function_set_init_callback, scalar, on_thread_start);
    DUCK_TRY(scalar_function_set_exec_callback, scalar, on_call);
    DUCK_TRY(connection_register_scalar_function, session->connection, scalar);
    return WEFT_OK;
}

weft_status duck_add_function(duck_session *session, const char *name,
                              const duck_function *function, weft_error *err) {
    g_auto(duckdb_v2_scalar_function_handle) scalar = NULL;
    duckdb_v2_function_signature_handle signature = NULL;
    DUCK_TRY(scalar_function_create, session->factory, &scalar);
    known_function known = {session, *function};
    duckdb_v2_opaque data = {g_memdup2(&known, sizeof known), g_free};
    DUCK_TRY(scalar_function_set_user_data, scalar, &data);
    DUCK_TRY(scalar_function_get_signature, scalar, &signature);
    TRY(declare_types(session, function, signature, err));
    return register_function(session, name, scalar, err);
}

int64_t duck_add_call(duck_session *session, const duck_function *function) {
    static int64_t last_number;
    known_function *known = g_new(known_function, 1);
    G_LOCK(calls);
    *known = (known_function){session, *function, ++last_number};
    if (!calls) {
        calls = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    }
    g_hash_table_insert(calls, &known->number, known);
    G_UNLOCK(calls);
    return known->number;
}

void duck_remove_call(int64_t number) {
    G_LOCK(calls);
    g_hash_table_remove(calls, &number);
    G_UNLOCK(calls);
}

static weft_status find_call(duckdb_v2_function_bind_info_handle info, known_function *out,
                             weft_error *err) {
    g_auto(duckdb_v2_value_handle) argument = NULL;
    int64_t number = 0;
    DUCK_TRY(function_bind_get_arg_value, info, 0, &argument);
    DUCK_TRY(value_get_bigint, argument, &number);
    G_LOCK(calls);
    const known_function *known = calls ? g_hash_table_lookup(calls, &number) : NULL;
    *out = known ? *known : (known_function){0};
    G_UNLOCK(calls);
    return known ? WEFT_OK : error_set(err, WEFT_INVALID, "weft_call is not for queries to call");
}

static weft_status resolve_call(duckdb_v2_function_bind_info_handle info,
                                duckdb_v2_scalar_function_resolve_types_info_handle result,
                                duckdb_v2_context_handle context, weft_error *err) {
    known_function known;
    duckdb_v2_factory_handle factory = NULL;
    g_auto(duckdb_v2_logical_type_handle) type = NULL;
    TRY(find_call(info, &known, err));
    DUCK_TRY(context_get_factory, context, &factory);
    TRY(duck_type_of(factory, known.function.result, &type, err));
    DUCK_TRY(scalar_function_resolve_types_set_return_type, result, type);
    return WEFT_OK;
}

static void on_resolve(duckdb_v2_function_bind_info_handle info,
                       duckdb_v2_scalar_function_resolve_types_info_handle result,
                       duckdb_v2_context_handle context, duckdb_v2_error_info_handle *out) {
    g_auto(weft_error) err = {0};
    if (resolve_call(info, result, context, &err) != WEFT_OK) {
        duckdb.error_info_set_code(*out, DUCKDB_V2_ERROR_INPUT_INVALID);
        duckdb.error_info_set_text(*out, DUCK_TEXT(err.message));
    }
}

// on_resolve has found the call.
static void on_bind(duckdb_v2_function_bind_info_handle info,
                    duckdb_v2_scalar_function_bind_info_handle result,
                    G_GNUC_UNUSED duckdb_v2_context_handle context,
                    duckdb_v2_error_info_handle *out) {
    known_function known;
    g_auto(weft_error) err = {0};
    if (find_call(info, &known, &err) == WEFT_OK) {
        duckdb_v2_opaque data = {g_memdup2(&known, sizeof known), g_free};
        duckdb.scalar_function_bind_set_bind_data(result, &data, out);
    }
}

static weft_status register_call(duck_session *session, const char *name,
                                 DUCKDB_V2_FUNCTION_PROPERTY_VALUE stability, weft_error *err) {
    g_auto(duckdb_v2_scalar_function_handle) scalar = NULL;
    g_auto(duckdb_v2_logical_type_handle) any = NULL;
    g_auto(duckdb_v2_logical_type_handle) number = NULL;
    duckdb_v2_function_signature_handle signature = NULL;
    DUCK_TRY(factory_create_type_from_id, session->factory, DUCKDB_V2_LOGICAL_TYPE_ID_ANY, NULL,
             NULL, 0, &any);
    TRY(duck_type_of(session->factory, &(data_field){.kind = TYPE_INT64}, &number, err));
    DUCK_TRY(scalar_function_create, session->factory, &scalar);
    DUCK_TRY(scalar_function_get_signature, scalar, &signature);
    DUCK_TRY(function_signature_add_parameter, signature, DUCK_TEXT("number"), number, NULL,
             DUCKDB_V2_FUNCTION_PARAMETER_KIND_POSITIONAL_ONLY);
    DUCK_TRY(function_signature_add_parameter, signature, DUCK_TEXT("arguments"), any, NULL,
             DUCKDB_V2_FUNCTION_PARAMETER_KIND_POSITIONAL_VARIADIC);
    DUCK_TRY(function_signature_set_return_type, signature, any);
    DUCK_TRY(scalar_function_set_property, scalar, DUCKDB_V2_FUNCTION_PROPERTY_STABILITY,
             stability);
    DUCK_TRY(scalar_function_set_resolve_types_callback, scalar, on_resolve);
    DUCK_TRY(scalar_function_set_bind_callback, scalar, on_bind);
    return register_function(session, name, scalar, err);
}

weft_status duck_register_calls(duck_session *session, weft_error *err) {
    TRY(register_call(session, "weft_call", DUCKDB_V2_FUNCTION_PROPERTY_STABILITY_CONSISTENT, err));
    return register_call(session, "weft_volatile_call",
                         DUCKDB_V2_FUNCTION_PROPERTY_STABILITY_VOLATILE, err);
}
