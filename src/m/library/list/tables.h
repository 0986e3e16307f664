// This folder's tables of library rows, and what its files share.
#pragma once
#include "m/library/list/list.h"

extern const m_builtin m_list_slice_builtins[], m_list_transform_builtins[], m_list_set_builtins[],
    m_list_statistics_builtins[], m_list_generator_builtins[], m_record_builtins[],
    m_value_builtins[], m_type_builtins[], m_type_constants[], m_function_builtins[],
    m_expression_builtins[], m_shape_builtins[];

// Up to `count` items from `offset` on, lazily. SIZE_MAX takes all that there are.
m_value m_list_slice(m_list *list, size_t offset, size_t count);
// The leading items that an extent takes.
m_value m_list_take(m_list *list, m_extent extent);
// The items for which `keeps` gives true, lazily. It is asked once about each, in order.
typedef m_value (*m_item_test)(m_session *m, void *state, m_value raw);
m_value m_list_filter(m_list *list, m_item_test keeps, void *state);
// `compute(operand, raw)` for each item, when it is needed.
m_value m_list_map(m_list *list, m_delayed compute, m_value operand);
m_value m_fail_too_few(m_value list);

m_value m_names_list(const m_names *names);
// Reads a name, or a list of names that has none twice.
m_value m_names_read(m_session *m, m_value given, const m_names **out);
// A collected copy of a type, to be changed.
static inline m_type *m_type_copy(const m_type *type) {
    return m_duplicate(type, sizeof *type);
}
