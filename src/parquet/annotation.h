// What a footer's schema can say of a field, numbered as in parquet.thrift.
#pragma once

typedef enum { PARQUET_REQUIRED, PARQUET_OPTIONAL, PARQUET_REPEATED } parquet_repetition;

typedef enum {
    LOGICAL_NONE = 0,
    LOGICAL_STRING = 1,
    LOGICAL_MAP = 2,
    LOGICAL_LIST = 3,
    LOGICAL_ENUM = 4,
    LOGICAL_DECIMAL = 5,
    LOGICAL_DATE = 6,
    LOGICAL_TIME = 7,
    LOGICAL_TIMESTAMP = 8,
    LOGICAL_INTEGER = 10,
    LOGICAL_NULL = 11,
    LOGICAL_JSON = 12,
    LOGICAL_UUID = 14,
    LOGICAL_FLOAT16 = 15,
} parquet_logical;

typedef enum { UNIT_MILLIS = 1, UNIT_MICROS = 2, UNIT_NANOS = 3 } parquet_unit;

// The older annotations, which logical types replace.
typedef enum {
    CONVERTED_UTF8 = 0,
    CONVERTED_MAP = 1,
    CONVERTED_MAP_KEY_VALUE = 2,
    CONVERTED_LIST = 3,
    CONVERTED_ENUM = 4,
    CONVERTED_DECIMAL = 5,
    CONVERTED_DATE = 6,
    CONVERTED_TIME_MILLIS = 7,
    CONVERTED_TIME_MICROS = 8,
    CONVERTED_TIMESTAMP_MILLIS = 9,
    CONVERTED_TIMESTAMP_MICROS = 10,
    CONVERTED_UINT8 = 11,
    CONVERTED_UINT16 = 12,
    CONVERTED_UINT32 = 13,
    CONVERTED_UINT64 = 14,
    CONVERTED_INT8 = 15,
    CONVERTED_INT16 = 16,
    CONVERTED_JSON = 19,
} parquet_converted;
