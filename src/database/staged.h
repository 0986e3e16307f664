// Loads and exports that go through files: what staged*.c share.
#pragma once
#include "database/sink.h"

typedef enum { LOAD_PLAIN, LOAD_BULK, LOAD_COPY, LOAD_POLYBASE } load_method;

// What the settings ask for; LOAD_PLAIN if they name no method.
load_method load_method_of(const json_object *settings);
// The same, or LOAD_BULK, with a warning, if this connection cannot read files in `store`.
load_method load_method_for(database *connection, const json_object *settings,
                            const storage *store);

// staged_area.c

// One load's name for all that it makes, and its journal of what must not outlive it.
typedef struct {
    database *connection;
    char *name; // Such as "weft_0123456789abcdef".
    char *journal_path;
    int journal;          // Locked while the load lives.
    database_files files; // Where its own files go, if it has any.
    char *root_url, *folder;
    json_object *binding;
    GPtrArray *drops; // The statements that remove its objects, in the order to run them.
    database *side;   // For a real server, the connection that makes and drops the objects.
} load_area;

// First clears what dead loads have left.
load_area *load_area_new(database *connection);
// Removes its objects and files. What cannot be removed stays in the journal for the next load.
void load_area_close(load_area *area);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(load_area, load_area_close)
// Sets `files` to a new folder in the place that a `stagingSettings` names, or in the data folder.
MUST_USE weft_status load_area_find_folder(load_area *area, const json_object *staging,
                                           weft_error *err);
// Before the first file is written.
MUST_USE weft_status load_area_note_folder(load_area *area, const json_object *staging,
                                           weft_error *err);
// Runs a statement that makes or fills one of the load's own objects. `drop` removes the object,
// and may be NULL. *rows, if it is asked for, is how many the statement changed.
MUST_USE weft_status load_area_run(load_area *area, const char *sql, const char *drop,
                                   int64_t *rows, weft_error *err);
// Removes the objects now.
MUST_USE weft_status load_area_drop(load_area *area, weft_error *err);

// staged_sql.c

// A column that a load fills.
typedef struct {
    const char *name;
    char *type; // T-SQL's, with any collation.
    int field;  // From 1.
    bool is_identity;
} loaded_column;

// COPY INTO `target`. The caller frees it.
MUST_USE weft_status load_copy_statement(const database *connection, const char *target,
                                         const GArray *columns, const database_files *files,
                                         const json_object *settings, bool keeps_identity,
                                         char **out, weft_error *err);
// Makes a credential, a data source and a file format for the files, and gives the options with
// which an external table names them. The caller frees those.
MUST_USE weft_status load_external_objects(load_area *area, const database_files *files,
                                           const json_object *settings, char **options,
                                           weft_error *err);
// The quoted name of one of a load's tables, in `schema` unless that is NULL. The caller frees it.
char *load_table_name(const load_area *area, const char *schema, const char *suffix);
// The statement that drops such a table if it is there. The caller frees it.
char *load_drop_table(const char *name, bool is_external);
// Where a sink's interim table lies; may be NULL. The caller frees it.
char *load_interim_schema(const json_object *table, const json_object *settings);
bool load_uses_interim(const json_object *settings, write_kind kind);
// Whether the warehouse, not weft, must convert text, as it has to count what does not fit.
bool load_stages_text(const json_object *settings);

// staged_load.c

// The table's columns, which any permission on it lets a user see, as rows of sys.columns.
MUST_USE weft_status load_describe(database *connection, const char *table, json_object **out,
                                   weft_error *err);
// The row of this column, or NULL.
const json_object *load_find_column(const json_object *described, const char *name);
MUST_USE weft_status load_run(load_area *area, const json_object *table,
                              const json_object *settings, const data_field *columns,
                              const database_files *files, int64_t *rows, weft_error *err);

// staged_sink.c

// Makes the files of a staging area text, by these settings, which it fills and borrows.
void load_use_text(database_files *files, json_object *format_settings);

// staged_source.c

// Leaves *out NULL if the source is to be read over the connection after all.
MUST_USE weft_status staged_open_reader(database *connection, const char *query,
                                        const json_object *settings, row_reader **out,
                                        weft_error *err);
MUST_USE weft_status staged_export(load_area *area, const char *query, const json_object *settings,
                                   weft_error *err);
