// Lists the tables of rows in this folder.
#include "m/library.h"

extern const m_builtin table_buffer_builtins[];
extern const m_builtin table_cell_builtins[];
extern const m_builtin table_column_builtins[];
extern const m_builtin table_construction_builtins[];
extern const m_builtin table_description_builtins[];
extern const m_builtin table_expansion_builtins[];
extern const m_builtin table_fill_builtins[];
extern const m_builtin table_fuzzy_builtins[];
extern const m_builtin table_group_builtins[];
extern const m_builtin table_join_builtins[];
extern const m_builtin table_match_builtins[];
extern const m_builtin table_name_builtins[];
extern const m_builtin table_order_builtins[];
extern const m_builtin table_pivot_builtins[];
extern const m_builtin table_reading_builtins[];
extern const m_builtin table_row_builtins[];

const m_builtin *const m_table_tables[] = {
    table_buffer_builtins,
    table_cell_builtins,
    table_column_builtins,
    table_construction_builtins,
    table_description_builtins,
    table_expansion_builtins,
    table_fill_builtins,
    table_fuzzy_builtins,
    table_group_builtins,
    table_join_builtins,
    table_match_builtins,
    table_name_builtins,
    table_order_builtins,
    table_pivot_builtins,
    table_reading_builtins,
    table_row_builtins,
    NULL,
};
