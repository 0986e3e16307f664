// M's standard library. A function or a constant is one row of a table, which also feeds `check`
// and the reference.
#pragma once
#include "m/session.h"

typedef struct {
    m_session *m;
    const m_value *arguments; // Forced, of the declared types, and null where left out.
    int variant;              // The row's.
    const m_builtin *builtin;
} m_call;

struct m_builtin {
    const char *name;
    // As the reference writes it: "(text as nullable text, optional n as nullable number) as text".
    // The arguments are checked against it. NULL for a constant.
    const char *signature;
    // A function has one of these two. A constant with neither is the number `variant`.
    m_value (*evaluate)(const m_call *call);
    const char *definition; // M source: the constant, or the function's body over its parameters.
    int variant;            // Lets rows share one `evaluate`.
    bool keeps_null;        // A null first argument gives null, without a call.
};

enum { M_MISSING_ERROR, M_MISSING_IGNORE, M_MISSING_USE_NULL };
enum { M_OCCURRENCE_FIRST, M_OCCURRENCE_LAST, M_OCCURRENCE_ALL };
enum { M_ASCENDING, M_DESCENDING };
enum { M_PRECISION_DOUBLE, M_PRECISION_DECIMAL };
enum { M_QUOTE_NONE, M_QUOTE_CSV };
enum { M_EXTRA_LIST, M_EXTRA_ERROR, M_EXTRA_IGNORE };

// Each area lists its tables, ending in NULL; each table ends in a row with no name.
extern const m_builtin *const m_core_tables[];
extern const m_builtin *const m_text_tables[];
extern const m_builtin *const m_number_tables[];
extern const m_builtin *const m_date_tables[];
extern const m_builtin *const m_list_tables[];
extern const m_builtin *const m_table_tables[];
extern const m_builtin *const m_source_tables[];
extern const m_builtin *const m_dataflow_tables[];

// Every row, in the order of the tables.
const m_builtin *const *m_library_rows(size_t *count);
bool m_library_has(const char *name);
// A function or constant by name, or M_ABSENT.
m_value m_library(m_session *m, const char *name);
#define M_CALL(m, name, ...) M_INVOKE((m), m_library((m), (name)), __VA_ARGS__)

// What stands for a name that the library lacks, such as a vendor's connector; or M_ABSENT.
m_value m_library_fallback(m_session *m, const char *name);
// Sets *out and gives true if the engine reads the table; false if the interpreter must.
m_value m_fold_open(m_session *m, m_table *table, m_rows **out);
// Whether the engine can compute a function, such as List.Sum, over a table or one of its columns.
bool m_fold_knows(const m_builtin *builtin);
// Calls such a function. M_ABSENT if the interpreter must.
m_value m_fold_call(m_session *m, const m_builtin *builtin, const m_value *arguments, size_t count);
