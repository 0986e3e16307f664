// Table stores other than Delta: PostgreSQL, ODBC and the `tables` stand-in.
#pragma once
#include "base/json.h"
#include "base/rows.h"

// One thread at a time.
typedef struct database database;

// Whether a binding's `type` is one of this module's.
bool database_handles(const char *binding_type);
// `binding` is the connection's entry of weft.json.
MUST_USE weft_status database_open(const json_object *binding, weft_task *task, database **out,
                                   weft_error *err);
void database_close(database *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(database, database_close)

// In both, `table` is a dataset's typeProperties (schema, table or tableName), and `settings` is
// the activity's `source` or `sink`, by the service's own names: queries, procedures, partition
// options, preCopyScript, tableOption, writeBehavior and upsertSettings. Close them before the
// connection.
MUST_USE weft_status database_open_reader(database *connection, const json_object *table,
                                          const json_object *settings, row_reader **out,
                                          weft_error *err);
// Writes in one transaction, which `finish` commits. `columns` are those that the copy brings;
// batches must have the types of *accepted, which lists the same columns in the same order and
// belongs to the writer.
MUST_USE weft_status database_open_writer(database *connection, const json_object *table,
                                          const json_object *settings, const data_field *columns,
                                          const data_field **accepted, row_writer **out,
                                          weft_error *err);

// Runs a statement of the connection's own SQL. *out is NULL if it gives no rows.
MUST_USE weft_status database_query(database *connection, const char *sql, row_reader **out,
                                    weft_error *err);
// For callers that build SQL: a name, or a table of a dataset, quoted for this connection.
void database_write_name(const database *connection, GString *sql, const char *name);
void database_write_table(const database *connection, GString *sql, const json_object *table);
