#include "base/error.h"

#include "base/secret.h"

#include <errno.h>
#include <inttypes.h>

void error_describe(weft_error *err, weft_status code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments); // First: an argument may point into `err`.
    va_end(arguments);
    error_clear(err);
    err->code = code;
    err->message = message;
}

static weft_status status_of_errno(int number) {
    switch (number) {
    case ENOENT:
    case ENOTDIR:
        return WEFT_NOT_FOUND;
    case EEXIST:
        return WEFT_EXISTS;
    case EACCES:
    case EPERM:
        return WEFT_DENIED;
    default:
        return WEFT_IO;
    }
}

weft_status error_from_errno(weft_error *err, const char *format, ...) {
    int number = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *action = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_set(err, status_of_errno(number), "%s: %s", action, g_strerror(number));
}

weft_status error_at(weft_error *err, const char *file, int64_t line, int64_t column) {
    if (!err->where.file) {
        err->where = (source_place){g_strdup(file), line, column};
    }
    return err->code;
}

weft_status error_hint(weft_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *hint = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(err->hint);
    err->hint = hint;
    return err->code;
}

weft_status error_context(weft_error *err, const char *format, ...) {
    if (!err->context) {
        err->context = g_string_new(NULL);
    }
    g_string_append(err->context, "\n  ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(err->context, format, arguments);
    va_end(arguments);
    return err->code;
}

weft_status error_move(weft_error *to, weft_error *from) {
    error_clear(to);
    *to = *from;
    *from = (weft_error){0};
    return to->code;
}

weft_status error_copy(weft_error *to, const weft_error *from) {
    weft_error copy = {
        .code = from->code,
        .message = g_strdup(from->message),
        .where = {g_strdup(from->where.file), from->where.line, from->where.column},
        .hint = g_strdup(from->hint),
        .context = from->context ? g_string_new(from->context->str) : NULL,
        .server = from->server,
    };
    return error_move(to, &copy);
}

static void append_place(GString *text, const source_place *place) {
    if (!place->file) {
        return;
    }
    g_string_append(text, place->file);
    if (place->line > 0) {
        g_string_append_printf(text, ":%" PRId64, place->line);
    }
    if (place->line > 0 && place->column > 0) {
        g_string_append_printf(text, ":%" PRId64, place->column);
    }
    g_string_append(text, ": ");
}

char *error_text(const weft_error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    append_place(text, &err->where);
    g_string_append(text, err->message);
    if (err->context) {
        g_string_append(text, err->context->str);
    }
    if (err->hint) {
        g_string_append_printf(text, "\n  hint: %s", err->hint);
    }
    // Messages quote users' bytes, which need not be text.
    g_autofree char *valid = g_utf8_make_valid(text->str, (gssize)text->len);
    return secret_mask(valid);
}

void error_clear(weft_error *err) {
    g_free(err->message);
    g_free(err->where.file);
    g_free(err->hint);
    if (err->context) {
        g_string_free(err->context, TRUE);
    }
    *err = (weft_error){0};
}
