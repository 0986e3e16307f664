// File formats: bytes to rows and back. A format is one row of a table.
#pragma once
#include "base/json.h"
#include "base/rows.h"
#include "storage/storage.h"

typedef struct {
    // By the service's own names: the dataset's typeProperties, the activity's formatSettings and,
    // for JSON and XML, the translator's `collectionReference` and source `paths`.
    const json_object *settings;
    // For `weft copy`: work out the settings that are absent, and the types of untyped values,
    // from the file. Otherwise absent settings have the service's defaults, and text stays text.
    bool infer;
    const row_skipper *skipper;
    weft_task *task;
} format_options;

typedef struct {
    const char *name;       // The dataset's type, such as "DelimitedText".
    const char *extensions; // Separated by spaces; the first is the one to write.
    const char *summary;
    // Readers and writers borrow their arguments and all that the options point to.
    weft_status (*open_reader)(storage_input *input, const format_options *options,
                               row_reader **out, weft_error *err);
    // NULL for a format that is only read. The caller publishes the output after `finish`.
    weft_status (*open_writer)(storage_output *output, const data_field *schema,
                               const format_options *options, row_writer **out, weft_error *err);
} format_driver;

extern const format_driver format_delimited, format_json, format_parquet, format_avro, format_excel,
    format_xml;

// Each gives NULL if no format fits. Case is ignored.
const format_driver *format_named(const char *dataset_type);
const format_driver *format_of_file(const char *file_name);
