// What the two files of the `tables` stand-in share.
#pragma once
#include "database/driver.h"

// The ways in which a kind of store's SQL differs from DuckDB's.
typedef struct {
    const char *names; // What its types of linked service, source and sink contain.
    const char *settings;
    bool is_oracle;
    bool ignores_case;
} imitated_store;

const imitated_store *tables_find_store(const char *service_type);
// Macros for the functions that the stores have and DuckDB lacks.
extern const char tables_macros[];
// One statement in DuckDB's SQL. Fails by name on what has no faithful form there.
MUST_USE weft_status tables_translate(const imitated_store *store, const char *statement,
                                      GString *out, weft_error *err);
