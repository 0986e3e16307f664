// A document's text, its tree and its members.
#include "m/dataflow/document.h"

#include "base/utf8.h"

#include <string.h>

bool m_is_document(const workspace_item *item) {
    return strcmp(item->type, "Dataflow") == 0 || strcmp(item->type, "Query") == 0;
}

// A text literal may span lines, and must not depend on how git checked the file out.
static void unify_line_ends(char *text) {
    char *kept = text;
    for (; *text; text++) {
        if (text[0] != '\r' || text[1] != '\n') {
            *kept++ = *text == '\r' ? '\n' : *text;
        }
    }
    *kept = '\0';
}

typedef struct {
    const m_request *request;
    const char *text;
    document_work work;
    void *data;
} document_job;

static m_value load(m_document *document, const char *text) {
    M_CHECK(m_parse(document->m, document->request->item->file, text, &document->tree));
    bool has_members = document_is_section(document) || document->tree->kind == NODE_LET;
    document->names = has_members ? document->tree->names : m_names_of(NULL, 0, NULL);
    return m_resolve(document->m, document->tree, NULL, true);
}

static weft_status run_job(m_session *m, void *data, weft_error *err) {
    const document_job *job = data;
    m_document document = {m, job->request};
    m_value outcome = job->text ? load(&document, job->text) : M_NULL_VALUE;
    outcome = outcome.kind == M_ERROR ? outcome : job->work(&document, job->data);
    return outcome.kind == M_ERROR ? m_report(m, outcome, err) : WEFT_OK;
}

weft_status document_run(const m_request *request, document_work work, void *data,
                         weft_error *err) {
    const workspace_item *item = request->item;
    m_settings settings = request->settings;
    g_autofree char *text = g_strdup(request->text);
    if (item) {
        g_autofree char *path =
            g_canonicalize_filename(item->file, workspace_folder(settings.project));
        TRY(text ? WEFT_OK : workspace_read_text(settings.project, path, &text, err));
        unify_line_ends(text);
        settings.project = workspace_around(settings.project, item);
        settings.culture = settings.culture ? settings.culture
                                            : json_text(item->definition, "documentLocale", NULL);
    }
    return m_run(&settings, run_job, &(document_job){request, text, work, data}, err);
}

m_value document_start(m_document *document) {
    const m_node *tree = document->tree;
    if (document_is_section(document)) {
        M_LET(section, m_evaluate(document->m, tree, NULL));
        document->members = section.record->values;
    } else if (tree->kind == NODE_LET) {
        m_frame *frame = M_COPY(m_frame, NULL, M_NEW(m_value, tree->count));
        document->members = frame->slots;
        for (size_t i = 0; i < document->names->count; i++) {
            frame->slots[i] = m_delay_node(tree->children[i], frame);
        }
        document->result = m_delay_node(tree->children[tree->count - 1], frame);
    } else {
        document->result = m_delay_node(tree, NULL);
    }
    return parameters_apply(document);
}

m_value document_attributes(const m_document *document, size_t member) {
    const m_node *record =
        document_is_section(document) ? document->tree->attributes[member] : NULL;
    return record ? m_evaluate(document->m, record, NULL) : M_NULL_VALUE;
}

m_value document_find(const m_names *names, const char *noun, const char *name, size_t *index) {
    int found = m_names_find(names, m_string(name).text);
    *index = (size_t)found;
    if (found >= 0) {
        return M_NULL_VALUE;
    }
    g_autoptr(GString) known = g_string_new(names->count ? "there are: " : "there is none");
    for (size_t i = 0; i < names->count; i++) {
        g_string_append_printf(known, "%s%s", i ? ", " : "", names->texts[i]->bytes);
    }
    m_value error = m_fail_fatally(WEFT_USAGE, "no %s is named '%s'", noun, name);
    error.error->hint = m_string(known->str).text->bytes;
    return error;
}

m_value document_add_context(m_value error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *earlier = error.error->context;
    error.error = m_duplicate(error.error, sizeof *error.error);
    error.error->context =
        m_printf("%s%s%s", earlier ? earlier : "", earlier ? ", " : "", line).text->bytes;
    return error;
}
