// Reads the mix of repeated and bit-packed runs that holds levels, dictionary indexes and booleans.
// It loads whole words, so PARQUET_SLACK bytes must be readable past the end.
#pragma once
#include "parquet/thrift.h"

enum { PARQUET_SLACK = 16 };

typedef struct {
    const uint8_t *next;
    const uint8_t *end;
    int width;             // In bits, from 0 to 32.
    size_t left;           // In the current run.
    const uint8_t *packed; // The current run's bytes, or NULL if it repeats `value`.
    size_t position;       // Of the next value in `packed`.
    uint32_t value;
} run_reader;

run_reader runs_open(const uint8_t *bytes, size_t length, int width);

// Each takes the next `count` values, and returns false if there are fewer.
bool runs_read(run_reader *reader, uint32_t *out, size_t count);
// For widths up to 8.
bool runs_read_bytes(run_reader *reader, uint8_t *out, size_t count);
// Counts those equal to `largest`. Also false if one is above it.
bool runs_count(run_reader *reader, size_t count, uint32_t largest, size_t *matches);
// Also false unless all are below `limit`. Unpacks nothing.
bool runs_are_below(run_reader *reader, size_t count, uint32_t limit);
