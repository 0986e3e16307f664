// The system views are written in T-SQL, over a few tables of facts that are filled when read.
#pragma once
#include "warehouse/query/query.h"

// The database that the views describe.
struct system_catalog {
    const char *name;
    bool is_own;         // It shows the session's own objects.
    bool is_temporary;   // It is tempdb.
    bool only_describes; // Only the views' columns are wanted, not their rows.
    GPtrArray *objects;  // Listed when first needed.
};

typedef struct {
    const char *name; // With its schema.
    const char *query;
    const char *false_columns; // More columns, of features that weft lacks; may be NULL.
} system_view;
extern const system_view system_views[]; // Ends with a NULL name.

MUST_USE weft_status system_bind_view(const binder_scope *scope, const system_view *view,
                                      struct system_catalog *catalog, query_block *out,
                                      weft_error *err);

// A table of facts while it is filled.
typedef struct {
    duck_table base;
    const binder_scope *scope;
    const GPtrArray *objects;
    const bound_column *columns;
    record_batch batch;
} system_rows;

typedef struct {
    const char *name;
    const char *columns; // Declared as variables are.
    weft_status (*fill)(system_rows *rows, weft_error *err);
} system_facts;
extern const system_facts system_fact_tables[]; // Ends with a NULL name.

// Takes a value for each column: a text, an integer, or ticks as an integer.
void system_add_row(system_rows *rows, const tsql_value *values);
#define SYSTEM_ROW(rows, ...) system_add_row((rows), (const tsql_value[]){__VA_ARGS__})
