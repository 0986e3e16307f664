// Cultures by name. One is asked for with every cell, so each thread remembers its last.
#include "m/library/number/private.h"

#include <string.h>

static const char *document_culture(const m_session *m) {
    return m->settings.culture ? m->settings.culture : "en-US";
}

static weft_status find_culture(const char *name, const m_culture **out, weft_error *err) {
    static GMutex lock;
    static GData *cultures;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    *out = g_datalist_get_data(&cultures, name);
    if (!*out) {
        m_culture culture = {0};
        TRY(datetime_find_culture(name, &culture.dates, err));
        TRY(number_find_culture(name, &culture.numbers, err));
        culture.name = g_intern_string(name);
        m_culture *kept = g_memdup2(&culture, sizeof culture);
        g_datalist_set_data(&cultures, name, kept);
        *out = kept;
    }
    return WEFT_OK;
}

m_value m_find_culture(m_session *m, m_value name, const m_culture **out) {
    static _Thread_local const m_culture *last;
    if (name.kind != M_NULL && name.kind != M_TEXT) {
        return name.kind == M_ERROR ? name : m_fail_conversion(name, M_TEXT);
    }
    const char *wanted = name.kind == M_TEXT ? name.text->bytes : document_culture(m);
    if (!last || strcmp(last->name, wanted) != 0) {
        g_auto(weft_error) failure = {0};
        if (find_culture(wanted, &last, &failure) != WEFT_OK) {
            return m_fail_with("Expression.Error", m_string(wanted),
                               "The specified culture '%s' is not supported.", wanted);
        }
    }
    *out = last;
    return M_NULL_VALUE;
}

static m_value current_culture(const m_call *call) {
    return m_string(document_culture(call->m));
}

const m_builtin m_culture_rows[] = {
    {"Culture.Current", .evaluate = current_culture},
    {NULL},
};
