// T-SQL's types, and how DuckDB holds their values.
#pragma once
#include "base/batch.h"

// In rising order of precedence.
typedef enum {
    TSQL_TYPE_NULL, // The bare word, which takes any type; an int if none is asked for.
    TSQL_TYPE_BINARY,
    TSQL_TYPE_VARBINARY,
    TSQL_TYPE_CHAR, // Held without its padding.
    TSQL_TYPE_VARCHAR,
    TSQL_TYPE_NCHAR,
    TSQL_TYPE_NVARCHAR,
    TSQL_TYPE_GUID, // Text in capitals.
    TSQL_TYPE_BIT,  // BOOLEAN, like a condition.
    TSQL_TYPE_TINYINT,
    TSQL_TYPE_SMALLINT,
    TSQL_TYPE_INT,
    TSQL_TYPE_BIGINT,
    TSQL_TYPE_SMALLMONEY, // This and the next are decimals of scale 4.
    TSQL_TYPE_MONEY,
    TSQL_TYPE_DECIMAL,
    TSQL_TYPE_REAL,
    TSQL_TYPE_FLOAT,
    // No timestamp of DuckDB's has both seven digits and the year 9999, so times are BIGINT ticks,
    // as in base/datetime.h.
    TSQL_TYPE_TIME,
    TSQL_TYPE_DATE, // DATE.
    TSQL_TYPE_SMALLDATETIME,
    TSQL_TYPE_DATETIME,
    TSQL_TYPE_DATETIME2,
    TSQL_TYPE_DATETIMEOFFSET, // DECIMAL(38, 0): UTC ticks * 10,000 + 5,000 + the offset's minutes.
    TSQL_TYPE_XML,            // Text.
} tsql_type_kind;

typedef struct {
    bool ignores_case, ignores_accents;
    bool is_binary;   // Sorts by code point.
    bool is_utf8;     // A varchar holds any character, and counts bytes.
    uint8_t strength; // 0 for a literal or a variable, 1 for a column, 2 for COLLATE.
    const char *name; // Interned.
} tsql_collation;

typedef struct {
    tsql_type_kind kind;
    int size;  // A length, or TSQL_MAX_SIZE; or a decimal's precision.
    int scale; // A decimal's or a time's.
    tsql_collation collation;
} tsql_type;

// One value, held as a column of tsql_type_field holds it. It does not own its bytes.
typedef struct {
    tsql_type type;
    bool is_null;
    union {
        int64_t integer; // Bits, dates and ticks too.
        double real;
        decimal_digits digits;
        byte_span bytes;
    };
} tsql_value;

// How DuckDB holds the type. It lasts as long as the process.
const data_field *tsql_type_field(tsql_type type);
// The type that holds values of another store, such as a Delta table.
tsql_type tsql_type_for_field(const data_field *field, tsql_collation collation);
// What sys.columns says of a type.
typedef struct {
    const char *name;
    int id, bytes, precision, scale;
} tsql_type_facts;
tsql_type_facts tsql_type_describe(tsql_type type);
// Such as "decimal(10,2)". The caller frees it.
char *tsql_type_text(tsql_type type);
// A built-in type by its name and sizes. A text without a length gets `default_length`.
MUST_USE weft_status tsql_type_find(const char *name, int size, int scale, int default_length,
                                    tsql_collation collation, tsql_type *out, weft_error *err);
MUST_USE weft_status tsql_collation_find(const char *name, tsql_collation *out, weft_error *err);

// The value borrows the column's bytes; appending copies them.
tsql_value tsql_value_at(const column_vector *column, size_t row, tsql_type type);
void tsql_value_append(column_vector *column, tsql_value value, arena *memory);
tsql_value tsql_integer(int64_t number); // An int, or a bigint if it needs one.
tsql_value tsql_text(const char *text);  // An nvarchar(max) that borrows it; null for NULL.
bool tsql_value_has_bytes(tsql_value value);
