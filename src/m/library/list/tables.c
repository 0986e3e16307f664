#include "m/library/list/tables.h"

const m_builtin *const m_list_tables[] = {m_type_constants, m_expression_builtins, NULL};
