// One expression, evaluated and printed.
#include "m/syntax.h"

typedef struct {
    const char *file;
    const char *text;
    bool as_json;
    GString *out;
} print_job;

static weft_status print_expression(m_session *m, void *data, weft_error *err) {
    const print_job *job = data;
    m_value value = m_evaluate_text(m, job->file, job->text, M_NULL_VALUE);
    m_value printed = job->as_json ? m_write_json(m, job->out, value, true) : m_write_source(m, job->out, value);
    return printed.kind == M_ERROR ? m_report(m, printed, err) : WEFT_OK;
}

weft_status m_print_expression(const m_settings *settings, const char *file, const char *text,
                               bool as_json, GString *out, weft_error *err) {
    return m_run(settings, print_expression, &(print_job){file, text, as_json, out}, err);
}
