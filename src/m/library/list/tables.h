// This folder's tables of library rows.
#pragma once
#include "m/library/list/list.h"

extern const m_builtin m_type_constants[], m_expression_builtins[];
