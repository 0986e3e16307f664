// A file of SQL as editors save it.
#include "database/database.h"

#include <string.h>

weft_status database_read_script(const char *path, char **out, weft_error *err) {
    g_autofree char *bytes = NULL;
    size_t length = 0;
    g_autoptr(GError) problem = NULL;
    if (!g_file_get_contents(path, &bytes, &length, &problem)) {
        return error_set(err, WEFT_USAGE, "%s", problem->message);
    }
    // SQL Server's tools save scripts as UTF-16.
    bool is_wide = g_str_has_prefix(bytes, "\xFF\xFE") || g_str_has_prefix(bytes, "\xFE\xFF");
    g_autofree char *text = g_convert(bytes, (gssize)length, "UTF-8", is_wide ? "UTF-16" : "UTF-8",
                                      NULL, &length, NULL);
    if (!text || strlen(text) != length) {
        return error_set(err, WEFT_SYNTAX, "'%s' is neither UTF-8 nor UTF-16 text", path);
    }
    *out = g_strdup(text + (g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0));
    return WEFT_OK;
}
