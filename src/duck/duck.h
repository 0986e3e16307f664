// DuckDB, behind one wrapper: in memory, in UTC, within the task's limits, and with no download of
// extensions. Opening one costs about 25 ms, so do it only for work that needs it.
#pragma once
#include "base/rows.h"

// One thread at a time, and one query at a time.
typedef struct duck_session duck_session;

MUST_USE weft_status duck_open(weft_task *task, duck_session **out, weft_error *err);
void duck_close(duck_session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(duck_session, duck_close)

MUST_USE weft_status duck_execute(duck_session *session, const char *sql, weft_error *err);
// Runs the statements and streams the rows of the last. Close the reader before the session.
// A type that weft lacks comes as the nearest that loses nothing, or as text.
MUST_USE weft_status duck_query(duck_session *session, const char *sql, row_reader **out,
                                weft_error *err);
// Lets one later query scan a reader, in parallel and in order, as the table `name`. Borrows it.
// If the reader fails, the query fails with the reader's own error.
MUST_USE weft_status duck_add_reader(duck_session *session, const char *name, row_reader *reader,
                                     weft_error *err);

// Users' text enters SQL only through these.
void duck_write_name(GString *sql, const char *name);
void duck_write_text(GString *sql, const char *text);
void duck_write_type(GString *sql, const data_field *field);
void duck_write_value(GString *sql, const column_vector *column, size_t row);
