// Folding: from the library calls that made a table to a relational plan.
#pragma once
#include "engine/engine.h"
#include "m/library.h"

// A column of a destination.
typedef struct {
    size_t source;          // Its index in the table.
    const data_field *type; // Its name and type there.
} m_fold_target;

// Gives true if the engine wrote the table. Gives false, with nothing written, if the table does
// not fold to its end or a cell holds an error: the caller then writes the rows of m_table_open.
m_value m_fold_write(m_session *m, m_table *table, const m_fold_target *targets, size_t count,
                     const plan_write *write, engine_result *result);

// Adds to `out` "route", "reason", perhaps "sql", and "steps": a {step, function, route, reason}
// for each call that led to the table, first to last. Where a step's route is "interpreter", its
// reason says what stopped the fold. `targets` and `write` may be NULL. Gives null or an error.
m_value m_fold_explain(m_session *m, m_table *table, const m_fold_target *targets, size_t count,
                       const plan_write *write, json_object *out);
