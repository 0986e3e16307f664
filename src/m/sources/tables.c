#include "m/sources/internal.h"

const m_builtin *const m_source_tables[] = {
    source_file_builtins,
    source_folder_builtins,
    source_web_builtins,
    source_document_builtins,
    source_csv_builtins,
    source_lakehouse_builtins,
    NULL,
};

m_value m_library_fallback(G_GNUC_UNUSED m_session *m, G_GNUC_UNUSED const char *name) {
    return M_ABSENT_VALUE;
}
