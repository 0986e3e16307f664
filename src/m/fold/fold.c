#include "m/library.h"

m_value m_fold_open(G_GNUC_UNUSED m_session *m, G_GNUC_UNUSED m_table *table, G_GNUC_UNUSED m_rows **out) {
    return m_logical(false);
}
