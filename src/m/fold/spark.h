// The engine's expressions in Spark SQL, for `--engine spark`.
#pragma once
#include "m/fold/internal.h"

// Stops the query. The partition's number keeps Spark from moving it past a filter or a join.
#define FOLD_SPARK_GIVE_UP                                                                         \
    "raise_error('a row holds an error, or a value that only the M interpreter can compute, in "   \
    "partition ' || spark_partition_id())"

// The `spark_sql` for a call's `sql`; for NULL, or where there is none, one that blames the step.
const char *fold_spark_sql(folding *f, const char *sql);
// Gives a kernel its SQL, unless that is NULL.
fold_term *fold_on_spark(fold_term *kernel, const char *spark_sql);
// For a kernel that converts a term to `type` or gives up; NULL if there is none.
const char *fold_spark_exact_cast(folding *f, const fold_term *term, const data_field *type);
// For the kernel of a callback, whose `why` is blamed if it has none.
const char *fold_spark_callback(folding *f, const fold_callback *callback);
// On the spark route, the error for a table that would need the interpreter; else null.
m_value fold_check_spark(m_session *m, m_table *table, const m_fold_target *targets, size_t count,
                         bool prints_cells);
