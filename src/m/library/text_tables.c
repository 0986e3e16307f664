#include "m/library.h"

const m_builtin *const m_text_tables[] = {NULL};
