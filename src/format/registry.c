// The table of formats.
#include "format/format.h"

#include <string.h>

const format_driver *const format_drivers[] = {
    &format_delimited, &format_parquet, &format_json, &format_avro,
    &format_excel,     &format_xml,     &format_orc,  NULL,
};

const format_driver *format_named(const char *dataset_type) {
    for (const format_driver *const *format = format_drivers; *format; format++) {
        if (g_ascii_strcasecmp((*format)->name, dataset_type) == 0) {
            return *format;
        }
    }
    return NULL;
}

const format_driver *format_of_file(const char *file_name) {
    const char *point = strrchr(file_name, '.');
    if (!point) {
        return NULL;
    }
    g_autofree char *extension = g_ascii_strdown(point + 1, -1);
    for (const format_driver *const *format = format_drivers; *format; format++) {
        g_auto(GStrv) extensions = g_strsplit((*format)->extensions, " ", -1);
        if (g_strv_contains((const char *const *)extensions, extension)) {
            return *format;
        }
    }
    return NULL;
}
