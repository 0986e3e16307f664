// What weft adds to DuckDB's SQL: a table in the past, a table's changes, and SHOW TABLES.
#pragma once
#include "duck/duck.h"

// A point in a table's history: a version, or else a time, or else the present.
typedef struct {
    int64_t version; // Or DELTA_LATEST.
    bool has_time;
    int64_t time;
} table_moment;

// A table as a query names it.
typedef struct {
    char **names;
    bool wants_changes;
    table_moment from; // For changes only.
    table_moment at;
} table_reference;

// DuckDB looks tables up by name alone, so a reference that has more to it is added to an array,
// and in the query becomes this prefix and its index, followed by its last name.
#define SQL_REFERENCE_PREFIX "weft:"
// What SHOW TABLES reads.
#define SQL_TABLE_LIST "weft:tables"

GPtrArray *sql_references_new(void);
// `tokens` are those of `sql`. The caller frees *out.
MUST_USE weft_status sql_rewrite(const char *sql, const GArray *tokens, GPtrArray *references,
                                 char **out, weft_error *err);
