#include "m/library.h"

const m_builtin *const m_number_tables[] = {NULL};
