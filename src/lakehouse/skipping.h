// Rules out files and row groups by partition values and statistics. In doubt, it keeps them.
#pragma once
#include "duck/duck.h"
#include "lakehouse/table_file.h"

// Whether a row that passes `filter`, which may be NULL, could be there.
bool skipping_keeps_file(const duck_filter *filter, const delta_snapshot *table,
                         const delta_file *entry);
bool skipping_keeps_group(const duck_filter *filter, const table_file *file, size_t row_group);
