// Turns rows into Parquet column chunks.
#pragma once
#include "parquet/parquet.h"

#define PARQUET_DEFAULT_CODEC PARQUET_SNAPPY

// Reads a codec's name, in any case: none, snappy, gzip or zstd. NULL is the default codec.
MUST_USE weft_status parquet_codec_named(const char *name, parquet_codec *out, weft_error *err);

// Encodes one top-level column, nested or not, for one row group. Borrows `field`.
typedef struct parquet_encoder parquet_encoder;

parquet_encoder *parquet_encoder_new(const data_field *field, parquet_codec codec);
// Borrows the column for this call only. Fails on a null where the field allows none.
MUST_USE weft_status parquet_encoder_add(parquet_encoder *encoder, const column_vector *column,
                                         weft_error *err);
// Appends a parquet_chunk for each leaf to `chunks`, which then owns them.
void parquet_encoder_finish(parquet_encoder *encoder, GPtrArray *chunks);
void parquet_encoder_free(parquet_encoder *encoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(parquet_encoder, parquet_encoder_free)

// The same for all the columns of a row group.
typedef struct parquet_row_group parquet_row_group;

parquet_row_group *parquet_row_group_new(const data_field *schema, parquet_codec codec);
MUST_USE weft_status parquet_row_group_add(parquet_row_group *group, const record_batch *batch,
                                           weft_error *err);
int64_t parquet_row_group_size(const parquet_row_group *group); // In rows.
// Ends the encoding. The array of parquet_chunk belongs to the group.
const GPtrArray *parquet_row_group_finish(parquet_row_group *group);
void parquet_row_group_free(parquet_row_group *group);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(parquet_row_group, parquet_row_group_free)

// Writes a whole file, a part to a row group. Borrows `output` and `schema`. Finishing writes the
// footer and fills `summary`, if that is not NULL; the caller publishes the output.
row_writer *parquet_open_writer(storage_output *output, const data_field *schema,
                                parquet_codec codec, parquet_summary *summary);

// Appends a column that is neither nested nor boolean in the plain encoding, leaving out its nulls.
void parquet_encode_plain(GByteArray *out, const column_vector *values);
