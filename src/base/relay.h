// Readers that pass on another's rows.
#pragma once
#include "base/rows.h"

// Takes over `rows`, and what they need, which it releases after them.
row_reader *rows_holding(row_reader *rows, void *held, GDestroyNotify release);
