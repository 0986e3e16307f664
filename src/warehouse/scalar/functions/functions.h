// The built-in functions. One row of a table declares, checks, computes and documents each.
#pragma once
#include "warehouse/scalar/scalar.h"

enum { DATABASE_ID = 5 }; // That of the first database of a server, after its own four.

typedef struct builtin builtin;

// A call whose arguments have been converted as its parameters say.
typedef struct {
    const binder_scope *scope;
    statement_run *run;
    const tsql_expression *syntax;
    term **arguments;
    scalar_term shape; // The term that will be made,
    term *result;      // unless this is set.
    weft_error *err;
} function_call;

struct builtin {
    const char *name;
    // Each is a type, or else: `any`; `text`, which becomes nvarchar if another does; `string`,
    // which is text or binary; `number`; `moment`, any date or time; `datepart`; or `word`, which
    // is not bound. One that ends in ? may be left out, and one that ends in ... repeats.
    const char *parameters;
    // A type, or else: `same`, the first argument's; `text`, the same but varying; `long text`,
    // that at its longest; or `varies`, for `bind` to set.
    const char *result;
    row_function *compute;
    const char *doc;
    const char *sql;
    int64_t option;
    weft_status (*bind)(function_call *call);
    bool takes_nulls, is_volatile, is_serial;
    union { // For `compute`, whose `data` is this row.
        double (*real_function)(double);
        const char *order;
    };
};

// Each ends with a row that has no name.
extern const builtin text_builtins[], format_builtins[], math_builtins[], date_part_builtins[],
    clock_builtins[], logic_builtins[], json_builtins[], hash_builtins[], catalog_builtins[],
    session_builtins[];

// registry.c
MUST_USE weft_status check_argument_count(const char *name, const char *parameters, size_t count,
                                          weft_error *err);
weft_status fail_argument(tsql_type type, size_t number, const char *function, weft_error *err);
// Converts a call's argument implicitly.
MUST_USE weft_status convert_argument(function_call *call, size_t index, tsql_type type);
// An argument as an integer, or `fallback` if it was left out.
int64_t call_integer(const row_call *call, size_t index, int64_t fallback);

// catalog.c. A name of up to four parts, any of which may be quoted.
bool split_name(byte_span text, arena *memory, tsql_name *out);

// date_parts.c
MUST_USE weft_status bind_date_part(const function_call *call, const tsql_expression *word,
                                    term **out);

// json.c. The value at `index`, or the key there and its value, as they stand inside the array or
// the object that the call builds; null if they are left out.
MUST_USE weft_status term_json_entry(statement_run *run, const tsql_expression *syntax,
                                     term **arguments, size_t index, term **out, weft_error *err);

// aggregate.c
bool aggregate_is_known(const char *name);
void aggregate_write_reference(GString *out);
