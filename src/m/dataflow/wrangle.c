// Data Factory's Power Query activity: a document whose sources and sinks are a data flow's.
#include "m/dataflow/document.h"

#include "m/sources/internal.h"

typedef struct {
    const m_wrangling *job;
    engine_result *result;
} wrangling_run;

// Older documents keep their sources under this prefix.
static m_value replace_source(m_document *document, const char *name, const relation *scan) {
    size_t index = 0;
    m_value prefixed = m_printf("ADFResource/%s", name);
    bool is_prefixed = m_names_find(document->names, prefixed.text) >= 0;
    M_CHECK(
        document_find(document->names, "query", is_prefixed ? prefixed.text->bytes : name, &index));
    if (!scan->scan) {
        return m_fail("The source '%s' has no columns.", name);
    }
    return document->members[index] =
               source_table(document->m, *scan->scan, scan->schema, M_NULL_VALUE, NULL);
}

static m_value wrangle(m_document *document, void *data) {
    const wrangling_run *run = data;
    const m_wrangling *job = run->job;
    m_session *m = document->m;
    size_t index = 0;
    M_CHECK(document_start(document));
    for (size_t i = 0; i < job->source_count; i++) {
        M_CHECK(replace_source(document, job->source_names[i], job->sources[i]));
    }
    M_CHECK(document_find(document->names, "query", job->query, &index));
    query_output output = {job->query, .mappings = M_NULL_VALUE,
                           .destination.end.place = PLAN_FILES};
    M_CHECK(output.value = m_expect(m, m_force(m, document->members[index]), M_TABLE));
    M_CHECK(output_choose_columns(m, &output));
    return output_write(m, &output, &(plan_write){.to.place = PLAN_SPOOL}, run->result);
}

weft_status m_wrangle(const m_request *request, const m_wrangling *job, engine_result *result,
                      weft_error *err) {
    return document_run(request, wrangle, &(wrangling_run){job, result}, err);
}
