#include "m/library.h"

const m_builtin *const m_table_tables[] = {NULL};
