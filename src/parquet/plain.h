// Whether another reader of Parquet can take the place of weft's.
#pragma once
#include "parquet/parquet.h"

// Sets *out if the file's columns are flat and stored just as weft holds them, and if its pages
// carry no checksums, which only weft's reader would verify.
MUST_USE weft_status parquet_is_plain(const parquet_file *file, bool *out, weft_error *err);
