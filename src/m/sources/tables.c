#include "m/library.h"

const m_builtin *const m_source_tables[] = {NULL};

m_value m_library_fallback(G_GNUC_UNUSED m_session *m, G_GNUC_UNUSED const char *name) {
    return M_ABSENT_VALUE;
}
