// Finds the library's rows by name, and makes their values.
#include "m/library.h"
#include "m/syntax.h"

static const m_builtin *const *const areas[] = {
    m_core_tables, m_text_tables,  m_number_tables, m_date_tables,
    m_list_tables, m_table_tables, m_source_tables, m_dataflow_tables,
};

typedef struct {
    GPtrArray *rows;
    GHashTable *numbers; // Each name to its row's index, plus one.
} library_index;

static const library_index *get_index(void) {
    static library_index index;
    static gsize made;
    if (g_once_init_enter(&made)) {
        index = (library_index){g_ptr_array_new(), g_hash_table_new(g_str_hash, g_str_equal)};
        for (size_t i = 0; i < ARRAY_LENGTH(areas); i++) {
            for (const m_builtin *const *table = areas[i]; *table; table++) {
                for (const m_builtin *row = *table; row->name; row++) {
                    g_ptr_array_add(index.rows, (void *)row);
                    g_hash_table_insert(index.numbers, (void *)row->name,
                                        GUINT_TO_POINTER(index.rows->len));
                }
            }
        }
        g_once_init_leave(&made, 1);
    }
    return &index;
}

const m_builtin *const *m_library_rows(size_t *count) {
    *count = get_index()->rows->len;
    return (const m_builtin *const *)get_index()->rows->pdata;
}

bool m_library_has(const char *name) {
    return g_hash_table_contains(get_index()->numbers, name);
}

static m_value invoke_builtin(m_session *m, const m_function *self, const m_value *arguments) {
    const m_builtin *builtin = self->builtin;
    if (builtin->keeps_null && arguments[0].kind == M_NULL) {
        return M_NULL_VALUE;
    }
    m_value result =
        builtin->evaluate
            ? m_force(m, builtin->evaluate(&(m_call){m, arguments, builtin->variant, builtin}))
            : m_invoke(m, self->captured[0], arguments, self->most);
    if (result.kind == M_TABLE && !result.table->origin) {
        result.table->origin = builtin;
        result.table->arguments = m_duplicate(arguments, self->most * sizeof *arguments);
    }
    return result;
}

static m_value invoke_folding(m_session *m, const m_function *self, const m_value *arguments) {
    m_value folded = m_fold_call(m, self->builtin, arguments, self->most);
    return folded.kind == M_ABSENT ? invoke_builtin(m, self, arguments) : folded;
}

static m_value make_function(m_session *m, const m_builtin *builtin) {
    M_LET(type, m_parse_signature(m, builtin->signature));
    m_function *function = m_function_new(type.type);
    function->invoke = m_fold_knows(builtin) ? invoke_folding : invoke_builtin;
    function->builtin = builtin;
    if (builtin->definition) {
        m_value text = m_printf("%s => %s", builtin->signature, builtin->definition);
        M_LET(body, m_evaluate_text(m, NULL, text.text->bytes, M_NULL_VALUE));
        function->captured = m_duplicate(&body, sizeof body);
    }
    return (m_value){.kind = M_FUNCTION, .function = function};
}

static m_value make_value(m_session *m, const m_builtin *builtin) {
    if (builtin->signature) {
        return make_function(m, builtin);
    }
    if (builtin->evaluate) {
        return builtin->evaluate(&(m_call){m, NULL, builtin->variant, builtin});
    }
    return builtin->definition ? m_evaluate_text(m, NULL, builtin->definition, M_NULL_VALUE)
                               : m_number(builtin->variant);
}

m_value m_library(m_session *m, const char *name) {
    const library_index *index = get_index();
    size_t number = GPOINTER_TO_UINT(g_hash_table_lookup(index->numbers, name));
    if (number == 0) {
        return M_ABSENT_VALUE;
    }
    m_value *slot = &m->library[number - 1];
    return *slot = slot->kind == M_NULL ? make_value(m, index->rows->pdata[number - 1]) : *slot;
}
