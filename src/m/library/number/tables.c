#include "m/library/number/private.h"

const m_builtin *const m_number_tables[] = {m_conversion_rows,  m_culture_rows,  m_decimal_rows,
                                            m_mathematics_rows, m_rounding_rows, NULL};
