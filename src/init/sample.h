// Made-up rows in the shape that a project declares.
#pragma once
#include "base/schema.h"
#include "workspace/workspace.h"

// The columns that a dataset declares, or else those of one side of a Copy's mappings, as an array
// of {name, type}. It may be empty. The caller owns it.
json_object *sample_columns(const workspace_dataset *dataset, const json_object *mappings,
                            bool written);

// Writes `rows` rows in a format such as "Parquet". `settings` are a dataset's typeProperties.
// Fails with WEFT_EXISTS if the file is there, and WEFT_UNSUPPORTED if weft cannot write the
// format.
MUST_USE weft_status sample_write(storage *store, const char *path, const char *format,
                                  const json_object *settings, const json_object *columns, int rows,
                                  weft_task *task, weft_error *err);

// Appends T-SQL's CREATE TABLE. `schema` may be NULL.
void sample_write_definition(GString *sql, const char *schema, const char *table,
                             const json_object *columns);
