// Whether another reader of Parquet can take the place of weft's.
#include "parquet/plain.h"

#include "parquet/file.h"
#include "parquet/page.h"

enum { HEADER_BYTES = 8 << 10 };

weft_status parquet_is_plain(const parquet_file *file, bool *out, weft_error *err) {
    const data_field *schema = parquet_schema(file);
    *out = file->group_count > 0 && schema->child_count > 0 &&
           !parquet_uses_codec(file, PARQUET_HADOOP_LZ4);
    for (size_t i = 0; *out && i < schema->child_count; i++) {
        const data_field *column = schema->children[i];
        *out = !field_is_nested(column) && column->kind != TYPE_NULL && column->kind != TYPE_TIME &&
               parquet_file_leaf(file, i)->reading == READ_AS_STORED;
    }
    if (!*out) {
        return WEFT_OK;
    }
    // A writer gives a checksum to every page or to none.
    const parquet_source_chunk *first = file->groups->chunks;
    uint8_t bytes[HEADER_BYTES];
    size_t length = (size_t)CLAMP(first->size, 0, HEADER_BYTES);
    parquet_page_header header = {0};
    size_t size = 0;
    TRY(storage_input_read_at(file->input, first->offset, bytes, length, err));
    TRY(parquet_read_page_header(bytes, length, &header, &size, err));
    *out = size > 0 && !header.has_checksum;
    return WEFT_OK;
}
