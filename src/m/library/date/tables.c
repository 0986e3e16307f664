#include "m/library/date/date.h"

const m_builtin *const m_date_tables[] = {m_date_part_rows, m_date_period_rows, m_date_text_rows,
                                          m_date_zone_rows, NULL};
