// The embedded T-SQL database. DuckDB stores and computes; this module supplies what T-SQL means.
#pragma once
#include "base/rows.h"
#include "workspace/workspace.h"

// One connection, for one thread at a time. Many may be open on one database.
typedef struct warehouse_session warehouse_session;

// `binding` is an `embedded` entry as workspace_binding gives it. Creates the database if it is
// new, and deploys its project if that has changed. The project and the task outlive the session.
MUST_USE weft_status warehouse_open(const workspace *project, const json_object *binding,
                                    weft_task *task, warehouse_session **out, weft_error *err);
// Rolls back a transaction that is still open.
void warehouse_close(warehouse_session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(warehouse_session, warehouse_close)

// A database's file stays open between sessions. This closes those without one that lie below
// `folder`, or anywhere for NULL: before the process ends, or the folder is removed.
void warehouse_close_files(const char *folder);

bool warehouse_in_transaction(const warehouse_session *session);
void warehouse_roll_back(warehouse_session *session);

// Who is given what a script sends. Each member may be NULL.
typedef struct {
    weft_status (*rows)(void *data, row_reader *rows, weft_error *err); // Borrows the reader.
    void (*message)(void *data, const char *text);
    void (*changed)(void *data, int64_t rows);
    void *data;
    bool for_display; // Times keep their seventh digit and their offset, as text.
} warehouse_client;

// A variable that the script may use.
typedef struct {
    const char *name;  // With its @.
    const char *type;  // T-SQL's.
    const char *value; // As text that converts to the type, or hexadecimal digits; NULL for null.
    bool is_output;
    json_object *result; // Set for an output. The caller owns it.
} warehouse_parameter;

typedef struct {
    const char *text; // Batches, between GO lines.
    const char *file; // For errors; may be NULL.
    size_t parameter_count;
    warehouse_parameter *parameters;
} warehouse_script;

MUST_USE weft_status warehouse_run(warehouse_session *session, const warehouse_script *script,
                                   const warehouse_client *client, weft_error *err);
// Runs the script and gives its first result, or NULL. Close the reader before any other call.
MUST_USE weft_status warehouse_query(warehouse_session *session, const warehouse_script *script,
                                     bool for_display, row_reader **out, weft_error *err);

// INSERT BULK: a writer that inserts `columns` into the table with this T-SQL name when it is
// finished. It changes each column to the type in which it wants the values, and borrows them.
MUST_USE weft_status warehouse_open_loader(warehouse_session *session, const char *table,
                                           data_field *columns, row_writer **out, weft_error *err);
// Makes the URLs below `url` mean `store`, which it borrows, until it is called with NULL.
void warehouse_lend_store(warehouse_session *session, const char *url, storage *store);
// Adds a key, with a count of rows, to the open transaction. If an earlier one committed that key,
// it sets *was_committed, and *rows to that one's count.
MUST_USE weft_status warehouse_claim_key(warehouse_session *session, const char *key, int64_t *rows,
                                         bool *was_committed, weft_error *err);

// For `check`: each reports what does not parse, and what weft lacks, with no database at hand.
typedef void (*warehouse_finding_handler)(void *data, const weft_error *problem);
void warehouse_inspect(const warehouse_script *script, warehouse_finding_handler report,
                       void *data);
void warehouse_inspect_project(const json_object *binding, warehouse_finding_handler report,
                               void *data);

// Whether weft has a built-in function, aggregate or @@ variable of this name, in capitals.
bool scalar_function_is_known(const char *name);
// Appends a reference of them all, in Markdown.
void scalar_write_reference(GString *out);
