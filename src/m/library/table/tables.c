// Lists the tables of rows in this folder.
#include "m/library.h"

extern const m_builtin table_column_builtins[];
extern const m_builtin table_construction_builtins[];
extern const m_builtin table_reading_builtins[];

const m_builtin *const m_table_tables[] = {
    table_column_builtins,
    table_construction_builtins,
    table_reading_builtins,
    NULL,
};
