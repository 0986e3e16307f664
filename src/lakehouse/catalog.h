// The tables that a workspace's lakehouses hold, shortcuts included.
#pragma once
#include "workspace/workspace.h"

typedef struct {
    char *lakehouse;
    char *schema; // NULL for dbo.
    char *table;
} table_name;

// An array that owns its table_name items, in order of name. With a `lakehouse`, in any case, only
// that one is looked into.
MUST_USE weft_status catalog_list(const workspace *project, const char *lakehouse, weft_task *task,
                                  GPtrArray **out, weft_error *err);
// The names of the lakehouses, in git or in the data folder, in an array that owns them.
MUST_USE weft_status catalog_list_lakehouses(const workspace *project, weft_task *task,
                                             GPtrArray **out, weft_error *err);
// Lakehouse.table or Lakehouse.schema.table. The caller frees it.
char *table_name_text(const table_name *name);
