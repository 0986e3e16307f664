// M's data sources, for the rest of m/: rows by column as M values and back, the scan that a source
// table is, and the place that a destination query names.
#pragma once
#include "base/rows.h"
#include "m/library.h"
#include "plan/plan.h"

// Columns.

// Both kinds of timestamp are datetime; a struct is a record, and a map a table of key and value.
m_value m_type_of_field(const data_field *field);
const m_type *m_type_of_schema(const data_field *schema);
// The column that holds an M type: long, double, decimal(19,4) for Currency, timestamp for datetime
// and datetimezone... NULL for any, duration, and the types that are not scalar. The caller frees
// it.
data_field *m_field_of_type(const char *name, const m_type *type);

// Raw: a date outside M's calendar is an error in its cell.
m_value m_column_cell(const column_vector *column, size_t row);
// Forces a value and appends it to a column that is not nested. Gives null, or an error if the
// value is one, is of another kind, or is a number that the column cannot hold.
m_value m_column_append(m_session *m, column_vector *column, m_value raw, arena *memory);

// The rows of a reader, which it takes over, with the columns of `type` by position. Where that has
// a datetimezone for a timestamp, so do the cells, in UTC.
m_rows *m_rows_of_reader(m_session *m, const m_type *type, row_reader *reader);

// Source tables.

// Holds no M value, so any thread may read it. It lasts as long as the session.
typedef struct {
    plan_scan scan;
    const data_field *schema; // The scan's columns, which are the table's, in the same order.
    int64_t rows;             // An estimate, or 0 if there is none.
    bool counts_exactly;      // `rows` is no estimate.
} m_source;

// What a table is, if it is a lakehouse's or a database's table, a native query, or
// Parquet.Document or Csv.Document of a file that is still unread; else NULL. A database's
// timestamp with a zone is TYPE_TIMESTAMP in `schema`, and datetimezone in the table's type.
const m_source *m_source_of(const m_table *table);
// For Table.PromoteHeaders of such a Csv.Document: the same without its first row, and with these
// names. NULL for any other table.
const m_source *m_source_below_header(m_session *m, const m_table *table, const m_names *names);

// Destinations.

// Lasts as long as the session.
typedef struct {
    // PLAN_TABLE, with `text` its lakehouse; PLAN_DATABASE; or PLAN_FILES with no format yet.
    plan_end end;
    const char *name; // For a person: Lakehouse.table, or a file's address.
    bool exists;
    bool is_warehouse;
} m_destination;

// Forces a destination query that nothing has forced yet. If it navigates only as far as a
// lakehouse, a database or a schema, the place is the table `table_name` there, which may be NULL.
m_value m_destination_of(m_session *m, m_value raw_query, const char *table_name,
                         m_destination *out);

// Whether m_library_fallback answers for a name, with a function that works once it is bound. For
// `check`; *binding_type is then "tables".
bool m_source_is_bindable(const char *name, const char **binding_type);

// A line that weft.json lacks.
typedef struct {
    const char *key;      // NULL if it lacks none. In collected memory.
    const char *stand_in; // The type of connection that suits; NULL for a key of `urls`.
} m_source_need;

// What a call with these forced arguments, which are null where they are not known, would fail for
// as unbound. It sends and reads nothing.
m_value m_source_needs(m_session *m, const char *function, const m_value *arguments, size_t count,
                       m_source_need *out);
