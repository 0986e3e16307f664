// SQL as text: tokens, quoting, and what differs between dialects.
#pragma once
#include "base/json.h"
#include "base/schema.h"

typedef enum { SQL_POSTGRES, SQL_SERVER, SQL_DUCKDB, SQL_OTHER } sql_family;

// In statements, {table} and {stage} are quoted names, {columns} is a list of them, and
// {text} is the table or schema in question as a string. NULL where the dialect has no such thing.
typedef struct {
    sql_family family;
    const char *name_quotes; // Opening, then closing.
    const char *text_prefix;
    const char *types[TYPE_MAP + 1];
    const char *table_exists; // Gives a row if so. Without it, a failed SELECT tells.
    const char *schema_exists;
    const char *lock;        // Queues other loads of the table until the transaction ends.
    const char *primary_key; // Gives a row for each column, with its `name`.
    const char *stage_name;  // Of a temporary table.
    const char *create_temporary_stage;
    const char *create_stage;
    const char *number_stage;   // Adds the column weft_row, which counts rows as they arrive.
    const char *allow_identity; // Lets the columns in {detail} fill an identity column.
    const char *analyze_stage;
    const char *insert_clause;
    const char *set_isolation; // The level follows it.
} sql_dialect;

extern const sql_dialect sql_postgres, sql_server, sql_duckdb, sql_other;

void sql_write_name(const sql_dialect *dialect, GString *sql, const char *name);
// Each of `names`, with points between them.
void sql_write_path(const sql_dialect *dialect, GString *sql, char *const *names);
void sql_write_text(const sql_dialect *dialect, GString *sql, const char *text);
void sql_write_type(const sql_dialect *dialect, GString *sql, const data_field *field);
// The caller frees what these three give.
char *sql_quote_name(const sql_dialect *dialect, const char *name);
char *sql_quote_text(const sql_dialect *dialect, const char *text);
// The names of a schema's columns, quoted and separated by commas.
char *sql_column_list(const sql_dialect *dialect, const data_field *schema);

// Replaces each {name} of `pattern`. The arguments are names and values in turn, then NULL.
char *sql_fill(const char *pattern, ...) G_GNUC_NULL_TERMINATED;

// The parts of a name such as [dbo].[My table] or sales."Q1.2024", without their quotes.
GStrv sql_split_name(const char *text);
// The parts of the name of a dataset's table. Empty if it names none.
GStrv sql_table_path(const json_object *table);

typedef enum {
    SQL_END,
    SQL_SPACE, // Comments too.
    SQL_WORD,  // Numbers too, and words that begin with @, $ or ?.
    SQL_QUOTED_NAME,
    SQL_STRING,
    SQL_SYMBOL,
} sql_token_kind;

typedef struct {
    sql_token_kind kind;
    const char *start;
    size_t length;
} sql_token;

// Reads the token at *cursor and moves past it.
sql_token sql_next_token(const sql_dialect *dialect, const char **cursor);
// The same, after any space.
sql_token sql_next_solid_token(const sql_dialect *dialect, const char **cursor);
// Whether a word or symbol is `text`, in any case.
bool sql_token_is(sql_token token, const char *text);
// A word as it stands, or what lies between a token's quotes. The caller frees it.
char *sql_token_text(sql_token token);
// The statements of a script, without their semicolons and with no empty one.
GStrv sql_split_statements(const sql_dialect *dialect, const char *script);
