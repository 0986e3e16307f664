// M's values, and what the evaluator and the library do with them.
//
// Memory is collected (see README.md): take it from m_allocate and never free it. The collector
// sees the stack and its own memory only, so never keep a value in a GLib container.
//
// An error is a value of kind M_ERROR: return it, with M_LET or M_CHECK. Lists, records and rows
// hold *raw* values, which may be errors or thunks. Move those about freely, and m_force one only
// when it is needed: M evaluates nothing that is not read.
#pragma once
#include "base/batch.h"
#include "base/datetime.h"
#include "base/task.h"

typedef struct m_session m_session;
typedef struct m_list m_list;
typedef struct m_record m_record;
typedef struct m_table m_table;
typedef struct m_function m_function;
typedef struct m_type m_type;
typedef struct m_binary m_binary;
typedef struct m_error m_error;
typedef struct m_thunk m_thunk;
typedef struct m_node m_node;
typedef struct m_builtin m_builtin;

typedef enum {
    M_NULL,
    M_LOGICAL,
    M_NUMBER,
    M_TIME,
    M_DATE,
    M_DATETIME,
    M_DATETIMEZONE,
    M_DURATION,
    M_TEXT,
    M_BINARY,
    M_LIST,
    M_RECORD,
    M_TABLE,
    M_FUNCTION,
    M_TYPE,
    // Only types have these.
    M_ANY,
    M_ANY_NON_NULL,
    M_NONE,
    M_ACTION,
    // No program sees these.
    M_ERROR,
    M_THUNK,
    M_ABSENT, // Past the end of a list or a table, or a field that is not there.
} m_kind;

// UTF-8, ending in NUL. Half of a surrogate pair is encoded as if it were a character.
typedef struct {
    size_t length; // In bytes. M counts UTF-16 units, which is the same if `is_ascii`.
    bool is_ascii;
    char bytes[];
} m_text;

// A number keeps its digits until it is operated on.
typedef enum { M_DOUBLE, M_INT64, M_DECIMAL } m_number_form;
typedef struct {
    decimal_digits digits;
    int scale;
} m_decimal;

// Zeroed, it is null.
typedef struct {
    uint8_t kind;           // An m_kind.
    uint8_t form;           // An m_number_form.
    int16_t offset_minutes; // Of a datetimezone.
    uint32_t metadata;      // See m_metadata; 0 for none.
    union {
        bool logical;
        double real; // Read any number with m_real.
        int64_t integer;
        const m_decimal *decimal;
        int64_t ticks; // 100 ns: of a duration, since midnight, or on the wall clock since year 1.
        const m_text *text;
        m_binary *binary;
        m_list *list;
        m_record *record;
        m_table *table;
        const m_function *function;
        const m_type *type;
        m_error *error;
        m_thunk *thunk;
    };
} m_value;

#define M_NULL_VALUE ((m_value){0})
#define M_ABSENT_VALUE ((m_value){.kind = M_ABSENT})

// Declares `name`, and returns from the function if it is an error.
#define M_LET(name, expression)                                                                    \
    m_value name = (expression);                                                                   \
    if (G_UNLIKELY((name).kind == M_ERROR)) {                                                      \
        return name;                                                                               \
    }
#define M_CHECK(expression)                                                                        \
    do {                                                                                           \
        M_LET(checked_value, expression)                                                           \
    } while (0)
// Calls a function of the rest of weft, whose last argument is `&failure`.
#define M_TRY(call)                                                                                \
    do {                                                                                           \
        weft_error failure = {0};                                                                  \
        if ((call) != WEFT_OK) {                                                                   \
            return m_fail_from(&failure);                                                          \
        }                                                                                          \
    } while (0)

// Memory.

void *m_allocate(size_t size);       // Zeroed.
void *m_allocate_bytes(size_t size); // Not zeroed, and not searched for pointers.
#define M_NEW(type, count) ((type *)m_allocate(sizeof(type) * (count)))
void *m_duplicate(const void *bytes, size_t size);
// A collected copy of a struct: M_COPY(state, .count = 3).
#define M_COPY(type, ...) ((type *)m_duplicate(&(type){__VA_ARGS__}, sizeof(type)))

// Starts zeroed.
typedef struct {
    m_value *items;
    size_t count;
    size_t capacity;
} m_vector;
void m_vector_add(m_vector *vector, m_value value);

// Scalars.

static inline m_value m_logical(bool logical) {
    return (m_value){.kind = M_LOGICAL, .integer = logical};
}
static inline m_value m_number(double real) {
    return (m_value){.kind = M_NUMBER, .real = real};
}
// A time, a date, a datetime or a duration. The caller has checked the range.
static inline m_value m_ticks(m_kind kind, int64_t ticks) {
    return (m_value){.kind = kind, .ticks = ticks};
}
m_value m_integer(int64_t integer);
m_value m_decimal_number(decimal_digits digits, int scale);
double m_exact_real(m_value number);
static inline double m_real(m_value number) {
    return G_LIKELY(number.form == M_DOUBLE) ? number.real : m_exact_real(number);
}
// Reads a literal such as 12, 1.5e3 or 0xFF, keeping digits that a double would lose.
m_value m_number_literal(const char *digits);
// Sets *out, or fails unless the value is a whole number from `least` to `most`.
m_value m_whole(m_value value, int64_t least, int64_t most, int64_t *out);
// A datetimezone's ticks in UTC; any other's as they are.
int64_t m_instant(m_value value);
// Moves a date, time, datetime or datetimezone, or fails if it would leave the calendar.
m_value m_add_ticks(m_value value, int64_t ticks);

m_value m_text_of(const char *bytes, size_t length);
m_value m_string(const char *text);
m_value m_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);
m_value m_text_join(const m_text *left, const m_text *right);
bool m_text_equal(const m_text *left, const m_text *right);
// In the order of UTF-16 units, as M compares.
int m_text_compare(const m_text *left, const m_text *right);
// UTF-16 units, in collected memory and ending in 0; and back.
const uint16_t *m_text_units(const m_text *text, size_t *count);
m_value m_text_from_units(const uint16_t *units, size_t count);

// Bytes in memory, or a file that is not read until they are needed.
struct m_binary {
    const uint8_t *bytes; // NULL until loaded.
    size_t length;
    m_value (*load)(m_session *m, m_binary *binary); // Sets the two above.
    const void *file;                                // Where it lies, for sources; or NULL.
};
m_value m_binary_of(const void *bytes, size_t length); // Copies them.
// The same value with its bytes loaded, or an error.
m_value m_binary_load(m_session *m, m_value binary);

// Errors.

struct m_error {
    m_value record; // Reason, Message, Detail, and what else `error` was given.
    // WEFT_OK for an error that `try` catches. What weft cannot or may not do is never caught:
    // a handler written for the service's errors would hide it.
    weft_status fatal;
    const char *hint;    // May be NULL.
    const char *context; // Such as its row; may be NULL.
    const m_node *place; // Where it was raised; set by the evaluator.
};
// An Expression.Error.
m_value m_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);
// `reason` is such as "DataFormat.Error"; `detail` is raw, and often the value at fault.
m_value m_fail_with(const char *reason, m_value detail, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
m_value m_fail_fatally(weft_status status, const char *format, ...) G_GNUC_PRINTF(2, 3);
// "We cannot convert the value 1 to type Text."
m_value m_fail_conversion(m_value value, m_kind wanted);
// Takes over one of weft's own errors.
m_value m_fail_from(weft_error *err);
// A record as a handler sees it: with each field of an error, and no other.
m_value m_error_record(m_value given);
// What `error` raises for a text or a record.
m_value m_raise(m_session *m, m_value given);
// Gives an error that has no place yet this one, which may be NULL. Returns `value`, error or not.
static inline m_value m_placed(m_value value, const m_node *place) {
    if (G_UNLIKELY(value.kind == M_ERROR) && !value.error->place) {
        value.error->place = place;
    }
    return value;
}
// Describes an error for a person, with its query, step, line and column.
weft_status m_report(m_session *m, m_value error, weft_error *err);
static inline bool m_is_fatal(m_value value) {
    return value.kind == M_ERROR && value.error->fatal != WEFT_OK;
}

// Laziness.

typedef m_value (*m_delayed)(m_session *m, m_value first, m_value second);
// A raw value that is `compute(m, first, second)`, once and when it is needed.
m_value m_delay(m_delayed compute, m_value first, m_value second);
// A raw value that is `function(argument)`. The argument may be raw.
m_value m_delay_call(m_value function, m_value argument);
// Carries collected memory through m_delay, as the member `thunk`. It is not an M value.
static inline m_value m_pointer(const void *pointer) {
    return (m_value){.kind = M_ABSENT, .thunk = (m_thunk *)pointer};
}
m_value m_force_thunk(m_session *m, m_thunk *thunk);
static inline m_value m_force(m_session *m, m_value raw) {
    return raw.kind == M_THUNK ? m_force_thunk(m, raw.thunk) : raw;
}
// Forces a value, and fails unless it is of `kind`.
m_value m_expect(m_session *m, m_value raw, m_kind kind);

// The names of a record's fields or a table's columns. Many records share one.

typedef struct {
    size_t count;
    const m_text **texts;
    uint32_t *slots; // A hash table, made when many names are first searched.
} m_names;
// From text values. *duplicate, if not NULL, is set to a name that occurs twice, or to NULL.
const m_names *m_names_of(const m_value *texts, size_t count, const m_text **duplicate);
// From C strings, ending in NULL. M_NAMES("Name", "Data") is the same.
const m_names *m_names_from(const char *const *names);
#define M_NAMES(...) m_names_from((const char *[]){__VA_ARGS__, NULL})
// The index, or -1.
int m_names_find(const m_names *names, const m_text *name);
bool m_names_equal(const m_names *left, const m_names *right);
static inline m_value m_name(const m_names *names, size_t index) {
    return (m_value){.kind = M_TEXT, .text = names->texts[index]};
}

// Records.

struct m_record {
    const m_names *names;
    m_value *values;    // Raw.
    const m_type *type; // NULL unless one was ascribed.
};
m_value m_record_of(const m_names *names, m_value *values); // Keeps the collected `values`.
// M_RECORD_OF(M_NAMES("a", "b"), first, second)
#define M_RECORD_OF(names, ...)                                                                    \
    m_record_of((names), m_duplicate((m_value[]){__VA_ARGS__}, sizeof((m_value[]){__VA_ARGS__})))
// A field, forced; null if `record` is null or lacks it. For options.
m_value m_option(m_session *m, m_value record, const char *name);
// Fails if an options record has a field that is not among `known`, which ends in NULL.
m_value m_check_options(m_value record, const char *const *known);
// A field, forced; or M's error for one that is missing.
m_value m_field(m_session *m, m_value record, const m_text *name);
m_value m_record_merge(const m_record *left, const m_record *right);
m_value m_metadata(const m_session *m, m_value value); // A record, perhaps empty.
m_value m_with_metadata(m_session *m, m_value value, m_value record);
// A type that the value cannot hold itself: a scalar's, or one that has metadata. Else null.
m_value m_ascribed_type(const m_session *m, m_value value);
m_value m_with_ascribed_type(m_session *m, m_value value, m_value type);

// Lists: held in memory, computed by index, or generated in order.

// Each gives a raw item. A generator gives M_ABSENT at its end. An M_ERROR from either fails the
// whole list; m_hold makes one an item.
typedef m_value (*m_item_function)(m_session *m, void *state, size_t index);
typedef m_value (*m_generator)(m_session *m, void *state);

struct m_list {
    m_vector items; // Those known so far.
    m_generator next;
    m_item_function item;
    size_t computed_count;
    void *state;
    m_value failure;
    const m_type *type; // NULL unless one was ascribed.
    m_table *table;     // With `column`, if the list is a table's column; else NULL.
    size_t column;
    struct m_list_lookup *lookup; // What searches have learnt of its items; may be NULL.
};

enum { M_LONGEST_LIST = 50000000 }; // Of items that must be held at once.

m_value m_list_of(m_vector items);
#define M_LIST_OF(...)                                                                             \
    m_list_of((m_vector){m_duplicate((m_value[]){__VA_ARGS__}, sizeof((m_value[]){__VA_ARGS__})),  \
                         sizeof((m_value[]){__VA_ARGS__}) / sizeof(m_value)})
m_value m_list_computed(size_t count, m_item_function item, void *state); // Items are not kept.
m_value m_list_generated(m_generator next, void *state);
// The lists in a raw list of lists, one after another, lazily.
m_value m_list_combine(m_list *lists);
// A raw value that is never M_ERROR itself: an error is wrapped in a thunk.
m_value m_hold(m_value raw);
// A raw item, which is never M_ERROR; M_ABSENT past the end; M_ERROR if the list itself fails.
m_value m_list_raw(m_session *m, m_list *list, size_t index);
static inline m_value m_list_item(m_session *m, m_list *list, size_t index) {
    return m_force(m, m_list_raw(m, list, index));
}
// Each gives null, or an error.
m_value m_list_count(m_session *m, m_list *list, size_t *count);
m_value m_list_items(m_session *m, m_list *list, m_vector *raw); // Do not change them.
m_value m_list_values(m_session *m, m_list *list, m_vector *forced);

// Loops over a list, returning from the function on an error. Also declares `item_index`.
#define M_EACH_BY(fetch, item, m, list)                                                            \
    for (size_t item##_index = 0, item##_going = 1; item##_going; item##_index++)                  \
        for (m_value item = (item##_going = 0, fetch((m), (list), item##_index));                  \
             !item##_going && (item).kind != M_ABSENT; item##_going = 1)                           \
            if ((item).kind == M_ERROR) {                                                          \
                return item;                                                                       \
            } else
#define M_EACH(item, m, list) M_EACH_BY(m_list_item, item, m, list)
#define M_EACH_RAW(item, m, list) M_EACH_BY(m_list_raw, item, m, list)

// Types.

typedef struct {
    const m_names *columns;
    bool is_primary;
} m_key;

struct m_type {
    m_kind kind;
    bool nullable;
    const char *claim; // Such as "Int64.Type"; NULL for the plain type.
    m_value facets;    // A record, or null.
    m_value item;      // A list's item type, or a function's result type; null for any.
    // A record's fields, a table's columns or a function's parameters; NULL if any will do.
    const m_names *names;
    const m_value *members; // Their types, as values, since those may carry metadata.
    const bool *optional;   // NULL if none is.
    bool is_open;           // Of a record.
    size_t key_count;       // Of a table.
    const m_key *keys;
    const m_names *partition_key; // NULL if it has none.
};

static inline m_value m_type_value(const m_type *type) {
    return (m_value){.kind = M_TYPE, .type = type};
}
m_value m_primitive_type(m_kind kind, bool nullable);
m_value m_nullable_type(m_value type);
// With NULL for `members`, every column is of type any.
const m_type *m_table_type(const m_names *names, const m_value *members);
m_value m_type_of(m_value value);
// Whether a value is of a type, by its kind alone, as `is` tests.
bool m_conforms(m_value value, const m_type *type);
const char *m_kind_name(m_kind kind);  // "datetimezone"
const char *m_kind_title(m_kind kind); // "DateTimeZone"

// Tables. A table is a recipe: making one reads no row unless its columns depend on them, and it
// may be read any number of times.

typedef struct m_rows m_rows;
// One reading of a table. The first member of its own collected struct.
struct m_rows {
    // A record with the table's own `names`; M_ABSENT at the end; M_ERROR if the table fails.
    m_value (*next)(m_session *m, m_rows *rows);
    m_rows *input;                             // Closed with this one; may be NULL.
    void (*close)(m_session *m, m_rows *rows); // May be NULL.
    const m_node *place;                       // The table's; set by m_table_open.
};

// Sets *out, and gives null or an error.
typedef m_value (*m_opener)(m_session *m, const m_table *table, m_rows **out);

struct m_table {
    const m_type *type;
    const m_names *names; // The type's.
    m_opener open;        // Call it only through m_table_open.
    void *state;
    const m_vector *held; // The rows, if they are in memory; else NULL.
    // Optional: answers table{key} itself, as a navigation table does that need not list its rows.
    // M_ABSENT for no match.
    m_value (*find)(m_session *m, const m_table *table, const m_record *key);
    // The library call that made it, set by the evaluator. This is what folding reads.
    const m_builtin *origin;
    const m_value *arguments;
    struct m_fold_notes *fold_notes; // NULL until folding has looked at it.
    const m_node *place; // Where that call is written, for errors that come only as rows are read.
};

m_value m_table_of(const m_type *type, m_opener open, void *state);
m_value m_table_held(const m_type *type, m_vector rows); // Of records with the type's names.
// Reads by the engine where the table folds, and else by its own `open`.
m_value m_table_open(m_session *m, m_table *table, m_rows **out);
m_value m_rows_next(m_session *m, m_rows *rows);
// Lets go of files early. What is left open is closed with the session.
void m_rows_close(m_session *m, m_rows *rows);
m_value m_table_rows(m_session *m, m_table *table, m_vector *records); // Do not change them.
// The index of a column, or M's error for one that is missing.
m_value m_table_find_column(const m_table *table, const m_text *name, size_t *index);
m_value m_table_column(m_table *table, size_t column); // As a list.
// table{index} or table{[key = value]}; M_ABSENT if there is no such row.
m_value m_table_row(m_session *m, m_table *table, m_value selector);

// Loops over an open reading, returning from the function on an error.
#define M_EACH_ROW(row, m, rows)                                                                   \
    for (m_value row; ((row) = m_rows_next((m), (rows))).kind != M_ABSENT;)                        \
        if ((row).kind == M_ERROR) {                                                               \
            return row;                                                                            \
        } else

// Functions.

typedef struct m_frame m_frame;
struct m_function {
    // `arguments` are forced, of the declared types, and padded with nulls to `most`.
    m_value (*invoke)(m_session *m, const m_function *self, const m_value *arguments);
    size_t fewest;
    size_t most;
    const m_type *type;
    const m_type *checked; // What calls are checked against; ascribing a type leaves it as it is.
    const m_builtin *builtin; // NULL unless it is the library's.
    const m_node *lambda;     // With `frame`, if it is written in M; else NULL.
    m_frame *frame;
    const m_value *captured; // For a function that the library made.
};

// A function of a function type that has `names`. The caller sets `invoke`.
m_function *m_function_new(const m_type *type);
// A function of `count` arguments of any type, such as a splitter. Keeps the collected `captured`.
m_value m_function_of(m_value (*invoke)(m_session *, const m_function *, const m_value *),
                      size_t count, const m_value *captured);
// Forces the arguments, checks them and calls.
m_value m_invoke(m_session *m, m_value function, const m_value *arguments, size_t count);
#define M_INVOKE(m, function, ...)                                                                 \
    m_invoke((m), (function), (m_value[]){__VA_ARGS__},                                            \
             sizeof((m_value[]){__VA_ARGS__}) / sizeof(m_value))

// Operators, on forced values.

typedef enum {
    M_ADD,
    M_SUBTRACT,
    M_MULTIPLY,
    M_DIVIDE,
    M_COMBINE,
    M_EQUAL,
    M_NOT_EQUAL,
    M_LESS,
    M_LESS_OR_EQUAL,
    M_GREATER,
    M_GREATER_OR_EQUAL,
    M_META,
} m_operator;

m_value m_operate(m_session *m, m_operator operation, m_value left, m_value right);
// `=`: a logical, or an error from inside a list, record or table.
m_value m_equals(m_session *m, m_value left, m_value right);
// The same, but NaN equals NaN, and exact numbers go by all their digits: for keys.
m_value m_same(m_session *m, m_value left, m_value right);
// Value.Compare: -1, 0 or 1 in *order, across kinds too, with null least. Gives null or an error.
m_value m_compare(m_session *m, m_value left, m_value right, int *order);

// Numbers the distinct values that it is given, by m_same, in the order seen. Starts zeroed.
typedef struct {
    m_vector keys;
    uint32_t *slots;
    uint64_t *hashes;
    size_t capacity;
} m_index;
// Sets *number, and gives whether the key was there already, or an error. Only the first adds it.
m_value m_index_add(m_session *m, m_index *index, m_value key, size_t *number);
m_value m_index_find(m_session *m, const m_index *index, m_value key, size_t *number);

// Printing.

// A value as M source, which forces all of it. Gives null or an error.
m_value m_write_source(m_session *m, GString *out, m_value raw);
// A name, quoted if it has to be.
void m_write_name(GString *out, const m_text *name);
// As Json.FromValue writes it. With `lenient`, what JSON cannot hold is M source in a string.
m_value m_write_json(m_session *m, GString *out, m_value raw, bool lenient);
// A number's shortest digits, as .NET writes them: 1E+21, 0.1, NaN, Infinity.
void m_write_number(GString *out, m_value number);
// A short form for a message, which forces nothing: "abc", 12, [Record].
const char *m_describe(m_value value);
