#include "m/library.h"

const m_builtin *const m_date_tables[] = {NULL};
