// The SQL that weft writes for each kind of server. TYPE_STRUCT stands for every nested type.
#include "database/sql_text.h"

const sql_dialect sql_postgres = {
    .family = SQL_POSTGRES,
    .name_quotes = "\"\"",
    .text_prefix = " E",
    .types =
        {
            [TYPE_BOOLEAN] = "boolean",
            [TYPE_INT8] = "smallint",
            [TYPE_INT16] = "smallint",
            [TYPE_INT32] = "integer",
            [TYPE_INT64] = "bigint",
            [TYPE_FLOAT] = "real",
            [TYPE_DOUBLE] = "double precision",
            [TYPE_DECIMAL] = "numeric",
            [TYPE_STRING] = "text",
            [TYPE_BINARY] = "bytea",
            [TYPE_DATE] = "date",
            [TYPE_TIME] = "time",
            [TYPE_TIMESTAMP] = "timestamptz",
            [TYPE_TIMESTAMP_NTZ] = "timestamp",
            [TYPE_STRUCT] = "jsonb",
        },
    .table_exists = "SELECT 1 FROM pg_class WHERE oid = to_regclass({text})",
    .schema_exists = "SELECT 1 FROM pg_namespace WHERE nspname = {text}",
    .lock = "SELECT pg_advisory_xact_lock(hashtext({text}))",
    .primary_key = "SELECT attname::text AS name FROM pg_index JOIN pg_attribute"
                   " ON attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1])"
                   " WHERE indisprimary AND indrelid = to_regclass({text})",
    .stage_name = "weft_stage",
    .create_temporary_stage = "CREATE TEMP TABLE {stage} AS SELECT {columns} FROM {table} LIMIT 0",
    .create_stage = "CREATE UNLOGGED TABLE {stage} AS SELECT {columns} FROM {table} LIMIT 0",
    .number_stage = "ALTER TABLE {stage} ADD weft_row bigserial",
    .analyze_stage = "ANALYZE {stage}",
    .insert_clause = " OVERRIDING SYSTEM VALUE",
    .set_isolation = "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL ",
};

// The UNION keeps an identity column from being one in the stage too.
#define SQL_SERVER_STAGE                                                                           \
    "SELECT {columns} INTO {stage} FROM {table} WHERE 1 = 0"                                       \
    " UNION ALL SELECT {columns} FROM {table} WHERE 1 = 0"

const sql_dialect sql_server = {
    .family = SQL_SERVER,
    .name_quotes = "[]",
    .text_prefix = "N",
    .types =
        {
            [TYPE_BOOLEAN] = "bit",
            [TYPE_INT8] = "smallint", // tinyint has no sign.
            [TYPE_INT16] = "smallint",
            [TYPE_INT32] = "int",
            [TYPE_INT64] = "bigint",
            [TYPE_FLOAT] = "real",
            [TYPE_DOUBLE] = "float",
            [TYPE_DECIMAL] = "decimal",
            [TYPE_STRING] = "nvarchar(max)",
            [TYPE_BINARY] = "varbinary(max)",
            [TYPE_DATE] = "date",
            [TYPE_TIME] = "time(6)",
            [TYPE_TIMESTAMP] = "datetimeoffset(6)",
            [TYPE_TIMESTAMP_NTZ] = "datetime2(6)",
        },
    .table_exists = "SELECT 1 AS found WHERE OBJECT_ID({text}) IS NOT NULL",
    .schema_exists = "SELECT 1 AS found WHERE SCHEMA_ID({text}) IS NOT NULL",
    .primary_key = "SELECT COL_NAME(c.object_id, c.column_id) AS name FROM sys.indexes AS i"
                   " JOIN sys.index_columns AS c ON c.object_id = i.object_id"
                   " AND c.index_id = i.index_id WHERE i.is_primary_key = 1"
                   " AND i.object_id = OBJECT_ID({text}) ORDER BY c.key_ordinal",
    .stage_name = "#weft_stage",
    .create_temporary_stage = SQL_SERVER_STAGE,
    .create_stage = SQL_SERVER_STAGE,
    .number_stage = "ALTER TABLE {stage} ADD weft_row bigint IDENTITY",
    .allow_identity = "IF EXISTS (SELECT 1 FROM sys.identity_columns"
                      " WHERE object_id = OBJECT_ID({text}) AND name IN ({detail}))"
                      " SET IDENTITY_INSERT {table} ON",
    .insert_clause = "",
    .set_isolation = "SET TRANSACTION ISOLATION LEVEL ",
};

// Its types come from duck_write_type.
const sql_dialect sql_duckdb = {
    .family = SQL_DUCKDB,
    .name_quotes = "\"\"",
    .text_prefix = " ",
    .stage_name = "weft_stage",
    .create_temporary_stage = "CREATE TEMP TABLE {stage} AS SELECT {columns} FROM {table} LIMIT 0",
    .insert_clause = "",
};

const sql_dialect sql_other = {
    .family = SQL_OTHER,
    .name_quotes = "\"\"",
    .text_prefix = " ",
    .types =
        {
            [TYPE_BOOLEAN] = "BOOLEAN",
            [TYPE_INT8] = "SMALLINT",
            [TYPE_INT16] = "SMALLINT",
            [TYPE_INT32] = "INTEGER",
            [TYPE_INT64] = "BIGINT",
            [TYPE_FLOAT] = "REAL",
            [TYPE_DOUBLE] = "DOUBLE PRECISION",
            [TYPE_DECIMAL] = "DECIMAL",
            [TYPE_STRING] = "VARCHAR(4000)",
            [TYPE_BINARY] = "BLOB",
            [TYPE_DATE] = "DATE",
            [TYPE_TIME] = "TIME(6)",
            [TYPE_TIMESTAMP] = "TIMESTAMP(6)",
            [TYPE_TIMESTAMP_NTZ] = "TIMESTAMP(6)",
        },
    .insert_clause = "",
};
