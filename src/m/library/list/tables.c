#include "m/library/list/tables.h"

const m_builtin *const m_list_tables[] = {
    m_list_slice_builtins,
    m_list_transform_builtins,
    m_list_set_builtins,
    m_list_statistics_builtins,
    m_list_generator_builtins,
    m_record_builtins,
    m_value_builtins,
    m_type_builtins,
    m_type_constants,
    m_function_builtins,
    m_expression_builtins,
    m_shape_builtins,
    NULL,
};
