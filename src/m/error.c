// M's errors, and how they pass to and from weft's own.
#include "m/library.h"
#include "m/syntax.h"

#include <string.h>

static m_value error_of(const char *reason, m_value detail, weft_status fatal, const char *format, va_list arguments) G_GNUC_PRINTF(4, 0);

static m_value error_of(const char *reason, m_value detail, weft_status fatal, const char *format, va_list arguments) {
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    m_value record = M_RECORD_OF(M_NAMES("Reason", "Message", "Detail"), m_string(reason), m_string(message), detail);
    return (m_value){.kind = M_ERROR, .error = M_COPY(m_error, .record = record, .fatal = fatal)};
}

m_value m_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    m_value error = error_of("Expression.Error", M_NULL_VALUE, WEFT_OK, format, arguments);
    va_end(arguments);
    return error;
}

m_value m_fail_with(const char *reason, m_value detail, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    m_value error = error_of(reason, detail, WEFT_OK, format, arguments);
    va_end(arguments);
    return error;
}

m_value m_fail_fatally(weft_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    m_value error = error_of("Expression.Error", M_NULL_VALUE, status, format, arguments);
    va_end(arguments);
    return error;
}

m_value m_fail_conversion(m_value value, m_kind wanted) {
    m_value detail = M_RECORD_OF(M_NAMES("Value", "Type"), value, m_primitive_type(wanted, false));
    if (value.kind > M_TEXT) {
        return m_fail_with("Expression.Error", detail, "We cannot convert a value of type %s to type %s.",
                           m_kind_title(value.kind), m_kind_title(wanted));
    }
    return m_fail_with("Expression.Error", detail, "We cannot convert the value %s to type %s.",
                       m_describe(value), m_kind_title(wanted));
}

// NULL for a failure that the service would not have, which no handler may hide.
static const char *reason_of(weft_status status) {
    switch (status) {
    case WEFT_NOT_FOUND:
        return "DataSource.NotFound";
    case WEFT_IO:
    case WEFT_FAILED:
        return "DataSource.Error";
    case WEFT_SYNTAX:
    case WEFT_TYPE:
    case WEFT_CORRUPT:
        return "DataFormat.Error";
    case WEFT_INVALID:
        return "Expression.Error";
    default:
        return NULL;
    }
}

m_value m_fail_from(weft_error *err) {
    const char *reason = reason_of(err->code);
    g_autofree char *hint = g_steal_pointer(&err->hint);
    g_autofree char *text = error_text(err);
    m_value error = reason ? m_fail_with(reason, M_NULL_VALUE, "%s", text) : m_fail_fatally(err->code, "%s", text);
    error.error->hint = hint ? m_string(hint).text->bytes : NULL;
    error_clear(err);
    return error;
}

// Message.Format with each #{n} replaced from Message.Parameters.
static m_value format_message(m_session *m, m_value record) {
    M_LET(format, m_option(m, record, "Message.Format"));
    if (format.kind == M_NULL) {
        return m_option(m, record, "Message");
    }
    M_LET(parameters, m_option(m, record, "Message.Parameters"));
    return parameters.kind == M_NULL ? format : M_CALL(m, "Text.Format", format, parameters);
}

m_value m_raise(m_session *m, m_value given) {
    if (given.kind == M_TEXT) {
        return m_fail("%s", given.text->bytes);
    }
    if (given.kind != M_RECORD) {
        return m_fail_conversion(given, M_RECORD);
    }
    M_LET(reason, m_option(m, given, "Reason"));
    M_LET(message, format_message(m, given));
    m_value settled = M_RECORD_OF(M_NAMES("Reason", "Message"), reason.kind == M_NULL ? m_string("Expression.Error") : reason, message);
    m_value blank = m_fail("%s", "").error->record;
    m_value record = m_record_merge(m_record_merge(blank.record, given.record).record, settled.record);
    return (m_value){.kind = M_ERROR, .error = M_COPY(m_error, .record = record)};
}

void m_locate(const m_node *node, int64_t *line, int64_t *column) {
    *line = *column = 1;
    for (const char *byte = node->source->text; byte < node->source->text + node->offset; byte++) {
        *line += *byte == '\n';
        *column = *byte == '\n' ? 1 : *column + ((*byte & 0xC0) != 0x80);
    }
}

static const char *text_or(m_value value, const char *fallback) {
    return value.kind == M_TEXT ? value.text->bytes : fallback;
}

static void report_detail(m_session *m, m_value detail, weft_error *err) {
    if (detail.kind == M_RECORD) {
        for (size_t i = 0; i < detail.record->names->count; i++) {
            m_value value = m_force(m, detail.record->values[i]);
            if (value.kind != M_TYPE && value.kind != M_ERROR) {
                error_context(err, "%s: %s", detail.record->names->texts[i]->bytes, m_describe(value));
            }
        }
    } else if (detail.kind != M_NULL && detail.kind != M_ERROR) {
        error_context(err, "detail: %s", m_describe(detail));
    }
}

weft_status m_report(m_session *m, m_value error, weft_error *err) {
    const m_error *raised = error.error;
    const char *reason = text_or(m_option(m, raised->record, "Reason"), "Expression.Error");
    weft_status status = raised->fatal ? raised->fatal : strcmp(reason, "Expression.SyntaxError") == 0 ? WEFT_SYNTAX : WEFT_FAILED;
    bool is_weft = raised->fatal != WEFT_OK && raised->fatal != WEFT_LIMIT;
    error_describe(err, status, "%s%s%s", is_weft ? "" : reason, is_weft ? "" : ": ", text_or(m_option(m, raised->record, "Message"), ""));
    report_detail(m, m_option(m, raised->record, "Detail"), err);
    const m_node *place = raised->place;
    if (place) {
        int64_t line = 0;
        int64_t column = 0;
        m_locate(place, &line, &column);
        error_at(err, place->source->file, line, column);
    }
    if (place && place->step) {
        error_context(err, "in the step '%s'", place->step->bytes);
    }
    if (place && place->query) {
        error_context(err, "in the query '%s'", place->query->bytes);
    }
    return raised->hint ? error_hint(err, "%s", raised->hint) : status;
}
