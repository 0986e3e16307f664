// Inside the module: one change to the rows of one table.
#pragma once
#include "warehouse/modify/modify.h"

#include <string.h>

typedef enum { EVENT_INSERT = 1, EVENT_UPDATE = 2, EVENT_DELETE = 4 } change_event;

// Among a change's images, the old value of column c<id> is c<OLD_IDS + id>.
enum { OLD_IDS = 1000000 };

// What is done to some of the rows: a whole INSERT, UPDATE or DELETE, or one WHEN of a MERGE.
typedef struct {
    change_event event;
    const bound_expression **values; // For each of the table's columns; NULL if it is not set.
} change_clause;

typedef struct row_change row_change;
struct row_change {
    statement_run *run;
    const char *verb; // For messages.
    unsigned events;
    const tsql_output *output;
    binder_scope scope;

    const catalog_object *table; // Or a view that has INSTEAD OF triggers.
    size_t target;               // Which of the scope's sources the statement names.
    const char *row_id;          // SQL; NULL for such a view.
    GPtrArray *dependents;
    bool is_instead; // Triggers act in place of the statement.
    bool *is_set;    // For each column, whether an UPDATE assigns it.
    int *has_blanks; // For each column, whether a value ended in a blank. Atomic.
    bool has_fresh_identity;
    bool is_whole; // It is all of its transaction, and binding it reads no rows.

    size_t clause_count;
    change_clause *clauses;
    const char *chosen; // A query of the rows to change; see change_choose.
    const char *extras; // More items for the images, each after a comma; may be NULL.
    size_t carried;     // How many columns x<n> of the sources `chosen` has.
    // Stands in FROM for a row of each change: the rowid `r`, the clause `k`, and the values.
    const char *images;
    bool keeps_images; // They have every column, and can be read more than once.
    int64_t count;
    tsql_value identity;  // The last that it inserted, if it is not null.
    row_change *cascades; // Linked by `next`.
    row_change *next;
};

// Rows to check. With no `from`, `row` is one row of constants.
typedef struct {
    const char *from;
    bound_source row;
    bool is_whole_table;
} checked_rows;

// values.c

// Runs a statement of DuckDB's. `count` may be NULL.
MUST_USE weft_status modify_execute(statement_run *run, int64_t *count, weft_error *err,
                                    const char *format, ...) G_GNUC_PRINTF(4, 5);
// Runs a change's one statement, and counts. `is_last` if nothing will be checked; see
// store_run_whole.
MUST_USE weft_status change_execute(row_change *change, const char *sql, const char *rows,
                                    bool is_last, weft_error *err);
// For a tsql_visitor: sets the bool at `found` at a subquery or a user's function.
void modify_find_reading(void *found, const tsql_expression *expression);
// The values of a query's first row, in the statement's memory. *out is NULL if it has none.
MUST_USE weft_status modify_read_row(statement_run *run, const bound_query *query, tsql_value **out,
                                     weft_error *err);
// Converts a value for a column, or binds the column's default for NULL.
MUST_USE weft_status change_store(const row_change *change, size_t index,
                                  const bound_expression *value, const bound_expression **out,
                                  weft_error *err);
// The same for an expression, which may be DEFAULT. It also watches for blanks.
MUST_USE weft_status change_bind_value(const row_change *change, const binder_scope *scope,
                                       size_t index, const tsql_expression *syntax,
                                       const bound_expression **out, weft_error *err);
// Makes a column's value set `has_blanks` if it ends in one. `is_cheap` if it may be read twice.
const bound_expression *change_watch(const row_change *change, size_t index,
                                     const bound_expression *value, bool is_cheap);
// Computes a column's value now.
MUST_USE weft_status change_compute(const row_change *change, size_t index,
                                    const bound_expression **value, weft_error *err);
// Tells the catalogue what was seen, and renews `table`.
MUST_USE weft_status change_note_blanks(row_change *change, weft_error *err);
// The identity column's value in the row whose number, from 1, is the SQL `ordinal`.
MUST_USE weft_status change_bind_identity(const row_change *change, const char *ordinal,
                                          const bound_expression **out, weft_error *err);
// Uses up `count` values of the identity.
MUST_USE weft_status change_take_identities(row_change *change, int64_t count, weft_error *err);
// Notes the values that rows were given for the identity column. `from` has them.
MUST_USE weft_status change_pass_identities(row_change *change, const char *from, weft_error *err);

// target.c

row_change change_begin(statement_run *run, const char *verb, unsigned events);
// Takes the turn to write if the statement needs it, and makes its common tables known.
MUST_USE weft_status change_open(row_change *change, weft_error *err);
// Adds the tables of FROM to the scope, with the target if that is not one of them, and gives the
// SQL that follows FROM. A target that is a stored table and has no FROM is `t` there.
MUST_USE weft_status change_bind_target(row_change *change, const char *alias,
                                        const tsql_source *from, const tsql_word *columns,
                                        const char **sql, weft_error *err);
// Makes a stored table the target, as `t`.
MUST_USE weft_status change_set_table(row_change *change, const catalog_object *table,
                                      weft_error *err);
// Which of the table's columns a column of the target is.
MUST_USE weft_status change_column_at(const row_change *change, size_t position, size_t *out,
                                      weft_error *err);
MUST_USE weft_status change_column_named(const row_change *change, const char *name, size_t *out,
                                         weft_error *err);
// What follows a query so as to keep to TOP and SET ROWCOUNT; may be empty.
MUST_USE weft_status change_limit(const row_change *change, const tsql_top *top, const char **out,
                                  weft_error *err);
MUST_USE weft_status change_require(const row_change *change, const catalog_object *object,
                                    const catalog_object *through, weft_error *err);

MUST_USE weft_status change_refuse_missing(const row_change *change, const tsql_name *name,
                                           weft_error *err);

// insert.c. The table's column for each of `count` values.
MUST_USE weft_status insert_map_columns(row_change *change, const tsql_word *names, size_t count,
                                        bool is_values, size_t **out, weft_error *err);

// update.c
// Marks the columns that are set.
MUST_USE weft_status update_mark_columns(row_change *change, const tsql_item *assignments,
                                         weft_error *err);
MUST_USE weft_status update_bind_values(row_change *change, const binder_scope *scope,
                                        const tsql_item *assignments, change_clause *clause,
                                        weft_error *err);
// The names of the columns that are set, followed by `rest`.
const tsql_word *update_column_names(statement_run *run, const tsql_item *assignments,
                                     const tsql_word *rest);

// change.c

change_clause *change_add_clause(row_change *change, change_event event);
// Whether anything must see the rows once they are changed.
bool change_needs_images(const row_change *change);
// Chooses rows from the scope's sources, whose columns then mean those of the chosen rows. `from`
// may end in a WHERE, `clause` is SQL for a row's clause or null, and `limit` is from change_limit.
void change_choose(row_change *change, const char *from, const char *clause, bool may_repeat,
                   const char *limit);
// Works out the images from the chosen rows and the clauses' values.
MUST_USE weft_status change_make_images(row_change *change, weft_error *err);
// Stores a query's rows as the images, and counts them.
MUST_USE weft_status change_keep_images(row_change *change, const char *sql, weft_error *err);
// SQL for the images of some events, in brackets.
const char *change_images_of(const row_change *change, unsigned events);
// The new or the old values among images that are called `alias`.
MUST_USE weft_status change_bind_image(const row_change *change, bool is_old, const char *alias,
                                       bound_source *out, weft_error *err);
// Such as "c1, c2".
const char *change_stored_columns(statement_run *run, const catalog_object *table);
// Writes the images to the table, and cascades.
MUST_USE weft_status change_apply(row_change *change, weft_error *err);

// checks.c

// Whether the change could break a constraint of its own table.
bool check_is_needed(const row_change *change);
MUST_USE weft_status check_rows(const row_change *change, const checked_rows *rows,
                                weft_error *err);
// The same for images, with the keys that refer to the table, and for all cascades.
MUST_USE weft_status check_images(const row_change *change, weft_error *err);
// Leaves out the images whose keys IGNORE_DUP_KEY refuses.
MUST_USE weft_status check_drop_duplicates(row_change *change, weft_error *err);
// The events of the change that a foreign key of another table must follow.
unsigned check_events_for(const row_change *change, const catalog_constraint *foreign);
// SQL that is true where a row of the child refers to a row of the parent.
MUST_USE weft_status check_bind_link(statement_run *run, const catalog_constraint *foreign,
                                     const bound_source *child, const bound_source *parent,
                                     const char **out, weft_error *err);

// effects.c

bool trigger_is_due(const row_change *change, const catalog_object *object, unsigned events,
                    bool is_instead);
// Applies the images and does all that follows from that.
MUST_USE weft_status change_finish(row_change *change, weft_error *err);
// The last step of every statement.
MUST_USE weft_status change_close(row_change *change, weft_error *err);
