// A whole file as a row_writer: parts are encoded in parallel, and each becomes a row group.
#include "parquet/encoder.h"

typedef struct {
    row_writer base;
    const data_field *schema;
    parquet_codec codec;
    parquet_builder *builder;
    parquet_summary *summary;
} file_writer;

static void *begin_group(row_writer *base) {
    file_writer *writer = (file_writer *)base;
    return parquet_row_group_new(writer->schema, writer->codec);
}

static weft_status add_batch(G_GNUC_UNUSED row_writer *writer, void *group,
                             const record_batch *batch, weft_error *err) {
    return parquet_row_group_add(group, batch, err);
}

static weft_status seal_group(G_GNUC_UNUSED row_writer *writer, void *group,
                              G_GNUC_UNUSED weft_error *err) {
    parquet_row_group_finish(group);
    return WEFT_OK;
}

static weft_status append_group(row_writer *base, void *group, weft_error *err) {
    int64_t rows = parquet_row_group_size(group);
    return rows == 0 ? WEFT_OK
                     : parquet_builder_add_row_group(((file_writer *)base)->builder,
                                                     parquet_row_group_finish(group), rows, err);
}

static void release_group(G_GNUC_UNUSED row_writer *writer, void *group) {
    parquet_row_group_free(group);
}

static weft_status finish_file(row_writer *base, weft_error *err) {
    file_writer *writer = (file_writer *)base;
    g_auto(parquet_summary) unwanted = {0};
    return parquet_builder_finish(writer->builder, writer->summary ? writer->summary : &unwanted,
                                  err);
}

static void close_file(row_writer *base) {
    parquet_builder_free(((file_writer *)base)->builder);
    g_free(base);
}

row_writer *parquet_open_writer(storage_output *output, const data_field *schema,
                                parquet_codec codec, parquet_summary *summary) {
    file_writer *writer = g_new(file_writer, 1);
    *writer = (file_writer){
        .base = {begin_group, add_batch, seal_group, append_group, release_group, finish_file,
                 close_file},
        .schema = schema,
        .codec = codec,
        .builder = parquet_builder_new(output, schema),
        .summary = summary,
    };
    return &writer->base;
}
