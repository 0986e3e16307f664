// Lets queries call C functions that compute a column at a time.
#include "duck/session.h"

typedef struct {
    duck_session *session;
    duck_function function;
} known_function;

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

static weft_status call_function(const duck_function *function,
                                 duckdb_v2_scalar_function_exec_info_handle info, weft_error *err) {
    void *memory = NULL;
    idx_t rows = 0;
    duckdb_v2_vector_handle vector = NULL;
    DUCK_TRY(scalar_function_exec_get_init_data, info, &memory);
    DUCK_TRY(scalar_function_exec_get_row_count, info, &rows);
    arena_reset(memory);
    column_vector *arguments = ARENA_NEW(memory, column_vector, function->count);
    for (size_t i = 0; i < function->count; i++) {
        DUCK_TRY(scalar_function_exec_get_arg, info, i, &vector);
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
    const known_function *known = data;
    duck_report(known->session, call_function(&known->function, info, &err), &err, out);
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

weft_status duck_add_function(duck_session *session, const char *name,
                              const duck_function *function, weft_error *err) {
    g_auto(duckdb_v2_scalar_function_handle) scalar = NULL;
    duckdb_v2_function_signature_handle signature = NULL;
    DUCK_TRY(scalar_function_create, session->factory, &scalar);
    known_function known = {session, *function};
    duckdb_v2_opaque data = {g_memdup2(&known, sizeof known), g_free};
    DUCK_TRY(scalar_function_set_user_data, scalar, &data);
    DUCK_TRY(scalar_function_set_name, scalar, DUCK_TEXT(name));
    DUCK_TRY(scalar_function_get_signature, scalar, &signature);
    TRY(declare_types(session, function, signature, err));
    DUCK_TRY(scalar_function_set_property, scalar, DUCKDB_V2_FUNCTION_PROPERTY_NULL_HANDLING,
             DUCKDB_V2_FUNCTION_PROPERTY_NULL_HANDLING_SPECIAL);
    DUCK_TRY(scalar_function_set_property, scalar, DUCKDB_V2_FUNCTION_PROPERTY_FALLIBILITY,
             DUCKDB_V2_FUNCTION_PROPERTY_FALLIBILITY_FALLIBLE);
    DUCK_TRY(scalar_function_set_init_callback, scalar, on_thread_start);
    DUCK_TRY(scalar_function_set_exec_callback, scalar, on_call);
    DUCK_TRY(connection_register_scalar_function, session->connection, scalar);
    return WEFT_OK;
}
