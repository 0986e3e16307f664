#include "m/library.h"

const m_builtin *const m_list_tables[] = {NULL};
